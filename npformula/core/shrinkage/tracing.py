"""Following the solution down a falling sequence of penalties, on standardised columns.

Each tracer yields stretches of the path, and does no work beyond the last that is asked for.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from npformula.core.arrays import Floats
from npformula.core.grouped import DesignMatrix, GroupedMatrix, weighted_products
from npformula.core.shrinkage.batch import batch_newton, batch_quadratic
from npformula.core.shrinkage.factor_rows import FactorRows, largest_factor
from npformula.core.shrinkage.gliding import trace_gliding
from npformula.core.shrinkage.losses import Loss
from npformula.core.shrinkage.newton import trace_newton
from npformula.core.shrinkage.quadratic import (
    SLACK,
    Curvature,
    Factored,
    Gram,
    Penalty,
    Stretch,
    minimise,
    starting_signs,
)
from npformula.core.shrinkage.rows import rows_of
from npformula.core.sparse_columns import SparseColumns

NARROW = 100  # so few columns are not worth screening, unless there are many cells
MANY_CELLS = 500_000
_BORDERED_SHARE = 0.7  # beside a smaller factor, it is better to keep one Cholesky factor of all the columns
_SCREENED_STRETCH = 10
_BATCH_COLUMNS = 48
_SHORT_BATCH_COLUMNS, _TALL_BATCH_COLUMNS = 64, 42  # Newton's Hessians cost the square of these for each row
_MANY_ROWS = 6000
_FEW_ROWS = 1000
_BATCH_LAMBDAS = range(15, 500)


def trace_design(
    z: DesignMatrix, loss: Loss, penalty: Penalty, lambdas: Floats, start: Floats, tolerance: float
) -> Iterator[Stretch]:
    """Trace a loss of ``z @ b``, by whichever method suits it."""
    if isinstance(z, GroupedMatrix):
        return trace_grouped(z, loss, penalty, lambdas, start, tolerance)
    is_large = z.shape[1] > max(len(z), NARROW) or z.size > MANY_CELLS
    tracer = trace_screened if is_large and (penalty.lasso.any() or penalty.ridge.any()) else trace_rows
    return tracer(z.T, loss, penalty, lambdas, start, tolerance)


def trace_grouped(
    z: GroupedMatrix, loss: Loss, penalty: Penalty, lambdas: Floats, start: Floats, tolerance: float
) -> Iterator[Stretch]:
    """Trace a loss of ``z @ b`` without spreading a large factor into its columns."""
    if (factor := largest_factor(z)) is None:
        yield from trace_design(z[:], loss, penalty, lambdas, start, tolerance)
        return
    rows = FactorRows(z, factor, loss)
    order, back = rows.order, np.argsort(rows.order)
    penalty, start = penalty.take(order), start[order]
    if loss.is_quadratic:
        at_zero, _, linear = rows.evaluate(np.zeros(len(start)))
        if len(factor.positions) > _BORDERED_SHARE * len(start):
            found = trace_quadratic(rows.hessian(rows.loss.weights), linear, at_zero, penalty, lambdas, start)
        else:
            gram = weighted_products(z, loss.weights).take(order, 0).take(order, 1)
            found = trace_gram(gram, linear, at_zero, penalty, lambdas, start)
    else:
        found = trace_newton(rows, penalty, lambdas, start, tolerance)
    for points, losses, solves in found:
        yield Stretch(points.take(back, axis=1), losses, solves)


def trace_quadratic(
    curvature: Curvature, linear: Floats, at_zero: float, penalty: Penalty, lambdas: Floats, start: Floats
) -> Iterator[Stretch]:
    """Trace the loss ``at_zero - linear @ b + b @ H @ b / 2``.

    The tangent at each solution predicts the next face. For the lasso it is exact until the face changes.
    """
    is_straight = not penalty.ridge.any() and penalty.limits is None
    b, signs, done = start, starting_signs(start, penalty), 0
    while done < len(lambdas):
        lambda_ = lambdas[done]
        found = minimise(curvature, linear, penalty, lambda_, b, signs)
        b, signs, free = found.coefficients, found.signs, found.free
        tangent = np.zeros(len(b))
        tangent[free] = found.solve((signs * penalty.lasso + b * penalty.ridge)[free])
        ahead = lambdas[done : done + (2 + 2000 // len(b) if is_straight else 2), None]
        points = b + (lambda_ - ahead) * tangent
        slopes = found.slope - (lambda_ - ahead) * curvature.times(tangent)
        changes = np.where(signs, points * (signs * penalty.lasso) < 0, np.abs(slopes) > ahead * penalty.lasso)
        changes[0] = False
        count = (int(changes.argmax()) // len(b) or len(ahead)) if is_straight else 1
        yield Stretch(points[:count], at_zero - (points[:count] * (linear + slopes[:count])).sum(1) / 2, found.solves)
        done, b = done + count, points[count - 1]
        if count < len(ahead) and penalty.limits is None:
            signs = np.where(changes[count], np.where(signs, 0.0, np.sign(slopes[count])), signs)
            b = np.where(signs, b, 0.0)


def trace_ridge(gram: Floats, linear: Floats, at_zero: float, ridge: Floats, lambdas: Floats) -> Iterator[Stretch]:
    """Trace a quadratic whose every coefficient has a ridge penalty and no other, by one eigendecomposition."""
    spread = 1 / np.sqrt(ridge)
    values, vectors = np.linalg.eigh(gram * spread * spread[:, None])
    kept = values > 1e-14 * values[-1]
    values, vectors = values[kept], vectors[:, kept] * spread[:, None]
    effects = linear @ vectors
    rotated = effects / (values + lambdas[:, None])
    yield Stretch(rotated @ vectors.T, at_zero - rotated @ effects + rotated**2 @ values / 2, 1)


def trace_rows(
    z: Floats, loss: Loss, penalty: Penalty, lambdas: Floats, start: Floats, tolerance: float
) -> Iterator[Stretch]:
    """Trace a loss of ``b @ z``, for `z` (p, n), on all its columns."""
    if not loss.is_quadratic:

        def safely(lambdas: Floats, start: Floats) -> Iterator[Stretch]:
            return trace_newton(rows_of(z, loss), penalty, lambdas, start, tolerance)

        can_glide = (
            penalty.limits is None and penalty.lasso.any() and len(lambdas) > 1 and z.shape[1] < max(len(z), _FEW_ROWS)
        )
        in_turn = partial(trace_gliding, z, loss, penalty, tolerance=tolerance, safely=safely) if can_glide else safely

        if not _suits_batch(penalty, lambdas, loss):
            return in_turn(lambdas, start)
        return _finish(batch_newton(z, loss, penalty, lambdas, start, tolerance), in_turn, lambdas, start)
    zero = np.zeros(z.shape[1])
    linear, at_zero = z @ loss.residuals(zero), loss.evaluate(zero)[0].item()
    if len(z) > 4 * z.shape[1]:
        return trace_quadratic(Factored(z, loss.weights), linear, at_zero, penalty, lambdas, start)
    root = z * np.sqrt(loss.weights)
    return trace_gram(root @ root.T, linear, at_zero, penalty, lambdas, start)


def trace_gram(
    gram: Floats, linear: Floats, at_zero: float, penalty: Penalty, lambdas: Floats, start: Floats
) -> Iterator[Stretch]:
    """Trace a quadratic whose matrix is known."""
    # Eigenvalues are accurate only beside the largest, so columns of very different sizes are left to Cholesky.
    if is_ridge(penalty) and penalty.ridge.all() and np.ptp(np.log10(gram.diagonal() / penalty.ridge)) < 6:
        return trace_ridge(gram, linear, at_zero, penalty.ridge, lambdas)
    in_turn = partial(trace_quadratic, Gram(gram), linear, at_zero, penalty)
    if not _suits_batch(penalty, lambdas):
        return in_turn(lambdas, start)
    return _finish(batch_quadratic(gram, linear, at_zero, penalty, lambdas), in_turn, lambdas, start)


def trace_screened(
    z: Floats, loss: Loss, penalty: Penalty, lambdas: Floats, start: Floats, tolerance: float
) -> Iterator[Stretch]:
    """Trace a few penalties at a time on the likeliest columns, keeping the solutions that the others confirm.

    With more rows than columns, this pays only until about half of the columns are in.
    """
    is_tall = len(z) <= z.shape[1]
    if _suits_batch(penalty, lambdas, loss):
        yield from trace_rows(z, loss, penalty, lambdas, start, tolerance)
        return
    if is_ridge(penalty) and np.count_nonzero(penalty.ridge) > z.shape[1]:
        yield from _trace_row_space(z, loss, penalty, lambdas, start, tolerance)
        return
    b, done, solves, sparse = start, 0, 0, SparseColumns.of(z.T)
    slope = z @ loss.residuals(b @ z)
    slack, needed = SLACK * np.abs(slope).max(), penalty.lasso == 0
    while done < len(lambdas):
        held = needed | (b != 0)
        urgency = np.where(held, np.inf, penalty.gains(b, slope, lambdas[done]) / np.where(held, 1, penalty.lasso))
        count = min(len(z), int(1.5 * np.count_nonzero(held)) + (8 if is_tall else 60))
        if is_tall and count > 0.6 * len(z):
            yield from trace_rows(z, loss, penalty, lambdas[done:], b, tolerance)
            return
        columns = np.sort(np.argpartition(-urgency, count - 1)[:count])
        ahead, narrow = lambdas[done : done + _SCREENED_STRETCH], z[columns]
        found = list(trace_rows(narrow, loss, penalty.take(columns), ahead, b[columns], tolerance))
        solved = np.concatenate([part.coefficients for part in found])
        points = np.zeros((len(ahead), len(z)))
        points[:, columns] = solved
        if sparse is None:
            slopes = loss.residuals(solved.dot(narrow)).dot(z.T)
        else:
            slopes = sparse.totals(loss.residuals(sparse.times(points.T).T))
        # Few columns come near the last penalty's threshold, and only those need a closer look.
        near = np.maximum(slopes.max(axis=0), -slopes.min(axis=0)) > ahead[-1] * penalty.lasso
        near[columns] = False
        gains = penalty.take(near.nonzero()[0]).gains(points[:, near], slopes[:, near], ahead[:, None])
        missed = (gains > slack).any(axis=1)
        count = int(missed.argmax()) if missed.any() else len(ahead)
        solves += sum(part.solves for part in found)
        if count:
            yield Stretch(points[:count], np.concatenate([part.losses for part in found])[:count], solves)
            done, solves, needed = done + count, 0, penalty.lasso == 0
        else:
            needed = held  # a column that has once been in stays on the list, or two might take turns for ever
        resume = min(count, len(ahead) - 1)
        b, slope = points[resume], slopes[resume]


def is_ridge(penalty: Penalty) -> bool:
    return penalty.limits is None and not penalty.lasso.any()


def _suits_batch(penalty: Penalty, lambdas: Floats, loss: Loss | None = None) -> bool:
    most = _BATCH_COLUMNS
    if loss is not None and not loss.is_quadratic:
        most = _SHORT_BATCH_COLUMNS if len(loss.y) < _MANY_ROWS else _TALL_BATCH_COLUMNS
    return len(penalty.lasso) <= most and len(lambdas) in _BATCH_LAMBDAS


def _finish(
    batch: Iterator[Stretch], in_turn: Callable[[Floats, Floats], Iterator[Stretch]], lambdas: Floats, start: Floats
) -> Iterator[Stretch]:
    """Yield what `batch` manages, and take the other penalties in turn."""
    while len(lambdas):
        try:
            with np.errstate(all="ignore"):
                stretch = next(batch)
        except (StopIteration, np.linalg.LinAlgError):
            yield from in_turn(lambdas, start)
            return
        if len(stretch.losses):
            yield stretch
            lambdas, start = lambdas[len(stretch.losses) :], stretch.coefficients[-1]


def _trace_row_space(
    z: Floats, loss: Loss, penalty: Penalty, lambdas: Floats, start: Floats, tolerance: float
) -> Iterator[Stretch]:
    """Trace a wide ridge in the span of the rows, where its penalised coefficients lie."""
    bare, shrunk = np.flatnonzero(penalty.ridge == 0), np.flatnonzero(penalty.ridge)
    spread = 1 / np.sqrt(penalty.ridge[shrunk, None])
    scaled = z[shrunk] * spread
    values, vectors = np.linalg.eigh(scaled.T @ scaled)
    kept = values > 1e-14 * values[-1]
    lengths, vectors = np.sqrt(values[kept]), vectors[:, kept]
    narrow = np.vstack([z[bare], (vectors * lengths).T])
    ridge = np.repeat([0.0, 1.0], [len(bare), len(lengths)])
    begin = np.concatenate([start[bare], np.zeros(len(lengths))])
    found = list(trace_rows(narrow, loss, Penalty(0 * ridge, ridge, None), lambdas, begin, tolerance))
    solved = np.concatenate([part.coefficients for part in found])
    points = np.empty((len(solved), len(z)))
    points[:, bare] = solved[:, : len(bare)]
    points[:, shrunk] = solved[:, len(bare) :] / lengths @ vectors.T @ scaled.T * spread.T
    yield Stretch(points, np.concatenate([part.losses for part in found]), sum(part.solves for part in found))
