"""Interpolating between the tree's vertices, where the surface's value and slopes are known."""

from __future__ import annotations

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


def blend_width(dimensions: int) -> int:
    """Return about how many numbers the blending of a point needs at once."""
    return (12, 72, 64, 100)[dimensions - 1]


def blend(tree: Tree, points: Floats) -> tuple[Integers, Floats]:
    """Return the terms whose sum is the surface at the (d, n) points.

    They are (terms, n) vertices, and the (d + 1, terms, n) weights of each one's value and slopes.
    """
    dimensions = len(points)
    corners = tree.corners.take(tree.locate(points), axis=1)
    low, high = tree.vertices.take(corners[0], axis=1), tree.vertices.take(corners[-1], axis=1)
    values, slopes = (np.array(shapes) for shapes in hermite(points, low, high))  # each (ends, d, n)
    weights = np.ones((dimensions + 1, 1, points.shape[1]))
    for axis in range(dimensions):
        factors = np.array([(slopes if row == axis + 1 else values)[:, axis] for row in range(dimensions + 1)])
        weights = (factors[:, :, None] * weights[:, None]).reshape(dimensions + 1, 2 << axis, -1)
    if dimensions != 2:
        return corners, weights
    # In two dimensions the surface is the blends of both pairs of edges, less the tensor product.
    first, second = (_edges(tree, points, corners, across, values[:, across], slopes[:, across]) for across in (0, 1))
    return np.concatenate([corners, first[0], second[0]]), np.concatenate([-weights, first[1], second[1]], axis=1)


def _edges(
    tree: Tree, points: Floats, corners: Integers, across: int, value: Floats, slope: Floats
) -> tuple[Integers, Floats]:
    """Return the terms of two opposite edges, each shortened to its overlap with the leaf beyond so that both agree."""
    along, count = 1 - across, points.shape[1]
    places = np.array([[0, 1 << across], [1 << along, 3]])  # the corners, by side and by edge
    own = corners[places]
    beyond = np.empty((2, 2, count))
    beyond[along], beyond[across] = points[along], tree.vertices[across].take(own[0])
    np.nextafter(beyond[across, 1], np.inf, out=beyond[across, 1])
    theirs = tree.corners[places[:, ::-1, None], tree.locate(beyond.reshape(2, -1)).reshape(2, count)]
    position = tree.vertices[along]
    # On the outer box the leaf that is found is the point's own, and the edge stays whole.
    ends = np.where((position.take(theirs) - position.take(own)) * [[[1]], [[-1]]] > 0, theirs, own)
    values, slopes = (np.array(shapes) for shapes in hermite(points[along], *position.take(ends)))
    weights = np.empty((3, 2, 2, count))
    weights[0], weights[1 + along], weights[1 + across] = value * values, value * slopes, slope * values
    return ends.reshape(4, count), weights.reshape(3, 4, count)
