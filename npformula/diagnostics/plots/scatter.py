"""Scatterplots with fitted lines and smooths, singly or in a matrix."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, DataError, choose, flag, positive_number, warn
from npformula.core.arrays import Floats, Integers
from npformula.diagnostics.plots.labels import Identifier
from npformula.diagnostics.plots.margins import Diagonal, marginal_boxes
from npformula.diagnostics.plots.smooths import Smoother, draw_ellipses, draw_polynomial
from npformula.diagnostics.plots.subject import Groups, draw_boxes, each_group
from npformula.diagnostics.plots.variables import Variables, label_axis
from npformula.graphics import canvas, legends, marks, scales
from npformula.graphics.canvas import Axes
from npformula.graphics.options import Drawn, plot_function, read_look, read_settings
from npformula.rbase.containers import Vector
from npformula.rbase.random import runif
from npformula.rbase.values import Categories

_MAX_VARIABLES = 12


@dataclass(frozen=True)
class _Layers:
    """What goes into each panel."""

    groups: Groups | None
    by_groups: bool
    has_line: bool
    smoother: Smoother
    ellipse: Any
    identifier: Identifier
    look: dict[str, Any] | None  # of the points; None for none

    def draw(self, ax: Axes, x: Floats, y: Floats, shown: Sequence[Floats] | None = None) -> Integers:
        """Draw the points, at `shown` if they are jittered, and their summaries; return the rows named."""
        across, up = shown or (x, y)
        for series, group, rows in each_group(self.groups):
            if self.look is not None:
                marks.points(ax, across[rows], up[rows], series=series, label=group, **self.look)
        named = []
        for series, group, rows in each_group(self.groups if self.by_groups else None):
            label = group if self.look is None else None
            if self.has_line:
                draw_polynomial(ax, x[rows], y[rows], 1, series=series or 0, label=label, linewidth=1.3)
            look = {"series": 1} if series is None else {"series": series, "linestyle": "--", "linewidth": 1.3}
            self.smoother.draw(ax, x[rows], y[rows], **look)  # type: ignore[arg-type]
            draw_ellipses(ax, x[rows], y[rows], self.ellipse, series or 0)
            named.append(self.identifier.draw(ax, across[rows], up[rows], None if series is None else rows))
        return np.sort(np.concatenate(named))


@plot_function
def scatterplot(
    x: Any,
    y: Any = None,
    *,
    data: Any = None,
    subset: Any = None,
    groups: Any = None,
    by_groups: bool = True,
    reg_line: bool = True,
    smooth: Any = True,
    boxplots: Any = None,
    ellipse: Any = False,
    id: Any = False,
    legend: bool = True,
    log: str = "",
    jitter: Any = None,
    ax: Any = None,
    **look: Any,
) -> Drawn:
    """Draw a scatterplot with a line, a smooth and marginal box plots, as car's ``scatterplot`` does.

    Parameters
    ----------
    x, y, data, subset : two vectors; or ``"y ~ x"`` or ``"y ~ x | group"``, and its data. A factor `x` gives box plots.
    groups, by_groups, legend : a factor to colour by, whether each group gets its own lines, and whether it is listed.
    reg_line : whether to draw the least-squares line.
    smooth : False, or a dict of `span`, `degree`, `family`, and `var` and `style` for the spread about the loess curve.
    boxplots : ``"x"``, ``"y"``, ``"xy"`` (the default without groups) or False.
    ellipse : True, or a dict of `levels`, `robust` and `fill`.
    id : True, or a dict of `n`, `method` and `labels`. The 0-based positions of the rows named are the axes' `result`.
    log : ``"x"``, ``"y"`` or ``"xy"``; the lines are fitted to the logarithms.
    jitter : a dict of a factor for ``"x"`` or ``"y"``, usually 1. It moves the points, and not the lines.
    look : `col`, `pch` and `cex`, for the points.

    Examples
    --------
    >>> ax = scatterplot("prestige ~ income | type", data("Prestige"))
    """
    is_formula = isinstance(x, str)
    given = [x] if is_formula or y is None else [x, y]
    variables = Variables.read(*given, data=y if is_formula and data is None else data, subset=subset, groups=groups)
    if len(variables.names) != 2:
        raise ArgumentError("scatterplot takes two variables, as in 'y ~ x' or 'y ~ x | group'")
    names = variables.names[::-1] if is_formula else variables.names
    log, grouping = choose("log", log, ["", "x", "y", "xy", "yx"]), variables.groups
    across, up = (_scaled(variables, name, axis in log) for name, axis in zip(names, "xy", strict=True))
    ax, identifier = canvas.get_axes(ax, size=(6.0, 4.6)), Identifier(id, "mahal", variables.rows)
    if isinstance(factor := variables.values[names[0]], Categories):
        if grouping is not None:
            raise ArgumentError(f"'{names[0]}' is a factor, so its box plots cannot be grouped as well")
        draw_boxes(ax, factor, up)
        named = identifier.draw(ax, across, up)
    else:
        smoother = Smoother.read(smooth, spread=grouping is None or not by_groups)
        layers = _Layers(grouping, by_groups, flag("reg_line", reg_line), smoother, ellipse, identifier, look)
        factors = read_settings("jitter", jitter, {"x": None, "y": None})
        named = layers.draw(ax, across, up, [_jittered(across, factors["x"]), _jittered(up, factors["y"])])
        sides = ("xy" if grouping is None else "") if boxplots is None else "xy" if boxplots is True else boxplots or ""
        marginal_boxes(ax, across, up, choose("boxplots", sides, ["", "x", "y", "xy"]))
    for axis, name in zip("xy", names, strict=True):
        label_axis(ax, axis, variables.values[name])
        if axis in log:
            scales.label_scale(ax, axis, np.log10, lambda power: 10**power)
    canvas.set_titles(ax, *names)
    if flag("legend", legend):
        legends.legend(ax, grouping and grouping.name)
    return Drawn([ax], Vector(named, index=identifier.names(named)) if len(named) else None)


@plot_function
def scatterplot_matrix(
    x: Any,
    data: Any = None,
    *,
    subset: Any = None,
    groups: Any = None,
    by_groups: bool = True,
    reg_line: bool = True,
    smooth: Any = True,
    diagonal: Any = True,
    ellipse: Any = False,
    id: Any = False,
    legend: bool = True,
    plot_points: bool = True,
    var_labels: Any = None,
    ax: Any = None,
    **look: Any,
) -> list[Axes]:
    """Draw a `scatterplot` of each pair of variables, as car's ``scatterplotMatrix`` does; return the figure.

    Parameters
    ----------
    x, data, subset : a frame of 2 to 12 columns; or ``"~ a + b + c"`` or ``"~ a + b + c | group"``, and its data.
    diagonal : False, or a dict of `adjust` and `method`: ``"adaptiveDensity"``, ``"density"``, ``"histogram"``,
        ``"boxplot"`` or ``"qqplot"``.
    plot_points, var_labels : whether to draw the points; names for the variables.
    groups, by_groups, reg_line, smooth, ellipse, id, legend, look : as in `scatterplot`.

    Examples
    --------
    >>> figure = scatterplot_matrix("~ income + education + prestige | type", data("Duncan"))
    """
    variables = Variables.read(x, data=data, subset=subset, groups=groups)
    names, grouping = variables.names, variables.groups
    labels, count = names if var_labels is None else list(var_labels), len(names)
    if not 2 <= count <= _MAX_VARIABLES or len(labels) != count:
        raise ArgumentError(f"a scatterplot matrix takes 2 to {_MAX_VARIABLES} variables, a label each, not {count}")
    columns, centre = [variables.numbers(name, codes=True) for name in names], Diagonal.read(diagonal)
    smoother = Smoother.read(smooth, spread=grouping is None or not by_groups)
    look = {"markersize": min(4.0, 2 + 6 / count, 30 / len(columns[0]) ** 0.35 + 1), **read_look(look)}
    identifier = Identifier(id, "mahal", variables.rows)
    layers = _Layers(
        grouping, by_groups, flag("reg_line", reg_line), smoother, ellipse, identifier, look if plot_points else None
    )
    side = min(2.2, max(1.2, 9 / count))
    panels = canvas.get_panels(count**2, ax, columns=count, size=(side + 0.9 * (grouping is not None) / count, side))[1]
    for position, panel in enumerate(panels):
        row, column = divmod(position, count)
        if row != column:
            layers.draw(panel, columns[column], columns[row])
        panel.set(xlim=_padded(columns[column]), ylim=_padded(columns[row]))
        if row == column:
            centre.draw(panel, columns[row], grouping if by_groups else None, labels[row])
        panel.locator_params(nbins=3)
        left, foot = column == 0, row == count - 1
        for axis, name, is_edge in (("x", names[column], foot), ("y", names[row], left)):
            if is_edge:
                label_axis(panel, axis, variables.values[name], count=3)
        canvas.set_edges(panel, left=left, foot=foot, ticks=False)
    if flag("legend", legend):
        legends.shared_legend(panels, grouping and grouping.name)
    return panels


def pairs(x: Any, data: Any = None, **options: Any) -> Any:
    """Draw a plain scatterplot of each pair of variables, as R's ``pairs`` does; see `scatterplot_matrix`.

    Examples
    --------
    >>> figure = pairs("~ mpg + wt + hp", data("mtcars"))
    """
    return scatterplot_matrix(x, data, **{"reg_line": False, "smooth": False, "diagonal": False, **options})


def _scaled(variables: Variables, name: str, is_logged: bool) -> Floats:
    values = variables.numbers(name, codes=not is_logged)
    if not is_logged:
        return values
    if count := np.count_nonzero(values <= 0):
        if count == len(values):
            raise DataError(f"'{name}' has no positive value, so it cannot go on a logarithmic axis")
        warn(f"{count} values of '{name}' are not positive, and are left off the logarithmic axis")
    return np.log10(np.where(values > 0, values, np.nan))


def _jittered(values: Floats, factor: Any) -> Floats:
    """Move each value by up to `factor` fifths of the least gap between distinct values, on R's stream."""
    if factor is None or factor == 0:
        return values
    distinct = np.unique(marks.finite(values)[0])
    spread = np.ptp(distinct) or abs(distinct[0]) or 1.0
    gaps = np.diff(np.unique(distinct.round(3 - int(np.floor(np.log10(spread))))))
    reach = positive_number("jitter", factor) / 5 * (gaps.min() if len(gaps) else spread / 10)
    return values + np.asarray(runif(len(values), -reach, reach))


def _padded(values: Floats) -> tuple[float, float]:
    low, high = values.min(), values.max()
    margin = 0.07 * (high - low or abs(low) or 1.0)
    return low - margin, high + margin
