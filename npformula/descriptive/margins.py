"""The margins of a contingency table, and the shares of them that its cells hold."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, listing
from npformula.printing.numbers import mark_undefined
from npformula.rbase.containers import Array
from npformula.rbase.tables import Grid


def prop_table(x: Any, margin: Any = None) -> Any:
    """Return a table's cells as shares of their total, as R's ``prop.table`` does.

    Parameters
    ----------
    margin : the dimensions within whose levels the shares add to one, by name or by R's numbers: 1 for rows, 2 for
        columns.

    Examples
    --------
    >>> prop_table(xtabs("~ am + vs", data("mtcars")), 1).round(2)
       vs
    am     0    1
      0 0.63 0.37
      1 0.46 0.54
    """
    grid = Grid.read(x)
    totals = grid.values.sum(axis=_others(grid, dimensions(grid, margin, "margin")), keepdims=True)
    with np.errstate(all="ignore"):
        shares = mark_undefined(grid.values / totals)
    if isinstance(x, (pd.Series, pd.DataFrame)):
        return x._constructor(shares.reshape(x.shape), *x.axes)
    return Array(shares)


proportions = prop_table


def margin_table(x: Any, margin: Any = None) -> Any:
    """Sum a table over all dimensions but `margin`, as R's ``margin.table`` does; see `prop_table`.

    Examples
    --------
    >>> margin_table(xtabs("~ am + vs", data("mtcars")), "vs")
    vs
     0  1
    18 14
    """
    grid = Grid.read(x)
    kept = dimensions(grid, margin, "margin")
    sums = grid.values.sum(axis=_others(grid, kept))
    if not kept:
        return sums.item()
    return Grid(sums.transpose(np.argsort(np.argsort(kept))), [grid.axes[axis] for axis in kept]).labelled()


def addmargins(x: Any, margin: Any = None, FUN: Callable[[np.ndarray], float] | None = None) -> Any:
    """Add a level of totals to a table's dimensions, as R's ``addmargins`` does.

    Parameters
    ----------
    margin : the dimensions that get one, as in `prop_table`; by default all.
    FUN : a function of a vector, such as ``np.mean``, in place of the sum.

    Examples
    --------
    >>> addmargins(xtabs("~ am + vs", data("mtcars")))
         vs
    am     0  1 Sum
      0   12  7  19
      1    6  7  13
      Sum 18 14  32
    """
    if not (FUN is None or callable(FUN)):
        raise ArgumentError("'FUN' must be one function, such as np.mean")
    grid = Grid.read(x)
    values, axes = grid.values, list(grid.axes)
    label = "Sum" if FUN is None else getattr(FUN, "__name__", "FUN")
    for axis in range(values.ndim) if margin is None else dimensions(grid, margin, "margin"):
        totals = values.sum(axis) if FUN is None else np.apply_along_axis(FUN, axis, values)
        values = np.concatenate([values, np.expand_dims(totals, axis)], axis)
        axes[axis] = pd.Index([*axes[axis], label], name=axes[axis].name)
    return Grid(values, axes).labelled()


def dimensions(grid: Grid, given: Any, argument: str) -> list[int]:
    """Return the array's axes that an argument picks, by name or by number from 1."""
    names = [axis.name for axis in grid.axes]
    items = [] if given is None else list(given) if np.iterable(given) and not isinstance(given, str) else [given]
    found = []
    for item in items:
        if isinstance(item, str) and item in names:
            found.append(names.index(item))
        elif isinstance(item, numbers.Real) and item in range(1, len(names) + 1):
            found.append(int(float(item)) - 1)
        else:
            by_name = f", or name them ({listing(filter(None, names))})" if any(names) else ""
            raise ArgumentError(
                f"'{argument}' must count dimensions from 1 (the rows) to {len(names)}{by_name}, not {item!r}"
            )
    if len(set(found)) < len(found):
        raise ArgumentError(f"'{argument}' has repeats")
    return found


def _others(grid: Grid, kept: list[int]) -> tuple[int, ...]:
    return tuple(axis for axis in range(grid.values.ndim) if axis not in kept)
