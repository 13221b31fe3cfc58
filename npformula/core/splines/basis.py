"""Cubic B-splines on [0, 1], held as one polynomial for each interval between knots.

A symmetric banded matrix is a (4, size) array whose row m holds the entries (i, i + m).
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from npformula.core.arrays import Floats, Integers, row_blocks
from npformula.core.smoothing.points import count_below

_ROWS, _COLUMNS = np.indices((4, 4))
_HANKEL = _ROWS + _COLUMNS
_BAND_PLACES = (4 * np.minimum(_ROWS, _COLUMNS) + np.abs(_ROWS - _COLUMNS))[:, :, None]
_HALVED = np.array([[1.0], [0.5], [0.5], [0.5]])
_OFFSETS = np.arange(-2, 4)[:, None]
_RISES = 3 * np.diff(np.eye(4), axis=0)[:, :, None]
_THIRD = 0.333  # R's penalty has this for 1/3, and it shows in the fourth digit of lambda
_JUMP = 2 * math.sqrt(_THIRD - 0.25)
_BENDS = np.array([[1.0, 0.0], [-1 / 3, 1 / 3]])
_ROUGHNESS = np.array([[1.0, 1.0], [-_JUMP, _JUMP]])
_KNOT_COUNTS = ((50, 50), (200, 100), (800, 140), (3200, 200))  # of distinct points, and of their knots


def default_knot_count(distinct: int) -> int:
    """Return the number of knots that R uses for so many distinct points."""
    if distinct < 50:
        return distinct
    if distinct >= 3200:
        return int(200 + (distinct - 3200) ** 0.2)
    (start, low), (end, high) = next(pair for pair in itertools.pairwise(_KNOT_COUNTS) if distinct < pair[1][0])
    # At 50 points R's rounding leaves 49.99..., which is why the power is not rounded here either.
    return int(2.0 ** (math.log2(low) + (math.log2(high) - math.log2(low)) / (end - start) * (distinct - start)))


def spaced_knots(distinct: Floats, count: int) -> Floats:
    """Pick knots at evenly spaced positions among sorted points."""
    positions = (1 + np.arange(float(count)) * ((len(distinct) - 1) / (count - 1))).astype(np.intp)
    positions[-1] = len(distinct)
    return distinct.take(positions - 1)


class SplineBasis:
    """The ``len(knots) + 2`` B-splines on distinct, sorted knots."""

    def __init__(self, knots: Floats) -> None:
        self.knots, self.size, places = knots, len(knots) + 2, _OFFSETS + np.arange(len(knots) - 1)
        near, self.acting = knots.take(places, mode="clip"), places[2:]  # the six knots around each interval
        self.widths = width = near[3] - near[2]
        before, pairs = near[2] - near[1], near[3:5] - near[1:3]
        # The last two axes of these are (4, intervals): a linear function of the coefficients that act in an interval.
        slopes = _RISES / (near[3:] - near[:3])[:, None]
        bends = ((slopes[1:] - slopes[:2]) / pairs[:, None]).reshape(2, -1)  # half the second derivative at each end
        share = before / pairs[0]
        left, right = (width - share * width) * slopes[0], share * slopes[1]
        # (powers, coefficients, intervals), in a coordinate that runs from 0 to 1 across the interval
        self.pieces = pieces = np.empty((4, 4, len(width)))
        np.divide(before * right - left, 3, out=pieces[0])
        pieces[0, 1] += 1
        np.add(left, width * right, out=pieces[1])
        np.multiply(_BENDS.dot(bends).reshape(2, 4, -1), width * width, out=pieces[2:])
        # The roughness in an interval is the sum of the squares of these two combinations.
        self.roughness = _ROUGHNESS.dot(bends).reshape(2, 4, -1) * np.sqrt(width)
        self.block_places = _BAND_PLACES + 4 * places[2]  # of each interval's (4, 4) block in a band, read by columns
        # The band of the integrals of products of second derivatives.
        self.penalty = self.banded(np.einsum("ran,rbn->abn", self.roughness, self.roughness))

    def banded(self, blocks: Floats) -> Floats:
        """Add up each interval's (4, 4) block, in the column-major order that LAPACK takes."""
        return np.bincount(self.block_places.ravel(), blocks.ravel(), 4 * self.size).reshape(-1, 4).T * _HALVED

    @cached_property
    def identity(self) -> Floats:
        """The coefficients of the line y = x."""
        padded = self.knots.take(np.arange(-2, self.size), mode="clip")
        return (padded[:-2] + padded[1:-1] + padded[2:]) / 3

    def at(self, x: Floats, derivative: int = 0) -> SplineRows:
        """Evaluate the splines or their derivatives; beyond the knots they continue as straight lines."""
        intervals = count_below(np.nextafter(self.knots[1:-1], -np.inf), x)  # a knot opens its interval
        widths = self.widths.take(intervals)
        places = (x - self.knots.take(intervals)) / widths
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
        polynomials = np.einsum("pcn,cn->pn", self.basis.pieces, coefficients.take(self.basis.acting))
        values = np.empty(len(self.intervals))
        for rows in row_blocks(len(values), 4):
            np.einsum(
                "pn,pn->n", polynomials.take(self.intervals[rows], axis=1), self.powers[:, rows], out=values[rows]
            )
        return values

    def project(self, values: Floats) -> Floats:
        """Return B' v."""
        sums = self._sum_runs(self.powers * values, np.zeros((4, len(self.basis.widths))))
        parts = np.einsum("pcn,pn->cn", self.basis.pieces, sums)
        return np.asarray(np.bincount(self.basis.acting.ravel(), parts.ravel()), dtype=float)

    def interval_grams(self, weights: Floats) -> Floats:
        """Return each interval's (4, 4, intervals) part of B' W B, for points within the knots."""
        terms, sums, pieces = self.powers * weights, np.zeros((7, len(self.basis.widths))), self.basis.pieces
        self._sum_runs(terms, sums[:4])
        terms[1:] *= self.powers[3]
        self._sum_runs(terms[1:], sums[4:])
        return np.einsum("pan,pbn->abn", pieces, np.einsum("pqn,qbn->pbn", sums.take(_HANKEL, axis=0), pieces))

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
    def _runs(self) -> tuple[Integers | slice, Integers]:
        """The intervals that hold any points, and the first point of each."""
        bounds = self.intervals.searchsorted(np.arange(len(self.basis.knots)))
        (occupied,) = (bounds[1:] > bounds[:-1]).nonzero()
        return (slice(None), bounds[:-1]) if len(occupied) == len(bounds) - 1 else (occupied, bounds[occupied])

    def _sum_runs(self, terms: Floats, sums: Floats) -> Floats:
        """Put each interval's sums of some rows of terms into `sums`, which holds zeros."""
        occupied, starts = self._runs
        sums[:, occupied] = np.add.reduceat(terms, starts, axis=1)
        return sums
