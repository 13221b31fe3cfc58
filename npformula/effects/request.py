"""Reading the options that all the effect functions share."""

from __future__ import annotations

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, choose, flag, listing, positive_number, warn
from npformula.effects.categorical import CategoricalEffect
from npformula.effects.grid import Grids
from npformula.effects.predicted import PredictedEffect, PredictedProbabilities
from npformula.effects.predictors import Focus, focus_on
from npformula.effects.results import (
    GridEffect,
    LatentEffect,
    LinearEffect,
    MeanEffect,
    Transformation,
    Uncertainty,
    reach,
)
from npformula.fits.fit import Fit
from npformula.fits.linear import Linear
from npformula.fits.parametric import Parametric
from npformula.graphics.settings import read_settings
from npformula.inference.checks import refusal, refuse_options
from npformula.inference.companion.covariance import covariance_root
from npformula.rbase.columns import read_numbers

_OPTIONS = {
    "xlevels": None,
    "fixed_predictors": None,
    "vcov_": None,
    "se": True,
    "residuals": False,
    "quantiles": (0.2, 0.4, 0.6, 0.8),
    "x_var": None,
    "transformation": None,
    "latent": False,
}
_FIXED = {"given_values": "default", "typical": None, "apply_typical_to_factors": False, "offset": None}
_OLDER = ("given_values", "typical", "offset", "confint", "confidence_level", "partial_residuals")


class Request:
    """A fit and the options of `Effect`, checked once for any number of effects."""

    def __init__(self, fit: Any, tool: str, given: Mapping[str, Any]) -> None:
        if not isinstance(fit, Fit) or type(fit).response_at is Fit.response_at:
            raise refusal(fit, tool, "it needs a fitted model that can predict")
        self.fit: Any = fit
        options = read_settings(tool, given, _OPTIONS | dict.fromkeys(_OLDER))
        older = {name: options[name] for name in _OLDER if options[name] is not None}
        fixed = read_settings("fixed_predictors", options["fixed_predictors"], _FIXED)
        self.grids = Grids(self.fit, **fixed | {name: older[name] for name in fixed.keys() & older.keys()})
        self.predictors = self.grids.predictors
        self.latent = flag("latent", options["latent"])
        self.residuals = flag("residuals", older.get("partial_residuals", options["residuals"]))
        if not hasattr(type(fit), "zeta"):
            refuse_options(fit, latent=self.latent)
        if not isinstance(fit, Linear):
            refuse_options(fit, residuals=self.residuals, transformation=options["transformation"])
        self._x_var, self._transformation = options["x_var"], self._read_transformation(options["transformation"])
        self._xlevels = self.levels_by_name("xlevels", options["xlevels"])
        self._quantiles = read_numbers(options["quantiles"], "quantiles")
        if not ((self._quantiles >= 0) & (self._quantiles <= 1)).all():
            raise ArgumentError("'quantiles' must lie between 0 and 1")
        self._uncertainty = self._read_uncertainty(
            older.get("confint", options["se"]), older.get("confidence_level"), options["vcov_"]
        )

    def levels_by_name(self, argument: str, given: Any) -> dict[str, Any]:
        """Read a count for every predictor, or a dict of counts and values."""
        if isinstance(given, numbers.Real):
            return dict.fromkeys(self.predictors.names, given)
        if given is not None and not isinstance(given, Mapping):
            raise ArgumentError(f"'{argument}' must be a count or a dict, such as {{'age': [20, 40, 60]}}")
        return {self.predictors[name].name: wanted for name, wanted in (given or {}).items()}

    def effect(self, names: Sequence[str], leading: Focus | None = None) -> GridEffect:
        """Return the effect of some predictors; with `leading`, the predictor effect of that one, given the others."""
        x_var = leading.name if leading else self._horizontal(names)
        focal = (*([leading] if leading else []), *(self._focus(name, x_var) for name in names))
        shared = (self.grids, focal, self._uncertainty, x_var, leading is not None)
        result: GridEffect
        if isinstance(self.fit, Linear):
            result = LinearEffect(*shared, self._transformation, self.residuals)
        elif not isinstance(self.fit, Parametric):
            result = PredictedProbabilities(*shared) if self.fit.classes else PredictedEffect(*shared)
        elif self.fit.classes is None:
            result = MeanEffect(*shared)
        else:
            result = LatentEffect(*shared) if self.latent else CategoricalEffect(*shared)
        if count := np.count_nonzero(~result.estimable):
            warn(f"{count} of the values in the {result.term} effect cannot be estimated, and are NA")
        return result

    def _horizontal(self, names: Sequence[str]) -> str | None:
        if self._x_var is not None:
            return pick_name("x_var", self._x_var, names)
        return next((name for name in names if self.residuals and not self.predictors[name].is_factor), None)

    def _focus(self, name: str, x_var: str | None) -> Focus:
        predictor = self.predictors[name]
        if self.residuals and not predictor.is_factor and predictor.known.ndim == 1:
            if name == x_var:
                return focus_on(predictor, np.linspace(predictor.known.min(), predictor.known.max(), 100))
            if name not in self._xlevels:
                return focus_on(predictor, np.quantile(predictor.known, self._quantiles))
        return focus_on(predictor, self._xlevels.get(name, 5))

    def _read_transformation(self, given: Any) -> Transformation | None:
        if given is not None:
            return read_transformation("transformation", given, "link")
        family = self.fit.family if isinstance(self.fit, Linear) else None
        if family is None or family.link.name == "identity":
            return None
        return Transformation(family.link.predictor, family.link.mean, family.link.slope)

    def _read_uncertainty(self, se: Any, level: Any, vcov_: Any) -> Uncertainty | None:
        if not isinstance(self.fit, Parametric):
            refuse_options(self.fit, se=se is not True and se, confidence_level=level, vcov_=vcov_)
            return None
        settings = read_settings("se", se, {"compute": se is not False, "level": 0.95, "type": "pointwise"})
        level = positive_number("level", settings["level"] if level is None else level, below=1)
        if not flag("compute", settings["compute"]):
            return None
        fit, dimension = self.fit, None
        if choose("type", str(settings["type"]).lower(), ["pointwise", "scheffe"]) == "scheffe":
            # As in R, the envelope of a multinomial model allows for the coefficients of one logit.
            dimension = fit.rank // (1 if fit.classes is None or hasattr(type(fit), "zeta") else len(fit.classes) - 1)
        return Uncertainty(covariance_root(fit, vcov_), level, reach(level, fit.wald_df, dimension))


def read_transformation(argument: str, given: Any, forward: str) -> Transformation:
    """Read a dict of two functions, named `forward` and "inverse"."""
    pair = read_settings(argument, given, {forward: None, "inverse": None})
    if not all(map(callable, pair.values())):
        raise ArgumentError(f"'{argument}' needs two functions, as in {{'{forward}': np.log, 'inverse': np.exp}}")
    return Transformation(pair[forward], pair["inverse"])


def pick_name(argument: str, given: Any, names: Sequence[str]) -> str:
    """Return the one of `names` that is given by name or by 0-based position."""
    if isinstance(given, numbers.Integral) and 0 <= int(given) < len(names):
        return names[int(given)]
    if not isinstance(given, str) or given not in names:
        raise ArgumentError(f"'{argument}' must be one of {listing(names)}, or its position from 0, not {given!r}")
    return given
