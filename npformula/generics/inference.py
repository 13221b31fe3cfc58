"""The generics for tests, intervals and influence."""

from __future__ import annotations

from typing import Any

from npformula.fits.dispatch import call_method

__all__ = [
    "add1",
    "addterm",
    "anova",
    "confint",
    "confint_default",
    "cooks_distance",
    "covratio",
    "dfbeta",
    "dfbetas",
    "dffits",
    "drop1",
    "dropterm",
    "extract_aic",
    "hatvalues",
    "influence",
    "influence_measures",
    "rstandard",
    "rstudent",
    "step",
    "step_aic",
    "vif",
    "weighted_residuals",
]


def anova(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Test a fit's terms in turn or, given several fits, each against the one before it, as R's ``anova`` does.

    Fits that differ in their rows, response or weights are refused.

    Parameters
    ----------
    fit, args : one or more fits.
    test : for `lm` and `glm`, ``"F"``, ``"Chisq"`` (or ``"LRT"``), ``"Rao"`` or ``"Cp"``; by default F if a
        dispersion is estimated, and otherwise chi-squared. For a matrix response, ``"Pillai"``, ``"Wilks"``,
        ``"Hotelling-Lawley"`` or ``"Roy"``. False leaves the test out.
    scale, dispersion : the error variance or the dispersion, if it is known.

    Examples
    --------
    >>> fit = lm("mpg ~ wt + qsec", data("mtcars"))
    >>> anova(update(fit, ". ~ . - qsec"), fit)
    Analysis of Variance Table
    <BLANKLINE>
    Model 1: mpg ~ wt
    Model 2: mpg ~ wt + qsec
      Res.Df    RSS Df Sum of Sq      F Pr(>F)
    1     30 278.32
    2     29 195.46  1    82.858 12.293 0.0015 **
    ---
    Signif. codes:  0 ‘***’ 0.001 ‘**’ 0.01 ‘*’ 0.05 ‘.’ 0.1 ‘ ’ 1
    """
    return call_method("anova", fit, args, options)


def drop1(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Tabulate the models that lack one term, as R's ``drop1`` does.

    Parameters
    ----------
    scope : the terms to try, as a formula or a list of labels; by default, those that no interaction holds.
    test : ``"Chisq"`` (or ``"LRT"``); for `lm` and `glm` also ``"F"``; for `glm` also ``"Rao"``. By default none.
    k : the penalty for each parameter (2).
    scale : the error variance or the dispersion, if it is known. For `lm` the criterion is then Mallows' Cp.

    Examples
    --------
    >>> fit = lm("mpg ~ wt + qsec", data("mtcars"))
    >>> drop1(fit)
    Single term deletions
    <BLANKLINE>
    Model:
    mpg ~ wt + qsec
           Df Sum of Sq    RSS     AIC
    <none>              195.46  63.908
    wt      1    733.19 928.66 111.776
    qsec    1     82.86 278.32  73.217
    """
    return call_method("drop1", fit, args, options)


def add1(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Tabulate the models that have one more term, as R's ``add1`` does.

    Parameters
    ----------
    scope : the terms to try: a formula, such as ``"~ .^2"``, a wider fit, or a list of labels.
    test, k, scale : as in `drop1`.

    Examples
    --------
    >>> fit = lm("mpg ~ wt + qsec", data("mtcars"))
    >>> add1(fit, "~ .^2 + hp")
    Single term additions
    <BLANKLINE>
    Model:
    mpg ~ wt + qsec
            Df Sum of Sq    RSS    AIC
    <none>               195.46 63.908
    hp       1    9.4043 186.06 64.331
    wt:qsec  1    8.6234 186.84 64.465
    """
    return call_method("add1", fit, args, options)


def step(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Add and drop terms for as long as the AIC falls, as R's ``step`` does, and return the last model.

    The result's ``anova`` holds the steps taken; ``anova()`` still gives its table of tests.

    Parameters
    ----------
    scope : the widest model, as a formula or a fit; or a dict of the ``"lower"`` and the ``"upper"`` one.
    direction : ``"both"``, ``"backward"`` or ``"forward"``; by default both, or backward if there is no scope.
    k : the penalty for each parameter: 2, or ``np.log(n)`` for the BIC.
    trace : 0 prints nothing.
    steps : the most steps to take (1000).
    keep : a function of each fit and its AIC, whose results are listed in the result's ``keep``.
    scale, test : as in `drop1`.

    Examples
    --------
    >>> best = step(lm("mpg ~ wt + qsec + disp", data("mtcars")), trace=0)
    >>> best.anova
        Step Df    Deviance Resid. Df Resid. Dev      AIC
    1        NA          NA        28   195.4626 65.90826
    2 - disp  1 0.001023935        29   195.4636 63.90843
    """
    return call_method("step", fit, args, options)


def dropterm(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Tabulate the models that lack one term, as MASS's ``dropterm`` does.

    Unlike `drop1`, it estimates the theta of a `glm_nb` fit afresh for each model.

    Parameters
    ----------
    scope, test, k, scale : as in `drop1`.
    sorted : whether the rows go by AIC, the lowest first.

    Examples
    --------
    >>> dropterm(glm_nb("Days ~ Sex + Eth", data("quine")), sorted=True)
    Single term deletions
    <BLANKLINE>
    Model:
    Days ~ Sex + Eth
           Df    AIC
    Sex     1 1110.6
    <none>    1110.8
    Eth     1 1121.3
    """
    return call_method("dropterm", fit, args, options)


def addterm(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Tabulate the models that have one more term, as MASS's ``addterm`` does.

    Parameters
    ----------
    scope : as in `add1`.
    test, k, scale, sorted : as in `dropterm`.

    Examples
    --------
    >>> addterm(lm("mpg ~ wt", data("mtcars")), "~ . + hp + qsec", sorted=True)
    Single term additions
    <BLANKLINE>
    Model:
    mpg ~ wt
           Df Sum of Sq    RSS    AIC
    hp      1    83.274 195.05 63.840
    qsec    1    82.858 195.46 63.908
    <none>              278.32 73.217
    """
    return call_method("addterm", fit, args, options)


def step_aic(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Search as `step` does, but by the tables of `dropterm` and `addterm`, as MASS's ``stepAIC`` does.

    Parameters
    ----------
    scope, direction, k, trace, steps, keep, scale, test : as in `step`.

    Examples
    --------
    >>> step_aic(lm("mpg ~ wt + qsec + disp", data("mtcars")), trace=False).formula()
    mpg ~ wt + qsec
    """
    return call_method("step_aic", fit, args, options)


def extract_aic(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the number of coefficients and the criterion that `step` minimises, as R's ``extractAIC`` does.

    Parameters
    ----------
    scale, k : as in `drop1`.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> extract_aic(fit)
    [1]   2.000 275.263
    """
    return call_method("extract_aic", fit, args, options)


def confint(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return confidence intervals for the coefficients, as R's ``confint`` does.

    They come from the t distribution for `lm`, from the profile likelihood for `glm` and `polr`, and from the normal
    distribution for `multinom`.

    Parameters
    ----------
    parm : the coefficients, by name or by position from 0; by default all.
    level : the confidence level (0.95).
    test : for `glm`, the statistic to profile: ``"LRT"`` or ``"Rao"``.

    Examples
    --------
    >>> confint(glm("am ~ wt", data("mtcars"), family=binomial)).round(3)
                 2.5 % 97.5 %
    (Intercept)  5.214 23.629
    wt          -7.699 -1.833
    """
    return call_method("confint", fit, args, options)


def confint_default(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return Wald's intervals, as R's ``confint.default`` does; `parm` and `level` are as in `confint`.

    Examples
    --------
    >>> confint_default(glm("am ~ wt", data("mtcars"), family=binomial)).round(3)
                 2.5 % 97.5 %
    (Intercept)  3.202 20.879
    wt          -6.839 -1.209
    """
    return call_method("confint_default", fit, args, options)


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
