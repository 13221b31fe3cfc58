"""The search for the tuning value at which a criterion is least, over the whole of a range."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from npformula.conditions import FitError
from npformula.core.arrays import Floats, map_threads
from npformula.core.brent import brent_minimum
from npformula.graphics import canvas, marks, scales
from npformula.graphics.options import plot_function
from npformula.printing.numbers import format_number
from npformula.printing.settings import model_digits
from npformula.rbase.containers import Array, Printable, Table

_TOLERANCE = 1e-5  # the relative accuracy of the value found
_THREADED_ROWS = 10_000
_TIE = 1e-10  # scores this close, relatively, differ by rounding alone


@dataclass(frozen=True, repr=False)
class Tuning(Printable):
    """The curve that a search traced: the `values` tried, in order, their `scores`, and the `best` value."""

    name: str
    criterion: str
    values: Array
    scores: Array  # NaN where the criterion is undefined
    best: float

    @classmethod
    def from_scores(
        cls,
        name: str,
        scores: Mapping[float, float],
        *,
        criterion: str = "loocv",
        prefer_small: bool = False,
        tie: float = _TIE,
    ) -> Tuning:
        """Pick the least score. Of values whose scores `tie`, relatively, the largest wins unless `prefer_small`."""
        values = sorted(scores)
        curve = [score if math.isfinite(score := scores[value]) else math.nan for value in values]
        if (least := min(filter(math.isfinite, curve), default=None)) is None:
            raise FitError(f"{criterion} is undefined for every '{name}' tried: too few distinct points; give '{name}'")
        tied = [place for place, score in enumerate(curve) if score <= least + tie * abs(least)]
        tried = Array(values)
        return cls(name, criterion, tried, Array(np.array(curve, float)), tried.item(tied[0 if prefer_small else -1]))

    def table(self) -> Table:
        """Return the curve as a table."""
        return Table(self.tidy_columns(), index=[str(row + 1) for row in range(len(self.values))])

    as_data_frame = table

    def tidy_columns(self) -> dict[str, Any]:
        return {self.name: np.asarray(self.values), self.criterion: np.asarray(self.scores)}

    @plot_function
    def plot(self, *, ax: Any = None) -> Any:
        """Draw the criterion against the values tried, and mark the best. The worst scores may be off the top."""
        ax, values, scores = canvas.get_axes(ax), np.asarray(self.values), np.asarray(self.scores)
        marks.line(ax, values, scores, marker="o" if np.isfinite(scores).sum() < 100 else "", markersize=2.5)
        marks.reference_line(ax, v=self.best)
        shown = values[np.isfinite(scores)]
        if shown[-1] > 30 * shown[0] > 0:
            scales.set_logarithmic(ax, "x")
        elif values.dtype.kind == "i":
            ax.locator_params(axis="x", integer=True)
        least, ceiling = np.nanmin(scores), max(np.nanquantile(scores, 0.75), scores[np.isfinite(scores)][-1])
        if np.nanmax(scores) - least > 3 * (ceiling - least) > 0:
            ax.set_ylim(least - 0.1 * (ceiling - least), least + 2 * (ceiling - least))
        canvas.set_titles(ax, self.name, self.criterion, f"Least at {format_number(self.best, model_digits(None))}")
        return ax

    def r_text(self, digits: int | None = None) -> str:
        best, least, low, high = (
            format_number(value, model_digits(digits))
            for value in (self.best, float(np.nanmin(self.scores)), self.values[0], self.values[-1])
        )
        tried = f"{len(self.values)} values tried from {low} to {high}"
        if undefined := np.count_nonzero(np.isnan(self.scores)):
            tried += f", undefined at {undefined}"
        return f"{self.criterion} is least, {least}, at {self.name} = {best}; {tried}"


def ratio_grid(low: float, high: float, ratio: float) -> Floats:
    """Return values from `low` to `high`, each at most `ratio` times the one before."""
    return np.geomspace(low, max(low, high), math.ceil(math.log(max(high / low, 1)) / math.log(ratio)) + 1)


def search_tuning(
    name: str,
    score: Callable[[float], float],
    grid: Floats,
    *,
    criterion: str = "loocv",
    whole: bool = False,
    prefer_small: bool = False,
    valleys: int = 3,
    rows: int = 0,
) -> Tuning:
    """Score every value of a positive, increasing `grid`, then go down into its deepest `valleys`.

    `score` may return NaN or infinity where it is undefined. With `whole`, only whole numbers are tried. If it
    works on many `rows`, the grid is scored on several threads.
    """
    scores: dict[float, float] = {}

    def remembered(value: float) -> float:
        value = round(value) if whole else float(value)
        if value not in scores:
            found = score(value)
            scores[value] = found if math.isfinite(found) else math.inf
        return scores[value]

    grid = np.unique(np.round(grid)) if whole else np.asarray(grid)
    curve = np.array(map_threads(remembered, list(grid), threaded=rows >= _THREADED_ROWS))
    walls = np.concatenate([[np.inf], curve, [np.inf]])
    floors = np.flatnonzero(np.isfinite(curve) & (curve <= walls[:-2]) & (curve < walls[2:]))
    for floor in floors[np.argsort(curve[floors], kind="stable")][:valleys]:
        sides = [max(floor - 1, 0), min(floor + 1, len(grid) - 1)]
        # A valley cannot be expected to sink further below its floor than its sides rise above it.
        if curve[floor] - (curve[sides].max() - curve[floor]) < min(scores.values()):
            ceiling = 2 * abs(curve[np.isfinite(curve)]).max() + 1e-300
            low, high = grid[sides]
            _descend(remembered, low, high, ceiling, 0.5 / grid[floor] if whole else _TOLERANCE)
    return Tuning.from_scores(name, scores, criterion=criterion, prefer_small=prefer_small)


def _descend(score: Callable[[float], float], low: float, high: float, ceiling: float, tolerance: float) -> None:
    """Run Brent's method on the log scale. It cannot work with infinities, so they are cut to `ceiling`."""
    brent_minimum(lambda step: min(score(low * math.exp(step)), ceiling), 0.0, math.log(high / low), tolerance)
