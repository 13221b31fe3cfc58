"""Newton's method for the likelihoods that IRLS does not cover."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import scipy

from npformula.conditions import FitError
from npformula.core.arrays import Floats


@dataclass(frozen=True)
class Evaluation:
    """An objective and its exact derivatives at a point. Outside its domain the value is not finite."""

    value: float
    gradient: Floats
    hessian: Floats  # empty unless asked for


Objective = Callable[[Floats, bool], Evaluation]  # takes a point, and whether the Hessian is wanted


class RowSum(Protocol):
    """An objective that is a sum over the rows of a design."""

    def __call__(self, point: Floats, curved: bool = True) -> Evaluation: ...

    def on_every(self, stride: int) -> RowSum:
        """Return the sum over every `stride`-th row."""


# A pilot of this many rows for each parameter, and at least so many rows, has the Hessian to about a tenth.
_PILOT_ROWS_EACH, _PILOT_ROWS = 60, 2000
# A few hundredths of the usual curvature in an orthonormal basis: it holds what the pilot's rows leave loose.
_PILOT_RIDGE = 0.004
_MOST_SETBACKS = 8


@dataclass(frozen=True)
class Minimum:
    point: Floats
    value: float
    inverse_root: Floats  # times its transpose, the inverse of the Hessian
    next_step: Floats  # stays long, however far one goes, along a direction in which the minimum is at infinity
    iterations: int
    converged: bool


def newton(objective: Objective, start: Floats, *, tolerance: float = 1e-16, maxit: int = 100) -> Minimum:
    """Minimise `objective`, halving any step that fails to lower it.

    It stops when the fall that the next step promises is below `tolerance`, or lost in the rounding of the gradient.
    For minus a log-likelihood that fall is half the squared distance to the estimate, in standard errors.
    """
    with np.errstate(all="ignore"):
        point, here = start, objective(start, True)
        if not math.isfinite(here.value):
            raise FitError("the likelihood is zero at the starting values; give others with start=")
        iterations, last_fall = 0, math.inf
        while True:
            root = inverse_root(here.hessian)
            scaled_gradient = root.T @ here.gradient
            step, fall = -root @ scaled_gradient, 0.5 * float(scaled_gradient @ scaled_gradient)
            rounding = _rounding(here.value)
            # Near a finite minimum each fall is about the square of the last; otherwise there is no more to gain.
            converged = fall < tolerance or 0.1 * last_fall < fall < 1e3 * rounding
            moved = (
                None if converged or iterations == maxit else _descend(objective, point, step, here.value + rounding)
            )
            if moved is None:
                return Minimum(point, here.value, root, step, iterations, converged)
            (point, here), iterations, last_fall = moved, iterations + 1, fall


@dataclass(frozen=True)
class Transformed:
    """A sum over rows, as a function of coordinates that `transform` takes to its own parameters."""

    objective: RowSum
    transform: Floats

    def __call__(self, point: Floats, curved: bool = True) -> Evaluation:
        here, transform = self.objective(self.transform @ point, curved), self.transform
        hessian = transform.T @ here.hessian @ transform if curved else here.hessian
        return Evaluation(here.value, here.gradient @ transform, hessian)

    def on_every(self, stride: int) -> Transformed:
        return Transformed(self.objective.on_every(stride), self.transform)


def approach(objective: RowSum, rows: int, start: Floats, warm: bool) -> Floats:
    """Come as near the minimum of a sum over many rows as can be done without its Hessian, which costs the most.

    A pilot sums over only some of the rows. Its minimum is the first point, unless the start is `warm`,
    and its Hessian is the first metric. Whatever goes wrong here, `newton` is left to mend.
    """
    stride = rows // max(_PILOT_ROWS, _PILOT_ROWS_EACH * len(start))
    if stride < 3 or not len(start):
        return start
    # A prime stride is the least likely to fall in step with a pattern in the rows.
    stride = next(k for k in range(stride, 1, -1) if all(k % d for d in range(2, math.isqrt(k) + 1)))
    few, ridge = objective.on_every(stride), _PILOT_RIDGE / stride

    def held(point: Floats, curved: bool) -> Evaluation:
        here, away = few(point, True), point - start
        value = here.value + ridge / 2 * float(away @ away)
        return Evaluation(value, here.gradient + ridge * away, here.hessian + ridge * np.eye(len(start)))

    with np.errstate(all="ignore"):
        try:
            pilot = newton(held, start, tolerance=0.1, maxit=0 if warm else 8)
        except FitError:
            return start
        point, inverse = pilot.point, pilot.inverse_root @ pilot.inverse_root.T / stride
        here, last_fall, setbacks = objective(point, False), math.inf, 0
        if not math.isfinite(here.value):
            return start
        while setbacks < _MOST_SETBACKS:
            step = -inverse @ here.gradient
            fall = -0.5 * float(step @ here.gradient)
            if not fall > 1e-17:
                break
            there = objective(point + step, False)
            if step @ (there.gradient - here.gradient) > 0:
                inverse = updated_inverse(inverse, step, there.gradient - here.gradient)
            is_lower = there.value <= here.value + _rounding(here.value)
            setbacks, last_fall = setbacks + (not is_lower or fall > 0.5 * last_fall), fall
            if is_lower:
                point, here = point + step, there
    return point


def updated_inverse(inverse: Floats, step: Floats, change: Floats) -> Floats:
    """Return the BFGS update of an inverse Hessian, given a step and the change that it made in the gradient."""
    curvature, image = step @ change, inverse @ change
    crossed = np.outer(image, step)
    return inverse + ((1 + image @ change / curvature) * np.outer(step, step) - crossed - crossed.T) / curvature


def inverse_root(hessian: Floats) -> Floats:
    """Return C with C C' the inverse Hessian; if that is not positive definite, of a near matrix that is."""
    if not hessian.size:
        return hessian
    scale = np.sqrt(np.abs(hessian.diagonal()))
    scale[scale == 0] = 1.0
    balanced = hessian / scale / scale[:, None]
    factor, failed = scipy.linalg.lapack.dpotrf(balanced)
    if not failed:
        return np.asarray(scipy.linalg.lapack.dtrtri(factor)[0] / scale[:, None])
    curvatures, directions = np.linalg.eigh(balanced)
    return np.asarray(directions / np.sqrt(np.maximum(np.abs(curvatures), 1e-14)) / scale[:, None])


def _rounding(value: float) -> float:
    return 1e-13 * (abs(value) + 1)


def _descend(objective: Objective, point: Floats, step: Floats, ceiling: float) -> tuple[Floats, Evaluation] | None:
    for halvings in range(60):
        trial = point + step * 0.5**halvings
        there = objective(trial, not halvings)
        if there.value <= ceiling:
            return trial, objective(trial, True) if halvings else there
    return None
