"""Contingency tables, as pandas objects that print as R's do."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError
from npformula.core.arrays import Floats
from npformula.printing.layout import MAX_PRINT, layout_matrix, layout_named_vector, omission_note
from npformula.printing.numbers import format_numbers
from npformula.rbase.containers import Table, Vector
from npformula.rbase.datasets import row_names
from npformula.rbase.labels import index_items, index_of
from npformula.rbase.show import labels_of
from npformula.rbase.values import Categories, bare_label

_MAX_CELLS = 100_000_000
_BLOCK_ROWS = 50_000  # whose cells stay in cache


class Tabulated:
    """Mixed into each form of contingency table."""

    def as_data_frame(self, response_name: str = "Freq") -> Table:
        """Return a row for each cell."""
        return Grid.read(self).long_form(response_name)


class Counts(Tabulated, Vector):
    """A one-way table or, with a MultiIndex, a table of three or more ways."""

    @property
    def _constructor(self) -> Callable[..., Counts]:
        return Counts

    def r_text(self, digits: int | None = None) -> str:
        if self.empty:
            return "< table of extent 0 >"
        if self.dtype.kind not in "fiu" or (self.index.nlevels > 1 and not _axes_of(self.index)):
            return super().r_text(digits)
        return self.grid_text(digits)

    def grid_text(self, digits: int | None) -> str:
        return Grid.read(self).text(digits)


class CrossTable(Tabulated, Table):
    """A two-way table, whose axes' names head its rows and columns."""

    @property
    def _constructor(self) -> Callable[..., CrossTable]:
        return CrossTable

    def r_text(self, digits: int | None = None) -> str:
        if self.empty:
            return f"< table of extent {self.shape[0]} x {self.shape[1]} >"
        if self.to_numpy().dtype.kind not in "fiu" or self.index.nlevels + self.columns.nlevels > 2:
            return super().r_text(digits)
        return Grid.read(self).text(digits)


@dataclass(frozen=True, repr=False, eq=False)
class Grid:
    """A table as an array, with the labels of each dimension."""

    values: np.ndarray
    axes: list[pd.Index]

    @classmethod
    def read(cls, table: Any) -> Grid:
        """Take in a table, a frame, a Series or an array of numbers."""
        values = np.asarray(table)
        if values.dtype.kind not in "fiub" or not values.ndim:
            raise ArgumentError("a table of numbers is needed, as from table or xtabs")
        if not isinstance(table, (pd.Series, pd.DataFrame)):
            return cls(values, [pd.RangeIndex(1, size + 1) for size in values.shape])
        axes = []
        for index in table.axes:
            if not (own := _axes_of(index)):
                raise ArgumentError("the table lacks some combinations of its levels, or has them out of order")
            axes += own
        return cls(values.reshape([len(axis) for axis in axes]), axes)

    def labelled(self) -> Counts | CrossTable:
        if len(self.axes) == 2:
            return CrossTable(self.values, index=self.axes[0], columns=self.axes[1])
        index = self.axes[0] if len(self.axes) == 1 else product_index(self.axes)
        return Counts(self.values.ravel(), index=index)

    def long_form(self, response_name: str) -> Table:
        """Return a row for each cell, the first dimension varying fastest."""
        codes = np.unravel_index(np.arange(self.values.size), self.values.shape, order="F")
        columns = {
            axis.name or f"Var{number}": pd.Categorical.from_codes(code, axis.rename(None))
            for number, (axis, code) in enumerate(zip(self.axes, codes, strict=True), 1)
        }
        rows = row_names(self.values.size)
        return Table(columns | {response_name: self.values.ravel(order="F")}, index=rows)

    def text(self, digits: int | None, format_cells: Callable[..., np.ndarray] | None = None) -> str:
        format_cells = format_cells or table_cells
        names = [str(axis.name or "") for axis in self.axes]
        if len(names) == 1:
            cells = format_cells(self.values[:MAX_PRINT], digits)
            labels = self.axes[0] if len(cells) == len(self.values) else self.axes[0][:MAX_PRINT]
            body = layout_named_vector(labels_of(labels), cells.tolist())
            return f"{names[0]}\n{body}{omission_note(len(self.values) - len(cells), 'entries')}"
        shown = self.values[: max(1, MAX_PRINT // self.values[0].size)]
        cells, labels = format_cells(shown, digits), [labels_of(axis) for axis in self.axes]
        slices = []
        for reversed_corner in np.ndindex(*cells.shape[:1:-1]):
            corner = reversed_corner[::-1]
            columns = cells[(..., *corner)].T.tolist()
            body = layout_matrix(columns, labels[0][: len(shown)], labels[1], titles=(names[0], names[1]))
            where = ", ".join(f"{names[axis]} = {bare_label(labels[axis][at])}" for axis, at in enumerate(corner, 2))
            slices.append(f", , {where}\n\n{body}\n" if corner else body)
        return "\n".join(slices) + omission_note(len(self.values) - len(shown), "rows")


def table_cells(values: np.ndarray, digits: int | None) -> np.ndarray:
    """Format the cells of a table in common; as in R, a missing one is blank."""
    cells = np.array(format_numbers(values, digits), dtype=object).reshape(values.shape)
    cells[np.isnan(values)] = ""
    return cells


def check_table_size(shape: Sequence[int]) -> None:
    """Refuse a table that would have too many cells, given at least these numbers of levels."""
    if math.prod(shape) > _MAX_CELLS:
        raise DataError(f"a table of at least {' by '.join(map(str, shape))} levels has more than {_MAX_CELLS:,} cells")


def cross_tabulate(axes: Sequence[Categories], names: Sequence[str | None], weights: Floats | None = None) -> Grid:
    """Count the rows, or sum their weights, in each cell."""
    if len({len(axis) for axis in axes}) > 1:
        raise DataError(f"all arguments must have the same length, not {', '.join(str(len(axis)) for axis in axes)}")
    shape = [len(axis.levels) for axis in axes]
    check_table_size(shape)
    size = math.prod(shape)
    counts = np.zeros(size + 1, dtype=np.int64 if weights is None else float)
    step = max(_BLOCK_ROWS, size)
    for rows in (slice(start, start + step) for start in range(0, len(axes[0]), step)):
        cells = axes[0].codes[rows].astype(np.intp)
        for axis in axes[1:]:
            cells *= len(axis.levels)
            cells += axis.codes[rows]
        for codes in (axis.codes[rows] for axis in axes):
            if codes.min() < 0:
                cells[codes < 0] = size  # a spare cell, for the rows with a missing value
        counts += np.bincount(cells, None if weights is None else weights[rows], size + 1)
    labels = [pd.Index(index_of(list(axis.levels)), name=name) for axis, name in zip(axes, names, strict=True)]
    return Grid(counts[:size].reshape(shape), labels)


def product_index(axes: Sequence[pd.Index]) -> pd.MultiIndex:
    """Return ``MultiIndex.from_product(axes)``, by a much shorter way for text."""
    labels = [index_items(axis) for axis in axes]
    if any(set(map(type, own)) != {str} for own in labels):
        return pd.MultiIndex.from_product(axes)
    levels = [{label: code for code, label in enumerate(sorted(set(own)))} for own in labels]
    codes = _combinations([[level[label] for label in own] for own, level in zip(labels, levels, strict=True)])
    names = [axis.name for axis in axes]
    return pd.MultiIndex([index_of(list(level)) for level in levels], codes, names=names, verify_integrity=False)


def _combinations(codes: Sequence[Any]) -> list[np.ndarray]:
    return [grid.ravel() for grid in np.meshgrid(*codes, indexing="ij")]


def _axes_of(index: pd.Index) -> list[pd.Index]:
    """Return the dimensions of which an index lists every combination in order, or none if it does not."""
    if not isinstance(index, pd.MultiIndex):
        return [index]
    used = [pd.unique(codes) for codes in index.codes]
    if math.prod(map(len, used)) != len(index) or not all(map(np.array_equal, index.codes, _combinations(used))):
        return []
    return [
        index.unique(at) if codes.min(initial=0) < 0 else level.take(codes)
        for at, (level, codes) in enumerate(zip(index.levels, used, strict=True))
    ]
