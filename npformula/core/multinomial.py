"""The multinomial logit likelihood."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import scipy

from npformula.core.arrays import Floats, one_blas_thread, row_blocks
from npformula.core.grouped import DesignMatrix
from npformula.core.least_squares import Basis, column_basis, linear_predictor
from npformula.core.newton import Evaluation, Minimum, RowSum, Transformed, approach, newton
from npformula.core.separation import Separation, newton_separation
from npformula.core.variable_metric import Minimiser


@dataclass(frozen=True)
class MultinomialLikelihood:
    """Minus the log-likelihood, as a function of the coefficients of each class but the first, class by class."""

    x: Floats  # (n, p)
    shares: Floats  # (n, classes): how each row's weight is spread over the classes
    weights: Floats | None = None
    offset: Floats | None = None  # (n, classes)

    def __call__(self, point: Floats, curved: bool = True) -> Evaluation:
        (rows, columns), others = self.x.shape, self.shares.shape[1] - 1
        coefficients = point.reshape(others, columns)
        value, gradient = 0.0, np.zeros((others, columns))
        hessian = np.zeros((others, columns, others, columns) if curved else 0)
        for block in row_blocks(rows, point.size if curved else columns):
            x, counts = self.x[block].T, self.shares[block].T
            scores = _scores(coefficients @ x, None if self.offset is None else self.offset[block].T)
            probabilities = np.exp(scores)
            totals = probabilities.sum(axis=0)
            probabilities /= totals
            scores -= np.log(totals)
            expected = probabilities[1:]
            if self.weights is not None:
                counts, expected = counts * self.weights[block], expected * self.weights[block]
            value -= float(np.einsum("ij,ij->", counts, scores))
            gradient += (expected - counts[1:]) @ x.T
            if curved:
                _add_curvature(
                    hessian, x if self.weights is None else x * np.sqrt(self.weights[block]), probabilities[1:]
                )
        return Evaluation(value, gradient.ravel(), hessian.reshape(point.size, point.size) if curved else hessian)

    def on_every(self, stride: int) -> MultinomialLikelihood:
        """Return the likelihood of every `stride`-th row."""
        parts = (self.x, self.shares, self.weights, self.offset)
        x, shares, weights, offset = (None if part is None else part[::stride].copy(order="F") for part in parts)
        assert x is not None and shares is not None
        return MultinomialLikelihood(x, shares, weights, offset)


def _add_curvature(hessian: Floats, x: Floats, probabilities: Floats) -> None:
    """Add a block's share of the Hessian, given its (p, n) design times the root weights, and the probabilities."""
    spread = probabilities[:, None, :] * x
    flat = spread.reshape(-1, x.shape[1])
    hessian -= (flat @ flat.T).reshape(hessian.shape)
    for position, own in enumerate(spread):
        hessian[position, :, position] += own @ x.T


@dataclass(frozen=True)
class MultinomialEstimate:
    coefficients: Floats  # (classes - 1, p), NaN where aliased
    basis: Basis
    minimum: Minimum  # in the coordinates of `basis`

    @property
    def deviance(self) -> float:
        return 2 * self.minimum.value

    @property
    def converged(self) -> bool:
        return self.minimum.converged

    @property
    def next_step(self) -> Floats:
        """What another iteration would add to the coefficients of the design's columns, a column for each class."""
        return self._by_column(self.minimum.next_step)

    @property
    def rank(self) -> int:
        return self.minimum.point.size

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
        likelihood: RowSum
        if isinstance(x, np.ndarray) and basis.can_whiten_sums(x):
            likelihood = Transformed(
                MultinomialLikelihood(x, shares, weights, offset), scipy.linalg.block_diag(*[basis.root] * others)
            )
        else:
            likelihood = MultinomialLikelihood(basis.whiten(x), shares, weights, offset)
        if maxit:
            point = approach(likelihood, len(x), point, start is not None)
        minimum = newton(likelihood, point, maxit=maxit)
    coefficients = basis.mark_aliased(basis.root @ minimum.point.reshape(others, basis.rank).T).T
    return MultinomialEstimate(coefficients, basis, minimum)


def fit_multinomial_as_given(
    likelihood: MultinomialLikelihood, basis: Basis, minimise: Minimiser
) -> MultinomialEstimate:
    """Return the estimate at which `minimise` stops, from zero and on the design's own scale, with its Hessian."""
    x, others = likelihood.x, likelihood.shares.shape[1] - 1
    with one_blas_thread(x.size):
        stop = minimise(replace(likelihood, x=x[:, basis.kept]), np.zeros(others * basis.rank))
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
