"""The fit of a linear model with one response."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from npformula.conditions import ArgumentError, DataError, choose, positive_number, warn
from npformula.core.arrays import Floats, map_chunks
from npformula.core.distributions import t_quantile
from npformula.core.families import normal_log_likelihood
from npformula.core.grouped import squared_row_lengths
from npformula.core.least_squares import Basis, LeastSquares, least_squares, linear_predictor
from npformula.fits.call import Call
from npformula.formulas.design import Design
from npformula.formulas.frame import ModelFrame
from npformula.inference.companion.covariance import covariance_root
from npformula.models.methods.smoothing import LeastSquaresSmoother
from npformula.models.regression import handover
from npformula.models.regression.linear import LinearModel
from npformula.models.regression.lm_summary import LinearFitSummary
from npformula.models.regression.prediction import Prediction, QuietlyLabelled, chosen_terms, new_rows, refuse_unused
from npformula.printing.numbers import (
    UNDEFINED,
)
from npformula.rbase.columns import read_numbers


@dataclass(frozen=True, repr=False, eq=False)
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

    def __init__(self, call: Call, frame: ModelFrame, solved: tuple[Design, LeastSquares] | None = None) -> None:
        super().__init__(call, frame)
        frame.numeric_response()
        self.design = solved[0] if solved else frame.design
        self.estimate = self._completed(*solved) if solved else self.refit(self.design)

    def refit(self, design: Design, start: Floats | None = None) -> LinearEstimate:
        y = design.y if design.offset is None else design.y - design.offset
        return self._completed(design, least_squares(design.matrix, y, design.weights))

    @staticmethod
    def _completed(design: Design, solution: LeastSquares) -> LinearEstimate:
        y, weights = design.y, design.weights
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

    @cached_property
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
        by_term = chosen_terms(self, frame, choose("type", type, ["response", "terms"]), terms)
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
        values = self.estimable_predictor(frame, by_term, rankdeficient, tol)
        if interval == "none" and not se_fit:
            return by_term.table(values) if by_term else frame.rows.vector(values)

        if vcov_ is None:
            errors = scale * np.sqrt(self.predictor_variances(frame, by_term))
        else:
            errors = np.sqrt(squared_row_lengths(frame.design.matrix, covariance_root(self, vcov_)))
        errors, limits = np.where(np.isnan(values), np.nan, errors), []
        if interval != "none":
            level, spread = positive_number("level", level, below=1), errors
            if interval == "prediction":
                spread = np.sqrt(errors.T**2 + self._future_variances(frame, scale**2, pred_var, weights)).T
            multiplier = float(t_quantile((1 + level) / 2, df)) if df else UNDEFINED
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
