"""What ``multinom`` and ``polr`` share: a probability for each of several classes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from npformula.conditions import ConvergenceWarning, choose, listing, warn, whole_number
from npformula.core.arrays import Floats, Integers
from npformula.core.row_sums import NewtonEstimate
from npformula.core.separation import Separation
from npformula.core.votes import most_probable
from npformula.fits.parametric import correlations_from_root
from npformula.fits.refittable import Estimate
from npformula.formulas.design import Design
from npformula.formulas.frame import ModelFrame
from npformula.models.methods.plots import CategoricalPlots
from npformula.models.parametric import ParametricModel
from npformula.models.regression.separation import slowest_term_note, warn_of_separation
from npformula.printing.correlations import format_correlations
from npformula.printing.numbers import format_number
from npformula.rbase.containers import Printable, Table
from npformula.rbase.random import stream
from npformula.rbase.values import Categories

NEWTON_STEPS = 100  # for the refits of a model whose own `maxit` counts BFGS steps
_SHORTFALL = 0.01  # in deviance: BFGS stopped a tenth of a standard error or more from the estimate


class Probabilities(Table):
    """A row of probabilities for each case. As in R, a single row prints as a named vector."""

    def r_text(self, digits: int | None = None) -> str:
        return str(self.iloc[0].r_text(digits)) if len(self) == 1 else super().r_text(digits)


class CategoricalEstimate(Estimate, Protocol):
    @property
    def converged(self) -> bool: ...

    @property
    def covariance_root(self) -> Floats: ...


class CategoricalModel(CategoricalPlots, ParametricModel):
    """Weights count as frequencies."""

    estimate: CategoricalEstimate
    separated: bool
    classes: tuple[str, ...]

    @cached_property
    def covariance_root(self) -> Floats:
        return self.estimate.covariance_root

    @property
    def lev(self) -> list[str]:
        return list(self.classes)

    @property
    def converged(self) -> bool:
        return self.estimate.converged

    @property
    def convergence(self) -> int:
        """R's code: 0 if the iteration converged, and 1 if not."""
        return int(not self.converged)

    def nobs(self) -> float:
        return self.design.rows if self.design.weights is None else float(self.design.weights.sum())

    def separation(self, estimate: Any, design: Design) -> Separation | None:
        raise NotImplementedError

    def edf(self) -> int:
        """Return the number of parameters estimated."""
        return self.rank

    def maximum_log_likelihood(self) -> float:
        return -self.deviance() / 2

    def observed(self) -> Floats:
        y = self.design.y
        return y if y.ndim == 2 else np.eye(len(self.classes))[class_codes(self.design)]

    def parameter_columns(self, design: Design) -> Integers:
        return np.tile(np.arange(len(design.names)), len(self.classes) - 1)

    def tidy_by_equation(self, heading: str, equations: Sequence[str]) -> dict[str, Any]:
        """Return the tidy columns of a model that has all the design's coefficients in each of several equations."""
        names = list(self.design.names)
        first = {heading: [equation for equation in equations for _ in names]}
        return first | super().tidy_columns() | {"term": names * len(equations)}

    def glance_values(self) -> dict[str, Any]:
        return {"edf": self.edf()} | super().glance_values()

    def predict(self, newdata: Any = None, *, type: str = "class") -> Any:
        """Return the most probable class or, with ``type="probs"``, every class's probability, for each row."""
        frame = self.frame.at(newdata)
        probabilities = self.response_at(frame)
        if choose("type", type, ["class", "probs"]) == "probs":
            labelled = self.labelled(frame, probabilities)
            return Probabilities(labelled) if len(labelled) == 1 and labelled.ndim == 2 else labelled
        if len(self.classes) > 2:
            codes = most_probable(probabilities.T, stream)
        else:  # R draws no lots between two classes
            codes = np.where(np.isnan(probabilities[:, 0]), -1, probabilities.argmax(axis=1))
        return frame.rows.factor(Categories(codes, self.classes))

    def check_estimate(self, own: NewtonEstimate, best: NewtonEstimate) -> None:
        """Warn of separation, and if the fit's `own` estimate is not the `best` that Newton's method finds."""
        self.separated = warn_of_separation(self, best)
        excess, note = self.deviance() - best.deviance, ""
        if not (self.separated or (self.converged and excess < _SHORTFALL)):
            note = slowest_term_note(self, own.next_step)
        if not self.converged:
            iterations = own.minimum.iterations
            advice = "" if self.separated else f"; raise maxit={note}"
            warn(f"{self.kind} did not converge in {iterations} iterations{advice}", ConvergenceWarning)
        elif excess >= _SHORTFALL and not self.separated:
            warn(
                f"{self.kind} did not converge: BFGS stopped with the deviance {format_number(excess, 3)} above its "
                f"minimum{note}; Newton's method, the default, reaches it",
                ConvergenceWarning,
            )

    def criteria_text(self, nsmall: int = 0) -> str:
        deviance, aic = (format_number(value, nsmall=nsmall) for value in (self.deviance(), self.AIC()))
        return f"Residual Deviance: {deviance} \nAIC: {aic} "


class CategoricalSummary(Printable):
    """The part of a summary that ``multinom`` and ``polr`` share."""

    def __init__(self, fit: CategoricalModel, digits: int | None, correlation: bool) -> None:
        self.fit, self.call, self.deviance, self.AIC = fit, fit.call, fit.deviance(), fit.AIC()
        self.digits = None if digits is None else whole_number("digits", digits, 1, 22)
        self._correlation = choose("correlation", correlation, [True, False])

    @property
    def correlation(self) -> Table | None:
        """The correlations of the estimates, if they were asked for."""
        names = list(self.fit.parameter_names)
        return Table(correlations_from_root(self.fit.covariance_root), names, names) if self._correlation else None

    def correlation_text(self, decimals: int | None) -> str:
        if len(self.fit.parameters) < 2 or (table := self.correlation) is None:
            return ""
        return "\n\n" + format_correlations(table.to_numpy(), self.fit.parameter_names, decimals, None, drop=True)


def class_design(frame: ModelFrame, response: Categories) -> Design:
    """Return the design whose response is the classes' codes. A row of an empty class has no weight, so any code."""
    return replace(frame.design, y=np.maximum(response.codes, 0).astype(float))


def class_codes(design: Design) -> Integers:
    """Return the codes of a `class_design`."""
    return design.y.astype(np.intp)


def occupied_classes(frame: ModelFrame) -> Categories:
    """Return the response without the levels that have no weight, warning of those. Their rows get code -1."""
    response = frame.class_response()
    totals = dict(zip(response.levels, response.counts(frame.weights), strict=True))
    empty = [level for level, total in totals.items() if not total]
    if not (response.is_text and frame.rows.chosen is None and frame.weights is None):
        warn_of_empty_classes(frame.response_label, empty)
    return response.with_levels(level for level, total in totals.items() if total)


def warn_of_empty_classes(response: str, empty: list[str]) -> None:
    if empty:
        warn(f"empty group{'s' * (len(empty) > 1)} of '{response}' dropped: {listing(empty)}")
