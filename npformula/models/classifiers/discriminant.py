"""Linear and quadratic discriminant analysis."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import (
    ArgumentError,
    DataError,
    FitError,
    choose,
    flag,
    listing,
    positive_number,
    warn,
    whole_number,
)
from npformula.core import discriminant
from npformula.core.arrays import Floats
from npformula.core.votes import most_probable, normalized
from npformula.fits.call import Call, model_function
from npformula.formulas.frame import ModelFrame
from npformula.formulas.registry import Reliance
from npformula.graphics.options import plot_function
from npformula.models.classifiers.arrays import fit_to_arrays, with_array_form
from npformula.models.classifiers.base import Classifier
from npformula.models.classifiers.plots import draw_regions, draw_scores
from npformula.printing.numbers import round_decimals
from npformula.rbase.columns import label_of, read_numbers
from npformula.rbase.containers import Array, RList, Table, Vector
from npformula.rbase.random import stream

_METHODS = ["moment", "mle"]
_ROUNDING = 1e-14


@with_array_form(fit_to_arrays)
@model_function("lda")
def lda(
    call: Call,
    *,
    prior: Any = None,
    tol: float = 1e-4,
    method: str = "moment",
    CV: bool = False,
    nu: float = 5,
    subset: Any = None,
    na_action: str = "omit",
) -> LinearDiscriminant | Posterior:
    """Fit a linear discriminant analysis, as MASS's ``lda`` does; ``lda(x, grouping)`` takes a matrix and classes.

    Parameters
    ----------
    formula, data, subset, na_action : as in `lm`.
    prior : a probability for each level of the response, in order or by name; by default the classes' shares.
    tol : combinations of the standardised predictors that vary less than this within the classes are dropped.
    method : the pooled variance divides by n - K for ``"moment"``, and by n for ``"mle"``. ``"t"`` resists outliers,
        by taking the classes as t distributions with `nu` degrees of freedom.
    CV : whether to return, instead of the fit, each row's `class_` and `posterior` from the other rows.

    Examples
    --------
    >>> fit = lda("Direction ~ Lag1 + Lag2", data("Smarket"), subset="Year < 2005")
    >>> fit.predict({"Lag1": [1.2], "Lag2": [1.1]}).posterior
           Down        Up
    1 0.5207618 0.4792382
    """
    method = choose("method", method, [*_METHODS, "t"])
    if method == "t" and flag("CV", CV):
        raise ArgumentError("CV=True has no closed form for method='t'; use cross_validate(fit, K='loo')")
    if positive_number("nu", nu) <= 2:
        raise ArgumentError(f"'nu' must be above 2, or the covariance is infinite, not {nu!r}")
    fit = LinearDiscriminant(call, call.frame(), prior, method, positive_number("tol", tol), nu)
    return fit.left_out() if flag("CV", CV) else fit


@with_array_form(fit_to_arrays)
@model_function("qda")
def qda(
    call: Call,
    *,
    prior: Any = None,
    method: str = "moment",
    CV: bool = False,
    subset: Any = None,
    na_action: str = "omit",
) -> QuadraticDiscriminant | Posterior:
    """Fit a quadratic discriminant analysis, as MASS's ``qda`` does; ``qda(x, grouping)`` takes a matrix and classes.

    Parameters
    ----------
    formula, data, prior, CV, subset, na_action : as in `lda`.
    method : a class's variance divides by its size less one for ``"moment"``, and by its size for ``"mle"``.

    Examples
    --------
    >>> iris = data("iris")
    >>> table(guess=qda("Species ~ .", iris, CV=True).class_, truth=iris["Species"])
                truth
    guess        setosa versicolor virginica
      setosa         50          0         0
      versicolor      0         47         1
      virginica       0          3        49
    """
    fit = QuadraticDiscriminant(call, call.frame(), prior, choose("method", method, _METHODS))
    return fit.left_out() if flag("CV", CV) else fit


@dataclass(frozen=True, repr=False)
class Posterior(RList):
    """Each row's most probable class, and the probabilities of all."""

    class_: Vector
    posterior: Table


@dataclass(frozen=True, repr=False)
class ScoredPosterior(Posterior):
    """Also has `x`, the rows' scores on the linear discriminants."""

    x: Table


class Discriminant(Classifier):
    """Has `prior`, `counts`, `means`, `scaling`, `lev` and `N`."""

    _means: Floats

    def __init__(self, call: Call, frame: ModelFrame, prior: Any, method: str) -> None:
        super().__init__(call, frame)
        self.require_two_classes()
        self.N, self._unbiased, self._x = len(self.codes), method != "mle", self.columns_of(frame)
        self._has_own_prior = prior is None
        self._prior = np.bincount(self.codes) / self.N if prior is None else self._read_prior(prior)

    @property
    def prior(self) -> Vector:
        return Vector(self._prior, index=list(self.classes), copy=True)

    @property
    def means(self) -> Table:
        return Table(self._means, index=list(self.classes), columns=self.column_names, copy=True)

    def left_out(self, prior: Any = None) -> Posterior:
        """Classify each row by the estimates from the others, holding the prior as it is."""
        posterior = self._without_each(_logs(self._read_prior(prior))[:, None])
        if lost := np.count_nonzero(np.isnan(posterior[0])):
            warn(f"{lost} of the rows cannot be left out, since a class would be empty or a covariance singular")
        return Posterior(*self._classified(self.frame, posterior))

    def leave_one_out(self) -> Floats | None:
        if self.frame.reliance > Reliance.AFFINE:
            return None
        shares = np.bincount(self.codes)[:, None] - self.observed().T if self._has_own_prior else self._prior[:, None]
        posterior = self._without_each(_logs(shares))
        return None if np.isnan(posterior).any() else posterior.T

    def tidy_columns(self) -> dict[str, Any]:
        width = self._means.shape[1]
        return {
            "class": np.repeat(self.classes, width),
            "prior": np.repeat(self._prior, width),
            "term": self.column_names * len(self.classes),
            "mean": self._means.flatten(),
        }

    def r_text(self, digits: int | None = None) -> str:
        prior, means = self.prior.r_text(digits), self.means.r_text(digits)
        return f"Call:\n{self.call_text()}\n\nPrior probabilities of groups:\n{prior}\n\nGroup means:\n{means}"

    def _without_each(self, log_prior: Floats) -> Floats:
        raise NotImplementedError

    def _classified(self, frame: ModelFrame, posterior: Floats) -> tuple[Vector, Table]:
        classes = self.labelled_classes(frame, most_probable(posterior, stream))
        return classes, frame.rows.table(posterior.T, self.classes)

    def _read_prior(self, prior: Any) -> Floats:
        if prior is None:
            return self._prior
        if isinstance(prior, Mapping) or (isinstance(prior, pd.Series) and not isinstance(prior.index, pd.RangeIndex)):
            named = {label_of(name): share for name, share in prior.items()}
            if not set(self.classes) <= set(named) <= set(self.lev):
                raise ArgumentError(f"'prior' names {listing(named)}, but the classes are {listing(self.classes)}")
            prior = [named.get(level, 0.0) for level in self.lev]
        shares = read_numbers(prior, "prior")
        if shares.shape not in ((len(self.lev),), (len(self.classes),)):
            raise ArgumentError(f"'prior' needs a probability for each of {listing(self.lev)}")
        if not ((shares >= 0).all() and abs(shares.sum() - 1) <= 5e-6):
            raise ArgumentError("'prior' must hold probabilities that add up to 1")
        shares = shares[np.isin(self.lev, self.classes)] if len(shares) > len(self.classes) else shares.copy()
        if not shares.any():
            raise ArgumentError("'prior' gives no probability to any class that has rows")
        return shares


class LinearDiscriminant(Discriminant):
    """What `lda` returns. Also has `svd`, the ratios of between- to within-class standard deviations."""

    def __init__(self, call: Call, frame: ModelFrame, prior: Any, method: str, tolerance: float, nu: float) -> None:
        super().__init__(call, frame, prior, method)
        self._pooled = discriminant.pool(self._x, self.codes)
        self._means, count = self._pooled.means, len(self.classes)
        flat = ~(self._pooled.products.diagonal() > self.N * (_ROUNDING * np.abs(self._means).max(axis=0)) ** 2)
        if flat.any():
            names = listing(np.array(self.column_names)[flat])
            verb, pronoun = ("is", "it") if flat.sum() == 1 else ("are", "them")
            raise DataError(f"{names} {verb} constant within the classes; leave {pronoun} out")
        self._divisor = self.N - count * self._unbiased
        self._sphere = discriminant.sphering(self._x, self.codes, self._pooled, tolerance)
        if not self._sphere.shape[1]:
            raise ArgumentError(f"tol={tolerance} leaves nothing of the predictors; it should be well below 1")
        if self._sphere.shape[1] < len(self._sphere):
            warn("variables are collinear")
        self._is_robust, sphere = method == "t", self._sphere * self._divisor**0.5
        if self._is_robust:
            if (robust := discriminant.robust_estimates(self._x, self.codes, nu, tolerance)) is None:
                raise FitError("method='t' finds no covariance, as most rows are collinear or tied; use 'moment'")
            self._means, sphere = robust
        self._whitening, shares = sphere, self._prior / self._prior.sum()
        self._scaling, spreads = discriminant.discriminants(self._means, shares, sphere, tolerance)
        if not (len(spreads) and spreads[0] > _ROUNDING * (np.abs(self._means) @ np.abs(sphere)).max()):
            raise DataError(
                f"the group means are numerically identical, so nothing tells {listing(self.classes)} apart"
            )
        self.svd = Array(spreads * np.sqrt(self.N / (count - self._unbiased)))
        self._names = [f"LD{position + 1}" for position in range(len(spreads))]

    @property
    def scaling(self) -> Table:
        return Table(self._scaling, index=self.column_names, columns=self._names, copy=True)

    def coef(self) -> Table:
        """Return the coefficients of the linear discriminants."""
        return self.scaling

    @property
    def proportion_of_trace(self) -> Vector:
        """Each discriminant's share of the variance between the classes."""
        return Vector(np.asarray(self.svd**2 / (self.svd**2).sum()), index=self._names)

    def leave_one_out(self) -> Floats | None:
        return None if self._is_robust else super().leave_one_out()

    def response_at(self, frame: ModelFrame) -> Floats:
        return self._rule(frame, self._prior, None)[1].T

    def predict(
        self, newdata: Any = None, *, prior: Any = None, dimen: int | None = None, method: str = "plug-in"
    ) -> ScoredPosterior:
        """Return each row's `class_`, its `posterior` probabilities, and its discriminant scores `x`.

        Parameters
        ----------
        prior : probabilities to use instead of the fit's.
        dimen : how many of the discriminants to use.
        method : ``"plug-in"`` takes the estimates as true; ``"predictive"`` averages over their uncertainty, whatever
            `dimen` is; ``"debiased"`` estimates the log odds without bias.
        """
        method = choose("method", method, ["plug-in", "predictive", "debiased"])
        frame, prior = self.frame_at(newdata), self._read_prior(prior)
        dimen = None if dimen is None else whole_number("dimen", dimen, 1)
        scores, posterior = self._rule(frame, prior, dimen)
        if method != "plug-in":
            posterior = normalized(self._adjusted_scores(frame, method, dimen) + _logs(prior)[:, None])
        return ScoredPosterior(*self._classified(frame, posterior), frame.rows.table(scores.T, self._names[:dimen]))

    @plot_function
    def plot(self, *, which: str = "scores", dimen: int = 2, ax: Any = None) -> Any:
        """Draw the classes' scores on the first `dimen` discriminants (1 or 2), or with ``"regions"`` the rule."""
        if choose("which", which, ["scores", "regions"]) == "regions":
            return draw_regions(self, ax)
        return draw_scores(self, self._rule(self.frame, self._prior, whole_number("dimen", dimen, 1, 2))[0], ax)

    def r_text(self, digits: int | None = None) -> str:
        text = f"{super().r_text(digits)}\n\nCoefficients of linear discriminants:\n{self.scaling.r_text(digits)}"
        shares = Vector(round_decimals(self.proportion_of_trace, 4), index=self._names)
        return f"{text}\n\nProportion of trace:\n{shares.r_text(digits)}" if len(shares) > 1 else text

    def _rule(self, frame: ModelFrame, prior: Floats, dimen: int | None) -> tuple[Floats, Floats]:
        x = self.columns_of(frame)
        return discriminant.linear_rule(x, self._means, prior / prior.sum(), self._scaling[:, :dimen])

    def _adjusted_scores(self, frame: ModelFrame, method: str, dimen: int | None) -> Floats:
        x, counts = self.columns_of(frame), self._pooled.counts
        df = self.N - len(counts)
        to_moments = 1.0 if self._unbiased else (df / self.N) ** 0.5
        if method == "predictive":
            return discriminant.predictive_scores(x, self._means, to_moments * self._whitening, counts)
        axes = self._whitening if dimen is None or dimen >= len(self._names) else self._scaling[:, :dimen]
        if df <= axes.shape[1] + 1:
            raise DataError(f"method='debiased' needs more than {len(counts) + axes.shape[1] + 1} rows")
        return discriminant.debiased_scores(x, self._means, to_moments * axes, counts)

    def _without_each(self, log_prior: Floats) -> Floats:
        arguments = (self._x, self.codes, self._pooled, self._sphere, log_prior, self._divisor - 1)
        return discriminant.linear_rule_without_each(*arguments)


class QuadraticDiscriminant(Discriminant):
    """What `qda` returns. Also has `ldet`, the log determinant of each class's covariance."""

    def __init__(self, call: Call, frame: ModelFrame, prior: Any, method: str) -> None:
        super().__init__(call, frame, prior, method)
        self._shapes: list[discriminant.Ellipsoid] = []
        for level, rows in zip(self.classes, discriminant.class_rows(self.codes), strict=True):
            if len(rows) <= self._x.shape[1]:
                raise DataError(
                    f"class '{level}' is too small for qda: with {len(rows)} rows, the covariance of "
                    f"{self._x.shape[1]} predictors is singular; use lda, or fewer predictors"
                )
            shape = discriminant.ellipsoid(self._x, rows)
            if isinstance(shape, int):
                fault = "collinear with the predictors before it" if np.ptp(self._x[rows, shape]) else "constant"
                name = self.column_names[shape]
                raise DataError(
                    f"rank deficiency in group '{level}': its covariance is singular, as '{name}' is {fault}"
                )
            self._shapes.append(shape)
        self._means = np.array([shape.mean for shape in self._shapes])

    @property
    def scaling(self) -> Array:
        """For each class, along the last axis, the matrix that makes its covariance the identity."""
        return Array(np.dstack([shape.sphere * (shape.count - self._unbiased) ** 0.5 for shape in self._shapes]))

    @property
    def ldet(self) -> Array:
        return Array([shape.log_determinant(shape.count - self._unbiased) for shape in self._shapes])

    def response_at(self, frame: ModelFrame) -> Floats:
        return self._posterior(frame, self._prior).T

    def predict(self, newdata: Any = None, *, prior: Any = None, method: str = "plug-in") -> Posterior:
        """Return each row's `class_` and its `posterior` probabilities.

        Parameters
        ----------
        prior : probabilities to use instead of the fit's.
        method : ``"plug-in"`` takes the estimates as true; ``"looCV"`` classifies each of the fit's rows by the others.
        """
        if choose("method", method, ["plug-in", "looCV"]) == "looCV":
            if newdata is not None:
                raise ArgumentError("method='looCV' classifies the fit's own rows, so it takes no 'newdata'")
            return self.left_out(prior)
        frame = self.frame_at(newdata)
        return Posterior(*self._classified(frame, self._posterior(frame, self._read_prior(prior))))

    def _posterior(self, frame: ModelFrame, prior: Floats) -> Floats:
        return normalized(self._log_densities(self.columns_of(frame)) + _logs(prior)[:, None])

    def _log_densities(self, x: Floats) -> Floats:
        return np.array([shape.log_density(x, shape.count - self._unbiased) for shape in self._shapes])

    def _without_each(self, log_prior: Floats) -> Floats:
        scores = self._log_densities(self._x)
        for score, shape, rows in zip(scores, self._shapes, discriminant.class_rows(self.codes), strict=True):
            score[rows] = shape.log_density_without_each(self._x[rows], shape.count - 1 - self._unbiased)
        return normalized(scores + log_prior)


def _logs(shares: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(shares)
