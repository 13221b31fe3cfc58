"""Axes to draw on, and their titles."""

from __future__ import annotations

import math
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError
from npformula.graphics.style import GREY, INK, NORMAL, SMALL, plain

Axes = Any  # matplotlib's classes, which are not imported until a plot is made
Figure = Any
PANEL_SIZE = (3.7, 3.0)  # inches


def new_figure(size: tuple[float, float]) -> Figure:
    """Return an empty figure that ``plt.show()`` and ``plt.savefig()`` know of."""
    import matplotlib.pyplot as plt

    from npformula.graphics.artists import OnceShownFigure

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "More than .* figures have been opened")
        return plt.figure(figsize=size, layout="constrained", FigureClass=OnceShownFigure)


def get_axes(ax: Axes = None, *, size: tuple[float, float] = (6.0, 4.2)) -> Axes:
    """Return the caller's axes or, for None, those of a new figure."""
    return styled(new_figure(size).add_subplot()) if ax is None else _given(ax, 1)[0]


def current_axes(ax: Axes = None) -> Axes:
    """Return the caller's axes or, for None, those of the latest plot: where ``lines`` and ``abline`` draw."""
    import matplotlib.pyplot as plt

    return plt.gca() if ax is None and plt.get_fignums() and plt.gcf().axes else get_axes(ax)


def get_panels(
    count: int,
    ax: Any = None,
    *,
    columns: int | None = None,
    size: tuple[float, float] = PANEL_SIZE,
    share_x: bool = False,
    share_y: bool = False,
) -> tuple[Figure, list[Axes]]:
    """Return a figure and `count` axes in reading order; `size` is that of one panel.

    `ax` may be None, `count` or more axes, or one axes or an empty figure, which is then divided.
    """
    from matplotlib.axes import Axes as MatplotlibAxes
    from matplotlib.figure import FigureBase

    columns = min(count, columns or (count if count <= 3 else 2 if count == 4 else 3 if count <= 9 else 4))
    rows = math.ceil(count / columns)
    if ax is None:
        ax = new_figure((6.0, 4.2) if count == 1 else (size[0] * columns, size[1] * rows))
    grid: Any
    if isinstance(ax, FigureBase):
        figure, grid = ax, ax.add_gridspec(rows, columns)
    elif count > 1 and isinstance(ax, MatplotlibAxes) and (place := ax.get_subplotspec()) is not None:
        figure, grid = ax.figure, place.subgridspec(rows, columns)
        ax.remove()
    else:
        given = _given(ax, count)
        return given[0].figure, given
    panels: list[Axes] = []
    for position in range(count):
        shared = {name: panels[0] for name, on in (("sharex", share_x), ("sharey", share_y)) if on and panels}
        panels.append(styled(figure.add_subplot(grid[divmod(position, columns)], **shared)))
    return figure, panels


def styled(ax: Axes) -> Axes:
    """Give new axes the package's look."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(labelsize=SMALL, color=GREY, labelcolor=INK, length=3)
    ax.locator_params(nbins=6, steps=[1, 2, 5, 10])
    return ax


def set_titles(ax: Axes, x: Any = None, y: Any = None, title: Any = None) -> None:
    """Name the axes and the plot, wrapping long text; None leaves a name as it is."""
    width, height = ax.bbox.size / ax.figure.dpi
    for text, setter, inches in ((x, ax.set_xlabel, width), (y, ax.set_ylabel, height), (title, ax.set_title, width)):
        if text is not None:
            setter(_wrapped(text, inches), fontsize=NORMAL, color=INK)
    if title is not None:
        # A fixed height spares matplotlib a slow search for one at every drawing.
        ax.set_title(ax.get_title(), fontsize=NORMAL, color=INK, y=1.0)


def set_heading(figure: Figure, text: Any) -> None:
    """Put a heading over all the panels."""
    figure.suptitle(_wrapped(text, 0.8 * figure.bbox.width / figure.dpi), fontsize=NORMAL + 1, color=INK)


def set_levels(ax: Axes, levels: Sequence[Any], axis: str = "x") -> None:
    """Name the positions 0, 1, ... of an axis after a factor's levels, slanting the names if they would touch."""
    names = [str(level) for level in levels]
    positions = np.arange(len(names))[:: math.ceil(len(names) / 24)]
    crowded = axis == "x" and (max(map(len, names)) + 1) * len(positions) > 14 * ax.bbox.width / ax.figure.dpi
    slant = {"rotation": 40 if len(positions) < 12 else 70, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    getattr(ax, f"set_{axis}ticks")(positions, [plain(names[position]) for position in positions], **slant)
    getattr(ax, f"set_{axis}lim")(-0.5, len(names) - 0.5)


def _wrapped(text: Any, inches: float) -> str:
    width = max(18, int(14 * inches))
    return plain("\n".join(textwrap.fill(part, width, break_on_hyphens=False) for part in str(text).split("\n")))


def _given(ax: Any, count: int) -> list[Axes]:
    from matplotlib.axes import Axes as MatplotlibAxes

    given = list(np.ravel(np.asarray(ax, dtype=object)))
    if not all(isinstance(one, MatplotlibAxes) for one in given):
        raise ArgumentError(f"'ax' must be matplotlib axes, as plt.subplots() gives, not a {type(ax).__name__}")
    if len(given) < count:
        raise ArgumentError(f"this plot has {count} panels, but 'ax' holds {len(given)} axes")
    return given[:count]
