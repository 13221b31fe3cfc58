"""The regressogram and nearest-neighbour regression."""

from __future__ import annotations

import math
import numbers
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, warn, whole_number
from npformula.core.arrays import Floats
from npformula.core.smoothing.averages import BinMeans, NearestMeans, SortedBins
from npformula.core.smoothing.nearest import Neighbours
from npformula.fits.call import Call, model_function
from npformula.fits.tuning import Tuning, ratio_grid, search_tuning
from npformula.models.smoothers.fit import LocalFit, Sites
from npformula.rbase.columns import read_numbers
from npformula.rbase.containers import Array

_MOST_BINS = 10_000_000
_EVERY_BIN_COUNT = 20_000_000  # rows times the counts that are all tried
_MOST_RANKED = 150_000_000  # with several predictors, rows times the largest k that is tried
_EVERY_K = 16_000_000  # rows times the values of k that are all tried


@model_function("regressogram")
def regressogram(
    call: Call, *, bins: Any = None, subset: Any = None, weights: Any = None, na_action: str = "omit"
) -> RegressogramFit:
    """Estimate a regression by the mean of the responses in each bin, as ``tapply(y, cut(x, ...), mean)`` does in R.

    Parameters
    ----------
    formula, data, subset, weights, na_action : as in `lm`; the predictors are numeric.
    bins : a number of equal bins over the range of the data, or their edges; with several predictors, one number for
        all or a list with an entry for each. Bins are closed on the right, and the first on the left too. By default
        leave-one-out cross-validation chooses the number.

    Examples
    --------
    >>> regressogram("dist ~ speed", data("cars"), bins=3).predict({"speed": [5, 15, 25]})
           1        2        3
    17.00000 40.83333 65.46667
    """
    sites = Sites.read(call)
    tuning = _search_bins(sites) if bins is None else None
    bins = bins if tuning is None else tuning.best
    columns = sites.x.T
    each = [bins] * len(columns) if len(columns) == 1 or isinstance(bins, (numbers.Real, str)) else list(bins)
    if len(each) != len(columns):
        raise ArgumentError(f"'bins' needs an entry for each of the {len(columns)} predictors, not {len(each)}")
    edges = [_edges(column, given) for column, given in zip(columns, each, strict=True)]
    if math.prod(len(part) - 1 for part in edges) > 2**62:
        raise ArgumentError("'bins' makes too many boxes")
    fit = RegressogramFit(call, sites, edges, fixed=all(np.size(given) > 1 for given in each))
    fit.tuning = tuning
    return fit


class RegressogramFit(LocalFit):
    """What `regressogram` returns. Has `bins`, their number, and `edges`; with several predictors, a list of each."""

    method = "Regressogram"
    emptiness = "they lie in an empty bin or outside the bins"
    is_stepped = True

    def __init__(self, call: Call, sites: Sites, edges: list[Floats], *, fixed: bool) -> None:
        super().__init__(call, sites, BinMeans(sites.x, sites.y, sites.weights, edges), fixed=fixed)
        self._counts = [len(part) - 1 for part in edges]
        self.bins = self._counts if len(edges) > 1 else self._counts[0]
        self.edges = [Array(part.copy()) for part in edges] if len(edges) > 1 else Array(edges[0].copy())

    def setting(self, digits: int) -> str:
        return f"Bins: {' by '.join(map(str, self._counts))}"


def _edges(x: Floats, bins: Any) -> Floats:
    edges = np.sort(read_numbers(bins, "bins"))
    if edges.size == 1:
        return np.linspace(x.min(), x.max(), whole_number("bins", edges.item(), 1, _MOST_BINS) + 1)
    if edges.ndim != 1 or len(edges) < 2 or not (edges[1:] > edges[:-1]).all():
        raise ArgumentError("'bins' must be a number of bins, or their edges with none missing or repeated")
    return edges


def _search_bins(sites: Sites) -> Tuning:
    rows, dimensions = sites.x.shape
    low, high = sites.x.min(axis=0), sites.x.max(axis=0)
    line = SortedBins(sites.x[:, 0], sites.y, sites.weights) if dimensions == 1 else None

    def score(count: float) -> float:
        edges = np.linspace(low, high, int(count) + 1).T
        if line is not None:
            return sites.denoised(line.deleted_score(edges[0]))
        return sites.score(BinMeans(sites.x, sites.y, sites.weights, list(edges)).deleted_residuals())

    most = max(math.ceil((rows / 2) ** (1 / dimensions)), 1)
    every = min(most, max(_EVERY_BIN_COUNT // rows, 50), 1000)
    grid = np.concatenate([np.arange(1, every), ratio_grid(every, most, 1.1)])
    return search_tuning("bins", score, grid, whole=True, prefer_small=True)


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
        self.k = whole_number("k", k, 1, len(sites.y))
        super().__init__(call, sites, NearestMeans(neighbours, self.k), fixed=fixed)

    def setting(self, digits: int) -> str:
        return f"Neighbours: {self.k}"


def _search_k(sites: Sites, neighbours: Neighbours) -> Tuning:
    rows, dimensions = sites.x.shape
    if rows < 2:
        return Tuning.from_scores("k", {1: math.nan})
    if dimensions == 1 and rows * rows > _EVERY_K:
        grid = ratio_grid(1, rows - 1, 1.15)
        return search_tuning("k", lambda k: sites.score(neighbours.deleted_residuals(int(k))), grid, whole=True)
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
