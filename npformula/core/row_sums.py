"""Likelihoods that are sums over the rows of a design, and their maximisation in an orthonormal basis of it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from npformula.conditions import FitError
from npformula.core.arrays import Booleans, Floats, map_chunks, row_blocks, take_rows
from npformula.core.grouped import DesignMatrix, GroupedMatrix, keep_rows, stored_width
from npformula.core.newton import Evaluation, Minimum, newton, rounding_of

Sum = TypeVar("Sum", bound="RowSum")

# A pilot of this many rows for each parameter, and at least so many rows, has the Hessian to about a tenth.
_PILOT_ROWS_EACH, _PILOT_ROWS = 60, 2000
# A few hundredths of the usual curvature in an orthonormal basis: it holds what the pilot's rows leave loose.
_PILOT_RIDGE = 0.004
_MANY_PARAMETERS = 80  # with more, one Hessian costs as much as the steps that do without it
_MOST_SETBACKS = 8
_BLOCK_WIDTH = 4  # blocks are as long as if their rows were so narrow, since the arithmetic is on a few vectors


@dataclass(frozen=True)
class RowSum:
    """Minus a log-likelihood. A subclass adds arrays that have a row for each of the design's, and `evaluate`."""

    x: DesignMatrix

    def evaluate(self, point: Floats, curved: bool) -> Evaluation:
        """Return the sum over all the rows at once."""
        raise NotImplementedError

    def __call__(self, point: Floats, curved: bool = True) -> Evaluation:
        rows, width = len(self.x), max(stored_width(self.x), point.size // max(self.x.shape[1], 1))
        # With groups a Hessian costs its own size however few the rows, so blocks of them would only repeat that.
        if rows * width < 100_000 or (curved and isinstance(self.x, GroupedMatrix)):
            return self.evaluate(point, curved)

        def of_chunk(chunk: slice) -> Evaluation:
            blocks = row_blocks(chunk.stop, max(_BLOCK_WIDTH, point.size * curved // 4), chunk.start)
            return _total(self.on_rows(block).evaluate(point, curved) for block in blocks)

        return _total(map_chunks(of_chunk, rows, width))

    def on_rows(self: Sum, rows: slice | Booleans) -> Sum:
        """Return the sum over some of the rows."""
        parts: dict[str, Any] = {
            name: take_rows(part, rows) for name, part in vars(self).items() if isinstance(part, np.ndarray)
        }
        return replace(self, **parts if "x" in parts else parts | {"x": keep_rows(self.x, rows)})


def _total(parts: Any) -> Evaluation:
    value, gradient, hessian = 0.0, 0.0, 0.0
    for part in parts:
        value, gradient, hessian = value + part.value, gradient + part.gradient, hessian + part.hessian
    return Evaluation(value, np.asarray(gradient), np.asarray(hessian))


@dataclass(frozen=True)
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

    def minimum(self, start: Floats, *, warm: bool, maxit: int) -> Minimum:
        """Minimise by Newton's method, having first come as near as can be done without Hessians, which cost most."""
        stride = len(self.objective.x) // max(_PILOT_ROWS, _PILOT_ROWS_EACH * len(start))
        if stride < 3 or isinstance(self.objective.x, GroupedMatrix):
            stride = 1
        if maxit and len(start) > (0 if stride > 1 else _MANY_PARAMETERS):
            # Whatever goes wrong here, Newton's method is left to mend.
            with np.errstate(all="ignore"):
                start = self._approach(start, stride, warm)
        return newton(self, start, maxit=maxit)

    def _approach(self, start: Floats, stride: int, warm: bool) -> Floats:
        """Take BFGS steps. A pilot on every `stride`-th row gives the first metric and, unless `warm`, the start."""
        # A prime stride is the least likely to fall in step with a pattern in the rows.
        stride = next(k for k in range(stride, 0, -1) if all(k % d for d in range(2, math.isqrt(k) + 1)))
        few, ridge = self, _PILOT_RIDGE / stride
        if stride > 1:
            few = replace(self, objective=self.objective.on_rows(np.arange(len(self.objective.x)) % stride == 0))

        def held(point: Floats, curved: bool) -> Evaluation:
            here, away = few(point, True), point - start
            here.hessian[np.diag_indices(len(start))] += ridge
            return Evaluation(here.value + ridge / 2 * float(away @ away), here.gradient + ridge * away, here.hessian)

        try:
            pilot = newton(held, start, tolerance=0.1, maxit=0 if warm or stride == 1 else 8)
        except FitError:
            return start
        point, root = pilot.point, pilot.inverse_root / math.sqrt(stride)
        history: list[tuple[Floats, Floats]] = []
        here, last_fall, setbacks = self(point, False), math.inf, 0
        if not math.isfinite(here.value):
            return start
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
