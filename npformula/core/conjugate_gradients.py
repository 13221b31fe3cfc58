"""Least squares on a wide design whose basis is known under similar weights, with no new cross-products."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from npformula.core.arrays import Floats, map_chunks, row_blocks
from npformula.core.least_squares import Basis

_COLUMNS_A_STEP = 16  # cross-products cost as much as one step for every so many columns
_LEAST_COLUMNS, _LEAST_CELLS = 100, 500_000
_TOLERANCE = 1e-4  # of the solution's length; IRLS's next step, which starts from it, removes the rest


def is_worth_trying(x: Floats, basis: Basis) -> bool:
    """Whether `coefficients_by` can be both accurate and quicker than cross-products."""
    return x.shape[1] >= _LEAST_COLUMNS and x.size >= _LEAST_CELLS and basis.is_well_conditioned


def coefficients_by(basis: Basis, x: Floats, y: Floats, weights: Floats, least_fall: float) -> Floats | None:
    """Return the least-squares coefficients, zero where aliased, by conjugate gradients in `basis`.

    Give up if they would take longer than cross-products, or lower the sum of squares by less than about `least_fall`.
    """
    root, most = basis.root, x.shape[1] // _COLUMNS_A_STEP
    rest = direction = _weighted_sums(x, weights, lambda rows: y[rows]) @ root
    point, first = np.zeros(basis.rank), float(rest @ rest)
    size = first
    for count in range(1, most + 1):
        if not least_fall < first or not size < 10 * first * _TOLERANCE ** (2 * (count - 1) / most):
            break
        image = _times_products(x, weights, root @ direction) @ root
        length = size / (direction @ image)
        point, rest = point + length * direction, rest - length * image
        size, before = float(rest @ rest), size
        if size < _TOLERANCE**2 * first:
            return root @ point
        direction = rest + size / before * direction
    return None


def _times_products(x: Floats, weights: Floats, coefficients: Floats) -> Floats:
    """Return X'WX times `coefficients`, reading each block from memory once."""
    return _weighted_sums(x, weights, lambda rows: x[rows] @ coefficients)


def _weighted_sums(x: Floats, weights: Floats, y: Callable[[slice], Floats]) -> Floats:
    """Return X'Wy, for a `y` that is given block by block."""

    def of_chunk(chunk: slice) -> Floats:
        sums = np.zeros(x.shape[1])
        for rows in row_blocks(chunk.stop, x.shape[1], chunk.start):
            sums += (weights[rows] * y(rows)) @ x[rows]
        return sums

    return np.sum(map_chunks(of_chunk, *x.shape), axis=0)
