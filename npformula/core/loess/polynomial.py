"""The polynomial that is fitted locally, and the kernel that weighs the rows."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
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

    @cached_property
    def terms(self) -> list[Monomial]:
        """The constant, the predictors, then their squares and products."""
        dropped = [(axis, axis) for axis in self.dropped_squares]
        axes, degrees = range(self.dimensions), range(self.degree + 1)
        return [term for size in degrees for term in combinations_with_replacement(axes, size) if term not in dropped]

    @cached_property
    def products(self) -> tuple[list[Monomial], Integers]:
        """The distinct products of two terms, the terms themselves first, and which of them each pair gives."""
        pairs = [tuple(sorted(first + second)) for first in self.terms for second in self.terms]
        distinct = {product: place for place, product in enumerate(dict.fromkeys(pairs))}
        return list(distinct), np.array([distinct[product] for product in pairs]).reshape(len(self.terms), -1)

    def columns(self, offsets: Floats) -> Floats:
        """Turn (d, ...) offsets into the (terms, ...) columns of the polynomial."""
        return monomials(self.terms, offsets)

    def derivatives(self, offsets: Floats) -> Floats:
        """Return the columns at (d, m) offsets and their slopes, as (m, d + 1, terms)."""
        rows = np.zeros((self.dimensions + 1, len(self.terms), offsets.shape[1]))
        rows[0] = self.columns(offsets)
        for place, term in enumerate(self.terms):
            for position, axis in enumerate(term):
                rows[1 + axis, place] += offsets[term[1 - position]] if len(term) == 2 else 1.0
        return rows.transpose(2, 0, 1)

    def squared_distances(self, offsets: Floats) -> Floats:
        counted = offsets[: self.distance_axes]
        return np.asarray(np.einsum("i...,i...->...", counted, counted))


def monomials(wanted: list[Monomial], offsets: Floats, out: Floats | None = None) -> Floats:
    """Evaluate monomials, of which the first is the constant, building each on the earlier ones."""
    values = np.empty((len(wanted), *offsets.shape[1:])) if out is None else out
    values[0] = 1.0
    known: dict[Monomial, Floats] = {(): values[0]}
    for row, term in zip(values[1:], wanted[1:], strict=False):
        lower = known[term[:-1]] if term[:-1] in known else offsets[list(term[:-1])].prod(axis=0)
        known[term] = np.multiply(lower, offsets[term[-1]], out=row)
    return values


def tricube(squared_distances: Floats, squared_radii: Floats) -> Floats:
    """Return the kernel. A neighbourhood of no width holds no rows."""
    # A row on the rim, up to rounding, must get no weight: scaling the columns would blow a minute one up.
    inside = squared_distances < squared_radii * (1 - 1e-12)
    ratio = np.minimum(squared_distances, squared_radii) / np.where(squared_radii > 0, squared_radii, 1.0)
    inner = (1 - ratio * np.sqrt(ratio)) * inside
    return inner * inner * inner


def tricube_in_place(ratios: Floats) -> Floats:
    """Turn squared distances in radii into the kernel, with no care for rows on the rim."""
    ratios.clip(0.0, 1.0, out=ratios)
    kernel = np.sqrt(ratios)
    ratios *= kernel
    np.subtract(1.0, ratios, out=ratios)
    np.square(ratios, out=kernel)
    kernel *= ratios
    return kernel
