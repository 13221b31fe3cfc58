"""The marks that plots are made of. Each takes the axes first, and passes further options to matplotlib."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from npformula.core.arrays import Floats, Integers
from npformula.graphics import style
from npformula.graphics.canvas import Axes
from npformula.graphics.options import read_look
from npformula.graphics.style import BLUE, GREY, INK, SMALL, labelled, plain
from npformula.printing.numbers import format_general

MANY = 5000  # beyond this many points, those that would coincide on the page are drawn once
_CELLS = (200, 150)
_SHADES = ((1, 0.35), (3, 0.5), (12, 0.7), (60, 1.0))  # the least count in a cell, and its opacity


def points(ax: Axes, x: ArrayLike, y: ArrayLike, *, series: int | None = None, label: Any = None, **look: Any) -> None:
    """Draw points: dark, or in the colour and symbol of a `series`. A crowd is thinned, and shaded by its density."""
    x, y = _finite(x, y)
    size = float(np.interp(np.log10(len(x) + 1), [1.5, 3.7], [4.5, 2.2]))
    look = {
        "color": INK if series is None else style.colour(series),
        "marker": style.marker(series or 0),
        "markersize": size,
        "markeredgewidth": 0,
        "linestyle": "",
        **read_look(look),
    }
    if len(x) <= MANY:
        ax.plot(x, y, **{"alpha": 0.7 if len(x) < 500 else 0.45, **look}, **labelled(label))
        return
    rows, counts = thinned(x, y)
    shades = np.searchsorted([least for least, _ in _SHADES], counts, side="right") - 1
    for shade, (_, alpha) in enumerate(_SHADES):
        kept = rows[shades == shade]
        named = labelled(label if shade == len(_SHADES) - 1 else None)
        ax.plot(x[kept], y[kept], **{"alpha": alpha, "rasterized": True, **look}, **named)


def thinned(x: Floats, y: Floats) -> tuple[Integers, Integers]:
    """Lay a fine grid over finite points; return one row from each occupied cell, and the cell's count."""
    cells = _cells(x, _CELLS[0]) * (_CELLS[1] + 1) + _cells(y, _CELLS[1])
    counts = np.bincount(cells)
    rows = np.empty(len(counts), dtype=np.intp)
    rows[cells] = np.arange(len(cells))
    return rows[counts > 0], counts[counts > 0]


def line(ax: Axes, x: ArrayLike, y: ArrayLike, *, series: int = 0, label: Any = None, **look: Any) -> Any:
    """Join points in the order given, leaving a gap at a missing value; return matplotlib's line."""
    look = {"color": style.colour(series), "linewidth": 1.7, "zorder": 3, **read_look(look)}
    return ax.plot(np.asarray(x, dtype=float), np.asarray(y, dtype=float), **look, **labelled(label))[0]


def band(
    ax: Axes, x: ArrayLike, lower: ArrayLike, upper: ArrayLike, *, series: int = 0, label: Any = None, **look: Any
) -> None:
    """Shade between two curves."""
    look = {"color": style.colour(series), "alpha": 0.18, "linewidth": 0, **look}
    ax.fill_between(*(np.asarray(values, dtype=float) for values in (x, lower, upper)), **look, **labelled(label))


def rug(ax: Axes, x: ArrayLike, *, top: bool = False, **look: Any) -> None:
    """Mark each value by a short stroke along the foot of the axes."""
    (x,) = _finite(x)
    if len(x) > MANY:
        kept = np.full(1001, np.nan)
        kept[_cells(x, 1000)] = x
        x = kept[~np.isnan(kept)]
    look = {"color": INK, "alpha": 0.5, "markersize": 5, "markeredgewidth": 0.6, "zorder": 3, **look}
    heights = np.full(len(x), float(top))
    ax.plot(x, heights, linestyle="", marker=3 if top else 2, transform=ax.get_xaxis_transform(), **look)


def error_bars(
    ax: Axes,
    x: ArrayLike,
    y: ArrayLike,
    lower: ArrayLike,
    upper: ArrayLike,
    *,
    series: int = 0,
    label: Any = None,
    joined: bool = True,
    **look: Any,
) -> None:
    """Draw estimates with a bar from `lower` to `upper`, `joined` by a line or not."""
    look = {"marker": style.marker(series), "markersize": 4.5, "linewidth": 1.2, **read_look(look)}
    colour = line(ax, x, y, series=series, label=label, **{"linestyle": "-" if joined else "", **look}).get_color()
    x, lower, upper = _finite(x, lower, upper)
    ends = np.column_stack([lower, upper, np.full(len(x), np.nan)]).ravel()
    ax.plot(np.repeat(x, 3), ends, color=colour, linewidth=1.0, marker="_", markersize=5, alpha=0.8)


def bars(ax: Axes, edges: ArrayLike, heights: ArrayLike, *, series: int = 0, label: Any = None, **look: Any) -> None:
    """Draw a bar between each two edges, as a histogram does."""
    edges = np.asarray(edges, dtype=float)
    look = {"color": style.colour(series), "alpha": 0.45, **look}
    if len(edges) > 150:
        ax.stairs(heights, edges, fill=True, **look, **labelled(label))
    else:
        look = {"edgecolor": "white", "linewidth": 0.6, **look}
        ax.bar(edges[:-1], heights, np.diff(edges), align="edge", **look, **labelled(label))


def spikes(ax: Axes, x: ArrayLike, y: ArrayLike, *, base: float = 0.0, **look: Any) -> None:
    """Draw a vertical stroke from `base` to each point, as R's ``type = "h"`` does."""
    x, y = _finite(x, y)
    bottom, top = np.minimum(y, base), np.maximum(y, base)
    if len(x) > MANY:
        cells, extremes = _cells(x, 1000), np.full((2, 1001), base)
        np.minimum.at(extremes[0], cells, y)
        np.maximum.at(extremes[1], cells, y)
        x, (bottom, top) = np.linspace(x.min(), x.max(), 1001), extremes
    ends = np.column_stack([bottom, top, np.full(len(x), np.nan)]).ravel()
    ax.plot(np.repeat(x, 3), ends, **{"color": INK, "linewidth": 0.8, **read_look(look)})


def boxes(ax: Axes, groups: Sequence[Floats], *, positions: ArrayLike | None = None, **look: Any) -> None:
    """Draw a box plot of each group, at 0, 1, ... unless `positions` are given."""
    places = np.arange(len(groups)) if positions is None else np.asarray(positions)
    outliers = [np.empty((2, 0))]
    for place, group in zip(places, groups, strict=True):
        (values,) = _finite(group)
        if len(values):
            low, median, high = hinges(values)
            inside = (values >= low - 1.5 * (high - low)) & (values <= high + 1.5 * (high - low))
            stats = {
                "q1": low,
                "med": median,
                "q3": high,
                "whislo": values[inside].min(),
                "whishi": values[inside].max(),
            }
            pen = {"color": INK, "linewidth": 0.9}
            pens = {"boxprops": pen, "whiskerprops": pen, "capprops": pen, "medianprops": {"color": BLUE, "lw": 1.7}}
            ax.bxp([stats], [place], widths=0.55, showfliers=False, manage_ticks=False, **{**pens, **look})
            outliers.append(np.array(np.broadcast_arrays(place, values[~inside])))
    points(ax, *np.hstack(outliers))


def hinges(values: Floats) -> Floats:
    """Return Tukey's lower hinge, median and upper hinge."""
    depth = ((len(values) + 3) // 2) / 2 - 1
    ranks = np.array([depth, (len(values) - 1) / 2, len(values) - 1 - depth])
    neighbours = np.array([np.floor(ranks), np.ceil(ranks)], dtype=int)
    return np.partition(values, np.unique(neighbours))[neighbours].mean(axis=0)


def stacked_areas(ax: Axes, x: ArrayLike, shares: Floats, labels: Sequence[Any]) -> None:
    """Stack the columns of `shares`, which sum to one, the first at the foot."""
    tops = np.cumsum(shares, axis=1)
    for series, label in enumerate(labels):
        band(ax, x, tops[:, series] - shares[:, series], tops[:, series], series=series, label=label, alpha=0.8)
    ax.margins(0)


def stacked_bars(ax: Axes, shares: Floats, labels: Sequence[Any]) -> None:
    """Stack the columns of `shares` in a bar for each row, at 0, 1, ..."""
    bottoms = np.cumsum(shares, axis=1) - shares
    for series, label in enumerate(labels):
        look = {"color": style.colour(series), "alpha": 0.8, **labelled(label)}
        ax.bar(np.arange(len(shares)), shares[:, series], 0.75, bottom=bottoms[:, series], **look)


def contours(ax: Axes, x: ArrayLike, y: ArrayLike, z: ArrayLike, *, levels: Any = 8, **look: Any) -> None:
    """Draw labelled contours of `z`, which has a row for each `y` and a column for each `x`."""
    heights = np.ma.masked_invalid(np.asarray(z, dtype=float))
    if heights.count() and heights.max() > heights.min():
        curves = ax.contour(x, y, heights, levels=levels, **{"colors": BLUE, "linewidths": 1.1, **look})
        ax.clabel(curves, fontsize=SMALL, fmt=lambda level: format_general(level, 6))


def regions(ax: Axes, x: ArrayLike, y: ArrayLike, codes: ArrayLike, count: int) -> None:
    """Tint an even grid by series: `codes` (0 to `count` - 1, or NaN) has a row for each `y`, a column for each `x`."""
    from matplotlib.colors import ListedColormap

    x, y = np.asarray(x), np.asarray(y)
    tints = ListedColormap([style.colour(series) for series in range(count)])
    layout = {"origin": "lower", "aspect": "auto", "interpolation": "nearest", "extent": (x[0], x[-1], y[0], y[-1])}
    ax.imshow(np.asarray(codes, dtype=float), cmap=tints, vmin=-0.5, vmax=count - 0.5, alpha=0.18, **layout)


def reference_line(
    ax: Axes,
    *,
    h: float | None = None,
    v: float | None = None,
    intercept: float = 0.0,
    slope: float | None = None,
    label: Any = None,
    **look: Any,
) -> None:
    """Draw a line across the axes: at height `h`, at position `v`, or with a `slope`, which leaves the limits alone."""
    look = {"color": GREY, "linewidth": 0.9, "linestyle": "--", "zorder": 1.5, **read_look(look), **labelled(label)}
    if h is not None:
        ax.axhline(h, **look)
    if v is not None:
        ax.axvline(v, **look)
    if slope is not None:
        from matplotlib.lines import AxLine

        middle = float(np.mean(ax.dataLim.intervalx)) if np.isfinite(ax.dataLim.intervalx).all() else 0.0
        sloped = AxLine((middle, intercept + slope * middle), None, slope, **look)
        ax.add_artist(sloped)


def label_points(ax: Axes, x: ArrayLike, y: ArrayLike, labels: Sequence[Any]) -> None:
    """Name a few points. The names keep clear of each other and stay inside the axes, at any size of figure."""
    from npformula.graphics.artists import LabelPlacer

    placer = next((artist for artist in ax.artists if isinstance(artist, LabelPlacer)), None)
    for across, up, label in zip(np.asarray(x, dtype=float), np.asarray(y, dtype=float), labels, strict=True):
        if np.isfinite([across, up]).all():
            placer = placer or ax.add_artist(LabelPlacer())
            leader = {"arrowstyle": "-", "color": GREY, "linewidth": 0.5, "shrinkA": 0, "shrinkB": 2}
            look = {"fontsize": SMALL - 0.5, "color": INK, "ha": "center", "va": "center", "zorder": 5}
            text = ax.annotate(
                plain(label), (across, up), (0, 8), textcoords="offset points", arrowprops=leader, **look
            )
            text.set_in_layout(False)
            placer.labels.append(text)


def _finite(*arrays: ArrayLike) -> list[Floats]:
    columns = [np.asarray(values, dtype=float).ravel() for values in arrays]
    kept = np.logical_and.reduce([np.isfinite(column) for column in columns])
    return columns if kept.all() else [column[kept] for column in columns]


def _cells(values: Floats, count: int) -> Integers:
    low = values.min()
    scaled = values - low
    scaled *= count / ((values.max() - low) or 1.0)
    return scaled.astype(np.intp)
