"""Local scoring: iteratively reweighted backfitting."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from npformula.conditions import FitError
from npformula.core.additive.terms import Curve, Smoother, Term
from npformula.core.arrays import Floats, one_blas_thread
from npformula.core.grouped import DesignMatrix, column_products
from npformula.core.irls import Control, IrlsEstimate, WorkingProblem, deviance_change
from npformula.core.least_squares import Basis, column_basis, least_squares, linear_predictor

_MEMORY = 8  # the past sweeps from which the next starting point is extrapolated
_HALVINGS = 30


@dataclass(frozen=True, repr=False, eq=False)
class AdditiveEstimate:
    """`linear` is the parametric part, but its predictor, mean and deviance are those of the whole model."""

    linear: IrlsEstimate
    curves: list[Curve]
    sweeps: list[int]  # of backfitting, in each iteration
    settled: bool  # the last backfitting converged


def local_scoring(
    terms: Sequence[Term],
    problem: WorkingProblem,
    start: tuple[Floats | None, Floats | None],
    scoring: Control,
    backfitting: Control,
    report: Callable[[int, float], None] | None = None,
) -> AdditiveEstimate:
    """Fit ``link(mean) = x @ coefficients + the terms' curves + offset``, from any `start`ing coefficients or means."""
    x, family, rows = problem.x, problem.family, len(problem.y)
    smoothers: Sequence[Smoother | None] = [None] * len(terms)
    sweeps: list[int] = []
    coefficients: Floats | None = None
    smooths, change = np.zeros((len(terms), rows)), 1.0
    with np.errstate(all="ignore"), one_blas_thread(x.size):
        here = first = problem.first(*start)
        for iteration in range(1, scoring.maxit + 1):
            response, given_weights = problem.linearised(here)
            weights = np.ones(rows) if given_weights is None else given_weights
            current = [term.weighted(weights, last) for term, last in zip(terms, smoothers, strict=True)]
            # While the weights are still moving there is no point in backfitting to the end.
            tolerance = backfitting.epsilon if family.is_least_squares else max(backfitting.epsilon, change / 100)
            plane = projection(x, column_basis(x, given_weights), weights)
            curves, count, settled = backfit(plane, current, response, weights, smooths, tolerance, backfitting.maxit)
            smoothers, smooths, sweeps = current, np.array([curve.fitted for curve in curves]), [*sweeps, count]
            bends, previous = smooths.sum(axis=0), coefficients
            solution = least_squares(x, response - bends, given_weights)
            coefficients, before, halvings = solution.coefficients, here, 0
            here = problem.evaluate(None, linear_predictor(x, coefficients, problem.offset) + bends)
            while not here.is_valid and halvings < _HALVINGS:
                here, halvings = problem.evaluate(None, (here.predictor + before.predictor) / 2), halvings + 1
            if not here.is_valid:
                break
            if report is not None:
                report(iteration, here.deviance)
            change = deviance_change(problem, first, before.deviance, here.deviance)
            if converged := (family.is_least_squares or change < scoring.epsilon) and not halvings:
                break
    if halvings:
        raise FitError(f"the {family.link.name} link takes the means outside the range of the {family.name} family")
    assert coefficients is not None
    step = None if previous is None else coefficients - np.nan_to_num(previous)
    ending = (given_weights, step, iteration, converged, False)
    linear = IrlsEstimate(coefficients, here.predictor, here.mean, here.deviance, solution, *ending)
    return AdditiveEstimate(linear, curves, sweeps, settled)


def projection(x: DesignMatrix, basis: Basis, weights: Floats) -> Callable[[Floats], Floats]:
    """Return the function that fits a vector by weighted least squares on `x`, whose `basis` is given."""
    z, transform = basis.factored(x, weights)
    return lambda values: z @ (transform @ (column_products(z, weights * values) @ transform))


def backfit(
    plane: Callable[[Floats], Floats],
    smoothers: Sequence[Smoother],
    response: Floats,
    weights: Floats,
    start: Floats,
    tolerance: float,
    maxit: int,
) -> tuple[list[Curve], int, bool]:
    """Smooth each term's partial residuals in turn until the curves settle; also return the sweeps, and if they did.

    `plane` is the projection on the parametric part. Anderson's extrapolation picks each sweep's start, so that
    closely related predictors take tens of sweeps, not hundreds.
    """
    roots, smooths = np.sqrt(weights), start.copy()
    response = response - plane(response)
    floor = 1e-13 * np.linalg.norm(roots * response)
    results, changes = np.empty((2, _MEMORY, smooths.size))
    products = np.empty((_MEMORY, _MEMORY))
    for sweep in range(maxit):
        residuals = response - smooths.sum(axis=0)
        residuals -= plane(residuals)
        slot, known, curves = sweep % _MEMORY, min(sweep + 1, _MEMORY), []
        result, change = results[slot].reshape(smooths.shape), changes[slot].reshape(smooths.shape)
        for smoother, old, new in zip(smoothers, smooths, result, strict=True):
            residuals += old
            curves.append(smoother.curve(residuals))
            new[:] = curves[-1].fitted
            residuals -= new
        np.subtract(result, smooths, out=change)
        change *= roots
        products[slot, :known] = products[:known, slot] = changes[:known] @ changes[slot]
        sizes = np.sqrt(products.diagonal()[:known])
        if settled := bool(sizes[slot] <= tolerance * np.linalg.norm(np.multiply(result, roots, out=smooths)) + floor):
            break
        cosines = products[:known, :known] / sizes / sizes[:, None]
        shares = np.linalg.solve(cosines + 1e-12 * np.eye(known), 1 / sizes) / sizes
        np.dot(shares / shares.sum(), results[:known], out=smooths.ravel())
    return curves, sweep + 1, settled
