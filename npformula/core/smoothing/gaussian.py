"""Gaussian local polynomials in one predictor, in time linear in the number of points.

This is a fast Gauss transform by interpolation at Chebyshev nodes.
Over a cell three bandwidths wide, the kernel times a polynomial is a polynomial to rounding error. So the points of a
crowded cell can be replaced by a few nodes with the same moments, and the fit, being as smooth, need only be computed
at the nodes of the cells in which it is wanted.
"""

from __future__ import annotations

import numpy as np

from npformula.core.arrays import Floats
from npformula.core.smoothing.cells import Cells
from npformula.core.smoothing.condensing import CELL_BANDWIDTHS, TERMS
from npformula.core.smoothing.direct import direct_estimates
from npformula.core.smoothing.problem import Problem, Query, Sample

_CROWDED = 45
_TOLERANCE = 3e-12
_SHALLOW = 16.0  # further out in the kernel's tail, squared, the nodes keep absolute but not relative accuracy


def gaussian_estimates(problem: Problem, nodes: Sample, points: Floats, query: Query) -> Floats:
    """Answer a query at sorted, distinct `points` (m,); `nodes` is the `condensed` sample."""
    results = np.empty((query.rows, len(points)))
    cells = Cells.covering(points, CELL_BANDWIDTHS * problem.bandwidths[0], _CROWDED)
    size = problem.sample.response_size / problem.units[0] ** query.order[0]
    sparse = []
    while len(cells.starts):
        crowded = (cells.counts > _CROWDED) & cells.resolves()
        sparse.append(cells.take(~crowded).members())
        cells = cells.take(crowded)
        values = _exact(problem, nodes, cells.nodes(TERMS).ravel(), query).reshape(query.rows, -1, TERMS)
        coefficients = cells.series_through(values)
        allowed = np.abs(values).min(axis=2)
        allowed[0] += size
        settled = (np.abs(coefficients[..., -3:]).max(axis=2) <= _TOLERANCE * allowed).all(axis=0)
        cells.take(settled).sum_series(coefficients[:, settled], results)
        cells = cells.take(~settled).halved()
    rest = np.concatenate(sparse)
    results[:, rest] = _exact(problem, nodes, points[rest], query)
    return results


def _exact(problem: Problem, nodes: Sample, points: Floats, query: Query) -> Floats:
    if nodes is problem.sample:
        return direct_estimates(problem, points[None], query)
    results = np.empty((query.rows, len(points)))
    shallow = problem.squared_depths(points[None]) < _SHALLOW
    for chosen, sample in ((shallow, nodes), (~shallow, problem.sample)):
        if chosen.any():
            results[:, chosen] = direct_estimates(problem, points[None, chosen], query, sample=sample)
    return results
