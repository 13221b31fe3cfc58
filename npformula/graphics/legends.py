"""Legends that cover no data."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from npformula.conditions import choose, flag, positive_number, whole_number
from npformula.core.arrays import Floats
from npformula.graphics.canvas import Axes, make_room
from npformula.graphics.looks import read_look
from npformula.graphics.settings import read_settings
from npformula.graphics.style import INK, SMALL, labelled, plain

_CORNERS = {"upper right": (1, 1), "upper left": (0, 1), "lower right": (1, 0), "lower left": (0, 0)}
PLACES = {
    "topright": "upper right",
    "topleft": "upper left",
    "bottomright": "lower right",
    "bottomleft": "lower left",
    "top": "upper center",
    "bottom": "lower center",
    "left": "center left",
    "right": "center right",
    "center": "center",
}
# For each side: the place in a figure; and, beside one axes, the legend's own point and where that goes.
_SIDES = {
    "right": ("outside right center", "center left", (1.0, 0.5)),
    "left": ("outside left center", "center right", (-0.15, 0.5)),
    "top": ("outside upper right", "lower center", (0.5, 1.08)),
    "bottom": ("outside lower center", "upper center", (0.5, -0.15)),
}
_LOOK = {"fontsize": SMALL, "title_fontsize": SMALL, "frameon": False, "alignment": "left"}


def read_key(argument: str, given: Any) -> dict[str, Any] | None:
    """Read car's ``legend=`` or lattice's ``key.args`` as the options of `legend`; None stands for no legend."""
    names = ["title", "coords", "space", "x", "y", "corner", "columns", "cex", "cex_title", "border"]
    key = {
        name: value for name, value in read_settings(argument, given, dict.fromkeys(names)).items() if value is not None
    }
    look: dict[str, Any] = {"ncols": whole_number("columns", key["columns"], 1)} if "columns" in key else {}
    for name, own in (("cex", "fontsize"), ("cex_title", "title_fontsize")):
        if name in key:
            look[own] = SMALL * positive_number(name, key[name])
    if "title" in key:
        look["title"] = plain(key["title"])
    if "border" in key:
        look["frameon"] = flag("border", key["border"])
    if "coords" in key:
        look["loc"] = PLACES[choose("coords", key["coords"], PLACES)]
    elif "x" in key or "y" in key:
        corners = {str(list(corner)): place for place, corner in _CORNERS.items()}
        look["loc"] = corners[choose("corner", str(np.ravel(key.get("corner", (0, 1))).tolist()), corners)]
        look["bbox_to_anchor"] = key.get("x", 0.0), key.get("y", 1.0)
    elif "space" in key:
        look["side"] = choose("space", key["space"], _SIDES)
    return None if given is False else look


def entries(labels: Sequence[str], look: Mapping[str, Any]) -> list[Any]:
    """Return the `handles` of a legend that lists these labels, each beside its share of R's options."""
    from matplotlib.lines import Line2D

    default = {"color": INK, "linestyle": "-" if look.keys() & {"lty", "lwd"} else ""}
    looks: list[Any] = [default | read_look(look, at) | labelled(label) for at, label in enumerate(labels)]
    return [Line2D([], [], **own) for own in looks]


def legend(ax: Axes, name: Any = None, **given: Any) -> None:
    """List the marks that were given a label: in an empty corner, or else beside the plot. Call it last.

    It takes matplotlib's options, and a `side` of the plot.
    """
    if not given.get("handles", ax.get_legend_handles_labels()[0]):
        return
    side, look = given.pop("side", None), _look(name, given)
    if side is not None:
        look["loc"], look["bbox_to_anchor"] = _SIDES[side][1:]
    if "loc" in look:
        ax.legend(**look)
        return
    ax.autoscale_view()
    box = ax.legend(loc="upper right", **look).get_window_extent()
    size = (box.size + 0.15 * ax.figure.dpi) / ax.bbox.size
    if not ax.images and (size < 1).all():
        marks = _marks(ax)
        for place, corner in _CORNERS.items():
            low = np.array(corner) * (1 - size)
            if not _covers(marks, low, low + size):
                ax.legend(loc=place, **look)
                return
    if ax.figure.figure.get_layout_engine() is None:
        # Nothing will make room beside the axes, so they give up some of their own.
        place = ax.get_position()
        ax.set_position([place.x0, place.y0, place.width * max(0.5, 1 - size[0]), place.height])
    beside = ax.legend(loc="upper left", bbox_to_anchor=(1.0, 1.0), **{"ncols": math.ceil(size[1] / 1.1), **look})
    make_room(ax, width=beside.get_window_extent().width / ax.figure.dpi - 1)


def shared_legend(panels: Sequence[Axes], name: Any = None, **given: Any) -> None:
    """List the labelled marks of the last panel that has any, once, beside all the panels."""
    figure, last = panels[0].figure, next((ax for ax in panels[::-1] if ax.get_legend_handles_labels()[0]), panels[0])
    handles, labels = last.get_legend_handles_labels()
    if len(panels) == 1 or len(figure.axes) != len(panels) or not _is_laid_out(figure):
        legend(last, name, **given)
    elif handles:
        side = given.pop("side", "right")
        columns = (
            min(len(handles), 6)
            if side in ("top", "bottom")
            else math.ceil(len(handles) / (4 * figure.bbox.height / figure.dpi))
        )
        beside = figure.legend(handles, labels, **{"loc": _SIDES[side][0], "ncols": columns, **_look(name, given)})
        if side in ("left", "right") and "loc" not in given:
            make_room(last, width=beside.get_window_extent().width / figure.dpi - 1)


def _look(name: Any, given: dict[str, Any]) -> dict[str, Any]:
    return {**_LOOK, "title": None if name is None else plain(name), **given}


def _is_laid_out(figure: Any) -> bool:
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
