"""R's functions that add text, a legend, a rug or several curves to the latest plot."""

from __future__ import annotations

from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, choose, positive_number
from npformula.graphics import canvas, legends, marks, style
from npformula.graphics.canvas import Axes
from npformula.graphics.looks import read_colour, read_look
from npformula.rbase.columns import label_of, read_numbers

# For R's `pos`: the direction of the text from its point, and how it is aligned.
_POSITIONS = {
    None: ((0, 0), "center", "center"),
    1: ((0, -4), "center", "top"),
    2: ((-4, 0), "right", "center"),
    3: ((0, 4), "center", "bottom"),
    4: ((4, 0), "left", "center"),
}
_MAX_TEXTS = 5000


def title(main: Any = None, *, xlab: Any = None, ylab: Any = None, outer: bool = False, ax: Any = None) -> Axes:
    """Name the latest plot or `ax`, and its axes, as R's ``title`` does; with `outer`, `main` heads the whole figure.

    Examples
    --------
    >>> ax = title("Stopping distances", ax=plot("dist ~ speed", data("cars")))
    """
    ax = canvas.current_axes(ax)
    canvas.set_titles(ax, xlab, ylab, None if outer else main)
    if outer and main is not None:
        canvas.set_heading(ax.figure, main)
    return ax


def text(
    x: Any, y: Any, labels: Any, *, pos: int | None = None, col: Any = style.INK, cex: float = 1, ax: Any = None
) -> Axes:
    """Write `labels` at points of the latest plot or of `ax`, as R's ``text`` does.

    `pos` puts them below (1), left of (2), above (3) or right of (4) the points; `col` and `cex` are as in R.

    Examples
    --------
    >>> ax = text(24, 120, "the longest", pos=2, ax=plot("dist ~ speed", data("cars")))
    """
    x, y = read_numbers(x, "x").ravel(), read_numbers(y, "y").ravel()
    if len(x) != len(y) or len(x) > _MAX_TEXTS:
        raise ArgumentError(f"'x' and 'y' must have one length, of at most {_MAX_TEXTS:,}, not {len(x)} and {len(y)}")
    shift, across, up = _POSITIONS[choose("pos", pos, _POSITIONS)]
    look = {
        "ha": across,
        "va": up,
        "fontsize": style.SMALL * positive_number("cex", cex),
        "textcoords": "offset points",
    }
    ax = canvas.current_axes(ax)
    for *place, label, colour in zip(
        x, y, *(np.resize(np.asarray(one, object), len(x)) for one in (labels, col)), strict=True
    ):
        if np.isfinite(place).all():
            ax.annotate(style.plain(label_of(label)), place, shift, color=read_colour(colour), **look)
    return ax


def legend(
    x: str = "topright",
    legend: Any = None,
    *,
    title: Any = None,
    cex: float = 1,
    bty: str = "n",
    ax: Any = None,
    **look: Any,
) -> Axes:
    """Add a legend to the latest plot or to `ax`, as R's ``legend`` does.

    Parameters
    ----------
    x : its place, such as ``"topleft"`` or ``"bottom"``.
    legend : the texts. If they are left out, it lists the marks that were drawn with a ``label=``.
    title, cex, bty : a title, the size of the text, and ``"o"`` for a box.
    look : `col`, `lty`, `lwd` and `pch`, each with a value for each text.

    Examples
    --------
    >>> ax = abline(h=[20, 80], col=["red", "blue"], ax=plot("dist ~ speed", data("cars")))
    >>> ax = legend("topleft", ["low", "high"], col=["red", "blue"], lty=1)
    """
    is_boxed = choose("bty", bty, ["n", "o"]) == "o"
    key = legends.read_key("legend", {"coords": x, "cex": cex, "border": is_boxed}) or {}
    ax = canvas.current_axes(ax)
    if legend is not None:
        key["handles"] = legends.entries(list(map(label_of, np.atleast_1d(np.asarray(legend, object)))), look)
    elif look:
        raise ArgumentError("give the texts of the legend as well as their looks")
    legends.legend(ax, title, **key)
    return ax


def matlines(x: Any, y: Any, *, ax: Any = None, **look: Any) -> Axes:
    """Add a line for each column of `y` to the latest plot or to `ax`, as R's ``matlines`` does.

    It takes `col`, `lty` and `lwd`, each with a value for all the columns or for each.

    Examples
    --------
    >>> limits = lm("dist ~ speed", data("cars")).predict({"speed": [5, 15, 25]}, interval="confidence")
    >>> ax = matlines([5, 15, 25], limits, col="blue", lty=[1, 3, 3], ax=plot("dist ~ speed", data("cars")))
    """
    x, y = read_numbers(x, "x").ravel(), np.atleast_1d(read_numbers(y, "y"))
    if len(y) != len(x) or not y.size:
        raise ArgumentError(f"'y' needs a row for each of the {len(x)} values of 'x', not {len(y)}")
    ax = canvas.current_axes(ax)
    for series, column in enumerate(y.reshape(len(x), -1).T):
        marks.line(ax, x, column, series=series, **read_look(look, series))
    return ax


def rug(x: Any, *, side: int = 1, col: Any = style.INK, ax: Any = None) -> Axes:
    """Mark values along the foot (`side` 1) or the top (3) of the latest plot or of `ax`, as R's ``rug`` does.

    Examples
    --------
    >>> ax = rug(data("cars")["speed"], ax=plot("dist ~ speed", data("cars")))
    """
    ax = canvas.current_axes(ax)
    marks.rug(ax, read_numbers(x, "x"), top=choose("side", side, [1, 3]) == 3, color=read_colour(col))
    return ax
