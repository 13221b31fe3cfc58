"""The variable-metric minimiser of Nash, Compact Numerical Methods for Computers (2nd edition), algorithm 21.

R's ``optim(method="BFGS")`` is that algorithm, so from the same start this one stops at the same point.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from npformula.conditions import FitError
from npformula.core.arrays import Floats
from npformula.core.newton import Evaluation, Objective

_STEP_REDUCTION = 0.2
_SUFFICIENT_SHARE = 1e-4  # of the fall that the slope promises
_COMPARISON_OFFSET = 10.0  # a step that is lost when added to this is no step


@dataclass(frozen=True, repr=False, eq=False)
class Stop:
    point: Floats
    value: float
    iterations: int
    converged: bool


Minimiser = Callable[[Objective, Floats], Stop]


def variable_metric(
    objective: Objective,
    start: Floats,
    *,
    reltol: float,
    abstol: float = -math.inf,
    maxit: int = 100,
    report: Callable[[int, float], None] | None = None,
) -> Stop:
    """Minimise `objective` until not even steepest descent lowers it by `reltol` of itself, or it is below `abstol`.

    `report` is told the iteration's number and the value, first with number 0 and then after each line search.
    """
    with np.errstate(all="ignore"):
        point, here = start, objective(start, False)
        if not math.isfinite(here.value):
            raise FitError("the likelihood is zero at the starting values; give others with start=")
        value, gradient, iterations = here.value, here.gradient, 1
        report = report or (lambda iteration, value: None)
        report(0, value)
        updates = 0  # since the metric was last the identity
        while True:
            if not updates:
                inverse = np.eye(len(point))
            direction = -inverse @ gradient
            slope, progress = float(direction @ gradient), False
            if slope < 0 and (found := _search(objective, point, value, direction, slope)):
                (step, there), before = found, value
                point, value = point + step, there.value
                progress = value > abstol and abs(value - before) > reltol * (abs(before) + reltol)
            finished = not (progress or updates)
            if progress:
                change, gradient, iterations = there.gradient - gradient, there.gradient, iterations + 1
                progress = bool(step @ change > 0)
                inverse = _updated_inverse(inverse, step, change)
            updates = updates + 1 if progress and updates < 2 * len(point) else 0
            report(iterations, value)
            if finished or iterations >= maxit:
                return Stop(point, value, iterations, iterations < maxit)


def _updated_inverse(inverse: Floats, step: Floats, change: Floats) -> Floats:
    """Return the BFGS update of an inverse Hessian, given a step and the change that it made in the gradient."""
    curvature, image = step @ change, inverse @ change
    crossed = np.outer(image, step)
    return inverse + ((1 + image @ change / curvature) * np.outer(step, step) - crossed - crossed.T) / curvature


def _search(
    objective: Objective, point: Floats, value: float, direction: Floats, slope: float
) -> tuple[Floats, Evaluation] | None:
    """Shorten a whole step until it lowers the value enough; None if by then it no longer moves the point."""
    length = 1.0
    while (_COMPARISON_OFFSET + (point + length * direction) != _COMPARISON_OFFSET + point).any():
        there = objective(point + length * direction, False)
        if there.value <= value + slope * length * _SUFFICIENT_SHARE:
            return length * direction, there
        length *= _STEP_REDUCTION
    return None
