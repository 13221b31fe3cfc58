"""Profiles of the likelihood, on R's grid, and the intervals that R reads from them."""

from __future__ import annotations

import contextlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from npformula.conditions import FitError
from npformula.core.arrays import Floats
from npformula.core.interpolation import cubic_spline
from npformula.fits.linear import Linear
from npformula.fits.parametric import Parametric
from npformula.formulas.design import Design
from npformula.inference.distributions import t_quantile
from npformula.inference.submodels import is_worth_warming, refit_from, score_statistic

_STEPS_TO_LIMIT = 5  # were the log-likelihood quadratic
_MOST_STEPS = 9
_BETTER_FIT = 1e-3  # a fall in scaled deviance that rounding cannot explain


@dataclass(frozen=True)
class Profile:
    """Values of one parameter, in increasing order, each with the signed root of its test statistic."""

    values: Floats
    roots: Floats

    def limits(self, cutoffs: Floats) -> Floats:
        """Return the values at which the signed root reaches `cutoffs`; NaN where the profile stops short."""
        if len(self.values) < 2:
            return np.full(len(cutoffs), np.nan)
        grid = np.linspace(self.values[0], self.values[-1], 3 * len(self.values))
        roots = cubic_spline(self.values, self.roots, grid)
        order = np.argsort(roots, kind="stable")
        return np.interp(cutoffs, roots[order], grid[order], left=np.nan, right=np.nan)


def profile(fit: Parametric, parameter: int, alpha: float, *, by_score: bool = False) -> Profile:
    """Step away from the estimate on either side until the test rejects at level `alpha`."""
    limit = float(t_quantile(1 - alpha / 2, fit.wald_df))
    centre, spacing = fit.parameters[parameter], fit.standard_errors[parameter] * limit / _STEPS_TO_LIMIT
    if not (math.isfinite(spacing) and centre + spacing > centre):
        return Profile(np.array([centre]), np.zeros(1))
    walker = _Walker(fit, parameter, by_score=by_score)
    below, above = walker.walk(-spacing, limit), walker.walk(spacing, limit)
    values = centre + spacing * np.arange(-len(below), len(above) + 1)
    return Profile(values, np.array([*np.negative(below[::-1]), 0.0, *above]))


class _Walker:
    """Fits the other parameters while one is held, its column having become part of the offset."""

    def __init__(self, fit: Parametric, parameter: int, *, by_score: bool) -> None:
        self.fit, self.by_score, self.name = fit, by_score, fit.parameter_names[parameter]
        self.dispersion = fit.dispersion if isinstance(fit, Linear) else 1.0
        design, places = fit.design, fit.parameter_columns(fit.design)
        free = ~np.isnan(fit.parameters)
        free[parameter] = False
        absent = places[~free]
        self.design = design.columns(np.delete(np.arange(len(design.names)), absent))
        self.column, self.centre = design.columns(places[[parameter]]).x[:, 0], fit.parameters[parameter]
        self.others = fit.parameters[free]
        # Near the estimate, the others follow the held parameter along their regression on it.
        root = fit.covariance_root
        self.tangent = root[free] @ root[parameter] / (root[parameter] @ root[parameter])

    def walk(self, spacing: float, limit: float) -> list[float]:
        """Return the root of the test statistic after each step."""
        roots: list[float] = []
        points, estimate = [self.others], self.fit.estimate
        while len(roots) < _MOST_STEPS and (not roots or roots[-1] < limit):
            held = self.column * (self.centre + spacing * (len(roots) + 1))
            design = self.design.changed(offset=held if self.design.offset is None else held + self.design.offset)
            try:
                estimate = self._refit(design, estimate, self._extrapolate(points, spacing))
            except FitError:
                break  # the edge of the parameter space
            points.append(np.nan_to_num(estimate.coefficients))
            statistic = (estimate.deviance - self.fit.deviance()) / self.dispersion
            if statistic < -_BETTER_FIT:
                raise FitError(f"profiling '{self.name}' has found a better solution, so the fit had not converged")
            if self.by_score and isinstance(self.fit, Linear):
                statistic = score_statistic(self.fit, estimate, self.fit.design) / self.dispersion
            roots.append(math.sqrt(max(statistic, 0)))
        return roots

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
