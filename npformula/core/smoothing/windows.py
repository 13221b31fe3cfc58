"""Means over closed windows, with equal or normal weights: the sums behind ``ksmooth``."""

from __future__ import annotations

import itertools

import numpy as np

from npformula.core.arrays import Floats, Integers
from npformula.core.smoothing.points import typical_value
from npformula.core.smoothing.running import PrefixSums, running_sums

_BLOCK_PAIRS = 30_000
_SERIES_COST = 400  # for each row, in pairs of a row and a point that are summed directly
_SERIES_TERMS = 24


def window_means(x: Floats, y: Floats, points: Floats, reach: float, deviation: float | None) -> Floats:
    """Average `y` over the closed windows that `reach` either side of sorted `points`; NaN if one is empty.

    The weights are equal, or normal with a standard `deviation` of at least a quarter of the reach.
    """
    order, level = x.argsort(), typical_value(y)
    x, y = x.take(order), y.take(order) - level
    starts, stops = x.searchsorted(points - reach), x.searchsorted(points + reach, "right")
    means, counts = np.full(len(points), np.nan), stops - starts
    (filled,) = counts.nonzero()
    points, starts, stops, counts = points[filled], starts[filled], stops[filled], counts[filled]
    with np.errstate(all="ignore"):
        if deviation is None:
            means[filled] = PrefixSums(y).between(starts, stops) / counts
        elif counts.sum() <= _SERIES_COST * len(x) + 5 * _BLOCK_PAIRS:
            means[filled] = _direct_means(x, y, points, starts, counts, deviation)
        else:
            bounds, is_new = np.array([starts, stops]), np.append(True, points[1:] != points[:-1])
            distinct = _series_means(x, y, points[is_new], bounds[:, is_new], reach, deviation)
            means[filled] = distinct[is_new.cumsum() - 1]
    return means + level


def _direct_means(x: Floats, y: Floats, points: Floats, starts: Integers, counts: Integers, deviation: float) -> Floats:
    """Lay the windows end to end, a block of them at a time."""
    means, firsts = np.empty(len(points)), counts.cumsum() - counts
    cuts = {*firsts.searchsorted(np.arange(0, counts.sum(), _BLOCK_PAIRS)).tolist(), len(points)}
    for part in itertools.starmap(slice, itertools.pairwise(sorted(cuts))):
        places = firsts[part] - firsts[part.start]
        rows = (starts[part] - places).repeat(counts[part])
        rows += np.arange(len(rows))
        weights = x.take(rows, mode="clip")
        weights -= points[part].repeat(counts[part])
        weights *= 0.5**0.5 / deviation
        np.exp(np.negative(np.square(weights, out=weights), out=weights), out=weights)
        masses = np.add.reduceat(weights, places)
        weights *= y.take(rows, mode="clip")
        means[part] = np.add.reduceat(weights, places) / masses
    return means


def _series_means(x: Floats, y: Floats, points: Floats, bounds: Integers, reach: float, deviation: float) -> Floats:
    ones, means = np.ones(len(x)), np.empty(len(points))
    for sums in running_sums(x, points, bounds, 0.4 * reach, deviation):
        # exp(-(a - b)^2 / 2) is exp(-a^2 / 2) times a power series in ab, times a factor that cancels.
        factors = np.exp(-np.square(sums.distances) / 2)
        steps = sums.offsets / np.maximum(np.arange(_SERIES_TERMS), 1)[:, None]
        steps[0] = 1.0
        series = np.cumprod(steps, axis=0, out=steps)
        mass, total = (
            np.einsum("km,km->m", series, sums.over_windows(part, _SERIES_TERMS, factors)[:, 0]) for part in (ones, y)
        )
        means[sums.members] = total / mass
    return means
