"""Tables that print as R's sparse matrices, arrays, loadings and matrices of text. Arithmetic gives a plain `Table`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from npformula.printing import layout
from npformula.printing.numbers import format_numbers, round_decimals, zap_small
from npformula.printing.text import quote
from npformula.rbase.containers import Printable, Table
from npformula.rbase.show import column_cells, frame_text, labels_of, r_text

_UNNAMED_FROM = 10  # columns
_SMALL_LOADING = 0.1


class Sparse(Table):
    """Coefficients, whose zeros print as dots."""

    def r_text(self, digits: int | None = None) -> str:
        rows, count = self.shape
        shown = self.iloc[: max(1, layout.MAX_PRINT // max(1, count))]
        columns = []
        for values in shown.to_numpy().T:
            cells = format_numbers(values, digits)
            columns.append([cell if value else _dot_for(cell) for value, cell in zip(values, cells, strict=True)])
        names = labels_of(self.columns) if count < _UNNAMED_FROM else [""] * count
        body = layout.layout_matrix(columns, labels_of(shown.index), names)
        note = layout.omission_note(rows - len(shown), "rows")
        return f'{rows} x {count} sparse Matrix of class "dgCMatrix"\n{body}{note}'


def _dot_for(zero: str) -> str:
    """Return a dot in the place of a formatted zero's units digit."""
    if "e" in zero and "." not in zero:
        return ".".ljust(len("-0e+00"))
    return ".".rjust(zero.index("0") + 1).ljust(len(zero))


class Numbered(Printable, list[Any]):
    """A list that prints as R's."""

    def r_text(self, digits: int | None = None) -> str:
        return "\n".join(f"[[{number}]]\n{r_text(item, digits)}\n" for number, item in enumerate(self, 1))


class Quoted(Table):
    """A matrix of text."""

    def r_text(self, digits: int | None = None) -> str:
        columns = [["NA" if pd.isna(cell) else quote(cell) for cell in column] for _, column in self.items()]
        rows = None if isinstance(self.index, pd.RangeIndex) and not self.index.start else labels_of(self.index)
        return layout.layout_matrix(columns, rows, labels_of(self.columns), right=False)


class Slices(Table):
    """R's array of rows by responses by models. The columns are the models or, for several responses, pairs of both."""

    _metadata = [*Table._metadata, "response"]  # noqa: RUF012
    response = ""

    def r_text(self, digits: int | None = None) -> str:
        models = self.columns.get_level_values(0)
        parts = []
        shown = self.iloc[: max(1, layout.MAX_PRINT // self.shape[1])]
        for model in models.unique():
            part = shown[model] if self.columns.nlevels > 1 else shown[[model]].set_axis([self.response], axis=1)
            parts.append(f", , {model}\n\n{frame_text(part, digits)}\n")
        return "\n".join(parts) + layout.omission_note(len(self) - len(shown), "rows")


class Loadings(Table):
    """Loadings, the small ones left blank, above their sums of squares."""

    def r_text(self, digits: int | None = None) -> str:
        values, names, digits = self.to_numpy(), labels_of(self.columns), digits or 3
        cells = np.reshape(format_numbers(round_decimals(values, digits)), values.shape)
        cells[np.abs(values) < _SMALL_LOADING] = " " * len(cells[0, 0])
        squares = np.square(values).sum(axis=0)
        shares = {"SS loadings": squares, "Proportion Var": squares / len(values)}
        if len(names) > 1:
            shares["Cumulative Var"] = np.cumsum(squares) / len(values)
        totals = pd.DataFrame(round_decimals(list(shares.values()), digits), list(shares), names)
        body = layout.layout_matrix(cells.T.tolist(), labels_of(self.index), names, right=False)
        return f"\nLoadings:\n{body}\n\n{frame_text(totals, None)}"


def component_names(numbers: Iterable[int]) -> list[str]:
    return [f"Comp {number}" for number in numbers]


def size_names(sizes: Iterable[int]) -> list[str]:
    return [f"{size} comps" for size in sizes]


def spaced_text(table: pd.DataFrame, digits: int) -> str:
    """Lay out a matrix with two spaces between columns, as pls does."""
    return layout.layout_matrix(column_cells(table, digits), labels_of(table.index), labels_of(table.columns), gap=2)


def zapped_text(table: dict[str, Any], rows: list[str], digits: int, significant: int = 22) -> str:
    """Lay out a table, each column rounded to the digits of its largest number, as glmnet does.

    Knowing that no number has more than `significant` digits cuts short the search for a common format.
    """
    columns = [
        list(map(str, column.tolist()))
        if column.dtype.kind == "i"
        else format_numbers(zap_small(column, digits), min(digits, significant))
        for column in table.values()
    ]
    return layout.layout_matrix(columns, rows, list(table))
