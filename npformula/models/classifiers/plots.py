"""Pictures of a classifier: its decision regions, its discriminant scores, and how sure it is."""

from __future__ import annotations

from typing import Any

import numpy as np

from npformula.core.arrays import Floats, Integers
from npformula.fits.fit import Fit
from npformula.graphics import canvas, legends, marks
from npformula.graphics.options import plot_function
from npformula.resampling.outcomes import as_shares, class_outcomes, class_view

_GRID = 220
_MARGIN = 0.04


@plot_function
def decision_regions(fit: Fit, *, ax: Any = None) -> Any:
    """Tint the plane of a classifier's two numeric predictors by the most probable class, and add the data.

    It takes any classifier, ``glm`` with a binomial family, ``multinom`` and ``polr`` included. R has no one function
    for this.

    Examples
    --------
    >>> ax = decision_regions(qda("Species ~ Sepal.Length + Sepal.Width", data("iris")))
    """
    return draw_regions(fit, ax)


def draw_classifier(fit: Fit, ax: Any) -> Any:
    """Draw the decision regions if there are any to draw, and otherwise the probability given to the true class."""
    if _plane(fit) is not None:
        return draw_regions(fit, ax)
    seen, ax = class_outcomes(fit, None, "plot"), canvas.get_axes(ax)
    marks.boxes(ax, [seen.predicted[seen.observed[:, code] > 0, code] for code in range(len(seen.classes))])
    canvas.set_levels(ax, seen.classes)
    ax.set_ylim(-0.03, 1.03)
    canvas.set_titles(ax, fit.frame.response_label, "Probability given to the true class")
    return ax


def draw_regions(fit: Fit, ax: Any) -> Any:
    classes, observed = class_view(fit, "decision_regions")
    plane = _plane(fit)
    if plane is None:
        raise fit.not_applicable("decision_regions", "the formula must have exactly two predictors, both numeric")
    across, up = (_padded_grid(values) for values in plane.values())
    grid = dict(zip(plane, (np.tile(across, _GRID), np.repeat(up, _GRID)), strict=True))
    probabilities = as_shares(fit.response_at(fit.frame.at(grid)))
    codes = np.where(np.isnan(probabilities[:, 0]), np.nan, probabilities.argmax(axis=1))
    ax = canvas.get_axes(ax)
    marks.regions(ax, across, up, codes.reshape(_GRID, _GRID), len(classes))
    _points_by_class(ax, np.array(list(plane.values())), observed.argmax(axis=1), classes)
    canvas.set_titles(ax, *plane)
    legends.legend(ax, fit.frame.response_label)
    return ax


def draw_scores(fit: Fit, scores: Floats, ax: Any) -> Any:
    """Draw two discriminants against each other, or a histogram of one for each class."""
    classes, observed = class_view(fit, "plot")
    codes, ax = observed.argmax(axis=1), canvas.get_axes(ax)
    if len(scores) > 1:
        _points_by_class(ax, scores, codes, classes)
        ax.set_aspect("equal", adjustable="datalim")
    else:
        edges = np.histogram_bin_edges(scores[0], int(np.clip(2 * len(codes) ** (1 / 3), 8, 60)))
        for code, level in enumerate(classes):
            heights = np.histogram(scores[0, codes == code], edges, density=True)[0]
            marks.bars(ax, edges, heights, series=code, label=level)
    canvas.set_titles(ax, "LD1", "LD2" if len(scores) > 1 else "Density")
    legends.legend(ax, fit.frame.response_label)
    return ax


def _plane(fit: Fit) -> dict[str, Floats] | None:
    """Return the two numeric columns from which all the terms are made, if there are just two."""
    terms, environment = fit.frame.terms, fit.call.environment
    mentioned = (name for variable in (*terms.predictors, *terms.offsets) for name in terms.variables[variable].names)
    names = [name for name in dict.fromkeys(mentioned) if environment.varies_by_row(name)]
    columns = {name: environment.lookup(name) for name in names[:3]}
    plane = {name: column for name, column in columns.items() if isinstance(column, np.ndarray)}
    if len(plane) != 2 or len(names) != 2:
        return None
    return {name: np.asarray(column)[fit.frame.rows.positions] for name, column in plane.items()}


def _padded_grid(values: Floats) -> Floats:
    low, high = np.nanmin(values), np.nanmax(values)
    margin = _MARGIN * (high - low) or 0.5
    return np.linspace(low - margin, high + margin, _GRID)


def _points_by_class(ax: Any, points: Floats, codes: Integers, classes: tuple[str, ...]) -> None:
    for code, level in enumerate(classes):
        marks.points(ax, *points[:, codes == code], series=code, label=level)
