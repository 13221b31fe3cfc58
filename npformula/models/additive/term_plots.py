"""Plots of each term's share of an additive or linear predictor."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, NotApplicableError, flag, positive_number
from npformula.core.arrays import Floats
from npformula.diagnostics.plots.terms import draw_term, spread_out
from npformula.formulas.evaluator import Evaluator
from npformula.formulas.frame import ModelFrame
from npformula.formulas.smooths import smooth_requests
from npformula.formulas.syntax import Apply
from npformula.graphics import canvas, marks
from npformula.graphics.options import plot_function
from npformula.models.additive.backfitted import term_inputs
from npformula.models.regression.prediction import TermPredictor
from npformula.rbase.columns import read_numbers
from npformula.rbase.values import Categories, Matrix, Value, take

_BASES = ("s", "lo", "ns", "bs", "poly")  # whose first argument is what the term is a function of


@plot_function
def plot_gam(
    fit: Any,
    *,
    residuals: Any = False,
    rugplot: bool = True,
    se: bool = False,
    scale: float = 0,
    terms: Any = None,
    ax: Any = None,
    **look: Any,
) -> Any:
    """Draw each main effect of a `gam`, `lm` or `glm` fit against its variable, as R's ``plot.Gam`` does.

    A term in two variables, such as ``lo(x, z)``, is drawn as contours.

    Parameters
    ----------
    residuals : whether to add the partial deviance residuals; or the residuals to use.
    rugplot : whether to mark where the data lie.
    se : whether to add a band of two standard errors either side.
    scale : the least height of each vertical axis, so that terms can be compared.
    terms : the labels of the terms to draw.
    ax, col, lwd, lty, main, xlab, ylab, xlim, ylim : as in other plots.

    Examples
    --------
    >>> figure = plot_gam(lm("wage ~ ns(age, 5) + education", data("Wage")), se=True)
    """
    if getattr(fit, "kind", None) not in ("gam", "lm", "glm", "glm_nb"):
        raise NotApplicableError(f"plot_gam draws a fit of gam, lm or glm, not a {type(fit).__name__}")
    frame, se, rugplot = fit.frame, flag("se", se), flag("rugplot", rugplot)
    height = 0 if np.ndim(scale) == 0 and scale == 0 else positive_number("scale", scale)
    labels = TermPredictor(fit, frame, terms).labels
    axes = {label: found for label in labels if (found := _variables(frame, label))}
    if not axes or (terms is not None and len(axes) < len(labels)):
        raise ArgumentError("only main effects in one variable, and smooth terms in two, can be drawn")
    predicted = fit.predict(type="terms", terms=list(axes), se_fit=True)
    added = _residuals(fit, residuals)
    _, panels = canvas.get_panels(len(axes), ax)
    for panel, (label, variables) in zip(panels, axes.items(), strict=True):
        if len(variables) == 2:
            _draw_surface(panel, fit, label, variables, rugplot)
            continue
        ((name, value),) = variables.items()
        x = value if isinstance(value, Categories) else read_numbers(value, name).ravel()
        columns = np.array([_own_rows(frame, table[label]) for table in (predicted.fit, predicted.se_fit)])
        if added is not None:
            marks.points(panel, spread_out(x), columns[0] + added)
        draw_term(panel, x, functools.partial(columns.take, axis=1), se=se, **look)
        if rugplot and not isinstance(x, Categories):
            marks.rug(panel, x)
        canvas.set_titles(panel, name, f"Partial for {label}" if label == name else label)
        low, high = panel.get_ylim()
        if high - low < height:
            panel.set_ylim((low + high - height) / 2, (low + high + height) / 2)
    return panels


def _draw_surface(ax: Any, fit: Any, label: str, variables: dict[str, Value], rugplot: bool) -> None:
    first, second = term_inputs(fit.frame, label)
    lines = [np.linspace(values.min(), values.max(), 60) for values in (first, second)]
    heights = fit.term_surface(label, np.array(np.meshgrid(*lines)).reshape(2, -1))
    if rugplot:
        marks.points(ax, first, second, alpha=0.15)
    marks.contours(ax, lines[0], lines[1], heights.reshape(60, 60))
    across, up = variables
    canvas.set_titles(ax, across, up, label)


def _variables(frame: ModelFrame, label: str) -> dict[str, Value]:
    """Return what a term is drawn against, by name; nothing if it cannot be drawn."""
    if label not in frame.variables:
        return {}
    node, value = frame.terms.variables[label], frame.variables[label]
    if label in smooth_requests(frame.memories) and len(inputs := term_inputs(frame, label)) > 1:
        assert isinstance(node, Apply)
        names = [part.text for part, keyword in zip(node.arguments, node.keywords, strict=True) if keyword is None]
        names = names if len(set(names)) == 2 else [f"{names[0]} 1", f"{names[0]} 2"]
        return dict(zip(names, inputs, strict=True)) if len(inputs) == 2 else {}
    if isinstance(node, Apply) and node.function.rpartition("::")[2] in _BASES:
        evaluator = Evaluator(frame.rows.environment, dict(frame.memories))
        by_row = [part for part in node.arguments if any(map(frame.rows.environment.varies_by_row, part.names))]
        if len(by_row) != 1:
            return {}
        label, value = by_row[0].text, take(evaluator.column(by_row[0]), frame.rows.positions)
    return {} if isinstance(value, Matrix) and value.values.shape[1] > 1 else {label: value}


def _residuals(fit: Any, given: Any) -> Floats | None:
    if given is None or isinstance(given, (bool, np.bool_)):
        return _own_rows(fit.frame, fit.residuals("deviance")) if given else None
    values = read_numbers(given, "residuals")
    if values.shape != (fit.frame.rows.count,):
        raise ArgumentError(f"'residuals' must be True, False, or a number for each of the {fit.frame.rows.count} rows")
    return values


def _own_rows(frame: ModelFrame, values: Any) -> Floats:
    """Undo the padding of ``na_action="exclude"``."""
    values = np.asarray(values)
    return values if len(values) == frame.rows.count else values[frame.rows.complete]
