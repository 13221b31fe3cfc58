"""The pieces of the direct plug-in bandwidth for local lines (Ruppert, Sheather and Wand, 1995, JASA 90, 1257-1270).

The predictor has been scaled to run from 0 to 1.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass

import numpy as np
import scipy

from npformula.core.arrays import Floats, one_blas_thread
from npformula.core.least_squares import least_squares

_ROOT_PI = math.sqrt(math.pi)
_WELL_SPREAD = 1e-4  # if each power adds this much mean square to the lower ones, the normal equations are accurate


@dataclass(frozen=True, repr=False, eq=False)
class Pilot:
    """A rough estimate of the errors' `variance`, and of the mean `product` of the second and fourth derivatives."""

    variance: float
    product: float
    rows: int

    def curvature_bandwidth(self) -> float:
        """Return the bandwidth at which local cubics best estimate the mean squared second derivative."""
        constant = (3 / 8 if self.product < 0 else 15 / 16) / _ROOT_PI
        return float((constant * self.variance / (abs(self.product) * self.rows)) ** (1 / 7))

    def variance_bandwidth(self, curvature: float) -> float:
        """Return the bandwidth at which local lines best estimate the errors' variance."""
        constant = 4 * (0.5 + 2 * math.sqrt(2) - 4 / 3 * math.sqrt(3)) / math.sqrt(2 * math.pi)
        return float((constant * (self.variance / (curvature * self.rows)) ** 2) ** (1 / 9))


def best_bandwidth(variance: float, curvature: float, rows: int) -> float:
    """Return the bandwidth with the least asymptotic mean squared error."""
    return float((variance / (2 * _ROOT_PI * curvature * rows)) ** (1 / 5))


def blocked_quartics(x: Floats, y: Floats, most: int) -> Pilot:
    """Fit quartics to as many equal blocks of the sorted rows, up to `most`, as Mallows's Cp prefers."""
    rows, columns = len(x), np.empty((6, len(x)))
    columns[0], columns[5] = 1.0, y
    with one_blas_thread(rows):
        fits = [_quartics(x, columns, count) for count in range(1, most + 1)]
    best = min(range(most), key=lambda place: fits[place][0] * (rows - 5 * most) + 10 * (place + 1) * fits[-1][0])
    return Pilot(fits[best][0] / (rows - 5 * (best + 1)), fits[best][1] / rows, rows)


def _quartics(x: Floats, columns: Floats, count: int) -> tuple[float, float]:
    """Return the sums, over `count` blocks, of the squared residuals and of the products of the two derivatives.

    The powers of x are written into `columns`, between its ones and its responses.
    """
    cuts = [len(x) // count * block for block in range(count)] + [len(x)]
    blocks = [(start, stop, (x.item(stop - 1) - x.item(start)) / 2 or 1.0) for start, stop in itertools.pairwise(cuts)]
    places = columns[1]
    for start, stop, radius in blocks:
        np.divide(x[start:stop] - x.item(start), radius, out=places[start:stop])
    places -= 1.0
    for power in range(2, 5):
        np.multiply(columns[power - 1], places, out=columns[power])
    squares = products = 0.0
    for start, stop, radius in blocks:
        block = columns[:, start:stop]
        gram = block @ block.T
        factor, coefficients, failed = scipy.linalg.lapack.dposv(gram[:5, :5], gram[5, :5])
        if failed or min(factor.diagonal().tolist()) ** 2 < _WELL_SPREAD * (stop - start):
            coefficients = np.nan_to_num(least_squares(block[:5].T, block[5], None).coefficients)
        residuals = block[5] - coefficients @ block[:5]
        squares += residuals.dot(residuals)
        bend = 2 * coefficients[2] * gram[0, 0] + 6 * coefficients[3] * gram[0, 1] + 12 * coefficients[4] * gram[0, 2]
        products += bend * 24 * coefficients[4] / radius**6
    return squares, products
