"""Columns that seldom depart from their usual values, such as those of a large factor, even once centred and scaled."""

from __future__ import annotations

import numpy as np
import scipy

from npformula.core.arrays import Floats

_MANY_CELLS = 250_000
_SAMPLE = 100  # rows
_SPARSE_SHARE = 0.06


class SparseColumns:
    """A tall matrix x, held as each column's usual value and the departures from it."""

    def __init__(self, x: Floats, usual: Floats) -> None:
        columns, rows = np.divmod(np.flatnonzero(usual[:, None] != x.T), len(x))
        self._by_row = scipy.sparse.csr_array((x[rows, columns] - usual[columns], (rows, columns)), shape=x.shape)
        self._by_column, self.usual = self._by_row.T.tocsr(), usual

    @classmethod
    def of(cls, x: Floats) -> SparseColumns | None:
        """Return None if `x` is small, wide or dense."""
        if x.size <= _MANY_CELLS or len(x) <= x.shape[1]:
            return None
        sample = x[:: len(x) // _SAMPLE]
        usual = np.sort(sample, axis=0)[len(sample) // 2]
        return cls(x, usual) if np.count_nonzero(sample != usual) < _SPARSE_SHARE * sample.size else None

    def times(self, b: Floats) -> Floats:
        """Return ``x @ b``."""
        return self._by_row @ b + self.usual.dot(b)

    def totals(self, weights: Floats, shift: Floats | float = 0.0) -> Floats:
        """Return ``weights @ (x - shift)``, for one row of weights or several."""
        return (self._by_column @ weights.T).T + weights.sum(axis=-1, keepdims=True) * (self.usual - shift)

    def products(self, weights: Floats, shift: Floats | float = 0.0) -> Floats:
        """Return the weighted cross-products of ``x - shift``."""
        weighted, usual = self._by_column.copy(), self.usual - shift
        weighted.data *= weights[weighted.indices]
        both = np.array([usual, self._by_column @ weights + usual * (weights.sum() / 2)])
        matrix = (weighted @ self._by_row).toarray()
        matrix += both.T.dot(both[::-1].copy())
        return matrix
