"""Axes to draw on, and their titles."""

from __future__ import annotations

import contextlib
import functools
import math
import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, whole_number
from npformula.graphics.style import GREY, INK, NORMAL, SMALL, plain

Axes = Any  # matplotlib's classes, which are not imported until a plot is made
Figure = Any
PANEL_SIZE = (3.7, 3.0)  # inches
MAX_PANELS = 150
_latest: list[Figure] = []  # in a notebook, the last figure drawn on, which a later cell may add to


def new_figure(size: tuple[float, float]) -> Figure:
    """Return an empty figure that ``plt.show()`` and ``plt.savefig()`` know of."""
    import matplotlib.pyplot as plt

    from npformula.graphics.artists import ReportingFigure

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "More than .* figures have been opened")
        figure: Any = plt.figure(figsize=size, layout="constrained", FigureClass=ReportingFigure)
    figure.first_size = size
    return shown_once(figure)


def shown_once(figure: Figure) -> Figure:
    """Return the figure, which a notebook will then show once even if it is the value of the cell."""
    from npformula.graphics.artists import display_once, in_notebook

    if in_notebook():
        figure._ipython_display_ = functools.partial(display_once, figure)
        _latest[:] = [figure]
    return figure


def get_axes(ax: Axes = None, *, size: tuple[float, float] = (6.0, 4.2)) -> Axes:
    """Return the caller's axes or, for None, those of a new figure."""
    return get_panels(1, new_figure(size) if ax is None else ax)[1][0]


def current_axes(ax: Axes = None) -> Axes:
    """Return the caller's axes or, for None, those of the latest plot: where ``lines`` and ``abline`` draw."""
    import matplotlib.pyplot as plt

    from npformula.graphics.artists import in_notebook

    if ax is None and not plt.get_fignums() and in_notebook() and _latest:
        ax = _latest[0].gca()
    ax = plt.gca() if ax is None and plt.get_fignums() and plt.gcf().axes else get_axes(ax)
    if in_notebook():
        # If the notebook closed the figure at the end of an earlier cell, it must show it again.
        with contextlib.suppress(ValueError):  # older matplotlib cannot take a figure back
            plt.figure(shown_once(ax.figure.figure))
            plt.draw_if_interactive()  # type: ignore[no-untyped-call]
    return ax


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

    from npformula.graphics.artists import ReportingAxes, ReportingFigure
    from npformula.graphics.rulers import use_stamps

    if count > MAX_PANELS:
        raise ArgumentError(f"this plot would have {count:,} panels, but at most {MAX_PANELS} fit; choose fewer")
    columns = min(count, columns or (count if count <= 3 else 2 if count == 4 else 3 if count <= 9 else 4))
    rows = math.ceil(count / columns)
    if ax is None:
        ax = new_figure((6.0, 4.2) if count == 1 else (size[0] * columns, size[1] * rows))
    grid: Any
    if isinstance(ax, FigureBase):
        figure, grid = ax, ax.add_gridspec(rows, columns)
    elif count > 1 and isinstance(ax, MatplotlibAxes) and (place := ax.get_subplotspec()) is not None:
        gaps = {} if ax.figure.figure.get_constrained_layout() else {"hspace": 0.55, "wspace": 0.35}
        figure, grid = ax.figure, place.subgridspec(rows, columns, **gaps)
        ax.remove()
    else:
        given = _given(ax, count)
        return given[0].figure, given
    panels: list[Axes] = []
    for position in range(count):
        shared = {name: panels[0] for name, on in (("sharex", share_x), ("sharey", share_y)) if on and panels}
        panels.append(styled(figure.add_subplot(grid[divmod(position, columns)], axes_class=ReportingAxes, **shared)))
        if isinstance(figure, ReportingFigure):  # another figure would align labels without telling the rulers
            use_stamps(panels[-1])
    return figure, panels


def get_groups(shapes: Sequence[tuple[int, int]], ax: Any = None, *, across: int | None = None) -> list[Any]:
    """Return an `ax` for each of several plots that share a figure; a shape is a count of panels, and of columns.

    Plots of one panel sit side by side, at most `across` to a row. A larger plot has rows of its own.
    """
    from matplotlib.axes import Axes as MatplotlibAxes
    from matplotlib.figure import FigureBase

    counts = [count for count, _ in shapes]
    if sum(counts) > MAX_PANELS or not (ax is None or isinstance(ax, FigureBase)):
        if isinstance(ax, MatplotlibAxes) and max(counts) > 1:
            return get_panels(len(shapes), ax, columns=1)[1]
        given = iter(get_panels(sum(counts), ax)[1])
        return [[next(given) for _ in range(count)] for count in counts]
    singles = [position for position, count in enumerate(counts) if count == 1]
    widest = max(columns for _, columns in shapes)
    across = across or max(widest, 2 if len(singles) == 4 else min(3, len(singles)))
    shelves = [singles[start : start + across] for start in range(0, len(singles), across)]
    shelves = sorted([*shelves, *([position] for position, count in enumerate(counts) if count > 1)])
    rows = [math.ceil(shapes[shelf[0]][0] / shapes[shelf[0]][1]) for shelf in shelves]
    heights = [2.0 * count + 0.9 for count in rows]
    width = max(2.1 * widest + 1.0, 4.0 * min(across, len(singles)), 6.0)
    figure = new_figure((width, max(sum(heights), 4.2 if sum(counts) == 1 else 3.2))) if ax is None else ax
    if len(shapes) == 1:
        return [figure]
    grid = figure.add_gridspec(len(shelves), max(min(across, len(singles)), int(width / 4.0)), height_ratios=heights)
    places = {
        position: grid[row, column] if counts[position] == 1 else grid[row, :]
        for row, shelf in enumerate(shelves)
        for column, position in enumerate(shelf)
    }
    return [figure.add_subfigure(places[position]) for position in range(len(shapes))]


def read_layout(layout: Any) -> int | None:
    """Return the number of columns in car's ``layout=[rows, columns]``; further rows are added as they are needed."""
    if layout is None:
        return None
    if np.shape(layout) != (2,):
        raise ArgumentError(f"'layout' must be [rows, columns], not {layout!r}")
    return [whole_number("layout", count, 1) for count in layout][1]


def styled(ax: Axes) -> Axes:
    """Give new axes the package's look."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.spines[:].set_in_layout(False)  # they take no room, yet to measure one works out its ticks again
    ax.patch.set_in_layout(False)
    ax.tick_params(labelsize=SMALL, color=GREY, labelcolor=INK, length=3)
    ax.locator_params(nbins=6, steps=[1, 2, 5, 10])
    return ax


def set_titles(ax: Axes, x: Any = None, y: Any = None, title: Any = None) -> None:
    """Name the axes and the plot, wrapping long text; None leaves a name as it is."""
    figure = ax.figure.figure
    # What `make_room` added is not the axes' own.
    width, height = ax.bbox.size / figure.bbox.size * getattr(figure, "first_size", figure.get_size_inches()) * [1, 0.9]
    for text, setter, inches in ((x, ax.set_xlabel, width), (y, ax.set_ylabel, height), (title, ax.set_title, width)):
        if text is not None:
            setter(_wrapped(text, inches), fontsize=NORMAL, color=INK)
    if title is not None:
        # A fixed height spares matplotlib a slow search for one at every drawing.
        ax.set_title(ax.get_title(), fontsize=NORMAL, color=INK, y=1.0)


def set_strip(ax: Axes, lines: Sequence[str], scale: float = 1.0) -> None:
    """Say over a panel which values of other variables it shows."""
    if lines:
        ax.set_title(
            _wrapped("\n".join(lines), 1.05 * ax.bbox.width / ax.figure.dpi / scale),
            fontsize=scale * SMALL,
            color=INK,
            y=1.0,
        )


def same_limits(panels: Sequence[Axes], axes: str = "xy") -> None:
    """Give the panels the limits that hold them all."""
    for axis in axes if len(panels) > 1 else ():
        limits = [getattr(ax, f"get_{axis}lim")() for ax in panels]
        for ax in panels if len(set(limits)) > 1 else ():
            getattr(ax, f"set_{axis}lim")(np.min(limits), np.max(limits))


def name_edges(panels: Sequence[Axes], columns: int, x: Any, y: Any) -> None:
    """Name and number the axes of panels that have the same limits along the foot and the left edge only."""
    for position, ax in enumerate(panels):
        left, foot = position % columns == 0, position + columns >= len(panels)
        set_titles(ax, x if foot else None, y if left else None)
        set_edges(ax, left=left, foot=foot)


def set_edges(ax: Axes, *, left: bool, foot: bool, ticks: bool = True) -> None:
    """Number a panel's axes only where it lies on the edge; without `ticks`, the others lose their ticks too."""
    ax.tick_params(labelleft=left, labelbottom=foot)
    for axis, is_edge in ((ax.xaxis, foot), (ax.yaxis, left)):
        axis.offsetText.set_visible(is_edge)
        if not (ticks or is_edge):
            axis.set_visible(False)


def set_heading(figure: Figure, text: Any) -> None:
    """Put a heading over all the panels."""
    figure.suptitle(_wrapped(text, 0.8 * figure.bbox.width / figure.dpi), fontsize=NORMAL + 1, color=INK)


def set_levels(ax: Axes, levels: Sequence[Any], axis: str = "x", *, width: int = 1) -> None:
    """Name the positions 0, 1, ..., or each run of `width` of them, after levels, slanted if they would touch."""
    inches = ax.bbox.size["xy".index(axis)] / ax.figure.dpi
    positions = np.arange(len(levels))[:: math.ceil(len(levels) / max(24, 7 * inches))]
    names, slant = [str(levels[at]) for at in positions], {}
    if axis == "x" and (max(map(len, names)) + 1) * len(names) > 14 * inches:
        # The ends of long names are what tells them apart.
        names = [f"{name[:10]}\N{HORIZONTAL ELLIPSIS}{name[-11:]}" if len(name) > 22 else name for name in names]
        angle = 40 if len(names) < 4 * inches else 70
        slant = {"rotation": angle, "ha": "right", "rotation_mode": "anchor"}
        make_room(ax, height=max(map(len, names)) / 15 * math.sin(math.radians(angle)) - 0.2)
    getattr(ax, f"set_{axis}ticks")((positions + 0.5) * width - 0.5, [plain(name) for name in names], **slant)
    getattr(ax, f"set_{axis}lim")(-0.5, len(levels) * width - 0.5)


def make_room(ax: Axes, *, width: float = 0.0, height: float = 0.0) -> None:
    """Enlarge a figure that this package made to so many inches more than its first size, for text beside its axes."""
    figure = ax.figure.figure
    if (first := getattr(figure, "first_size", None)) is not None:
        figure.set_size_inches(np.maximum(figure.get_size_inches(), np.add(first, [width, height])))


def _wrapped(text: Any, inches: float) -> str:
    """Break text into lines: at spaces or, in a long name, after an underscore, a dot or an operator."""
    width, lines = max(18, int(15 * inches)), []
    for paragraph in str(text).split("\n"):
        lines.append("")
        for word in re.findall(rf"\S{{1,{width}}}(?:\s+|$)|\S{{1,{width - 1}}}[_.*:(]|\S{{1,{width}}}", paragraph):
            if len(lines[-1] + word.rstrip()) > width:
                lines.append("")
            lines[-1] += word
    return plain("\n".join(line.rstrip() for line in lines))


def _given(ax: Any, count: int) -> list[Axes]:
    from matplotlib.axes import Axes as MatplotlibAxes

    given = list(np.ravel(np.asarray(ax, dtype=object)))
    if not all(isinstance(one, MatplotlibAxes) for one in given):
        raise ArgumentError(f"'ax' must be matplotlib axes, as plt.subplots() gives, not a {type(ax).__name__}")
    if len(given) < count:
        raise ArgumentError(f"this plot has {count} panels, but 'ax' holds {len(given)} axes")
    return given[:count]
