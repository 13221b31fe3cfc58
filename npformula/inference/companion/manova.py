"""car's tests for a linear model with several responses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from npformula.conditions import DataError, choose, flag, listing
from npformula.core.arrays import Floats
from npformula.core.distributions import f_tail
from npformula.core.newton import inverse_root
from npformula.inference.anova_table import AnovaTable
from npformula.inference.companion.estimates import Estimates
from npformula.inference.companion.marginality import TermTest, term_tests
from npformula.inference.companion.within import orthonormal_products, sphericity
from npformula.inference.multivariate import TESTS, multivariate_test
from npformula.printing.coefficients import format_coefficient_table
from npformula.printing.layout import layout_matrix
from npformula.printing.numbers import format_numbers, format_p_values, round_decimals
from npformula.printing.settings import model_digits, settings
from npformula.rbase.containers import Printable, Table

_COLUMNS = ("Df", "test stat", "approx F", "num Df", "den Df", "Pr(>F)")
_RULE = "\n" + "-" * 42 + "\n "


@dataclass(frozen=True, repr=False)
class MultivariateTest(Printable):
    """Sums of squares and products for a hypothesis (`SSPH`) and for error (`SSPE`), after any transformation `P`."""

    SSPH: Table
    SSPE: Table
    df: int
    df_residual: float
    P: Table | None
    tests: tuple[str, ...]
    title: str = ""

    def statistics(self, test: str) -> list[float]:
        """Return the row of `test` in a table."""
        errors = self.SSPE.to_numpy()
        with np.errstate(all="ignore"):
            sizes = np.sqrt(errors.diagonal())
            correlations = errors / sizes / sizes[:, None]
        if self.df_residual < len(errors) or not sizes.all() or np.linalg.eigvalsh(correlations)[0] < 1e-12:
            raise DataError(
                f"the residuals of {listing(self.SSPE.columns)} are linearly dependent; use fewer responses"
            )
        root = inverse_root(errors)
        roots = np.maximum(np.linalg.eigvalsh(root.T @ self.SSPH.to_numpy() @ root), 0)
        value, f, above, below = multivariate_test(test, roots, self.df, self.df_residual)
        return [self.df, value, f, above, below, float(f_tail(f, above, below))]

    def as_data_frame(self) -> AnovaTable:
        return _test_table([self.statistics(test) for test in self.tests], self.tests)

    def tidy_columns(self) -> dict[str, Any]:
        return self.as_data_frame().tidy_columns()

    def r_text(self, digits: int | None = None, *, with_errors: bool = True) -> str:
        lines = [] if self.P is None else ["\n Response transformation matrix:", self.P.r_text(digits)]
        lines += ["\nSum of squares and products for the hypothesis:", self.SSPH.r_text(digits)]
        lines += ["\nSum of squares and products for error:", self.SSPE.r_text(digits)] if with_errors else []
        table = self.as_data_frame()
        if self.title and len(table) == 1:
            table.index = [self.title]
        lines.append(f"\nMultivariate Test{'s' * (len(table) > 1)}: {self.title}")
        return "\n".join([*lines, table.body_text(digits or settings.digits)])


def read_tests(argument: str, given: Any) -> tuple[str, ...]:
    """Read the names of one or more multivariate statistics; None means all four."""
    return TESTS if given is None else tuple(choose(argument, name, TESTS) for name in np.atleast_1d(given).tolist())


def response_names(fit: Any) -> list[str]:
    return list(fit.responses) if not all(fit.names) else list(fit.names)


def unscaled_estimates(fit: Any) -> Estimates:
    """Return the coefficients, a column for each response, with the root of the inverse of X'X."""
    if fit.df_residual() < 1:
        raise DataError("there are no residual degrees of freedom; use more rows or fewer terms")
    whole = Estimates(fit.design.names, fit.solution.coefficients, fit.basis.root, fit.design.assign)
    return whole[fit.basis.kept]


def products_test(fit: Any, ratios: Floats, transform: Table | None, tests: tuple[str, ...], title: str = "") -> Any:
    """Make the test whose hypothesis matrix is the cross-product of `ratios`, which are already transformed."""
    residuals, names = fit.residual_matrix, response_names(fit)
    if transform is not None:
        residuals, names = residuals @ transform.to_numpy(), list(transform.columns)
    rows = [f"[{row + 1},]" for row in range(len(names))] if names[0] == "[,1]" else names
    hypothesis, errors = (Table(part.T @ part, index=rows, columns=names) for part in (ratios, residuals))
    return MultivariateTest(hypothesis, errors, len(ratios), fit.df_residual(), transform, tests, title)


class ManovaTests(Printable):
    """`tests` holds a `MultivariateTest` for each term."""

    def __init__(self, fit: Any, kind: str, statistic: str, within: dict[str, Table]) -> None:
        self.type, self.test, self.repeated = kind, statistic, bool(within)
        estimates, terms = unscaled_estimates(fit), fit.frame.terms
        between = term_tests(terms, kind, intercept=True)
        if within and kind == "II" and terms.intercept:
            between.insert(0, TermTest("(Intercept)", 0, tuple(test.term for test in between)))
        self.tests: dict[str, MultivariateTest] = {}
        transforms: dict[str, Any] = within or {"(Intercept)": None}
        for name, transform in transforms.items():
            for test in between:
                ratios = test.ratios(estimates) if transform is None else test.ratios(estimates) @ transform.to_numpy()
                label = ":".join(part for part in (test.label, name) if part != "(Intercept)") or name
                self.tests[label] = products_test(fit, ratios, transform, TESTS, label)

    def as_data_frame(self) -> AnovaTable:
        heading = [f"\nType {self.type}{' Repeated Measures' * self.repeated} MANOVA Tests: {self.test} test statistic"]
        return _test_table([test.statistics(self.test) for test in self.tests.values()], list(self.tests), heading)

    def tidy_columns(self) -> dict[str, Any]:
        return self.as_data_frame().tidy_columns()

    def r_text(self, digits: int | None = None) -> str:
        return self.as_data_frame().r_text(digits)

    def summary(self, test_statistic: Any = None, univariate: bool | None = None, multivariate: bool = True) -> Any:
        """Return the matrices and all four statistics of each term, and the univariate tests.

        Those are given by default for repeated measures, with Mauchly's test and the corrections for non-sphericity.
        """
        univariate = self.repeated if univariate is None else flag("univariate", univariate)
        tests = read_tests("test_statistic", test_statistic) if flag("multivariate", multivariate) else ()
        return ManovaSummary(self, tests, univariate)


class ManovaSummary(Printable):
    """Has `multivariate_tests`, `univariate_tests` and, if repeated, `sphericity_tests` and `pval_adjustments`."""

    def __init__(self, manova: ManovaTests, statistics: tuple[str, ...], univariate: bool) -> None:
        self._type, self._is_repeated = manova.type, manova.repeated
        self.multivariate_tests = {
            name: replace(test, tests=statistics) for name, test in manova.tests.items() if statistics
        }
        self.univariate_tests: Any = None
        if univariate and manova.repeated:
            self.univariate_tests, self.sphericity_tests, self.pval_adjustments = _repeated_tests(manova.tests)
        elif univariate:
            self.univariate_tests = _separate_tests(manova.tests)

    def r_text(self, digits: int | None = None) -> str:
        lines = []
        if tests := list(self.multivariate_tests.values()):
            lines.append(f"\nType {self._type}{' Repeated Measures' * self._is_repeated} MANOVA Tests:")
            if not self._is_repeated:
                lines += ["\nSum of squares and products for error:", tests[0].SSPE.r_text(digits)]
            lines += [f"{_RULE}\nTerm: {test.title} \n{test.r_text(digits, with_errors=False)}" for test in tests]
        if self.univariate_tests is not None:
            lines += (
                self._repeated_lines(digits) if self._is_repeated else self._separate_lines(model_digits(digits, 2))
            )
        return "\n".join(lines)

    def _separate_lines(self, digits: int) -> list[str]:
        squares, f, p = self.univariate_tests.values()
        ratios = [format_numbers(column) for column in round_decimals(f, 2).T]
        p_values = np.reshape(format_p_values(p, digits), p.shape).T.tolist()
        return [
            f"\n Type {self._type} Sums of Squares\n{squares.r_text(digits)}",
            f"\n F-tests\n{layout_matrix(ratios, f.index, f.columns)}",
            f"\n p-values\n{layout_matrix(p_values, p.index, p.columns, right=False)}",
        ]

    def _repeated_lines(self, digits: int | None) -> list[str]:
        title = f"\nUnivariate Type {self._type} Repeated-Measures ANOVA Assuming Sphericity\n"
        lines, mauchly, adjusted = (
            [title, self.univariate_tests.r_text(digits)],
            self.sphericity_tests,
            self.pval_adjustments,
        )
        if len(mauchly):
            greenhouse = adjusted.iloc[:, :2]
            arguments = (greenhouse, greenhouse.index, greenhouse.columns, model_digits(digits, 2))
            lines += [
                f"\n\nMauchly Tests for Sphericity\n\n{mauchly.r_text(digits)}",
                "\n\nGreenhouse-Geisser and Huynh-Feldt Corrections\n for Departure from Sphericity\n",
                format_coefficient_table(*arguments, estimates=(), statistics=()),
                f"\n{adjusted.iloc[:, 2:].r_text(digits)}",
            ]
        return lines


def _test_table(rows: list[list[float]], labels: Sequence[str], heading: Sequence[str] = ()) -> AnovaTable:
    return AnovaTable.of(dict(zip(_COLUMNS, np.reshape(rows, (-1, len(_COLUMNS))).T, strict=True)), labels, heading)


def _separate_tests(tests: dict[str, MultivariateTest]) -> dict[str, Table]:
    """Return the sums of squares, F statistics and p-values of each response alone."""
    first = next(iter(tests.values()))
    squares = np.array([*(np.diag(test.SSPH) for test in tests.values()), np.diag(first.SSPE)])
    df = np.array([*(test.df for test in tests.values()), first.df_residual])[:, None]
    with np.errstate(all="ignore"):
        f = (squares / df)[:-1] / (squares / df)[-1]
    names = list(first.SSPE.columns)
    return {
        "squares": Table(np.hstack([df, squares]), index=[*tests, "residuals"], columns=["df", *names]),
        "F": Table(f, index=list(tests), columns=names),
        "p": Table(f_tail(f, df[:-1], df[-1]), index=list(tests), columns=names),
    }


def _repeated_tests(tests: dict[str, MultivariateTest]) -> tuple[AnovaTable, AnovaTable, Table]:
    """Return the tests that assume sphericity, the tests of that assumption, and the corrected p-values."""
    rows, checks = [], {}
    for name, test in tests.items():
        transform = np.asarray(test.P)
        hypothesis, errors = (orthonormal_products(part.to_numpy(), transform) for part in (test.SSPH, test.SSPE))
        df, error_df = test.df * len(errors), test.df_residual * len(errors)
        if not errors.trace():
            raise DataError(f"the responses have no residual variation for the term '{name}'")
        f = hypothesis.trace() / df / (errors.trace() / error_df)
        rows.append([hypothesis.trace(), df, errors.trace(), error_df, f, f_tail(f, df, error_df)])
        if len(errors) > 1:
            statistic, p, greenhouse, huynh = sphericity(errors, test.df_residual, len(transform))
            shares = np.minimum([greenhouse, huynh], 1)
            by_greenhouse, by_huynh = f_tail(f, shares * df, shares * error_df)
            checks[name] = [statistic, p, greenhouse, by_greenhouse, huynh, by_huynh]
    names = ("Sum Sq", "num Df", "Error SS", "den Df", "F value", "Pr(>F)")
    figures = np.reshape(list(checks.values()), (-1, 6))
    return (
        AnovaTable.of(dict(zip(names, np.array(rows).T, strict=True)), list(tests)),
        AnovaTable.of({"Test statistic": figures[:, 0], "p-value": figures[:, 1]}, list(checks)),
        Table(figures[:, 2:], index=list(checks), columns=["GG eps", "Pr(>F[GG])", "HF eps", "Pr(>F[HF])"]),
    )
