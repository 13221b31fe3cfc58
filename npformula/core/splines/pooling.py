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
        is_new, groups, centre = np.empty(len(x), dtype=bool), np.empty(len(x), dtype=np.intp), float(x.sum()) / len(x)
        # A tolerance that would overflow the bins can tie only equal values.
        is_tiny = max(ordered.item(-1) - centre, centre - ordered.item(0)) > 1e300 * tolerance
        bins = ordered if is_tiny else np.rint((ordered - centre) / tolerance)
        is_new[0] = False
        np.greater(bins[1:], bins[:-1], out=is_new[1:])
        groups[order] = ranks = is_new.cumsum()
        if ranks[-1] == len(x) - 1:
            return cls(ordered, groups, tolerance)
        is_new[0] = True
        return cls(x.take(np.minimum.reduceat(order, is_new.nonzero()[0])), groups, tolerance)

    def scaled(self, x: Floats) -> Floats:
        """Return values on the scale that takes the range to [0, 1]."""
        return (x - self.x[0]) / (self.x[-1] - self.x[0])

    def totals(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.groups, values), dtype=float)


class PooledResponses:
    """The means of `y` at the distinct points of a system, less their straight line, which every spline keeps."""

    def __init__(self, system: SplineSystem, ties: Ties, places: Floats, y: Floats, weights: Floats) -> None:
        self.system, self.ties, totals, self.within = system, ties, system.weights, 0.0
        if len(y) == len(totals) == np.count_nonzero(totals):
            self.means = ties.totals(y)
        else:
            self.means = ties.totals(weights * y) / np.where(totals > 0, totals, 1.0)
            self.within = float(weights.dot(np.square(y - self.means.take(ties.groups))))
        self.count = float(totals.sum())
        middle, level = float(totals.dot(places)) / self.count, float(totals.dot(self.means)) / self.count
        x, centred = places - middle, self.means - level
        levers = totals * x
        slope = float(levers.dot(centred)) / float(levers.dot(x))
        self.line, self.rest = (level - slope * middle) + slope * system.basis.identity, centred - slope * x
        weighted = totals * self.rest
        self.right, self.squares = system.rows.project(weighted), float(weighted.dot(self.rest))


class PooledSpline:
    """The spline through some pooled responses at one lambda."""

    def __init__(self, pooled: PooledResponses, factor: Factor) -> None:
        self.pooled, self.factor, system = pooled, factor, pooled.system
        self._bend = bend = factor.solve(pooled.right)
        # The weighted sum of the squared residuals of the means.
        self.squares = pooled.squares - 2 * float(bend.dot(pooled.right)) + float(bend.dot(system.gram_times(bend)))
        if not self.squares > 1e-3 * pooled.squares:  # it has lost too many digits
            self.squares = float((system.weights * np.square(self._residuals())).sum())

    def coefficients(self) -> Floats:
        return self.pooled.line + self._bend

    def gcv(self, df_offset: float, penalty: float, least_spare: float = -math.inf) -> float:
        """Return the generalised score, or NaN if under `least_spare` of the degrees of freedom are left."""
        pooled = self.pooled
        spare = 1 - (df_offset + penalty * self.factor.df) / pooled.count
        return (pooled.within + self.squares) / pooled.count / spare**2 if spare and spare >= least_spare else math.nan

    def cv(self) -> float:
        """Return R's criterion, which leaves out tied points together."""
        system = self.pooled.system
        spare = 1 - system.weights * system.rows.quadratic(self.factor.inverse)
        if spare.min() <= 0:
            return math.nan
        errors = self._residuals() / spare
        return (self.pooled.within + float((system.weights * errors * errors).sum())) / self.pooled.count

    def _residuals(self) -> Floats:
        return self.pooled.rest - self.pooled.system.rows.times(self._bend)
