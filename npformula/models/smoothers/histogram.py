"""Histograms."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, DataError, flag, listing, not_negative, warn
from npformula.core.arrays import Floats
from npformula.core.smoothing.points import median
from npformula.graphics import canvas, marks, texts
from npformula.graphics.looks import read_fill
from npformula.graphics.options import SHARED, plot_function
from npformula.models.smoothers.breaks import histogram_edges
from npformula.models.smoothers.inputs import finite_values, formula_columns, name_of, refuse_formula_options
from npformula.printing.numbers import format_general
from npformula.rbase.columns import label_of
from npformula.rbase.containers import Array, RList, Table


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
    def plot(self, *, freq: bool | None = None, labels: Any = False, ax: Any = None, **look: Any) -> Any:
        """Draw the counts or, with ``freq=False`` or unequal bins, the density.

        ``labels=True`` writes each bar's height over it, and a list gives the texts; `col` and `border` colour the
        bars.
        """
        freq = self._shows_counts(freq)
        ax = self.lines(freq=freq, labels=labels, ax=canvas.get_axes(ax), **look)
        canvas.set_titles(ax, self.xname, "Frequency" if freq else "Density")
        if freq:
            ax.locator_params(axis="y", integer=True)
        return ax

    def lines(self, *, freq: bool | None = None, labels: Any = False, ax: Any = None, **look: Any) -> Any:
        """Add the bars to the current plot."""
        freq = self._shows_counts(freq)
        if freq and not self.equidist:
            warn("the areas in the plot are wrong, as the bins are unequal; use freq=False")
        ax, heights = canvas.current_axes(ax), np.asarray(self.counts if freq else self.density)
        marks.bars(ax, np.asarray(self.breaks), heights, **read_fill(look))
        if np.ndim(labels):
            if len(labels) != len(heights):
                raise ArgumentError(f"'labels' needs a text for each of the {len(heights)} bars, not {len(labels)}")
            texts.captions(ax, self.mids, heights, [label_of(label) for label in labels])
        elif flag("labels", labels):
            texts.captions(ax, self.mids, heights, [format_general(height, 9 if freq else 3) for height in heights])
        return ax

    def _shows_counts(self, freq: bool | None) -> bool:
        return self.equidist if freq is None else flag("freq", freq)


def hist(
    x: Any,
    data: Any = None,
    *,
    breaks: Any = None,
    freq: bool | None = None,
    probability: bool | None = None,
    prob: bool | None = None,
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
    freq, probability, prob : whether to draw counts or, for the other two, densities. By default counts, if the bins
        are equal.
    right : whether bins are closed on the right; `include_lowest` closes the open outer end too.
    fuzz : a value within this share of a bin's width of an edge counts as on it.
    plot, add : whether to draw, and whether on the current plot.
    col, border, labels, main, xlab, ylab, xlim, ylim, ax : for the plot.

    Examples
    --------
    >>> hist("~ mpg", data("Auto"), plot=False).counts
    [1]  3 66 91 76 73 50 25  7  1
    """
    probability = prob if probability is None else probability
    if hasattr(type(x), "hist") and not hasattr(x, "__len__"):  # a bootstrap, which draws its own
        asked = {"breaks": breaks, "freq": freq, "probability": probability, "nclass": nclass, "subset": subset}
        options = {name: value for name, value in asked.items() if value is not None} | look
        return x.hist(*([] if data is None else [data]), **options)  # type: ignore[no-any-return]
    if isinstance(x, str):
        columns = formula_columns("hist", x, data, (1,), subset=subset)
        values, name, data = columns.values[0], columns.names[0], None
    else:
        refuse_formula_options("hist", subset=subset)
        name = name_of(x, "x")
        values = finite_values(x, name)
    given = [choice for choice in (data, breaks, nclass) if choice is not None]
    if len(given) > 1:
        raise ArgumentError("give 'breaks' only once, and not with 'nclass'")
    if not len(values):
        raise DataError(f"'{name}' has no finite values")
    edges, is_exact = histogram_edges(values, given[0] if given else "sturges")
    closed = flag("include_lowest", include_lowest)
    if not (closed or is_exact):
        warn("'include_lowest' is ignored, as 'breaks' does not give the edges")
    counts = _counts(values, edges, flag("right", right), closed or not is_exact, fuzz)
    if counts.sum() < len(values):
        raise DataError(f"{len(values) - counts.sum()} values of '{name}' are not counted: 'breaks' do not span them")
    widths = edges[1:] - edges[:-1]
    is_even = not is_exact or bool(np.ptp(widths) < 1e-7 * np.ptp(edges))
    heights, middles = counts / (len(values) * widths), edges[:-1] / 2 + edges[1:] / 2
    histogram = Histogram(Array(edges), Array(counts), Array(heights), Array(middles), name, is_even)
    if probability is not None:
        if freq is not None and freq == probability:
            raise ArgumentError("'probability' is the opposite of 'freq', but they are the same")
        freq = not flag("probability", probability)
    if flag("plot", plot):
        (histogram.lines if flag("add", add) else histogram.plot)(freq=freq, **look)
    elif look:
        read_fill({name: value for name, value in look.items() if name not in (*SHARED, "labels", "ax")})
        warn(f"{listing(look)} made no difference, as plot=False")
    return histogram


def _counts(x: Floats, edges: Floats, right: bool, closed: bool, fuzz: Any) -> np.ndarray:
    x, widths = np.sort(x), edges[1:] - edges[:-1]
    widths = widths[np.isfinite(widths)]
    if len(edges) <= 3 or not len(widths):
        scale = x[-1] - x[0]
    elif len(edges) > 5:
        scale = median(widths)
    else:
        scale = widths.min()
    shifts = np.full(len(edges), not_negative("fuzz", fuzz) * scale * (1 if right else -1))
    end = 0 if right else -1
    shifts[end] *= -1 if closed else 1
    below = x.searchsorted(edges + shifts, "right" if right else "left")
    if closed:
        below[end] = x.searchsorted(edges[end] + shifts[end], "left" if right else "right")
    return below[1:] - below[:-1]
