"""The AIC, or Mallows' Cp, by which neighbouring models are compared."""

from __future__ import annotations

import math
import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, warn
from npformula.core.arrays import Floats
from npformula.fits.linear import Linear
from npformula.fits.parametric import Parametric
from npformula.inference.checks import has_shape, is_linear_model, read_test


@dataclass(frozen=True)
class Criterion:
    """How models are scored and tested. A `scale` of zero is to be estimated."""

    k: float
    scale: float
    test: str | None
    follows_mass: bool  # MASS heads its columns differently, and estimates theta afresh for each model

    @classmethod
    def read(cls, fit: Parametric, k: Any, scale: Any, test: Any = None, *, follows_mass: bool = False) -> Criterion:
        for name, value in (("k", k), ("scale", scale or 0)):
            if not (isinstance(value, numbers.Real) and 0 <= float(value) < math.inf):
                raise ArgumentError(f"'{name}' must be a number that is not negative, not {value!r}")
        tests = ["Chisq", "LRT"]
        if isinstance(fit, Linear) and not (follows_mass and has_shape(fit)):
            tests += ["F"] if fit.family is None else ["F", "Rao"]
        elif scale:
            raise fit.not_applicable("scale=")
        criterion = cls(float(k), float(scale or 0), read_test(test, None, tests), follows_mass)
        family = fit.family.name if isinstance(fit, Linear) and fit.family else None
        if criterion.test == "F" and family in ("binomial", "poisson"):
            warn(f"F test assumes 'quasi{family}' family")
        return criterion

    def refits_shape(self, fit: Parametric) -> bool:
        """Whether each model has its own theta, so that minus twice its log-likelihood stands for its deviance."""
        return self.follows_mass and has_shape(fit)

    def deviance(self, fit: Parametric) -> float:
        return -2 * fit.maximum_log_likelihood() if self.refits_shape(fit) else fit.deviance()

    def name(self, fit: Parametric) -> str:
        return "Cp" if self.scale and is_linear_model(fit) else "AIC"

    def value(self, fit: Parametric) -> float:
        """Return R's ``extractAIC``, which for a linear model leaves out the likelihood's constant."""
        if is_linear_model(fit):
            misfit = float(self.misfit(fit, np.array(fit.deviance())))
        else:
            counts_dispersion = isinstance(fit, Linear) and fit.family and fit.family.likelihood_has_dispersion
            misfit = -2 * fit.maximum_log_likelihood() + 2 * bool(counts_dispersion)
        return misfit + self.k * fit.rank

    def misfit(self, fit: Parametric, deviances: Floats) -> Floats:
        """Return minus twice the log-likelihood, up to a constant, of models near `fit` that have these deviances."""
        if not isinstance(fit, Linear) or self.refits_shape(fit):
            return deviances
        with np.errstate(all="ignore"):
            if fit.family is not None and fit.family.name != "gaussian":
                return deviances / (self.scale or fit.dispersion)
            count = fit.nobs()
            return deviances / self.scale - count if self.scale else count * np.log(deviances / count)
