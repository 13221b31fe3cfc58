"""The polynomial that is fitted locally, and the kernel that weighs the rows."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement

import numpy as np

from npformula.core.arrays import Floats, Integers

Monomial = tuple[int, ...]  # the predictors that are multiplied, in order


@dataclass(frozen=True, repr=False, eq=False)
class LocalModel:
    """The polynomial and the neighbourhood. Only the first `distance_axes` predictors count towards distance."""

    span: float
    degree: int
    dimensions: int
    distance_axes: int
    dropped_squares: tuple[int, ...] = ()

    def neighbours(self, rows: int) -> int:
        return min(rows, math.floor(rows * self.span + 1e-5))

    @property
    def terms(self) -> list[Monomial]:
        """The constant, the predictors, then their squares and products."""
        return self._tables[0]

    @property
    def products(self) -> tuple[list[Monomial], Integers]:
        """The distinct products of two terms, the terms themselves first, and which of them each pair gives."""
        return self._tables[1:3]

    def columns(self, offsets: Floats) -> Floats:
        """Turn (d, ...) offsets into the (terms, ...) columns of the polynomial."""
        return monomials(self.terms, offsets)

    def derivatives(self, offsets: Floats) -> Floats:
        """Return the columns at (d, m) offsets and their slopes, as (m, d + 1, terms)."""
        return np.asarray(np.einsum("jm,jik->mik", self.columns(offsets), self._tables[3]))

    @property
    def _tables(self) -> tuple[list[Monomial], list[Monomial], Integers, Floats]:
        return _tables(self.degree, self.dimensions, self.dropped_squares)

    def squared_distances(self, offsets: Floats) -> Floats:
        total = np.square(offsets[0])
        for axis in range(1, self.distance_axes):
            total += np.square(offsets[axis])
        return total


@cache
def _tables(
    degree: int, dimensions: int, dropped_squares: tuple[int, ...]
) -> tuple[list[Monomial], list[Monomial], Integers, Floats]:
    """Return the terms, their products, the product of each pair, and the map from terms to `derivatives`."""
    dropped, axes = [(axis, axis) for axis in dropped_squares], range(dimensions)
    terms = [
        term for size in range(degree + 1) for term in combinations_with_replacement(axes, size) if term not in dropped
    ]
    pairs = [tuple(sorted(first + second)) for first in terms for second in terms]
    distinct = {product: place for place, product in enumerate(dict.fromkeys(pairs))}
    slopes = np.zeros((len(terms), dimensions + 1, len(terms)))
    slopes[:, 0] = np.eye(len(terms))
    for place, term in enumerate(terms):
        for position, axis in enumerate(term):
            slopes[terms.index(term[:position] + term[position + 1 :]), 1 + axis, place] += 1
    return terms, list(distinct), np.array([distinct[product] for product in pairs]).reshape(len(terms), -1), slopes


def monomials(wanted: list[Monomial], offsets: Floats, out: Floats | None = None) -> Floats:
    """Evaluate monomials, of which the first is the constant, building each on the earlier ones."""
    values = np.empty((len(wanted), *offsets.shape[1:])) if out is None else out
    values[0] = 1.0
    known: dict[Monomial, Floats] = {(): values[0]}
    axes = list(offsets)
    for place in range(1, len(wanted)):
        lower, last = wanted[place][:-1], axes[wanted[place][-1]]
        factor = known[lower] if lower in known else offsets[list(lower)].prod(axis=0)
        known[wanted[place]] = np.multiply(factor, last, values[place])
    return values


def tricube(squared_distances: Floats, squared_radii: Floats) -> Floats:
    """Return the kernel. A neighbourhood of no width holds no rows."""
    # A row on the rim, up to rounding, must get no weight: scaling the columns would blow a minute one up.
    inside = squared_distances < squared_radii * (1 - 1e-12)
    ratio = np.minimum(squared_distances, squared_radii) / np.where(squared_radii > 0, squared_radii, 1.0)
    inner = (1 - ratio * np.sqrt(ratio)) * inside
    return inner * inner * inner


def tricube_in_place(ratios: Floats, scratch: Floats | None = None, *, squared: bool = True) -> Floats:
    """Turn distances in radii, squared or else signed, into the kernel, with no care for rows on the rim."""
    if squared:
        scratch = np.sqrt(ratios.clip(0.0, 1.0, out=ratios), out=scratch)
    else:
        scratch = np.square(np.abs(ratios, out=ratios).clip(0.0, 1.0, out=ratios), out=scratch)
    ratios *= scratch
    np.subtract(1.0, ratios, out=ratios)
    ratios *= np.square(ratios, out=scratch)
    return ratios
