"""Interpolating between the tree's vertices, where the surface's value and slopes are known."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from npformula.core.arrays import Floats, Integers
from npformula.core.loess.tree import Tree


def hermite(z: Any, low: Any, high: Any) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
    """Return the cubic weights of the values, then of the slopes, at each end of an interval."""
    width = high - low
    t = (z - low) / width
    upper_value, bump = t * t * (3 - 2 * t), width * t * (1 - t)
    return (1 - upper_value, upper_value), (bump * (1 - t), -bump * t)


def blend(tree: Tree, points: Floats) -> Iterator[tuple[Integers, Floats]]:
    """Yield the terms whose sum is the surface at the (d, n) points.

    Each is a vertex for every point, and the (d + 1, n) weights of that vertex's value and slopes.
    """
    dimensions = len(points)
    corners = tree.corners[:, tree.locate(points)]
    low, high = tree.vertices[:, corners[0]], tree.vertices[:, corners[-1]]
    shapes = [hermite(points[j], low[j], high[j]) for j in range(dimensions)]
    for corner, vertices in enumerate(corners):
        # In two dimensions the surface is the blends of both pairs of edges, less the tensor product.
        weights = np.full((dimensions + 1, points.shape[1]), -1.0 if dimensions == 2 else 1.0)
        for j, (value, slope) in enumerate(shapes):
            for row in range(dimensions + 1):
                weights[row] *= (slope if row == j + 1 else value)[corner >> j & 1]
        yield vertices, weights
    if dimensions == 2:
        for across in (0, 1):
            for end in (0, 1):
                yield from _edge(tree, points, corners, across, end, shapes[across][0][end], shapes[across][1][end])


def _edge(
    tree: Tree, points: Floats, corners: Integers, across: int, end: int, value: Floats, slope: Floats
) -> Iterator[tuple[Integers, Floats]]:
    """Yield the terms of one edge, shortened to its overlap with the leaf beyond it so that the two leaves agree."""
    along = 1 - across
    own = corners[end << across], corners[end << across | 1 << along]
    level = tree.vertices[across, own[0]]
    beyond = points.copy()
    beyond[across] = np.nextafter(level, np.inf) if end else level
    facing = tree.corners[:, tree.locate(beyond)]
    theirs = facing[(1 - end) << across], facing[(1 - end) << across | 1 << along]
    position = tree.vertices[along]
    # On the outer box the leaf that is found is the point's own, and the edge stays whole.
    first = np.where(position[theirs[0]] > position[own[0]], theirs[0], own[0])
    last = np.where(position[theirs[1]] < position[own[1]], theirs[1], own[1])
    values, slopes = hermite(points[along], position[first], position[last])
    for side, vertices in enumerate((first, last)):
        weights = np.empty((3, len(vertices)))
        weights[0], weights[1 + along], weights[1 + across] = (
            value * values[side],
            value * slopes[side],
            slope * values[side],
        )
        yield vertices, weights
