"""An interpolated surface in one or two predictors, rewritten as cubics over a grid for quick evaluation."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from npformula.core.arrays import Floats, Integers, row_blocks
from npformula.core.loess.tree import Tree

_NODES = (1 - np.cos(np.pi * (np.arange(4) + 0.5) / 4)) / 2
_TO_POWERS = np.linalg.inv(np.vander(_NODES))
_FEW_CUTS = 24


@dataclass(frozen=True)
class Patches:
    """The grid has a line through every vertex, so the surface is one polynomial in each of its boxes."""

    lines: list[Floats]
    coefficients: Floats  # (4, [4,] boxes), highest power first, in coordinates that run from 0 to 1 across the box

    @staticmethod
    def pay(tree: Tree, points: int) -> bool:
        """Whether it is quicker to evaluate this many points so."""
        if len(tree.vertices) > 2 or points < 3000:
            return False
        return points > 2 * math.prod(4 * len(np.unique(places)) for places in tree.vertices)

    @classmethod
    def of(cls, tree: Tree, surface: Callable[[Floats], Floats]) -> Patches:
        """Find the polynomials from the `surface` at four nodes a side in each box."""
        lines = [np.unique(places) for places in tree.vertices]
        nodes = [(line[:-1] + np.diff(line) * _NODES[:, None]).ravel() for line in lines]
        if len(lines) == 1:
            return cls(lines, _TO_POWERS @ surface(nodes[0][None]).reshape(4, -1))
        grid = np.array(np.meshgrid(*nodes, indexing="ij")).reshape(2, -1)
        values = surface(grid).reshape(4, len(lines[0]) - 1, 4, -1)
        return cls(lines, np.einsum("pi,qj,iajb->pqab", _TO_POWERS, _TO_POWERS, values).reshape(4, 4, -1))

    def at(self, points: Floats) -> Floats:
        """Return the surface at (d, m) points."""
        values = np.empty(points.shape[1])
        for block in row_blocks(len(values), 4 * len(points)):
            boxes: Integers | int = 0
            shares = []
            for line, places in zip(self.lines, points[:, block], strict=True):
                steps = _intervals(line, places)
                shares.append((places - line.take(steps)) * (1 / np.diff(line)).take(steps))
                boxes = boxes * (len(line) - 1) + steps
            terms = self.coefficients.take(boxes, axis=-1, mode="clip")
            for share in shares:
                total = terms[0]
                for term in terms[1:]:
                    total *= share
                    total += term
                terms = total
            values[block] = terms
        return values


def _intervals(line: Floats, places: Floats) -> Integers:
    """Return the interval of each place; one on a boundary belongs to the lower."""
    if len(line) > _FEW_CUTS:
        return line[1:-1].searchsorted(places)
    return np.add.reduce((places > line[1:-1, None]).view(np.uint8), dtype=np.uint8).astype(np.intp)
