"""Cleveland's robust scatterplot smoother (1979, JASA 74, 829-836)."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy

from npformula.core.arrays import Floats, Integers, one_blas_thread
from npformula.core.loess.robustness import biweights
from npformula.core.loess.windows import Pyramid, neighbour_distances
from npformula.core.smoothing.points import extremes, median, stable_order

_DENSE_CELLS = 100_000
_BATCH = 1000  # anchors whose kernels are computed at once
_KEPT_CELLS = 4_000_000  # larger kernels are computed afresh at each iteration
_LEAST_VARIANCE = 0.001**2
_FLAT, _RIM = 0.001, 0.999  # the kernel is 1 up to the first share of the radius, and 0 beyond the second


def smooth_scatter(
    x: Floats, y: Floats, span: float = 2 / 3, iterations: int = 3, delta: float | None = None
) -> tuple[Floats, Floats]:
    """Return the finite, non-empty `x` in order, and R's ``lowess`` of `y` there."""
    order = stable_order(x)
    x, y = x[order], y[order]
    if len(x) < 2:
        return x, y
    firsts = np.concatenate(([True], x[1:] > x[:-1])).nonzero()[0]
    distinct, extent = x[firsts], x.item(-1) - x.item(0)
    anchors = _anchor_rows(x, firsts, 0.01 * extent if delta is None else delta)
    centres = x[anchors]
    radii = neighbour_distances(x, centres, max(2, min(len(x), math.floor(span * len(x) + 1e-7))))
    level = median(y)  # taken out so that a constant response is fitted without rounding
    y = y - level
    rounding, fallback = 1e-11 * max(map(abs, extremes(y))), y[anchors]
    with one_blas_thread(len(x)), np.errstate(all="ignore"):
        if not radii.item(radii.argmin()):
            # A window of no width holds the ties alone, as does any that stops short of the next point.
            radii[radii == 0] = np.diff(distinct).min(initial=1.0) / 2
        method = _DenseSums if len(distinct) * len(centres) <= _DENSE_CELLS else _BlockSums
        sums = method(distinct, centres, radii, extent or 1.0)
        weighted = columns = sums.columns(x, y)
        for remaining in range(iterations, -1, -1):
            moments = sums(weighted if len(distinct) == len(x) else np.add.reduceat(weighted, firsts, axis=1))
            smooth = np.interp(x, centres, _lines(moments, sums.places, fallback))
            if not remaining:
                break
            sizes = np.abs(y - smooth)
            cutoff, largest = 6 * median(sizes), sizes.item(sizes.argmax())
            if largest <= rounding or (cutoff <= 1e-7 * largest and cutoff <= 1e-7 * sizes.mean()):
                break
            weighted = columns * biweights(sizes, cutoff)
    return x, smooth + level


def _anchor_rows(x: Floats, firsts: Integers, delta: float) -> Integers:
    """Return the rows at which lines are fitted: each the last within `delta` of the one before, or else the next."""
    if not delta:
        return firsts
    reached = x.searchsorted(x + delta, "right") - 1
    following, path, here, count = (reached + (x[reached] == x)).data, [], 0, len(x)
    while here < count:
        path.append(here)
        here = following[here]
    return np.fromiter(path, np.intp, len(path))


def _lines(sums: Floats, places: Floats | float, fallback: Floats) -> Floats:
    """Return the heights of the weighted lines at `places`, or the means where x hardly varies.

    The rows of `sums` are those of 1, x, x^2, y and xy, with x in units of its range.
    """
    total = sums[0]
    means = sums / total
    mean_x, heights = means[1], means[3]
    variance = means[2] - mean_x * mean_x
    slope = (means[4] - mean_x * heights) / variance
    slope[variance <= _LEAST_VARIANCE] = 0.0
    heights += slope * (places - mean_x)
    return heights if total.item(total.argmin()) > 0 else np.where(total > 0, heights, fallback)


class _DenseSums:
    """Takes `_lines`' sums about one origin, so that one matrix of kernels serves them all.

    No slope is used unless x spreads over a thousandth of its range, so the common origin costs few digits.
    """

    def __init__(self, x: Floats, centres: Floats, radii: Floats, extent: float) -> None:
        self._origin, self._extent = x.item(len(x) // 2), extent
        self.places = (centres - self._origin) / extent
        self._kernel = x[None].repeat(len(centres), axis=0)  # repeating is quicker than broadcasting
        flat = self._kernel.ravel()
        flat -= centres.repeat(len(x))
        flat /= radii.repeat(len(x))
        _kernel_in_place(flat)

    def columns(self, x: Floats, y: Floats) -> Floats:
        """Return what is weighted, totalled over ties, and then given to this to sum."""
        columns = np.empty((5, len(x)))
        columns[0], columns[3] = 1.0, y
        places = np.divide(x - self._origin, self._extent, columns[1])
        np.multiply(places, places, columns[2])
        np.multiply(places, y, columns[4])
        return columns

    def __call__(self, columns: Floats) -> Floats:
        return (self._kernel @ columns[:, :, None])[:, :, 0]


class _BlockSums:
    """Takes `_lines`' sums about each centre, over the few points and blocks that stand for its window."""

    places = 0.0

    def __init__(self, x: Floats, centres: Floats, radii: Floats, extent: float) -> None:
        self._x, self._centres, self._radii, self._extent = x, centres, radii, extent
        self._pyramid = Pyramid(x, 11, len(centres))
        cells = np.minimum(x.searchsorted(centres + radii) - x.searchsorted(centres - radii), 500).sum()
        self._kept = list(self._operators()) if cells <= _KEPT_CELLS else None

    def columns(self, x: Floats, y: Floats) -> Floats:
        return np.array([np.ones(len(x)), y])

    def __call__(self, columns: Floats) -> Floats:
        extended = self._pyramid.extend(columns.T).T
        batches = [[powers @ row for row in extended] for powers in self._kept or self._operators()]
        return np.concatenate([np.reshape(batch, (6, -1)) for batch in batches], axis=1)

    def _operators(self) -> Iterator[Any]:
        """Yield for each batch of centres a matrix, with a row for each power of x and centre."""
        for start in range(0, len(self._centres), _BATCH):
            centres, radii = self._centres[start : start + _BATCH], self._radii[start : start + _BATCH]
            bounds = centres[:, None] + radii[:, None] * [-_RIM, -_FLAT, _FLAT, _RIM]
            edges = np.hstack([self._x.searchsorted(bounds[:, :2]), self._x.searchsorted(bounds[:, 2:], "right")])
            counts, positions, offsets = self._pyramid.cover(edges, centres)
            powers = np.empty((3, len(offsets)))
            _kernel_in_place(np.divide(offsets, radii.repeat(counts), out=powers[0]))
            offsets /= self._extent
            np.multiply(np.multiply(powers[0], offsets, powers[1]), offsets, powers[2])
            layout = np.tile(positions, 3), np.append(0, np.cumsum(np.tile(counts, 3)))
            yield scipy.sparse.csr_array((powers.ravel(), *layout), shape=(3 * len(centres), len(self._pyramid)))


def _kernel_in_place(offsets: Floats) -> None:
    """Turn offsets in radii into the kernel."""
    distances = np.abs(offsets, out=offsets)
    distances[distances <= _FLAT] = 0.0
    distances[distances > _RIM] = 1.0
    squares = np.square(distances)
    distances *= squares
    inner = np.subtract(1.0, distances, out=distances)
    inner *= np.square(inner, out=squares)
