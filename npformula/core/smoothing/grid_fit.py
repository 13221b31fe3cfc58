"""Local polynomials under a normal kernel, fitted to binned data (Wand and Jones, Kernel Smoothing)."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np

from npformula.core.arrays import Floats, Integers

_CUT = 4  # standard deviations at which the kernel ends


def kernel_steps(bandwidth: float) -> int:
    """Return how many steps the kernel reaches, for a bandwidth in steps."""
    return math.floor(min(_CUT * bandwidth, 1e15))


class GridFit:
    """A fit at each grid point to binned `counts` and `totals` of the response; NaN where it is singular.

    `bandwidth` is in steps of the grid.
    """

    def __init__(self, counts: Floats, totals: Floats, bandwidth: float, degree: int) -> None:
        self._unit, self._reach = min(bandwidth, len(counts)), min(kernel_steps(bandwidth), len(counts) - 1)
        self._inner = slice(self._reach, self._reach + len(counts))
        self._distances = np.arange(-self._reach, self._reach + 1.0) / self._unit
        self._kernel = np.exp(np.square(self._distances) * (-0.5 * (self._unit / bandwidth) ** 2))
        self._counts, padded_totals = np.zeros(self._inner.stop + self._reach), np.zeros(self._inner.stop + self._reach)
        self._counts[self._inner], padded_totals[self._inner] = counts, totals
        weights = self._times_powers(self._kernel, 2 * degree + 1)
        moments = [np.correlate(self._counts, row) for row in weights]
        # A point that lies on the grid leaves only rounding in the next bin.
        (occupied,) = (counts > 1e-11 * counts.item(counts.argmax())).nonzero()
        if _has_bare_window(occupied, degree, self._reach, len(counts)):
            places = np.arange(len(counts))
            held = occupied.searchsorted(places + self._reach, "right") - occupied.searchsorted(places - self._reach)
            moments[0][held <= degree] = np.nan
        self._systems = _Systems([moments[row : row + degree + 1] for row in range(degree + 1)])
        self._coefficients = self._systems.solve([np.correlate(padded_totals, row) for row in weights[: degree + 1]])

    def derivative(self, order: int, step: float) -> Floats:
        """Return the estimates of a derivative, on a grid whose points are `step` apart."""
        return self._coefficients[order] * (math.factorial(order) / (self._unit * step) ** order)

    def df_residual(self) -> float:
        """Return n - 2 tr L + tr L'L, over the points that have a fit."""
        terms = range(len(self._coefficients))
        with np.errstate(all="ignore"):
            shape = self._systems.solve([float(not term) for term in terms])
        squared = [np.correlate(self._counts, row) for row in self._times_powers(self._kernel**2, 2 * len(terms) - 1)]
        variances = sum(shape[j] * shape[k] * squared[j + k] for j in terms for k in terms)
        return float(np.nansum(self._counts[self._inner] * (1 - 2 * shape[0] + variances)))

    def _times_powers(self, weights: Floats, count: int) -> list[Floats]:
        return list(itertools.accumulate([self._distances] * (count - 1), np.multiply, initial=weights))


def _has_bare_window(occupied: Integers, most: int, reach: int, size: int) -> bool:
    """Whether some point of the grid may have no more than `most` of the `occupied` bins within `reach`."""
    if len(occupied) <= most + 1 or max(occupied.item(most), size - 1 - occupied.item(-most - 1)) > reach:
        return True
    spans = occupied[most + 1 :] - occupied[: -most - 1]
    return bool(spans.item(spans.argmax()) > 2 * reach)


class _Systems:
    """Positive definite systems, factored all at once; NaN where one is not definite.

    Each entry of the matrix is a vector, with an element for each system.
    """

    def __init__(self, rows: list[list[Floats]]) -> None:
        self._pivots: list[Floats] = []
        self._factors: list[tuple[int, int, Floats]] = []
        for step, row in enumerate(rows):
            pivots = row[step]
            pivots[pivots <= 0] = np.nan
            self._pivots.append(pivots)
            for later in range(step + 1, len(rows)):
                factor = row[later] / pivots
                self._factors.append((step, later, factor))
                for column in range(later, len(rows)):
                    rows[later][column] = rows[later][column] - factor * row[column]

    def solve(self, right: list[Any]) -> list[Floats]:
        for step, later, factor in self._factors:
            right[later] = right[later] - factor * right[step]
        solution = list(map(np.divide, right, self._pivots))
        for step, later, factor in reversed(self._factors):
            solution[step] -= factor * solution[later]
        return solution
