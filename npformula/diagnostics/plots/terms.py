"""Each term's share of the linear predictor, against its predictor."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from npformula.conditions import choose, positive_number, warn
from npformula.core.arrays import Floats, Integers
from npformula.diagnostics.plots.smooths import draw_lowess
from npformula.diagnostics.plots.subject import Subject
from npformula.formulas.syntax import Name
from npformula.graphics import canvas, marks
from npformula.graphics.canvas import Axes
from npformula.graphics.looks import Pens, recycled
from npformula.graphics.options import Drawn, plot_function, set_limits
from npformula.rbase.columns import as_numbers
from npformula.rbase.containers import NamedList, Table
from npformula.rbase.datasets import row_names
from npformula.rbase.show import r_text
from npformula.rbase.values import Categories


class TermValues(NamedList):
    """For each term, a frame of `x`, `y` and perhaps `se`. The terms are centred on the `constant`."""

    constant: float

    def r_text(self, digits: int | None = None) -> str:
        return f'{super().r_text(digits)}\nattr(,"constant")\n{r_text(self.constant, digits)}'


@plot_function
def termplot(
    model: Any,
    *,
    terms: Any = None,
    se: bool = False,
    partial_resid: bool = False,
    smooth: bool = False,
    span_smth: float = 2 / 3,
    rug: bool = False,
    transform_x: bool = False,
    xlabs: Any = None,
    ylabs: Any = None,
    ylim: Any = "common",
    plot: bool = True,
    col_term: Any = None,
    lwd_term: Any = None,
    col_res: Any = None,
    col_smth: Any = None,
    pch: Any = None,
    cex: Any = None,
    ax: Any = None,
) -> Drawn:
    """Plot each term's share of the linear predictor against its predictor, as R's ``termplot`` does.

    Parameters
    ----------
    model : a fit from `lm` or `glm`. Interactions are left out.
    terms : the names or 0-based positions of the terms.
    se, partial_resid, rug : add a band of two standard errors, the partial residuals, or a rug.
    smooth, span_smth : add a lowess curve through the partial residuals.
    transform_x : plot against ``log(x)``, say, and not against ``x``.
    xlabs, ylabs : a name for each panel's axes.
    ylim : ``"common"``, ``"free"``, or two numbers.
    col_term, lwd_term, col_res, col_smth : the look of the term's line, of the residuals, and of their smooth.
    pch, cex : the residuals' symbol and size.
    plot : if False, return a dict of frames, with the columns x, y and se, and draw nothing.

    Examples
    --------
    >>> figure = termplot(lm("prestige ~ log(income) + type", data("Prestige")), se=True, partial_resid=True)
    """
    subject = Subject(model, "termplot")
    if terms is None and any(len(variables) > 1 for variables in subject.terms.term_variables):
        warn("the model has interactions, which termplot leaves out; effect plots show them")
    chosen = subject.main_effects("~ ." if terms is None else terms)
    carriers = [_carrier(subject, term, transform_x=transform_x) for term in chosen]
    if not plot:
        values = TermValues(
            {name: _term_table(subject, term, x, se=se) for term, (name, x) in zip(chosen, carriers, strict=True)}
        )
        values.constant = subject.fit.term_constant
        return Drawn([], values)
    panels, residuals = subject.panels(len(chosen), ax, None), subject.fit.residual_values("working")
    for position, (panel, term, (name, x)) in enumerate(zip(panels, chosen, carriers, strict=True)):
        if partial_resid:
            partial = subject.shown(spread_out(x)), subject.shown(subject.component(term) + residuals)
            marks.points(panel, *partial, **subject.pens(Pens.of(col=col_res, pch=pch, cex=cex)).points())
            if smooth and not isinstance(x, Categories):
                draw_lowess(panel, *partial, positive_number("span_smth", span_smth), series=1, col=col_smth)
        draw_term(panel, x, functools.partial(_term_at, subject, term), se=se, col=col_term, lwd=lwd_term)
        if rug and not isinstance(x, Categories):
            marks.rug(panel, x)
        subject.name_axes(panel, name, f"Partial for {subject.terms.labels[term]}")
        canvas.set_titles(panel, recycled(xlabs, position), recycled(ylabs, position))
    if not isinstance(ylim, str):
        for panel in panels:
            set_limits(panel, "y", ylim)
    elif choose("ylim", ylim, ["common", "free"]) == "common":
        canvas.same_limits(panels, "y")
    return Drawn(panels, None)


def _carrier(subject: Subject, term: int, *, transform_x: bool) -> tuple[str, Categories | Floats]:
    """Return the name and values of what a term is plotted against: its factor, or the variable that it transforms."""
    label, value = subject.terms.labels[term], subject.variable(term)
    if isinstance(value, Categories):
        return label, value
    inputs = list(filter(subject.frame.rows.environment.varies_by_row, subject.terms.variables[label].names))
    if len(inputs) == 1 and not (transform_x and value.ndim == 1):
        own = subject.evaluate(Name(inputs[0]))
        if not isinstance(own, Categories) and (numbers := as_numbers(own, label)).ndim == 1:
            return inputs[0], numbers
    return label, value if value.ndim == 1 else subject.component(term)


def _term_at(subject: Subject, term: int, rows: Integers) -> tuple[Floats, Floats]:
    design = subject.fit.design.take(rows)
    return subject.fit.term_contributions(design)[:, term], subject.fit.term_contributions(design, errors=True)[:, term]


def _term_table(subject: Subject, term: int, x: Categories | Floats, *, se: bool) -> Table:
    rows = np.unique(x.codes if isinstance(x, Categories) else x, return_index=True)[1]
    y, errors = _term_at(subject, term, rows)
    across = replace(x, codes=x.codes[rows]).to_pandas() if isinstance(x, Categories) else np.asarray(x[rows])
    return Table({"x": across, "y": y} | ({"se": errors} if se else {}), index=row_names(len(rows)))


def spread_out(x: Categories | Floats) -> Floats:
    """Return where to draw each row: a factor's rows are spread around their levels' places."""
    return x.codes + (np.arange(len(x)) * 0.618034 % 1 - 0.5) * 0.5 if isinstance(x, Categories) else x


def draw_term(ax: Axes, x: Categories | Floats, at: Callable[[Integers], Any], *, se: bool, **look: Any) -> None:
    """Draw a term against `x`; `at` gives its values and their standard errors on some rows."""
    if isinstance(x, Categories):
        rows = np.zeros(len(x.levels), dtype=np.intp)
        rows[x.codes] = np.arange(len(x))
        y, errors = (np.repeat(part, 3) for part in at(rows))
        across = (np.arange(len(rows))[:, None] + [-0.35, 0.35, np.nan]).ravel()
        canvas.set_levels(ax, x.levels)
    else:
        rows = np.flatnonzero(np.isfinite(x))
        rows = rows[marks.representatives(x[rows])]
        across, (y, errors) = x[rows], at(rows)
    line = marks.line(ax, across, y, **look)
    if se:
        marks.band(ax, across, y - 2 * errors, y + 2 * errors, color=line.get_color())
