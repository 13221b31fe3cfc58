"""R's square brackets: a column of a frame or a matrix, or some elements of a vector."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from npformula.conditions import ArgumentError, DataError, listing
from npformula.core.arrays import Integers
from npformula.formulas.registry import vector
from npformula.rbase.factors import texts_of
from npformula.rbase.values import Categories, Logical, Matrix, Value, take


def positions(index: Value, count: int, names: Sequence[str] | None = None) -> Integers:
    """Return the 0-based positions that an index picks among `count`: by name, by a mask, or by R's numbers."""
    if isinstance(index, Categories):
        known, wanted = list(names or ()), texts_of(index)
        if absent := [name for name in wanted if name not in known]:
            raise DataError(f"there is no column {listing(absent)}")
        return np.array([known.index(name) for name in wanted], dtype=np.intp)
    given = vector(index, "index")
    if np.isnan(given).any():
        raise DataError("the index has missing values; add '& !is.na(...)' to the condition")
    if isinstance(index, Logical):
        if len(given) != count:
            raise DataError(f"the condition has {len(given)} values, for {count}")
        return np.flatnonzero(given)
    if not (((given >= 1) & (given <= count)).all() or ((given <= -1) & (given >= -count)).all()):
        raise ArgumentError(f"an index must be from 1 to {count}, as in R, or from -1 to -{count} to leave out")
    chosen = np.abs(given).astype(np.intp) - 1
    return np.delete(np.arange(count), chosen) if (given < 0).any() else chosen


def indexed(x: Value, indices: Sequence[Value | None]) -> Value:
    """Return ``x[rows]`` or ``x[rows, columns]``; an index that is None keeps all."""
    is_wide = isinstance(x, Matrix) and x.values.shape[1] > 1
    if len(indices) != 1 + is_wide and not (isinstance(x, Matrix) and len(indices) == 2):
        raise ArgumentError("a vector takes one index, and a matrix two, as in x[, 1]")
    rows, columns = (*indices, None)[:2]
    if rows is not None:
        x = take(x, positions(rows, len(x)))
    if not isinstance(x, Matrix):
        return x
    width = x.values.shape[1]
    kept = np.arange(width) if columns is None else positions(columns, width, x.names)
    if len(kept) == 1:
        return x.values[:, kept[0]]
    return Matrix(x.values[:, kept], x.names and tuple(x.names[column] for column in kept))
