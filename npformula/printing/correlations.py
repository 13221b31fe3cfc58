"""The correlations of a fit's coefficients, as its summary shows them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from npformula.printing.layout import layout_matrix, layout_vector
from npformula.printing.numbers import format_numbers, round_decimals

_LIMITS, _SYMBOLS = (0.3, 0.6, 0.8, 0.9, 0.95), " .,+*B"
_LEGEND = "0 ‘ ’ 0.3 ‘.’ 0.6 ‘,’ 0.8 ‘+’ 0.9 ‘*’ 0.95 ‘B’ 1"
_HEADING = "Correlation of Coefficients:\n"


def format_correlations(
    correlations: NDArray[np.float64],
    names: Sequence[str],
    decimals: int | None,
    digits: int | None,
    *,
    drop: bool = False,
) -> str:
    """Lay out the triangle below the diagonal, rounded to any `decimals`. With `drop`, a lone number has no labels."""
    below = np.tri(len(names), k=-1, dtype=bool)
    values = correlations if decimals is None else round_decimals(correlations, decimals)
    cells = np.full(below.shape, "", dtype=object)
    if digits is None:
        cells[below] = format_numbers(values[below])
    else:
        cells[below] = np.reshape(format_numbers(values, digits, nsmall=decimals or 0), below.shape)[below]
    if drop and len(names) == 2:
        return _HEADING + layout_vector([cells[1, 0]])
    return _HEADING + layout_matrix(cells[1:, :-1].T.tolist(), names[1:], names[:-1], right=False)


def format_symbolic_correlations(correlations: NDArray[np.float64], names: Sequence[str]) -> str:
    """Lay out the triangle with a symbol for each size, as R's ``symnum`` does."""
    sizes = np.abs(correlations)
    cells = np.array(list(_SYMBOLS))[np.searchsorted(_LIMITS, sizes)]
    cells[sizes >= 1 - 1e-5], cells[np.isnan(sizes)] = "1", "?"
    table = layout_matrix(np.where(np.tri(len(names)), cells, " ").T.tolist(), names, [""] * len(names), right=False)
    return f'{_HEADING}{table}\nattr(,"legend")\n[1] {_LEGEND}'
