"""R's layouts for vectors and matrices whose cells are already text."""

from __future__ import annotations

from collections.abc import Sequence

from npformula.printing.settings import settings
from npformula.printing.text import escape_all, justify, text_width

MAX_PRINT = 99999


def layout_vector(cells: Sequence[str], *, right: bool = True) -> str:
    """Wrap cells, opening each line with the position of its first: ``[1] ...``."""
    label_width = len(f"[{len(cells)}]")
    cells = justify(cells, right=right)
    per_line = max(1, (settings.width - label_width) // (text_width(cells[0]) + 1))
    return "\n".join(
        f"[{start + 1}] ".rjust(label_width + 1) + " ".join(cells[start : start + per_line])
        for start in range(0, len(cells), per_line)
    )


def layout_named_vector(names: Sequence[str], cells: Sequence[str], *, gap: int = 1) -> str:
    """Wrap cells, each under its name."""
    padded, space = justify([*escape_all(names), *cells]), " " * gap
    rows = padded[: len(names)], padded[len(names) :]
    per_line = max(1, settings.width // (text_width(padded[0]) + gap))
    return "\n".join(
        [space.join(row[start : start + per_line]) + space for start in range(0, len(cells), per_line) for row in rows]
    )


def layout_matrix(
    columns: Sequence[Sequence[str]],
    row_names: Sequence[str] | None,
    column_names: Sequence[str] | None,
    *,
    right: bool = True,
    gap: int = 1,
    titles: tuple[str, str] | None = None,
) -> str:
    """Lay out columns of cells, continuing below when they overflow the line.

    Missing names show as ``[1,]`` and ``[,1]``. `titles` name the rows and the columns, as in a contingency table.
    """
    corner = ""
    if row_names is None:
        count = len(columns[0]) if columns else 0
        corner = " " * len(f"[{count + 1},]")
        row_names = [f"[{row + 1},]".rjust(len(corner)) for row in range(count)]
    if column_names is None:
        column_names = [f"[,{column + 1}]" for column in range(len(columns))]
    labels = escape_all(row_names)
    if titles is not None:
        corner = titles[0]
        indent = max(2, text_width(corner) - max(map(text_width, labels), default=0))
        labels = [" " * indent + label for label in labels]
    stub = justify([corner, *labels], right=False)
    label_width = text_width(stub[0])

    panels: list[list[list[str]]] = [[stub]]
    used = label_width
    for name, cells in zip(escape_all(column_names), columns, strict=True):
        column = justify([name, *cells], right=right)
        width = gap + text_width(column[0])
        if len(panels[-1]) > 1 and used + width >= settings.width:
            panels.append([stub])
            used = label_width
        panels[-1].append(column)
        used += width
    heading = "" if titles is None else " " * label_width + titles[1] + "\n"
    return "\n".join([heading + "\n".join(map((" " * gap).join, zip(*panel, strict=True))) for panel in panels])


def layout_levels(levels: Sequence[str], *, ordered: bool) -> str:
    """Return the ``Levels:`` line under a factor, shortened to fit."""
    separator = " < " if ordered else " "
    levels = escape_all(levels)
    room = settings.width - 16
    ends, total = [], 0
    for level in levels:
        total += text_width(level) + len(separator)
        ends.append(total)
    if len(levels) <= 1 or total <= room:
        return "Levels: " + separator.join(levels)
    fitting = max(1, sum(end <= room for end in ends))
    shown = [*levels[: max(1, fitting - 1)], "...", *(levels[-1:] if fitting > 1 else [])]
    return f"{len(levels)} Levels: " + separator.join(shown)


def omission_note(count: int, unit: str) -> str:
    """Return the line that ends output cut at `MAX_PRINT` entries; nothing if `count` is not positive."""
    return f"\n [ reached 'max' / getOption(\"max.print\") -- omitted {count} {unit} ]" if count > 0 else ""
