"""Criteria for a density's bandwidth that are sums over all pairs of points, with the distances binned."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from npformula.core.arrays import Floats

_ROOT_PI = math.sqrt(math.pi)
_REACH = 16  # in bandwidths; further pairs add nothing
# Hermite's 4th and, negated, 6th polynomials, in z^2.
_HERMITE: dict[int, Callable[[Any], Any]] = {
    2: lambda z2: (z2 - 6) * z2 + 3,
    3: lambda z2: ((15 - z2) * z2 - 45) * z2 + 15,
}


class PairCounts:
    """How many pairs of `x` lie each number of bins apart. The bins are counted from zero, as in R.

    Bandwidths are multiples of `unit`, so that high powers of them stay in range.
    """

    def __init__(self, x: Floats, bins: int, unit: float) -> None:
        self.size, width = len(x), np.ptp(x) * 1.01 / bins
        places = np.trunc(x / width)
        places -= places.min()
        filled = np.bincount(places.astype(np.intp))
        # The counts are whole numbers, so rounding removes the error of the transforms.
        length = 1 << (2 * len(filled) - 1).bit_length()
        spectrum = np.fft.rfft(filled, length)
        self._counts = np.rint(np.fft.irfft(spectrum * spectrum.conj(), length)[: len(filled)])
        self._counts[0] = (self._counts[0] - self.size) / 2
        self._distances = width / unit * np.arange(len(filled))

    def unbiased_score(self, bandwidth: float) -> float:
        """Return the least-squares cross-validation estimate of integrated squared error, less a constant."""
        total = self._sum(bandwidth, lambda z2: (wide := np.exp(-0.25 * z2)) * (1 - math.sqrt(8) * wide))
        return (0.5 + total / self.size) / (self.size * bandwidth * _ROOT_PI)

    def biased_score(self, bandwidth: float) -> float:
        """Return Scott and Terrell's estimate of the asymptotic integrated squared error."""
        total = self._sum(bandwidth, lambda z2: np.exp(-0.25 * z2) * ((z2 - 12) * z2 + 12))
        return (1 + total / (32 * self.size)) / (2 * self.size * bandwidth * _ROOT_PI)

    def roughness(self, derivative: int, bandwidth: float) -> float:
        """Estimate the integral of the square of the second or third derivative of the density."""
        hermite = _HERMITE[derivative]
        total = self._sum(bandwidth, lambda z2: np.exp(-0.5 * z2) * hermite(z2))
        pairs = self.size * (self.size - 1) * math.sqrt(2 * math.pi)
        return float((2 * total + self.size * hermite(0)) / (pairs * bandwidth ** (2 * derivative + 1)))

    def _sum(self, bandwidth: float, term: Callable[[Floats], Floats]) -> float:
        near = self._distances.searchsorted(_REACH * bandwidth, "right")
        return float(self._counts[:near].dot(term(np.square(self._distances[:near] / bandwidth))))
