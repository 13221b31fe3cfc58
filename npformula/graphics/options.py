"""The options that every plot takes."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from npformula.conditions import ArgumentError, listing, positive_number, suggestion, whole_number
from npformula.graphics.canvas import Axes, set_heading, set_titles, shown_once
from npformula.graphics.style import FAINT

SHARED = ("main", "xlab", "ylab", "xlim", "ylim", "grid")
# R's names for the look of a mark, and matplotlib's.
_R_LOOKS = {"col": "color", "lwd": "linewidth", "lty": "linestyle", "pch": "marker", "cex": "markersize"}
_R_DASHES = {0: "", 1: "-", 2: "--", 3: ":", 4: "-.", 5: (0, (8, 3)), 6: (0, (2, 2, 6, 2))}
_R_DASH_NAMES = {"dotdash": 4, "longdash": 5, "twodash": 6}
_R_SYMBOLS = "so^+xDvs*Do*sxsso^Dooosd^v"  # the nearest to each of R's numbers; up to 14 they are hollow
_R_COLOURS = ("black", "#DF536B", "#61D04F", "#2297E6", "#28E2E5", "#CD0BBC", "#F5C710", "#9E9E9E")


class Drawn(NamedTuple):
    """Panels, and what R returns beside them. It becomes the `result` of the figure or axes, or stands alone."""

    panels: list[Axes]
    result: Any


def plot_function(draw: Callable[..., Any]) -> Callable[..., Any]:
    """Give a plot R's `main`, `xlab`, `ylab`, `xlim`, `ylim` and `grid`, and refuse options that it does not have.

    `draw` returns its axes, a list of them, or a `Drawn`. The caller gets the axes if there is one panel, and otherwise
    the figure.
    """

    @functools.wraps(draw)
    def plot(*args: Any, **options: Any) -> Any:
        own = inspect.signature(draw).parameters
        shared = {name: options.pop(name) for name in SHARED if name in options and name not in own}
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in own.values()):
            refuse_unknown(options, [*own, *SHARED])
        with np.errstate(all="ignore"):
            panels = draw(*args, **options)
        if not isinstance(panels, Drawn):
            return finish(panels if isinstance(panels, list) else [panels], shared)
        if not panels.panels:
            return panels.result
        returned = finish(panels.panels, shared)
        returned.result = panels.result
        return returned

    return plot


def refuse_unknown(options: Mapping[str, Any], known: Sequence[str] = SHARED) -> None:
    """Raise an error for the first option that is not `known`."""
    for name in options:
        if name not in known:
            raise ArgumentError(f"this plot has no option '{name}'{suggestion(name, known)}")


def read_settings(argument: str, given: Any, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Lay a dict that stands for one of R's lists over its `defaults`. None, True and False change nothing."""
    if given is None or isinstance(given, (bool, np.bool_)):
        return dict(defaults)
    if not isinstance(given, Mapping):
        raise ArgumentError(f"'{argument}' must be a dict with any of {listing(defaults)}, not {given!r}")
    settings = {name if name in defaults else str(name).replace(".", "_"): value for name, value in given.items()}
    for name in settings:
        if name not in defaults:
            hint = suggestion(name, defaults) or f"; it has {listing(defaults, 20)}"
            raise ArgumentError(f"{argument} has no option '{name}'{hint}")
    return {**defaults, **settings}


def finish(panels: Sequence[Axes], shared: Mapping[str, Any]) -> Any:
    """Apply the `SHARED` options; return the axes if there is one panel, and otherwise the figure."""
    refuse_unknown(shared)
    alone = len(panels) == 1
    for ax in panels:
        # An inner panel whose name was left off stays bare.
        x, y = (shared.get(f"{axis}lab") if alone or getattr(ax, f"get_{axis}label")() else None for axis in "xy")
        set_titles(ax, x, y, shared.get("main") if alone else None)
        if shared.get("grid"):
            ax.grid(color=FAINT, linewidth=0.6)
            ax.set_axisbelow(True)
        for name in ("xlim", "ylim"):
            if shared.get(name) is not None:
                getattr(ax, f"set_{name}")(_limits(name, shared[name]))
    if not alone and shared.get("main") is not None:
        set_heading(
            panels[0].figure if panels[0].figure is panels[-1].figure else panels[0].figure.figure, shared["main"]
        )
    return panels[0] if alone else shown_once(panels[0].figure.figure)


def read_look(options: Mapping[str, Any]) -> dict[str, Any]:
    """Turn R's `col`, `lwd`, `lty`, `pch` and `cex`, and matplotlib's short names, into a line's properties."""
    from matplotlib.cbook import normalize_kwargs
    from matplotlib.colors import is_color_like
    from matplotlib.lines import Line2D

    look = normalize_kwargs({_R_LOOKS.get(name, name): value for name, value in options.items()}, Line2D)
    refuse_unknown(look, [*_R_LOOKS, *(name for name in look if hasattr(Line2D, f"set_{name}"))])
    if isinstance(look.get("color"), int):
        look["color"] = _R_COLOURS[(look["color"] - 1) % len(_R_COLOURS)]
    if "color" in look and not is_color_like(look["color"]):
        raise ArgumentError(f"'col' must be one colour, such as 'red' or '#0072B2', not {look['color']!r}")
    if isinstance(dash := look.get("linestyle"), (int, str)):
        look["linestyle"] = _R_DASHES.get(_R_DASH_NAMES.get(dash, dash), dash)  # type: ignore[arg-type]
    if "cex" in options:
        look["markersize"] = 4.5 * positive_number("cex", options["cex"])
    if "pch" in options and not isinstance(options["pch"], str):
        symbol = whole_number("pch", options["pch"], 0, len(_R_SYMBOLS) - 1)
        look |= {"marker": _R_SYMBOLS[symbol], "markeredgewidth": 0.8, "fillstyle": "none" if symbol < 15 else "full"}
    try:
        Line2D([], [], **look)
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"{listing(options)} cannot be drawn: {error}") from None
    return look


def symbol_look(col: Any, pch: Any, cex: Any) -> dict[str, Any]:
    """Return the properties of points that those of R's options which were given ask for."""
    return read_look({name: value for name, value in (("col", col), ("pch", pch), ("cex", cex)) if value is not None})


def read_fill(options: Mapping[str, Any]) -> dict[str, Any]:
    """Turn R's `col` and `border` into the properties of a bar."""
    refuse_unknown(options, ["col", "border", "alpha"])
    names = {"col": "color", "border": "edgecolor"}
    colours = {names[name]: read_look({"col": value})["color"] for name, value in options.items() if name in names}
    return colours | ({"alpha": options.get("alpha", 1.0)} if options.keys() - {"border"} else {})


def _limits(name: str, given: Any) -> tuple[float, float]:
    try:
        low, high = map(float, given)
    except (TypeError, ValueError):
        low = high = np.nan
    if not np.isfinite(high - low) or low == high:
        raise ArgumentError(f"'{name}' must be two different finite numbers, not {given!r}")
    return low, high
