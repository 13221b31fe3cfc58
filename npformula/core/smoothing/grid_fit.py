"""Local polynomials under a normal kernel, fitted to binned data (Wand and Jones, Kernel Smoothing)."""

from __future__ import annotations

import math

import numpy as np

from npformula.core.arrays import Floats

_CUT = 4  # standard deviations at which the kernel ends


def kernel_steps(bandwidth: float) -> int:
    """Return how many steps the kernel reaches, for a bandwidth in steps."""
    return math.floor(min(_CUT * bandwidth, 1e15))


class GridFit:
    """A fit at each grid point to binned `counts` and `totals` of the response; NaN where it is singular.

    `bandwidth` is in steps of the grid.
    """

    def __init__(self, counts: Floats, totals: Floats, bandwidth: float, degree: int) -> None:
        self._counts, self._unit = counts, min(bandwidth, len(counts))
        self._reach = min(kernel_steps(bandwidth), len(counts) - 1)
        steps = np.arange(-self._reach, self._reach + 1)
        self._kernel, self._distances = np.exp(-0.5 * np.square(steps / bandwidth)), steps / self._unit
        self._pairs = np.add.outer(np.arange(degree + 1), np.arange(degree + 1))
        self._gram = self._moments(counts, self._kernel, 2 * degree + 1)[self._pairs]
        # A point that lies on the grid leaves only rounding in the next bin.
        occupied = np.zeros(len(counts) + len(steps), dtype=np.intp)
        occupied[self._reach + 1 : -self._reach or None] = counts > 1e-11 * counts.max()
        occupied = occupied.cumsum()
        self._gram[0, 0][occupied[len(steps) :] - occupied[: len(counts)] <= degree] = np.nan
        self._coefficients = _solve_each(self._gram, self._moments(totals, self._kernel, degree + 1))

    def derivative(self, order: int, step: float) -> Floats:
        """Return the estimates of a derivative, on a grid whose points are `step` apart."""
        return self._coefficients[order] * (math.factorial(order) / (self._unit * step) ** order)

    def df_residual(self) -> float:
        """Return n - 2 tr L + tr L'L, over the points that have a fit."""
        first = np.zeros(self._coefficients.shape)
        first[0] = 1.0
        shape = _solve_each(self._gram, first)
        squared = self._moments(self._counts, self._kernel**2, 2 * len(shape) - 1)[self._pairs]
        variances = np.einsum("jm,jkm,km->m", shape, squared, shape)
        return float(np.nansum(self._counts * (1 - 2 * shape[0] + variances)))

    def _moments(self, bins: Floats, weights: Floats, count: int) -> Floats:
        padded, moments = np.zeros(len(bins) + 2 * self._reach), np.empty((count, len(bins)))
        padded[self._reach : self._reach + len(bins)] = bins
        for power in range(count):
            weights = weights * self._distances if power else weights
            moments[power] = np.correlate(padded, weights)
        return moments


def _solve_each(gram: Floats, right: Floats) -> Floats:
    """Solve (p, p, m) positive definite systems by elimination, all m at once; NaN where one is not definite."""
    rows = np.concatenate([gram, right[:, None]], axis=1)
    with np.errstate(all="ignore"):
        for step in range(len(rows)):
            pivots = rows[step, step]
            pivots[pivots <= 0] = np.nan
            scaled = rows[step, step:] / pivots
            rows[:, step:] -= rows[:, step, None] * scaled
            rows[step, step:] = scaled
    return rows[:, -1]
