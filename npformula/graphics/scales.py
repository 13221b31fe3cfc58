"""Axes that are drawn on one scale and labelled on another, such as logits labelled as probabilities."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from npformula.conditions import choose
from npformula.core.arrays import Floats
from npformula.graphics.canvas import Axes
from npformula.printing.numbers import format_general, signif

Function = Callable[[Floats], Floats]
_DAY = 86_400.0


def label_scale(ax: Axes, axis: str, to_page: Function, from_page: Function, at: Any = None, count: int = 6) -> None:
    """Put ticks at round values, or at the values `at`, each placed by `to_page`. Call it once the limits are set."""
    limits = np.array(getattr(ax, f"get_{axis}lim")())
    values = _round_ticks(np.sort(limits), to_page, from_page, count) if at is None else np.asarray(at, dtype=float)
    places = np.asarray(to_page(values), dtype=float)
    shown = (places >= limits.min()) & (places <= limits.max())
    labels = [format_general(value, 12).replace("-", "\N{MINUS SIGN}") for value in values[shown].tolist()]
    getattr(ax, f"set_{axis}ticks")(places[shown], labels)


def set_logarithmic(ax: Axes, axis: str) -> None:
    """Make an axis logarithmic, with its ticks written out in full."""
    from matplotlib.ticker import FuncFormatter, NullLocator

    getattr(ax, f"set_{axis}scale")("log")
    low, high = np.log10(np.sort(getattr(ax, f"get_{axis}lim")()))
    if high - low < 4:
        ticks = getattr(ax, f"{axis}axis")
        ticks.set_ticks(_round_ticks(np.array([low, high]), np.log10, lambda power: 10**power, 5))
        ticks.set_major_formatter(FuncFormatter(lambda value, _: format_general(value, 12)))
        ticks.set_minor_locator(NullLocator())
        getattr(ax, f"set_{axis}lim")(10**low, 10**high)


def exponentiate(ax: Axes, axis: str) -> None:
    """Turn what was drawn from common logarithms into the values themselves, for an axis that is to be logarithmic."""
    column = "xy".index(axis)

    def raised(places: Any) -> Floats:
        places = np.array(places, dtype=float)
        places[..., column] = 10 ** places[..., column]
        return places

    limits = 10 ** np.array(getattr(ax, f"get_{axis}lim")())
    for panel in getattr(ax, f"get_shared_{axis}_axes")().get_siblings(ax):
        if panel is ax or panel in ax.child_axes:
            for line in panel.lines:
                line.set_data(raised(line.get_xydata()).T)
            for path in (path for band in panel.collections for path in band.get_paths()):
                path.vertices = raised(path.vertices)
            for polygon in panel.patches:
                polygon.set_xy(raised(polygon.get_xy()))
            for label in panel.texts:
                label.xy = tuple(raised(label.xy))
    getattr(ax, f"set_{axis}lim")(limits)
    set_logarithmic(ax, axis)


def read_log(given: Any) -> str:
    """Read R's ``log=``: the names of the axes that are logarithmic."""
    return choose("log", given, ["", "x", "y", "xy", "yx"])


def label_dates(ax: Axes, axis: str, count: int = 6) -> None:
    """Label an axis of seconds since 1970 with dates. Call it once the limits are set."""
    import matplotlib.dates

    dates: Any = matplotlib.dates
    limits = np.sort(getattr(ax, f"get_{axis}lim")())
    epoch, locator = dates.date2num(np.datetime64(0, "s")), dates.AutoDateLocator(minticks=3)
    days = np.asarray(locator.tick_values(*dates.num2date(limits / _DAY + epoch)))
    days = days[((days - epoch) * _DAY >= limits[0]) & ((days - epoch) * _DAY <= limits[1])]
    days = days[:: max(1, -(-len(days) // count))]
    whole_days = (days % 1 == 0).all()
    labels = [day.strftime("%Y-%m-%d" if whole_days else "%Y-%m-%d\n%H:%M:%S") for day in dates.num2date(days)]
    for ending in ("-01", "-01"):
        labels = [label.removesuffix(ending) for label in labels] if all(x.endswith(ending) for x in labels) else labels
    getattr(ax, f"set_{axis}ticks")((days - epoch) * _DAY, labels)


def round_numbers(low: float, high: float, count: int) -> Floats:
    """Return about `count` evenly spaced round numbers that span an interval."""
    from matplotlib.ticker import MaxNLocator

    return np.asarray(MaxNLocator(count, steps=[1, 2, 5, 10]).tick_values(low, high))


def _round_ticks(limits: Floats, to_page: Function, from_page: Function, count: int) -> Floats:
    """Return even steps of the labelled scale if they spread well over the page, and else the roundest that do."""
    length = limits[1] - limits[0]
    targets = np.linspace(limits[0], limits[1], 2 * count + 1)[1::2]
    values, ends = from_page(targets), from_page(limits)
    if np.isfinite(ends).all():
        even = signif(round_numbers(ends.min(), ends.max(), count), 12)
        places = to_page(even)
        places = np.sort(places[(places >= limits[0]) & (places <= limits[1])])
        gaps = np.diff([limits[0], *places, limits[1]]) / length
        if len(places) > 2 and gaps[1:-1].min() > 0.09 and gaps.max() < 0.36:
            return even
    chosen = values.copy()
    # From the most digits to the fewest, so that the roundest value that lies near enough is kept.
    candidates = [signif(values, digits) for digits in range(12, 0, -1)]
    powers = 10.0 ** np.floor(np.log10(np.abs(values)))
    candidates += [np.sign(values) * powers * step for step in (2, 5, 1, 10)]
    for rounded in candidates:
        near = np.abs(to_page(rounded) - targets) < 0.3 * length / count
        chosen[near] = rounded[near]
    return np.unique(chosen[np.isfinite(chosen)])
