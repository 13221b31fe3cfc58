"""The marks that plots are made of. Each takes the axes first, and passes further options to matplotlib."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from npformula.core.arrays import Floats, Integers, map_threads, row_blocks
from npformula.graphics import style
from npformula.graphics.canvas import Axes
from npformula.graphics.looks import each_look, read_colour, read_look
from npformula.graphics.style import BLUE, GREY, INK, SMALL, labelled, plain
from npformula.printing.numbers import format_general

Crowd = tuple[Floats, Floats, Integers | None]  # x, y, and how many points each stands for if they were thinned
MANY = 5000  # beyond this many points, those that would coincide on the page are drawn once
_CELLS_AN_INCH = 45
_THREADED = 100_000  # values
_MANY_BARS = 150  # beyond which they are one artist, since each takes matplotlib a millisecond
# The outline of a box plot: steps across, and which of (whisker, hinge, hinge, whisker, gap) gives the height.
_BOX = np.array(
    [
        [-0.25, 0.25, 0, 0, -0.5, -0.5, 0, 0, -0.25, 0.25, 0, 0, 0.5, 0.5, 0, 0],
        [0, 0, 0, 1, 1, 2, 2, 3, 3, 3, 4, 2, 2, 1, 1, 4],
    ]
)
_SHADES = ((1, 0.35), (3, 0.5), (12, 0.7), (60, 1.0))  # the least count in a cell, and its opacity


def points(
    ax: Axes,
    x: ArrayLike,
    y: ArrayLike,
    *,
    series: int | None = None,
    label: Any = None,
    crowd: Crowd | None = None,
    **look: Any,
) -> None:
    """Draw points: dark, or in the colour and symbol of a `series`. A crowd is thinned, and shaded by its density.

    R's `col`, `pch`, `cex` and `bg` may have a value for each point. If none has, `crowd` may be `thinned` beforehand.
    """
    x, y = (np.asarray(values, dtype=float).ravel() for values in (x, y))
    default = {
        "color": INK if series is None else style.colour(series),
        "marker": style.marker(series or 0),
        "markersize": float(np.interp(np.log10(len(x) + 1), [1.5, 3.7], [4.5, 2.2])),
        "markeredgewidth": 0,
    }
    for rows, own in each_look(look, len(x)):
        _like_points(ax, crowd or thinned(ax, x[rows], y[rows]), label, default | own | {"linestyle": ""})
        label = None


def _like_points(ax: Axes, crowd: Crowd, label: Any, look: dict[str, Any]) -> None:
    x, y, counts = crowd
    if counts is None:
        ax.plot(x, y, **{"alpha": 0.7 if len(x) < 500 else 0.45, **look}, **labelled(label))
        return
    shades = np.searchsorted([least for least, _ in _SHADES], counts, side="right") - 1
    for shade, (_, alpha) in enumerate(_SHADES):
        kept = shades == shade
        named = labelled(label if shade == len(_SHADES) - 1 else None)
        ax.plot(x[kept], y[kept], **{"alpha": alpha, "rasterized": True, **look}, **named)


def thinned(ax: Axes, x: Floats, y: Floats) -> Crowd:
    """Return the finite points. Of many, return one from each cell of a grid as fine as the symbols, and its count."""
    x, y = finite(x, y)
    if len(x) <= MANY:
        return x, y, None
    across, up = np.clip(_CELLS_AN_INCH * ax.bbox.size / ax.figure.dpi, 60, 400).astype(int)
    counts, rows = np.zeros((2, (across + 1) * (up + 1)), dtype=np.intp)
    page_x, page_y = (
        np.log(values.clip(1e-300)) if scale == "log" else values
        for values, scale in ((x, ax.get_xscale()), (y, ax.get_yscale()))
    )
    x_range, y_range = (page_x.min(), page_x.max()), (page_y.min(), page_y.max())
    for block in row_blocks(len(x), 1):
        cells = _cells(page_x[block], across, x_range)
        cells *= up + 1
        cells += _cells(page_y[block], up, y_range)
        cells = cells.astype(np.intp)
        counts += np.bincount(cells, minlength=len(counts))
        rows[cells] = np.arange(block.start, block.stop)
    rows = rows[counts > 0]
    return x[rows], y[rows], counts[counts > 0]


def line(ax: Axes, x: ArrayLike, y: ArrayLike, *, series: int = 0, label: Any = None, **look: Any) -> Any:
    """Join points in the order given, leaving a gap at a missing value; return matplotlib's line."""
    dash = style.dash(series // len(style.PALETTE))  # tells lines apart once the colours repeat
    look = {"color": style.colour(series), "linestyle": dash, "linewidth": 1.7, "zorder": 3, **read_look(look)}
    x, y = (np.atleast_1d(np.asarray(values, dtype=float)) for values in (x, y))
    look |= labelled(label)
    if len(x) <= MANY:
        return ax.plot(x, y, **look)[0]
    from npformula.graphics.artists import LongLine

    drawn = ax.add_line(LongLine(x, y, **look))
    ax.autoscale_view()
    return drawn


def band(
    ax: Axes, x: ArrayLike, lower: ArrayLike, upper: ArrayLike, *, series: int = 0, label: Any = None, **look: Any
) -> None:
    """Shade between two curves."""
    look = {"color": style.colour(series), "alpha": 0.18, "linewidth": 0, **look}
    ax.fill_between(*(np.asarray(values, dtype=float) for values in (x, lower, upper)), **look, **labelled(label))


def rug(ax: Axes, x: ArrayLike, *, top: bool = False, **look: Any) -> None:
    """Mark each value by a short stroke along the foot of the axes."""
    (x,) = finite(x)
    x = x[representatives(x)]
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
    x, lower, upper = finite(x, lower, upper)
    ends = np.column_stack([lower, upper, np.full(len(x), np.nan)]).ravel()
    if len(x):
        ax.plot(np.repeat(x, 3), ends, color=colour, linewidth=1.0, marker="_", markersize=5, alpha=0.8)


def bars(ax: Axes, edges: ArrayLike, heights: ArrayLike, *, series: int = 0, label: Any = None, **look: Any) -> None:
    """Draw a bar between each two edges, as a histogram does."""
    edges = np.asarray(edges, dtype=float)
    look = {"color": style.colour(series), "alpha": 0.45, **look}
    if len(edges) > _MANY_BARS:
        ax.stairs(heights, edges, fill=True, **look, **labelled(label))
    else:
        look = {"edgecolor": "white", "linewidth": 0.6, **look}
        ax.bar(edges[:-1], heights, np.diff(edges), align="edge", **look, **labelled(label))


def spikes(ax: Axes, x: ArrayLike, y: ArrayLike, *, base: float = 0.0, series: int = 0, **look: Any) -> None:
    """Draw a vertical stroke from `base` to each point, as R's ``type = "h"`` does."""
    x, y = finite(x, y)
    bottom, top = np.minimum(y, base), np.maximum(y, base)
    if len(x) > MANY:
        cells, extremes = _cells(x, 1000), np.full((2, 1001), base)
        np.minimum.at(extremes[0], cells, y)
        np.maximum.at(extremes[1], cells, y)
        x, (bottom, top) = np.linspace(x.min(), x.max(), 1001), extremes
    ends = np.column_stack([bottom, top, np.full(len(x), np.nan)]).ravel()
    ax.plot(
        np.repeat(x, 3), ends, **{"color": style.colour(series) if series else INK, "linewidth": 0.8, **read_look(look)}
    )


def boxes(
    ax: Axes,
    groups: Sequence[Floats],
    *,
    positions: ArrayLike | None = None,
    width: Any = 0.55,
    upright: bool = True,
    fills: Any = None,
) -> None:
    """Draw a box plot of each group, at 0, 1, ... unless `positions` are given. `width` and `fills` are recycled."""
    places = np.arange(len(groups)) if positions is None else np.asarray(positions)
    frames, medians, outliers = ([np.empty((2, 0))] for _ in range(3))
    order = slice(None, None, 1 if upright else -1)
    looks = np.resize(width, len(groups)), np.resize(np.asarray(fills, object), len(groups))
    ordered = map_threads(lambda group: np.sort(finite(group)[0]), groups, threaded=sum(map(len, groups)) > _THREADED)
    for place, values, breadth, fill in zip(places, ordered, *looks, strict=True):
        if len(values):
            low, median, high = hinges(values)
            first = np.searchsorted(values, low - 1.5 * (high - low))
            last = np.searchsorted(values, high + 1.5 * (high - low), side="right")
            heights = np.array([values[first], low, high, values[last - 1], np.nan])
            frames.append(np.array([place + breadth * _BOX[0], heights[_BOX[1].astype(int)]]))
            medians.append(np.array([place + breadth * np.array([-0.5, 0.5, 0]), [median, median, np.nan]]))
            outliers.append(np.array(np.broadcast_arrays(place, np.append(values[:first], values[last:]))))
            if fill is not None:
                corners = place + breadth * np.array([-0.5, 0.5, 0.5, -0.5]), [low, low, high, high]
                ax.fill(*corners[order], color=read_colour(fill), alpha=0.6, linewidth=0)
    line(ax, *np.hstack(frames)[order], color=INK, linewidth=0.9)
    line(ax, *np.hstack(medians)[order], solid_capstyle="butt")
    points(ax, *np.hstack(outliers)[order], markersize=3.5)


def hinges(values: Floats) -> Floats:
    """Return Tukey's lower hinge, median and upper hinge of sorted values."""
    depth = ((len(values) + 3) // 2) / 2 - 1
    ranks = np.array([depth, (len(values) - 1) / 2, len(values) - 1 - depth])
    neighbours = np.array([np.floor(ranks), np.ceil(ranks)], dtype=int)
    return values[neighbours].mean(axis=0)


def stacked_areas(ax: Axes, x: ArrayLike, shares: Floats, labels: Sequence[Any], colours: Sequence[Any] = ()) -> None:
    """Stack the columns of `shares`, which sum to one, the first at the foot."""
    tops = np.cumsum(shares, axis=1)
    for series, label in enumerate(labels):
        colour = colours[series] if colours else style.colour(series)
        band(ax, x, tops[:, series] - shares[:, series], tops[:, series], label=label, color=colour, alpha=0.8)
    ax.margins(0)


def stacked_bars(ax: Axes, shares: Floats, labels: Sequence[Any], colours: Sequence[Any] = ()) -> None:
    """Stack the columns of `shares` in a bar for each row, at 0, 1, ..."""
    from matplotlib.collections import PolyCollection

    places, bottoms = np.arange(len(shares)), np.cumsum(shares, axis=1) - shares
    for series, label in enumerate(labels):
        look: Any = {"color": colours[series] if colours else style.colour(series), "alpha": 0.8, **labelled(label)}
        if shares.size <= _MANY_BARS:
            ax.bar(places, shares[:, series], 0.75, bottom=bottoms[:, series], **look)
            continue
        across = places[:, None] + 0.375 * np.array([-1, 1, 1, -1])
        up = bottoms[:, [series]] + shares[:, [series]] * np.array([0, 0, 1, 1])
        # Bars about a pixel wide would come and go if they were moved to whole pixels.
        together = PolyCollection(list(np.dstack([across, up])), linewidth=0, snap=False, **look)
        together.sticky_edges.y.append(0)
        ax.add_collection(together)
        ax.autoscale_view()


def contours(ax: Axes, x: ArrayLike, y: ArrayLike, z: ArrayLike, *, levels: Any = 8, **look: Any) -> None:
    """Draw labelled contours of `z`, which has a row for each `y` and a column for each `x`."""
    heights = np.ma.masked_invalid(np.asarray(z, dtype=float))
    if heights.count() and heights.max() > heights.min():
        curves = ax.contour(x, y, heights, levels=levels, **{"colors": BLUE, "linewidths": 1.1, **look})
        ax.clabel(curves, fontsize=SMALL, fmt=lambda level: format_general(level, 6))


def shades(ax: Axes, x: ArrayLike, y: ArrayLike, z: ArrayLike, title: Any) -> None:
    """Shade a grid by `z`, laid out as for `contours`, with a key beside it. It suits a surface that has steps."""
    mesh = ax.pcolormesh(x, y, np.ma.masked_invalid(z), cmap="YlGnBu", alpha=0.75, rasterized=True, zorder=0)
    key = ax.figure.colorbar(mesh, ax=ax)
    key.set_label(plain(title), fontsize=SMALL)
    key.ax.tick_params(labelsize=SMALL)


def regions(ax: Axes, x: ArrayLike, y: ArrayLike, codes: ArrayLike, count: int) -> None:
    """Tint an even grid by series: `codes` (0 to `count` - 1, or NaN) has a row for each `y`, a column for each `x`."""
    from matplotlib.colors import ListedColormap

    x, y = np.asarray(x), np.asarray(y)
    tints = ListedColormap([style.colour(series) for series in range(count)])
    layout = {"origin": "lower", "aspect": "auto", "interpolation": "nearest", "extent": (x[0], x[-1], y[0], y[-1])}
    ax.imshow(np.asarray(codes, dtype=float), cmap=tints, vmin=-0.5, vmax=count - 0.5, alpha=0.18, **layout)


def bubbles(
    ax: Axes, x: Floats, y: Floats, areas: Floats, largest: float, *, filled: bool = True, colour: Any = BLUE
) -> None:
    """Draw circles in proportion to `areas`, the widest `largest` points across."""
    x, y, areas = finite(x, y, areas)
    areas = areas * (largest**2 / (areas.max(initial=0.0) or 1.0))
    if len(x) > MANY:
        points(ax, x, y, color=colour)
        kept = np.flatnonzero(areas > max(9.0, np.quantile(areas[:: len(x) // MANY], 1 - 300 / len(x))))
        x, y, areas = x[kept], y[kept], areas[kept]
    inside = (colour, 0.25) if filled else "none"
    ax.scatter(x, y, np.maximum(areas, 1.0), facecolors=inside, edgecolors=colour, linewidths=0.7)


def straight(ax: Axes, intercept: float, slope: float, *, series: int = 0, **look: Any) -> None:
    """Draw a fitted line right across the axes, if it is defined."""
    if np.isfinite([intercept, slope]).all():
        look = {"color": style.colour(series), "linewidth": 1.7, "linestyle": "-", "zorder": 3, **read_look(look)}
        reference_line(ax, intercept=intercept, slope=slope, **look)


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
    from matplotlib.lines import AxLine

    look = {"color": GREY, "linewidth": 0.9, "linestyle": "--", "zorder": 1.5, **read_look(look), **labelled(label)}
    if h is not None:
        ax.axhline(h, **look)
    if v is not None:
        ax.axvline(v, **look)
    if slope is not None and "log" in (scales := (ax.get_xscale(), ax.get_yscale())):
        # As in R, the line is straight on the page: it relates the common logarithms.
        across = np.log10(ax.get_xlim()) if scales[0] == "log" else np.array(ax.get_xlim())
        up = intercept + slope * across
        first, last = zip(ax.get_xlim(), 10**up if scales[1] == "log" else up, strict=True)
        ax.add_artist(AxLine(first, last, None, **look))
    elif slope is not None:
        middle = float(np.mean(ax.dataLim.intervalx)) if np.isfinite(ax.dataLim.intervalx).all() else 0.0
        sloped = AxLine((middle, intercept + slope * middle), None, slope, **look)
        ax.add_artist(sloped)


def representatives(x: Floats) -> Integers:
    """Return the positions of finite values in order; of many, one from each thousandth of their range."""
    if len(x) <= MANY:
        return np.argsort(x, kind="stable")
    kept = np.full(1001, -1)
    kept[_cells(x, 1000)] = np.arange(len(x))
    return kept[kept >= 0]


def finite(*arrays: ArrayLike) -> list[Floats]:
    """Return the arrays without the positions at which any is missing or infinite."""
    columns = [np.asarray(values, dtype=float).ravel() for values in arrays]
    if all(np.isfinite(np.einsum("i->", column)) for column in columns):
        return columns
    kept = np.logical_and.reduce([np.isfinite(column) for column in columns])
    return columns if kept.all() else [column[kept] for column in columns]


def _cells(values: Floats, count: int, limits: tuple[float, float] | None = None) -> Any:
    low, high = limits or (values.min(), values.max())
    scaled = values - low
    scaled *= count / ((high - low) or 1.0)
    return scaled.astype(np.int32)  # far quicker than the conversion to 64 bits
