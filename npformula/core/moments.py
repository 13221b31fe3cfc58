"""Weighted means and cross-products, of all the rows and of all but a fold."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce
from operator import iadd

import numpy as np

from npformula.core.arrays import Floats, Integers, take_rows, weighted_blocks
from npformula.core.sparse_columns import SparseColumns

# Taking a fold's products from the total loses as many digits as a column's spread shrinks by.
_LEAST_SHARE_LEFT = 1e-3
_MANY_COLUMNS = 80  # the products of fewer cost less than looking for zeros


@dataclass(frozen=True, repr=False, eq=False)
class Moments:
    """Of the columns of [x, y]. A constant column has products of exactly zero."""

    weight: float
    means: Floats
    products: Floats  # about the means

    @classmethod
    def of(cls, x: Floats, y: Floats, weights: Floats | None = None) -> Moments:
        """Return the moments of `x` (n, p) and `y` (n, responses)."""
        means = np.concatenate([column_means(x, weights), column_means(y, weights)])
        if (products := _sparse_products(x, y, weights, means)) is None:
            blocks = weighted_blocks(x, means, None if weights is None else np.sqrt(weights), y)
            products = reduce(iadd, (block.T @ block for block in blocks))
        return cls(len(x) if weights is None else float(weights.sum()), means, products)

    def without(self, fold: Integers, x: Floats, y: Floats, weights: Floats | None = None) -> Moments:
        """Return the moments of the rows outside `fold`, these being the moments of all the rows."""
        held_x = take_rows(x, fold)
        held = np.hstack([held_x, y[fold]]) - self.means
        shares = np.ones(len(fold)) if weights is None else weights[fold]
        weight, totals = self.weight - shares.sum(), shares @ held
        if weight > _LEAST_SHARE_LEFT * self.weight:
            if (lost := _sparse_products(held_x, y[fold], shares, self.means)) is None:
                held *= np.sqrt(shares)[:, None]
                lost = held.T @ held
            products = self.products - lost - np.outer(totals, totals / weight)
            if (products.diagonal() >= _LEAST_SHARE_LEFT * self.products.diagonal()).all():
                return Moments(weight, self.means - totals / weight, products)
        kept = np.delete(np.arange(len(x)), fold)
        return Moments.of(take_rows(x, kept), y[kept], None if weights is None else weights[kept])


def _sparse_products(x: Floats, y: Floats, weights: Floats | None, centre: Floats) -> Floats | None:
    """Return the products of ``[x, y] - centre``, unless `x` is not sparse or this way would lose digits."""
    count = x.shape[1]
    if count < _MANY_COLUMNS or (sparse := SparseColumns.of(x)) is None:
        return None
    weights, shift, y = np.ones(len(x)) if weights is None else weights, centre[:count], y - centre[count:]
    products, weighted = sparse.products(weights, shift), y.T * weights
    if (products.diagonal() < _LEAST_SHARE_LEFT * weights.sum() * (sparse.usual - shift) ** 2).any():
        return None
    cross = sparse.totals(weighted, shift)
    return np.block([[products, cross.T], [cross, weighted.dot(y)]])


def column_means(x: Floats, weights: Floats | None = None) -> Floats:
    """Return the weighted means. That of a constant column is its value exactly, so centring leaves zeros."""
    shares = np.full(len(x), 1 / len(x)) if weights is None else weights / weights.sum()
    means, sample = shares @ x, x[shares.argmax()]
    if len(suspects := (np.abs(means - sample) <= 1e-9 * np.abs(sample)).nonzero()[0]):
        means[suspects] = sample[suspects] + shares @ (x[:, suspects] - sample[suspects])
    return means
