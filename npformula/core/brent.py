"""Minima and zeros of a function of one number (Brent, Algorithms for Minimization without Derivatives)."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable

_GOLDEN = (3 - math.sqrt(5)) / 2
_RESOLUTION = math.sqrt(2.2e-16)  # relative; a smooth function is flat, to rounding, this near its minimum


def brent_minimum(
    function: Callable[[float], float],
    low: float,
    high: float,
    tolerance: float,
    most_calls: int = 500,
    limit: float = math.inf,
    *,
    is_smooth: bool = False,
) -> float:
    """Return a local minimiser between two bounds, found by golden sections and parabolas.

    It stops early once the minimiser is known to lie above `limit`; or, if the function `is_smooth`, once a parabola
    through very close points has its vertex at the best of them. SciPy's ``fminbound`` takes the same steps, but on
    small data they cost it a quarter as much again as the function.
    """
    best = second = third = low + _GOLDEN * (high - low)
    at_best = at_second = at_third = function(best)
    step = earlier = 0.0
    for _ in range(max(most_calls - 1, 1)):
        middle, least = (low + high) / 2, _RESOLUTION * abs(best) + tolerance / 3
        if abs(best - middle) <= 2 * least - (high - low) / 2 or low > limit:
            break
        near, far = (best - second) * (at_best - at_third), (best - third) * (at_best - at_second)
        vertex = ((best - second) * near - (best - third) * far) / (2 * (far - near)) if far != near else math.inf
        if is_smooth and abs(vertex) < least and abs((best - second) * (best - third)) < least / 100:
            break
        if abs(earlier) > least and abs(vertex) < abs(earlier) / 2 and low - best < vertex < high - best:
            earlier, step = step, vertex
            if min(best + step - low, high - (best + step)) < 2 * least:
                step = least if best <= middle else -least
        else:
            earlier = (high if best < middle else low) - best
            step = _GOLDEN * earlier
        trial = best + (step if abs(step) >= least else least if step >= 0 else -least)
        found = function(trial)
        if found <= at_best:
            low, high = (low, best) if trial < best else (best, high)
            third, second, best = second, best, trial
            at_third, at_second, at_best = at_second, at_best, found
            continue
        low, high = (trial, high) if trial < best else (low, trial)
        if found <= at_second or second == best:
            third, at_third, second, at_second = second, at_second, trial, found
        elif found <= at_third or third in (best, second):
            third, at_third = trial, found
    return best


def brent_root(function: Callable[[float], float], low: float, high: float, tolerance: float) -> float:
    """Find a bracketed zero by the procedure in Brent's chapter 4.

    At a loose tolerance the answer depends on the exact steps, and SciPy's variant takes others.
    """
    previous, best = (low, function(low)), (high, function(high))
    opposite = previous
    for _ in range(1000):
        last_step = best[0] - previous[0]
        if abs(opposite[1]) < abs(best[1]):
            previous, best, opposite = best, opposite, best
        least, half = 2 * sys.float_info.epsilon * abs(best[0]) + tolerance / 2, (opposite[0] - best[0]) / 2
        if abs(half) <= least or not best[1]:
            break
        step = half
        if abs(last_step) >= least and abs(previous[1]) > abs(best[1]):
            known = {previous, best, opposite}
            guess = _inverse_interpolation(known) - best[0] if len({y for _, y in known}) == len(known) else math.nan
            if 0 <= guess / half < 1.5 - least / abs(2 * half) and abs(guess) < abs(last_step) / 2:
                step = guess
        x = best[0] + (step if abs(step) >= least else math.copysign(least, half))
        previous, best = best, (x, function(x))
        if (best[1] > 0) == (opposite[1] > 0):
            opposite = previous
    return best[0]


def _inverse_interpolation(known: set[tuple[float, float]]) -> float:
    """Return where the polynomial in y through some points (x, y) has y = 0."""
    return math.fsum(x * math.prod(other / (other - y) for _, other in known if other != y) for x, y in known)
