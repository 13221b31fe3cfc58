"""Linear smoothers: fits whose estimate at x is ``sum(l(x) * y)``, with weights l(x) that ignore the responses.

Case weights are precisions, as in ``lm``: row i has variance sigma^2 / w_i, and a row of weight zero is no observation.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from npformula.conditions import positive_number, warn
from npformula.core.arrays import Booleans, Floats
from npformula.core.distributions import t_quantile
from npformula.core.tube import Tube, curve_tube, surface_tube
from npformula.fits.fit import Fit
from npformula.fits.tuning import Tuning
from npformula.formulas.frame import ModelFrame
from npformula.rbase.containers import Table, Vector

INTERVALS = ("none", "confidence", "prediction", "simultaneous")
_BLOCK_CELLS = 1_000_000
_TUBE_CELLS = 100_000_000
_STRETCH = 24  # both how many stretches of a long path are measured, and the steps in each
_STEPPED_FINENESS = 3  # a surface with jumps grows as it is measured more finely; this gives its bands their level
_WHOLE_LEVERAGE = 1 - 1e-10


class LinearSmoother(Fit):
    """A subclass supplies `weight_rows`, and overrides whichever other primitives it has a shortcut for.

    The primitives take (m, d) `points`, as `points_of` gives them, and answer NaN where there is no estimate.
    """

    tuning: Tuning | None = None  # the curve that was searched, if the fit chose its own tuning value
    is_stepped = False  # whether the estimate jumps as x moves
    deletion_is_exact = False  # whether a refit without a row would give just its `deleted_estimates`

    def points_of(self, frame: ModelFrame) -> Floats:
        """Return the points at which a frame's rows lie."""
        return frame.numeric_predictors()

    def weight_rows(self, points: Floats) -> Floats:
        """Return the (m, n) weights l(x)."""
        raise NotImplementedError

    def values_at(self, points: Floats) -> Floats:
        """Return the estimates."""
        y = self.observed()
        return np.concatenate([rows @ y for _, rows in self._weight_blocks(points)])

    def variance_factors(self, points: Floats) -> Floats:
        """Return each estimate's variance over sigma^2: the sum of l_i(x)^2 / w_i."""
        return np.concatenate([np.einsum("ij,ij->i", rows, rows) for rows in self._standardized_blocks(points)])

    @cached_property
    def leverages(self) -> Floats:
        """The diagonal of the smoother matrix L."""
        blocks = self._weight_blocks(self.points_of(self.frame))
        return np.concatenate([rows.diagonal(start).copy() for start, rows in blocks])

    @cached_property
    def squared_trace(self) -> float:
        """The trace of L'L, with rows and columns scaled for any case weights."""
        return self._total(self.variance_factors(self.points_of(self.frame)))

    def deleted_estimates(self) -> Floats:
        """Return each row's prediction from the other rows, the tuning value held fixed; NaN where there is none."""
        y, leverages = self.observed(), self.leverages
        return y - (y - self.response_at(self.frame)) / np.where(leverages < _WHOLE_LEVERAGE, 1 - leverages, np.nan)

    def leave_one_out(self) -> Floats | None:
        """Return `deleted_estimates` if they are just what refitting gives, for cross-validation to use."""
        return self.deleted_estimates() if self.deletion_is_exact else None

    def tube(self, low: Floats, high: Floats) -> Tube:
        """Measure the figure that the weights trace as x moves over the box from `low` to `high`."""
        points = self.points_of(self.frame)
        if len(low) > 2:
            raise self.not_applicable('interval="simultaneous"', "the tube formula is for one or two predictors")
        if len(low) == 1:
            steps = int(max(100, 8 * self.edf()))
        else:
            steps = int(np.clip(3 * self.edf() ** 0.5, 12, 40) * (_STEPPED_FINENESS if self.is_stepped else 1))
        shares = np.linspace(0, 1, steps)
        axes = [
            np.union1d(np.linspace(start, stop, steps), np.quantile(column, shares))
            for start, stop, column in zip(low, high, points.T, strict=True)
        ]
        if len(axes) == 1:
            return self._curve_tube(axes[0][:, None])
        lines = (np.column_stack([axes[0], np.full(len(axes[0]), second)]) for second in axes[1])
        return surface_tube(map(self.tube_line, lines))

    def tube_blocks(self, points: Floats) -> Iterator[Floats]:
        """Yield blocks of rows, one for each point, with the same angles between them as the weights have."""
        return self._standardized_blocks(points)

    def tube_line(self, points: Floats) -> Any:
        """Return `tube_blocks` as one matrix, which may be sparse."""
        return np.vstack(list(self.tube_blocks(points)))

    def heading(self, digits: int) -> list[str]:
        """Return the lines that open a summary."""
        return [f"\nCall:\n{self.call}"]

    def smoother_weights(self, newdata: Any = None) -> Table:
        """Return the weights l(x): a row for each row of `newdata`, and a column for each row of the fit."""
        frame = self.frame.at(newdata)
        weights = np.vstack([rows for _, rows in self._weight_blocks(self.points_of(frame))])
        return Table(weights, index=frame.rows.index, columns=self.frame.rows.index, copy=False)

    def hatvalues(self) -> Vector:
        """Return each row's weight in its own fitted value."""
        return self.frame.rows.vector(self.leverages)

    def edf(self) -> float:
        """Return the effective degrees of freedom, the trace of the smoother matrix."""
        return float(self.leverages[self._counted].sum())

    def loocv(self) -> float:
        """Return the mean squared error of predicting each row from the others."""
        if math.isnan(score := self.deleted_score()):
            alone = np.count_nonzero(np.isnan(self.deleted_estimates()[self._counted]))
            warn(f"loocv is undefined: {alone} of the rows cannot be predicted from the others; smooth more")
        return score

    def deleted_score(self) -> float:
        """Return `loocv`, with no warning if it is undefined."""
        return self._mean(np.square(self.observed() - self.deleted_estimates()))

    def explained_share(self) -> float:
        """Return R-squared: one less the residual sum of squares over that about the mean."""
        total = self._total(np.square(self.observed() - self._mean(self.observed())))
        return 1 - self.residual_sum_of_squares / total if total else math.nan

    def gcv(self) -> float:
        """Return the generalised cross-validation score, ``mean(residual^2) / (1 - edf / n)^2``."""
        spare = 1 - self.edf() / max(int(self._counted.sum()), 1)
        mean_square = self._mean(np.square(self.observed() - self.response_at(self.frame)))
        return mean_square / spare**2 if abs(spare) > 1 - _WHOLE_LEVERAGE else math.nan

    @cached_property
    def residual_sum_of_squares(self) -> float:
        return self._total(np.square(self.observed() - self.response_at(self.frame)))

    def df_residual(self) -> float:
        """Return the residual degrees of freedom, n - 2 tr L + tr L'L."""
        rows = np.count_nonzero(self._counted)
        df = float(rows - 2 * self.edf() + self.squared_trace)
        return df if df > 1e-12 * rows else 0.0

    def sigma(self) -> float:
        """Return the residual standard error."""
        df = self.df_residual()
        return math.sqrt(self.residual_sum_of_squares / df) if df else math.nan

    def errors_at(self, points: Floats) -> Floats:
        """Return the estimates' standard errors; NaN where a point is so far out that its variance overflows."""
        factors = self.variance_factors(points)
        return self.sigma() * np.sqrt(np.where(np.isinf(factors), np.nan, factors))

    @property
    def interval_df(self) -> float:
        """The degrees of freedom of the t distribution behind intervals."""
        return self.df_residual()

    def simultaneous_multiplier(self, frame: ModelFrame, level: float) -> float:
        """Return the half-width, in standard errors, of a band over the range of the data and of `frame`."""
        points = np.vstack([self.points_of(self.frame), self.points_of(frame)])
        points = points[np.isfinite(points).all(axis=1)]
        return self.tube(points.min(axis=0), points.max(axis=0)).multiplier(level, self.interval_df)

    def half_widths(self, frame: ModelFrame, errors: Floats, interval: str, level: float) -> Floats:
        """Return how far an interval reaches either side of estimates whose standard errors are `errors`."""
        level = positive_number("level", level, below=1)
        if interval == "simultaneous":
            return self.simultaneous_multiplier(frame, level) * errors
        if interval == "prediction":
            precisions = frame.weights if frame.weights is not None and len(frame.weights) == len(errors) else 1.0
            with np.errstate(divide="ignore", invalid="ignore"):
                errors = np.sqrt(errors**2 + self.sigma() ** 2 / precisions)
        return t_quantile((1 + level) / 2, self.interval_df) * errors

    @cached_property
    def _counted(self) -> Booleans:
        """The rows that have both a weight and a fitted value."""
        fitted = ~np.isnan(self.response_at(self.frame))
        return fitted if self.frame.weights is None else fitted & (self.frame.weights > 0)

    def _curve_tube(self, path: Floats) -> Tube:
        """Measure a path or, if that is too long a job, scale up from stretches spread along it."""
        if len(path) <= _STRETCH**2 or len(path) * self.frame.rows.count <= _TUBE_CELLS:
            return curve_tube(self.tube_blocks(path))
        starts = ((np.arange(_STRETCH) + 0.5) * (len(path) - _STRETCH) / _STRETCH).astype(int)
        lengths = [curve_tube(self.tube_blocks(path[start : start + _STRETCH + 1])).length for start in starts]
        return Tube(float(np.mean(lengths)) * (len(path) - 1) / _STRETCH)

    def _total(self, values: Floats) -> float:
        weights, counted = self.frame.weights, self._counted
        return float((values[counted] if weights is None else values[counted] * weights[counted]).sum())

    def _mean(self, values: Floats) -> float:
        return self._total(values) / (self._total(np.ones(len(values))) or math.nan)

    def _weight_blocks(self, points: Floats) -> Iterator[tuple[int, Floats]]:
        rows = self.frame.rows.count
        if not len(points):
            yield 0, np.empty((0, rows))
        size = max(_BLOCK_CELLS // rows, 1)
        for start in range(0, len(points), size):
            yield start, self.weight_rows(points[start : start + size])

    def _standardized_blocks(self, points: Floats) -> Iterator[Floats]:
        """Yield the weights that l(x) gives to errors of unit variance."""
        weights = self.frame.weights
        deviations = None if weights is None else np.where(weights > 0, weights, np.inf) ** -0.5
        return (rows if deviations is None else rows * deviations for _, rows in self._weight_blocks(points))
