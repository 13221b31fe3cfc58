"""Tests of constant variance."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, FormulaError, choose, listing
from npformula.core.arrays import Floats, rows_by_code
from npformula.core.distributions import chisq_tail, f_tail
from npformula.core.grouped import DesignMatrix
from npformula.core.least_squares import least_squares
from npformula.fits.call import Call, model_function
from npformula.fits.linear import Linear
from npformula.formulas.builder import build_frame
from npformula.formulas.frame import ModelFrame
from npformula.formulas.parser import parse_formula, sides
from npformula.formulas.terms import read_terms
from npformula.inference.anova_table import AnovaTable
from npformula.inference.checks import linear_fit, require_error_variance
from npformula.printing.numbers import as_character, format_number, format_p_values
from npformula.printing.settings import model_digits
from npformula.rbase.containers import Printable
from npformula.rbase.values import Categories, as_categories


@dataclass(frozen=True, repr=False)
class VarianceTest(Printable):
    """The statistic `chi_square`, with its `df` and `p`, for the variance `formula`."""

    formula: str
    chi_square: float
    df: int
    p: float

    def tidy_columns(self) -> dict[str, list[float]]:
        return {"statistic": [self.chi_square], "p.value": [self.p], "parameter": [self.df]}

    def r_text(self, digits: int | None = None) -> str:
        p = format_p_values(self.p, model_digits(digits, fewer=2))[0]
        return (
            f"Non-constant Variance Score Test \nVariance formula: {self.formula} \n"
            f"Chisquare = {format_number(self.chi_square, digits)}, Df = {self.df}, p = {p}"
        )


def ncv_test(fit: Any, /, var_formula: str | None = None, data: Any = None) -> VarianceTest:
    """Test whether the error variance changes, by the score test of Breusch and Pagan, as car's ``ncvTest`` does.

    Parameters
    ----------
    fit : from `lm`, weighted or not.
    var_formula : a one-sided formula for what the variance may depend on; by default, the fitted values.
    data : where its variables are, if not in the fit's own data; it must have the same rows.

    Examples
    --------
    >>> ncv_test(lm("time ~ t1 + t2", data("Transact")))
    Non-constant Variance Score Test
    Variance formula: ~ fitted.values
    Chisquare = 61.65942, Df = 1, p = 4.0831e-15
    """
    fit = linear_fit(fit, "ncv_test", glm=False)
    require_error_variance(fit, "ncv_test")
    squares = np.square(fit.residual_values("pearson"))
    relative, weights = squares * (fit.nobs() / squares.sum()), fit.design.weights
    if var_formula is None:
        if data is not None:
            raise ArgumentError("'data' goes with a variance formula")
        x: DesignMatrix = np.array([np.ones(len(squares)), fit.fitted_mean]).T
        text, rows = "fitted.values", slice(None)
    else:
        frame = _variance_frame(fit, var_formula, data)
        text, x = sides(parse_formula(var_formula))[1].text, frame.design.matrix
        rows = slice(None) if frame.rows.complete is None else frame.rows.complete  # type: ignore[assignment]
    solution = least_squares(x, relative[rows], None if weights is None else (weights[rows] > 0).astype(float))
    if solution.rank < 2:
        raise DataError(f"'{text}' is constant, so the variance cannot change with it")
    statistic, df = float(np.square(solution.effects[1:]).sum()) / 2, solution.rank - 1
    return VarianceTest(f"~ {text}", statistic, df, float(chisq_tail(statistic, df)))


def _variance_frame(fit: Linear, formula: str, data: Any) -> ModelFrame:
    """Evaluate a one-sided formula, with an intercept, on the fit's rows."""
    tree = parse_formula(formula)
    if sides(tree)[0] is not None:
        raise FormulaError(f"the variance formula must be one-sided, as in '~ x', not '{tree.text}'")
    environment = fit.call.updated(formula, data).environment
    if data is not None and not environment.index.equals(fit.call.environment.index):
        raise DataError("'data' must have the same rows as the data that the model was fitted to")
    responses = fit.frame.terms.response.names if fit.frame.terms.response else ()
    terms = read_terms(tree, lambda: [name for name in environment.data.names if name not in responses])
    return build_frame(replace(terms, intercept=True), environment, subset=fit.frame.rows.positions)


def levene_test(
    y: Any, /, group: Any = None, center: Any = "median", *, trim: float = 0.0, data: Any = None
) -> AnovaTable:
    """Test whether groups differ in spread, as car's ``leveneTest`` does.

    Parameters
    ----------
    y, group : a formula of factors and its data; a fit of such a formula from `lm`; or values and their groups.
        The groups are all the combinations of the factors.
    center : ``"median"``, ``"mean"`` or a function, from which absolute deviations are taken in each group.
    trim : the share to cut from each end of a group before taking its mean.

    Examples
    --------
    >>> levene_test("conformity ~ fcategory * partner.status", data("Moore"))
    Levene's Test for Homogeneity of Variance (center = median)
          Df F value Pr(>F)
    group  5  1.4694 0.2219
          39
    """
    if isinstance(y, str):
        frame = grouped_frame(y, data if group is None else group)
    elif group is None:
        frame = linear_fit(y, "levene_test", glm=False).frame
    else:
        frame = grouped_frame("y ~ factor(group)", {"y": y, "group": group})
    name, centre_of = _centre(center, trim)
    values, codes = frame.numeric_response(), _cells(frame)
    counts = np.bincount(codes)
    if not 1 < len(counts) < len(values):
        raise DataError("levene_test needs two or more groups, and more rows than groups")
    deviations = np.abs(
        values - np.array([centre_of(values[rows]) for rows in rows_by_code(codes)], dtype=float)[codes]
    )
    means, df = np.bincount(codes, deviations) / counts, [len(counts) - 1, len(values) - len(counts)]
    between, within = counts @ np.square(means - deviations.mean()), np.square(deviations - means[codes]).sum()
    if within <= 1e-25 * (deviations @ deviations):
        raise DataError("the absolute deviations do not vary within the groups, which are too small or constant")
    f = between / df[0] / (within / df[1])
    columns = {"Df": df, "F value": [f, math.nan], "Pr(>F)": [f_tail(f, *df), math.nan]}
    return AnovaTable.of(columns, ["group", " "], [f"Levene's Test for Homogeneity of Variance (center = {name})"])


@model_function("leveneTest")
def grouped_frame(call: Call) -> ModelFrame:
    return call.frame()


def _cells(frame: ModelFrame) -> np.ndarray:
    """Number the combinations of the frame's factors that occur."""
    if numeric := [name for name in frame.terms.predictors if not isinstance(frame.variables[name], Categories)]:
        raise DataError(f"levene_test needs factors, not the numeric {listing(numeric)}; write factor(...)")
    if frame.weights is not None:
        raise DataError("levene_test does not apply to a weighted fit")
    codes = np.zeros(frame.rows.count, dtype=np.intp)
    for name in frame.terms.predictors:
        factor = as_categories(frame.variables[name])
        codes = pd.factorize(codes * len(factor.levels) + factor.codes)[0]
    return codes


def _centre(center: Any, trim: float) -> tuple[str, Callable[[Floats], Any]]:
    name = getattr(center, "__name__", "function") if callable(center) else choose("center", center, ["median", "mean"])
    if not trim:
        return name, center if callable(center) else getattr(np, name)
    if name != "mean" or not (isinstance(trim, float) and 0 < trim < 0.5):
        raise ArgumentError("'trim' goes with center='mean', and lies between 0 and 0.5")
    return f"mean: {as_character(trim)}", lambda x: np.sort(x)[int(len(x) * trim) : len(x) - int(len(x) * trim)].mean()
