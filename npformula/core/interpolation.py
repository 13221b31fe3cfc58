"""Interpolation by a cubic spline."""

from __future__ import annotations

import numpy as np
import scipy

from npformula.core.arrays import Floats


def cubic_spline(x: Floats, y: Floats, at: Floats) -> Floats:
    """Interpolate as R's ``spline`` does by default, through two or more points in increasing order of `x`.

    At each end the third derivative is that of the cubic through the four nearest points (Forsythe, Malcolm and Moler).
    """
    unit = x[-1] - x[0]
    x, at = (x - x[0]) / unit, (at - x[0]) / unit
    widths = np.diff(x)
    slopes = np.diff(y) / widths
    sixths = np.zeros(len(x))  # of the second derivative
    if len(x) > 2:
        bands, right = np.zeros((3, len(x))), np.zeros(len(x))
        bands[0, 1:] = bands[2, :-1] = widths
        bands[1] = np.concatenate([-widths[:1], 2 * (widths[:-1] + widths[1:]), -widths[-1:]])
        right[1:-1] = np.diff(slopes)
        if len(x) > 3:
            thirds = np.diff(right[1:-1] / (x[2:] - x[:-2])) / (x[3:] - x[:-3])
            right[0], right[-1] = widths[0] ** 2 * thirds[0], -(widths[-1] ** 2) * thirds[-1]
        sixths = scipy.linalg.solve_banded((1, 1), bands, right)
    piece = np.clip(np.searchsorted(x, at, side="right") - 1, 0, len(widths) - 1)
    after = (at - x[piece]) / widths[piece]
    before = 1 - after
    bend = (after**3 - after) * sixths[piece + 1] + (before**3 - before) * sixths[piece]
    return before * y[piece] + after * y[piece + 1] + widths[piece] ** 2 * bend
