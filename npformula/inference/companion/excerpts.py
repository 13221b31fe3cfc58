"""The two ends of a frame, a matrix or a vector."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, flag, whole_number
from npformula.descriptive.inputs import as_frame
from npformula.inference.checks import refusal, refuse_options, refuse_unknown
from npformula.printing.layout import layout_levels, layout_matrix
from npformula.printing.settings import settings
from npformula.printing.text import pad, text_width
from npformula.rbase.containers import Printable
from npformula.rbase.show import cells_of, labels_of, r_text

_GAP = ". . ."
_CLASSES = {"i": "integer", "u": "integer", "f": "numeric", "b": "logical"}
_MOST_COLUMNS = 60  # more than fit on a line of any usual width


@dataclass(frozen=True, repr=False)
class Excerpt(Printable):
    text: str

    def r_text(self, digits: int | None = None) -> str:
        return self.text


def excerpt(
    x: Any,
    rows: Any = None,
    cols: Any = None,
    head: bool | int = False,
    tail: bool | int = False,
    elided: bool = True,
    classes: bool | None = None,
    **unknown: Any,
) -> Excerpt:
    """Return what `brief` shows of data."""
    refuse_unknown("brief", unknown)
    if (frame := as_frame(x)) is not None:
        x = frame
    elif isinstance(x, (list, tuple, range)):
        x = np.asarray(x)
    if isinstance(x, (pd.Series, pd.Categorical, pd.Index)) or (isinstance(x, np.ndarray) and x.ndim == 1):
        refuse_options(x, cols=cols, head=head, tail=tail, classes=classes)
        return Excerpt(_vector_excerpt(x, _pair("rows", (2, 1) if rows is None else rows), flag("elided", elided)))
    is_matrix = isinstance(x, np.ndarray) and x.ndim == 2
    if not (is_matrix or isinstance(x, pd.DataFrame)):
        raise refusal(x, "brief", "it needs a fit, a frame, a matrix or a vector")
    if bool(head) + bool(tail) + (rows is not None) > 1:
        raise ArgumentError("give only one of 'rows', 'head' and 'tail'")
    if head or tail:
        rows = [6 if count is True else count for count in (head, tail)]
    elif rows is None:
        rows = (len(x), 0) if len(x) <= 10 else (3, 2)
    marked = not is_matrix if classes is None else flag("classes", classes)
    return Excerpt(_table_excerpt(x, _pair("rows", rows), cols, flag("elided", elided), marked))


def _pair(name: str, given: Any) -> tuple[int, int]:
    if np.shape(given) != (2,):
        raise ArgumentError(f"'{name}' must be two counts, from the start and from the end, not {given!r}")
    return whole_number(name, given[0]), whole_number(name, given[1])


def _ends(size: int, first: int, last: int) -> list[int]:
    return list(range(size)) if first + last >= size else [*range(first), *range(size - last, size)]


def _class_of(values: Any) -> str:
    return "factor" if isinstance(values.dtype, pd.CategoricalDtype) else _CLASSES.get(values.dtype.kind, "character")


def _table_excerpt(x: Any, rows: tuple[int, int], cols: Any, elided: bool, marked: bool) -> str:
    (height, width), is_frame = x.shape, isinstance(x, pd.DataFrame)
    kept = _ends(height, *rows)
    labels = labels_of(x.index[kept]) if is_frame else [f"[{row + 1},]".rjust(len(f"[{height},]")) for row in kept]

    def column(position: int) -> list[str]:
        values = x.iloc[kept, position].array if is_frame else x[kept, position]
        cells, kind = cells_of(values, None), _class_of(values)
        size = max([3 * marked, *map(text_width, cells)]) if kind in ("factor", "character") else 0
        name = str(x.columns[position]) if is_frame else f"[,{position + 1}]"
        return [name, *[f"[{kind[0]}]"] * marked, *(pad(cell, size, right=False) for cell in cells)]

    if cols is None:
        sizes = [1 + max(map(text_width, column(position))) for position in _ends(width, _MOST_COLUMNS, 2)]
        room = settings.width - max(map(text_width, [_GAP, *labels]))
        fitting = np.searchsorted(np.cumsum(sizes), room - sum(sizes[-2:]) - len(_GAP) - 1)
        cols = (width, 0) if sum(sizes) < room else (max(1, fitting), 2)
    left, right = _pair("cols", cols)
    columns = [column(position) for position in _ends(width, left, right)]
    omitted = {"rows": height - len(kept), "columns": width - len(columns)}
    if omitted["columns"]:
        columns.insert(left, [_GAP, *[""] * (marked + len(kept))])
    body = layout_matrix([cells[1:] for cells in columns], [""] * marked + labels, [cells[0] for cells in columns])
    lines = body.split("\n")
    for start in reversed(range(0, len(lines), 1 + marked + len(kept)) if omitted["rows"] else ()):
        lines.insert(start + 1 + marked + rows[0], _GAP)
    note = " and ".join(f"{count} {unit}" for unit, count in omitted.items() if count and elided)
    title = f"{height} x {width} {'data.frame' if is_frame else 'matrix'}" + (note and f" ({note} omitted)")
    return "\n".join([title, *lines])


def _vector_excerpt(x: Any, lines: tuple[int, int], elided: bool) -> str:
    values, kind = x.array if isinstance(x, (pd.Series, pd.Index)) else x, _class_of(x)
    cells = cells_of(values, None, quoted=kind != "factor")
    size, stub = max(map(text_width, cells), default=0), len(f"[{len(cells)}]")
    per_line = max(1, (settings.width - stub) // (size + 1))
    starts = range(0, len(cells), per_line)
    if len(starts) <= sum(lines):
        return r_text(values if kind == "factor" else np.asarray(values))
    right = kind not in ("factor", "character")
    shown = [
        " ".join(
            [f"[{start + 1}]".rjust(stub + 1), *(pad(c, size, right=right) for c in cells[start : start + per_line])]
        )
        for start in (starts[line] for line in _ends(len(starts), *lines))
    ]
    shown.insert(lines[0], f"\n{_GAP}{f' ({len(starts) - sum(lines)} lines omitted)' * elided}\n")
    levels = [layout_levels(labels_of(values.categories), ordered=bool(values.ordered))] if kind == "factor" else []
    return "\n".join([f"{len(cells)} element {kind}{' vector' * (kind != 'factor')}", *shown, *levels])
