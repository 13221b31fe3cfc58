"""The likelihood that transformed responses are normal about their regression (Box and Cox 1964; Velilla 1993)."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import scipy

from npformula.conditions import ConvergenceWarning, DataError, listing, warn
from npformula.core import powers
from npformula.core.arrays import Booleans, Floats
from npformula.core.newton import Evaluation, newton
from npformula.diagnostics.checks.responses import Responses

_STEP = 1e-4  # for differencing a transformation, in units of its natural scale
_POWER_BOUND = 3.0


class PowerLikelihood:
    """Minus the profile log-likelihood, a function of (responses, `width`) parameters. The first is the power."""

    width = 1

    def __init__(self, responses: Responses) -> None:
        self.responses = responses
        self.steps = np.full((len(responses.values), self.width), _STEP)

    def transformed(self, response: int, parameters: Floats) -> Floats:
        """Return one response, transformed and scaled so that the Jacobian is 1."""
        raise NotImplementedError

    def value(self, point: Floats) -> float:
        with np.errstate(all="ignore"):
            columns = [self.transformed(at, row) for at, row in enumerate(point.reshape(self.steps.shape))]
            return self._value(self._products(columns))

    def __call__(self, point: Floats, with_hessian: bool = True) -> Evaluation:
        """Differentiate the columns numerically, and the determinant of their residuals' products exactly."""
        count, rows = len(self.steps), self.responses.projection.rows
        parts = [self._expansion(at, row) for at, row in enumerate(point.reshape(self.steps.shape))]
        products = self._products([column for order in range(3) for part in parts for column in part[order]])
        value = self._value(products[:count, :count])
        if not (math.isfinite(value) and np.isfinite(products).all()):
            return Evaluation(math.inf, np.zeros(point.size), np.eye(point.size))
        first, owners = slice(count, count + point.size), np.repeat(np.arange(count), self.width)
        sizes = np.sqrt(products.diagonal()[:count])
        inverse = np.linalg.inv(products[:count, :count] / sizes / sizes[:, None]) / sizes / sizes[:, None]
        slopes = inverse @ products[:count]
        unexplained, crossed = (
            products[first, first] - products[first, :count] @ slopes[:, first],
            slopes[owners, first],
        )
        bends = slopes[:, first.stop :].reshape(count, count, self.width, self.width)[range(count), range(count)]
        hessian = inverse[np.ix_(owners, owners)] * unexplained - crossed * crossed.T + scipy.linalg.block_diag(*bends)
        return Evaluation(value, rows * crossed.diagonal(), rows * hessian)

    def maximise(self) -> tuple[Floats, Booleans]:
        """Return the estimates, and which of them are free of any bound."""
        minimum = newton(self, self._checked_start(np.ones(self.steps.size)), tolerance=1e-14)
        if not minimum.converged:
            warn("power_transform did not converge; the data may say little about the powers", ConvergenceWarning)
        return minimum.point.reshape(self.steps.shape), np.ones(self.steps.shape, dtype=bool)

    def value_at_powers(self, given: Floats, estimates: Floats) -> float:
        """Return the least value with the powers held at `given`."""
        return self.value(given)

    def _checked_start(self, point: Floats) -> Floats:
        with np.errstate(all="ignore"):
            columns = [self.transformed(at, row) for at, row in enumerate(point.reshape(self.steps.shape))]
            sizes = np.linalg.norm(self.responses.projection.weighted(np.array(columns)), axis=1)
            products = self._products(columns) / sizes / sizes[:, None]
        if not np.isfinite(products).all() or np.linalg.eigvalsh(products)[0] < max(1e-26, 1e-13 * products.max()):
            raise DataError(f"no power can be estimated: {listing(self.responses.labels)} can be fitted exactly")
        return point

    def _expansion(self, response: int, parameters: Floats) -> list[list[Floats]]:
        """Return the transformed response, its first derivatives, and its second derivatives row by row."""
        steps = self.steps[response]
        moves, centre = np.diag(steps), self.transformed(response, parameters)
        ups, downs = ([self.transformed(response, parameters + sign * move) for move in moves] for sign in (1, -1))
        firsts = [(up - down) / (2 * step) for up, down, step in zip(ups, downs, steps, strict=True)]
        bends = [up + down - 2 * centre for up, down in zip(ups, downs, strict=True)]
        seconds = [bend / step**2 for bend, step in zip(bends, steps, strict=True)]
        if self.width == 2:
            diagonal = sum(self.transformed(response, parameters + sign * steps) for sign in (1, -1)) - 2 * centre
            seconds[1:1] = [(diagonal - sum(bends)) / (2 * steps.prod())] * 2
        return [[centre], firsts, seconds]

    def _products(self, columns: list[Floats]) -> Floats:
        projection = self.responses.projection
        residuals = projection.residuals(projection.weighted(np.array(columns)))
        if projection.root_weights is not None and projection.absorbs_constant:
            # As in car, the weighted residuals vary about their own mean, which is near zero.
            residuals -= residuals.mean(axis=1, keepdims=True)
        return residuals @ residuals.T

    def _value(self, products: Floats) -> float:
        rows = self.responses.projection.rows
        sign, size = np.linalg.slogdet(products / rows) if np.isfinite(products).all() else (0, 0)
        return rows / 2 * float(size) if sign > 0 else math.inf


class BoxCoxLikelihood(PowerLikelihood):
    def __init__(self, responses: Responses) -> None:
        super().__init__(responses)
        self._logs = responses.positive_logs("try family='bcnPower' or 'yjPower'")
        centres = self._logs.mean(axis=1)
        self._units = np.exp(centres)
        # Beside an intercept, dividing by the geometric mean changes nothing, and saves the digits of tiny values.
        self._centres = centres * (not responses.projection.absorbs_constant)
        self._logs -= (centres - self._centres)[:, None]
        self.steps /= self._logs.std(axis=1, keepdims=True) + np.abs(self._centres)[:, None]

    def transformed(self, response: int, parameters: Floats) -> Floats:
        scale = self._units[response] * np.exp(-parameters[0] * self._centres[response])
        return powers.scaled_power(self._logs[response], parameters[0]) * scale


class YeoJohnsonLikelihood(PowerLikelihood):
    def __init__(self, responses: Responses) -> None:
        super().__init__(responses)
        self.steps /= np.log1p(np.abs(responses.values)).max(axis=1, keepdims=True) / 2

    def transformed(self, response: int, parameters: Floats) -> Floats:
        return powers.yeo_johnson(self.responses.values[response], parameters[0], adjusted=True)


class NegativesLikelihood(PowerLikelihood):
    """The second parameter is the logarithm of the location, gamma. Both are bounded."""

    width = 2

    def __init__(self, responses: Responses, least_gamma: float) -> None:
        super().__init__(responses)
        self.least_gamma = least_gamma
        largest = np.maximum(np.abs(responses.values).max(axis=1), least_gamma)
        self._lower = np.tile([-_POWER_BOUND, math.log(least_gamma)], (len(largest), 1))
        self._upper = np.column_stack([np.full(len(largest), _POWER_BOUND), np.log(largest)])

    def transformed(self, response: int, parameters: Floats) -> Floats:
        return powers.box_cox_negative(self.responses.values[response], parameters[0], np.exp(parameters[1]), True)

    def maximise(self) -> tuple[Floats, Booleans]:
        start = np.column_stack([np.full(len(self.steps), 0.5), self._lower[:, 1]])
        self._checked_start(start)
        estimates = self._search(start, self._lower, self._upper)
        return estimates, (estimates > self._lower) & (estimates < self._upper)

    def value_at_powers(self, given: Floats, estimates: Floats) -> float:
        start, lower, upper = (np.column_stack([given, part[:, 1]]) for part in (estimates, self._lower, self._upper))
        return self.value(self._search(start, lower, upper))

    def _search(self, start: Floats, lower: Floats, upper: Floats) -> Floats:
        """Descend from `start` and from locations across their range, since there may be several minima."""

        def objective(point: Floats) -> tuple[float, Floats]:
            with np.errstate(all="ignore"):
                here = self(point)
            return here.value / rows, here.gradient / rows

        def descend(point: Floats) -> Any:
            options = {"ftol": 1e-14, "gtol": 1e-8}
            return scipy.optimize.minimize(objective, point.ravel(), jac=True, bounds=bounds, options=options)

        rows, bounds = self.responses.projection.rows, list(zip(lower.ravel(), upper.ravel(), strict=True))
        others = [np.column_stack([start[:, 0], (lower + share * (upper - lower))[:, 1]]) for share in (0, 0.4, 0.7, 1)]
        minima = map(descend, [start, min(others, key=self.value)])
        return min(minima, key=lambda found: found.fun).x.reshape(start.shape)
