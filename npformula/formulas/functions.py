"""R's mathematical and summarising functions, for use inside formulas."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy

from npformula.conditions import ArgumentError, DataError, whole_number
from npformula.core.arrays import Floats
from npformula.formulas.categorical import interaction
from npformula.formulas.operators import aligned, shaped_like
from npformula.formulas.registry import Memory, flag, number, numbers, r_function, vector
from npformula.formulas.vectors import combine
from npformula.printing.numbers import round_decimals, signif
from npformula.rbase.quantiles import QUARTILES, checked_quantiles
from npformula.rbase.values import Logical, Value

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


@r_function("mean", summarises=True)
def mean(x: Value, trim: Any = 0, na_rm: Any = False) -> Floats:
    share = number(trim, "trim")
    if isinstance(trim, Logical) or not 0 <= share <= 0.5:
        raise ArgumentError("'trim' must be from 0 to 0.5; give na.rm by name")

    def trimmed_mean(values: Floats) -> Any:
        dropped = min(int(len(values) * share), (len(values) - 1) // 2)
        return (np.sort(values)[dropped:-dropped] if dropped and not np.isnan(values).any() else values).mean()

    return _summary(trimmed_mean, x, na_rm)


@r_function("weighted.mean", summarises=True)
def weighted_mean(x: Value, w: Value, na_rm: Any = False) -> Floats:
    values, weights = np.broadcast_arrays(*aligned(vector(x), vector(w, "w")))
    kept = (weights != 0) & ~(np.isnan(values) & flag(na_rm, "na.rm"))
    return np.array([values[kept] @ weights[kept] / weights[kept].sum()])


@r_function("ave")
def group_means(memory: Memory, *parts: Value) -> Floats:
    x = vector(parts[0])
    groups = interaction(Memory(), *(parts[1:] or [np.zeros(len(x))]), sep="\0", drop=True)
    if len(groups) != len(x):
        raise DataError("the variables differ in length")
    means = memory.keep(lambda: dict(zip(groups.levels, groups.counts(x) / groups.counts(), strict=True)))
    if new := [level for level in groups.levels if level not in means]:
        raise DataError(f"there is a new group, '{new[0].replace(chr(0), '.')}'")
    return np.array([*(means[level] for level in groups.levels), np.nan])[groups.codes]


@r_function("rowSums")
def row_sums(x: Value, na_rm: Any = False) -> Floats:
    values = numbers(x).reshape(len(x), -1)
    return np.asarray((np.nansum if flag(na_rm, "na.rm") else np.sum)(values, axis=1))


@r_function("rowMeans")
def row_means(x: Value, na_rm: Any = False) -> Floats:
    return np.asarray(row_sums(x, na_rm) / (~np.isnan(numbers(x).reshape(len(x), -1))).sum(axis=1))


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
def quantile(x: Value, probs: Value | None = None, na_rm: Any = False, names: Any = True, type: Any = 7) -> Floats:
    flag(names, "names")  # a vector in a formula has none either way
    shares = QUARTILES if probs is None else vector(probs, "probs")
    return checked_quantiles(numbers(x).ravel(), shares, number(type, "type"), na_rm=flag(na_rm, "na.rm"))


@r_function("length", "NROW", summarises=True)
def length(x: Value) -> Floats:
    return np.array([float(len(x))])
