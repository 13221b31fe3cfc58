"""Counting: R's ``table`` and ``xtabs``."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, FormulaError, choose, flag, listing, name_in, users_frame
from npformula.core.arrays import map_threads
from npformula.descriptive.inputs import as_frame
from npformula.fits.call import Call, model_function
from npformula.formulas.builder import chosen_rows, without_r_prefix
from npformula.formulas.evaluator import Evaluator
from npformula.formulas.syntax import Name
from npformula.rbase.columns import as_numbers, label_of, read_value
from npformula.rbase.labels import match_labels
from npformula.rbase.tables import Counts, CrossTable, Grid, check_table_size, cross_tabulate
from npformula.rbase.values import Categories, Logical, Matrix, Value, as_categories, is_missing, take

_ROWS_WORTH_THREADS = 200_000
_ROWS_SAMPLED = 20_000  # two columns that differ in each of these make too many cells


def table(
    *factors: Any, exclude: Any = np.nan, use_na: str | None = None, dnn: Any = None, **named: Any
) -> Counts | CrossTable:
    """Count the rows at each combination of levels, as R's ``table`` does.

    Parameters
    ----------
    factors, named : vectors of one length, or one frame. A keyword, a frame's column or a variable names its dimension.
    exclude : levels to leave out, or None. As in R, missing values are counted unless NaN is among these.
    use_na : ``"no"``, ``"ifany"`` or ``"always"``: whether missing values get a level.
    dnn : the names of the dimensions.

    Examples
    --------
    >>> cars = data("mtcars")
    >>> table(am=cars["am"], vs=cars["vs"])
       vs
    am   0  1
      0 12  7
      1  6  7
    """
    if misspelt := {"useNA", "useNa", "usena", "deparse_level"} & named.keys():
        raise ArgumentError(f"table has no option {listing(misspelt)}; it takes exclude, use_na and dnn")
    excluded, excludes_missing = _read_exclusions(exclude)
    use_na = choose("use_na", use_na or ("no" if excludes_missing else "ifany"), ["no", "ifany", "always"])
    if len(factors) == 1 and (frame := as_frame(factors[0])) is not None:
        pairs = [(str(name), column) for name, column in frame.items()]
    else:
        caller = users_frame()[0]
        pairs = [(name_in(caller, column) or "", column) for column in factors]
    pairs += named.items()
    if not pairs:
        raise ArgumentError("table needs something to count")
    names = [name for name, _ in pairs] if dnn is None else [dnn] if isinstance(dnn, str) else list(dnn)
    if len(names) != len(pairs):
        raise ArgumentError(f"'dnn' needs a name for each of the {len(pairs)} dimensions")
    index = next((column.index for _, column in pairs if isinstance(column, pd.Series)), None)
    columns = []
    for name, column in pairs:
        label = name or "factor"
        if isinstance(column, pd.Series) and index is not None and len(column) != len(index):
            raise DataError(f"all arguments must have the same length, not {len(index)} and {len(column)}")
        columns.append((column if index is None else match_labels(column, index, label), label))
    values = _read_columns(columns)
    _refuse_huge(values)
    axes = [_dimension(as_categories(value), use_na, excluded) for value in values]
    return cross_tabulate(axes, [name or None for name in names]).labelled()


@model_function("xtabs")
def xtabs(
    call: Call,
    *,
    subset: Any = None,
    na_action: str = "pass",
    na_rm: bool = False,
    add_na: bool = False,
    exclude: Any = None,
    drop_unused_levels: bool = False,
) -> Counts | CrossTable:
    """Count the rows, or sum the left-hand side, at each combination of levels, as R's ``xtabs`` does.

    Parameters
    ----------
    formula, data, subset : as in `lm`. The columns of a left-hand side such as ``cbind(a, b)`` form a last dimension.
    na_action : ``"pass"``; or ``"omit"`` to drop incomplete rows, or ``"fail"`` to refuse them.
    na_rm : whether a missing value on the left counts as zero.
    add_na : whether a factor's missing values get a level.
    exclude : levels to leave out.
    drop_unused_levels : whether levels that never occur are left out.

    Examples
    --------
    >>> xtabs("Freq ~ Sat + Cont", data("housing"))
            Cont
    Sat      Low High
      Low    262  305
      Medium 178  268
      High   273  395
    """
    terms, evaluator = call.terms, Evaluator(call.environment)
    if not terms.labels or any(len(variables) > 1 for variables in terms.term_variables):
        raise FormulaError(
            "xtabs needs one or more variables joined by +, as in '~ a + b'; interactions are not allowed"
        )
    nodes = [terms.variables[name] for name in terms.predictors]
    values = [evaluator.column(node) for node in [*nodes, *([terms.response] if terms.response else [])]]
    if subset is not None:
        rows = chosen_rows(subset, call.environment)
        values = [take(value, rows) for value in values]
    action = choose("na_action", without_r_prefix(na_action), ["pass", "omit", "fail"])
    if action != "pass" and (incomplete := np.logical_or.reduce([is_missing(value) for value in values])).any():
        if action == "fail":
            raise DataError("there are missing values, and na_action is 'fail'")
        values = [take(value, np.flatnonzero(~incomplete)) for value in values]

    use_na, excluded = "ifany" if flag("add_na", add_na) else "no", _read_exclusions(exclude)[0]
    drop_unused = flag("drop_unused_levels", drop_unused_levels)
    if not drop_unused and subset is None:  # otherwise few of the levels may be left
        _refuse_huge(values[: len(nodes)])
    axes = [_dimension(_as_factor(value, drop_unused=drop_unused), use_na, excluded) for value in values[: len(nodes)]]
    names = [node.name if isinstance(node, Name) else node.text for node in nodes]
    if terms.response is None:
        return cross_tabulate(axes, names).labelled()
    amounts = as_numbers(values[-1], terms.response.text)
    if flag("na_rm", na_rm):
        amounts = np.where(np.isnan(amounts), 0.0, amounts)
    grids = [cross_tabulate(axes, names, column) for column in np.atleast_2d(amounts.T)]
    if isinstance(values[-1], Matrix) and len(grids) > 1:
        last = pd.Index(values[-1].names or [str(number + 1) for number in range(len(grids))])
        grids = [Grid(np.stack([grid.values for grid in grids], axis=-1), [*grids[0].axes, last])]
    sums = grids[0].values
    are_counts = (np.abs(sums) < 2**53).all() and (sums == np.rint(sums)).all()
    return Grid(sums.astype(np.int64) if are_counts else sums, grids[0].axes).labelled()


def _read_exclusions(exclude: Any) -> tuple[set[str], bool]:
    """Return the levels to leave out, and whether missing values are among them."""
    if exclude is None:
        return set(), False
    items = list(exclude) if np.iterable(exclude) and not isinstance(exclude, str) else [exclude]
    return {label_of(item) for item in items if not pd.isna(item)}, any(map(pd.isna, items))


def _refuse_huge(values: list[Value]) -> None:
    """Refuse a table of identifiers or measurements before their levels are written out and sorted, which is slow."""
    check_table_size(
        [
            len(value.levels)
            if isinstance(value, Categories)
            else len(pd.unique(as_numbers(value, "x").ravel()[:_ROWS_SAMPLED]))
            for value in values
        ]
    )


def _read_columns(columns: list[tuple[Any, str]]) -> list[Value]:
    """Read named vectors, side by side if one is long text: Arrow's hashing of that lets other threads run."""
    texts = [column for column, _ in columns if isinstance(getattr(column, "dtype", None), pd.StringDtype)]
    if not texts or len(texts[0]) < _ROWS_WORTH_THREADS:
        return [_read_column(*pair) for pair in columns]
    return map_threads(lambda pair: _read_column(*pair), columns)


def _read_column(column: Any, name: str) -> Value:
    """Read a vector to be counted. Codes and small integers are counted as they are, without a search."""
    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, pd.CategoricalDtype):
        factor = getattr(column, "array", column)
        empty = as_categories(read_value(factor[:0], name))
        if len(empty.levels) == len(dtype.categories):
            return replace(empty, codes=factor.codes)
    if isinstance(dtype, np.dtype) and dtype.kind == "i" and np.ndim(column) == 1 and len(column):
        numbers = np.asarray(column, dtype=np.intp)
        low = int(numbers.min())
        if int(numbers.max()) - low < len(numbers):
            shifted = numbers - low if low else numbers
            occurs = np.bincount(shifted) > 0
            codes = shifted if occurs.all() else (np.cumsum(occurs) - 1).take(shifted)
            return Categories(codes, tuple(map(str, (np.flatnonzero(occurs) + low).tolist())))
    value = read_value(column, name)
    return _as_factor(value, drop_unused=False) if isinstance(value, Logical) else value


def _as_factor(value: Value, *, drop_unused: bool) -> Categories:
    """Return a variable as a factor. Only one that was a factor already can keep levels that do not occur."""
    axis = as_categories(value)
    keeps_levels = isinstance(value, Categories) and not (value.is_text or drop_unused)
    return axis if keeps_levels else axis.with_levels(axis.used_levels())


def _dimension(axis: Categories, use_na: str, excluded: set[str]) -> Categories:
    """Give missing values a level if they are to be counted, and take away the excluded levels."""
    if use_na == "always" or (use_na == "ifany" and axis.codes.min(initial=0) < 0):
        axis = axis.with_missing_level()
    return axis.with_levels(level for level in axis.levels if level not in excluded) if excluded else axis
