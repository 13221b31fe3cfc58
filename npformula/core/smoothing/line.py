"""Nearest neighbours in one predictor, by running sums over the sorted rows."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from npformula.core.arrays import Booleans, Floats, Integers, row_blocks
from npformula.core.smoothing.points import stable_order
from npformula.core.smoothing.running import PrefixSums


class Line:
    """One predictor, sorted. The k nearest are a stretch of it, but for ties at the two ends."""

    def __init__(self, x: Floats, masses: Floats) -> None:
        self.order = stable_order(x)
        self.x, self._sums = x.take(self.order), PrefixSums(masses.take(self.order, axis=1))
        bounds = np.flatnonzero(np.concatenate([[True], self.x[1:] != self.x[:-1], [True]]))
        self._run_starts, self._run_stops = (np.repeat(ends, np.diff(bounds)) for ends in (bounds[:-1], bounds[1:]))

    def sums(self, points: Floats, k: int) -> tuple[Floats, Integers]:
        # A pass over the data finds each stretch, bar rounding; for a few points bisection alone is quicker.
        middles = self.x[:-k] / 2 + self.x[k:] / 2 if 50 * len(points) > len(self.x) else None
        sums, lasts = np.empty((2, len(points))), np.empty(len(points), dtype=np.intp)
        for rows in row_blocks(len(points), 4):
            sums[:, rows], lasts[rows] = self._block_sums(points[rows], k, middles)
        return sums, lasts

    def _block_sums(self, points: Floats, k: int, middles: Floats | None) -> tuple[Floats, Integers]:
        x, count = self.x, len(self.x)
        places = x.searchsorted(points)
        guesses = places - k // 2 if middles is None else middles.searchsorted(points)
        firsts = _bisect(
            np.maximum(places - k, 0),
            np.minimum(places, count - k),
            guesses,
            lambda rows, first: points[rows] - x[first] > x[first + k] - points[rows],
        )
        sums = self._sums.between(firsts, firsts + k)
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
        left_sums = self._sums.between(left_start, left_start + from_left)
        return left_sums + self._sums.between(inner_start, inner_stop + wanted - from_left)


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
