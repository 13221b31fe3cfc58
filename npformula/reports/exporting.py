"""Any tabular result in a format for publication."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import DataError, NotApplicableError, choose, whole_number
from npformula.inference.anova_table import AnovaTable
from npformula.printing.numbers import format_p_values
from npformula.rbase.datasets import row_names
from npformula.rbase.show import cells_of, labels_of
from npformula.rbase.tables import Tabulated
from npformula.reports.files import format_of, write_atomically
from npformula.reports.sheet import Sheet
from npformula.reports.tidying import tidy
from npformula.reports.writers import WRITERS

MAX_CELLS = 200_000
_P_VALUES = re.compile(r"Pr?\(.*\)|p\.value|.* p(-value)?")


def export(
    x: Any,
    format: str | None = None,
    *,
    file: str | os.PathLike[str] | None = None,
    digits: int = 4,
    title: str | None = None,
) -> str:
    """Return a table as text, Markdown, HTML or LaTeX, and write it to `file` if one is named.

    Parameters
    ----------
    x : a `model_table`; an ANOVA, effect or cross-validation result; a fit or its summary, for the table of
        coefficients; or any frame or Series, of up to 200,000 cells.
    format : ``"text"``, ``"markdown"``, ``"html"`` or ``"latex"`` (which needs the booktabs package). By default the
        ending of `file` chooses: .txt, .md, .html or .tex.
    digits : the significant digits that each column's numbers keep. A `model_table` has its own setting.
    title : a caption.

    Examples
    --------
    >>> print(export(lm("dist ~ speed", data("cars")).summary(), "markdown"))
    |             |   Estimate |   Std. Error |   t value |   Pr(\\>\\|t\\|) |
    |:------------|-----------:|-------------:|----------:|--------------:|
    | (Intercept) |    -17.579 |       6.7584 |    -2.601 |        0.0123 |
    | speed       |      3.932 |       0.4155 |     9.464 |      1.49e-12 |
    """
    if format is None:
        format = "text" if file is None else format_of(file, WRITERS)
    text = WRITERS[choose("format", format, WRITERS)](sheet_of(x, digits, title))
    if file is not None:
        write_atomically(file, text + "\n")
    return text


def sheet_of(x: Any, digits: int, title: str | None) -> Sheet:
    """Turn a result into text cells. A class chooses its own by defining ``as_sheet(self)``."""
    digits = whole_number("digits", digits, 1, 22)
    sheet: Sheet = x.as_sheet() if hasattr(type(x), "as_sheet") else _sheet_of_frame(_frame_of(x), digits)
    return sheet if title is None else replace(sheet, title=str(title))


def _frame_of(x: Any) -> pd.DataFrame:
    if isinstance(x, Tabulated):
        return _with_dimensions(x)
    if isinstance(x, pd.Series):
        return x.to_frame("" if x.name is None else x.name)
    if isinstance(x, pd.DataFrame):
        return x
    if hasattr(type(x), "as_data_frame"):
        return x.as_data_frame()
    if hasattr(type(x), "tidy_columns"):
        return tidy(x)
    if hasattr(x, "fit") and hasattr(x, "coefficients"):
        table = x.coefficients
        return table if "Std. Error" in getattr(table, "columns", ()) else tidy(x)
    raise NotApplicableError(f"a {type(x).__name__} holds no one table to export; pass one of its parts, or a frame")


def _with_dimensions(table: Any) -> pd.DataFrame:
    """Give each of a contingency table's dimensions down the side a column, and name those across the top."""
    if isinstance(table, pd.Series):
        cells = pd.DataFrame({"Freq": table.to_numpy()})
    else:
        across = ", ".join(str(name) for name in table.columns.names if name)
        levels = [", ".join(map(str, key)) if isinstance(key, tuple) else str(key) for key in table.columns]
        cells = pd.DataFrame(
            table.to_numpy(), columns=pd.MultiIndex.from_product([[across], levels]) if across else levels
        )
    for level, name in enumerate(table.index.names):
        heading = ("", name or "") if cells.columns.nlevels > 1 else name or ""
        cells.insert(level, heading, labels_of(table.index.get_level_values(level)), allow_duplicates=True)
    return cells.set_axis(row_names(len(cells)))


def _sheet_of_frame(frame: pd.DataFrame, digits: int) -> Sheet:
    if frame.size > MAX_CELLS or not frame.shape[1]:
        raise DataError(
            f"a table to export must have from 1 to {MAX_CELLS:,} cells, but this has {len(frame):,} rows and "
            f"{frame.shape[1]:,} columns; write data with .to_csv()"
        )
    headings = [tuple(labels_of(pd.Index(key if isinstance(key, tuple) else [key]))) for key in frame.columns]
    columns = [
        _cells(column, heading[-1], digits) for heading, (_, column) in zip(headings, frame.items(), strict=True)
    ]
    sides = "".join("r" if pd.api.types.is_numeric_dtype(dtype) else "l" for dtype in frame.dtypes)
    labels = labels_of(frame.index)
    rows = [list(row) for row in zip(labels, *columns, strict=True)]
    preamble = "\n".join(frame.heading or ()).split("\n") if isinstance(frame, AnovaTable) else []
    title, *notes = [line for line in preamble if line.strip()] or [""]
    # A table that names its rows in a column, as tidy's does, has no use for row numbers.
    if not title and len(sides) > 1 and sides[0] == "l" and labels == [str(row + 1) for row in range(len(labels))]:
        return Sheet(headings, [row[1:] for row in rows], sides)
    return Sheet([("",) * len(headings[0]), *headings], rows, "l" + sides, (), title, tuple(notes))


def _cells(column: pd.Series, heading: str, digits: int) -> list[str]:
    if _P_VALUES.fullmatch(heading) and column.dtype == np.float64:
        cells = format_p_values(column, max(1, digits - 1))
    else:
        cells = cells_of(column.array, digits) if column.dtype.kind in "fM" else labels_of(column)
    return ["" if gone else cell for cell, gone in zip(cells, column.isna(), strict=True)]
