"""The mean of the k nearest rows. Of rows at the same distance, those that come first are the nearer."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import scipy

from npformula.core.arrays import Booleans, Floats, Integers, map_chunks
from npformula.core.nearest import Search, search_among
from npformula.core.smoothing.line import Line
from npformula.core.smoothing.points import distinct_points, stable_order, typical_value

_BLOCK_CELLS = 200_000


class Neighbours:
    """Rows of positive weight at (n, d) `x`, arranged for finding the nearest to finite (m, d) points."""

    def __init__(self, x: Floats, y: Floats, weights: Floats) -> None:
        self.x, self.level, self.weights = x, typical_value(y), weights
        self.y = y - self.level
        self._masses = np.array([weights, weights * self.y])

    def sums(self, points: Floats, k: int) -> tuple[Floats, Floats, Integers]:
        """Return the sums of w and of w * y over the k nearest, and the last of those that lie at the point itself."""
        distinct, which = distinct_points(points.T)
        sums, last = self._distinct_sums(distinct, k)
        return sums[0].take(which), sums[1].take(which), last.take(which)

    def own_sums(self, k: int) -> tuple[Floats, Floats, Booleans]:
        """Return the two sums at each row, and whether it is among its own k nearest."""
        distinct, which = self._distinct
        sums, last = self._distinct_sums(distinct, k)
        return sums[0].take(which), sums[1].take(which), np.arange(len(which)) <= last.take(which)

    def deleted_residuals(self, k: int) -> Floats:
        """Return each response less the mean of the k nearest of the other rows."""
        if k >= len(self.y):
            return np.full(len(self.y), np.nan)
        weights, totals, included = self.own_sums(k + 1)
        means = (totals - self._masses[1] * included) / (weights - self.weights * included)
        if not included.all():
            weights, totals, _ = self.own_sums(k)
            means = np.where(included, means, totals / weights)
        return self.y - means

    def deleted_scores(self, most: int) -> Floats:
        """Return the leave-one-out mean squared error for every k from 1 to `most`, which is below the row count."""
        scores = np.zeros(most)
        for part, nearest in self.ranked(self.x, most + 1):
            others = nearest != np.arange(part.start, part.start + len(nearest))[:, None]
            others[others.all(axis=1), -1] = False
            weights, totals = self._masses.take(nearest[others].reshape(-1, most), axis=1).cumsum(axis=2)
            scores += np.einsum("i,ij->j", self.weights[part], np.square(self.y[part, None] - totals / weights))
        return scores / self.weights.sum()

    def weight_rows(self, points: Floats, k: int) -> Floats:
        """Return the (m, n) weights of the rows."""
        rows = np.zeros((len(points), len(self.y)))
        for part, nearest in self.ranked(points, k):
            weights = self.weights[nearest]
            np.put_along_axis(rows[part], nearest, weights / weights.sum(axis=1, keepdims=True), axis=1)
        return rows

    def root_weight_rows(self, points: Floats, k: int) -> scipy.sparse.csr_array:
        """Return an (m, n) matrix that holds the roots of the weights of each point's k nearest rows."""
        columns = np.vstack([nearest for _, nearest in self.ranked(points, k)]).ravel()
        layout = columns, np.arange(0, len(columns) + 1, k)
        return scipy.sparse.csr_array((np.sqrt(self.weights[columns]), *layout), shape=(len(points), len(self.y)))

    def ranked(self, points: Floats, k: int, *, may_repeat: bool = True) -> Iterator[tuple[slice, Integers]]:
        """Yield blocks of the points, and for each point its k nearest rows in order."""
        is_dense = 8 * k > len(self.y) or len(points) * len(self.y) < _BLOCK_CELLS
        size = max(_BLOCK_CELLS // (len(self.y) if is_dense else k + 1), 1)
        for start in range(0, len(points), size):
            part = slice(start, start + size)
            if is_dense:
                yield part, stable_order(self._distances(self.x[None], points[part]))[:, :k]
            elif may_repeat:
                distinct, which = distinct_points(points[part].T)
                yield part, self._searched(distinct.T, k, k + 1)[which]
            else:
                yield part, self._searched(points[part], k, k + 1)

    @cached_property
    def _distinct(self) -> tuple[Floats, Integers]:
        return distinct_points(self.x.T)

    @cached_property
    def _search(self) -> Search:
        return search_among(self.x)

    @cached_property
    def _line(self) -> Line:
        return Line(self.x[:, 0], self._masses)

    @staticmethod
    def _distances(rows: Floats, points: Floats) -> Floats:
        if points.shape[1] == 1:
            return np.abs(rows[..., 0] - points)
        squares = (np.square(rows[..., axis] - points[:, axis, None]) for axis in range(points.shape[1]))
        return functools.reduce(np.add, squares)

    def _searched(self, points: Floats, k: int, count: int) -> Integers:
        """Search for `count` rows, and again for more wherever a tie may run past them."""
        count = min(count, len(self.y))
        if len(points) > 1 and len(points) * count > 2 * _BLOCK_CELLS:
            return np.vstack([self._searched(half, k, count) for half in np.array_split(points, 2)])
        nearest, distances = self._search.nearest(points, count)
        close = distances[:, :-1] >= (1 - 2e-12) * distances[:, 1:]
        if not close.any():
            return nearest[:, :k]
        unfinished = close[:, k - 1 :].all(axis=1) & (count < len(self.y))
        if len(tied := np.flatnonzero(close.any(axis=1) & ~unfinished)):
            rows = np.sort(nearest[tied], axis=1)
            nearest[tied] = np.take_along_axis(rows, stable_order(self._distances(self.x[rows], points[tied])), axis=1)
        if unfinished.any():
            distinct, which = distinct_points(points[unfinished].T)
            nearest[unfinished, :k] = self._searched(distinct.T, k, 2 * count + 8)[which]
        return nearest[:, :k]

    def _distinct_sums(self, points: Floats, k: int) -> tuple[Floats, Integers]:
        if len(points) == 1:
            return self._line.sums(points[0], k)
        return self._walked_sums(points.T, scipy.spatial.cKDTree(points.T, 64, balanced_tree=False).indices, k)

    def _walked_sums(self, points: Floats, order: Integers, k: int) -> tuple[Floats, Integers]:
        """Visit distinct points in the `order` of a tree's leaves, so that each search retraces much of the last."""
        sums, last = np.empty((2, len(points))), np.full(len(points), -1)

        def walk(chunk: slice) -> None:
            places = order[chunk]
            visited = points.take(places, 0)
            for part, nearest in self.ranked(visited, k, may_repeat=False):
                sums[:, places[part]] = np.einsum("ijk->ij", self._masses.take(nearest, axis=1))
                # Rows at the point itself rank first, in their own order.
                rows = np.arange(len(nearest))
                for column in nearest.T:
                    is_there = (self.x.take(column[rows], 0) == visited[part].take(rows, 0)).all(axis=1)
                    if not len(rows := rows[is_there]):
                        break
                    last[places[part][rows]] = column[rows]

        map_chunks(walk, len(points), min(k, 100))
        return sums, last
