"""The least value of a function of one number (Brent, Algorithms for Minimization without Derivatives, chapter 5)."""

from __future__ import annotations

import math
from collections.abc import Callable

_GOLDEN = (3 - math.sqrt(5)) / 2
_RESOLUTION = math.sqrt(2.2e-16)  # relative; a smooth function is flat, to rounding, this near its minimum


def brent_minimum(
    function: Callable[[float], float], low: float, high: float, tolerance: float, most_calls: int = 500
) -> float:
    """Return a local minimiser between two bounds, found by golden sections and parabolas.

    SciPy's ``fminbound`` takes the same steps, but on small data they cost it a quarter as much again as the function.
    """
    best = second = third = low + _GOLDEN * (high - low)
    at_best = at_second = at_third = function(best)
    step = earlier = 0.0
    for _ in range(max(most_calls - 1, 1)):
        middle, least = (low + high) / 2, _RESOLUTION * abs(best) + tolerance / 3
        if abs(best - middle) <= 2 * least - (high - low) / 2:
            break
        near, far = (best - second) * (at_best - at_third), (best - third) * (at_best - at_second)
        vertex = ((best - second) * near - (best - third) * far) / (2 * (far - near)) if far != near else math.inf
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
