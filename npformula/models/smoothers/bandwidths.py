"""Choosing a kernel smoother's bandwidths by leave-one-out cross-validation."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
import scipy

from npformula.conditions import DataError
from npformula.core.arrays import Floats
from npformula.core.smoothing.averages import best_window
from npformula.core.smoothing.polynomial import LocalPolynomial, Observations
from npformula.core.smoothing.problem import Problem
from npformula.fits.tuning import Tuning, ratio_grid, search_tuning
from npformula.models.smoothers.fit import Sites

_WIDEST = 100.0  # times a predictor's range; the fit is then the global polynomial, near enough
_EVERY_WINDOW = 4_000_000  # rows times distinct points
_MOST_POINTS = 20_000  # with several predictors, where each trial costs the square of this


def search_bandwidths(sites: Sites, rows: Observations, kernel: str, degree: int) -> tuple[Floats, Tuning]:
    """Return the best bandwidths, and the curve along the first as they all change in proportion."""
    rows = rows.in_order()
    total = rows.weights.sum()

    def score(bandwidths: Floats) -> float:
        residuals = LocalPolynomial(rows, kernel, bandwidths, degree).deleted_residuals()
        return sites.denoised(float(np.einsum("i,i,i", residuals, residuals, rows.weights) / total))

    if len(sites.names) > 1:
        return _search_several(score, rows, kernel, sites.names[0])
    grid, valleys = _grid(rows, kernel, degree), 3 if kernel == "gaussian" or len(rows.y) > 20_000 else 6
    tuning = search_tuning(
        "bandwidth", lambda bandwidth: score(np.array([bandwidth])), grid, valleys=valleys, rows=len(rows.y)
    )
    return np.array([tuning.best]), tuning


def _grid(rows: Observations, kernel: str, degree: int) -> Floats:
    """Return bandwidths from where the fit stops changing, or cross-validation stops being defined, to very wide."""
    sample = rows.sample
    x, span = sample.x[0], sample.spans[0]
    gaps = np.diff(x)
    gaps = gaps[gaps > 1e-13 * np.abs(x[1:])]
    if not len(gaps):
        return np.array([span])
    wide = span * np.array([4, 10, _WIDEST])
    if kernel == "gaussian":
        return np.append(ratio_grid(0.2 * np.quantile(gaps, 0.25), 2 * span, 1.25 if len(x) <= 2000 else 1.5), wide)
    alone = sample.x[:, rows.which[rows.is_alone]]
    depths = Problem(sample, kernel, sample.spans, degree).squared_depths(alone, deleted=True)
    least = max(math.sqrt(depths.max(initial=0.0)) * span * (1 + 1e-6), 0.99 * gaps.min())
    # Under a compact kernel the criterion has a kink or a step wherever a point enters a window.
    ratio = 1.03 if len(x) <= 500 else 1.1 if len(x) <= 5000 else 1.3
    if kernel != "uniform":
        return np.append(ratio_grid(least, 2 * span, ratio), wide)
    grid = ratio_grid(least, 1.01 * span, 1.006 if degree and len(x) <= 500 else ratio)
    if not degree and len(x) * len(rows.y) <= _EVERY_WINDOW:
        return np.union1d(grid, best_window(sample, rows.which, rows.y, rows.weights))
    return grid


def _search_several(
    score: Callable[[Floats], float], rows: Observations, kernel: str, first: str
) -> tuple[Floats, Tuning]:
    """Scan all the bandwidths together, then each alone, and go downhill from the best that was seen."""
    sample = rows.sample
    dimensions, count = sample.x.shape
    if count > _MOST_POINTS:
        raise DataError(
            f"with several predictors, 'bandwidth' is chosen for at most {_MOST_POINTS:,} distinct points, not "
            f"{count:,}; give it, or choose it on a subset"
        )
    spreads = np.where(np.ptp(sample.x, axis=1) > 0, sample.x.std(axis=1), 1.0)
    widest, narrowest = _WIDEST * sample.spans, 0.25 * spreads * count ** (-1 / dimensions)

    def along(start: Floats, moved: np.ndarray, multiples: Floats) -> Floats:
        def at(multiple: float) -> Floats:
            return np.where(moved, np.minimum(start * multiple, widest), start)

        return at(
            search_tuning(
                "bandwidth", lambda multiple: score(at(multiple)), multiples, valleys=0, rows=count * count // 100
            ).best
        )

    best = along(narrowest, np.ones(dimensions, dtype=bool), ratio_grid(1, (4 * sample.spans / narrowest).max(), 1.6))
    ratio = 2.0 if kernel == "gaussian" or count > 1000 else 1.2
    for axis in [*range(dimensions), *range(dimensions - 1)]:
        bandwidths = np.append(ratio_grid(narrowest[axis] / 2, sample.spans[axis], ratio), [best[axis], widest[axis]])
        best = along(best, np.arange(dimensions) == axis, np.unique(bandwidths / best[axis]))
    best = _downhill(score, best, widest)
    multiples = 1.5 ** np.arange(-4.0, 7.0)
    tuning = search_tuning(
        f"bandwidth of {first}", lambda value: score(best * (value / best[0])), best[0] * multiples, valleys=0
    )
    return best * (tuning.best / best[0]), tuning


def _downhill(score: Callable[[Floats], float], start: Floats, widest: Floats) -> Floats:
    def at(steps: Floats) -> Floats:
        return np.minimum(start * np.exp(np.minimum(steps, 50)), widest)

    def relative_score(steps: Floats) -> float:
        found = score(at(steps)) / level
        return found if math.isfinite(found) else 1e300

    if not (level := score(start)):
        return start
    simplex = np.vstack([np.zeros(len(start)), -0.3 * np.eye(len(start))])
    options = {"initial_simplex": simplex, "xatol": 1e-2, "fatol": 1e-7, "maxfev": 80 * len(start)}
    return at(scipy.optimize.minimize(relative_score, simplex[0], method="Nelder-Mead", options=options).x)
