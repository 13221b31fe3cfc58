"""Newton's method for the likelihoods that IRLS does not cover."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from npformula.conditions import FitError
from npformula.core.arrays import Floats, solve_upper


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """An objective and its exact derivatives at a point. Outside its domain the value is not finite."""

    value: float
    gradient: Floats
    hessian: Floats  # empty unless asked for


Objective = Callable[[Floats, bool], Evaluation]  # takes a point, and whether the Hessian is wanted


@dataclass(frozen=True, repr=False, eq=False)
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
        if not start.size:
            return Minimum(start, here.value, np.empty((0, 0)), start, 0, True)
        iterations, last_fall = 0, math.inf
        while True:
            factor = _cholesky(here.hessian)
            scaled_gradient = solve_upper(factor, here.gradient, transposed=True)
            step, fall = -solve_upper(factor, scaled_gradient), 0.5 * float(scaled_gradient @ scaled_gradient)
            rounding = rounding_of(here.value)
            # Near a finite minimum each fall is about the square of the last; otherwise there is no more to gain.
            converged = fall < tolerance or 0.1 * last_fall < fall < 1e3 * rounding
            moved = (
                None if converged or iterations == maxit else _descend(objective, point, step, here.value + rounding)
            )
            if moved is None:
                return Minimum(point, here.value, _inverted(factor), step, iterations, converged)
            (point, here), iterations, last_fall = moved, iterations + 1, fall


def inverse_root(hessian: Floats) -> Floats:
    """Return C with C C' the inverse Hessian; if that is not positive definite, of a near matrix that is."""
    return _inverted(_cholesky(hessian)) if hessian.size else hessian


def _cholesky(hessian: Floats) -> Floats:
    """Return the upper triangle R with R'R the Hessian or, if that is not positive definite, a near matrix that is."""
    factor, failed = scipy.linalg.lapack.dpotrf(hessian.T)
    if not failed:
        return np.asarray(factor)
    scale = np.sqrt(np.abs(hessian.diagonal()))
    scale[scale == 0] = 1.0
    curvatures, directions = np.linalg.eigh(hessian / scale / scale[:, None])
    root = directions * np.sqrt(np.maximum(np.abs(curvatures), 1e-14))
    return np.asarray(np.linalg.qr(root.T, mode="r") * scale)


def _inverted(factor: Floats) -> Floats:
    return np.asarray(scipy.linalg.lapack.dtrtri(factor)[0])


def rounding_of(value: float) -> float:
    """Return how far rounding alone may move an objective of this size."""
    return 1e-13 * (abs(value) + 1)


def _descend(objective: Objective, point: Floats, step: Floats, ceiling: float) -> tuple[Floats, Evaluation] | None:
    for halvings in range(60):
        trial = point + step * 0.5**halvings
        there = objective(trial, not halvings)
        if there.value <= ceiling:
            return trial, objective(trial, True) if halvings else there
    return None
