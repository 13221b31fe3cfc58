"""The generics of linear smoothers."""

from __future__ import annotations

from typing import Any

from npformula.fits.dispatch import call_method

__all__ = ["edf", "gcv", "loocv", "smoother_weights"]


def edf(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return a linear smoother's effective degrees of freedom: the trace of its smoother matrix.

    Examples
    --------
    >>> edf(lm("dist ~ speed", data("cars")))
    2.0
    """
    return call_method("edf", fit, args, options)


def gcv(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return a linear smoother's generalised cross-validation score, ``mean(residual^2) / (1 - edf / n)^2``.

    Examples
    --------
    >>> round(gcv(lm("dist ~ speed", data("cars"))), 3)
    246.387
    """
    return call_method("gcv", fit, args, options)


def loocv(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return a linear smoother's leave-one-out mean squared error, without refitting.

    Examples
    --------
    >>> round(loocv(lm("dist ~ speed", data("cars"))), 3)
    246.405
    """
    return call_method("loocv", fit, args, options)


def smoother_weights(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the weights l(x) that a linear smoother gives the responses: a row for each row of `newdata`.

    Examples
    --------
    >>> smoother_weights(lm("y ~ x", {"x": [1, 2, 3], "y": [2, 1, 5]}), {"x": [3]})
               1         2         3
    1 -0.1666667 0.3333333 0.8333333
    """
    return call_method("smoother_weights", fit, args, options)
