"""The k-d tree at whose vertices loess fits."""

from __future__ import annotations

import bisect
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from npformula.core.arrays import Floats, Integers
from npformula.core.smoothing.points import extremes

Halver = Callable[[Floats], tuple[float, Integers | slice, Integers | slice]]  # the cut, and the rows on each side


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
        count = points.shape[1]
        cells, starts, flat, column = (
            np.zeros(count, dtype=np.intp),
            self.axis * count,
            points.ravel(),
            np.arange(count),
        )
        for _ in range(self.depth):
            coordinate = flat if len(points) == 1 else flat[starts[cells] + column]
            cells = self.lower_child[cells] + (coordinate > self.cut[cells])
        return cells


def build_tree(
    x: Floats, leaf_size: int, cut_axes: int, line: Floats | None = None, halve: Halver | None = None
) -> Tree:
    """Halve cells of the (d, n) points, breadth first and in the first `cut_axes` coordinates, down to `leaf_size`.

    If only the first coordinate is cut, giving it in order as `line` saves time. `halve` replaces R's rule for cuts.
    """
    dimensions, rows = x.shape
    box = []
    for axis, values in enumerate(x):
        low, high = (line.item(0), line.item(-1)) if line is not None and not axis else extremes(values)
        margin = 0.005 * max(high - low, 1e-10 * max(abs(low), abs(high)) + 1e-30)
        box.append((low - margin, high + margin))
    vertices = {place[::-1]: number for number, place in enumerate(product(*box[::-1]))}
    places, corners = list(vertices), [list(vertices.values())]
    queue = deque([(x[:cut_axes] if line is None else line[None], 0)])
    splits: list[tuple[int, float, int]] = []
    capacity, leaf_size, halve = max(200, rows), max(1, leaf_size), halve or (_halve if line is None else _halve_sorted)
    while queue:
        (points, depth), own = queue.popleft(), corners[len(splits)]
        splits.append((0, np.inf, len(splits)))
        if points.shape[1] <= leaf_size or max(len(corners) + 2, len(places) + 2 ** (dimensions - 1)) > capacity:
            continue
        axis = int((points.max(axis=1) - points.min(axis=1)).argmax()) if cut_axes > 1 else 0
        cut, *sides = halve(points[axis])
        if not places[own[0]][axis] < cut < places[own[-1]][axis]:
            continue
        splits[-1], lower, upper, bit = (axis, cut, len(corners)), own.copy(), own.copy(), 1 << axis
        for corner, vertex in enumerate(own):
            if not corner & bit:
                place = (*places[vertex][:axis], cut, *places[vertex][axis + 1 :])
                lower[corner | bit] = upper[corner] = vertices.setdefault(place, len(places))
                if len(vertices) > len(places):
                    places.append(place)
        corners += lower, upper
        for side in sides:
            if isinstance(side, slice):
                queue.append((points[:, side], depth + 1))
            else:  # a leaf's points are not needed
                queue.append((points.take(side, axis=1) if len(side) > leaf_size else points[:, :0], depth + 1))
    axes, cuts, children = map(np.array, zip(*splits, strict=True))
    return Tree(np.array(places).T.copy(), np.array(corners).T.copy(), axes, cuts, children, depth)


def _lower_count(size: int, below: int, up_to: int) -> int:
    """Cut at the nearer end of the run of values tied with the median, given how many lie below it and up to it."""
    middle = (size + 1) // 2
    count = up_to if up_to - middle <= middle - below else below
    return count if 0 < count < size else middle


def _halve_sorted(values: Floats) -> tuple[float, slice, slice]:
    numbers, middle = values.data, (len(values) - 1) // 2
    below, up_to = bisect.bisect_left(numbers, numbers[middle]), bisect.bisect_right(numbers, numbers[middle])
    count = _lower_count(len(values), below, up_to)
    return numbers[count - 1], slice(count), slice(count, None)


def _halve(values: Floats) -> tuple[float, Integers, Integers]:
    middle, ordered = (len(values) - 1) // 2, values.copy()
    ordered.partition(middle)
    cut = ordered.item(middle)
    goes_lower = values <= cut
    if (up_to := int(np.count_nonzero(goes_lower))) > middle + 1:
        (tied,) = (values == cut).nonzero()
        below = up_to - len(tied)
        count = _lower_count(len(values), below, up_to)
        goes_lower[tied[count - below :]] = False
        cut = cut if count > below else float(values[goes_lower].max())
    return cut, goes_lower.nonzero()[0], (~goes_lower).nonzero()[0]
