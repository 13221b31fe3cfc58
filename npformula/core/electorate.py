"""The votes of the nearest neighbours, found by a k-d tree in few dimensions and by matrix products in many."""

from __future__ import annotations

import bisect
import math
from functools import cached_property

import numpy as np
import scipy

from npformula.core.arrays import Booleans, Floats, Integers, row_blocks

_TREE_DIMENSIONS = 6
_NEAR = 1e-4  # in R, squared distances this close to the k-th, relatively, tie with it
_ROUNDING = 1e-9
_RECOUNTED_ROWS = 10_000
_BLOCK_CELLS = 2_000_000
_THREADED_ROWS = 2000
_ORDERED_ROWS = 20_000


class Electorate:
    """Rows that vote for their class. Identical rows are merged, so that heavy ties cost nothing.

    Exact ties with the k-th nearest always vote. Near ties do, in R, only while there are seats: see `_seats`. Counting
    those takes a pass over all the rows, so a large electorate instead seats the rows that tie but for rounding.
    """

    def __init__(self, x: Floats, codes: Integers, classes: int) -> None:
        first, places = _distinct_rows(x)
        self._x, self._codes = x, codes
        self._points = np.ascontiguousarray(x if len(first) == len(x) else x[first])
        self._ballots = np.bincount(codes * len(first) + places, minlength=classes * len(first)).reshape(classes, -1)
        self._sizes = None if len(first) == len(x) else np.bincount(places)

    def votes(self, x: Floats, k: int, own: Integers | None = None, *, tied: bool = True) -> Floats:
        """Return the (classes, rows) votes of the k nearest and those `tied` with them; else of those nearer than that.

        If the rows of `x` are voters themselves, `own` gives their positions, and they do not vote for themselves.
        """
        votes, extra = np.empty((len(self._ballots), len(x))), int(own is not None)
        waiting, width, doubtful = _neighbours_together(x), k + extra + 1, np.zeros(len(x), dtype=bool)
        while len(waiting):
            width, unsure = min(width, len(self._points)), []
            for rows in np.array_split(waiting, math.ceil(len(waiting) * width / _BLOCK_CELLS)):
                points = x.take(rows, axis=0)
                found, distances = self._search.nearest(points, width)
                limits = self._limits(found, distances, k + extra)
                voting = distances <= limits * (1 + _NEAR) if tied else distances < limits * (1 - _NEAR)
                crowded = np.flatnonzero(self._count(found, voting) > 2 * k - 1 + extra)
                if len(self._x) > _RECOUNTED_ROWS:
                    voting[crowded] = distances[crowded] <= limits[crowded] * (1 + _ROUNDING)
                elif len(crowded):
                    doubtful[rows[crowded]] = self._has_near_ties(points[crowded], found[crowded], k + extra)
                for total, ballots in zip(votes, self._ballots, strict=True):
                    total[rows] = np.einsum("ij,ij->i", ballots.take(found), voting)
                # A tie may reach beyond the points found.
                unsure.append(rows[distances[:, -1] <= limits[:, 0] * (1 + _NEAR)])
            waiting, width = np.concatenate(unsure)[: len(x) * (width < len(self._points))], 3 * width
        if own is not None:
            votes[self._codes[own], np.arange(len(x))] -= votes.any(axis=0)
        for row in np.flatnonzero(doubtful):
            votes[:, row] = self._recount(x[row], k, None if own is None else own[row])
        return votes

    def _count(self, found: Integers, voting: Booleans) -> Integers:
        return np.asarray((voting if self._sizes is None else voting * self._sizes.take(found)).sum(axis=1))

    def _has_near_ties(self, x: Floats, found: Integers, k: int) -> Booleans:
        """Mark the rows with a point that is near the k-th distance, but beyond it as R rounds them."""
        distances = _squared_distances(x, self._points, np.arange(len(x))[:, None], found)
        order = np.argsort(distances, axis=1)
        limits = self._limits(np.take_along_axis(found, order, 1), np.take_along_axis(distances, order, 1), k)
        return np.any((limits < distances) & (distances <= limits * (1 + _NEAR)), axis=1)

    def _recount(self, point: Floats, k: int, own: int | None) -> Integers:
        """Return the votes at one point, measuring to every row."""
        distances = np.square(self._columns - point[:, None]).sum(axis=0)
        if own is not None:
            distances[own] = np.inf
        seats, limit = _seats(distances, k)
        near = np.flatnonzero(distances <= limit * (1 + _NEAR))
        seated = near[np.argsort(distances[near], kind="stable")[:seats]]
        return np.bincount(self._codes[seated], minlength=len(self._ballots))

    @cached_property
    def _columns(self) -> Floats:
        return np.ascontiguousarray(self._x.T)

    def _limits(self, found: Integers, distances: Floats, k: int) -> Floats:
        """Return each row's squared distance to its k-th voter, as a column."""
        if self._sizes is None:
            return distances[:, k - 1 : k]
        return np.take_along_axis(distances, (self._sizes.take(found).cumsum(axis=1) >= k).argmax(axis=1)[:, None], 1)

    @cached_property
    def _search(self) -> _Tree | _Products:
        return _Tree(self._points) if self._points.shape[1] <= _TREE_DIMENSIONS else _Products(self._points)


class _Tree:
    def __init__(self, points: Floats) -> None:
        self._tree = scipy.spatial.cKDTree(points, balanced_tree=False)

    def nearest(self, x: Floats, count: int) -> tuple[Integers, Floats]:
        distances, found = self._tree.query(x, count, workers=-1 if len(x) > _THREADED_ROWS else 1)
        return found.reshape(len(x), count), np.square(distances, out=distances).reshape(len(x), count)


class _Products:
    """Bounds the distances from below in single precision, then measures the few that might be least."""

    def __init__(self, points: Floats) -> None:
        self._points, self._centre = points, np.median(points[:: 1 + len(points) // 200], axis=0)
        centred = points - self._centre
        self._unit = np.abs(centred).max() or 1.0
        self._error = (points.shape[1] + 8) * float(np.finfo(np.float32).eps)
        centred /= self._unit
        lengths = np.einsum("ij,ij->i", centred, centred)
        self._columns = np.empty((points.shape[1] + 1, len(points)), dtype=np.float32)
        self._columns[:-1], self._columns[-1] = -2 * centred.T, (1 - self._error) * lengths

    def nearest(self, x: Floats, count: int) -> tuple[Integers, Floats]:
        size = max(_BLOCK_CELLS // len(self._points), 32)
        with np.errstate(all="ignore"):
            blocks = [self._nearest(x[start : start + size], count) for start in range(0, len(x), size)]
        return np.vstack([found for found, _ in blocks]), np.vstack([distances for _, distances in blocks])

    def _nearest(self, x: Floats, count: int) -> tuple[Integers, Floats]:
        scaled = np.ones((len(x), x.shape[1] + 1), dtype=np.float32)
        scaled[:, :-1] = (x - self._centre) / self._unit
        lengths = np.einsum("ij,ij->i", scaled[:, :-1], scaled[:, :-1], dtype=float)
        bounds = scaled @ self._columns  # squared distances less `lengths`

        # The count-th least of the minima of many groups is a cheap ceiling for the count-th least of all.
        total = len(self._points)
        depth = max(1, min(32, total // (8 * count)))
        groups = total // depth
        minima = bounds[:, : depth * groups].reshape(len(x), depth, groups).min(axis=1)
        reach = np.partition(minima, count - 1, axis=1)[:, count - 1] + lengths
        ceilings = reach - lengths + 8 * self._error * (np.abs(reach) + lengths) + 1e-35

        rows, columns = np.divmod(np.flatnonzero(~(minima > ceilings[:, None])), groups)
        leftovers = np.arange(depth * groups, total)
        columns = np.append(columns[:, None] + groups * np.arange(depth), np.tile(leftovers, len(x)))
        rows = np.append(np.repeat(rows, depth), np.repeat(np.arange(len(x)), len(leftovers)))
        near = ~(bounds[rows, columns] > ceilings[rows])
        rows, columns = rows[near], columns[near]
        distances = _squared_distances(x, self._points, rows, columns)
        order = np.lexsort([distances, rows])
        starts = np.searchsorted(rows[order], np.arange(len(x)))
        chosen = order[starts[:, None] + np.arange(count)]
        return columns[chosen], distances[chosen]


def _neighbours_together(x: Floats) -> Integers:
    """Order many rows by the cells of a coarse grid, so that successive searches find the tree in cache."""
    if len(x) < _ORDERED_ROWS:
        return np.arange(len(x))
    axes = x.T[:4]
    bins, cells = int(65535 ** (1 / len(axes))), np.zeros(len(x), dtype=np.uint16)
    for axis in axes:
        low, high = np.quantile(axis[:: len(x) // 1000], [0.001, 0.999])
        cells = cells * bins + np.clip((axis - low) * (bins / (high - low or 1.0)), 0, bins - 1).astype(np.uint16)
    return np.argsort(cells, kind="stable")


def _seats(distances: Floats, k: int) -> tuple[int, float]:
    """Return how many rows R lets vote, and the k-th distance.

    By experiment, it is the most rows that lay within the k-th distance so far at any time while they were read in
    order, and at least 2k - 1.
    """
    within, seats, start = sorted(distances[:k].tolist()), 2 * k - 1, k
    while start < len(distances):
        coming = distances[start : 4 * start + 16]
        for distance in coming[coming <= within[-1]].tolist():
            if distance <= within[-1]:
                bisect.insort(within, distance)
                del within[bisect.bisect_right(within, within[k - 1]) :]
                seats = max(seats, len(within))
        start += len(coming)
    return seats, within[-1]


def _squared_distances(x: Floats, points: Floats, rows: Integers, columns: Integers) -> Floats:
    """Measure from `rows` of x to `columns` of the points, adding up in R's order so that the same distances tie."""
    shape = columns.shape
    rows, columns = np.broadcast_to(rows, shape).ravel(), columns.ravel()
    distances = np.empty(len(rows))
    for part in row_blocks(len(rows), x.shape[1]):
        gaps = x.take(rows[part], axis=0)
        gaps -= points.take(columns[part], axis=0)
        distances[part] = np.square(gaps.T, order="C").sum(axis=0) if len(gaps) > 1 else np.square(gaps).cumsum()[-1]
    return distances.reshape(shape)


def _distinct_rows(x: Floats) -> tuple[Integers, Integers]:
    """Return a row of each kind, and each row's kind. Equal rows may rarely be kept apart, which does no harm."""
    everything = np.arange(len(x))
    keys = np.einsum("ij,j->i", x, np.sqrt(np.arange(x.shape[1]) + math.pi))
    if np.diff(np.sort(keys)).all():
        return everything, everything
    _, first, places = np.unique(keys, return_index=True, return_inverse=True)
    stand_ins = np.where((x == x[first[places]]).all(axis=1), first[places], everything)
    first, places = np.unique(stand_ins, return_inverse=True)
    return first, places
