"""car's transformations, for use inside formulas. The public functions of the same names come here too."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, DataError, warn
from npformula.core import powers
from npformula.core.arrays import Floats
from npformula.formulas.registry import Memory, flag, number, numbers, r_function
from npformula.printing.numbers import as_character, round_decimals
from npformula.rbase.values import Matrix, Value


@r_function("bcPower", "bc_power")
def bc_power(u: Value, lambda_: Value, jacobian_adjusted: Any = False, gamma: Value | None = None) -> Value:
    adjusted = flag(jacobian_adjusted, "jacobian.adjusted")
    return _by_column(u, lambda_, gamma, lambda x, power, start: powers.box_cox(_positive(x + start), power, adjusted))


@r_function("yjPower", "yj_power")
def yj_power(u: Value, lambda_: Value, jacobian_adjusted: Any = False) -> Value:
    adjusted = flag(jacobian_adjusted, "jacobian.adjusted")
    return _by_column(u, lambda_, None, lambda x, power, _: powers.yeo_johnson(x, power, adjusted))


@r_function("bcnPower", "bcn_power")
def bcn_power(u: Value, lambda_: Value, jacobian_adjusted: Any = False, gamma: Value | None = None) -> Value:
    def transform(x: Floats, power: float, location: float) -> Floats:
        if location < 0 or (location == 0 and (x <= 0).any()):
            raise ArgumentError("'gamma' must be positive, or zero if all the values are positive")
        return powers.box_cox_negative(x, power, location, flag(jacobian_adjusted, "jacobian.adjusted"))

    if gamma is None:
        raise ArgumentError("bcnPower needs 'gamma'")
    return _by_column(u, lambda_, gamma, transform, "{name}({power},{gamma})")


@r_function("bcnPowerInverse", "bcn_power_inverse")
def bcn_power_inverse(z: Value, lambda_: Value, gamma: Value) -> Value:
    return _by_column(z, lambda_, gamma, powers.box_cox_negative_inverse, "{name}")


@r_function("basicPower", "basic_power")
def basic_power(u: Value, lambda_: Value, gamma: Value | None = None) -> Value:
    def transform(x: Floats, power: float, start: float) -> Floats:
        return _positive(x + start) ** power if power else np.log(_positive(x + start))

    return _by_column(u, lambda_, gamma, transform, at_zero="log({name})")


@r_function("logit")
def logit(memory: Memory, p: Value, percents: Value | None = None, adjust: Value | None = None) -> Floats:
    shares = numbers(p, "p")

    def learn() -> tuple[float, float]:
        unit = 100.0 if ((shares > 1).any() if percents is None else flag(percents, "percents")) else 1.0
        if adjust is not None:
            return unit, number(adjust, "adjust")
        if at_ends := bool(((shares == 0) | (shares == unit)).any()):
            warn("proportions remapped to (0.025, 0.975)")
        return unit, 0.025 * at_ends

    unit, margin = memory.keep(learn)
    if ((shares < 0) | (shares > unit)).any():
        raise DataError(f"logit needs values from 0 to {as_character(unit)}")
    squeezed = 0.5 + (1 - 2 * margin) * (shares / unit - 0.5) if margin else shares / unit
    with np.errstate(all="ignore"):
        return np.log(squeezed / (1 - squeezed))


def _positive(x: Floats) -> Floats:
    if (x <= 0).any():
        raise DataError(
            f"a power transformation needs strictly positive values, but one is {as_character(np.nanmin(x))}; "
            "add a start with gamma=, or use the bcnPower or yjPower family"
        )
    return x


def _by_column(
    u: Value,
    lambda_: Value,
    gamma: Value | None,
    transform: Callable[[Floats, float, float], Floats],
    label: str = "{name}^{power}",
    at_zero: str | None = None,
) -> Value:
    x = numbers(u, "U")
    columns = x.T if x.ndim == 2 else x[None]
    settings = [numbers(lambda_, "lambda").ravel(), np.zeros(1) if gamma is None else numbers(gamma, "gamma").ravel()]
    for name, given in zip(("lambda", "gamma"), settings, strict=True):
        if len(given) not in (1, len(columns)) or not np.isfinite(given).all():
            raise ArgumentError(f"'{name}' must be one finite number, or one for each of the {len(columns)} columns")
    pairs = np.array([np.broadcast_to(given, len(columns)) for given in settings]).T
    with np.errstate(all="ignore"):
        results = [transform(column, power, start) for column, (power, start) in zip(columns, pairs, strict=True)]
    if not isinstance(u, Matrix):
        return results[0]
    names = u.names or [f"Z{position + 1}" for position in range(len(columns))]
    labels = [
        (label if power or not at_zero else at_zero).format(name=name, power=as_character(power), gamma=as_character(g))
        for name, (power, g) in zip(names, round_decimals(pairs, 2), strict=True)
    ]
    return Matrix(np.array(results).T, tuple(labels))
