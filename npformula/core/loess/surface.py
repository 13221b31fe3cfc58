"""The two loess surfaces: fitted directly at every point, or interpolated between the vertices of a tree.

The interpolated smoother matrix is B A, where A takes the responses to the vertices' values and slopes and the sparse
B takes those to the points. All its statistics follow from the two factors in time linear in the rows.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from npformula.core.arrays import Floats, Integers, one_blas_thread, row_blocks, symmetric_root
from npformula.core.loess.blending import blend, blend_width
from npformula.core.loess.leverage import own_shares
from npformula.core.loess.local import LocalFits, Neighbourhoods
from npformula.core.loess.patches import Grid
from npformula.core.loess.polynomial import LocalModel
from npformula.core.loess.tree import Halver, Tree, build_tree

_GROUP_VERTICES = 48  # standard errors are found for groups of points that depend on no more vertices than this
_BLOCK_CELLS = 100_000


@dataclass(frozen=True, repr=False, eq=False)
class DirectSurface:
    """`fits` are those at the rows themselves. Points are (d, m) throughout."""

    fits: LocalFits
    y: Floats

    @property
    def rank(self) -> int:
        """A bound on the rank of the smoother matrix."""
        return len(self.y)

    def refit(self, y: Floats, weights: Floats | None) -> DirectSurface:
        return DirectSurface(self.fits.neighbourhoods.fit(y, weights), y)

    @property
    def fitted(self) -> Floats:
        return self.fits.surface[0]

    def at(self, points: Floats) -> Floats:
        """Return the surface; NaN where no row has weight."""
        fits = self._fits_at(points)
        return np.where(fits.empty, np.nan, fits.surface[0])

    def leverages(self) -> Floats:
        around, weights = self.fits.neighbourhoods, self.fits.weights
        own = np.einsum("ni,in->n", self.fits.solvers[:, 0], around.model.columns(around.x - self.fits.origins))
        return own if weights is None else own * weights

    def weight_rows(self, points: Floats) -> Floats:
        fits = self._fits_at(points)
        rows = np.empty((points.shape[1], len(self.y)))
        for centres in _batches(np.arange(len(rows)), len(self.y)):
            rows[centres] = fits.shares(centres, slice(None), 1)[:, 0]
        rows[fits.empty] = np.nan
        return rows

    def variance_factors(self, points: Floats, variances: Floats) -> Floats:
        """Return the variance of the surface, given that of each response."""
        fits = self._fits_at(points)
        factors = fits.summed_variances(variances)
        left = np.flatnonzero(np.isnan(factors))
        for centres in _batches(left[np.argsort(points[0, left])], len(self.y)):
            rows = fits.reach(centres)
            factors[centres] = np.square(fits.shares(centres, rows, 1)[:, 0]) @ variances[rows]
        return np.where(fits.empty, np.nan, factors)

    def deltas(self) -> tuple[float, float]:
        """Return the traces of (I - L)(I - L)' and of its square."""
        return _deltas_of(self.weight_rows(self.fits.neighbourhoods.x))

    def _fits_at(self, points: Floats) -> LocalFits:
        own = self.fits.neighbourhoods
        if np.array_equal(points, own.x):
            return self.fits
        return Neighbourhoods.around(own.model, own.x, points).fit(self.y, self.fits.weights)


@dataclass(frozen=True, repr=False, eq=False)
class InterpolatedSurface:
    """`fits` are those at the vertices of `tree`. The methods are those of `DirectSurface`."""

    fits: LocalFits
    tree: Tree
    grid: Grid | None  # laid over the rows

    @property
    def rank(self) -> int:
        return min(self.fits.surface.size, self._x.shape[1])

    def refit(self, y: Floats, weights: Floats | None) -> InterpolatedSurface:
        return replace(self, fits=self.fits.neighbourhoods.fit(y, weights))

    @cached_property
    def fitted(self) -> Floats:
        return self._blended(self._x) if self.grid is None else self.grid.values(self.fits.surface)

    def at(self, points: Floats) -> Floats:
        grid = Grid.paying(self.tree, points)
        return self._blended(points) if grid is None else grid.values(self.fits.surface)

    def leverages(self) -> Floats:
        """Return the diagonal of the smoother matrix."""
        shares = own_shares(self.tree, self.fits, self._x, self.grid)
        return shares if self.fits.weights is None else shares * self.fits.weights

    def own_shares(self, x: Floats) -> Floats:
        """Return the share that a row of unit weight at each point has in the few vertices that it is blended from."""
        return own_shares(self.tree, self.fits, x, Grid.paying(self.tree, x))

    def weight_rows(self, points: Floats) -> Floats:
        weights = np.zeros((points.shape[1], self._x.shape[1]))
        for group, vertices in self._groups(points):
            basis = self._basis(points[:, group], vertices)
            for rows, shares in self._share_blocks(vertices):
                weights[np.ix_(group, rows)] = basis @ shares
        return weights

    def variance_factors(self, points: Floats, variances: Floats) -> Floats:
        factors = np.empty(points.shape[1])
        with one_blas_thread(self._x.size * self.rank):
            for group, vertices in self._groups(points):
                covariance = self._covariance(vertices, variances)
                for part in _batches(group, len(covariance)):
                    basis = self._basis(points[:, part], vertices)
                    factors[part] = np.einsum("ij,ij->i", basis @ covariance, basis)
        return np.maximum(factors, 0.0)

    def basis(self, points: Floats) -> Floats:
        """Return the rows of B at `points`."""
        return self._basis(points, np.arange(self.tree.vertices.shape[1]))

    def covariance_root(self, variances: Floats) -> Floats:
        """Return a root of the covariance of all the vertices' values and slopes."""
        with one_blas_thread(self._x.size * self.rank):
            return symmetric_root(self._covariance(np.arange(self.tree.vertices.shape[1]), variances))

    def deltas(self) -> tuple[float, float]:
        count, vertices = self._x.shape[1], np.arange(self.tree.vertices.shape[1])
        if self.rank == count:
            return _deltas_of(self.weight_rows(self._x))
        ab, bb, aa = np.zeros((3, self.rank, self.rank))
        for rows in row_blocks(count, self.rank):
            a = self.fits.shares(vertices, rows, len(self._x) + 1).reshape(self.rank, -1)
            b = self.basis(self._x[:, rows])
            ab, bb, aa = ab + a @ b, bb + b.T @ b, aa + a @ a.T
        both = aa @ bb
        first = count - 2 * ab.trace() + both.trace()
        second = 2 * np.vdot(ab, ab.T) + 2 * both.trace() - 4 * np.vdot(ab, both.T) + np.vdot(both, both.T)
        return float(first), float(2 * first - count + second)

    @property
    def _x(self) -> Floats:
        return self.fits.neighbourhoods.x

    def _blended(self, points: Floats) -> Floats:
        values = np.empty(points.shape[1])
        for block in row_blocks(len(values), blend_width(len(points))):
            vertices, shares = blend(self.tree, points[:, block])
            values[block] = np.einsum("itn,itn->n", shares, self.fits.surface.take(vertices, axis=1))
        return values

    def _groups(self, points: Floats) -> Iterator[tuple[Integers, Integers]]:
        """Split the points into groups that lie together; yield each with the vertices that it depends on."""
        count = self.tree.vertices.shape[1]
        if count <= _GROUP_VERTICES:
            yield np.arange(points.shape[1]), np.arange(count)
            return
        used = np.hstack([blend(self.tree, points[:, block])[0] for block in row_blocks(points.shape[1], 20)])
        pending = [np.arange(points.shape[1])]
        while pending:
            group = pending.pop()
            vertices = np.flatnonzero(np.bincount(used[:, group].ravel()))
            if len(vertices) <= _GROUP_VERTICES:
                yield group, vertices
            else:
                places = points[: self.fits.neighbourhoods.model.distance_axes, group]
                pending += np.array_split(group[np.argsort(places[np.ptp(places, axis=1).argmax()])], 2)

    def _basis(self, points: Floats, vertices: Integers) -> Floats:
        """Return the rows of B at `points`, in the columns of `vertices`."""
        (dimensions, count), (used, shares) = points.shape, blend(self.tree, points)
        columns = np.empty(self.tree.vertices.shape[1], dtype=np.intp)
        columns[vertices] = np.arange(len(vertices))
        places = (columns.take(used) + len(vertices) * np.arange(count)).ravel()
        basis = np.zeros((count * len(vertices), dimensions + 1))
        for output, share in enumerate(shares):
            np.add.at(basis[:, output], places, share.ravel())
        return basis.reshape(count, -1)

    def _covariance(self, vertices: Integers, variances: Floats) -> Floats:
        """Return the covariance of the values and slopes at some vertices."""
        covariance = np.zeros((len(vertices) * (len(self._x) + 1),) * 2)
        for rows, shares in self._share_blocks(vertices):
            shares *= np.sqrt(variances[rows])
            covariance += shares @ shares.T
        return covariance

    def _share_blocks(self, vertices: Integers) -> Iterator[tuple[Integers, Floats]]:
        """Yield the rows of A for some vertices, a block of the responses that matter at a time."""
        for rows in _batches(self.fits.reach(vertices), 4 * len(vertices)):
            yield rows, self.fits.shares(vertices, rows, len(self._x) + 1).reshape(-1, len(rows))


Surface = DirectSurface | InterpolatedSurface


def direct_surface(model: LocalModel, x: Floats, y: Floats, weights: Floats | None) -> DirectSurface:
    """Fit at each of the (d, n) points `x`."""
    return DirectSurface(Neighbourhoods.around(model, x, x).fit(y, weights), y)


def interpolated_surface(
    model: LocalModel, x: Floats, y: Floats, weights: Floats | None, cell: float = 0.2, halve: Halver | None = None
) -> InterpolatedSurface:
    """Fit to the (d, n) points `x`, at the vertices of cells that hold at most a share ``span * cell`` of them."""
    line = np.sort(x[0]) if model.distance_axes == 1 else None
    tree = build_tree(x, math.floor(len(y) * min(1.0, model.span * cell)), model.distance_axes, line, halve)
    fits = Neighbourhoods.around(model, x, tree.vertices, line).fit(y, weights)
    return InterpolatedSurface(fits, tree, Grid.paying(tree, x))


def _batches(items: Integers, width: int) -> list[Integers]:
    size = max(1, _BLOCK_CELLS // width)
    return [items[start : start + size] for start in range(0, len(items), size)]


def _deltas_of(smoother: Floats) -> tuple[float, float]:
    smoother[np.diag_indices_from(smoother)] -= 1
    square = smoother @ smoother.T
    return float(square.trace()), float(np.vdot(square, square))
