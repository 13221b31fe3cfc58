"""Subclasses of matplotlib's own. Importing this module loads matplotlib, so import it inside a function."""

from __future__ import annotations

import contextlib
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist, allow_rasterization
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox, IdentityTransform

from npformula.graphics.rulers import stop_stamps
from npformula.graphics.style import GREY

_DIRECTIONS = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))
_SIDES = {"avoid": _DIRECTIONS, "lr": _DIRECTIONS[:2], "ab": _DIRECTIONS[2:4]}
_GAPS = (4.0, 12.0, 22.0, 34.0, 48.0)  # in points; beyond the first, a line leads from the label to its point
_PIECE = 5000  # points


class _Reporting:
    """Shows as its `result`, if it has one: the table that R prints beside a plot."""

    result: Any = None

    def __repr__(self) -> str:
        return super().__repr__() if self.result is None else repr(self.result)

    def __str__(self) -> str:
        return super().__str__() if self.result is None else str(self.result)


class ReportingAxes(_Reporting, Axes):
    """The axes of a new plot of one panel."""

    def _ipython_display_(self) -> None:
        """Show the result, if any, in place of the axes' own description. A notebook shows the figure by itself."""
        if self.result is not None:
            print(self.result)


class ReportingFigure(_Reporting, Figure):
    """The figure of a new plot."""

    first_size: tuple[float, float]  # in inches, before it grew to hold long names

    def savefig(self, *args: Any, **options: Any) -> None:
        """Lay the figure out and then save it. Left to itself, matplotlib would draw it an extra time to do so."""
        engine = self.get_layout_engine()
        if engine is None or not self.axes or options.get("bbox_inches", matplotlib.rcParams["savefig.bbox"]):
            return super().savefig(*args, **options)
        with _quick_text():
            engine.execute(self)
        with matplotlib.rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
            self.set_layout_engine(None)
        try:
            return super().savefig(*args, **options)
        finally:
            self.set_layout_engine(engine)

    def draw(self, renderer: Any) -> None:
        with _quick_text():
            super().draw(renderer)

    def align_xlabels(self, axs: Any = None) -> None:
        for ax in self.axes:
            stop_stamps(ax.xaxis)
        super().align_xlabels(axs)

    def align_ylabels(self, axs: Any = None) -> None:
        for ax in self.axes:
            stop_stamps(ax.yaxis)
        super().align_ylabels(axs)


def _quick_text() -> Any:
    """From 3.11 matplotlib sets letters between pixels, where its default hinting doubles their cost to no effect."""
    is_default = matplotlib.rcParams["text.hinting"] == matplotlib.rcParamsDefault["text.hinting"] == "default"
    return matplotlib.rc_context({"text.hinting": "no_hinting"}) if is_default else contextlib.nullcontext()


class LongLine(Line2D):
    """Is rendered in pieces: the time for one path grows faster than its length, and a huge tangle is refused."""

    @allow_rasterization  # type: ignore[untyped-decorator]
    def draw(self, renderer: Any) -> None:
        # matplotlib's own `agg.path.chunksize` leaves out a point between each two pieces.
        piece, corners = Line2D([], [], figure=self.figure), np.asarray(self.get_xydata())
        piece.update_from(self)
        for start in range(0, len(corners) - 1, _PIECE):
            piece.set_data(*corners[start : start + _PIECE + 1].T)
            piece.draw(renderer)


def in_notebook() -> bool:
    """Whether figures are shown, and closed, when a cell ends."""
    return "inline" in matplotlib.get_backend()


def display_once(figure: Any) -> None:
    """Stand in for a figure's ``_ipython_display_``, so that a notebook does not show it again when the cell ends."""
    import matplotlib.pyplot as plt

    if getattr(figure, "result", None) is not None:
        print(figure.result)
    if in_notebook():
        plt.close(figure)
    raise NotImplementedError  # IPython's signal to go on and display it in the usual way


class LabelPlacer(Artist):
    """Moves its axes' point labels apart at each drawing, since only then are the sizes known."""

    zorder = 4.9  # just before the labels

    def __init__(self) -> None:
        super().__init__()
        self.labels: dict[Any, str] = {}  # each with the sides of its point that it may take
        self.leaders: dict[Any, Any] = {}  # the ends, on the page, of the line from a far label to its point
        self._settled: Any = None
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        axes: Any = self.axes
        anchors = axes.transData.transform([label.xy for label in self.labels])
        unit = renderer.points_to_pixels(1.0)
        state = (unit, axes.bbox.bounds, anchors.tolist(), len(axes.lines))
        if state != self._settled:
            self._settled = state
            self._place(axes, anchors, unit, renderer)
        # An annotation's own arrow takes longer to draw than its text.
        if shown := [ends for label, ends in self.leaders.items() if label.get_visible() and label.axes is axes]:
            corners = np.concatenate([[*ends, (np.nan, np.nan)] for ends in shown])
            look: Any = {"color": GREY, "linewidth": 0.5, "linestyle": "-", "marker": ""}
            Line2D(*corners.T, transform=IdentityTransform(), figure=self.figure, **look).draw(renderer)

    def _place(self, axes: Any, anchors: Any, unit: float, renderer: Any) -> None:
        texts = [text for text in (*axes.texts, axes.get_legend()) if text is not None and text not in self.labels]
        taken = [(anchor - 2 * unit, anchor + 2 * unit) for anchor in anchors]
        taken += [text.get_window_extent(renderer).get_points() for text in texts]
        ink, self.leaders = _ink(axes), {}
        for (label, sides), anchor in zip(self.labels.items(), anchors, strict=True):
            font = label.get_fontproperties()
            width = renderer.get_text_width_height_descent(label.get_text(), font, False)[0]
            half = np.array([width, 1.1 * unit * font.get_size_in_points()]) / 2
            shift, gap = _free_place(anchor, half, unit, axes.bbox, taken, ink, _SIDES[sides])
            taken.append((anchor + shift - half, anchor + shift + half))
            label.xyann = tuple(shift / unit)
            if gap > _GAPS[0] and axes.bbox.contains(*anchor) and (reach := max(abs(shift) / (half + 2 * unit))) > 1:
                self.leaders[label] = anchor + np.outer([2 * unit / np.hypot(*shift), 1 - 1 / reach], shift)


def _ink(axes: Any) -> Any:
    """Return where the points are on the page, and places along the lines."""
    spots = [np.empty((0, 2))]
    for line in axes.lines:
        path = line.get_transform().transform_path(line.get_path())
        if line.get_linestyle() == "None":
            spots.append(path.vertices[:: 1 + len(path) // 1000])
        elif len(path) > 1 and line.get_linewidth() > 1:
            steps, corners = np.linspace(0, len(path) - 1, 150), np.arange(len(path))
            spots.append(np.transpose([np.interp(steps, corners, side) for side in path.vertices.T]))
    return np.concatenate(spots)


def _free_place(
    anchor: Any, half: Any, unit: float, frame: Bbox, taken: list[Any], ink: Any, sides: Any
) -> tuple[Any, float]:
    """Return the shift of a label's centre, and its gap: inside the frame, off other text, on little ink, and near."""
    gaps, directions = np.repeat(_GAPS, len(sides)), np.tile(sides, (len(_GAPS), 1))
    centres = anchor + directions * (half + (gaps * unit / np.hypot(*directions.T))[:, None])
    centres = np.minimum(np.maximum(centres, frame.min + half + unit), frame.max - half - unit)[:, None]
    corners = np.array(taken)
    shared = np.minimum(centres + half, corners[:, 1]) - np.maximum(centres - half, corners[:, 0])
    near = ink.compress(_within(ink, anchor, 2 * half + _GAPS[-1] * unit), axis=0)
    inked = _within(near, centres, half + unit).sum(axis=1)
    best = np.argmin(shared.clip(0).prod(axis=2).sum(axis=1) * 10 + np.sqrt(inked) + gaps / 14)
    return centres[best, 0] - anchor, gaps[best]


def _within(spots: Any, centres: Any, half: Any) -> Any:
    return (np.abs(spots[:, 0] - centres[..., 0]) < half[0]) & (np.abs(spots[:, 1] - centres[..., 1]) < half[1])
