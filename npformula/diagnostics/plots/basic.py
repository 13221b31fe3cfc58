"""R's ``plot``, ``points``, ``lines`` and ``abline`` for plain data."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, choose, flag, positive_number, warn
from npformula.diagnostics.plots.groups import draw_boxes, each_group
from npformula.diagnostics.plots.labels import pens_by_row
from npformula.diagnostics.plots.scatter import pairs
from npformula.diagnostics.plots.variables import Variables, is_grouping, label_axis
from npformula.graphics import canvas, legends, marks, scales
from npformula.graphics.canvas import Axes
from npformula.graphics.looks import POINT_OPTIONS, Pens, read_colour, read_look
from npformula.graphics.options import plot_function
from npformula.graphics.settings import refuse_unknown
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
    asp: float | None = None,
    horizontal: bool = False,
    varwidth: bool = False,
    ax: Any = None,
    **look: Any,
) -> list[Axes]:
    """Draw points, box plots, bars or a scatterplot matrix, whichever suits the variables."""
    colours, log = look.get("col"), scales.read_log(log)
    variables, names = _read(x, y, data, subset, look)
    if len(names) > 2 and not isinstance(x, str):
        if log or type != "p" or asp is not None:
            raise ArgumentError("a scatterplot matrix has no 'log', 'type' or 'asp'")
        return list(pairs(x, ax=ax, **look | {"col": colours}).axes)
    *across_names, name = names
    panels, value = canvas.get_panels(max(1, len(across_names)), ax)[1], variables.values[name]
    for panel, across in zip(panels, [*across_names, None][: len(panels)], strict=True):
        other = None if across is None else variables.values[across]
        if isinstance(value, Categories) and not isinstance(other, np.ndarray):
            refuse_unknown({**look, **({"log": log} if log else {})}, ["col"])
            _draw_counts(panel, name, value, across, other, look.get("col"))
            continue
        sides = [(across or "Index", other), (name, value)]
        if flag("horizontal", horizontal) | flag("varwidth", varwidth) and not isinstance(other, Categories):
            raise ArgumentError("'horizontal' and 'varwidth' are for box plots, which need a factor")
        sides = sides[::-1] if horizontal else sides
        for axis, (title, own) in zip("xy", sides, strict=True):
            if axis in log:
                if own is not None:
                    variables.positive(title)
                getattr(panel, f"set_{axis}scale")("log", nonpositive="mask")
        if isinstance(other, Categories):
            refuse_unknown(look, ["col"])
            width = 0.8 * np.sqrt(other.counts() / other.counts().max()) if varwidth else 0.55
            draw_boxes(
                panel, other, variables.numbers(name), upright=not horizontal, width=width, fills=look.get("col")
            )
        else:
            _add(panel, variables, across, name, type, look)
        for axis, (_, own) in zip("xy", sides, strict=True):
            label_axis(panel, axis, own)
            if axis in log:
                scales.set_logarithmic(panel, axis)
        if asp is not None:
            panel.set_aspect(positive_number("asp", asp), adjustable="datalim")
        canvas.set_titles(panel, sides[0][0], sides[1][0])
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
        for position, place in enumerate(() if places is None else marks.finite(read_numbers(places, name))[0]):
            marks.reference_line(ax, **{name: place, "linestyle": "-"} | read_look(look, position))
    return ax


def _read(x: Any, y: Any, data: Any, subset: Any, look: dict[str, Any]) -> tuple[Variables, list[str]]:
    """Read the variables, the vertical one last. A `col` that is a factor is taken from `look` as groups."""
    groups = look.pop("col") if is_grouping(look.get("col")) and len(look["col"]) > 1 else None
    if isinstance(x, str):
        variables = Variables.read(x, data=y if data is None else data, subset=subset, groups=groups)
        return variables, [*variables.names[1:], variables.names[0]]
    if y is None and not hasattr(x, "columns") and hasattr(x, "x") and hasattr(x, "y"):
        x, y = x.x, x.y
    given = [[part] if isinstance(part, numbers.Real) else part for part in ([x] if y is None else [x, y])]
    variables = Variables.read(*given, data=data, subset=subset, groups=groups)
    return variables, variables.names


def _add(ax: Axes, variables: Variables, across: str | None, name: str, type: str, look: dict[str, Any]) -> None:
    kind, y = choose("type", type, ["p", "l", "b", "o", "h", "s", "S", "n"]), variables.numbers(name, codes=True)
    places = variables.rows.positions
    x = places + 1.0 if across is None else variables.numbers(across, codes=True)
    if kind == "n":
        ax.update_datalim(np.column_stack([x, y]))
        ax.autoscale_view()
    pens = Pens.of(**{name: look.get(name) for name in POINT_OPTIONS})
    count = len(variables.groups.members) if variables.groups else 0
    by_series = count > 0 and all(np.size(value) <= count for value in pens.given.values())
    pens = pens if by_series else pens_by_row(pens, variables.rows)
    for series, group, rows in each_group(variables.groups):
        if kind in "lbosS":
            # A row that was dropped for a missing value leaves a gap.
            breaks: Any = np.flatnonzero(np.diff(places) > 1) + 1 if variables.rows.omitted and series is None else []
            path = (np.insert(values[rows], breaks, np.nan) for values in (x, y))
            own = {
                "drawstyle": {"s": "steps-post", "S": "steps-pre"}.get(kind, "default"),
                **read_look(look),
                "marker": "",
            }
            marks.line(ax, *path, **{"series": series or 0, "label": group if kind in "lsS" else None, **own})
        if kind in "pbo":
            own = look | pens.points(series if by_series else None, rows)
            marks.points(ax, x[rows], y[rows], **{"series": series, "label": group, **own})
        if kind == "h":
            marks.spikes(ax, x[rows], y[rows], series=series or 0, **look)


def _draw_counts(ax: Axes, name: str, factor: Categories, across: str | None, by: Any, col: Any) -> None:
    """Draw a factor's counts or, `by` another, its shares."""
    colours = (
        [] if col is None else [read_colour(one) for one in np.resize(np.asarray(col, object), len(factor.levels))]
    )
    if across is None:
        marks.stacked_bars(ax, factor.counts()[:, None], [None], [colours] if colours else [])
        canvas.set_levels(ax, factor.levels)
        canvas.set_titles(ax, name, "Count")
        return
    shape = len(by.levels), len(factor.levels)
    counts = np.bincount(by.codes * shape[1] + factor.codes, minlength=shape[0] * shape[1]).reshape(shape)
    marks.stacked_bars(ax, counts / counts.sum(axis=1, keepdims=True).clip(1), factor.levels, colours)
    canvas.set_levels(ax, by.levels)
    canvas.set_titles(ax, across, "Proportion")
    legends.legend(ax, name, reverse=True)
