"""Proportional-odds and other cumulative-link models."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, DataError, choose, listing, warn, whole_number
from npformula.core import latent
from npformula.core.arrays import Floats, Integers
from npformula.core.irls import irls
from npformula.core.least_squares import linear_predictor
from npformula.core.ordinal import (
    OrdinalEstimate,
    OrdinalLikelihood,
    class_probabilities,
    fit_ordinal,
    fit_ordinal_as_given,
)
from npformula.core.separation import Separation
from npformula.core.variable_metric import Minimiser, variable_metric
from npformula.fits.call import Call, model_function
from npformula.formulas.design import Design
from npformula.formulas.frame import ModelFrame
from npformula.models.regression import handover
from npformula.models.regression.categorical import (
    NEWTON_STEPS,
    CategoricalModel,
    CategoricalSummary,
    class_codes,
    class_design,
    occupied_classes,
)
from npformula.models.regression.control import control_settings, tolerance
from npformula.models.regression.families import binomial
from npformula.printing.layout import layout_matrix, layout_named_vector
from npformula.printing.numbers import EPSILON, format_numbers, round_decimals
from npformula.printing.settings import model_digits
from npformula.rbase.columns import read_numbers
from npformula.rbase.containers import Table, Vector

_LATENT = {
    "logistic": latent.Logistic(),
    "probit": latent.Normal(),
    "loglog": latent.GumbelMaximum(),
    "cloglog": latent.GumbelMinimum(),
    "cauchit": latent.Cauchy(),
}
_BINARY_LINKS = {"logistic": "logit", "cauchit": "cauchit"}
_HEADINGS = ["Value", "Std. Error", "t value"]


@model_function("polr")
def polr(
    call: Call,
    *,
    weights: Any = None,
    start: Any = None,
    control: Mapping[str, Any] | None = None,
    optimizer: str = "Newton",
    maxit: int = 100,
    subset: Any = None,
    na_action: str = "omit",
    contrasts: dict[str, Any] | None = None,
    Hess: bool = False,
    method: str = "logistic",
) -> OrdinalFit:
    """Fit a model for an ordered response, P(Y <= k) = F(zeta_k - x b), as MASS's ``polr`` does, but to convergence.

    Parameters
    ----------
    formula, data, subset, na_action, contrasts : as in `lm`. The response's levels, three or more, are taken in order.
    weights : frequencies.
    start : starting slopes, followed by increasing cut-points.
    optimizer : ``"Newton"`` finds the estimate; ``"BFGS"`` stops where R does, and so gives a textbook's digits.
    maxit : the most steps to take.
    control : a dict with `maxit` or `reltol`. BFGS stops once the deviance falls by less than `reltol` of itself;
        Newton's method goes on to the limit of rounding, which meets any such tolerance.
    Hess : either value gives the same fit, which always has its Hessian.
    method : F: ``"logistic"``, ``"probit"``, ``"loglog"``, ``"cloglog"`` or ``"cauchit"``.

    Examples
    --------
    >>> polr("Sat ~ Infl", data("housing"), weights="Freq").coef().round(4)
    InflMedium   InflHigh
        0.5636     1.2487
    """
    choose("Hess", Hess, [True, False])
    terms = call.terms
    if not terms.intercept:
        warn("an intercept is needed and assumed")
        terms = replace(terms, intercept=True)
    settings = {"maxit": maxit, "reltol": math.sqrt(EPSILON)} | control_settings(call, ("maxit", "reltol"))
    maxit, reltol = whole_number("maxit", settings["maxit"], 1), tolerance("reltol", settings["reltol"])
    bfgs = None
    if choose("optimizer", optimizer, ["Newton", "BFGS"]) == "BFGS":
        bfgs = partial(variable_metric, maxit=maxit, reltol=reltol)
    return OrdinalFit(call, call.frame(terms=terms), choose("method", method, _LATENT), start, maxit, bfgs)


class OrdinalFit(CategoricalModel):
    """What `polr` returns. The design keeps its intercept, whose place the cut-points `zeta` take."""

    estimate: OrdinalEstimate
    comparison_title = "ordinal regression models"
    profiles_intervals = True

    def __init__(
        self, call: Call, frame: ModelFrame, method: str, start: Any, maxit: int, bfgs: Minimiser | None
    ) -> None:
        super().__init__(call, frame)
        response = occupied_classes(frame)
        self.classes, self.method, self.latent = response.levels, method, _LATENT[method]
        self._maxit = maxit if bfgs is None else NEWTON_STEPS
        if len(self.classes) < 3:
            raise DataError(
                f"the response must have 3 or more levels, but '{frame.response_label}' has {listing(self.classes)}; "
                "for two, use glm(..., family=binomial)"
            )
        self.design = class_design(frame, response)
        self.slopes = len(self.design.names) - 1
        start = None if start is None else self._read_start(start)
        self.estimate = best = self.refit(self.design, start)
        if bfgs is not None:
            first = self._binary_start() if start is None else start
            self.estimate = fit_ordinal_as_given(self._likelihood(), best.basis, first, bfgs)
        if aliased := [
            name for name, value in zip(self.parameter_names, self.parameters, strict=True) if np.isnan(value)
        ]:
            warn(f"the design is rank-deficient, so {listing(aliased)} cannot be estimated")
        self.check_estimate(self.estimate, best)

    def _read_start(self, given: Any) -> Floats:
        start = read_numbers(given, "start")
        if start.shape != (len(self.parameter_names),) or not np.isfinite(start).all():
            raise ArgumentError(f"'start' needs a number for each of {listing(self.parameter_names)}")
        if (np.diff(start[self.slopes :]) <= 0).any():
            raise ArgumentError("the cut-points in 'start' must increase")
        return start

    def _binary_start(self) -> Floats:
        """Return R's starting values: a binary model's slopes for the middle cut, with the others evenly spread."""
        design, count, link = self.design, len(self.classes), _BINARY_LINKS.get(self.method, "probit")
        above = (design.y >= count // 2).astype(float)
        binary = np.nan_to_num(irls(design.matrix, above, binomial(link), design.weights, design.offset).coefficients)
        spread = latent.Logistic().quantile(np.arange(1, count) / count) / (1.0 if link == "logit" else 1.7)
        return np.concatenate([binary[1:], spread - spread[count // 2 - 1] - binary[0]])

    def _likelihood(self) -> OrdinalLikelihood:
        design = self.design
        offset = np.zeros(design.rows) if design.offset is None else design.offset
        return OrdinalLikelihood(design.matrix, class_codes(design), design.row_weights, offset, self.latent)

    def separation(self, estimate: OrdinalEstimate, design: Design) -> Separation | None:
        return estimate.separation(design.matrix, class_codes(design), design.weights)

    def refit(self, design: Design, start: Floats | None = None) -> OrdinalEstimate:
        arguments = (design.matrix, class_codes(design), len(self.classes), self.latent, design.weights, design.offset)
        return fit_ordinal(*arguments, start=start, maxit=self._maxit)

    def predictor(self, estimate: OrdinalEstimate, design: Design) -> Floats:
        """Return x b for each row."""
        slopes = estimate.coefficients[: len(design.names) - 1]
        return linear_predictor(design.matrix, np.concatenate([[0.0], slopes]), design.offset)

    def mean(self, estimate: OrdinalEstimate, design: Design) -> Floats:
        cuts = estimate.coefficients[len(design.names) - 1 :]
        return class_probabilities(self.latent, self.predictor(estimate, design), cuts)

    def mean_jacobian(self, design: Design) -> Floats:
        cuts = self.parameters[self.slopes :]
        densities = self.latent.density(cuts - self.predictor(self.estimate, design)[:, None])
        by_cut = densities[:, None, :] * (np.eye(len(cuts) + 1, len(cuts)) - np.eye(len(cuts) + 1, len(cuts), -1))
        return np.concatenate([-by_cut.sum(axis=2, keepdims=True) * design.x[:, None, 1:], by_cut], axis=2)

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return (*self.design.names[1:], *(f"{below}|{above}" for below, above in pairwise(self.classes)))

    def parameter_columns(self, design: Design) -> Integers:
        return np.concatenate([np.arange(1, len(design.names)), np.full(len(self.classes) - 1, -1)])

    @property
    def zeta(self) -> Vector:
        """The cut-points."""
        return Vector(self.parameters[self.slopes :], index=list(self.parameter_names[self.slopes :]), copy=True)

    @property
    def lp(self) -> Vector:
        """The linear predictor."""
        return self.frame.rows.vector(self.predictor(self.estimate, self.design))

    @property
    def n(self) -> float:
        return self.nobs()

    def coef(self) -> Vector:
        """Return the slopes; the cut-points are `zeta`."""
        return Vector(self.parameters[: self.slopes], index=list(self.parameter_names[: self.slopes]), copy=True)

    def summary(self, digits: int | None = None, *, correlation: bool = False) -> OrdinalSummary:
        """Return the slopes and cut-points with their standard errors and, if asked, their correlations."""
        return OrdinalSummary(self, digits, correlation)

    def tidy_columns(self) -> dict[str, Any]:
        columns = {name: column for name, column in super().tidy_columns().items() if name != "p.value"}
        return columns | {"coef.type": ["coefficient"] * self.slopes + ["scale"] * (len(self.classes) - 1)}

    def to_statsmodels(self) -> Any:
        """Return statsmodels' ``OrderedModel`` results for the same design, with a row for each case."""
        kept, index = self.estimate.basis.kept, self.frame.rows.index
        return handover.ordinal_results(self.design, kept, index, self.classes, self.method, self.parameters)

    def r_text(self, digits: int | None = None) -> str:
        slopes, cuts = (
            layout_named_vector(self.parameter_names[part], format_numbers(self.parameters[part], digits))
            if self.parameter_names[part]
            else ""
            for part in (slice(self.slopes), slice(self.slopes, None))
        )
        return self.page(slopes, cuts) + (
            "" if self.converged else "\nWarning: did not converge as iteration limit reached"
        )

    def page(self, slopes: str, cuts: str) -> str:
        """Put the text of the slopes and of the cut-points into the printed form."""
        opening = f"Coefficients:\n{slopes}" if self.slopes else "No coefficients"
        body = f"Call:\n{self.call}\n\n{opening}\n\nIntercepts:\n{cuts}\n\n{self.criteria_text(nsmall=2)}"
        return "\n".join([body, *self.missing_note()])


class OrdinalSummary(CategoricalSummary):
    """Has `coefficients` (the slopes, then the cut-points), `zeta` and `deviance`."""

    fit: OrdinalFit

    def __init__(self, fit: OrdinalFit, digits: int | None, correlation: bool) -> None:
        super().__init__(fit, digits, correlation)
        self._table = fit.wald_table()[:, :3]

    @property
    def coefficients(self) -> Table:
        return Table(self._table, index=list(self.fit.parameter_names), columns=_HEADINGS, copy=True)

    def coef(self) -> Table:
        return self.coefficients

    @property
    def zeta(self) -> Vector:
        return self.fit.zeta

    def r_text(self, digits: int | None = None) -> str:
        digits, names, slopes = model_digits(digits or self.digits), self.fit.parameter_names, self.fit.slopes
        slope_columns = [format_numbers(column, digits) for column in self._table[:slopes].T]
        # R formats the cut-points together with the rounded slopes, and sets them flush left.
        cells = np.array(format_numbers(round_decimals(self._table, digits))).reshape(self._table.shape)
        return self.fit.page(
            layout_matrix(slope_columns, names[:slopes], _HEADINGS),
            layout_matrix(cells[slopes:].T.tolist(), names[slopes:], _HEADINGS, right=False),
        ) + self.correlation_text(digits)
