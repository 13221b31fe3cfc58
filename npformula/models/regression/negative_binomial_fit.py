"""The fit of a negative binomial model whose shape is estimated."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from npformula.conditions import ConvergenceWarning, DataError, warn
from npformula.core.irls import Control, IrlsEstimate
from npformula.core.theta import ThetaEstimator
from npformula.fits.call import Call
from npformula.formulas.frame import ModelFrame
from npformula.models.regression.families import negative_binomial, quasipoisson
from npformula.models.regression.glm_fit import GeneralisedFit
from npformula.printing.numbers import format_fixed, format_number, round_decimals, signif


class NegativeBinomialFit(GeneralisedFit):
    """What `glm_nb` returns. It has `theta`, `SE_theta` and `twologlik`; `refit` holds `theta` fixed."""

    comparison_title = "Negative Binomial Models"

    def __init__(
        self, call: Call, frame: ModelFrame, link: str, theta: float | None, control: Control, trace: bool
    ) -> None:
        self.theta, self.th_warn = theta or math.inf, ""
        family = negative_binomial(theta or 1.0, link)
        super().__init__(call, frame, family, control, trace)
        self.has_dispersion = False
        if np.abs(self.design.y - np.rint(self.design.y)).max() > 1e-7:
            warn(f"non-integer counts in '{frame.response_label}'")

    def first_estimate(self, trace: bool) -> IrlsEstimate:
        """Alternate between the coefficients and theta until neither moves."""
        design, control, link = self.design, self.control, self.family.link
        if not (design.y * design.row_weights).any():
            raise DataError(f"every count in '{self.frame.response_label}' is zero, so theta cannot be estimated")
        if math.isinf(self.theta):
            self.family = quasipoisson(link)
        estimate, shape, settled = super().first_estimate(False), None, False
        estimator = ThetaEstimator(design.y, design.row_weights)
        for alternation in range(1, control.maxit + 1):
            before, shape = shape, estimator.at(estimate.mean, shape and shape.value)
            self.family = negative_binomial(shape.value, link)
            estimate = self.refit(design, estimate.coefficients)
            if trace:
                figures = (format_fixed(float(signif(value)), 6) for value in (shape.value, estimate.deviance))
                print("Theta({}) = {}, 2(Ls - Lm) = {}".format(alternation, *figures))
            settled = before is not None and abs(math.log(shape.value / before.value)) < control.epsilon
            if settled:
                break
        assert shape is not None
        self.theta, self.SE_theta = shape.value, shape.standard_error
        if shape.unbounded:
            self.th_warn = "theta is infinite"
            warn(
                f"glm_nb: the counts in '{self.frame.response_label}' vary no more than Poisson ones, so theta is "
                "infinite and this is in effect the Poisson fit; use glm(..., family=poisson)",
                ConvergenceWarning,
            )
        elif not settled:
            self.th_warn = "alternation limit reached"
            warn(f"glm_nb: theta did not converge in {control.maxit} alternations; raise maxit=", ConvergenceWarning)
        return estimate

    @property
    def twologlik(self) -> float:
        return 2 * self.maximum_log_likelihood()

    @property
    def likelihood_df(self) -> int:
        return self.rank + 1

    @property
    def shown_call(self) -> Call:
        """As in R, the call shows the final theta and the link."""
        arguments = {"init_theta": float(signif(self.theta, 10)), "link": None}
        return replace(
            self.call,
            arguments=self.call.arguments | arguments,
            names=self.call.names | {"link": self.family.link.name},
        )

    def summary_footer(self) -> list[str]:
        decimals = max(2 - math.floor(math.log10(self.SE_theta)), 0) if math.isfinite(self.SE_theta) else 0
        theta, error, likelihood = (
            format_number(float(round_decimals(value, places)), nsmall=places)
            for value, places in ((self.theta, decimals), (self.SE_theta, decimals), (self.twologlik, 3))
        )
        return [
            f"\n              Theta:  {theta} \n          Std. Err.:  {error} ",
            *([f"Warning while fitting theta: {self.th_warn} "] if self.th_warn else []),
            f"\n 2 x log-likelihood:  {likelihood} ",
        ]
