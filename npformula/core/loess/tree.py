"""The k-d tree at whose vertices loess fits."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

import numpy as np

from npformula.core.arrays import Floats, Integers


@dataclass(frozen=True)
class Tree:
    """Cells, the root first. Bit j of a corner's number says whether it is at the upper end of coordinate j."""

    vertices: Floats  # (d, vertices)
    corners: Integers  # (2^d, cells)
    axis: Integers  # the coordinate that each cell is cut in
    cut: Floats  # infinite in a leaf
    lower_child: Integers  # the upper child follows it; a leaf is its own
    depth: int

    def locate(self, points: Floats) -> Integers:
        """Return the leaf of each of the (d, n) points. One on a cut belongs to the lower cell."""
        cells, column = np.zeros(points.shape[1], dtype=np.intp), np.arange(points.shape[1])
        for _ in range(self.depth):
            coordinate = points[0] if len(points) == 1 else points[self.axis[cells], column]
            cells = self.lower_child[cells] + (coordinate > self.cut[cells])
        return cells


def build_tree(x: Floats, leaf_size: int, cut_axes: int) -> Tree:
    """Halve cells of the (d, n) points, breadth first and in the first `cut_axes` coordinates, down to `leaf_size`."""
    dimensions, rows = x.shape
    low, high = x.min(axis=1), x.max(axis=1)
    margin = 0.005 * np.maximum(high - low, 1e-10 * np.maximum(np.abs(low), np.abs(high)) + 1e-30)
    vertices: dict[tuple[float, ...], int] = {}
    corners: list[list[int]] = []
    queue: deque[tuple[Floats, list[float], list[float], int]] = deque()

    def add_cell(points: Floats, lower: list[float], upper: list[float], depth: int) -> None:
        places = (
            tuple((lower, upper)[corner >> j & 1][j] for j in range(dimensions)) for corner in range(2**dimensions)
        )
        corners.append([vertices.setdefault(place, len(vertices)) for place in places])
        queue.append((points, lower, upper, depth))

    add_cell(x[:cut_axes], (low - margin).tolist(), (high + margin).tolist(), 0)
    splits: list[tuple[int, float, int]] = []
    capacity = max(200, rows)
    while queue:
        points, lower, upper, depth = queue.popleft()
        splits.append((0, np.inf, len(splits)))
        has_room = len(corners) + 2 <= capacity and len(vertices) + 2 ** (dimensions - 1) <= capacity
        if points.shape[1] <= max(1, leaf_size) or not has_room:
            continue
        axis = int(np.ptp(points, axis=1).argmax()) if cut_axes > 1 else 0
        cut, goes_lower = _median_cut(points[axis])
        if lower[axis] < cut < upper[axis]:
            splits[-1] = (axis, cut, len(corners))
            add_cell(points.compress(goes_lower, axis=1), lower, [*upper[:axis], cut, *upper[axis + 1 :]], depth + 1)
            add_cell(points.compress(~goes_lower, axis=1), [*lower[:axis], cut, *lower[axis + 1 :]], upper, depth + 1)
    axes, cuts, children = map(np.array, zip(*splits, strict=True))
    return Tree(np.array(list(vertices)).T, np.array(corners).T, axes, cuts, children, depth)


def _median_cut(values: Floats) -> tuple[float, np.ndarray]:
    """Cut at the nearer end of the run of values tied with the median; return the cut and who goes below it."""
    middle = (len(values) + 1) // 2
    median = float(np.partition(values, middle - 1)[middle - 1])
    below, up_to = values < median, values <= median
    count_below, count_up_to = np.count_nonzero(below), np.count_nonzero(up_to)
    if count_up_to - middle <= middle - count_below:
        if count_up_to < len(values):
            return median, up_to
    elif count_below:
        return float(values[below].max()), below
    below[np.flatnonzero(values == median)[: middle - count_below]] = True
    return median, below
