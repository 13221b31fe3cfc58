"""Iteratively reweighted least squares, with R's starting values and stopping rule."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from npformula.conditions import FitError
from npformula.core.arrays import Floats, map_chunks, one_blas_thread, weighted_mean
from npformula.core.conjugate_gradients import coefficients_by, is_worth_trying
from npformula.core.families import Family
from npformula.core.grouped import DesignMatrix
from npformula.core.least_squares import Basis, LeastSquares, Reweighter, least_squares, linear_predictor, zero_aliased

_OVERSHOOT = 1e-5  # of the deviance; far more than the wobble of a converged iteration
_TINY_DEVIANCE = 1e-4
_MOST_HALVINGS = 60
_TEMPORARIES = 10  # about how many vectors a family's arithmetic makes


@dataclass(frozen=True)
class Control:
    """When IRLS stops: once the deviance changes by less than `epsilon` of itself, or after `maxit` iterations."""

    epsilon: float = 1e-8
    maxit: int = 25


@dataclass(frozen=True, repr=False, eq=False)
class IrlsEstimate:
    """Where IRLS stopped. As in R, `solution` and `working_weights` belong to the last step, not to its end point."""

    coefficients: Floats
    predictor: Floats
    mean: Floats
    deviance: float
    solution: LeastSquares
    working_weights: Floats | None
    last_step: Floats | None  # the last change in the coefficients; None if the only step began without any
    iterations: int
    converged: bool
    halved: bool  # the last step left the family's range and was cut back
    last_move: float = math.inf  # at least the most that the last step changed a row's linear predictor

    @property
    def rank(self) -> int:
        return self.solution.rank


def irls(
    x: DesignMatrix,
    y: Floats,
    family: Family,
    weights: Floats | None = None,
    offset: Floats | None = None,
    *,
    start: Floats | None = None,
    starting_mean: Floats | None = None,
    control: Control = Control(),
    report: Callable[[int, float], None] | None = None,
) -> IrlsEstimate:
    """Minimise the family's deviance over ``link(mean) = x @ coefficients + offset``.

    It sets out from `starting_mean`, else from `start`, else from the family's own guess. `report` is told each
    iteration's number and deviance. R's steps can overshoot, and then end above a deviance that they had passed; in
    that case the iteration is run again, halving any step that raises the deviance.
    """
    problem = WorkingProblem(x, y, family, weights, offset)
    with np.errstate(all="ignore"), one_blas_thread(x.size):
        first = problem.first(start, starting_mean)
        estimate, lowest = _iterate(problem, first, control, report, descending=False)
        if estimate.deviance > lowest + _OVERSHOOT * (abs(lowest) + 0.1):
            estimate, _ = _iterate(problem, first, control, report, descending=True)
    return estimate


@dataclass(frozen=True, repr=False, eq=False)
class Point:
    coefficients: Floats | None  # None for starting means, which need not be of the model's form
    predictor: Floats
    mean: Floats
    deviance: float  # NaN outside the family's range

    @property
    def is_valid(self) -> bool:
        return math.isfinite(self.deviance) and bool(np.isfinite(self.predictor).all())


def _iterate(
    problem: WorkingProblem,
    here: Point,
    control: Control,
    report: Callable[[int, float], None] | None,
    descending: bool,
) -> tuple[IrlsEstimate, float]:
    """Return where the iteration stops, and the lowest deviance that it met."""
    first = here
    family, lowest = problem.family, math.inf if here.coefficients is None else here.deviance
    solution: LeastSquares | None = None
    for iteration in range(1, control.maxit + 1):
        before = here
        if iteration == 1 or not family.is_least_squares:
            response, weights = problem.linearised(before)
            # The last step needs its own cross-products, which give the standard errors.
            if solution and not descending and iteration < control.maxit:
                least_fall = 1.1 * control.epsilon * (abs(before.deviance) + 0.1)
                here = problem.step_by(solution.basis, before, response, weights, least_fall)
            if here is before:
                solution = problem.solved(before, response, weights, anew=solution is None)
                here = problem.at(solution.coefficients)
            ceiling = lowest + 1e-12 * abs(lowest) if descending else math.inf
            left_range = not math.isfinite(here.deviance)
            if left_range or here.deviance > ceiling:
                here = _halved(problem, here, problem.constant() if before.coefficients is None else before, ceiling)
        if report is not None:
            report(iteration, here.deviance)
        lowest = min(lowest, here.deviance)
        if converged := deviance_change(problem, first, before.deviance, here.deviance) < control.epsilon:
            break
    assert here.coefficients is not None and solution is not None
    step = None if before.coefficients is None else here.coefficients - zero_aliased(before.coefficients)
    moves = here.predictor - before.predictor
    progress = (iteration if problem.x.shape[1] else 0, converged, left_range, float(max(moves.max(), -moves.min())))
    ending = (here.coefficients, here.predictor, here.mean, here.deviance)
    return IrlsEstimate(*ending, solution, weights, step, *progress), lowest


def deviance_change(problem: WorkingProblem, first: Point, before: float, deviance: float) -> float:
    """Return R's relative change, whose floor of 0.1 would stop IRLS at once if every deviance were tiny."""
    floor = 0.1
    if abs(deviance) < _TINY_DEVIANCE:
        # The deviance of a fit that is wrong by the size of the means themselves; a near-exact fit is far below it.
        sizes = np.square(first.mean) / problem.family.variance(first.mean)
        unit = float(sizes.sum() if problem.weights is None else sizes @ problem.weights)
        floor = floor if unit > floor else _TINY_DEVIANCE * unit
    return abs(deviance - before) / (abs(deviance) + floor or 1.0)


def _halved(problem: WorkingProblem, trial: Point, origin: Point, ceiling: float) -> Point:
    """Go back towards `origin` until the deviance is finite and no higher than `ceiling`."""
    assert trial.coefficients is not None and origin.coefficients is not None
    coefficients = trial.coefficients
    for _ in range(_MOST_HALVINGS if origin.is_valid else 0):
        coefficients = (coefficients + zero_aliased(origin.coefficients)) / 2
        trial = problem.at(coefficients)
        if math.isfinite(trial.deviance) and trial.deviance <= ceiling:
            return trial
    if origin.is_valid:
        return origin
    raise FitError(
        f"no valid set of coefficients has been found: the {problem.family.link.name} link takes the means "
        f"outside the range of the {problem.family.name} family; give starting values with start="
    )


class WorkingProblem:
    """The family's arithmetic, done on blocks of rows so that its temporaries stay in cache."""

    def __init__(
        self, x: DesignMatrix, y: Floats, family: Family, weights: Floats | None, offset: Floats | None
    ) -> None:
        self.x, self.y, self.family, self.weights, self.offset = x, y, family, weights, offset
        self._reweighter: Reweighter | None = None

    def first(self, start: Floats | None, starting_mean: Floats | None) -> Point:
        """Return the point to set out from."""
        link = self.family.link
        if starting_mean is None and start is not None:
            first = self.at(start)
        else:
            mean = self.family.starting_mean(self.y, self.weights) if starting_mean is None else starting_mean
            first = self.evaluate(None, link.predictor(mean))
            if starting_mean is None and not first.is_valid:
                first = self.constant()
        if not first.is_valid:
            raise FitError(f"cannot find valid starting values for the {link.name} link; give some with start=")
        return first

    def at(self, coefficients: Floats) -> Point:
        return self.evaluate(coefficients, linear_predictor(self.x, coefficients, self.offset))

    def solved(self, here: Point, response: Floats, weights: Floats | None, *, anew: bool) -> LeastSquares:
        """Solve the `linearised` problem; unless `anew`, by way of an earlier solution if that is quicker."""
        if self._reweighter and not anew:
            assert here.coefficients is not None and weights is not None
            if found := self._reweighter.moved(here.coefficients, self._residuals(here, response), weights):
                return found
        found = least_squares(self.x, response, weights)
        self._reweighter = None if self.family.is_least_squares else Reweighter.of(self.x, found.basis)
        return found

    def _residuals(self, here: Point, response: Floats) -> Floats:
        return response - here.predictor if self.offset is None else response + self.offset - here.predictor

    def step_by(self, basis: Basis, here: Point, response: Floats, weights: Floats | None, least_fall: float) -> Point:
        """Solve the `linearised` problem with an earlier step's basis; stay unless that gains `least_fall` quickly."""
        # Under other links a rough step would still show in the last digits.
        if not (
            isinstance(self.x, np.ndarray) and is_worth_trying(self.x, basis) and self.family.converges_quadratically
        ):
            return here
        assert here.coefficients is not None and weights is not None
        step = coefficients_by(basis, self.x, self._residuals(here, response), weights, least_fall)
        there = here if step is None else self.at(here.coefficients + step)
        return there if there.deviance < here.deviance - least_fall else here

    def constant(self) -> Point:
        """Return the point whose means are as near as can be to the response's mean, to fall back on."""
        level = self.family.link.predictor(np.full(len(self.y), weighted_mean(self.y, self.weights)))
        target = np.nan_to_num(level, posinf=0.0, neginf=0.0) - (0.0 if self.offset is None else self.offset)
        return self.at(least_squares(self.x, target, self.weights).coefficients)

    def evaluate(self, coefficients: Floats | None, predictor: Floats) -> Point:
        family, mean = self.family, np.empty(len(predictor))

        def deviance(rows: slice) -> float:
            mean[rows] = means = family.link.mean(predictor[rows])
            if not (family.link.admits(predictor[rows]) and family.admits(means)):
                return math.nan
            return family.deviance(self.y[rows], means, None if self.weights is None else self.weights[rows])

        return Point(coefficients, predictor, mean, sum(map_chunks(deviance, len(mean), _TEMPORARIES)))

    def linearised(self, here: Point) -> tuple[Floats, Floats | None]:
        """Return the response and weights of the least-squares problem that approximates the model here."""
        if self.family.is_least_squares:
            return self.y if self.offset is None else self.y - self.offset, self.weights
        predictor, mean = here.predictor, here.mean
        response, weights = np.empty(len(mean)), np.empty(len(mean))

        def fill(rows: slice) -> None:
            slope = self.family.link.slope(predictor[rows])
            np.divide(slope * slope, self.family.variance(mean[rows]), out=weights[rows])
            np.add(predictor[rows], (self.y[rows] - mean[rows]) / slope, out=response[rows])
            if self.offset is not None:
                response[rows] -= self.offset[rows]
            if self.weights is not None:
                weights[rows] *= self.weights[rows]

        map_chunks(fill, len(mean), _TEMPORARIES)
        return response, weights
