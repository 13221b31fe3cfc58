"""Kernel estimates on a grid, to which the data are first binned (Wand and Jones, Kernel Smoothing)."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from npformula.core.arrays import Floats, one_blas_thread, row_blocks

_CUT = 4  # standard deviations at which the local polynomials' normal kernel ends


@dataclass(frozen=True)
class DensityKernel:
    """A kernel by its `shape` on [-1, 1], or on the line for the normal; `radius` is that 1 in standard deviations."""

    shape: Callable[[Floats], Floats]
    radius: float
    roughness: float  # the integral of the square of `shape`
    is_compact: bool = True

    def at(self, distances: Floats, deviation: float) -> Floats:
        radius = self.radius * deviation
        heights = self.shape(distances / radius) / radius
        return np.where(distances < radius, heights, 0.0) if self.is_compact else heights


def normal_density(z: Floats) -> Floats:
    return np.exp(-0.5 * np.square(z)) / math.sqrt(2 * math.pi)


DENSITY_KERNELS = {
    "gaussian": DensityKernel(normal_density, 1.0, 0.5 / math.sqrt(math.pi), is_compact=False),
    "epanechnikov": DensityKernel(lambda u: 0.75 * (1 - u**2), math.sqrt(5), 3 / 5),
    "rectangular": DensityKernel(lambda u: np.full(len(u), 0.5), math.sqrt(3), 1 / 2),
    "triangular": DensityKernel(lambda u: 1 - u, math.sqrt(6), 2 / 3),
    "biweight": DensityKernel(lambda u: 15 / 16 * (1 - u**2) ** 2, math.sqrt(7), 5 / 7),
    "cosine": DensityKernel(lambda u: (1 + np.cos(np.pi * u)) / 2, (1 / 3 - 2 / math.pi**2) ** -0.5, 3 / 4),
    "optcosine": DensityKernel(
        lambda u: np.pi / 4 * np.cos(np.pi * u / 2), (1 - 8 / math.pi**2) ** -0.5, math.pi**2 / 16
    ),
}


def linear_bins(positions: Floats, masses: Sequence[Floats | None], size: int) -> Floats:
    """Share each mass (None for ones) between the grid points 0, ..., `size` - 1 either side of its position."""
    bins = np.zeros((len(masses), size + 3))
    for start in range(0, len(positions), step := max(32_768, 4 * size)):
        shares = np.clip(positions[start : start + step], -1, size)
        floors = np.floor(shares)
        shares -= floors
        lefts = floors.astype(np.intp) + 1
        for row, mass in zip(bins, masses, strict=True):
            part = None if mass is None else mass[start : start + step]
            row[1:] += np.bincount(lefts, shares if part is None else shares * part, size + 2)
            row[:-1] += np.bincount(lefts, 1 - shares if part is None else (1 - shares) * part, size + 2)
    return bins[:, 1 : size + 1]


def convolved(bins: Floats, heights: Floats) -> Floats:
    """Smooth `bins` by the kernel whose `heights` are given at 0, 1, ..., len(bins) steps."""
    circle, size = np.concatenate([heights, heights[-2:0:-1]]), len(bins)
    return np.maximum(np.fft.irfft(np.fft.rfft(bins, 2 * size) * np.fft.rfft(circle))[:size], 0.0)


def normal_mixture_grid(x: Floats, y: Floats, axes: Sequence[Floats], deviations: Floats) -> Floats:
    """Return the mean of normal densities centred at (x, y), with a row for each of the first of the two `axes`."""

    def factors(values: Floats, axis: Floats, deviation: float) -> Floats:
        exponents = np.subtract.outer(axis, values)
        exponents *= math.sqrt(0.5) / deviation
        np.negative(np.square(exponents, out=exponents), out=exponents)
        return np.exp(exponents, out=exponents)

    total = np.zeros((len(axes[0]), len(axes[1])))
    with one_blas_thread(len(x) * len(total)), np.errstate(all="ignore"):
        for rows in row_blocks(len(x), max(total.shape)):
            total += factors(x[rows], axes[0], deviations[0]) @ factors(y[rows], axes[1], deviations[1]).T
        return total / (2 * math.pi * len(x)) / deviations[0] / deviations[1]


@dataclass(frozen=True)
class GridFit:
    """Local polynomials at each point of a grid, in powers of distance measured in `unit` steps; NaN if singular."""

    coefficients: Floats  # (size, degree + 1)
    leverages: Floats
    variances: Floats
    unit: float

    def derivative(self, order: int, step: float) -> Floats:
        return self.coefficients[:, order] * (math.factorial(order) / (self.unit * step) ** order)


def kernel_steps(bandwidth: float) -> int:
    """Return how many steps the kernel reaches, for a bandwidth in steps."""
    return math.floor(min(_CUT * bandwidth, 1e15))


def grid_polynomials(counts: Floats, totals: Floats, bandwidth: float, degree: int) -> GridFit:
    """Fit local polynomials to binned `counts` and `totals` of the response; `bandwidth` is in steps."""
    size, unit = len(counts), min(bandwidth, len(counts))
    reach = min(kernel_steps(bandwidth), size - 1)
    steps = np.arange(-reach, reach + 1)
    kernel = np.exp(-0.5 * np.square(steps / bandwidth))

    def sums(bins: Floats, weights: Floats, count: int) -> Floats:
        padded = np.concatenate([np.zeros(reach), bins, np.zeros(reach)])
        return np.array([np.correlate(padded, weights * (steps / unit) ** power) for power in range(count)]).T

    pairs = np.add.outer(np.arange(degree + 1), np.arange(degree + 1))
    gram = sums(counts, kernel, 2 * degree + 1)[:, pairs]
    # A point that lies on the grid leaves only rounding in the next bin.
    singular = sums(1.0 * (counts > 1e-11 * counts.max()), np.ones(len(steps)), 1)[:, 0] <= degree
    gram[singular] = np.eye(degree + 1)
    singular |= np.linalg.slogdet(gram)[0] <= 0
    gram[singular] = np.eye(degree + 1)
    right = np.stack([sums(totals, kernel, degree + 1), np.broadcast_to(pairs[0] == 0, (size, degree + 1))], axis=2)
    solutions = np.linalg.solve(gram, right)
    solutions[singular] = np.nan
    shape = solutions[..., 1]
    variances = np.einsum("ij,ijk,ik->i", shape, sums(counts, kernel**2, 2 * degree + 1)[:, pairs], shape)
    return GridFit(solutions[..., 0], shape[:, 0], variances, unit)
