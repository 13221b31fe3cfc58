"""Marginal model plots (Cook and Weisberg, 1997)."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy

from npformula.conditions import FitError, flag, whole_number
from npformula.core.arrays import Floats
from npformula.core.least_squares import linear_predictor
from npformula.diagnostics.plots.groups import draw_points, each_group
from npformula.diagnostics.plots.smooths import Smoother, sample_rows
from npformula.diagnostics.plots.subject import Subject, headed
from npformula.formulas.design import Design
from npformula.graphics import legends, marks
from npformula.graphics.canvas import Axes
from npformula.graphics.looks import Pens
from npformula.graphics.options import plot_function
from npformula.graphics.settings import read_settings
from npformula.inference.checks import refuse_options
from npformula.rbase.values import Categories


@plot_function
def marginal_model_plots(
    model: Any,
    terms: Any = "~ .",
    *,
    fitted: bool = True,
    sd: bool = False,
    groups: Any = None,
    smooth: Any = True,
    id: Any = False,
    key: bool = True,
    pens: Pens,
    layout: Any = None,
    ax: Any = None,
) -> list[Axes]:
    """Compare smooths of the response and of the fitted values against each term, as car's ``marginalModelPlots`` does.

    Parameters
    ----------
    model : a fit from `lm`, smoothed by loess; or from `glm`, smoothed by a fit of its own family to a spline.
    terms, groups, fitted : as in `residual_plots`. Factors and interactions are left out.
    sd : for `lm`, whether to shade one standard deviation about each smooth.
    smooth : False, or a dict: the `span` for `lm`, and for `glm` the number `k` of the spline's knots (3).
    key : whether to draw the legend.
    id, col, pch, cex, col_lines, lty, lwd, layout, ax : as in `av_plots`.

    Examples
    --------
    >>> figure = marginal_model_plots(lm("prestige ~ income + education", data("Prestige")))
    """
    subject = Subject(model, "marginal_model_plots")
    chosen, grouping = subject.terms_and_groups(terms, groups)
    numeric = [term for term in chosen if not isinstance(subject.variable(term), Categories)]
    axes: list[tuple[str, Any]] = subject.horizontal_axes(numeric, fitted=fitted, linear_part=False)
    draw_smooth = (
        _spline_smoother(subject, smooth, sd=sd) if subject.is_glm else _loess_smoother(subject, smooth, sd=sd)
    )
    y, means = subject.shown(subject.fit.design.y), subject.shown(subject.fit.fitted_mean)
    panels, identifier = subject.panels(len(axes), ax, layout), subject.identifier(id, "y")
    for panel, (name, x) in zip(panels, axes, strict=True):
        draw_points(panel, x, y, subject.pens(pens, grouping), grouping)
        for series, _, rows in each_group(grouping):
            look = pens.line(series, as_points=series is not None, label=None if series else "Data")
            draw_smooth(panel, x, y, rows, False, **look)
            look = (pens.line(1) if series is None else look) | {
                "label": None if series else "Model",
                "linestyle": "--",
            }
            draw_smooth(panel, x, means, rows, True, **look)
        identifier.draw(panel, x, y, subject.rows)
        subject.name_axes(panel, name, subject.frame.response_label)
    if flag("key", key):
        legends.shared_legend(panels, grouping and grouping.name)
    return headed(panels, ax, "Marginal Model Plots")


mmps = marginal_model_plots  # car has both names


def _loess_smoother(subject: Subject, smooth: Any, *, sd: bool) -> Callable[..., None]:
    smoother = Smoother.read(smooth, spread=sd)

    def draw(ax: Axes, x: Floats, y: Floats, rows: Any, is_model: bool, **look: Any) -> None:
        smoother.draw(ax, x[rows], y[rows], extra_variance=subject.fit.dispersion * is_model, **look)

    return draw


def _spline_smoother(subject: Subject, smooth: Any, *, sd: bool) -> Callable[..., None]:
    refuse_options(subject.fit, sd=sd)
    count = whole_number("k", read_settings("smooth", smooth, {"k": 3})["k"], 2, 50)
    weights = subject.shown(subject.fit.design.row_weights)

    def draw(ax: Axes, x: Floats, y: Floats, rows: Any, is_model: bool, **look: Any) -> None:
        sample = sample_rows(x[rows])
        x, y, own_weights = x[rows][sample], y[rows][sample], weights[rows][sample]
        if smooth is False or x.min() == x.max():
            return
        grid = np.linspace(x.min(), x.max(), 50)
        with contextlib.suppress(FitError):
            marks.line(ax, grid, _shrunken_spline(subject.fit, x, y, own_weights, grid, count), **look)

    return draw


def _shrunken_spline(fit: Any, x: Floats, y: Floats, weights: Floats, grid: Floats, knots: int) -> Floats:
    """Fit a natural spline in the fit's family, and shrink it towards the straight line as far as Mallows' Cp asks."""
    deviances, predictors = [], []
    for count in (2, knots):
        places = np.quantile(np.unique(x), np.linspace(0, 1, count))
        basis = scipy.interpolate.CubicSpline(places, np.eye(count), bc_type="natural")
        design = Design(np.asfortranarray(basis(x)), y, weights, None, ("",) * count, np.ones(count, dtype=np.intp))
        estimate = fit.refit(design)
        deviances.append(estimate.deviance)
        predictors.append(linear_predictor(basis(grid), estimate.coefficients))
    dispersion = deviances[1] / max(len(x) - knots, 1) if fit.has_dispersion else 1.0
    gain, cost = deviances[0] - deviances[1], dispersion * (knots - 2)
    kept = 1 - cost / gain if gain > cost and estimate.rank > 2 else 0.0
    return fit.family.link.mean(predictors[0] + kept * (predictors[1] - predictors[0]))
