"""A sheet as text, Markdown, HTML or LaTeX, through tabulate and pandas' Styler.

Styler writes all but the rows, over which its templates take twenty times as long as joining the cells does.
"""

from __future__ import annotations

import html
import itertools
import re
import zlib
from collections.abc import Callable
from typing import Any

import pandas as pd

from npformula.reports.escaping import latex_text, markdown_text
from npformula.reports.sheet import Sheet

_SIDES = {"l": "left", "c": "center", "r": "right"}
_WHOLE_PART = re.compile(r"[(\[<]*-?\d*")


def as_text(sheet: Sheet) -> str:
    from tabulate import SEPARATING_LINE, tabulate

    sheet = sheet.escaped(str)
    columns = [
        _on_decimal_points(cells) if side == "c" else cells
        for side, *cells in zip(sheet.alignment, *sheet.rows, strict=True)
    ]
    rows: list[Any] = list(zip(*columns, strict=True))
    for position in reversed(sheet.rules):
        rows.insert(position, SEPARATING_LINE)
    table = tabulate(rows, list(map("\n".join, sheet.headings)), "simple", preserve_whitespace=True, **_layout(sheet))
    lines = [sheet.title, *table.split("\n"), *sheet.notes]
    return "\n".join(line.rstrip() for line in lines[not sheet.title :])


def as_markdown(sheet: Sheet) -> str:
    from tabulate import tabulate

    sheet = sheet.escaped(markdown_text)
    headings = [" ".join(filter(None, heading)) for heading in sheet.headings]
    title = [f"**{sheet.title}**"] if sheet.title else []
    return "\n\n".join([*title, tabulate(sheet.rows, headings, "pipe", **_layout(sheet)), *sheet.notes])


def as_html(sheet: Sheet) -> str:
    sheet = sheet.escaped(html.escape)
    rule = "1px solid currentColor"
    styles = {
        "": f"border-collapse: collapse; border-top: {rule}; border-bottom: {rule}; font-variant-numeric: tabular-nums",
        "caption": "font-weight: bold; text-align: left; padding: 0.3em 0",
        "th, td": "padding: 0.15em 0.7em; white-space: nowrap",
        "thead": f"border-bottom: {rule}",
        "tbody th": "font-weight: normal; text-align: left",
        **{f".col{column}": f"text-align: {_SIDES[side]}" for column, side in enumerate(sheet.alignment[1:])},
        **{f"tbody tr:nth-child({row + 1})": f"border-top: {rule}" for row in sheet.rules},
    }
    # Styler would otherwise draw a random id, and the file would differ on each run.
    styler = _styler(sheet).set_uuid(f"{zlib.crc32(repr(sheet).encode()):08x}")
    styler.set_table_styles([{"selector": selector, "props": style} for selector, style in styles.items()])
    head, end, tail = styler.to_html(caption=sheet.title or None, max_columns=len(sheet.alignment)).partition(
        "  </tbody>"
    )
    notes = "\n".join(f"<p><small>{note}</small></p>" for note in sheet.notes)
    return "".join([head, *itertools.starmap(_html_row, enumerate(sheet.rows)), end, tail, notes])


def as_latex(sheet: Sheet) -> str:
    sheet = sheet.escaped(latex_text)
    for position in sheet.rules:
        sheet.rows[position][0] = "\\midrule\n" + sheet.rows[position][0]
    notes = [rf"\multicolumn{{{len(sheet.alignment)}}}{{l}}{{\footnotesize {note}}} \\" for note in sheet.notes]
    rules = {"toprule": "toprule", "midrule": "midrule", "bottomrule": "\n".join(["bottomrule", *notes])}
    styler = _styler(sheet).set_table_styles([{"selector": at, "props": [("", code)]} for at, code in rules.items()])
    floating = {"caption": sheet.title, "position_float": "centering"} if sheet.title else {}
    with pd.option_context("styler.render.max_columns", None):
        frame = styler.to_latex(column_format=sheet.alignment, multicol_align="c", **floating)
    head, end, tail = frame.partition("\\bottomrule")
    return "".join([head, *(" & ".join(row) + " \\\\\n" for row in sheet.rows), end, tail]).rstrip()


WRITERS: dict[str, Callable[[Sheet], str]] = {
    "text": as_text,
    "markdown": as_markdown,
    "html": as_html,
    "latex": as_latex,
}


def _layout(sheet: Sheet) -> dict[str, Any]:
    return {"disable_numparse": True, "colalign": [_SIDES[side] for side in sheet.alignment] if sheet.rows else None}


def _styler(sheet: Sheet) -> Any:
    from pandas.io.formats.style import Styler

    headings = sheet.headings[1:]
    columns = pd.MultiIndex.from_tuples(headings) if len(headings[0]) > 1 else [heading for (heading,) in headings]
    frame = pd.DataFrame(columns=columns)
    return Styler(frame.rename_axis(columns=[name or None for name in sheet.headings[0]]), cell_ids=False)


def _html_row(row: int, cells: list[str]) -> str:
    data = "".join([f'      <td class="data row{row} col{at}" >{cell}</td>\n' for at, cell in enumerate(cells[1:])])
    return f'    <tr>\n      <th class="row_heading level0 row{row}" >{cells[0]}</th>\n{data}    </tr>\n'


def _on_decimal_points(cells: list[str]) -> list[str]:
    """Pad cells to one width, with their first numbers' decimal points in line."""
    wholes = [match.end() if (match := _WHOLE_PART.match(cell)) else 0 for cell in cells]
    widest = max(wholes, default=0)
    shifted = [" " * (widest - whole) + cell for whole, cell in zip(wholes, cells, strict=True)]
    width = max(map(len, shifted), default=0)
    return [cell.ljust(width) for cell in shifted]
