"""Interpolating between the tree's vertices, where the surface's value and slopes are known."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from npformula.core.arrays import Floats, Integers
from npformula.core.loess.tree import Tree

_EDGE_ENDS = np.arange(4).reshape(1, 2, 2, 1) ^ np.reshape([2, 1], (2, 1, 1, 1))  # as the leaf beyond numbers them
_INWARDS = np.array([[[1.0, -1.0]] * 2, [[1.0] * 2, [-1.0] * 2]])[..., None]


def hermite(z: Any, near: Any, far: Any) -> tuple[Any, Any]:
    """Return the cubic weights of the value and of the slope at the `near` end of an interval."""
    share = (z - far) / (near - far)
    square = share * share
    return square * (3 - 2 * share), square * (z - near)


def blend_width(dimensions: int) -> int:
    """Return about how many numbers the blending of a point needs at once."""
    return (12, 72, 64, 100)[dimensions - 1]


def blend(tree: Tree, points: Floats, nodes: Sequence[Floats] | None = None) -> tuple[Integers, Floats]:
    """Return the terms whose sum is the surface at the (d, n) points.

    They are (terms, n) vertices, and the (d + 1, terms, n) weights of each one's value and slopes. Given `nodes`, a
    (..., n) array for each coordinate, the weights are (d + 1, ..., terms, n): those of the same cubics at the nodes.
    """
    dimensions, count = points.shape
    # The axes are the kind of term, then its end in each coordinate from the last to the first.
    vertices = tree.corners.take(tree.locate(points), axis=1).reshape(1, *[2] * dimensions, count)
    if dimensions == 2:
        vertices = np.concatenate([vertices, _shortened_edges(tree, points, vertices[0])])
    shapes = []
    for axis, z in enumerate(points if nodes is None else nodes):
        later, earlier = [slice(None)] * (dimensions - axis), [slice(None)] * axis
        if dimensions > 2:
            later, earlier = [slice(1)] * len(later), [slice(1)] * axis
        near = tree.vertices[axis].take(vertices[(*later, slice(None), *earlier)])
        far = near[(*later, slice(None, None, -1))]
        shapes.append(hermite(z.reshape(*z.shape[:-1], *[1] * (dimensions + 1), count), near, far))
    if dimensions == 2:
        # In two dimensions the surface is the blends of both pairs of edges, less the tensor product.
        for shape in shapes[0]:
            shape[..., 0, :, :, :] *= -1
    weights = np.array(
        [
            functools.reduce(operator.mul, [pair[axis + 1 == row] for axis, pair in enumerate(shapes)])
            for row in range(dimensions + 1)
        ]
    )
    terms = len(vertices) << dimensions
    return vertices.reshape(terms, count), weights.reshape(*weights.shape[: -dimensions - 2], terms, count)


def _shortened_edges(tree: Tree, points: Floats, corners: Integers) -> Integers:
    """Return the ends of the edges along each coordinate, shortened to their overlap with the leaf beyond them.

    Both leaves then agree there. On the outer box the leaf that is found is the point's own, and the edge stays whole.
    """
    own, count = tree.vertices.take(corners, axis=1), points.shape[1]
    beyond = np.empty((2, 2, 2, count))  # by coordinate, the edge's direction, and its side
    beyond[0, 0], beyond[1, 0], beyond[0, 1], beyond[1, 1] = points[0], own[1, :, 0], own[0, 0], points[1]
    for upper in beyond[1, 0, 1], beyond[0, 1, 1]:
        np.nextafter(upper, np.inf, out=upper)
    leaves = tree.locate(beyond.reshape(2, -1)).reshape(2, 2, count)
    leaves = np.array([leaves[0, :, None].repeat(2, axis=1), leaves[1, None].repeat(2, axis=0)])
    theirs = tree.corners.take(leaves + _EDGE_ENDS * tree.corners.shape[1])
    moves = np.array([tree.vertices[0].take(theirs[0]), tree.vertices[1].take(theirs[1])]) - own
    return np.where(moves * _INWARDS > 0, theirs, corners)
