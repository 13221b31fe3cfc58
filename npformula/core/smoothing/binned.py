"""Kernel estimates on a grid, to which the data are first binned (Wand and Jones, Kernel Smoothing)."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from npformula.core.arrays import Floats, one_blas_thread, row_blocks


@dataclass(frozen=True, repr=False, eq=False)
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


def linear_bins(
    x: Floats, masses: Sequence[Floats | None], size: int, origin: float, step: float, *, inside: bool = True
) -> Floats:
    """Share each mass (None for ones) between the points either side of its `x`, on a grid of `size` points.

    `inside` says that no `x` lies off the grid.
    """
    # Each mass goes whole to the point on its left, and a share then moves on. Those off the grid go to spare points.
    wholes, moved = np.zeros((len(masses), size + 2)), np.zeros((len(masses), size + 2))
    for rows in row_blocks(len(x), 4):
        shares = x[rows] - origin
        shares /= step
        floors = np.floor(shares if inside else shares.clip(-1, size, out=shares))
        shares -= floors
        lefts = floors.astype(np.intp)
        for place, mass in enumerate(masses):
            np.add.at(wholes[place], lefts, 1.0 if mass is None else mass[rows])
            np.add.at(moved[place], lefts, shares if mass is None else np.multiply(shares, mass[rows], out=floors))
    return (wholes - moved)[:, :size] + moved.take(np.arange(-1, size - 1), axis=1)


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
