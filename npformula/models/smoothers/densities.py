"""The kernel density estimate of one variable."""

from __future__ import annotations

import math
import numbers
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, choose, flag, positive_number, warn, whole_number
from npformula.core.arrays import Floats
from npformula.core.smoothing.binned import DENSITY_KERNELS, DensityKernel, convolved, linear_bins
from npformula.core.smoothing.points import even_points, extremes
from npformula.descriptive.summaries import summarise
from npformula.fits.call import as_r_code, call_text, is_literal
from npformula.formulas.syntax import Name
from npformula.graphics import canvas, marks
from npformula.graphics.options import plot_function
from npformula.models.smoothers.coordinates import Curve
from npformula.models.smoothers.inputs import (
    Columns,
    finite_vector,
    formula_columns,
    name_of,
    read_vector,
    refuse_formula_options,
)
from npformula.models.smoothers.rules import RULES
from npformula.printing.numbers import format_general
from npformula.rbase.containers import Array
from npformula.rbase.labels import match_labels

_FEWEST_BINS = 512
_MOST_BINS = 2**24


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Density(Curve):
    """What `density` returns: the curve's `x` and `y`, the bandwidth `bw`, and the sample's size `n`."""

    bw: float
    n: int
    call: str
    data_name: str

    def r_text(self, digits: int | None = None) -> str:
        bandwidth = format_general(self.bw, digits or 4)
        heading = f"\nCall:\n\t{self.call}\n\nData: {self.data_name} ({self.n} obs.);\tBandwidth 'bw' = {bandwidth}\n"
        return f"{heading}\n{summarise(self.as_data_frame())}"

    @plot_function
    def plot(self, *, zero_line: bool = True, ax: Any = None, **look: Any) -> Any:
        """Draw the estimate on new axes; `zero_line`, `col`, `lwd` and `lty` are as in R."""
        ax = self.lines(ax=canvas.get_axes(ax), **look)
        if flag("zero_line", zero_line):
            marks.reference_line(ax, h=0, linestyle="-")
        canvas.set_titles(ax, *self.labels, f"N = {self.n}, bandwidth = {format_general(self.bw, 4)}")
        return ax


def density(
    x: Any = None,
    data: Any = None,
    *,
    bw: float | str | None = None,
    adjust: float | None = None,
    kernel: str | None = None,
    weights: Any = None,
    window: str | None = None,
    width: float | str | None = None,
    give_rkern: bool = False,
    subdensity: bool | None = None,
    warn_wbw: bool | None = None,
    n: int | None = None,
    from_: float | None = None,
    to: float | None = None,
    cut: float | None = None,
    ext: float | None = None,
    old_coords: bool | None = None,
    na_rm: bool | None = None,
    subset: Any = None,
) -> Any:
    """Estimate a density on a grid, as R's ``density`` does: by binning, and convolving with a kernel.

    Parameters
    ----------
    x : a vector, which `bw` may follow as in R; or a formula ``"~ x"``, with `data` and `subset` as in `lm`.
    bw, adjust : the kernel's standard deviation is their product. `bw` is a number or a rule: ``"nrd0"`` (the default),
        ``"nrd"``, ``"ucv"``, ``"bcv"``, ``"SJ"`` (or ``"SJ-ste"``) or ``"SJ-dpi"``.
    width : instead of `bw`, the kernel's whole width; four standard deviations of the Gaussian.
    kernel, window : ``"gaussian"`` (the default), ``"epanechnikov"``, ``"rectangular"``, ``"triangular"``,
        ``"biweight"``, ``"cosine"`` or ``"optcosine"``.
    weights : they should sum to one, unless `subdensity`. The rules ignore them, and say so unless ``warn_wbw=False``.
    give_rkern : return only the integral of the kernel's square.
    n, from_, to, cut : the grid: by default 512 points that reach ``cut=3`` bandwidths past the data.
    ext, old_coords : the binning reaches ``ext=4`` bandwidths further; `old_coords` gives the digits of R before 4.4.
    na_rm : whether missing values are dropped, as they are by a formula, or else refused.

    Examples
    --------
    >>> estimate = density("~ eruptions", data("faithful"), bw="SJ")
    >>> round(estimate.bw, 3), estimate.n
    (0.14, 272)
    """
    shape = DENSITY_KERNELS[choose("kernel", window or kernel or "gaussian", DENSITY_KERNELS)]
    if flag("give_rkern", give_rkern):
        return shape.roughness / shape.radius
    if not isinstance(x, str) and bw is None and np.isscalar(data):
        bw, data = cast("float | str", data), None
    given = {"bw": bw, "adjust": adjust, "kernel": kernel, "weights": weights, "window": window, "width": width}
    given |= {"subdensity": subdensity, "warnWbw": warn_wbw, "n": n, "from": from_, "to": to, "cut": cut, "ext": ext}
    given |= {"old.coords": old_coords, "na.rm": na_rm, "subset": subset}
    columns = _read_sample(x, data, weights, subset, _is_set("na_rm", na_rm))
    (values,), (name,), masses, size = columns.values, columns.names, columns.weights, len(columns.values[0])
    if masses is not None and not _is_set("subdensity", subdensity) and abs(masses.sum() - 1) > 1.5e-8:
        warn("the 'weights' do not sum to 1, so the estimate is not a density")
    if not (finite := np.isfinite(values)).all():
        values, masses = values[finite], None if masses is None else masses[finite]
    if not len(values):
        raise DataError(f"'{name}' has no finite values")
    if bw is None and isinstance(width, numbers.Real):
        bw = positive_number("width", width) / (2 * shape.radius if shape.is_compact else 4)
    if isinstance(bw := next(choice for choice in (bw, width, "nrd0") if choice is not None), str):
        if masses is not None and (np.ptp(masses) > 0 if warn_wbw is None else _is_set("warn_wbw", warn_wbw)):
            warn(f"the bandwidth rule '{bw}' does not use the 'weights'")
        bw = _by_rule(bw, values, name)
    bw = positive_number("bw", bw) * positive_number("adjust", 1 if adjust is None else adjust)
    margin = bw * _number("cut", cut, 3.0)
    least, greatest = extremes(values)
    low, high = _number("from_", from_, least - margin), _number("to", to, greatest + margin)
    if low > high:
        raise ArgumentError("'from_' must not be above 'to'")
    grid = even_points(low, high, whole_number("n", _FEWEST_BINS if n is None else n, 1, _MOST_BINS))
    reach = bw * positive_number("ext", 4 if ext is None else ext)
    heights = _heights(values, masses, shape, bw, grid, (low - reach, high + reach), _is_set("old_coords", old_coords))
    heights = heights / size if masses is None else heights
    for option, value in (("weights", weights), ("subset", subset)):
        if value is not None:
            given[option] = as_r_code(option, value) if is_literal(value) else Name(name_of(value, option))
    labels, call = (name, "Density"), call_text("density.default", x=Name(name), **given).replace("\n", "")
    return Density(Array(grid), Array(heights), labels, bw=bw, n=size, call=call, data_name=name)


def _is_set(name: str, value: Any) -> bool:
    return value is not None and flag(name, value)


def _number(name: str, value: Any, default: float) -> float:
    if value is not None and not (isinstance(value, numbers.Real) and math.isfinite(value)):
        raise ArgumentError(f"'{name}' must be a finite number, not {value!r}")
    return float(default if value is None else value)


def _read_sample(x: Any, data: Any, weights: Any, subset: Any, drops_missing: bool) -> Columns:
    if isinstance(x, str):
        return formula_columns("density", x, data, (1,), subset=subset, weights=weights)
    refuse_formula_options("density", data=data, subset=subset)
    if x is None:
        raise ArgumentError("density needs a vector 'x', or a formula and its data")
    name = name_of(x, "x")
    values = read_vector(x, name)
    if weights is not None:
        weights = finite_vector(
            match_labels(weights, x.index, "weights") if isinstance(x, pd.Series) else weights, "weights"
        )
        if len(weights) != len(values) or weights.min() < 0:
            raise DataError(f"'weights' must be {len(values)} numbers, one for each of '{name}', and none negative")
    if (missing := np.isnan(values)).any():
        if not drops_missing:
            raise DataError(f"'{name}' has {missing.sum()} missing values; na_rm=True drops them")
        values = values[~missing]
        if weights is not None:
            is_whole, weights = abs(weights.sum() - 1) <= 1.5e-8, weights[~missing]
            weights = weights / weights.sum() if is_whole and weights.any() else weights
    return Columns([values], (name,), weights)


def _by_rule(rule: str, values: Floats, name: str) -> float:
    select = RULES[choose("bw", rule.lower(), RULES)]
    if len(values) < 2:
        raise DataError(f"the rule '{rule}' needs at least 2 values of '{name}'; give 'bw' as a number")
    if not (bandwidth := select(values)):
        raise DataError(f"the rule '{rule}' gives a 'bw' of zero, as the quartiles of '{name}' coincide")
    return bandwidth


def _heights(
    values: Floats,
    masses: Floats | None,
    kernel: DensityKernel,
    bandwidth: float,
    grid: Floats,
    ends: tuple[float, float],
    old_coordinates: bool,
) -> Floats:
    bins = max(_FEWEST_BINS, 2 ** math.ceil(math.log2(len(grid))))
    if not 0 < (step := (ends[1] - ends[0]) / (bins - 1)) < math.inf:
        raise ArgumentError("'bw' is out of all proportion to the values")
    kernel_step = step * (2 * bins - 2) / (2 * bins - 1) if old_coordinates else step
    with np.errstate(all="ignore"):
        filled = linear_bins(values, [masses], bins, ends[0], step, inside=False)[0]
        heights = convolved(filled, kernel.at(kernel_step * np.arange(bins + 1), bandwidth))
    return np.interp((grid - ends[0]) / step, np.arange(bins), heights)
