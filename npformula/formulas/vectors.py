"""R's functions that build, order and test vectors, for use inside formulas."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, choose, whole_number
from npformula.core.arrays import Floats
from npformula.formulas.operators import aligned, check_lengths, sequence
from npformula.formulas.registry import number, numbers, r_function, vector, word
from npformula.rbase.values import (
    MAX_SEQUENCE,
    Categories,
    Days,
    Logical,
    Matrix,
    Value,
    as_categories,
    is_missing,
    take,
)


@r_function("I", "offset", "identity")
def identity(x: Value) -> Value:
    return x


@r_function("rank", by_row=False)
def rank(x: Value, *, ties_method: Any = "average") -> Floats:
    """Unlike R, which ranks them last, missing values stay missing."""
    method = choose("ties.method", word(ties_method, "ties.method"), ["average", "first", "min", "max"])
    return pd.Series(vector(x)).rank(method=method).to_numpy()


@r_function("cumsum", by_row=False)
def cumsum(x: Value) -> Floats:
    return np.cumsum(vector(x))


@r_function("seq_along", by_row=False)
def seq_along(x: Value) -> Floats:
    return np.arange(1.0, len(x) + 1)


@r_function("seq", by_row=False)
def seq(from_: Any = 1, to: Value | None = None, by: Value | None = None, length_out: Value | None = None) -> Floats:
    start, step = number(from_, "from"), None if by is None else number(by, "by")
    if length_out is None:
        return sequence(1, start, step) if to is None else sequence(start, number(to, "to"), step)
    count = whole_number("length.out", number(length_out, "length.out"), 1, MAX_SEQUENCE)
    return start + (step or 1.0) * np.arange(count) if to is None else np.linspace(start, number(to, "to"), count)


@r_function("seq_len", by_row=False)
def seq_len(length_out: Value) -> Floats:
    return seq(length_out=length_out)


@r_function("rep", by_row=False)
def rep(x: Value, times: Any = 1, length_out: Value | None = None, each: Any = 1) -> Value:
    limit = MAX_SEQUENCE // max(1, len(x))
    rows = np.repeat(np.arange(len(x)), whole_number("each", number(each, "each"), 1, limit))
    if length_out is not None and len(x):
        return take(x, np.resize(rows, whole_number("length.out", number(length_out, "length.out"), 1, MAX_SEQUENCE)))
    if isinstance(times, int) or len(times) == 1:
        return take(
            x, np.tile(rows, whole_number("times", number(times, "times"), 1, MAX_SEQUENCE // max(1, len(rows))))
        )
    counts = vector(times, "times")
    if len(counts) != len(rows) or not ((counts >= 0).all() and counts.sum() <= MAX_SEQUENCE):
        raise ArgumentError(f"'times' must be one count, or one for each element, and give at most {MAX_SEQUENCE:,}")
    return take(x, np.repeat(rows, counts.astype(np.intp)))


@r_function("c")
def combine(*parts: Value | None) -> Value:
    given = [part for part in parts if part is not None]
    if any(isinstance(part, Categories) for part in given):
        texts = [as_categories(part) for part in given]
        levels = list({level for text in texts for level in text.levels})
        return Categories.from_labels(np.concatenate([text.with_levels(levels).codes for text in texts]), levels)
    values = np.concatenate([np.empty(0), *(numbers(part).ravel(order="F") for part in given)])
    kinds = set(map(type, given))
    return Logical(values) if kinds == {Logical} else values.view(Days) if kinds == {Days} else values


@r_function("cbind")
def cbind(*parts: Value, argument_names: list[str]) -> Matrix:
    size = check_lengths(*(numbers(part) for part in parts))
    columns: list[Floats] = []
    names: list[str] = []
    for part, name in zip(parts, argument_names, strict=True):
        block = numbers(part, name or "x")
        block = block if block.ndim == 2 else block[:, None]
        columns += [np.broadcast_to(column, size) for column in block.T]
        names += (part.names or [""] * block.shape[1]) if isinstance(part, Matrix) else [name]
    return Matrix(np.array(columns).T, tuple(names) if any(names) else None)


@r_function("ifelse")
def ifelse(test: Value, yes: Value, no: Value) -> Value:
    condition = vector(test, "test")
    check_lengths(condition, yes, no)
    if isinstance(yes, Categories) or isinstance(no, Categories):
        # R would give a factor's codes here, which is never what was meant.
        first, second = as_categories(yes), as_categories(no)
        levels = list({*first.levels, *second.levels})
        codes = np.where(condition != 0, first.with_levels(levels).codes, second.with_levels(levels).codes)
        return Categories.from_labels(np.where(np.isnan(condition), -1, codes), levels)
    values = np.where(np.isnan(condition), np.nan, np.where(condition != 0, vector(yes, "yes"), vector(no, "no")))
    is_logical = all(isinstance(part, Logical) or is_missing(part).all() for part in (yes, no))
    return Logical(values) if is_logical and Logical in (type(yes), type(no)) else values


@r_function("is.na")
def is_na(x: Value) -> Logical:
    return Logical(is_missing(x).astype(float))


@r_function("is.finite")
def is_finite(x: Value) -> Logical:
    return Logical(np.isfinite(vector(x)).astype(float))


@r_function("xor")
def xor(x: Value, y: Value) -> Logical:
    first, second = (np.abs(np.sign(part)) for part in aligned(vector(x), vector(y, "y")))
    return Logical(np.abs(first - second))
