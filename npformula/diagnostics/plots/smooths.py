"""The lines, curves and ellipses that summarise a scatterplot."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy

from npformula.conditions import choose, positive_number, whole_number
from npformula.core.arrays import Floats, Integers, weighted_mean
from npformula.core.loess.curve import smooth_curve
from npformula.core.loess.lowess import smooth_scatter
from npformula.graphics import marks
from npformula.graphics.canvas import Axes
from npformula.graphics.looks import read_look
from npformula.graphics.settings import is_on, read_settings

SAMPLE = 20_000  # a smooth through more points than this is drawn from a fixed sample of them
_CURVE_PENS = [name + part for name in ("col", "lty", "lwd") for part in ("", "_smooth")]
_SPREAD_PENS = [name + part for name in ("col", "lty", "lwd") for part in ("_var", "_spread")]


def sample_rows(x: Floats) -> Integers | slice:
    """Return the rows that a smooth uses: all, or a sample that is the same each time and includes both ends."""
    if len(x) <= SAMPLE:
        return slice(None)
    # One row from each of as many stretches, at a place that follows no period in the data.
    steps = np.arange(SAMPLE - 2)
    rows = ((steps + steps * steps * 0.6180339887 % 1) * (len(x) / len(steps))).astype(np.intp)
    return np.append(rows.clip(max=len(x) - 1), [x.argmin(), x.argmax()])


def _usable(x: Floats, *others: Floats) -> list[Floats]:
    rows = sample_rows(x)
    return marks.finite(*(values[rows] for values in (x, *others)))


def draw_lowess(ax: Axes, x: Floats, y: Floats, span: float = 2 / 3, iterations: int = 3, **look: Any) -> None:
    """Add the curve of R's ``panel.smooth``."""
    if len((curve := lowess_curve(x, y, span, iterations))[0]):
        marks.line(ax, *curve, **look)


def lowess_curve(x: Floats, y: Floats, span: float = 2 / 3, iterations: int = 3) -> tuple[Floats, Floats]:
    """Return enough points of that curve to draw it."""
    x, y = _usable(x, y)
    if len(x):
        x, y = smooth_scatter(x, y, span, iterations)
    kept = marks.representatives(x)
    return x[kept], y[kept]


@dataclass(frozen=True)
class Smoother:
    """car's ``loessLine``: a local line, and the spread of the points above it and below it."""

    span: float
    degree: int
    iterations: int
    spread: str  # "filled", "lines" or "none"
    shown: bool
    look: dict[str, Any]  # of the curve
    spread_look: dict[str, Any]
    alpha: float  # of the spread, if it is filled

    @classmethod
    def read(cls, given: Any, *, spread: bool = False) -> Smoother:
        """Read car's ``smooth=``: True, False, or a dict."""
        defaults = {
            "span": 2 / 3,
            "degree": 1,
            "family": "symmetric",
            "iterations": 4,
            "var": spread,
            "style": "filled",
        }
        settings = read_settings(
            "smooth",
            given,
            defaults
            | {"smoother": "loessLine", "alpha": 0.15}
            | dict.fromkeys(["spread", *_CURVE_PENS, *_SPREAD_PENS]),
        )
        choose("smoother", settings["smoother"], ["loessLine"])
        looks = (
            {name[:3]: settings[name] for name in names if settings[name] is not None}
            for names in (_CURVE_PENS, _SPREAD_PENS)
        )
        curve_look, spread_look = map(read_look, looks)
        robust = choose("family", settings["family"], ["symmetric", "gaussian"]) == "symmetric"
        spread = settings["var"] if settings["spread"] is None else settings["spread"]
        return cls(
            positive_number("span", settings["span"]),
            choose("degree", settings["degree"], [0, 1, 2]),
            whole_number("iterations", settings["iterations"], 1, 100) if robust else 1,
            choose("style", settings["style"], ["filled", "lines", "none"]) if spread else "none",
            is_on(given),
            curve_look,
            spread_look,
            positive_number("alpha", settings["alpha"], below=1),
        )

    def curve(self, x: Floats, y: Floats) -> tuple[Floats, Floats] | None:
        """Return 50 points of the smooth, or None if there are too few distinct points for one."""
        x, y = _usable(x, y)
        grid = np.linspace(x.min(), x.max(), 50) if len(x) else x
        values = self._at(x, y, grid, self.iterations)
        return None if values is None else (grid, values)

    def draw(
        self, ax: Axes, x: Floats, y: Floats, *, series: int = 0, extra_variance: float = 0.0, **look: Any
    ) -> None:
        if not self.shown or (curve := self.curve(x, y)) is None:
            return
        colour = marks.line(ax, *curve, series=series, **look | self.look).get_color()
        spread_look = {"color": colour, "linestyle": "-.", "linewidth": 1.0} | self.spread_look
        if self.spread != "none":
            x, y = _usable(x, y)
            lower, upper = self._spread(x, y, curve[0], curve[1], extra_variance)
            if self.spread == "filled":
                marks.band(ax, curve[0], lower, upper, color=spread_look["color"], alpha=self.alpha)
            else:
                for limit in (lower, upper):
                    marks.line(ax, curve[0], limit, **spread_look)

    def _spread(self, x: Floats, y: Floats, grid: Floats, centre: Floats, extra: float) -> list[Floats]:
        """Return the smooth less and plus the roots of local means of the squared negative and positive residuals."""
        residuals, limits = y - np.asarray(self._at(x, y, x, self.iterations)), []
        for sign, side in ((-1, residuals <= 0), (1, residuals > 0)):
            squares = replace(self, degree=0)._at(x[side], residuals[side] ** 2, grid, 1)
            inside = (grid >= x[side].min(initial=np.inf)) & (grid <= x[side].max(initial=-np.inf))
            root = np.nan if squares is None else np.sqrt(squares.clip(0) + extra)
            limits.append(np.where(inside, centre + sign * root, np.nan))
        return limits

    def _at(self, x: Floats, y: Floats, grid: Floats, iterations: int) -> Floats | None:
        if len(x) * min(self.span, 1) < self.degree + 2 or x.min() == x.max():
            return None
        return smooth_curve(x, y, grid, self.span, self.degree, iterations)


def straight_line(x: Floats, y: Floats, weights: Floats | None = None) -> tuple[float, float]:
    """Return the intercept and slope by least squares; the slope is NaN if `x` is constant."""
    x_mean, y_mean = weighted_mean(x, weights), weighted_mean(y, weights)
    centred = x - x_mean
    weighted = centred if weights is None else centred * weights
    is_constant = x[0] == x[-1] and x.min() == x.max()
    slope = np.nan if is_constant else (_dot(weighted, y) - weighted.sum() * y_mean) / _dot(weighted, centred)
    return float(y_mean - slope * x_mean), float(slope)


def draw_polynomial(ax: Axes, x: Floats, y: Floats, degree: int, **look: Any) -> None:
    """Add the least-squares line or parabola, over the range of `x`."""
    x, y = marks.finite(x, y)
    if len(x) < 2 or (low := x.min()) == (high := x.max()):
        return
    grid, (intercept, slope) = np.linspace(low, high, 2 if degree == 1 else 200), straight_line(x, y)
    marks.line(ax, grid, intercept + slope * grid + (0.0 if degree == 1 else _bend(x, y, grid)), **look)


def _bend(x: Floats, y: Floats, grid: Floats) -> Floats | float:
    """Return what the parabola adds to the line on the `grid`: a multiple of the part of x^2 that is not a line."""
    centre, scale = x.mean(), 1 / (grid[-1] - grid[0])
    x, grid = x - centre, (grid - centre) * scale
    x *= scale
    squares = x * x
    intercept, slope = straight_line(x, squares)
    whole = _dot(squares, squares)
    squares -= intercept
    squares -= np.multiply(x, slope, out=x)
    if (length := _dot(squares, squares)) <= 1e-14 * whole:
        return 0.0
    return (grid * grid - intercept - slope * grid) * (_dot(squares, y) - squares.sum() * y.mean()) / length


def _dot(left: Floats, right: Floats) -> Any:
    return np.einsum("i,i", left, right)  # BLAS would leave a thread spinning


def resistant_line(x: Floats, y: Floats) -> tuple[float, float]:
    """Return the intercept and slope by Huber's M-estimate, scaled by the median absolute residual."""
    x, y = _usable(x, y)
    line = straight_line(x, y)
    for _ in range(50):
        sizes = np.abs(y - line[0] - line[1] * x)
        corner = 1.345 * np.median(sizes) / 0.6745
        if not corner > 0:
            break
        last, line = line, straight_line(x, y, corner / np.maximum(sizes, corner))
        if np.abs(np.subtract(line, last)).max() < 1e-6 * corner:
            break
    return line


def draw_ellipses(ax: Axes, x: Floats, y: Floats, given: Any, *, fill: bool = True, **look: Any) -> None:
    """Read car's ``ellipse=`` and add the contours of a normal distribution that has the points' centre and spread."""
    settings = read_settings("ellipse", given, {"levels": (0.5, 0.95), "robust": True, "fill": fill})
    if not is_on(given) or len(points := np.column_stack(_usable(x, y))) < 3:
        return
    centre, root = _centre_and_root(points, robust=settings["robust"])
    angles = np.linspace(0, 2 * np.pi, 101)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    for level in np.atleast_1d(settings["levels"]).tolist():
        radius = np.sqrt(2 * scipy.special.fdtri(2, len(points) - 1, positive_number("levels", level, below=1)))
        outline = (centre + radius * circle @ root).T
        colour = marks.line(ax, *outline, **{"linewidth": 1.0, **look}).get_color()
        if settings["fill"]:
            ax.fill(*outline, color=colour, alpha=0.1, linewidth=0)


def _centre_and_root(points: Floats, *, robust: bool) -> tuple[Floats, Floats]:
    """Return the centre and R with R'R the covariance; if `robust`, those of a t distribution on 5 df."""
    weights, count = np.ones(len(points)), len(points) - (not robust)
    for _ in range(100 if robust else 1):
        centre = np.average(points, axis=0, weights=weights)
        root = np.linalg.qr((points - centre) * np.sqrt(weights / count)[:, None]).R
        if not (np.abs(root.diagonal()) > 1e-10 * np.linalg.norm(root, axis=0)).all():
            break
        last, weights = weights, 7 / (5 + np.square((points - centre) @ np.linalg.inv(root)).sum(axis=1))
        if np.abs(weights - last).max() < 1e-5:
            break
    return centre, root * np.where(root.diagonal() < 0, -1, 1)[:, None]
