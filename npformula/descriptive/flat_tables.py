"""R's ``ftable``: a table of any number of dimensions, laid flat."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, FormulaError
from npformula.descriptive.margins import dimensions
from npformula.descriptive.tabulation import table, xtabs
from npformula.formulas.parser import parse_formula, sides
from npformula.formulas.syntax import backticked
from npformula.printing.numbers import format_numbers
from npformula.printing.text import justify
from npformula.rbase.containers import Table
from npformula.rbase.show import labels_of
from npformula.rbase.tables import Grid, Tabulated, product_index
from npformula.rbase.values import bare_label


class FlatTable(Tabulated, Table):
    """A table whose rows and columns each run over the combinations of some dimensions."""

    @property
    def _constructor(self) -> Callable[..., FlatTable]:
        return FlatTable

    def r_text(self, digits: int | None = None) -> str:
        values = self.to_numpy()
        if self.empty or values.dtype.kind not in "fiu":
            return super().r_text(digits)
        stub, heads = _sparse_labels(self.index), _sparse_labels(self.columns)
        above, below = [""] * len(heads), [""] * (len(self) + 1)
        left = [[*above, name, *labels] for name, labels in stub] + [[*(name for name, _ in heads), *below]]
        cells = np.reshape(format_numbers(values, digits), values.shape)
        right = [[*(labels[at] for _, labels in heads), "", *column] for at, column in enumerate(cells.T.tolist())]
        columns = [justify(column, right=False) for column in left]
        columns += [justify(column) for column in right]
        return "\n".join(map(" ".join, zip(*columns, strict=True)))


def ftable(*x: Any, row_vars: Any = None, col_vars: Any = None, **named: Any) -> FlatTable:
    """Lay a table flat, as R's ``ftable`` does.

    Parameters
    ----------
    x, named : a table, what `table` takes, or a formula ``"across ~ down"`` and a table or frame.
    row_vars, col_vars : the dimensions down the side and across the top, by name or by number from 1. By default the
        last goes across. Any that are in neither, when both are given, are summed over.

    Examples
    --------
    >>> ftable(xtabs("~ cyl + am + vs", data("mtcars")))
           vs  0  1
    cyl am
    4   0      0  3
        1      1  7
    6   0      0  4
        1      3  0
    8   0     12  0
        1      2  0
    """
    if len(x) == 2 and isinstance(x[0], str):
        if row_vars is not None or col_vars is not None or named:
            raise ArgumentError("with a formula, ftable takes only the data")
        return _by_formula(*x)
    is_table = len(x) == 1 and not named and isinstance(x[0], Tabulated)
    grid = Grid.read(x[0] if is_table else table(*x, **named))
    every = range(grid.values.ndim)
    down, across = dimensions(grid, row_vars, "row_vars"), dimensions(grid, col_vars, "col_vars")
    if col_vars is None:
        across = [every[-1]] if row_vars is None else [axis for axis in every if axis not in down]
    if row_vars is None:
        down = [axis for axis in every if axis not in across]
    if set(down) & set(across):
        raise ArgumentError("a dimension cannot be in both 'row_vars' and 'col_vars'")
    summed = [axis for axis in every if axis not in down + across]
    shape = [math.prod(grid.values.shape[axis] for axis in part) for part in (down, across, summed)]
    values = grid.values.transpose(down + across + summed).reshape(shape).sum(axis=2)
    rows, columns = (
        product_index([grid.axes[axis] for axis in part]) if part else pd.Index([""]) for part in (down, across)
    )
    return FlatTable(values, index=rows, columns=columns)


def _by_formula(formula: str, data: Any) -> FlatTable:
    tree = parse_formula(formula)
    across, down = (() if side is None else side.names for side in sides(tree))
    if not across or tree.functions or "-" in {mark for node in tree.walk() for mark in getattr(node, "operators", ())}:
        raise FormulaError("the formula for ftable has names joined by + on both sides, as in 'a ~ b + c'")
    if not isinstance(data, Tabulated):
        data = xtabs("~ " + " + ".join(map(backticked, ["."] if "." in tree.names else tree.names)), data)
    return ftable(data, row_vars=None if down == (".",) else down, col_vars=None if across == (".",) else across)


def _sparse_labels(index: pd.Index) -> list[tuple[str, list[str]]]:
    """Return each dimension's name and labels, blank where they and all outer ones repeat the last."""
    if not isinstance(index, pd.MultiIndex) and labels_of(index) == [""]:
        return []
    found, changed = [], np.arange(len(index)) == 0
    for level, name in enumerate(index.names):
        labels = np.array([bare_label(label) for label in labels_of(index.get_level_values(level))])
        changed[1:] |= labels[1:] != labels[:-1]
        found.append((str(name or ""), np.where(changed, labels, "").tolist()))
    return found
