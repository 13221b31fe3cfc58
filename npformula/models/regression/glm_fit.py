"""The fit of a generalised linear model."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from npformula.conditions import (
    ArgumentError,
    ConvergenceWarning,
    DataError,
    choose,
    listing,
    positive_number,
    warn,
)
from npformula.core.arrays import Floats, weighted_mean
from npformula.core.families import Family
from npformula.core.irls import Control, IrlsEstimate, irls
from npformula.core.least_squares import Basis, linear_predictor
from npformula.core.links import LINKS
from npformula.core.separation import Separation, glm_separation
from npformula.fits.call import Call
from npformula.formulas.design import Design
from npformula.formulas.frame import ModelFrame
from npformula.models.regression import handover
from npformula.models.regression.glm_summary import GeneralisedSummary
from npformula.models.regression.linear import LinearModel
from npformula.models.regression.prediction import Prediction, QuietlyLabelled, chosen_terms, new_rows
from npformula.models.regression.separation import slowest_term_note, warn_of_separation
from npformula.printing.numbers import UNDEFINED, format_number, signif
from npformula.printing.settings import model_digits
from npformula.rbase.columns import read_numbers
from npformula.rbase.containers import Vector
from npformula.rbase.values import Categories


class GeneralisedFit(LinearModel):
    """Has `family`, `iter`, `converged`, `separated`, `aic`, `null_deviance`, `df_null` and `linear_predictors`."""

    estimate: IrlsEstimate
    family: Family
    profiles_intervals = True

    def __init__(self, call: Call, frame: ModelFrame, family: Family, control: Control, trace: bool = False) -> None:
        super().__init__(call, frame)
        self.family, self.control = family, control
        self.has_dispersion, self.is_least_squares = not family.fixed_dispersion, family.is_least_squares
        self.design, self._trials = response_design(frame, family)
        self.estimate = self.first_estimate(trace)
        self.iter, self.converged = self.estimate.iterations, self.estimate.converged
        self.boundary = self.estimate.halved
        self.separated = warn_of_separation(self, self.estimate)
        if not self.converged:
            advice = "" if self.separated else f"; raise maxit={slowest_term_note(self, self.estimate.last_step)}"
            warn(f"{self.kind}: algorithm did not converge in {self.iter} iterations{advice}", ConvergenceWarning)
        if self.boundary:
            warn(f"{self.kind}: algorithm stopped at boundary value", ConvergenceWarning)
        if message := self.family.boundary_warning(self.estimate.mean):
            warn(f"{self.kind}: {message}")

    def starting_values(self) -> tuple[Floats | None, Floats | None]:
        """Return whichever starting coefficients and means the call gave."""
        design, given, start, mean = self.design, self.call.arguments, None, None
        if "start" in given:
            start = read_numbers(given["start"], "start")
            if start.shape != (len(design.names),) or np.isinf(start).any():
                raise ArgumentError(f"'start' needs a number for each of {listing(design.names)}")
        if "etastart" in given:
            with np.errstate(all="ignore"):
                mean = self.family.link.mean(self.frame.rows.numbers(given["etastart"], "etastart"))
        elif "mustart" in given and start is None:
            mean = self.frame.rows.numbers(given["mustart"], "mustart")
        elif start is None and self._trials is not None:
            mean = self.family.starting_mean(design.y, self._trials)
        return start, mean

    def first_estimate(self, trace: bool) -> IrlsEstimate:
        """Fit the model from its starting values."""
        start, mean = self.starting_values()
        return self._irls(self.design, start=start, starting_mean=mean, report=_report if trace else None)

    def refit(self, design: Design, start: Floats | None = None) -> IrlsEstimate:
        return self._irls(design, start=start)

    def refit_from_mean(self, design: Design, mean: Floats) -> IrlsEstimate:
        return self._irls(design, starting_mean=mean)

    def _irls(self, design: Design, **options: Any) -> IrlsEstimate:
        return irls(
            design.matrix, design.y, self.family, design.weights, design.offset, control=self.control, **options
        )

    def separation(self, estimate: IrlsEstimate, design: Design) -> Separation | None:
        return glm_separation(design.matrix, design.y, design.weights, self.family, estimate)

    def mean(self, estimate: IrlsEstimate, design: Design) -> Floats:
        with np.errstate(all="ignore"):
            return self.family.link.mean(linear_predictor(design.matrix, estimate.coefficients, design.offset))

    def mean_jacobian(self, design: Design) -> Floats:
        return self.family.link.slope(linear_predictor(design.x, self.parameters, design.offset))[:, None] * design.x

    @property
    def basis(self) -> Basis:
        return self.estimate.solution.basis

    @cached_property
    def dispersion(self) -> float:
        if not self.has_dispersion:
            return 1.0
        squares, weights = np.square(self.residual_values("working")), self.estimate.working_weights
        total = float((squares if weights is None else weights * squares).sum())
        return total / self.df_residual() if self.df_residual() else UNDEFINED

    @property
    def working_weights(self) -> Floats | None:
        return self.estimate.working_weights

    @property
    def fitted_mean(self) -> Floats:
        return self.estimate.mean

    @property
    def linear_predictors(self) -> Vector:
        return self.frame.rows.vector(self.estimate.predictor)

    @property
    def y(self) -> Vector:
        """The response; for a binomial, the proportions of successes."""
        return Vector(self.design.y, index=self.frame.rows.index, copy=True)

    @property
    def prior_weights(self) -> Vector:
        """The weights that were given, times any numbers of trials."""
        return Vector(self.design.row_weights, index=self.frame.rows.index, copy=True)

    @property
    def aic(self) -> float:
        return float(self.AIC())

    @property
    def df_null(self) -> float:
        return self.nobs() - self.design.intercept

    @cached_property
    def null_deviance(self) -> float:
        """The deviance with only the intercept, if there is one, and the offset."""
        design = self.design
        with np.errstate(all="ignore"):
            if not design.intercept:
                mean = self.family.link.mean(np.zeros(len(design.y)) if design.offset is None else design.offset)
            elif design.offset is None:
                mean = np.full(design.rows, weighted_mean(design.y, design.weights))
            else:
                mean = self._irls(design.columns(np.arange(1)), starting_mean=self.estimate.mean).mean
            # A response that is all zeros or all ones would give 0/0.
            return 0.0 if (mean == design.y).all() else self.family.deviance(design.y, mean, design.weights)

    def nobs(self) -> float:
        return self.design.observations

    @property
    def likelihood_df(self) -> int:
        return self.rank + self.family.likelihood_has_dispersion

    def maximum_log_likelihood(self) -> float:
        weights = self.design.row_weights
        used = slice(None) if weights.all() else weights > 0
        trials = None if self._trials is None else self._trials[used]
        return self.family.log_likelihood(self.design.y[used], self.estimate.mean[used], weights[used], trials)

    def glance_values(self) -> dict[str, Any]:
        return {"null.deviance": self.null_deviance, "df.null": self.df_null} | super().glance_values()

    def predict(
        self,
        newdata: Any = None,
        *,
        type: str = "link",
        se_fit: bool = False,
        dispersion: float | None = None,
        terms: Any = None,
        na_action: str = "pass",
        rankdeficient: str = "warnif",
        tol: float = 1e-6,
    ) -> Any:
        """Return the linear predictor at each row of `newdata`, or of the fit's own data, as R's ``predict.glm`` does.

        Parameters
        ----------
        type : ``"link"``; ``"response"`` for the mean; or ``"terms"`` for each term's centred share of the predictor.
        se_fit : whether to return a list of `fit`, `se_fit` and `residual_scale`.
        dispersion : for the standard errors, in place of the fit's own.
        terms, na_action, rankdeficient, tol : as for a fit of `lm`.
        """
        frame, kind = new_rows(self, newdata, na_action), choose("type", type, ["link", "response", "terms"])
        by_term = chosen_terms(self, frame, kind, terms)
        values = self.estimable_predictor(frame, by_term, rankdeficient, tol)
        link = self.family.link if kind == "response" else LINKS["identity"]
        with np.errstate(all="ignore"):
            fit = by_term.table(values) if by_term else frame.rows.vector(link.mean(values))
            if not choose("se_fit", se_fit, [True, False]):
                return fit
            scale = math.sqrt(self.dispersion if dispersion is None else positive_number("dispersion", dispersion))
            factors = self.predictor_variances(frame, by_term)
            errors = np.where(np.isnan(values), np.nan, scale * np.sqrt(factors) * np.abs(link.slope(values)))
        labelled = frame.rows.table(errors, by_term.labels) if by_term else frame.rows.vector(errors)
        is_lone = kind == "link" and 1 in (len(errors), self.rank)
        return Prediction(fit, QuietlyLabelled(labelled) if is_lone else labelled, None, None, None, scale)

    def weights(self, type: str = "prior") -> Vector:
        """Return the ``"prior"`` weights, times any numbers of trials, or the last iteration's ``"working"`` ones."""
        weights = self.design.weights if choose("type", type, ["prior", "working"]) == "prior" else self.working_weights
        return self.frame.rows.vector(np.ones(self.design.rows) if weights is None else weights)

    def summary(
        self,
        *,
        dispersion: float | None = None,
        correlation: bool = False,
        symbolic_cor: bool = False,
        show_residuals: bool = False,
    ) -> GeneralisedSummary:
        """Return the table of coefficients, with the deviances and the AIC.

        Parameters
        ----------
        dispersion : a value taken as known, in place of the fit's own.
        correlation, symbolic_cor : whether to add the estimates' correlations, and whether to print them as symbols.
        show_residuals : whether to print the deviance residuals' quartiles, as R did before version 4.3.
        """
        return GeneralisedSummary(self, dispersion, correlation, symbolic_cor, show_residuals)

    @property
    def shown_call(self) -> Call:
        return self.call

    def summary_footer(self) -> list[str]:
        """Return any lines that this kind of fit adds to its summary."""
        return []

    def to_statsmodels(self) -> Any:
        """Return statsmodels' ``GLM`` results for the same design, without any aliased columns."""
        labels = (self.frame.rows.index, self.frame.response_label)
        known = not self.has_dispersion
        return handover.generalised_results(self.design, self.basis.kept, *labels, self.family, self.parameters, known)

    def r_text(self, digits: int | None = None) -> str:
        digits = model_digits(digits)
        null, residual, aic = (
            format_number(signif(value, digits)) for value in (self.null_deviance, self.deviance(), self.aic)
        )
        lines = [
            f"\nCall:  {self.shown_call}\n",
            self.coefficients_text(digits) + ("\n" if self.design.names else "\n\n"),
            f"Degrees of Freedom: {self.df_null} Total (i.e. Null);  {self.df_residual()} Residual",
            *self.missing_note("  "),
            f"Null Deviance:\t    {null} \nResidual Deviance: {residual} \tAIC: {aic}",
        ]
        return "\n".join(lines)

    def residual_values(self, kind: str) -> Floats:
        y, mean = self.design.y, self.estimate.mean
        if kind == "response":
            return y - mean
        if kind == "working":
            return (y - mean) / self.family.link.slope(self.estimate.predictor)
        if kind == "pearson":
            return (y - mean) * np.sqrt(self.design.row_weights / self.family.variance(mean))
        if not self.df_residual():
            return np.zeros(len(y))
        return np.copysign(
            np.sqrt(np.maximum(self.design.row_weights * self.family.unit_deviance(y, mean), 0)), y - mean
        )


def response_design(frame: ModelFrame, family: Family) -> tuple[Design, Floats | None]:
    """Return the design with the response on the family's scale, and the numbers of trials if they were given."""
    design, label, response, trials = frame.design, frame.response_label, frame.response, None
    if family.takes_categories and isinstance(response, Categories):
        present = np.flatnonzero(response.counts())
        if len(response.levels) < 2:
            raise DataError(f"the response '{label}' has only one level, '{response.levels[0]}'")
        design = replace(design, y=(response.codes != (present[0] if len(present) > 1 else 0)).astype(float))
    elif family.takes_categories and design.y.ndim == 2:
        if design.y.shape[1] != 2 or design.y.min() < 0:
            raise DataError(f"the response '{label}' must be cbind(successes, failures), with no negative count")
        trials = design.y.sum(axis=1)
        design = replace(
            design, y=design.y[:, 0] / np.where(trials > 0, trials, 1), weights=design.row_weights * trials
        )
    else:
        frame.numeric_response()
    family.check_response(design.y, design.weights, label)
    return design, trials


def _report(iteration: int, deviance: float) -> None:
    print(f"Deviance = {format_number(deviance)} Iterations - {iteration}")
