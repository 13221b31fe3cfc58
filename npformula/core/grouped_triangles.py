"""The triangle of a design with groups, from cross-products alone: reflections would need its columns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from npformula.core.arrays import Floats, solve_upper
from npformula.core.grouped import DesignMatrix, GroupedMatrix, column_products, shifted, weighted_products
from npformula.core.triangles import (
    CROSS_PRODUCT_CONDITION,
    ROUNDING,
    Triangle,
    by_cholesky,
    by_reflections,
    drop_aliased,
    is_clear_of_rounding,
    with_inverse,
)

# Here cross-products may lose more digits than for an array, and the solution is then refined.
GROUPED_CONDITION = 1e7
_CELL_ROUNDING = 30 * ROUNDING  # sums over the cells' rows add to the rounding in the data


def by_groups(x: GroupedMatrix, shift: Floats, weights: Floats | None, y: Floats) -> tuple[Triangle, Floats] | None:
    """Return the triangle of ``x - shift`` and `y` in its basis, or None if cross-products cannot be trusted."""
    z = shifted(x, shift)
    with np.errstate(all="ignore"):
        found = by_cholesky(weighted_products(z, weights))
    # A column that is constant but for rounding looks independent once it has been shifted.
    if found and found.inflation < GROUPED_CONDITION and is_clear_of_rounding(found, shift):
        return found, _coordinates(z, found, weights, y, refined=found.inflation > CROSS_PRODUCT_CONDITION)
    if (cells := in_cells(x, shift, weights)) is None:
        return None
    effects = _coordinates(cells.z, cells.found, weights, y, refined=True)
    return drop_aliased(by_reflections([np.hstack([cells.columns, effects])]), shift, _CELL_ROUNDING)


@dataclass(frozen=True, repr=False, eq=False)
class Cells:
    """A design as `GroupedMatrix.by_cells` recodes it."""

    z: GroupedMatrix
    found: Triangle  # of independent columns of z, in no particular order
    columns: Floats  # the design's own, in that basis


def in_cells(x: GroupedMatrix, shift: Floats, weights: Floats | None) -> Cells | None:
    """Return ``x - shift`` in an orthonormal basis of its cells, or None if they too are ill conditioned."""
    z, back = x.by_cells(shift)
    with np.errstate(all="ignore"):
        products = weighted_products(z, weights)
    lengths = np.sqrt(products.diagonal())
    if not (np.isfinite(products).all() and lengths.any()):
        return None
    lengths[lengths == 0] = 1.0
    balanced = products / lengths / lengths[:, None]
    factor, order, rank, _ = scipy.linalg.lapack.dpstrf(balanced, tol=0.01 / GROUPED_CONDITION)
    order = order.astype(np.intp) - 1
    upper: Any = np.triu(factor[:rank]) * lengths[order]
    found = with_inverse(order[:rank], upper[:, :rank])
    if not found.inflation < GROUPED_CONDITION:
        return None
    # Cross-products only suggest that the other columns are dependent. A blend of them is tested on the rows.
    blend = np.sqrt(np.arange(2.0, len(lengths) + 2)) / lengths
    blend[found.kept] = 0.0
    blend -= _coefficients(z, found, _coordinates(z, found, weights, z @ blend, refined=True))
    rest = z @ blend if weights is None else z @ blend * np.sqrt(weights)
    if np.linalg.norm(rest) > ROUNDING * (np.abs(blend) @ lengths):
        return None
    return Cells(z, found, upper @ back[order])


def _coordinates(z: DesignMatrix, found: Triangle, weights: Floats | None, y: Floats, *, refined: bool) -> Floats:
    """Return `y` in the basis; if `refined`, corrected by what its residuals have there."""
    products = column_products(z, y if weights is None else (y.T * weights).T)
    coordinates = solve_upper(found.triangle, products[found.kept], transposed=True)
    if refined:
        coordinates += _coordinates(z, found, weights, y - z @ _coefficients(z, found, coordinates), refined=False)
    return coordinates


def _coefficients(z: DesignMatrix, found: Triangle, coordinates: Floats) -> Floats:
    return found.spread(found.inverse @ coordinates, z.shape[1])
