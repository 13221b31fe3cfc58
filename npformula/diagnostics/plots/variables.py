"""The variables of a plot of data, read from a formula, from vectors or from a frame."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, warn
from npformula.core.arrays import Floats
from npformula.diagnostics.plots.groups import Groups, split_condition
from npformula.fits.call import Call, model_function
from npformula.formulas.dataset import Dataset, has_length
from npformula.formulas.environment import Environment
from npformula.formulas.frame import ModelFrame, Rows
from npformula.formulas.parser import parse, sides
from npformula.formulas.scope import Scope
from npformula.formulas.syntax import Name, Node
from npformula.graphics import canvas, scales
from npformula.graphics.canvas import Axes
from npformula.graphics.looks import find_colour, is_vector
from npformula.rbase.columns import as_numbers
from npformula.rbase.values import Categories, Instants, Value, is_missing, take


@dataclass(frozen=True, repr=False, eq=False)
class Variables:
    """Named variables on their complete rows. A formula's response comes first."""

    values: dict[str, Value]
    rows: Rows
    groups: Groups | None = None

    @classmethod
    def read(cls, *given: Any, data: Any = None, subset: Any = None, groups: Any = None) -> Variables:
        """Read a formula, which may end in ``| group``; or vectors; or one frame or matrix."""
        if isinstance(given[0], str):
            return cls._from_formula(given[0], data, subset, groups)
        if data is not None or subset is not None:
            raise ArgumentError("'data' and 'subset' go with a formula, such as 'y ~ x'")
        columns, scope = named_columns(*given), Scope()
        key = None if groups is None else _unused(name_of(groups, "group", scope), columns)
        environment = Environment(Dataset.read(columns if key is None else {**columns, key: groups}))
        values = {name: environment.lookup(name) for name in environment.data.names}
        complete = np.logical_and.reduce([_is_known(value) for value in values.values()])
        if not complete.any():
            raise DataError("there is nothing to plot: no row has every value present and finite")
        rows = Rows(environment, complete=None if complete.all() else complete)
        values = {name: take(value, rows.positions) for name, value in values.items()} if rows.omitted else values
        return cls(values, rows, None if key is None else Groups.read(key, values.pop(key)))

    @classmethod
    def _from_formula(cls, formula: str, data: Any, subset: Any, groups: Any) -> Variables:
        left, right = sides(parse(formula))
        right, condition = split_condition(right)
        condition = parse(groups) if isinstance(groups, str) else condition
        extra = "" if condition is None else f" + {condition.text}"
        frame = _frame(f"{left.text if left else ''} ~ {right.text}{extra}", data, subset=subset)
        values = {} if frame.response is None or left is None else {_shown(left): frame.response}
        values |= {_shown(frame.terms.variables[name]): value for name, value in frame.variables.items()}
        if condition is not None:
            name = _shown(condition)
            if name not in values:
                raise ArgumentError(f"give one variable to group by, such as interaction(a, b), not '{name}'")
            return cls(values, frame.rows, Groups.read(name, values.pop(name)))
        if groups is None:
            return cls(values, frame.rows)
        factor = take(frame.rows.environment.by_row(groups, "groups"), frame.rows.positions)
        return cls(values, frame.rows, Groups.read(name_of(groups, "group", Scope()), factor))

    @property
    def names(self) -> list[str]:
        if not self.values:
            raise ArgumentError("there is nothing to plot: name at least one variable")
        return list(self.values)

    def numbers(self, name: str, *, codes: bool = False) -> Floats:
        """Return a variable that must be one column of numbers; with `codes`, a factor gives its levels' positions."""
        value = self.values[name]
        numbers = value.codes.astype(float) if codes and isinstance(value, Categories) else as_numbers(value, name)
        if numbers.size != len(numbers):
            raise DataError(f"'{name}' must be a vector, not a matrix")
        return np.asarray(numbers).ravel()

    def positive(self, name: str) -> Floats:
        """Return a variable for a logarithmic axis, with NaN, and a warning, for the values that cannot go on it."""
        values = self.numbers(name)
        if count := np.count_nonzero(values <= 0):
            if count == len(values):
                raise DataError(f"'{name}' has no positive value, so it cannot go on a logarithmic axis")
            warn(f"{count} values of '{name}' are not positive, and are left off the logarithmic axis")
        return np.where(values > 0, values, np.nan)


def named_columns(*given: Any) -> dict[str, Any]:
    """Name each of some vectors, or the columns of one frame or matrix."""
    first = given[0]
    if len(given) == 1 and isinstance(first, np.ndarray) and first.ndim == 2:
        return {f"var {position + 1}": column for position, column in enumerate(first.T)}
    if len(given) == 1 and (isinstance(first, dict) or hasattr(first, "columns")):
        frame = first if isinstance(first, pd.DataFrame) else Dataset.read(first).to_pandas()
        return {str(name): column for name, column in frame.items()}
    columns: dict[str, Any] = {}
    scope = Scope()
    for vector, fallback in zip(given, "xy" if len(given) > 1 else "x", strict=True):
        if not has_length(vector):
            raise ArgumentError(f"a {type(vector).__name__} cannot be plotted; give vectors, a frame or a formula")
        columns[_unused(name_of(vector, fallback, scope), columns)] = vector
    return columns


def is_grouping(col: Any) -> bool:
    """Whether R's `col` was given a factor, or text or logical values that stand for one, and not colours."""
    if not is_vector(col):
        return False
    if isinstance(getattr(col, "dtype", None), pd.CategoricalDtype):
        return True
    values = pd.Series(np.asarray(col, object).ravel()).dropna().unique()
    # One letter is more likely to be a level than one of matplotlib's short names.
    return any(
        isinstance(one, bool) or (isinstance(one, str) and (len(one) == 1 or not find_colour(one))) for one in values
    )


def label_axis(ax: Axes, axis: str, value: Value | None, count: int = 6) -> None:
    """Label an axis with a factor's levels or with dates, if that is what the variable holds."""
    if isinstance(value, Categories):
        canvas.set_levels(ax, value.levels, axis)
    elif isinstance(value, Instants):
        scales.label_dates(ax, axis, count)


def name_of(vector: Any, fallback: str, scope: Scope) -> str:
    """Return a Series' own name, or else the caller's name for a vector."""
    own = vector.name if isinstance(vector, pd.Series) else None
    return (scope.name_of(vector) or fallback) if own is None else str(own)


def _unused(name: str, taken: dict[str, Any]) -> str:
    return _unused(name + " ", taken) if name in taken else name


def _shown(node: Node) -> str:
    return node.name if isinstance(node, Name) else node.text


def _is_known(value: Value) -> Any:
    return np.isfinite(value) if isinstance(value, np.ndarray) else ~is_missing(value)


@model_function("model.frame")
def _frame(call: Call, *, subset: Any = None) -> ModelFrame:
    return call.frame()
