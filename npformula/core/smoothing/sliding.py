"""Local polynomials in one predictor under a compact kernel, in time linear in the number of points.

On either side of its centre the kernel is a polynomial, so a window's moments are differences of running sums of powers
(Langrené and Warin, "Fast and stable multivariate kernel density estimation by fast sum updating").
"""

from __future__ import annotations

import functools
import math

import numpy as np

from npformula.core.arrays import Floats
from npformula.core.smoothing.moments import Moments
from npformula.core.smoothing.problem import COMPACT_KERNELS, Problem, Query
from npformula.core.smoothing.running import running_sums

_BLOCK_POINTS = 4096


def sliding_estimates(problem: Problem, points: Floats, query: Query, group_width: float) -> Floats:
    """Answer a query at sorted, distinct `points` (m,), with NaN where this method cannot be trusted.

    `group_width` is in bandwidths. Narrower groups cost more, and lose fewer digits.
    """
    x, bandwidth = problem.sample.x[0], problem.bandwidths[0]
    inner, outer = COMPACT_KERNELS[problem.kernel]
    ends = [points - bandwidth, points, points + bandwidth] if inner % 2 else [points - bandwidth, points + bandwidth]
    results = np.empty((query.rows, len(points)))
    weight_powers = 2 * problem.degree + inner * outer * (2 if query.extra == "variance" else 1) + 1
    for sums in running_sums(x, points, np.searchsorted(x, ends, "right"), group_width * bandwidth, problem.units[0]):
        weights = sums.over_windows(problem.sample.weights, weight_powers)
        totals = sums.over_windows(problem.sample.totals, problem.degree + inner * outer + 1)
        for start in range(0, len(sums.members), _BLOCK_POINTS):
            part = slice(start, start + _BLOCK_POINTS)
            moments = _moments(problem, sums.offsets[part], weights[..., part], totals[..., part], query)
            results[:, sums.members[part]] = moments.solve(problem, query)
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
