"""The summary of an additive model, and its two tables of tests."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from npformula.conditions import positive_number
from npformula.core.distributions import chisq_tail, f_tail
from npformula.inference.anova_table import AnovaTable
from npformula.printing.layout import layout_named_vector
from npformula.printing.numbers import format_number, format_numbers, round_decimals
from npformula.printing.settings import model_digits
from npformula.rbase.containers import Printable, Vector
from npformula.rbase.show import labels_of

if TYPE_CHECKING:
    from npformula.models.additive.gam_fit import AdditiveFit


class AdditiveSummary(Printable):
    """Has `parametric_anova`, `anova`, `dispersion`, `df`, `deviance`, `null_deviance`, `aic` and `iter`."""

    def __init__(self, fit: AdditiveFit, dispersion: float | None) -> None:
        dispersion = None if dispersion is None else positive_number("dispersion", dispersion)
        self.fit, self.call, self.dispersion = fit, fit.call, dispersion or fit.dispersion
        self.deviance, self.null_deviance, self.aic, self.iter = fit.deviance(), fit.null_deviance, fit.aic, fit.iter
        self.df = (fit.nobs() - fit.df_residual(), fit.df_residual())
        self.parametric_anova = parametric_table(fit)
        self.anova = nonparametric_table(fit, dispersion) if fit.backfitted.curves else None

    @property
    def deviance_resid(self) -> Vector:
        return self.fit.residuals()

    def r_text(self, digits: int | None = None) -> str:
        fit = self.fit
        dispersion, null, deviance, df, aic = (
            format_number(round_decimals(value, 4))
            for value in (self.dispersion, self.null_deviance, self.deviance, self.df[1], self.aic)
        )
        # R loses the count when all the smooth terms are of one kind.
        is_counted = len({type(curve.smoother) for curve in fit.backfitted.curves.values()}) != 1
        lines = [
            f"\nCall: {self.call}",
            f"Deviance Residuals:\n{self._residuals_text(model_digits(digits))}\n",
            f"(Dispersion Parameter for {fit.family.name} family taken to be {dispersion})\n",
            f"    Null Deviance: {null} on {fit.df_null} degrees of freedom",
            f"Residual Deviance: {deviance} on {df} degrees of freedom",
            f"AIC: {aic} ",
            *missing_lines(fit),
            f"\nNumber of Local Scoring Iterations: {self.iter if is_counted else 'NA'} \n",
            self.parametric_anova.r_text(digits) + "\n",
            *([] if self.anova is None else [self.anova.r_text(digits)]),
        ]
        return "\n".join(lines)

    def _residuals_text(self, digits: int) -> str:
        residuals, names = self.fit.backfitted.residual_values("deviance"), ["Min", "1Q", "Median", "3Q", "Max"]
        if self.df[1] > 5:
            return layout_named_vector(names, format_numbers(np.quantile(residuals, np.linspace(0, 1, 5)), digits))
        return layout_named_vector(labels_of(self.fit.frame.rows.index), format_numbers(residuals, digits))


def missing_lines(fit: AdditiveFit) -> list[str]:
    """Return the line that tells of dropped rows, which for this model has no brackets."""
    return [f"{line.strip('()')} " for line in fit.missing_note()]


def parametric_table(fit: AdditiveFit) -> AnovaTable:
    """Return the sequential sums of squares of the working response less the curves."""
    model, labels = fit.backfitted, fit.frame.terms.labels
    assign = model.design.assign[model.basis.kept]
    terms = np.unique(assign[assign > 0])
    effects = np.square(model.estimate.solution.effects)
    squares = np.square(model.residual_values("working")) * (
        1.0 if model.working_weights is None else model.working_weights
    )
    df = np.append(np.bincount(assign)[terms], fit.df_residual())
    sums = np.append(np.bincount(assign, effects)[terms], squares.sum())
    with np.errstate(divide="ignore", invalid="ignore"):
        means = sums / df
        ratios = np.append(means[:-1] / means[-1], np.nan)
    columns = {"Df": df, "Sum Sq": sums, "Mean Sq": means, "F value": ratios, "Pr(>F)": f_tail(ratios, df, df[-1])}
    rows = [*(labels[term - 1] for term in terms), "Residuals"]
    return AnovaTable.of(columns, rows, ["Anova for Parametric Effects"])


def nonparametric_table(fit: AdditiveFit, dispersion: float | None = None) -> AnovaTable:
    """Return a score test of each curve: by F if the dispersion is estimated, and otherwise by chi-squared."""
    rows = [*(["(Intercept)"] if fit.design.intercept else []), *fit.frame.terms.labels]
    df, rises = (np.array([values.get(row, np.nan) for row in rows]) for values in (fit.nl_df, fit.nl_chisq))
    with np.errstate(divide="ignore", invalid="ignore"):
        rises = rises / (dispersion or fit.dispersion)
        sizes = np.maximum(rises, 0.0)  # a local term's smoother is no projection, so its rise can be negative
        if fit.has_dispersion and dispersion is None:
            tests = {"Npar F": rises / df, "Pr(F)": f_tail(sizes / df, df, fit.df_residual())}
        else:
            tests = {"Npar Chisq": rises, "P(Chi)": chisq_tail(sizes, df)}
    return AnovaTable.of({"Npar Df": round_decimals(df, 1), **tests}, rows, ["Anova for Nonparametric Effects"])
