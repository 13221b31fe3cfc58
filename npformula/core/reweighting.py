"""Many fits of one design at once, each under its own row weights, as folds and bootstrap samples need.

The design is `white`: in the orthonormal basis of the fit to all the rows, so that cross-products are well conditioned.
Weights are (fits, rows). A fit comes back as its coordinates in that basis, or as NaN if it needs a fresh start.
"""

from __future__ import annotations

import numpy as np

from npformula.core.arrays import Floats, one_blas_thread, row_blocks
from npformula.core.families import Family
from npformula.core.irls import Control
from npformula.core.least_squares import zero_aliased

_LEAST_PIVOT = 1e-3
_TINY_DEVIANCE = 1e-4  # below this R's rule would stop too soon, which a fit on its own knows


def least_squares_changes(white: Floats, residuals: Floats, weights: Floats) -> Floats:
    """Return how far each least-squares fit lies from the one that left `residuals`."""
    with one_blas_thread(weights.size):
        return _solve(_cross_products(white, weights), weights @ (white * residuals[:, None]))


def irls_changes(
    white: Floats,
    y: Floats,
    predictor: Floats,
    family: Family,
    weights: Floats,
    start: Floats,
    control: Control,
    held: tuple[Floats, Floats] | None = None,
) -> Floats:
    """Return how far each fit lies from `predictor`, taking R's steps from the linear predictor `start`.

    `held` has for each fit a projector, and a change with which its own must agree under that projector.
    """
    found = np.full((len(weights), white.shape[1]), np.nan)
    link, active, current = family.link, np.arange(len(weights)), start
    with np.errstate(all="ignore"), one_blas_thread(weights.size):
        mean = link.mean(current)
        before = (weights * family.unit_deviance(y, mean)).sum(axis=1)
        for step in range(control.maxit if link.admits(current) and family.admits(mean) else 0):
            slope = link.slope(current)
            working = weights * (slope * slope / family.variance(mean))
            pulls = (working * (current - predictor + (y - mean) / slope)) @ white
            products = _cross_products(white, working)
            changes = (
                _solve_held(products, pulls, held[0][active], held[1][active]) if held else _solve(products, pulls)
            )
            current = predictor + zero_aliased(changes) @ white.T
            mean = link.mean(current)
            if not (link.admits(current) and family.admits(mean)):
                break
            deviance = np.einsum("ij,ij->i", weights, family.unit_deviance(y, mean))
            is_sound = ~np.isnan(changes[:, 0]) & (deviance > _TINY_DEVIANCE)
            settled = is_sound & (np.abs(deviance - before) < control.epsilon * (deviance + 0.1))
            found[active[settled]] = changes[settled]
            # A step that raises the deviance has overshot, which a fit on its own knows how to mend.
            going = is_sound & ~settled & ((deviance < before) | (step == 0))
            if not going.any():
                break
            before = deviance[going]
            if not going.all():
                active, current, mean, weights = active[going], current[going], mean[going], weights[going]
    return found


def _solve_held(products: Floats, right: Floats, projectors: Floats, points: Floats) -> Floats:
    free = np.eye(right.shape[1]) - projectors
    rest = free @ (right[..., None] - products @ points[..., None])
    return points + _solve(free @ products @ free + projectors, rest[..., 0])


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
