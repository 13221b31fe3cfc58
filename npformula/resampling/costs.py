"""The cost of a set of predictions."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, choose
from npformula.core.arrays import Floats, weighted_mean
from npformula.fits.fit import Fit
from npformula.resampling.outcomes import as_shares, is_binary

Loss = Callable[[Floats, Floats], Floats]


def squared_errors(observed: Floats, predicted: Floats) -> Floats:
    return _by_row(np.square(observed - predicted))


def absolute_errors(observed: Floats, predicted: Floats) -> Floats:
    return _by_row(np.abs(observed - predicted))


def misclassifications(observed: Floats, predicted: Floats) -> Floats:
    """Return the chance that each row's most probable class is wrong, ties being settled at random."""
    observed, predicted = as_shares(observed).T, as_shares(predicted).T
    top = predicted == predicted.max(axis=0)
    with np.errstate(invalid="ignore"):
        return np.asarray(observed.sum(axis=0) - (observed * top).sum(axis=0) / top.sum(axis=0))


def log_losses(observed: Floats, predicted: Floats) -> Floats:
    return -_by_row(as_shares(observed) * np.log(np.maximum(as_shares(predicted), np.finfo(float).eps)))


def _by_row(values: Floats) -> Floats:
    return values if values.ndim == 1 else values.sum(axis=1)


_NAMED: dict[str, tuple[str, Loss]] = {
    "mse": ("Mean squared error", squared_errors),
    "mae": ("Mean absolute error", absolute_errors),
    "error_rate": ("Error rate", misclassifications),
    "log_loss": ("Log loss", log_losses),
}


@dataclass(frozen=True, repr=False, eq=False)
class Cost:
    """The mean of a `loss` for each row, or else the user's `function` of all the rows."""

    title: str
    loss: Loss | None
    function: Callable[[Floats, Floats], float] | None = None

    @classmethod
    def read(cls, cost: Any, fit: Fit) -> Cost:
        """Take a name or a function; for None, the error rate if there are classes, and else the squared error."""
        if cost is None:
            cost = "mse" if fit.classes is None else "error_rate"
        if callable(cost) and not str(getattr(cost, "__module__", "")).startswith("npformula."):
            return cls("Cost", None, cost)
        try:
            name = choose("cost", getattr(cost, "__name__", cost), _NAMED)
        except ArgumentError as error:
            raise ArgumentError(f"{error}; or else a function of the observed and the predicted responses") from None
        if name in ("error_rate", "log_loss") and fit.classes is None and not is_binary(fit):
            raise fit.not_applicable(f"cost='{name}'", "it predicts numbers, not classes")
        return cls(*_NAMED[name])

    def of(self, observed: Floats, predicted: Floats, weights: Floats | None) -> float:
        if self.loss is not None:
            return weighted_mean(self.loss(observed, predicted), weights) if weights is None or weights.any() else 0.0
        assert self.function is not None
        value: Any = self.function(observed.copy(), predicted.copy())
        value = value.item() if isinstance(value, (np.ndarray, np.generic)) and value.size == 1 else value
        if not isinstance(value, numbers.Real):
            raise ArgumentError(f"'cost' must return one number, such as a mean, not a {type(value).__name__}")
        return float(value)
