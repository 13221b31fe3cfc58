"""Round numbers that cover a range."""

from __future__ import annotations

import math
import sys

import numpy as np

from npformula.core.arrays import Floats

_EPSILON = sys.float_info.epsilon


def pretty_breaks(
    low: float,
    high: float,
    count: int,
    fewest: int,
    *,
    shrink: float = 0.75,
    bias: float = 1.5,
    five_bias: float | None = None,
) -> Floats:
    """Return multiples of 1, 2 or 5 times a power of ten that cut [low, high] into about `count` intervals.

    `bias` favours the larger steps, and `five_bias` 5 over 2. `shrink` scales the step for a range of no length.
    """
    five_bias = 0.5 + 1.5 * bias if five_bias is None else five_bias
    size = max(abs(low), abs(high))
    slack = 1 + (1 / (1 + bias) if five_bias >= 1.5 * bias + 0.5 else 1.5 / (1 + five_bias))
    if not size or high - low < size * (3 * slack * max(count, 1) * _EPSILON):
        wanted = (9 + size / 10 if size > 10 else size or 1.0) * shrink / max(fewest, 1)
    else:
        wanted = (high - low if math.isfinite(high - low) else size) / max(count, 1)
    wanted = max(wanted, 1e-307)
    step = base = 10.0 ** math.floor(math.log10(wanted))
    for multiple, favour in ((2, bias), (5, five_bias), (10, bias)):
        if multiple * base - wanted < favour * (wanted - step):
            step = multiple * base
    first, last = math.floor(low / step + 1e-7), math.ceil(high / step - 1e-7)
    while first * step > low + 1e-10 * step:
        first -= 1
    while last * step < high - 1e-10 * step:
        last += 1
    if (lacking := fewest - (last - first)) > 0:
        below = lacking // 2 + lacking % 2 * (first >= 0 and last >= 0)
        if high > low and not (low and high):
            below = lacking if low else 0  # a range that ends at zero still does
        first, last = first - below, last + lacking - below
    breaks = np.linspace(min(first * step, low) / 2, max(last * step, high) / 2, last - first + 1) * 2
    breaks[np.abs(breaks) < 1e-14 * step] = 0.0
    return breaks
