"""An additive model, worked as a generalised linear model that has the smooth curves as known offsets."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from npformula.conditions import ConvergenceWarning, warn
from npformula.core.additive.scoring import local_scoring
from npformula.core.additive.terms import Curve, LocalSmoother, SplineTerm, Term
from npformula.core.arrays import Floats
from npformula.core.families import Family
from npformula.core.irls import Control, IrlsEstimate, WorkingProblem
from npformula.core.least_squares import linear_predictor
from npformula.fits.call import Call
from npformula.formulas.frame import ModelFrame
from npformula.formulas.registry import numbers
from npformula.models.regression.glm_fit import GeneralisedFit
from npformula.models.regression.prediction import TermPredictor
from npformula.printing.numbers import format_number

CurveMethod = Callable[[Curve, Floats], Floats]


class BackfittedModel(GeneralisedFit):
    """Its coefficients are those of the parametric part; its deviance, residuals and predictions include the `curves`.

    It stays behind `AdditiveFit`, since a tool that refitted it from its design would lose the curves.
    """

    def __init__(
        self,
        call: Call,
        frame: ModelFrame,
        family: Family,
        terms: Sequence[Term],
        scoring: Control,
        backfitting: Control,
        trace: bool,
    ) -> None:
        self._terms, self._backfitting = terms, backfitting
        self.curves: dict[str, Curve] = {}
        self.sweeps: list[int] = []
        super().__init__(call, frame, family, scoring, trace)

    def first_estimate(self, trace: bool) -> IrlsEstimate:
        if not self._terms:
            return super().first_estimate(trace)
        design = self.design
        problem = WorkingProblem(design.matrix, design.y, self.family, design.weights, design.offset)
        controls = self.control, self._backfitting
        found = local_scoring(self._terms, problem, self.starting_values(), *controls, _report if trace else None)
        self.curves, self.sweeps = {curve.smoother.term.label: curve for curve in found.curves}, found.sweeps
        if not found.settled:
            warn(f"gam: backfitting did not converge in {found.sweeps[-1]} sweeps; raise bf_maxit", ConvergenceWarning)
        for label, curve in self.curves.items():
            smoother, term = curve.smoother, curve.smoother.term
            if isinstance(term, SplineTerm) and term.df is not None and abs(smoother.df + 1 - term.df) > 0.01:
                warn(f"in {label}: the distinct values allow df = {smoother.df + 1:.4g}, not {term.df:g}")
            if isinstance(smoother, LocalSmoother) and smoother.surface.fits.singular.any():
                warn(f"in {label}: pseudoinverse used, as neighbourhoods have too few points; try a bigger span")
        return found.linear

    def residual_values(self, kind: str) -> Floats:
        step, link = self.estimate.last_step, self.family.link
        if kind != "working" or self.curves or step is None:
            return super().residual_values(kind)
        # Without curves the iteration stops early, as R's does, and the residuals are then those of its last step.
        change = linear_predictor(self.design.matrix, step)
        before = self.estimate.predictor - change
        return (self.design.y - link.mean(before)) / link.slope(before) - change

    def predictor_at(self, frame: ModelFrame, by_term: TermPredictor | None = None) -> Floats:
        for label, curve in self.curves.items():
            if isinstance(curve.smoother, LocalSmoother) and frame is not self.frame:
                _warn_if_beyond(curve.smoother.term, term_inputs(frame, label))
        return super().predictor_at(frame, by_term) + self._curve_parts(frame, by_term, Curve.at)

    def predictor_variances(self, frame: ModelFrame, by_term: TermPredictor | None) -> Floats:
        curved = self._curve_parts(frame, by_term, Curve.variance_factors)
        return np.maximum(super().predictor_variances(frame, by_term) + curved, 0.0)

    def curve_columns(self, frame: ModelFrame, labels: Sequence[str], compute: CurveMethod) -> Floats:
        """Evaluate something of each term's curve on a frame's rows: zero if it has none, and NaN at missing values."""
        columns = np.zeros((frame.rows.count, len(labels)), order="F")
        for column, label in zip(columns.T, labels, strict=True):
            if (curve := self.curves.get(label)) is None:
                continue
            if frame is self.frame and compute is Curve.at:
                column[:] = curve.fitted
                continue
            x = term_inputs(frame, label)
            known = curve.smoother.term.units.reachable(x)
            column[:] = np.nan
            if known.any():
                column[known] = compute(curve, x.compress(known, axis=1))
        return columns

    def _curve_parts(self, frame: ModelFrame, by_term: TermPredictor | None, compute: CurveMethod) -> Floats:
        if by_term:
            return self.curve_columns(frame, by_term.labels, compute)
        return self.curve_columns(frame, list(self.curves), compute).sum(axis=1)

    @cached_property
    def nonlinear_df(self) -> float:
        return sum(curve.smoother.df for curve in self.curves.values())

    def df_residual(self) -> float:
        return max(super().df_residual() - self.nonlinear_df, 0)

    @property
    def likelihood_df(self) -> Any:
        return super().likelihood_df + self.nonlinear_df


def term_inputs(frame: ModelFrame, label: str) -> Floats:
    """Return the (d, n) variables that a smooth term smooths over."""
    return np.atleast_2d(numbers(frame.variables[label]).T)[: frame.memories[label].lesson.inputs]


def _warn_if_beyond(term: Term, x: Floats) -> None:
    if beyond := np.count_nonzero(term.units.reachable(x) & ~term.units.inside(x, margin=0.005)):
        warn(f"in {term.label}: {beyond} of the rows lie outside the range of the data, where the curve is unreliable")


def _report(iteration: int, deviance: float) -> None:
    print(f"GAM loop {iteration}: deviance = {format_number(deviance)}")
