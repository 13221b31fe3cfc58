"""Multivariate analysis of variance, for a linear model with several responses."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from npformula.conditions import ArgumentError, DataError
from npformula.core.arrays import Floats
from npformula.core.distributions import f_tail
from npformula.core.least_squares import LeastSquares, column_basis
from npformula.fits.comparable import check_comparable
from npformula.formulas.design import Design
from npformula.formulas.frame import ModelFrame
from npformula.inference.anova_table import AnovaTable
from npformula.inference.checks import is_multivariate, read_test
from npformula.inference.deviance import falls, model_lines

TESTS = ("Pillai", "Wilks", "Hotelling-Lawley", "Roy")
_TITLE = "Analysis of Variance Table\n"


class Multivariate(Protocol):
    frame: ModelFrame
    solution: LeastSquares

    @property
    def design(self) -> Design: ...

    @property
    def residual_matrix(self) -> Floats: ...

    def df_residual(self) -> float: ...


def multivariate_anova(fit: Multivariate, others: Sequence[Any], test: Any) -> AnovaTable:
    """Test the terms in turn, the intercept among them, or each model against the one before it."""
    test = read_test(test, "Pillai", TESTS)
    if not all(map(is_multivariate, others)):
        raise ArgumentError("anova compares a fit of several responses only with others like it; give test= by name")
    fits: list[Any] = [fit, *others]
    check_comparable(fits)
    largest = min(fits, key=lambda each: each.df_residual())
    # In this basis the errors' sums of squares and products are the identity.
    errors, error_df = column_basis(largest.residual_matrix), largest.df_residual()
    if errors.rank < (count := fit.design.y.shape[1]) or error_df < count:
        raise DataError(f"the residuals of the {count} responses are linearly dependent; use fewer responses or terms")
    if others:
        products = [(white := errors.whiten(each.residual_matrix)).T @ white for each in fits]
        residual_dfs = np.array([each.df_residual() for each in fits])
        df = 0.0 - falls(residual_dfs)
        log_volumes = np.linalg.slogdet(np.array(products))[1] + 2 * np.log(np.abs(errors.triangle.diagonal())).sum()
        hypotheses = np.diff(products, axis=0, prepend=[products[0]]) * np.sign(np.nan_to_num(df))[:, None, None]
        columns = {"Res.Df": residual_dfs, "Df": df, "Gen.var.": np.exp(log_volumes / count) / residual_dfs}
        heading = [_TITLE, *model_lines([each.frame.terms.tree.wrapped() for each in fits])]
        return AnovaTable.of(columns | _test_columns(test, hypotheses, np.abs(df), error_df), heading=heading)
    assign, effects = fit.design.assign[fit.solution.basis.kept], errors.whiten(fit.solution.effects)
    terms, sizes = np.unique(assign, return_counts=True)
    parts = [effects[assign == term] for term in [*terms, -1]]
    tests = _test_columns(test, np.array([part.T @ part for part in parts]), np.append(sizes, 0.0), error_df)
    labels = ["(Intercept)", *fit.frame.terms.labels]
    return AnovaTable.of({"Df": [*sizes, error_df]} | tests, [*(labels[term] for term in terms), "Residuals"], [_TITLE])


def multivariate_test(test: str, roots: Floats, df: float, error_df: float) -> tuple[float, float, float, float]:
    """Return a statistic of the eigenvalues of H E^-1, and its approximate F with both degrees of freedom."""
    count = len(roots)
    fewer, more = min(count, df), max(count, df)
    if test == "Pillai":
        value = float((roots / (1 + roots)).sum())
        ratio, above, below = value / (fewer - value), fewer * more, fewer * (error_df - count + fewer)
    elif test == "Wilks":
        value, spread = float(np.prod(1 / (1 + roots))), count**2 + df**2 - 5
        power = math.sqrt(((count * df) ** 2 - 4) / spread) if spread > 0 else 1.0
        ratio, above = value ** (-1 / power) - 1, count * df
        below = (error_df - (count - df + 1) / 2) * power - (count * df - 2) / 2
    elif test == "Hotelling-Lawley":
        value = float(roots.sum())
        ratio, above, below = value / fewer, fewer * more, fewer * (error_df - count - 1) + 2
    else:
        value = float(roots.max())
        ratio, above, below = value, more, error_df - more + df
    return value, ratio * below / above, above, below


def _test_columns(test: str | None, hypotheses: Floats, dfs: Floats, error_df: float) -> dict[str, Any]:
    if test is None:
        return {}
    rows = [
        multivariate_test(test, np.linalg.eigvalsh(hypothesis), df, error_df) if df > 0 else (np.nan,) * 4
        for hypothesis, df in zip(hypotheses, dfs, strict=True)
    ]
    value, ratio, above, below = np.array(rows).T
    return {test: value, "approx F": ratio, "num Df": above, "den Df": below, "Pr(>F)": f_tail(ratio, above, below)}
