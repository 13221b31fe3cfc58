"""The generics that read a fit."""

from __future__ import annotations

from typing import Any

from npformula.fits.dispatch import call_method

__all__ = [
    "AIC",
    "BIC",
    "coef",
    "deviance",
    "df_residual",
    "fitted",
    "formula",
    "log_lik",
    "nobs",
    "predict",
    "residuals",
    "summary",
    "update",
    "vcov",
]


def summary(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return a fit's summary, which prints as R's does.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> round(summary(fit).r_squared, 4)
    0.6511
    """
    return call_method("summary", fit, args, options)


def coef(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the coefficients.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> coef(fit)
    (Intercept)       speed
     -17.579095    3.932409
    """
    return call_method("coef", fit, args, options)


def predict(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return predictions for the rows of `newdata`, or of the fit's own data.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> predict(fit, {"speed": [10, 20]})
           1        2
    21.74499 61.06908
    """
    return call_method("predict", fit, args, options)


def fitted(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the fitted values.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> fitted(fit).head(2)
           1        2
    -1.84946 -1.84946
    """
    return call_method("fitted", fit, args, options)


def residuals(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the residuals.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> residuals(fit).head(2)
           1        2
     3.84946 11.84946
    """
    return call_method("residuals", fit, args, options)


def vcov(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the covariance matrix of the estimates.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> vcov(fit)
                (Intercept)      speed
    (Intercept)   45.676514 -2.6588234
    speed         -2.658823  0.1726509
    """
    return call_method("vcov", fit, args, options)


def deviance(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the deviance; for a linear model, the residual sum of squares.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> round(deviance(fit))
    11354
    """
    return call_method("deviance", fit, args, options)


def log_lik(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the maximised log-likelihood.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> log_lik(fit)
    'log Lik.' -206.5784 (df=3)
    """
    return call_method("log_lik", fit, args, options)


def AIC(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return Akaike's criterion, with penalty ``k=2`` a parameter; for several fits, a table.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> round(AIC(fit), 2)
    419.16
    """
    return call_method("AIC", fit, args, options)


def BIC(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return Schwarz's criterion; for several fits, a table.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> round(BIC(fit), 2)
    424.89
    """
    return call_method("BIC", fit, args, options)


def nobs(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the number of observations.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> nobs(fit)
    50
    """
    return call_method("nobs", fit, args, options)


def df_residual(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the residual degrees of freedom.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> df_residual(fit)
    48
    """
    return call_method("df_residual", fit, args, options)


def formula(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the formula, with any dot written out.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> formula(fit)
    dist ~ speed
    """
    return call_method("formula", fit, args, options)


def update(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the model refitted with another formula, in which a dot stands for the old side, or other data or options.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> formula(update(fit, "log(.) ~ . + I(speed^2)"))
    log(dist) ~ speed + I(speed^2)
    """
    return call_method("update", fit, args, options)
