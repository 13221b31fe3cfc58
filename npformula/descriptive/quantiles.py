"""R's ``quantile``."""

from __future__ import annotations

from typing import Any

import numpy as np

from npformula.conditions import flag
from npformula.descriptive.inputs import as_frame
from npformula.printing.numbers import format_general
from npformula.rbase.columns import read_numbers
from npformula.rbase.containers import Array, Vector
from npformula.rbase.quantiles import QUARTILES, checked_quantiles


def quantile(x: Any, probs: Any = None, *, na_rm: bool = False, names: bool = True, type: int = 7) -> Vector | Array:
    """Return sample quantiles, as R's ``quantile`` does.

    Parameters
    ----------
    probs : probabilities; by default those of the extremes and the quartiles.
    na_rm : whether to leave out missing values, which are otherwise an error.
    names : whether to label the result.
    type : the definition, 1 to 9.

    Examples
    --------
    >>> quantile(data("cars")["dist"])
      0%  25%  50%  75% 100%
       2   26   36   56  120
    """
    shares = QUARTILES if probs is None else read_numbers(probs, "probs").ravel()
    frame = as_frame(x)
    numbers = read_numbers(x if frame is None else frame, "x").ravel(order="K")
    values = checked_quantiles(numbers, shares, type, na_rm=flag("na_rm", na_rm))
    if not flag("names", names):
        return Array(values)
    return Vector(values, index=["" if np.isnan(share) else f"{format_general(100 * share, 7)}%" for share in shares])
