"""Making and reordering factors. The formula language calls the same code."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, flag, listing, warn, whole_number
from npformula.core.arrays import Floats
from npformula.printing.numbers import format_general
from npformula.rbase.columns import label_of, read_numbers, read_value
from npformula.rbase.containers import Array, Factor, Vector
from npformula.rbase.values import MAX_LEVELS, MAX_SEQUENCE, Categories, Logical, Value, as_categories


def factor(
    x: Any, levels: Any = None, labels: Any = None, *, exclude: Any = np.nan, ordered: bool | None = None
) -> Vector | Factor:
    """Make a factor, as R's ``factor`` does. A Series keeps its index.

    Parameters
    ----------
    levels : the values to keep, in order; others become missing. By default those that occur, sorted.
    labels : new names for the levels.
    exclude : values to make missing. Unless NaN is among them (give None for none), missing values become a level.
    ordered : whether the levels are ordered, which gives polynomial contrasts. By default as `x` is.

    Examples
    --------
    >>> factor(["b", "a", "b"], levels=["b", "a"])
    [1] b a b
    Levels: b a
    """
    excluded = None if exclude is None else read_value(exclude, "exclude")
    kept = None if levels is None else texts_of(excluding(as_categories(read_value(levels, "levels")), excluded))
    values = excluding(as_categories(read_value(x, "x")), excluded)
    return _like(x, make_factor(values, kept, _texts(labels), None if ordered is None else flag("ordered", ordered)))


def ordered(x: Any, levels: Any = None, labels: Any = None) -> Vector | Factor:
    """Make an ordered factor, as R's ``ordered`` does; the options are as in `factor`.

    Examples
    --------
    >>> ordered(["high", "low"], levels=["low", "high"])
    [1] high low
    Levels: low < high
    """
    return factor(x, levels, labels, ordered=True)


def gl(n: int, k: int, length: int | None = None, labels: Any = None, *, ordered: bool = False) -> Factor:
    """Make a factor of `n` levels in runs of `k`, repeated to `length`, as R's ``gl`` does; see `factor`.

    Examples
    --------
    >>> gl(2, 2, 6, labels=["control", "treated"])
    [1] control control treated treated control control
    Levels: control treated
    """
    return Factor(balanced_factor(n, k, length, _texts(labels), flag("ordered", ordered)).to_pandas())


def droplevels(x: Any) -> Any:
    """Drop the levels that do not occur from a factor, or from each of a frame's, as R's ``droplevels`` does.

    Examples
    --------
    >>> levels(droplevels(data("iris").head(60))["Species"])
    ['setosa', 'versicolor']
    """
    if not isinstance(x, pd.DataFrame):
        return factor(x)
    frame = x.copy()
    for position, (_, column) in enumerate(x.items()):
        if isinstance(column.dtype, pd.CategoricalDtype):
            frame.isetitem(position, column.array.remove_unused_categories())
    return frame


def relevel(x: Any, ref: str | int) -> Vector | Factor:
    """Move the level `ref` to the front, where it is the baseline, as R's ``relevel`` does.

    As in R, a number counts the levels from 1: for the level 6, write ``ref="6"``.

    Examples
    --------
    >>> relevel(["a", "b", "c"], ref="c")
    [1] a b c
    Levels: c a b
    """
    return _like(
        x,
        move_level_first(
            as_categories(read_value(x, "x")), label_of(ref) if isinstance(ref, (bool, np.bool_)) else ref
        ),
    )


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
) -> Any:
    """Divide numbers into intervals, as R's ``cut`` does.

    Parameters
    ----------
    breaks : the edges, or a number of intervals of equal width.
    labels : names for the intervals; by default they read ``(a,b]``, to `dig_lab` digits. False numbers them from 1.
    right : whether intervals are closed on the right; `include_lowest` closes the open outer end too.
    ordered_result : whether the factor is ordered.

    Examples
    --------
    >>> cut([1, 4, 9], [0, 5, 10])
    [1] (0,5]  (0,5]  (5,10]
    Levels: (0,5] (5,10]
    """
    numbers = read_numbers(x, "x")
    edges = interval_edges(numbers, read_numbers(breaks, "breaks"))
    digits = whole_number("dig_lab", dig_lab, 1, 17)
    binned = intervals(numbers, edges, flag("include_lowest", include_lowest), flag("right", right), digits)
    names = None if labels is None else read_value(labels, "labels")
    return _like(x, labelled_intervals(binned, names, flag("ordered_result", ordered_result)))


def _texts(labels: Any) -> list[str] | None:
    return None if labels is None else texts_of(read_value(labels, "labels"))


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


def excluding(x: Categories, exclude: Value | None) -> Categories:
    """Make the values in `exclude` missing. Those that were missing become a level, unless it has one too."""
    unwanted = [] if exclude is None else as_categories(exclude).labels().tolist()
    if None not in unwanted and x.codes.min(initial=0) < 0:
        x = x.with_missing_level()
    return x if unwanted == [None] else x.with_levels(level for level in x.levels if level not in unwanted)


def balanced_factor(count: Any, run: Any, length: Any, labels: Sequence[str] | None, ordered: bool) -> Categories:
    count, run = whole_number("n", count, 1, MAX_LEVELS), whole_number("k", run, 1, MAX_SEQUENCE)
    size = whole_number("length", count * run if length is None else length, 1, MAX_SEQUENCE)
    names = tuple(map(str, range(1, count + 1)))
    return make_factor(Categories(np.arange(size) // run % count, names), names, labels, ordered)


def move_level_first(x: Categories, ref: str | float) -> Categories:
    """Make `ref` the first level. A number counts the levels from 1."""
    if not isinstance(ref, str):
        position = whole_number("ref", ref, 1, len(x.levels))
        if label_of(ref) in x.levels and x.levels[position - 1] != label_of(ref):
            warn(f"ref = {position} counts the levels, so it picks '{x.levels[position - 1]}'; to name one, quote it")
        ref = x.levels[position - 1]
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
    count = whole_number("breaks", float(breaks[0]) if len(breaks) else None, 2, MAX_LEVELS)
    known = x[~np.isnan(x)]
    if not (known.size and np.isfinite(known).all()):
        raise DataError("cut needs finite values to make equal intervals")
    low, high = known.min(), known.max()
    margin = ((high - low) or abs(low) or 1.0) / 1000
    edges = np.linspace(low, high, count + 1) if high > low else np.linspace(low - margin, high + margin, count + 1)
    edges[[0, -1]] = low - margin, high + margin
    return edges


def intervals(x: Floats, edges: Floats, include_lowest: bool, right: bool, digits: int) -> Categories:
    """Return the interval in which each number lies."""
    codes = np.searchsorted(edges, x, side="left" if right else "right") - 1
    if include_lowest:
        codes[x == edges[0 if right else -1]] = 0 if right else len(edges) - 2
    codes[codes == len(edges) - 1] = -1
    for precision in range(digits, 18):
        texts = [format_general(edge, precision) for edge in edges]
        if len(set(texts)) == len(texts):
            break
    if np.isinf(edges[[0, -1]]).all():
        texts[-1] = " Inf"  # R pads it to the width of -Inf
    names = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(texts)]
    if include_lowest:
        end = 0 if right else -1
        names[end] = f"[{names[end][1:-1]}]"
    return Categories(codes, tuple(names))


def labelled_intervals(binned: Categories, labels: Value | None, ordered: bool) -> Categories | Floats:
    """Rename the intervals or, if `labels` is FALSE, return their numbers."""
    if isinstance(labels, Logical) and labels.values.tolist() == [0]:
        return np.where(binned.codes < 0, np.nan, binned.codes + 1.0)
    names = None if labels is None else texts_of(labels)
    if names is not None and len(names) != len(binned.levels):
        raise ArgumentError(f"there are {len(names)} 'labels' for {len(binned.levels)} intervals")
    return make_factor(binned, binned.levels, names, ordered)


def _like(x: Any, made: Categories | Floats) -> Any:
    values = made.to_pandas() if isinstance(made, Categories) else made
    if isinstance(x, pd.Series):
        return Vector(values, index=x.index, name=x.name)
    return Factor(values) if isinstance(made, Categories) else Array(values)
