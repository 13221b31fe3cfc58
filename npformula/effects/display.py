"""The options of an effect plot, which R takes both in nested lists and, in its older form, one by one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, choose, positive_number, whole_number
from npformula.core.arrays import Floats
from npformula.effects.categorical import CategoricalEffect
from npformula.effects.predictors import Focus
from npformula.effects.request import pick_name, read_transformation
from npformula.effects.results import GridEffect, LinearEffect, Transformation
from npformula.graphics import legends, scales, style
from npformula.graphics.canvas import Axes, read_layout
from npformula.graphics.looks import read_look
from npformula.graphics.options import set_limits
from npformula.graphics.settings import read_settings

_AXIS = {"lab": None, "lim": None, "ticks": None, "transform": None}
_LINES = {"multiline": None, "z_var": None, "col": None, "lty": None, "lwd": None, "splines": True}
_LISTS = ("axes", "lines", "confint", "partial_residuals", "id", "lattice", "symbols")
_SINGLE = (
    "x_var",
    "z_var",
    "multiline",
    "rug",
    "type",
    "style",
    "ci_style",
    "colors",
    "lty",
    "lwd",
    "layout",
    "span",
    "key_args",
)


@dataclass(frozen=True, repr=False, eq=False)
class Axis:
    """How one axis is named, limited and labelled."""

    name: str  # "x" or "y"
    title: str
    limits: Any
    ticks: dict[str, Any]
    scale: Transformation | None  # from what the ticks say to where they stand
    rotation: float
    cex: float  # the size of the ticks' labels

    def place(self, values: Floats) -> Floats:
        return values if self.scale is None else np.asarray(self.scale.link(values), dtype=float)

    def apply(self, ax: Axes, *, has_levels: bool = False) -> None:
        if self.limits is not None:
            set_limits(ax, self.name, self.limits)
        at, count = self.ticks["at"], whole_number("n", self.ticks["n"] or (4 if self.name == "x" else 6), 1, 100)
        if not has_levels and (self.scale is not None or at is not None):
            scale = self.scale or Transformation(np.asarray, np.asarray)
            scales.label_scale(ax, self.name, scale.link, scale.inverse, at, count)
        elif not has_levels and self.ticks["n"]:
            ax.locator_params(self.name, nbins=count)
        if self.rotation:
            ax.tick_params(self.name, labelrotation=self.rotation)
        if self.cex != 1:
            ax.tick_params(self.name, labelsize=style.SMALL * positive_number("cex", self.cex))


class Display:
    """What goes where in the plot of one effect."""

    def __init__(self, effect: GridEffect, given: Mapping[str, Any]) -> None:
        self.effect, self.is_categorical = effect, isinstance(effect, CategoricalEffect)
        options = read_settings("an effect plot", given, dict.fromkeys([*_LISTS, *_SINGLE]))
        axes = read_settings("axes", options["axes"], {"x": None, "y": None, "grid": False, "alternating": False})
        x = read_settings(
            "axes x", axes["x"], {**dict.fromkeys(effect.grids.predictors.names), "rug": True, "rotate": 0, "cex": 1}
        )
        y = read_settings("axes y", axes["y"], {**_AXIS, "type": None, "style": "lines", "rotate": 0, "cex": 1})
        lines = read_settings("lines", options["lines"], _LINES)
        bands = read_settings("confint", options["confint"], {"style": None, "alpha": 0.18, "col": None})
        lattice = read_settings("lattice", options["lattice"], dict.fromkeys(["layout", "key_args", "strip"]))
        choose("alternating", axes["alternating"], [False])
        self.key = legends.read_key("key_args", _either(options["key_args"], lattice["key_args"]))
        self.strip = read_settings("strip", lattice["strip"], {"factor_names": True, "values": True, "cex": 1})
        self._symbols = read_settings(
            "symbols", options["symbols"], {"pch": "" if options["symbols"] is False else None, "cex": None}
        )
        self._band_colours = bands["col"]
        partial = {"plot": options["partial_residuals"] is not False, "smooth": True, "span": 2 / 3, "fitted": False}
        self.residuals = read_settings(
            "partial_residuals",
            options["partial_residuals"],
            partial | dict.fromkeys(["col", "pch", "cex", "smooth_col", "lty", "lwd"]),
        )
        for settings, names in ((x, ["rug"]), (y, ["type", "style"]), (lines, _LINES), (self.residuals, ["span"])):
            settings.update({name: options[name] for name in names if options.get(name) is not None})
        self.residuals["plot"] &= isinstance(effect, LinearEffect) and effect.has_residuals
        self.id, self.grid, self.rug, self.smooth = options["id"], axes["grid"], x["rug"], lines["splines"]
        self._looks = {"col": _either(options["colors"], lines["col"]), "lty": lines["lty"], "lwd": lines["lwd"]}
        if options["lines"] is False:
            self._looks["lty"] = 0

        self.is_stacked = choose("style", y["style"], ["lines", "stacked"][: 1 + self.is_categorical]) == "stacked"
        self.is_multiline = _either(lines["multiline"], effect.uncertainty is None or lines["z_var"] is not None)
        self._arrange(_either(options["x_var"], effect.x_var), lines["z_var"])
        several = self.z is not None or (self.is_categorical and self.is_multiline)
        default = "none" if several or options["confint"] is False else "auto"
        limits = _either(options["ci_style"], bands["style"], default)
        self.limits = choose("confint style", limits, ["auto", "bars", "lines", "bands", "none"])
        self.alpha = bands["alpha"]
        self.x_axis = self._horizontal(read_settings(f"axes x {self.x.name}", x[self.x.name], _AXIS), x)
        self.y_axis = self._vertical(y)
        layout = _either(options["layout"], lattice["layout"])
        # lattice, unlike car, gives the columns first.
        self.columns = read_layout(None if layout is None else np.atleast_1d(layout)[1::-1].tolist()) or self._columns()

    @property
    def class_panels(self) -> int:
        """How many panels each setting of the conditioning predictors takes."""
        apart = self.is_categorical and not (self.is_multiline or self.is_stacked)
        return len(self.effect.grids.fit.classes or ()) if apart else 1

    @property
    def count(self) -> int:
        return self.class_panels * int(np.prod([len(focus.values) for focus in self.given]))

    def look(self, series: int) -> dict[str, Any]:
        """Return the colour and line style of a series."""
        return {"color": style.colour(series)} | read_look(self._looks, series)

    def symbol(self, series: int) -> dict[str, Any]:
        """Return the look of the points that mark a series at the levels of a factor."""
        return read_look(self._symbols, series)

    def limit_colour(self, series: int) -> Any:
        """Return the colour of the confidence limits of a series."""
        return (self.look(series) | read_look({"col": self._band_colours}, series))["color"]

    def _arrange(self, x_var: Any, z_var: Any) -> None:
        """Put a covariate across the page if there is one, and the predictor with the fewest values into lines."""
        focal = self.effect.variables
        self.x = max(focal.values(), key=lambda focus: (not focus.is_factor, len(focus.values)))
        if x_var is not None:
            self.x = focal[pick_name("x_var", x_var, list(focal))]
        rest = [focus for focus in focal.values() if focus is not self.x]
        self.z: Focus | None = None
        if self.is_multiline and rest and not self.is_categorical:
            self.z = min(rest, key=lambda focus: len(focus.values))
            if z_var is not None:
                self.z = focal[pick_name("z_var", z_var, list(focal))]
        if z_var is not None and (self.z is None or self.z is self.x):
            raise ArgumentError(
                "'z_var' needs a multiline plot of lm or glm, and a predictor besides the horizontal one"
            )
        self.given: Sequence[Focus] = [focus for focus in rest if focus is not self.z]

    def _columns(self) -> int:
        first = len(self.given[0].values) if self.given else self.class_panels
        return first if first <= 5 or (first <= 8 and first < self.count) else 3 if first in (6, 9) else 4

    def _horizontal(self, settings: dict[str, Any], labels: dict[str, Any]) -> Axis:
        transform = None if self.x.is_factor else settings["transform"]
        scale = transform and read_transformation("transform", transform, "trans")
        limits = (
            settings["lim"] if scale is None or settings["lim"] is None else scale.link(np.asarray(settings["lim"]))
        )
        return Axis(
            "x", _either(settings["lab"], self.x.name), limits, _ticks(settings), scale, labels["rotate"], labels["cex"]
        )

    def _vertical(self, settings: dict[str, Any]) -> Axis:
        """Settle `scale`, that of the values taken from the effect, and `lift`, which is applied to them."""
        effect, title, scale, transform = self.effect, self.effect.response, None, settings["transform"]
        self.lift: Any = np.asarray
        if isinstance(effect, LinearEffect):
            self.scale, kind = "link", choose("type", settings["type"] or "rescale", ["rescale", "response", "link"])
            pair = effect.transformation
            if callable(transform):
                self.lift = transform
            elif (pair := read_transformation("transform", transform, "trans") if transform else pair) is not None:
                self.lift, scale = (
                    pair.inverse if kind == "response" else self.lift,
                    pair if kind == "rescale" else None,
                )
                title = (
                    f"{title} (link scale)" if kind == "link" and getattr(effect.grids.fit, "family", None) else title
                )
            title = f"{title} (latent)" if hasattr(effect, "thresholds") else title
        else:
            if transform is not None:
                raise ArgumentError("'transform' does not apply to the probabilities of several classes")
            kinds = effect.scales[:1] if self.is_stacked else effect.scales
            self.scale = choose("type", settings["type"] or "probability", kinds)
            title = f"{title} ({self.scale.removesuffix('s')})"
        return Axis(
            "y",
            _either(settings["lab"], title),
            settings["lim"],
            _ticks(settings),
            scale,
            settings["rotate"],
            settings["cex"],
        )


def _ticks(settings: Mapping[str, Any]) -> dict[str, Any]:
    return read_settings("ticks", settings["ticks"], {"at": None, "n": None})


def _either(*choices: Any) -> Any:
    return next((choice for choice in choices if choice is not None), None)
