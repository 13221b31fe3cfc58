"""Bootstrap confidence limits (Davison and Hinkley, 1997, Bootstrap Methods and Their Application, chapter 5).

Each function takes the finite replicates `t`, the estimate `t0` and a vector of levels, and gives (levels, 2) limits.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import scipy

from npformula.conditions import FitError, warn
from npformula.core.arrays import Floats


@dataclass(frozen=True, repr=False, eq=False)
class Limits:
    values: Floats
    ranks: Floats | None = None  # of the order statistics used, from 1


def normal_limits(t: Floats, t0: float, levels: Floats, variance: float | None = None) -> Limits:
    spread = t.std(ddof=1) if variance is None else np.sqrt(variance)
    return Limits(2 * t0 - t.mean() + spread * scipy.special.ndtri(_tails(levels)))


def percentile_limits(t: Floats, levels: Floats) -> Limits:
    return _order_statistics(t, _tails(levels))


def basic_limits(t: Floats, t0: float, levels: Floats) -> Limits:
    found = _order_statistics(t, _tails(levels)[:, ::-1])
    return replace(found, values=2 * t0 - found.values)


def studentized_limits(t: Floats, t0: float, levels: Floats, variances: Floats, variance: float) -> Limits:
    with np.errstate(all="ignore"):
        pivots = (t - t0) / np.sqrt(variances)
    if not np.isfinite(pivots).any():
        raise FitError("a studentized interval needs positive variances")
    found = _order_statistics(pivots[np.isfinite(pivots)], _tails(levels)[:, ::-1])
    return replace(found, values=t0 - variance**0.5 * found.values)


def bca_limits(t: Floats, t0: float, levels: Floats, influence: Floats) -> Limits:
    bias = scipy.special.ndtri(np.mean(t < t0))
    if not np.isfinite(bias):
        raise FitError("the BCa interval is undefined, since all the replicates lie on one side of the estimate")
    with np.errstate(all="ignore"):
        influence = influence / np.abs(influence).max()
        acceleration = (influence**3).sum() / (6 * (influence**2).sum() ** 1.5)
    if not np.isfinite(acceleration):
        raise FitError("the BCa interval is undefined, since the rows' influence is missing or all zero")
    shifted = bias + scipy.special.ndtri(_tails(levels))
    return _order_statistics(t, scipy.special.ndtr(bias + shifted / (1 - acceleration * shifted)))


def _tails(levels: Floats) -> Floats:
    return (1 + levels[:, None] * np.array([-1, 1])) / 2


def _order_statistics(t: Floats, shares: Floats) -> Limits:
    """Interpolate between the ordered replicates on the scale of normal quantiles."""
    ranks = (len(t) + 1) * shares
    if ((ranks <= 1) | (ranks >= len(t))).any():
        warn("extreme order statistics used as endpoints; use more replicates")
    scores = scipy.special.ndtri(np.arange(1, len(t) + 1) / (len(t) + 1))
    return Limits(np.interp(scipy.special.ndtri(shares), scores, np.sort(t)), ranks)
