"""The likelihood of the cumulative-link model, P(Y <= k) = F(zeta_k - x b)."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import scipy

from npformula.core.arrays import Floats, Integers, one_blas_thread
from npformula.core.grouped import DesignMatrix, column_products, weighted_products
from npformula.core.latent import Latent
from npformula.core.least_squares import Basis, column_basis, linear_predictor
from npformula.core.newton import Evaluation
from npformula.core.row_sums import NewtonEstimate, RowSum, Transformed
from npformula.core.separation import Separation, newton_separation
from npformula.core.variable_metric import Minimiser

_FAR = 1e100  # stands for the infinite outer cut-points, without making inf * 0


@dataclass(frozen=True, repr=False, eq=False)
class OrdinalLikelihood(RowSum):
    """Minus the log-likelihood, as a function of the slopes followed by the cut-points."""

    codes: Integers
    weights: Floats
    offset: Floats
    latent: Latent

    def with_weight(self) -> OrdinalLikelihood:
        """Leave out the rows of no weight, whose probabilities may be zero."""
        return self if self.weights.all() else self.on_rows(self.weights > 0)

    def evaluate(self, point: Floats, curved: bool) -> Evaluation:
        x, codes, weights, columns = self.x, self.codes, self.weights, self.x.shape[1]
        cuts = np.concatenate([[-_FAR], point[columns:], [_FAR]])
        predictor = x @ point[:columns] + self.offset
        lower, upper = cuts.take(codes) - predictor, cuts[1:].take(codes) - predictor
        probability, low, up = self.latent.interval(lower, upper)
        weighted_low, weighted_up = weights * low, weights * up

        def by_cut(at_lower: Floats, at_upper: Floats) -> Floats:
            return np.add(np.bincount(codes, at_lower, len(cuts))[1:-1], np.bincount(codes, at_upper, len(cuts))[:-2])

        value = -float(weights @ np.log(probability))
        gradient = np.concatenate([column_products(x, weighted_up - weighted_low), by_cut(weighted_low, -weighted_up)])
        if not curved:
            return Evaluation(value, gradient, np.empty(0))
        up_up = weighted_up * (up - self.latent.score(upper))
        low_low = weighted_low * (low + self.latent.score(lower))
        up_low = -weighted_up * low
        by_cuts, row = np.zeros((len(cuts), len(x))), np.arange(len(x))
        by_cuts[codes, row], by_cuts[1:][codes, row] = low_low + up_low, up_up + up_low
        mixed = -column_products(x, by_cuts[1:-1].T)
        neighbours = np.diag(np.bincount(codes, up_low, len(cuts))[1:-2], 1)
        hessian = np.empty((point.size, point.size))
        hessian[:columns, :columns] = weighted_products(x, up_up + low_low + 2 * up_low)
        hessian[:columns, columns:], hessian[columns:, :columns] = mixed, mixed.T
        hessian[columns:, columns:] = np.diag(by_cut(low_low, up_up)) + neighbours + neighbours.T
        return Evaluation(value, gradient, hessian)


@dataclass(frozen=True, repr=False, eq=False)
class OrdinalEstimate(NewtonEstimate):
    """The coefficients are the slopes, then the cut-points."""

    transform: Floats  # takes the coordinates of `minimum` to `coefficients`

    @property
    def covariance_root(self) -> Floats:
        """C, with C C' the covariance of the coefficients."""
        return self.transform @ self.minimum.inverse_root

    def separation(self, x: DesignMatrix, codes: Integers, weights: Floats | None) -> Separation | None:
        """Return the direction in which the estimate is infinite, if there is one."""

        def effect(move: Floats) -> tuple[Floats, Floats]:
            direction, cuts = self._by_column(move), (self.transform @ move)[x.shape[1] - 1 :]
            change, cuts = linear_predictor(x, direction), np.concatenate([[np.nan], cuts, [np.nan]])
            gains = np.nan_to_num(np.column_stack([change - cuts[codes], cuts[codes + 1] - change]))
            return direction, gains if weights is None else np.where(weights[:, None] > 0, gains, 0.0)

        return newton_separation(self.minimum, effect)

    def _by_column(self, move: Floats) -> Floats:
        return np.concatenate([[0.0], (self.transform @ move)[: len(self.basis.shift) - 1]])


def fit_ordinal(
    x: DesignMatrix,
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
        z, whitening = basis.factored(x, weights)
        likelihood = Transformed(
            OrdinalLikelihood(z, codes, weights, offset, latent).with_weight(),
            scipy.linalg.block_diag(whitening[:, 1:], np.eye(classes - 1)),
        )
        minimum = likelihood.minimum(point, warm=start is not None, maxit=maxit)
    coefficients = transform @ minimum.point
    coefficients[:slopes] = basis.mark_aliased(np.concatenate([[0.0], coefficients[:slopes]]))[1:]
    return OrdinalEstimate(coefficients, basis, minimum, transform)


def fit_ordinal_as_given(
    likelihood: OrdinalLikelihood, basis: Basis, start: Floats, minimise: Minimiser
) -> OrdinalEstimate:
    """Return the estimate at which `minimise` stops, on the design's own scale, with its exact Hessian.

    Here the likelihood's design has its intercept. As in R, the minimiser sees the slopes, the first cut-point and the
    logs of the gaps between cut-points.
    """
    x, codes, weights, offset = likelihood.x, likelihood.codes, likelihood.weights, likelihood.offset
    kept, slopes = basis.kept[1:], x.shape[1] - 1
    narrow = likelihood.on_columns(kept).with_weight()

    def from_gaps(point: Floats) -> Floats:
        return np.concatenate([point[: len(kept)], np.cumsum([point[len(kept)], *np.exp(point[len(kept) + 1 :])])])

    def objective(point: Floats, curved: bool) -> Evaluation:
        here = narrow(from_gaps(point), False)
        by_gap = np.cumsum(here.gradient[len(kept) :][::-1])[::-1] * [1.0, *np.exp(point[len(kept) + 1 :])]
        return replace(here, gradient=np.concatenate([here.gradient[: len(kept)], by_gap]))

    with one_blas_thread(x.size):
        stop = minimise(objective, np.concatenate([start[kept - 1], [start[slopes]], np.log(np.diff(start[slopes:]))]))
    coefficients = np.full(len(start), np.nan)
    coefficients[np.r_[kept - 1, slopes : len(start)]] = from_gaps(stop.point)
    classes = len(start) - slopes + 1
    there = fit_ordinal(x, codes, classes, likelihood.latent, weights, offset, start=coefficients, maxit=0)
    minimum = replace(there.minimum, iterations=stop.iterations, converged=stop.converged)
    return replace(there, coefficients=coefficients, minimum=minimum)


def class_probabilities(latent: Latent, predictor: Floats, cuts: Floats) -> Floats:
    """Return the (n, classes) probabilities at each linear predictor."""
    edges = np.concatenate([[-_FAR], cuts, [_FAR]])[:, None] - predictor
    return latent.between(edges[:-1], edges[1:]).T
