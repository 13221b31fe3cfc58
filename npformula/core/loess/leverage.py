"""The diagonal of an interpolated smoother: a row counts towards its own value through the vertices around it.

Each vertex adds its kernel at the row, times a polynomial of degree at most 5 in each coordinate.
"""

from __future__ import annotations

import numpy as np

from npformula.core.arrays import Floats, Integers, one_blas_thread, row_blocks
from npformula.core.loess.blending import blend, blend_width
from npformula.core.loess.local import LocalFits
from npformula.core.loess.patches import Grid
from npformula.core.loess.polynomial import tricube, tricube_in_place
from npformula.core.loess.tree import Tree

_ORDER = 6
_CANCELLATION = 1e4  # a leverage this much smaller than its polynomials, as on skewed data, has too few digits
_RUN = 2000  # points of one box that are worked at once


def own_shares(tree: Tree, fits: LocalFits, x: Floats) -> Floats:
    """Return the leverage that a row of unit weight has at each of the (d, m) points."""
    if (grid := Grid.paying(tree, x.shape[1] // 2, _ORDER)) is None:
        return _by_points(tree, fits, x)
    with one_blas_thread(x.size * _ORDER):
        leverages, sizes = _by_boxes(tree, fits, grid, x)
    if len(doubtful := np.flatnonzero(~(_CANCELLATION * leverages > sizes))):
        leverages[doubtful] = _by_points(tree, fits, x[:, doubtful])
    return leverages


def _by_points(tree: Tree, fits: LocalFits, x: Floats) -> Floats:
    around, leverages = fits.neighbourhoods, np.empty(x.shape[1])
    for block in row_blocks(len(leverages), blend_width(len(x))):
        vertices, polynomials = _vertex_polynomials(tree, fits, x[:, block])
        distances = around.model.squared_distances(x[:, None, block] - tree.vertices.take(vertices, axis=1))
        leverages[block] = np.einsum("tn,tn->n", polynomials, tricube(distances, around.squared_radii.take(vertices)))
    return leverages


def _vertex_polynomials(tree: Tree, fits: LocalFits, points: Floats) -> tuple[Integers, Floats]:
    """Return the (terms, m) vertices that each point is blended from, and what multiplies their kernels there."""
    vertices, shares = blend(tree, points)
    columns = fits.neighbourhoods.model.columns(points[:, None] - fits.origins.take(vertices, axis=1))
    polynomials = np.zeros(vertices.shape)
    for share, solver in zip(shares, np.ascontiguousarray(fits.solvers.transpose(1, 2, 0)), strict=True):
        polynomials += share * np.einsum("jtn,jtn->tn", solver.take(vertices, axis=1), columns)
    return vertices, polynomials


def _by_boxes(tree: Tree, fits: LocalFits, grid: Grid, x: Floats) -> tuple[Floats, Floats]:
    """Gather the points of each box, where the polynomials are fixed, so that matrix products evaluate them.

    Also return how large the polynomials grow in each point's box, to which the rounding error is proportional.
    """
    around, to_powers = fits.neighbourhoods, grid.to_powers(_ORDER)
    vertices, values = (
        part.reshape(len(part), len(to_powers), -1) for part in _vertex_polynomials(tree, fits, grid.nodes(_ORDER))
    )
    boxes, shares = grid.locate(x)
    order = boxes.astype(np.min_scalar_type(values.shape[2])).argsort(kind="stable")
    places, shares = x[: around.model.distance_axes].take(order, axis=1), [share.take(order) for share in shares]
    radii = np.where(around.squared_radii > 0, around.squared_radii, np.nan)
    leverages, stop = np.empty(len(order)), 0
    for box, count in enumerate(np.bincount(boxes).tolist()):
        first, stop, used = stop, stop + count, vertices[:, 0, box]
        distinct = np.array(sorted(set(used.tolist())))
        coefficients = (distinct[:, None] == used) @ values[:, :, box] @ to_powers.T
        centres, scales = tree.vertices[: len(places), distinct, None], 1 / radii[distinct, None]
        for start in range(first, stop, _RUN):
            run = slice(start, min(start + _RUN, stop))
            ratios = around.model.squared_distances(places[:, None, run] - centres)
            ratios *= scales
            polynomials = coefficients @ _monomials([share[run] for share in shares])
            leverages[order[run]] = np.einsum("vn,vn->n", tricube_in_place(ratios), polynomials)
    return leverages, np.abs(values).max(axis=(0, 1)).take(boxes)


def _monomials(shares: list[Floats]) -> Floats:
    """Return the products of powers of one or two coordinates, the highest first."""
    powers = np.empty((_ORDER, len(shares), len(shares[0])))
    powers[-1], powers[-2] = 1.0, shares
    for row in range(_ORDER - 3, -1, -1):
        np.multiply(powers[row + 1], powers[-2], out=powers[row])
    return powers[:, 0] if len(shares) == 1 else (powers[:, None, 0] * powers[:, 1]).reshape(_ORDER**2, -1)
