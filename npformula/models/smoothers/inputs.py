"""Reading the data of functions that take either R's plain vectors, or a formula and its data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, FormulaError
from npformula.core.arrays import Floats
from npformula.fits.call import Call, model_function
from npformula.formulas.frame import ModelFrame
from npformula.formulas.scope import Scope
from npformula.models.smoothers.pairs import pair_numbers
from npformula.rbase.columns import read_numbers

MOST_POINTS = 50_000_000  # in a grid


@dataclass(frozen=True, repr=False, eq=False)
class Columns:
    """Finite vectors, the response last, with their names and any weights."""

    values: list[Floats]
    names: tuple[str, ...]
    weights: Floats | None = None


def formula_columns(function: str, formula: str, data: Any, counts: tuple[int, ...], **options: Any) -> Columns:
    """Evaluate a formula that must have one of these `counts` of variables, dropping incomplete rows."""
    frame = _frame(formula, data, **options)
    values, names = list(frame.numeric_predictors().T), list(frame.terms.predictors)
    if frame.terms.response is not None:
        values.append(frame.numeric_response())
        names.append(frame.response_label)
    if len(values) not in counts or frame.offset is not None:
        forms = " or ".join(["'~ x'", "'y ~ x'"][count - 1] for count in counts)
        raise FormulaError(f"{function} takes a formula like {forms}, not '{frame.terms.tree.text}'")
    return Columns(values, tuple(names), frame.weights)


def read_scatter(function: str, x: Any, y: Any, data: Any, subset: Any, *, alone: bool = False) -> Columns:
    """Read two vectors or, if `x` may come `alone`, perhaps one. After a formula, `y` holds the data."""
    if isinstance(x, str):
        return formula_columns(function, x, data if y is None else y, (1, 2) if alone else (2,), subset=subset)
    refuse_formula_options(function, data=data, subset=subset)
    if y is None and alone:
        return Columns([finite_vector(x)], names_of(x=x))
    if y is None and np.ndim(x) == 1:
        raise ArgumentError(f"{function} needs 'y' as well as 'x', or a formula and its data")
    return Columns(list(pair_numbers(x, y)), ("x", "y") if y is None else names_of(x=x, y=y))


def refuse_formula_options(function: str, **options: Any) -> None:
    for name, value in options.items():
        if value is not None:
            raise ArgumentError(f"'{name}' goes with a formula as the first argument of {function}")


def read_vector(x: Any, name: str = "x") -> Floats:
    """Return the numbers in a vector or, as R does, in a whole matrix; but not those of a frame's several columns."""
    if isinstance(x, pd.DataFrame) and x.shape[1] > 1:
        raise DataError(f"'{name}' must be one column, not a frame of {x.shape[1]}; pick it, or use a formula")
    return read_numbers(x, name).ravel()


def finite_vector(x: Any, name: str = "x", least: int = 1) -> Floats:
    """Return the numbers in a vector, refusing any that are missing or infinite."""
    values = read_vector(x, name)
    if count := len(values) - np.count_nonzero(np.isfinite(values)):
        raise DataError(f"'{name}' has {count} missing or infinite values")
    if len(values) < least:
        raise DataError(f"'{name}' needs at least {least} value{'s' * (least > 1)}, but has {len(values)}")
    return values


def finite_values(x: Any, name: str = "x") -> Floats:
    """Return the numbers in a vector, less any that are missing or infinite."""
    values = read_vector(x, name)
    return values if (finite := np.isfinite(values)).all() else values[finite]


def read_range(name: str, given: Any) -> tuple[float, float]:
    ends = read_numbers(given, name).ravel()
    if len(ends) != 2 or not (np.isfinite(ends).all() and ends[0] <= ends[1]):
        raise ArgumentError(f"'{name}' must be two finite numbers, the lower first")
    return float(ends[0]), float(ends[1])


def name_of(vector: Any, default: str) -> str:
    """Return the caller's name for a vector, or else a Series' own."""
    return names_of(**{default: vector})[0]


def names_of(**vectors: Any) -> tuple[str, ...]:
    """Name several vectors with one look at the caller; the keywords are the defaults."""
    scope, names = Scope(), []
    for default, vector in vectors.items():
        own = getattr(vector, "name", None)
        names.append(scope.name_of(vector) or (own if isinstance(own, str) and own else default))
    return tuple(names)


@model_function("model.frame")
def _frame(call: Call, *, subset: Any = None, weights: Any = None) -> ModelFrame:
    return call.frame()
