"""Local polynomial regression: picks the quickest method that is exact for each point."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from npformula.core.arrays import Floats, Integers, one_blas_thread
from npformula.core.smoothing.cells import Cells
from npformula.core.smoothing.condensing import condensed, condensed_estimates
from npformula.core.smoothing.direct import direct_estimates, equivalent_kernels, window_bounds
from npformula.core.smoothing.gaussian import gaussian_estimates
from npformula.core.smoothing.points import distinct_points, typical_value
from npformula.core.smoothing.problem import Problem, Query, Sample
from npformula.core.smoothing.products import product_estimates
from npformula.core.smoothing.sliding import sliding_estimates

_SMALL = 25_000  # pairs of points; below this the direct method is the quickest
_NARROW = 24  # the same, for the points in one window
_MANY_COEFFICIENTS = 60
_CLUMPS_TO_BANDWIDTH = 30
_SELF_RELIANT = 0.99  # above this leverage, the shortcut to leaving a row out loses digits


@dataclass(frozen=True, repr=False, eq=False)
class Observations:
    """Rows of positive weight, merged into a `sample`. Points are measured from `origin`, responses from `level`."""

    sample: Sample
    which: Integers  # each row's point in the sample
    y: Floats
    weights: Floats
    origin: Floats
    level: float

    @classmethod
    def merge(cls, x: Floats, y: Floats, weights: Floats, kernel: str) -> Observations:
        """Merge the ties among (n, d) `x`."""
        points, which = distinct_points(x.T)
        # Only the Gaussian's nodes need the digits that a distant origin takes. The edges of windows are left alone.
        origin = np.array([[typical_value(column) if kernel == "gaussian" else 0.0] for column in points])
        origin *= np.abs(origin) > 2 * np.ptp(points, axis=1, keepdims=True)  # the subtraction is then exact
        level = typical_value(y)
        masses, totals = (
            np.bincount(which, part).astype(float, copy=False) for part in (weights, weights * (y - level))
        )
        return cls(Sample(points - origin, masses, totals), which, y - level, weights, origin, level)

    @cached_property
    def is_alone(self) -> np.ndarray:
        """Which rows share their point with no other."""
        return np.bincount(self.which)[self.which] == 1

    def in_order(self) -> Observations:
        """Return the same rows sorted by point, in which order repeated passes over them are quicker."""
        order = np.argsort(self.which)
        return Observations(self.sample, self.which[order], self.y[order], self.weights[order], self.origin, self.level)


class LocalPolynomial:
    """The fit of one kernel, set of bandwidths and degree. Its methods take finite (m, d) points."""

    def __init__(self, rows: Observations, kernel: str, bandwidths: Floats, degree: int) -> None:
        self.rows, self.problem = rows, Problem(rows.sample, kernel, bandwidths, degree)
        self._level_order = (0,) * len(bandwidths)

    def values(self, points: Floats, order: tuple[int, ...] | None = None) -> Floats:
        """Return the estimate of the curve, or of a derivative of this `order` in each predictor."""
        order = order or self._level_order
        return self._at(points, Query(order))[0] + (0.0 if any(order) else self.rows.level)

    def variances(self, points: Floats, order: tuple[int, ...] | None = None) -> Floats:
        """Return each estimate's variance over sigma^2."""
        return self._at(points, Query(order or self._level_order, "variance"))[1]

    def weight_rows(self, points: Floats, order: tuple[int, ...] | None = None) -> Floats:
        """Return the (m, n) weights of the rows."""
        with np.errstate(all="ignore"):
            kernels = equivalent_kernels(self.problem, points.T - self.rows.origin, order or self._level_order)
        return kernels.take(self.rows.which, axis=1) * self.rows.weights

    @cached_property
    def coarsened(self) -> LocalPolynomial:
        """The same smoother of one predictor on points merged into clumps, far narrower than the bandwidth."""
        problem, sample = self.problem, self.rows.sample
        x, weights = sample.x[0], sample.weights
        starts = Cells.covering(x, problem.units[0] / _CLUMPS_TO_BANDWIDTH, _CLUMPS_TO_BANDWIDTH).starts
        masses = np.add.reduceat(weights, starts)
        centres = np.add.reduceat(weights * x, starts) / masses + self.rows.origin[0]
        rows = Observations.merge(centres[:, None], np.zeros(len(starts)), masses, problem.kernel)
        return LocalPolynomial(rows, problem.kernel, problem.bandwidths, problem.degree)

    def fitted(self) -> Floats:
        return self._own[0].take(self.rows.which) + self.rows.level

    def leverages(self) -> Floats:
        return self._own[1].take(self.rows.which) * self.rows.weights

    def own_variances(self) -> Floats:
        """Return `variances` at the rows themselves."""
        return self._answer(self.rows.sample.x, Query(self._level_order, "variance"))[1].take(self.rows.which)

    def deleted_residuals(self) -> Floats:
        """Return each response less its prediction from the other rows; NaN where there is none."""
        rows, leverages = self.rows, self.leverages()
        with np.errstate(all="ignore"):
            residuals = (rows.y - self._own[0].take(rows.which)) / (1 - leverages)
            doubtful = np.flatnonzero(leverages > _SELF_RELIANT)
            if len(doubtful):
                alone = doubtful[rows.is_alone[doubtful]]
                own = rows.which[alone]
                others = direct_estimates(self.problem, rows.sample.x[:, own], Query(self._level_order), own=own)
                residuals[alone] = rows.y[alone] - others[0]
        return residuals

    @cached_property
    def _own(self) -> Floats:
        return self._answer(self.rows.sample.x, Query(self._level_order, "leverage"))

    @cached_property
    def _nodes(self) -> Sample:
        return condensed(self.problem)

    def _at(self, points: Floats, query: Query) -> Floats:
        distinct, which = distinct_points(points.T - self.rows.origin)
        return self._answer(distinct, query).take(which, axis=1)

    def _answer(self, points: Floats, query: Query) -> Floats:
        problem, pairs = self.problem, points.shape[1] * len(self.rows.sample.weights)
        with np.errstate(all="ignore"), one_blas_thread(pairs // 100):
            if pairs < (_SMALL if len(points) == 1 else _SMALL // 10) or len(problem.powers) > _MANY_COEFFICIENTS:
                return direct_estimates(problem, points, query)
            if len(points) > 1:
                results = product_estimates(problem, points, query)
            elif problem.kernel == "gaussian":
                return gaussian_estimates(problem, self._nodes, points[0], query)
            else:
                results = self._sliding(points, query)
            if len(rest := np.flatnonzero(np.isnan(results[0]))):
                careful = direct_estimates if len(points) > 1 else condensed_estimates
                results[:, rest] = careful(problem, points[:, rest], query)
            return results

    def _sliding(self, points: Floats, query: Query) -> Floats:
        results = np.full((query.rows, points.shape[1]), np.nan)
        lows, highs = window_bounds(self.problem, self.rows.sample, points, np.empty(0))
        widths = highs - lows
        for group_width in (0.5, 0.05):
            pending = np.flatnonzero(np.isnan(results[0]) & (widths * group_width > _NARROW / 2))
            # Running sums pay only where windows overlap.
            if widths[pending].sum() > max(_SMALL, 10 * widths.max()):
                results[:, pending] = sliding_estimates(self.problem, points[0, pending], query, group_width)
        return results
