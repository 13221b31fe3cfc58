"""Fits of a generalised linear model with some coefficients held, many at a time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from npformula.core.arrays import Floats, Integers, one_blas_thread
from npformula.core.confined import Confined
from npformula.core.least_squares import Basis, column_basis, zero_aliased
from npformula.fits.linear import Linear
from npformula.fits.parametric import Parametric
from npformula.formulas.design import Design

# A smaller glm is fitted from R's starting values, so that iteration stops on R's very digits.
_WARM_CELLS = 20_000
_SPARE_COLUMNS = 30  # every model pays for all the candidates' columns, so with many it is cheaper on its own
BATCH = 48  # models: enough for matrix products to run at full speed


def is_worth_warming(fit: Parametric) -> bool:
    """Whether refits should start from a good guess, rather than from where R starts."""
    if not isinstance(fit, Linear):
        return True
    return not fit.is_least_squares and fit.design.matrix.size > _WARM_CELLS


class Holding:
    """A NaN deviance marks a model that needs a fit of its own."""

    def __init__(self, fit: Any, design: Design, basis: Basis, coefficients: Floats) -> None:
        self._fit, self._basis, self._own = fit, basis, zero_aliased(coefficients)
        self._models = Confined(design.matrix, design.y, design.weights, fit.family, fit.estimate.predictor, basis)
        self._is_warm = design.matrix.size > _WARM_CELLS

    @classmethod
    def of(cls, fit: Any) -> Holding | None:
        """Return None unless `fit` is a glm whose estimate is a sound point to work from."""
        return cls(fit, fit.design, fit.basis, fit.parameters) if _is_sound_glm(fit) else None

    @classmethod
    def within(cls, fit: Any, design: Design, own: Integers) -> Holding | None:
        """Do the same for a wider `design` of full rank, whose columns `own` are the fit's."""
        if not _is_sound_glm(fit) or len(design.names) > 2 * len(own) + _SPARE_COLUMNS:
            return None
        basis, coefficients = column_basis(design.matrix, fit.working_weights), np.zeros(len(design.names))
        coefficients[own] = fit.parameters
        return cls(fit, design, basis, coefficients) if basis.rank == len(coefficients) else None

    def without(self, dropped: Sequence[Integers]) -> list[float]:
        """Return the deviance of the model without each set of columns."""
        batches = (dropped[first : first + BATCH] for first in range(0, len(dropped), BATCH))
        return [deviance for batch in batches for deviance in self._without(batch).tolist()]

    def _without(self, dropped: Sequence[Integers]) -> Floats:
        barred, own, models = self._barred(dropped), self._basis.coordinates(self._own), self._models
        points = np.array([-directions @ (own @ directions) for directions in barred])
        if self._is_warm:
            return models.by_descent(barred, points, self._fit.dispersion).deviances
        with np.errstate(all="ignore"):
            start = models.family.link.predictor(models.family.starting_mean(models.y, models.weights))
        return models.by_scoring(barred, points, start, self._fit.control).deviances

    def at(self, held: Sequence[Integers], guesses: Floats, previous: Floats) -> tuple[Floats, Floats]:
        """Return the coefficients and deviance of up to `BATCH` models, whose columns `held` stay as in `guesses`.

        R sets out from the means of the `previous` coefficients.
        """
        barred, points = self._barred(held), self._changes(guesses)
        if self._is_warm:
            found = self._models.by_descent(barred, points, self._fit.dispersion)
        else:
            start = self._fit.estimate.predictor + self._changes(previous) @ self._models.white.T
            found = self._models.by_scoring(barred, points, start, self._fit.control)
        return self._own + found.changes @ self._basis.root.T, found.deviances

    def _changes(self, coefficients: Floats) -> Floats:
        return self._basis.coordinates((coefficients - self._own).T).T

    def _barred(self, held: Sequence[Integers]) -> list[Floats]:
        return [reach_of(self._basis.root, columns) for columns in held]


def _is_sound_glm(fit: Any) -> bool:
    if not isinstance(fit, Linear) or fit.is_least_squares or not fit.rank:
        return False
    glm: Any = fit
    return glm.converged and not (glm.separated or glm.boundary)


def reach_of(root: Floats, columns: Integers) -> Floats:
    """Return the orthonormal directions, in a fit's basis, that only `columns` reach, given that basis's `root`."""
    rows = root[columns]
    with one_blas_thread(rows.size):
        return rows.T / np.hypot.reduce(rows[0], initial=0.0) if len(rows) == 1 else np.linalg.qr(rows.T)[0]
