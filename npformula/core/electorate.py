"""The votes of the nearest neighbours, counted as class's ``knn`` counts them."""

from __future__ import annotations

import bisect
import math
from functools import cached_property

import numpy as np

from npformula.core.arrays import Booleans, Floats, Integers, map_chunks
from npformula.core.nearest import Products, Search, search_among, squared_distances

_NEAR = 1e-4  # in R, squared distances this close to the k-th, relatively, tie with it
_ROUNDING = 1e-9
_RECOUNTED_ROWS = 10_000
_BLOCK_CELLS = 2_000_000
_FEW_RECOUNTS = 4
_SAMPLED_ROWS = 64
_ORDERED_ROWS = 20_000


class Electorate:
    """Rows that vote for their class. Identical rows of a class are merged, so that heavy ties cost nothing.

    Exact ties with the k-th nearest always vote. Near ties do, in R, only while there are seats: see `_seats`. Counting
    those takes a pass over all the rows, so a large electorate instead seats the rows that tie but for rounding.
    """

    def __init__(self, x: Floats, codes: Integers, classes: int) -> None:
        self._x, self._codes, self._classes = x, codes, classes
        first, self._sizes = _distinct_rows(x, codes)
        self._points, self._ballots = _by_rows(x[first]), codes[first]

    def votes(self, x: Floats, k: int, own: Integers | None = None, *, tied: bool = True) -> Floats:
        """Return the (classes, rows) votes of the k nearest and those `tied` with them; else of those nearer than that.

        If the rows of `x` are voters themselves, `own` gives their positions, and they do not vote for themselves.
        """
        votes, extra = np.empty((self._classes, len(x))), int(own is not None)
        waiting, width, doubtful = _neighbours_together(x), k + extra + 1, np.zeros(len(x), dtype=bool)
        if type(self._search) is Products and len(np.unique(x[:_SAMPLED_ROWS])) < x[:_SAMPLED_ROWS].size / 8:
            width *= 3  # so few values make many ties, and a second search costs as much as the first
        can_recount = len(self._x) <= _RECOUNTED_ROWS
        while len(waiting):
            width, unsure = min(width, len(self._points)), []
            step = 1 + _BLOCK_CELLS // max(width, self._classes)
            for rows in (waiting[start : start + step] for start in range(0, len(waiting), step)):
                points = x.take(rows, axis=0)
                found, distances = self._search.nearest(points, width)
                limits = self._limits(found, distances, k + extra)
                voting = distances <= limits * (1 + _NEAR) if tied else distances < limits * (1 - _NEAR)
                # A tie may reach beyond the points found.
                is_open = voting[:, -1] & (width < len(self._points))
                unsure.append(rows[is_open])
                if self._sizes is not None or width > 2 * k + extra or width == len(self._points):
                    crowded = np.flatnonzero((self._voters(found, voting).sum(axis=1) >= 2 * k + extra) & ~is_open)
                    if not can_recount:
                        voting[crowded] = distances[crowded] <= limits[crowded] * (1 + _ROUNDING)
                    elif len(crowded):
                        doubtful[rows[crowded]] = self._has_near_ties(points[crowded], found[crowded], k + extra)
                cells = self._ballots.take(found) * len(rows) + np.arange(len(rows))[:, None]
                counts = np.bincount(cells.ravel(), self._voters(found, voting).ravel(), self._classes * len(rows))
                votes[:, rows] = counts.reshape(self._classes, -1)
            waiting, width = np.concatenate(unsure), 3 * width
            if can_recount and len(waiting) <= _FEW_RECOUNTS:
                doubtful[waiting] = True
                break
        if own is not None:
            votes[self._codes[own], np.arange(len(x))] -= votes.any(axis=0)
        for row in np.flatnonzero(doubtful):
            votes[:, row] = self._recount(x[row], k, None if own is None else own[row])
        return votes

    def _voters(self, found: Integers, voting: Booleans) -> Booleans | Integers:
        return voting if self._sizes is None else voting * self._sizes.take(found)

    def _has_near_ties(self, x: Floats, found: Integers, k: int) -> Booleans:
        """Mark the rows with a point that is near the k-th distance, but beyond it as R rounds them."""
        distances = squared_distances(x, self._points, np.arange(len(x))[:, None], found)
        order = np.argsort(distances, axis=1)
        limits = self._limits(np.take_along_axis(found, order, 1), np.take_along_axis(distances, order, 1), k)
        return np.any((limits < distances) & (distances <= limits * (1 + _NEAR)), axis=1)

    def _recount(self, point: Floats, k: int, own: int | None) -> Integers:
        """Return the votes at one point, measuring to every row."""
        distances = np.zeros(len(self._x))
        for column, value in zip(self._columns, point, strict=True):
            distances += np.square(column - value)
        if own is not None:
            distances[own] = np.inf
        seats, limit = _seats(distances, k)
        near = np.flatnonzero(distances <= limit * (1 + _NEAR))
        seated = near[np.argsort(distances[near], kind="stable")[:seats]]
        return np.bincount(self._codes[seated], minlength=self._classes)

    @cached_property
    def _columns(self) -> Floats:
        return np.ascontiguousarray(self._x.T)

    def _limits(self, found: Integers, distances: Floats, k: int) -> Floats:
        """Return each row's squared distance to its k-th voter, as a column."""
        if self._sizes is None:
            return distances[:, k - 1 : k]
        return np.take_along_axis(distances, (self._sizes.take(found).cumsum(axis=1) >= k).argmax(axis=1)[:, None], 1)

    @cached_property
    def _search(self) -> Search:
        return search_among(self._points)


def _by_rows(x: Floats) -> Floats:
    """Return the matrix row-major, turning a large one on several threads."""
    if x.flags.c_contiguous:
        return x
    copy = np.empty(x.shape)
    map_chunks(lambda rows: np.copyto(copy[rows], x[rows]), *x.shape)
    return copy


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


def _distinct_rows(x: Floats, codes: Integers) -> tuple[Integers | slice, Integers | None]:
    """Return a row of each kind and, unless all differ, how many there are of each.

    Equal rows may rarely be kept apart, which does no harm.
    """
    keys = np.einsum("ij,j->i", x, np.sqrt(np.arange(x.shape[1]) + math.pi))
    ordered = np.sort(keys)
    if np.count_nonzero(ordered[1:] == ordered[:-1]) <= len(x) // 1000:
        return slice(None), None
    order = np.argsort(keys)
    order = order[np.argsort(codes[order].astype(np.min_scalar_type(codes.max())), kind="stable")]
    differs = np.diff(codes[order]) != 0
    for column in x.T:
        differs |= np.diff(column.take(order)) != 0
    starts = np.flatnonzero(np.append(True, differs))
    return order[starts], np.diff(starts, append=len(x))
