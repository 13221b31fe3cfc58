"""What ``multinom`` and ``polr`` share: a probability for each of several classes."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from npformula.conditions import ConvergenceWarning, choose, listing, warn
from npformula.core.arrays import Floats
from npformula.core.multinomial import MultinomialEstimate
from npformula.core.ordinal import OrdinalEstimate
from npformula.fits.parametric import Parametric
from npformula.formulas.frame import ModelFrame
from npformula.models.base import Model
from npformula.models.methods.companion import CompanionMethods
from npformula.models.methods.inference import InferenceMethods
from npformula.models.methods.plots import CategoricalPlots
from npformula.printing.numbers import format_number
from npformula.rbase.values import Categories


class CategoricalModel(CategoricalPlots, InferenceMethods, CompanionMethods, Parametric, Model):
    """Weights count as frequencies."""

    estimate: MultinomialEstimate | OrdinalEstimate
    classes: tuple[str, ...]

    @cached_property
    def covariance_root(self) -> Floats:
        return self.estimate.covariance_root

    @property
    def lev(self) -> list[str]:
        return list(self.classes)

    @property
    def converged(self) -> bool:
        return self.estimate.minimum.converged

    def edf(self) -> int:
        """Return the number of parameters estimated."""
        return self.rank

    def maximum_log_likelihood(self) -> float:
        return -self.deviance() / 2

    def predict(self, newdata: Any = None, *, type: str = "class") -> Any:
        """Return the most probable class or, with ``type="probs"``, every class's probability, for each row."""
        frame = self.frame.at(newdata)
        probabilities = self.response_at(frame)
        if choose("type", type, ["class", "probs"]) == "probs":
            return self.labelled(frame, probabilities)
        codes = np.where(np.isnan(probabilities[:, 0]), -1, probabilities.argmax(axis=1))
        return frame.rows.factor(Categories(codes, self.classes))

    def warn_unless_converged(self) -> None:
        if not self.converged:
            warn(f"{self.kind} did not converge in {self.estimate.minimum.iterations} iterations", ConvergenceWarning)

    def criteria_text(self, nsmall: int = 0) -> str:
        deviance, aic = (format_number(value, nsmall=nsmall) for value in (self.deviance(), self.AIC()))
        return f"Residual Deviance: {deviance} \nAIC: {aic} "


def occupied_classes(frame: ModelFrame) -> Categories:
    """Return the response without the levels that have no weight, warning of those. Their rows get code -1."""
    response = frame.class_response()
    totals = dict(zip(response.levels, response.counts(frame.weights), strict=True))
    empty = [level for level, total in totals.items() if not total]
    if empty and not (response.is_text and frame.rows.chosen is None and frame.weights is None):
        warn(f"empty group{'s' * (len(empty) > 1)} of '{frame.response_label}' dropped: {listing(empty)}")
    return response.with_levels(level for level, total in totals.items() if total)
