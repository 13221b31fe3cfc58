"""Means over closed windows, with equal or normal weights: the sums behind ``ksmooth``."""

from __future__ import annotations

import numpy as np

from npformula.core.arrays import Floats, Integers
from npformula.core.smoothing.direct import stretches
from npformula.core.smoothing.points import typical_value
from npformula.core.smoothing.running import running_sums

_DIRECT_CELLS = 150_000
_SERIES_TERMS = 24


def window_means(x: Floats, y: Floats, points: Floats, reach: float, deviation: float | None) -> Floats:
    """Average `y` over the closed windows that `reach` either side of sorted `points`; NaN if one is empty.

    The weights are equal, or normal with a standard `deviation` of at least a quarter of the reach.
    """
    order, level = x.argsort(), typical_value(y)
    x, y = x[order], y[order] - level
    starts, stops = x.searchsorted(points - reach), x.searchsorted(points + reach, "right")
    counts = stops - starts
    with np.errstate(all="ignore"):
        if counts.max() * len(points) <= _DIRECT_CELLS:
            means = _direct_means(x, y, points, starts, counts, deviation)
        else:
            bounds, is_new = np.array([starts, stops]), np.append(True, points[1:] != points[:-1])
            means = _series_means(x, y, points[is_new], bounds[:, is_new], reach, deviation)[is_new.cumsum() - 1]
    return np.where(counts > 0, means + level, np.nan)


def _direct_means(
    x: Floats, y: Floats, points: Floats, starts: Integers, counts: Integers, deviation: float | None
) -> Floats:
    width = max(int(counts.max()), 1)
    padding, edge = np.zeros(width), np.zeros(2 * width)
    edge[:width] = 1.0
    if deviation is None:
        weights = stretches(edge, width - counts, width)
    else:
        weights = stretches(np.concatenate((x, padding)), starts, width)
        weights -= points.repeat(width).reshape(-1, width)
        weights *= 0.5**0.5 / deviation
        # Rows past a window's end get no weight, and the limit keeps their exponentials from underflowing slowly.
        np.square(weights.clip(-7.0, 7.0, out=weights), out=weights)
        np.exp(np.negative(weights, out=weights), out=weights)
        weights *= stretches(edge, width - counts, width)
    totals = weights[:, None] @ stretches(np.concatenate((y, padding)), starts, width)[:, :, None]
    return totals.ravel() / (weights[:, None] @ edge[:width]).ravel()


def _series_means(
    x: Floats, y: Floats, points: Floats, bounds: Integers, reach: float, deviation: float | None
) -> Floats:
    ones, means = np.ones(len(x)), np.empty(len(points))
    for sums in running_sums(x, points, bounds, 0.4 * reach, deviation or reach):
        # exp(-(a - b)^2 / 2) is exp(-a^2 / 2) times a power series in ab, times a factor that cancels.
        terms, factors = (_SERIES_TERMS, np.exp(-np.square(sums.distances) / 2)) if deviation else (1, None)
        steps = sums.offsets / np.maximum(np.arange(terms), 1)[:, None]
        steps[0] = 1.0
        series = np.cumprod(steps, axis=0, out=steps)
        mass, total = (
            np.einsum("km,km->m", series, sums.over_windows(part, terms, factors)[:, 0]) for part in (ones, y)
        )
        means[sums.members] = total / mass
    return means
