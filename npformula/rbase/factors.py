"""Making and reordering factors. The formula language calls the same code."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, listing, whole_number
from npformula.core.arrays import Floats
from npformula.printing.numbers import format_general
from npformula.rbase.columns import read_numbers, read_value
from npformula.rbase.containers import Factor, Vector
from npformula.rbase.values import MAX_LEVELS, Categories, Value, as_categories


def factor(x: Any, levels: Any = None, labels: Any = None, *, ordered: bool | None = None) -> Vector | Factor:
    """Make a factor, as R's ``factor`` does. A Series keeps its index.

    Parameters
    ----------
    levels : the values to keep, in order; others become missing. By default those that occur, sorted.
    labels : new names for the levels.
    ordered : whether the levels are ordered, which gives polynomial contrasts. By default as `x` is.

    Examples
    --------
    >>> factor(["b", "a", "b"], levels=["b", "a"])
    [1] b a b
    Levels: b a
    """
    given = [None if item is None else texts_of(read_value(item, "levels")) for item in (levels, labels)]
    return _like(x, make_factor(as_categories(read_value(x, "x")), given[0], given[1], ordered))


def relevel(x: Any, ref: str) -> Vector | Factor:
    """Move the level `ref` to the front, where it is the baseline, as R's ``relevel`` does.

    Examples
    --------
    >>> relevel(["a", "b", "c"], ref="c")
    [1] a b c
    Levels: c a b
    """
    return _like(x, move_level_first(as_categories(read_value(x, "x")), texts_of(read_value(ref, "ref"))[0]))


def levels(x: Any) -> list[str]:
    """Return the levels of a factor, or those that a model would give to text.

    Examples
    --------
    >>> levels(data("iris")["Species"])
    ['setosa', 'versicolor', 'virginica']
    """
    return list(as_categories(read_value(x, "x")).levels)


def cut(
    x: Any,
    breaks: Any,
    labels: Any = None,
    *,
    include_lowest: bool = False,
    right: bool = True,
    dig_lab: int = 3,
    ordered_result: bool = False,
) -> Vector | Factor:
    """Divide numbers into intervals, as R's ``cut`` does.

    Parameters
    ----------
    breaks : the edges, or a number of intervals of equal width.
    labels : names for the intervals; by default they read ``(a,b]``, to `dig_lab` digits.
    right : whether intervals are closed on the right; `include_lowest` closes the open outer end too.

    Examples
    --------
    >>> cut([1, 4, 9], [0, 5, 10])
    [1] (0,5]  (0,5]  (5,10]
    Levels: (0,5] (5,10]
    """
    numbers = read_numbers(x, "x")
    names = None if labels is None else texts_of(read_value(labels, "labels"))
    edges = interval_edges(numbers, read_numbers(breaks, "breaks"))
    return _like(x, replace(intervals(numbers, edges, names, include_lowest, right, dig_lab), ordered=ordered_result))


def texts_of(value: Value) -> list[str]:
    """Return the elements of a short vector as text, without the missing ones."""
    return [label for label in as_categories(value).labels() if label is not None]


def make_factor(
    x: Categories, levels: Sequence[str] | None, labels: Sequence[str] | None, ordered: bool | None
) -> Categories:
    if levels is not None and len(set(levels)) < len(levels):
        raise ArgumentError(f"'levels' has repeats: {listing(levels)}")
    x = x.with_levels(x.used_levels() if levels is None else levels)
    made = Categories(x.codes, x.levels, x.ordered if ordered is None else ordered)
    if labels is None:
        return made
    if len(labels) == 1 < len(x.levels):
        labels = [f"{labels[0]}{number + 1}" for number in range(len(x.levels))]
    if len(labels) != len(x.levels):
        raise ArgumentError(f"there are {len(labels)} 'labels' for {len(x.levels)} levels: {listing(x.levels)}")
    return replace(made, levels=tuple(labels)).with_levels(dict.fromkeys(labels))


def move_level_first(x: Categories, ref: str) -> Categories:
    if x.ordered:
        raise DataError("relevel is only for unordered factors; use factor(x, levels=...)")
    if ref not in x.levels:
        raise ArgumentError(f"'ref' must be an existing level, one of {listing(x.levels)}, not '{ref}'")
    return replace(x.with_levels([ref, *(level for level in x.levels if level != ref)]), is_text=False)


def interval_edges(x: Floats, breaks: Floats) -> Floats:
    """Return the sorted edges; a single number asks for that many intervals, a little wider than the data."""
    if len(breaks) > MAX_LEVELS:
        raise ArgumentError(f"there can be at most {MAX_LEVELS:,} 'breaks'")
    if len(breaks) > 1:
        edges = np.sort(breaks)
        if not (edges[1:] > edges[:-1]).all():
            raise ArgumentError("'breaks' are not unique")
        return edges
    count = whole_number("breaks", breaks[0] if len(breaks) else None, 2, MAX_LEVELS)
    known = x[~np.isnan(x)]
    if not (known.size and np.isfinite(known).all()):
        raise DataError("cut needs finite values to make equal intervals")
    low, high = known.min(), known.max()
    margin = ((high - low) or abs(low) or 1.0) / 1000
    edges = np.linspace(low, high, count + 1) if high > low else np.linspace(low - margin, high + margin, count + 1)
    edges[[0, -1]] = low - margin, high + margin
    return edges


def intervals(
    x: Floats, edges: Floats, labels: Sequence[str] | None, include_lowest: bool, right: bool, digits: int
) -> Categories:
    """Return the interval in which each number lies."""
    codes = np.searchsorted(edges, x, side="left" if right else "right") - 1
    if include_lowest:
        codes[x == edges[0 if right else -1]] = 0 if right else len(edges) - 2
    codes[codes == len(edges) - 1] = -1
    for precision in range(digits, 18):
        texts = [format_general(edge, precision) for edge in edges]
        if len(set(texts)) == len(texts):
            break
    names = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(texts)]
    if include_lowest:
        end = 0 if right else -1
        names[end] = f"[{names[end][1:-1]}]"
    return make_factor(Categories(codes, tuple(names)), names, labels, None)


def _like(x: Any, made: Categories) -> Vector | Factor:
    if isinstance(x, pd.Series):
        return Vector(made.to_pandas(), index=x.index, name=x.name)
    return Factor(made.to_pandas())
