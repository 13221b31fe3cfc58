"""The summary of a linear smoother."""

from __future__ import annotations

import math

import numpy as np

from npformula.core.arrays import Floats
from npformula.fits.smoother import LinearSmoother
from npformula.printing.layout import layout_named_vector
from npformula.printing.numbers import format_number, format_numbers, round_decimals, signif, zap_small
from npformula.printing.settings import model_digits
from npformula.rbase.containers import Printable, Vector


class SmootherSummary(Printable):
    """Has `residuals`, `sigma`, `df` (effective, then residual), `r_squared`, `loocv` and `gcv`."""

    def __init__(self, fit: LinearSmoother) -> None:
        self.fit, self.call = fit, fit.call
        self.sigma, self.df = fit.sigma(), (fit.edf(), fit.df_residual())
        self.r_squared, self.loocv, self.gcv = fit.explained_share(), fit.deleted_score(), fit.gcv()

    @property
    def residuals(self) -> Vector:
        """The residuals, times the roots of any weights."""
        return Vector(self._residuals(), index=self.fit.frame.rows.index)

    def r_text(self, digits: int | None = None) -> str:
        digits, weights, residuals = model_digits(digits), self.fit.frame.weights, self._residuals()
        residuals = residuals[~np.isnan(residuals) & (True if weights is None else weights > 0)]
        quartiles = np.quantile(residuals, [0, 0.25, 0.5, 0.75, 1]) if len(residuals) else [math.nan] * 5
        sigma, r_squared, loocv, gcv = (
            format_number(signif(value, digits)) for value in (self.sigma, self.r_squared, self.loocv, self.gcv)
        )
        edf, residual_df = (format_number(round_decimals(df, 2)) for df in self.df)
        lines = [
            *self.fit.heading(digits),
            "\nWeighted Residuals:" if weights is not None and np.ptp(weights) else "\nResiduals:",
            layout_named_vector(
                ["Min", "1Q", "Median", "3Q", "Max"], format_numbers(zap_small(quartiles, digits + 1), digits)
            ),
            f"\nResidual standard error: {sigma} on {residual_df} degrees of freedom",
            *self.fit.missing_note("  "),
            f"Effective degrees of freedom: {edf},\tR-squared: {r_squared}",
            f"Leave-one-out CV: {loocv},\tGeneralised CV: {gcv}\n",
        ]
        return "\n".join(lines)

    def _residuals(self) -> Floats:
        residuals, weights = self.fit.observed() - self.fit.response_at(self.fit.frame), self.fit.frame.weights
        return residuals if weights is None else residuals * np.sqrt(weights)
