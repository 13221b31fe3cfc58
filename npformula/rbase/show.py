"""Any Python value, laid out as R would print it."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, flag, whole_number
from npformula.printing import layout
from npformula.printing.numbers import format_numbers
from npformula.printing.text import escape, quote
from npformula.rbase.columns import label_of
from npformula.rbase.labels import index_items


def r_print(x: Any, digits: int | None = None, *, row_names: bool = True) -> None:
    """Print a number, string, list, dict, array, Series, frame or result as R's ``print`` would.

    Parameters
    ----------
    digits : significant digits, in place of the option.
    row_names : False hides a frame's row labels.

    Examples
    --------
    >>> r_print([1.5, np.nan, 100])
    [1]   1.5    NA 100.0
    >>> r_print(data("cars").head(2))
      speed dist
    1     4    2
    2     4   10
    """
    if not flag("row_names", row_names):
        if not isinstance(x, pd.DataFrame):
            raise ArgumentError("'row_names' applies to a frame")
        x = x.set_axis([""] * len(x))
    print(r_text(x, None if digits is None else whole_number("digits", digits, 1, 22)))


def r_text(x: Any, digits: int | None = None) -> str:
    """Return what `r_print` prints. A class chooses its own form by defining ``r_text(self, digits)``."""
    if hasattr(type(x), "r_text"):
        return str(x.r_text(digits))
    if x is None:
        return "NULL"
    if isinstance(x, dict):
        return list_text(x, digits)
    if isinstance(x, pd.DataFrame):
        return frame_text(x, digits)
    if isinstance(x, pd.Series):
        return vector_text(x, None if x.index.equals(pd.RangeIndex(len(x))) else x.index, digits)
    if isinstance(x, (pd.Categorical, pd.Index)):
        return vector_text(x, None, digits)
    if isinstance(x, (list, tuple)) and not _is_rectangular(x):
        return "\n".join(f"[[{number}]]\n{r_text(item, digits)}\n" for number, item in enumerate(x, 1))
    array = np.asarray(x)
    return array_text(np.asarray(x, dtype=object) if array.dtype.kind == "U" else array, digits)


def _is_rectangular(items: list[Any] | tuple[Any, ...]) -> bool:
    """Whether a list is a vector or a matrix, rather than a list of results or of parts of different lengths."""
    if not any(
        pd.api.types.is_list_like(item) or hasattr(type(item), "r_text")
        for item in items
        if not isinstance(item, float)
    ):
        return True
    return all(isinstance(item, (list, tuple, np.ndarray)) for item in items) and len(set(map(len, items))) == 1


def array_text(array: np.ndarray, digits: int | None) -> str:
    """Lay out an unlabelled vector, matrix or array."""
    if array.ndim < 2:
        return vector_text(array.ravel(), None, digits)
    if array.ndim > 2:
        corners = [index[::-1] for index in np.ndindex(*array.shape[:1:-1])]
        return "\n".join(
            f", , {', '.join(str(i + 1) for i in corner)}\n\n{array_text(array[(..., *corner)], digits)}\n"
            for corner in corners
        )
    shown = array[: layout.MAX_PRINT // max(1, array.shape[1])]
    columns = [cells_of(column, digits, quoted=True) for column in shown.T]
    text = layout.layout_matrix(columns, None, None, right=not _is_text(array.ravel()))
    return text + layout.omission_note(len(array) - len(shown), "rows")


def vector_text(values: Any, names: pd.Index | None, digits: int | None) -> str:
    """Lay out a vector, under its `names` if it has any. Like R's, a factor shows no names."""
    count = len(values)
    values = values.array if isinstance(values, (pd.Series, pd.Index)) else values
    if count > layout.MAX_PRINT:
        values, names = values[: layout.MAX_PRINT], None if names is None else names[: layout.MAX_PRINT]
    note = layout.omission_note(count - len(values), "entries")
    if isinstance(values, pd.Categorical):
        body = layout.layout_vector(cells_of(values, digits), right=False) if count else "factor()"
        return f"{body}{note}\n{layout.layout_levels(labels_of(values.categories), ordered=bool(values.ordered))}"
    if not count:
        mode = {"i": "integer", "u": "integer", "b": "logical", "f": "numeric"}.get(values.dtype.kind, "character")
        return f"{'' if names is None else 'named '}{mode}(0)"
    cells = cells_of(values, digits, quoted=True)
    if names is None:
        return layout.layout_vector(cells, right=not _is_text(values)) + note
    return layout.layout_named_vector(labels_of(names), cells) + note


def frame_text(frame: pd.DataFrame, digits: int | None) -> str:
    """Lay out a data frame or a labelled matrix."""
    if not frame.shape[1]:
        return f"data frame with 0 columns and {len(frame)} rows"
    if not len(frame):
        names = layout.layout_vector(labels_of(frame.columns), right=False)
        return f"{names}\n<0 rows> (or 0-length row.names)"
    most = layout.MAX_PRINT // frame.shape[1]
    shown = frame if len(frame) <= most else frame.iloc[:most]
    text = layout.layout_matrix(column_cells(shown, digits), labels_of(shown.index), labels_of(shown.columns))
    return text + layout.omission_note(len(frame) - len(shown), "rows")


def list_text(components: dict[Any, Any], digits: int | None, prefix: str = "") -> str:
    """Lay out a named list, each component under its ``$name``."""
    parts = []
    for name, item in components.items():
        tag = f"{prefix}${name}" if str(name).replace(".", "_").isidentifier() else f"{prefix}$`{name}`"
        parts.append(f"{tag}\n{list_text(item, digits, tag) if isinstance(item, dict) else r_text(item, digits)}\n")
    return "\n".join(parts) or "list()"


def labels_of(index: Any) -> list[str]:
    """Return an index's labels as text."""
    items = index_items(index) if isinstance(index, pd.Index) else index.tolist()
    return [str(label) if type(label) in (str, int) else label_of(label) for label in items]


def column_cells(frame: pd.DataFrame, digits: int | None) -> list[list[str]]:
    """Format each column of a frame."""
    # Taking out a column costs pandas more than formatting a short one.
    if set(frame.dtypes.tolist()) == {np.dtype(float)}:
        return [format_numbers(column, digits) for column in frame.to_numpy().T]
    return [cells_of(column.array, digits) for _, column in pd.DataFrame(frame).items()]


def cells_of(values: Any, digits: int | None, *, quoted: bool = False) -> list[str]:
    """Format a one-dimensional array of any dtype; strings get quotes if `quoted`."""
    if type(values) is pd.arrays.NumpyExtensionArray:
        values = np.asarray(values)  # pandas looks at the objects only in a bare array
    if isinstance(values, np.ndarray) and values.dtype.kind in "fiu":
        return format_numbers(values, digits) if values.dtype.kind == "f" else list(map(str, values.tolist()))
    dress, na = (quote, "NA") if quoted else (escape, "<NA>")
    if isinstance(values, pd.Categorical):
        if len(values.categories) > len(values):
            values = values.remove_unused_categories()
        cells = [*map(dress, labels_of(values.categories)), na]
        return [cells[code] for code in values.codes.tolist()]
    kind, missing = pd.api.types.infer_dtype(values), np.asarray(pd.isna(values)).tolist()
    items = pd.Series(values).astype(str).tolist() if kind in ("datetime64", "datetime") else _items(values)
    if kind in ("floating", "mixed-integer-float", "decimal"):
        # A float NaN is kept as it is, since its payload says whether it prints as NA or NaN.
        return format_numbers(
            [x if isinstance(x, float) or not gone else np.nan for x, gone in zip(items, missing, strict=True)], digits
        )
    if kind in ("integer", "boolean", "empty"):
        return ["NA" if gone else label_of(x) for x, gone in zip(items, missing, strict=True)]
    if kind == "string":
        texts = {text: dress(text) for text in set(items) if isinstance(text, str)}
        return [na if gone else texts[x] for x, gone in zip(items, missing, strict=True)]
    return [na if gone else dress(label_of(x)) for x, gone in zip(items, missing, strict=True)]


def _items(values: Any) -> list[Any]:
    # A NumPy array's tolist would turn times into integers.
    return list(values) if isinstance(values, np.ndarray) and values.dtype.kind == "m" else values.tolist()


def _is_text(values: Any) -> bool:
    return values.dtype.kind not in "fiub" and pd.api.types.infer_dtype(values) in ("string", "mixed", "mixed-integer")
