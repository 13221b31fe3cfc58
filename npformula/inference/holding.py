"""Fits of a generalised linear model with some coefficients held, many at a time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from npformula.core.arrays import Floats, Integers
from npformula.core.confined import Confined
from npformula.core.least_squares import zero_aliased
from npformula.fits.linear import Linear
from npformula.fits.parametric import Parametric

# A smaller glm is fitted from R's starting values, so that iteration stops on R's very digits.
_WARM_CELLS = 20_000
BATCH = 48  # models: enough for matrix products to run at full speed


def is_worth_warming(fit: Parametric) -> bool:
    """Whether refits should start from a good guess, rather than from where R starts."""
    if not isinstance(fit, Linear):
        return True
    return not fit.is_least_squares and fit.design.matrix.size > _WARM_CELLS


class Holding:
    """Each method takes up to `BATCH` models. A NaN deviance marks one that needs a fit of its own."""

    def __init__(self, fit: Any) -> None:
        design = fit.design
        self._fit, self._basis, self._own = fit, fit.basis, zero_aliased(fit.parameters)
        self._models = Confined(design.matrix, design.y, design.weights, fit.family, fit.estimate)

    @classmethod
    def of(cls, fit: Any) -> Holding | None:
        """Return None unless `fit` is a glm whose estimate is a sound point to work from."""
        if not isinstance(fit, Linear) or fit.is_least_squares or not fit.rank:
            return None
        own: Any = fit
        return cls(fit) if own.converged and not (own.separated or own.boundary) else None

    def without(self, dropped: Sequence[Integers]) -> Floats:
        """Return the deviance of the model without each set of columns."""
        barred, own = self._barred(dropped), self._basis.coordinates(self._own)
        points = np.array([-directions @ (own @ directions) for directions in barred])
        if is_worth_warming(self._fit):
            return self._models.by_descent(barred, points, self._fit.dispersion).deviances
        family, design = self._fit.family, self._fit.design
        with np.errstate(all="ignore"):
            start = family.link.predictor(family.starting_mean(design.y, design.weights))
        return self._models.by_scoring(barred, points, start, self._fit.control).deviances

    def at(self, held: Sequence[Integers], guesses: Floats, previous: Floats) -> tuple[Floats, Floats]:
        """Return the coefficients and deviance of each model whose columns `held` stay as in its row of `guesses`.

        R sets out from the means of the `previous` coefficients.
        """
        barred, points = self._barred(held), self._changes(guesses)
        if is_worth_warming(self._fit):
            found = self._models.by_descent(barred, points, self._fit.dispersion)
        else:
            start = self._fit.estimate.predictor + self._changes(previous) @ self._models.white.T
            found = self._models.by_scoring(barred, points, start, self._fit.control)
        return self._own + found.changes @ self._basis.root.T, found.deviances

    def _changes(self, coefficients: Floats) -> Floats:
        return self._basis.coordinates((coefficients - self._own).T).T

    def _barred(self, held: Sequence[Integers]) -> list[Floats]:
        return [reach_of(self._basis.root, columns) for columns in held]


def reach_of(root: Floats, columns: Integers) -> Floats:
    """Return the orthonormal directions, in a fit's basis, that only `columns` reach, given that basis's `root`."""
    rows = root[columns]
    return rows.T / np.hypot.reduce(rows[0], initial=0.0) if len(rows) == 1 else np.linalg.qr(rows.T)[0]
