"""The multinomial logit likelihood."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from npformula.core.arrays import Floats, one_blas_thread, row_blocks
from npformula.core.least_squares import Basis, column_basis
from npformula.core.newton import Evaluation, Minimum, newton


@dataclass(frozen=True)
class MultinomialLikelihood:
    """Minus the log-likelihood, as a function of the coefficients of each class but the first, class by class."""

    x: Floats  # (n, p)
    counts: Floats  # (n, classes): each row's weight, spread over the classes
    offset: Floats | None = None  # (n, classes)

    def __call__(self, point: Floats) -> Evaluation:
        (rows, columns), others = self.x.shape, self.counts.shape[1] - 1
        coefficients = point.reshape(others, columns)
        value, gradient = 0.0, np.zeros((others, columns))
        hessian, own = np.zeros((point.size, point.size)), np.zeros((point.size, columns))
        for block in row_blocks(rows, point.size):
            x, counts = self.x[block].T, self.counts[block].T
            logs = _log_probabilities(coefficients @ x, None if self.offset is None else self.offset[block].T)
            totals, probabilities = counts.sum(axis=0), np.exp(logs[1:])
            value -= float(np.einsum("ij,ij->", counts, logs))
            gradient += (totals * probabilities - counts[1:]) @ x.T
            weighted = x * np.sqrt(totals)
            spread = (probabilities[:, None, :] * weighted).reshape(point.size, x.shape[1])
            hessian -= spread @ spread.T
            own += spread @ weighted.T
        for start in range(0, point.size, max(columns, 1)):
            hessian[start : start + columns, start : start + columns] += own[start : start + columns]
        return Evaluation(value, gradient.ravel(), hessian)


@dataclass(frozen=True)
class MultinomialEstimate:
    coefficients: Floats  # (classes - 1, p), NaN where aliased
    basis: Basis
    minimum: Minimum  # in the coordinates of `basis`

    @property
    def deviance(self) -> float:
        return 2 * self.minimum.value

    @property
    def rank(self) -> int:
        return self.minimum.point.size

    @property
    def covariance_root(self) -> Floats:
        """C, with C C' the covariance of the flattened coefficients."""
        by_class = self.minimum.inverse_root.reshape(len(self.coefficients), self.basis.rank, self.rank)
        return (self.basis.root @ by_class).reshape(self.coefficients.size, self.rank)


def fit_multinomial(
    x: Floats, counts: Floats, offset: Floats | None = None, *, start: Floats | None = None, maxit: int = 100
) -> MultinomialEstimate:
    """Maximise the likelihood in an orthonormal basis of `x`, so that no column's units or origin matter."""
    with one_blas_thread(x.size):
        basis = column_basis(x, counts.sum(axis=1))
        others = counts.shape[1] - 1
        point = np.zeros((others, basis.rank))
        if start is not None:
            point = basis.coordinates(start.reshape(others, -1).T).T
        minimum = newton(MultinomialLikelihood(basis.whiten(x), counts, offset), point.ravel(), maxit=maxit)
    coefficients = basis.mark_aliased(basis.root @ minimum.point.reshape(others, basis.rank).T).T
    return MultinomialEstimate(coefficients, basis, minimum)


def class_probabilities(predictors: Floats, offset: Floats | None = None) -> Floats:
    """Turn (n, classes - 1) log odds against the first class into (n, classes) probabilities."""
    return np.exp(_log_probabilities(predictors.T, None if offset is None else offset.T)).T


def _log_probabilities(predictors: Floats, offset: Floats | None) -> Floats:
    scores = np.zeros((len(predictors) + 1, predictors.shape[1]))
    scores[1:] = predictors
    if offset is not None:
        scores += offset
    scores -= scores.max(axis=0)
    scores -= np.log(np.exp(scores).sum(axis=0))
    return scores
