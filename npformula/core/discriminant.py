"""Normal discriminant rules, linear and quadratic (Ripley, Pattern Recognition and Neural Networks, 1996, ch. 2-3).

Predictors `x` are (rows, p) and column-major; scores and probabilities are (classes, rows).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy

from npformula.core.arrays import Floats, Integers, one_blas_thread, row_blocks, rows_by_code, solve_upper
from npformula.core.least_squares import column_basis
from npformula.core.votes import posteriors

_WELL_CONDITIONED = 1e-6  # above this eigenvalue of the correlations, cross-products are accurate enough
_WHOLE_LEVERAGE = 1 - 1e-9
_SETTLED_WEIGHTS = 0.01  # where R stops
_MOST_REWEIGHTINGS = 500
_PANEL = 64


@dataclass(frozen=True, repr=False, eq=False)
class Pooled:
    """The class means, and the cross-products of the rows' deviations from them."""

    counts: Integers
    means: Floats  # (classes, p)
    products: Floats

    @property
    def spreads(self) -> Floats:
        return np.sqrt(self.products.diagonal())


def pool(x: Floats, codes: Integers) -> Pooled:
    """Summarise the classes 0, 1, ..., each of which must have rows."""
    counts = np.bincount(codes)
    means, products = np.empty((len(counts), x.shape[1])), np.zeros((x.shape[1], x.shape[1]))
    with one_blas_thread(x.size):
        for code, rows in enumerate(rows_by_code(codes)):
            # Measured from one of the class's own rows, a constant column is exactly zero.
            origin, total = x[rows[0]], np.zeros(x.shape[1])
            for part in row_blocks(len(rows), x.shape[1]):
                block = x.T.take(rows[part], axis=1)
                block -= origin[:, None]
                total += block.sum(axis=1)
                products += block @ block.T
            means[code] = origin + total / len(rows)
            products -= total[:, None] * (total / len(rows))
    return Pooled(counts, means, products)


def sphering(x: Floats, codes: Integers, pooled: Pooled, tolerance: float) -> Floats:
    """Return the (p, rank) matrix that makes the within-class cross-products the identity.

    It is the one that R gets from the singular vectors of the standardised deviations, signs and all.
    """
    width, spreads = x.shape[1], pooled.spreads
    correlations = pooled.products / spreads / spreads[:, None]
    factorise = scipy.linalg.lapack.dpotrf
    with one_blas_thread(width**2):
        if len(x) >= 2 * width and not factorise(correlations - _WELL_CONDITIONED * np.eye(width))[1]:
            top = (x[:width] - pooled.means[codes[:width]]) / spreads
            deviations = with_householder_signs(factorise(correlations)[0], top)
        else:
            deviations = (x - pooled.means[codes]) / spreads
        _, sizes, axes = np.linalg.svd(deviations, full_matrices=False)
    kept = sizes > tolerance
    return np.asarray(axes[kept].T / sizes[kept] / spreads[:, None])


def robust_estimates(x: Floats, codes: Integers, nu: float, tolerance: float) -> tuple[Floats, Floats] | None:
    """Return the class means of t distributions, and the matrix that makes their common covariance the identity.

    It is the EM algorithm of Lange, Little and Taylor (1989), JASA 84, 881-896. None means that it collapsed.
    """
    (rows, width), pooled = x.shape, pool(x, codes)
    weights, sphere = np.ones(rows), np.diag(rows**0.5 / pooled.spreads)
    centred, settled = (x.T - pooled.means.T.take(codes, axis=1)) * sphere.diagonal()[:, None], False
    for _ in range(_MOST_REWEIGHTINGS):
        shifts = np.array([np.bincount(codes, weights * column) for column in centred]) / np.bincount(codes, weights)
        deviations = centred - shifts.take(codes, axis=1)
        weighted = deviations * np.sqrt(weights * (1 + width / nu) / rows)
        # The weights need only rough axes; the last ones must have R's signs.
        variances, axes = np.linalg.eigh(weighted @ weighted.T)
        if variances[0] <= tolerance**2:
            return None
        if settled:
            _, sizes, axes = np.linalg.svd(weighted.T, full_matrices=False)
            return pooled.means + shifts.T / sphere.diagonal(), sphere @ axes.T / sizes * (1 - 2 / nu) ** 0.5
        white = (axes / np.sqrt(variances)).T @ deviations
        earlier, weights = weights, 1 / (1 + np.einsum("ij,ij->j", white, white) / nu)
        settled = bool(np.abs(weights - earlier).max() < _SETTLED_WEIGHTS)
    return None


def with_householder_signs(triangle: Floats, top: Floats) -> Floats:
    """Give the rows of R, in A = QR, the signs that Householder's method would, knowing only the `top` rows of A.

    Ballard and others (2015), Reconstructing Householder vectors from tall-skinny QR, algorithm 5.
    """
    with one_blas_thread(4 * top.size):
        corner = solve_upper(triangle, top.T, transposed=True).T
        signs = np.empty(len(triangle))
        for step in range(len(signs)):
            # Crout's order, which reads the finished rows and columns and writes only one of each.
            corner[step:, step] -= corner[step:, :step].dot(corner[:step, step])
            corner[step, step + 1 :] -= corner[step, :step].dot(corner[:step, step + 1 :])
            signs[step] = 1.0 if corner[step, step] < 0 else -1.0
            corner[step + 1 :, step] /= corner[step, step] - signs[step]
    return triangle * signs[:, None]


def discriminants(means: Floats, prior: Floats, sphere: Floats, tolerance: float) -> tuple[Floats, Floats]:
    """Return the directions along which the class means differ most, and the means' spread along each."""
    _, sizes, axes = np.linalg.svd(np.sqrt(prior)[:, None] * (means - prior @ means) @ sphere, full_matrices=False)
    count = min(np.count_nonzero(sizes > tolerance * sizes[0]), len(means) - 1)
    return sphere @ axes[:count].T, sizes[:count]


def linear_rule(x: Floats, means: Floats, prior: Floats, scaling: Floats) -> tuple[Floats, Floats]:
    """Return the rows' discriminant scores and their posterior probabilities."""
    centre = prior @ means
    centroids = (means - centre) @ scaling
    scores = np.empty((scaling.shape[1], len(x)))
    with np.errstate(divide="ignore"):
        constants = (np.log(prior) - np.square(centroids).sum(axis=1) / 2)[:, None]

    def log_scores(rows: slice) -> Floats:
        scores[:, rows] = scaling.T @ (x[rows] - centre).T
        return np.asarray(centroids @ scores[:, rows] + constants)

    return scores, posteriors(log_scores, len(means), *x.shape)


def predictive_scores(x: Floats, means: Floats, sphere: Floats, counts: Integers) -> Floats:
    """Return the log densities, less a constant, with the parameters integrated out under a vague prior."""
    df, shares = counts.sum() - len(counts), (counts / (counts + 1))[:, None]
    distances = _squared_distances(x, means, sphere)
    return (sphere.shape[1] * np.log(shares) - (df + 1) * np.log1p(distances * shares / df)) / 2


def debiased_scores(x: Floats, means: Floats, scaling: Floats, counts: Integers) -> Floats:
    """Return unbiased estimates of the log densities, less a constant."""
    df, width = counts.sum() - len(counts), scaling.shape[1]
    return (width / counts[:, None] - (df - width - 1) / df * _squared_distances(x, means, scaling)) / 2


def _squared_distances(x: Floats, means: Floats, sphere: Floats) -> Floats:
    with np.errstate(all="ignore"), one_blas_thread(x.size):
        white, centroids = ((each - means.mean(axis=0)) @ sphere for each in (x, means))
        return np.asarray(scipy.spatial.distance.cdist(centroids, white, "sqeuclidean"))


def linear_rule_without_each(
    x: Floats, codes: Integers, pooled: Pooled, sphere: Floats, log_prior: Floats, divisor: int
) -> Floats:
    """Return each row's posterior from the other rows, whose pooled variance has this `divisor`; NaN if undefined."""
    centroids = (pooled.means - pooled.means.mean(axis=0)) @ sphere
    between = np.array([np.square(centroids - centroid).sum(axis=1) for centroid in centroids])
    stretches = pooled.counts / np.where(pooled.counts > 1, pooled.counts - 1, np.nan)

    def log_scores(rows: slice) -> Floats:
        own = codes[rows]
        deviations, stretch = sphere.T @ (x[rows].T - pooled.means.T.take(own, axis=1)), stretches[own]
        lengths, along, cells = (
            np.einsum("ij,ij->j", deviations, deviations),
            centroids @ deviations,
            (own, np.arange(len(own))),
        )
        inflation = stretch / np.where(stretch * lengths < _WHOLE_LEVERAGE, 1 - stretch * lengths, np.nan)
        # A row's gap from a class's mean: its product with the row's own deviation, then its squared length.
        products = lengths + along[cells] - along
        distances = 2 * products - lengths + between.take(own, axis=1)
        products[cells], distances[cells] = stretch * lengths, stretch**2 * lengths
        return np.asarray(
            np.broadcast_to(log_prior, (len(centroids), len(x)))[:, rows]
            - divisor / 2 * (distances + inflation * products**2)
        )

    return posteriors(log_scores, len(centroids), *x.shape)


@dataclass(frozen=True, repr=False, eq=False)
class Ellipsoid:
    """One class's mean, and the matrix that makes its cross-products the identity."""

    mean: Floats
    sphere: Floats  # upper triangular
    count: int

    def log_determinant(self, divisor: float) -> float:
        """Return the log determinant of the covariance that has this divisor."""
        return float(-2 * np.log(np.abs(self.sphere.diagonal()) * divisor**0.5).sum())

    def squared_lengths(self, x: Floats) -> Floats:
        gaps, lengths = (x - self.mean).T, np.zeros(len(x))
        # A panel at a time, so as to pass over the triangle's zeros.
        for end in range(len(gaps), 0, -_PANEL):
            white = np.dot(self.sphere[:end, max(end - _PANEL, 0) : end].T, gaps[:end])
            lengths += np.einsum("ij,ij->j", white, white)
        return lengths

    def log_density(self, x: Floats, divisor: float) -> Floats:
        """Return the normal log density, less its constant."""
        return -divisor / 2 * self.squared_lengths(x) - self.log_determinant(divisor) / 2

    def log_density_without_each(self, x: Floats, divisor: float) -> Floats:
        """Return the same for the class's own rows, each under the estimate from the others; NaN if undefined."""
        stretch = self.count / (self.count - 1)
        leverages = stretch * self.squared_lengths(x)
        spare = np.where(leverages < _WHOLE_LEVERAGE, 1 - leverages, np.nan)
        log_determinant = self.log_determinant(max(divisor, 1)) + np.log(spare)
        return -(divisor * stretch * leverages / spare + log_determinant) / 2


def ellipsoid(x: Floats, rows: Integers) -> Ellipsoid | int:
    """Summarise one class or, if its covariance is singular, return the first column that makes it so."""
    design = np.empty((x.shape[1] + 1, len(rows)))
    design[0] = 1.0
    x.T.take(rows, axis=1, out=design[1:], mode="clip")
    basis = column_basis(design.T)
    if basis.rank < len(design):
        return int(np.setdiff1d(np.arange(len(design)), basis.kept)[0]) - 1
    mean = basis.shift[1:] + basis.triangle[0, 1:] / basis.triangle[0, 0]
    triangle = with_householder_signs(basis.triangle[1:, 1:], x[rows[: len(mean)]] - mean)
    return Ellipsoid(mean, scipy.linalg.lapack.dtrtri(triangle)[0], len(rows))
