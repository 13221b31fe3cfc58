"""The path of a loss that is not quadratic, on so few rows that a pass over them costs less than a factorisation.

The tangent at each solution predicts the next, and its face. That face is factorised once, and the factor serves for
every step. Nothing guards the steps, so a penalty at which they do not shrink is left to a safer method.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from npformula.core.arrays import Floats
from npformula.core.shrinkage.losses import Loss
from npformula.core.shrinkage.quadratic import Factored, Penalty, Stretch, starting_signs

_STRETCH = 10
_MOST_STEPS = 12
_SLOW, _FAST = 1e-2, 1e-6  # ratios of squared steps: the most before a fresh Hessian, and the least to count on


def trace_gliding(
    z: Floats,
    loss: Loss,
    penalty: Penalty,
    lambdas: Floats,
    start: Floats,
    tolerance: float,
    safely: Callable[[Floats, Floats], Iterator[Stretch]],
) -> Iterator[Stretch]:
    """Trace a loss of ``b @ z``, with no limits on b, leaving an error below `tolerance` in each objective."""
    b, tangent, before = start, None, 0.0
    points: list[Floats] = []
    solves = 0
    for done, lambda_ in enumerate(lambdas.tolist(), 1):
        guess = b if tangent is None else penalty.allowed(b + (before - lambda_) * tangent, b * penalty.lasso)
        with np.errstate(all="ignore"):
            found = _settle(z, loss, penalty, lambda_, guess.copy(), tolerance)
        if found is None:
            if points:
                yield Stretch(np.array(points), loss.evaluate(np.dot(points, z))[0], solves)
            yield (stretch := next(safely(np.array([lambda_]), b)))
            b, tangent, points, solves = stretch.coefficients[0], None, [], 0
            continue
        (b, tangent, steps), before = found, lambda_
        points, solves = [*points, b], solves + steps
        if len(points) == _STRETCH or done == len(lambdas):
            yield Stretch(np.array(points), loss.evaluate(np.dot(points, z))[0], solves)
            points, solves = [], 0


def _settle(
    z: Floats, loss: Loss, penalty: Penalty, lambda_: float, b: Floats, tolerance: float
) -> tuple[Floats, Floats, int] | None:
    """Move `b` to the minimum. Return it, how fast it moves as lambda falls, and the number of steps; None if lost.

    Products are taken with `@`, which keeps the interpreter: getting it back from another fold would take longer.
    """
    lasso, ridge, signs = lambda_ * penalty.lasso, lambda_ * penalty.ridge, starting_signs(b, penalty)
    free, push, previous, rate = signs.nonzero()[0], signs * lasso, np.inf, 1.0
    for steps in range(1, _MOST_STEPS):
        mean = loss.mean(loss.with_offset(b @ z))
        slope = z @ (loss.weights * (loss.y - mean)) - push - ridge * b
        if is_new := rate > _SLOW:
            curvature = Factored(z, loss.curvatures(mean))
        # The slopes at rest are as unsettled as the free ones, so a gain smaller than those is still in doubt.
        gains = np.abs(slope)
        doubt = gains[free].max(initial=0.0)
        gains -= lasso
        gains[free] = -np.inf
        if (best := gains.max()) > doubt:
            entering = (gains > doubt).nonzero()[0]
            if len(entering) > 10 + len(free) // 2:
                return None
            signs[entering] = np.sign(slope[entering])
            push, free, is_new, previous = signs * lasso, signs.nonzero()[0], True, np.inf
            slope[entering] -= push[entering]
        while True:
            if is_new:
                solve = curvature.solver(free, ridge[free])
            step = solve(pull := slope[free])
            target = b[free] + step
            if not len(leaving := free[target * push[free] < 0]):
                break
            slope += z @ (b[leaving] @ z[leaving] * curvature.weights)
            b[leaving] = signs[leaving] = push[leaving] = 0.0
            free, is_new, previous, best = signs.nonzero()[0], True, np.inf, np.inf
        b[free], size = target, float(step @ pull)
        rate = size / previous
        is_foreseen = best < -2 * doubt and rate and size * max(4 * rate, _FAST) <= tolerance
        if is_foreseen or (size <= tolerance and best <= doubt):
            tangent = np.zeros(len(b))
            tangent[free] = solve((signs * penalty.lasso + b * penalty.ridge)[free])
            return b, tangent, steps
        if not rate < 1:
            return None
        previous = size or np.inf
    return None
