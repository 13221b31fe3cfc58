"""Type II and type III tests of a model's terms."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, DataError, choose, flag, warn
from npformula.core.arrays import Floats, Integers
from npformula.core.distributions import chisq_tail, f_tail
from npformula.core.least_squares import column_basis
from npformula.fits.linear import Linear
from npformula.fits.parametric import Parametric
from npformula.inference.anova_table import AnovaTable
from npformula.inference.checks import (
    is_linear_model,
    is_multivariate,
    linear_fit,
    parametric_fit,
    refusal,
    refuse_aliased,
    refuse_options,
    require_error_variance,
)
from npformula.inference.companion.estimates import Estimates, independent_ratios
from npformula.inference.companion.manova import ManovaTests, read_tests, response_names
from npformula.inference.companion.marginality import TermTest, read_type, term_tests
from npformula.inference.companion.sandwich import adjusted_covariance
from npformula.inference.companion.within import within_terms
from npformula.inference.submodels import Submodels

_ERROR_ESTIMATES = {"pearson": "Pearson residuals", "dispersion": "estimated dispersion", "deviance": "deviance"}
_ROUNDING = 1e-5


def Anova(
    fit: Any,
    /,
    *,
    type: str | int = "II",
    test_statistic: str | None = None,
    test: str | None = None,
    white_adjust: bool | str = False,
    vcov_: Any = None,
    singular_ok: bool | None = None,
    error: Any = None,
    error_estimate: str | None = None,
    idata: Any = None,
    idesign: str | None = None,
    icontrasts: Sequence[str] | None = None,
    imatrix: Any = None,
) -> Any:
    """Test each term of a model, as car's ``Anova`` does.

    Parameters
    ----------
    fit : from `lm`, `glm`, `multinom` or `polr`.
    type : ``"II"`` (or 2) tests a term after all those that do not contain it; ``"III"`` (or 3), after all the others.
        Type III tests of terms inside interactions depend on the contrasts, and usually want ``"contr.sum"``.
    test_statistic : ``"LR"``, ``"Wald"`` or, for a `glm`, ``"F"``. A linear model has F tests or, with several
        responses, ``"Pillai"``, ``"Wilks"``, ``"Hotelling-Lawley"`` or ``"Roy"``; that result also has a `summary`.
    test : the usual abbreviation of `test_statistic`.
    vcov_ : for a linear model or a Wald test, a covariance matrix or a function of the fit such as `hccm`.
    white_adjust : True, or a type of `hccm`, in place of `vcov_`.
    singular_ok : whether aliased coefficients are allowed; by default, for type II only.
    error : for F tests, another fit from which to estimate the error variance.
    error_estimate : for a `glm`'s F tests, ``"pearson"``, ``"dispersion"`` or ``"deviance"``.
    idata, idesign : for responses that are repeated measures, a frame with a row for each, and a one-sided formula.
    icontrasts : the codings of its factors and its ordered factors, ``["contr.sum", "contr.poly"]`` by default.
    imatrix : in place of those, a dict with a matrix of combinations of the responses for each within-subject term.

    Examples
    --------
    >>> Anova(lm("prestige ~ income * type", data("Duncan")))
    Anova Table (Type II tests)
    <BLANKLINE>
    Response: prestige
                Sum Sq Df F value    Pr(>F)
    income      5922.4  1 54.3020 6.710e-09 ***
    type        8347.6  2 38.2693 6.347e-10 ***
    income:type  421.7  2  1.9331    0.1583
    Residuals   4253.5 39
    ---
    Signif. codes:  0 ‘***’ 0.001 ‘**’ 0.01 ‘*’ 0.05 ‘.’ 0.1 ‘ ’ 1
    """
    if test and test_statistic:
        raise ArgumentError("give 'test_statistic' or its abbreviation 'test', not both")
    test_statistic = test_statistic or test
    if is_multivariate(fit):
        refuse_options(
            fit,
            white_adjust=white_adjust,
            vcov_=vcov_,
            singular_ok=singular_ok,
            error=error,
            error_estimate=error_estimate,
        )
        refuse_aliased(next(iter(fit.responses.values())), "drop them")
        within = within_terms(response_names(fit), idata, idesign, icontrasts, imatrix)
        return ManovaTests(
            fit, read_type(type, fit.frame.terms), read_tests("test_statistic", test_statistic)[0], within
        )
    fit = parametric_fit(fit, "Anova")
    refuse_options(fit, idata=idata, idesign=idesign, icontrasts=icontrasts, imatrix=imatrix)
    kind = read_type(type, fit.frame.terms)
    if not (kind == "II" if singular_ok is None else flag("singular_ok", singular_ok)):
        refuse_aliased(fit)
    vcov_, is_lm = adjusted_covariance(fit, vcov_, white_adjust), is_linear_model(fit)
    choices = ["F"] if is_lm else ["LR", "Wald", "F"] if isinstance(fit, Linear) else ["LR", "Wald"]
    test = choose("test_statistic", test_statistic or choices[0], choices)
    if vcov_ is not None and test != "Wald" and not is_lm:
        raise ArgumentError(f"{test} tests make no use of a covariance matrix; add test_statistic='Wald'")
    if test != "F" or vcov_ is not None:
        refuse_options(fit, error=error, error_estimate=error_estimate)
    require_error_variance(fit if error is None else linear_fit(error, "error="), "Anova")
    if vcov_ is not None or test == "Wald":
        return _wald_table(fit, kind, vcov_)
    if test == "LR":
        return _likelihood_table(fit, kind)
    assert isinstance(fit, Linear)
    if error is not None and error.family != fit.family:
        raise refusal(error, "error=", "it must be the same kind of model as the one being tested")
    if is_lm:
        refuse_options(fit, error_estimate=error_estimate)
        return _variance_table(fit, kind, error or fit)
    return _scaled_deviance_table(fit, kind, error or fit, error_estimate or "pearson")


def Manova(fit: Any, /, **options: Any) -> ManovaTests:
    """Test each term on several responses at once, as car's ``Manova`` does. The options are those of `Anova`.

    Examples
    --------
    >>> Manova(lm("cbind(Al, Fe) ~ Site", data("Pottery"))).as_data_frame()["test stat"]
        Site
    1.065388
    """
    if not is_multivariate(fit):
        raise refusal(fit, "Manova", "it needs a fit from lm with several responses")
    return Anova(fit, **options)


def _wald_statistics(estimates: Estimates, tests: Sequence[TermTest]) -> tuple[Floats, Floats]:
    """Return each test's chi-square and degrees of freedom."""
    ratios = [test.ratios(estimates) for test in tests]
    return np.array([part @ part for part in ratios]), np.array([len(part) for part in ratios], dtype=float)


def _wald_changes(fit: Linear, estimates: Estimates, tests: Sequence[TermTest]) -> tuple[Floats, Floats]:
    """With aliased columns a term has no coefficients of its own, so test that the predictor lies in a smaller span."""
    weights, basis = fit.working_weights, fit.basis
    aliased = np.isnan(fit.parameters)
    values, root = basis.coordinates(estimates.values), basis.coordinates(estimates.root)

    def misfit(columns: Integers) -> tuple[float, int]:
        smaller = column_basis(fit.design.columns(columns).matrix, weights)
        coefficients, rank = np.zeros((len(aliased), smaller.rank)), smaller.rank
        coefficients[columns] = smaller.root
        span = basis.coordinates(coefficients - fit.null_directions @ coefficients[aliased])
        if not np.allclose(span.T @ span, np.eye(rank), rtol=0, atol=_ROUNDING):
            raise DataError("the aliased columns are too nearly dependent for a Wald test; centre the predictors")
        beyond = np.linalg.qr(span, mode="complete")[0][:, rank:].T
        ratios = independent_ratios(beyond @ values, beyond @ root, ["an estimable combination"] * len(beyond))
        return float(ratios @ ratios), rank

    return _changes(tests, lambda kept: map(misfit, kept), fit)


def _changes(
    tests: Sequence[TermTest], misfits: Callable[[list[Integers]], Iterable[tuple[float, int]]], fit: Parametric
) -> tuple[Floats, Floats]:
    """Return each test's rise in misfit, NaN if it has no degrees of freedom, and those degrees of freedom.

    `misfits` gives the deviance, or its like, and the rank of the model on each of some sets of columns.
    """
    compared = [(frozenset({test.term, *test.ignored}), frozenset(test.ignored)) for test in tests]
    absent = list(dict.fromkeys(terms for pair in compared for terms in pair))
    kept = [np.flatnonzero(~np.isin(fit.design.assign, list(terms))) for terms in absent]
    found = dict(zip(absent, misfits(kept), strict=True))
    pairs = [(found[smaller], found[larger]) for smaller, larger in compared]
    rises, df = np.array([np.subtract(*pair) for pair in pairs]).reshape(-1, 2).T
    return np.where(df == 0, np.nan, np.maximum(rises, 0)), np.abs(df)


def _deviance_changes(fit: Parametric, tests: Sequence[TermTest]) -> tuple[Floats, Floats]:
    return _changes(tests, Submodels(fit).fits, fit)


def _heading(fit: Parametric, kind: str, title: str = "Analysis of Deviance Table") -> list[str]:
    return [f"{title} (Type {kind} tests)\n", f"Response: {fit.frame.response_label}"]


def _labels(tests: Sequence[TermTest]) -> list[str]:
    return [test.label for test in tests]


def _wald_table(fit: Parametric, kind: str, vcov_: Any) -> AnovaTable:
    estimates = Estimates.of(fit, vcov_)
    if isinstance(fit, Linear) and fit.rank < len(fit.parameters):
        tests = term_tests(fit.frame.terms, kind, intercept=False)
        chisq, df = _wald_changes(fit, estimates, tests)
    else:
        refuse_aliased(fit, "drop them, or use likelihood-ratio tests")
        tests = term_tests(fit.frame.terms, kind, intercept=bool((estimates.terms == 0).any()))
        chisq, df = _wald_statistics(estimates, tests)
    if not is_linear_model(fit):
        columns = {"Df": df, "Chisq": chisq, "Pr(>Chisq)": chisq_tail(chisq, df)}
        return AnovaTable.of(columns, _labels(tests), _heading(fit, kind))
    f, df = np.append(chisq / df, math.nan), np.append(df, fit.df_residual())
    columns = {"Df": df, "F": f, "Pr(>F)": f_tail(f, df, fit.df_residual())}
    return AnovaTable.of(columns, [*_labels(tests), "Residuals"], _heading(fit, kind))


def _likelihood_table(fit: Parametric, kind: str) -> AnovaTable:
    tests = term_tests(fit.frame.terms, kind, intercept=isinstance(fit, Linear) and not fit.frame.terms.labels)
    rises, df = _deviance_changes(fit, tests)
    chisq = rises / (fit.dispersion if isinstance(fit, Linear) else 1.0)
    columns = {"LR Chisq": chisq, "Df": df, "Pr(>Chisq)": chisq_tail(chisq, df)}
    return AnovaTable.of(columns, _labels(tests), _heading(fit, kind))


def _variance_table(fit: Linear, kind: str, error: Linear) -> AnovaTable:
    is_aliased = fit.rank < len(fit.parameters)
    tests = term_tests(fit.frame.terms, kind, intercept=not is_aliased)
    if is_aliased:
        squares, df = _deviance_changes(fit, tests)
    else:
        squares, df = _wald_statistics(
            Estimates(fit.design.names, fit.parameters, fit.basis.root, fit.design.assign), tests
        )
    heading = _heading(fit, kind, "Anova Table")
    return _f_table(tests, squares, df, error.deviance(), error.df_residual(), heading, is_aliased and kind == "III")


def _scaled_deviance_table(fit: Linear, kind: str, error: Linear, estimate: str) -> AnovaTable:
    estimate = choose("error_estimate", estimate, _ERROR_ESTIMATES)
    if estimate == "dispersion" and not error.has_dispersion:
        warn("the dispersion parameter is estimated from the Pearson residuals, not taken as 1")
        estimate = "pearson"
    require_error_variance(error, "an F test", always=True)
    if estimate == "pearson":
        residual = float(np.square(error.residual_values("pearson")).sum())
    else:
        residual = error.deviance() if estimate == "deviance" else error.dispersion * error.df_residual()
    tests = term_tests(fit.frame.terms, kind, intercept=not fit.frame.terms.labels)
    heading = [*_heading(fit, kind), f"Error estimate based on {_ERROR_ESTIMATES[estimate]} \n"]
    return _f_table(tests, *_deviance_changes(fit, tests), residual, error.df_residual(), heading, kind == "III")


def _f_table(
    tests: Sequence[TermTest],
    squares: Floats,
    df: Floats,
    residual: float,
    residual_df: float,
    heading: list[str],
    by_dropping: bool,
) -> AnovaTable:
    """`by_dropping` marks car's type III tables of refitted models, which differ in a heading and in empty cells."""
    f = np.append(squares / np.maximum(df, 1) / (residual / residual_df), math.nan)
    df = np.append(df, residual_df)
    columns = {
        "Sum Sq": np.append(np.nan_to_num(squares) if by_dropping else squares, residual),
        "Df": df,
        "F values" if by_dropping else "F value": f,
        "Pr(>F)": f_tail(f, df, residual_df),
    }
    return AnovaTable.of(columns, [*_labels(tests), "Residuals"], heading)
