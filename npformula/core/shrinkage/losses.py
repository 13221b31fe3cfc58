"""The losses of the elastic net's families, each with its canonical link."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from npformula.core.arrays import Floats

_LARGEST_EXPONENT = 250.0


@dataclass(frozen=True)
class Loss:
    """Minus the weighted mean log-likelihood, up to a constant. This base is the gaussian's."""

    y: Floats
    weights: Floats  # they sum to 1
    offset: Floats | float
    is_quadratic: ClassVar[bool] = True

    @staticmethod
    def mean(predictor: Floats) -> Floats:
        return predictor

    @staticmethod
    def has_levelled(explained: list[float], least_gain: float) -> bool:
        """Whether the shares of deviance explained so far end a default path. R has a rule for each family."""
        return explained[-1] - explained[-2] < least_gain * explained[-1]

    def take(self, rows: slice) -> Loss:
        """Return the share of the loss that some rows bear."""
        offset = self.offset[rows] if isinstance(self.offset, np.ndarray) else self.offset
        return replace(self, y=self.y[rows], weights=self.weights[rows], offset=offset)

    def residuals(self, predictor: Floats) -> Floats:
        """Return minus the derivative for each row; `predictor` lacks the offset, and may have a leading axis."""
        return self.weights * (self.y - self.mean(predictor + self.offset))

    def evaluate(self, predictor: Floats) -> tuple[float, Floats]:
        """Return the loss and the means."""
        mean = predictor + self.offset
        return float(self.weights @ (self.y - mean) ** 2) / 2, mean

    def curvatures(self, mean: Floats) -> Floats:
        """Return the second derivative for each row."""
        return self.weights

    def saturated(self) -> float:
        """Return the loss of a perfect fit."""
        return 0.0

    def starting_intercept(self) -> float:
        return float(self.weights @ (self.y - self.offset))


class Logistic(Loss):
    is_quadratic = False

    @staticmethod
    def mean(predictor: Floats) -> Floats:
        return 1 / (1 + np.exp(np.minimum(-predictor, _LARGEST_EXPONENT)))

    @staticmethod
    def has_levelled(explained: list[float], least_gain: float) -> bool:
        return explained[-1] - explained[-2] < least_gain

    def evaluate(self, predictor: Floats) -> tuple[float, Floats]:
        predictor = predictor + self.offset
        floored = np.maximum(predictor, -_LARGEST_EXPONENT)
        odds = 1 + np.exp(-floored)
        return float(self.weights.dot(np.log(odds) + floored - self.y * predictor)), 1 / odds

    def curvatures(self, mean: Floats) -> Floats:
        return self.weights * (mean * (1 - mean) + 1e-16)

    def saturated(self) -> float:
        return -float(self.weights @ (x_log_x(self.y) + x_log_x(1 - self.y)))

    def starting_intercept(self) -> float:
        share = self.weights @ self.y
        return float(np.log(share / (1 - share)) - (self.weights * self.offset).sum())


class LogLinear(Loss):
    is_quadratic = False

    @staticmethod
    def mean(predictor: Floats) -> Floats:
        return np.exp(np.minimum(predictor, _LARGEST_EXPONENT))

    @staticmethod
    def has_levelled(explained: list[float], least_gain: float) -> bool:
        return explained[-1] - explained[max(0, len(explained) - 5)] < 10 * least_gain * explained[-1]

    def evaluate(self, predictor: Floats) -> tuple[float, Floats]:
        predictor = predictor + self.offset
        mean = self.mean(predictor)
        return float(self.weights.dot(mean - self.y * predictor)), mean

    def curvatures(self, mean: Floats) -> Floats:
        return self.weights * mean

    def saturated(self) -> float:
        return float(self.weights @ (self.y - x_log_x(self.y)))

    def starting_intercept(self) -> float:
        return float(np.log(self.weights @ self.y / (self.weights * self.mean(np.asarray(self.offset))).sum()))


LOSSES: dict[str, type[Loss]] = {"gaussian": Loss, "binomial": Logistic, "poisson": LogLinear}


def x_log_x(x: Floats) -> Floats:
    return x * np.log(x + (x == 0))
