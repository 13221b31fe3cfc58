"""Plots of leverage, outlyingness and influence."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy

from npformula.conditions import ArgumentError, choose, flag, positive_number
from npformula.core.arrays import Floats
from npformula.core.distributions import f_tail
from npformula.diagnostics.plots.subject import Subject
from npformula.graphics import canvas, marks
from npformula.graphics.canvas import Axes
from npformula.graphics.looks import Pens, read_colour
from npformula.graphics.options import Drawn, plot_function
from npformula.graphics.style import BLUE
from npformula.inference.checks import require_residual_df
from npformula.printing.numbers import format_general
from npformula.rbase.containers import Table

_MEASURES = {
    "cook": "Cook's distance",
    "studentized": "Studentized residuals",
    "bonf": "Bonferroni p-value",
    "hat": "hat-values",
}


@plot_function
def influence_plot(
    model: Any, *, scale: float = 10, id: Any = True, fill: bool = True, fill_col: Any = BLUE, ax: Any = None
) -> Drawn:
    """Plot studentized residuals against leverages, with Cook's distances as areas, as car's ``influencePlot`` does.

    Parameters
    ----------
    model : a fit from `lm` or `glm`.
    scale, fill, fill_col : the size of the largest circle, whether the circles are filled, and their colour.
    id : False, or a dict of `n`, `method` and `labels`; by default the two most extreme rows by each measure are named.

    Returns
    -------
    The axes, which print as the table of the rows named; that table is their `result`.

    Examples
    --------
    >>> influence_plot(lm("prestige ~ income + education", data("Duncan")))
                   StudRes        Hat      CookD
    minister     3.1345186 0.17305816 0.56637974
    reporter    -2.3970224 0.05439356 0.09898456
    conductor   -1.7040324 0.19454165 0.22364122
    RR.engineer  0.8089221 0.26908963 0.08096807
    """
    subject, scale = Subject(model, "influence_plot"), positive_number("scale", scale)
    require_residual_df(subject.fit, "influence_plot", 2)
    influence = subject.influence
    measures = {"StudRes": influence.studentized, "Hat": influence.leverages, "CookD": influence.cooks_distances}
    if isinstance(id, dict) and isinstance(id.get("method"), str) and id["method"] == "noteworthy":
        id = {name: value for name, value in id.items() if name != "method"}
    identifier = subject.identifier(id, [np.abs(values) for values in measures.values()])
    y, x, distances = map(subject.shown, measures.values())
    top, ax = marks.finite(distances)[0].max(initial=0.0), canvas.get_axes(ax)
    marks.bubbles(ax, x, y, distances, 4.0 * scale, filled=flag("fill", fill), colour=read_colour(fill_col))
    ax.margins(0.05 + 0.009 * scale)
    for height in (-2, 0, 2):
        marks.reference_line(ax, h=height)
    for place in np.array([2, 3]) * x.mean():
        if place < x.max():
            marks.reference_line(ax, v=place)
    rows = np.sort(identifier.draw(ax, x, y, subject.rows))
    title = f"The areas are Cook's distances; the largest is {format_general(top, 3)}"
    canvas.set_titles(ax, "Hat-Values", "Studentized Residuals", title)
    table = Table({name: values[rows] for name, values in measures.items()}, index=identifier.names(rows))
    return Drawn([ax], table if len(rows) else None)


@plot_function
def influence_index_plot(
    model: Any, vars: Any = ("Cook", "Studentized", "Bonf", "hat"), *, id: Any = True, pens: Pens, ax: Any = None
) -> list[Axes]:
    """Plot measures of influence against the rows' numbers, as car's ``influenceIndexPlot`` does.

    Parameters
    ----------
    model : a fit from `lm` or `glm`.
    vars : some of ``"Cook"``, ``"Studentized"``, ``"Bonf"`` (the outlier test's p-values) and ``"hat"``.
    id, col, pch, cex, col_lines, lty, lwd, ax : as in `av_plots`.

    Examples
    --------
    >>> figure = influence_index_plot(lm("prestige ~ income + education", data("Duncan")), ["Cook", "hat"])
    """
    subject = Subject(model, "influence_index_plot")
    require_residual_df(subject.fit, "influence_index_plot", 2)
    chosen = [choose("vars", str(name).lower(), _MEASURES) for name in np.atleast_1d(vars)]
    if not chosen:
        raise ArgumentError("'vars' names nothing to plot")
    identifier = subject.identifier(id, "y")
    panels = canvas.get_panels(len(chosen), ax, columns=1, size=(7.0, 1.8), share_x=True)[1]
    numbers = subject.shown(np.arange(1.0, subject.frame.rows.count + 1))
    for panel, name in zip(panels, chosen, strict=True):
        values = subject.shown(_measure(subject, name))
        marks.spikes(panel, numbers, values, base=float(name == "bonf"), **pens.line())
        if len(values) <= marks.MANY:
            marks.points(panel, numbers, values, **subject.pens(pens).points())
        if name != "bonf" or not (values == 1).all():
            identifier.draw(panel, numbers, values, subject.rows)
        else:
            panel.set_ylim(0, 1.05)
        canvas.set_titles(panel, "Index" if panel is panels[-1] else None, _MEASURES[name])
        panel.tick_params(labelbottom=panel is panels[-1])
    return panels


def _measure(subject: Subject, name: str) -> Floats:
    if name != "bonf":
        return getattr(subject.influence, {"cook": "cooks_distances", "hat": "leverages"}.get(name, name))
    sizes, count, df = np.abs(subject.influence.studentized), subject.fit.nobs(), subject.fit.wald_df - 1
    # Only the few rows beyond this have an adjusted p-value below 1.
    far = ~(sizes < -scipy.special.ndtri(0.5 / count))
    values = np.ones(len(sizes))
    values[far] = np.minimum(1, count * f_tail(np.square(sizes[far]), 1, df))
    return values
