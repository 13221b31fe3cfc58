"""Nearest-neighbour regression, and the search for k."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np

from npformula.conditions import warn, whole_number
from npformula.core.arrays import Floats
from npformula.core.smoothing.averages import NearestMeans
from npformula.core.smoothing.nearest import Neighbours
from npformula.fits.call import Call, model_function
from npformula.fits.tuning import Tuning, ratio_grid
from npformula.models.smoothers.fit import LocalFit, Sites

_MOST_RANKED = 150_000_000  # with several predictors, rows times the largest k that is tried
_EVERY_K = 16_000_000  # rows times the values of k that are all tried
_DEVIATIONS = 4  # how far chance may take the score below its values on either side
_NEGLIGIBLE = 0.1  # a gain of this over n, relatively; one more degree of freedom costs about 1 / n


@model_function("knn_reg")
def knn_reg(
    call: Call, *, k: int | None = None, subset: Any = None, weights: Any = None, na_action: str = "omit"
) -> NearestFit:
    """Estimate a regression by the mean of the k nearest responses, as ``knn.reg`` of R's FNN does.

    Parameters
    ----------
    formula, data, subset, weights, na_action : as in `lm`. The predictors are numeric, and distance is Euclidean in
        their own units: write ``scale(x)`` to standardise one. Rows of zero weight are nobody's neighbours.
    k : how many rows to average; of rows at the same distance, the earlier count first. By default leave-one-out
        cross-validation chooses it.

    Examples
    --------
    >>> knn_reg("prestige ~ income", data("Prestige")).k
    11
    """
    sites = Sites.read(call)
    neighbours = Neighbours(sites.x, sites.y, sites.weights)
    tuning = _search_k(sites, neighbours) if k is None else None
    fit = NearestFit(call, sites, neighbours, k if tuning is None else tuning.best, fixed=tuning is None)
    fit.tuning = tuning
    return fit


class NearestFit(LocalFit):
    """What `knn_reg` returns. Has `k`."""

    method = "Nearest-neighbour regression"
    emptiness = "they are infinite"
    is_stepped = True

    def __init__(self, call: Call, sites: Sites, neighbours: Neighbours, k: Any, *, fixed: bool) -> None:
        self.k, self._neighbours = whole_number("k", k, 1, len(sites.y)), neighbours
        super().__init__(call, sites, NearestMeans(neighbours, self.k), fixed=fixed)

    def tube_line(self, points: Floats) -> Any:
        return self._neighbours.root_weight_rows(points, self.k)

    def setting(self, digits: int) -> str:
        return f"Neighbours: {self.k}"


def _search_k(sites: Sites, neighbours: Neighbours) -> Tuning:
    rows, dimensions = sites.x.shape
    if rows < 2:
        return Tuning.from_scores("k", {1: math.nan})
    if dimensions == 1 and rows * rows > _EVERY_K:
        return Tuning.from_scores("k", _branch_and_bound(sites, neighbours))
    # Ranking k neighbours scores every smaller k too. On many rows, k doubles until the best is well behind it.
    most = rows - 1 if rows * rows <= _EVERY_K else 64
    scores = neighbours.deleted_scores(most)
    while most < rows - 1 and 2 * scores.argmin() >= most and scores.min() > sites.rounding_score:
        if 2 * most * rows > _MOST_RANKED:
            warn(f"'k' was searched only up to {most}, and a larger one may be better; with so many rows, give 'k'")
            break
        most = min(2 * most, rows - 1)
        scores = neighbours.deleted_scores(most)
    return Tuning.from_scores("k", dict(enumerate(map(sites.denoised, scores.tolist()), start=1)))


def _branch_and_bound(sites: Sites, neighbours: Neighbours) -> dict[float, float]:
    """Score values of k that double, then halve each gap until nothing in it can be expected to beat the best.

    The score is as jagged in k as a random walk, so going down a valley would stop at a local minimum.
    """
    shares, scores = sites.weights / sites.weights.sum(), dict[float, float]()

    def trial(k: int) -> tuple[int, Floats]:
        residuals = neighbours.deleted_residuals(k)
        scores[k] = sites.score(residuals)
        return k, residuals

    def explore(below: tuple[int, Floats], above: tuple[int, Floats]) -> None:
        (low, first), (high, last) = below, above
        if high - low < 2 or not (best := min(scores.values())):
            return
        # Between the two the residuals drift from `first` to `last`, which can lower the score steadily or by chance.
        change = first - last
        steady = np.einsum("i,i,i", shares, change, change)
        moves = shares * change * (first + last)
        floor = min(scores[low], scores[high])
        by_chance = math.sqrt(max(np.einsum("i,i", moves, moves), 4 * floor**2 * (1 / low - 1 / high) / len(shares)))
        if floor - steady - _DEVIATIONS * by_chance < best * (1 - _NEGLIGIBLE / len(shares)):
            middle = trial((low + high) // 2)
            for gap in [(below, middle), (middle, above)][:: 1 if scores[low] < scores[high] else -1]:
                explore(*gap)

    trials = [trial(k) for k in np.unique(ratio_grid(1, len(shares) - 1, 2).round()).astype(int).tolist()]
    for gap in sorted(itertools.pairwise(trials), key=lambda gap: min(scores[k] for k, _ in gap)):
        explore(*gap)
    return scores
