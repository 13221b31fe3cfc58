"""The generics that draw."""

from __future__ import annotations

from typing import Any

from npformula.diagnostics.plots.basic import add_data, add_straight_lines, plot_data
from npformula.fits.dispatch import call_method, has_method

__all__ = ["abline", "lines", "plot", "points"]


def plot(x: Any, /, *args: Any, **options: Any) -> Any:
    """Draw a fit, a result or data, as R's ``plot`` does; return the axes or, for several panels, the figure.

    Parameters
    ----------
    x : a fit or a result, whose own ``plot`` method lists its options; or two vectors, one vector, a frame, or a
        formula and its data. A factor gives box plots or bars.
    ax : matplotlib axes to draw on.
    main, xlab, ylab, xlim, ylim, grid : the title, the axes' names and limits, and whether to draw a grid.
    type, log, asp, subset, lty, lwd : for data, as in R; for box plots, also `horizontal` and `varwidth`.
    col, pch, cex, bg : one value, or one for each row. A factor given as `col` groups the points, with a legend.

    Examples
    --------
    >>> figure = plot(lm("dist ~ speed", data("cars")))
    >>> ax = plot("dist ~ speed", data("cars"))
    """
    return call_method("plot", x, args, options) if has_method(x, "plot") else plot_data(x, *args, **options)


def lines(x: Any, /, *args: Any, **options: Any) -> Any:
    """Add a fit's curve, or a line through data, to the latest plot or to `ax`, as R's ``lines`` does; return the axes.

    It takes `col`, `lty` and `lwd`, and matplotlib's names for the properties of a line.

    Examples
    --------
    >>> ax = plot("mpg ~ horsepower", data("Auto"))
    >>> ax = lines(lm("mpg ~ poly(horsepower, 2)", data("Auto")), col="red")
    """
    if has_method(x, "lines"):
        return call_method("lines", x, args, options)
    return add_data(x, *args, **{"type": "l", **options})


def points(x: Any, /, *args: Any, **options: Any) -> Any:
    """Add points to the latest plot or to `ax`, as R's ``points`` does; return the axes. It takes `col`, `pch`, `cex`.

    Examples
    --------
    >>> ax = points([10, 20], [22, 61], col="red", ax=plot("dist ~ speed", data("cars")))
    """
    return add_data(x, *args, **{"type": "p", **options})


def abline(a: Any = None, b: Any = None, **options: Any) -> Any:
    """Add straight lines to the latest plot or to `ax`, as R's ``abline`` does; return the axes.

    Parameters
    ----------
    a, b : a fit with one predictor; or an intercept and a slope. R's `reg` and `coef` stand for `a`.
    h, v : the heights of horizontal lines, and the positions of vertical ones.
    col, lty, lwd : as in R; matplotlib's names work too.

    Examples
    --------
    >>> ax = plot("dist ~ speed", data("cars"))
    >>> ax = abline(lm("dist ~ speed", data("cars")))
    >>> ax = abline(h=50, lty=2)
    """
    if a is None:
        a = options.pop("reg") if "reg" in options else options.pop("coef", None)
    if has_method(a, "abline"):
        return call_method("abline", a, () if b is None else (b,), options)
    return add_straight_lines(a, b, **options)
