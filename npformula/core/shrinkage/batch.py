"""The path of a small problem, at all its penalties at once.

On few columns the arithmetic costs less than the calls that ask for it, so here arrays have a row for each penalty.
Where that fails, as it does on dependent columns, a tracer stops short or raises LinAlgError.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from operator import iadd

import numpy as np
import scipy

from npformula.core.arrays import Booleans, Floats, Integers, map_threads
from npformula.core.shrinkage.losses import Loss
from npformula.core.shrinkage.quadratic import SLACK, Penalty, Stretch, starting_signs
from npformula.core.shrinkage.rows import runs_of

_SINGULAR = 1e-9  # the least eigenvalue of a correlation matrix
_STIFF = 1e40  # a multiple of the diagonal that holds a coefficient still
_RUN_ROWS = 2048
_THREADED_RUNS = 4
_GUESSING_STEPS = 8
_RELAXATION = 1.7
_MOST_ROUNDS = 8
_MOST_STEPS = 10
_KNOTS = 12
_ROUGH = 1e-3  # the mean squared change in the linear predictors at which a knot will do
_FAST, _SLOW = 1e-5, 1e-2  # ratios of squared steps: the least to count on, and the most before a fresh Hessian
_LEVEL = 8e-6  # a share of the gain so far, a little below that which ends a default path


def batch_quadratic(
    gram: Floats, linear: Floats, at_zero: float, penalty: Penalty, lambdas: Floats
) -> Iterator[Stretch]:
    """Trace the loss ``at_zero - linear @ b + b @ gram @ b / 2``."""
    guesses = _guess(gram, linear, penalty, lambdas)
    for part in _split_where_level(guesses, penalty, lambdas):
        faces = _Faces(gram[None], penalty, lambdas[part], guesses[part])
        b, slopes, unsettled = faces.minimise(linear)
        count = int(unsettled.argmax()) if unsettled.any() else len(b)
        yield Stretch(b[:count], at_zero - (b * (linear + slopes))[:count].sum(axis=1) / 2, count)
        if count < len(b):
            return


def batch_newton(
    z: Floats, loss: Loss, penalty: Penalty, lambdas: Floats, start: Floats, tolerance: float
) -> Iterator[Stretch]:
    """Trace a loss of ``b @ z``, leaving an error below `tolerance` in each objective.

    A few knots are solved roughly. The other penalties take their starts and their Hessians from between those.
    """
    model = _Derivatives(z, loss)
    # A lasso's path bends most near its top.
    spacing = (np.arange(_KNOTS) / (_KNOTS - 1)) ** (1.5 if penalty.lasso.any() else 1)
    knots = np.unique(lambdas[(spacing * (len(lambdas) - 1)).astype(np.intp)])[::-1]
    knots, pulls, hessians = _solve_roughly(model, penalty, knots, start)
    if not len(knots):
        return
    lambdas = lambdas[lambdas >= knots[-1]]
    places = np.interp(-lambdas, -knots, np.arange(len(knots)))
    shares = np.maximum(1 - np.abs(places[:, None] - np.arange(len(knots))), 0)
    diagonals = shares.dot(hessians.diagonal(axis1=1, axis2=2))
    guesses = _Shrinkage(penalty, lambdas, diagonals)(shares.dot(pulls) / diagonals)
    for part in _split_where_level(guesses, penalty, lambdas):
        between = shares[part].dot(hessians.reshape(len(knots), -1)).reshape(-1, len(z), len(z))
        found = _converge(model, _Faces(between, penalty, lambdas[part], guesses[part]), tolerance)
        yield found
        if len(found.losses) < len(between):
            return


class _Derivatives:
    """Of a loss of ``b @ z``, at each row of b, summed over runs of rows that stay in cache."""

    def __init__(self, z: Floats, loss: Loss) -> None:
        self.z, self.loss, size, each = z, loss, len(z), np.arange(len(z))
        self._runs = runs_of(z, loss, _RUN_ROWS)
        self._sole_pairs = _pairs(z) if len(self._runs) == 1 else None
        places = (each[:, None] - each) % size * size + each
        self._places = np.minimum(places, places.T)

    def at(self, b: Floats, curved: Integers | slice = slice(None)) -> tuple[Floats, Floats, Floats]:
        """Return the losses, minus the gradients, and the Hessians at the rows `curved` of b."""

        def of_run(run: tuple[Floats, Loss]) -> tuple[Floats, Floats, Floats]:
            z, loss = run
            values, means = loss.evaluate(b.dot(z))
            packed = np.empty((0, self._places.size))
            if len(chosen := means[curved]):
                packed = loss.curvatures(chosen).dot((_pairs(z) if self._sole_pairs is None else self._sole_pairs).T)
            return values, np.subtract(loss.y, means, out=means).dot((z * loss.weights).T), packed

        by_run = map_threads(of_run, self._runs, threaded=len(self._runs) >= _THREADED_RUNS)
        values, slopes, packed = (reduce(iadd, parts) for parts in zip(*by_run, strict=True))
        return values, slopes, packed.take(self._places, axis=1)


def _pairs(z: Floats) -> Floats:
    """Return each row times itself, then times the next, and so on to half-way round, which makes every pair."""
    twice = np.empty((2, *z.shape))
    twice[:] = z
    turns = np.ndarray((len(z) // 2 + 1, *z.shape), float, twice, strides=(twice.strides[1], *twice.strides[1:]))
    return (turns * z).reshape(-1, z.shape[1])


class _Faces:
    """A penalised quadratic for each lambda, with the face that it last rested on, and that face's Cholesky factor."""

    def __init__(self, hessians: Floats, penalty: Penalty, lambdas: Floats, start: Floats) -> None:
        self.hessians, self.penalty, self.lambdas = hessians, penalty, lambdas[:, None]  # one Hessian, or one each
        self.b, self._signs = start, starting_signs(start, penalty)
        self._lasso, self._ridge = self.lambdas * penalty.lasso, self.lambdas * penalty.ridge
        # With a row of zeros before each, the factors lie in memory as LAPACK's band of one block-diagonal factor.
        self._factors = np.zeros((len(start), start.shape[1] + 1, start.shape[1]))
        self._factorised = np.full(start.shape, np.nan)

    def times(self, b: Floats) -> Floats:
        return b.dot(self.hessians[0]) if len(self.hessians) == 1 else (self.hessians @ b[:, :, None])[:, :, 0]

    def renew(self, rows: Integers, hessians: Floats) -> None:
        self.hessians[rows], self._factorised[rows] = hessians, np.nan

    def minimise(self, linear: Floats) -> tuple[Floats, Floats, Booleans]:
        """Change every face at once until none moves. Return the points, their slopes, and which are not minima."""
        b, signs, limits, slack = self.b, self._signs, self.penalty.limits, SLACK * np.abs(linear).max()
        for _ in range(_MOST_ROUNDS):
            free, push = np.abs(signs), signs * self._lasso
            if limits is None:
                target = self._solve(free, linear - push)
            else:
                resting = b * (1 - free)
                target = resting + self._solve(free, linear - push - self.times(resting))
            b, slopes = self.penalty.allowed(target, push), linear - self.times(target)
            changes = np.where(free, b != target, self.penalty.gains(b, slopes, self.lambdas) > slack)
            if not np.count_nonzero(changes):
                break
            signs = np.where(changes, np.sign(np.where(b, b, slopes)) * (1 - free), signs)
        self.b, self._signs = b, signs
        return b, slopes, changes.any(axis=1)

    def _solve(self, free: Floats, right: Floats) -> Floats:
        stale, size = (free != self._factorised).any(axis=1).nonzero()[0], free.shape[1]
        if len(stale):
            blocks = self.hessians.take(stale, axis=0, mode="clip")
            diagonals = blocks.reshape(len(stale), -1)[:, :: size + 1]
            diagonals += np.where(free[stale], self._ridge[stale], _STIFF * diagonals)
            self._factors[stale, 1:], self._factorised = np.linalg.cholesky(blocks), free
        solved = scipy.linalg.lapack.dpbtrs(self._factors.reshape(-1, size + 1).T, right.ravel())[0]
        return np.where(free, solved.reshape(free.shape), 0.0)


class _Shrinkage:
    """Gives the b that minimises ``stiffness * (b - point)**2 / 2`` plus the penalty, cell by cell."""

    def __init__(self, penalty: Penalty, lambdas: Floats, stiffness: Floats) -> None:
        reach = lambdas[:, None] / stiffness
        self._high, self._share, self._limits = reach * penalty.lasso, 1 / (1 + reach * penalty.ridge), penalty.limits
        self._low = -self._high

    def __call__(self, point: Floats) -> Floats:
        b = (point - np.minimum(np.maximum(point, self._low), self._high)) * self._share
        return b if self._limits is None else np.minimum(np.maximum(b, self._limits[0]), self._limits[1])


def _guess(hessian: Floats, linear: Floats, penalty: Penalty, lambdas: Floats) -> Floats:
    """Return points near the minima of one quadratic, by a few steps of Douglas and Rachford's splitting."""
    scales = np.sqrt(hessian.diagonal())
    values, vectors = np.linalg.eigh(hessian / scales / scales[:, None])
    if not values[0] > _SINGULAR:
        raise np.linalg.LinAlgError
    into, back = vectors * scales[:, None], vectors.T / scales
    # The steps are quickest when about as stiff as the weakest direction of the face, which weakens down the path.
    top = (np.abs(linear) / penalty.lasso).max(initial=0.0, where=penalty.lasso > 0)
    stiffness = values[0] + 2 * np.fmin(lambdas / top, 1)[:, None] ** 0.7
    shrink = _Shrinkage(penalty, lambdas, stiffness * scales**2)
    point = (back.dot(linear) / (values + stiffness)).dot(back)
    constant, shares = _RELAXATION * point, _RELAXATION * stiffness / (values + stiffness)
    for _ in range(_GUESSING_STEPS):
        b = shrink(point)
        point += ((b + b - point).dot(into) * shares).dot(back) + constant - _RELAXATION * b
    return shrink(point)


def _split_where_level(guesses: Floats, penalty: Penalty, lambdas: Floats) -> list[slice]:
    """Set apart the last penalties, where the loss hardly falls, since a default path will not ask for them."""
    charges = penalty.value(guesses)
    gains = lambdas[1:] * np.abs(charges[1:] - charges[:-1])
    end = (gains > _LEVEL * gains.sum()).nonzero()[0].max(initial=0) + 3
    return [slice(end), slice(end, None)] if end < len(lambdas) else [slice(None)]


def _solve_roughly(
    model: _Derivatives, penalty: Penalty, knots: Floats, start: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the knots up to the first that is hard, with their Hessians and the slopes at each coefficient's zero.

    Unlike the coefficients, those slopes have no kink where a column comes in, so they interpolate well.
    """
    z, loss = model.z, model.loss
    curvatures = loss.curvatures(loss.mean(loss.with_offset(start.dot(z))))
    hessian, rough = (z * curvatures).dot(z.T), _ROUGH * curvatures.sum()
    b = _guess(hessian, z.dot(loss.residuals(start.dot(z))) + hessian.dot(start), penalty, knots)
    for _ in range(_MOST_STEPS):
        _, slopes, hessians = model.at(b)
        faces = _Faces(hessians, penalty, knots, b)
        ahead, left, _ = faces.minimise(slopes + faces.times(b))
        is_hard, b = ~(np.abs(((ahead - b) * (slopes - left)).sum(axis=1)) < rough), ahead
        if not is_hard.any():
            break
    easy = slice(is_hard.argmax() if is_hard.any() else None)
    return knots[easy], (left + b * faces.hessians.diagonal(axis1=1, axis2=2))[easy], faces.hessians[easy]


def _converge(model: _Derivatives, faces: _Faces, tolerance: float) -> Stretch:
    """Take Newton steps, and return the minima up to the first that was not reached."""
    b, linear, losses, steps = faces.b, np.empty(faces.b.shape), np.empty(len(faces.b)), 0
    rows, rates, previous = np.arange(len(b)), np.full(len(b), _SLOW), None
    for _ in range(_MOST_STEPS):
        here, slow = b[rows], (rates > _SLOW).nonzero()[0]
        values, slopes, hessians = model.at(here, slow)
        faces.renew(rows[slow], hessians)
        linear[rows] = slopes + faces.times(b)[rows]
        b, left, unsettled = faces.minimise(linear)
        step, left, steps = b[rows] - here, left[rows], steps + len(rows)
        losses[rows] = values - (step * (slopes + left)).sum(axis=1) / 2
        # What a step leaves undone is about its size times the rate at which the steps are shrinking.
        sizes = np.abs((step * (slopes - left)).sum(axis=1))
        rates = rates if previous is None else np.fmin(np.fmax(sizes / previous, _FAST), 1)
        going = ~(sizes * rates <= tolerance) | unsettled[rows]
        rows, rates, previous = rows[going], rates[going], sizes[going]
        if not len(rows):
            break
    count = rows.min(initial=len(b))
    return Stretch(b[:count], losses[:count], steps * count // len(b))
