"""Sums of a piecewise polynomial over windows of sorted points, at a cost that grows as the log of a window's size.

For polynomials up to some degree, a block of points can be replaced, exactly, by ``degree + 1`` Chebyshev nodes with
suitable weights. Blocks are paired into larger ones level by level, so that any window is a few points and blocks.
"""

from __future__ import annotations

import numpy as np
from numpy.polynomial import chebyshev

from npformula.core.arrays import Floats, Integers

_NEARBY = np.arange(-1, 2)


def neighbour_distances(x: Floats, centres: Floats, neighbours: int) -> Floats:
    """Return the distance from each centre to the farthest of its nearest `neighbours` among the sorted `x`."""
    last_start = len(x) - neighbours
    guess = (x[:last_start] + x[neighbours:]).searchsorted(centres + centres)
    # Rounding in those sums can put the guess one out.
    starts = np.add.outer(_NEARBY, guess)
    lows, highs = x[: last_start + 1].take(starts, mode="clip"), x[neighbours - 1 :].take(starts, mode="clip")
    return np.maximum(centres - lows, highs - centres).min(axis=0)


class Pyramid:
    """Sorted points followed by the nodes of every block; `windows` is about how many will be summed."""

    def __init__(self, x: Floats, degree: int, windows: int) -> None:
        self._order = degree + 1
        self._size = max(2 * self._order, len(x) // (4 * windows))
        nodes = chebyshev.chebpts1(self._order)
        self._to_weights = np.linalg.inv(chebyshev.chebvander(nodes, degree))
        self._bases: list[Floats] = []
        # A node is held as an origin and a small shift, which keeps its digits wherever the points lie.
        origins, shifts, group, size = [x], [np.zeros(len(x))], self._size, self._size
        while blocks := len(x) // size:
            low, high = x[: blocks * size : size, None], x[size - 1 :: size, None]
            below = [part[-1][: blocks * group].reshape(blocks, group) for part in (origins, shifts)]
            places = 2 * (below[0] - low + below[1]) / np.where(high > low, high - low, 1.0) - 1
            self._bases.append(np.asarray(chebyshev.chebvander(places, degree), dtype=float))
            origins.append(np.repeat(low, self._order))
            shifts.append(((high - low) * (nodes + 1) / 2).ravel())
            group, size = 2 * self._order, 2 * size
        self._level_starts = np.cumsum([len(level) for level in origins])
        self._origins, self._shifts = np.concatenate(origins), np.concatenate(shifts)

    def __len__(self) -> int:
        return len(self._origins)

    def extend(self, weights: Floats) -> Floats:
        """Follow the (points, k) `weights` with those of the nodes."""
        levels, count = [weights], weights.shape[1]
        for basis in self._bases:
            blocks, group, _ = basis.shape
            moments = basis.transpose(0, 2, 1) @ levels[-1][: blocks * group].reshape(blocks, group, count)
            levels.append((self._to_weights.T @ moments).reshape(-1, count))
        return np.concatenate(levels, out=np.empty((len(self), count), order="F"))

    def cover(self, edges: Integers, centres: Floats) -> tuple[Integers, Integers, Floats]:
        """Find what stands for each window, given (windows, pieces + 1) positions between which the sum is polynomial.

        Returns the count for each window, then all their positions, and their offsets from the window's centre.
        """
        start, stop = edges[:, :-1], edges[:, 1:]
        first = -(-start // self._size)
        last = np.maximum(stop // self._size, first)
        starts = [start, last * self._size]
        lengths = [np.minimum(first * self._size, stop) - start, np.maximum(stop - last * self._size, 0)]
        for level_start in self._level_starts[:-1]:
            takes_first = (first & 1) * (first < last)
            takes_last = (last & 1) * (first + takes_first < last)
            starts += [level_start + first * self._order, level_start + (last - 1) * self._order]
            lengths += [takes_first * self._order, takes_last * self._order]
            first, last = (first + 1) >> 1, last >> 1
        run_starts, run_lengths = np.hstack(starts).ravel(), np.hstack(lengths)
        counts, ends = run_lengths.sum(axis=1), np.cumsum(run_lengths)
        positions = np.repeat(run_starts - ends + run_lengths.ravel(), run_lengths.ravel()) + np.arange(ends[-1])
        return counts, positions, self._origins[positions] - np.repeat(centres, counts) + self._shifts[positions]
