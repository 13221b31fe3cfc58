"""Sums of powers over sliding windows, as differences of running sums.

To keep their digits, the sums start afresh for each small group of windows, and run outwards from its middle.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from npformula.core.arrays import Floats, Integers
from npformula.core.smoothing.cells import Cells
from npformula.core.smoothing.direct import batches

_BLOCK_CELLS = 20_000
_RUN = 16
_ACCUMULATOR = np.tri(_RUN).T.copy()  # a matrix product makes short running sums several times as fast as `cumsum`
_FEW = 32


class PrefixSums:
    """Sums over any stretches along the last axis of `values`, which large values elsewhere do not blur."""

    def __init__(self, values: Floats) -> None:
        # What each step of the running sums lost to rounding is kept, so that their differences are exact.
        self._sums = running, lost = np.zeros((2, *values.shape[:-1], values.shape[-1] + 1))
        values.cumsum(axis=-1, out=running[..., 1:])
        (values - (running[..., 1:] - running[..., :-1])).cumsum(axis=-1, out=lost[..., 1:])

    def between(self, starts: Integers, stops: Integers) -> Floats:
        parts = self._sums.take(stops, axis=-1) - self._sums.take(starts, axis=-1)
        return np.asarray(parts[0] + parts[1])


class RunningSums:
    """Some groups of windows. `members` are their points' positions; `offsets`, those points less the groups' centres.

    `distances` (groups, 2, reach) is the sample as seen from each centre, to the left and to the right.
    """

    def __init__(self, x: Floats, groups: Cells, middles: Integers, reach: int, bounds: Integers, unit: float) -> None:
        reach = -(-reach // _RUN) * _RUN
        centres, owners = groups.centres, np.repeat(np.arange(len(middles)), groups.counts)
        self.members = groups.members()
        self.offsets = (groups.x[self.members] - centres[owners]) / unit
        # The first step on each side is a blank, which stands for the empty sum.
        steps = np.arange(reach)
        self._positions = middles[:, None, None] + np.array([-steps, steps - 1])
        self.distances = (x.take(self._positions, mode="clip") - centres[:, None, None]) / unit
        steps = bounds[:, self.members] - middles[owners]
        self._places = (2 * owners + (steps > 0)) * reach + np.abs(steps)

    def over_windows(self, values: Floats, powers: int, factors: Floats | None = None) -> Floats:
        """Return the (powers, pieces, m) sums of `values`, times any `factors`, times each power of `distances`."""
        terms = values.take(self._positions, mode="clip")
        if factors is not None:
            terms *= factors
        terms[:, 0] *= -1
        terms[:, :, 0] = 0.0
        results = np.empty((powers, len(self._places) - 1, len(self.members)))
        for result in results:
            ends = _accumulated(terms).take(self._places)
            np.subtract(ends[1:], ends[:-1], out=result)
            terms *= self.distances
        return results


def _accumulated(terms: Floats) -> Floats:
    """Return the running sums along the last axis, made in stages, so that their rounding does not pile up."""
    if terms.shape[-1] % _RUN:
        return terms.cumsum(axis=-1)
    sums = np.dot(terms.reshape(-1, _RUN), _ACCUMULATOR).reshape(*terms.shape[:-1], -1, _RUN)
    sums[..., 1:, :] += _accumulated(sums[..., -1])[..., :-1, None]
    return sums.reshape(terms.shape)


def running_sums(x: Floats, points: Floats, bounds: Integers, width: float, unit: float) -> Iterator[RunningSums]:
    """Group sorted `points` by `width`. The (pieces + 1, m) `bounds` cut each one's window out of the sorted `x`."""
    groups = Cells.covering(points, width, _FEW)
    middles = np.searchsorted(x, groups.centres, "right")
    reaches = np.maximum(middles - bounds[0, groups.starts], bounds[-1, groups.stops - 1] - middles)
    for chosen, reach in batches(reaches + 1, _BLOCK_CELLS):
        yield RunningSums(x, groups.take(chosen), middles[chosen], reach, bounds, unit)
