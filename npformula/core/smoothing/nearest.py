"""The mean of the k nearest rows. Of rows at the same distance, those that come first are the nearer."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
import scipy

from npformula.core.arrays import Booleans, Floats, Integers
from npformula.core.smoothing.problem import distinct_points, typical_value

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
        return sums[0, which], sums[1, which], last[which]

    def own_sums(self, k: int) -> tuple[Floats, Floats, Booleans]:
        """Return the two sums at each row, and whether it is among its own k nearest."""
        distinct, which = self._distinct
        sums, last = self._distinct_sums(distinct, k)
        return sums[0, which], sums[1, which], np.arange(len(which)) <= last[which]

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
            weights, totals = self._masses[:, nearest[others].reshape(-1, most)].cumsum(axis=2)
            scores += np.einsum("i,ij->j", self.weights[part], np.square(self.y[part, None] - totals / weights))
        return scores / self.weights.sum()

    def weight_rows(self, points: Floats, k: int) -> Floats:
        """Return the (m, n) weights of the rows."""
        rows = np.zeros((len(points), len(self.y)))
        for part, nearest in self.ranked(points, k):
            weights = self.weights[nearest]
            np.put_along_axis(rows[part], nearest, weights / weights.sum(axis=1, keepdims=True), axis=1)
        return rows

    def ranked(self, points: Floats, k: int, *, may_repeat: bool = True) -> Iterator[tuple[slice, Integers]]:
        """Yield blocks of the points, and for each point its k nearest rows in order."""
        is_dense = 8 * k > len(self.y) or len(points) * len(self.y) < _BLOCK_CELLS
        size = max(_BLOCK_CELLS // (len(self.y) if is_dense else k + 1), 1)
        for start in range(0, len(points), size):
            part = slice(start, start + size)
            if is_dense:
                yield part, _ranks(self._distances(self.x[None], points[part]))[:, :k]
            elif may_repeat:
                distinct, which = distinct_points(points[part].T)
                yield part, self._from_tree(distinct.T, k, k + 1)[which]
            else:
                yield part, self._from_tree(points[part], k, k + 1)

    @cached_property
    def _distinct(self) -> tuple[Floats, Integers]:
        return distinct_points(self.x.T)

    @cached_property
    def _tree(self) -> scipy.spatial.cKDTree:
        return scipy.spatial.cKDTree(self.x, balanced_tree=False)

    @cached_property
    def _line(self) -> _Line:
        return _Line(self.x[:, 0], self._masses)

    @staticmethod
    def _distances(rows: Floats, points: Floats) -> Floats:
        if points.shape[1] == 1:
            return np.abs(rows[..., 0] - points)
        squares = (np.square(rows[..., axis] - points[:, axis, None]) for axis in range(points.shape[1]))
        return functools.reduce(np.add, squares)

    def _from_tree(self, points: Floats, k: int, count: int) -> Integers:
        """Ask the tree for `count` rows, and again for more wherever a tie may run past them."""
        count = min(count, len(self.y))
        if len(points) > 1 and len(points) * count > 2 * _BLOCK_CELLS:
            return np.vstack([self._from_tree(half, k, count) for half in np.array_split(points, 2)])
        distances, nearest = self._tree.query(
            points, count, workers=-1 if len(points) * count > _BLOCK_CELLS / 4 else 1
        )
        close = np.diff(distances, axis=1) <= 1e-12 * distances[:, 1:]
        unfinished = close[:, k - 1 :].all(axis=1) & (count < len(self.y))
        if len(tied := np.flatnonzero(close.any(axis=1) & ~unfinished)):
            rows = np.sort(nearest[tied], axis=1)
            nearest[tied] = np.take_along_axis(rows, _ranks(self._distances(self.x[rows], points[tied])), axis=1)
        if unfinished.any():
            distinct, which = distinct_points(points[unfinished].T)
            nearest[unfinished, :k] = self._from_tree(distinct.T, k, 2 * count + 8)[which]
        return nearest[:, :k]

    def _distinct_sums(self, points: Floats, k: int) -> tuple[Floats, Integers]:
        if len(points) == 1:
            return self._line.sums(points[0], k)
        sums, last = np.empty((2, points.shape[1])), np.empty(points.shape[1], dtype=np.intp)
        # Neighbouring points walk the same branches of the tree, so it is quickest to ask for them in turn.
        order = scipy.spatial.cKDTree(points.T, 64, balanced_tree=False).indices
        points = points.T[order]
        for part, nearest in self.ranked(points, k, may_repeat=False):
            sums[:, order[part]] = self._masses.take(nearest, axis=1).sum(axis=2)
            # Rows at the point itself rank first, in their own order.
            latest, rows = np.full(len(nearest), -1), np.arange(len(nearest))
            for column in nearest.T:
                if not len(rows := rows[(self.x[column[rows]] == points[part][rows]).all(axis=1)]):
                    break
                latest[rows] = column[rows]
            last[order[part]] = latest
        return sums, last


def _ranks(distances: Floats) -> Integers:
    """Sort each row stably. The quicker sort is tried first, since it will do where nothing is tied."""
    order = np.argsort(distances, axis=1)
    ranked = np.take_along_axis(distances, order, axis=1)
    steps = ranked[:, 1:] != ranked[:, :-1]
    if steps.all():
        return order
    width = distances.shape[1]
    order[:, 1:] += width * steps.cumsum(axis=1)
    return np.sort(order, axis=1) % width


class _Line:
    """One predictor, sorted. The k nearest are a stretch of it, but for ties at the two ends."""

    def __init__(self, x: Floats, masses: Floats) -> None:
        self.order = _ranks(x[None])[0]
        self.x, masses = x[self.order], masses[:, self.order]
        self._running = np.pad(masses.cumsum(axis=1), ((0, 0), (1, 0)))
        # What each step of the running sums lost to rounding is kept, so that their differences are exact.
        self._lost = np.pad((masses - np.diff(self._running, axis=1)).cumsum(axis=1), ((0, 0), (1, 0)))
        bounds = np.flatnonzero(np.concatenate([[True], self.x[1:] != self.x[:-1], [True]]))
        self._run_starts, self._run_stops = (np.repeat(ends, np.diff(bounds)) for ends in (bounds[:-1], bounds[1:]))

    def sums(self, points: Floats, k: int) -> tuple[Floats, Integers]:
        x, count = self.x, len(self.x)
        places = np.searchsorted(x, points)
        # A pass over the data finds each stretch, bar rounding; for a few points bisection alone is quicker.
        guesses = np.searchsorted(x[:-k] / 2 + x[k:] / 2, points) if 50 * len(points) > count else places - k // 2
        firsts = _bisect(
            np.maximum(places - k, 0),
            np.minimum(places, count - k),
            guesses,
            lambda rows, first: points[rows] - x[first] > x[first + k] - points[rows],
        )
        sums = self._between(firsts, firsts + k)
        radii = np.maximum(points - x[firsts], x[firsts + k - 1] - points)
        before, after = np.maximum(firsts - 1, 0), np.minimum(firsts + k, count - 1)
        left_tie = (firsts > 0) & (points - x[before] == radii)
        right_tie = (firsts + k < count) & (x[after] - points == radii)
        if len(tied := np.flatnonzero((left_tie | right_tie) & (radii > 0))):
            sums[:, tied] = self._tied_sums(points[tied], radii[tied], firsts[tied], k)
        places = np.minimum(places, count - 1)
        lasts = self.order[np.minimum(self._run_stops[places], places + k) - 1]
        return sums, np.where(x[places] == points, lasts, -1)

    def _tied_sums(self, points: Floats, radii: Floats, firsts: Integers, k: int) -> Floats:
        """Take all the rows inside the radius, and make up k from the earliest of those on it, on either side."""
        x, order, final = self.x, self.order, len(self.x) - 1
        left = np.where(points - x[firsts] == radii, firsts, np.maximum(firsts - 1, 0))
        right = np.where(x[firsts + k - 1] - points == radii, firsts + k - 1, np.minimum(firsts + k, final))
        has_left, has_right = points - x[left] == radii, x[right] - points == radii
        left_start, inner_start = (
            np.where(has_left, ends[left], firsts) for ends in (self._run_starts, self._run_stops)
        )
        inner_stop, right_stop = (
            np.where(has_right, ends[right], firsts + k) for ends in (self._run_starts, self._run_stops)
        )
        wanted = k - (inner_stop - inner_start)
        fewest = np.maximum(wanted - (right_stop - inner_stop), 0)
        from_left = _bisect(
            fewest,
            np.minimum(wanted, inner_start - left_start),
            fewest,
            lambda rows, taken: order[left_start[rows] + taken] < order[inner_stop[rows] + wanted[rows] - taken - 1],
        )
        left_sums = self._between(left_start, left_start + from_left)
        return left_sums + self._between(inner_start, inner_stop + wanted - from_left)

    def _between(self, starts: Integers, stops: Integers) -> Floats:
        main, lost = (sums.take(stops, axis=1) - sums.take(starts, axis=1) for sums in (self._running, self._lost))
        return main + lost


def _bisect(
    lows: Integers, highs: Integers, guesses: Integers, is_short: Callable[[Integers, Integers], Booleans]
) -> Integers:
    """Return the least value in each [low, high] that is not short, trying first the guess and the one before it."""
    lows, highs, trials = lows.copy(), highs.copy(), [guesses - 1, guesses]
    rows = np.flatnonzero(lows < highs)
    while len(rows):
        low, high = lows[rows], highs[rows]
        middles = np.clip(trials.pop()[rows], low, high - 1) if trials else (low + high) // 2
        short = is_short(rows, middles)
        lows[rows], highs[rows] = low, high = np.where(short, middles + 1, low), np.where(short, high, middles)
        rows = rows[low < high]
    return lows
