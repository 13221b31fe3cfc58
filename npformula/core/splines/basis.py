"""Cubic B-splines on [0, 1], held as one polynomial for each interval between knots.

A symmetric banded matrix is a (4, size) array whose row m holds the entries (i, i + m).
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from npformula.core.arrays import Floats, Integers, row_blocks
from npformula.core.smoothing.points import count_below

_ROWS, _COLUMNS = np.indices((4, 4))
_HANKEL = _ROWS + _COLUMNS
_UNITS = np.eye(4)[:, :, None]
_RISES = 3 * np.diff(_UNITS, axis=0)
_THIRD = 0.333  # R's penalty has this for 1/3, and it shows in the fourth digit of lambda
_KNOT_COUNTS = ((50, 200, 800, 3200), np.log2([50, 100, 140, 200]))


def default_knot_count(distinct: int) -> int:
    """Return the number of knots that R uses for so many distinct points."""
    if distinct < 50:
        return distinct
    if distinct >= 3200:
        return int(200 + (distinct - 3200) ** 0.2)
    # At 50 points R's rounding leaves 49.99..., which is why the power is not rounded here either.
    return int(2.0 ** float(np.interp(distinct, *_KNOT_COUNTS)))


def spaced_knots(distinct: Floats, count: int) -> Floats:
    """Pick knots at evenly spaced positions among sorted points."""
    positions = (1 + np.arange(count) * ((len(distinct) - 1) / (count - 1))).astype(np.intp) - 1
    positions[-1] = len(distinct) - 1
    return distinct[positions]


class SplineBasis:
    """The ``len(knots) + 2`` B-splines on distinct, sorted knots."""

    def __init__(self, knots: Floats) -> None:
        self.knots, self.size, self.widths = knots, len(knots) + 2, knots[1:] - knots[:-1]
        self._padded = padded = knots.take(np.arange(-2, self.size), mode="clip")
        # The lengths of three intervals in a row, and of two.
        triples, pairs, width = padded[3:] - padded[:-3], padded[3:-1] - padded[1:-3], self.widths
        # Each of these is (4, intervals): a linear function of the four coefficients that act in an interval.
        d1, d2, d3 = _RISES[0] / triples[:-2], _RISES[1] / triples[1:-1], _RISES[2] / triples[2:]
        left, right = (d2 - d1) / (pairs[:-1] / 2), (d3 - d2) / (pairs[1:] / 2)
        before = padded[2:-3] - padded[1:-4]
        share = before / pairs[:-1]
        rest, square, jump = 1 - share, width * width, right - left
        value = _UNITS[1] + (share * before * d2 - rest * width * d1) / 3
        slope = rest * d1 + share * d2
        # (powers, coefficients, intervals), in a coordinate that runs from 0 to 1 across the interval
        self.pieces = np.array([value, width * slope, square * left / 2, square * jump / 6])
        # The roughness in an interval is the sum of the squares of these two combinations.
        self.roughness = np.sqrt(width) * np.array([(left + right) / 2, math.sqrt(_THIRD - 0.25) * jump])
        self.acting = np.arange(4)[:, None] + np.arange(len(width))

    @cached_property
    def penalty(self) -> Floats:
        """The band of the integrals of products of second derivatives."""
        return self.banded(np.einsum("ran,rbn->abn", self.roughness, self.roughness))

    @cached_property
    def block_places(self) -> Integers:
        """Where each interval's (4, 4) block lies in a band, read by columns."""
        return 4 * self.acting[np.minimum(_ROWS, _COLUMNS)] + np.abs(_ROWS - _COLUMNS)[:, :, None]

    def banded(self, blocks: Floats) -> Floats:
        """Add up each interval's (4, 4) block."""
        band = np.zeros((4, self.size), order="F")  # as LAPACK takes it
        for first in range(4):
            band[: 4 - first, first : first + len(self.widths)] += blocks[first, first:]
        return band

    def line(self, intercept: float, slope: float) -> Floats:
        """Return the coefficients of a straight line."""
        padded = self._padded
        return intercept + slope * (padded[:-2] + padded[1:-1] + padded[2:]) / 3

    def at(self, x: Floats, derivative: int = 0) -> SplineRows:
        """Evaluate the splines or their derivatives; beyond the knots they continue as straight lines."""
        intervals = count_below(np.nextafter(self.knots[1:-1], -np.inf), x)  # a knot opens its interval
        widths = self.widths[intervals]
        places = (x - self.knots[intervals]) / widths
        powers = np.zeros((4, len(x)))
        inside = np.minimum(np.maximum(places, 0.0), 1.0)
        powers[derivative] = math.factorial(derivative) / widths**derivative if derivative else 1.0
        for power in range(derivative + 1, 4):
            np.multiply(powers[power - 1], inside, out=powers[power])
            if derivative:
                powers[power] *= power / (power - derivative)
        if len(outside := (places != inside).nonzero()[0]):
            if derivative > 1:
                powers[:, outside] = 0.0
            elif not derivative:
                powers[1:, outside] += np.array([[1], [2], [3]]) * powers[:3, outside] * (places - inside)[outside]
        return SplineRows(self, intervals, powers)


@dataclass(frozen=True, repr=False, eq=False)
class SplineRows:
    """The matrix B of the splines at some points. For sums over the points, they must be in order."""

    basis: SplineBasis
    intervals: Integers
    powers: Floats  # (4, points)

    def times(self, coefficients: Floats) -> Floats:
        """Return B c."""
        polynomials = np.einsum("pcn,cn->pn", self.basis.pieces, coefficients[self.basis.acting])
        values = np.empty(len(self.intervals))
        for rows in row_blocks(len(values), 4):
            np.einsum(
                "pn,pn->n", polynomials.take(self.intervals[rows], axis=1), self.powers[:, rows], out=values[rows]
            )
        return values

    def project(self, values: Floats) -> Floats:
        """Return B' v."""
        parts = np.einsum("pcn,pn->cn", self.basis.pieces, self._moments(values, 0))
        return np.asarray(np.bincount(self.basis.acting.ravel(), parts.ravel()), dtype=float)

    def interval_grams(self, weights: Floats) -> Floats:
        """Return each interval's (4, 4, intervals) part of B' W B, for points within the knots."""
        sums = np.concatenate([self._moments(weights, 0), self._moments(weights * self.powers[3], 1)])
        return np.einsum("pan,pbn->abn", self.basis.pieces, np.einsum("pqn,qbn->pbn", sums[_HANKEL], self.basis.pieces))

    def quadratic(self, band: Floats) -> Floats:
        """Return the diagonal of B M B', given the band of M."""
        blocks, total = band.ravel("F").take(self.basis.block_places), np.empty(len(self.intervals))
        for rows in row_blocks(len(total), 16):
            entries, own = self._entries[:, rows], blocks.take(self.intervals[rows], axis=2)
            np.einsum("an,an->n", np.einsum("abn,bn->an", own, entries), entries, out=total[rows])
        return total

    def dense(self) -> Floats:
        """Return B itself."""
        return np.asarray(self.sparse().toarray())

    def sparse(self) -> scipy.sparse.csr_array:
        """Return B, in the form that multiplies quickest once it is built."""
        count = len(self.intervals)
        whole = np.int32 if 4 * count < 2**31 else np.int64
        entries, columns = np.empty((count, 4)), np.empty((count, 4), dtype=whole)
        for place in range(4):
            entries[:, place], columns[:, place] = self._entries[place], self.intervals + place
        starts = np.arange(0, 4 * count + 1, 4, dtype=whole)
        return scipy.sparse.csr_array((entries.ravel(), columns.ravel(), starts), shape=(count, self.basis.size))

    @cached_property
    def _entries(self) -> Floats:
        """The (4, points) entries of B that may not be zero."""
        entries = np.empty(self.powers.shape)
        for rows in row_blocks(len(self.intervals), 16):
            pieces = self.basis.pieces.take(self.intervals[rows], axis=2)
            np.einsum("pcn,pn->cn", pieces, self.powers[:, rows], out=entries[:, rows])
        return entries

    @cached_property
    def _runs(self) -> tuple[Integers, Integers]:
        """The intervals that hold any points, and the first point of each."""
        bounds = self.intervals.searchsorted(np.arange(len(self.basis.knots)))
        (occupied,) = (bounds[1:] > bounds[:-1]).nonzero()
        return occupied, bounds[occupied]

    def _moments(self, values: Floats, lowest: int) -> Floats:
        """Return each interval's sums of `values` times the powers from `lowest` up."""
        (occupied, starts), sums = self._runs, np.zeros((4 - lowest, len(self.basis.widths)))
        sums[:, occupied] = np.add.reduceat(self.powers[lowest:] * values, starts, axis=1)
        return sums
