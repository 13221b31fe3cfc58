"""The penalised normal equations (B'WB + lambda Omega) c = B'Wy."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np
import scipy

from npformula.conditions import FitError
from npformula.core.arrays import Floats, one_blas_thread, symmetric_root
from npformula.core.loops import Loop
from npformula.core.splines.basis import SplineRows

_STIFF = 1e9  # once the penalty outweighs the data by this, their sum has lost too many of the data's digits
_LIMP = 1e-11  # where it has less than this share of an equation, the sum may have lost the penalty
_STEP = 0.02
_DIFFERENCES = {1: 3 / 4, 2: -3 / 20, 3: 1 / 60}  # the central difference of sixth order
# Puts the factor's entry (i, i + k) in its place in the equations, of bandwidth 10, for the inverse's (i, i + m).
_RECURRENCE = np.array([np.eye(40)[[9 * m + 4 * min(k, m) + abs(k - m) for m in range(4)]].sum(0) for k in (1, 2, 3)])
_COUPLING = 2.0**-40  # its square is lost to rounding
# These take a column of a band to two columns of a band twice as wide: within each twin, and between the twins.
_WITHIN = np.eye(16)[0:8:2] + np.eye(16)[8:16:2]
_BETWEEN = np.eye(16)[1:8:2] + np.eye(16)[7:15:2] * [[0], [1], [1], [1]]
_WITHIN_AND_BETWEEN = _WITHIN + _COUPLING * _BETWEEN


class SplineSystem:
    """The equations for some points and weights, at any lambda.

    They are factored twice over, interleaved, with the twins coupled by a tiny multiple of B'WB. What couples the two
    factors is then the derivative in that direction, and the trace of the smoother is that of the log determinant.
    """

    def __init__(self, rows: SplineRows, weights: Floats) -> None:
        self.rows, self.weights, self.basis = rows, weights, rows.basis
        self._blocks = rows.interval_grams(weights)
        self.gram, penalty = self.basis.banded(self._blocks), self.basis.penalty
        self._twin_gram = self.gram.T.dot(_WITHIN_AND_BETWEEN).reshape(-1, 8).T
        self._twin_penalty = penalty.T.dot(_WITHIN).reshape(-1, 8).T
        middle = slice(2, -3) if self.basis.size > 5 else slice(None)
        # R's ratio leaves out the ends, where the knots of skewed data are closest and the penalty is greatest.
        self._stiff = _STIFF * float(self.gram[0].sum()) / float(penalty[0].sum())
        self.limp = _LIMP * float((self.gram[0] / penalty[0]).max())
        self.ratio = float(self.gram[0, middle].sum()) / float(penalty[0, middle].sum())

    def lambda_of(self, spar: float) -> float:
        return float(self.ratio * 256.0 ** (3 * spar - 1))

    def trace_with(self, band: Floats) -> float:
        """Return the trace of the product of B'WB with a banded matrix."""
        return float(2 * np.vdot(band.T, self.gram.T) - band[0].dot(self.gram[0]))

    def gram_times(self, coefficients: Floats) -> Floats:
        """Return B'WB c."""
        product: Floats = scipy.linalg.blas.dsbmv(3, 1.0, self.gram, coefficients, lower=1)
        return product

    def factor(self, lambda_: float) -> Factor:
        if lambda_ < self._stiff:
            twins = lambda_ * self._twin_penalty
            twins += self._twin_gram
            twins, failed = scipy.linalg.lapack.dpbtrf(twins, lower=1, overwrite_ab=1)
            if not failed:
                triangle = twins[::2, ::2].copy("F")
                return Factor(self, lambda_, triangle, float(twins[1, ::2].dot(np.reciprocal(triangle[0]))) / _COUPLING)
        rows, weights = self._stacked
        weights = np.hstack([weights, np.full((len(rows), 2), lambda_)])
        with np.errstate(all="ignore"):
            triangle = _rotate_in(8 * rows.size, rows, weights).T
        if not (np.isfinite(triangle).all() and triangle[0].all()):
            raise FitError(f"the spline cannot be computed at lambda = {lambda_:g}; try a more moderate value")
        return Factor(self, lambda_, triangle)

    @cached_property
    def _stacked(self) -> tuple[Floats, Floats]:
        """For each interval, four rows that make its part of B'WB, then two of the penalty; and the four's weights."""
        values, vectors = np.linalg.eigh(self._blocks.transpose(2, 0, 1))
        values[values < 1e-14 * values[:, -1:]] = 0.0
        return np.concatenate([vectors.transpose(0, 2, 1), self.basis.roughness.transpose(2, 0, 1)], axis=1), values


class Factor:
    """The band of the Cholesky factor at one lambda, and `df`, the trace of the smoother matrix."""

    def __init__(self, system: SplineSystem, lambda_: float, triangle: Floats, df: float | None = None) -> None:
        self.system, self.lambda_, self.triangle = system, lambda_, triangle
        self.df = system.trace_with(self.inverse) if df is None else df

    @property
    def is_possible(self) -> bool:
        return 1.99 < self.df < self.system.basis.size + 0.5

    @property
    def has_accurate_df(self) -> bool:
        """Whether `df` keeps four decimals, as it does not where only a tiny penalty fixes a coefficient."""
        system = self.system
        has_cancelled = self.lambda_ < system.limp and not 2e-16 * self.inverse[0].dot(system.gram[0]) < 1e-4
        return self.is_possible and not has_cancelled

    def solve(self, right: Floats) -> Floats:
        solution: Floats = scipy.linalg.lapack.dpbtrs(self.triangle, right, lower=1)[0]
        return solution

    @cached_property
    def inverse(self) -> Floats:
        """The band of the inverse, whose entries solve a banded triangular system (Hutchinson and de Hoog, 1985)."""
        size, diagonal = self.triangle.shape[1], self.triangle[0]
        with one_blas_thread(5 * size):
            matrix = np.dot((self.triangle[1:] / diagonal).T, _RECURRENCE).reshape(-1, 10)
        right = np.zeros(4 * size)
        np.reciprocal(np.square(diagonal), out=right[::4])
        entries: Floats = scipy.linalg.blas.dtbsv(9, matrix.T, right, lower=1, trans=1, diag=1, overwrite_x=1)
        return entries.reshape(size, 4).T

    @cached_property
    def covariance_root(self) -> Floats:
        """A dense root of Z B'WB Z."""
        gram = self.system.gram
        upper = sum(np.diag(gram[offset, :-offset], offset) for offset in (1, 2, 3))
        return self.solve(symmetric_root(np.diag(gram[0]) + upper + np.transpose(upper)))

    def checked(self, variable: str) -> Factor:
        """Return the factor, unless rounding has ruined it."""
        if not (self.lambda_ <= self.system.lambda_of(4) and self.is_possible):
            raise FitError(
                f"the spline in '{variable}' cannot be computed at lambda = {self.lambda_:g}: smooth less extremely "
                "or, if the variable is very skewed, take its log"
            )
        return self

    @cached_property
    def covariance(self) -> Floats:
        """The band of Z B'WB Z, where Z is the inverse. It is Z plus Z's derivative in log(lambda)."""

        def inverse_at(steps: int) -> Floats:
            return self.system.factor(self.lambda_ * math.exp(steps * _STEP)).inverse

        changes = (weight * (inverse_at(steps) - inverse_at(-steps)) for steps, weight in _DIFFERENCES.items())
        return self.inverse + sum(changes) / _STEP


@Loop
def _rotate_in(rows: Floats, weights: Floats) -> Floats:
    """Return the (size, 4) band of R in the QR decomposition of weighted (intervals, rows, 4).

    These are Givens rotations without square roots (Gentleman, 1973): until the end, a row of the band holds the square
    of its diagonal entry, and then the others over that entry.
    """
    triangle, row = np.zeros((len(rows) + 3, 4)), np.empty(4)
    for interval in range(len(rows)):
        for place in range(rows.shape[1]):
            weight = weights[interval, place]
            for column in range(4):
                row[column] = rows[interval, place, column]
            for first in range(4):
                line, lead = interval + first, row[first]
                gain = weight * lead * lead
                if gain != 0.0:
                    total = triangle[line, 0] + gain
                    kept, taken = triangle[line, 0] / total, weight * lead / total
                    triangle[line, 0], weight = total, weight * kept
                    for column in range(first + 1, 4):
                        old = triangle[line, column - first]
                        triangle[line, column - first] = kept * old + taken * row[column]
                        row[column] -= lead * old
    for line in range(len(triangle)):
        triangle[line, 0] = math.sqrt(triangle[line, 0])
        for column in range(1, 4):
            triangle[line, column] *= triangle[line, 0]
    return triangle
