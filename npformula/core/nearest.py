"""The nearest of some points, found by a k-d tree if they are many in few dimensions, and else by matrix products."""

from __future__ import annotations

import math
from typing import Protocol

import numpy as np
import scipy

from npformula.core.arrays import Floats, Integers, map_threads, one_blas_thread, row_blocks

_FEW_POINTS = 600
_TREE_DIMENSIONS = 6
_THREADED_ROWS = 2000
_THREADED_CELLS = 1_000_000
_SINGLE_EPSILON = 2.0**-23
_QUERIES = 256  # their products with a tile of the points stay in cache
_TILE = 512
_RANKED_CELLS = 200_000
_GATHERED_CELLS = 200_000


class Search(Protocol):
    def nearest(self, x: Floats, count: int) -> tuple[Integers, Floats]:
        """Return each row's `count` nearest points, in order, and the squared distances to them."""


def search_among(points: Floats) -> Search:
    """Return the quickest search. A tree's cost about triples with each dimension that it has to divide."""
    rows, width = points.shape
    if rows <= _FEW_POINTS:
        return FewPoints(points)
    if width <= _TREE_DIMENSIONS or (width <= 20 and rows > 200 * 3 ** max(_divided_dimensions(points), 4)):
        return Tree(points)
    return Products(points)


def _divided_dimensions(points: Floats) -> int:
    """Count the columns that spread wider than the cubes into which a tree would cut them."""
    spreads = np.sort(points[:: 1 + len(points) // 200].std(axis=0))[::-1]
    logs = np.log(spreads[spreads > 0])
    return int(np.count_nonzero(logs * np.arange(1, len(logs) + 1) > logs.cumsum() - math.log(len(points))))


class Tree:
    def __init__(self, points: Floats) -> None:
        self._tree = scipy.spatial.cKDTree(points, leafsize=32, balanced_tree=False)

    def nearest(self, x: Floats, count: int) -> tuple[Integers, Floats]:
        distances, found = self._tree.query(x, count, workers=-1 if len(x) > _THREADED_ROWS else 1)
        return found.reshape(len(x), count), np.square(distances, out=distances).reshape(len(x), count)


class Products:
    """Bounds the distances from below in single precision, then measures the few that might be least."""

    def __init__(self, points: Floats) -> None:
        (rows, width), self._points = points.shape, points
        sample = points[:: 1 + rows // 100]
        self._centre = centre = np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2]
        self._error = (width + 8) * _SINGLE_EPSILON
        self._table = np.empty((rows, width + 1), dtype=np.float32)
        parts, threaded = row_blocks(rows, width), points.size > _THREADED_CELLS
        self._unit = max(map_threads(lambda part: np.abs(points[part] - centre).max(), parts, threaded=threaded)) or 1.0

        def fill(part: slice) -> None:
            self._table[part, :-1] = doubled = (points[part] - centre) / (self._unit / -2)
            self._table[part, -1] = (1 - self._error) / 4 * np.einsum("ij,ij->i", doubled, doubled)

        map_threads(fill, parts, threaded=threaded)

    def nearest(self, x: Floats, count: int) -> tuple[Integers, Floats]:
        with np.errstate(all="ignore"), one_blas_thread(len(x) * len(self._table)):
            if len(x) <= _QUERIES:
                return self._nearest(x, count)
            parts = np.array_split(x, math.ceil(len(x) / _QUERIES))
            blocks = map_threads(lambda part: self._nearest(part, count), parts)
        return np.vstack([found for found, _ in blocks]), np.vstack([distances for _, distances in blocks])

    def _scaled(self, x: Floats) -> Floats:
        scaled = np.ones((len(x), x.shape[1] + 1), dtype=np.float32)
        scaled[:, :-1] = (x - self._centre) / self._unit
        return scaled

    def _nearest(self, x: Floats, count: int) -> tuple[Integers, Floats]:
        rows, columns = self._candidates(self._scaled(x), count)
        distances = squared_distances(x, self._points, rows, columns)
        order = np.lexsort([distances, rows])
        chosen = order[np.searchsorted(rows, np.arange(len(x)))[:, None] + np.arange(count)]
        return columns[chosen], distances[chosen]

    def _candidates(self, scaled: Floats, count: int) -> tuple[Integers, Integers]:
        """Pair each row, in order, with the points that might be among its nearest.

        Its product with a row of the table is a bound on their squared distance, less its own squared length. The
        count-th least of the minima of many groups of bounds is a cheap ceiling for the count-th least of all.
        """
        # Deeper groups have fewer minima to rank, but more members to look at again.
        balanced = math.sqrt(8 * len(self._points) / (count * (scaled.shape[1] + 25)))
        depth = min(max(int(balanced), 1), 128)
        tile = min(_TILE * max(_QUERIES // len(scaled), 1), math.ceil(len(self._points) / depth))
        minima = self._minima(scaled, tile, depth)
        lengths = np.einsum("ij,ij->i", scaled[:, :-1], scaled[:, :-1], dtype=float)
        reach = np.partition(minima, count - 1, axis=1)[:, count - 1] + lengths
        ceilings = reach - lengths + 8 * self._error * (np.abs(reach) + lengths) + 1e-35
        rows, groups = np.divmod(np.flatnonzero(~(minima > ceilings[:, None])), minima.shape[1])
        members = (groups // tile * tile * depth + groups % tile)[:, None] + tile * np.arange(depth)
        near, step = members < len(self._points), 1 + _GATHERED_CELLS // (depth * scaled.shape[1])
        for part in (slice(start, start + step) for start in range(0, len(rows), step)):
            bounds = self._table.take(members[part], axis=0, mode="clip") @ scaled[rows[part], :, None]
            near[part] &= ~(bounds[..., 0] > ceilings[rows[part], None])
        return np.repeat(rows, near.sum(axis=1)), members[near]

    def _minima(self, scaled: Floats, tile: int, depth: int) -> Floats:
        """Return each row's least bound in each group: the points at one place in `depth` successive tiles."""
        bands: list[Floats] = []
        for number, start in enumerate(range(0, len(self._table), tile)):
            # The other way round, OpenBLAS can be three times as slow.
            bounds = np.dot(scaled, self._table[start : start + tile].T)
            if number % depth:
                least = bands[-1][:, : bounds.shape[1]]
                np.minimum(least, bounds, out=least)
            else:
                bands.append(bounds)
        return np.hstack(bands)


class FewPoints(Products):
    """Takes the least bounds one by one. Where the next leaves the answer in doubt, it measures to every point."""

    def nearest(self, x: Floats, count: int) -> tuple[Integers, Floats]:
        found, distances = np.empty((count, len(x)), dtype=np.intp), np.empty((count, len(x)))
        step = 1 + _RANKED_CELLS // max(len(self._points), count * x.shape[1])
        with np.errstate(all="ignore"), one_blas_thread(len(x) * self._table.size // 100):
            for rows in (slice(start, start + step) for start in range(0, len(x), step)):
                found[:, rows], distances[:, rows] = self._ranked(x[rows], count)
        return found.T, distances.T

    def _ranked(self, x: Floats, count: int) -> tuple[Integers, Floats]:
        scaled = self._scaled(x)
        found, bounds = _take_least(np.dot(scaled, self._table.T), count + 1)
        found, lengths = found[:-1], np.einsum("ij,ij->i", scaled[:, :-1], scaled[:, :-1], dtype=float)
        gaps = self._points.take(found, axis=0)
        gaps -= x
        distances = np.einsum("kij,kij->ki", gaps, gaps)
        beyond = (bounds[-1] + (1 - 8 * self._error) * lengths - 1e-35) * self._unit**2
        is_sure = (beyond >= distances[-1]) & (lengths < 1e30) & (distances[1:] >= distances[:-1]).all(axis=0)
        if len(unsure := (~is_sure).nonzero()[0]):
            measured = scipy.spatial.distance.cdist(x[unsure], self._points, "sqeuclidean")
            found[:, unsure], distances[:, unsure] = _take_least(measured, count)
        return found, distances


def _take_least(table: Floats, count: int) -> tuple[Integers, Floats]:
    """Return the (count, rows) columns and values of the least in each row, putting infinity in their place."""
    found, values = np.empty((count, len(table)), dtype=np.intp), np.empty((count, len(table)))
    starts = np.arange(0, table.size, table.shape[1])
    for place in range(count):
        cells = table.argmin(axis=1, out=found[place]) + starts
        values[place] = table.take(cells)
        table.put(cells, np.inf)
    return found, values


def squared_distances(x: Floats, points: Floats, rows: Integers, columns: Integers) -> Floats:
    """Measure from `rows` of x to `columns` of the points, adding up in R's order so that the same distances tie."""
    shape = columns.shape
    rows, columns = np.broadcast_to(rows, shape).ravel(), columns.ravel()
    distances = np.empty(len(rows))
    for part in row_blocks(len(rows), x.shape[1]):
        gaps = x.take(rows[part], axis=0)
        gaps -= points.take(columns[part], axis=0)
        distances[part] = np.square(gaps.T, order="C").sum(axis=0) if len(gaps) > 1 else np.square(gaps).cumsum()[-1]
    return distances.reshape(shape)
