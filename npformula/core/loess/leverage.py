"""The diagonal of an interpolated smoother: a row counts towards its own value through the vertices around it.

Each vertex adds its kernel at the row, times a polynomial of degree at most 5 in each coordinate.
"""

from __future__ import annotations

import bisect

import numpy as np

from npformula.core.arrays import Floats, Integers, carved, one_blas_thread, row_blocks
from npformula.core.loess.blending import blend, blend_width
from npformula.core.loess.local import LocalFits
from npformula.core.loess.patches import Grid
from npformula.core.loess.polynomial import tricube, tricube_in_place
from npformula.core.loess.tree import Tree

_ORDER = 6
_CANCELLATION = 1e4  # a result this much smaller than its polynomial's terms, as on skewed data, has too few digits
_RUN_CELLS = 150_000  # points that are worked at once, times their monomials


def own_shares(tree: Tree, fits: LocalFits, x: Floats, grid: Grid | None) -> Floats:
    """Return the leverage that a row of unit weight has at each of the (d, m) points, over which any `grid` is laid."""
    if grid is None or x.shape[1] < _ORDER ** len(x) * grid.middles.shape[1]:
        return _by_points(tree, fits, x)
    with one_blas_thread(x.size * _ORDER):
        leverages, sizes = _by_boxes(tree, fits, grid)
    if not (is_sound := _CANCELLATION * leverages > sizes).all():
        leverages[~is_sound] = _by_points(tree, fits, x[:, ~is_sound])
    return leverages


def _by_points(tree: Tree, fits: LocalFits, x: Floats) -> Floats:
    around, leverages = fits.neighbourhoods, np.empty(x.shape[1])
    for block in row_blocks(len(leverages), blend_width(len(x))):
        vertices, weights = blend(tree, x[:, block])
        columns = around.model.columns(x[:, None, block] - fits.origins.take(vertices, axis=1))
        kernel = tricube(
            around.model.squared_distances(x[:, None, block] - tree.vertices.take(vertices, axis=1)),
            around.squared_radii.take(vertices),
        )
        for weight, solver in zip(weights, np.ascontiguousarray(fits.solvers.transpose(1, 2, 0)), strict=True):
            weight *= np.einsum("jtn,jtn->tn", solver.take(vertices, axis=1), columns)
        leverages[block] = np.einsum("itn,tn->n", weights, kernel)
    return leverages


def _by_boxes(tree: Tree, fits: LocalFits, grid: Grid) -> tuple[Floats, Floats]:
    """Gather the points of each box, where the polynomials are fixed, so that matrix products evaluate them.

    Also return how large the polynomials grow in each point's box, to which the rounding error is proportional.
    """
    boxes, (dimensions, count) = grid.boxes, grid.middles.shape
    order = boxes.astype(np.min_scalar_type(count)).argsort(kind="stable")
    edges = [0, *np.bincount(boxes, minlength=count).cumsum().tolist()]
    leverages, sizes = np.empty(len(order)), np.empty(count)
    for some in grid.batches():
        vertices, coefficients, sizes[some] = _box_polynomials(fits, grid, some)
        forms = _distance_forms(tree, fits, grid, some, vertices)
        sizes[some][~(np.abs(forms).max(axis=(1, 2)) < _CANCELLATION)] = np.inf
        heights = vertices.shape[1], vertices.shape[1], vertices.shape[1], 2 * dimensions + 1, _ORDER**dimensions
        box, run = some.start, _RUN_CELLS // sum(heights)
        space = np.empty(run * sum(heights))
        for start in range(edges[some.start], edges[some.stop], run):
            rows, done = order[start : min(start + run, edges[some.stop])], 0
            ratios, polynomials, scratch, squares, monomials = carved(space, heights, len(rows))
            _fill_monomials(grid.shares.take(rows, axis=1), squares, monomials)
            while done < len(rows):
                box = bisect.bisect_right(edges, start + done, box) - 1
                part = slice(done, done := edges[box + 1] - start)
                np.matmul(forms[box - some.start], squares[:, part], out=ratios[:, part])
                np.matmul(coefficients[box - some.start], monomials[:, part], out=polynomials[:, part])
            leverages[rows] = np.einsum("vn,vn->n", tricube_in_place(ratios, scratch), polynomials)
    return leverages, sizes.take(boxes)


def _box_polynomials(fits: LocalFits, grid: Grid, boxes: slice) -> tuple[Integers, Floats, Floats]:
    """Return the (boxes, k) distinct vertices of some boxes, the polynomials that multiply their kernels, and sizes."""
    vertices, weights = grid.blend(_ORDER, boxes)
    # A box with fewer vertices than others has the rest filled up by one that is not among its terms.
    distinct, spare = np.sort(vertices.T), len(fits.solvers)
    distinct[:, 1:][distinct[:, 1:] == distinct[:, :-1]] = spare
    distinct.sort()
    distinct = distinct[:, : np.count_nonzero(distinct.min(axis=0) < spare)]
    merged = (distinct[:, :, None] == vertices.T[:, None]).astype(float) @ weights.transpose(0, 3, 2, 1)
    distinct = np.where(distinct < spare, distinct, distinct[:, :1])
    offsets = grid.nodes(_ORDER, boxes)[:, :, None] - fits.origins.take(distinct, axis=1)[..., None]
    shares = fits.solvers[distinct] @ fits.neighbourhoods.model.columns(offsets).transpose(1, 2, 0, 3)
    values = np.einsum("ibvk,bvik->bvk", merged, shares)
    return distinct, values @ grid.to_powers(_ORDER).T, np.abs(values).max(axis=(1, 2))


def _distance_forms(tree: Tree, fits: LocalFits, grid: Grid, boxes: slice, vertices: Integers) -> Floats:
    """Return (boxes, k, 2 d + 1) coefficients of the squared distances from `vertices`, in radii."""
    around, axes = fits.neighbourhoods, fits.neighbourhoods.model.distance_axes
    halves = grid.halves[:axes, boxes, None]
    offsets = grid.middles[:axes, boxes, None] - tree.vertices[:axes].take(vertices, axis=1)
    forms = np.zeros((2 * len(tree.vertices) + 1, *vertices.shape))
    forms[0] = around.model.squared_distances(offsets)
    forms[1 : 2 * axes : 2], forms[2 : 2 * axes + 1 : 2] = 2 * halves * offsets, halves * halves
    forms /= np.where(around.squared_radii > 0, around.squared_radii, np.nan).take(vertices)
    return forms.transpose(1, 2, 0).copy()


def _fill_monomials(shares: Floats, squares: Floats, monomials: Floats) -> None:
    """Fill in 1 and each of one or two coordinates with its square; and the products of their powers."""
    monomials[0], monomials[1] = 1.0, shares[-1]
    for power in range(2, _ORDER):
        np.multiply(monomials[power - 1], monomials[1], out=monomials[power])
    squares[0], squares[-2:] = 1.0, monomials[1:3]
    if len(shares) == 2:
        products = monomials.reshape(_ORDER, _ORDER, -1)
        products[-1] = shares[0]  # quicker than broadcasting it each time
        for power in range(1, _ORDER):
            np.multiply(products[power - 1], products[-1], out=products[power])
        squares[1:3] = products[1:3, 0]
