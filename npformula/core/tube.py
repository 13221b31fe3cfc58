"""The volume-of-tube formula for simultaneous bands (Sun and Loader, 1994, Annals of Statistics 22, 1328-1345).

As x moves, a smoother's weights l(x), scaled to unit length, trace a curve or a surface on the unit sphere. The chance
that the estimate strays c standard errors from its mean anywhere depends on little but the size of that figure.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from npformula.core.arrays import Floats
from npformula.core.brent import brent_root
from npformula.core.distributions import t_quantile


@dataclass(frozen=True, repr=False, eq=False)
class Tube:
    """For a curve, `length` is its length; for a surface, half its perimeter."""

    length: float
    area: float = 0.0

    def miss_probability(self, multiplier: float, df: float) -> float:
        """Return about how often a band of `multiplier` standard errors, on `df` degrees of freedom, fails anywhere."""
        log_base = math.log1p(multiplier**2 / df)
        ends = 2 * scipy.special.stdtr(df, -multiplier)
        edges = self.length / math.pi * math.exp(-df / 2 * log_base)
        gamma_ratio = math.exp(math.lgamma((df + 1) / 2) - math.lgamma(df / 2)) / math.sqrt(df)
        inside = self.area / math.pi**1.5 * gamma_ratio * multiplier * math.exp(-(df - 1) / 2 * log_base)
        return float(ends + edges + inside)

    def multiplier(self, level: float, df: float) -> float:
        """Return how many standard errors wide each side of the band must be."""
        if not df > (1 if self.area else 0):
            return math.nan
        low = high = float(t_quantile((1 + level) / 2, df))
        while self.miss_probability(high, df) > 1 - level:
            low, high = high, 2 * high
            if high > 1e100:
                return math.inf
        if low == high:
            return high
        return brent_root(lambda c: self.miss_probability(c, df) - (1 - level), low, high, 1e-12)


def curve_tube(blocks: Iterable[Floats]) -> Tube:
    """Measure the path through the directions of the rows of `blocks`, stepping over rows that are NaN."""
    length, last = 0.0, None
    for block in blocks:
        units = _unit_rows(block)
        units = units[~np.isnan(units[:, 0])]
        if len(units):
            length += float(_arcs(units[1:], units[:-1]).sum() + (0 if last is None else _arcs(units[:1], last)[0]))
            last = units[-1:]
    return Tube(length)


def surface_tube(lines: Iterable[Floats | scipy.sparse.csr_array]) -> Tube:
    """Measure the surface through a grid of directions, given a line of it at a time, by cutting it into triangles."""
    area, perimeter, last, last_along = 0.0, 0.0, None, None
    for line in lines:
        units = _unit_rows(line)
        along = _arcs(units[1:], units[:-1])
        if last is None or last_along is None:
            perimeter += np.nansum(along)
        else:
            across, diagonal = _arcs(units, last), _arcs(units[1:], last[:-1])
            area += np.nansum(_triangles(along, across[:-1], diagonal) + _triangles(last_along, across[1:], diagonal))
            perimeter += np.nansum(across[[0, -1]])
        last, last_along = units, along
    return Tube(float(perimeter + np.nansum(along)) / 2, float(area))


def _lengths(rows: Any) -> Floats:
    squares = np.einsum("ij,ij->i", rows, rows) if isinstance(rows, np.ndarray) else (rows * rows).sum(axis=1)
    return np.asarray(np.sqrt(squares))


def _unit_rows(rows: Any) -> Any:
    with np.errstate(invalid="ignore", divide="ignore"):
        units = rows / _lengths(rows)[:, None]
    return units if isinstance(units, np.ndarray) else units.tocsr()


def _arcs(units: Any, others: Any) -> Floats:
    return 2 * np.arcsin(np.minimum(_lengths(units - others) / 2, 1))


def _triangles(a: Floats, b: Floats, c: Floats) -> Floats:
    half = (a + b + c) / 2
    return np.sqrt(np.maximum(half * (half - a) * (half - b) * (half - c), 0))
