"""A costly smooth function at very many values, from polynomials that are checked against it to its last digits."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from npformula.core.arrays import Floats

_LOW_BITS = 45  # floats that agree in their other bits share a cell, so there are 128 cells to each power of two
_TOLERANCE = 2e-15  # relative
_SAMPLE_STEP = 16
_LEAST_SEEN = 2  # in the sample, for a cell to repay its ten values of the function
# Places in a cell, from 0 to 1: Chebyshev's, rounded so that they are exact floats in any cell; then the ends.
_NODES = np.round(512 * (1 - np.cos(np.pi * (np.arange(8) + 0.5) / 8))) / 1024
_PLACES = np.append(_NODES, [0.0, 1.0])


class PolynomialTable:
    """Stands in for an elementwise `function`, with a polynomial for each narrow cell that holds many of the `values`.

    A polynomial errs most at the ends of its cell. If it differs from the function there by more than rounding, as it
    does near a root, near a pole and far out in a tail, the function itself serves that cell.
    """

    def __init__(self, function: Callable[[Floats], Floats], values: Floats) -> None:
        self._function = function
        cells, seen = np.unique(_cells(values[::_SAMPLE_STEP]), return_counts=True)
        cells = cells[seen >= _LEAST_SEEN]
        start, end = (((cells + step) << _LOW_BITS).view(float) for step in (0, 1))
        heights = function((start + (end - start) * _PLACES[:, None]).ravel()).reshape(len(_PLACES), -1)
        # Only the changes within a cell go through the solution, so its rounding is far below the heights' own.
        level = heights[len(_NODES) // 2]
        powers = np.vander(_PLACES - 0.5, len(_NODES))
        coefficients = np.linalg.solve(powers[:-2], heights[:-2] - level)
        errors = np.abs(powers[-2:] @ coefficients - (heights[-2:] - level)).max(axis=0)
        least = np.abs(heights).min(axis=0)
        is_good = (errors <= _TOLERANCE * least) & (least > 1e-290) & (np.abs(start) > 1e-290)
        self._terms = np.insert(np.vstack([coefficients, level])[:, is_good], 0, np.nan, axis=1)
        self._columns = np.zeros(1 << (64 - _LOW_BITS), dtype=np.intp)  # negative floats count from the end
        self._columns[cells[is_good]] = np.arange(1, self._terms.shape[1])

    def __call__(self, values: Floats) -> Floats:
        columns = self._columns.take(_cells(values))
        offsets = (values.view(np.int64) & ((1 << _LOW_BITS) - 1)) * 2.0**-_LOW_BITS - 0.5
        found = self._terms[0].take(columns)
        for coefficients in self._terms[1:-1]:
            found *= offsets
            found += coefficients.take(columns)
        found += self._terms[-1].take(columns)
        if len(rest := np.flatnonzero(columns == 0)):
            found[rest] = self._function(values[rest])
        return found


def _cells(values: Floats) -> np.ndarray:
    return values.view(np.int64) >> _LOW_BITS
