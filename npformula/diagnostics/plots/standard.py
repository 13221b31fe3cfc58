"""The six diagnostic panels of ``plot(fit)``."""

from __future__ import annotations

from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy

from npformula.conditions import ArgumentError, flag, listing, positive_number, warn, whole_number
from npformula.core.arrays import Floats, map_threads
from npformula.diagnostics.plots.labels import largest
from npformula.diagnostics.plots.quantiles import Ordered, quartile_line
from npformula.diagnostics.plots.smooths import SAMPLE, lowess_curve
from npformula.diagnostics.plots.subject import Subject
from npformula.graphics import canvas, marks, scales, texts
from npformula.graphics.canvas import Axes
from npformula.graphics.looks import Pens
from npformula.graphics.style import GREY
from npformula.inference.checks import require_residual_df
from npformula.printing.numbers import format_general
from npformula.rbase.values import Categories

CAPTIONS = (
    "Residuals vs Fitted",
    "Q-Q Residuals",
    "Scale-Location",
    "Cook's distance",
    "Residuals vs Leverage",
    "Cook's distance vs Leverage",
)


def diagnostic_panels(
    fit: Any,
    which: Any,
    ax: Any,
    *,
    caption: Any,
    sub_caption: Any,
    id_n: int | None,
    labels_id: Any,
    qqline: bool,
    cook_levels: Any,
    add_smooth: bool,
    iter_smooth: int | None,
    pens: Pens,
) -> list[Axes]:
    """Draw the panels numbered in `which`; `LinearPlots.plot` describes the options."""
    numbers = sorted({whole_number("which", number, 1, 6) for number in np.atleast_1d(which).tolist()})
    captions = CAPTIONS if caption is None else [caption] * 6 if isinstance(caption, str) else list(caption)
    if not numbers or len(captions) != 6:
        raise ArgumentError("'which' needs some of the numbers 1 to 6, and 'caption' one text or six")
    if numbers != [1]:
        require_residual_df(fit, "a plot of standardized residuals")
    iterations = whole_number("iter_smooth", (3 if fit.family is None else 0) if iter_smooth is None else iter_smooth)
    levels = [positive_number("cook_levels", level) for level in np.ravel([] if cook_levels is None else cook_levels)]
    identify = {"n": id_n or 0, "labels": labels_id}
    drawing = _Panels(
        Subject(fit, "plot"),
        identify,
        iterations if flag("add_smooth", add_smooth) else None,
        flag("qqline", qqline),
        levels,
        pens,
    )
    figure, panels = canvas.get_panels(len(numbers), ax)
    drawing.prepare(dict(zip(numbers, panels, strict=True)))
    draws = (drawing.residuals, drawing.normal, drawing.spread, drawing.cook, drawing.leverage, drawing.cook_leverage)
    for number, panel in zip(numbers, panels, strict=True):
        canvas.set_titles(panel, title=captions[number - 1])
        draws[number - 1](panel)
    if sub_caption or (sub_caption is None and ax is None and len(panels) > 1):
        canvas.set_heading(figure, sub_caption or _shortened(f"{fit.kind}({fit.formula()})"))
    if numbers not in ([1], [4], [1, 4]) and (whole := np.flatnonzero(drawing.subject.influence.leverages == 1)).size:
        warn(f"not plotting observations with leverage one: {listing(drawing.identifier.names(whole))}")
    return panels


class _Panels:
    def __init__(
        self, subject: Subject, identify: Any, iterations: int | None, qqline: bool, levels: Any, pens: Pens
    ) -> None:
        self.subject, self.identifier = subject, subject.identifier(identify, "none")
        self._iterations, self._qqline, self._levels, self._pens = iterations, qqline, levels, subject.pens(pens)
        self._fitted_name = "Predicted values" if subject.is_glm else "Fitted values"
        self._scaled_name = "Std. Pearson resid." if subject.is_glm else "Standardized residuals"

    @cached_property
    def _scaled(self) -> Floats:
        return self.subject.shown(self.subject.influence.standardized("pearson"))

    @cached_property
    def _distances(self) -> Floats:
        return self.subject.shown(self.subject.influence.cooks_distances)

    @cached_property
    def _leverages(self) -> Floats:
        return self.subject.shown(self.subject.influence.leverages)

    @cached_property
    def _cells(self) -> Floats | None:
        """In a balanced design every leverage is the same, and the combinations of the factors take their place."""
        if not (self.subject.frame.codings and np.ptp(self._leverages) < 1e-10 * self._leverages.mean()):
            return None
        cells = np.zeros(len(self._scaled))
        for factor in self._factors().values():
            cells = cells * len(factor.levels) + self.subject.shown(factor.codes)
        return cells

    def prepare(self, panels: dict[int, Axes]) -> None:
        """Find the points of the numbered panels, and then sort, smooth and thin them side by side."""
        self._clouds = {number: self._cloud(number) for number in panels if number not in (2, 4)}
        jobs: dict[Any, Any] = {"order": partial(Ordered, self._normal_values, self._quantile)} if 2 in panels else {}
        for number, (x, y) in self._clouds.items():
            if self._iterations is not None:
                jobs["curve", number] = partial(lowess_curve, x, y, iterations=self._iterations)
            if not self._pens.vary:
                jobs["crowd", number] = partial(marks.thinned, panels[number], x, y)
        results = map_threads(lambda job: job(), list(jobs.values()), threaded=self.subject.fit.design.rows > SAMPLE)
        self._prepared = dict(zip(jobs, results, strict=True))

    def _cloud(self, number: int) -> tuple[Floats, Floats]:
        subject = self.subject
        if number == 5:
            return self._leverages if self._cells is None else self._cells, self._scaled
        if number == 6:
            return self._leverages / (1 - self._leverages), self._distances
        if number == 3:
            sizes = np.abs(self._scaled)
            return subject.shown(subject.predictor), np.sqrt(sizes, out=sizes)
        residuals = subject.fit.residual_values("pearson" if subject.is_glm else "response")
        return subject.shown(subject.predictor), subject.shown(residuals)

    @cached_property
    def _normal_values(self) -> Floats:
        subject = self.subject
        return np.abs(subject.shown(subject.influence.standardized("deviance"))) if subject.is_glm else self._scaled

    def _quantile(self, probabilities: Floats) -> Floats:
        return scipy.special.ndtri((probabilities + 1) / 2 if self.subject.is_glm else probabilities)

    def residuals(self, ax: Axes) -> None:
        self._scatter(ax, 1, np.abs(self._clouds[1][1]))
        marks.reference_line(ax, h=0)
        canvas.set_titles(ax, self._fitted_name, "Pearson Residuals" if self.subject.is_glm else "Residuals")

    def normal(self, ax: Axes) -> None:
        subject, values, ordered = self.subject, self._normal_values, self._prepared.pop("order")
        ordered.draw(ax, self._pens)
        if self._qqline and len(ordered.y):
            intercept, slope = quartile_line(ordered.all, self._quantile)
            marks.reference_line(ax, intercept=intercept, slope=slope)
        notable = largest(np.abs(values), self.identifier.count)
        texts.label_points(ax, ordered.x_of(notable), values[notable], self._names(notable))
        canvas.set_titles(
            ax, "Theoretical Quantiles", "|Std. Deviance resid.|" if subject.is_glm else self._scaled_name
        )

    def spread(self, ax: Axes) -> None:
        self._scatter(ax, 3, self._clouds[3][1])
        ax.set_ylim(bottom=0)
        canvas.set_titles(ax, self._fitted_name, f"\N{SQUARE ROOT}|{self._scaled_name}|")

    def cook(self, ax: Axes) -> None:
        numbers = np.arange(1.0, len(self._distances) + 1)
        marks.spikes(ax, numbers, self._distances)
        self._label(ax, numbers, self._distances, self._distances)
        ax.set_ylim(bottom=0)
        canvas.set_titles(ax, "Obs. number", "Cook's distance")

    def leverage(self, ax: Axes) -> None:
        if self._cells is not None:
            self._by_cell(ax)
            return
        self._scatter(ax, 5, self._distances)
        marks.reference_line(ax, h=0)
        (low, high), right = ax.get_ylim(), ax.get_xlim()[1]
        ax.set(xlim=(0, right), ylim=(low, high))
        across = np.linspace(right / 200, min(right, 1.0), 200)
        for level in self._levels:
            contour = np.sqrt(level * self.subject.fit.rank * (1 - across) / across)
            for curve in (contour, -contour):
                if low < curve[-1] < high:
                    marks.line(ax, across, curve, color=GREY, linestyle=":", linewidth=1.0)
                    texts.name_end(ax, across[-1], curve[-1], f"Cook's D = {format_general(level, 6)}")
        canvas.set_titles(ax, "Leverage", self._scaled_name)

    def cook_leverage(self, ax: Axes) -> None:
        self._scatter(ax, 6, self._distances)
        # Where the leverages hardly differ, the usual margin would leave the points on the edge.
        right, top = max(ax.get_xlim()[1], 1.03 * ax.dataLim.x1), ax.get_ylim()[1]
        ax.set(xlim=(0, right), ylim=(0, top))
        largest_size = np.abs(marks.finite(self._scaled)[0]).max(initial=0.0)
        for size in scales.round_numbers(0, largest_size or 1.0, 5)[1:].tolist():
            slope = size**2 / max(self.subject.fit.rank, 1)
            end = min(right, top / slope)
            marks.line(ax, [0, end], [0, slope * end], color=GREY, linestyle=":", linewidth=1.0, zorder=1)
            texts.name_end(ax, end, slope * end, format_general(size, 6))
        scales.label_scale(ax, "x", lambda h: h / (1 - h), lambda ratio: ratio / (1 + ratio))
        canvas.set_titles(ax, "Leverage h, spaced as h/(1-h)", "Cook's distance")

    def _factors(self) -> dict[str, Categories]:
        return {name: value for name, value in self.subject.frame.variables.items() if isinstance(value, Categories)}

    def _by_cell(self, ax: Axes) -> None:
        factors = self._factors()
        self._scatter(ax, 5, np.abs(self._scaled))
        marks.reference_line(ax, h=0)
        first, *others = factors.values()
        canvas.set_levels(ax, first.levels, width=int(np.prod([len(factor.levels) for factor in others])))
        canvas.set_titles(ax, ":".join(factors), self._scaled_name, "Constant Leverage: Residuals vs Factor Levels")

    def _scatter(self, ax: Axes, number: int, scores: Floats) -> None:
        x, y = self._clouds.pop(number)
        marks.points(ax, x, y, crowd=self._prepared.get(("crowd", number)), **self._pens.points())
        if (curve := self._prepared.get(("curve", number))) and len(curve[0]):
            marks.line(ax, *curve, **self._pens.line())
        self._label(ax, x, y, scores)

    def _label(self, ax: Axes, x: Floats, y: Floats, scores: Floats) -> None:
        notable = largest(scores, self.identifier.count)
        texts.label_points(ax, x[notable], y[notable], self._names(notable))

    def _names(self, shown: Any) -> list[str]:
        return self.identifier.names(shown if self.subject.rows is None else self.subject.rows[shown])


def _shortened(text: str) -> str:
    return text if len(text) <= 80 else text[:76] + " ..."
