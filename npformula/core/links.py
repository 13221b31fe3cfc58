"""Link functions. Like R's, they keep means and slopes a rounding error from zero, which decides when IRLS stops."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from npformula.core import latent
from npformula.core.arrays import Floats

_EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Link:
    """The identity link, and the base of the others."""

    name: str
    limits: ClassVar[tuple[tuple[float, int], ...]] = ()  # the finite means at an infinite predictor, with its sign

    def r_code(self) -> str:
        """Return the link as it would be typed in R."""
        return f'"{self.name}"'

    def predictor(self, mean: Floats) -> Floats:
        return mean

    def mean(self, predictor: Floats) -> Floats:
        return predictor

    def slope(self, predictor: Floats) -> Floats:
        """Return the derivative of the mean with respect to the linear predictor."""
        return np.ones_like(predictor)

    def admits(self, predictor: Floats) -> bool:
        return True


class Log(Link):
    limits = ((0, -1),)

    def predictor(self, mean: Floats) -> Floats:
        return np.log(mean)

    def mean(self, predictor: Floats) -> Floats:
        return np.maximum(np.exp(predictor), _EPSILON)

    slope = mean


@dataclass(frozen=True)
class Power(Link):
    exponent: float

    def r_code(self) -> str:
        return super().r_code() if self.name in LINKS else f"power({self.exponent!r})"

    def predictor(self, mean: Floats) -> Floats:
        return mean**self.exponent

    def mean(self, predictor: Floats) -> Floats:
        return predictor ** (1 / self.exponent)

    def slope(self, predictor: Floats) -> Floats:
        return predictor ** (1 / self.exponent - 1) / self.exponent

    def admits(self, predictor: Floats) -> bool:
        in_range = predictor != 0 if self.exponent == -1 else predictor > 0
        return bool((in_range & np.isfinite(predictor)).all())


@dataclass(frozen=True)
class Quantile(Link):
    """The link that is a latent distribution's quantile function."""

    distribution: latent.Latent
    limits = ((0, -1), (1, 1))

    def predictor(self, mean: Floats) -> Floats:
        return self.distribution.quantile(mean)

    def mean(self, predictor: Floats) -> Floats:
        return np.minimum(np.maximum(self.distribution.cdf(predictor), _EPSILON), 1 - _EPSILON)

    def slope(self, predictor: Floats) -> Floats:
        return np.maximum(self.distribution.density(predictor), _EPSILON)


class Logit(Quantile):
    """Beyond 30, R takes the odds to be as extreme as rounding allows."""

    def mean(self, predictor: Floats) -> Floats:
        if _is_moderate(predictor):
            return 1 / (1 + np.exp(-predictor))
        return super().mean(_saturate(predictor))

    def slope(self, predictor: Floats) -> Floats:
        if _is_moderate(predictor):
            odds = np.exp(predictor)
            return odds / np.square(1 + odds)
        return super().slope(_saturate(predictor))


def _is_moderate(predictor: Floats) -> bool:
    return not np.count_nonzero(np.abs(predictor) > 30)


def _saturate(predictor: Floats) -> Floats:
    return np.where(np.abs(predictor) > 30, 2 * predictor, predictor)


LINKS = {
    link.name: link
    for link in (
        Link("identity"),
        Log("log"),
        Power("sqrt", 0.5),
        Power("inverse", -1),
        Power("1/mu^2", -2),
        Logit("logit", latent.Logistic()),
        Quantile("probit", latent.Normal()),
        Quantile("cauchit", latent.Cauchy()),
        Quantile("cloglog", latent.GumbelMinimum()),
    )
}
