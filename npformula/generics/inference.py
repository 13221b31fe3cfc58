"""The generics that test terms, choose among them, and give intervals."""

from __future__ import annotations

from typing import Any

from npformula.fits.dispatch import call_method

__all__ = [
    "add1",
    "addterm",
    "anova",
    "confint",
    "confint_default",
    "drop1",
    "dropterm",
    "extract_aic",
    "step",
    "step_aic",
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
