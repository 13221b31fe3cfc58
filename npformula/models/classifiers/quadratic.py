"""Quadratic discriminant analysis."""

from __future__ import annotations

from typing import Any

import numpy as np

from npformula.conditions import (
    ArgumentError,
    DataError,
    choose,
    flag,
)
from npformula.core import discriminant
from npformula.core.arrays import Floats, rows_by_code
from npformula.core.votes import posteriors
from npformula.fits.call import Call, model_function
from npformula.formulas.frame import ModelFrame
from npformula.models.classifiers.arrays import fit_to_arrays, with_array_form
from npformula.models.classifiers.discriminant import DIVISORS, Discriminant, Posterior, log_shares
from npformula.rbase.containers import Array


@with_array_form(fit_to_arrays)
@model_function("qda")
def qda(
    call: Call,
    *,
    prior: Any = None,
    method: str = "moment",
    CV: bool = False,
    subset: Any = None,
    na_action: str = "omit",
) -> QuadraticDiscriminant | Posterior:
    """Fit a quadratic discriminant analysis, as MASS's ``qda`` does; ``qda(x, grouping)`` takes a matrix and classes.

    Parameters
    ----------
    formula, data, prior, CV, subset, na_action : as in `lda`.
    method : a class's variance divides by its size less one for ``"moment"``, and by its size for ``"mle"``.

    Examples
    --------
    >>> iris = data("iris")
    >>> table(guess=qda("Species ~ .", iris, CV=True).class_, truth=iris["Species"])
                truth
    guess        setosa versicolor virginica
      setosa         50          0         0
      versicolor      0         47         1
      virginica       0          3        49
    """
    fit = QuadraticDiscriminant(call, call.frame(), prior, choose("method", method, DIVISORS))
    return fit.left_out() if flag("CV", CV) else fit


class QuadraticDiscriminant(Discriminant):
    """What `qda` returns. Also has `ldet`, the log determinant of each class's covariance."""

    def __init__(self, call: Call, frame: ModelFrame, prior: Any, method: str) -> None:
        super().__init__(call, frame, prior, method)
        self._shapes: list[discriminant.Ellipsoid] = []
        for level, rows in zip(self.classes, rows_by_code(self.codes), strict=True):
            if len(rows) <= self._x.shape[1]:
                raise DataError(
                    f"class '{level}' is too small for qda: with {len(rows)} rows, the covariance of "
                    f"{self._x.shape[1]} predictors is singular; use lda, or fewer predictors"
                )
            shape = discriminant.ellipsoid(self._x, rows)
            if isinstance(shape, int):
                fault = "collinear with the predictors before it" if np.ptp(self._x[rows, shape]) else "constant"
                name = self.column_names[shape]
                raise DataError(
                    f"rank deficiency in group '{level}': its covariance is singular, as '{name}' is {fault}"
                )
            self._shapes.append(shape)
        self._means = np.array([shape.mean for shape in self._shapes])

    @property
    def scaling(self) -> Array:
        """For each class, along the last axis, the matrix that makes its covariance the identity."""
        return Array(np.dstack([shape.sphere * (shape.count - self._unbiased) ** 0.5 for shape in self._shapes]))

    @property
    def ldet(self) -> Array:
        return Array([shape.log_determinant(shape.count - self._unbiased) for shape in self._shapes])

    def response_at(self, frame: ModelFrame) -> Floats:
        return self._posterior(frame, self._prior).T

    def predict(self, newdata: Any = None, *, prior: Any = None, method: str = "plug-in") -> Posterior:
        """Return each row's `class_` and its `posterior` probabilities.

        Parameters
        ----------
        prior : probabilities to use instead of the fit's.
        method : ``"plug-in"`` takes the estimates as true; ``"looCV"`` classifies each of the fit's rows by the others.
        """
        if choose("method", method, ["plug-in", "looCV"]) == "looCV":
            if newdata is not None:
                raise ArgumentError("method='looCV' classifies the fit's own rows, so it takes no 'newdata'")
            return self.left_out(prior)
        frame = self.frame_at(newdata)
        return Posterior(*self._classified(frame, self._posterior(frame, self._read_prior(prior))))

    def _posterior(self, frame: ModelFrame, prior: Floats) -> Floats:
        x, log_prior = self.columns_of(frame), log_shares(prior)[:, None]
        return posteriors(lambda rows: self._log_densities(x[rows]) + log_prior, len(prior), *x.shape)

    def _log_densities(self, x: Floats) -> Floats:
        return np.array([shape.log_density(x, shape.count - self._unbiased) for shape in self._shapes])

    def _without_each(self, log_prior: Floats) -> Floats:
        def log_scores(rows: slice) -> Floats:
            x, codes = self._x[rows], self.codes[rows]
            scores = self._log_densities(x)
            for members in rows_by_code(codes):
                shape = self._shapes[code := codes[members[0]]]
                scores[code, members] = shape.log_density_without_each(x[members], shape.count - 1 - self._unbiased)
            return scores + np.broadcast_to(log_prior, (len(scores), self.N))[:, rows]

        return posteriors(log_scores, len(self._shapes), *self._x.shape)
