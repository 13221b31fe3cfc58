"""The generics that read a fit."""

from __future__ import annotations

from typing import Any

import pandas as pd

from npformula.core.families import Gaussian
from npformula.descriptive.summaries import summarise
from npformula.fits.dispatch import call_method, has_method
from npformula.rbase.containers import Table

__all__ = [
    "AIC",
    "BIC",
    "as_data_frame",
    "case_names",
    "coef",
    "coefficients",
    "deviance",
    "df_residual",
    "family",
    "fitted",
    "fitted_values",
    "formula",
    "log_lik",
    "nobs",
    "predict",
    "resid",
    "residuals",
    "sigma",
    "summary",
    "update",
    "variable_names",
    "vcov",
    "weights",
]


def summary(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the summary of a fit, or of a frame, vector, factor or contingency table, which prints as R's does.

    Parameters
    ----------
    maxsum : for data, the most entries to give a factor (100; in a frame, 7).
    digits : for data, significant digits.
    quantile_type : for data, the `type` of `quantile`.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> round(summary(fit).r_squared, 4)
    0.6511
    >>> summary(data("cars")["dist"])
       Min. 1st Qu.  Median    Mean 3rd Qu.    Max.
       2.00   26.00   36.00   42.98   56.00  120.00
    """
    if has_method(fit, "summary"):
        return call_method("summary", fit, args, options)
    return summarise(fit, *args, **options)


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


def sigma(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the residual standard deviation; for `glm`, the root of the dispersion, as R's ``sigma`` does.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> round(sigma(fit), 3)
    15.38
    """
    return call_method("sigma", fit, args, options)


def weights(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the prior weights or, for `glm` with ``type="working"``, those of the last iteration.

    Examples
    --------
    >>> weights(lm("dist ~ speed", data("cars"), weights="1 / speed")).head(3)
            1         2         3
    0.2500000 0.2500000 0.1428571
    """
    return call_method("weights", fit, args, options)


def case_names(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the labels of the rows that have weight, as R's ``case.names`` does.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> case_names(fit)[:3]
    ['1', '2', '3']
    """
    return call_method("case_names", fit, args, options)


def variable_names(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the names of the parameters that are not aliased, as R's ``variable.names`` does.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> variable_names(fit)
    ['(Intercept)', 'speed']
    """
    return call_method("variable_names", fit, args, options)


def family(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the family and link of a linear or generalised linear model.

    Examples
    --------
    >>> family(glm("am ~ wt", data("mtcars"), family=binomial)).name
    'binomial'
    """
    return call_method("family", fit, args, options) or Gaussian.with_link("identity")


# R's other names for these.
coefficients, fitted_values, resid = coef, fitted, residuals


def as_data_frame(x: Any, /, *args: Any, **options: Any) -> Any:
    """Return an effect, a table of tests or another result as a plain frame, as R's ``as.data.frame`` does.

    For an effect in `lm` or `glm`, ``type="link"`` keeps to the scale of the linear predictor.

    Examples
    --------
    >>> as_data_frame(Effect("speed", lm("dist ~ speed", data("cars")), xlevels={"speed": [10, 20]}))
      speed      fit       se    lower    upper
    1    10 21.74499 3.124921 15.46192 28.02807
    2    20 61.06908 2.895501 55.24729 66.89088
    """
    if isinstance(x, (pd.DataFrame, pd.Series)) and not (hasattr(type(x), "as_data_frame") or args or options):
        return Table(x if x.ndim == 2 or x.name is not None else x.rename("x"), copy=True)
    return call_method("as_data_frame", x, args, options)
