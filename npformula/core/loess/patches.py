"""An interpolated surface in one or two predictors, rewritten as polynomials over a grid for quick evaluation."""

from __future__ import annotations

import functools
import itertools
import math

import numpy as np

from npformula.core.arrays import Floats, Integers, row_blocks
from npformula.core.loess.blending import blend
from npformula.core.loess.tree import Tree
from npformula.core.smoothing.points import count_below

_FEWEST_POINTS = 1500
_BOXES_AT_ONCE = (1000, 64)  # by the number of predictors
_NARROWEST = 1e-9  # of its distance from zero; in a narrower box, rounding could put nodes on its sides


class Grid:
    """Has a line through every vertex, so that the surface is one polynomial in each of its boxes.

    It is laid over some points: `boxes` has each one's box, and `shares` its coordinates there, from -1 to 1.
    """

    def __init__(self, tree: Tree, lines: list[list[float]], points: Floats) -> None:
        self._tree = tree
        sides = [[((high + low) / 2, (high - low) / 2) for low, high in itertools.pairwise(line)] for line in lines]
        self.middles, self.halves = np.array(list(itertools.product(*sides))).T.copy()
        self.boxes, self.shares = count_below(np.array(lines[0][1:-1]), points[0]), np.empty(points.shape)
        if len(lines) == 2:
            self.boxes *= len(sides[1])
            self.boxes += count_below(np.array(lines[1][1:-1]), points[1])
        for rows in row_blocks(len(self.boxes), 3):
            for axis, boxes in enumerate([self.boxes[rows]] * len(lines)):
                share = np.subtract(points[axis, rows], self.middles[axis].take(boxes), out=self.shares[axis, rows])
                share /= self.halves[axis].take(boxes)

    @classmethod
    def paying(cls, tree: Tree, points: Floats) -> Grid | None:
        """Return the grid, if its polynomials are the quicker way to so many (d, m) points."""
        if len(points) > 2 or points.shape[1] < _FEWEST_POINTS:
            return None
        lines = [sorted(set(places)) for places in tree.vertices.tolist()]
        if any(high - low <= _NARROWEST * abs(high) for line in lines for low, high in itertools.pairwise(line)):
            return None
        return cls(tree, lines, points) if points.shape[1] > math.prod(4 * len(line) for line in lines) else None

    def batches(self) -> list[slice]:
        """Cut the boxes into runs that can be blended at once."""
        dimensions, count = self.middles.shape
        size = _BOXES_AT_ONCE[dimensions - 1]
        return [slice(start, min(start + size, count)) for start in range(0, count, size)]

    def blend(self, order: int, boxes: slice) -> tuple[Integers, Floats]:
        """Return the vertices, and their (d + 1, nodes, terms, boxes) weights at `order` Chebyshev nodes a side."""
        middles = self.middles[:, boxes]
        sides = middles[:, None] + self.halves[:, None, boxes] * _chebyshev(order, len(middles))[0][:, None]
        vertices, weights = blend(self._tree, middles, [sides[0]] if len(sides) == 1 else [sides[0, :, None], sides[1]])
        return vertices, weights.reshape(len(weights), -1, *vertices.shape)

    def nodes(self, order: int, boxes: slice) -> Floats:
        """Return the (d, boxes, nodes) points at which `blend` weighs."""
        square = _chebyshev(order, len(self.middles))[1]
        return self.middles[:, boxes, None] + self.halves[:, boxes, None] * square[:, None]

    def to_powers(self, order: int) -> Floats:
        """Return the matrix that takes the values at a box's nodes to coefficients, the lowest powers first."""
        return _chebyshev(order, len(self.middles))[2]

    def values(self, surface: Floats) -> Floats:
        """Return the surface at the points, given its (d + 1, vertices) values and slopes."""
        blends = (self.blend(4, boxes) for boxes in self.batches())
        parts = [np.einsum("iktb,itb->kb", weights, surface.take(vertices, axis=1)) for vertices, weights in blends]
        coefficients = (self.to_powers(4) @ np.concatenate(parts, axis=1)).reshape(*[4] * len(self.shares), -1)
        values = np.empty(len(self.boxes))
        for rows in row_blocks(len(values), 5):
            values[rows] = _horner(coefficients, self.boxes[rows], self.shares[:, rows])
        return values


def _horner(coefficients: Floats, boxes: Integers, shares: Floats) -> Floats:
    """Evaluate the polynomial of each point's box, which has an axis of coefficients for each coordinate."""
    if not len(shares):
        return coefficients.take(boxes, mode="clip")
    total, share, rest = _horner(coefficients[-1], boxes, shares[1:]), shares[0], shares[1:]
    for lower in coefficients[-2::-1]:
        total *= share
        total += _horner(lower, boxes, rest)
    return total


@functools.cache
def _chebyshev(order: int, dimensions: int) -> tuple[Floats, Floats, Floats]:
    """Return nodes on [-1, 1], their (d, nodes) grid, and the matrix that takes values there to coefficients."""
    nodes = np.polynomial.chebyshev.chebpts1(order)
    inverse = np.asarray(np.linalg.inv(np.vander(nodes, increasing=True)), dtype=float)
    square = np.array(list(itertools.product(nodes, repeat=dimensions))).T
    return nodes, square, inverse if dimensions == 1 else np.kron(inverse, inverse)
