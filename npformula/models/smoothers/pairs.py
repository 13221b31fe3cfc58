"""Reading the two forms of a scatterplot smoother's call: a formula with data, or R's x and y."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, FormulaError, listing
from npformula.core.arrays import Floats
from npformula.fits.array_call import ArrayCall
from npformula.fits.call import Call, model_function
from npformula.formulas.dataset import Dataset, has_length
from npformula.formulas.frame import ModelFrame
from npformula.formulas.parser import parse_formula
from npformula.formulas.scope import Scope
from npformula.rbase.columns import read_numbers
from npformula.rbase.labels import match_labels

Result = TypeVar("Result")


def pair_function(r_name: str) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Like `model_function`, but the public function also takes R's ``(x, y, w)``, with `w` for the weights."""

    def decorate(fit: Callable[..., Result]) -> Callable[..., Result]:
        @functools.wraps(fit)
        def public(x: Any = None, y: Any = None, w: Any = None, *, data: Any = None, **options: Any) -> Any:
            x = options.pop("formula", x)
            if w is not None and options.setdefault("weights", w) is not w:
                raise ArgumentError("give either 'w' or 'weights', not both")
            if isinstance(x, str):
                return Call.capture(public, parse_formula(x), data if y is None else y, options).run()
            if data is not None:
                raise ArgumentError(f"'data' goes with a formula, as in {fit.__name__}('y ~ x', data)")
            columns, scope = pair_columns(x, y), Scope()
            given = {name: item for name, item in (("x", x), ("y", y)) if item is not None}
            names = {name: column_name(item) or scope.name_of(item) or name for name, item in given.items()}
            return PairCall.of(public, columns, options, names).run()

        own = inspect.signature(public, follow_wrapped=False)
        options = list(inspect.signature(fit).parameters.values())[1:]
        signature = own.replace(parameters=[*list(own.parameters.values())[:-1], *options])
        vars(public).update(vars(model_function(r_name)(fit)), __signature__=signature)
        return public

    return decorate


class PairCall(ArrayCall):
    """A call that was given vectors."""

    respelt: ClassVar[dict[str | None, str]] = {"weights": "w"}


def column_name(item: Any) -> str | None:
    return item.name if isinstance(item, pd.Series) and isinstance(item.name, str) else None


def is_bare(frame: ModelFrame, newdata: Any) -> bool:
    """Whether new data come without the names of the variables."""
    # To other fits a Series is one row of a frame; here it is so only if it is labelled by the variables' names.
    if isinstance(newdata, pd.Series):
        return not any(name in newdata.index for name in frame.terms.tree.names)
    return isinstance(newdata, (list, tuple, range, np.ndarray, float, int))


def named_columns(frame: ModelFrame, newdata: Any) -> Any:
    """Take a bare vector, or the columns of a matrix, as the variables that the predictors use; pass a frame on."""
    if not is_bare(frame, newdata):
        return newdata
    terms, values = frame.terms, read_numbers(newdata, "newdata")
    used = [name for label in terms.predictors for name in terms.variables[label].names]
    names = list(dict.fromkeys([name for name in used if name in frame.rows.environment.data] or used))
    columns = values[None] if values.ndim == 1 else values.T
    if len(columns) != len(names):
        raise DataError(f"'newdata' needs a column for each of {listing(names)}")
    return dict(zip(names, columns, strict=True))


def pair_columns(x: Any, y: Any) -> Dataset:
    """Return the checked columns "x" and "y", with any labels."""
    x, y = split_pair(x, y)
    pair_numbers(x, y)
    return Dataset.read({"x": x, "y": y})


def pair_numbers(x: Any, y: Any) -> tuple[Floats, Floats]:
    """Return x and y as finite numbers."""
    x, y = split_pair(x, y)
    return _finite_vector(x, "x"), _finite_vector(match_labels(y, x.index, "y") if isinstance(x, pd.Series) else y, "y")


def split_pair(x: Any, y: Any) -> tuple[Any, Any]:
    """Return x and y, given two vectors, two columns, or one series that is indexed from 1."""
    if y is None:
        if isinstance(x, dict) and {"x", "y"} <= x.keys():
            x, y = x["x"], x["y"]
        elif isinstance(x, pd.DataFrame) and x.shape[1] > 1:
            x, y = x.iloc[:, 0], x.iloc[:, 1]
        elif (numbers := read_numbers(x, "x")).ndim == 2 and numbers.shape[1] > 1:
            x, y = numbers[:, 0], numbers[:, 1]
        else:
            x, y = np.arange(1.0, len(numbers) + 1), x
    if not all(isinstance(item, pd.Series) or has_length(item) for item in (x, y)):
        raise ArgumentError("give a formula and its data, or two vectors 'x' and 'y'")
    if (count := len(x)) != len(y):
        raise DataError(f"'x' and 'y' lengths differ: {count} and {len(y)}")
    if not count:
        raise DataError("there are no rows to fit: 'x' and 'y' are empty")
    return x, y


def _finite_vector(values: Any, name: str) -> Floats:
    numbers = read_numbers(values, name)
    if numbers.size != len(numbers):
        raise DataError(f"'{name}' must be a vector, not a matrix")
    if count := len(numbers) - np.count_nonzero(np.isfinite(numbers)):
        raise DataError(f"'{name}' has {count} missing or infinite values; the formula form drops missing rows")
    return numbers.ravel()


def sole_predictor(frame: ModelFrame, function: str) -> Floats:
    """Return the predictor of a formula that must have just one, and no offset."""
    if len(frame.terms.predictors) != 1 or frame.offset is not None:
        raise FormulaError(f"{function} takes one predictor and no offset, unlike '{frame.terms.tree.text}'")
    return frame.numeric_predictors()[:, 0]
