"""Cutting sorted numbers into cells, and Chebyshev series over the cells."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from npformula.core.arrays import Booleans, Floats, Integers

_OCTILES = np.linspace(0, 1, 9)[:, None]
_BLOCK_POINTS = 4096


@dataclass(frozen=True, repr=False, eq=False)
class Cells:
    """Stretches ``x[start:stop]`` of sorted, distinct numbers."""

    x: Floats
    starts: Integers
    stops: Integers

    @classmethod
    def covering(cls, x: Floats, width: float, few: int, apart: Booleans | None = None) -> Cells:
        """Cut `x` into cells at most `width` wide, in which more than `few` points are always spread fairly evenly.

        A series over a cell resolves nothing much finer than the cell, so clusters need cells of their own. So do any
        points marked `apart`.
        """
        keys = np.floor((x - x[0]) / width)
        is_bound = np.ones(len(x) + 1, dtype=bool)
        is_bound[1:-1] = keys[1:] != keys[:-1]
        if apart is not None:
            is_bound[1:-1] |= apart[1:] | apart[:-1]
        bounds = np.flatnonzero(is_bound)
        cells = cls(x, bounds[:-1], bounds[1:])
        while len((cells := cells.take(cells.counts > few)).starts):
            octiles = x[cells.starts + (_OCTILES * (cells.counts - 1)).astype(np.intp)]
            cells = cells.take(np.diff(octiles, axis=0).max(axis=0) > 0.8 * cells.radii).halved()
            is_bound[cells.starts] = True
        bounds = np.flatnonzero(is_bound)
        return cls(x, bounds[:-1], bounds[1:])

    @property
    def counts(self) -> Integers:
        return self.stops - self.starts

    @property
    def radii(self) -> Floats:
        return (self.x[self.stops - 1] - self.x[self.starts]) / 2

    @property
    def centres(self) -> Floats:
        return self.x[self.starts] + self.radii

    def take(self, chosen: Booleans | Integers) -> Cells:
        return Cells(self.x, self.starts[chosen], self.stops[chosen])

    def halved(self) -> Cells:
        middles = np.clip(np.searchsorted(self.x, self.centres), self.starts + 1, self.stops - 1)
        return Cells(self.x, np.concatenate([self.starts, middles]), np.concatenate([middles, self.stops]))

    def members(self) -> Integers:
        """Return the positions of the points in the cells, cell by cell."""
        counts = self.counts
        return np.arange(counts.sum()) + np.repeat(self.stops - np.cumsum(counts), counts)

    def nodes(self, terms: int) -> Floats:
        """Return each cell's (cells, terms) Chebyshev points."""
        return self.centres[:, None] + self.radii[:, None] * _chebyshev(terms)[0]

    def resolves(self) -> Booleans:
        """Return which cells are wide enough, beside their distance from zero, for nodes to be placed in them."""
        return self.radii > 2e-9 * np.abs(self.centres)

    def spread_to_nodes(self, values: Floats, terms: int) -> Floats:
        """Move (k, n) masses from the points to the nodes, (k, cells, terms), keeping the sum of any polynomial."""
        moments = np.zeros((len(self.starts), terms, len(values)))
        for cells, positions, inside, basis in self._pieces(terms):
            np.add.at(moments, cells, basis @ (values[:, positions] * inside).transpose(1, 2, 0))
        _, transform, slopes = _chebyshev(terms)
        masses = moments.transpose(2, 0, 1) @ transform.T
        return masses - (masses * self._misplacements(terms)) @ slopes.T

    def series_through(self, values: Floats) -> Floats:
        """Return the Chebyshev coefficients of the polynomials that take (k, cells, terms) `values` at the nodes."""
        _, transform, slopes = _chebyshev(values.shape[2])
        return (values - (values @ slopes) * self._misplacements(values.shape[2])) @ transform

    def sum_series(self, coefficients: Floats, out: Floats) -> None:
        """Evaluate (k, cells, terms) Chebyshev series at the cells' points, into the (k, n) array `out`."""
        for cells, positions, _, basis in self._pieces(coefficients.shape[2]):
            values = coefficients[:, cells].transpose(1, 0, 2) @ basis
            for row, part in zip(out, values.transpose(1, 0, 2), strict=True):
                row[positions] = part

    def _misplacements(self, terms: int) -> Floats:
        """Return how far rounding has moved each node, in radii. Far from zero that must be allowed for."""
        return (self.nodes(terms) - self.centres[:, None]) / self.radii[:, None] - _chebyshev(terms)[0]

    def _pieces(self, terms: int) -> Iterator[tuple[Integers, Integers, Booleans, Floats]]:
        """Yield equal pieces of the cells, padded with their last points, and their (pieces, terms, length) bases."""
        if not len(self.starts):
            return
        length = int(np.clip(self.counts.mean() / 4, 16, 256))
        pieces = -(-self.counts // length)
        owners = np.repeat(np.arange(len(pieces)), pieces)
        firsts = self.starts[owners] + length * (np.arange(len(owners)) - (np.cumsum(pieces) - pieces)[owners])
        centres, radii, step = self.centres, self.radii, _BLOCK_POINTS // length
        for start in range(0, len(owners), step):
            cells = owners[start : start + step]
            wanted = firsts[start : start + step, None] + np.arange(length)
            positions = np.minimum(wanted, self.stops[cells, None] - 1)
            basis = np.empty((terms, *positions.shape))
            basis[0], basis[1] = 1.0, (self.x[positions] - centres[cells, None]) / radii[cells, None]
            doubled = 2 * basis[1]
            for before, last, row in zip(basis, basis[1:], basis[2:], strict=False):
                np.multiply(doubled, last, out=row)
                row -= before
            yield cells, positions, wanted == positions, basis.transpose(1, 0, 2)


@functools.cache
def _chebyshev(terms: int) -> tuple[Floats, Floats, Floats]:
    """Return the increasing nodes on (-1, 1), and the matrices that take values there to coefficients and to slopes."""
    angles, degrees = np.pi * (np.arange(terms)[::-1] + 0.5) / terms, np.arange(terms)
    transform = np.cos(np.outer(angles, degrees)) * (2 / terms)
    transform[:, 0] /= 2
    return (
        np.cos(angles),
        transform,
        transform @ (degrees[:, None] * np.sin(np.outer(degrees, angles)) / np.sin(angles)),
    )
