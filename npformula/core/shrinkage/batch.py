"""The path of a small problem, at all its penalties at once.

On few columns the arithmetic costs less than the calls that ask for it, so here arrays have a row for each penalty.
Where that fails, as it does on dependent columns, a tracer stops short or raises LinAlgError.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial
from operator import iadd
from typing import Any

import numpy as np
import scipy

from npformula.core.arrays import Booleans, Floats, Integers, map_threads
from npformula.core.shrinkage.losses import LogLinear, Loss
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
_ROUGH_KNOTS, _HESSIAN_KNOTS = 10, 16
_NEARLY_APART = 0.3  # the least eigenvalue at which a face that is a little wrong does little harm
_WELL_CONDITIONED = 1e-3  # the least eigenvalue that single precision resolves well
_NOISE = 1e-11  # a mean squared change in the linear predictors that single precision still measures well
_ROUGH = 1e-3, 2e-2  # the mean squared change in the linear predictors at which a knot will do: at once, and later
_FAST, _SLOW = 1e-5, 1e-2  # ratios of squared steps: the least to count on, and the most before a fresh Hessian
_LEVEL = 8e-6  # a share of the gain so far, a little below that which ends a default path


def batch_quadratic(
    gram: Floats, linear: Floats, at_zero: float, penalty: Penalty, lambdas: Floats
) -> Iterator[Stretch]:
    """Trace the loss ``at_zero - linear @ b + b @ gram @ b / 2``."""
    guesses, _ = _guess(gram, linear, penalty, lambdas)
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

    A few knots are solved roughly, and the other penalties start from between those. All but the last of the steps
    need only single precision, which halves their cost.
    """
    predictor = loss.with_offset(start.dot(z))
    curvatures = loss.curvatures(mean := loss.mean(predictor))
    hessian, total = (z * curvatures).dot(z.T), float(curvatures.sum())
    linear = z.dot(loss.weights * (loss.y - mean)) + hessian.dot(start)
    knots = lambdas.take(_knots(_ROUGH_KNOTS, lambdas, penalty))
    b, weakest = _guess(hessian, linear, penalty, knots)
    exact = _Derivatives(z, loss, np.float64)
    quick = _Derivatives(z, loss, np.float32) if weakest > _WELL_CONDITIONED else exact
    is_free = not penalty.lasso[0] + penalty.ridge[0] and (
        penalty.limits is None or np.isinf(penalty.limits[:, 0]).all()
    )
    has_log_intercept = bool(isinstance(loss, LogLinear) and is_free and (z[0] == 1).all())
    rounds = 1 if weakest > _NEARLY_APART else _MOST_ROUNDS
    known = _solve_roughly(
        quick, _Faces(np.empty((len(b), *hessian.shape)), penalty, knots, b), total, rounds, has_log_intercept
    )
    if not len(known):
        return
    knots = knots[: len(known)]
    lambdas = lambdas[lambdas >= knots[-1]]
    between = _interpolate(known, knots, lambdas)
    pulls, diagonals = between[:, : len(z)], between[:, len(z) :]
    guesses = _Shrinkage(penalty, lambdas, diagonals)(pulls / diagonals)
    for part in _split_where_level(guesses, penalty, lambdas):
        found = _converge(quick, exact, penalty, lambdas[part], guesses[part], tolerance, _NOISE * total)
        yield found
        if len(found.losses) < len(lambdas[part]):
            return


def _knots(count: int, lambdas: Floats, penalty: Penalty) -> list[int]:
    """Choose a few places along a path. A lasso's bends most near its top."""
    even, crowding = [knot / (count - 1) for knot in range(count)], 0.7 if np.count_nonzero(penalty.lasso) else 0.0
    return sorted({round((len(lambdas) - 1) * (at + crowding * (at**2.5 - at))) for at in even})


def _interpolate(known: Floats, knots: Floats, lambdas: Floats) -> Floats:
    """Return an array for each penalty, linear between those of the knots."""
    each = np.arange(len(knots))
    shares = np.maximum(1 - np.abs(np.interp(-lambdas, -knots, each)[:, None] - each), 0)
    return shares.dot(known.reshape(len(knots), -1)).reshape(-1, *known.shape[1:])


class _Derivatives:
    """Of a loss of ``b @ z``, at each row of b, summed over runs of rows that stay in cache."""

    def __init__(self, z: Floats, loss: Loss, precision: type[np.floating[Any]]) -> None:
        self._precision, self._size = precision, len(z)
        self._runs = runs_of(z.astype(precision, copy=False), loss.in_precision(precision), _RUN_ROWS)
        self._sole_pairs: Floats | None = None

    def at(self, b: Floats, curved: Integers | slice | None = None, *, valued: bool = False) -> list[Floats]:
        """Return minus the gradients, the Hessians at the rows `curved` of b if given, and the losses if `valued`."""
        of_run = partial(self._of_run, b.astype(self._precision, copy=False), curved, valued)
        sums, *others = map_threads(of_run, self._runs, threaded=len(self._runs) >= _THREADED_RUNS)
        for parts in others:
            sums = list(map(iadd, sums, parts))
        if curved is not None:
            sums[1] = sums[1].take(_places_of_pairs(self._size), axis=1)
        return sums

    def _of_run(
        self, b: Floats, curved: Integers | slice | None, valued: bool, run: tuple[Floats, Loss]
    ) -> list[Floats]:
        z, loss = run
        *parts, means = loss.evaluate(b.dot(z)) if valued else [loss.into_mean(loss.with_offset(b.dot(z)))]
        if curved is not None:
            pairs = _pairs(z) if self._sole_pairs is None else self._sole_pairs
            if len(self._runs) == 1:
                self._sole_pairs = pairs
            parts.insert(0, pairs.dot(loss.curvatures(means[curved]).T).T.astype(float, order="C"))
        return [np.subtract(loss.y, means, out=means).dot((z * loss.weights).T).astype(float, copy=False), *parts]


@cache
def _places_of_pairs(size: int) -> Integers:
    each = np.arange(size)
    places = (each[:, None] - each) % size * size + each
    return np.minimum(places, places.T)


def _pairs(z: Floats) -> Floats:
    """Return each row times itself, then times the next, and so on to half-way round, which makes every pair."""
    twice = np.empty((2, *z.shape), z.dtype)
    twice[:] = z
    turns = np.ndarray((len(z) // 2 + 1, *z.shape), z.dtype, twice, strides=(twice.strides[1], *twice.strides[1:]))
    return (turns * z).reshape(-1, z.shape[1])


class _Faces:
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

    def minimise(self, linear: Floats, rounds: int = _MOST_ROUNDS) -> tuple[Floats, Floats, Booleans]:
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
        return _sizes(step, pulls)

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


class _Shrinkage:
    """Gives the b that minimises ``stiffness * (b - point)**2 / 2`` plus the penalty, cell by cell."""

    def __init__(self, penalty: Penalty, lambdas: Floats, stiffness: Floats) -> None:
        reach = lambdas[:, None] / stiffness
        self._high, self._share, self._limits = reach * penalty.lasso, 1 / (1 + reach * penalty.ridge), penalty.limits
        self._low = -self._high

    def __call__(self, point: Floats) -> Floats:
        b = (point - np.minimum(np.maximum(point, self._low), self._high)) * self._share
        return b if self._limits is None else np.minimum(np.maximum(b, self._limits[0]), self._limits[1])


def _guess(hessian: Floats, linear: Floats, penalty: Penalty, lambdas: Floats) -> tuple[Floats, float]:
    """Return points near the minima of one quadratic, and the least eigenvalue of its correlations.

    The points come from a few steps of Douglas and Rachford's splitting.
    """
    scales = np.sqrt(hessian.diagonal())
    values, vectors, failed = scipy.linalg.lapack.dsyevd(hessian / scales / scales[:, None])
    if failed or not values[0] > _SINGULAR:
        raise np.linalg.LinAlgError
    into, back = vectors * scales[:, None], vectors.T / scales
    # The steps are quickest when about as stiff as the weakest direction of the face, which weakens down the path.
    top = (np.abs(linear) / penalty.lasso).max(initial=0.0, where=penalty.lasso > 0)
    stiffness = values[0] + 2 * np.fmin(lambdas / top, 1)[:, None] ** 0.7
    shrink = _Shrinkage(penalty, lambdas, stiffness * scales**2)
    point = (back.dot(linear) / (values + stiffness)).dot(back)
    constant, shares = _RELAXATION * point, _RELAXATION * stiffness / (values + stiffness)
    for _ in range(_GUESSING_STEPS // 2 if values[0] > _NEARLY_APART else _GUESSING_STEPS):
        b = shrink(point)
        point += ((b + b - point).dot(into) * shares).dot(back) + constant - _RELAXATION * b
    return shrink(point), values[0]


def _split_where_level(guesses: Floats, penalty: Penalty, lambdas: Floats) -> list[slice]:
    """Set apart the last penalties, where the loss hardly falls, since a default path will not ask for them."""
    charges = penalty.value(guesses)
    gains = lambdas[1:] * np.abs(charges[1:] - charges[:-1])
    end = (gains > _LEVEL * gains.sum()).nonzero()[0].max(initial=0) + 3
    return [slice(end), slice(end, None)] if end < len(lambdas) else [slice(None)]


def _solve_roughly(
    model: _Derivatives, faces: _Faces, total_curvature: float, rounds: int, has_log_intercept: bool
) -> Floats:
    """Return, for the knots up to the first that is hard, each coefficient's slope at zero and its curvature.

    Unlike the coefficients, those slopes have no kink where a column comes in, so they interpolate well.
    """
    b = faces.b
    for step in range(_MOST_STEPS):
        slopes, hessians = model.at(b, slice(None))
        if has_log_intercept:
            # Scaling the means settles the intercept exactly, and the loss that is left is nearer a quadratic.
            excess = slopes[:, :1] / hessians[:, 0, :1]
            b[:, :1] += np.log1p(excess)
            slopes -= excess * hessians[:, 0]
            hessians *= 1 + excess[:, None]
        faces.renew(slice(None), hessians)
        ahead, left, _ = faces.minimise(slopes + faces.times(b), rounds)
        is_easy, b = _sizes(ahead - b, slopes - left) < _ROUGH[min(step, 1)] * total_curvature, ahead
        if is_done := np.count_nonzero(is_easy) == len(b):
            break
    diagonals = hessians.diagonal(axis1=1, axis2=2)
    return np.concatenate([left + b * diagonals, diagonals], axis=1)[: None if is_done else is_easy.argmin()]


def _converge(
    quick: _Derivatives,
    exact: _Derivatives,
    penalty: Penalty,
    lambdas: Floats,
    start: Floats,
    tolerance: float,
    noise: float,
) -> Stretch:
    """Take Newton steps, and return the minima up to the first that was not reached.

    What a step leaves undone is about its size times the rate at which the steps are shrinking.
    """
    knots = np.array(_knots(_HESSIAN_KNOTS, lambdas, penalty))
    slopes, hessians = quick.at(start, knots)
    faces = _Faces(_interpolate(hessians, lambdas[knots], lambdas), penalty, lambdas, start)
    b, left, _ = faces.minimise(slopes + faces.times(start))
    previous, steps = _sizes(b - start, slopes - left), len(b)
    for _ in range(_MOST_STEPS):
        sizes, steps = faces.slide(quick.at(faces.b)[0]), steps + len(b)
        rates, previous = np.fmax(sizes / (previous + noise), _FAST), sizes
        if not rates.max() < _SLOW or not np.count_nonzero((sizes * rates * rates > tolerance) & (sizes > noise)):
            break
    b, linear, losses, rows = faces.b, np.empty(b.shape), np.empty(len(b)), np.arange(len(b))
    least, previous = np.fmin(rates, _SLOW), previous + noise
    for _ in range(_MOST_STEPS):
        here, slow = b.take(rows, 0), (rates > _SLOW).nonzero()[0]
        slopes, *fresh, values = exact.at(here, slow if len(slow) else None, valued=True)
        if fresh:
            faces.renew(rows[slow], *fresh)
        linear[rows] = slopes + faces.times(b).take(rows, 0)
        b, left, unsettled = faces.minimise(linear)
        step, left, steps = b.take(rows, 0) - here, left.take(rows, 0), steps + len(rows)
        losses[rows] = values - (step * (slopes + left)).sum(axis=1) / 2
        sizes = _sizes(step, slopes - left)
        rates, least = np.fmin(np.fmax(sizes / previous, least), 1), np.array(_FAST)
        going = ~(sizes * rates <= tolerance) | unsettled[rows]
        if not np.count_nonzero(going):
            return Stretch(b, losses, steps)
        rows, rates, previous = rows[going], rates[going], sizes[going]
    count = int(rows[0])
    return Stretch(b[:count], losses[:count], steps * count // len(b))


def _sizes(steps: Floats, changes_of_slope: Floats) -> Floats:
    """Return the squared length of each step, as its Hessian measures it."""
    return np.abs(np.add.reduce(steps * changes_of_slope, axis=1))
