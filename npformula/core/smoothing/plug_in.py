"""The pieces of the direct plug-in bandwidth for local lines (Ruppert, Sheather and Wand, 1995, JASA 90, 1257-1270)."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from npformula.core.arrays import Floats
from npformula.core.least_squares import least_squares

_ROOT_PI = math.sqrt(math.pi)


@dataclass(frozen=True)
class Pilot:
    """A rough estimate of the errors' `variance`, and of the mean `product` of the second and fourth derivatives."""

    variance: float
    product: float
    rows: int

    def curvature_bandwidth(self, span: float) -> float:
        """Return the bandwidth at which local cubics best estimate the mean squared second derivative."""
        constant = (3 / 8 if self.product < 0 else 15 / 16) / _ROOT_PI
        return float((constant * self.variance * span / (abs(self.product) * self.rows)) ** (1 / 7))

    def variance_bandwidth(self, span: float, curvature: float) -> float:
        """Return the bandwidth at which local lines best estimate the errors' variance."""
        constant = 4 * (0.5 + 2 * math.sqrt(2) - 4 / 3 * math.sqrt(3)) / math.sqrt(2 * math.pi)
        return float((constant * span * (self.variance / (curvature * self.rows)) ** 2) ** (1 / 9))


def best_bandwidth(variance: float, span: float, curvature: float, rows: int) -> float:
    """Return the bandwidth with the least asymptotic mean squared error."""
    return float((variance * span / (2 * _ROOT_PI * curvature * rows)) ** (1 / 5))


def blocked_quartics(x: Floats, y: Floats, most: int) -> Pilot:
    """Fit quartics to as many equal blocks of the sorted rows, up to `most`, as Mallows's Cp prefers."""
    rows, counts = len(x), np.arange(1, most + 1)
    squares, products = np.array([_quartics(x, y, count) for count in counts.tolist()]).T
    best = int(np.argmin(squares * (rows - 5 * most) + 10 * counts * squares[-1]))
    return Pilot(squares[best] / (rows - 5 * counts[best]), products[best] / rows, rows)


def _quartics(x: Floats, y: Floats, count: int) -> tuple[float, float]:
    cuts = len(x) // count * np.arange(1, count)
    squares = products = 0.0
    for block, response in zip(np.split(x, cuts), np.split(y, cuts), strict=True):
        radius = (block[-1] - block[0]) / 2 or 1.0
        powers = np.ones((5, len(block)))
        powers[1] = (block - block[0]) / radius - 1
        for power in range(2, 5):
            np.multiply(powers[power - 1], powers[1], out=powers[power])
        coefficients = np.nan_to_num(least_squares(powers.T, response, None).coefficients)
        residuals = response - np.einsum("j,ji->i", coefficients, powers)
        squares += np.einsum("i,i", residuals, residuals)
        second = (coefficients[2:] * [2, 6, 12]) @ powers[:3].sum(axis=1)
        products += second * 24 * coefficients[4] / radius**6
    return squares, products
