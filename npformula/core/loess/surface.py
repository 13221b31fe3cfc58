"""The interpolated loess surface and its leverages, in time linear in the rows."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from npformula.core.arrays import Floats, one_blas_thread, row_blocks
from npformula.core.loess.blending import blend
from npformula.core.loess.local import LocalFits, LocalModel, fit_locally, tricube
from npformula.core.loess.tree import Tree, build_tree


@dataclass(frozen=True)
class Surface:
    model: LocalModel
    tree: Tree
    fits: LocalFits

    def at(self, points: Floats) -> Floats:
        """Return the surface at (d, m) points."""
        values = np.zeros(points.shape[1])
        for block in row_blocks(len(values), 2 * len(points) + 2):
            for vertices, shares in blend(self.tree, points[:, block]):
                values[block] += np.einsum("in,in->n", shares, self.fits.surface.take(vertices, axis=1))
        return values

    def leverages(self, x: Floats, weights: Floats | None) -> Floats:
        """Return the diagonal of the smoother matrix: each row's share in the few vertices that it is blended from."""
        leverages = np.zeros(x.shape[1])
        for block in row_blocks(len(leverages), self.fits.solvers[..., 0].size):
            for vertices, shares in blend(self.tree, x[:, block]):
                offsets = x[:, block] - self.tree.vertices.take(vertices, axis=1)
                kernel = tricube(self.model.squared_distances(offsets), self.fits.squared_radii[vertices])
                own = np.einsum("ijn,jn->in", self.fits.solvers.take(vertices, axis=2), self.model.columns(offsets))
                leverages[block] += kernel * np.einsum("in,in->n", shares, own)
        return leverages if weights is None else leverages * weights


def fit_surface(model: LocalModel, x: Floats, y: Floats, weights: Floats | None, cell: float) -> Surface:
    """Fit to the (d, n) points `x`, at the vertices of cells that hold at most a share ``span * cell`` of them."""
    tree = build_tree(x, math.floor(len(y) * (model.span * cell)), model.distance_axes)
    with one_blas_thread(x.size):
        return Surface(model, tree, fit_locally(model, x, y, weights, tree.vertices))


def trimmed_deviations(x: Floats) -> Floats:
    """Return the standard deviation of each of the (d, n) predictors, without a tenth of the rows at each end."""
    trim = math.ceil(0.1 * x.shape[1])
    middle = np.sort(x, axis=1)[:, trim : x.shape[1] - trim]
    return np.asarray(middle.std(axis=1, ddof=1)) if middle.shape[1] > 1 else np.zeros(len(x))
