"""R's ``plot``, ``points``, ``lines`` and ``abline`` for plain data."""

from __future__ import annotations

from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, choose, warn
from npformula.diagnostics.plots.scatter import pairs
from npformula.diagnostics.plots.subject import draw_boxes, each_group
from npformula.diagnostics.plots.variables import Variables, label_axis
from npformula.graphics import canvas, legends, marks, scales
from npformula.graphics.canvas import Axes
from npformula.graphics.options import plot_function, read_look
from npformula.rbase.columns import read_numbers
from npformula.rbase.values import Categories


@plot_function
def plot_data(
    x: Any,
    y: Any = None,
    *,
    data: Any = None,
    subset: Any = None,
    type: str = "p",
    log: str = "",
    ax: Any = None,
    **look: Any,
) -> list[Axes]:
    """Draw points, box plots, bars or a scatterplot matrix, whichever suits the variables."""
    variables, names = _read(x, y, data, subset, look)
    if len(names) > 2 and not isinstance(x, str):
        return list(pairs(x, ax=ax, **look).axes)
    *horizontal, name = names
    panels, value = canvas.get_panels(max(1, len(horizontal)), ax)[1], variables.values[name]
    for panel, across in zip(panels, [*horizontal, None][: len(panels)], strict=True):
        other = None if across is None else variables.values[across]
        if isinstance(value, Categories) and not isinstance(other, np.ndarray):
            _draw_counts(panel, name, value, across, other)
            continue
        if isinstance(other, Categories):
            draw_boxes(panel, other, variables.numbers(name))
        else:
            _add(panel, variables, across, name, type, look)
        for axis, own in (("x", other), ("y", value)):
            label_axis(panel, axis, own)
            if axis in choose("log", log, ["", "x", "y", "xy", "yx"]):
                scales.set_logarithmic(panel, axis)
        canvas.set_titles(panel, across or "Index", name)
    if variables.groups is not None:
        legends.shared_legend(panels, variables.groups.name)
    return panels


def add_data(
    x: Any, y: Any = None, *, type: str, data: Any = None, subset: Any = None, ax: Any = None, **look: Any
) -> Axes:
    """Add points or lines to the latest plot, or to `ax`."""
    variables, (*horizontal, name) = _read(x, y, data, subset, look)
    if len(horizontal) > 1:
        raise ArgumentError("give two vectors, or a formula such as 'y ~ x'")
    ax = canvas.current_axes(ax)
    _add(ax, variables, horizontal[0] if horizontal else None, name, type, look)
    return ax


def add_straight_lines(
    a: Any = None, b: Any = None, *, h: Any = None, v: Any = None, ax: Any = None, **look: Any
) -> Axes:
    """Add the line a + b x, and lines at the heights `h` and the positions `v`."""
    coefficients = np.hstack([[], *(read_numbers(part, "a and b").ravel() for part in (a, b) if part is not None)])
    if len(coefficients) == 1 or not (len(coefficients) or h is not None or v is not None):
        raise ArgumentError("abline needs a fit, an intercept and a slope, or h= or v=")
    if not np.isfinite(coefficients[:2]).all():
        raise ArgumentError("the intercept and the slope must be finite")
    if len(coefficients) > 2:
        warn(f"only using the first two of {len(coefficients)} regression coefficients")
    ax = canvas.current_axes(ax)
    if len(coefficients):
        marks.straight(ax, *coefficients[:2], **look)
    for name, places in (("h", h), ("v", v)):
        for place in () if places is None else marks.finite(read_numbers(places, name))[0]:
            marks.reference_line(ax, **{name: place, "linestyle": "-"} | read_look(look))
    return ax


def _read(x: Any, y: Any, data: Any, subset: Any, look: dict[str, Any]) -> tuple[Variables, list[str]]:
    """Read the variables, the vertical one last. A `col` with a value for each row is taken from `look` as groups."""
    groups = look.pop("col") if np.size(look.get("col", "")) > 1 and not isinstance(look["col"], tuple) else None
    if isinstance(x, str):
        variables = Variables.read(x, data=y if data is None else data, subset=subset, groups=groups)
        return variables, [*variables.names[1:], variables.names[0]]
    if y is None and not hasattr(x, "columns") and hasattr(x, "x") and hasattr(x, "y"):
        x, y = x.x, x.y
    variables = Variables.read(*([x] if y is None else [x, y]), data=data, subset=subset, groups=groups)
    return variables, variables.names


def _add(ax: Axes, variables: Variables, across: str | None, name: str, type: str, look: dict[str, Any]) -> None:
    kind, y = choose("type", type, ["p", "l", "b", "o", "h", "s", "n"]), variables.numbers(name, codes=True)
    places = variables.rows.positions
    x = places + 1.0 if across is None else variables.numbers(across, codes=True)
    if kind == "n":
        ax.update_datalim(np.column_stack([x, y]))
        ax.autoscale_view()
    for series, group, rows in each_group(variables.groups):
        if kind in "lbos":
            # A row that was dropped for a missing value leaves a gap.
            breaks: Any = np.flatnonzero(np.diff(places) > 1) + 1 if variables.rows.omitted and series is None else []
            path = (np.insert(values[rows], breaks, np.nan) for values in (x, y))
            own = {"drawstyle": "steps-post" if kind == "s" else "default", **read_look(look), "marker": ""}
            marks.line(ax, *path, **{"series": series or 0, "label": group if kind in "ls" else None, **own})
        if kind in "pbo":
            marks.points(ax, x[rows], y[rows], **{"series": series, "label": group, **read_look(look), "linestyle": ""})
        if kind == "h":
            marks.spikes(ax, x[rows], y[rows], **look)


def _draw_counts(ax: Axes, name: str, factor: Categories, across: str | None, by: Any) -> None:
    """Draw a factor's counts or, `by` another, its shares."""
    if across is None:
        marks.stacked_bars(ax, factor.counts()[:, None], [None])
        canvas.set_levels(ax, factor.levels)
        canvas.set_titles(ax, name, "Count")
        return
    shape = len(by.levels), len(factor.levels)
    counts = np.bincount(by.codes * shape[1] + factor.codes, minlength=shape[0] * shape[1]).reshape(shape)
    marks.stacked_bars(ax, counts / counts.sum(axis=1, keepdims=True).clip(1), factor.levels)
    canvas.set_levels(ax, by.levels)
    canvas.set_titles(ax, across, "Proportion")
    legends.legend(ax, name, reverse=True)
