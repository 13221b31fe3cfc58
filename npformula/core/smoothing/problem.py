"""What a local polynomial fit is made of: a kernel, a sample with its ties merged, and a basis of monomials."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import scipy

from npformula.core.arrays import Floats

# Each kernel that is supported on [-1, 1] is (1 - |u|^inner)^outer, up to a constant that cancels.
COMPACT_KERNELS = {
    "epanechnikov": (2, 1),
    "tricube": (3, 3),
    "uniform": (2, 0),
    "triangular": (1, 1),
    "biweight": (2, 2),
}
KERNELS = ("gaussian", *COMPACT_KERNELS)


@dataclass(frozen=True, repr=False, eq=False)
class Sample:
    """Distinct points `x` (d, n), sorted by their first coordinate, with the sums of w and of w * y at each."""

    x: Floats
    weights: Floats
    totals: Floats

    @cached_property
    def spans(self) -> Floats:
        spans = np.ptp(self.x, axis=1)
        return np.where(spans > 0, spans, 1.0)

    @cached_property
    def response_size(self) -> float:
        """The size beside which an error in an estimate is judged."""
        return float(np.abs(self.totals).sum() / self.weights.sum())

    @cached_property
    def log_weight_ratio(self) -> float:
        return math.log(self.weights.sum()) - math.log(self.weights.min())


@dataclass(frozen=True, repr=False, eq=False)
class Query:
    """What to compute: the derivative of this `order` in each predictor and, in a second row, any `extra`.

    The "leverage" is that of a row of unit weight at the point; the "variance" is in units of sigma^2.
    """

    order: tuple[int, ...]
    extra: Literal["leverage", "variance"] | None = None

    @property
    def rows(self) -> int:
        return 1 if self.extra is None else 2


@dataclass(frozen=True, repr=False, eq=False)
class Problem:
    """Local polynomials of total degree `degree`, under a product kernel with a bandwidth for each predictor."""

    sample: Sample
    kernel: str
    bandwidths: Floats
    degree: int

    @cached_property
    def units(self) -> Floats:
        """The lengths in which the polynomials' arguments are measured, so that their powers stay in range."""
        return np.clip(self.bandwidths, self.sample.spans * 1e-9, self.sample.spans)

    @cached_property
    def powers(self) -> list[tuple[int, ...]]:
        """The exponents of each monomial in the basis."""
        return monomials(len(self.bandwidths), self.degree)

    def compact_weights(self, x: Floats, points: Floats, axis: int) -> Floats:
        """Return one predictor's factor of a compact kernel; `x` and `points` broadcast."""
        bandwidth, (inner, outer) = self.bandwidths[axis], COMPACT_KERNELS[self.kernel]
        if not outer:
            return (((x > points - bandwidth) & (x <= points + bandwidth)) | (x == points)).astype(float)
        distances = np.abs(x - points)
        distances /= bandwidth
        return _whole_power(np.maximum(1 - _whole_power(distances, inner), 0.0), outer)

    def squared_depths(self, points: Floats, *, deleted: bool = False) -> Floats:
        """Return how far, in bandwidths and squared, each point must look to see enough points to fit a polynomial.

        A polynomial can pass through all the points that are nearer. With several predictors that holds only for a
        few, since they may lie on a line, so the depth may fall short.
        """
        x = self.sample.x
        count = min(len(self.powers) + deleted, self.degree + 2 + deleted, x.shape[1])
        if len(x) > 1:
            scaled = np.clip((points.T - x[:, 0]) / self.bandwidths, -1e150, 1e150)
            found = x[:, self._tree.query(scaled, [count])[1][:, 0]]
            return np.square((found - points) * (1 / self.bandwidths[:, None])).sum(axis=0)
        firsts = np.searchsorted(x[0], points[0]) - np.arange(count + 1)[:, None]
        firsts = np.clip(firsts, 0, x.shape[1] - count)
        depths = np.maximum(points[0] - x[0, firsts], x[0, firsts + (count - 1)] - points[0]).min(axis=0)
        return np.square(depths * (1 / self.bandwidths[0]))

    def gaussian_reach(self, squared_depths: Floats) -> Floats:
        """Return the distance, in bandwidths, beyond which all the sample together changes a fit by under 1e-13."""
        return np.sqrt(squared_depths + (60 + 8 * self.degree + 2 * self.sample.log_weight_ratio))

    @cached_property
    def _tree(self) -> scipy.spatial.cKDTree:
        return scipy.spatial.cKDTree((self.sample.x.T - self.sample.x[:, 0]) / self.bandwidths)


def monomials(dimensions: int, degree: int) -> list[tuple[int, ...]]:
    """Return the exponents of the monomials up to a total degree, lowest degree first."""
    return [
        tuple(factors.count(axis) for axis in range(dimensions))
        for total in range(degree + 1)
        for factors in itertools.combinations_with_replacement(range(dimensions), total)
    ]


def parent_of(power: tuple[int, ...]) -> tuple[tuple[int, ...], int]:
    """Return a monomial and a predictor whose product is the monomial `power`."""
    axis = next(axis for axis, exponent in enumerate(power) if exponent)
    return tuple(exponent - (place == axis) for place, exponent in enumerate(power)), axis


def _whole_power(base: Floats, exponent: int) -> Floats:
    result = base
    for _ in range(exponent - 1):
        result = result * base
    return result
