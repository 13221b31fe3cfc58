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
    offset: Floats | float  # 0 if there is none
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

    def with_offset(self, predictor: Floats) -> Floats:
        return predictor + self.offset if isinstance(self.offset, np.ndarray) else predictor

    def residuals(self, predictor: Floats) -> Floats:
        """Return minus the derivative for each row; `predictor` lacks the offset, and may have a leading axis."""
        return self.weights * (self.y - self.mean(self.with_offset(predictor)))

    def evaluate(self, predictor: Floats) -> tuple[Floats, Floats]:
        """Return the loss and the means, for a `predictor` as in `residuals`."""
        mean = self.with_offset(predictor)
        return np.square(self.y - mean).dot(self.weights) / 2, mean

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
        return _expit_in_place(predictor.clip(-_LARGEST_EXPONENT, np.inf))

    @staticmethod
    def has_levelled(explained: list[float], least_gain: float) -> bool:
        return explained[-1] - explained[-2] < least_gain

    def evaluate(self, predictor: Floats) -> tuple[Floats, Floats]:
        predictor = self.with_offset(predictor)
        floored = predictor.clip(-_LARGEST_EXPONENT, np.inf)
        losses = floored - self.y * predictor
        mean = _expit_in_place(floored)
        losses -= np.log(mean)
        return losses.dot(self.weights), mean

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
        return np.exp(predictor.clip(-np.inf, _LARGEST_EXPONENT))

    @staticmethod
    def has_levelled(explained: list[float], least_gain: float) -> bool:
        return explained[-1] - explained[max(0, len(explained) - 5)] < 10 * least_gain * explained[-1]

    def evaluate(self, predictor: Floats) -> tuple[Floats, Floats]:
        predictor = self.with_offset(predictor)
        mean = self.mean(predictor)
        return (mean - self.y * predictor).dot(self.weights), mean

    def curvatures(self, mean: Floats) -> Floats:
        return self.weights * mean

    def saturated(self) -> float:
        return float(self.weights @ (self.y - x_log_x(self.y)))

    def starting_intercept(self) -> float:
        return float(np.log(self.weights @ self.y / (self.weights * self.mean(np.asarray(self.offset))).sum()))


LOSSES: dict[str, type[Loss]] = {"gaussian": Loss, "binomial": Logistic, "poisson": LogLinear}


def _expit_in_place(values: Floats) -> Floats:
    """Several times as fast as SciPy's, which does not use the processor's vectors."""
    np.exp(np.negative(values, out=values), out=values)
    values += 1
    return np.divide(1, values, out=values)


def x_log_x(x: Floats) -> Floats:
    return x * np.log(x + (x == 0))
