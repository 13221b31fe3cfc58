"""Generalised linear models."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from npformula.conditions import (
    ArgumentError,
    ConvergenceWarning,
    DataError,
    choose,
    positive_number,
    warn,
    whole_number,
)
from npformula.core.arrays import Floats
from npformula.core.families import Family
from npformula.core.irls import Control, IrlsEstimate, irls
from npformula.core.least_squares import Basis, linear_predictor
from npformula.fits.call import Call, model_function
from npformula.formulas.design import Design
from npformula.formulas.frame import ModelFrame
from npformula.models.regression.families import gaussian, read_family
from npformula.models.regression.linear import LinearModel, LinearSummary
from npformula.printing.numbers import UNDEFINED, format_number, format_numbers, signif
from npformula.printing.settings import model_digits
from npformula.rbase.columns import read_numbers
from npformula.rbase.containers import Vector
from npformula.rbase.values import Categories


@model_function("glm", before_data=("family",))
def glm(
    call: Call,
    *,
    family: Any = gaussian,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    start: Any = None,
    offset: Any = None,
    contrasts: dict[str, Any] | None = None,
    epsilon: float = 1e-8,
    maxit: int = 25,
) -> GeneralisedFit:
    """Fit a generalised linear model, as R's ``glm`` does.

    Parameters
    ----------
    formula, data, weights, subset, na_action, offset, contrasts : as in `lm`. A binomial response is 0/1, logical, a
        factor (whose first level is failure), ``cbind(successes, failures)``, or proportions with `weights`.
    family : ``binomial``, ``"binomial"`` or ``binomial(link="probit")``, and likewise for the others.
    start : starting coefficients.
    epsilon, maxit : iteration stops once the deviance changes by less than `epsilon` of itself.

    Examples
    --------
    >>> glm("default ~ balance", data("Default"), family=binomial).coef()
      (Intercept)       balance
    -10.651330614   0.005498917
    """
    control = Control(positive_number("epsilon", epsilon), whole_number("maxit", maxit, 1))
    return GeneralisedFit(call, call.frame(), read_family(family), control, start)


class GeneralisedFit(LinearModel):
    """Has `family`, `iter`, `converged`, `aic`, `null_deviance`, `df_null` and `linear_predictors`."""

    estimate: IrlsEstimate
    family: Family
    profiles_intervals = True

    def __init__(self, call: Call, frame: ModelFrame, family: Family, control: Control, start: Any = None) -> None:
        super().__init__(call, frame)
        self.family, self.control = family, control
        self.has_dispersion, self.is_least_squares = not family.fixed_dispersion, family.is_least_squares
        self.design, self._trials = response_design(frame, family)
        if start is not None:
            start = read_numbers(start, "start")
            if start.shape != (len(self.design.names),):
                raise ArgumentError(f"'start' needs a number for each of {', '.join(self.design.names)}")
        self.estimate = self.refit(self.design, start)
        self.iter, self.converged = self.estimate.iterations, self.estimate.converged
        if not self.converged:
            warn(f"glm: algorithm did not converge in {self.iter} iterations", ConvergenceWarning)
        if self.estimate.halved:
            warn("glm: algorithm stopped at boundary value", ConvergenceWarning)
        if message := family.boundary_warning(self.estimate.mean):
            warn(f"glm: {message}")

    def refit(self, design: Design, start: Floats | None = None) -> IrlsEstimate:
        return irls(design.x, design.y, self.family, design.weights, design.offset, start=start, control=self.control)

    def mean(self, estimate: IrlsEstimate, design: Design) -> Floats:
        with np.errstate(all="ignore"):
            return self.family.link.mean(linear_predictor(design.x, estimate.coefficients, design.offset))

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
                mean = np.full(len(design.y), np.average(design.y, weights=design.weights))
            else:
                arguments = (design.x[:, :1], design.y, self.family, design.weights, design.offset)
                mean = irls(*arguments, starting_mean=self.estimate.mean, control=self.control).mean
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

    def predict(self, newdata: Any = None, *, type: str = "link") -> Vector:
        """Return the linear predictor or, with ``type="response"``, the mean, at each row of `newdata`."""
        frame = self.frame.at(newdata)
        if choose("type", type, ["link", "response"]) == "response":
            return frame.rows.vector(self.response_at(frame))
        return frame.rows.vector(linear_predictor(frame.design.x, self.parameters, frame.design.offset))

    def residuals(self, type: str = "deviance") -> Vector:
        """Return the ``"deviance"``, ``"pearson"``, ``"working"`` or ``"response"`` residuals."""
        return self.frame.rows.vector(
            self.residual_values(choose("type", type, ["deviance", "pearson", "working", "response"]))
        )

    def summary(self) -> GeneralisedSummary:
        """Return the table of coefficients, with the deviances and the AIC."""
        return GeneralisedSummary(self)

    def r_text(self, digits: int | None = None) -> str:
        digits = model_digits(digits)
        null, residual, aic = (
            format_number(signif(value, digits)) for value in (self.null_deviance, self.deviance(), self.aic)
        )
        lines = [
            f"\nCall:  {self.call}\n",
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


class GeneralisedSummary(LinearSummary):
    """Has `coefficients`, `dispersion`, `deviance`, `null_deviance`, `df_residual`, `df_null`, `aic` and `iter`."""

    fit: GeneralisedFit

    def __init__(self, fit: GeneralisedFit) -> None:
        super().__init__(fit)
        self.family, self.dispersion, self.iter, self.aic = fit.family, fit.dispersion, fit.iter, fit.aic
        self.deviance, self.df_residual = fit.deviance(), fit.df_residual()
        self.null_deviance, self.df_null = fit.null_deviance, fit.df_null

    def r_text(self, digits: int | None = None) -> str:
        digits = model_digits(digits)
        deviances = format_numbers([self.null_deviance, self.deviance], max(5, digits + 1))
        dfs = format_numbers([self.df_null, self.df_residual])
        lines = [
            f"\nCall:\n{self.call}\n",
            self.coefficients_text(digits) + "\n",
            f"(Dispersion parameter for {self.family.name} family taken to be {format_number(self.dispersion)})\n",
            f"    Null deviance: {deviances[0]}  on {dfs[0]}  degrees of freedom",
            f"Residual deviance: {deviances[1]}  on {dfs[1]}  degrees of freedom",
            *self.fit.missing_note("  "),
            f"AIC: {format_number(self.aic, max(4, digits + 1))}\n",
            f"Number of Fisher Scoring iterations: {self.iter}\n",
        ]
        return "\n".join(lines)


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
