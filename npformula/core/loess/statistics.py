"""Cleveland and Grosse's approximations to the traces that loess's inference needs.

The constants are those of netlib's dloess, Copyright (c) 1989, 1992 by AT&T; the full notice is in NOTICE.
"""

from __future__ import annotations

import bisect
import math

from npformula.core.loess.blending import hermite

# For delta 1, then delta 2: (a, b, c) for 1 to 4 predictors.
_LINEAR = (
    [
        (0.297162, 0.380266, 0.5886043),
        (0.4263766, 0.3346498, 0.6271053),
        (0.5241198, 0.3484836, 0.6687687),
        (0.6338795, 0.4076457, 0.7207693),
    ],
    [
        (0.2848308, 0.2254512, 0.2914126),
        (0.5393624, 0.251723, 0.389897),
        (0.7603231, 0.2969113, 0.474013),
        (0.9664956, 0.3629838, 0.5348889),
    ],
)
_QUADRATIC = (
    [
        (0.1611761, 0.3091323, 0.4401023),
        (0.2939609, 0.3580278, 0.5555741),
        (0.397239, 0.4171278, 0.6293196),
        (0.4675173, 0.469907, 0.6674802),
    ],
    [
        (0.207567, 0.2822574, 0.2369957),
        (0.3911566, 0.2981154, 0.3623232),
        (0.5508869, 0.3501989, 0.4371032),
        (0.7002667, 0.4291632, 0.493037),
    ],
)
# A correction curve, as a cubic Hermite interpolant.
_KNOTS = (-0.005, 0.1204, 0.2017, 0.2815, 0.3705, 0.4536, 0.5591, 0.7132, 0.8751, 1.005)
_VALUES = (-0.090572, 0.095807, 0.026152, -0.031926, -0.053718, -0.06417, -0.058387, -0.020636, 0.040172, -0.010856)
_SLOPES = (4.4844, -0.7978, -0.7286, -0.4457, -0.3495, 0.032813, 0.1611, 0.335, -0.041032, -0.7736)


def approximate_trace(span: float, predictors: int, parameters: int) -> float:
    """Approximate the trace of the smoother matrix L."""
    return parameters * max(1.0, (1.05 + 0.13 * predictors - 0.08125 * predictors**2) / span)


def approximate_deltas(trace: float, rows: int, predictors: int, parameters: int) -> tuple[float, float]:
    """Approximate the traces of (I - L)(I - L)' and of its square, from the trace of L."""
    floor = math.sqrt(parameters / rows)
    z = min(1.0, max(0.0, (math.sqrt(parameters / trace) - floor) / (1 - floor))) if trace > 0 and floor != 1 else 1.0
    right = bisect.bisect_left(_KNOTS, z)
    ends = [(hermite(z, _KNOTS[near], _KNOTS[far]), near) for near, far in ((right - 1, right), (right, right - 1))]
    correction = math.exp(sum(value * _VALUES[knot] + slope * _SLOPES[knot] for (value, slope), knot in ends))
    quadratic_share = (parameters - predictors - 1) / (predictors * (predictors + 1) / 2)

    def delta(which: int) -> float:
        linear, quadratic = (
            rows - trace * math.exp(a * z**b * (1 - z) ** c * correction)
            for a, b, c in (_LINEAR[which][predictors - 1], _QUADRATIC[which][predictors - 1])
        )
        return float((1 - quadratic_share) * linear + quadratic_share * quadratic)

    return delta(0), delta(1)
