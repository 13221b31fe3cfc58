"""The path of a loss that is not quadratic, by proximal Newton steps."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from npformula.core.arrays import Floats
from npformula.core.shrinkage.quadratic import Curvature, Gram, Penalty, Stretch, minimise, starting_signs
from npformula.core.shrinkage.rows import Rows

_SLOW_CONTRACTION = 3e-3  # of squared steps: beyond it, a fresh Hessian pays
_NEAR = 1e-3  # a drift within which a Hessian, already factorised, serves again
_WORST_ROW = 10  # its squared change, as a multiple of the mean
_MOST_STEPS = 200
_REMEMBERED = 5  # solutions from which the next is extrapolated


class Stalled(Exception):
    """Newton's method did not converge."""


def trace_newton(rows: Rows, penalty: Penalty, lambdas: Floats, start: Floats, tolerance: float) -> Iterator[Stretch]:
    """Trace a loss of ``b @ z``, leaving an error below `tolerance` in each objective.

    While the face stays the same the path is smooth, and extrapolating it leaves a single step to take.
    """
    model = _LocalModel(rows, penalty, start)
    b, signs = start, starting_signs(start, penalty)
    knots: list[float] = []
    solutions: list[Floats] = []
    for lambda_ in lambdas.tolist():
        if len(knots) > 2:
            guess = _extrapolate(knots, solutions, lambda_)
            if penalty.limits is not None:
                guess = np.where(signs, guess.clip(*penalty.limits), b)
            if not np.count_nonzero(guess * signs * penalty.lasso < 0) and model.move_to(guess, lambda_):
                b = guess
        face, solves, previous = signs.tobytes(), 0, 0.0
        for _ in range(_MOST_STEPS):
            found = minimise(model.curvature, model.linear, penalty, lambda_, b, signs)
            b, signs, solves = found.coefficients, found.signs, solves + found.solves
            step = b - model.b
            size = float(step.dot(model.slope - found.slope))
            # What a step leaves undone is about its size times the rate at which the steps are shrinking.
            rate = size / previous if previous else _SLOW_CONTRACTION
            if size * min(1.0, model.drift(b, found.slope) if model.is_fresh else max(rate, 1e-6)) <= tolerance:
                break
            while not model.move_to(b, lambda_, refresh=rate > _SLOW_CONTRACTION):
                step = step / 2
                b, rate = model.b + step, 1.0
                signs = starting_signs(b, penalty)
            previous = size
        else:
            raise Stalled
        if face != signs.tobytes() or lambda_ in knots:
            knots, solutions = [], []
        knots, solutions = [*knots[1 - _REMEMBERED :], lambda_], [*solutions[1 - _REMEMBERED :], b]
        yield Stretch(b[None], np.array([model.value - step.dot(model.slope + found.slope) / 2]), solves)


class _LocalModel:
    """The quadratic that matches the loss at `b`. A costly Hessian is kept up by BFGS updates between refreshes."""

    def __init__(self, rows: Rows, penalty: Penalty, b: Floats) -> None:
        self.rows, self.penalty, self.b, self.charge = rows, penalty, b, penalty.value(b)
        self.value, mean, self.slope = self.rows.evaluate(b)
        self.is_fresh = True
        self._refresh(b, mean, self.slope)
        self.linear = self.slope + self.curvature.times(b)

    def move_to(self, b: Floats, lambda_: float, *, refresh: bool = False) -> bool:
        """Move to `b`, unless the objective is higher there."""
        value, mean, slope = self.rows.evaluate(b)
        charge = self.penalty.value(b)
        if not value - self.value + lambda_ * (charge - self.charge) <= 1e-12 * (1 + abs(self.value)):
            return False
        self.is_fresh = refresh or self.rows.has_cheap_hessian
        if not self.is_fresh:
            self.curvature = self._updated(b - self.b, self.slope - slope)
        elif refresh or self.drift(b, slope) > _NEAR:
            self._refresh(b, mean, slope)
        self.b, self.value, self.charge, self.slope = b, value, charge, slope
        self.linear = slope + self.curvature.times(b)
        return True

    def drift(self, b: Floats, slope: Floats) -> float:
        """Estimate the largest squared change in a linear predictor since the Hessian was computed, in any units."""
        then, slope_then, total_curvature = self._anchor
        return _WORST_ROW * abs(float((b - then).dot(slope_then - slope))) / total_curvature

    def _refresh(self, b: Floats, mean: Floats, slope: Floats) -> None:
        curvatures = self.rows.loss.curvatures(mean)
        self.curvature, self._anchor = self.rows.hessian(curvatures), (b, slope, float(curvatures.sum()) + 1e-300)

    def _updated(self, step: Floats, change: Floats) -> Curvature:
        assert isinstance(self.curvature, Gram)
        expected = self.curvature.times(step)
        if min(step @ change, step @ expected) < 1e-20:
            return self.curvature
        gained, lost = change / np.sqrt(step @ change), expected / np.sqrt(step @ expected)
        return Gram(self.curvature.matrix + np.array([gained, lost]).T.dot(np.array([gained, -lost])))


def _extrapolate(knots: list[float], solutions: list[Floats], at: float) -> Floats:
    """Return the value of the polynomial through the solutions."""
    shares = [math.prod([(at - other) / (knot - other) for other in knots if other != knot]) for knot in knots]
    return np.dot(shares, solutions)
