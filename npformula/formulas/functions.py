"""R's mathematical, summarising and vector-building functions, for use inside formulas."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import scipy

from npformula.conditions import ArgumentError, DataError, warn, whole_number
from npformula.core.arrays import Floats
from npformula.formulas.operators import MAX_SEQUENCE, aligned, check_lengths, sequence, shaped_like
from npformula.formulas.registry import Memory, flag, number, numbers, r_function, vector, word
from npformula.printing.numbers import round_decimals, signif
from npformula.rbase.columns import read_instants
from npformula.rbase.values import Categories, Logical, Matrix, Value, as_categories, is_missing, take

_ELEMENTWISE: dict[str, Callable[[Floats], Any]] = {
    **{name: getattr(np, name) for name in "sqrt exp expm1 log2 log10 log1p abs sign floor trunc".split()},
    **{name: getattr(np, name) for name in "sin cos tan sinh cosh tanh".split()},
    **{f"a{name}": getattr(np, f"arc{name}") for name in "sin cos tan sinh cosh tanh".split()},
    "ceiling": np.ceil,
    "gamma": lambda x: scipy.special.gamma(x),
    "lgamma": lambda x: scipy.special.gammaln(x),
    "factorial": lambda x: scipy.special.gamma(x + 1),
    "plogis": lambda x: scipy.special.expit(x),
    "qlogis": lambda x: scipy.special.logit(x),
    "pnorm": lambda x: scipy.special.ndtr(x),
    "qnorm": lambda x: scipy.special.ndtri(x),
}
MATHEMATICAL = {*_ELEMENTWISE, "log"}  # these warn when they make a NaN

_SUMMARIES: dict[str, Callable[[Floats], Any]] = {
    "mean": np.mean,
    "median": np.median,
    "sd": lambda x: np.std(x, ddof=1) if x.size > 1 else np.nan,
    "var": lambda x: np.var(x, ddof=1) if x.size > 1 else np.nan,
    "IQR": lambda x: np.diff(np.quantile(x, [0.25, 0.75])),
    "mad": lambda x: 1.4826 * np.median(np.abs(x - np.median(x))),
}
_POOLED_SUMMARIES: dict[str, Callable[[Floats], Any]] = {
    "min": np.min,
    "max": np.max,
    "sum": np.sum,
    "range": lambda x: [x.min(), x.max()],
}


def _elementwise(function: Callable[[Floats], Any], x: Value) -> Value:
    return shaped_like(function(numbers(x)), x)


def _summary(function: Callable[[Floats], Any], x: Value, na_rm: Any = False) -> Floats:
    values = numbers(x).ravel()
    values = values[~np.isnan(values)] if flag(na_rm, "na.rm") else values
    return np.atleast_1d(np.asarray(function(values) if values.size else np.nan, dtype=float))


def _pooled_summary(function: Callable[[Floats], Any], *parts: Value, na_rm: Any = False) -> Floats:
    return _summary(function, combine(*parts), na_rm)


for _name, _function in _ELEMENTWISE.items():
    r_function(_name)(functools.partial(_elementwise, _function))
for _name, _function in _SUMMARIES.items():
    r_function(_name, summarises=True)(functools.partial(_summary, _function))
for _name, _function in _POOLED_SUMMARIES.items():
    r_function(_name, summarises=True)(functools.partial(_pooled_summary, _function))


@r_function("I", "offset", "identity")
def identity(x: Value) -> Value:
    return x


@r_function("log")
def log(x: Value, base: Value | None = None) -> Value:
    if base is None:
        return _elementwise(np.log, x)
    radix = number(base, "base")
    return _elementwise({2.0: np.log2, 10.0: np.log10}.get(radix, lambda values: np.log(values) / np.log(radix)), x)


@r_function("round")
def round_(x: Value, digits: Any = 0) -> Value:
    return shaped_like(round_decimals(numbers(x), whole_number("digits", number(digits, "digits"), -300, 300)), x)


@r_function("signif")
def signif_(x: Value, digits: Any = 6) -> Value:
    return shaped_like(signif(numbers(x), whole_number("digits", number(digits, "digits"), 0, 22)), x)


@r_function("pmax")
def pmax(*parts: Value, na_rm: Any = False) -> Value:
    return shaped_like(functools.reduce(np.fmax if flag(na_rm, "na.rm") else np.maximum, aligned(*parts)), *parts)


@r_function("pmin")
def pmin(*parts: Value, na_rm: Any = False) -> Value:
    return shaped_like(functools.reduce(np.fmin if flag(na_rm, "na.rm") else np.minimum, aligned(*parts)), *parts)


@r_function("quantile", summarises=True)
def quantile(x: Value, probs: Value | None = None, na_rm: Any = False) -> Floats:
    shares = np.linspace(0, 1, 5) if probs is None else vector(probs, "probs")
    if not ((shares >= 0) & (shares <= 1)).all():
        raise ArgumentError("'probs' must lie between 0 and 1")
    if is_missing(x).any() and not flag(na_rm, "na.rm"):
        raise DataError("missing values are not allowed unless na.rm = TRUE")
    return _summary(lambda values: np.quantile(values, shares), x, na_rm)


@r_function("length", summarises=True)
def length(x: Value) -> Floats:
    return np.array([float(len(x))])


@r_function("rank", by_row=False)
def rank(x: Value) -> Floats:
    """Average ranks. Unlike R, which ranks them last, missing values stay missing."""
    return pd.Series(vector(x)).rank().to_numpy()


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


@r_function("rep", by_row=False)
def rep(x: Value, times: Any = 1, each: Any = 1) -> Value:
    limit = MAX_SEQUENCE // max(1, len(x))
    repeats = whole_number("each", number(each, "each"), 1, limit)
    copies = whole_number("times", number(times, "times"), 1, limit // repeats)
    return take(x, np.tile(np.repeat(np.arange(len(x)), repeats), copies))


@r_function("c")
def combine(*parts: Value | None) -> Value:
    given = [part for part in parts if part is not None]
    if any(isinstance(part, Categories) for part in given):
        texts = [as_categories(part) for part in given]
        levels = list({level for text in texts for level in text.levels})
        return Categories.from_labels(np.concatenate([text.with_levels(levels).codes for text in texts]), levels)
    values = np.concatenate([np.empty(0), *(numbers(part).ravel(order="F") for part in given)])
    return Logical(values) if given and all(isinstance(part, Logical) for part in given) else values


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


@r_function("as.Date", "as.POSIXct")
def as_date(x: Value) -> Value:
    """Read text as dates, which count in seconds like every datetime."""
    if not isinstance(x, Categories):
        raise DataError("only text can be read as a date; a datetime column needs no conversion")
    return read_instants(x, "x")


@r_function("as.character")
def as_character(x: Value) -> Categories:
    text = as_categories(x)
    return Categories.from_labels(text.codes, text.levels)


@r_function("paste")
def paste(*parts: Value, sep: Any = " ") -> Categories:
    """Join as text. Unlike R, which writes "NA", a missing part gives a missing result."""
    size, separator = check_lengths(*(as_categories(part) for part in parts if part is not None)), word(sep, "sep")
    texts = [as_categories(part) for part in parts if part is not None]
    combinations, codes = np.unique([np.broadcast_to(text.codes, size) for text in texts], axis=1, return_inverse=True)
    known = (combinations >= 0).all(axis=0)
    labels = [
        separator.join(text.levels[code] for text, code in zip(texts, row, strict=True))
        for row in combinations.T[known]
    ]
    return Categories.from_labels(np.where(known, np.cumsum(known) - 1, -1)[codes.ravel()], labels)


@r_function("paste0")
def paste0(*parts: Value) -> Categories:
    return paste(*parts, sep="")
