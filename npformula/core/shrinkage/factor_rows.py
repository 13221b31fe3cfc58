"""Passes over a design with a factor of many levels. No two of its columns share a row, so its Hessian is diagonal."""

from __future__ import annotations

import numpy as np

from npformula.core.arrays import Floats, Integers
from npformula.core.grouped import (
    DesignMatrix,
    Group,
    GroupedMatrix,
    column_products,
    keep_columns,
    keep_rows,
    weighted_products,
)
from npformula.core.shrinkage.losses import Loss
from npformula.core.shrinkage.quadratic import Bordered, Curvature

_MANY_LEVELS = 40
_LEAST_SHARE = 0.25  # of all the columns


def largest_factor(x: DesignMatrix) -> Group | None:
    """Return the widest group that has a cell to each column, if it is wide enough to be worth setting apart."""
    if not isinstance(x, GroupedMatrix):
        return None
    least = max(_MANY_LEVELS, _LEAST_SHARE * x.shape[1])
    wide = (group for group in x.groups if group.coding.nnz == len(group.positions) >= least)
    plain = (group for group in wide if np.diff(group.coding.indptr).max() == 1)
    return max(plain, key=lambda group: len(group.positions), default=None)


class FactorRows:
    """As `DenseRows`, with the coefficients in the `order` that puts the factor's last. Each level must have rows."""

    has_cheap_hessian = True

    def __init__(self, z: GroupedMatrix, factor: Group, loss: Loss) -> None:
        count, coding = len(factor.positions), factor.coding.tocoo()
        others = np.delete(np.arange(z.shape[1]), factor.positions)
        self.order: Integers = np.concatenate([others, factor.positions[coding.col]])
        levels = np.full(coding.shape[0], count, dtype=np.min_scalar_type(count))
        levels[coding.row] = np.arange(count)
        # With the rows sorted by level, and the baseline's last, sums and look-ups run through memory in order.
        rows = np.argsort(codes := levels[factor.codes], kind="stable")
        self._counts = np.bincount(codes, minlength=count + 1)
        self._starts = np.cumsum(self._counts) - self._counts
        self._multiples, self._values = coding.data, None if factor.values is None else factor.values[rows]
        self._others, self.loss = keep_rows(keep_columns(z, others), rows), loss.take(rows)
        self._factor = Group(factor.codes[rows], self._values, factor.coding[:, coding.col], factor.positions)

    def evaluate(self, b: Floats) -> tuple[float, Floats, Floats]:
        split = self._others.shape[1]
        predictor = np.append(b[split:] * self._multiples, 0.0).repeat(self._counts)
        if self._values is not None:
            predictor *= self._values
        predictor += self._others @ b[:split]
        value, mean = self.loss.evaluate(predictor)
        residuals = self.loss.y - mean
        residuals *= self.loss.weights
        return float(value), mean, np.concatenate([column_products(self._others, residuals), self._totals(residuals)])

    def hessian(self, curvatures: Floats) -> Curvature:
        others = self._others
        if isinstance(others, GroupedMatrix):
            corner, edge = weighted_products(others, curvatures), np.empty((others.shape[1], len(self._multiples)))
            edge[others.positions] = self._totals(others.dense.T * curvatures)
            for group in others.groups:
                edge[group.positions] = group.products(self._factor, curvatures)
        else:
            weighted = others.T * curvatures
            corner, edge = weighted.dot(others), self._totals(weighted)
        diagonal = self._totals(curvatures if self._values is None else curvatures * self._values) * self._multiples
        return Bordered(corner, edge, diagonal)

    def _totals(self, weights: Floats) -> Floats:
        """Return the products of the factor's columns with one row of weights, or with several."""
        terms = weights if self._values is None else weights * self._values
        return np.add.reduceat(terms[..., : self._starts[-1]], self._starts[:-1], axis=-1) * self._multiples
