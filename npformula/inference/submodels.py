"""A model with some columns fewer or more, at the least cost: closed forms for least squares, else warm starts."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from npformula.conditions import FitError
from npformula.core.arrays import Booleans, Floats, Integers, one_blas_thread, take_rows
from npformula.core.grouped import keep_columns
from npformula.core.least_squares import least_squares
from npformula.core.projection import Projection
from npformula.fits.linear import Linear
from npformula.fits.parametric import Parametric
from npformula.fits.refittable import Estimate
from npformula.formulas.design import Design
from npformula.inference.holding import Holding, is_worth_warming, reach_of

# A closed form is trusted while it cancels no more than this share of a sum of squares; beyond that, refit.
_CANCELLATION = 1e-6
_ROUNDING = 1e-13


class Submodel(NamedTuple):
    deviance: float
    rank: int

    @classmethod
    def of(cls, estimate: Estimate) -> Submodel:
        return cls(estimate.deviance, estimate.rank)


class Submodels:
    """The models on some of the columns of a fit's design, or on all of them and more."""

    def __init__(self, fit: Parametric) -> None:
        self.model = fit
        self.whole = Submodel(fit.deviance(), fit.rank)
        self._width = len(fit.design.names)
        self._is_full_rank = not np.isnan(fit.parameters).any()
        self._is_least_squares = isinstance(fit, Linear) and fit.is_least_squares

    def fits(self, kept: Sequence[Integers]) -> list[Submodel]:
        """Return the deviance and rank of the model on each set of columns, which are in increasing order."""
        dropped = [np.delete(np.arange(self._width), columns) for columns in kept]
        deviances = np.array([np.nan if len(columns) else self.whole.deviance for columns in dropped])
        plain = [at for at, columns in enumerate(dropped) if len(columns) and not self._is_dependent[columns].any()]
        if self._is_least_squares:
            solution = self.model.estimate.solution  # type: ignore[attr-defined]
            lost = (solution.effects @ reach_of(solution.basis.root, dropped[at]) for at in plain)
            deviances[plain] = [self.whole.deviance + effects @ effects for effects in lost]
        elif holding := Holding.of(self.model):
            deviances[plain] = holding.without([dropped[at] for at in plain])
        return [
            self._narrowed(columns) if math.isnan(deviance) else Submodel(deviance, self.whole.rank - len(gone))
            for columns, gone, deviance in zip(kept, dropped, deviances.tolist(), strict=True)
        ]

    def extensions(self, design: Design, own: Integers, groups: Sequence[Integers]) -> list[Submodel]:
        """Return the model with each group of `design`'s columns added to the fit's own."""
        quick: list[Submodel | None] = [None] * len(groups)
        if isinstance(self.model, Linear) and self._is_least_squares:
            quick = _by_projection(self.model, design, groups)
        elif holding := Holding.within(self.model, design, own):
            others = [np.delete(np.arange(len(design.names)), np.concatenate([own, group])) for group in groups]
            quick = [
                None if math.isnan(deviance) else Submodel(deviance, len(own) + len(group))
                for group, deviance in zip(groups, holding.without(others), strict=True)
            ]
        found = []
        for group, model in zip(groups, quick, strict=True):
            if model is None:
                columns = np.union1d(own, group)
                model = self._widened(design.columns(columns), np.searchsorted(columns, own))
            found.append(model)
        return found

    def _narrowed(self, columns: Integers) -> Submodel:
        is_warm = self._is_full_rank and is_worth_warming(self.model)
        start = self._constrained_estimate(columns) if is_warm else None
        return Submodel.of(refit_from(self.model, self.model.design.columns(columns), start))

    def _widened(self, design: Design, own: Integers) -> Submodel:
        """Fit a wider `design`, whose columns `own` are the fit's, in their order."""
        start = None
        if is_worth_warming(self.model):
            places = self.model.parameter_columns(design)
            start = np.zeros(len(places))
            start[(places < 0) | np.isin(places, own)] = np.nan_to_num(self.model.parameters)
        return Submodel.of(refit_from(self.model, design, start))

    @cached_property
    def _is_dependent(self) -> Booleans:
        """Mark the columns that are aliased, or that some aliased column is made from."""
        fit, marks = self.model, np.isnan(self.model.parameters)
        if marks.any() and isinstance(fit, Linear):
            sizes = (np.abs(fit.basis.shift) + fit.column_spreads)[marks] * np.sqrt(fit.design.row_weights.sum())
            # A column has a part that no other has, whose length is one over that of its row of the root.
            noise = _ROUNDING * np.outer(np.linalg.norm(fit.basis.root, axis=1), sizes)
            marks |= (np.abs(fit.null_directions) > noise).any(axis=1)
        return marks

    def _constrained_estimate(self, columns: Integers) -> Floats:
        """Return the minimum of the deviance's quadratic approximation when the other columns get no weight."""
        places, root = self.model.parameter_columns(self.model.design), self.model.covariance_root
        kept = (places < 0) | np.isin(places, columns)
        with np.errstate(all="ignore"):
            errors = self.model.standard_errors[~kept]
            if not (np.isfinite(root).all() and errors.all()):
                return self.model.parameters[kept]
            move = np.linalg.lstsq(root[~kept] / errors[:, None], self.model.parameters[~kept] / errors, rcond=None)[0]
        return self.model.parameters[kept] - root[kept] @ move


def refit_from(fit: Parametric, design: Design, start: Floats | None) -> Any:
    """Refit from `start`, or afresh if that goes astray, as scoring can from a point far off."""
    if start is not None:
        with contextlib.suppress(FitError):
            estimate: Any = fit.refit(design, start)
            if _is_sound(fit, estimate):
                return estimate
    try:
        return fit.refit(design)
    except FitError:
        if (start := level_start(fit, design)) is None:
            raise
        return fit.refit(design, start)


def level_start(fit: Parametric, design: Design) -> Floats | None:
    """Return coefficients that give every row the overall mean, for links under which the usual start is invalid."""
    if not (isinstance(fit, Linear) and fit.family and design.intercept):
        return None
    start, mean = np.zeros(len(design.names)), np.average(fit.design.y, weights=fit.design.weights)
    with np.errstate(all="ignore"):
        start[:1] = fit.family.link.predictor(np.array([mean]))
    return start


def _is_sound(fit: Parametric, estimate: Any) -> bool:
    """Newton's steps always descend. Scoring that has run away still stops, but slowly, or with means on their edge."""
    if not isinstance(fit, Linear) or fit.family is None:
        return True
    own: Any = fit.estimate
    is_quick = estimate.converged and estimate.iterations <= own.iterations + 2
    return bool(is_quick and not fit.family.boundary_warning(estimate.mean))


def score_test(fit: Linear, columns: Integers, larger: Design) -> tuple[Submodel, float]:
    """Return the model on some of the fit's `columns`, and the `score_statistic` for widening that to `larger`."""
    # The statistic takes the last iteration's weights, so it has R's digits only from R's starting values.
    estimate = refit_from(fit, fit.design.columns(columns), None)
    return Submodel.of(estimate), score_statistic(fit, estimate, larger)


def score_statistic(fit: Linear, smaller: Any, larger: Design) -> float:
    """Return Rao's statistic, not yet divided by the dispersion, for widening the estimate `smaller` to `larger`."""
    assert fit.family is not None
    with np.errstate(all="ignore"):
        residuals = (larger.y - smaller.mean) / fit.family.link.slope(smaller.predictor)
    effects = least_squares(larger.matrix, residuals, smaller.working_weights).effects
    return float(effects @ effects)


def _by_projection(fit: Linear, design: Design, groups: Sequence[Integers]) -> list[Submodel | None]:
    """Regress the residuals on what the fit leaves of each group. None marks a group that needs a fresh fit."""
    projection = Projection(fit.design.matrix, fit.design.weights, fit.basis)
    residuals = fit.residual_values("pearson")[projection.used]
    found: list[Submodel | None] = []
    with one_blas_thread(design.matrix.size):
        for batch in _batches(groups):
            added = keep_columns(design.matrix, np.concatenate(batch))
            # A factor that is held as codes is refitted faster than its columns could be written out.
            if not isinstance(added, np.ndarray):
                found += [None] * len(batch)
                continue
            columns = take_rows(added, projection.used).T
            sizes = np.abs(columns[:, 0])
            if fit.design.intercept:
                columns -= columns[:, :1].copy()
            columns = projection.weighted(columns)
            # A column that varies only by rounding is a constant, which least squares itself has to judge.
            lengths = np.einsum("ij,ij->i", columns, columns) + np.square(1e-8 * sizes) * projection.rows
            edges = np.cumsum([len(group) for group in batch])[:-1]
            parts = zip(np.split(projection.residuals(columns), edges), np.split(lengths, edges), strict=True)
            found += [_gain(fit, part.T, part_lengths, residuals) for part, part_lengths in parts]
    return found


def _gain(fit: Linear, columns: Floats, lengths: Floats, residuals: Floats) -> Submodel | None:
    if not lengths.all():
        return None
    scale = np.sqrt(lengths)
    squares, directions = np.linalg.eigh(columns.T @ columns / scale / scale[:, None])
    if squares[0] < _CANCELLATION:
        return None
    along = (residuals @ columns / scale) @ directions
    deviance = fit.deviance() - float(along @ (along / squares))
    return Submodel(deviance, fit.rank + len(scale)) if deviance > _CANCELLATION * fit.deviance() else None


def _batches(groups: Sequence[Integers], width: int = 32) -> list[list[Integers]]:
    batches: list[list[Integers]] = []
    for group in groups:
        if not batches or sum(map(len, batches[-1])) + len(group) > width:
            batches.append([])
        batches[-1].append(group)
    return batches
