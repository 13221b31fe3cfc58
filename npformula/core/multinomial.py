"""The multinomial logit likelihood."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np

from npformula.core.arrays import Floats, one_blas_thread
from npformula.core.grouped import DesignMatrix, GroupedMatrix, column_products, weighted_products
from npformula.core.least_squares import Basis, column_basis, linear_predictor
from npformula.core.newton import Evaluation
from npformula.core.row_sums import NewtonEstimate, RowSum, Transformed
from npformula.core.separation import Separation, newton_separation
from npformula.core.variable_metric import Minimiser

_WIDE = 32  # columns; with fewer, one product over all the classes is quicker than one for each pair


@dataclass(frozen=True, repr=False, eq=False)
class MultinomialLikelihood(RowSum):
    """Minus the log-likelihood, as a function of the coefficients of each class but the first, class by class."""

    shares: Floats  # (n, classes): how each row's weight is spread over the classes
    weights: Floats | None = None
    offset: Floats | None = None  # (n, classes)

    def evaluate(self, point: Floats, curved: bool) -> Evaluation:
        x, counts = self.x, self.shares.T
        coefficients = point.reshape(len(counts) - 1, x.shape[1])
        predictors = (x @ coefficients.T).T if isinstance(x, GroupedMatrix) else coefficients @ x.T
        scores = _scores(predictors, None if self.offset is None else self.offset.T)
        probabilities = np.exp(scores)
        totals = probabilities.sum(axis=0)
        probabilities = expected = probabilities[1:] / totals
        scores -= np.log(totals)
        if self.weights is not None:
            counts, expected = counts * self.weights, expected * self.weights
        gradient = column_products(x, (expected - counts[1:]).T).T
        hessian = self._hessian(probabilities, expected).reshape(point.size, point.size) if curved else np.empty(0)
        return Evaluation(-float(np.einsum("ij,ij->", counts, scores)), gradient.ravel(), hessian)

    def _hessian(self, probabilities: Floats, expected: Floats) -> Floats:
        """Return a block for each pair of classes, given their probabilities, and those times the weights."""
        x, others, columns = self.x, len(probabilities), self.x.shape[1]
        if isinstance(x, GroupedMatrix) or columns > _WIDE:
            hessian = np.empty((others, columns, others, columns))
            for one, other in combinations_with_replacement(range(others), 2):
                spread = 1 - probabilities[one] if one == other else probabilities[other]
                block = weighted_products(x, expected[one] * spread)
                hessian[one, :, other] = hessian[other, :, one] = block if one == other else -block
            return hessian
        rooted = x.T if self.weights is None else x.T * np.sqrt(self.weights)
        flat = (probabilities[:, None, :] * rooted).reshape(others * columns, len(x))
        hessian = -np.dot(flat, flat.T).reshape(others, columns, others, columns)
        hessian[range(others), :, range(others)] += (flat @ rooted.T).reshape(others, columns, columns)
        return hessian


@dataclass(frozen=True, repr=False, eq=False)
class MultinomialEstimate(NewtonEstimate):
    """The coefficients are (classes - 1, p)."""

    @property
    def covariance_root(self) -> Floats:
        """C, with C C' the covariance of the flattened coefficients."""
        by_class = self.minimum.inverse_root.reshape(len(self.coefficients), self.basis.rank, self.rank)
        return (self.basis.root @ by_class).reshape(self.coefficients.size, self.rank)

    def separation(self, x: DesignMatrix, shares: Floats, weights: Floats | None) -> Separation | None:
        """Return the direction in which the estimate is infinite, if there is one."""

        def effect(move: Floats) -> tuple[Floats, Floats]:
            direction = self._by_column(move)
            changes = np.column_stack([np.zeros(len(x)), linear_predictor(x, direction)])
            gains = np.where(shares > 0, changes, np.inf).min(axis=1, keepdims=True) - changes
            return direction, gains if weights is None else np.where(weights[:, None] > 0, gains, 0.0)

        return newton_separation(self.minimum, effect)

    def _by_column(self, move: Floats) -> Floats:
        return self.basis.root @ move.reshape(len(self.coefficients), -1).T


def fit_multinomial(
    x: DesignMatrix,
    shares: Floats,
    weights: Floats | None = None,
    offset: Floats | None = None,
    *,
    start: Floats | None = None,
    maxit: int = 100,
) -> MultinomialEstimate:
    """Maximise the likelihood in an orthonormal basis of `x`, so that no column's units or origin matter."""
    with one_blas_thread(x.size):
        basis, others = column_basis(x, weights), shares.shape[1] - 1
        point = np.zeros(others * basis.rank)
        if start is not None:
            point = basis.coordinates(start.reshape(others, -1).T).T.ravel()
        z, transform = basis.factored(x, weights)
        likelihood = Transformed(MultinomialLikelihood(z, shares, weights, offset), transform, others)
        at_zero = (np.eye(others) - 1 / (others + 1)) / (others + 1) if start is None else None
        minimum = likelihood.minimum(point, warm=start is not None, maxit=maxit, curvature=at_zero)
    coefficients = basis.mark_aliased(basis.root @ minimum.point.reshape(others, basis.rank).T).T
    return MultinomialEstimate(coefficients, basis, minimum)


def fit_multinomial_as_given(
    likelihood: MultinomialLikelihood, basis: Basis, minimise: Minimiser
) -> MultinomialEstimate:
    """Return the estimate at which `minimise` stops, from zero and on the design's own scale, with its Hessian."""
    x, others = likelihood.x, likelihood.shares.shape[1] - 1
    with one_blas_thread(x.size):
        stop = minimise(likelihood.on_columns(basis.kept), np.zeros(others * basis.rank))
    start = np.zeros((others, x.shape[1]))
    start[:, basis.kept] = stop.point.reshape(others, -1)
    there = fit_multinomial(x, likelihood.shares, likelihood.weights, likelihood.offset, start=start, maxit=0)
    minimum = replace(there.minimum, iterations=stop.iterations, converged=stop.converged)
    return MultinomialEstimate(basis.mark_aliased(start.T).T, there.basis, minimum)


def class_probabilities(predictors: Floats, offset: Floats | None = None) -> Floats:
    """Turn (n, classes - 1) log odds against the first class into (n, classes) probabilities."""
    odds = np.exp(_scores(predictors.T, None if offset is None else offset.T))
    odds /= odds.sum(axis=0)
    return odds.T


def _scores(predictors: Floats, offset: Floats | None) -> Floats:
    """Return the (classes, n) log odds against each row's most probable class."""
    scores = np.zeros((len(predictors) + 1, predictors.shape[1]))
    scores[1:] = predictors
    if offset is not None:
        scores += offset
    scores -= scores.max(axis=0)
    return scores
