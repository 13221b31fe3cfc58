"""The rule by which the original loess halved a cell, which Hastie's gam still follows.

It differs from R's present rule only where values are tied, and there it depends on the order of the rows.
"""

from __future__ import annotations

import numpy as np

from npformula.core.arrays import Floats, Integers
from npformula.core.loops import Loop


def halve_by_selection(values: Floats) -> tuple[float, Integers, Integers]:
    """Cut at the median, sending above it all but one of the ties that the selection leaves beside it."""
    values, order, middle = values.copy(), np.arange(len(values)), (len(values) - 1) // 2
    _select(6 * len(values), values, order, middle)
    count = np.flatnonzero(values[:middle] != values[middle]).max(initial=-1) + 2
    return float(values[middle]), order[:count], order[count:]


@Loop
def _select(values: Floats, order: Integers, wanted: int) -> None:
    """Put one order statistic in its place, by Floyd and Rivest's SELECT (1975, CACM 18, 173) without its sampling."""

    def swap(first: int, second: int) -> None:
        values[first], values[second] = values[second], values[first]
        order[first], order[second] = order[second], order[first]

    left, right = 0, len(values) - 1
    while left < right:
        pivot, up, down = values[wanted], left, right
        swap(left, wanted)
        if values[right] > pivot:
            swap(left, right)
        while up < down:
            swap(up, down)
            up, down = up + 1, down - 1
            while values[up] < pivot:
                up += 1
            while values[down] > pivot:
                down -= 1
        if values[left] == pivot:
            swap(left, down)
        else:
            down += 1
            swap(down, right)
        if down <= wanted:
            left = down + 1
        if wanted <= down:
            right = down - 1
