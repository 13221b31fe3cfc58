"""Confidence limits from the profile likelihood: read off R's grid or, where that is no guide, searched for."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy

from npformula.conditions import FitError
from npformula.core.arrays import Floats
from npformula.core.distributions import t_quantile
from npformula.core.interpolation import cubic_spline
from npformula.core.least_squares import linear_predictor, zero_aliased
from npformula.fits.linear import Linear
from npformula.fits.parametric import Parametric
from npformula.formulas.design import Design
from npformula.inference.checks import has_shape
from npformula.inference.holding import BATCH, Holding, is_worth_warming
from npformula.inference.submodels import refit_from, score_statistic

_STEPS_TO_END = 5  # of the grid, were the log-likelihood quadratic
_MOST_STEPS = 9
_BETTER_FIT = 1e-3  # a fall in scaled deviance that rounding cannot explain
_WORST_SPACING = 8  # how many times too long or too short the grid's first step may prove
_FLAT = 0.01  # a root of the test statistic that is as good as zero
_DOUBLINGS = 20


def profile_limits(fit: Parametric, parameters: Sequence[int], level: float, *, by_score: bool) -> Floats:
    """Return a row for each parameter, with the values at which its test just rejects; NaN if they cannot be found."""
    cutoff = float(t_quantile((1 + level) / 2, math.inf))
    # R's grid for glm_nb reaches as far as if a dispersion had been estimated, which shows in the sixth digit.
    end = float(t_quantile(1 - (1 - level) / 8, fit.df_residual() if has_shape(fit) else fit.wald_df))
    centres, spacings = fit.parameters, fit.standard_errors * end / _STEPS_TO_END
    can_move = np.isfinite(spacings) & (centres + spacings > centres)
    walks = {
        parameter: [_Walk(fit, parameter, sign * spacings[parameter], end) for sign in (-1, 1)]
        for parameter in parameters
        if can_move[parameter]
    }
    if not by_score and (holding := Holding.of(fit)):
        every = [walk for sides in walks.values() for walk in sides]
        for first in range(0, len(every), BATCH):
            _walk_together(holding, every[first : first + BATCH])
    limits = {each: _Profile(fit, each, by_score=by_score).limits(sides, cutoff) for each, sides in walks.items()}
    return np.reshape([limits.get(parameter, [np.nan, np.nan]) for parameter in parameters], (-1, 2))


class _Walk:
    """Even steps of one parameter away from its estimate, until the root of the test statistic passes `end`."""

    def __init__(self, fit: Parametric, parameter: int, spacing: float, end: float) -> None:
        self.fit, self.parameter, self.spacing, self.end = fit, parameter, spacing, end
        self.points = [zero_aliased(fit.parameters)]  # all the parameters, at the estimate and after each step
        self.roots: list[float] = []
        # Near the estimate, the others follow the held parameter along their regression on it.
        root, error = fit.covariance_root, fit.standard_errors[parameter]
        self._tangent = root @ (root[parameter] / error) * (spacing / error)

    @property
    def is_over(self) -> bool:
        return len(self.roots) == _MOST_STEPS or (bool(self.roots) and not self.roots[-1] < self.end)

    def guess(self) -> Floats:
        """Return the parameters at the next step, continuing their path along its tangent, then as a parabola."""
        points = self.points
        if len(points) == 1:
            guess = points[0] + self._tangent
        elif len(points) == 2:
            guess = 4 * points[1] - 3 * points[0] - 2 * self._tangent
        else:
            guess = 3 * (points[-1] - points[-2]) + points[-3]
        guess[self.parameter] = points[0][self.parameter] + self.spacing * len(points)
        return guess

    def add(self, point: Floats, root: float) -> None:
        self.points.append(point)
        self.roots.append(root)


def _walk_together(holding: Holding, walks: list[_Walk]) -> None:
    """Take each walk as far as it goes without a fit of its own."""
    while walks:
        guesses, previous = np.array([walk.guess() for walk in walks]), np.array([walk.points[-1] for walk in walks])
        points, deviances = holding.at([np.array([walk.parameter]) for walk in walks], guesses, previous)
        going = []
        for walk, point, deviance in zip(walks, points, deviances.tolist(), strict=True):
            if not math.isnan(deviance):
                walk.add(point, _likelihood_root(walk.fit, walk.parameter, deviance))
                going += [] if walk.is_over else [walk]
        walks = going


def _dispersion(fit: Parametric) -> float:
    return fit.dispersion if isinstance(fit, Linear) else 1.0


def _likelihood_root(fit: Parametric, parameter: int, deviance: float) -> float:
    statistic = (deviance - fit.deviance()) / _dispersion(fit)
    if statistic < -_BETTER_FIT:
        name = fit.parameter_names[parameter]
        raise FitError(f"profiling '{name}' has found a better solution, so the fit had not converged")
    return math.sqrt(max(statistic, 0))


class _Profile:
    """Fits the other parameters while one is held, its column having become part of the offset."""

    def __init__(self, fit: Parametric, parameter: int, *, by_score: bool) -> None:
        self.fit, self.parameter, self.by_score = fit, parameter, by_score
        self.centre, self.error = float(fit.parameters[parameter]), float(fit.standard_errors[parameter])
        self.free = ~np.isnan(fit.parameters)
        self.free[parameter] = False

    @functools.cached_property
    def design(self) -> Design:
        design = self.fit.design
        return design.columns(np.delete(np.arange(len(design.names)), self.fit.parameter_columns(design)[~self.free]))

    @functools.cached_property
    def column(self) -> Floats:
        design = self.fit.design
        return design.columns(self.fit.parameter_columns(design)[[self.parameter]]).x[:, 0]

    def limits(self, walks: list[_Walk], cutoff: float) -> Floats:
        """Finish the walks, and read off where their roots reach `cutoff`."""
        below, above = map(self._finish, walks)
        upward = walks[1]
        # Under separation the standard error, from which the grid is made, says nothing about the likelihood.
        ratios = [side[0] * _STEPS_TO_END / upward.end for side in (below, above) if side]
        if not ratios or not all(1 / _WORST_SPACING < ratio < _WORST_SPACING for ratio in ratios):
            return self._search(cutoff)
        values = self.centre + upward.spacing * np.arange(-len(below), len(above) + 1)
        grid = np.linspace(values[0], values[-1], 3 * len(values))
        roots = cubic_spline(values, np.array([*np.negative(below[::-1]), 0.0, *above]), grid)
        order = np.argsort(roots, kind="stable")
        limits = np.interp([-cutoff, cutoff], roots[order], grid[order], left=np.nan, right=np.nan)
        return np.where(np.isnan(limits), self._search(cutoff), limits) if np.isnan(limits).any() else limits

    def _finish(self, walk: _Walk) -> list[float]:
        while not walk.is_over:
            point = walk.guess()
            try:
                estimate = self._refit(self._holding(point[self.parameter]), walk.points[-1], point[self.free])
            except FitError:
                break  # the edge of the parameter space
            point[self.free] = zero_aliased(estimate.coefficients)
            walk.add(point, self._root(estimate))
        return walk.roots

    def _search(self, cutoff: float) -> Floats:
        """Solve for the limits, setting out from zero: fits are unsafe near an estimate that has run away."""
        unit = min(self.error, 1 / (float(np.ptp(self.column)) or abs(self.column[0])))
        distances = unit * 2.0 ** np.arange(_DOUBLINGS)

        @functools.cache
        def excess(value: float) -> float:
            return self._fresh_root(value, cutoff) - cutoff

        def limit(inside: float, sign: int) -> float:
            outside, flat_steps = math.nan, 0
            for trial in inside + sign * distances:
                if not excess(trial) < 0:
                    outside = trial
                    break
                inside, flat_steps = trial, (flat_steps + 1) * (excess(trial) + cutoff < _FLAT)
                if flat_steps == 3:
                    return sign * math.inf
            if math.isnan(outside) or math.isnan(excess(outside)):
                return math.nan
            with contextlib.suppress(ValueError):  # a fit between the two failed
                return float(scipy.optimize.brentq(excess, inside, outside, xtol=1e-9 * unit))
            return math.nan

        trials = [0.0, *np.copysign(distances[distances < abs(self.centre)], self.centre), self.centre]
        anchor = next((trial for trial in trials if excess(trial) < 0), None)
        return np.full(2, np.nan) if anchor is None else np.array([limit(anchor, -1), limit(anchor, 1)])

    def _holding(self, value: float) -> Design:
        held = self.column * value
        return replace(self.design, offset=held if self.design.offset is None else held + self.design.offset)

    def _root(self, estimate: Any) -> float:
        root = _likelihood_root(self.fit, self.parameter, estimate.deviance)
        if self.by_score and isinstance(self.fit, Linear):
            return math.sqrt(score_statistic(self.fit, estimate, self.fit.design) / self.fit.dispersion)
        return root

    def _fresh_root(self, value: float, cutoff: float) -> float:
        """Return the root at `value`, or NaN if the fit there failed, or rejects only because it went astray."""
        design = self._holding(value)
        try:
            estimate: Any = self.fit.refit(design)
        except FitError:
            return math.nan
        root = self._root(estimate)
        if root < cutoff:
            return root
        if isinstance(self.fit, Linear):
            return root if score_statistic(self.fit, estimate, design) < _BETTER_FIT * self.fit.dispersion else math.nan
        return root if estimate.converged else math.nan

    def _refit(self, design: Design, previous: Floats, guess: Floats) -> Any:
        fit = self.fit
        if isinstance(fit, Linear) and fit.family and (self.by_score or not is_worth_warming(fit)):
            with contextlib.suppress(FitError), np.errstate(all="ignore"):
                mean = fit.family.link.mean(linear_predictor(fit.design.matrix, previous, fit.design.offset))
                return fit.refit_from_mean(design, mean)
        return refit_from(fit, design, guess)
