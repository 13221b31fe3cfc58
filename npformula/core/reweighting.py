"""Many fits of one design at once, each under its own row weights, as folds and bootstrap samples need.

The design is `white`: in the orthonormal basis of the fit to all the rows, so that cross-products are well conditioned.
Weights are (fits, rows). A fit comes back as its coordinates in that basis, or as NaN if it needs a fresh start.
"""

from __future__ import annotations

import numpy as np

from npformula.core.arrays import Floats, one_blas_thread, row_blocks
from npformula.core.links import Link

_LEAST_PIVOT = 1e-3
_LAST_STEP = 1e-5  # on the linear predictor; Newton's method then stands within about the square of it
_MOST_STEPS = 10


def least_squares_changes(white: Floats, residuals: Floats, weights: Floats) -> Floats:
    """Return how far each least-squares fit lies from the one that left `residuals`."""
    with one_blas_thread(weights.size):
        return _solve(_cross_products(white, weights), weights @ (white * residuals[:, None]))


def newton_changes(white: Floats, y: Floats, predictor: Floats, link: Link, weights: Floats) -> Floats:
    """Return how far each maximum of the likelihood lies from `predictor`, for a canonical `link`."""
    found = np.full((len(weights), white.shape[1]), np.nan)
    changes, active, current = np.zeros(found.shape), np.arange(len(weights)), predictor
    with np.errstate(all="ignore"), one_blas_thread(weights.size):
        for _ in range(_MOST_STEPS):
            mean, slope = (part(current.ravel()).reshape(current.shape) for part in (link.mean, link.slope))
            steps = _solve(_cross_products(white, weights * slope), (weights * (y - mean)) @ white)
            moves = steps @ white.T
            changes, current = changes + steps, current + moves
            sizes = np.maximum(moves.max(axis=1), -moves.min(axis=1))
            found[active[sizes <= _LAST_STEP]] = changes[sizes <= _LAST_STEP]
            going = sizes > _LAST_STEP
            if not going.any():
                break
            if not going.all():
                active, changes, current, weights = active[going], changes[going], current[going], weights[going]
    return found


def _cross_products(white: Floats, weights: Floats) -> Floats:
    """Return X'WX for each row of `weights`."""
    count, width = len(weights), white.shape[1]
    products = np.zeros((count, width, width))
    if count < width:
        for rows in row_blocks(*white.shape):
            for product, roots in zip(products, np.sqrt(weights[:, rows]), strict=True):
                block = white[rows].T * roots
                product += block @ block.T
        return products
    first, second = np.triu_indices(width)
    size = max(200_000 // len(first), 64)
    parts = (slice(start, start + size) for start in range(0, len(white), size))
    upper = sum(weights[:, rows] @ (white[rows].T[first] * white[rows].T[second]).T for rows in parts)
    products[:, first, second] = products[:, second, first] = upper
    return products


def _solve(products: Floats, right: Floats) -> Floats:
    identity, sizes = np.eye(right.shape[1]), np.einsum("ijj->i", products)
    usable = np.isfinite(sizes) & (sizes > 0)
    scales = np.where(usable, sizes / len(identity), 1.0)
    products = np.where(usable[:, None, None], products / scales[:, None, None], identity)
    # The small ridge lets a singular matrix through, to be known by its pivots.
    pivots = np.einsum("ijj->ij", np.linalg.cholesky(products + 1e-10 * identity))
    usable &= pivots.min(axis=1) > _LEAST_PIVOT
    products[~usable] = identity
    solutions = np.linalg.solve(products, (right / scales[:, None])[..., None])[..., 0]
    return np.where(usable[:, None], solutions, np.nan)
