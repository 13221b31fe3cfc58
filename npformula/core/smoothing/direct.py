"""Local polynomials from their definition: a weighted least-squares fit at each point, by orthogonal polynomials.

This is stable at any degree and under weights of any size, and costs the number of points in each window.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from npformula.core.arrays import Floats, Integers
from npformula.core.smoothing.problem import Problem, Query, Sample, parent_of

_BLOCK_CELLS = 40_000
_STIFFEST = 36.0  # a point e^36 times as heavy as those that complete a fit is already interpolated
_SHORTFALL = 60.0  # with several predictors, points this much deeper may still be what completes a fit
_DEPENDENT = 1e-26  # a polynomial that keeps less of its squared length depends on the earlier ones


def direct_estimates(
    problem: Problem, points: Floats, query: Query, *, sample: Sample | None = None, own: Integers | None = None
) -> Floats:
    """Answer a query at (d, m) `points`, leaving out each one's `own` point of the sample if that is given.

    `sample` may stand in for the problem's, if sums of smooth functions over the two are the same.
    """
    sample = sample or problem.sample
    depths = _depths(problem, points, deleted=own is not None)
    lows, highs = window_bounds(problem, sample, points, depths)
    results = np.empty((query.rows, points.shape[1]))
    for rows, width in batches(highs - lows, _BLOCK_CELLS // max(len(problem.powers) // 2, 1)):
        # A window that is wider than it need be is harmless, as the kernel judges every point in it.
        starts = np.minimum(lows[rows], len(sample.weights) - width)
        x = [stretches(column, starts, width) for column in sample.x]
        kernel = _kernel_weights(problem, x, points[:, rows], depths[rows])
        if own is not None:
            kernel[np.arange(len(rows)), own[rows] - starts] = 0.0
        weights = kernel * stretches(sample.weights, starts, width)
        shape, at_point = _equivalent_shape(problem, x, weights, points[:, rows], query.order)
        kernel *= shape
        results[0, rows] = _dot(kernel, stretches(sample.totals, starts, width))
        if query.extra == "leverage":
            results[1, rows] = at_point * np.exp(np.minimum(depths[rows] / 2, _STIFFEST))
        elif query.extra == "variance":
            results[1, rows] = _dot(kernel * shape, weights)
    return results


def equivalent_kernels(problem: Problem, points: Floats, order: tuple[int, ...]) -> Floats:
    """Return the (m, n) weight, in the estimate at each point, of a row of unit weight at each of the sample's."""
    sample, depths = problem.sample, _depths(problem, points)
    lows, highs = window_bounds(problem, sample, points, depths)
    results = np.zeros((points.shape[1], len(sample.weights)))
    for rows, width in batches(highs - lows, _BLOCK_CELLS):
        starts = np.minimum(lows[rows], len(sample.weights) - width)
        x = [stretches(column, starts, width) for column in sample.x]
        kernel = _kernel_weights(problem, x, points[:, rows], depths[rows])
        weights = kernel * stretches(sample.weights, starts, width)
        shape, at_point = _equivalent_shape(problem, x, weights, points[:, rows], order)
        results[rows[:, None], starts[:, None] + np.arange(width)] = kernel * shape
        results[rows[np.isnan(at_point)]] = np.nan
    return results


def window_bounds(problem: Problem, sample: Sample, points: Floats, depths: Floats) -> tuple[Integers, Integers]:
    """Return the stretch of the sample that can matter at each point, with one more on either side for rounding."""
    depths = depths + _SHORTFALL if len(points) > 1 else depths
    reach = problem.bandwidths[0] * (problem.gaussian_reach(depths) if problem.kernel == "gaussian" else 1.0)
    first = sample.x[0]
    lows, highs = np.searchsorted(first, points[0] - reach), np.searchsorted(first, points[0] + reach, "right")
    return np.maximum(lows - 1, 0), np.minimum(highs + 1, len(first))


def batches(widths: Integers, cells: int) -> Iterator[tuple[Integers, int]]:
    """Group items of like width into batches of about `cells` cells; yield each one's items and greatest width."""
    order = np.argsort(widths, kind="stable")
    stop = len(order)
    while stop:
        width = int(widths[order[stop - 1]])
        start = max(stop - max(cells // max(width, 1), 1), 0)
        yield order[start:stop], width
        stop = start


def _depths(problem: Problem, points: Floats, *, deleted: bool = False) -> Floats:
    gaussian = problem.kernel == "gaussian"
    return problem.squared_depths(points, deleted=deleted) if gaussian else np.zeros(points.shape[1])


def stretches(values: Floats, starts: Integers, width: int) -> Floats:
    """Return a row ``values[start : start + width]`` for each start; `values` must be contiguous."""
    shape, strides = (len(values) - width + 1, width), (values.itemsize,) * 2
    return np.ndarray(shape, values.dtype, values, strides=strides)[starts]


def _dot(left: Floats, right: Floats) -> Floats:
    return np.einsum("ij,ij->i", left, right)


def _kernel_weights(problem: Problem, x: list[Floats], points: Floats, depths: Floats) -> Floats:
    """Return the kernel's weights. The Gaussian's are scaled so that those that matter never underflow."""
    if problem.kernel != "gaussian":
        factors = [problem.compact_weights(column, points[axis, :, None], axis) for axis, column in enumerate(x)]
        return math.prod(factors[1:], start=factors[0])
    squares = [column - centres[:, None] for column, centres in zip(x, points, strict=True)]
    for distances, bandwidth in zip(squares, problem.bandwidths, strict=True):
        # These are the very steps that gave `depths`, so the two cancel exactly however far out the point is.
        distances *= 1 / bandwidth
        distances *= distances
    exponents = sum(squares[1:], squares[0])
    exponents -= depths[:, None]
    exponents *= -0.5
    # The lower limit keeps subnormal numbers, which are slow, out of the products.
    return np.exp(np.clip(exponents, -300.0, _STIFFEST, out=exponents), out=exponents)


def _equivalent_shape(
    problem: Problem, x: list[Floats], weights: Floats, points: Floats, order: tuple[int, ...]
) -> tuple[Floats, Floats]:
    """Return the polynomial that turns kernel weights into l(x), on each window and at its point; NaN if none does.

    Each orthogonal polynomial is an earlier one times a predictor, less its projections (Arnoldi's method). Beside its
    values goes its jet: its Taylor coefficients at the point, as far as `order`.
    """
    mass = weights.sum(axis=1)
    inverse_mass = np.where(mass > 0, 1 / mass, np.nan)
    if not problem.degree:
        return inverse_mass[:, None], inverse_mass
    heaviest = np.arange(len(mass)), weights.argmax(axis=1)
    anchors = [column[heaviest] for column in x]
    origin = (0,) * len(x)
    jet = np.zeros((*(count + 1 for count in order), len(mass)))
    jet[origin] = 1.0
    values: dict[tuple[int, ...], Floats] = {}
    jets = {origin: jet}
    earlier: list[tuple[Floats, Floats, Floats, Floats]] = []
    shape, at_point = (jet[order] * inverse_mass)[:, None], jet[order] * inverse_mass
    for power in problem.powers[1:]:
        parent, axis = parent_of(power)
        unit = problem.units[axis]
        polynomial = x[axis] - anchors[axis][:, None]
        polynomial *= 1 / unit if parent == origin else values[parent] / unit
        jet = jets[parent] * ((points[axis] - anchors[axis]) / unit)
        jet.swapaxes(0, axis)[1:] += jets[parent].swapaxes(0, axis)[:-1]
        removed = np.zeros(len(mass))
        for _ in range(2):
            share = _dot(weights, polynomial) * inverse_mass
            polynomial -= share[:, None]
            jet[origin] -= share
            removed += share * share * mass
            for other, weighted_other, other_jet, inverse_norm in earlier:
                product = _dot(weighted_other, polynomial)
                polynomial -= other * (product * inverse_norm)[:, None]
                jet -= other_jet * (product * inverse_norm)
                removed += product * product * inverse_norm
            weighted = weights * polynomial
            norm = _dot(weighted, polynomial)
            if not earlier and not (removed > 100 * norm).any():
                break
        dependent = norm <= _DEPENDENT * removed
        if dependent.any():
            # The estimate survives if the point, too, lies where this polynomial vanishes.
            stray = np.square(jet).reshape(-1, len(mass)).max(axis=0) * mass > 1e-18 * removed
            jet[..., dependent] = np.where(stray[dependent], np.nan, 0.0)
            polynomial[dependent], weighted[dependent], norm[dependent] = 0.0, 0.0, np.inf
        values[power], jets[power] = polynomial, jet
        earlier.append((polynomial, weighted, jet, 1 / norm))
        term = polynomial * (jet[order] / norm)[:, None]
        shape = np.add(term, shape, out=term)
        at_point = at_point + jet[origin] * jet[order] / norm
    if any(order):
        shape *= derivative_factor(problem, order)
    return shape, at_point


def derivative_factor(problem: Problem, order: tuple[int, ...]) -> float:
    """Return what turns a Taylor coefficient, in the problem's units, into a derivative."""
    return float(
        math.prod(math.factorial(count) / unit**count for count, unit in zip(order, problem.units, strict=True))
    )
