"""Scatterplots with fitted lines and smooths, singly or in a matrix."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, choose, flag, positive_number
from npformula.core.arrays import Floats, Integers
from npformula.diagnostics.plots.groups import Groups, draw_boxes, draw_points, each_group
from npformula.diagnostics.plots.labels import Identifier, pens_by_row
from npformula.diagnostics.plots.margins import Diagonal, marginal_boxes
from npformula.diagnostics.plots.smooths import Smoother, draw_ellipses, draw_polynomial
from npformula.diagnostics.plots.variables import Variables, is_grouping, label_axis
from npformula.graphics import canvas, legends, marks, scales
from npformula.graphics.canvas import Axes
from npformula.graphics.looks import Pens, read_look
from npformula.graphics.options import Drawn, plot_function
from npformula.graphics.settings import is_on, read_settings
from npformula.rbase.containers import Vector
from npformula.rbase.random import runif
from npformula.rbase.values import Categories

_MAX_VARIABLES = 12


@dataclass(frozen=True, repr=False, eq=False)
class _Layers:
    """What goes into each panel."""

    groups: Groups | None
    by_groups: bool
    reg_line: dict[str, Any] | None  # its look
    smoother: Smoother
    ellipse: Any
    identifier: Identifier
    pens: Pens

    @classmethod
    def read(
        cls, variables: Variables, by_groups: Any, reg_line: Any, smooth: Any, ellipse: Any, id: Any, pens: Pens
    ) -> _Layers:
        groups, by_groups = variables.groups, flag("by_groups", by_groups)
        line = read_look(read_settings("reg_line", reg_line, dict.fromkeys(["col", "lty", "lwd"])))
        smoother, identifier = (
            Smoother.read(smooth, spread=not (groups and by_groups)),
            Identifier(id, "mahal", variables.rows),
        )
        pens = pens if groups else pens_by_row(pens, variables.rows)
        return cls(groups, by_groups, line if is_on(reg_line) else None, smoother, ellipse, identifier, pens)

    def draw(self, ax: Axes, x: Floats, y: Floats, shown: Sequence[Floats] | None, **look: Any) -> Integers:
        """Draw the points at `shown`, where they may be jittered, and their summaries; return the rows named."""
        across, up = shown or (x, y)
        if shown is not None:
            draw_points(ax, across, up, self.pens, self.groups, **look)
        named = []
        for series, group, rows in each_group(self.groups if self.by_groups else None):
            pen = self.pens.line(series, as_points=series is not None or not self.pens.vary, linewidth=1.3)
            if self.reg_line is not None:
                draw_polynomial(ax, x[rows], y[rows], 1, label=None if shown else group, **pen | self.reg_line)
            self.smoother.draw(
                ax, x[rows], y[rows], **self.pens.line(1) if series is None else pen | {"linestyle": "--"}
            )
            draw_ellipses(ax, x[rows], y[rows], self.ellipse, **pen)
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
    reg_line: Any = True,
    smooth: Any = True,
    boxplots: Any = None,
    ellipse: Any = False,
    id: Any = False,
    legend: Any = True,
    log: str = "",
    jitter: Any = None,
    pens: Pens,
    ax: Any = None,
) -> Drawn:
    """Draw a scatterplot with a line, a smooth and marginal box plots, as car's ``scatterplot`` does.

    Parameters
    ----------
    x, y, data, subset : two vectors; or ``"y ~ x"`` or ``"y ~ x | group"``, and its data. A factor `x` gives box plots.
    groups, by_groups : a factor to colour by, and whether each group gets its own lines.
    legend : False, or a dict of `title`, `columns`, `cex` and `coords`, such as ``"topleft"``.
    reg_line : whether to draw the least-squares line, or a dict of its `col`, `lty` and `lwd`.
    smooth : False, or a dict of `span`, `degree`, `family`, and `var` and `style` for the spread about the loess curve;
        `col`, `lty` and `lwd` for the curve, and the same with ``_var`` for the spread.
    boxplots : ``"x"``, ``"y"``, ``"xy"`` (the default without groups) or False.
    ellipse : True, or a dict of `levels`, `robust` and `fill`.
    id : True, or a dict of `n`, `method` and `labels`. The 0-based positions of the rows named are the axes' `result`.
    log : ``"x"``, ``"y"`` or ``"xy"``; the lines are fitted to the logarithms.
    jitter : a dict of a factor for ``"x"`` or ``"y"``, usually 1. It moves the points, and not the lines.
    col, pch, cex, bg, lty, lwd : as in R; a list has a value for each group or, without groups, for each row.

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
    log, grouping = scales.read_log(log), variables.groups
    across, up = (
        np.log10(variables.positive(name)) if axis in log else variables.numbers(name, codes=True)
        for name, axis in zip(names, "xy", strict=True)
    )
    layers, key = (
        _Layers.read(variables, by_groups, reg_line, smooth, ellipse, id, pens),
        legends.read_key("legend", legend),
    )
    ax, identifier = canvas.get_axes(ax, size=(6.0, 4.6)), layers.identifier
    if isinstance(factor := variables.values[names[0]], Categories):
        if grouping is not None:
            raise ArgumentError(f"'{names[0]}' is a factor, so its box plots cannot be grouped as well")
        draw_boxes(ax, factor, up, fills=pens.given.get("col"))
        named = identifier.draw(ax, across, up)
    else:
        factors = read_settings("jitter", jitter, {"x": None, "y": None})
        named = layers.draw(ax, across, up, [_jittered(across, factors["x"]), _jittered(up, factors["y"])])
        sides = ("xy" if grouping is None else "") if boxplots is None else "xy" if boxplots is True else boxplots or ""
        marginal_boxes(ax, across, up, choose("boxplots", sides, ["", "x", "y", "xy"]))
    for axis, name in zip("xy", names, strict=True):
        label_axis(ax, axis, variables.values[name])
        if axis in log:
            scales.exponentiate(ax, axis)
    canvas.set_titles(ax, *names)
    if key is not None:
        legends.legend(ax, grouping and grouping.name, **key)
    return Drawn([ax], Vector(named, index=identifier.names(named)) if len(named) else None)


@plot_function
def scatterplot_matrix(
    x: Any,
    data: Any = None,
    *,
    subset: Any = None,
    groups: Any = None,
    by_groups: bool = True,
    reg_line: Any = True,
    smooth: Any = True,
    diagonal: Any = True,
    ellipse: Any = False,
    id: Any = False,
    legend: Any = True,
    plot_points: bool = True,
    var_labels: Any = None,
    pens: Pens,
    ax: Any = None,
) -> list[Axes]:
    """Draw a `scatterplot` of each pair of variables, as car's ``scatterplotMatrix`` does; return the figure.

    Parameters
    ----------
    x, data, subset : a frame of 2 to 12 columns; or ``"~ a + b + c"`` or ``"~ a + b + c | group"``, and its data.
    diagonal : False, or a dict of `adjust` and `method`: ``"adaptiveDensity"``, ``"density"``, ``"histogram"``,
        ``"boxplot"`` or ``"qqplot"``.
    plot_points, var_labels : whether to draw the points; names for the variables.
    groups, by_groups, reg_line, smooth, ellipse, id, legend, col, pch, cex, bg, lty, lwd : as in `scatterplot`.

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
    layers, key = (
        _Layers.read(variables, by_groups, reg_line, smooth, ellipse, id, pens),
        legends.read_key("legend", legend),
    )
    size = min(4.0, 2 + 6 / count, 30 / len(columns[0]) ** 0.35 + 1)
    side = min(2.2, max(1.2, 9 / count))
    panels = canvas.get_panels(count**2, ax, columns=count, size=(side + 0.9 * (grouping is not None) / count, side))[1]
    for position, panel in enumerate(panels):
        row, column = divmod(position, count)
        if row != column:
            pair = columns[column], columns[row]
            layers.draw(panel, *pair, pair if flag("plot_points", plot_points) else None, markersize=size)
        panel.set(xlim=_padded(columns[column]), ylim=_padded(columns[row]))
        if row == column:
            centre.draw(panel, columns[row], grouping if by_groups else None, labels[row], pens)
        panel.locator_params(nbins=3)
        left, foot = column == 0, row == count - 1
        for axis, name, is_edge in (("x", names[column], foot), ("y", names[row], left)):
            if is_edge:
                label_axis(panel, axis, variables.values[name], count=3)
        canvas.set_edges(panel, left=left, foot=foot, ticks=False)
    if key is not None:
        legends.shared_legend(panels, grouping and grouping.name, **key)
    return panels


def pairs(x: Any, data: Any = None, **options: Any) -> Any:
    """Draw a plain scatterplot of each pair of variables, as R's ``pairs`` does; see `scatterplot_matrix`.

    A factor given as `col` groups the points, and `labels` names the variables.

    Examples
    --------
    >>> figure = pairs("~ mpg + wt + hp", data("mtcars"))
    """
    if is_grouping(options.get("col")):
        options["groups"] = options.pop("col")
    if "labels" in options:
        options["var_labels"] = options.pop("labels")
    return scatterplot_matrix(x, data, **{"reg_line": False, "smooth": False, "diagonal": False, **options})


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
