"""Minimising a quadratic plus an elastic-net penalty exactly, by an active-set method.

With each coefficient's sign fixed, the penalty is smooth, and one linear solve gives the minimum on that face. The
method changes face until no coefficient crosses zero and none that rests there would gain by leaving.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from npformula.core.arrays import Booleans, Floats, Integers

Solver = Callable[[Floats], Floats]

_DAMPING = 1e-14  # on the diagonal, it makes a singular face solvable
_BOLD_ROUNDS = 5
_WORTH_KEEPING = 110  # columns in a factor
_FEW_COLUMNS = 50
_NO_FACTOR: tuple[Integers, Floats] = (np.arange(0), np.empty((0, 0)))
SLACK = 1e-13  # a gain this small, beside the largest slope, is rounding


@dataclass(frozen=True, repr=False, eq=False)
class Penalty:
    """``lasso @ |b| + ridge @ b**2 / 2`` for each unit of lambda, with any limits on b."""

    lasso: Floats
    ridge: Floats
    limits: Floats | None  # (2, p): lower, upper

    def take(self, columns: Integers) -> Penalty:
        return Penalty(
            self.lasso[columns], self.ridge[columns], None if self.limits is None else self.limits[:, columns]
        )

    def value(self, b: Floats) -> Floats:
        """Return the penalty on `b`, or on each of its rows."""
        return np.abs(b) @ self.lasso + b * b @ self.ridge / 2

    def allowed(self, target: Floats, push: Floats, columns: Integers | slice = slice(None)) -> Floats:
        """Stop the coefficients of `columns` at their limits, and at zero if their sign is not that of `push`."""
        b = np.where(target * push < 0, 0.0, target)
        return b if self.limits is None else b.clip(*self.limits[:, columns])

    def gains(self, b: Floats, slope: Floats, lambda_: float | Floats) -> Floats:
        """Return how fast the objective falls as each coefficient leaves zero, or the limit at which it rests."""
        gains = np.abs(slope) - lambda_ * self.lasso
        if self.limits is not None:
            gains[np.where(slope > 0, self.limits[1], self.limits[0]) == 0] = -np.inf
            gains = np.where(b == 0, gains, lambda_ * (self.lasso + self.ridge * np.abs(b)) - np.sign(b) * slope)
        return gains


class Curvature(ABC):
    """The matrix H of a quadratic ``b @ H @ b / 2 - linear @ b``."""

    _last: tuple[bytes, Solver] = (b"", np.copy)

    @abstractmethod
    def times(self, b: Floats) -> Floats: ...

    def solver(self, columns: Integers, ridge: Floats) -> Solver:
        """Factorise the block of H on `columns`, with `ridge` added to its diagonal, unless that was the last one."""
        block = columns.tobytes() + ridge.tobytes()
        if block != self._last[0]:
            self._last = block, self._factorise(columns, ridge)
        return self._last[1]

    @abstractmethod
    def _factorise(self, columns: Integers, ridge: Floats) -> Solver: ...


class Gram(Curvature):
    """H itself. It keeps its last large Cholesky factor, most of which serves again on the next face of a lasso."""

    def __init__(self, matrix: Floats) -> None:
        self.matrix = matrix
        self._order, self._factor = _NO_FACTOR

    def times(self, b: Floats) -> Floats:
        return self.matrix.dot(b)

    def _factorise(self, columns: Integers, ridge: Floats) -> Solver:
        if len(columns) < _WORTH_KEEPING or ridge.any() or not self._refactor(columns):
            return _cholesky_solver(self.matrix.take(columns, 0).take(columns, 1), ridge)
        factor, places, trsv = self._factor, np.searchsorted(columns, self._order), scipy.linalg.blas.dtrsv

        def solve(right: Floats) -> Floats:
            answer = np.empty(len(right))
            answer[places] = trsv(factor, trsv(factor, right[places], lower=1), lower=1, trans=1)
            return answer

        return solve

    def _refactor(self, columns: Integers) -> bool:
        """Keep the factor up to the first column that has left, and extend it to the rest; False if singular."""
        wanted = np.zeros(len(self.matrix), dtype=bool)
        wanted[columns] = True
        stays = wanted[self._order]
        kept = len(stays) if stays.all() else int(stays.argmin())
        wanted[self._order] = False
        order = np.concatenate([self._order[stays], wanted.nonzero()[0]])
        factor = np.empty((len(order), len(order)), order="F")
        factor[:kept, :kept] = known = self._factor[:kept, :kept]
        if kept < len(order):
            rows = self.matrix.take(order[kept:], 0).take(order, 1)
            corner = rows[:, kept:]
            np.fill_diagonal(corner, (1 + _DAMPING) * corner.diagonal())
            if kept:
                below = scipy.linalg.blas.dtrsm(1.0, known, rows[:, :kept], side=1, lower=1, trans_a=1)
                factor[kept:, :kept] = below
                corner = corner - below @ below.T
            factor[kept:, kept:], failed = scipy.linalg.lapack.dpotrf(corner.T, 1, 0, 1)
            if failed:
                return False
        self._order, self._factor = order, factor
        return True


class Factored(Curvature):
    """H as ``z * weights @ z.T``, of which only a face's block is ever formed."""

    def __init__(self, z: Floats, weights: Floats) -> None:
        self.z, self.weights = z, weights  # (p, n) and (n,)
        self._formed, self._block = _NO_FACTOR

    def times(self, b: Floats) -> Floats:
        return self.z @ (b @ self.z * self.weights)

    def _factorise(self, columns: Integers, ridge: Floats) -> Solver:
        count, rows = len(columns), len(self.weights)
        if count <= 1.5 * rows:
            return _cholesky_solver(self._products(columns), ridge)
        root = self.z[columns] * np.sqrt(self.weights)
        # Woodbury's identity leaves a system of the size of the rows, and one for the columns that have no ridge.
        if np.count_nonzero(ridge == 0) > rows:
            ridge = ridge + 1e-9 * np.einsum("ij,ij->i", root, root)
        bare = ridge == 0
        spread = np.divide(1, ridge, out=np.zeros(count), where=~bare)
        scaled = root * np.sqrt(spread)[:, None]
        solve_rows = _cholesky_solver(scaled.T @ scaled, np.ones(rows))
        solve_bare = _cholesky_solver(root[bare] @ solve_rows(root[bare].T), ridge[bare])

        def solve(right: Floats) -> Floats:
            pushed = (spread * right) @ root
            unridged = solve_bare(right[bare] - root[bare] @ solve_rows(pushed))
            answer = spread * (right - root @ solve_rows(pushed + unridged @ root[bare]))
            answer[bare] = unridged
            return answer

        return solve

    def _products(self, columns: Integers) -> Floats:
        """Return the block on `columns`, most of which the last face usually shares."""
        if len(self._formed) < _FEW_COLUMNS:
            root = self.z[columns]
            root *= np.sqrt(self.weights)
            block = root.dot(root.T)
        else:
            places = self._formed[:-1].searchsorted(columns)
            block = self._block.take(places, 0).take(places, 1)
            if len(new := (self._formed[places] != columns).nonzero()[0]):
                block[new] = added = (self.z[columns[new]] * self.weights @ self.z.T)[:, columns]
                block[:, new] = added.T
        self._formed, self._block = columns, block
        return block.copy()


class Bordered(Curvature):
    """H as ``[[corner, edge], [edge.T, diag(diagonal)]]``. Only a system of the corner's size is left to factorise."""

    def __init__(self, corner: Floats, edge: Floats, diagonal: Floats) -> None:
        self.corner, self.edge, self.diagonal = corner, edge, diagonal

    def times(self, b: Floats) -> Floats:
        head, tail = b[: len(self.corner)], b[len(self.corner) :]
        return np.concatenate([self.corner.dot(head) + self.edge.dot(tail), head.dot(self.edge) + self.diagonal * tail])

    def _factorise(self, columns: Integers, ridge: Floats) -> Solver:
        split = columns.searchsorted(len(self.corner))
        head, tail = columns[:split], columns[split:] - len(self.corner)
        corner, edge = self.corner.take(head, 0).take(head, 1), self.edge.take(head, 0).take(tail, 1)
        diagonal = self.diagonal[tail] + ridge[split:]
        shares = edge / diagonal
        solve_head = _cholesky_solver(corner - shares.dot(edge.T), ridge[:split] + _DAMPING * corner.diagonal())

        def solve(right: Floats) -> Floats:
            first = solve_head(right[:split] - shares.dot(right[split:]))
            return np.concatenate([first, right[split:] / diagonal - first.dot(shares)])

        return solve


@dataclass
class Minimum:
    coefficients: Floats
    signs: Floats  # of the free coefficients; 0 for one that rests at zero or at a limit
    slope: Floats  # minus the quadratic's gradient
    free: Integers
    solve: Solver  # on the free coefficients
    solves: int


class Stretch(NamedTuple):
    """The minima at some consecutive penalties."""

    coefficients: Floats  # (penalties, p)
    losses: Floats
    solves: int  # linear systems solved on the way


def minimise(
    curvature: Curvature, linear: Floats, penalty: Penalty, lambda_: float, start: Floats, signs: Floats
) -> Minimum:
    """Minimise ``b @ H @ b / 2 - linear @ b + lambda_ * penalty``.

    `signs` guesses the face, and must not contradict `start`. The first rounds drop at once all the coefficients that
    cross zero, which nearly always settles it. Later ones stop at the first crossing, and so cannot cycle.
    """
    lasso, ridge, limits = lambda_ * penalty.lasso, lambda_ * penalty.ridge, penalty.limits
    b, signs = start.copy(), signs.copy()
    rounds = solves = 0
    seen = set()
    while True:
        rounds += 1
        while True:
            solves += 1
            free = signs.nonzero()[0]
            solve, push = curvature.solver(free, ridge[free]), (signs * lasso)[free]
            resting = linear if limits is None else linear - curvature.times(np.where(signs, 0.0, b))
            target = solve(resting[free] - push)
            allowed = penalty.allowed(target, push, free)
            stopped = allowed != target
            if not np.count_nonzero(stopped):
                b[free] = target
                break
            if rounds > _BOLD_ROUNDS:
                allowed, stopped = _to_first_stop(b[free], target, allowed, stopped)
            b[free] = allowed
            signs[free[stopped]] = 0
        slope = linear - curvature.times(b)
        gains = penalty.gains(b, slope, lambda_)
        gains[free] = 0
        entering = (gains > 0).nonzero()[0]
        if len(entering):
            entering = entering[gains[entering] > SLACK * np.abs(linear).max()]
        # A face is also told by which coefficients rest at a limit, and which at zero.
        if not len(entering) or (face := signs.tobytes() + np.sign(b).tobytes()) in seen:
            return Minimum(b, signs, slope, free, solve, solves)
        if rounds > _BOLD_ROUNDS:
            seen.add(face)  # only rounding can bring a face back
        room = 10 + len(free) // 2
        if len(entering) > room:
            entering = entering[np.argsort(-gains[entering], kind="stable")[:room]]
        signs[entering] = np.sign(np.where(b[entering], b[entering], slope[entering]))


def starting_signs(b: Floats, penalty: Penalty) -> Floats:
    """Return the face on which `b` lies, coefficients with no lasso penalty being free."""
    return np.where((b == 0) & (penalty.lasso == 0), 1.0, np.sign(b))


def _to_first_stop(here: Floats, target: Floats, allowed: Floats, stopped: Booleans) -> tuple[Floats, Booleans]:
    """Move towards `target` until a coefficient meets zero or a limit; return the point, and which have met one."""
    shares = np.divide(allowed - here, target - here, out=np.full(len(here), np.inf), where=stopped)
    first = shares == shares.min()
    return np.where(first, allowed, here + shares.min() * (target - here)), first


def _cholesky_solver(matrix: Floats, ridge: Floats) -> Solver:
    if not len(matrix):
        return np.copy
    lapack, diagonal, damping = scipy.linalg.lapack, matrix.ravel()[:: len(matrix) + 1], _DAMPING
    diagonal *= 1 + damping
    diagonal += ridge
    factor, failed = lapack.dpotrf(matrix.T, 1, 0)
    while failed and damping < 1:
        damping *= 100
        diagonal += damping * diagonal + 1e-300
        factor, failed = lapack.dpotrf(matrix.T, 1, 0)
    return lambda right: lapack.dpotrs(factor, right, 1)[0]
