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
_RUN = 256  # a longer running sum is made in two stages, so that its rounding does not pile up
_FEW = 32


class RunningSums:
    """Some groups of windows. `members` are their points' positions; `offsets`, those points less the groups' centres.

    `distances` (groups, 2, reach) is the sample as seen from each centre, to the left and to the right.
    """

    def __init__(self, x: Floats, groups: Cells, middles: Integers, reach: int, bounds: Integers, unit: float) -> None:
        reach = reach if reach <= _RUN else -(-reach // _RUN) * _RUN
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
        runs = terms.reshape(len(terms), 2, -1, min(terms.shape[2], _RUN))
        sums, results = np.empty_like(runs), np.empty((powers, len(self._places) - 1, len(self.members)))
        for result in results:
            np.cumsum(runs, axis=3, out=sums)
            if runs.shape[2] > 1:
                sums[:, :, 1:] += np.cumsum(sums[:, :, :-1, -1], axis=2)[..., None]
            ends = sums.take(self._places)
            np.subtract(ends[1:], ends[:-1], out=result)
            terms *= self.distances
        return results


def running_sums(x: Floats, points: Floats, bounds: Integers, width: float, unit: float) -> Iterator[RunningSums]:
    """Group sorted `points` by `width`. The (pieces + 1, m) `bounds` cut each one's window out of the sorted `x`."""
    groups = Cells.covering(points, width, _FEW)
    middles = np.searchsorted(x, groups.centres, "right")
    reaches = np.maximum(middles - bounds[0, groups.starts], bounds[-1, groups.stops - 1] - middles)
    for chosen, reach in batches(reaches + 1, _BLOCK_CELLS):
        yield RunningSums(x, groups.take(chosen), middles[chosen], reach, bounds, unit)
