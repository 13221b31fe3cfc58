"""The options that every plot takes."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from npformula.conditions import ArgumentError
from npformula.graphics.canvas import Axes, set_heading, set_titles, shown_once
from npformula.graphics.looks import PEN_OPTIONS, Pens
from npformula.graphics.settings import refuse_unknown
from npformula.graphics.style import FAINT

SHARED = ("main", "xlab", "ylab", "xlim", "ylim", "grid")


class Drawn(NamedTuple):
    """Panels, and what R returns beside them. It becomes the `result` of the figure or axes, or stands alone."""

    panels: list[Axes]
    result: Any


def plot_function(draw: Callable[..., Any]) -> Callable[..., Any]:
    """Give a plot R's `main`, `xlab`, `ylab`, `xlim`, `ylim` and `grid`, and refuse options that it does not have.

    `draw` returns its axes, a list of them, or a `Drawn`. The caller gets the axes if there is one panel, and otherwise
    the figure. If `draw` has a parameter called `pens`, the caller's `col`, `pch` and the like arrive in that.
    """
    signature = inspect.signature(draw)
    own = dict(signature.parameters)
    pen_names = [name for name in PEN_OPTIONS if name not in own] if own.pop("pens", None) else []
    is_open = any(parameter.kind is parameter.VAR_KEYWORD for parameter in own.values())

    @functools.wraps(draw)
    def plot(*args: Any, **options: Any) -> Any:
        shared = {name: options.pop(name) for name in SHARED if name in options and name not in own}
        if not is_open:
            refuse_unknown(options, [*own, *pen_names, *SHARED])
        if pen_names:
            options["pens"] = Pens.of(**{name: options.pop(name, None) for name in pen_names})
        with np.errstate(all="ignore"):
            panels = draw(*args, **options)
        if not isinstance(panels, Drawn):
            return finish(panels if isinstance(panels, list) else [panels], shared)
        if not panels.panels:
            return panels.result
        returned = finish(panels.panels, shared)
        returned.result = panels.result
        return returned

    extra = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in pen_names]
    parameters = sorted([*own.values(), *extra], key=lambda parameter: parameter.kind)
    plot.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return plot


def finish(panels: Sequence[Axes], shared: Mapping[str, Any]) -> Any:
    """Apply the `SHARED` options; return the axes if there is one panel, and otherwise the figure."""
    refuse_unknown(shared, SHARED)
    if isinstance(shared.get("main"), bool):
        raise ArgumentError("'main' must be the text of the title")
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
                set_limits(ax, name[0], shared[name])
    if not alone and shared.get("main") is not None:
        set_heading(
            panels[0].figure if panels[0].figure is panels[-1].figure else panels[0].figure.figure, shared["main"]
        )
    figure = shown_once(panels[0].figure.figure)
    return panels[0] if alone else figure


def set_limits(ax: Axes, axis: str, given: Any) -> None:
    """Apply R's `xlim` or `ylim`."""
    try:
        low, high = map(float, given)
    except (TypeError, ValueError):
        low = high = np.nan
    if not np.isfinite(high - low) or low == high:
        raise ArgumentError(f"'{axis}lim' must be two different finite numbers, not {given!r}")
    if getattr(ax, f"get_{axis}scale")() == "log" and min(low, high) <= 0:
        raise ArgumentError(f"'{axis}lim' must be positive on a logarithmic axis, not {given!r}")
    getattr(ax, f"set_{axis}lim")(low, high)
