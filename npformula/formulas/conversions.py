"""R's conversions between numbers, text and dates, for use inside formulas."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import DataError, warn, whole_number
from npformula.core.arrays import Floats
from npformula.formulas.operators import check_lengths
from npformula.formulas.registry import Memory, number, numbers, r_function, vector, word
from npformula.rbase.columns import read_instants
from npformula.rbase.values import (
    MAX_LEVELS,
    SECONDS_A_DAY,
    Categories,
    Days,
    Instants,
    Logical,
    Matrix,
    Value,
    as_categories,
    check_level_count,
)


@r_function("as.logical")
def as_logical(x: Value) -> Logical:
    return Logical(np.abs(np.sign(vector(x))))


@r_function("as.numeric", "as.double")
def as_numeric(memory: Memory, x: Value) -> Floats:
    """Read text as numbers; for a factor, give the codes from 1."""
    if not isinstance(x, Categories):
        return numbers(x).ravel(order="F")
    if x.is_text:
        by_level = np.asarray(pd.to_numeric(np.array(x.levels, dtype=object), errors="coerce"), dtype=float)
        if np.isnan(by_level[x.counts() > 0]).any():
            warn(f"NAs introduced by coercion, such as for '{x.levels[int(np.argmax(np.isnan(by_level)))]}'")
        return np.append(by_level, np.nan)[x.codes]
    levels = memory.keep(functools.partial(tuple, x.levels))
    x = x.starting_with(levels)
    if len(x.levels) > len(levels):
        raise DataError(f"the factor has a new level, '{x.levels[len(levels)]}'")
    return np.where(x.codes < 0, np.nan, x.codes + 1.0)


@r_function("as.integer")
def as_integer(memory: Memory, x: Value) -> Floats:
    return np.trunc(as_numeric(memory, x))


@r_function("as.vector")
def as_vector(x: Value) -> Value:
    return as_character(x) if isinstance(x, Categories) else numbers(x).ravel(order="F") if isinstance(x, Matrix) else x


@r_function("as.matrix")
def as_matrix(x: Value) -> Matrix:
    return x if isinstance(x, Matrix) else Matrix(numbers(x)[:, None])


@r_function("unclass")
def unclass(memory: Memory, x: Value) -> Value:
    has_codes = isinstance(x, (Days, Instants)) or (isinstance(x, Categories) and not x.is_text)
    return as_numeric(memory, x) if has_codes else x


@r_function("as.POSIXct")
def as_datetime(x: Value, *, format: Value | None = None) -> Instants:
    if isinstance(x, Categories):
        return read_instants(x, "x", None if format is None else word(format, "format"))
    if not isinstance(x, (Days, Instants)):
        raise DataError("a date, a datetime or text is needed; convert numbers with pd.to_datetime")
    return x.instants() if isinstance(x, Days) else x


@r_function("as.Date")
def as_date(x: Value, format: Value | None = None) -> Days:
    return np.floor(as_datetime(x, format=format) / SECONDS_A_DAY).view(Days)


@r_function("format")
def format_date(x: Value, format: Any = "%Y-%m-%d") -> Categories:
    if not isinstance(x, (Days, Instants)):
        raise DataError("only a date can be formatted in a formula; see as.Date")
    codes, seconds = pd.factorize(np.asarray(as_datetime(x)))
    return Categories.from_labels(codes, list(pd.to_datetime(seconds, unit="s").strftime(word(format, "format"))))


@r_function("weekdays")
def weekdays(x: Value) -> Categories:
    return format_date(x, "%A")


@r_function("months")
def months(x: Value) -> Categories:
    return format_date(x, "%B")


@r_function("as.character")
def as_character(x: Value) -> Categories:
    return _relabelled(str, x)


@r_function("paste")
def paste(*parts: Value, sep: Any = " ") -> Categories:
    """Join as text. Unlike R, which writes "NA", a missing part gives a missing result."""
    texts = [as_categories(part, limit=MAX_LEVELS) for part in parts]
    size, separator = check_lengths(*texts), word(sep, "sep")
    columns = [np.broadcast_to(text.codes, size) for text in texts]
    codes = np.zeros(size, dtype=np.intp)
    for text, column in zip(texts, columns, strict=True):
        codes = pd.factorize(codes * (len(text.levels) + 1) + column + 1)[0]
    check_level_count(int(codes.max(initial=-1)) + 1, MAX_LEVELS)
    firsts = np.unique(codes, return_index=True)[1]
    combinations = np.array([column[firsts] for column in columns]).T
    known = (combinations >= 0).all(axis=1)
    labels = [
        separator.join(text.levels[code] for text, code in zip(texts, row, strict=True)) for row in combinations[known]
    ]
    return Categories.from_labels(np.where(known, np.cumsum(known) - 1, -1)[codes], labels)


@r_function("paste0")
def paste0(*parts: Value) -> Categories:
    return paste(*parts, sep="")


@r_function("substr")
def substr(x: Value, start: Value, stop: Value) -> Categories:
    first, last = (whole_number(name, number(end, name)) for name, end in (("start", start), ("stop", stop)))
    return _relabelled(lambda text: text[max(first, 1) - 1 : last], x)


def _relabelled(change: Callable[[str], str], x: Value) -> Categories:
    text = as_categories(x)
    return Categories.from_labels(text.codes, list(map(change, text.levels)))


r_function("tolower")(functools.partial(_relabelled, str.lower))
r_function("toupper")(functools.partial(_relabelled, str.upper))
r_function("trimws")(functools.partial(_relabelled, str.strip))
