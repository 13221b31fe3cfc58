"""A scatterplot with its ties pooled and its knots placed, and the scores of a spline through it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from npformula.core.arrays import Floats, Integers
from npformula.core.splines.system import Factor, SplineSystem


@dataclass(frozen=True, repr=False, eq=False)
class Ties:
    """The distinct values `x`, in order, and the one that each row has."""

    x: Floats
    groups: Integers
    tolerance: float

    @classmethod
    def of(cls, x: Floats, tolerance: float | None = None) -> Ties:
        """Pool values that round to one multiple of `tolerance`; by default a millionth of the interquartile range."""
        order = x.argsort()
        ordered = x[order]
        if tolerance is None:
            places = [share * (len(x) - 1) for share in (0.25, 0.75)]
            sides = [(ordered.item(int(place)), ordered.item(math.ceil(place)), place % 1) for place in places]
            low, high = (below + (above - below) * share for below, above, share in sides)
            tolerance = 1e-6 * float(high - low or ordered[-1] - ordered[0] or 1.0)
        with np.errstate(over="ignore"):
            bins = np.rint((ordered - x.sum() / len(x)) / tolerance)
        is_new, groups = np.empty(len(x), dtype=bool), np.empty(len(x), dtype=np.intp)
        is_new[0] = True
        is_new[1:] = np.where(np.isfinite(bins[1:]), bins[1:] > bins[:-1], ordered[1:] > ordered[:-1])
        groups[order] = is_new.cumsum() - 1
        return cls(
            ordered if is_new.all() else x[np.minimum.reduceat(order, np.flatnonzero(is_new))], groups, tolerance
        )

    def scaled(self, x: Floats) -> Floats:
        """Return values on the scale that takes the range to [0, 1]."""
        return (x - self.x[0]) / (self.x[-1] - self.x[0])

    def totals(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.groups, values), dtype=float)


class PooledResponses:
    """The means of `y` at the distinct points of a system, less their straight line, which every spline keeps."""

    def __init__(self, system: SplineSystem, ties: Ties, y: Floats, weights: Floats) -> None:
        self.system, totals, x = system, system.weights, ties.scaled(ties.x)
        self.means = ties.totals(weights * y) / np.where(totals > 0, totals, 1.0)
        self.within = float((weights * np.square(y - self.means[ties.groups])).sum())
        self.count = float(totals.sum())
        middle, level = float((totals * x).sum()) / self.count, float((totals * self.means).sum()) / self.count
        x, centred = x - middle, self.means - level
        levers = totals * x
        slope = float((levers * centred).sum() / (levers * x).sum())
        self._line = system.basis.line(level - slope * middle, slope)
        self._rest = centred - slope * x
        self._right, self._squares = system.rows.project(totals * self._rest), float((totals * self._rest**2).sum())

    def coefficients(self, factor: Factor) -> Floats:
        return self._line + factor.solve(self._right)

    def residual_squares(self, factor: Factor) -> float:
        """Return the weighted sum of the squared residuals of the means."""
        bend = factor.solve(self._right)
        fitted = self.system.gram_times(bend)
        quick = self._squares - float(bend.dot(self._right + self._right - fitted))
        if quick > 1e-3 * self._squares:  # or else it has lost too many digits
            return quick
        return float((self.system.weights * np.square(self._rest - self.system.rows.times(bend))).sum())

    def spare_share(self, factor: Factor, df_offset: float, penalty: float) -> float:
        return 1 - (df_offset + penalty * factor.df) / self.count

    def gcv(self, factor: Factor, df_offset: float, penalty: float) -> float:
        spare = self.spare_share(factor, df_offset, penalty)
        return (self.within + self.residual_squares(factor)) / self.count / spare**2 if spare else math.nan

    def cv(self, factor: Factor) -> float:
        """Return R's criterion, which leaves out tied points together."""
        rows, totals = self.system.rows, self.system.weights
        spare = 1 - totals * rows.quadratic(factor.inverse)
        if spare.min() <= 0:
            return math.nan
        errors = (self._rest - rows.times(factor.solve(self._right))) / spare
        return (self.within + float((totals * errors * errors).sum())) / self.count
