"""R's other way of calling `glmnet` and `regsubsets`: with a matrix and a response."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, listing
from npformula.fits.array_call import ArrayCall
from npformula.fits.call import Call, model_function
from npformula.formulas.dataset import Dataset, has_length, snapshot
from npformula.formulas.materializer import MAX_CELLS
from npformula.formulas.parser import parse_formula
from npformula.formulas.scope import Scope
from npformula.rbase.columns import read_numbers, read_value
from npformula.rbase.labels import match_labels
from npformula.rbase.values import Matrix, is_missing

Options = ParamSpec("Options")
Result = TypeVar("Result")


class MatrixCall(ArrayCall):
    """A call with a matrix and a response."""

    def updated(self, formula: str | None = None, data: Any = None, **changes: Any) -> Call:
        if formula is not None or data is not None:
            raise ArgumentError("a fit made from arrays can be updated only in its options")
        return super().updated(**changes)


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
            shown = {"x": Scope().name_of(first) or "x", "y": Scope().name_of(second) or "y"}
            return MatrixCall.of(public, _dataset(first, second), options, shown).run()

        vars(public)["__wrapped__"] = fit
        return public

    return decorate


def _dataset(x: Any, y: Any) -> Dataset:
    matrix, index = read_matrix(x, "x")
    matrix = Matrix(np.array(matrix.values, order="F"), matrix.names)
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
    """Read an array, a sparse matrix or a frame of numbers, and any row labels. The result may share memory with it."""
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
        return Matrix(x.to_numpy(dtype=float), names), x.index
    if isinstance(x, dict) or hasattr(x, "columns"):
        table = Dataset.read(x, name)
        columns = [read_numbers(table.value(label), label) for label in table.names]
        return Matrix(np.array(columns).reshape(-1, table.size).T, tuple(table.names)), getattr(x, "index", None)
    if type(x) is np.ndarray and x.ndim == 2 and x.dtype == float:
        return Matrix(x), None
    value = read_value(x, name)
    values = value.values if isinstance(value, Matrix) else read_numbers(value, name)[:, None]
    return Matrix(np.asarray(values, dtype=float)), None
