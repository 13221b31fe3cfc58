"""Local polynomials from sums of powers, which is quick but can lose digits, with a bound on how many were lost."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from npformula.core.arrays import Floats
from npformula.core.smoothing.direct import derivative_factor
from npformula.core.smoothing.problem import Problem, Query

_MAGNIFICATION = 1e6  # how much the rounding in the sums may grow; the bound is itself pessimistic


@dataclass(frozen=True, repr=False, eq=False)
class Moments:
    """The normal equations at m points, in p monomials about some centre near each."""

    offsets: Floats  # (d, m) each point less its centre, in the problem's units
    gram: Floats  # (p, p, m) sums of w K times two monomials
    right: Floats  # (p, m) sums of w K y times one
    squared: Floats | None  # like `gram`, with K^2
    sizes: Floats  # (p, m) the rounding in gram[j, k] is about sizes[j] * sizes[k] units in the last place
    squared_growth: float = 1.0  # how much larger it is in `squared`

    def solve(self, problem: Problem, query: Query) -> Floats:
        """Answer a query, with NaN wherever the answer may be wrong in the tenth digit."""
        count, sizes = len(self.right), self.sizes
        functional = np.array([self._taylor_coefficient(power, query.order) for power in problem.powers])
        system = np.concatenate([self.gram, functional[:, None], self.right[:, None]], axis=1)
        sound = np.ones(system.shape[2], dtype=bool)
        for step in range(count):
            sound &= system[step, step] > 1e-13 * sizes[step] ** 2
            row = system[step, step + 1 :] / system[step, step]
            system[:, step + 1 :] -= system[:, step, None] * row
            system[step, step + 1 :] = row
        shape, coefficients = system[:, count], system[:, count + 1]
        values = (functional * coefficients).sum(axis=0)
        shape_size = (np.abs(shape) * sizes).sum(axis=0)
        response = problem.sample.response_size + np.abs(coefficients[0])
        error = shape_size * ((np.abs(coefficients) * sizes).sum(axis=0) + sizes[0] * response)
        sound &= error * sizes[problem.powers.index(query.order)] <= _MAGNIFICATION * response * sizes[0]
        factor = derivative_factor(problem, query.order)
        results = [values * factor]
        if query.extra == "leverage":
            results.append((shape * functional).sum(axis=0))
            # A small leverage needs only absolute accuracy.
            sound &= shape_size**2 <= _MAGNIFICATION * (results[1] + 1e-3 / problem.sample.weights.max())
        elif self.squared is not None:
            variances = np.einsum("jm,jkm,km->m", shape, self.squared, shape)
            sound &= self.squared_growth * shape_size**2 <= _MAGNIFICATION * 4 * variances
            results.append(variances * factor**2)
        return np.where(sound, results, np.nan)

    def _taylor_coefficient(self, power: tuple[int, ...], order: tuple[int, ...]) -> Floats:
        result = np.full(self.offsets.shape[1], float(math.prod(map(math.comb, power, order))))
        for offset, exponent, count in zip(self.offsets, power, order, strict=True):
            for _ in range(exponent - count):
                result *= offset
        return result
