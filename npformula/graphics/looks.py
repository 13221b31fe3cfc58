"""R's `col`, `pch`, `cex`, `bg`, `lty` and `lwd`, as the properties of matplotlib's marks."""

from __future__ import annotations

import numbers
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, listing, positive_number, whole_number
from npformula.graphics.settings import refuse_unknown

POINT_OPTIONS = ("col", "pch", "cex", "bg")
PEN_OPTIONS = (*POINT_OPTIONS, "col_lines", "lty", "lwd")
_NAMES = {"col": "color", "lwd": "linewidth", "lty": "linestyle", "pch": "marker", "cex": "markersize", "bg": "mfc"}
_DASHES: dict[Any, Any] = {0: "", 1: "-", 2: "--", 3: ":", 4: "-.", 5: (0, (8, 3)), 6: (0, (2, 2, 6, 2))}
_DASHES |= {"blank": "", "dotdash": _DASHES[4], "longdash": _DASHES[5], "twodash": _DASHES[6]}
_SYMBOLS = "so^+xDvs*Do*sxsso^Dooosd^v"  # the nearest to each of R's numbers
_SOLID_SYMBOLS = range(15, 21)
_COLOURS = ("black", "#DF536B", "#61D04F", "#2297E6", "#28E2E5", "#CD0BBC", "#F5C710", "#9E9E9E")
_BRIGHTNESS = {"1": 1.0, "2": 0.933, "3": 0.804, "4": 0.545}  # of "red1" to "red4"
_MAX_LOOKS = 2000


@dataclass(frozen=True, repr=False, eq=False)
class Pens:
    """The `PEN_OPTIONS` that a caller gave. A vector has a value for each series or, if there are none, each row."""

    given: Mapping[str, Any]

    @classmethod
    def of(cls, **options: Any) -> Pens:
        return cls({name: value for name, value in options.items() if value is not None})

    @property
    def vary(self) -> bool:
        """Whether the points differ from each other."""
        return any(is_vector(self.given.get(name)) for name in POINT_OPTIONS)

    def points(self, series: int | None = None, rows: Any = slice(None)) -> dict[str, Any]:
        """Return the options of the points of a series; or, for None, of some rows."""
        chosen = {name: self.given[name] for name in POINT_OPTIONS if name in self.given}
        if series is not None:
            return {name: recycled(value, series) for name, value in chosen.items()}
        return {name: np.asarray(value, object)[rows] if is_vector(value) else value for name, value in chosen.items()}

    def line(self, series: int | None = 0, *, as_points: bool = False, **defaults: Any) -> dict[str, Any]:
        """Return the properties of the line of a series, whose colour is `col_lines` or, if `as_points`, `col`."""
        colours = self.given.get("col_lines", self.given.get("col") if as_points else None)
        chosen = {"col": colours, "lty": self.given.get("lty"), "lwd": self.given.get("lwd")}
        return {"series": series or 0, **defaults, **read_look(chosen, series or 0)}


def is_vector(value: Any) -> bool:
    """Whether an option holds a value for each of several marks. A tuple of fractions is one colour, or dash."""
    if isinstance(value, tuple):
        return bool(value) and all(isinstance(one, (str, int)) for one in value)
    if isinstance(value, (list, range, pd.Categorical)) or np.ndim(value) > 0:
        if not len(value):
            raise ArgumentError(f"none of {listing(PEN_OPTIONS)} may be empty")
        return True
    return False


def each_look(options: Mapping[str, Any], count: int) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Split `count` points by those options that are vectors, which are recycled; yield the rows and look of each."""
    varying = {name: options[name] for name in POINT_OPTIONS if is_vector(options.get(name))}
    if not varying:
        yield slice(None), read_look(options)
        return
    table = pd.DataFrame({name: np.resize(np.asarray(value, object), count) for name, value in varying.items()})
    members = table.groupby(list(varying), sort=False).indices.values()
    if len(members) > _MAX_LOOKS:
        raise ArgumentError(f"{listing(varying)} may take {_MAX_LOOKS:,} different values, not {len(members):,}")
    for rows in members:
        yield rows, read_look({**options, **table.iloc[rows[0]]})


def read_look(options: Mapping[str, Any], position: int = 0) -> dict[str, Any]:
    """Turn R's options, and matplotlib's short names, into a line's properties. Vectors are recycled to `position`."""
    from matplotlib.cbook import normalize_kwargs
    from matplotlib.lines import Line2D

    own = {name: recycled(value, position) for name, value in options.items() if name in _NAMES and value is not None}
    look = normalize_kwargs({name: value for name, value in options.items() if name not in _NAMES}, Line2D)
    refuse_unknown(look, [*_NAMES, *(name for name in look if hasattr(Line2D, f"set_{name}"))])
    look |= normalize_kwargs({_NAMES[name]: value for name, value in own.items()}, Line2D)
    for name in {"color", "markerfacecolor"} & look.keys():
        look[name] = read_colour(look[name])
    if isinstance(dash := look.get("linestyle"), (numbers.Real, str)):
        look["linestyle"] = _DASHES.get((dash - 1) % 6 + 1 if isinstance(dash, int) and dash > 0 else dash, dash)
    if "cex" in own:
        look["markersize"] = 4.5 * positive_number("cex", own["cex"])
    if "pch" in own:
        look |= _symbol(own["pch"], look.get("markersize", 4.5), has_fill="bg" in own)
    try:
        Line2D([], [], **look)
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"{listing(options)} cannot be drawn: {error}") from None
    return look


def read_fill(options: Mapping[str, Any]) -> dict[str, Any]:
    """Turn R's `col` and `border` into the properties of a bar."""
    refuse_unknown(options, ["col", "border", "alpha"])
    names = {"col": "color", "border": "edgecolor"}
    colours = {names[name]: read_colour(value) for name, value in options.items() if name in names}
    return colours | ({"alpha": options.get("alpha", 1.0)} if options.keys() - {"border"} else {})


def read_colour(given: Any) -> Any:
    """Return matplotlib's colour for one of its own, a number in R's palette, or a name such as "gray60" or "red3"."""
    if (colour := find_colour(given)) is None:
        raise ArgumentError(
            f"a colour must be a name such as 'red', a code such as '#0072B2' or a number, not {given!r}"
        )
    return colour


def find_colour(given: Any) -> Any:
    """Return what `read_colour` does, or None for what is not a colour."""
    from matplotlib.colors import CSS4_COLORS, is_color_like, to_rgb

    if isinstance(given, numbers.Real) and 0 <= float(given) < np.inf:
        number = int(float(given))
        return _COLOURS[(number - 1) % len(_COLOURS)] if number else "none"
    if isinstance(given, str) and (parts := re.fullmatch(r"([a-z]+)(\d*)", given.replace(" ", "").lower())):
        name, digits = parts.groups()
        if name in ("gray", "grey") and digits and int(digits) <= 100:
            return (int(digits) / 100,) * 3
        if name in CSS4_COLORS and digits in _BRIGHTNESS and any(base := to_rgb(name)):
            return tuple(_BRIGHTNESS[digits] * part / max(base) for part in base)
        if name in CSS4_COLORS and not digits:
            return name
    return "none" if given == "transparent" else given if is_color_like(given) else None


def _symbol(pch: Any, size: float, *, has_fill: bool) -> dict[str, Any]:
    from matplotlib.path import Path
    from matplotlib.textpath import TextPath

    if not isinstance(pch, str):
        number = whole_number("pch", pch, 0, len(_SYMBOLS) - 1)
        is_filled = number in _SOLID_SYMBOLS or (has_fill and number > _SOLID_SYMBOLS[-1])
        return {"marker": _SYMBOLS[number], "markeredgewidth": 0.8, "fillstyle": "full" if is_filled else "none"}
    if pch[:1] in ("", " ", ".", "o", "+", "x"):
        return {"marker": pch[:1], "markeredgewidth": 0.8, "fillstyle": "none" if pch[:1] == "o" else "full"}
    letter = TextPath((0, 0), pch[0])
    return {
        "marker": Path(letter.vertices - letter.get_extents().get_points().mean(axis=0), letter.codes),
        "markersize": 1.6 * size,
    }


def recycled(value: Any, position: int) -> Any:
    """Return the value that an option has for the mark at this position."""
    if not is_vector(value):
        return value
    values = np.asarray(value, object).ravel()
    return values[position % len(values)]
