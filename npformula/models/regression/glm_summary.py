"""The summary of a generalised linear model."""

from __future__ import annotations

from typing import TYPE_CHECKING

from npformula.conditions import choose, positive_number
from npformula.models.regression.linear import LinearSummary, quartiles_text
from npformula.printing.layout import layout_named_vector
from npformula.printing.numbers import format_number, format_numbers, zap_small
from npformula.printing.settings import model_digits
from npformula.rbase.containers import Table, Vector
from npformula.rbase.show import labels_of

if TYPE_CHECKING:
    from npformula.models.regression.glm_fit import GeneralisedFit


class GeneralisedSummary(LinearSummary):
    """Has `coefficients`, `dispersion`, `deviance`, `null_deviance`, `df_residual`, `df_null`, `aic` and `iter`."""

    fit: GeneralisedFit

    def __init__(
        self, fit: GeneralisedFit, dispersion: float | None, correlation: bool, symbolic_cor: bool, show_residuals: bool
    ) -> None:
        dispersion = None if dispersion is None else positive_number("dispersion", dispersion)
        super().__init__(fit, correlation, symbolic_cor, dispersion)
        self.call = fit.shown_call
        self._show_residuals = choose("show_residuals", show_residuals, [True, False])
        self.family, self.dispersion, self.iter, self.aic = fit.family, dispersion or fit.dispersion, fit.iter, fit.aic
        self.deviance, self.df_residual = fit.deviance(), fit.df_residual()
        self.null_deviance, self.df_null = fit.null_deviance, fit.df_null

    @property
    def deviance_resid(self) -> Vector:
        return self.fit.residuals()

    @property
    def cov_scaled(self) -> Table:
        return self.cov_unscaled.mul(self.dispersion)

    def r_text(self, digits: int | None = None) -> str:
        digits = model_digits(digits)
        lines = [
            f"\nCall:\n{self.call}\n",
            *([f"Deviance Residuals: \n{self.residuals_text(digits)}\n"] if self._show_residuals else []),
            self.coefficients_text(digits) + "\n",
            *self.deviance_lines(digits),
            f"AIC: {format_number(self.aic, max(4, digits + 1))}\n",
            f"Number of Fisher Scoring iterations: {self.iter}\n",
            *self.correlation_lines(digits, "{}\n"),
            *self.fit.summary_footer(),
        ]
        return "\n".join(lines)

    def deviance_lines(self, digits: int) -> list[str]:
        deviances = format_numbers([self.null_deviance, self.deviance], max(5, digits + 1))
        dfs = format_numbers([self.df_null, self.df_residual])
        return [
            f"(Dispersion parameter for {self.family.name} family taken to be {format_number(self.dispersion)})\n",
            f"    Null deviance: {deviances[0]}  on {dfs[0]}  degrees of freedom",
            f"Residual deviance: {deviances[1]}  on {dfs[1]}  degrees of freedom",
            *self.fit.missing_note("  "),
        ]

    def residuals_text(self, digits: int) -> str:
        residuals = self.fit.residual_values("deviance")
        if self.df_residual > 5:
            return quartiles_text(residuals, digits, gap=2)
        cells = format_numbers(zap_small(residuals, digits + 1), digits)
        return layout_named_vector(labels_of(self.fit.frame.rows.index), cells, gap=2)
