"""Smoothers that take a weighted mean over a set of rows: those in x's bin, or its k nearest."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from npformula.core.arrays import Floats, Integers
from npformula.core.smoothing.nearest import Neighbours
from npformula.core.smoothing.points import count_below, typical_value
from npformula.core.smoothing.problem import Sample

_BLOCK_CELLS = 200_000


class BinMeans:
    """Means over the boxes that each predictor's `edges` make: closed on the right, the lowest edge included."""

    def __init__(self, x: Floats, y: Floats, weights: Floats, edges: Sequence[Floats]) -> None:
        self.edges, self._weights, self._level = edges, weights, typical_value(y)
        self._y = y - self._level
        boxes = self._boxes(x)
        if boxes.max() < 4 * len(y):
            every = np.append(np.arange(boxes.max() + 1), -1)
            self._occupied = np.flatnonzero(np.bincount(boxes + 1)[1:])
            self._which = self._places(every)[boxes]
        else:
            self._occupied = np.unique(boxes[boxes >= 0])
            self._which = self._places(boxes)
        # A last entry, NaN, stands for every empty box and for the outside.
        self._masses, self._totals = (
            np.bincount(self._which, values, len(self._occupied) + 1) for values in (weights, weights * self._y)
        )
        self._masses[-1] = np.nan

    def values(self, points: Floats) -> Floats:
        return (self._totals / self._masses + self._level)[self._places(self._boxes(points))]

    def variances(self, points: Floats) -> Floats:
        return 1 / self._masses[self._places(self._boxes(points))]

    def weight_rows(self, points: Floats) -> Floats:
        places = self._places(self._boxes(points))[:, None]
        return (places == self._which) * self._weights / self._masses[places]

    def indicator_blocks(self, points: Floats) -> Iterator[Floats]:
        """Yield blocks of rows that mark each point's box among those that hold data; all zero if there is none."""
        places, size = self._places(self._boxes(points)), max(_BLOCK_CELLS // len(self._masses), 1)
        for start in range(0, len(places), size):
            yield (places[start : start + size, None] == np.arange(len(self._occupied))).astype(float)

    def fitted(self) -> Floats:
        return (self._totals / self._masses + self._level)[self._which]

    def leverages(self) -> Floats:
        return self._weights * self.own_variances()

    def own_variances(self) -> Floats:
        return 1 / self._masses[self._which]

    def deleted_residuals(self) -> Floats:
        others = self._masses[self._which] - self._weights
        return self._y - (self._totals[self._which] - self._weights * self._y) / np.where(others > 0, others, np.nan)

    def _boxes(self, points: Floats) -> Integers:
        """Number each point's box; -1 outside them all."""
        boxes, inside = np.zeros(len(points), dtype=np.intp), np.ones(len(points), dtype=bool)
        for column, edges in zip(points.T, self.edges, strict=True):
            boxes *= len(edges) - 1
            boxes += count_below(edges[1:-1], column)
            inside &= (column >= edges[0]) & (column <= edges[-1])
        return np.where(inside, boxes, -1)

    def _places(self, boxes: Integers) -> Integers:
        places = np.searchsorted(self._occupied, boxes)
        return np.where(np.append(self._occupied, -2)[places] == boxes, places, len(self._occupied))


class SortedBins:
    """Scores many ways of cutting one predictor into bins, having sorted it once."""

    def __init__(self, x: Floats, y: Floats, weights: Floats) -> None:
        order = np.argsort(x)
        self._x, self._y, self._weights = x[order], y[order] - typical_value(y), weights[order]
        self._products = self._weights * self._y

    def deleted_score(self, edges: Floats) -> float:
        """Return the leave-one-out mean squared error, or NaN if a row is alone in its bin."""
        counts = np.diff(np.searchsorted(self._x, edges[1:-1], "right"), prepend=0, append=len(self._x))
        if (counts == 1).any():
            return np.nan
        counts = counts[counts > 0]
        starts = np.cumsum(counts) - counts
        masses, totals = (np.repeat(np.add.reduceat(part, starts), counts) for part in (self._weights, self._products))
        totals -= self._products
        masses -= self._weights
        totals /= masses
        totals -= self._y
        return float(np.einsum("i,i,i", totals, totals, self._weights) / self._weights.sum())


class NearestMeans:
    """Means over the `k` nearest rows."""

    def __init__(self, neighbours: Neighbours, k: int) -> None:
        self._neighbours, self._k = neighbours, k

    def values(self, points: Floats) -> Floats:
        masses, totals, _ = self._neighbours.sums(points, self._k)
        return totals / masses + self._neighbours.level

    def variances(self, points: Floats) -> Floats:
        return 1 / self._neighbours.sums(points, self._k)[0]

    def weight_rows(self, points: Floats) -> Floats:
        return self._neighbours.weight_rows(points, self._k)

    def fitted(self) -> Floats:
        return self._own[1] / self._own[0] + self._neighbours.level

    def leverages(self) -> Floats:
        return self._neighbours.weights * self._own[2] / self._own[0]

    def own_variances(self) -> Floats:
        return 1 / self._own[0]

    def deleted_residuals(self) -> Floats:
        return self._neighbours.deleted_residuals(self._k)

    @cached_property
    def _own(self) -> tuple[Floats, Floats, np.ndarray]:
        return self._neighbours.own_sums(self._k)


def best_window(sample: Sample, which: Integers, y: Floats, weights: Floats) -> float:
    """Return the half-width of the window in one predictor whose mean has the least leave-one-out error.

    That error is a step function, which changes only at the distances between points, so every step is scored.
    """
    x, size = sample.x[0], max(_BLOCK_CELLS // len(sample.weights), 1)
    distances, changes, alone = [], [], 0.0
    for start in range(0, len(y), size):
        rows = slice(start, start + size)
        gaps = np.abs(x - x[which[rows], None])
        order = np.argsort(gaps, axis=1, kind="stable")
        gaps, own = np.take_along_axis(gaps, order, axis=1), weights[rows, None]
        masses = sample.weights[order].cumsum(axis=1) - own
        totals = sample.totals[order].cumsum(axis=1) - own * y[rows, None]
        errors = own * np.square(y[rows, None] - totals / np.where(masses > 0, masses, np.inf))
        alone = max(alone, gaps[masses[:, 0] <= 0, 1].max(initial=0.0))
        distances.append(gaps.ravel())
        changes.append(np.diff(errors, axis=1, prepend=0.0).ravel())
    order = np.argsort(steps := np.concatenate(distances))
    steps, scores = np.append(steps[order], 1.02 * (x[-1] - x[0])), np.concatenate(changes)[order].cumsum()
    # Steps that only rounding has parted are one.
    usable = np.flatnonzero((np.diff(steps) > 1e-9 * steps[1:] + 1e-15 * np.abs(x).max()) & (steps[:-1] >= alone))
    best = usable[scores[usable].argmin()] if len(usable) else len(steps) - 2
    return float(steps[best] + steps[best + 1]) / 2
