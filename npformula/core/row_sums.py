"""Likelihoods that are sums over the rows of a design, and their maximisation in an orthonormal basis of it."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from npformula.conditions import FitError
from npformula.core.arrays import Booleans, Floats, Integers, map_chunks, row_blocks, take_rows
from npformula.core.grouped import DesignMatrix, GroupedMatrix, keep_columns, keep_rows, stored_width
from npformula.core.least_squares import Basis
from npformula.core.newton import Evaluation, Minimum, inverse_root, newton, rounding_of

Sum = TypeVar("Sum", bound="RowSum")

# A pilot of this many rows for each parameter, and at least so many rows, has the Hessian to about a tenth.
_PILOT_ROWS_EACH, _PILOT_ROWS = 60, 2000
# A few hundredths of the usual curvature in an orthonormal basis: it holds what the pilot's rows leave loose.
_PILOT_RIDGE = 0.004
_MANY_PARAMETERS = 80  # with more, one Hessian costs as much as the steps that do without it
_MOST_SETBACKS = 8
_FEW_ROWS = 2000
_BLOCK_WIDTH = 4  # most of the arithmetic is on a few vectors at a time, so blocks can be long


@dataclass(frozen=True, repr=False, eq=False)
class RowSum:
    """Minus a log-likelihood. A subclass adds arrays that have a row for each of the design's, and `evaluate`."""

    x: DesignMatrix

    def evaluate(self, point: Floats, curved: bool) -> Evaluation:
        """Return the sum over all the rows at once."""
        raise NotImplementedError

    def __call__(self, point: Floats, curved: bool = True) -> Evaluation:
        rows, width = len(self.x), stored_width(self.x)
        # With groups a Hessian costs its own size however few the rows, so blocks of them would only repeat that.
        if rows < _FEW_ROWS or (curved and isinstance(self.x, GroupedMatrix)):
            return self.evaluate(point, curved)

        def of_chunk(chunk: slice) -> Evaluation:
            blocks = row_blocks(chunk.stop, max(_BLOCK_WIDTH, point.size * curved // 4), chunk.start)
            return _total(self.on_rows(block).evaluate(point, curved) for block in blocks)

        return _total(map_chunks(of_chunk, rows, width))

    def on_columns(self: Sum, positions: Integers) -> Sum:
        """Return the sum for a design of only some of the columns."""
        return replace(self, x=keep_columns(self.x, positions))

    def on_rows(self: Sum, rows: slice | Booleans | Integers) -> Sum:
        """Return the sum over some of the rows."""
        parts: dict[str, Any] = {
            name: take_rows(part, rows)
            for name, part in vars(self).items()
            if name != "x" and isinstance(part, np.ndarray)
        }
        return replace(self, x=keep_rows(self.x, rows), **parts)


def _total(parts: Iterable[Evaluation]) -> Evaluation:
    def add(one: Evaluation, other: Evaluation) -> Evaluation:
        return Evaluation(one.value + other.value, one.gradient + other.gradient, one.hessian + other.hessian)

    return functools.reduce(add, parts)


@dataclass(frozen=True, repr=False, eq=False)
class NewtonEstimate:
    """Where the minimisation of a `RowSum` stopped."""

    coefficients: Floats  # NaN where aliased
    basis: Basis
    minimum: Minimum  # in the coordinates of `basis`

    @property
    def deviance(self) -> float:
        return 2 * self.minimum.value

    @property
    def converged(self) -> bool:
        return self.minimum.converged

    @property
    def rank(self) -> int:
        return self.minimum.point.size

    @property
    def next_step(self) -> Floats:
        """What another iteration would add to the coefficients of the design's columns."""
        return self._by_column(self.minimum.next_step)

    def _by_column(self, move: Floats) -> Floats:
        """Take a move in the coordinates of `minimum` to the columns' coefficients, with a column for each equation."""
        raise NotImplementedError


@dataclass(frozen=True, repr=False, eq=False)
class Transformed:
    """A sum over rows, as a function of coordinates that `transform` takes to each equation's parameters."""

    objective: RowSum
    transform: Floats
    equations: int = 1

    def __call__(self, point: Floats, curved: bool = True) -> Evaluation:
        (columns, rank), count = self.transform.shape, self.equations
        here = self.objective((point.reshape(count, rank) @ self.transform.T).ravel(), curved)
        hessian = here.hessian
        if curved:
            half = hessian.reshape(count * count * columns, columns) @ self.transform
            hessian = (self.transform.T @ half.reshape(count, columns, point.size)).reshape(point.size, point.size)
        return Evaluation(here.value, (here.gradient.reshape(count, columns) @ self.transform).ravel(), hessian)

    def minimum(self, start: Floats, *, warm: bool, maxit: int, curvature: Floats | None = None) -> Minimum:
        """Minimise by Newton's method, having first come as near as can be done without Hessians, which cost most.

        `curvature`, with a row and a column for each equation, says that the Hessian at `start` is about its Kronecker
        product with the identity.
        """
        stride = len(self.objective.x) // max(_PILOT_ROWS, _PILOT_ROWS_EACH * len(start))
        if stride < 3 or isinstance(self.objective.x, GroupedMatrix):
            stride = 1
        is_large, (columns, rank) = len(start) > _MANY_PARAMETERS, self.transform.shape
        if maxit and start.size and (is_large or stride > 1):
            # Whatever goes wrong here, Newton's method is left to mend.
            with np.errstate(all="ignore"), contextlib.suppress(FitError):
                if stride == 1 and curvature is not None:
                    start = self._approach(start, np.asarray(np.kron(inverse_root(curvature), np.eye(rank))), start)
                else:
                    start = self._approach(*self._pilot(start, stride, 0 if warm or stride == 1 else 8), start)
        if not (is_large and columns == rank):
            return newton(self, start, maxit=maxit)
        # Newton's steps are the same in any coordinates, so large Hessians need not be transformed.
        found = newton(self.objective, self._times(self.transform, start), maxit=maxit)
        back: Any = np.linalg.inv(self.transform)
        point, root, step = (self._times(back, part) for part in (found.point, found.inverse_root, found.next_step))
        return replace(found, point=point, inverse_root=root, next_step=step)

    def _times(self, matrix: Floats, values: Floats) -> Floats:
        """Multiply each equation's rows of `values` by a square `matrix`."""
        return (matrix @ values.reshape(self.equations, len(matrix), -1)).reshape(values.shape)

    def _pilot(self, start: Floats, stride: int, steps: int) -> tuple[Floats, Floats]:
        """Take Newton's steps on every `stride`-th row; return the point, and a root of the whole's inverse Hessian."""
        # A prime stride is the least likely to fall in step with a pattern in the rows.
        stride = next(k for k in range(stride, 0, -1) if all(k % d for d in range(2, math.isqrt(k) + 1)))
        few, ridge = self, _PILOT_RIDGE / stride
        if stride > 1:
            few = replace(self, objective=self.objective.on_rows(np.arange(0, len(self.objective.x), stride)))

        def held(point: Floats, curved: bool) -> Evaluation:
            here, away = few(point, True), point - start
            here.hessian[np.diag_indices(len(start))] += ridge
            return Evaluation(here.value + ridge / 2 * float(away @ away), here.gradient + ridge * away, here.hessian)

        pilot = newton(held, start, tolerance=0.1, maxit=steps)
        return pilot.point, pilot.inverse_root / math.sqrt(stride)

    def _approach(self, point: Floats, root: Floats, fallback: Floats) -> Floats:
        """Take BFGS steps from `point`, with ``root @ root.T`` for the first inverse Hessian, while they gain well."""
        history: list[tuple[Floats, Floats]] = []
        here, last_fall, setbacks = self(point, False), math.inf, 0
        if not math.isfinite(here.value):
            return fallback
        while setbacks < _MOST_SETBACKS:
            step = -_times_inverse(root, history, here.gradient)
            fall = -0.5 * float(step @ here.gradient)
            if not fall > 1e-17:
                break
            there = self(point + step, False)
            if step @ (change := there.gradient - here.gradient) > 0:
                history.append((step, change))
            is_lower = there.value <= here.value + rounding_of(here.value)
            setbacks, last_fall = setbacks + (not is_lower or fall > 0.5 * last_fall), fall
            if is_lower:
                point, here = point + step, there
        return point


def _times_inverse(root: Floats, history: list[tuple[Floats, Floats]], gradient: Floats) -> Floats:
    """Multiply by BFGS's inverse Hessian: ``root @ root.T``, updated for each step and its change in the gradient."""
    shares = []
    for step, change in reversed(history):
        shares.append(step @ gradient / (step @ change))
        gradient = gradient - shares[-1] * change
    image = root @ (gradient @ root)
    for step, change in history:
        image += (shares.pop() - change @ image / (step @ change)) * step
    return image
