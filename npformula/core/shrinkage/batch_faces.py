"""Minimising many penalised quadratics at once. A face says which coefficients are free, and their signs."""

from __future__ import annotations

import numpy as np
import scipy

from npformula.core.arrays import Booleans, Floats, Integers
from npformula.core.shrinkage.quadratic import SLACK, Penalty, starting_signs

_STIFF = 1e40  # a multiple of the diagonal that holds a coefficient still
MOST_ROUNDS = 8


class Faces:
    """A penalised quadratic for each lambda, with the face that it last rested on, and that face's Cholesky factor."""

    def __init__(self, hessians: Floats, penalty: Penalty, lambdas: Floats, start: Floats) -> None:
        self.hessians, self.penalty, self.lambdas = hessians, penalty, lambdas[:, None]  # one Hessian, or one each
        self.b, self._signs = start, starting_signs(start, penalty)
        self._lasso, self._ridge = self.lambdas * penalty.lasso, self.lambdas * penalty.ridge
        # With a row of zeros before each, the factors lie in memory as LAPACK's band of one block-diagonal factor.
        self._factors = np.zeros((len(start), start.shape[1] + 1, start.shape[1]))
        self._factorised = np.nan * start

    def times(self, b: Floats) -> Floats:
        return b.dot(self.hessians[0]) if len(self.hessians) == 1 else (self.hessians @ b[:, :, None])[:, :, 0]

    def renew(self, rows: Integers | slice, hessians: Floats) -> None:
        self.hessians[rows], self._factorised[rows] = hessians, np.nan

    def minimise(self, linear: Floats, rounds: int = MOST_ROUNDS) -> tuple[Floats, Floats, Booleans]:
        """Change every face at once until none moves. Return the points, their slopes, and which are not minima."""
        b, signs, limits = self.b, self._signs, self.penalty.limits
        slack = SLACK * np.maximum.reduce(np.abs(linear), axis=None)
        for _ in range(rounds):
            free, push = np.abs(signs), signs * self._lasso
            self._factorise(free)
            if limits is None:
                target = self._solve(linear - push)
            else:
                resting = b * (1 - free)
                target = resting + self._solve(linear - push - self.times(resting))
            b, slopes = self.penalty.allowed(target, push), linear - self.times(target)
            gains = np.abs(slopes) - self._lasso if limits is None else self.penalty.gains(b, slopes, self.lambdas)
            changes = np.where(free, b != target, gains > slack)
            if not np.count_nonzero(changes):
                break
            signs = np.where(changes, np.sign(np.where(b, b, slopes)) * (1 - free), signs)
        self.b, self._signs = b, signs
        return b, slopes, np.logical_or.reduce(changes, axis=1)

    def slide(self, slopes: Floats) -> Floats:
        """Take a step on each face last factorised, even beyond its edge, and return the sizes of the steps."""
        pulls = slopes - self._signs * self._lasso - self.b * self._ridge
        step = self._solve(pulls)
        self.b = self.b + step
        return step_sizes(step, pulls)

    def _factorise(self, free: Floats) -> None:
        if np.count_nonzero(changes := free != self._factorised):
            stale = np.logical_or.reduce(changes, axis=1).nonzero()[0]
            blocks = self.hessians.take(stale, axis=0, mode="clip")
            diagonals = blocks.reshape(len(stale), -1)[:, :: free.shape[1] + 1]
            diagonals += np.where(free.take(stale, 0), self._ridge.take(stale, 0), _STIFF * diagonals)
            self._factors[stale, 1:], self._factorised = np.linalg.cholesky(blocks), free

    def _solve(self, right: Floats) -> Floats:
        solved = scipy.linalg.lapack.dpbtrs(self._factors.reshape(-1, right.shape[1] + 1).T, right.ravel())[0]
        return np.where(self._factorised, solved.reshape(right.shape), 0.0)


def step_sizes(steps: Floats, changes_of_slope: Floats) -> Floats:
    """Return the squared length of each step, as its Hessian measures it."""
    return np.abs(np.add.reduce(steps * changes_of_slope, axis=1))
