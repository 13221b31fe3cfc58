"""Histograms, and the round numbers at which they are cut."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, DataError, choose, listing, positive_number, warn, whole_number
from npformula.core.arrays import Floats
from npformula.core.smoothing.breaks import pretty_breaks
from npformula.graphics import canvas, marks
from npformula.graphics.options import SHARED, plot_function, read_fill
from npformula.models.smoothers.inputs import (
    finite_vector,
    formula_columns,
    name_of,
    read_vector,
    refuse_formula_options,
)
from npformula.models.smoothers.rules import central_range, deviation
from npformula.printing.numbers import format_general, signif
from npformula.rbase.columns import read_numbers
from npformula.rbase.containers import Array, RList, Table

_MOST_BINS = 1_000_000


def pretty(
    x: Any,
    n: int = 5,
    *,
    min_n: int | None = None,
    shrink_sml: float = 0.75,
    high_u_bias: float = 1.5,
    u5_bias: float | None = None,
) -> Array:
    """Return about `n` + 1 equally spaced round numbers that cover the finite values of `x`, as R's ``pretty`` does.

    Parameters
    ----------
    min_n : the fewest intervals; by default a third of `n`.
    shrink_sml : scales the step when the values are all the same.
    high_u_bias, u5_bias : how much larger steps are favoured, and a step of 5 over one of 2.

    Examples
    --------
    >>> pretty([1, 15])
    [1]  0  2  4  6  8 10 12 14 16
    """
    values, n = _finite(x), whole_number("n", n, 0, _MOST_BINS)
    fewest = n // 3 if min_n is None else whole_number("min_n", min_n, 0, n)
    biases = {
        "shrink": positive_number("shrink_sml", shrink_sml),
        "bias": _not_negative("high_u_bias", high_u_bias),
        "five_bias": None if u5_bias is None else _not_negative("u5_bias", u5_bias),
    }
    if not len(values):
        return Array(values)
    return Array(pretty_breaks(float(values.min()), float(values.max()), n, fewest, **biases))  # type: ignore[arg-type]


def nclass_sturges(x: Any) -> int:
    """Return Sturges's number of bins, ``log2(n) + 1`` rounded up, as R's ``nclass.Sturges`` does.

    Examples
    --------
    >>> nclass_sturges(data("faithful")["waiting"])
    10
    """
    return math.ceil(math.log2(len(finite_vector(x))) + 1)


def nclass_scott(x: Any) -> int:
    """Return the number of bins of Scott's width, ``3.5 * sd * n^(-1/3)``, as R's ``nclass.scott`` does.

    Examples
    --------
    >>> nclass_scott(data("faithful")["waiting"])
    8
    """
    x = finite_vector(x)
    return _bins_of_width(x, 3.5 * deviation(x))


def nclass_fd(x: Any, digits: int = 5) -> int:
    """Return the number of bins of Freedman and Diaconis's width, ``2 * IQR * n^(-1/3)``, as R's ``nclass.FD`` does.

    The quartiles are those of `x` rounded to `digits` significant digits. If they coincide, wider quantiles stand in.

    Examples
    --------
    >>> nclass_fd(data("faithful")["waiting"])
    8
    """
    x = finite_vector(x)
    rounded = signif(x, whole_number("digits", digits, 1, 22))
    widths = (central_range(rounded, 0.5**power) / (1 - 2 * 0.5**power) for power in range(2, 10))
    return _bins_of_width(x, next(filter(None, widths), 0.0) or 3.5 * deviation(x))


_RULES = {"sturges": nclass_sturges, "scott": nclass_scott, "fd": nclass_fd, "freedman-diaconis": nclass_fd}


@dataclass(frozen=True, repr=False, eq=False)
class Histogram(RList):
    """What `hist` returns."""

    breaks: Array
    counts: Array
    density: Array
    mids: Array
    xname: str
    equidist: bool

    def r_text(self, digits: int | None = None) -> str:
        return super().r_text(digits) + '\nattr(,"class")\n[1] "histogram"'

    def as_data_frame(self) -> Table:
        """Return a row for each bin."""
        parts = {"from": self.breaks[:-1], "to": self.breaks[1:], "counts": self.counts, "density": self.density}
        rows = [str(row + 1) for row in range(len(self.counts))]
        return Table({name: np.asarray(part) for name, part in parts.items()}, index=rows)

    @plot_function
    def plot(self, *, freq: bool | None = None, labels: bool = False, ax: Any = None, **look: Any) -> Any:
        """Draw the counts or, with ``freq=False`` or unequal bins, the density.

        `labels` writes each bar's height over it; `col` and `border` colour the bars.
        """
        freq = self._shows_counts(freq)
        ax = self.lines(freq=freq, labels=labels, ax=canvas.get_axes(ax), **look)
        canvas.set_titles(ax, self.xname, "Frequency" if freq else "Density")
        if freq:
            ax.locator_params(axis="y", integer=True)
        return ax

    def lines(self, *, freq: bool | None = None, labels: bool = False, ax: Any = None, **look: Any) -> Any:
        """Add the bars to the current plot."""
        freq = self._shows_counts(freq)
        if freq and not self.equidist:
            warn("the areas in the plot are wrong, as the bins are unequal; use freq=False")
        ax, heights = canvas.current_axes(ax), np.asarray(self.counts if freq else self.density)
        marks.bars(ax, np.asarray(self.breaks), heights, **read_fill(look))
        if choose("labels", labels, [True, False]):
            marks.captions(ax, self.mids, heights, [format_general(height, 9 if freq else 3) for height in heights])
        return ax

    def _shows_counts(self, freq: bool | None) -> bool:
        return self.equidist if freq is None else choose("freq", freq, [True, False])


def hist(
    x: Any,
    data: Any = None,
    *,
    breaks: Any = None,
    freq: bool | None = None,
    probability: bool | None = None,
    include_lowest: bool = True,
    right: bool = True,
    fuzz: float = 1e-7,
    plot: bool = True,
    add: bool = False,
    nclass: Any = None,
    subset: Any = None,
    **look: Any,
) -> Histogram:
    """Count the finite values of `x` in bins and draw them, as R's ``hist`` does.

    Parameters
    ----------
    x : a vector, which `breaks` may follow as in R; or a formula ``"~ x"``, with `data` and `subset` as in `lm`.
    breaks, nclass : the edges; or a rough number of bins, whose edges are then `pretty`; or a rule for that number,
        ``"Sturges"`` (the default), ``"Scott"`` or ``"FD"``; or a function of `x` that gives a number or edges.
    freq, probability : whether to draw counts, or densities. By default counts, if the bins are equal.
    right : whether bins are closed on the right; `include_lowest` closes the open outer end too.
    fuzz : a value within this share of a bin's width of an edge counts as on it.
    plot, add : whether to draw, and whether on the current plot.
    col, border, labels, main, xlab, ylab, xlim, ylim, ax : for the plot.

    Examples
    --------
    >>> hist("~ mpg", data("Auto"), plot=False).counts
    [1]  3 66 91 76 73 50 25  7  1
    """
    if hasattr(type(x), "hist") and not hasattr(x, "__len__"):  # a bootstrap, which draws its own
        asked = {"breaks": breaks, "freq": freq, "probability": probability, "nclass": nclass, "subset": subset}
        options = {name: value for name, value in asked.items() if value is not None} | look
        return x.hist(*([] if data is None else [data]), **options)  # type: ignore[no-any-return]
    if isinstance(x, str):
        columns = formula_columns("hist", x, data, (1,), subset=subset)
        values, name, data = columns.values[0], columns.names[0], None
    else:
        refuse_formula_options("hist", subset=subset)
        values, name = _finite(x), name_of(x, "x")
    given = [choice for choice in (data, breaks, nclass) if choice is not None]
    if len(given) > 1:
        raise ArgumentError("give 'breaks' only once, and not with 'nclass'")
    if not len(values):
        raise DataError(f"'{name}' has no finite values")
    edges, is_exact = _edges(values, given[0] if given else "sturges")
    closed = choose("include_lowest", include_lowest, [True, False])
    if not (closed or is_exact):
        warn("'include_lowest' is ignored, as 'breaks' does not give the edges")
    counts = _counts(values, edges, choose("right", right, [True, False]), closed or not is_exact, fuzz)
    if counts.sum() < len(values):
        raise DataError(f"{len(values) - counts.sum()} values of '{name}' are not counted: 'breaks' do not span them")
    widths = np.diff(edges)
    is_even = not is_exact or bool(np.ptp(widths) < 1e-7 * np.ptp(edges))
    parts = edges, counts, counts / (len(values) * widths), edges[:-1] / 2 + edges[1:] / 2
    histogram = Histogram(*map(Array, parts), name, is_even)  # type: ignore[call-arg, arg-type]
    if probability is not None:
        if freq is not None and freq == probability:
            raise ArgumentError("'probability' is the opposite of 'freq', but they are the same")
        freq = not choose("probability", probability, [True, False])
    if choose("plot", plot, [True, False]):
        (histogram.lines if choose("add", add, [True, False]) else histogram.plot)(freq=freq, **look)
    elif look:
        read_fill({name: value for name, value in look.items() if name not in (*SHARED, "labels", "ax")})
        warn(f"{listing(look)} made no difference, as plot=False")
    return histogram


def _finite(x: Any) -> Floats:
    values = read_vector(x)
    return values if (finite := np.isfinite(values)).all() else values[finite]


def _not_negative(name: str, value: Any) -> float:
    return 0.0 if isinstance(value, (int, float)) and value == 0 else positive_number(name, value)


def _bins_of_width(x: Floats, width: float) -> int:
    return max(math.ceil(min(float(np.ptp(x)) / width * len(x) ** (1 / 3), 1e300)), 1) if width > 0 else 1


def _edges(x: Floats, breaks: Any) -> tuple[Floats, bool]:
    """Return the edges, and whether they were given as such."""
    if isinstance(breaks, str):
        breaks = _RULES[choose("breaks", breaks.lower(), _RULES)]
    if callable(breaks):
        breaks = breaks(Array(x.copy()))
    edges = np.sort(read_numbers(float(breaks) if isinstance(breaks, int) else breaks, "breaks").ravel())
    if len(edges) > 1:
        if not (edges[1:] > edges[:-1]).all():
            raise ArgumentError("'breaks' has missing or repeated values")
        return edges, True
    if not (len(edges) and 1 <= edges[0] < math.inf):
        raise ArgumentError(f"'breaks' must be a number of bins of at least 1, their edges or a rule, not {breaks!r}")
    if edges[0] > _MOST_BINS:
        warn(f"'breaks' asks for too many bins, so about {_MOST_BINS:,} are used")
    return pretty_breaks(float(x.min()), float(x.max()), int(min(edges[0], _MOST_BINS)), 1), False


def _counts(x: Floats, edges: Floats, right: bool, closed: bool, fuzz: Any) -> np.ndarray:
    x, widths = np.sort(x), np.diff(edges)
    widths = widths[np.isfinite(widths)]
    if len(edges) <= 3 or not len(widths):
        scale = x[-1] - x[0]
    else:
        scale = np.median(widths) if len(edges) > 5 else widths.min()
    shifts = np.full(len(edges), _not_negative("fuzz", fuzz) * scale * (1 if right else -1))
    end = 0 if right else -1
    shifts[end] *= -1 if closed else 1
    below = np.searchsorted(x, edges + shifts, "right" if right else "left")
    if closed:
        below[end] = np.searchsorted(x, edges[end] + shifts[end], "left" if right else "right")
    return np.diff(below)
