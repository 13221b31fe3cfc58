"""Linear discriminant analysis."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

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
from npformula.core.votes import normalized
from npformula.fits.call import Call, model_function
from npformula.formulas.frame import ModelFrame
from npformula.graphics.options import plot_function
from npformula.models.classifiers.arrays import fit_to_arrays, with_array_form
from npformula.models.classifiers.discriminant import DIVISORS, Discriminant, Posterior, log_shares
from npformula.models.classifiers.plots import draw_regions, draw_scores
from npformula.printing.numbers import round_decimals
from npformula.rbase.containers import Array, Table, Vector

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
    method = choose("method", method, [*DIVISORS, "t"])
    if method == "t" and flag("CV", CV):
        raise ArgumentError("CV=True has no closed form for method='t'; use cross_validate(fit, K='loo')")
    if positive_number("nu", nu) <= 2:
        raise ArgumentError(f"'nu' must be above 2, or the covariance is infinite, not {nu!r}")
    fit = LinearDiscriminant(call, call.frame(), prior, method, positive_number("tol", tol), nu)
    return fit.left_out() if flag("CV", CV) else fit


@dataclass(frozen=True, repr=False)
class ScoredPosterior(Posterior):
    """Also has `x`, the rows' scores on the linear discriminants."""

    x: Table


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
            posterior = normalized(self._adjusted_scores(frame, method, dimen) + log_shares(prior)[:, None])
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
