"""The summary of a linear model."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
import scipy

from npformula.conditions import warn
from npformula.models.regression.linear import LinearSummary, quartiles_text
from npformula.printing.numbers import UNDEFINED, format_general, format_number, format_p_values, signif
from npformula.printing.settings import model_digits
from npformula.rbase.containers import Vector
from npformula.rbase.show import vector_text

if TYPE_CHECKING:
    from npformula.models.regression.lm_fit import LinearFit


class LinearFitSummary(LinearSummary):
    """Has `coefficients`, `sigma`, `r_squared`, `adj_r_squared`, `fstatistic`, `df`, `residuals` and `cov_unscaled`."""

    fit: LinearFit

    def __init__(self, fit: LinearFit, correlation: bool, symbolic_cor: bool) -> None:
        super().__init__(fit, correlation, symbolic_cor)
        design, residual_df = fit.design, fit.df_residual()
        # In the orthonormal basis, the effects after the intercept's make up the explained sum of squares.
        effects = fit.estimate.solution.effects
        explained, unexplained = float(np.square(effects[design.intercept :]).sum()), fit.deviance()
        if residual_df and fit.dispersion < 1e-30 * float(effects @ effects) / design.observations:
            warn("essentially perfect fit: summary may be unreliable")
        self.sigma = fit.sigma()
        self._model_df = fit.rank - design.intercept
        self.r_squared = self.adj_r_squared = 0.0
        if self._model_df:
            self.r_squared = _ratio(explained, explained + unexplained)
            total_df = residual_df + self._model_df
            self.adj_r_squared = 1 - (1 - self.r_squared) * total_df / residual_df if residual_df else UNDEFINED
            self._f = _ratio(explained / self._model_df, fit.dispersion)

    @property
    def fstatistic(self) -> Vector | None:
        if not self._model_df:
            return None
        return Vector([self._f, self._model_df, self.df[1]], index=["value", "numdf", "dendf"])

    @property
    def residuals(self) -> Vector:
        """The residuals, times the roots of any weights."""
        return Vector(self.fit.residual_values("pearson"), index=self.fit.frame.rows.index)

    def r_text(self, digits: int | None = None) -> str:
        digits, residual_df = model_digits(digits), self.df[1]
        weights = self.fit.design.weights
        lines = [
            f"\nCall:\n{self.call}\n",
            "Weighted Residuals:" if weights is not None and np.ptp(weights) else "Residuals:",
            self.residuals_text(digits) + "\n",
            self.coefficients_text(digits) + "\n",
            f"Residual standard error: {format_number(signif(self.sigma, digits))} on {residual_df} degrees of freedom",
            *(self.fit.missing_note("  ") if self.df[2] else []),
        ]
        if self._model_df:
            r_squared, adjusted, f = (
                format_general(value, digits).rjust(digits + 1 if math.isfinite(value) else 5)
                for value in (self.r_squared, self.adj_r_squared, self._f)
            )
            p_value = format_p_values(scipy.special.fdtrc(self._model_df, residual_df, self._f), digits)[0]
            lines += [
                f"Multiple R-squared:  {r_squared},\tAdjusted R-squared:  {adjusted} ",
                f"F-statistic: {f} on {self._model_df} and {residual_df} DF,  p-value: {p_value}",
            ]
        return "\n".join([*lines, *self.correlation_lines(digits, "\n{}")]) + "\n"

    def residuals_text(self, digits: int) -> str:
        if self.df[1] > 5:
            return quartiles_text(self.fit.residual_values("pearson"), digits)
        if self.df[1] > 0:
            return vector_text(self.fit.residual_values("pearson"), self.fit.frame.rows.index, digits)
        return f"ALL {self.df[0]} residuals are 0: no residual degrees of freedom!"


def _ratio(numerator: float, denominator: float) -> float:
    if denominator > 0:
        return numerator / denominator
    return math.inf if numerator > 0 and denominator == 0 else UNDEFINED
