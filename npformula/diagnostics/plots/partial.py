"""Plots of one term's or one regressor's part in a fit."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from npformula.conditions import choose, flag, listing, warn, whole_number
from npformula.core.arrays import Floats
from npformula.core.least_squares import column_basis, linear_predictor
from npformula.diagnostics.plots.groups import draw_boxes, draw_points
from npformula.diagnostics.plots.smooths import Smoother, draw_ellipses, draw_polynomial, straight_line
from npformula.diagnostics.plots.subject import Subject, headed, with_columns
from npformula.graphics import canvas, marks
from npformula.graphics.canvas import Axes
from npformula.graphics.looks import Pens
from npformula.graphics.options import plot_function
from npformula.rbase.values import Categories

_COLUMNS_AT_ONCE = 4  # they share a pass over the design


@plot_function
def av_plots(
    model: Any,
    terms: Any = "~ .",
    *,
    intercept: bool = False,
    type: str = "Wang",
    id: Any = True,
    ellipse: Any = False,
    marginal_scale: bool = False,
    pt_wts: bool = False,
    pens: Pens,
    layout: Any = None,
    ax: Any = None,
) -> list[Axes]:
    """Plot the response against each regressor, both adjusted for the others, as car's ``avPlots`` does.

    Parameters
    ----------
    model : a fit from `lm` or `glm`.
    terms : a formula such as ``"~ . - age"``, or the names of terms or of coefficients.
    intercept : whether the intercept gets a plot too.
    type : for `glm`, whether the regressor is adjusted with the working weights (``"Wang"``) or not (``"Weisberg"``).
    id : False, or a dict of `n`, `method`, `labels`, `col`, `cex` and `location`, for the points to name.
    ellipse : True, or a dict of `levels` and `robust`.
    marginal_scale : whether the axes span what the variables did before they were adjusted.
    pt_wts : whether the points' areas show the weights.
    col, pch, cex, bg : the points' colour, symbol, size and fill; one for all, or one for each row.
    col_lines, lty, lwd : the look of the lines.
    layout, ax : [rows, columns]; the axes to draw on.

    Examples
    --------
    >>> figure = av_plots(lm("prestige ~ income + education", data("Duncan")))
    """
    subject = Subject(model, "av_plots")
    design, kept = subject.fit.design, subject.fit.basis.kept
    columns = _chosen_columns(subject, terms, intercept=flag("intercept", intercept))
    if aliased := [design.names[column] for column in columns if column not in kept]:
        warn(f"the aliased {listing(aliased)} cannot be plotted")
    columns = [column for column in columns if column in kept]
    weights = subject.fit.working_weights if choose("type", type, ["Wang", "Weisberg"]) == "Wang" else design.weights
    basis = subject.fit.basis if weights is subject.fit.working_weights else column_basis(design.matrix, weights)
    identifier = subject.identifier(id, [np.abs(subject.fit.residual_values("pearson")), "x"])
    panels = subject.panels(len(columns), ax, layout)
    # A regressor's residual on the others is its row of the pseudoinverse, scaled; no regression need be run.
    roots = basis.root[columns] / np.square(basis.root[columns]).sum(axis=1, keepdims=True)
    stable, whitening = basis.factored(design.matrix, weights)
    batches = np.array_split(roots, math.ceil(len(roots) / _COLUMNS_AT_ONCE))
    adjusted = (own for batch in batches for own in linear_predictor(stable, whitening @ batch.T).T)
    for panel, column, own in zip(panels, columns, adjusted, strict=True):
        x, y = subject.shown(own), subject.shown(_adjusted_response(subject, column, own))
        if flag("pt_wts", pt_wts) and subject.fit.working_weights is not None:
            marks.bubbles(panel, x, y, subject.shown(subject.fit.working_weights), 9.0)
        else:
            draw_points(panel, x, y, subject.pens(pens))
        marks.straight(panel, *straight_line(x, y, None if weights is None else subject.shown(weights)), **pens.line())
        draw_ellipses(panel, x, y, ellipse, fill=False, **pens.line())
        if flag("marginal_scale", marginal_scale):
            unadjusted = design.columns(np.array([column])).x, design.y
            spans = [np.array([values.min(), values.max()]) - values.mean() for values in unadjusted]
            panel.update_datalim(np.transpose(spans))
        identifier.draw(panel, x, y, subject.rows)
        canvas.set_titles(panel, f"{design.names[column]} | others", f"{subject.frame.response_label} | others")
    return headed(panels, ax, "Added-Variable Plots")


@plot_function
def cr_plots(
    model: Any,
    terms: Any = "~ .",
    *,
    order: int = 1,
    line: bool = True,
    smooth: Any = True,
    id: Any = False,
    pens: Pens,
    layout: Any = None,
    ax: Any = None,
) -> list[Axes]:
    """Plot each term's component plus the residuals against its regressor, as car's ``crPlots`` does.

    Parameters
    ----------
    model : a fit from `lm` or `glm` with no interactions; for those, see ``Effect(..., residuals=True)``.
    terms : a formula such as ``"~ . - age"``, or the names of terms.
    order : the degree of the polynomial in the regressor that is fitted to give its component.
    line : whether to draw the least-squares line.
    smooth : False, or a dict of the loess smooth's `span`, `degree`, `family`, `iterations`, `col`, `lty` and `lwd`.
    id, col, pch, cex, col_lines, lty, lwd, layout, ax : as in `av_plots`.

    Examples
    --------
    >>> figure = cr_plots(lm("prestige ~ income + education + type", data("Prestige")))
    """
    subject, order = Subject(model, "cr_plots"), whole_number("order", order, 1, 20)
    if any(len(variables) > 1 for variables in subject.terms.term_variables):
        raise subject.fit.not_applicable("cr_plots", "it has interactions; use predictor_effects(fit, residuals=True)")
    smoother, residuals = Smoother.read(smooth), subject.fit.residual_values("working")
    identifier = subject.identifier(id, [np.abs(subject.fit.residual_values("pearson")), "x"])
    chosen = subject.main_effects(terms)
    panels = subject.panels(len(chosen), ax, layout)
    for panel, term in zip(panels, chosen, strict=True):
        x, y = subject.variable(term), subject.component(term) + residuals
        if isinstance(x, Categories):
            draw_boxes(panel, subject.shown(x), subject.shown(y))
        else:
            y = _polynomial_residuals(subject, term, x, order) if order > 1 and x.ndim == 1 else y
            x, y = subject.shown(x if x.ndim == 1 else subject.component(term)), subject.shown(y)
            draw_points(panel, x, y, subject.pens(pens))
            if flag("line", line):
                draw_polynomial(panel, x, y, 1, **pens.line(linestyle="--"))
            smoother.draw(panel, x, y, **pens.line(1))
            identifier.draw(panel, x, y, subject.rows)
        subject.name_axes(panel, subject.terms.labels[term], f"Component+Residual({subject.frame.response_label})")
    return headed(panels, ax, "Component + Residual Plots")


def _chosen_columns(subject: Subject, terms: Any, *, intercept: bool) -> list[int]:
    design = subject.fit.design
    columns = [0] if intercept and design.intercept else []
    for name in np.atleast_1d(np.asarray(terms, dtype=object)):
        if name in design.names:
            columns.append(design.names.index(name))
        else:
            columns += [
                int(at) for term in subject.chosen_terms(name) for at in np.flatnonzero(design.assign == term + 1)
            ]
    return columns


def _adjusted_response(subject: Subject, column: int, adjusted_regressor: Floats) -> Floats:
    """Return the residuals of the fit without a column: for ``glm`` Pearson's, from a refit."""
    fit = subject.fit
    if fit.family is None:
        residuals = fit.parameters[column] * adjusted_regressor
        residuals += fit.residual_values("response")
        return residuals
    others = fit.design.columns(np.setdiff1d(fit.basis.kept, [column]))
    mean = fit.mean(fit.refit(others), others)
    return (others.y - mean) * np.sqrt(others.row_weights / fit.family.variance(mean))


def _polynomial_residuals(subject: Subject, term: int, x: Floats, order: int) -> Floats:
    """Return a term's partial residuals in the fit that has its powers too."""
    fit = subject.fit
    powers = np.polynomial.chebyshev.chebvander(2 * (x - x.min()) / (np.ptp(x) or 1.0) - 1, order)[:, 1:]
    powers -= powers.mean(axis=0)
    wider = with_columns(fit.design.without([term + 1]), powers)
    estimate: Any = fit.refit(wider)
    residuals = wider.y - fit.mean(estimate, wider)
    if fit.family is not None:
        residuals /= fit.family.link.slope(estimate.predictor)
    return residuals + powers @ np.nan_to_num(estimate.coefficients[-order:])
