"""Giving a variable new values by rules."""

from __future__ import annotations

from typing import Any

import pandas as pd

from npformula.formulas import recoding
from npformula.rbase.columns import read_value
from npformula.rbase.containers import Array, Factor, Vector
from npformula.rbase.values import to_pandas


def recode(
    var: Any,
    recodes: str,
    as_factor: bool | None = None,
    as_numeric: bool = True,
    levels: Any = None,
    to_value: str = "=",
    interval: str = ":",
    separator: str = ";",
) -> Any:
    """Replace values by the first rule that each meets, as car's ``recode`` does. It works inside formulas too.

    Parameters
    ----------
    recodes : rules such as ``"0 = NA; c(1, 2) = 'few'; 3:hi = 'many'; else = 'other'"``. Other values are kept.
    as_factor, levels : whether the result is a factor (by default, if `var` is one), and the order of its levels.
    as_numeric : whether text that is all numbers becomes numeric.
    to_value, interval, separator : other marks for ``=``, ``:`` and ``;``.

    Examples
    --------
    >>> recode([0, 1, 2, 7], "0 = 'none'; 1:2 = 'few'; else = 'many'")
    [1] "none" "few"  "few"  "many"
    """
    options = {"as_factor": as_factor, "as_numeric": as_numeric, "levels": levels}
    given = {name: read_value(value, name) for name, value in options.items() if value is not None}
    marks: dict[str, Any] = {"to_value": to_value, "interval": interval, "separator": separator}
    values = to_pandas(recoding.recode(read_value(var, "var"), read_value(recodes, "recodes"), **given, **marks))
    if isinstance(var, pd.Series):
        return Vector(values, index=var.index, name=var.name)
    return Factor(values) if isinstance(values, pd.Categorical) else Array(values)
