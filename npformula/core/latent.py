"""The latent distributions behind binary and ordinal links."""

from __future__ import annotations

import numpy as np
import scipy

from npformula.core.arrays import Floats


class Latent:
    """A continuous distribution on the whole line."""

    def cdf(self, z: Floats) -> Floats:
        raise NotImplementedError

    def survival(self, z: Floats) -> Floats:
        """Return 1 - cdf, accurate in the upper tail. This default suits symmetric distributions."""
        return self.cdf(-z)

    def between(self, lower: Floats, upper: Floats) -> Floats:
        """Return P(lower < Z <= upper), from whichever tail keeps its digits. This default suits symmetric ones."""
        sign = np.copysign(1.0, -lower)
        return sign * (self.cdf(sign * upper) - self.cdf(sign * lower))

    def interval(self, lower: Floats, upper: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the probability `between`, and the densities at its two ends over it."""
        probability = self.between(lower, upper)
        return probability, self.density(lower) / probability, self.density(upper) / probability

    def quantile(self, p: Floats) -> Floats:
        raise NotImplementedError

    def density(self, z: Floats) -> Floats:
        raise NotImplementedError

    def score(self, z: Floats) -> Floats:
        """Return the slope of the log density."""
        raise NotImplementedError


class Logistic(Latent):
    def cdf(self, z: Floats) -> Floats:
        return 1 / (1 + np.exp(np.minimum(-z, 700)))

    def interval(self, lower: Floats, upper: Floats) -> tuple[Floats, Floats, Floats]:
        sign = np.copysign(1.0, lower)
        low_odds, up_odds = _exp(sign * lower), _exp(sign * upper)
        low, up = 1 / (1 + low_odds), 1 / (1 + up_odds)
        probability = sign * (low - up)
        return probability, low_odds * low * low / probability, up_odds * up * up / probability

    def quantile(self, p: Floats) -> Floats:
        return np.log(p / (1 - p))

    def density(self, z: Floats) -> Floats:
        odds = np.exp(np.maximum(-np.abs(z), -700))
        return odds / (1 + odds) ** 2

    def score(self, z: Floats) -> Floats:
        return -np.tanh(z / 2)


class Normal(Latent):
    def cdf(self, z: Floats) -> Floats:
        return np.asarray(scipy.special.ndtr(z))

    def quantile(self, p: Floats) -> Floats:
        return np.asarray(scipy.special.ndtri(p))

    def density(self, z: Floats) -> Floats:
        return np.asarray(np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi))

    def score(self, z: Floats) -> Floats:
        return -z


class Cauchy(Latent):
    def cdf(self, z: Floats) -> Floats:
        return np.arctan2(1, -z) / np.pi

    def quantile(self, p: Floats) -> Floats:
        return np.tan(np.pi * (p - 0.5))

    def density(self, z: Floats) -> Floats:
        return 1 / (np.pi * (1 + z * z))

    def score(self, z: Floats) -> Floats:
        return -2 * z / (1 + z * z)


class GumbelMinimum(Latent):
    """The distribution of the complementary log-log link."""

    def cdf(self, z: Floats) -> Floats:
        return -np.expm1(-_exp(z))

    def survival(self, z: Floats) -> Floats:
        return np.exp(-_exp(z))

    def between(self, lower: Floats, upper: Floats) -> Floats:
        return -self.survival(lower) * np.expm1(_exp(lower) - _exp(upper))

    def quantile(self, p: Floats) -> Floats:
        return np.log(-np.log1p(-p))

    def density(self, z: Floats) -> Floats:
        return _exp(z) * self.survival(z)

    def score(self, z: Floats) -> Floats:
        return 1 - _exp(z)


class GumbelMaximum(Latent):
    """The distribution of the log-log link: the mirror image of `GumbelMinimum`."""

    _mirror = GumbelMinimum()

    def cdf(self, z: Floats) -> Floats:
        return self._mirror.survival(-z)

    def survival(self, z: Floats) -> Floats:
        return self._mirror.cdf(-z)

    def between(self, lower: Floats, upper: Floats) -> Floats:
        return self._mirror.between(-upper, -lower)

    def quantile(self, p: Floats) -> Floats:
        return -np.log(-np.log(p))

    def density(self, z: Floats) -> Floats:
        return self._mirror.density(-z)

    def score(self, z: Floats) -> Floats:
        return -self._mirror.score(-z)


def _exp(z: Floats) -> Floats:
    """Stop short of overflow, and of underflow, which is slow."""
    return np.exp(np.maximum(np.minimum(z, 700), -700))
