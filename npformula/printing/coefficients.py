"""Tables of estimates and tests, with significance stars."""

from __future__ import annotations

import bisect
import math
import textwrap
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from npformula.printing.layout import layout_matrix
from npformula.printing.numbers import format_non_finite, format_numbers, format_p_values, round_decimals, zap_small
from npformula.printing.settings import settings
from npformula.printing.text import justify

_STAR_LIMITS, _STARS = (0.001, 0.01, 0.05, 0.1), ("***", "**", "*", ".")
_LEGEND = "0 ‘***’ 0.001 ‘**’ 0.01 ‘*’ 0.05 ‘.’ 0.1 ‘ ’ 1"


def stars(p_value: float) -> str:
    """Return R's significance code for a p-value."""
    return _STARS[bisect.bisect_left(_STAR_LIMITS, p_value)] if p_value <= _STAR_LIMITS[-1] else ""


def format_coefficient_table(
    values: ArrayLike,
    row_names: Sequence[str],
    column_names: Sequence[str],
    digits: int,
    *,
    estimates: Sequence[int] = (0, 1),
    statistics: Sequence[int] = (2,),
    zapped: Sequence[int] = (),
    has_p_value: bool = True,
    na: str = "NA",
    legend: bool = True,
) -> str:
    """Lay out a table as R's ``printCoefmat`` does.

    Parameters
    ----------
    estimates : the columns of estimates and standard errors, which share their decimals.
    statistics : the columns of test statistics.
    zapped : the columns in which negligible numbers show as zero, such as sums of squares.
    has_p_value : whether the last column holds p-values, which get stars.
    na : what a missing cell shows.
    """
    table = np.array(values, dtype=float).reshape(len(row_names), len(column_names)).T
    test_digits = max(1, min(5, digits - 1))
    for column in zapped:
        table[column] = zap_small(table[column], digits)
    columns = _format_body(table[:-1] if has_p_value else table, digits, test_digits, estimates, statistics)
    if has_p_value:
        columns.append(format_p_values(table[-1], test_digits))
    for column, row in zip(*np.isnan(table).nonzero(), strict=True):
        columns[column][row] = format_non_finite(table[column, row], na)
    if not (has_p_value and settings.show_signif_stars and any(p < 0.1 for p in table[-1].tolist())):
        return layout_matrix(columns, row_names, column_names)
    codes = justify([stars(p) for p in table[-1].tolist()], right=False)
    text = layout_matrix([*columns, codes], row_names, [*column_names, ""])
    return f"{text}\n{significance_legend()}" if legend else text


def significance_legend() -> str:
    """Return the lines that explain the stars."""
    opening = "Signif. codes:  "
    if len(opening + _LEGEND) <= settings.width:
        return f"---\n{opening}{_LEGEND}"
    lines = textwrap.wrap(_LEGEND, settings.width - 5) if settings.width < len(_LEGEND) else [_LEGEND]
    return "\n".join(["---", opening, *("  " * (len(lines) > 1) + line for line in lines)])


def _format_body(
    body: NDArray[np.float64], digits: int, test_digits: int, estimates: Sequence[int], statistics: Sequence[int]
) -> list[list[str]]:
    """Format the columns of a table, which are the rows of `body`."""
    sizes = [abs(number) for column in estimates for number in body[column].tolist()]
    smallest = min([size for size in sizes if 0 < size < math.inf], default=1.0)
    estimate_decimals = max(1, digits - 1 - math.floor(math.log10(smallest)))
    length = body.shape[1]
    shared: dict[int, list[str]] = {}
    for group, decimals in ((estimates, estimate_decimals), (statistics, test_digits)):
        if len(group):
            cells = format_numbers(round_decimals(body.take(group, axis=0), decimals), digits)
            shared |= {column: cells[at * length : (at + 1) * length] for at, column in enumerate(group)}
    return [shared.get(column) or format_numbers(body[column], digits) for column in range(len(body))]
