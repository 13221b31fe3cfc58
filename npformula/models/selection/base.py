"""What the models here share: R's array form beside the formula, and a matrix of predictors with no intercept."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, listing, suggestion
from npformula.core.arrays import Booleans, Floats
from npformula.fits.call import Call, model_function
from npformula.formulas.dataset import Dataset, has_length, snapshot
from npformula.formulas.environment import Environment
from npformula.formulas.frame import ModelFrame, Rows
from npformula.formulas.materializer import MAX_CELLS
from npformula.formulas.parser import parse_formula
from npformula.formulas.scope import Scope
from npformula.formulas.syntax import Apply, Name
from npformula.models.base import Model
from npformula.rbase.columns import read_numbers, read_value
from npformula.rbase.containers import Table
from npformula.rbase.labels import match_labels
from npformula.rbase.values import Matrix, is_missing

Options = ParamSpec("Options")
Result = TypeVar("Result")


@dataclass(frozen=True, repr=False, eq=False)
class ArrayCall(Call):
    """A call with a matrix and a response, held as the formula ``y ~ x``."""

    shown: tuple[str, str]  # the caller's names for the two

    def updated(self, formula: str | None = None, data: Any = None, **changes: Any) -> Call:
        if formula is not None or data is not None:
            raise ArgumentError("a fit made from arrays can be updated only in its options")
        return ArrayCall(**_fields_of(super().updated(**changes)), shown=self.shown)

    def tree(self) -> Apply:
        call = super().tree()
        arguments = (*map(Name, self.shown), *call.arguments[2:])
        return replace(call, arguments=arguments, keywords=("x", "y", *call.keywords[2:]))


def _fields_of(call: Call) -> dict[str, Any]:
    return {name: getattr(call, name) for name in Call.__dataclass_fields__}


def formula_or_arrays(
    r_name: str, **none_means: Any
) -> Callable[[Callable[Concatenate[Call, Options], Result]], Callable[..., Result]]:
    """As `model_function`, but the public function takes ``(x, y)`` as well as ``(formula, data)``.

    None usually selects an option's default; `none_means` gives it another value.
    """

    def decorate(fit: Callable[Concatenate[Call, Options], Result]) -> Callable[..., Result]:
        by_formula: Any = model_function(r_name)(fit)

        @functools.wraps(by_formula)
        def public(formula: Any = None, data: Any = None, **options: Any) -> Any:
            options |= {name: value for name, value in none_means.items() if options.get(name, value) is None}
            first = options.pop("x", None) if formula is None else formula
            second = options.pop("y", None) if data is None else data
            if isinstance(first, str):
                return Call.capture(public, parse_formula(first), second, options).run()
            if first is None or second is None:
                raise ArgumentError(f"{fit.__name__} takes a formula and data, or a matrix x and a response y")
            call = Call.capture(public, parse_formula("y ~ x"), _dataset(first, second), options)
            shown = (Scope().name_of(first) or "x", Scope().name_of(second) or "y")
            return ArrayCall(**_fields_of(call), shown=shown).run()

        vars(public)["__wrapped__"] = fit
        return public

    return decorate


def _dataset(x: Any, y: Any) -> Dataset:
    matrix, index = read_matrix(x, "x")
    if not has_length(y):
        raise ArgumentError(f"a matrix needs a response with a value for each row, not {y!r}; a formula comes first")
    if len(y) != len(matrix.values):
        raise DataError(f"'y' has {len(y)} values, but 'x' has {len(matrix.values)} rows")
    if index is None and isinstance(y, (pd.Series, pd.DataFrame)):
        index = y.index
    y = snapshot(y if index is None else match_labels(y, index, "y"))
    if gaps := np.count_nonzero(is_missing(read_value(y, "y"))):
        raise DataError(f"'y' is missing in {gaps} of the rows; drop them, or use a formula, which does")
    with np.errstate(all="ignore"):
        faulty = np.flatnonzero(~np.isfinite(matrix.values.sum(axis=0)))
    if len(faulty):
        labels = [matrix.names[column] for column in faulty] if matrix.names else faulty.tolist()
        raise DataError(
            f"'x' has missing or infinite values in column {listing(labels)}{'' if matrix.names else ' (from 0)'}; "
            "drop those rows, or use a formula, which drops incomplete ones"
        )
    return Dataset({"x": matrix, "y": y}, ["x", "y"], len(y), index)


def read_matrix(x: Any, name: str) -> tuple[Matrix, pd.Index | None]:
    """Return a copy of an array, a sparse matrix or a frame of numbers, and any row labels."""
    if hasattr(x, "toarray"):
        if x.shape[0] * x.shape[1] > MAX_CELLS:
            raise DataError(f"'{name}' is fitted as a dense matrix, which can have at most {MAX_CELLS:,} cells")
        x = x.toarray()
    if isinstance(x, pd.Series):
        x = x.to_frame()
    if isinstance(x, pd.DataFrame) and all(
        isinstance(kind, np.dtype) and kind.kind in "fiub" for kind in set(x.dtypes)
    ):
        names = None if isinstance(x.columns, pd.RangeIndex) else tuple(map(str, x.columns))
        return Matrix(np.array(x.to_numpy(), dtype=float, order="F"), names), x.index
    if isinstance(x, dict) or hasattr(x, "columns"):
        table = Dataset.read(x, name)
        columns = [read_numbers(table.value(label), label) for label in table.names]
        return Matrix(np.array(columns).reshape(-1, table.size).T, tuple(table.names)), getattr(x, "index", None)
    value = read_value(x, name)
    values = value.values if isinstance(value, Matrix) else read_numbers(value, name)[:, None]
    return Matrix(np.array(values, dtype=float, order="F")), None


class MatrixModel(Model):
    """A sequence of linear models on one matrix. As a single model, in `fitted` or ``cv_glm``, it is the last."""

    @property
    def from_arrays(self) -> bool:
        return isinstance(self.call, ArrayCall)

    @cached_property
    def xnames(self) -> list[str]:
        """The names of the predictors' columns."""
        if not self.from_arrays:
            return list(self.design.names[self.design.intercept :])
        matrix = self.frame.variables["x"]
        assert isinstance(matrix, Matrix)
        return list(matrix.names or self.default_names(matrix.values.shape[1]))

    def default_names(self, count: int) -> Sequence[str]:
        return [f"V{column + 1}" for column in range(count)]

    def predictors(self, frame: ModelFrame) -> Floats:
        """Return the columns on ``self.frame.at(...)``, without any intercept."""
        if self.from_arrays:
            return frame.variables["x"].values  # type: ignore[union-attr,return-value]
        return frame.design.x[:, int(frame.design.intercept) :]

    def require_predictors(self) -> None:
        if not self.xnames:
            raise DataError(f"{self.kind} needs at least one predictor")

    def new_rows(self, newdata: Any, *, matrix: bool = False) -> tuple[Floats, Floats | None, Rows]:
        """Return the columns, any offset and the rows of `newdata`, which is data for the formula or a matrix."""
        is_frame = hasattr(newdata, "columns") or isinstance(newdata, (dict, pd.Series))
        if matrix and hasattr(newdata, "columns"):
            is_frame = not set(self.xnames).issubset(newdata.columns)
        if newdata is None or (is_frame and not self.from_arrays):
            frame = self.frame.at(newdata)
            return self.predictors(frame), frame.offset, frame.rows
        if isinstance(newdata, pd.Series):
            newdata = newdata.to_frame().T
        has_names = not self.from_arrays or self.frame.variables["x"].names  # type: ignore[union-attr]
        if has_names and isinstance(newdata, pd.DataFrame) and not isinstance(newdata.columns, pd.RangeIndex):
            newdata = self._own_columns(newdata)
        elif has_names and is_frame and not isinstance(newdata, pd.DataFrame):
            newdata = self._own_columns(Dataset.read(newdata, "newdata").to_pandas())
        given, index = read_matrix(newdata, "newx")
        x, count = given.values, len(self.xnames)
        if x.shape == (count, 1) and np.ndim(newdata) == 1:
            x = x.T
        if x.shape[1] != count:
            raise DataError(f"the new rows have {x.shape[1]} columns, but the fit has {count}")
        return x, None, Rows(Environment(Dataset({}, [], len(x), index)))

    def _own_columns(self, table: pd.DataFrame) -> pd.DataFrame:
        names = list(map(str, table.columns))
        if names == self.xnames:
            return table
        places = {name: place for place, name in enumerate(names)}
        if absent := [name for name in self.xnames if name not in places]:
            raise DataError(f"the new rows have no column {listing(absent)}{suggestion(absent[0], places)}")
        return table.iloc[:, [places[name] for name in self.xnames]]

    def chosen_columns(self, argument: str, given: Any) -> Booleans:
        """Mark the columns that are given by name, by position from 0, or as a mask."""
        count = len(self.xnames)
        items = [] if given is None else list(given) if has_length(given) else [given]
        if len(items) == count and all(isinstance(item, (bool, np.bool_)) for item in items):
            return np.array(items)
        chosen = np.zeros(count, dtype=bool)
        for item in items:
            if isinstance(item, str) and item in self.xnames:
                chosen[self.xnames.index(item)] = True
            elif isinstance(item, (int, np.integer)) and not isinstance(item, bool) and 0 <= item < count:
                chosen[item] = True
            else:
                raise ArgumentError(
                    f"'{argument}' takes names of columns, positions from 0 to {count - 1} or a mask of {count}, "
                    f"not {item!r}{suggestion(str(item), self.xnames)}"
                )
        return chosen

    def model_matrix(self) -> Table:
        """Return the predictors' columns."""
        return Table(self.predictors(self.frame), index=self.frame.rows.index, columns=self.xnames, copy=True)


def numbers_of(argument: str, given: Any, low: float = -np.inf, high: float = np.inf) -> Floats:
    """Return one number or several as a flat array, having checked that they lie in [low, high]."""
    try:
        values = np.array(given, dtype=float).ravel()
    except (TypeError, ValueError):
        values = np.empty(0)
    if not len(values) or isinstance(given, str) or not ((values >= low) & (values <= high)).all():
        bounds = f"from {low:g} to {high:g}" if np.isfinite(high) else f"of at least {low:g}"
        raise ArgumentError(f"'{argument}' must hold numbers {bounds}, not {str(given)[:60]!r}")
    return values


def one_for_each(argument: str, given: Any, names: list[str], default: float, low: float, high: float) -> Floats:
    """Return a number for each column, from one number, a list of them, or a dict or Series by name."""
    if isinstance(given, dict) or (isinstance(given, pd.Series) and given.index.inferred_type == "string"):
        given = dict(given)
        if unknown := [name for name in given if name not in names]:
            raise ArgumentError(f"'{argument}' names no column {listing(unknown)}{suggestion(str(unknown[0]), names)}")
        given = [given.get(name, default) for name in names]
    values = numbers_of(argument, default if given is None else given, low, high)
    if len(values) not in (1, len(names)):
        raise ArgumentError(f"'{argument}' has {len(values)} values, but there are {len(names)} columns")
    return np.broadcast_to(values, len(names)).copy()
