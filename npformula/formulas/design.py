"""The numbers that a model is fitted to."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from npformula.core.arrays import Booleans, Floats, Integers, take_rows


@dataclass(frozen=True)
class Design:
    """A design matrix with its response. Treat the arrays as read-only."""

    x: Floats  # (n, p), column-major; the intercept, if there is one, comes first
    y: Floats  # (n,) or (n, k); for a factor, its codes; empty if there is no response
    weights: Floats | None
    offset: Floats | None
    names: tuple[str, ...]
    assign: Integers  # for each column, 0 for the intercept or its term's position from 1

    @property
    def intercept(self) -> bool:
        return bool(len(self.assign) and self.assign[0] == 0)

    @property
    def row_weights(self) -> Floats:
        """The weights, or ones if there are none."""
        return np.ones(len(self.x)) if self.weights is None else self.weights

    @property
    def observations(self) -> int:
        """The number of rows that have weight."""
        return len(self.x) if self.weights is None else int(np.count_nonzero(self.weights))

    def take(self, rows: Integers | Booleans) -> Design:
        """Keep some rows, given by position or as a mask."""
        y, weights, offset = (
            part if part is None or not len(part) else take_rows(part, rows)
            for part in (self.y, self.weights, self.offset)
        )
        assert y is not None
        return Design(take_rows(self.x, rows), y, weights, offset, self.names, self.assign)

    def columns(self, positions: Integers) -> Design:
        """Keep some columns."""
        names = tuple(self.names[position] for position in positions)
        return replace(self, x=self.x.T[positions].T, names=names, assign=self.assign[positions])

    def without(self, terms: Collection[int]) -> Design:
        """Drop the columns of some terms, numbered as in `assign`. The other terms keep their coding."""
        return self.columns(np.flatnonzero(~np.isin(self.assign, list(terms))))
