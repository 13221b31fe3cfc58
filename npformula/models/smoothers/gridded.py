"""R's kernel regressions that return a curve on a grid, and the plug-in bandwidth."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from npformula.conditions import (
    ArgumentError,
    DataError,
    FitError,
    choose,
    flag,
    not_negative,
    positive_number,
    warn,
    whole_number,
)
from npformula.core.arrays import Booleans, Floats, map_chunks
from npformula.core.smoothing.binned import linear_bins
from npformula.core.smoothing.grid_fit import GridFit, kernel_steps
from npformula.core.smoothing.plug_in import best_bandwidth, blocked_quartics
from npformula.core.smoothing.points import even_points, extremes, stable_order, typical_value
from npformula.core.smoothing.windows import window_means
from npformula.models.smoothers.coordinates import Curve
from npformula.models.smoothers.inputs import MOST_POINTS, finite_vector, read_range, read_scatter
from npformula.printing.numbers import mark_undefined
from npformula.rbase.containers import Array

_QUARTILE_DEVIATION = 0.3706506  # a normal's standard deviation if its quartiles are at 1/4, to R's digits
_LARGEST_GRID = 200_000
_HIGHEST_DEGREE = 20


def ksmooth(
    x: Any,
    y: Any = None,
    kernel: str = "box",
    bandwidth: float = 0.5,
    *,
    range_x: Any = None,
    n_points: int | None = None,
    x_points: Any = None,
    data: Any = None,
    subset: Any = None,
) -> Curve:
    """Compute the Nadaraya-Watson estimate on R's scale of bandwidths, as R's ``ksmooth`` does; return `x` and `y`.

    Parameters
    ----------
    x, y : two vectors, or a formula and its data.
    kernel : ``"box"``, or ``"normal"``, which ends at four standard deviations.
    bandwidth : the kernel's quartiles lie a quarter of this either side of its centre.
    x_points : where to estimate; by default `n_points` (the number of rows, or 100 if more) spread over `range_x`.
    data, subset : as in `lm`, for a formula.

    Examples
    --------
    >>> ksmooth("dist ~ speed", data("cars"), "normal", bandwidth=3, n_points=3).y
    [1]  6.18656 40.35391 89.29089
    """
    kernel, bandwidth = choose("kernel", kernel, ["box", "normal"]), positive_number("bandwidth", bandwidth)
    columns = read_scatter("ksmooth", x, y, data, subset)
    x, y = columns.values
    if x_points is None:
        count = max(100, len(x)) if n_points is None else whole_number("n_points", n_points, 1, MOST_POINTS)
        low, high = extremes(x) if range_x is None else read_range("range_x", range_x)
        points, step = even_points(low, high, count), (high - low) / max(count - 1, 1)
    else:
        points, step = np.sort(finite_vector(x_points, "x_points")), None
    deviation = _QUARTILE_DEVIATION * bandwidth if kernel == "normal" else None
    means = window_means(x, y, points, 4 * deviation if deviation else bandwidth / 2, deviation, step)
    return Curve(Array(points), Array(means), (columns.names[0], columns.names[1]))


def locpoly(
    x: Any,
    y: Any = None,
    *,
    drv: int = 0,
    degree: int | None = None,
    kernel: str = "normal",
    bandwidth: Any = None,
    gridsize: int = 401,
    bwdisc: int = 25,
    range_x: Any = None,
    binned: bool = False,
    truncate: bool = True,
    data: Any = None,
    subset: Any = None,
) -> Curve:
    """Estimate a regression, a density or a derivative by binned local polynomials, as KernSmooth's ``locpoly`` does.

    Parameters
    ----------
    x, y : two vectors, or a formula and its data. With `x` alone, or ``"~ x"``, the estimate is of its density.
    drv, degree : the derivative to estimate, and the polynomials' degree, by default ``drv + 1``.
    kernel : only ``"normal"``.
    bandwidth : the kernel's standard deviation, which must be given: one number, or one for each point of the grid,
        which is then rounded to one of `bwdisc` values.
    gridsize, range_x : how many points to estimate at, and the two ends.
    binned : whether `x` and `y` are already the counts and the totals of the response on the grid.
    truncate : whether rows outside `range_x` are ignored, or else moved to its ends.
    data, subset : as in `lm`, for a formula.

    Examples
    --------
    >>> locpoly("accel ~ times", data("mcycle"), bandwidth=2).y[[0, 128]]
    [1]   -0.9448466 -100.4769576
    """
    choose("kernel", kernel, ["normal"])
    drv, truncate = whole_number("drv", drv, 0, _HIGHEST_DEGREE), flag("truncate", truncate)
    degree = drv + 1 if degree is None else whole_number("degree", degree, drv, _HIGHEST_DEGREE)
    columns = read_scatter("locpoly", x, y, data, subset, alone=True)
    x, y = (*columns.values, None)[:2]
    if flag("binned", binned) and range_x is None:
        raise ArgumentError("binned counts need 'range_x', the two ends of their grid")
    size = whole_number("gridsize", len(x) if binned and y is not None else gridsize, 2, _LARGEST_GRID)
    low, high = _grid_ends(x, range_x, 0.05 if y is None else 0.0)
    step, level = (high - low) / (size - 1), 0.0
    if y is None:
        # KernSmooth's grid for a density leaves out its upper end.
        inside = x[(x >= low) & (x < high)] if truncate else x.clip(low, high)
        counts = x if binned else linear_bins(inside, [None], size, low, step)[0]
        if len(counts) != size or not (total := counts.sum() if binned else len(x)):
            raise DataError(f"binned 'x' must be 'gridsize' counts, {size}, that are not all zero")
        counts, totals = np.ones(size), counts / (total * step)
    elif binned:
        counts, totals = x, y
    else:
        level = typical_value(y)
        if range_x is not None:
            kept = (x >= low) & (x <= high) | (not truncate)
            x, y = x[kept].clip(low, high), y[kept]
        parts = map_chunks(lambda rows: linear_bins(x[rows], [None, y[rows] - level], size, low, step), len(x), 4)
        bins = sum(parts[1:], parts[0])
        counts, totals = bins[0], bins[1]
    estimates = np.empty(size)
    for width, chosen in _rounded_bandwidths(bandwidth, size, whole_number("bwdisc", bwdisc, 1)):
        estimates[chosen] = _grid_fit(counts, totals, width / step, degree).derivative(drv, step)[chosen]
    estimates += 0.0 if drv else level
    if gaps := np.count_nonzero(np.isnan(estimates)):
        warn(f"the estimate is NaN at {gaps} of {size} points: too few rows are near them at this bandwidth")
        estimates = mark_undefined(estimates)
    labels = columns.names[0], "Density" if y is None else columns.names[1]
    return Curve(Array(even_points(low, high, size)), Array(estimates), labels)


def dpill(
    x: Any,
    y: Any = None,
    *,
    blockmax: int = 5,
    divisor: float = 20,
    trim: float = 0.01,
    proptrun: float = 0.05,
    gridsize: int = 401,
    range_x: Any = None,
    truncate: bool = True,
    data: Any = None,
    subset: Any = None,
) -> float:
    """Choose the bandwidth of Gaussian local lines by the direct plug-in rule, as KernSmooth's ``dpill`` does.

    Parameters
    ----------
    x, y : two vectors, or a formula and its data.
    blockmax, divisor : the first estimate is made of quartics on at most `blockmax` blocks of at least `divisor` rows.
    trim : the share of the rows to drop at each end of `x`.
    proptrun : the share of the range, at each end, that does not count towards the curvature.
    gridsize, range_x, truncate, data, subset : as in `locpoly`.

    Examples
    --------
    >>> round(dpill("accel ~ times", data("mcycle")), 4)
    1.4453
    """
    blocks, divisor = whole_number("blockmax", blockmax, 1), positive_number("divisor", divisor)
    size, truncate = whole_number("gridsize", gridsize, 2, _LARGEST_GRID), flag("truncate", truncate)
    x, y = read_scatter("dpill", x, y, data, subset).values
    dropped = math.floor(not_negative("trim", trim, below=0.5) * len(x))
    margin = math.floor(not_negative("proptrun", proptrun, below=0.5) * size)
    order = stable_order(x)[dropped : len(x) - dropped]
    low, high = _grid_ends(x[order], range_x, 0.0)
    if truncate and range_x is not None:
        order = order[(x[order] >= low) & (x[order] <= high)]
    x, y = x[order], y[order] - typical_value(y)
    if len(x) < 6 or np.count_nonzero(x[1:] != x[:-1]) < 4:
        raise DataError("dpill needs at least 6 rows, with 5 distinct values of 'x', after trimming")
    # With both variables on a unit scale, no power of either can overflow.
    x, y = (x - low) / (high - low), y / (np.abs(y).max() or 1.0)
    pilot = blocked_quartics(x, y, max(min(int(len(x) // divisor), blocks, (len(x) - 1) // 5), 1))
    if pilot.variance < 1e-26 or not pilot.product:
        raise FitError("dpill has no answer: 'y' shows no noise, or no curvature, about quartics in 'x'")
    counts, totals, squares = linear_bins(x.clip(0, 1), [None, y, y * y], size, 0.0, 1 / (size - 1))
    # Stretches too bare for a local fit are passed over, in each sum alike.
    cubics = _grid_fit(counts, totals, pilot.curvature_bandwidth() * (size - 1), 3)
    bends = counts * np.square(cubics.derivative(2, 1 / (size - 1)))
    if not (curvature := float(np.nansum(bends[margin : size - margin])) / len(x)):
        raise FitError("dpill has no answer: away from its ends, 'x' is too sparse to show curvature; raise 'trim'")
    lines = _grid_fit(counts, totals, pilot.variance_bandwidth(curvature) * (size - 1), 1)
    fitted = lines.derivative(0, 1.0)
    residual = float(np.nansum(squares - 2 * fitted * totals + counts * fitted**2))
    df = lines.df_residual()
    if not (residual > 0 and df > 0):
        raise FitError("dpill has no answer: 'x' is too sparse to show the variance of 'y'")
    return (high - low) * best_bandwidth(residual / df, curvature, len(x))


def _grid_ends(x: Floats, range_x: Any, margin: float) -> tuple[float, float]:
    if range_x is None:
        low, high = extremes(x)
        low, high = low - margin * (high - low), high + margin * (high - low)
    else:
        low, high = read_range("range_x", range_x)
    if low == high:
        raise DataError("'x' is constant" if range_x is None else "the two ends of 'range_x' are the same")
    return low, high


def _grid_fit(counts: Floats, totals: Floats, bandwidth: float, degree: int) -> GridFit:
    if not kernel_steps(bandwidth):
        raise ArgumentError("the grid is too coarse for so small a bandwidth; increase 'gridsize'")
    with np.errstate(all="ignore"):
        return GridFit(counts, totals, bandwidth, degree)


def _rounded_bandwidths(bandwidth: Any, size: int, count: int) -> list[tuple[float, Booleans | slice]]:
    """Return up to `count` bandwidths, evenly spaced in their logarithms, each with the grid's points that take it."""
    if bandwidth is None:
        raise ArgumentError("locpoly needs a 'bandwidth'; dpill chooses one, and so does local_poly by itself")
    if isinstance(bandwidth, float) and 0 < bandwidth < math.inf:
        return [(bandwidth, slice(None))]
    given = finite_vector(bandwidth, "bandwidth")
    if len(given) not in (1, size) or (least := float(given.min())) <= 0:
        raise ArgumentError(f"'bandwidth' must be a positive number, or one for each of the {size} points of the grid")
    if count == 1 or not np.ptp(logs := np.log(given)):
        return [(least, slice(None))]
    places = np.round((logs - logs.min()) / (np.ptp(logs) / (count - 1)) + 1).astype(np.intp) - 1
    widths = np.exp(np.linspace(logs.min(), logs.max(), count))
    return [(float(widths[place]), places == place) for place in np.unique(places)]
