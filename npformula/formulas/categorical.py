"""R's functions that make factors, for use inside formulas."""

from __future__ import annotations

import functools
import math
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import DataError, choose, whole_number
from npformula.formulas.contrasts import ContrastChoice
from npformula.formulas.operators import check_lengths
from npformula.formulas.registry import Memory, Reliance, flag, number, r_function, vector, word
from npformula.printing.settings import NAMED_CONTRASTS
from npformula.rbase.factors import (
    balanced_factor,
    excluding,
    interval_edges,
    intervals,
    labelled_intervals,
    make_factor,
    move_level_first,
    texts_of,
)
from npformula.rbase.values import MAX_LEVELS, Categories, Logical, Matrix, Value, as_categories

_NA = np.array([np.nan])


@r_function("factor", takes_null=("exclude",))
def factor(
    memory: Memory,
    x: Value,
    levels: Value | None = None,
    labels: Value | None = None,
    exclude: Any = _NA,
    ordered: Any = None,
) -> Categories:
    categories = excluding(as_categories(x, limit=MAX_LEVELS), exclude)
    names = None if labels is None else texts_of(labels)
    if levels is not None:
        kept = texts_of(excluding(as_categories(levels), exclude))
    else:
        learnt = memory.keep(categories.used_levels, Reliance.NONE)
        kept = list(categories.starting_with(learnt).levels)
        if names is not None and len(kept) > len(learnt):
            raise DataError(f"the factor has a new level, '{kept[len(learnt)]}'")
    return make_factor(categories, kept, names, None if ordered is None else flag(ordered, "ordered"))


@r_function("ordered")
def ordered_factor(memory: Memory, x: Value, levels: Value | None = None, labels: Value | None = None) -> Categories:
    return factor(memory, x, levels, labels, ordered=True)


@r_function("droplevels")
def drop_levels(memory: Memory, x: Value) -> Categories:
    return factor(memory, x)


@r_function("as.factor")
def as_factor(memory: Memory, x: Value) -> Categories:
    return x if isinstance(x, Categories) and not x.is_text else factor(memory, x)


@r_function("as.ordered")
def as_ordered(memory: Memory, x: Value) -> Categories:
    return factor(memory, x, ordered=True)


@r_function("relevel")
def relevel(x: Value, ref: Value) -> Categories:
    if not isinstance(x, Categories):
        raise DataError("relevel is only for factors; write relevel(factor(x), ref = ...)")
    return move_level_first(x, word(ref, "ref") if isinstance(ref, Categories) else number(ref, "ref"))


@r_function("reorder", quotes=("fun",))
def reorder(memory: Memory, x: Value, by: Value, fun: Any = "mean") -> Categories:
    """Sort the levels by a summary of `by`; those with a missing one come last."""
    groups, values = as_categories(x, limit=MAX_LEVELS), vector(by, "X")
    if len(groups) != len(values):
        raise DataError("the variables differ in length")
    statistic = choose("FUN", word(fun, "FUN"), ["mean", "median", "sum", "min", "max"])

    def sorted_levels() -> list[str]:
        scores = pd.Series(values).groupby(groups.codes).agg(statistic).reindex(range(len(groups.levels)))
        scores = scores.where(groups.counts(np.isnan(values).astype(float)) == 0)
        return [groups.levels[code] for code in np.argsort(scores.to_numpy(), kind="stable")]

    return replace(groups.starting_with(memory.keep(sorted_levels)), is_text=False)


@r_function("addNA")
def add_missing_level(memory: Memory, x: Value) -> Categories:
    return factor(memory, x, exclude=None)


@r_function("gl", by_row=False)
def gl(
    n: Value, k: Value, length: Value | None = None, labels: Value | None = None, ordered: Any = False
) -> Categories:
    size = None if length is None else number(length, "length")
    names = None if labels is None else texts_of(labels)
    return balanced_factor(number(n, "n"), number(k, "k"), size, names, flag(ordered, "ordered"))


@r_function("interaction")
def interaction(memory: Memory, *parts: Value, sep: Any = ".", drop: Any = False) -> Categories:
    factors = [as_categories(part, limit=MAX_LEVELS) for part in parts if part is not None]
    size, separator = check_lengths(*factors), word(sep, "sep")
    if math.prod(len(part.levels) for part in factors) > 4 * MAX_LEVELS:
        raise DataError(f"the factors have more than {4 * MAX_LEVELS:,} combinations of levels")
    codes, missing = np.zeros(size, dtype=np.intp), np.zeros(size, dtype=bool)
    for part in reversed(factors):
        codes, missing = codes * len(part.levels) + part.codes, missing | (part.codes < 0)
    labels = [separator.join(reversed(row)) for row in product(*(part.levels for part in reversed(factors)))]
    crossed = Categories(np.where(missing, -1, codes), tuple(labels)).with_levels(dict.fromkeys(labels))
    levels = memory.keep(crossed.used_levels if flag(drop, "drop") else lambda: list(crossed.levels), Reliance.NONE)
    return crossed.starting_with(levels)


@r_function("cut")
def cut(
    memory: Memory,
    x: Value,
    breaks: Value,
    labels: Value | None = None,
    include_lowest: Any = False,
    right: Any = True,
    dig_lab: Any = 3,
    ordered_result: Any = False,
) -> Value:
    values, given = vector(x), vector(breaks, "breaks")
    edges = memory.keep(lambda: interval_edges(values, given), Reliance.OTHER if len(given) == 1 else Reliance.NONE)
    digits = whole_number("dig.lab", number(dig_lab, "dig.lab"), 1, 17)
    binned = intervals(values, edges, flag(include_lowest, "include.lowest"), flag(right, "right"), digits)
    return labelled_intervals(binned, labels, flag(ordered_result, "ordered_result"))


@r_function("C", quotes=("contr",))
def with_contrast(
    memory: Memory, object: Value, contr: Value | None = None, how_many: Value | None = None, base: Value | None = None
) -> Categories:
    if not isinstance(object, (Categories, Logical)):
        raise DataError("C() sets the contrasts of a factor; to make a factor of numbers write factor(x)")
    kind: Any = contr
    if contr is not None and not isinstance(contr, Matrix):
        kind = word(contr, "contr") if isinstance(contr, Categories) else Matrix(vector(contr, "contr")[:, None])
    counts = {
        name: whole_number(name, number(value, name), 1)
        for name, value in (("how_many", how_many), ("base", base))
        if value is not None
    }
    return replace(as_factor(memory, object), contrast=ContrastChoice(kind, completed=True, **counts))


def _contrast_matrix(kind: str, n: Value, base: Value | None = None) -> Matrix:
    levels = [str(level + 1) for level in range(whole_number("n", number(n, "n"), 2, 1000))]
    choice = ContrastChoice(kind, base=None if base is None else whole_number("base", number(base, "base"), 1))
    contrast = choice.for_levels(levels, "n")
    return Matrix(contrast.matrix, contrast.names)


for _kind in NAMED_CONTRASTS:
    r_function(_kind)(functools.partial(_contrast_matrix, _kind))
