"""Tables of estimates and tests, with significance stars."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from npformula.printing.layout import layout_matrix
from npformula.printing.numbers import format_numbers, format_p_values, round_decimals, zap_small
from npformula.printing.settings import settings

_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))
_LEGEND = "0 ‘***’ 0.001 ‘**’ 0.01 ‘*’ 0.05 ‘.’ 0.1 ‘ ’ 1"


def stars(p_value: float) -> str:
    """Return R's significance code for a p-value."""
    return next((code for limit, code in _STARS if p_value <= limit), "")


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
    table = np.array(values, dtype=float).reshape(len(row_names), len(column_names))
    test_digits = max(1, min(5, digits - 1))
    body = table[:, :-1] if has_p_value else table
    for column in zapped:
        body[:, column] = zap_small(body[:, column], digits)
    columns = _format_body(body, digits, test_digits, list(estimates), list(statistics), na).T.tolist()
    names, footer = list(column_names), ""
    if has_p_value:
        p = table[:, -1]
        cells = np.array(format_p_values(p, test_digits), dtype=object)
        cells[np.isnan(p)] = [format_numbers(value, na=na)[0] for value in p[np.isnan(p)]]
        columns.append(list(cells))
        if settings.show_signif_stars and (p < 0.1).any():
            codes = [stars(value) for value in p]
            width = max(map(len, codes))
            columns.append([code.ljust(width) for code in codes])
            names.append("")
            footer = "\n" + significance_legend() if legend else ""
    return layout_matrix(columns, row_names, names) + footer


def significance_legend() -> str:
    """Return the lines that explain the stars."""
    opening = "Signif. codes:  "
    if len(opening + _LEGEND) <= settings.width:
        return f"---\n{opening}{_LEGEND}"
    lines = textwrap.wrap(_LEGEND, settings.width - 5) if settings.width < len(_LEGEND) else [_LEGEND]
    return "\n".join(["---", opening, *("  " * (len(lines) > 1) + line for line in lines)])


def _format_body(
    body: NDArray[np.float64], digits: int, test_digits: int, estimates: list[int], statistics: list[int], na: str
) -> NDArray[np.object_]:
    cells = np.empty(body.shape, dtype=object)

    def fill(columns: list[int], numbers: NDArray[np.float64]) -> None:
        cells[:, columns] = np.array(format_numbers(numbers, digits), dtype=object).reshape(numbers.shape)

    sizes = np.abs(body[:, estimates])
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    whole_digits = 1 + math.floor(math.log10(sizes.min())) if sizes.size else 1
    fill(estimates, round_decimals(body[:, estimates], max(1, digits - whole_digits)))
    fill(statistics, round_decimals(body[:, statistics], test_digits))
    for column in set(range(body.shape[1])) - {*estimates, *statistics}:
        fill([column], body[:, [column]])
    missing = np.isnan(body)
    cells[missing] = [format_numbers(value, na=na)[0] for value in body[missing]]
    return cells
