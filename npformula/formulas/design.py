"""The numbers that a model is fitted to."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from npformula.core.arrays import Booleans, Floats, Integers, take_rows
from npformula.core.grouped import DesignMatrix, GroupedMatrix, keep_columns, keep_rows


@dataclass(frozen=True, repr=False, eq=False)
class Design:
    """A design matrix with its response. Treat the arrays as read-only.

    On large data a factor of many levels stays as codes in `matrix`, which the fitting functions take, and is spread
    into the columns of `x` only if those are asked for.
    """

    matrix: DesignMatrix  # (n, p), column-major; the intercept, if there is one, comes first
    y: Floats  # (n,) or (n, k); for a factor, its codes; empty if there is no response
    weights: Floats | None
    offset: Floats | None
    names: tuple[str, ...]
    assign: Integers  # for each column, 0 for the intercept or its term's position from 1

    @property
    def x(self) -> Floats:
        """The matrix as an array."""
        return self.matrix.expanded if isinstance(self.matrix, GroupedMatrix) else self.matrix

    @property
    def rows(self) -> int:
        return len(self.matrix)

    @property
    def intercept(self) -> bool:
        return bool(len(self.assign) and self.assign[0] == 0)

    @property
    def row_weights(self) -> Floats:
        """The weights, or ones if there are none."""
        return np.ones(self.rows) if self.weights is None else self.weights

    @property
    def observations(self) -> int:
        """The number of rows that have weight."""
        return self.rows if self.weights is None else int(np.count_nonzero(self.weights))

    def take(self, rows: Integers | Booleans) -> Design:
        """Keep some rows, given by position or as a mask."""
        y = take_rows(self.y, rows) if len(self.y) else self.y
        weights, offset = (None if part is None else take_rows(part, rows) for part in (self.weights, self.offset))
        return replace(self, matrix=keep_rows(self.matrix, rows), y=y, weights=weights, offset=offset)

    def columns(self, positions: Integers) -> Design:
        """Keep some columns."""
        names = tuple(self.names[position] for position in positions)
        positions = np.asarray(positions, dtype=np.intp)
        return replace(self, matrix=keep_columns(self.matrix, positions), names=names, assign=self.assign[positions])

    def without(self, terms: Collection[int]) -> Design:
        """Drop the columns of some terms, numbered as in `assign`. The other terms keep their coding."""
        return self.columns(np.flatnonzero(~np.isin(self.assign, list(terms))))
