"""Exponential families and their links."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import scipy

from npformula.conditions import DataError, choose, warn
from npformula.core.arrays import Floats
from npformula.core.links import LINKS, Link


@dataclass(frozen=True, repr=False)
class Family:
    """A response distribution with a link. A subclass gives the variance, deviance and likelihood.

    `weights` are prior weights, or None for all ones; for a binomial they include the numbers of trials.
    """

    link: Link
    r_name: ClassVar[str]  # the R function that makes the family
    fixed_dispersion: ClassVar[bool] = False
    likelihood_has_dispersion: ClassVar[bool] = True  # the dispersion counts as a parameter in the AIC
    is_quasi: ClassVar[bool] = False  # there is no likelihood, and so no AIC
    takes_categories: ClassVar[bool] = False  # a factor, or cbind(successes, failures), can be the response

    def __repr__(self) -> str:
        return f"\nFamily: {self.name} \nLink function: {self.link.name} \n"

    @classmethod
    def with_link(cls, link: str | Link, *parameters: Any) -> Family:
        return cls(link if isinstance(link, Link) else LINKS[choose("link", link, LINKS)], *parameters)

    @property
    def name(self) -> str:
        return self.r_name

    @property
    def family(self) -> str:
        return self.name

    @property
    def is_least_squares(self) -> bool:
        """Whether one weighted least-squares fit gives the estimate."""
        return False

    @property
    def converges_quadratically(self) -> bool:
        """Whether the link is the logit or log that makes IRLS Newton's method, which soon forgets its first steps."""
        return (self.name.removeprefix("quasi"), self.link.name) in (("binomial", "logit"), ("poisson", "log"))

    @property
    def edges(self) -> tuple[tuple[float, int], ...]:
        """The responses that a mean reaches only at an infinite linear predictor, each with that infinity's sign."""
        return ()

    def r_code(self) -> str:
        """Return the family as it would be typed in R."""
        return f"{self.r_name}(link = {self.link.r_code()})"

    def check_response(self, y: Floats, weights: Floats | None, label: str) -> None:
        """Refuse a response outside the family's range."""

    def starting_mean(self, y: Floats, weights: Floats | None) -> Floats:
        return y

    def admits(self, mean: Floats) -> bool:
        """Whether every mean lies in the family's range."""
        return True

    def boundary_warning(self, mean: Floats) -> str | None:
        """Return R's warning for fitted means on the edge of their range."""
        return None

    def variance(self, mean: Floats) -> Floats:
        raise NotImplementedError

    def unit_deviance(self, y: Floats, mean: Floats) -> Floats:
        raise NotImplementedError

    def deviance(self, y: Floats, mean: Floats, weights: Floats | None) -> float:
        units = self.unit_deviance(y, mean)
        return float(units.sum() if weights is None else (weights * units).sum())

    def log_likelihood(self, y: Floats, mean: Floats, weights: Floats, trials: Floats | None) -> float:
        """Return the maximised log-likelihood of rows with positive weight."""
        raise NotImplementedError


class Gaussian(Family):
    r_name = "gaussian"

    @property
    def is_least_squares(self) -> bool:
        return self.link.name == "identity"

    def variance(self, mean: Floats) -> Floats:
        return np.ones_like(mean)

    def unit_deviance(self, y: Floats, mean: Floats) -> Floats:
        return (y - mean) ** 2

    def log_likelihood(self, y: Floats, mean: Floats, weights: Floats, trials: Floats | None) -> float:
        return normal_log_likelihood(self.deviance(y, mean, weights), len(y), weights)


class Binomial(Family):
    r_name = "binomial"
    fixed_dispersion = True
    likelihood_has_dispersion = False
    takes_categories = True

    @property
    def edges(self) -> tuple[tuple[float, int], ...]:
        return tuple((edge, sign) for edge, sign in self.link.limits if edge in (0, 1))

    def check_response(self, y: Floats, weights: Floats | None, label: str) -> None:
        used = y if weights is None else y[weights > 0]
        if used.min() < 0 or used.max() > 1:
            raise DataError(
                f"y values must be 0 <= y <= 1 for the {self.name} family, but '{label}' goes outside that range; "
                "give 0/1, a factor, proportions with weights, or cbind(successes, failures)"
            )
        successes = y if weights is None else y * weights
        if self.fixed_dispersion and np.abs(successes - np.rint(successes)).max() > 1e-3:
            warn(f"non-integer #successes in a binomial glm! (response '{label}')")

    def starting_mean(self, y: Floats, weights: Floats | None) -> Floats:
        return (y + 0.5) / 2 if weights is None else (weights * y + 0.5) / (weights + 1)

    def admits(self, mean: Floats) -> bool:
        return bool(mean.min() > 0 and mean.max() < 1)

    def boundary_warning(self, mean: Floats) -> str | None:
        on_edge = mean.min() < _EDGE or mean.max() > 1 - _EDGE
        return "fitted probabilities numerically 0 or 1 occurred" if on_edge else None

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean)

    def unit_deviance(self, y: Floats, mean: Floats) -> Floats:
        if not np.count_nonzero(y * y != y):
            return -2 * np.log(np.abs((y - 1) + mean))
        return 2 * (_x_log_ratio(y, mean) + _x_log_ratio(1 - y, 1 - mean))

    def log_likelihood(self, y: Floats, mean: Floats, weights: Floats, trials: Floats | None) -> float:
        sizes = trials if trials is not None and trials.max() > 1 else weights
        total, successes = np.rint(sizes), np.rint(sizes * y)
        log_density = successes * np.log(mean) + (total - successes) * np.log1p(-mean)
        if total.max() > 1:
            log_density -= np.log1p(total) + scipy.special.betaln(successes + 1, total - successes + 1)
        return float((weights / sizes * log_density).sum())


class Poisson(Family):
    r_name = "poisson"
    fixed_dispersion = True
    likelihood_has_dispersion = False

    @property
    def edges(self) -> tuple[tuple[float, int], ...]:
        return self.link.limits[:1]

    def check_response(self, y: Floats, weights: Floats | None, label: str) -> None:
        _refuse_negative(self, y, label)
        if self.fixed_dispersion and not _are_whole(y):
            warn(f"non-integer counts in '{label}', so the Poisson likelihood is zero and the AIC infinite")

    def starting_mean(self, y: Floats, weights: Floats | None) -> Floats:
        return y + 0.1

    def admits(self, mean: Floats) -> bool:
        return bool(mean.min() > 0 and mean.max() < np.inf)

    def boundary_warning(self, mean: Floats) -> str | None:
        return "fitted rates numerically 0 occurred" if mean.min() < _EDGE else None

    def variance(self, mean: Floats) -> Floats:
        return mean

    def unit_deviance(self, y: Floats, mean: Floats) -> Floats:
        return 2 * (_x_log_ratio(y, mean) - (y - mean))

    def log_likelihood(self, y: Floats, mean: Floats, weights: Floats, trials: Floats | None) -> float:
        if not _are_whole(y):
            return -np.inf
        return float((weights * (y * np.log(mean) - mean - scipy.special.gammaln(y + 1))).sum())


class Gamma(Family):
    r_name = "Gamma"

    def check_response(self, y: Floats, weights: Floats | None, label: str) -> None:
        if y.min() <= 0:
            raise DataError(f"non-positive values are not allowed for the {self.name} family, but '{label}' has some")

    def admits(self, mean: Floats) -> bool:
        return bool(mean.min() > 0 and mean.max() < np.inf)

    def variance(self, mean: Floats) -> Floats:
        return mean * mean

    def unit_deviance(self, y: Floats, mean: Floats) -> Floats:
        return 2 * ((y - mean) / mean - np.log(y / mean))

    def log_likelihood(self, y: Floats, mean: Floats, weights: Floats, trials: Floats | None) -> float:
        deviance, total = self.deviance(y, mean, weights), float(weights.sum())
        if deviance <= 0:
            return np.inf
        shape = total / deviance
        # The terms in the means add up to a multiple of the deviance.
        return float(total * (_stirling_rest(shape) - 0.5) - (weights * np.log(y)).sum())


class InverseGaussian(Gamma):
    r_name = "inverse.gaussian"

    def variance(self, mean: Floats) -> Floats:
        return mean * mean * mean

    def unit_deviance(self, y: Floats, mean: Floats) -> Floats:
        return ((y - mean) / mean) ** 2 / y

    def log_likelihood(self, y: Floats, mean: Floats, weights: Floats, trials: Floats | None) -> float:
        normal = normal_log_likelihood(self.deviance(y, mean, weights), float(weights.sum()), None)
        return normal - 1.5 * float((weights * np.log(y)).sum())


@dataclass(frozen=True, repr=False)
class NegativeBinomial(Poisson):
    """Counts with variance ``mean + mean**2 / theta``. As in R, `glm` estimates a dispersion on top of that."""

    theta: float
    label: str  # the name as R prints it, with theta rounded
    r_name = "negative.binomial"
    fixed_dispersion = False

    @property
    def name(self) -> str:
        return self.label

    def r_code(self) -> str:
        link = "" if self.link.name == "log" else f", link = {self.link.r_code()}"
        return f"{self.r_name}({self.theta!r}{link})"

    def starting_mean(self, y: Floats, weights: Floats | None) -> Floats:
        return y + (y == 0) / 6

    def variance(self, mean: Floats) -> Floats:
        return mean + mean * mean / self.theta

    def unit_deviance(self, y: Floats, mean: Floats) -> Floats:
        return 2 * (_x_log_ratio(y, mean) - (y + self.theta) * np.log1p((y - mean) / (mean + self.theta)))

    def log_likelihood(self, y: Floats, mean: Floats, weights: Floats, trials: Floats | None) -> float:
        theta = self.theta
        choices = -scipy.special.betaln(theta, y + 1) - np.log(theta + y)
        return float((weights * (choices - y * np.log1p(theta / mean) - theta * np.log1p(mean / theta))).sum())


class WithoutLikelihood(Family):
    """Mixed into a family that keeps only a variance function."""

    fixed_dispersion = False
    likelihood_has_dispersion = True
    is_quasi = True

    def boundary_warning(self, mean: Floats) -> str | None:
        return None

    def log_likelihood(self, y: Floats, mean: Floats, weights: Floats, trials: Floats | None) -> float:
        return np.nan


class QuasiBinomial(WithoutLikelihood, Binomial):
    r_name = "quasibinomial"


class QuasiPoisson(WithoutLikelihood, Poisson):
    r_name = "quasipoisson"


class Quasi(WithoutLikelihood):
    """The base of the families that ``quasi`` makes, one for each variance function."""

    r_name = "quasi"
    takes_categories = False
    varfun: ClassVar[str]

    def r_code(self) -> str:
        return f'quasi(link = {self.link.r_code()}, variance = "{self.varfun}")'

    def starting_mean(self, y: Floats, weights: Floats | None) -> Floats:
        return y + 0.1 * (y == 0)


class QuasiConstant(Quasi, Gaussian):
    varfun = "constant"
    starting_mean = Family.starting_mean


class QuasiProportion(Quasi, Binomial):
    varfun = "mu(1-mu)"

    def starting_mean(self, y: Floats, weights: Floats | None) -> Floats:
        return np.clip(y, 0.001, 0.999)


class QuasiLinear(Quasi, Poisson):
    varfun = "mu"


class QuasiSquare(Quasi, Gamma):
    varfun = "mu^2"

    def check_response(self, y: Floats, weights: Floats | None, label: str) -> None:
        _refuse_negative(self, y, label)

    def unit_deviance(self, y: Floats, mean: Floats) -> Floats:
        # A zero's deviance is infinite. R drops the infinite constant, and then any negative part.
        return np.maximum(2 * ((y - mean) / mean - np.log((y + (y == 0)) / mean)), 0)


class QuasiCube(Quasi, InverseGaussian):
    varfun = "mu^3"


QUASI_FAMILIES = {family.varfun: family for family in Quasi.__subclasses__()}
_EDGE = 10 * np.finfo(float).eps


def normal_log_likelihood(residual_squares: float, count: float, weights: Floats | None) -> float:
    """Return the normal log-likelihood at its maximum over the variance, for `count` rows of positive weight."""
    log_weights = 0.0 if weights is None else np.log(weights[weights > 0]).sum()
    with np.errstate(divide="ignore"):
        return float(0.5 * (log_weights - count * (np.log(2 * np.pi * residual_squares / count) + 1)))


def _refuse_negative(family: Family, y: Floats, label: str) -> None:
    if y.min() < 0:
        raise DataError(f"negative values are not allowed for the {family.r_name} family, but '{label}' has some")


def _stirling_rest(shape: float) -> float:
    """Return a log(a) - a - log Gamma(a), whose terms all but cancel for a large shape a."""
    if shape > 1e4:
        return float(0.5 * np.log(shape / (2 * np.pi)) - 1 / (12 * shape))
    return float(shape * (np.log(shape) - 1) - scipy.special.gammaln(shape))


def _x_log_ratio(x: Floats, mean: Floats) -> Floats:
    """Return x log(x / mean), which is 0 at x = 0."""
    return x * np.log((x + (x == 0)) / mean)


def _are_whole(y: Floats) -> bool:
    return bool((np.abs(y - np.rint(y)) <= 1e-9 * np.maximum(1, y)).all())
