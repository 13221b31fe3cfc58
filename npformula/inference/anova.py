"""R's ``anova``: the terms of one model in turn, or several models against each other."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, positive_number, warn
from npformula.core.distributions import f_tail
from npformula.fits.comparable import check_comparable
from npformula.fits.fit import Fit
from npformula.fits.linear import Linear
from npformula.fits.parametric import Parametric
from npformula.inference.anova_table import AnovaTable
from npformula.inference.checks import is_linear_model, read_test
from npformula.inference.deviance import TESTS, deviance_comparison, falls, tests_of_falls
from npformula.inference.likelihood_ratios import likelihood_ratio_table, residual_df
from npformula.inference.submodels import Submodels, score_statistic, score_test
from npformula.printing.numbers import UNDEFINED, mark_undefined


def anova(
    fit: Parametric, others: Sequence[Any], test: str | bool | None, scale: float | None, dispersion: float | None
) -> AnovaTable:
    """Choose the table that R gives for this kind of model."""
    fits = [fit, *others]
    for other in others:
        _check_kind(fit, other)
    check_comparable(fits)
    if scale and dispersion:
        raise ArgumentError("'scale' and 'dispersion' mean the same; give only one")
    known = positive_number("scale", scale) if scale else None
    known = known if dispersion is None else positive_number("dispersion", dispersion)
    if not isinstance(fit, Linear) or (others and fit.comparison_title):
        if known:
            raise fit.not_applicable("a given dispersion")
        chosen = read_test(test, "Chisq", ("Chisq", "LRT"))
        if others:
            return likelihood_ratio_table(fits, tested=chosen is not None)
        return _sequential_deviances(fit, chosen, 1.0, math.inf)
    if fit.family is None and not others:
        if known:
            raise ArgumentError("'scale' applies when several linear models are compared")
        read_test(test, "F", ("F", "Chisq", "LRT"))  # as in R, the table of a single linear model always has F tests
        return _sequential_squares(fit)
    return _with_dispersion(fits, test, known)


def compare_deviances(fits: Sequence[Any], test: str | bool | None) -> AnovaTable:
    """Compare additive and generalised linear models, by chi-squared unless `test` says otherwise."""
    for other in fits[1:]:
        if not (isinstance(other, Fit) and hasattr(other, "dispersion")):
            raise ArgumentError("anova compares this fit with others of gam, glm or lm; give options by name")
        _check_distribution(fits[0], other)
    check_comparable(fits)
    return _with_dispersion(fits, read_test(test, "Chisq", ("Chisq", "LRT", "F", "Cp")) or False, None)


def _check_kind(fit: Parametric, other: Any) -> None:
    if not isinstance(other, Fit):
        raise ArgumentError(f"anova compares fits, not a {type(other).__name__}; give options by name, as test='F'")
    if isinstance(fit, Linear) and not fit.comparison_title:
        suits = hasattr(other, "dispersion") and not getattr(other, "comparison_title", None)
    else:
        suits = getattr(other, "comparison_title", None) == fit.comparison_title
    if not suits:
        raise ArgumentError(f"anova cannot compare a {fit.kind} fit with a {other.kind} fit; use AIC")
    _check_distribution(fit, other)


def _check_distribution(fit: Fit, other: Fit) -> None:
    if (one := _distribution(fit)) != (another := _distribution(other)):
        raise ArgumentError(f"the deviances of the {one} and {another} families cannot be compared; use AIC")


def _distribution(fit: Fit) -> str:
    family = getattr(fit, "family", None)
    return "gaussian" if family is None else family.r_name.removeprefix("quasi") or family.r_name


def _with_dispersion(fits: Sequence[Any], test: Any, known: float | None) -> AnovaTable:
    """Test on the scale of the largest model's dispersion, unless it is `known`."""
    first, largest = fits[0], min(fits, key=lambda fit: fit.df_residual())
    is_linear = is_linear_model(first)
    chosen = read_test(test, "F" if is_linear else _default_test(largest, known), TESTS)
    dispersion, df = known or largest.dispersion, largest.df_residual() if largest.has_dispersion else math.inf
    if chosen == "F" and math.isinf(df):
        warn(f"using F test with a '{largest.family.name}' family is inappropriate")
    if len(fits) == 1:
        if first.comparison_title:
            warn("tests made without re-estimating 'theta'")
        return _sequential_deviances(first, chosen, dispersion, df)
    scores = None
    if chosen == "Rao" and not is_linear:
        scores = np.array([np.nan, *(_signed_score(one, other) for one, other in pairwise(fits))])
    return deviance_comparison(
        [fit.frame.terms.tree.wrapped() for fit in fits],
        [fit.df_residual() for fit in fits],
        [fit.deviance() for fit in fits],
        test=chosen,
        dispersion=dispersion,
        dispersion_df=df,
        observations=largest.nobs(),
        scores=scores,
        subject="Variance" if is_linear else "Deviance",
    )


def _default_test(fit: Any, known: float | None) -> str | None:
    if known or not fit.has_dispersion:
        return "Chisq"
    # R does not presume whether a negative binomial of given theta has a dispersion as well.
    return None if _distribution(fit) == "negative.binomial" else "F"


def _signed_score(one: Fit, other: Fit) -> float:
    if not (isinstance(one, Linear) and isinstance(other, Linear) and one.family and other.family):
        raise ArgumentError("test='Rao' compares fits from glm")
    if other.rank < one.rank:
        return -_signed_score(other, one)
    return score_statistic(one, one.estimate, other.design)


def _sequential_squares(fit: Linear) -> AnovaTable:
    """In the orthonormal basis, a term's sum of squares is that of its own effects."""
    labels, terms = fit.frame.terms.labels, fit.design.assign[fit.basis.kept]
    squares = np.square(fit.estimate.solution.effects)  # type: ignore[attr-defined]
    df, sums = (np.bincount(terms, weights, len(labels) + 1)[1:] for weights in (None, squares))
    shown = np.flatnonzero(df)
    df, sums = df[shown], sums[shown]
    if fit.deviance() < 1e-28 * squares.sum() + 1e-10 * sums.sum():
        warn("ANOVA F-tests on an essentially perfect fit are unreliable")
    with np.errstate(all="ignore"):
        ratios = mark_undefined(sums / df / fit.dispersion)
    columns = {
        "Df": [*df, fit.df_residual()],
        "Sum Sq": [*sums, fit.deviance()],
        "Mean Sq": [*sums / df, fit.dispersion],
        "F value": [*ratios, np.nan],
        "Pr(>F)": [*np.where(np.isnan(ratios), UNDEFINED, f_tail(ratios, df, fit.df_residual())), np.nan],
    }
    heading = ["Analysis of Variance Table\n", f"Response: {fit.frame.response_label}"]
    return AnovaTable.of(columns, [*(labels[term] for term in shown), "Residuals"], heading)


def _sequential_deviances(fit: Parametric, test: str | None, dispersion: float, dispersion_df: float) -> AnovaTable:
    labels, models = fit.frame.terms.labels, Submodels(fit)
    prefixes = [np.flatnonzero(fit.design.assign <= term) for term in range(len(labels) + 1)]
    scores = None
    if test == "Rao" and isinstance(fit, Linear):
        tests = [score_test(fit, smaller, fit.design.columns(larger)) for smaller, larger in pairwise(prefixes)]
        steps = [*(model for model, _ in tests), models.whole]
        scores = np.array([np.nan, *(score for _, score in tests)])
    else:
        steps = models.fits(prefixes)
    deviances, ranks = np.array(steps).T
    residual_dfs = residual_df(fit) + fit.rank - ranks
    df = falls(residual_dfs)
    change = np.maximum(falls(deviances), 0) * (df != 0)  # an aliased term changes nothing but the rounding
    columns_of_table = {"Df": df, "Deviance": change, "Resid. Df": residual_dfs, "Resid. Dev": deviances}
    columns_of_table |= tests_of_falls(test, df, change, deviances, ranks, dispersion, dispersion_df, scores)
    family = fit.family if isinstance(fit, Linear) else None
    heading = [
        "Analysis of Deviance Table\n",
        f"Model: {fit.kind}\n" if family is None else f"Model: {family.name}, link: {family.link.name}\n",
        f"Response: {fit.frame.response_label}\n",
        "Terms added sequentially (first to last)\n\n",
    ]
    return AnovaTable.of(columns_of_table, ["NULL", *labels], heading)
