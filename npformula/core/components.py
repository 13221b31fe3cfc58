"""Regression on a few orthogonal components of the predictors: principal ones, or partial least squares."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from npformula.core.arrays import Floats, Integers, map_chunks, one_blas_thread, row_blocks, solve_upper
from npformula.core.moments import Moments, column_means

_NEGLIGIBLE = 1e-13  # beside the size of the data, a component this short is rounding
_CROSS_PRODUCT_CONDITION = 1e7  # beyond it, cross-products would cost printed digits
_FEW_COLUMNS = 100  # with more, finding every direction costs more than finding a few in turn


@dataclass(frozen=True, repr=False, eq=False)
class Components:
    """Each matrix has a column for each component; those beyond the rank of the data are zero."""

    projection: Floats  # (p, a): takes centred, scaled rows to scores
    loadings: Floats  # (p, a)
    weights: Floats  # (p, a)
    y_loadings: Floats  # (responses, a)
    score_squares: Floats  # (a,)

    def contributions(self) -> Floats:
        """Return the (p, responses, a) parts that each component adds to the coefficients."""
        return self.projection[:, None, :] * self.y_loadings


@dataclass(frozen=True, repr=False, eq=False)
class Estimate:
    components: Components
    x_means: Floats
    y_means: Floats
    scales: Floats
    x_squares: float  # of the centred, scaled predictors
    y_squares: Floats  # of each response, about `y_means`

    def scores(self, x: Floats) -> Floats:
        return self._centred_times(x, self.components.projection)

    def predictions(self, x: Floats, sizes: Integers | None = None) -> Floats:
        """Return the (n, responses, sizes) predictions of the models of some sizes; by default of each."""
        slopes = np.cumsum(self.components.contributions(), axis=2)
        slopes = slopes if sizes is None else slopes[:, :, sizes - 1]
        values = self._centred_times(x, slopes.reshape(len(slopes), -1)).reshape(len(x), *slopes.shape[1:])
        values += self.y_means[:, None]
        return values

    def prediction_from(self, x: Floats, picked: Integers) -> Floats:
        """Return the (n, responses) predictions of the model with just some of the components."""
        parts = self.components
        return self._centred_times(x, parts.projection[:, picked] @ parts.y_loadings[:, picked].T) + self.y_means

    def _centred_times(self, x: Floats, matrix: Floats) -> Floats:
        matrix, products = (matrix / self.scales[:, None]).T, np.empty((matrix.shape[1], len(x)))

        def fill(chunk: slice) -> None:
            for rows in row_blocks(chunk.stop, x.shape[1], chunk.start):
                products[:, rows] = matrix.dot((x[rows] - self.x_means).T)

        with np.errstate(invalid="ignore"), one_blas_thread(x.size):
            map_chunks(fill, *x.shape)
        return products.T

    def residual_squares(self) -> Floats:
        """Return the (responses, a) residual sums of squares."""
        parts = self.components
        return np.maximum(self.y_squares[:, None] - np.cumsum(parts.y_loadings**2 * parts.score_squares, axis=1), 0)


@dataclass(frozen=True, repr=False, eq=False)
class Problem:
    x: Floats
    y: Floats  # (n, responses)
    count: int
    principal: bool
    center: bool
    scale: bool | Floats  # True for the standard deviations

    def estimate(self) -> Estimate:
        with one_blas_thread(self.x.size):
            return self._from_rows(self.x, self.y, signs_matter=True)

    def estimate_without(self, fold: Integers) -> Estimate:
        """Return the estimate from the rows outside `fold`. The signs of its components are arbitrary."""
        rows, columns = len(self.x) - len(fold), self.x.shape[1]
        with one_blas_thread(self.x.size):
            quick = self._from_moments(self._moments.without(fold, self.x, self.y)) if rows > columns + 1 else None
            return quick or self._from_rows(np.delete(self.x, fold, 0), np.delete(self.y, fold, 0), signs_matter=False)

    @cached_property
    def _moments(self) -> Moments:
        return Moments.of(self.x, self.y)

    def _scales(self, squares: Floats, rows: float) -> Floats:
        if isinstance(self.scale, np.ndarray):
            return self.scale
        return np.sqrt(np.where(squares > 0, squares / (rows - 1), 1.0)) if self.scale else np.ones(len(squares))

    def _from_moments(self, moments: Moments) -> Estimate | None:
        columns, means, products = self.x.shape[1], moments.means, moments.products
        scales = self._scales(products.diagonal()[:columns], moments.weight)
        if not self.center:
            means, products = 0 * means, products + moments.weight * np.outer(means, means)
        gram = products[:columns, :columns] / scales / scales[:, None]
        cross = products[:columns, columns:] / scales[:, None]
        if self.principal:
            values, vectors = _leading_eigenvectors(gram, self.count)
            if not values[-1] * _CROSS_PRODUCT_CONDITION > values[0]:
                return None
            parts = Components(vectors, vectors, vectors, cross.T @ vectors / values, values)
        elif (found := _partial_at_once(gram, cross, self.count)) is not None:
            parts = found
        else:
            root, failed = scipy.linalg.lapack.dpotrf(gram)
            if failed or (root.diagonal() ** 2 * _CROSS_PRODUCT_CONDITION < gram.diagonal()).any():
                return None
            parts = _partial(root, solve_upper(root, cross, transposed=True), self.count)
        return Estimate(parts, means[:columns], means[columns:], scales, gram.trace(), products.diagonal()[columns:])

    def _from_rows(self, x: Floats, y: Floats, *, signs_matter: bool) -> Estimate:
        (rows, columns), x_means, y_means = x.shape, column_means(x), column_means(y)
        both = np.empty((rows, columns + y.shape[1]), order="F")
        centred = np.subtract(x, x_means, out=both[:, :columns])
        scales = self._scales(np.einsum("ij,ij->j", centred, centred), rows)
        if not self.center:
            centred[:], x_means, y_means = x, 0 * x_means, 0 * y_means
        centred /= scales
        both[:, columns:] = y - y_means
        squares = np.einsum("ij,ij->j", both, both)
        if rows >= 11 * columns // 6:  # where LAPACK's SVD starts with a QR too, so that the signs are R's
            both = scipy.linalg.qr(both, mode="raw", overwrite_a=True, check_finite=False)[1][:columns]
        x, y = both[:, :columns], both[:, columns:]
        parts = _principal(x, y, self.count, signs_matter) if self.principal else _partial(x, y, self.count)
        return Estimate(parts, x_means, y_means, scales, float(squares[:columns].sum()), squares[columns:])


def _leading_eigenvectors(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def _principal(x: Floats, y: Floats, count: int, signs_matter: bool) -> Components:
    if not signs_matter and len(x) < x.shape[1]:
        values, left = _leading_eigenvectors(x @ x.T, count)
        if values[-1] * _CROSS_PRODUCT_CONDITION > values[0]:
            vectors = x.T @ (left / np.sqrt(values))
            return Components(vectors, vectors, vectors, y.T @ left / np.sqrt(values), values)
    left, lengths, right = np.linalg.svd(x, full_matrices=False)
    vectors, lengths = right[:count].T, lengths[:count]
    real = lengths > _NEGLIGIBLE * lengths[0]
    y_loadings = y.T @ left[:, :count] / np.where(real, lengths, np.inf)
    parts = Components(vectors, vectors, vectors, y_loadings, lengths**2 * real)
    return parts if real.all() else replace(parts, projection=vectors * real)


def _partial_at_once(gram: Floats, cross: Floats, count: int) -> Components | None:
    """For one response, the directions are those that make `gram` tridiagonal, starting from `cross`."""
    if cross.shape[1] > 1 or len(gram) > _FEW_COLUMNS or not cross.any():
        return None
    lapack, bordered = scipy.linalg.lapack, np.zeros((len(gram) + 1, len(gram) + 1), order="F")
    bordered[1:, :1], bordered[1:, 1:] = cross, gram
    reflections, _, _, sizes, _ = lapack.dsytrd(bordered, lower=1)
    weights = lapack.dorgqr(reflections[1:, :count], sizes[:count])[0]
    root, failed = lapack.dpotrf(weights.T.dot(gram).dot(weights))
    squares = root.diagonal() ** 2
    if failed or squares.min() * _CROSS_PRODUCT_CONDITION < gram.trace():
        return None
    projection = solve_upper(root, weights.T, transposed=True).T * root.diagonal()
    return Components(projection, gram.dot(projection) / squares, weights, cross.T.dot(projection) / squares, squares)


def _partial(x: Floats, y: Floats, count: int) -> Components:
    """Take each direction from the covariance with what is left of `y`, and keep its score orthogonal to the rest."""
    projection, loadings, weights = np.zeros((3, count, x.shape[1]))
    units, y_loadings, lengths = np.zeros((count, len(x))), np.zeros((count, y.shape[1])), np.zeros(count)
    size, cross = np.sqrt(np.einsum("ij,ij->", x, x)), x.T @ y
    for index in range(count):
        direction = cross[:, 0] if y.shape[1] == 1 else cross @ np.linalg.eigh(cross.T @ cross)[1][:, -1]
        # Once the covariance is spent it is mostly rounding along the earlier directions, which takes two passes.
        for _ in range(2):
            direction = direction - (weights[:index] @ direction) @ weights[:index]
        if not (norm := np.sqrt(direction @ direction)):
            break
        direction /= norm
        score = x @ direction
        along = units[:index] @ score
        score -= along @ units[:index]
        again = units[:index] @ score
        score, along = score - again @ units[:index], along + again
        length = np.sqrt(score @ score)
        if length <= _NEGLIGIBLE * size:
            break
        weights[index], units[index], lengths[index] = direction, score / length, length
        projection[index] = direction - along / lengths[:index] @ projection[:index]
        loadings[index], effects = units[index] @ x / length, units[index] @ y
        y_loadings[index] = effects / length
        cross = cross - loadings[index, :, None] * (length * effects)
    return Components(projection.T, loadings.T, weights.T, y_loadings.T, lengths**2)
