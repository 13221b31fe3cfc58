"""Local polynomials in one predictor under a compact kernel, in time linear in the number of points.

On either side of its centre the kernel is a polynomial, so a window's moments are differences of running sums of powers
(Langrené and Warin, 2019, Journal of Computational and Graphical Statistics 28, 596-608). To keep their digits, the
sums start afresh for each small group of windows, and run outwards from its middle.
"""

from __future__ import annotations

import functools
import math

import numpy as np

from npformula.core.arrays import Floats, Integers
from npformula.core.smoothing.cells import Cells
from npformula.core.smoothing.direct import batches
from npformula.core.smoothing.moments import Moments
from npformula.core.smoothing.problem import COMPACT_KERNELS, Problem, Query

_BLOCK_CELLS = 20_000
_BLOCK_POINTS = 4096
_RUN = 256  # a longer running sum is made in two stages, so that its rounding does not pile up
_FEW = 32


def sliding_estimates(problem: Problem, points: Floats, query: Query, group_width: float) -> Floats:
    """Answer a query at sorted, distinct `points` (m,), with NaN where this method cannot be trusted.

    `group_width` is in bandwidths. Narrower groups cost more, and lose fewer digits.
    """
    x, bandwidth = problem.sample.x[0], problem.bandwidths[0]
    inner, outer = COMPACT_KERNELS[problem.kernel]
    ends = [points - bandwidth, points, points + bandwidth] if inner % 2 else [points - bandwidth, points + bandwidth]
    bounds = np.searchsorted(x, ends, "right")
    groups = Cells.covering(points, group_width * bandwidth, _FEW)
    middles = np.searchsorted(x, groups.centres, "right")
    reaches = np.maximum(middles - bounds[0, groups.starts], bounds[-1, groups.stops - 1] - middles)
    results = np.empty((query.rows, len(points)))
    weight_powers = 2 * problem.degree + inner * outer * (2 if query.extra == "variance" else 1) + 1
    for chosen, reach in batches(reaches + 1, _BLOCK_CELLS):
        batch = groups.take(chosen)
        members, owners = batch.members(), np.repeat(np.arange(len(chosen)), batch.counts)
        sums = _RunningSums(problem, batch.centres, middles[chosen], reach)
        places = sums.places(bounds[:, members], owners)
        weights = sums.between(problem.sample.weights, weight_powers, places)
        totals = sums.between(problem.sample.totals, problem.degree + inner * outer + 1, places)
        offsets = (points[members] - batch.centres[owners]) / problem.units[0]
        for start in range(0, len(members), _BLOCK_POINTS):
            part = slice(start, start + _BLOCK_POINTS)
            moments = _moments(problem, offsets[part], weights[..., part], totals[..., part], query)
            results[:, members[part]] = moments.solve(problem, query)
    return results


class _RunningSums:
    """The sample as seen from the centres of some groups: (groups, 2, reach), to the left and to the right."""

    def __init__(self, problem: Problem, centres: Floats, middles: Integers, reach: int) -> None:
        self._middles, self._reach = middles, reach if reach <= _RUN else -(-reach // _RUN) * _RUN
        # The first step on each side is a blank, which stands for the empty sum.
        steps = np.arange(self._reach)
        self._positions = middles[:, None, None] + np.array([-steps, steps - 1])
        self._distances = problem.sample.x[0].take(self._positions, mode="clip") - centres[:, None, None]
        self._distances /= problem.units[0]

    def places(self, bounds: Integers, owners: Integers) -> Integers:
        """Return where, among the flattened sums, each bound of the windows falls."""
        steps = bounds - self._middles[owners]
        return (2 * owners + (steps > 0)) * self._reach + np.abs(steps)

    def between(self, values: Floats, powers: int, places: Integers) -> Floats:
        """Return the (powers, pieces, m) sums of `values` times each power of distance, between successive places."""
        terms = values.take(self._positions, mode="clip")
        terms[:, 0] *= -1
        terms[:, :, 0] = 0.0
        runs = terms.reshape(len(terms), 2, -1, min(self._reach, _RUN))
        sums, results = np.empty_like(runs), np.empty((powers, len(places) - 1, places.shape[1]))
        for result in results:
            np.cumsum(runs, axis=3, out=sums)
            if runs.shape[2] > 1:
                sums[:, :, 1:] += np.cumsum(sums[:, :, :-1, -1], axis=2)[..., None]
            ends = sums.take(places)
            np.subtract(ends[1:], ends[:-1], out=result)
            terms *= self._distances
        return results


def _moments(problem: Problem, offsets: Floats, weights: Floats, totals: Floats, query: Query) -> Moments:
    (inner, outer), count = COMPACT_KERNELS[problem.kernel], problem.degree + 1
    ratio, pairs = problem.units[0] / problem.bandwidths[0], np.add.outer(np.arange(count), np.arange(count))
    kernel = _shifted_kernel(inner, outer, ratio, offsets)
    squared = None
    if query.extra == "variance":
        squared = _weighted(_shifted_kernel(inner, 2 * outer, ratio, offsets), weights, 2 * count - 1)[pairs]
    # The kernel's terms, were none to cancel, would add up to about this at a typical distance.
    growth = (1 + (ratio * (0.6 + 2 * np.abs(offsets).max())) ** inner) ** outer
    sizes = np.sqrt(growth * weights[: 2 * count : 2].sum(axis=1))
    gram = _weighted(kernel, weights, 2 * count - 1)[pairs]
    return Moments(offsets[None], gram, _weighted(kernel, totals, count), squared, sizes, growth)


def _weighted(kernel: Floats, sums: Floats, count: int) -> Floats:
    return np.array([np.einsum("jsm,jsm->m", kernel, sums[power : power + len(kernel)]) for power in range(count)])


def _shifted_kernel(inner: int, outer: int, ratio: float, offsets: Floats) -> Floats:
    """Return the (powers, pieces, m) coefficients of each window's kernel, as polynomials about its group's centre."""
    expansion = _expansion(inner, outer)
    powers = np.ones((len(expansion), len(offsets)))
    for power in range(1, len(powers)):
        np.multiply(powers[power - 1], -ratio * offsets, out=powers[power])
    return (expansion * (ratio ** np.arange(len(powers)))[:, None, None]) @ powers


@functools.cache
def _expansion(inner: int, outer: int) -> Floats:
    """Return the coefficient of a^j b^k, at [j, piece, k], in the kernel at a + b; an odd kernel has two pieces."""
    signs = [-1, 1] if inner % 2 else [1]
    expansion = np.zeros((inner * outer + 1, len(signs), inner * outer + 1))
    for term in range(outer + 1):
        degree = inner * term
        for power in range(degree + 1):
            size = (-1) ** term * math.comb(outer, term) * math.comb(degree, power)
            expansion[power, :, degree - power] = [size * sign**degree for sign in signs]
    return expansion
