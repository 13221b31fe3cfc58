"""The change of units in which loess works."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from npformula.core.arrays import Booleans, Floats
from npformula.core.smoothing.points import extremes

_FARTHEST = 1e30  # in ranges of the data; the powers of larger numbers overflow


@dataclass(frozen=True, repr=False, eq=False)
class Units:
    """Takes predictors to numbers of moderate size, rounding them in no way but the division by `divisors`."""

    low: Floats
    high: Floats
    origins: Floats
    scales: Floats

    @classmethod
    def of(cls, x: Floats, divisors: Floats) -> Units:
        """Choose the units for (d, n) predictors that are not all constant."""
        low, high = np.array([extremes(values) for values in x]).T[:, :, None]
        spreads = high - low
        power = math.frexp(max((spreads[:, 0] / divisors).tolist()))[1]
        return cls(low, high, np.where(np.abs(low) > 1000 * spreads, low, 0.0), np.ldexp(divisors, power)[:, None])

    def convert(self, x: Floats) -> Floats:
        converted = np.subtract(x, self.origins, order="C")
        converted /= self.scales
        return converted

    def inside(self, x: Floats, margin: float = 0.0) -> Booleans:
        """Mark the points in the box that holds the data, widened by a share `margin` on each side."""
        extra = margin * (self.high - self.low)
        return np.asarray(((x >= self.low - extra) & (x <= self.high + extra)).all(axis=0))

    def reachable(self, x: Floats) -> Booleans:
        """Mark the points to which a polynomial can be carried."""
        return np.asarray((np.abs(x - self.origins) < _FARTHEST * self.scales).all(axis=0))


def trimmed_deviations(x: Floats) -> Floats:
    """Return the standard deviation of each of the (d, n) predictors, without a tenth of the rows at each end."""
    trim = math.ceil(0.1 * x.shape[1])
    if x.shape[1] - 2 * trim < 2:
        return np.zeros(len(x))
    middle = np.partition(x, trim, axis=1)[:, trim:]
    middle.partition(-trim - 1, axis=1)
    # Taking one of the values away makes a constant's deviation exactly zero.
    middle = middle[:, :-trim] - middle[:, :1]
    powers = np.frexp(np.abs(middle).max(axis=1))[1]  # scaling by them keeps the squares in range
    return np.ldexp((middle * np.ldexp(1.0, -powers)[:, None]).std(axis=1, ddof=1), powers)
