"""Local polynomials in several predictors: the moments of a block of neighbouring points are one matrix product."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from npformula.conditions import DataError
from npformula.core.arrays import Floats, Integers, map_threads
from npformula.core.smoothing.moments import Moments
from npformula.core.smoothing.problem import Problem, Query, monomials, parent_of

_BLOCK_POINTS = 128
_BLOCK_COLUMNS = 512
_SOLVED_CELLS = 300_000
_THREADED_PAIRS = 2_000_000
_MOST_PAIRS = 50_000_000_000
_LIGHTEST = 1e-4  # a window with less weight than this share of a row's may owe it to the Gaussian's far tail


def product_estimates(problem: Problem, points: Floats, query: Query) -> Floats:
    """Answer a query at (d, m) `points`, with NaN where this method cannot be trusted."""
    _check_size(problem, points)
    doubled = {power: place for place, power in enumerate(monomials(len(points), 2 * problem.degree))}
    pairs = np.array([[doubled[tuple(np.add(a, b))] for a in problem.powers] for b in problem.powers])
    results = np.empty((query.rows, points.shape[1]))

    def sums_of(block: Integers) -> tuple[Floats, Floats, Floats]:
        return _block_sums(problem, points[:, block], doubled, query)

    for part in _neighbourhoods(points / problem.bandwidths[:, None], max(_SOLVED_CELLS // pairs.size, _BLOCK_POINTS)):
        blocks = [
            part[block] for block in _neighbourhoods(points[:, part] / problem.bandwidths[:, None], _BLOCK_POINTS)
        ]
        found = map_threads(sums_of, blocks, threaded=len(part) * len(problem.sample.weights) > _THREADED_PAIRS)
        offsets, sums, squares = (np.hstack(parts) for parts in zip(*found, strict=True))
        sizes = np.sqrt(sums[pairs.diagonal()])
        if problem.kernel == "gaussian":
            sizes[:, sums[0] < _LIGHTEST * problem.sample.weights.min()] = np.nan
        squared = squares[pairs] if query.extra == "variance" else None
        moments = Moments(offsets, sums[pairs], sums[len(doubled) :], squared, 2 * sizes)
        results[:, np.concatenate(blocks)] = moments.solve(problem, query)
    return results


def _check_size(problem: Problem, points: Floats) -> None:
    if points.shape[1] * len(problem.sample.weights) <= _MOST_PAIRS:
        return
    some = points[:, :: max(points.shape[1] // 20, 1)].T[:, :, None]
    if points.shape[1] * np.mean([len(_within_reach(problem, point, point)) for point in some]) > _MOST_PAIRS:
        raise DataError(
            f"with several predictors, at most {_MOST_PAIRS:,} pairs of points may share a window; estimate at fewer "
            f"than {points.shape[1]:,} points, or use a smaller 'bandwidth', knn_reg or loess"
        )


def _neighbourhoods(points: Floats, size: int) -> Iterator[Integers]:
    """Halve a cloud across its longest side until no part has more than `size` points."""
    pending = [np.arange(points.shape[1])]
    while pending:
        members = pending.pop()
        if len(members) <= size:
            yield members
        else:
            cloud, half = points[:, members], len(members) // 2
            order = np.argpartition(cloud[np.ptp(cloud, axis=1).argmax()], half)
            pending += [members[order[:half]], members[order[half:]]]


def _block_sums(
    problem: Problem, points: Floats, doubled: dict[tuple[int, ...], int], query: Query
) -> tuple[Floats, Floats, Floats]:
    """Return the points' offsets, their sums of K w and then K w y times monomials, and those of K^2 w."""
    sample, bandwidths = problem.sample, problem.bandwidths[:, None]
    low, high = points.min(axis=1, keepdims=True), points.max(axis=1, keepdims=True)
    centre = (low + high) / 2
    near = _within_reach(problem, low, high)
    x = sample.x.take(near, axis=1)
    coordinates = (x - centre) / problem.units[:, None]
    features = np.ones((len(doubled) + len(problem.powers), len(near)))
    for power, place in list(doubled.items())[1:]:
        parent, axis = parent_of(power)
        np.multiply(features[doubled[parent]], coordinates[axis], out=features[place])
    features[len(doubled) :] = features[: len(problem.powers)] * sample.totals[near]
    features[: len(doubled)] *= sample.weights[near]
    sums, squares = np.zeros((len(features), points.shape[1])), np.zeros((len(doubled), points.shape[1]))
    gaussian = _GaussianBlocks((x - centre) / bandwidths, (points - centre) / bandwidths)
    for start in range(0, len(near), _BLOCK_COLUMNS):
        part = slice(start, start + _BLOCK_COLUMNS)
        if problem.kernel == "gaussian":
            kernel = gaussian.weights(part)
        else:
            factors = [problem.compact_weights(x[axis, part, None], points[axis], axis) for axis in range(len(x))]
            kernel = math.prod(factors[1:], start=factors[0])
        sums += features[:, part] @ kernel
        if query.extra == "variance":
            squares += features[: len(doubled), part] @ np.square(kernel, out=kernel)
    return (points - centre) / problem.units[:, None], sums, squares


def _within_reach(problem: Problem, low: Floats, high: Floats) -> Integers:
    """Return the points of the sample that can matter somewhere in a box."""
    x, bandwidths, gaussian = problem.sample.x, problem.bandwidths[:, None], problem.kernel == "gaussian"
    reach = float(problem.gaussian_reach(np.array(-2 * math.log(_LIGHTEST)))) if gaussian else 1 + 1e-9
    first, last = low - reach * bandwidths, high + reach * bandwidths
    start, stop = np.searchsorted(x[0], first[0, 0]), np.searchsorted(x[0], last[0, 0], "right")
    x = x[:, start:stop]
    if gaussian:
        return start + np.flatnonzero(np.square((x - np.clip(x, low, high)) / bandwidths).sum(axis=0) <= reach**2)
    return start + np.flatnonzero(((x >= first) & (x <= last)).all(axis=0))


class _GaussianBlocks:
    """Gaussian weights between points in bandwidths from a centre, by a matrix product if that is accurate."""

    def __init__(self, x: Floats, points: Floats) -> None:
        self._x, self._points = x, points
        self._is_compact = np.abs(points).max() < 12
        self._left = np.vstack([x, -0.5 * np.square(x).sum(axis=0), np.ones(x.shape[1])]).T
        self._right = np.vstack([points, np.ones(points.shape[1]), -0.5 * np.square(points).sum(axis=0)])

    def weights(self, part: slice) -> Floats:
        if self._is_compact:
            exponents = self._left[part] @ self._right
        else:
            exponents = -0.5 * np.square(self._x[:, part, None] - self._points[:, None]).sum(axis=0)
        return np.exp(np.maximum(exponents, -300.0, out=exponents), out=exponents)
