"""R's functions that make factors, for use inside formulas."""

from __future__ import annotations

import functools
import math
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from npformula.conditions import DataError, whole_number
from npformula.formulas.contrasts import NAMED_CONTRASTS, ContrastChoice
from npformula.formulas.operators import check_lengths
from npformula.formulas.registry import Memory, Reliance, flag, number, r_function, vector, word
from npformula.rbase.factors import interval_edges, intervals, make_factor, move_level_first, texts_of
from npformula.rbase.values import MAX_LEVELS, Categories, Logical, Matrix, Value, as_categories


@r_function("factor")
def factor(
    memory: Memory, x: Value, levels: Value | None = None, labels: Value | None = None, ordered: Any = None
) -> Categories:
    categories = as_categories(x, limit=MAX_LEVELS)
    names = None if labels is None else texts_of(labels)
    if levels is not None:
        kept = texts_of(levels)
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
    """A numeric `ref` counts the levels from 1, as in R."""
    if not isinstance(x, Categories):
        raise DataError("relevel is only for factors; write relevel(factor(x), ref = ...)")
    if isinstance(ref, Categories):
        return move_level_first(x, word(ref, "ref"))
    return move_level_first(x, x.levels[whole_number("ref", number(ref, "ref"), 1, len(x.levels)) - 1])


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
    as_codes = isinstance(labels, Logical)
    result = intervals(
        values,
        edges,
        None if labels is None or as_codes else texts_of(labels),
        flag(include_lowest, "include.lowest"),
        flag(right, "right"),
        whole_number("dig.lab", number(dig_lab, "dig.lab"), 1, 17),
    )
    if as_codes:
        return np.where(result.codes < 0, np.nan, result.codes + 1.0)
    return replace(result, ordered=flag(ordered_result, "ordered_result"))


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
    contrast = choice.for_levels(levels, "n", ordered=False)
    return Matrix(contrast.matrix, contrast.names)


for _kind in NAMED_CONTRASTS:
    r_function(_kind)(functools.partial(_contrast_matrix, _kind))
