"""What the regressogram, nearest neighbours and the kernel smoothers share, given a core object that does the sums."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from npformula.conditions import DataError, FormulaError, warn
from npformula.core.arrays import LARGEST, Booleans, Floats
from npformula.fits.call import Call
from npformula.formulas.frame import ModelFrame
from npformula.formulas.registry import Reliance
from npformula.models.smoothers.base import SmootherModel
from npformula.printing.numbers import format_number, round_decimals, signif
from npformula.printing.settings import model_digits
from npformula.rbase.containers import Table


class Estimator(Protocol):
    """A smoother of rows of positive weight. Points are finite and (m, d); NaN means that there is no estimate."""

    def values(self, points: Floats) -> Floats: ...
    def variances(self, points: Floats) -> Floats: ...
    def weight_rows(self, points: Floats) -> Floats: ...
    def fitted(self) -> Floats: ...
    def leverages(self) -> Floats: ...
    def own_variances(self) -> Floats: ...
    def deleted_residuals(self) -> Floats: ...


@dataclass(frozen=True, repr=False, eq=False)
class Sites:
    """A frame's rows of positive weight: `x` (n, d), `y` and `weights`, which `used` marks if there are others."""

    frame: ModelFrame
    x: Floats
    y: Floats
    weights: Floats
    used: Booleans | None

    @classmethod
    def read(cls, call: Call) -> Sites:
        frame = call.frame()
        y, x, weights = frame.numeric_response(), frame.numeric_predictors(), frame.weights
        if not x.shape[1] or frame.offset is not None:
            wanted = "takes no offset" if x.shape[1] else "needs a predictor"
            raise FormulaError(f"{call.function.__name__} {wanted}, unlike '{frame.terms.tree.text}'")
        if weights is None or weights.all():
            return cls(frame, x, y, np.ones(len(y)) if weights is None else weights, None)
        used = weights > 0
        if not used.any():
            raise DataError("all the 'weights' are zero")
        return cls(frame, x[used], y[used], weights[used], used)

    @property
    def names(self) -> list[str]:
        return list(self.frame.terms.predictors)

    @cached_property
    def rounding_score(self) -> float:
        """A mean squared error below which the fit is perfect, so that a search should see a tie."""
        return float(1e-12 * np.ptp(self.y) + 1e-15 * np.abs(self.y).max()) ** 2

    def score(self, residuals: Floats) -> float:
        """Return the weighted mean of the squares of some residuals."""
        return self.denoised(float(np.einsum("i,i,i", residuals, residuals, self.weights) / self.weights.sum()))

    def denoised(self, score: float) -> float:
        return 0.0 if score < self.rounding_score else score


class LocalFit(SmootherModel):
    """A fit that averages the responses near each point. `tuning` holds any search for the amount of smoothing."""

    method: str  # the line that names the estimator
    emptiness: str  # why a point may have no estimate

    def __init__(self, call: Call, sites: Sites, estimator: Estimator, *, fixed: bool) -> None:
        """`fixed` says that nothing about the estimator was learnt from the data."""
        super().__init__(call, sites.frame)
        self._sites, self.estimator = sites, estimator
        self.deletion_is_exact = fixed and sites.frame.reliance is Reliance.NONE

    def setting(self, digits: int) -> str:
        """Return the line that tells how much the fit smooths."""
        raise NotImplementedError

    def observed(self) -> Floats:
        return self.frame.numeric_response()

    def response_at(self, frame: ModelFrame) -> Floats:
        if frame is self.frame:
            return self._fitted
        points = self.points_of(frame)
        return self.warn_of_gaps(self.values_at(points), points)

    def values_at(self, points: Floats) -> Floats:
        return where_finite(self.estimator.values, points)

    def variance_factors(self, points: Floats) -> Floats:
        if self._sites.used is None and np.array_equal(points, self._sites.x):
            return self._own_variances
        return where_finite(self.estimator.variances, points)

    def weight_rows(self, points: Floats) -> Floats:
        return self.all_columns(where_finite(self.estimator.weight_rows, points, len(self._sites.y)))

    def all_columns(self, rows: Floats) -> Floats:
        """Give the rows of zero weight their columns in a matrix of weights."""
        if self._sites.used is None:
            return rows
        padded = np.tile(np.where(np.isnan(rows[:, :1]), np.nan, 0.0), len(self._sites.used))
        padded[:, self._sites.used] = rows
        return padded

    def smoother_weights(self, newdata: Any = None) -> Table:
        """Return the weights l(x): a row for each row of `newdata`, and a column for each row of the fit."""
        weights = super().smoother_weights(newdata)
        self.warn_of_gaps(weights.to_numpy()[:, 0], self.points_of(self.frame.at(newdata)))
        return weights

    @cached_property
    def leverages(self) -> Floats:
        return self._spread(self.estimator.leverages(), np.zeros(self.frame.rows.count))

    @cached_property
    def squared_trace(self) -> float:
        return float(np.nansum(self._own_variances * self._sites.weights))

    def deleted_estimates(self) -> Floats:
        return self._spread(self._sites.y - self.estimator.deleted_residuals(), self._fitted)

    def deviance(self) -> float:
        """Return the weighted residual sum of squares."""
        return self.residual_sum_of_squares

    def heading(self, digits: int) -> list[str]:
        chosen = "" if self.tuning is None else ", chosen by leave-one-out cross-validation"
        return [*super().heading(digits), "", self.method, self.setting(digits) + chosen]

    def r_text(self, digits: int | None = None) -> str:
        digits = model_digits(digits)
        lines = [
            *self.heading(digits),
            f"Number of observations: {self.nobs()}",
            f"Effective degrees of freedom: {format_number(round_decimals(self.edf(), 2))}",
            f"Residual standard error: {format_number(signif(self.sigma(), digits))}\n",
        ]
        return "\n".join(lines)

    def warn_of_gaps(self, values: Floats, points: Floats) -> Floats:
        """Warn once if any of the `values` is missing at a point that is not."""
        if gaps := np.count_nonzero(np.isnan(values) & ~np.isnan(points).any(axis=1)):
            warn(f"the estimate is NA at {gaps} of {len(values)} points: {self.emptiness}")
        return values

    @cached_property
    def _fitted(self) -> Floats:
        fitted, used = self.estimator.fitted(), self._sites.used
        if used is None:
            return self.warn_of_gaps(fitted, self._sites.x)
        points, values = self.points_of(self.frame), np.empty(len(used))
        values[used], values[~used] = fitted, self.values_at(points[~used])
        return self.warn_of_gaps(values, points)

    @cached_property
    def _own_variances(self) -> Floats:
        return self.estimator.own_variances()

    def _spread(self, values: Floats, others: Floats) -> Floats:
        """Return `values` on the rows of positive weight, and `others` on the rest."""
        if self._sites.used is None:
            return values
        merged = others.copy()
        merged[self._sites.used] = values
        return merged


def where_finite(function: Callable[[Floats], Floats], points: Floats, *shape: int) -> Floats:
    """Apply a function to the finite points, and give NaN at the others."""
    finite = (np.abs(points) <= LARGEST).all(axis=1)
    if len(points) and finite.all():
        return function(points)
    values = np.full((len(points), *shape), np.nan)
    if finite.any():
        values[finite] = function(points[finite])
    return values
