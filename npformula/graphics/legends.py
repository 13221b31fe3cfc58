"""Legends that cover no data."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from npformula.core.arrays import Floats
from npformula.graphics.canvas import Axes
from npformula.graphics.style import SMALL, plain

_PLACES = {"upper right": (1, 1), "upper left": (0, 1), "lower right": (1, 0), "lower left": (0, 0)}
_LOOK = {"fontsize": SMALL, "title_fontsize": SMALL, "frameon": False, "alignment": "left"}


def legend(ax: Axes, title: Any = None, *, reverse: bool = False) -> None:
    """List the marks that were given a label: in an empty corner, or else beside the plot. Call it last."""
    if not ax.get_legend_handles_labels()[0]:
        return
    look = {**_LOOK, "title": None if title is None else plain(title), "reverse": reverse}
    ax.autoscale_view()
    box = ax.legend(loc="upper right", **look).get_window_extent()
    size = (box.size + 0.15 * ax.figure.dpi) / ax.bbox.size
    if not ax.images and (size < 1).all():
        marks = _marks(ax)
        for place, corner in _PLACES.items():
            low = np.array(corner) * (1 - size)
            if not _covers(marks, low, low + size):
                ax.legend(loc=place, **look)
                return
    if ax.figure.figure.get_layout_engine() is None:
        # Nothing will make room beside the axes, so they give up some of their own.
        place = ax.get_position()
        ax.set_position([place.x0, place.y0, place.width * max(0.5, 1 - size[0]), place.height])
    ax.legend(loc="upper left", bbox_to_anchor=(1.0, 1.0), ncols=math.ceil(size[1] / 1.1), **look)


def shared_legend(panels: Sequence[Axes], title: Any = None, *, reverse: bool = False) -> None:
    """List the labelled marks of the last panel that has any, once, beside all the panels."""
    figure, last = panels[0].figure, next((ax for ax in panels[::-1] if ax.get_legend_handles_labels()[0]), panels[0])
    handles, labels = last.get_legend_handles_labels()
    if len(panels) == 1 or len(figure.axes) != len(panels) or not _makes_room(figure):
        legend(last, title, reverse=reverse)
    elif handles:
        look = {**_LOOK, "title": None if title is None else plain(title), "reverse": reverse}
        figure.legend(handles, labels, loc="outside right center", **look)


def _makes_room(figure: Any) -> bool:
    return bool(figure.figure.get_constrained_layout())


def _marks(ax: Axes) -> tuple[Floats, list[Any]]:
    """Return the plot's points, and its lines and areas as (path, filled), in fractions of the axes."""
    to_fractions = ax.transAxes.inverted()
    dots, shapes = [np.empty((0, 2))], []
    for curve in ax.lines:
        path = (curve.get_transform() + to_fractions).transform_path(curve.get_path())
        dots.append(path.vertices)
        if curve.get_linestyle() != "None":
            shapes.append((path, False))
    for patch in ax.patches:
        shapes.append(((patch.get_transform() + to_fractions).transform_path(patch.get_path()), patch.get_fill()))
    for group in ax.collections:
        if group.get_offset_transform().contains_branch(ax.transData):
            dots.append((ax.transData + to_fractions).transform(group.get_offsets()))
        else:
            move = group.get_transform() + to_fractions
            shapes += [(move.transform_path(path), len(group.get_facecolor()) > 0) for path in group.get_paths()]
    return np.concatenate(dots), shapes


def _covers(marks: tuple[Floats, list[Any]], low: Floats, high: Floats) -> bool:
    from matplotlib.transforms import Bbox

    dots, shapes = marks
    box = Bbox(np.array([low, high]))
    inside = ((dots >= low) & (dots <= high)).all(axis=1).any()
    return bool(inside) or any(len(path) and path.intersects_bbox(box, filled=filled) for path, filled in shapes)
