"""The generics that measure collinearity and the influence of rows."""

from __future__ import annotations

from typing import Any

from npformula.fits.dispatch import call_method

__all__ = [
    "cooks_distance",
    "covratio",
    "dfbeta",
    "dfbetas",
    "dffits",
    "hatvalues",
    "influence",
    "influence_measures",
    "rstandard",
    "rstudent",
    "vif",
    "weighted_residuals",
]


def vif(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return variance inflation factors, as car's ``vif`` does; generalised ones if a term has several coefficients.

    Parameters
    ----------
    type : ``"terms"``, or ``"predictor"`` to take each predictor together with those that it interacts with.

    Examples
    --------
    >>> vif(lm("prestige ~ income + education + type", data("Duncan")))
                  GVIF Df GVIF^(1/(2*Df))
    income    2.209178  1        1.486330
    education 5.297584  1        2.301648
    type      5.098592  2        1.502666
    """
    return call_method("vif", fit, args, options)


def hatvalues(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the leverages, the diagonal of the hat matrix, as R's ``hatvalues`` does.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> hatvalues(fit).head(3)
             1          2          3
    0.11486131 0.11486131 0.07150365
    """
    return call_method("hatvalues", fit, args, options)


def rstandard(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the residuals over their standard errors, as R's ``rstandard`` does.

    Parameters
    ----------
    type : for `lm`, ``"sd.1"``, or ``"predictive"`` for the leave-one-out errors; for `glm`, ``"deviance"`` or
        ``"pearson"``.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> rstandard(fit).head(3)
             1          2          3
     0.2660415  0.8189327 -0.4013462
    """
    return call_method("rstandard", fit, args, options)


def rstudent(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the residuals, each over a standard error that leaves its own row out, as R's ``rstudent`` does.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> rstudent(fit).head(3)
             1          2          3
     0.2634500  0.8160784 -0.3978115
    """
    return call_method("rstudent", fit, args, options)


def cooks_distance(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return how far each row moves the coefficients as a whole, as R's ``cooks.distance`` does.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> cooks_distance(fit).head(3)
              1           2           3
    0.004592312 0.043513991 0.006202350
    """
    return call_method("cooks_distance", fit, args, options)


def dffits(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return how far each row moves its own fitted value, in standard errors, as R's ``dffits`` does.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> dffits(fit).head(3)
              1           2           3
     0.09490289  0.29397684 -0.11039550
    """
    return call_method("dffits", fit, args, options)


def dfbeta(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the coefficients less what they would be without each row, as R's ``dfbeta`` does.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> dfbeta(fit).head(3)
      (Intercept)       speed
    1   0.6442855 -0.03618868
    2   1.9832484 -0.11139649
    3  -0.7329737  0.03927647
    """
    return call_method("dfbeta", fit, args, options)


def dfbetas(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return `dfbeta` in standard errors, as R's ``dfbetas`` does.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> dfbetas(fit).head(3)
      (Intercept)       speed
    1  0.09440188 -0.08624563
    2  0.29242487 -0.26715961
    3 -0.10749794  0.09369281
    """
    return call_method("dfbetas", fit, args, options)


def covratio(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return how leaving out each row would scale the determinant of `vcov`, as R's ``covratio`` does.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> covratio(fit).head(3)
           1        2        3
    1.174881 1.145655 1.115801
    """
    return call_method("covratio", fit, args, options)


def weighted_residuals(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the residuals times the roots of the weights, as R's ``weighted.residuals`` does.

    Rows of zero weight are left out, unless ``drop0=False``.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> weighted_residuals(fit).head(3)
            1         2         3
     3.849460 11.849460 -5.947766
    """
    return call_method("weighted_residuals", fit, args, options)


def influence(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return `hat`, `coefficients` (unless ``do_coef=False``), `sigma` and residuals, as R's ``influence`` does.

    It also stands for ``lm.influence``.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> influence(fit).sigma.head(3)
           1        2        3
    15.53088 15.43338 15.51624
    """
    return call_method("influence", fit, args, options)


def influence_measures(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return every deletion diagnostic in one table, as R's ``influence.measures`` does.

    The result has the measures, `infmat`, their marks, `is_inf`, and a `summary` of the marked rows.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> influence_measures(fit).summary()
    Potentially influential observations of
             lm(formula = dist ~ speed, data = data) :
    <BLANKLINE>
       dfb.1_ dfb.sped dffit   cov.r   cook.d hat
    1   0.09  -0.09     0.09    1.17_*  0.00   0.11
    2   0.29  -0.27     0.29    1.15_*  0.04   0.11
    23  0.25  -0.12     0.45    0.75_*  0.09   0.02
    49 -0.58   0.77     0.90_*  0.76_*  0.34   0.07
    50 -0.06   0.08     0.09    1.14_*  0.00   0.09
    """
    return call_method("influence_measures", fit, args, options)
