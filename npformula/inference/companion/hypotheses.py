"""Wald tests of linear hypotheses about the coefficients."""

from __future__ import annotations

import math
import re
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, choose, flag, listing, positive_number
from npformula.core.arrays import Floats
from npformula.core.distributions import chisq_tail, f_tail
from npformula.core.least_squares import column_basis
from npformula.fits.parametric import Parametric
from npformula.inference.anova_table import AnovaTable
from npformula.inference.checks import (
    is_linear_model,
    is_multivariate,
    parametric_fit,
    refuse_aliased,
    refuse_options,
    refuse_unknown,
    require_error_variance,
)
from npformula.inference.companion.estimates import THRESHOLD, Estimates, car_names, equations, independent_ratios
from npformula.inference.companion.hypothesis_text import HypothesisReader, write_hypothesis
from npformula.inference.companion.manova import (
    MultivariateTest,
    products_test,
    read_tests,
    response_names,
    unscaled_estimates,
)
from npformula.inference.companion.sandwich import adjusted_covariance
from npformula.inference.companion.within import transformation, within_terms
from npformula.printing.layout import layout_matrix
from npformula.printing.numbers import format_numbers
from npformula.rbase.columns import read_numbers
from npformula.rbase.containers import Array, Table, Vector
from npformula.rbase.show import r_text


class HypothesisTest(AnovaTable):
    """The test's table, with `value`, the estimate of each left-hand side less its `rhs`, and their `vcov`."""

    _metadata: ClassVar[list[str]] = [*AnovaTable._metadata, "value", "vcov", "rhs"]

    def tidy_columns(self) -> dict[str, Any]:
        test = {
            name: column[-1:].repeat(len(self.value))
            for name, column in super().tidy_columns().items()
            if name != "term"
        }
        estimates = {"null.value": self.rhs, "estimate": self.value.to_numpy(), "std.error": np.diag(self.vcov) ** 0.5}
        terms = [label.partition(" = ")[0] for label in self.value.index]
        return {"term": terms, **estimates, "statistic": test["statistic"], "p.value": test["p.value"], **test}


def linear_hypothesis(
    fit: Any,
    /,
    hypothesis_matrix: Any,
    rhs: Any = None,
    *,
    test: Any = None,
    vcov_: Any = None,
    white_adjust: bool | str = False,
    singular_ok: bool = False,
    verbose: bool = False,
    coef_: Any = None,
    error_df: float | None = None,
    **combinations: Any,
) -> HypothesisTest | MultivariateTest:
    """Test linear equations in the coefficients, as car's ``linearHypothesis`` does.

    Parameters
    ----------
    fit : from `lm`, `glm`, `multinom` or `polr`; or None, with `coef_` and `vcov_`.
    hypothesis_matrix : an equation such as ``"t1 = 2*t2"``, a list of them, or a matrix with a row for each. A
        multinomial coefficient is written ``class.name`` or ``class:name``.
    rhs : a right-hand side for each row; zeros by default.
    test : ``"F"``, the default for `lm`, or ``"Chisq"``; with several responses, any of those that `Anova` takes.
    vcov_ : a covariance matrix, or a function of the fit such as `hccm`.
    white_adjust : True, or a type of `hccm`, in place of `vcov_`.
    singular_ok : whether aliased coefficients are left out, rather than refused.
    verbose : whether the matrix and the estimated combinations print too.
    coef_ : named estimates to use in place of the fit's.
    error_df : the denominator's degrees of freedom for an F test.
    combinations : with several responses, a matrix ``P`` whose columns combine them; or ``idata``, ``idesign`` and
        ``icontrasts`` as in `Anova`, with the names of the within-subject ``iterms``; and a ``title``.

    Examples
    --------
    >>> linear_hypothesis(lm("weight ~ repwt", data("Davis")), "repwt = 1")
    <BLANKLINE>
    Linear hypothesis test:
    repwt = 1
    <BLANKLINE>
    Model 1: restricted model
    Model 2: weight ~ repwt
    <BLANKLINE>
      Res.Df   RSS Df Sum of Sq      F Pr(>F)
    1    182 13008
    2    181 12828  1    179.85 2.5377 0.1129
    """
    if is_multivariate(fit):
        refuse_options(fit, vcov_=vcov_, white_adjust=white_adjust, verbose=verbose, coef_=coef_, error_df=error_df)
        if not flag("singular_ok", singular_ok):
            refuse_aliased(next(iter(fit.responses.values())))
        return _multivariate(fit, hypothesis_matrix, rhs, read_tests("test", test), **combinations)
    refuse_unknown("linear_hypothesis", combinations)
    if fit is not None or coef_ is None:
        fit = parametric_fit(fit, "linear_hypothesis")
        if not flag("singular_ok", singular_ok):
            refuse_aliased(fit)
        vcov_ = adjusted_covariance(fit, vcov_, white_adjust)
        require_error_variance(fit, "linear_hypothesis")
    else:
        refuse_options(fit, white_adjust=white_adjust)
    estimates, names = _estimates(fit, coef_, vcov_)
    matrix, sides, labels = _read_hypotheses(hypothesis_matrix, rhs, estimates, names)
    written = [write_hypothesis(row, side, names) for row, side in zip(matrix, sides, strict=True)]
    value, root = matrix @ estimates.values - sides, matrix @ estimates.root
    chisq = float(np.square(independent_ratios(value, root, written)).sum())

    is_lm = is_linear_model(fit)
    test = choose("test", test or ("F" if is_lm else "Chisq"), ["F", "Chisq"])
    has_df = fit is not None and not equations(fit, Estimates.of(fit))
    df = positive_number("error_df", error_df) if error_df is not None else fit.df_residual() if has_df else math.nan
    if test == "F" and math.isnan(df):
        raise ArgumentError("an F test needs residual degrees of freedom, which this model lacks; give error_df=")
    columns = _test_columns(chisq, len(matrix), df, test, fit if is_lm and vcov_ is None else None)

    heading = _working(matrix, sides, value, root, labels, names) if flag("verbose", verbose) else []
    models = "Model 1: restricted model\nModel 2: " + ("full model" if fit is None else fit.frame.terms.tree.wrapped())
    note = [] if vcov_ is None else ["Note: Coefficient covariance matrix supplied.", ""]
    table = HypothesisTest.of(columns, heading=[*heading, "\nLinear hypothesis test:", *written, "", models, "", *note])
    vars(table).update(
        rhs=sides,
        value=Vector(value, index=written),
        vcov=Table(root @ root.T, index=written, columns=written),
    )
    return table


def match_coefs(fit: Any, /, pattern: str) -> Array:
    """Return the names of the coefficients that the regular expression `pattern` finds, as ``matchCoefs`` does.

    Examples
    --------
    >>> match_coefs(lm("prestige ~ income + type", data("Duncan")), "type")
    [1] "typeprof" "typewc"
    """
    estimates = Estimates.of(parametric_fit(fit, "match_coefs"))
    try:
        expression = re.compile(pattern)
    except (re.error, TypeError) as error:
        raise ArgumentError(f"'pattern' is not a regular expression: {error}") from None
    named = zip(car_names(fit, estimates), estimates.terms, strict=True)
    return Array(np.array([name for name, term in named if term != THRESHOLD and expression.search(name)], object))


def _read_hypotheses(
    hypotheses: Any, rhs: Any, estimates: Estimates, names: tuple[str, ...]
) -> tuple[Floats, Floats, list[str] | None]:
    """Return the hypothesis matrix, the right-hand sides, and the equations as typed if they came as text."""
    items = np.atleast_1d(np.asarray(hypotheses, dtype=object))
    if not items.size:
        raise ArgumentError(f"there is no hypothesis to test; the coefficients are {listing(names, 30)}")
    labels = items.ravel().tolist() if all(isinstance(item, str) for item in items.flat) else None
    if labels:
        reader = HypothesisReader(names, zip(estimates.names, range(len(names)), strict=True))
        rows = np.array([reader.read(text) for text in labels])
        matrix, sides = rows[:, :-1], rows[:, -1]
    else:
        matrix = _numeric_matrix(hypotheses, estimates, names)
        sides = np.zeros(len(matrix))
    if rhs is not None:
        if sides.any():
            raise ArgumentError("the equations have right-hand sides of their own; leave out rhs=")
        given = read_numbers(rhs, "rhs").ravel()
        if len(given) not in (1, len(matrix)):
            raise ArgumentError(f"'rhs' has {len(given)} values for {len(matrix)} hypotheses")
        sides = sides + given
    if not (np.isfinite(matrix).all() and np.isfinite(sides).all()):
        raise ArgumentError("the hypothesis has missing or infinite numbers")
    sizes = np.abs(matrix).max(axis=0)
    independent: Any = (
        column_basis(np.asfortranarray(matrix.T[sizes > 0] / sizes[sizes > 0, None])).kept if sizes.any() else []
    )
    if redundant := [
        labels[row] if labels else f"row {row + 1}" for row in range(len(matrix)) if row not in independent
    ]:
        raise ArgumentError(f"the hypotheses are linearly dependent: {listing(redundant)} restricts nothing further")
    return matrix, sides, labels


def _multivariate(
    fit: Any,
    hypotheses: Any,
    rhs: Any,
    tests: tuple[str, ...],
    P: Any = None,
    idata: Any = None,
    idesign: str | None = None,
    icontrasts: Any = None,
    iterms: Any = None,
    title: str = "",
    **unknown: Any,
) -> MultivariateTest:
    refuse_unknown("linear_hypothesis", unknown)
    estimates, responses = unscaled_estimates(fit), response_names(fit)
    if within := within_terms(responses, idata, idesign, icontrasts, None):
        if P is not None or iterms is None or not set(np.atleast_1d(iterms)) <= set(within):
            raise ArgumentError(f"with 'idesign', leave out 'P' and give 'iterms' from among {listing(within)}")
        P = pd.concat([within[name] for name in np.atleast_1d(iterms)], axis=1)
    else:
        refuse_options(fit, iterms=iterms)
    transform = None if P is None else transformation(P, responses, "'P'")
    matrix, sides, labels = _read_hypotheses(hypotheses, None, estimates, estimates.names)
    value = matrix @ (estimates.values if transform is None else estimates.values @ transform.to_numpy())
    given = sides[:, None] if rhs is None else read_numbers(rhs, "rhs")
    if rhs is not None and (sides.any() or given.size not in (1, value.size) or not np.isfinite(given).all()):
        raise ArgumentError(f"'rhs' must be a {len(value)} by {value.shape[1]} matrix, for equations without their own")
    value -= given.reshape(value.shape) if given.size == value.size else given
    ratios = independent_ratios(value, matrix @ estimates.root, labels or ["a row"] * len(matrix))
    return products_test(fit, ratios, transform, tests, title)


def _estimates(fit: Parametric | None, coef_: Any, vcov_: Any) -> tuple[Estimates, tuple[str, ...]]:
    """Return the estimates that are not aliased, and the names under which they print."""
    if fit is None or coef_ is not None:
        covariance = vcov_ if fit is None else fit.vcov() if vcov_ is None else vcov_(fit) if callable(vcov_) else vcov_
        estimates = Estimates.given(coef_, covariance).estimated()
        return estimates, estimates.names
    estimates = Estimates.of(fit, vcov_)
    names = np.array(car_names(fit, estimates), dtype=object)[~np.isnan(estimates.values)]
    return estimates.estimated(), tuple(names)


def _numeric_matrix(hypotheses: Any, estimates: Estimates, names: tuple[str, ...]) -> Floats:
    """Read a matrix by position or, if its columns are named, by name. A polr fit's cut-points may be left out."""
    labelled = hypotheses.to_frame().T if isinstance(hypotheses, pd.Series) else hypotheses
    matrix = np.atleast_2d(read_numbers(labelled, "hypothesis_matrix"))
    if isinstance(labelled, pd.DataFrame) and labelled.columns.inferred_type == "string":
        if unknown := [name for name in labelled.columns if name not in names]:
            raise ArgumentError(f"the hypothesis names {listing(unknown)}; the coefficients are {listing(names, 30)}")
        return matrix @ np.eye(len(names))[[names.index(name) for name in labelled.columns]]
    if matrix.shape[1] not in (len(names), np.count_nonzero(estimates.terms != THRESHOLD)):
        raise ArgumentError(
            f"the hypothesis matrix has {matrix.shape[1]} columns, but needs one for each of {listing(names, 30)}"
        )
    return np.pad(matrix, [(0, 0), (0, len(names) - matrix.shape[1])])


def _test_columns(chisq: float, count: int, df: float, test: str, linear: Any) -> dict[str, list[float]]:
    """Return the table's columns, with sums of squares if `linear` is the linear model that they come from."""
    columns = {} if math.isnan(df) else {"Res.Df": [df + count, df]}
    if linear is None:
        columns["Df"] = [math.nan, count]
    else:
        extra, residual = chisq * linear.dispersion, linear.deviance()
        columns |= {"RSS": [residual + extra, residual], "Df": [math.nan, count], "Sum of Sq": [math.nan, extra]}
    statistic = chisq / count if test == "F" else chisq
    p_value = f_tail(statistic, count, df) if test == "F" else chisq_tail(chisq, count)
    return columns | {test: [math.nan, statistic], f"Pr(>{test})": [math.nan, float(p_value)]}


def _working(
    matrix: Floats, sides: Floats, value: Floats, root: Floats, labels: list[str] | None, names: tuple[str, ...]
) -> list[str]:
    """Return the lines that ``verbose=True`` adds."""
    single, covariance = len(matrix) == 1, root @ root.T
    return [
        "\nHypothesis matrix:",
        layout_matrix([format_numbers(column) for column in matrix.T], labels, names if labels else None),
        "\nRight-hand-side vector:",
        r_text(Vector(sides, index=["*rhs*"]) if labels and single else sides),
        "\nEstimated linear function (hypothesis.matrix %*% coef - rhs)",
        r_text(Vector(value, index=labels) if labels else value),
        f"\n\nEstimated variance{'' if single else '/covariance matrix'} {'of' if single else 'for'} linear function",
        r_text(covariance[0]) if single else layout_matrix(list(map(format_numbers, covariance)), labels, labels),
        "",
    ]
