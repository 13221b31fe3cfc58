"""Confidence limits from the profile likelihood: read off R's grid or, where that is no guide, searched for."""

from __future__ import annotations

import contextlib
import functools
import math
from typing import Any

import numpy as np
import scipy

from npformula.conditions import FitError
from npformula.core.arrays import Floats
from npformula.core.interpolation import cubic_spline
from npformula.fits.linear import Linear
from npformula.fits.parametric import Parametric
from npformula.formulas.design import Design
from npformula.inference.checks import has_shape
from npformula.inference.distributions import t_quantile
from npformula.inference.submodels import is_worth_warming, refit_from, score_statistic

_STEPS_TO_END = 5  # of the grid, were the log-likelihood quadratic
_MOST_STEPS = 9
_BETTER_FIT = 1e-3  # a fall in scaled deviance that rounding cannot explain
_WORST_SPACING = 8  # how many times too long or too short the grid's first step may prove
_FLAT = 0.01  # a root of the test statistic that is as good as zero
_DOUBLINGS = 20


def profile_limits(fit: Parametric, parameter: int, level: float, *, by_score: bool) -> Floats:
    """Return the values at which the test of one parameter just rejects; NaN if the profile cannot be followed."""
    cutoff = float(t_quantile((1 + level) / 2, math.inf))
    # R's grid for glm_nb reaches as far as if a dispersion had been estimated, which shows in the sixth digit.
    end = float(t_quantile(1 - (1 - level) / 8, fit.df_residual() if has_shape(fit) else fit.wald_df))
    centre, spacing = fit.parameters[parameter], fit.standard_errors[parameter] * end / _STEPS_TO_END
    if not (math.isfinite(spacing) and centre + spacing > centre):
        return np.full(2, np.nan)
    profile = _Profile(fit, parameter, by_score=by_score)
    below, above = profile.walk(-spacing, end), profile.walk(spacing, end)
    # Under separation the standard error, from which the grid is made, says nothing about the likelihood.
    ratios = [side[0] * _STEPS_TO_END / end for side in (below, above) if side]
    if not ratios or not all(1 / _WORST_SPACING < ratio < _WORST_SPACING for ratio in ratios):
        return profile.search(cutoff)
    values = centre + spacing * np.arange(-len(below), len(above) + 1)
    grid = np.linspace(values[0], values[-1], 3 * len(values))
    roots = cubic_spline(values, np.array([*np.negative(below[::-1]), 0.0, *above]), grid)
    order = np.argsort(roots, kind="stable")
    limits = np.interp([-cutoff, cutoff], roots[order], grid[order], left=np.nan, right=np.nan)
    return np.where(np.isnan(limits), profile.search(cutoff), limits) if np.isnan(limits).any() else limits


class _Profile:
    """Fits the other parameters while one is held, its column having become part of the offset."""

    def __init__(self, fit: Parametric, parameter: int, *, by_score: bool) -> None:
        self.fit, self.by_score, self.name = fit, by_score, fit.parameter_names[parameter]
        self.dispersion = fit.dispersion if isinstance(fit, Linear) else 1.0
        design, places = fit.design, fit.parameter_columns(fit.design)
        free = ~np.isnan(fit.parameters)
        free[parameter] = False
        self.design = design.columns(np.delete(np.arange(len(design.names)), places[~free]))
        self.column = design.columns(places[[parameter]]).x[:, 0]
        self.centre, self.error = float(fit.parameters[parameter]), float(fit.standard_errors[parameter])
        self.others = fit.parameters[free]
        # Near the estimate, the others follow the held parameter along their regression on it.
        root = fit.covariance_root
        self.tangent = root[free] @ (root[parameter] / self.error) / self.error

    def walk(self, spacing: float, end: float) -> list[float]:
        """Step away from the estimate until the root of the test statistic passes `end`; return each step's root."""
        roots: list[float] = []
        points, estimate = [self.others], self.fit.estimate
        while len(roots) < _MOST_STEPS and (not roots or roots[-1] < end):
            design = self._holding(self.centre + spacing * (len(roots) + 1))
            try:
                estimate = self._refit(design, estimate, self._extrapolate(points, spacing))
            except FitError:
                break  # the edge of the parameter space
            points.append(np.nan_to_num(estimate.coefficients))
            roots.append(self._root(estimate))
        return roots

    def search(self, cutoff: float) -> Floats:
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
        return self.design.changed(offset=held if self.design.offset is None else held + self.design.offset)

    def _root(self, estimate: Any) -> float:
        statistic = (estimate.deviance - self.fit.deviance()) / self.dispersion
        if statistic < -_BETTER_FIT:
            raise FitError(f"profiling '{self.name}' has found a better solution, so the fit had not converged")
        if self.by_score and isinstance(self.fit, Linear):
            statistic = score_statistic(self.fit, estimate, self.fit.design) / self.dispersion
        return math.sqrt(max(statistic, 0))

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
            return root if score_statistic(self.fit, estimate, design) < _BETTER_FIT * self.dispersion else math.nan
        return root if estimate.converged else math.nan

    def _refit(self, design: Design, previous: Any, guess: Floats) -> Any:
        if isinstance(self.fit, Linear) and not is_worth_warming(self.fit):
            with contextlib.suppress(FitError):
                return self.fit.refit_from_mean(design, previous.mean)
        return refit_from(self.fit, design, guess)

    def _extrapolate(self, points: list[Floats], spacing: float) -> Floats:
        """Continue the path of the other parameters: along its tangent at first, then as a parabola."""
        if len(points) == 1:
            return points[0] + spacing * self.tangent
        if len(points) == 2:
            return 4 * points[1] - 3 * points[0] - 2 * spacing * self.tangent
        return 3 * (points[-1] - points[-2]) + points[-3]
