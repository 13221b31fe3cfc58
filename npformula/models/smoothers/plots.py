"""The plots of any linear smoother, made from its primitives alone."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, DataError, choose, listing
from npformula.core.arrays import Floats
from npformula.core.smoothing.breaks import pretty_breaks
from npformula.fits.smoother import INTERVALS, LinearSmoother
from npformula.graphics import canvas, legends, marks, style
from npformula.printing.numbers import format_number
from npformula.rbase.columns import read_numbers

_MOST_COMPARED = 8


def draw_fit(fit: LinearSmoother, deriv: Any, interval: str | None, level: float, ax: Any, **look: Any) -> Any:
    """Draw the data with the curve, with the surface, or with a section along each predictor."""
    names, x, response = fit.frame.terms.predictors, fit.points_of(fit.frame), fit.frame.response_label
    if is_derivative := bool(np.any(deriv)):
        response = f"derivative {', '.join(map(str, np.ravel(deriv)))} of {response}"
    if len(names) == 2 and interval in (None, "none"):
        ax = canvas.get_axes(ax)
        _draw_surface(ax, fit, x, response)
        canvas.set_titles(ax, *names, None if fit.is_stepped else response)
        return ax
    panels = [canvas.get_axes(ax)] if len(names) == 1 else canvas.get_panels(len(names), ax, share_y=True)[1]
    for axis, panel in enumerate(panels):
        if len(names) > 1 or is_derivative:
            marks.rug(panel, x[:, axis])
        else:
            marks.points(panel, x[:, 0], fit.observed())
        if is_derivative:
            marks.reference_line(panel, h=0)
        draw_curve(panel, fit, axis, interval or "confidence", level, **look)
        canvas.set_titles(panel, names[axis], response)
    return list(panels)


def draw_curve(ax: Any, fit: LinearSmoother, axis: int, interval: str, level: float, **look: Any) -> None:
    """Draw the estimate along one predictor, with any others at their medians."""
    interval, x = choose("interval", interval, INTERVALS), fit.points_of(fit.frame)
    steps = 2000 if fit.is_stepped else 400 if len(x.T) == 1 else 60
    some = x[:: max(len(x) // 2000, 1)]
    # Evenly spaced points would miss the detail where the data are crowded.
    crowded = np.quantile(some[:, axis], np.linspace(0, 1, steps // 2))
    grid = np.union1d(np.linspace(x[:, axis].min(), x[:, axis].max(), steps), crowded)
    points = np.tile(np.median(some, axis=0), (len(grid), 1))
    points[:, axis] = grid
    values = fit.values_at(points)
    colour = marks.line(ax, grid, values, **look).get_color()
    if interval != "none":
        errors = fit.errors_at(points)
        reach = fit.half_widths(replace(fit.frame, weights=None), errors, interval, level)
        _draw_band(ax, grid, values, reach, colour)


def draw_weights(fit: LinearSmoother, at: Any, ax: Any) -> Any:
    """Draw l(x) against the predictor, or as circles over the first two."""
    names, x = fit.frame.terms.predictors, fit.points_of(fit.frame)
    points = _read_points(fit, at, x)
    rows, ax = fit.weight_rows(points), canvas.get_axes(ax)
    if np.isnan(rows).any():
        raise DataError("the fit has no estimate, and so no weights, at the point given by 'at'")
    places = [", ".join(f"{n} = {format_number(v, 4)}" for n, v in zip(names, point, strict=True)) for point in points]
    title = f"Weights at {places[0]}" if len(points) == 1 else None
    if len(names) > 1:
        marks.points(ax, x[:, 0], x[:, 1], color=style.GREY, markersize=2)
        shares = rows[0] / np.abs(rows[0]).max()
        if (shares < -1e-3).any():
            title = f"{title}\n(blue positive, orange negative)"
        for sizes, colour in ((shares, style.BLUE), (-shares, style.RED)):
            if (shown := sizes > 1e-3).any():
                width = (14 if len(x) < 1000 else 5) * sizes.max() ** 0.5
                marks.bubbles(ax, x[shown, 0], x[shown, 1], sizes[shown], width, colour=colour)
        marks.points(ax, points[:, 0], points[:, 1], marker="+", markersize=11, markeredgewidth=1.5, zorder=4)
        canvas.set_titles(ax, names[0], names[1], title)
        return ax
    marks.reference_line(ax, h=0, linestyle="-")
    for series, (point, row, place) in enumerate(zip(points, rows, places, strict=True)):
        marks.spikes(ax, x[:, 0], row, color=style.colour(series), alpha=0.5)
        shown = np.abs(row) > 1e-4 * np.abs(row).max()
        marks.points(ax, x[shown, 0], row[shown], series=series, label=None if title else place)
        marks.reference_line(ax, v=point[0], color=style.colour(series))
    canvas.set_titles(ax, names[0], "weight", title)
    legends.legend(ax)
    return ax


def _draw_band(ax: Any, grid: Floats, values: Floats, reach: Floats, colour: Any) -> None:
    """Shade a band. Where data are scarce it may be so wide as to hide the rest, and is then left to run off."""
    low, high = ax.get_ylim()
    marks.band(ax, grid, values - reach, values + reach, color=colour)
    if np.isfinite(reach).any() and ax.get_autoscaley_on():
        room, (bottom, top) = max((high - low) / 2, 3 * np.nanmedian(reach)), ax.get_ylim()
        if bottom < low - room or top > high + room:
            ax.set_ylim(max(bottom, low - room), min(top, high + room), auto=None)


def _draw_surface(ax: Any, fit: LinearSmoother, x: Floats, title: str) -> None:
    steps = 100 if fit.is_stepped and len(x) < 20_000 else 50
    across, up = (np.linspace(column.min(), column.max(), steps) for column in x.T)
    heights = fit.values_at(np.column_stack([np.tile(across, steps), np.repeat(up, steps)])).reshape(steps, steps)
    ax.use_sticky_edges = False  # or the outermost points would be cut in half
    marks.points(ax, x[:, 0], x[:, 1], color=style.INK if fit.is_stepped else style.GREY)
    if fit.is_stepped:
        marks.shades(ax, across, up, heights, title)
        return
    # Far from the data a local polynomial can take any value, which must not set the levels.
    near = fit.values_at(x[:: max(len(x) // 500, 1)])
    near = near[np.isfinite(near)]
    if len(near) and np.ptp(near) > 1e-12 * np.abs(near).max():
        marks.contours(ax, across, up, heights, levels=pretty_breaks(float(near.min()), float(near.max()), 8, 2))


def _read_points(fit: LinearSmoother, at: Any, x: Floats) -> Floats:
    if at is None:
        return np.median(x, axis=0, keepdims=True)
    if isinstance(at, dict) or hasattr(at, "columns"):
        points = fit.points_of(fit.frame.at(at))
    else:
        numbers = read_numbers(at, "at").ravel()
        points = numbers[:, None] if x.shape[1] == 1 else numbers[None]
    most = _MOST_COMPARED if x.shape[1] == 1 else 1
    if points.shape[1] != x.shape[1] or not 1 <= len(points) <= most or not np.isfinite(points).all():
        count = "one point" if most == 1 else f"up to {most} points"
        raise ArgumentError(f"'at' must give {count}, with finite values of {listing(fit.frame.terms.predictors)}")
    return points
