"""The votes of the nearest neighbours, found by a k-d tree in few dimensions and by matrix products in many."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np
import scipy

from npformula.core.arrays import Floats, Integers, row_blocks

_TREE_DIMENSIONS = 7
_NEAR = 1e-4  # in R, squared distances this close to the k-th, relatively, tie with it unless k is 1
_BLOCK_CELLS = 2_000_000
_THREADED_ROWS = 5000


class Electorate:
    """Rows that vote for their class. Identical rows are merged, so that heavy ties cost nothing."""

    def __init__(self, x: Floats, codes: Integers, classes: int) -> None:
        first, places = _distinct_rows(x)
        self._points = np.ascontiguousarray(x if len(first) == len(x) else x[first])
        self._ballots = np.bincount(codes * len(first) + places, minlength=classes * len(first)).reshape(classes, -1)
        self._sizes = np.bincount(places)

    def votes(self, x: Floats, k: int, *, own: bool = False) -> tuple[Floats, Floats]:
        """Return the (classes, rows) votes of the k nearest and all tied with them, and of those nearer than the tie.

        With `own`, the rows of `x` are voters themselves, so one more is taken in; their own votes are still counted.
        """
        votes = np.empty((2, len(self._ballots), len(x)))
        waiting, width = np.arange(len(x)), k + own + 1
        while len(waiting):
            width = min(width, len(self._points))
            blocks = np.array_split(waiting, math.ceil(len(waiting) * width / _BLOCK_CELLS))
            waiting = np.concatenate([self._poll(x, rows, k, own, width, votes) for rows in blocks])
            width *= 3
        return votes[0], votes[1]

    def _poll(self, x: Floats, rows: Integers, k: int, own: bool, width: int, votes: Floats) -> Integers:
        """Count the votes among the `width` nearest points; return the rows whose tie may reach further."""
        points, slack = x[rows], _NEAR * (k > 1)
        found = self._search.nearest(points, width)
        distances = _squared_distances(points, self._points, np.arange(len(rows))[:, None], found)
        order = np.argsort(distances, axis=1, kind="stable")
        found, distances = np.take_along_axis(found, order, 1), np.take_along_axis(distances, order, 1)
        last = (self._sizes[found].cumsum(axis=1) >= k + own).argmax(axis=1)
        limits = distances[np.arange(len(rows)), last, None]
        voting, nearer = distances <= limits * (1 + slack), distances < limits * (1 - slack)
        for code, ballots in enumerate(self._ballots):
            cast = ballots[found]
            votes[:, code, rows] = np.einsum("ij,ij->i", cast, voting), np.einsum("ij,ij->i", cast, nearer)
        # The search may round otherwise than the distances above do.
        unsure = distances[:, -1] <= limits[:, 0] * (1 + slack + 1e-12)
        return rows[unsure & (width < len(self._points))]

    @cached_property
    def _search(self) -> _Tree | _Products:
        return _Tree(self._points) if self._points.shape[1] <= _TREE_DIMENSIONS else _Products(self._points)


class _Tree:
    def __init__(self, points: Floats) -> None:
        self._tree = scipy.spatial.cKDTree(points, balanced_tree=False)

    def nearest(self, x: Floats, count: int) -> Integers:
        found = self._tree.query(x, count, workers=-1 if len(x) > _THREADED_ROWS else 1)[1]
        return np.asarray(found).reshape(len(x), count)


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

    def nearest(self, x: Floats, count: int) -> Integers:
        size = max(_BLOCK_CELLS // len(self._points), 32)
        with np.errstate(all="ignore"):
            return np.vstack([self._nearest(x[start : start + size], count) for start in range(0, len(x), size)])

    def _nearest(self, x: Floats, count: int) -> Integers:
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
        order = np.lexsort([_squared_distances(x, self._points, rows, columns), rows])
        starts = np.searchsorted(rows[order], np.arange(len(x)))
        return np.asarray(columns[order[starts[:, None] + np.arange(count)]])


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
