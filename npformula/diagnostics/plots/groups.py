"""Points that are coloured, or summarised in box plots, by a factor."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from npformula.core.arrays import Floats, Integers
from npformula.formulas.syntax import Chain, Node
from npformula.graphics import canvas, marks
from npformula.graphics.canvas import Axes
from npformula.graphics.looks import Pens
from npformula.rbase.values import Categories, Value, as_categories


@dataclass(frozen=True, repr=False, eq=False)
class Groups:
    """A factor by which points are coloured and summarised."""

    name: str
    factor: Categories

    @classmethod
    def read(cls, name: str, value: Value) -> Groups:
        factor = as_categories(value, limit=canvas.MAX_PANELS)
        return cls(name, factor.with_levels(factor.used_levels()))

    @cached_property
    def members(self) -> list[Integers]:
        return [np.flatnonzero(self.factor.codes == code) for code in range(len(self.factor.levels))]


def each_group(groups: Groups | None) -> Iterator[tuple[int | None, str | None, Any]]:
    """Yield each group's series, name and rows; without groups, None, None and all the rows."""
    if groups is None:
        yield None, None, slice(None)
    else:
        yield from zip(range(len(groups.members)), groups.factor.levels, groups.members, strict=True)


def split_condition(node: Node) -> tuple[Node, Node | None]:
    """Split the two sides of ``a + b | group``."""
    if isinstance(node, Chain) and node.operators == ("|",):
        return node.operands[0], node.operands[1]
    return node, None


def draw_boxes(ax: Axes, factor: Categories, y: Floats, *, upright: bool = True, **look: Any) -> None:
    """Draw a box plot of `y` at each level."""
    codes = factor.codes.astype(np.min_scalar_type(-len(factor.levels) - 1))  # narrow integers sort by radix
    order = np.argsort(codes, kind="stable")
    ends = np.searchsorted(codes, np.arange(len(factor.levels) + 1, dtype=codes.dtype), sorter=order)
    marks.boxes(ax, np.split(y.take(order), ends[:-1])[1:], upright=upright, **look)
    canvas.set_levels(ax, factor.levels, "x" if upright else "y")


def draw_points(ax: Axes, x: Floats, y: Floats, pens: Pens, groups: Groups | None = None, **defaults: Any) -> None:
    """Draw the points of each group in its own colour and symbol."""
    for series, group, rows in each_group(groups):
        marks.points(ax, x[rows], y[rows], series=series, label=group, **defaults, **pens.points(series))
