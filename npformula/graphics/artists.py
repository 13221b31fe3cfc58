"""Subclasses of matplotlib's own. Importing this module loads matplotlib, so import it inside a function."""

from __future__ import annotations

from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

_DIRECTIONS = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))
_GAPS = (4.0, 12.0, 22.0, 34.0, 48.0)  # in points; beyond the first, a line leads from the label to its point


class OnceShownFigure(Figure):
    """A figure that a notebook shows once, even when it is also the value of the cell."""

    def _ipython_display_(self) -> None:
        import matplotlib.pyplot as plt

        if "inline" in matplotlib.get_backend():
            plt.close(self)
        raise NotImplementedError  # IPython's signal to go on and display it in the usual way


class LabelPlacer(Artist):
    """Moves its axes' point labels apart at each drawing, since only then are the sizes known."""

    zorder = -100

    def __init__(self) -> None:
        super().__init__()
        self.labels: list[Any] = []
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        axes: Any = self.axes
        anchors = axes.transData.transform([label.xy for label in self.labels])
        unit = renderer.points_to_pixels(1.0)
        taken = [Bbox([anchor - 2 * unit, anchor + 2 * unit]) for anchor in anchors]
        taken += [text.get_window_extent(renderer) for text in axes.texts if text not in self.labels]
        if axes.get_legend() is not None:
            taken.append(axes.get_legend().get_window_extent(renderer))
        for label, anchor in zip(self.labels, anchors, strict=True):
            font = label.get_fontproperties()
            width = renderer.get_text_width_height_descent(label.get_text(), font, False)[0]
            half = np.array([width, 1.1 * unit * font.get_size_in_points()]) / 2
            shift, gap = _free_place(anchor, half, unit, axes.bbox, taken)
            taken.append(Bbox([anchor + shift - half, anchor + shift + half]))
            label.xyann = tuple(shift / unit)
            label.arrow_patch.set_visible(gap > _GAPS[0])


def _free_place(anchor: Any, half: Any, unit: float, frame: Bbox, taken: list[Bbox]) -> tuple[Any, float]:
    """Return the shift of a label's centre, and its gap, at the nearest place that is inside the frame and free."""
    corners = np.array([box.get_points() for box in taken])
    best: tuple[float, Any, float] = (np.inf, half, _GAPS[0])
    for gap in _GAPS:
        for direction in _DIRECTIONS:
            centre = anchor + np.array(direction) * (half + gap * unit / np.hypot(*direction))
            centre = np.minimum(np.maximum(centre, frame.min + half + unit), frame.max - half - unit)
            shared = np.minimum(centre + half, corners[:, 1]) - np.maximum(centre - half, corners[:, 0])
            covered = float(shared.clip(0).prod(axis=1).sum())
            if not covered:
                return centre - anchor, gap
            if covered < best[0]:
                best = (covered, centre - anchor, gap)
    return best[1:]
