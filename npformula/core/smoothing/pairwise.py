"""Criteria for a density's bandwidth that are sums over all pairs of points, with the distances binned."""

from __future__ import annotations

import math

import numpy as np

from npformula.core.arrays import Floats
from npformula.core.smoothing.points import extremes

_ROOT_PI, _ROOT_8 = math.sqrt(math.pi), math.sqrt(8)
_NEGLIGIBLE = 50  # pairs whose exponent is beyond this add nothing
_HERMITE = {2: (3, -6, 1), 3: (15, -45, 15, -1)}  # his 4th and, negated, 6th polynomials, by rising powers of z^2


class PairCounts:
    """How many pairs of `x` lie each number of bins apart. The bins are counted from zero, as in R.

    Bandwidths are multiples of `unit`, so that high powers of them stay in range.
    """

    def __init__(self, x: Floats, bins: int, unit: float) -> None:
        low, high = extremes(x)
        self.size, width = len(x), (high - low) * 1.01 / bins
        places = x / width
        np.trunc(places, places)
        places -= places.item(places.argmin())
        filled = np.bincount(places.astype(np.intp))
        # The counts are whole numbers, so rounding removes the error of the transforms.
        padded = np.zeros(1 << (2 * len(filled) - 1).bit_length())
        padded[: len(filled)] = filled
        spectrum = np.fft.rfft(padded)
        spectrum *= spectrum.conj()
        self._counts = np.rint(np.fft.irfft(spectrum)[: len(filled)])
        self._counts[0] = (self._counts.item(0) - self.size) / 2
        self._width, self._squares = width / unit, np.square(np.arange(float(len(filled))))
        self._moments: Floats | None = None  # the counts, times each power of `_squares`

    def unbiased_score(self, bandwidth: float) -> float:
        """Return the least-squares cross-validation estimate of integrated squared error, less a constant."""
        wide, _ = self._normal(bandwidth, 0.25)
        counts = self._counts[: len(wide)]
        total = float(counts.dot(wide)) - _ROOT_8 * float(counts.dot(np.square(wide, wide)))
        return (0.5 + total / self.size) / (self.size * bandwidth * _ROOT_PI)

    def biased_score(self, bandwidth: float) -> float:
        """Return Scott and Terrell's estimate of the asymptotic integrated squared error."""
        total = self._sum(bandwidth, 0.25, (12, -12, 1))
        return (1 + total / (32 * self.size)) / (2 * self.size * bandwidth * _ROOT_PI)

    def roughness(self, derivative: int, bandwidth: float) -> float:
        """Estimate the integral of the square of the second or third derivative of the density."""
        hermite, pairs = _HERMITE[derivative], self.size * (self.size - 1) * math.sqrt(2 * math.pi)
        total = 2 * self._sum(bandwidth, 0.5, hermite) + self.size * hermite[0]
        return float(total / (pairs * bandwidth ** (2 * derivative + 1)))

    def _normal(self, bandwidth: float, rate: float) -> tuple[Floats, float]:
        """Return exp(-rate z^2) for the pairs within reach, z being their distance in bandwidths; and a bin's z^2."""
        step = self._width / bandwidth
        square = step * step if step < _NEGLIGIBLE else _NEGLIGIBLE**2
        near = int((_NEGLIGIBLE / (rate * square + 1e-30)) ** 0.5) + 1
        exponents = self._squares[:near] * (-rate * square)
        return np.exp(exponents, exponents), square

    def _sum(self, bandwidth: float, rate: float, polynomial: tuple[int, ...]) -> float:
        """Sum exp(-rate z^2) times a polynomial in z^2 over the pairs."""
        normal, square = self._normal(bandwidth, rate)
        if self._moments is None:
            self._moments = np.empty((4, len(self._counts)))
            self._moments[0] = self._counts
            for power in range(1, 4):
                np.multiply(self._moments[power - 1], self._squares, self._moments[power])
        total, sums = 0.0, (self._moments[:, : len(normal)] @ normal).tolist()
        for power, factor in enumerate(polynomial):
            total += factor * sums[power] * square**power
        return total
