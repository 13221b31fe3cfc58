"""Choosing lambda, on R's scale `spar`: for given degrees of freedom, or where a criterion is least."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from npformula.conditions import ArgumentError
from npformula.core.brent import brent_minimum
from npformula.core.splines.system import Factor, SplineSystem

_LOW, _HIGH = -1.5, 1.5
_HIGHEST = 3.0  # many or uneven knots can leave the spline far from straight at R's upper bound
_SPAR_A_LOG_DF = 4 / (3 * math.log(256))  # the degrees of freedom go roughly as lambda^(-1/4)


@dataclass(frozen=True)
class SparControl:
    """The range of the search, its tolerance, and its greatest number of steps."""

    low: float = _LOW
    high: float | None = None  # R's bound, or beyond it if that stops the search short
    tol: float = 1e-6
    maxit: int = 500


def spar_for_df(
    system: SplineSystem, df: float, control: SparControl = SparControl(), start: float = 0.6
) -> tuple[float, Factor, int]:
    """Return the `spar` that gives `df`, or the bound that comes nearest; its factor; and the number of steps.

    The secant method runs on log(df - 2), which is nearly linear in `spar`, and bisects if it leaves the bracket.
    """
    low, high = control.low, _HIGHEST if control.high is None else control.high
    if df <= 2 and control.high is None:
        if (factor := system.factor(system.lambda_of(_HIGH))).df < 2.001:
            return _HIGH, factor, 1
        df = 2.0001
    spar, rate, last = min(max(start, low), high), _SPAR_A_LOG_DF, None
    for steps in range(1, control.maxit + 1):  # noqa: B007
        found, factor = spar, system.factor(system.lambda_of(spar))
        miss = math.log(max(factor.df - 2, 1e-12) / max(df - 2, 1e-12))
        low, high = (spar, high) if miss > 0 else (low, spar)
        if abs(factor.df - df) < 1e-9 * df or high - low < 1e-9:
            break
        if last is not None and (last[1] - miss) * (spar - last[0]) > 0:
            rate = (spar - last[0]) / (last[1] - miss)
        last, spar = (spar, miss), spar + max(-0.5, min(rate * miss, 0.5))
        spar = spar if low < spar < high else (low + high) / 2
    return found, factor, steps


def score_spars(system: SplineSystem, criterion: Callable[[float], float], control: SparControl) -> dict[float, float]:
    """Go down the valley of a `criterion` of lambda that R's search enters. Return the score of each `spar` tried."""
    scores: dict[float, float] = {}

    def score(spar: float) -> float:
        if spar not in scores:
            scores[spar] = criterion(system.lambda_of(spar))
        return scores[spar] if scores[spar] < 1e300 else 1e300

    def descend(low: float, high: float, limit: float = math.inf) -> float:
        return brent_minimum(score, low, high, control.tol, control.maxit, limit, is_smooth=True)

    if control.high is not None:
        descend(control.low, control.high)
    elif (spar := descend(control.low, _HIGH, _HIGH - 0.01)) > _HIGH - 0.01:
        is_bent = system.factor(system.lambda_of(spar)).df > 3
        descend(*((_HIGH - 0.1, _HIGHEST) if is_bent else (control.low, _HIGH)))
    return scores


def checked_spar(value: Any, argument: str = "spar") -> float:
    """Return `value`, having checked that it is a `spar` at which a spline can be computed."""
    if not (isinstance(value, numbers.Real) and -2 <= float(value) <= 4):
        raise ArgumentError(f"'{argument}' must be a number from -2 to 4, usually from 0 to 1, not {value!r}")
    return float(value)
