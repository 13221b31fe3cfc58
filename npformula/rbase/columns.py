"""Reading whatever Python holds, be it a list, an array or a column of any dtype, as one of R's vectors."""

from __future__ import annotations

import decimal
import numbers
import re
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import DataError
from npformula.core.arrays import Floats, Integers
from npformula.printing.numbers import as_character
from npformula.rbase.labels import index_items
from npformula.rbase.text_checks import why_not_numeric
from npformula.rbase.values import MAX_LEVELS, Categories, Instants, Logical, Matrix, Value, WholeNumbers

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_TIMES = {"datetime", "datetime64", "date"}


def read_value(column: Any, name: str) -> Value:
    """Convert `column`; `name` is for messages. A numeric result may share memory with it."""
    inner = column.values if isinstance(column, pd.Series) and column.dtype == float else column
    if type(inner) is np.ndarray and inner.ndim == 1 and inner.dtype == float:
        return inner
    if isinstance(column, (Logical, Matrix, Categories)):
        return column
    if isinstance(column, pd.DataFrame):
        labels = tuple(map(str, index_items(column.columns)))
        parts = [read_numbers(bare_column(column, at), f"{name}${label}") for at, label in enumerate(labels)]
        return Matrix(np.array(parts).T, labels)
    if not isinstance(column, (pd.Series, pd.Index, pd.api.extensions.ExtensionArray)):
        column = _as_array(column, name)
        if column.ndim == 2:
            return Matrix(read_numbers(column.ravel(), name).reshape(column.shape))
    dtype = column.dtype
    if isinstance(dtype, pd.ArrowDtype) and dtype.type is pd.CategoricalDtype.type:
        return _read_factor(pd.array(column).__arrow_array__().to_pandas().array)
    if isinstance(dtype, pd.PeriodDtype):
        return _seconds(pd.PeriodIndex(column).to_timestamp())
    if isinstance(dtype, pd.CategoricalDtype):
        return _read_factor(column if isinstance(column, pd.Categorical) else pd.Categorical(column))
    if dtype.kind in "fiub":
        if isinstance(dtype, np.dtype):
            values = np.asarray(column.values if isinstance(column, pd.Series) else column, dtype=float)
        else:
            values = column.to_numpy(dtype=float, na_value=np.nan)
        return Logical(values) if dtype.kind == "b" else values if dtype.kind == "f" else values.view(WholeNumbers)
    if dtype.kind in "Mm":
        return _seconds(pd.DatetimeIndex(column) if dtype.kind == "M" else pd.TimedeltaIndex(column))
    return _read_objects(column, name)


def bare_column(frame: pd.DataFrame, position: int) -> Any:
    """Return a column to be read. Making a Series of it is slow, so this uses pandas' shortcut if it is there."""
    shortcut = getattr(type(frame), "_get_column_array", None)
    return frame.iloc[:, position] if shortcut is None else shortcut(frame, position)


def read_numbers(column: Any, name: str) -> Floats:
    """Convert `column` to numbers, refusing text and factors."""
    return as_numbers(read_value(column, name), name)


def as_numbers(value: Value, name: str) -> Floats:
    """Return the numbers in a value, refusing text and factors."""
    if isinstance(value, Categories):
        raise DataError(f"'{name}' must be numeric, but it is {why_not_numeric(value)}")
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


def read_instants(text: Categories, name: str, layout: str | None = None) -> Instants:
    """Read dates in a `layout` such as "%d/%m/%Y", or else written year first, the one order that cannot be misread."""
    try:
        times = pd.to_datetime(list(text.levels), format=layout or "ISO8601", errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise DataError(f"the format of the dates cannot be used: {error}") from None
    if (unread := times.isna() & (text.counts() > 0)).any():
        raise DataError(
            f"'{name}' must be a date, written as in '{layout or '2024-03-01'}', not '{text.levels[unread.argmax()]}'; "
            "convert other forms with pd.to_datetime(..., format=)"
        )
    return np.append(_seconds(times), np.nan)[text.codes].view(Instants)


def text_from_codes(codes: Integers, distinct: list[str]) -> Categories:
    """Make text from codes into distinct strings."""
    if len(distinct) > MAX_LEVELS:
        return Categories(codes, tuple(distinct), is_text=True)
    return Categories.from_labels(codes, distinct)


def _read_factor(column: pd.Categorical) -> Categories:
    codes, levels, ordered = column.codes.astype(np.intp), column.categories, bool(column.ordered)
    if levels.inferred_type in ("string", "integer"):
        return Categories(codes, tuple(map(str, index_items(levels))), ordered)
    labels = tuple(levels.astype(str) if isinstance(levels, pd.DatetimeIndex) else map(label_of, levels.tolist()))
    return Categories(codes, labels, ordered).with_levels(dict.fromkeys(labels))


def _seconds(times: pd.DatetimeIndex | pd.TimedeltaIndex) -> Floats:
    if isinstance(times, pd.TimedeltaIndex):
        return times.to_numpy() / np.timedelta64(1, "s")
    if times.tz is not None:
        return np.asarray(_seconds(times.tz_convert(None)))
    return ((times.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")).view(Instants)


def _read_objects(column: Any, name: str) -> Value:
    """Read text, or Python objects, by looking at the distinct ones."""
    try:
        codes, distinct = pd.factorize(column)
    except (TypeError, NotImplementedError):
        raise DataError(f"'{name}' holds lists or other containers, not single values") from None
    items = np.asarray(distinct, dtype=object).tolist()
    kind = pd.api.types.infer_dtype(items)
    if kind == "string":
        return text_from_codes(codes, items)
    if kind in _TIMES:
        has_zone = any(getattr(item, "tzinfo", None) for item in items)
        return _seconds(pd.to_datetime([*items, None], utc=has_zone))[codes]
    if kind == "timedelta":
        return _seconds(pd.to_timedelta([*items, None]))[codes]
    if kind in _NUMBERS or all(isinstance(item, (numbers.Real, np.bool_, decimal.Decimal)) for item in items):
        values = np.array([*items, np.nan], dtype=float)[codes]
        return Logical(values) if kind == "boolean" else values.view(WholeNumbers) if kind == "integer" else values
    if any(isinstance(item, str) for item in items):
        return Categories.from_labels(codes, [label_of(item) for item in items])
    odd = next(item for item in items if not isinstance(item, numbers.Real))
    raise DataError(
        f"'{name}' holds {type(odd).__name__} values, such as {odd!r}; give numbers, text, booleans or dates"
    )
