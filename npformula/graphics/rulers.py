"""Axes' rulers that are quick to measure and draw. Importing this module loads matplotlib.

matplotlib makes five artists for each tick, and measures every label six times in saving a figure, which is half of the
time for a small plot. A ruler of plain numbers instead moves its first tick from place to place, like a stamp. Once
anyone asks for the ticks themselves, to alter them, or changes how the ruler is laid out, it is matplotlib's own again.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.artist import allow_rasterization
from matplotlib.axis import XAxis, YAxis
from matplotlib.ticker import NullLocator, ScalarFormatter
from matplotlib.transforms import Bbox

Marks = list[tuple[float, str]]  # the place and text of each tick


def use_stamps(ax: Any) -> None:
    """Make the rulers of new axes quick."""
    for ruler, kind in ((ax.xaxis, StampedXAxis), (ax.yaxis, StampedYAxis)):
        ruler.__class__ = kind  # axes offer no public way to choose the class of their rulers
        ruler.label_transform = ruler.label.get_transform()
        del ruler.majorTicks[1:]  # older matplotlib starts with two


def stop_stamps(ruler: Any) -> None:
    """Leave a ruler to matplotlib from now on."""
    if isinstance(ruler, _Stamped):
        ruler.label_transform = None


class _Stamped:
    across: int  # the coordinate that changes on moving away from the ruler
    label_transform: Any  # `set_label_coords` and `clear` replace the label's

    def get_tightbbox(self: Any, renderer: Any = None, *, for_layout_only: bool = False) -> Any:
        if not (renderer and self.get_visible() and self.get_in_layout() and (marks := self._marks())):
            return super().get_tightbbox(renderer, for_layout_only=for_layout_only)  # type: ignore[misc]
        boxes = self._place_texts(marks, renderer)
        if self.offsetText.get_visible() and self.offsetText.get_text():
            boxes.append(self.offsetText.get_window_extent(renderer).get_points())
        if self.label.get_visible() and self.label.get_text():
            corners = np.array(self.label.get_window_extent(renderer))
            if for_layout_only:  # no margin could make room for the length of a label
                corners[:, 1 - self.across] = corners[:, 1 - self.across].mean() + np.array([-0.5, 0.5])
            boxes.append(corners)
        return Bbox([np.min(boxes, axis=(0, 1)), np.max(boxes, axis=(0, 1))]) if boxes else None

    @allow_rasterization  # type: ignore[untyped-decorator]
    def draw(self: Any, renderer: Any) -> None:
        if not (self.get_visible() and (marks := self._marks())):
            return super().draw(renderer)  # type: ignore[misc]
        renderer.open_group("matplotlib.axis", gid=self.get_gid())
        for mark in marks:
            self._stamp(*mark).draw(renderer)
        self._place_texts(marks, renderer)
        self.label.draw(renderer)
        self.offsetText.draw(renderer)
        renderer.close_group("matplotlib.axis")
        self.stale = False

    def _marks(self: Any) -> Marks:
        """Return the ticks in view, or none if a stamp will not do."""
        formatter = self.get_major_formatter()
        if not (
            len(self.majorTicks) == 1
            and type(formatter) is ScalarFormatter
            and self.get_scale() == "linear"
            and isinstance(self.get_minor_locator(), NullLocator)
            and self.label.get_transform() is self.label_transform
            and not self.majorTicks[0].label2.get_visible()
            and self.get_label_position() in ("left", "bottom")
        ):
            return []
        places = self.get_majorticklocs()
        texts, (low, high) = formatter.format_ticks(places), sorted(self.get_view_interval())
        self.offsetText.set_text(formatter.get_offset())
        slack = 1e-10 * (high - low)
        return [mark for mark in zip(places, texts, strict=True) if low - slack <= mark[0] <= high + slack]

    def _stamp(self: Any, place: float, text: str) -> Any:
        tick = self.majorTicks[0]
        tick.update_position(place)
        tick.label1.set_text(text)
        return tick

    def _place_texts(self: Any, marks: Marks, renderer: Any) -> list[Any]:
        """Place the label and any common factor; return the corners of the end numbers, which reach furthest."""
        tick, point, frame = self.majorTicks[0], self.figure.dpi / 72, self.axes.bbox
        ends = (marks[0], marks[-1]) if tick.label1.get_visible() else ()
        boxes = [self._stamp(*mark).label1.get_window_extent(renderer).get_points() for mark in ends]
        reach = [box[0, self.across] for box in boxes]
        spine = tick.tick1line.get_transform().transform((0, 0))[self.across]
        edge = min([spine - tick.tick1line.get_visible() * tick.get_tick_padding() * point, *reach])
        if self.across:
            self.label.set_y(edge - self.labelpad * point)
            self.offsetText.set_y(min(reach, default=frame.ymin) - self.OFFSETTEXTPAD * point)
        else:
            self.label.set_x(edge - self.labelpad * point)
            self.offsetText.set_y(frame.ymax + self.OFFSETTEXTPAD * point)
        return boxes


class StampedXAxis(_Stamped, XAxis):
    across = 1


class StampedYAxis(_Stamped, YAxis):
    across = 0
