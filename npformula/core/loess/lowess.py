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
from npformula.core.smoothing.points import median, stable_order

_DENSE_CELLS = 100_000
_BATCH = 1000  # anchors whose kernels are computed at once
_KEPT_CELLS = 4_000_000  # larger kernels are computed afresh at each iteration
_FLAT, _RIM = 0.001, 0.999  # the kernel is 1 up to the first share of the radius, and 0 beyond the second


def smooth_scatter(
    x: Floats, y: Floats, span: float = 2 / 3, iterations: int = 3, delta: float | None = None
) -> tuple[Floats, Floats]:
    """Return the finite, non-empty `x` in order, and R's ``lowess`` of `y` there."""
    order = stable_order(x)
    x, y = x[order], y[order]
    firsts = np.concatenate(([True], x[1:] > x[:-1])).nonzero()[0]
    if len(x) < 2:
        return x, y
    distinct, extent = x[firsts], x[-1] - x[0]
    anchors = _anchor_rows(x, firsts, 0.01 * extent if delta is None else delta)
    centres = x[anchors]
    radii = neighbour_distances(x, centres, max(2, min(len(x), math.floor(span * len(x) + 1e-7))))
    least_variance = np.square(np.divide(0.001 * extent, radii, out=np.full(len(radii), np.inf), where=radii > 0))
    level = median(y)  # taken out so that a constant response is fitted without rounding
    y = y - level
    pairs, rounding, fallback = np.array([np.ones(len(y)), y]), 1e-11 * np.abs(y).max(), y[anchors]
    with one_blas_thread(len(x)):
        sums = _KernelSums(distinct, centres, radii)
        for remaining in range(iterations, -1, -1):
            moments = sums(pairs if len(distinct) == len(x) else np.add.reduceat(pairs, firsts, axis=1))
            smooth = np.interp(x, centres, _lines_at_centres(moments, least_variance, fallback))
            if not remaining:
                break
            sizes = np.abs(y - smooth)
            cutoff = 6 * median(sizes)
            if cutoff <= 1e-7 * sizes.sum() / len(y) or (cutoff <= 6 * rounding and sizes.max() <= rounding):
                break
            pairs[0] = biweights(sizes, cutoff)
            np.multiply(pairs[0], y, out=pairs[1])
    return x, smooth + level


def _anchor_rows(x: Floats, firsts: Integers, delta: float) -> Integers:
    """Return the rows at which lines are fitted: each the last within `delta` of the one before, or else the next."""
    if not delta:
        return firsts
    distinct = x[firsts]
    reached, lasts = distinct.searchsorted(distinct + delta, "right") - 1, np.concatenate((firsts[1:], [len(x)])) - 1
    following, path, here = np.maximum(reached, np.arange(1, len(distinct) + 1)).data, [], 0
    while here < len(following):
        path.append(here)
        here = following[here]
    places = np.array(path)
    rows, before = firsts[places], places[:-1]
    rows[1:] = np.where(reached[before] > before, lasts[places[1:]], rows[1:])
    return rows


def _lines_at_centres(moments: Floats, least_variance: Floats, fallback: Floats) -> Floats:
    """Turn (2, 3, anchors) sums into the heights of the weighted lines, or into means where x hardly varies."""
    total = moments[0, 0]
    with np.errstate(all="ignore"):
        means = moments / total
        mean_x, mean_xx, mean_y, mean_xy = means[0, 1], means[0, 2], means[1, 0], means[1, 1]
        variance = mean_xx - mean_x * mean_x
        slope = (mean_xy - mean_x * mean_y) / variance
        slope[variance <= least_variance] = 0.0
        return np.where(total > 0, mean_y - slope * mean_x, fallback)


class _KernelSums:
    """Sums weights times the kernel times u^0, u^1 and u^2 around each centre, where u is the offset in radii."""

    def __init__(self, x: Floats, centres: Floats, radii: Floats) -> None:
        if not radii.all():
            # A window of no width holds the ties alone, as does any that stops short of the next point.
            radii = np.where(radii > 0, radii, np.diff(x).min(initial=1.0) / 2)
        self._x, self._centres, self._radii = x, centres, radii
        self._pyramid, cells = None, len(x) * len(centres)
        if cells > _DENSE_CELLS:
            self._pyramid = Pyramid(x, 11, len(centres))
            cells = np.minimum(x.searchsorted(centres + radii) - x.searchsorted(centres - radii), 500).sum()
        self._kept = list(self._operators()) if cells <= _KEPT_CELLS else None

    def __call__(self, weights: Floats) -> Floats:
        """Return the (2, 3, centres) sums for two rows of weights."""
        weights = weights if self._pyramid is None else self._pyramid.extend(weights.T).T
        operators = self._kept or self._operators()
        batches = [np.array([powers.dot(weights[0]), powers.dot(weights[1])]).reshape(2, 3, -1) for powers in operators]
        return batches[0] if len(batches) == 1 else np.concatenate(batches, axis=2)

    def _operators(self) -> Iterator[Any]:
        """Yield for each batch of centres a matrix, with a row for each power and centre."""
        for start in range(0, len(self._centres), _BATCH):
            centres, radii = self._centres[start : start + _BATCH], self._radii[start : start + _BATCH]
            if self._pyramid is None:
                offsets = self._x[None].repeat(len(centres), axis=0)  # quicker than broadcasting both sides
                offsets -= centres[:, None]
                offsets /= radii[:, None]
                yield _kernel_powers(offsets).reshape(-1, len(self._x))
                continue
            bounds = centres[:, None] + radii[:, None] * [-_RIM, -_FLAT, _FLAT, _RIM]
            edges = np.hstack([self._x.searchsorted(bounds[:, :2]), self._x.searchsorted(bounds[:, 2:], "right")])
            counts, positions, offsets = self._pyramid.cover(edges, centres)
            powers = _kernel_powers(offsets / np.repeat(radii, counts)).ravel()
            layout = np.tile(positions, 3), np.append(0, np.cumsum(np.tile(counts, 3)))
            yield scipy.sparse.csr_array((powers, *layout), shape=(3 * len(centres), len(self._pyramid)))


def _kernel_powers(offsets: Floats) -> Floats:
    """Return the kernel times the powers 0 to 2 of `offsets`, which are overwritten."""
    offsets.clip(-1.0, 1.0, out=offsets)
    kernel, first, second = powers = np.empty((3, *offsets.shape))
    distances = np.abs(offsets, out=first)
    cubes = np.multiply(np.square(distances, out=second), distances, out=second)
    inner = np.subtract(1.0, cubes, out=second)
    inner[distances <= _FLAT] = 1.0
    inner[distances > _RIM] = 0.0
    np.multiply(np.square(inner, out=kernel), inner, out=kernel)
    np.multiply(kernel, offsets, out=first)
    np.multiply(first, offsets, out=second)
    return powers
