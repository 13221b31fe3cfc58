"""The kernel density estimate of two variables."""

from __future__ import annotations

import numbers
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, DataError, positive_number, whole_number
from npformula.core.smoothing.binned import normal_mixture_grid
from npformula.core.smoothing.breaks import pretty_breaks
from npformula.graphics import canvas, marks
from npformula.graphics.looks import read_look
from npformula.graphics.options import plot_function
from npformula.models.smoothers.inputs import (
    MOST_POINTS,
    finite_vector,
    read_range,
    read_scatter,
)
from npformula.models.smoothers.rules import bandwidth_nrd
from npformula.rbase.containers import Array, RList, Table


@dataclass(frozen=True, repr=False, eq=False)
class Surface(RList):
    """What `kde2d` returns: the grid's `x` and `y`, and the heights `z`, with a row for each `x`."""

    x: Array
    y: Array
    z: Array
    labels: tuple[str, ...] = field(default=("x", "y"), repr=False)

    def as_data_frame(self) -> Table:
        """Return a row for each point of the grid."""
        x, y = np.meshgrid(np.asarray(self.x), np.asarray(self.y))
        columns = {"x": x.ravel(), "y": y.ravel(), "z": np.asarray(self.z).T.ravel()}
        return Table(columns, index=[str(row + 1) for row in range(x.size)])

    @plot_function
    def plot(self, *, levels: Any = 8, ax: Any = None, **look: Any) -> Any:
        """Draw contours, at about that many `levels` or at those listed; `col`, `lwd` and `lty` are as in R."""
        ax = self.lines(levels=levels, ax=canvas.get_axes(ax), **look)
        canvas.set_titles(ax, *self.labels)
        return ax

    def lines(self, *, levels: Any = 8, ax: Any = None, **look: Any) -> Any:
        """Add the contours to the current plot."""
        if min(self.z.shape) < 2:
            raise DataError("contours need a grid of at least 2 by 2 points")
        ax, pen = canvas.current_axes(ax), read_look(look)
        if isinstance(levels, numbers.Real):
            levels = pretty_breaks(0.0, float(self.z.max()), whole_number("levels", levels, 1, 100), 1)[1:]
        pen = {name + "s" * (name in ("color", "linewidth", "linestyle")): value for name, value in pen.items()}
        levels = np.unique(finite_vector(levels, "levels"))
        marks.contours(ax, np.asarray(self.x), np.asarray(self.y), np.asarray(self.z).T, levels=levels, **pen)
        return ax


def kde2d(
    x: Any, y: Any = None, h: Any = None, n: Any = 25, *, lims: Any = None, data: Any = None, subset: Any = None
) -> Surface:
    """Estimate the density of two variables on a grid, with a normal kernel, as MASS's ``kde2d`` does.

    Parameters
    ----------
    x, y : two vectors; or a formula, ``"y ~ x"`` or ``"~ x + y"``, and its data.
    h : four times the kernel's standard deviation: one number or two. By default `bandwidth_nrd` of each variable.
    n : the number of grid points: one number or two.
    lims : the ends of the grid, ``[x_low, x_high, y_low, y_high]``; by default the ranges of the data.
    data, subset : as in `lm`, for a formula.

    Examples
    --------
    >>> kde2d("waiting ~ eruptions", data("faithful"), n=2).z
                 [,1]         [,2]
    [1,] 4.166514e-03 1.113780e-09
    [2,] 9.254967e-11 1.622112e-03
    """
    columns = read_scatter("kde2d", x, y, data, subset)
    if h is None:
        h = [bandwidth_nrd(values) for values in columns.values]
        if 0 in h:
            raise DataError(f"the quartiles of '{columns.names[h.index(0)]}' coincide; give the bandwidths 'h'")
    widths = np.array([positive_number("h", width) for width in _one_or_two("h", h)])
    counts = [whole_number("n", count, 1) for count in _one_or_two("n", n)]
    if counts[0] * counts[1] > MOST_POINTS:
        raise ArgumentError(f"'n' asks for a grid of more than {MOST_POINTS:,} points")
    if lims is None:
        ends = [(values.min(), values.max()) for values in columns.values]
    elif len(limits := finite_vector(lims, "lims")) == 4:
        ends = [read_range("lims", pair) for pair in limits.reshape(2, 2)]
    else:
        raise ArgumentError("'lims' must be four numbers: the two ends for x, then those for y")
    axes = [np.linspace(*pair, count) for pair, count in zip(ends, counts, strict=True)]
    heights = normal_mixture_grid(columns.values[0], columns.values[1], axes, widths / 4)
    return Surface(Array(axes[0]), Array(axes[1]), Array(heights), columns.names)


def _one_or_two(name: str, given: Any) -> list[float]:
    values = finite_vector(given, name)
    if len(values) > 2:
        raise ArgumentError(f"'{name}' must be one number or two, not {len(values)}")
    return np.resize(values, 2).tolist()
