"""The k-d tree at whose vertices loess fits."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from npformula.core.arrays import Floats, Integers

Halver = Callable[[Floats, int], tuple[float, Floats, Floats]]


@dataclass(frozen=True, repr=False, eq=False)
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


def build_tree(
    x: Floats, leaf_size: int, cut_axes: int, line: Floats | None = None, halve: Halver | None = None
) -> Tree:
    """Halve cells of the (d, n) points, breadth first and in the first `cut_axes` coordinates, down to `leaf_size`.

    If only the first coordinate is cut, giving it in order as `line` saves time. `halve` replaces R's rule for cuts.
    """
    dimensions, rows = x.shape
    low, high = x.min(axis=1), x.max(axis=1)
    margin = 0.005 * np.maximum(high - low, 1e-10 * np.maximum(np.abs(low), np.abs(high)) + 1e-30)
    vertices: dict[tuple[float, ...], int] = {}
    corners: list[list[int]] = []
    queue: deque[tuple[Floats, list[float], list[float], int]] = deque()

    def add_cell(points: Floats, lower: list[float], upper: list[float], depth: int) -> None:
        places = product(*zip(lower[::-1], upper[::-1], strict=True))
        corners.append([vertices.setdefault(place[::-1], len(vertices)) for place in places])
        queue.append((points, lower, upper, depth))

    add_cell(x[:cut_axes] if line is None else line[None], (low - margin).tolist(), (high + margin).tolist(), 0)
    splits: list[tuple[int, float, int]] = []
    capacity = max(200, rows)
    while queue:
        points, lower, upper, depth = queue.popleft()
        splits.append((0, np.inf, len(splits)))
        has_room = len(corners) + 2 <= capacity and len(vertices) + 2 ** (dimensions - 1) <= capacity
        if points.shape[1] <= max(1, leaf_size) or not has_room:
            continue
        axis = int(np.ptp(points, axis=1).argmax()) if cut_axes > 1 else 0
        cut, below, above = halve(points, axis) if halve else _halve(points, axis, is_sorted=line is not None)
        if lower[axis] < cut < upper[axis]:
            splits[-1] = (axis, cut, len(corners))
            add_cell(below, lower, [*upper[:axis], cut, *upper[axis + 1 :]], depth + 1)
            add_cell(above, [*lower[:axis], cut, *lower[axis + 1 :]], upper, depth + 1)
    axes, cuts, children = map(np.array, zip(*splits, strict=True))
    return Tree(np.array(list(vertices)).T.copy(), np.array(corners).T.copy(), axes, cuts, children, depth)


def _halve(points: Floats, axis: int, *, is_sorted: bool) -> tuple[float, Floats, Floats]:
    """Cut at the nearer end of the run of values tied with the median; return the cut and the points on each side."""
    values, middle = points[axis], (points.shape[1] + 1) // 2
    ordered = values if is_sorted else np.partition(values, middle - 1)
    median = ordered.item(middle - 1)
    if is_sorted:
        below, up_to = int(values.searchsorted(median)), int(values.searchsorted(median, "right"))
    else:
        below, up_to = int(np.count_nonzero(values < median)), int(np.count_nonzero(values <= median))
    count = up_to if up_to - middle <= middle - below else below
    count = count if 0 < count < len(values) else middle
    if is_sorted:
        return values.item(count - 1), points[:, :count], points[:, count:]
    goes_lower = values <= median if count == up_to else values < median
    if below < count < up_to:
        goes_lower[np.flatnonzero(values == median)[: count - below]] = True
    lower, upper = (points.take(np.flatnonzero(side), axis=1) for side in (goes_lower, ~goes_lower))
    return median if count > below else float(lower[axis].max()), lower, upper
