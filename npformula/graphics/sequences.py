"""Marks for a sequence of models: many curves, their sizes along the top, and a table of what each holds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from npformula.core.arrays import Booleans, Floats, Integers
from npformula.graphics import canvas, style
from npformula.graphics.canvas import Axes


def curves(ax: Axes, x: Floats, heights: Floats) -> None:
    """Draw each column of `heights` against `x`, in the colour of its position."""
    from matplotlib.collections import LineCollection

    colours = [_colour(series) for series in range(heights.shape[1])]
    if len(x) == 1:
        ax.scatter(np.repeat(x, len(colours)), heights[0], s=14, color=colours)
    else:
        lines = np.stack(np.broadcast_arrays(x, heights.T), axis=-1)
        ax.add_collection(LineCollection(list(lines), colors=colours, linewidths=1.2 if len(colours) < 50 else 0.6))
    ax.autoscale_view()


def end_labels(ax: Axes, x: Floats, heights: Floats, labels: Sequence[str], series: Integers) -> None:
    """Name curves in a margin beyond their last points, moving the names apart where they would touch."""
    (left, right), (low, high) = ax.get_xlim(), ax.get_ylim()
    side = 1 if x[-1] >= x[0] else -1
    width, height = ax.bbox.size / ax.figure.dpi * 72
    margin = min(0.45, (28 + 0.6 * style.SMALL * max(map(len, labels), default=0)) / width)
    extra = (right - left) * margin / (1 - margin)
    ax.set_xlim(left - extra * (side < 0), right + extra * (side > 0))
    order = np.argsort(heights)
    gap = (high - low) * min(1.2 * style.SMALL / height, 1 / (len(order) + 1))
    steps = gap * np.arange(len(order))
    # Pushing up and pushing down each leave the gaps, and so does their mean.
    bases = heights[order] - steps
    bases = (np.maximum.accumulate(bases) + np.minimum.accumulate(bases[::-1])[::-1]) / 2
    places = bases.clip(low + gap / 2, high - gap * (len(order) - 0.5)) + steps
    for position, place in zip(order, places, strict=True):
        leader = {"arrowstyle": "-", "color": style.GREY, "linewidth": 0.4, "relpos": (side < 0, 0.5), "shrinkB": 1}
        ax.annotate(
            style.plain(labels[position]),
            (x[-1], heights[position]),
            (x[-1] + side * 24 / width * (right - left + extra), place),
            arrowprops=leader,
            ha="left" if side > 0 else "right",
            va="center",
            fontsize=style.SMALL - 0.5,
            color=_colour(series[position]),
        ).set_in_layout(False)


def top_counts(ax: Axes, x: Floats, counts: Any, name: str, title: Any) -> None:
    """Show along the top the count at a few evenly spread values of `x`, and any title above that."""
    targets = np.linspace(x.min(), x.max(), 8)
    nearest = np.abs(x - targets[:, None]).argmin(axis=1)
    places = np.unique(nearest[np.abs(x[nearest] - targets) <= np.ptp(x) / 28])
    top = ax.secondary_xaxis("top")
    top.set_xticks(x[places], [str(counts[place]) for place in places])
    top.tick_params(labelsize=style.SMALL, color=style.GREY, labelcolor=style.INK, length=3)
    top.spines["top"].set_color(style.GREY)
    top.set_xlabel(name, fontsize=style.SMALL, color=style.INK)
    if title is not None:
        canvas.set_titles(ax, title=title)
        ax.set_title(ax.get_title(), fontsize=style.NORMAL, color=style.INK, y=1.0, pad=36)


def shaded_table(ax: Axes, cells: Booleans, shades: Floats, rows: Sequence[str], columns: Sequence[str]) -> None:
    """Fill the true cells, the first row at the foot, each row in its shade from 0 (light) to 1 (dark)."""
    values = np.where(cells, shades[:, None], np.nan)
    layout = {"origin": "lower", "aspect": "auto", "interpolation": "nearest"}
    ax.imshow(values, cmap="Blues", vmin=-0.5, vmax=1, **layout)
    canvas.set_levels(ax, rows, "y")
    shown = np.arange(len(columns))[:: -(-len(columns) // 45)]
    ax.set_xticks(shown, [style.plain(columns[place]) for place in shown], rotation=90)


def whole_ticks(ax: Axes) -> None:
    """Keep the horizontal ticks to whole numbers."""
    ax.locator_params(axis="x", integer=True)


def _colour(series: int) -> str:
    return style.colour(series % 7)  # the rest of the palette is too faint for a thin line
