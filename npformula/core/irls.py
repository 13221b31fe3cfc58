"""Iteratively reweighted least squares, with R's starting values and stopping rule."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from npformula.conditions import FitError
from npformula.core.arrays import Floats, one_blas_thread, row_blocks
from npformula.core.families import Family
from npformula.core.grouped import DesignMatrix
from npformula.core.least_squares import LeastSquares, least_squares, linear_predictor

_TEMPORARIES = 6  # about how many vectors a family's arithmetic has in use at once


@dataclass(frozen=True)
class Control:
    """When IRLS stops: once the deviance changes by less than `epsilon` of itself, or after `maxit` iterations."""

    epsilon: float = 1e-8
    maxit: int = 25


@dataclass(frozen=True)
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
    iteration's number and deviance.
    """
    problem, link = _Problem(y, family, weights, offset), family.link
    with np.errstate(all="ignore"), one_blas_thread(x.size):
        coefficients = start
        if starting_mean is None and start is not None:
            predictor = linear_predictor(x, start, offset)
        else:
            predictor = link.predictor(family.starting_mean(y, weights) if starting_mean is None else starting_mean)
        mean, deviance = problem.evaluate(predictor)
        if not (math.isfinite(deviance) and np.isfinite(predictor).all()):
            raise FitError(f"cannot find valid starting values for the {link.name} link; give some with start=")

        iterations, converged, halved = 0, False, False
        while not converged and iterations < control.maxit:
            iterations += 1
            previous, previous_deviance = coefficients, deviance
            if iterations == 1 or not family.is_least_squares:
                response, working_weights = problem.linearised(predictor, mean)
                solution = least_squares(x, response, working_weights)
                coefficients = solution.coefficients
                for halvings in range(control.maxit + 1):
                    predictor = linear_predictor(x, coefficients, offset)
                    mean, deviance = problem.evaluate(predictor)
                    if math.isfinite(deviance):
                        break
                    if previous is None or halvings == control.maxit:
                        raise FitError(
                            f"no valid set of coefficients has been found: the {link.name} link takes the means "
                            f"outside the range of the {family.name} family; give starting values with start="
                        )
                    coefficients = (coefficients + np.nan_to_num(previous)) / 2
                halved = halvings > 0
            if report is not None:
                report(iterations, deviance)
            converged = abs(deviance - previous_deviance) < control.epsilon * (abs(deviance) + 0.1)
    assert coefficients is not None
    step = None if previous is None else coefficients - np.where(np.isnan(previous), 0.0, previous)
    return IrlsEstimate(
        coefficients, predictor, mean, deviance, solution, working_weights, step, iterations, converged, halved
    )


class _Problem:
    """The family's arithmetic, done on blocks of rows so that its temporaries stay in cache."""

    def __init__(self, y: Floats, family: Family, weights: Floats | None, offset: Floats | None) -> None:
        self.y, self.family, self.weights, self.offset = y, family, weights, offset
        self.blocks = row_blocks(len(y), _TEMPORARIES)

    def evaluate(self, predictor: Floats) -> tuple[Floats, float]:
        """Return the means and the deviance, which is NaN outside the family's range."""
        family, mean, deviance = self.family, np.empty(len(predictor)), 0.0
        for rows in self.blocks:
            mean[rows] = means = family.link.mean(predictor[rows])
            if not (family.link.admits(predictor[rows]) and family.admits(means)):
                return mean, math.nan
            deviance += family.deviance(self.y[rows], means, None if self.weights is None else self.weights[rows])
        return mean, deviance

    def linearised(self, predictor: Floats, mean: Floats) -> tuple[Floats, Floats | None]:
        """Return the response and weights of the least-squares problem that approximates the model here."""
        if self.family.is_least_squares:
            return self.y if self.offset is None else self.y - self.offset, self.weights
        response, weights = np.empty(len(mean)), np.empty(len(mean))
        for rows in self.blocks:
            slope = self.family.link.slope(predictor[rows])
            np.divide(slope * slope, self.family.variance(mean[rows]), out=weights[rows])
            np.add(predictor[rows], (self.y[rows] - mean[rows]) / slope, out=response[rows])
        if self.offset is not None:
            response -= self.offset
        if self.weights is not None:
            weights *= self.weights
        return response, weights
