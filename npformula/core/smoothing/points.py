"""Preparing a sample for sums: sorting it, merging its ties, and finding a level to measure from."""

from __future__ import annotations

import numpy as np

from npformula.core.arrays import Floats, Integers, row_blocks

_FEW_VALUES = 1000
_FEW_EDGES = 24
_TABLE_CELLS = 8192


def distinct_points(x: Floats) -> tuple[Floats, Integers]:
    """Return the distinct columns of (d, n) `x`, sorted by their first coordinate, and which one each column is."""
    order = np.argsort(x[0])
    if len(x) > 1 and ((first := x[0].take(order))[1:] == first[:-1]).any():
        order = np.lexsort(x[::-1])
    x = x.take(order, axis=1)
    is_new = np.ones(len(order), dtype=bool)
    is_new[1:] = (x[:, 1:] != x[:, :-1]).any(axis=0)
    which = np.empty_like(order)
    which[order] = np.cumsum(is_new) - 1
    return x.compress(is_new, axis=1), which


def stable_order(values: Floats) -> Integers:
    """Sort along the last axis, stably. The quicker sort is tried first, since it will do where nothing is tied."""
    if values.size < _FEW_VALUES:
        return values.argsort(kind="stable")
    order = values.argsort()
    ranked = np.take_along_axis(values, order, axis=-1)
    steps = ranked[..., 1:] != ranked[..., :-1]
    if steps.all():
        return order
    width = values.shape[-1]
    order[..., 1:] += width * steps.cumsum(axis=-1)
    return np.sort(order) % width


def count_below(edges: Floats, x: Floats) -> Integers:
    """Return how many of the sorted `edges` lie below each x. Bisection is slow on numbers that are in no order."""
    is_few = 0 < len(edges) <= _FEW_EDGES
    if len(x) < (100 * len(edges) if is_few else _TABLE_CELLS) or not 0 < len(edges) < _TABLE_CELLS // 4:
        return edges.searchsorted(x)
    counts = np.empty(len(x), dtype=np.intp)
    if is_few:
        for rows in row_blocks(len(x), 2):
            counts[rows] = np.add.reduce((x[rows] > edges[:, None]).view(np.uint8), dtype=np.uint8)
        return counts

    def cells_of(values: Floats) -> Integers:
        shares = (values.clip(edges[0], edges[-1]) - edges[0]) / (edges[-1] - edges[0] or 1.0)
        return (shares * _TABLE_CELLS).astype(np.intp)

    # A table over equal cells has the answer wherever a cell holds no edge.
    held = np.bincount(cells_of(edges))
    table = np.where(held, -1, held.cumsum())
    for rows in row_blocks(len(x), 2):
        counts[rows] = found = table.take(cells_of(x[rows]))
        unsure = rows.start + np.flatnonzero(found < 0)
        counts[unsure] = edges.searchsorted(x[unsure])
    return counts


def extremes(values: Floats) -> tuple[float, float]:
    """Return the least and the greatest of a vector."""
    if len(values) > _FEW_VALUES:
        return float(values.min()), float(values.max())
    # `argmin` starts in half the time of `min`, but copies a vector that is read-only.
    return values.item(values.argmin()), values.item(values.argmax())


def even_points(low: float, high: float, count: int) -> Floats:
    """Return the numbers of ``linspace``, in a quarter of its time."""
    points = np.arange(float(count))
    points *= (high - low) / max(count - 1, 1)
    points += low
    points[-1] = high if count > 1 else low
    return points


def median(values: Floats) -> float:
    """Return the median, in a fraction of the time of NumPy's, which also looks for NaN."""
    return _quantile(values.copy(), 0.5)


def central_range(values: Floats, tail: float) -> float:
    """Return the distance between the quantiles at `tail` and 1 - `tail`."""
    values = values.copy()
    return _quantile(values, 1 - tail) - _quantile(values, tail)


def _quantile(values: Floats, share: float) -> float:
    """Return R's default quantile, leaving the `values` in another order."""
    rank, weight = divmod(1 + share * (len(values) - 1), 1)
    values.partition(int(rank) - 1)
    below, rest = values.item(int(rank) - 1), values[int(rank) :]
    above = rest.item(rest.argmin()) if weight else below
    return below if above == below else (1 - weight) * below + weight * above


def typical_value(y: Floats) -> float:
    """Return a central value that outliers do not move. Sums about it keep their digits whatever the origin."""
    some = y[:: max(len(y) // 100, 1)].copy()
    some.sort()
    return float(some[len(some) // 2])
