"""Power transformations of vectors and tables. Inside a formula, R's names for them work too."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import pandas as pd

from npformula.formulas import powers
from npformula.formulas.registry import Memory
from npformula.rbase.columns import read_value
from npformula.rbase.containers import Array, Table, Vector
from npformula.rbase.values import Matrix


def bc_power(U: Any, lambda_: Any, jacobian_adjusted: bool = False, gamma: Any = None) -> Any:
    """Return the Box-Cox transformation ``(x^lambda - 1) / lambda`` of ``x = U + gamma``, as car's ``bcPower`` does.

    Parameters
    ----------
    U : a vector, matrix or frame; ``U + gamma`` must be positive.
    lambda_ : a power, or one for each column; 0 gives the logarithm.
    jacobian_adjusted : whether to rescale so that the slopes have a geometric mean of 1.
    gamma : a start to add first.

    Examples
    --------
    >>> bc_power([1, 4, 9], 0.5)
    [1] 0 2 4
    """
    return _transformed(powers.bc_power, U, lambda_=lambda_, jacobian_adjusted=jacobian_adjusted, gamma=gamma)


def bcn_power(U: Any, lambda_: Any, jacobian_adjusted: bool = False, *, gamma: Any) -> Any:
    """Return the Box-Cox transformation of ``(U + sqrt(U^2 + gamma^2)) / 2``, as car's ``bcnPower`` does.

    The arguments are those of `bc_power`, but `U` may be negative.

    Examples
    --------
    >>> bcn_power([-3, 0, 3], 1, gamma=4)
    [1] 0 1 3
    """
    return _transformed(powers.bcn_power, U, lambda_=lambda_, jacobian_adjusted=jacobian_adjusted, gamma=gamma)


def bcn_power_inverse(z: Any, lambda_: Any, gamma: Any) -> Any:
    """Undo `bcn_power` with the same `lambda_` and `gamma`, as car's ``bcnPowerInverse`` does.

    Examples
    --------
    >>> bcn_power_inverse([0, 3], 1, 4)
    [1] -3  3
    """
    return _transformed(powers.bcn_power_inverse, z, lambda_=lambda_, gamma=gamma)


def yj_power(U: Any, lambda_: Any, jacobian_adjusted: bool = False) -> Any:
    """Return the Yeo-Johnson transformation, as car's ``yjPower`` does.

    The arguments are those of `bc_power`, but `U` may be negative.

    Examples
    --------
    >>> yj_power([-1, 0, 3], 0)
    [1] -1.500000  0.000000  1.386294
    """
    return _transformed(powers.yj_power, U, lambda_=lambda_, jacobian_adjusted=jacobian_adjusted)


def basic_power(U: Any, lambda_: Any, gamma: Any = None) -> Any:
    """Return ``(U + gamma)^lambda_``, or the logarithm for a power of 0, as car's ``basicPower`` does.

    Examples
    --------
    >>> basic_power([0, 3, 8], 0.5, gamma=1)
    [1] 1 2 3
    """
    return _transformed(powers.basic_power, U, lambda_=lambda_, gamma=gamma)


def logit(p: Any, percents: bool | None = None, adjust: float | None = None) -> Any:
    """Return the log odds of proportions or percentages, as car's ``logit`` does.

    Parameters
    ----------
    percents : whether `p` runs to 100; by default, whether any value is above 1.
    adjust : squeeze the proportions into ``(adjust, 1 - adjust)``; by default 0.025 if any is 0 or 1.

    Examples
    --------
    >>> logit([0.5, 0.75])
    [1] 0.000000 1.098612
    """
    return _transformed(lambda x, **given: powers.logit(Memory(), x, **given), p, percents=percents, adjust=adjust)


def _transformed(function: Callable[..., Any], x: Any, **options: Any) -> Any:
    """Call the formula language's function, and label its result as `x` is labelled."""
    given = {name: read_value(value, name) for name, value in options.items() if value is not None}
    result = function(read_value(x, getattr(x, "name", None) or "U"), **given)
    if isinstance(result, Matrix):
        index = x.index if isinstance(x, pd.DataFrame) else [f"[{row + 1},]" for row in range(len(result))]
        return Table(result.values, index=index, columns=result.names)
    if isinstance(x, pd.DataFrame):
        return Table(result, index=x.index, columns=x.columns)
    return Vector(result, index=x.index, name=x.name) if isinstance(x, pd.Series) else Array(result)
