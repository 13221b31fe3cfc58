"""Exponential families and their links."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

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
    name: ClassVar[str]
    links: ClassVar[tuple[str, ...]]
    fixed_dispersion: ClassVar[bool] = False
    takes_categories: ClassVar[bool] = False  # a factor, or cbind(successes, failures), can be the response

    def __repr__(self) -> str:
        return f"\nFamily: {self.name} \nLink function: {self.link.name} \n"

    @classmethod
    def with_link(cls, link: str) -> Family:
        return cls(LINKS[choose("link", link, cls.links)])

    @property
    def is_least_squares(self) -> bool:
        """Whether one weighted least-squares fit gives the estimate."""
        return False

    def r_code(self) -> str:
        """Return the family as it would be typed in R."""
        return f'{self.name}(link = "{self.link.name}")'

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
    name = "gaussian"
    links = ("identity", "log", "inverse")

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
    name = "binomial"
    links = ("logit", "probit", "cloglog", "cauchit", "log", "identity")
    fixed_dispersion = True
    takes_categories = True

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
        return 2 * (_x_log_ratio(y, mean) + _x_log_ratio(1 - y, 1 - mean))

    def log_likelihood(self, y: Floats, mean: Floats, weights: Floats, trials: Floats | None) -> float:
        sizes = trials if trials is not None and trials.max() > 1 else weights
        total, successes = np.rint(sizes), np.rint(sizes * y)
        log_density = successes * np.log(mean) + (total - successes) * np.log1p(-mean)
        if total.max() > 1:
            log_density -= np.log1p(total) + scipy.special.betaln(successes + 1, total - successes + 1)
        return float((weights / sizes * log_density).sum())


class Poisson(Family):
    name = "poisson"
    links = ("log", "identity", "sqrt")
    fixed_dispersion = True

    def check_response(self, y: Floats, weights: Floats | None, label: str) -> None:
        if y.min() < 0:
            raise DataError(f"negative values are not allowed for the {self.name} family, but '{label}' has some")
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


_EDGE = 10 * np.finfo(float).eps


def normal_log_likelihood(residual_squares: float, count: int, weights: Floats | None) -> float:
    """Return the normal log-likelihood at its maximum over the variance, for `count` rows of positive weight."""
    log_weights = 0.0 if weights is None else np.log(weights[weights > 0]).sum()
    with np.errstate(divide="ignore"):
        return float(0.5 * (log_weights - count * (np.log(2 * np.pi * residual_squares / count) + 1)))


def _x_log_ratio(x: Floats, mean: Floats) -> Floats:
    """Return x log(x / mean), which is 0 at x = 0."""
    return x * np.log((x + (x == 0)) / mean)


def _are_whole(y: Floats) -> bool:
    return bool((np.abs(y - np.rint(y)) <= 1e-9 * np.maximum(1, y)).all())
