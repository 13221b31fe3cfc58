"""Text inside a panel: the names of points, lines and variables."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from npformula.graphics.canvas import Axes
from npformula.graphics.style import GREY, INK, NORMAL, SMALL, plain


def captions(ax: Axes, x: ArrayLike, y: ArrayLike, texts: Sequence[Any]) -> None:
    """Write a text just above each point, as over the bars of a histogram."""
    for across, up, text in zip(np.asarray(x), np.asarray(y), texts, strict=True):
        ax.annotate(plain(text), (across, up), (0, 2), textcoords="offset points", ha="center", fontsize=SMALL)


def label_points(
    ax: Axes,
    x: ArrayLike,
    y: ArrayLike,
    labels: Sequence[Any],
    *,
    colour: Any = INK,
    scale: float = 1.0,
    sides: str = "avoid",
) -> None:
    """Name a few points. The names keep clear of each other and stay inside the axes, at any size of figure.

    `sides` may keep them to the left and right ("lr"), or above and below ("ab").
    """
    from npformula.graphics.artists import LabelPlacer

    placer = next((artist for artist in ax.artists if isinstance(artist, LabelPlacer)), None)
    for across, up, label in zip(np.asarray(x, dtype=float), np.asarray(y, dtype=float), labels, strict=True):
        if np.isfinite([across, up]).all():
            placer = placer or ax.add_artist(LabelPlacer())
            look = {"fontsize": scale * (SMALL - 0.5), "color": colour, "ha": "center", "va": "center", "zorder": 5}
            text = ax.annotate(plain(label), (across, up), (0, 8), textcoords="offset points", **look)
            text.set_in_layout(False)
            placer.labels[text] = sides


def name_height(ax: Axes, y: float, text: Any) -> None:
    """Name a horizontal line, at its left end."""
    place = {"xycoords": ax.get_yaxis_transform(), "textcoords": "offset points"}
    ax.annotate(plain(text), (0, y), (3, 2), fontsize=SMALL - 1.5, color=GREY, **place).set_in_layout(False)


def name_end(ax: Axes, x: float, y: float, text: Any) -> None:
    """Name a guide line, just short of its right or upper end."""
    look = {"fontsize": SMALL - 1, "color": GREY, "ha": "right", "va": "top" if y > 0 else "bottom"}
    ax.annotate(
        plain(text), (x, y), (-2, -3 if y > 0 else 3), textcoords="offset points", annotation_clip=False, **look
    )


def name_panel(ax: Axes, text: Any, *, centred: bool) -> None:
    """Write a name inside a panel, at its centre or its top."""
    inches = ax.bbox.width / ax.figure.dpi
    look = {
        "fontsize": float(np.clip(125 * inches / (len(str(text)) + 1), 6.5, NORMAL + 1)),
        "color": INK,
        "ha": "center",
    }
    text = textwrap.fill(str(text), int(19 * inches))
    ax.text(
        0.5, 0.5 if centred else 0.97, plain(text), transform=ax.transAxes, va="center" if centred else "top", **look
    )
