"""Contingency tables."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, choose
from npformula.core.arrays import Floats
from npformula.printing.layout import layout_matrix, layout_named_vector
from npformula.printing.numbers import format_numbers
from npformula.rbase.columns import read_value
from npformula.rbase.containers import Table, Vector
from npformula.rbase.labels import match_labels
from npformula.rbase.show import labels_of
from npformula.rbase.values import Categories, as_categories

_MAX_CELLS = 100_000_000


class Counts(Vector):
    """A one-way table or, with a MultiIndex, a table of three or more ways."""

    @property
    def _constructor(self) -> Callable[..., Counts]:
        return Counts

    def r_text(self, digits: int | None = None) -> str:
        if self.empty or self.dtype.kind not in "fiu":
            return "< table of extent 0 >" if self.empty else super().r_text(digits)
        cells = format_numbers(self.to_numpy(), digits)
        if self.index.nlevels == 1:
            return f"{self.index.name or ''}\n{layout_named_vector(labels_of(self.index), cells)}"
        axes = [self.index.unique(level) for level in range(self.index.nlevels)]
        if not self.index.equals(pd.MultiIndex.from_product(axes)):
            return super().r_text(digits)
        grid = np.array(cells).reshape([len(axis) for axis in axes])
        if grid.ndim == 2:
            return _two_way_text(grid, *axes)
        slices = []
        for reversed_corner in np.ndindex(*grid.shape[:1:-1]):
            corner = reversed_corner[::-1]
            where = ", ".join(f"{axis.name or ''} = {axis[i]}" for axis, i in zip(axes[2:], corner, strict=True))
            slices.append(f", , {where}\n\n{_two_way_text(grid[(..., *corner)], *axes[:2])}\n")
        return "\n".join(slices)


class CrossTable(Table):
    """A two-way table, whose axes' names head its rows and columns."""

    @property
    def _constructor(self) -> Callable[..., CrossTable]:
        return CrossTable

    def r_text(self, digits: int | None = None) -> str:
        values = self.to_numpy()
        if self.empty or values.dtype.kind not in "fiu":
            return super().r_text(digits)
        cells = np.array(format_numbers(values, digits)).reshape(self.shape)
        return _two_way_text(cells, self.index, self.columns)


def table(*factors: Any, use_na: str = "no", **named: Any) -> Counts | CrossTable:
    """Count the rows at each combination of levels, as R's ``table`` does.

    Parameters
    ----------
    factors, named : vectors of one length, or one frame. A keyword, or a frame's column, names its axis.
    use_na : ``"no"``, ``"ifany"`` or ``"always"``: whether missing values get a level.

    Examples
    --------
    >>> cars = data("mtcars")
    >>> table(am=cars["am"], vs=cars["vs"])
       vs
    am   0  1
      0 12  7
      1  6  7
    """
    use_na = choose("use_na", use_na, ["no", "ifany", "always"])
    if len(factors) == 1 and isinstance(factors[0], pd.DataFrame):
        return table(use_na=use_na, **{str(name): column for name, column in factors[0].items()}, **named)
    columns, names = [*factors, *named.values()], [*([None] * len(factors)), *named]
    if not columns:
        raise ArgumentError("table needs something to count")
    index = next((column.index for column in columns if isinstance(column, pd.Series)), None)
    axes = []
    for name, column in zip(names, columns, strict=True):
        matched = column if index is None else match_labels(column, index, name or "factor")
        axis = as_categories(read_value(matched, name or "factor"))
        axis = (
            axis
            if isinstance(getattr(column, "dtype", None), pd.CategoricalDtype)
            else axis.with_levels(axis.used_levels())
        )
        if use_na == "always" or (use_na == "ifany" and (axis.codes < 0).any()):
            axis = Categories(axis.codes % (len(axis.levels) + 1), (*axis.levels, "<NA>"))
        axes.append(axis)
    return cross_tabulate(axes, names)


def cross_tabulate(
    axes: Sequence[Categories], names: Sequence[str | None], weights: Floats | None = None
) -> Counts | CrossTable:
    """Count the rows, or sum their weights, in each cell."""
    if len({len(axis) for axis in axes}) > 1:
        raise DataError(f"all arguments must have the same length, not {', '.join(str(len(axis)) for axis in axes)}")
    shape = [len(axis.levels) for axis in axes]
    if math.prod(shape) > _MAX_CELLS:
        raise DataError(f"a table of {' by '.join(map(str, shape))} levels has more than {_MAX_CELLS:,} cells")
    cells, known = np.zeros(len(axes[0]), dtype=np.intp), np.ones(len(axes[0]), dtype=bool)
    for axis, size in zip(axes, shape, strict=True):
        cells, known = cells * size + axis.codes, known & (axis.codes >= 0)
    counts = np.bincount(cells[known], None if weights is None else weights[known], math.prod(shape))
    labels = [pd.Index(axis.levels, name=name) for axis, name in zip(axes, names, strict=True)]
    if len(axes) == 2:
        return CrossTable(counts.reshape(shape), index=labels[0], columns=labels[1])
    return Counts(counts, index=labels[0] if len(axes) == 1 else pd.MultiIndex.from_product(labels))


def _two_way_text(cells: np.ndarray, rows: pd.Index, columns: pd.Index) -> str:
    titles = (str(rows.name or ""), str(columns.name or ""))
    return layout_matrix(cells.T.tolist(), labels_of(rows), labels_of(columns), titles=titles)
