"""One variable's distribution, beside a scatterplot or on the diagonal of a matrix of them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from npformula.conditions import choose, positive_number
from npformula.core.arrays import Floats
from npformula.diagnostics.plots.groups import Groups, each_group
from npformula.diagnostics.plots.quantiles import Ordered
from npformula.diagnostics.plots.smooths import sample_rows
from npformula.graphics import marks, scales, texts
from npformula.graphics.canvas import Axes
from npformula.graphics.looks import Pens
from npformula.graphics.settings import read_settings

_METHODS = ["adaptiveDensity", "density", "histogram", "boxplot", "qqplot", "none"]
_HEIGHT = 0.75  # of the panel; the name goes above


@dataclass(frozen=True)
class Diagonal:
    """What a panel on the diagonal shows."""

    method: str
    adjust: float

    @classmethod
    def read(cls, given: Any) -> Diagonal:
        settings = read_settings("diagonal", given, {"method": "none" if given is False else _METHODS[0], "adjust": 1})
        return cls(choose("method", settings["method"], _METHODS), positive_number("adjust", settings["adjust"]))

    def draw(self, ax: Axes, values: Floats, groups: Groups | None, name: Any, pens: Pens) -> None:
        """Draw within limits that are already set to the variable's range in both directions."""
        (low, high), members = ax.get_ylim(), list(each_group(groups))
        ax.set_autoscale_on(False)
        texts.name_panel(ax, name, centred=self.method == "none")
        if self.method == "histogram":
            counts, edges = np.histogram(values, _edges(values))
            marks.bars(ax, edges, _HEIGHT * (high - low) * counts / counts.max(), bottom=low)
        elif self.method == "boxplot":
            width = _HEIGHT * (high - low) / len(members)
            places = low + width * (np.arange(len(members)) + 0.5)
            marks.boxes(ax, [values[rows] for *_, rows in members], positions=places, width=0.5 * width, upright=False)
        elif self.method == "qqplot":
            for series, _, rows in members:
                ordered = Ordered(values[rows], scipy.special.ndtri)
                across = (low + high) / 2 + 0.45 * (high - low) * ordered.x / -scipy.special.ndtri(
                    0.5 / (len(values) + 1)
                )
                marks.points(ax, across, ordered.y, series=series, markersize=2.5)
        elif self.method != "none":
            grid, adaptive = np.linspace(low, high, 400), self.method == "adaptiveDensity"
            curves = np.array([_density(values[rows], grid, self.adjust, adaptive=adaptive) for *_, rows in members])
            top = marks.finite(curves)[0].max(initial=0.0)
            for series, curve in enumerate(curves):
                marks.line(
                    ax,
                    grid,
                    low + _HEIGHT * (high - low) * curve / top,
                    **pens.line(series, as_points=groups is not None, linewidth=1.3),
                )
            marks.rug(ax, values)


def marginal_boxes(ax: Axes, x: Floats, y: Floats, sides: str) -> None:
    """Put a box plot of `x` over the axes and one of `y` to their right, for those named in `sides`."""
    for axis, values in (("x", x), ("y", y)):
        if axis in sides:
            place = (0, 1.01, 1, 0.07) if axis == "x" else (1.01, 0, 0.05, 1)
            margin = ax.inset_axes(place, **{f"share{axis}": ax})
            marks.boxes(margin, [values], upright=axis == "y")
            margin.set(**{"ylim" if axis == "x" else "xlim": (-0.5, 0.5)})
            margin.set_axis_off()


def _edges(values: Floats) -> Floats:
    """Return round edges, as many as Freedman and Diaconis's rule asks for."""
    width = 2 * np.subtract(*np.quantile(values[sample_rows(values)], [0.75, 0.25])) / len(values) ** (1 / 3)
    count = int(np.clip(np.ceil(np.ptp(values) / width), 1, 100)) if width else 10
    return scales.round_numbers(values.min(), values.max(), count + 1)


def _density(values: Floats, grid: Floats, adjust: float, *, adaptive: bool) -> Floats:
    """Return a Gaussian kernel estimate; if `adaptive`, with kernels that widen where it is low (Silverman, 1986)."""
    values = values[sample_rows(values)]
    if values.min() == values.max():
        return np.full(len(grid), np.nan)
    deviation, quartiles = values.std(ddof=1), np.subtract(*np.quantile(values, [0.75, 0.25])) / 1.34
    step = grid[1] - grid[0]
    bandwidth = max(step, adjust * 0.9 * min(deviation, quartiles or deviation) * len(values) ** -0.2)
    shares = np.bincount(np.rint((values - grid[0]) / step).astype(np.intp), minlength=len(grid)) / len(values)
    occupied = np.flatnonzero(shares)

    def estimate(widths: Any) -> Floats:
        kernels = np.exp(-0.5 * np.square((grid[:, None] - grid[occupied]) / widths))
        return kernels @ (shares[occupied] / (widths * np.sqrt(2 * np.pi)))

    pilot = estimate(bandwidth)
    if not adaptive:
        return pilot
    return estimate(bandwidth * np.sqrt(np.exp(shares[occupied] @ np.log(pilot[occupied])) / pilot[occupied]))
