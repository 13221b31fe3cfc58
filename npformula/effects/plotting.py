"""Effect plots."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from npformula.conditions import NpformulaWarning, flag, positive_number, whole_number
from npformula.core.arrays import Floats, Integers
from npformula.diagnostics.plots.labels import Identifier
from npformula.diagnostics.plots.smooths import Smoother
from npformula.effects.display import Display
from npformula.effects.grid import combinations
from npformula.effects.predictors import Focus
from npformula.effects.results import GridEffect, LatentEffect
from npformula.graphics import canvas, legends, marks, scales, texts
from npformula.graphics.canvas import Axes
from npformula.graphics.looks import Pens
from npformula.graphics.options import finish, plot_function
from npformula.printing.numbers import format_number
from npformula.rbase.values import Instants

_CURVE_POINTS = 101


@plot_function
def plot_effects(
    effects: Sequence[GridEffect],
    *,
    ax: Any = None,
    main: Any = None,
    rows: int | None = None,
    cols: int | None = None,
    **options: Any,
) -> list[Axes]:
    """Draw effects, as R's ``plot`` does for the effects package; return the axes or, for several panels, the figure.

    Parameters
    ----------
    x_var : the predictor on the horizontal axis; by default the covariate that has the most values.
    multiline, z_var : draw a line for each value of `z_var`, or for each class, in place of a panel for each.
    style : ``"stacked"`` stacks the classes' probabilities.
    type : ``"rescale"`` draws the link scale and labels it as the response; or ``"response"``, or ``"link"``. For
        several classes, ``"probability"`` or ``"logit"``.
    ci_style : ``"auto"``, ``"bands"``, ``"bars"``, ``"lines"`` or ``"none"``, which is the default for several lines.
    rug, grid, colors, lty, lwd, layout, main, xlab, ylab, xlim, ylim : as in R; `layout` is [columns, rows].
    axes : a dict for R's list, as are the options below; for example
        ``axes={"x": {"income": {"transform": {"trans": np.log, "inverse": np.exp}}}, "y": {"lab": "Prestige"}}``.
    lines, symbols, confint : `multiline`, `z_var`, `col`, `lty`, `lwd`, `splines`; `pch`, `cex`; `style`,
        `alpha`, `col`.
    partial_residuals : `smooth`, `span`, `fitted`, `col`, `pch`, `cex`, `smooth_col`, `lty` and `lwd`.
    id : the partial residuals to name, as in `av_plots`.
    lattice : `layout`; `strip`, with `factor_names`, `values` and `cex`; and `key_args`, with `space`, or `x`, `y` and
        `corner`, and with `title`, `columns`, `border`, `cex` and `cex_title`.
    rows, cols : for several effects, how those that have one panel are laid out.
    ax : the axes to draw on, one for each panel; or one axes or a figure, to be divided.
    """
    displays = [Display(effect, options) for effect in effects]
    across = None if cols is None else whole_number("cols", cols, 1)
    if across is None and rows is not None:
        across = -(-len(displays) // whole_number("rows", rows, 1))
    places = canvas.get_groups([(display.count, display.columns) for display in displays], ax, across=across)
    return [panel for one, place in zip(displays, places, strict=True) for panel in _Drawing(one).draw(place, main)]


class _Drawing:
    """An effect's values, on a grid that is fine enough to show the true curve, arranged by panel and line."""

    def __init__(self, display: Display) -> None:
        self.display, x = display, display.x
        if not x.is_factor:
            values = np.sort(x.values)
            if display.smooth and 1 < len(values) < _CURVE_POINTS:
                ends, scale = display.x_axis.place(values[[0, -1]]), display.x_axis.scale
                even = np.linspace(ends[0], ends[1], _CURVE_POINTS)[1:-1]
                values = np.union1d(values, even if scale is None else scale.inverse(even))
            x = replace(x, values=values)
        self.x = np.arange(len(x.values), dtype=float) if x.is_factor else display.x_axis.place(x.values)
        self.stated = np.isin(x.values, display.x.values)
        self.classes = display.effect.grids.fit.classes or ()
        lines = [] if display.z is None else [display.z]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", NpformulaWarning)  # they were given when the effect was computed
            parts = display.effect.at([x, *lines, *display.given]).on_scale(display.scale)
        settings = display.count // display.class_panels
        if display.is_categorical:
            values = np.reshape(parts, (len(parts), settings, len(self.x), -1)).transpose(1, 3, 0, 2)
            values = values if display.class_panels == 1 else values.swapaxes(0, 1).reshape(-1, 1, *values.shape[2:])
        else:
            values = np.reshape(parts, (len(parts), settings, -1, len(self.x))).transpose(1, 2, 0, 3)
        self.values = values  # by panel, line, (estimate, lower, upper) and x

    def draw(self, ax: Any, main: Any) -> list[Axes]:
        display, effect = self.display, self.display.effect
        figure, panels = canvas.get_panels(display.count, ax, columns=display.columns, share_x=True, share_y=True)
        for panel, values in zip(panels, self.values, strict=True):
            self._stack(panel, values[:, 0].T) if display.is_stacked else self._lines(panel, values)
        if display.residuals["plot"] and not display.x.is_factor:
            self._partial_residuals(panels)
        elif display.rug and not display.x.is_factor:
            known = display.x.predictor.known
            known = display.x_axis.place(known[marks.representatives(known)])
            for panel in panels[-display.columns :]:
                marks.rug(panel, known[(known >= np.nanmin(self.x)) & (known <= np.nanmax(self.x))])
        self._frame(panels)
        title = f"{effect.x_var} predictor effect plot" if effect.is_predictor_effect else f"{effect.term} effect plot"
        if len(panels) == 1:
            canvas.set_titles(panels[0], title=title if main is None else main)
        elif len(figure.axes) == len(panels) and main != "":
            canvas.set_heading(figure, title if main is None else main)
        if display.key is not None and (
            display.z is not None or (display.is_categorical and display.class_panels == 1)
        ):
            name = effect.response if display.z is None else display.z.name
            legends.shared_legend(panels, name, reverse=display.is_stacked, **display.key)
        return panels

    def _lines(self, ax: Axes, values: Floats) -> None:
        display = self.display
        names = _names(display.z) if display.z else self.classes if len(values) > 1 else [None]
        style = ("bars" if display.x.is_factor else "bands") if display.limits == "auto" else display.limits
        for series, (name, parts) in enumerate(zip(names, values, strict=True)):
            centre, *limits = (np.asarray(display.lift(part), dtype=float) for part in parts)
            look, x = display.look(series), self.x
            if display.x.is_factor and style == "bars":
                x = x + (series - (len(values) - 1) / 2) * min(0.08, 0.5 / len(values))
            if display.x.is_factor or len(x) == 1:
                marks.error_bars(
                    ax,
                    x,
                    centre,
                    *[np.full(len(x), np.nan)] * 2,
                    series=series,
                    label=name,
                    **look | display.symbol(series),
                )
            else:
                marks.line(ax, x, centre, series=series, label=name, **look)
            if limits and style == "bands":
                marks.band(ax, x, *limits, color=display.limit_colour(series), alpha=display.alpha)
            elif limits and style == "bars":
                shown = (part[self.stated] for part in (x, centre, *limits))
                marks.error_bars(ax, *shown, joined=False, marker="", color=display.limit_colour(series))
            elif style == "lines":
                for limit in limits:
                    marks.line(ax, x, limit, color=display.limit_colour(series), linestyle="--", linewidth=1.0)
        if isinstance(display.effect, LatentEffect):
            for name, height in display.effect.thresholds.items():
                marks.reference_line(ax, h=height)
                texts.name_height(ax, height, name)

    def _stack(self, ax: Axes, shares: Floats) -> None:
        colours = [self.display.look(series)["color"] for series in range(len(self.classes))]
        if self.display.x.is_factor:
            marks.stacked_bars(ax, shares, self.classes, colours)
        else:
            marks.stacked_areas(ax, self.x, shares, self.classes, colours)
        ax.set_ylim(0, 1)

    def _partial_residuals(self, panels: Sequence[Axes]) -> None:
        """Add each row's working residual to the curve of the panel and line whose settings are nearest its own."""
        display = self.display
        fit: Any = display.effect.grids.fit
        x = display.x_axis.place(np.asarray(display.x.predictor.value))
        residuals = fit.residual_values("working")
        cell, size = np.zeros(len(x), dtype=np.intp), 1
        for focus in ([display.z] if display.z else []) + list(display.given):
            nearest = _nearest(focus)
            cell, size = np.where((nearest < 0) | (cell < 0), -1, cell + size * nearest), size * len(focus.values)
        cell[~((x >= self.x.min()) & (x <= self.x.max())) | (fit.design.row_weights == 0)] = -1
        settings = display.residuals
        # A robust smooth would be biased by residuals that are skewed or discrete.
        is_normal = fit.family is None or fit.family.name == "gaussian"
        smoother = Smoother.read({"span": settings["span"], "family": "symmetric" if is_normal else "gaussian"})
        dots = Pens.of(col=settings["col"], pch=settings["pch"], cex=settings["cex"])
        pens = Pens.of(col_lines=settings["smooth_col"], lty=settings["lty"], lwd=settings["lwd"])
        identifier, order = Identifier(display.id, "mahal", fit.frame.rows), np.argsort(self.x)
        for position, curve in enumerate(self.values[:, :, 0].reshape(size, -1)):
            rows, (panel, series) = np.flatnonzero(cell == position), divmod(position, self.values.shape[1])
            ax, across = panels[panel], x[rows]
            fitted = np.interp(across, self.x[order], curve[order])
            partial = fitted + residuals[rows]
            marks.points(ax, across, display.lift(partial), series=series if display.z else None, **dots.points(series))
            identifier.draw(ax, across, display.lift(partial), rows)
            if settings["fitted"]:
                marks.points(ax, across, display.lift(fitted), series=series)
            if settings["smooth"] and (smooth := smoother.curve(across, partial)) is not None:
                look = pens.line(series, linestyle="--") if display.z else pens.line(1)
                marks.line(ax, smooth[0], display.lift(smooth[1]), **look)

    def _frame(self, panels: Sequence[Axes]) -> None:
        """Give the panels common limits, their titles, and names along the outer edges."""
        display = self.display
        settings = combinations([np.arange(1.0 * len(focus.values)) for focus in display.given])
        names = [_names(focus) for focus in display.given]
        shown = [flag(name, display.strip[name]) for name in ("factor_names", "values")]
        canvas.same_limits(panels)
        for position, ax in enumerate(panels):
            level, setting = divmod(position, display.count // display.class_panels)
            strips = [(display.effect.response, self.classes[level])] if display.class_panels > 1 else []
            strips += [
                (focus.name, labels[int(codes[setting])])
                for focus, labels, codes in zip(display.given, names, settings, strict=True)
            ]
            if display.x.is_factor:
                canvas.set_levels(ax, display.x.labels)
            elif display.columns > 2:
                ax.locator_params("x", nbins=4)
            if isinstance(display.x.predictor.value, Instants) and not display.x.is_factor:
                scales.label_dates(ax, "x", 3)
            display.x_axis.apply(ax, has_levels=display.x.is_factor)
            display.y_axis.apply(ax)
            finish([ax], {"grid": display.grid})
            canvas.set_strip(
                ax,
                [" = ".join(compress(strip, shown)) for strip in strips],
                positive_number("cex", display.strip["cex"]),
            )
        canvas.name_edges(panels, display.columns, display.x_axis.title, display.y_axis.title)


def _names(focus: Focus) -> list[str]:
    """Return the labels of a focus, its numbers shortened as far as keeps them apart."""
    shortened = ([format_number(value, digits) for value in focus.values] for digits in range(4, 16))
    return (
        focus.labels if focus.is_factor else next((one for one in shortened if len(set(one)) == len(one)), focus.labels)
    )


def _nearest(focus: Focus) -> Integers:
    """Return the position among the focal values of the one nearest each row's, or -1 for a level that is not shown."""
    if focus.is_factor:
        positions = np.full(len(focus.predictor.categories.levels) + 1, -1)
        positions[focus.values.astype(np.intp)] = np.arange(len(focus.values))
        return positions[focus.predictor.categories.codes]
    order = np.argsort(focus.values)
    middles = (focus.values[order][1:] + focus.values[order][:-1]) / 2
    return order[np.searchsorted(middles, np.asarray(focus.predictor.value))]
