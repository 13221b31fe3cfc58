"""Iteratively reweighted least squares, with R's starting values and stopping rule."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from npformula.conditions import FitError
from npformula.core.arrays import Floats, one_blas_thread
from npformula.core.families import Family
from npformula.core.least_squares import LeastSquares, least_squares, linear_predictor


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
    iterations: int
    converged: bool
    halved: bool  # the last step left the family's range and was cut back

    @property
    def rank(self) -> int:
        return self.solution.rank


def irls(
    x: Floats,
    y: Floats,
    family: Family,
    weights: Floats | None = None,
    offset: Floats | None = None,
    *,
    start: Floats | None = None,
    starting_mean: Floats | None = None,
    control: Control = Control(),
) -> IrlsEstimate:
    """Minimise the family's deviance over ``link(mean) = x @ coefficients + offset``."""
    link = family.link

    def evaluate(predictor: Floats) -> tuple[Floats, float]:
        """Return the means and the deviance, which is NaN outside the family's range."""
        mean = link.mean(predictor)
        return mean, family.deviance(y, mean, weights) if link.admits(predictor) and family.admits(mean) else math.nan

    with np.errstate(all="ignore"), one_blas_thread(x.size):
        coefficients = start
        if start is not None:
            predictor = linear_predictor(x, start, offset)
        else:
            predictor = link.predictor(family.starting_mean(y, weights) if starting_mean is None else starting_mean)
        mean, deviance = evaluate(predictor)
        if not (math.isfinite(deviance) and np.isfinite(predictor).all()):
            raise FitError(f"cannot find valid starting values for the {link.name} link; give some with start=")

        iterations, converged, halvings = 0, False, 0
        while not converged and iterations < control.maxit:
            iterations += 1
            previous, previous_deviance = coefficients, deviance
            if iterations == 1 or not family.is_least_squares:
                response, working_weights = _working_problem(y, family, weights, predictor, mean)
                solution = least_squares(x, response if offset is None else response - offset, working_weights)
                coefficients, halvings = solution.coefficients, 0
                while True:
                    predictor = linear_predictor(x, coefficients, offset)
                    mean, deviance = evaluate(predictor)
                    if math.isfinite(deviance):
                        break
                    if previous is None or halvings >= control.maxit:
                        raise FitError(
                            f"no valid set of coefficients has been found: the {link.name} link takes the means "
                            f"outside the range of the {family.name} family; give starting values with start="
                        )
                    coefficients, halvings = (coefficients + np.nan_to_num(previous)) / 2, halvings + 1
            converged = abs(deviance - previous_deviance) < control.epsilon * (abs(deviance) + 0.1)
    assert coefficients is not None
    return IrlsEstimate(
        coefficients, predictor, mean, deviance, solution, working_weights, iterations, converged, halvings > 0
    )


def _working_problem(
    y: Floats, family: Family, weights: Floats | None, predictor: Floats, mean: Floats
) -> tuple[Floats, Floats | None]:
    """Return the response and weights of the least-squares problem that approximates the model here."""
    if family.is_least_squares:
        return y, weights
    slope = family.link.slope(predictor)
    working_weights = slope * slope / family.variance(mean)
    return predictor + (y - mean) / slope, working_weights if weights is None else weights * working_weights
