"""The gradients and Hessians of a loss at many points at once."""

from __future__ import annotations

from functools import cache, partial
from operator import iadd
from typing import Any

import numpy as np

from npformula.core.arrays import Floats, Integers, map_threads
from npformula.core.shrinkage.losses import Loss
from npformula.core.shrinkage.rows import runs_of

_RUN_ROWS = 2048
_RUN_CELLS = 50_000
_THREADED_RUNS = 4


class Derivatives:
    """Of a loss of ``b @ z``, at each row of b, summed over runs of rows that stay in cache."""

    def __init__(self, z: Floats, loss: Loss, precision: type[np.floating[Any]]) -> None:
        self._precision, self._size = precision, len(z)
        self._runs = runs_of(
            z.astype(precision, copy=False), loss.in_precision(precision), min(_RUN_ROWS, _RUN_CELLS // len(z))
        )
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
