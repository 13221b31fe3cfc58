"""A regression boiled down to a triangle, from which the fit of any subset of its columns follows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy

from npformula.core.arrays import Floats, Integers, one_blas_thread, row_blocks
from npformula.core.moments import Moments, column_means
from npformula.core.subsets import DEPENDENT, dual_basis, project_out, triangle_of

_CROSS_PRODUCT_PIVOT = 1e-4  # a smaller share left of any column would cost cross-products printed digits


@dataclass(frozen=True, repr=False, eq=False)
class SubsetProblem:
    root: Floats  # (p + 1, length): the centred, weighted columns and response, in some orthonormal basis
    means: Floats  # (p + 1,)
    weight: float  # 0 if there is no intercept
    independent: Integers  # the columns that do not depend on those before them
    full_rss: float

    @classmethod
    def of(cls, x: Floats, y: Floats, weights: Floats | None, order: Integers, *, intercept: bool) -> SubsetProblem:
        """Boil down the columns of `x`, taken in `order`."""
        columns = np.append(order, len(order))
        rows = len(x) if weights is None else int(np.count_nonzero(weights))
        with one_blas_thread(x.size):
            found = _by_cross_products(x, y, weights, columns) if intercept else None
            root, means = found or _by_reflections(x, y, weights, columns, intercept)
            independent, rest = _independent(_unit_rows(root), rows - intercept)
        weight = intercept * (len(x) if weights is None else float(weights.sum()))
        return cls(root, means, weight, independent, float(rest @ rest * (root[-1] @ root[-1])))

    @property
    def null_rss(self) -> float:
        return float(self.root[-1] @ self.root[-1])

    def candidates(self, forced: int, stop: int) -> Floats:
        """Return the vectors to search: the columns from `forced` to `stop` and the response, less the first ones."""
        vectors = _unit_rows(self.root[[*range(stop), -1]])
        for _ in range(forced):
            vectors = project_out(vectors[1:], vectors[0])
        return vectors

    def solve(self, columns: Integers) -> tuple[Floats, Floats, float]:
        """Return the coefficients on some columns, any intercept first, their unscaled covariance, and the RSS."""
        inverse, effects, rss = dual_basis(self.root[[*columns, -1]])
        slopes = inverse @ effects
        if not self.weight:
            return slopes, inverse @ inverse.T, rss
        inverse = np.vstack([-self.means[columns] @ inverse, inverse])
        covariance = inverse @ inverse.T
        covariance[0, 0] += 1 / self.weight
        return np.append(self.means[-1] - self.means[columns] @ slopes, slopes), covariance, rss


def _by_cross_products(x: Floats, y: Floats, weights: Floats | None, columns: Integers) -> tuple[Floats, Floats] | None:
    if len(row_blocks(*x.shape)) < 2:
        return None
    moments = Moments.of(x, y[:, None], weights)
    products = moments.products[np.ix_(columns, columns)]
    root, failed = scipy.linalg.lapack.dpotrf(products, lower=1)
    if failed or (root.diagonal() ** 2 < _CROSS_PRODUCT_PIVOT * products.diagonal()).any():
        return None
    return root, moments.means[columns]


def _by_reflections(
    x: Floats, y: Floats, weights: Floats | None, columns: Integers, intercept: bool
) -> tuple[Floats, Floats]:
    both = np.vstack([x.T, y])[columns]
    means = column_means(both.T, weights) * intercept
    both -= means[:, None]
    # A column that varies only in its last bits is a constant that has been through some arithmetic.
    both[np.abs(both).max(axis=1) <= 1e-15 * np.abs(means)] = 0.0
    if weights is not None:
        both *= np.sqrt(weights)
    return (triangle_of(both).T if len(x) >= len(both) else both), means


def _unit_rows(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def _independent(vectors: Floats, room: int) -> tuple[Integers, Floats]:
    """Return the columns that add to those before them, `room` at most, and what they leave of the response."""
    count = len(vectors) - 1
    is_triangle = vectors.shape[1] == len(vectors) and not np.triu(vectors, 1).any()
    if is_triangle and count < room and (vectors.diagonal()[:count] ** 2 > DEPENDENT).all():
        return np.arange(count), vectors[-1, -1:]
    kept: list[int] = []
    basis = np.empty((vectors.shape[1], vectors.shape[1]))

    def remainder(vector: Floats) -> Floats:
        known = basis[: len(kept)]
        vector = vector - known @ vector @ known
        return vector - known @ vector @ known

    for position, vector in enumerate(vectors[:-1]):
        rest = remainder(vector)
        if rest @ rest > DEPENDENT:
            basis[len(kept)] = rest / np.sqrt(rest @ rest)
            kept.append(position)
            if len(kept) == room:
                break
    return np.array(kept, dtype=np.intp), remainder(vectors[-1])
