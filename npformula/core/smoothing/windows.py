"""Means over closed windows, with equal or normal weights: the sums behind ``ksmooth``."""

from __future__ import annotations

import math

import numpy as np

from npformula.core.arrays import Floats, Integers
from npformula.core.smoothing.points import typical_value
from npformula.core.smoothing.running import PrefixSums, running_sums

_BLOCK_PAIRS = 36_000
_GROUP = 12
_FARTHEST = 1000  # deviations from zero; further out, rounding leaves a grid too uneven
_SERIES_COST = 400  # for each row, in pairs of a row and a point that are summed directly
_SERIES_TERMS = 24


def window_means(
    x: Floats, y: Floats, points: Floats, reach: float, deviation: float | None, step: float | None = None
) -> Floats:
    """Average `y` over the closed windows that `reach` either side of sorted `points`; NaN if one is empty.

    The weights are equal, or normal with a standard `deviation` of at least a quarter of the reach. If the points are
    evenly spaced, giving their `step` saves time.
    """
    order, level = x.argsort(), typical_value(y)
    x, y = x.take(order), y.take(order) - level
    bounds = np.array([x.searchsorted(points - reach), x.searchsorted(points + reach, "right")])
    counts = bounds[1] - bounds[0]
    with np.errstate(all="ignore"):
        if deviation is None:
            means = PrefixSums(y).between(*bounds) / counts
        elif counts.sum() <= _SERIES_COST * len(x) + 4 * _BLOCK_PAIRS:
            means = _direct_means(x, y, points, bounds, deviation, step)
        else:
            is_new = np.append(True, points[1:] != points[:-1]) & (counts > 0)
            means = _series_means(x, y, points[is_new], bounds[:, is_new], reach, deviation)[is_new.cumsum() - 1]
        means += level
    means[counts == 0] = np.nan
    return means


def _direct_means(
    x: Floats, y: Floats, points: Floats, bounds: Integers, deviation: float, step: float | None
) -> Floats:
    """Lay the windows end to end, a block of them at a time.

    From one even point to the next, each row's weight grows by a fixed ratio, times a factor that cancels in the mean.
    So a group of such points shares one stretch of rows, and only its first needs exponentials.
    """
    size, growth = 1, 0.0
    if step and max(-points.item(0), points.item(-1)) < _FARTHEST * deviation:
        size, growth = int(min(1 + 2 * deviation / step, _GROUP)), step / deviation * math.sqrt(2)
    groups = -(-len(points) // size)
    bounds = bounds.take(np.arange(groups * size).reshape(groups, size).T, axis=1, mode="clip")
    counts = bounds[1, -1] - bounds[0, 0] + 1  # with a spare row, at which the last sum can stop
    ends, means, first, done = counts.cumsum(), np.empty((groups, size)), 0, 0
    while first < groups:
        part = slice(first, first := int(ends.searchsorted(done + _BLOCK_PAIRS // size)) + 1)
        shifts, lengths = bounds[1, -1, part] + (done + 1) - ends[part], counts[part]
        rows = shifts.repeat(lengths)
        rows += np.arange(len(rows))
        offsets = x.take(rows, mode="clip")
        offsets -= points[::size][part].repeat(lengths)
        offsets *= math.sqrt(0.5) / deviation
        # As complex numbers, the weights and their products with y are summed at once.
        terms, exponents = np.empty((size, len(rows)), dtype=complex), np.square(offsets)
        terms[0].real = weights = np.exp(np.negative(exponents, out=exponents), out=exponents)
        np.multiply(weights, y.take(rows, mode="clip"), out=terms[0].imag)
        if size > 1:
            _fill_geometrically(terms.view(float), np.exp(growth * offsets).repeat(2))
        places = bounds[:, :, part] + (np.arange(0, terms.size, len(rows))[:, None] - shifts)
        sums = np.add.reduceat(terms.ravel(), places.transpose(1, 2, 0).ravel())[::2]
        means[part], done = (sums.imag / sums.real).reshape(size, -1).T, done + len(rows)
    return means.ravel()[: len(points)]


def _fill_geometrically(terms: Floats, ratios: Floats) -> None:
    """Make each row the one before times the `ratios`, doubling the finished rows at each step."""
    done = 1
    while done < len(terms):
        np.multiply(terms[: min(done, len(terms) - done)], ratios, out=terms[done : 2 * done])
        ratios *= ratios
        done *= 2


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
