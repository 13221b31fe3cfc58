"""Subclasses of matplotlib's own. Importing this module loads matplotlib, so import it inside a function."""

from __future__ import annotations

from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist, allow_rasterization
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox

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
        engine.execute(self)
        with matplotlib.rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
            self.set_layout_engine(None)
        try:
            return super().savefig(*args, **options)
        finally:
            self.set_layout_engine(engine)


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

    zorder = -100

    def __init__(self) -> None:
        super().__init__()
        self.labels: dict[Any, str] = {}  # each with the sides of its point that it may take
        self._settled: Any = None
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        axes: Any = self.axes
        anchors = axes.transData.transform([label.xy for label in self.labels])
        unit = renderer.points_to_pixels(1.0)
        state = (unit, axes.bbox.bounds, anchors.tolist(), len(axes.lines))
        if state == self._settled:
            return
        self._settled = state
        taken = [Bbox([anchor - 2 * unit, anchor + 2 * unit]) for anchor in anchors]
        taken += [text.get_window_extent(renderer) for text in axes.texts if text not in self.labels]
        if axes.get_legend() is not None:
            taken.append(axes.get_legend().get_window_extent(renderer))
        ink = _ink(axes)
        for (label, sides), anchor in zip(self.labels.items(), anchors, strict=True):
            font = label.get_fontproperties()
            width = renderer.get_text_width_height_descent(label.get_text(), font, False)[0]
            half = np.array([width, 1.1 * unit * font.get_size_in_points()]) / 2
            shift, gap = _free_place(anchor, half, unit, axes.bbox, taken, ink, _SIDES[sides])
            taken.append(Bbox([anchor + shift - half, anchor + shift + half]))
            label.xyann = tuple(shift / unit)
            label.arrow_patch.set_visible(gap > _GAPS[0])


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
    anchor: Any, half: Any, unit: float, frame: Bbox, taken: list[Bbox], ink: Any, sides: Any
) -> tuple[Any, float]:
    """Return the shift of a label's centre, and its gap: inside the frame, off other text, on little ink, and near."""
    gaps, directions = np.repeat(_GAPS, len(sides)), np.tile(sides, (len(_GAPS), 1))
    centres = anchor + directions * (half + (gaps * unit / np.hypot(*directions.T))[:, None])
    centres = np.minimum(np.maximum(centres, frame.min + half + unit), frame.max - half - unit)[:, None]
    corners = np.array([box.get_points() for box in taken])
    shared = np.minimum(centres + half, corners[:, 1]) - np.maximum(centres - half, corners[:, 0])
    near = ink[(np.abs(ink - anchor) < 2 * half + _GAPS[-1] * unit).all(axis=1)]
    inked = (np.abs(centres - near) < half + unit).all(axis=2).sum(axis=1)
    best = np.argmin(shared.clip(0).prod(axis=2).sum(axis=1) * 10 + np.sqrt(inked) + gaps / 14)
    return centres[best, 0] - anchor, gaps[best]
