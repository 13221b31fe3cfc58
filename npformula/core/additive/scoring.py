"""Local scoring: iteratively reweighted backfitting."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from npformula.conditions import FitError
from npformula.core.additive.terms import Curve, Smoother, Term
from npformula.core.arrays import Floats, one_blas_thread
from npformula.core.irls import Control, IrlsEstimate, WorkingProblem, deviance_change
from npformula.core.least_squares import column_basis, least_squares, linear_predictor

_MEMORY = 8  # the past sweeps from which the next starting point is extrapolated
_HALVINGS = 30


@dataclass(frozen=True)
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
            white = column_basis(x, given_weights).whiten(x)
            curves, count, settled = backfit(white, current, response, weights, smooths, tolerance, backfitting.maxit)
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


def backfit(
    white: Floats,
    smoothers: Sequence[Smoother],
    response: Floats,
    weights: Floats,
    start: Floats,
    tolerance: float,
    maxit: int,
) -> tuple[list[Curve], int, bool]:
    """Smooth each term's partial residuals in turn until the curves settle; also return the sweeps, and if they did.

    `white` is an orthonormal basis for the parametric part. Anderson's extrapolation picks each sweep's start, so that
    closely related predictors take tens of sweeps, not hundreds.
    """
    roots, smooths = np.sqrt(weights), start
    response = response - white @ ((weights * response) @ white)
    floor = 1e-13 * np.linalg.norm(roots * response)
    results: list[Floats] = []
    changes: list[Floats] = []
    products = np.empty((0, 0))
    for sweep in range(1, maxit + 1):
        residuals = response - smooths.sum(axis=0)
        residuals -= white @ ((weights * residuals) @ white)
        curves = []
        for smoother, old in zip(smoothers, smooths, strict=True):
            residuals += old
            curves.append(smoother.curve(residuals))
            residuals -= curves[-1].fitted
        result = np.array([curve.fitted for curve in curves])
        change = ((result - smooths) * roots).ravel()
        if np.linalg.norm(change) <= tolerance * np.linalg.norm(result * roots) + floor:
            return curves, sweep, True
        results, changes = [*results[1 - _MEMORY :], result], [*changes[1 - _MEMORY :], change]
        products = np.pad(products[1 - _MEMORY :, 1 - _MEMORY :], (0, 1))
        products[-1] = products[:, -1] = [change @ earlier for earlier in changes]
        sizes = np.sqrt(products.diagonal())
        shares = np.linalg.solve(products / sizes / sizes[:, None] + 1e-12 * np.eye(len(sizes)), 1 / sizes) / sizes
        smooths = np.zeros(result.shape)
        for share, earlier in zip(shares / shares.sum(), results, strict=True):
            smooths += share * earlier
    return curves, maxit, False
