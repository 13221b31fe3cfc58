"""The likelihood of the cumulative-link model, P(Y <= k) = F(zeta_k - x b)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from npformula.core.arrays import Floats, Integers, one_blas_thread, row_blocks
from npformula.core.latent import Latent
from npformula.core.least_squares import Basis, column_basis
from npformula.core.newton import Evaluation, Minimum, newton

_FAR = 1e100  # stands for the infinite outer cut-points, without making inf * 0


@dataclass(frozen=True)
class OrdinalLikelihood:
    """Minus the log-likelihood, as a function of the slopes followed by the cut-points."""

    x: Floats  # (n, p), without an intercept
    codes: Integers
    weights: Floats  # all positive
    offset: Floats
    latent: Latent

    def __call__(self, point: Floats) -> Evaluation:
        rows, columns = self.x.shape
        cuts = np.concatenate([[-_FAR], point[columns:], [_FAR]])
        # The two outer cut-points get places too, which are dropped at the end.
        size = columns + len(cuts)
        value, gradient, hessian = 0.0, np.zeros(size), np.zeros((size, size))
        for block in row_blocks(rows, size):
            value += self._add_block(block, point[:columns], cuts, gradient, hessian)
        free = np.r_[:columns, columns + 1 : size - 1]
        symmetric = np.triu(hessian) + np.triu(hessian, 1).T
        return Evaluation(value, gradient[free], symmetric[np.ix_(free, free)])

    def _add_block(self, block: slice, slopes: Floats, cuts: Floats, gradient: Floats, hessian: Floats) -> float:
        """Add a block's share of the gradient and of the Hessian's upper triangle; return its share of the value."""
        x, codes, weights, columns = self.x[block], self.codes[block], self.weights[block], len(slopes)
        predictor = x @ slopes + self.offset[block]
        lower, upper = cuts[codes] - predictor, cuts[codes + 1] - predictor
        probability = interval_probability(self.latent, lower, upper)
        up, low = self.latent.density(upper) / probability, self.latent.density(lower) / probability
        up_up = weights * up * (up - self.latent.score(upper))
        low_low = weights * low * (low + self.latent.score(lower))
        up_low = -weights * up * low

        def by_cut(at_lower: Floats, at_upper: Floats) -> Floats:
            return np.add(np.bincount(codes, at_lower, len(cuts)), np.bincount(codes + 1, at_upper, len(cuts)))

        gradient[:columns] += (weights * (up - low)) @ x
        gradient[columns:] += by_cut(weights * low, -weights * up)
        mixed, row = np.zeros((len(x), len(cuts))), np.arange(len(x))
        mixed[row, codes], mixed[row, codes + 1] = low_low + up_low, up_up + up_low
        hessian[:columns, :columns] += (x.T * (up_up + low_low + 2 * up_low)) @ x
        hessian[:columns, columns:] -= x.T @ mixed
        hessian[columns:, columns:] += np.diag(by_cut(low_low, up_up))
        hessian[columns:, columns:] += np.diag(np.bincount(codes, up_low, len(cuts) - 1), 1)
        return -float(weights @ np.log(probability))


@dataclass(frozen=True)
class OrdinalEstimate:
    coefficients: Floats  # the slopes, NaN where aliased, then the cut-points
    transform: Floats  # takes the coordinates of `minimum` to `coefficients`
    basis: Basis
    minimum: Minimum

    @property
    def deviance(self) -> float:
        return 2 * self.minimum.value

    @property
    def rank(self) -> int:
        return self.minimum.point.size

    @property
    def covariance_root(self) -> Floats:
        """C, with C C' the covariance of the coefficients."""
        return self.transform @ self.minimum.inverse_root


def fit_ordinal(
    x: Floats,
    codes: Integers,
    classes: int,
    latent: Latent,
    weights: Floats | None = None,
    offset: Floats | None = None,
    *,
    start: Floats | None = None,
    maxit: int = 100,
) -> OrdinalEstimate:
    """Maximise the likelihood in an orthonormal basis of `x`, whose first column is the intercept.

    The cut-points take the intercept's place. Every class must have some weight.
    """
    weights = np.ones(len(x)) if weights is None else weights
    offset = np.zeros(len(x)) if offset is None else offset
    used = slice(None) if weights.all() else weights > 0
    with one_blas_thread(x.size):
        basis = column_basis(x, weights)
        slopes, white_slopes = x.shape[1] - 1, basis.rank - 1
        transform = np.zeros((slopes + classes - 1, white_slopes + classes - 1))
        transform[:slopes, :white_slopes] = basis.root[1:, 1:]
        transform[slopes:, :white_slopes] = -basis.root[0, 1:]
        transform[slopes:, white_slopes:] = np.eye(classes - 1)
        if start is None:
            shares = np.cumsum(np.bincount(codes, weights, classes))[:-1] / weights.sum()
            cuts = latent.quantile(shares) + np.average(offset, weights=weights)
            point = np.concatenate([np.zeros(white_slopes), cuts])
        else:
            white = basis.coordinates(np.concatenate([[0.0], start[:slopes]]))[1:]
            point = np.concatenate([white, start[slopes:] + basis.root[0, 1:] @ white])
        likelihood = OrdinalLikelihood(basis.whiten(x)[used, 1:], codes[used], weights[used], offset[used], latent)
        minimum = newton(likelihood, point, maxit=maxit)
    coefficients = transform @ minimum.point
    coefficients[np.setdiff1d(np.arange(slopes), basis.kept - 1)] = np.nan
    return OrdinalEstimate(coefficients, transform, basis, minimum)


def interval_probability(latent: Latent, lower: Floats, upper: Floats) -> Floats:
    """Return P(lower < Z <= upper), from whichever tail keeps its digits."""
    return np.where(lower > 0, latent.survival(lower) - latent.survival(upper), latent.cdf(upper) - latent.cdf(lower))


def class_probabilities(latent: Latent, predictor: Floats, cuts: Floats) -> Floats:
    """Return the (n, classes) probabilities at each linear predictor."""
    edges = np.concatenate([[-_FAR], cuts, [_FAR]])[:, None] - predictor
    return interval_probability(latent, edges[:-1], edges[1:]).T
