"""The fit of a linear model with one response, and its summary."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from npformula.conditions import ArgumentError, DataError, choose, positive_number, warn
from npformula.core.arrays import Floats, map_chunks
from npformula.core.families import normal_log_likelihood
from npformula.core.least_squares import Basis, LeastSquares, least_squares, linear_predictor
from npformula.fits.call import Call
from npformula.formulas.design import Design
from npformula.formulas.frame import ModelFrame
from npformula.inference.companion.covariance import covariance_root
from npformula.models.methods.smoothing import LeastSquaresSmoother
from npformula.models.regression import handover
from npformula.models.regression.linear import LinearModel, LinearSummary, quartiles_text
from npformula.models.regression.prediction import (
    Prediction,
    QuietlyLabelled,
    TermPredictor,
    new_rows,
    refuse_unused,
    unpredictable_rows,
)
from npformula.printing.numbers import (
    UNDEFINED,
    format_general,
    format_number,
    format_p_values,
    signif,
)
from npformula.printing.settings import model_digits
from npformula.rbase.columns import read_numbers
from npformula.rbase.containers import Vector
from npformula.rbase.show import vector_text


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

    def __init__(self, call: Call, frame: ModelFrame, design: Design | None = None) -> None:
        super().__init__(call, frame)
        frame.numeric_response()
        self.design = design or frame.design
        self.estimate = self.refit(self.design)

    def refit(self, design: Design, start: Floats | None = None) -> LinearEstimate:
        y, weights = design.y, design.weights
        solution = least_squares(design.matrix, y if design.offset is None else y - design.offset, weights)
        fitted = linear_predictor(design.matrix, solution.coefficients, design.offset)
        if solution.rank == design.observations:
            fitted = np.where(design.row_weights > 0, y, fitted)

        def squares(rows: slice) -> float:
            errors = y[rows] - fitted[rows]
            return float(np.einsum("i,i", errors, errors if weights is None else errors * weights[rows]))

        return LinearEstimate(solution, fitted, sum(map_chunks(squares, len(y), 8)))

    def mean(self, estimate: LinearEstimate, design: Design) -> Floats:
        return linear_predictor(design.matrix, estimate.coefficients, design.offset)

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

    def sigma(self) -> float:
        """Return the residual standard error."""
        return math.sqrt(self.dispersion) if self.df_residual() else UNDEFINED

    def glance_values(self) -> dict[str, Any]:
        summary = self.summary()
        f, df, residual_df = np.full(3, np.nan) if summary.fstatistic is None else summary.fstatistic
        fit = {"r.squared": summary.r_squared, "adj.r.squared": summary.adj_r_squared, "sigma": summary.sigma}
        test = {"statistic": f, "p.value": scipy.special.fdtrc(df, residual_df, f), "df": df}
        return fit | test | super().glance_values()

    def residuals(self, type: str = "working") -> Any:
        """Return the residuals: as they are (``"working"``, ``"response"``), times the roots of the weights
        (``"pearson"``, ``"deviance"``), or added to each term's share of the fit (``"partial"``).
        """
        return super().residuals(type)

    def predict(
        self,
        newdata: Any = None,
        *,
        se_fit: bool = False,
        scale: float | None = None,
        df: float | None = None,
        interval: str = "none",
        level: float = 0.95,
        type: str = "response",
        terms: Any = None,
        na_action: str = "pass",
        pred_var: Any = None,
        weights: Any = None,
        rankdeficient: str = "warnif",
        tol: float = 1e-6,
        vcov_: Any = None,
    ) -> Any:
        """Return the fitted mean at each row of `newdata`, or of the fit's own data, as R's ``predict.lm`` does.

        Parameters
        ----------
        se_fit : whether to return a list of `fit`, `se_fit`, `df` and `residual_scale`.
        scale, df : a residual standard error to use in place of the fit's, and its degrees of freedom (infinite).
        interval, level : ``"confidence"`` covers the mean at each row, ``"simultaneous"`` covers it everywhere at once,
            and ``"prediction"`` covers a new response.
        type, terms : ``"terms"`` gives each term's centred share of the mean, or those of the `terms` named.
        na_action : for an incomplete row of `newdata`, ``"pass"`` gives NA, ``"omit"`` nothing, ``"fail"`` an error.
        pred_var, weights : a new response's variance, or else its weight: numbers, or a string holding an expression.
        rankdeficient, tol : for a row that aliased terms leave undetermined, to within `tol`, ``"warnif"`` warns,
            ``"NA"`` gives NA and ``"NAwarn"`` does both; ``"simple"`` warns without looking.
        vcov_ : a covariance matrix, or a function of the fit such as `hccm`, for the errors of the whole mean.
        """
        frame, se_fit = new_rows(self, newdata, na_action), choose("se_fit", se_fit, [True, False])
        interval = choose("interval", interval, ["none", "confidence", "prediction", "simultaneous"])
        by_term = TermPredictor(self, frame, terms) if choose("type", type, ["response", "terms"]) == "terms" else None
        if by_term is None:
            refuse_unused('type="terms"', terms=terms)
        if interval != "prediction":
            refuse_unused('interval="prediction"', pred_var=pred_var, weights=weights)
        if by_term or scale is not None or interval == "simultaneous":
            refuse_unused("pointwise errors of the whole mean, without 'scale'", vcov_=vcov_)
        if scale is None:
            refuse_unused("a given 'scale'", df=df)
            scale, df = self.sigma(), self.df_residual()
        else:
            scale = positive_number("scale", scale)
            df = math.inf if df is None or df == math.inf else positive_number("df", df)
        values = by_term.shares() if by_term else self.response_at(frame)
        if (unknown := unpredictable_rows(self, frame, rankdeficient, tol)) is not None:
            values[unknown] = np.nan
        if interval == "none" and not se_fit:
            return by_term.table(values) if by_term else frame.rows.vector(values)

        factors = by_term.variance_factors() if by_term else self.basis.squared_lengths(frame.design.matrix)
        errors = scale * np.sqrt(factors)
        if vcov_ is not None:
            errors = np.linalg.norm(linear_predictor(frame.design.matrix, covariance_root(self, vcov_)), axis=1)
        errors, limits = np.where(np.isnan(values), np.nan, errors), []
        if interval != "none":
            level, spread = positive_number("level", level, below=1), errors
            if interval == "prediction":
                spread = np.sqrt(errors.T**2 + self._future_variances(frame, scale**2, pred_var, weights)).T
            multiplier = scipy.special.stdtrit(df, (1 + level) / 2) if df else UNDEFINED
            if interval == "simultaneous":
                if by_term or df != self.df_residual():
                    raise ArgumentError('interval="simultaneous" is for the whole mean, with the fit\'s own scale')
                multiplier = self.simultaneous_multiplier(frame, level)
            limits = [values - multiplier * spread, values + multiplier * spread]
        if by_term:
            lwr, upr = map(by_term.table, limits) if limits else (None, None)
            return Prediction(by_term.table(values), frame.rows.table(errors, by_term.labels), lwr, upr, df, scale)
        fit = (
            frame.rows.table(np.array([values, *limits]).T, ["fit", "lwr", "upr"])
            if limits
            else frame.rows.vector(values)
        )
        if not se_fit:
            return fit
        labelled = frame.rows.vector(errors)
        shown = QuietlyLabelled(labelled) if frame is self.frame or 1 in (len(errors), self.rank) else labelled
        return Prediction(fit, shown, None, None, df, scale)

    def _future_variances(self, frame: ModelFrame, dispersion: float, variances: Any, weights: Any) -> Any:
        """Return the variance of a new response at each row, warning of whatever has to be assumed."""
        if frame is self.frame:
            warn("predictions on current data refer to _future_ responses")
        if variances is not None:
            refuse_unused("a prediction without 'pred_var'", weights=weights)
            return _for_each_row(frame, variances, "pred_var")
        if weights is not None:
            weights = _for_each_row(frame, weights, "weights")
        elif self.design.weights is not None and frame is self.frame:
            warn("assuming prediction variance inversely proportional to weights used for fitting")
            weights = self.design.weights
        elif self.design.weights is not None:
            warn("assuming constant prediction variance even though model fit is weighted; give weights=")
        with np.errstate(all="ignore"):
            return dispersion if weights is None else dispersion / weights

    def summary(self, *, correlation: bool = False, symbolic_cor: bool = False) -> LinearFitSummary:
        """Return the table of coefficients, with R-squared and the overall F test.

        With `correlation` it has the estimates' correlations too, which `symbolic_cor` prints as symbols.
        """
        return LinearFitSummary(self, correlation, symbolic_cor)

    def to_statsmodels(self) -> Any:
        """Return statsmodels' ``OLS`` or ``WLS`` results for the same design, without any aliased columns."""
        return handover.least_squares_results(
            self.design, self.basis.kept, self.frame.rows.index, self.frame.response_label
        )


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


def _for_each_row(frame: ModelFrame, given: Any, name: str) -> Floats:
    """Read one number, or one for each row, none of them negative."""
    if isinstance(given, str):
        values = frame.rows.numbers(given.strip().removeprefix("~"), name)
    else:
        values = read_numbers(given, name)
        if values.ndim > 1 or hasattr(given, "iloc") or len(values) not in (1, frame.rows.count):
            values = frame.rows.numbers(given, name)
    if (values < 0).any():
        raise DataError(f"'{name}' must not be negative")
    return values


def _ratio(numerator: float, denominator: float) -> float:
    if denominator > 0:
        return numerator / denominator
    return math.inf if numerator > 0 and denominator == 0 else UNDEFINED
