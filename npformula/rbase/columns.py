"""Reading whatever Python holds, be it a list, an array or a column of any dtype, as one of R's vectors."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import DataError
from npformula.core.arrays import Floats
from npformula.printing.numbers import as_character
from npformula.rbase.values import Categories, Logical, Matrix, Value, WholeNumbers

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_TIMES = {"datetime", "datetime64", "date"}


def read_value(column: Any, name: str) -> Value:
    """Convert `column`; `name` is for messages. A numeric result may share memory with it."""
    if isinstance(column, (Logical, Matrix, Categories)):
        return column
    if isinstance(column, pd.DataFrame):
        parts = [read_numbers(part, f"{name}${label}") for label, part in column.items()]
        return Matrix(np.array(parts).T, tuple(map(str, column.columns)))
    if not isinstance(column, (pd.Series, pd.Index, pd.api.extensions.ExtensionArray)):
        column = _as_array(column, name)
        if column.ndim == 2:
            return Matrix(read_numbers(column.ravel(), name).reshape(column.shape))
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _read_factor(pd.Categorical(column))
    if dtype.kind in "fiub":
        if isinstance(dtype, np.dtype):
            values = np.asarray(column.values if isinstance(column, pd.Series) else column, dtype=float)
        else:
            values = column.to_numpy(dtype=float, na_value=np.nan)
        return Logical(values) if dtype.kind == "b" else values if dtype.kind == "f" else values.view(WholeNumbers)
    if dtype.kind in "Mm":
        return _seconds(pd.to_datetime(column, utc=True) if dtype.kind == "M" else pd.to_timedelta(column))
    return _read_objects(column, name)


def read_numbers(column: Any, name: str) -> Floats:
    """Convert `column` to numbers, refusing text and factors."""
    return as_numbers(read_value(column, name), name)


def as_numbers(value: Value, name: str) -> Floats:
    """Return the numbers in a value, refusing text and factors."""
    if isinstance(value, Categories):
        raise DataError(f"'{name}' must be numeric, but it is {'text' if value.is_text else 'a factor'}")
    return np.asarray(value) if isinstance(value, np.ndarray) else value.values


def label_of(item: Any) -> str:
    """Return the text that R would use for a level or a name."""
    if isinstance(item, (bool, np.bool_)):
        return "TRUE" if item else "FALSE"
    if isinstance(item, tuple):
        return ".".join(map(label_of, item))
    return as_character(float(item)) if isinstance(item, (float, np.floating)) else str(item)


def _as_array(column: Any, name: str) -> np.ndarray:
    if isinstance(column, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(column), np.nan, column.data.astype(object))
    try:
        array = np.atleast_1d(np.asarray(column))
        # NumPy would turn the NaN in a list of strings into "nan".
        array = np.atleast_1d(np.asarray(column, dtype=object)) if array.dtype.kind in "UT" else array
    except ValueError:
        raise DataError(f"'{name}' has rows of different lengths") from None
    if array.ndim > 2:
        raise DataError(f"'{name}' has {array.ndim} dimensions; a variable has one or two")
    return array


def _read_factor(column: pd.Categorical) -> Categories:
    labels = tuple(label_of(level) for level in column.categories.tolist())
    return Categories(column.codes.astype(np.intp), labels, bool(column.ordered)).with_levels(dict.fromkeys(labels))


def _seconds(times: Any) -> Floats:
    index = pd.Index(times)
    elapsed = (
        index.tz_localize(None).to_numpy() - np.datetime64(0, "s")
        if isinstance(index, pd.DatetimeIndex)
        else index.to_numpy()
    )
    return np.asarray(elapsed / np.timedelta64(1, "s"), dtype=float)


def _read_objects(column: Any, name: str) -> Value:
    """Read text, or Python objects, by looking at the distinct ones."""
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:
        raise DataError(f"'{name}' holds lists or other containers, not single values") from None
    items = distinct.tolist()
    kind = pd.api.types.infer_dtype(items)
    if kind == "string":
        return Categories.from_labels(codes, items)
    if kind in _TIMES:
        values = _seconds(pd.to_datetime(items, utc=True))
    elif kind == "timedelta":
        values = _seconds(pd.to_timedelta(items))
    elif kind in _NUMBERS or all(isinstance(item, (numbers.Real, np.bool_)) for item in items):
        values = np.array(items, dtype=float)
    elif any(isinstance(item, str) for item in items):
        return Categories.from_labels(codes, [label_of(item) for item in items])
    else:
        raise DataError(f"'{name}' holds {type(items[0]).__name__} values; give numbers, text, booleans or dates")
    values = np.append(values, np.nan)[codes]
    return Logical(values) if kind == "boolean" else values
