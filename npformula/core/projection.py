"""Residuals of many responses on one design."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from npformula.core.arrays import Booleans, Floats, one_blas_thread
from npformula.core.grouped import DesignMatrix, column_products, keep_rows
from npformula.core.least_squares import Basis, column_basis, linear_predictor


class Projection:
    """The column space of a weighted design, on the rows that have weight."""

    def __init__(self, x: DesignMatrix, weights: Floats | None, basis: Basis | None = None) -> None:
        self.used: slice | Booleans = slice(None) if weights is None or weights.all() else weights > 0
        self.root_weights = None if weights is None else np.sqrt(weights[self.used])
        z, self._transform = (basis or column_basis(x, weights)).factored(x, weights)
        self._z = keep_rows(z, self.used)
        self.rank, self.rows = self._transform.shape[1], len(self._z)

    def weighted(self, responses: Floats) -> Floats:
        """Multiply (responses, rows) by the roots of the weights."""
        return responses if self.root_weights is None else responses * self.root_weights

    def residuals(self, responses: Floats) -> Floats:
        """Return what the design leaves of (responses, rows), which are already `weighted`."""
        with one_blas_thread(self._z.size + responses.size):
            coordinates = self._transform.T @ column_products(self._z, self.weighted(responses).T)
            fitted = self.weighted(linear_predictor(self._z, self._transform @ coordinates).T)
        return np.subtract(responses, fitted, out=fitted if fitted.flags.c_contiguous else None)

    @cached_property
    def absorbs_constant(self) -> bool:
        """Whether adding a constant to a response leaves its residuals as they were."""
        ones = self.weighted(np.ones((1, self.rows)))
        return bool(np.abs(self.residuals(self.residuals(ones))).max() < 1e-9 * ones.max())
