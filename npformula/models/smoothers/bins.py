"""The regressogram."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterator
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, whole_number
from npformula.core.arrays import Floats
from npformula.core.smoothing.averages import BinMeans, SortedBins
from npformula.core.smoothing.points import even_points, extremes
from npformula.fits.call import Call, model_function
from npformula.fits.tuning import Tuning, ratio_grid, search_tuning
from npformula.models.smoothers.fit import LocalFit, Sites
from npformula.rbase.columns import read_numbers
from npformula.rbase.containers import Array

_MOST_BINS = 10_000_000
_EVERY_BIN_COUNT = 20_000_000  # rows times the counts that are all tried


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
    estimator: BinMeans

    def __init__(self, call: Call, sites: Sites, edges: list[Floats], *, fixed: bool) -> None:
        super().__init__(call, sites, BinMeans(sites.x, sites.y, sites.weights, edges), fixed=fixed)
        self._counts = [len(part) - 1 for part in edges]
        self.bins = self._counts if len(edges) > 1 else self._counts[0]
        self.edges = [Array(part.copy()) for part in edges] if len(edges) > 1 else Array(edges[0].copy())

    def tube_blocks(self, points: Floats) -> Iterator[Floats]:
        return self.estimator.indicator_blocks(points)

    def setting(self, digits: int) -> str:
        return f"Bins: {' by '.join(map(str, self._counts))}"


def _edges(x: Floats, bins: Any) -> Floats:
    edges = np.sort(read_numbers(bins, "bins"))
    if edges.size == 1:
        return even_points(*extremes(x), whole_number("bins", edges.item(), 1, _MOST_BINS) + 1)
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
    return search_tuning("bins", score, grid, whole=True, prefer_small=True, rows=rows)
