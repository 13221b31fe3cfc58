"""The plots of `pcr` and `plsr` fits."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from npformula.conditions import ArgumentError, choose, whole_number
from npformula.graphics import canvas, legends, marks, sequences, style, texts
from npformula.graphics.options import plot_function
from npformula.printing.numbers import format_general

if TYPE_CHECKING:
    from npformula.models.selection.component_fit import ComponentFit
    from npformula.models.selection.validation import ValidationTable

_MOST_NAMES = 25


def component_plot(fit: ComponentFit, plottype: str = "prediction", **options: Any) -> Any:
    """Draw one of the plots of R's ``plot.mvr``.

    Parameters
    ----------
    plottype : ``"prediction"`` (options `ncomp`, `which`, `newdata`, `line`), ``"validation"`` (as `validationplot`),
        ``"coefficients"`` (`ncomp`), or ``"scores"``, ``"loadings"`` or ``"correlation"`` (`comps`).
    """
    return _PLOTS[choose("plottype", plottype, _PLOTS)](fit, **options)


def validation_plot(fit: ComponentFit, val_type: str = "RMSEP", estimate: Any = None, **options: Any) -> Any:
    """Plot the error of prediction against the number of components; see `validationplot`."""
    of_table = {name: options.pop(name) for name in ("newdata", "ncomp", "intercept") if name in options}
    statistic = getattr(fit, choose("val_type", val_type, ["RMSEP", "MSEP", "R2"]))
    return statistic(estimate, **of_table).plot(**options)


@plot_function
def validation_curves(table: ValidationTable, *, ax: Any = None) -> Any:
    """Plot each estimate against the number of components, in a panel for each response."""
    parts = table.by_response()
    if any("Comp" in name for name in table.columns):
        raise ArgumentError("a table made with 'comps' has no sizes of model to plot against")
    sizes = [0 if name == "(Intercept)" else int(name.split()[0]) for name in table.columns]
    _, panels = canvas.get_panels(len(parts), ax)
    for panel, (response, part) in zip(panels, parts.items(), strict=True):
        for series, (name, values) in enumerate(part.iterrows()):
            look = {
                "linestyle": style.dash(series),
                "marker": style.marker(series) * (len(sizes) < 40),
                "markersize": 3.5,
            }
            marks.line(panel, sizes, values, series=series, label=name, **look)
        sequences.whole_ticks(panel)
        canvas.set_titles(panel, "number of components", table.type, response)
    legends.shared_legend(panels)
    return panels


@plot_function
def _predictions(
    fit: ComponentFit,
    *,
    ncomp: int | None = None,
    which: str | None = None,
    newdata: Any = None,
    line: bool = True,
    ax: Any = None,
) -> Any:
    size = whole_number("ncomp", fit.ncomp if ncomp is None else ncomp, 1, fit.ncomp)
    possible = ["test"] if newdata is not None else ["validation", "train"] if fit.validation else ["train"]
    which = choose("which", which or possible[0], possible)
    frame = fit.frame.at(newdata, response=True)
    if fit.validation and which == "validation":
        predicted = fit.validation.predictions[:, :, size - 1]
    else:
        predicted = fit.estimate.prediction_from(fit.predictors(frame), np.arange(size))
    _, panels = canvas.get_panels(len(fit.ynames), ax)
    for panel, name, measured, values in zip(panels, fit.ynames, fit.responses(frame).T, predicted.T, strict=True):
        marks.points(panel, measured, values)
        if line:
            marks.reference_line(panel, slope=1)
        canvas.set_titles(panel, "measured", "predicted", f"{name}, {size} comps, {which}")
    return panels


@plot_function
def _coefficients(fit: ComponentFit, *, ncomp: Any = None, ax: Any = None) -> Any:
    table = fit.coef(ncomp)
    _, panels = canvas.get_panels(len(fit.ynames), ax)
    for position, (panel, name) in enumerate(zip(panels, fit.ynames, strict=True)):
        _profiles(panel, table.iloc[:, position :: len(panels)], "regression coefficient", name)
    legends.shared_legend(panels)
    return panels


@plot_function
def _loadings(fit: ComponentFit, *, comps: Any = None, ax: Any = None) -> Any:
    places, names = _components(fit, [1, 2][: fit.ncomp] if comps is None else comps)
    ax = canvas.get_axes(ax)
    _profiles(ax, fit.loadings().iloc[:, places].set_axis(names, axis=1), "loading value", None)
    legends.legend(ax)
    return ax


@plot_function
def _scores(fit: ComponentFit, *, comps: Any = (1, 2), ax: Any = None) -> Any:
    places, ax = _plane(fit, comps, ax)
    marks.points(ax, *fit.estimate.scores(fit.problem.x)[:, places].T)
    return ax


@plot_function
def _correlations(fit: ComponentFit, *, comps: Any = (1, 2), ax: Any = None) -> Any:
    places, ax = _plane(fit, comps, ax)
    x, scores = fit.problem.x, fit.estimate.scores(fit.problem.x)[:, places]
    correlations = (x - x.mean(axis=0)).T @ scores / len(x) / np.outer(x.std(axis=0), scores.std(axis=0))
    angles = np.linspace(0, 2 * np.pi, 200)
    for radius in (0.5**0.5, 1):  # where the two components hold half, and all, of a column's variance
        marks.line(ax, radius * np.cos(angles), radius * np.sin(angles), color=style.GREY, linewidth=0.8)
    marks.points(ax, *correlations.T, series=0)
    ax.set_aspect("equal")
    if len(correlations) <= _MOST_NAMES:
        texts.label_points(ax, correlations[:, 0], correlations[:, 1], fit.xnames)
    return ax


def _components(fit: ComponentFit, comps: Any) -> tuple[list[int], list[str]]:
    places = [whole_number("comps", number, 1, fit.ncomp) - 1 for number in np.ravel(comps).tolist()]
    shares = fit.explvar().iloc[places]
    return places, [f"{name} ({format_general(share, 2 + (share > 99))} %)" for name, share in shares.items()]


def _plane(fit: ComponentFit, comps: Any, ax: Any) -> tuple[list[int], Any]:
    places, names = _components(fit, comps)
    if len(places) != 2:
        raise ArgumentError("'comps' must be two components")
    ax = canvas.get_axes(ax)
    marks.reference_line(ax, h=0, v=0)
    canvas.set_titles(ax, *names)
    return places, ax


def _profiles(ax: Any, table: Any, y_name: str, title: str | None) -> None:
    """Draw each column of `table` across the predictors: named if they are few, as a spectrum if they are many."""
    few = len(table) < _MOST_NAMES
    marks.reference_line(ax, h=0)
    for series, (name, values) in enumerate(zip(table.columns.get_level_values(0), table.to_numpy().T, strict=True)):
        look = {"marker": style.marker(series), "markersize": 4, "linewidth": 0.9} if few else {}
        marks.line(ax, np.arange(len(values)) + (not few), values, series=series, label=name, **look)
    if few:
        canvas.set_levels(ax, list(table.index))
    canvas.set_titles(ax, None if few else "variable", y_name, title)


_PLOTS: dict[str, Callable[..., Any]] = {
    "prediction": _predictions,
    "validation": validation_plot,
    "coefficients": _coefficients,
    "scores": _scores,
    "loadings": _loadings,
    "correlation": _correlations,
}
