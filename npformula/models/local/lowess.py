"""The robust scatterplot smoother."""

from __future__ import annotations

from typing import Any

import numpy as np

from npformula.conditions import positive_number, whole_number
from npformula.core.loess.lowess import smooth_scatter
from npformula.models.smoothers.coordinates import Curve
from npformula.models.smoothers.inputs import formula_columns, refuse_formula_options
from npformula.models.smoothers.pairs import pair_numbers
from npformula.rbase.containers import Array


def lowess(
    x: Any,
    y: Any = None,
    f: float = 2 / 3,
    iter: int = 3,
    delta: float | None = None,
    *,
    data: Any = None,
    subset: Any = None,
) -> Curve:
    """Smooth a scatterplot by robust local lines, as R's ``lowess`` does; return `x` in order, and the smooth `y`.

    Parameters
    ----------
    x, y : two vectors, or a frame of two columns, or one series; or a formula and its data.
    f : the share of the rows in each neighbourhood.
    iter : the number of refits that discount outliers. Use 0 for a response of zeros and ones.
    delta : the smooth is interpolated between lines this far apart; by default a hundredth of the range of `x`.
    data, subset : as in `lm`, for a formula, which drops the rows that have missing values.

    Examples
    --------
    >>> lowess("dist ~ speed", data("cars")).y[:4]
    [1]  4.965459  4.965459 13.124495 13.124495
    """
    span, iterations = positive_number("f", f), whole_number("iter", iter)
    if delta is not None and not (np.isscalar(delta) and delta == 0):
        delta = positive_number("delta", delta)
    if isinstance(x, str):
        columns = formula_columns("lowess", x, data if y is None else y, (2,), subset=subset)
        (x, y), (across, up) = columns.values, columns.names
    else:
        refuse_formula_options("lowess", data=data, subset=subset)
        (x, y), across, up = pair_numbers(x, y), "x", "y"
    x, y = smooth_scatter(x, y, span, iterations, delta)
    return Curve(Array(x), Array(y), (across, up))
