"""The losses of the elastic net's families, each with its canonical link."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from npformula.core.arrays import Floats, Integers

_LARGEST_EXPONENT = 250.0
_FACTORS = 16  # in a product whose logarithm is taken
_TAME = 700 / _FACTORS  # log odds from which such a product cannot overflow
_FEW_LOGARITHMS = 2000


@dataclass(frozen=True, repr=False, eq=False)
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
    def into_mean(predictor: Floats) -> Floats:
        """As `mean`, but in place, and with no guard against overflow."""
        return predictor

    @staticmethod
    def has_levelled(explained: list[float], least_gain: float) -> bool:
        """Whether the shares of deviance explained so far end a default path. R has a rule for each family."""
        return explained[-1] - explained[-2] < least_gain * explained[-1]

    def take(self, rows: slice | Integers) -> Loss:
        """Return the share of the loss that some rows bear."""
        offset = self.offset[rows] if isinstance(self.offset, np.ndarray) else self.offset
        return type(self)(self.y[rows], self.weights[rows], offset)

    def in_precision(self, kind: type[np.floating[Any]]) -> Loss:
        offset = self.offset.astype(kind, copy=False) if isinstance(self.offset, np.ndarray) else self.offset
        return type(self)(self.y.astype(kind, copy=False), self.weights.astype(kind, copy=False), offset)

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
        return Logistic.into_mean(np.maximum(predictor, -_LARGEST_EXPONENT))

    @staticmethod
    def into_mean(predictor: Floats) -> Floats:
        return np.divide(1, _inverse_expit(predictor, out=predictor), out=predictor)

    @staticmethod
    def has_levelled(explained: list[float], least_gain: float) -> bool:
        return explained[-1] - explained[-2] < least_gain

    def evaluate(self, predictor: Floats) -> tuple[Floats, Floats]:
        predictor = self.with_offset(predictor)
        if predictor.min() > -_TAME:
            inverses = _inverse_expit(predictor)
            is_long = predictor.size > _FEW_LOGARITHMS and self._is_even
            logs = self.weights[0] * _sum_of_logs(inverses) if is_long else np.log(inverses) @ self.weights
            value = predictor @ self._failures + logs
        else:
            floored = np.maximum(predictor, -_LARGEST_EXPONENT)
            inverses = _inverse_expit(floored)
            value = (floored - self.y * predictor + np.log(inverses)).dot(self.weights)
        return value, np.divide(1, inverses, out=inverses)

    @cached_property
    def _is_even(self) -> bool:
        return bool((self.weights == self.weights[0]).all())

    @cached_property
    def _failures(self) -> Floats:
        return self.weights * (1 - self.y)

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
        return LogLinear.into_mean(np.minimum(predictor, _LARGEST_EXPONENT))

    @staticmethod
    def into_mean(predictor: Floats) -> Floats:
        return np.exp(predictor, out=predictor)

    @staticmethod
    def has_levelled(explained: list[float], least_gain: float) -> bool:
        return explained[-1] - explained[-5:][0] < 10 * least_gain * explained[-1]

    def evaluate(self, predictor: Floats) -> tuple[Floats, Floats]:
        predictor = self.with_offset(predictor)
        mean = self.mean(predictor)
        return mean.dot(self.weights) - predictor.dot(self._counts), mean

    @cached_property
    def _counts(self) -> Floats:
        return self.weights * self.y

    def curvatures(self, mean: Floats) -> Floats:
        return self.weights * mean

    def saturated(self) -> float:
        return float(self.weights @ (self.y - x_log_x(self.y)))

    def starting_intercept(self) -> float:
        return float(np.log(self.weights @ self.y / (self.weights * self.mean(np.atleast_1d(self.offset))).sum()))


LOSSES: dict[str, type[Loss]] = {"gaussian": Loss, "binomial": Logistic, "poisson": LogLinear}


def _inverse_expit(predictor: Floats, out: Floats | None = None) -> Floats:
    """Return ``1 + exp(-predictor)``. SciPy's expit is slower, as it does not use the processor's vectors."""
    values = np.negative(predictor, out=out)
    np.exp(values, out=values)
    values += 1
    return values


def _sum_of_logs(values: Floats) -> Floats:
    """Sum along the last axis. Products cost far less than logarithms."""
    spare = values.shape[-1] % _FACTORS
    products = values[..., spare:].reshape(*values.shape[:-1], _FACTORS, -1).prod(axis=-2)
    return np.log(products).sum(axis=-1) + np.log(values[..., :spare].prod(axis=-1))


def x_log_x(x: Floats) -> Floats:
    return x * np.log(x + (x == 0))
