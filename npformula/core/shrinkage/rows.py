"""Passes over the data for a loss of ``b @ z``, with `z` (p, n): its value, its slope and its Hessian."""

from __future__ import annotations

from typing import Protocol

import numpy as np

from npformula.core.arrays import Floats, cross_products, map_threads
from npformula.core.shrinkage.losses import Loss
from npformula.core.shrinkage.quadratic import Curvature, Factored, Gram
from npformula.core.sparse_columns import SparseColumns

_CHEAP_HESSIAN = 2_000_000  # multiplications
_RUN_CELLS = 250_000  # a run of rows this large is still in cache for its second product
_THREADED_RUNS = 32


class Rows(Protocol):
    loss: Loss
    has_cheap_hessian: bool

    def evaluate(self, b: Floats) -> tuple[float, Floats, Floats]: ...

    def hessian(self, curvatures: Floats) -> Curvature: ...


def rows_of(z: Floats, loss: Loss) -> Rows:
    """Hold `z` as suits it."""
    columns = SparseColumns.of(z.T)
    return DenseRows(z, loss) if columns is None else SparseRows(columns, loss)


def runs_of(z: Floats, loss: Loss, length: int) -> list[tuple[Floats, Loss]]:
    """Cut the rows of the data into runs, each with its share of the loss."""
    runs = (slice(start, start + length) for start in range(0, z.shape[1], length))
    return [(np.ascontiguousarray(z[:, rows]), loss.take(rows)) for rows in runs]


class DenseRows:
    def __init__(self, z: Floats, loss: Loss) -> None:
        self.z, self.loss = z, loss
        self.has_cheap_hessian = len(z) > z.shape[1] or len(z) * z.size < _CHEAP_HESSIAN
        self._runs = runs_of(z, loss, max(_RUN_CELLS // len(z), 8 * len(z)))

    def evaluate(self, b: Floats) -> tuple[float, Floats, Floats]:
        """Return the loss, the means, and minus the gradient."""

        def of_run(run: tuple[Floats, Loss]) -> tuple[float, Floats, Floats]:
            z, loss = run
            # Unlike `@`, `dot` lets other threads run however small the product is.
            value, mean = loss.evaluate(b.dot(z))
            return float(value), mean, z.dot(loss.weights * (loss.y - mean))

        if len(self._runs) == 1:
            return of_run(self._runs[0])
        by_run = map_threads(of_run, self._runs, threaded=len(self._runs) >= _THREADED_RUNS)
        values, means, slopes = zip(*by_run, strict=True)
        return sum(values), np.concatenate(means), np.sum(slopes, axis=0)

    def hessian(self, curvatures: Floats) -> Curvature:
        """Return the Hessian, given each row's second derivative."""
        if len(self.z) > len(curvatures):
            return Factored(self.z, curvatures)
        z, roots = self.z, np.sqrt(curvatures)
        if self.has_cheap_hessian:
            root = z * roots
            return Gram(root.dot(root.T))
        return Gram(cross_products(z.T, np.zeros(len(z)), roots, np.empty((len(roots), 0))))


class SparseRows:
    """As `DenseRows`, for sparse columns."""

    has_cheap_hessian = True

    def __init__(self, columns: SparseColumns, loss: Loss) -> None:
        self._columns, self.loss = columns, loss

    def evaluate(self, b: Floats) -> tuple[float, Floats, Floats]:
        value, mean = self.loss.evaluate(self._columns.times(b))
        return float(value), mean, self._columns.totals(self.loss.weights * (self.loss.y - mean))

    def hessian(self, curvatures: Floats) -> Curvature:
        return Gram(self._columns.products(curvatures))
