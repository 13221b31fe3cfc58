"""Standing a few nodes in for a crowd of points, over which the kernel is a polynomial to rounding error."""

from __future__ import annotations

import math

import numpy as np

from npformula.core.arrays import Booleans, Floats
from npformula.core.smoothing.cells import Cells
from npformula.core.smoothing.direct import direct_estimates, window_bounds
from npformula.core.smoothing.problem import Problem, Query, Sample

CELL_BANDWIDTHS = 3.0
TERMS = 30  # enough for the Gaussian's square over such a cell
_HEAVY = 1e3  # the rounding in such a weight would swamp its neighbours' moments
_WORTH_CONDENSING = 600  # points in a window


def condensed(problem: Problem, stretch: slice = slice(None), exact: Booleans | None = None) -> Sample:
    """Return a `stretch` of the sample with few points to the bandwidth, but the same kernel-weighted moments.

    Any points marked `exact` stay as they are.
    """
    sample, terms = problem.sample, TERMS + 2 * problem.degree
    x, masses = sample.x[0, stretch], np.array([sample.weights[stretch], sample.totals[stretch]])
    apart = masses[0] > _HEAVY * masses[0].min()
    if apart.any():
        apart = masses[0] > _HEAVY * np.median(masses[0])
    cells = Cells.covering(x, CELL_BANDWIDTHS * problem.bandwidths[0], terms, apart if exact is None else apart | exact)
    crowded = (cells.counts > terms) & cells.resolves()
    if not crowded.any() and len(x) == len(sample.weights):
        return sample
    kept, cells = cells.take(~crowded).members(), cells.take(crowded)
    x = np.concatenate([x[kept], cells.nodes(terms).ravel()])
    masses = np.hstack([masses[:, kept], cells.spread_to_nodes(masses, terms).reshape(2, -1)])
    order = np.argsort(x, kind="stable")
    return Sample(x[None, order], masses[0, order], masses[1, order])


def condensed_estimates(problem: Problem, points: Floats, query: Query) -> Floats:
    """Answer a query under a compact kernel at sorted (1, m) `points`, however ill-conditioned their windows.

    For each run of points, all is condensed except where their kernels have kinks. A point then costs about the square
    root of the size of its window.
    """
    lows, highs = window_bounds(problem, problem.sample, points, np.empty(0))
    results, is_wide = np.empty((query.rows, points.shape[1])), highs - lows > _WORTH_CONDENSING
    results[:, ~is_wide] = direct_estimates(problem, points[:, ~is_wide], query)
    x, wide = problem.sample.x[0], np.flatnonzero(is_wide)
    while len(wide):
        run, wide = np.split(wide, [math.isqrt(highs[wide[0]] - lows[wide[0]]) + 32])
        start, stop = lows[run[0]], highs[run[-1]]
        exact = np.zeros(stop - start, dtype=bool)
        for shift in problem.bandwidths[0] * np.array([-1, 0, 1]):
            first, last = np.searchsorted(x[start:stop], points[0, run[[0, -1]]] + shift)
            exact[max(first - 2, 0) : last + 2] = True
        nodes = condensed(problem, slice(start, stop), exact)
        results[:, run] = direct_estimates(problem, points[:, run], query, sample=nodes)
    return results
