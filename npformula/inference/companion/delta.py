"""Standard errors of nonlinear functions of the estimates."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, flag, listing, suggestion, warn
from npformula.core.arrays import Floats
from npformula.fits.parametric import wald_rows
from npformula.formulas.parser import parse
from npformula.formulas.scope import Scope
from npformula.formulas.syntax import Apply, Chain, Name, Node
from npformula.inference.checks import parametric_fit
from npformula.inference.companion.derivatives import Dual, differentiate
from npformula.inference.companion.estimates import THRESHOLD, Estimates, car_names, equations
from npformula.inference.intervals import wald_intervals
from npformula.printing.coefficients import format_coefficient_table
from npformula.printing.numbers import mark_undefined
from npformula.printing.settings import model_digits
from npformula.rbase.columns import read_numbers
from npformula.rbase.containers import Table
from npformula.rbase.show import labels_of

_BARE_INTERCEPT = re.compile(r"(?<![\w.`:])\(Intercept\)")


class DeltaTable(Table):
    """Has the columns ``Estimate``, ``SE``, the two limits and, if a value was tested, the test."""

    def tidy_columns(self) -> dict[str, Any]:
        names = ("estimate", "std.error", "conf.low", "conf.high", "null.value", "statistic", "p.value")
        return {"term": list(self.index), **dict(zip(names, self.to_numpy().T, strict=False))}

    def r_text(self, digits: int | None = None) -> str:
        if list(self.columns[:2]) != ["Estimate", "SE"] or self.shape[1] not in (4, 7):
            return super().r_text(digits)
        is_tested = self.columns[-1] == "Pr(>|z|)"
        last = self.shape[1] - 1 - is_tested
        arguments = (self.to_numpy(), labels_of(self.index), labels_of(self.columns), model_digits(digits, fewer=2))
        return format_coefficient_table(*arguments, estimates=range(last), statistics=[last], has_p_value=is_tested)


def delta_method(
    fit: Any,
    /,
    g_: str,
    vcov_: Any = None,
    *,
    parameter_names: Sequence[str] | None = None,
    func: str | None = None,
    constants: Mapping[str, float] | None = None,
    level: float = 0.95,
    rhs: float | None = None,
    singular_ok: bool = False,
) -> DeltaTable:
    """Estimate a function of the coefficients, with its standard error, as car's ``deltaMethod`` does.

    Parameters
    ----------
    fit : from `lm`, `glm`, `multinom` or `polr`; or named estimates, as a Series or a dict, with `vcov_`.
    g_ : an R expression of the coefficients' names, such as ``"-x / (2 * I(x^2))"``. Backticks quote any name. For a
        `multinom` fit it is worked out in each equation, unless it names coefficients as ``class.name``.
    vcov_ : a covariance matrix, or a function of the fit such as `hccm`.
    parameter_names : other names for the coefficients, in order.
    func : the label to print in place of `g_`.
    constants : values for other names in `g_`; those not given are looked for among your variables.
    level : the confidence level of the limits, which take the estimate to be normal.
    rhs : a value to test.
    singular_ok : whether the fit may have aliased coefficients, so long as `g_` does not use them.

    Examples
    --------
    >>> delta_method(lm("time ~ t1 + t2", data("Transact")), "t1/t2")
          Estimate      SE   2.5 % 97.5 %
    t1/t2  2.68465 0.31899 2.05945 3.3099
    """
    if not isinstance(g_, str):
        raise ArgumentError(f"the function must be a string such as 'a/b', not a {type(g_).__name__}")
    tree = parse(_BARE_INTERCEPT.sub("Intercept", g_))
    if isinstance(fit, (pd.Series, Mapping)):
        parts = {"": Estimates.given(fit, vcov_)}
    else:
        parts = _parts(parametric_fit(fit, "delta_method"), vcov_, tree, parameter_names)
    variables = Scope().capture([tree], ())[0]
    numbers = {name: value for name, value in variables.items() if isinstance(value, Real)} | dict(constants or {})
    rows = []
    for part in parts.values():
        if not flag("singular_ok", singular_ok) and np.isnan(part.values).any():
            aliased = listing(part[np.isnan(part.values)].names)
            raise DataError(f"there are aliased coefficients in the model: {aliased}; pass singular_ok=True")
        rows.append(_estimate(tree, _renamed(part, parameter_names), numbers))
    values, errors = mark_undefined(rows).T
    if not np.isfinite(rows).all():
        warn(f"'{tree.text}' or its derivative is not finite at the estimates")
    labels = [f"{name} {func or tree.text}".lstrip() for name in parts]
    with np.errstate(all="ignore"):
        limits = wald_intervals(values, errors, labels, level, math.inf)
    columns = {"Estimate": values, "SE": errors} | {name: column.to_numpy() for name, column in limits.items()}
    if rhs is not None:
        hypothesis = _number(rhs, "rhs")
        ratios, p_values = wald_rows(values - hypothesis, errors, math.inf)[:, 2:].T
        columns |= {"Hypothesis": np.full(len(values), hypothesis), "z value": ratios, "Pr(>|z|)": p_values}
    return DeltaTable(columns, index=labels)


def _parts(fit: Any, vcov_: Any, tree: Node, names: Sequence[str] | None) -> dict[str, Estimates]:
    """Return the sets of estimates in which to work out the function, by the prefix of their labels."""
    estimates = Estimates.of(fit, vcov_)
    parts, dotted = equations(fit, estimates), car_names(fit, estimates)
    if len(parts) < 2 or (names is not None and len(names) == len(dotted)):
        return {"": estimates}
    for spelling in (dotted, estimates.names):
        if any(node.text.strip("`") in spelling for node in tree.walk()):
            return {"": replace(estimates, names=spelling)}
    return parts


def _renamed(estimates: Estimates, names: Sequence[str] | None) -> Estimates:
    if names is None:
        return estimates
    names = tuple(map(str, np.atleast_1d(names)))
    counts = (len(estimates.names), np.count_nonzero(estimates.terms != THRESHOLD))
    if len(names) not in counts or len(set(names)) < len(names):
        raise ArgumentError(f"'parameter_names' needs a different name for each of {listing(estimates.names, 30)}")
    return replace(estimates, names=(*names, *estimates.names[len(names) :]))


def _estimate(tree: Node, estimates: Estimates, numbers: Mapping[str, Any]) -> tuple[float, float]:
    """Return the function's value and its standard error."""
    positions = {name.replace("`", ""): position for position, name in enumerate(estimates.names)}
    if "(Intercept)" in positions:
        positions.setdefault("Intercept", positions["(Intercept)"])

    used: list[str] = []

    def known(node: Node) -> Dual | None:
        name = node.name if isinstance(node, Name) else node.text.replace("`", "")
        # log(x) is the logarithm of a coefficient x if there is one, as in R, and otherwise a coefficient itself.
        is_calculation = isinstance(node, Apply) and node.function != "I" and set(node.names) <= positions.keys()
        if name in positions and not is_calculation:
            if np.isnan(estimates.values[positions[name]]):
                raise DataError(f"the coefficient '{name}' is aliased")
            used.append(name)
            return Dual(estimates.values[positions[name]], np.eye(1, len(estimates.values), positions[name])[0])
        if isinstance(node, Name) and (name in numbers or name == "pi"):
            return Dual(_number(numbers.get(name, math.pi), name))
        if isinstance(node, Name) or (isinstance(node, Chain) and ":" in node.operators):
            raise ArgumentError(
                f"'{name}' is not among the coefficients, {listing(estimates.names, 30)}"
                + suggestion(name, estimates.names)
            )
        return None

    with np.errstate(all="ignore"):
        result = differentiate(tree, known)
        if not used:
            raise ArgumentError(f"'{tree.text}' uses none of the coefficients, {listing(estimates.names, 30)}")
        gradient: Floats = np.broadcast_to(result.gradient, estimates.values.shape)
        return float(result.value), float(np.hypot.reduce(gradient @ estimates.root, initial=0.0))


def _number(value: Any, name: str) -> np.float64:
    numbers = read_numbers(value, name)
    if numbers.size != 1:
        raise ArgumentError(f"'{name}' must be a single number, but has {numbers.size} values")
    return numbers.ravel()[0]
