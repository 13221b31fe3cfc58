"""Rules for the bandwidth of a density estimate. Each gives the standard deviation of a Gaussian kernel."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, DataError, FitError, choose, positive_number, warn, whole_number
from npformula.core.arrays import Floats
from npformula.core.brent import brent_minimum, brent_root
from npformula.core.smoothing.pairwise import PairCounts
from npformula.core.smoothing.points import central_range, extremes
from npformula.models.smoothers.inputs import finite_vector

_MOST_BINS = 100_000
_WIDENINGS = 99


def bw_nrd0(x: Any) -> float:
    """Return Silverman's rule of thumb, ``0.9 * min(sd, IQR / 1.34) * n^(-1/5)``, as R's ``bw.nrd0`` does.

    It is never zero: failing the quartiles it uses the standard deviation, then the size of the values, then 1.

    Examples
    --------
    >>> round(bw_nrd0(data("faithful")["eruptions"]), 4)
    0.3348
    """
    x = finite_vector(x, least=2)
    return float(0.9 * (_spread(x, 1.34) or deviation(x) or abs(x[0]) or 1.0) * len(x) ** -0.2)


def bw_nrd(x: Any) -> float:
    """Return Scott's rule of thumb, ``1.06 * min(sd, IQR / 1.34) * n^(-1/5)``, as R's ``bw.nrd`` does.

    Examples
    --------
    >>> round(bw_nrd(data("faithful")["eruptions"]), 4)
    0.3943
    """
    x = finite_vector(x, least=2)
    return float(1.06 * _spread(x, 1.34) * len(x) ** -0.2)


def bandwidth_nrd(x: Any) -> float:
    """Return four times `bw_nrd`, which is the scale of `kde2d`'s `h`, as MASS's ``bandwidth.nrd`` does.

    Examples
    --------
    >>> round(bandwidth_nrd(data("faithful")["eruptions"]), 3)
    1.577
    """
    return 4 * bw_nrd(x)


def bw_ucv(
    x: Any, nb: int = 1000, *, lower: float | None = None, upper: float | None = None, tol: float | None = None
) -> float:
    """Choose a bandwidth by unbiased (least-squares) cross-validation, as R's ``bw.ucv`` does.

    Parameters
    ----------
    nb : the number of bins for the distances between points.
    lower, upper : the range to search; by default from a tenth of the oversmoothed bandwidth up to it.
    tol : the accuracy of the search; by default a tenth of `lower`.

    Examples
    --------
    >>> round(bw_ucv(data("faithful")["eruptions"]), 4)
    0.1019
    """
    return _minimised(PairCounts.unbiased_score, x, nb, lower, upper, tol)


def bw_bcv(
    x: Any, nb: int = 1000, *, lower: float | None = None, upper: float | None = None, tol: float | None = None
) -> float:
    """Choose a bandwidth by biased cross-validation, as R's ``bw.bcv`` does. The options are those of `bw_ucv`.

    Examples
    --------
    >>> round(bw_bcv(data("faithful")["eruptions"]), 4)
    0.1577
    """
    return _minimised(PairCounts.biased_score, x, nb, lower, upper, tol)


def bw_sj(
    x: Any,
    nb: int = 1000,
    *,
    lower: float | None = None,
    upper: float | None = None,
    method: str = "ste",
    tol: float | None = None,
) -> float:
    """Choose a bandwidth by Sheather and Jones's plug-in rule, as R's ``bw.SJ`` does.

    Parameters
    ----------
    method : ``"ste"`` solves their equation; ``"dpi"`` plugs a pilot estimate straight in.
    nb, lower, upper, tol : as in `bw_ucv`. The default range is widened until it holds the solution.

    Examples
    --------
    >>> round(bw_sj(data("faithful")["eruptions"]), 4)
    0.14
    """
    x, method = finite_vector(x, least=2), choose("method", method, ["ste", "dpi"])
    if not (unit := _spread(x, 1.349)):
        raise DataError("the quartiles of 'x' coincide, so the Sheather-Jones rule has no scale; try bw_nrd0")
    pairs, size = PairCounts(x, whole_number("nb", nb, 1, _MOST_BINS), unit), len(x)
    third = pairs.roughness(3, 1.23 * size ** (-1 / 9))
    if not third > 0:
        raise FitError("'x' is too sparse for the Sheather-Jones rule's pilot estimate")

    def plugged_in(pilot: float) -> float:
        return float((2 * math.sqrt(math.pi) * size * max(pairs.roughness(2, pilot), 1e-300)) ** -0.2)

    if method == "dpi":
        return unit * plugged_in((2.394 / (size * third)) ** (1 / 7))
    ratio = 1.357 * (pairs.roughness(2, 1.24 * size ** (-1 / 7)) / third) ** (1 / 7)

    known: dict[float, float] = {}

    def excess(bandwidth: float) -> float:
        if bandwidth not in known:
            known[bandwidth] = plugged_in(ratio * bandwidth ** (5 / 7)) - bandwidth
        return known[bandwidth]

    low, high = _search_range(lower, upper, unit, size)
    for attempt in range(_WIDENINGS + 1):
        if excess(low) * excess(high) <= 0:
            return unit * brent_root(excess, low, high, _tolerance(tol, unit, low))
        if lower is not None and upper is not None:
            break
        low, high = (low / 1.2, high) if attempt % 2 else (low, high * 1.2)
    raise FitError("the Sheather-Jones equation has no solution between 'lower' and 'upper'")


RULES: dict[str, Callable[[Floats], float]] = {
    "nrd0": bw_nrd0,
    "nrd": bw_nrd,
    "ucv": bw_ucv,
    "bcv": bw_bcv,
    "sj": bw_sj,
    "sj-ste": bw_sj,
    "sj-dpi": lambda x: bw_sj(x, method="dpi"),
}


def deviation(x: Floats) -> float:
    """Return the standard deviation, exactly zero for a constant, and without overflow."""
    low, high = extremes(x)
    if not (span := high - low):
        return 0.0
    shares = x - x.item(0)
    shares /= span
    shares -= float(np.add.reduce(shares)) / len(x)
    return span * math.sqrt(float(np.add.reduce(np.square(shares, shares))) / (len(x) - 1))


def _spread(x: Floats, normal_quartiles: float) -> float:
    return min(deviation(x), central_range(x, 0.25) / normal_quartiles)


def _search_range(lower: Any, upper: Any, unit: float, size: int) -> tuple[float, float]:
    oversmoothed = 1.144 * size**-0.2
    low = 0.1 * oversmoothed if lower is None else positive_number("lower", lower) / unit
    high = oversmoothed if upper is None else positive_number("upper", upper) / unit
    if low >= high:
        raise ArgumentError("'lower' must be below 'upper'")
    return low, high


def _tolerance(tol: Any, unit: float, low: float) -> float:
    return 0.1 * low if tol is None else positive_number("tol", tol) / unit


def _minimised(score: Callable[[PairCounts, float], float], x: Any, nb: Any, lower: Any, upper: Any, tol: Any) -> float:
    x = finite_vector(x, least=2)
    if not (unit := deviation(x)):
        raise DataError("'x' is constant, so cross-validation cannot choose a bandwidth")
    pairs = PairCounts(x, whole_number("nb", nb, 1, _MOST_BINS), unit)
    low, high = _search_range(lower, upper, unit, len(x))
    tolerance = _tolerance(tol, unit, low)
    best = brent_minimum(lambda bandwidth: score(pairs, bandwidth), low, high, tolerance)
    if not low + tolerance <= best <= high - tolerance:
        warn("minimum occurred at one end of the range")
    return unit * best
