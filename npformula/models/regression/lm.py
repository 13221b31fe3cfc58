"""Linear models."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from npformula.conditions import warn
from npformula.core.arrays import Floats
from npformula.core.families import normal_log_likelihood
from npformula.core.least_squares import Basis, LeastSquares, least_squares, linear_predictor
from npformula.fits.call import Call, model_function
from npformula.formulas.design import Design
from npformula.formulas.frame import ModelFrame
from npformula.models.methods.smoothing import LeastSquaresSmoother
from npformula.models.regression.linear import LinearModel, LinearSummary
from npformula.printing.layout import layout_named_vector
from npformula.printing.numbers import (
    UNDEFINED,
    format_general,
    format_number,
    format_numbers,
    format_p_values,
    signif,
    zap_small,
)
from npformula.printing.settings import model_digits
from npformula.rbase.containers import Vector
from npformula.rbase.show import vector_text


@model_function("lm")
def lm(
    call: Call,
    *,
    subset: Any = None,
    weights: Any = None,
    na_action: str = "omit",
    contrasts: dict[str, Any] | None = None,
    offset: Any = None,
) -> LinearFit:
    """Fit a linear model by least squares, as R's ``lm`` does.

    Parameters
    ----------
    formula : an R formula, such as ``"mpg ~ log(horsepower) + factor(origin)"``.
    data : a pandas, Polars or Arrow frame, or a dict of columns.
    subset : a mask, 0-based positions, or a string holding a condition.
    weights, offset : an array, or a string holding an expression of the columns.
    na_action : ``"omit"`` drops incomplete rows; ``"exclude"`` also pads results with NA for them; ``"fail"`` refuses.
    contrasts : for each factor named, ``"contr.sum"`` or the like, or a matrix.

    Examples
    --------
    >>> lm("dist ~ speed", data("cars")).coef()
    (Intercept)       speed
     -17.579095    3.932409
    """
    return LinearFit(call, call.frame())


@dataclass(frozen=True)
class LinearEstimate:
    solution: LeastSquares
    fitted: Floats
    deviance: float

    @property
    def coefficients(self) -> Floats:
        return self.solution.coefficients

    @property
    def rank(self) -> int:
        return self.solution.rank


class LinearFit(LinearModel, LeastSquaresSmoother):
    """What `lm` returns."""

    estimate: LinearEstimate
    has_dispersion = True

    def __init__(self, call: Call, frame: ModelFrame) -> None:
        super().__init__(call, frame)
        frame.numeric_response()
        self.estimate = self.refit(self.design)

    def refit(self, design: Design, start: Floats | None = None) -> LinearEstimate:
        solution = least_squares(
            design.x, design.y if design.offset is None else design.y - design.offset, design.weights
        )
        fitted = linear_predictor(design.x, solution.coefficients, design.offset)
        if solution.rank == design.observations:
            fitted = np.where(design.row_weights > 0, design.y, fitted)
        squares = np.square(design.y - fitted)
        return LinearEstimate(
            solution, fitted, float((squares if design.weights is None else squares * design.weights).sum())
        )

    def mean(self, estimate: LinearEstimate, design: Design) -> Floats:
        return linear_predictor(design.x, estimate.coefficients, design.offset)

    def mean_jacobian(self, design: Design) -> Floats:
        return design.x

    @property
    def basis(self) -> Basis:
        return self.estimate.solution.basis

    @property
    def dispersion(self) -> float:
        return self.deviance() / self.df_residual() if self.df_residual() else UNDEFINED

    @property
    def working_weights(self) -> Floats | None:
        return self.design.weights

    @property
    def fitted_mean(self) -> Floats:
        return self.estimate.fitted

    def residual_values(self, kind: str) -> Floats:
        residuals, weights = self.design.y - self.fitted_mean, self.design.weights
        return residuals if weights is None or kind in ("response", "working") else residuals * np.sqrt(weights)

    def maximum_log_likelihood(self) -> float:
        return normal_log_likelihood(self.deviance(), self.design.observations, self.design.weights)

    def predict(self, newdata: Any = None) -> Vector:
        """Return the fitted mean at each row of `newdata`, or of the fit's own data."""
        frame = self.frame.at(newdata)
        return frame.rows.vector(self.response_at(frame))

    def summary(self) -> LinearFitSummary:
        """Return the table of coefficients, with R-squared and the overall F test."""
        return LinearFitSummary(self)

    def r_text(self, digits: int | None = None) -> str:
        return f"\nCall:\n{self.call}\n\n{self.coefficients_text(model_digits(digits))}\n"


class LinearFitSummary(LinearSummary):
    """Has `coefficients`, `sigma`, `r_squared`, `adj_r_squared`, `fstatistic`, `df`, `residuals` and `cov_unscaled`."""

    fit: LinearFit

    def __init__(self, fit: LinearFit) -> None:
        super().__init__(fit)
        design, residual_df = fit.design, fit.df_residual()
        # In the orthonormal basis, the effects after the intercept's make up the explained sum of squares.
        effects = fit.estimate.solution.effects
        explained, unexplained = float(np.square(effects[design.intercept :]).sum()), fit.deviance()
        if residual_df and fit.dispersion < 1e-30 * float(effects @ effects) / design.observations:
            warn("essentially perfect fit: summary may be unreliable")
        self.sigma = math.sqrt(fit.dispersion) if residual_df else UNDEFINED
        self._model_df = fit.rank - design.intercept
        self.r_squared = self.adj_r_squared = 0.0
        if self._model_df:
            self.r_squared = _ratio(explained, explained + unexplained)
            total_df = residual_df + self._model_df
            self.adj_r_squared = 1 - (1 - self.r_squared) * total_df / residual_df if residual_df else UNDEFINED
            self._f = _ratio(explained / self._model_df, fit.dispersion)

    @property
    def fstatistic(self) -> Vector | None:
        values = [self._f, self._model_df, self.df[1]] if self._model_df else None
        return values and Vector(values, index=["value", "numdf", "dendf"])  # type: ignore[return-value]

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
            self._residuals_text(digits) + "\n",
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
        return "\n".join(lines) + "\n"

    def _residuals_text(self, digits: int) -> str:
        if self.df[1] > 5:
            quartiles = zap_small(np.quantile(self.fit.residual_values("pearson"), [0, 0.25, 0.5, 0.75, 1]), digits + 1)
            return layout_named_vector(["Min", "1Q", "Median", "3Q", "Max"], format_numbers(quartiles, digits))
        if self.df[1] > 0:
            return vector_text(self.fit.residual_values("pearson"), self.fit.frame.rows.index, digits)
        return f"ALL {self.df[0]} residuals are 0: no residual degrees of freedom!"


def _ratio(numerator: float, denominator: float) -> float:
    if denominator > 0:
        return numerator / denominator
    return math.inf if numerator > 0 and denominator == 0 else UNDEFINED
