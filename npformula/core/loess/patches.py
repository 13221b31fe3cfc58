"""An interpolated surface in one or two predictors, rewritten as polynomials over a grid for quick evaluation."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from npformula.core.arrays import Floats, Integers, row_blocks
from npformula.core.loess.tree import Tree
from npformula.core.smoothing.points import count_below

_NARROWEST = 1e-9  # of its distance from zero; in a narrower box, rounding could put nodes on its sides


@dataclass(frozen=True, repr=False, eq=False)
class Grid:
    """Has a line through every vertex, so that the surface is one polynomial in each of its boxes."""

    lines: list[Floats]

    @classmethod
    def paying(cls, tree: Tree, points: int, order: int) -> Grid | None:
        """Return the grid, if polynomials with `order` terms a side are the quicker way to so many points."""
        if len(tree.vertices) > 2 or points < 3000:
            return None
        lines = [np.array(sorted(set(places))) for places in tree.vertices.tolist()]
        if any((np.diff(line) <= _NARROWEST * np.abs(line[1:])).any() for line in lines):
            return None
        return cls(lines) if points > 2 * math.prod(order * len(line) for line in lines) else None

    def nodes(self, order: int) -> Floats:
        """Return (d, nodes * boxes) points: in each box, `order` of Chebyshev's nodes a side."""
        sides = [line[:-1] + np.diff(line) * (_chebyshev(order)[0][:, None] + 1) / 2 for line in self.lines]
        if len(sides) == 1:
            return sides[0].reshape(1, -1)
        return np.array(np.broadcast_arrays(sides[0][:, None, :, None], sides[1][None, :, None, :])).reshape(2, -1)

    def to_powers(self, order: int) -> Floats:
        """Return the matrix that takes the values at a box's nodes to coefficients, the highest powers first."""
        return _chebyshev(order)[len(self.lines)]

    def locate(self, points: Floats) -> tuple[Integers, list[Floats]]:
        """Return the box of each of the (d, m) points, and its coordinates, which run from -1 to 1 across that box."""
        boxes, shares = np.zeros(points.shape[1], dtype=np.intp), []
        for line, places in zip(self.lines, points, strict=True):
            steps = count_below(line[1:-1], places)
            share = places - ((line[:-1] + line[1:]) / 2).take(steps)
            share *= (2 / np.diff(line)).take(steps)
            shares.append(share)
            boxes = boxes * (len(line) - 1) + steps if len(shares) > 1 else steps
        return boxes, shares

    def cubics_at(self, surface: Callable[[Floats], Floats], points: Floats) -> Floats:
        """Return at (d, m) points a `surface` that is cubic in each coordinate within each box."""
        to_powers = self.to_powers(4)
        coefficients = (to_powers @ surface(self.nodes(4)).reshape(len(to_powers), -1)).reshape(*[4] * len(points), -1)
        values = np.empty(points.shape[1])
        for block in row_blocks(len(values), 4 * len(points)):
            boxes, shares = self.locate(points[:, block])
            terms = coefficients.take(boxes, axis=-1, mode="clip")
            for share in shares:
                total = terms[0]
                for term in terms[1:]:
                    total *= share
                    total += term
                terms = total
            values[block] = terms
        return values


@functools.cache
def _chebyshev(order: int) -> tuple[Floats, Floats, Floats]:
    """Return nodes on [-1, 1], and the matrices that take values there to coefficients in one and two dimensions."""
    nodes = np.polynomial.chebyshev.chebpts1(order)
    inverse = np.asarray(np.linalg.inv(np.vander(nodes)), dtype=float)
    return nodes, inverse, np.kron(inverse, inverse)
