"""Where a histogram is cut: round numbers, and rules for how many."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, choose, not_negative, positive_number, warn, whole_number
from npformula.core.arrays import Floats
from npformula.core.smoothing.breaks import pretty_breaks
from npformula.core.smoothing.points import central_range
from npformula.models.smoothers.inputs import finite_values, finite_vector
from npformula.models.smoothers.rules import deviation
from npformula.printing.numbers import signif
from npformula.rbase.columns import read_numbers
from npformula.rbase.containers import Array

_MOST_BINS = 1_000_000


def pretty(
    x: Any,
    n: int = 5,
    *,
    min_n: int | None = None,
    shrink_sml: float = 0.75,
    high_u_bias: float = 1.5,
    u5_bias: float | None = None,
) -> Array:
    """Return about `n` + 1 equally spaced round numbers that cover the finite values of `x`, as R's ``pretty`` does.

    Parameters
    ----------
    min_n : the fewest intervals; by default a third of `n`.
    shrink_sml : scales the step when the values are all the same.
    high_u_bias, u5_bias : how much larger steps are favoured, and a step of 5 over one of 2.

    Examples
    --------
    >>> pretty([1, 15])
    [1]  0  2  4  6  8 10 12 14 16
    """
    values, n = finite_values(x), whole_number("n", n, 0, _MOST_BINS)
    fewest = n // 3 if min_n is None else whole_number("min_n", min_n, 0, n)
    shrink, bias = positive_number("shrink_sml", shrink_sml), not_negative("high_u_bias", high_u_bias)
    five_bias = None if u5_bias is None else not_negative("u5_bias", u5_bias)
    if not len(values):
        return Array(values)
    low, high = float(values.min()), float(values.max())
    return Array(pretty_breaks(low, high, n, fewest, shrink=shrink, bias=bias, five_bias=five_bias))


def nclass_sturges(x: Any) -> int:
    """Return Sturges's number of bins, ``log2(n) + 1`` rounded up, as R's ``nclass.Sturges`` does.

    Examples
    --------
    >>> nclass_sturges(data("faithful")["waiting"])
    10
    """
    return math.ceil(math.log2(len(finite_vector(x))) + 1)


def nclass_scott(x: Any) -> int:
    """Return the number of bins of Scott's width, ``3.5 * sd * n^(-1/3)``, as R's ``nclass.scott`` does.

    Examples
    --------
    >>> nclass_scott(data("faithful")["waiting"])
    8
    """
    x = finite_vector(x)
    return _bins_of_width(x, 3.5 * deviation(x))


def nclass_fd(x: Any, digits: int = 5) -> int:
    """Return the number of bins of Freedman and Diaconis's width, ``2 * IQR * n^(-1/3)``, as R's ``nclass.FD`` does.

    The quartiles are those of `x` rounded to `digits` significant digits. If they coincide, wider quantiles stand in.

    Examples
    --------
    >>> nclass_fd(data("faithful")["waiting"])
    8
    """
    x = finite_vector(x)
    rounded = signif(x, whole_number("digits", digits, 1, 22))
    widths = (central_range(rounded, 0.5**power) / (1 - 2 * 0.5**power) for power in range(2, 10))
    return _bins_of_width(x, next(filter(None, widths), 0.0) or 3.5 * deviation(x))


_RULES = {"sturges": nclass_sturges, "scott": nclass_scott, "fd": nclass_fd, "freedman-diaconis": nclass_fd}


def histogram_edges(x: Floats, breaks: Any) -> tuple[Floats, bool]:
    """Return the edges, and whether they were given as such."""
    if isinstance(breaks, str):
        breaks = _RULES[choose("breaks", breaks.lower(), _RULES)]
    if callable(breaks):
        breaks = breaks(Array(x.copy()))
    edges = np.sort(read_numbers(float(breaks) if isinstance(breaks, int) else breaks, "breaks").ravel())
    if len(edges) > 1:
        if not (edges[1:] > edges[:-1]).all():
            raise ArgumentError("'breaks' has missing or repeated values")
        return edges, True
    if not (len(edges) and 1 <= edges[0] < math.inf):
        raise ArgumentError(f"'breaks' must be a number of bins of at least 1, their edges or a rule, not {breaks!r}")
    if edges[0] > _MOST_BINS:
        warn(f"'breaks' asks for too many bins, so about {_MOST_BINS:,} are used")
    return pretty_breaks(float(x.min()), float(x.max()), int(min(edges[0], _MOST_BINS)), 1), False


def _bins_of_width(x: Floats, width: float) -> int:
    return max(math.ceil(min(float(np.ptp(x)) / width * len(x) ** (1 / 3), 1e300)), 1) if width > 0 else 1
