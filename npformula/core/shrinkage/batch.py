"""The path of a small problem, at all its penalties at once.

On few columns the arithmetic costs less than the calls that ask for it, so here arrays have a row for each penalty.
Where that fails, as it does on dependent columns, a tracer stops short or raises LinAlgError.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import scipy

from npformula.core.arrays import Floats
from npformula.core.shrinkage.batch_derivatives import Derivatives
from npformula.core.shrinkage.batch_faces import MOST_ROUNDS, Faces, step_sizes
from npformula.core.shrinkage.losses import LogLinear, Loss
from npformula.core.shrinkage.quadratic import Penalty, Stretch

_SINGULAR = 1e-9  # the least eigenvalue of a correlation matrix
_GUESSING_STEPS = 8
_RELAXATION = 1.7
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
        faces = Faces(gram[None], penalty, lambdas[part], guesses[part])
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
    exact = Derivatives(z, loss, np.float64)
    quick = Derivatives(z, loss, np.float32) if weakest > _WELL_CONDITIONED else exact
    is_free = not penalty.lasso[0] + penalty.ridge[0] and (
        penalty.limits is None or np.isinf(penalty.limits[:, 0]).all()
    )
    has_log_intercept = bool(isinstance(loss, LogLinear) and is_free and (z[0] == 1).all())
    rounds = 1 if weakest > _NEARLY_APART else MOST_ROUNDS
    known = _solve_roughly(
        quick, Faces(np.empty((len(b), *hessian.shape)), penalty, knots, b), total, rounds, has_log_intercept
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
    model: Derivatives, faces: Faces, total_curvature: float, rounds: int, has_log_intercept: bool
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
        is_easy, b = step_sizes(ahead - b, slopes - left) < _ROUGH[min(step, 1)] * total_curvature, ahead
        if is_done := np.count_nonzero(is_easy) == len(b):
            break
    diagonals = hessians.diagonal(axis1=1, axis2=2)
    return np.concatenate([left + b * diagonals, diagonals], axis=1)[: None if is_done else is_easy.argmin()]


def _converge(
    quick: Derivatives,
    exact: Derivatives,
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
    faces = Faces(_interpolate(hessians, lambdas[knots], lambdas), penalty, lambdas, start)
    b, left, _ = faces.minimise(slopes + faces.times(start))
    previous, steps = step_sizes(b - start, slopes - left), len(b)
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
        sizes = step_sizes(step, slopes - left)
        rates, least = np.fmin(np.fmax(sizes / previous, least), 1), np.array(_FAST)
        going = ~(sizes * rates <= tolerance) | unsettled[rows]
        if not np.count_nonzero(going):
            return Stretch(b, losses, steps)
        rows, rates, previous = rows[going], rates[going], sizes[going]
    count = int(rows[0])
    return Stretch(b[:count], losses[:count], steps * count // len(b))
