"""A loess curve through a scatterplot, on an even grid."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, whole_number
from npformula.graphics import canvas, marks
from npformula.graphics.options import plot_function
from npformula.models.local.loess import loess
from npformula.models.local.loess_fit import LoessFit
from npformula.models.smoothers.coordinates import Curve
from npformula.models.smoothers.pairs import column_name, sole_predictor, split_pair
from npformula.rbase.containers import Array

_MOST_POINTS = 10_000_000


def loess_smooth(
    x: Any,
    y: Any = None,
    span: float = 2 / 3,
    degree: int = 1,
    family: str = "symmetric",
    evaluation: int = 50,
    **control: Any,
) -> Curve:
    """Return `x` and `y` along a loess curve, as R's ``loess.smooth`` does. Incomplete pairs are left out.

    Parameters
    ----------
    x, y : two vectors, or a frame of two columns, or one series; or a formula and its data.
    span, degree, family : as in `loess`, with other defaults.
    evaluation : the number of points, which are evenly spaced over the range of `x`.
    control : `surface`, `cell` or `iterations`, as in `loess_control`.

    Examples
    --------
    >>> loess_smooth("dist ~ speed", data("cars"), evaluation=4).y
    [1]  4.962236 24.190011 46.841680 84.368316
    """
    return _fit_and_curve(x, y, evaluation, span=span, degree=degree, family=family, **control)[1]


@plot_function
def scatter_smooth(
    x: Any,
    y: Any = None,
    span: float = 2 / 3,
    degree: int = 1,
    family: str = "symmetric",
    *,
    evaluation: int = 50,
    lpars: Mapping[str, Any] | None = None,
    ax: Any = None,
    **look: Any,
) -> Any:
    """Draw points with the curve of `loess_smooth`, as R's ``scatter.smooth`` does; return the axes.

    Parameters
    ----------
    x, y, span, degree, family, evaluation : as in `loess_smooth`.
    lpars : a dict of the curve's `col`, `lwd` and `lty`.
    col, pch, cex : the look of the points.
    ax, main, xlab, ylab, xlim, ylim : as in other plots.

    Examples
    --------
    >>> ax = scatter_smooth("dist ~ speed", data("cars"), lpars={"col": "red", "lty": 3})
    """
    if not isinstance(lpars, Mapping | None):
        raise ArgumentError(f"'lpars' must be a dict, such as {{'col': 'red'}}, not {lpars!r}")
    fit, curve = _fit_and_curve(x, y, evaluation, span=span, degree=degree, family=family)
    ax = canvas.get_axes(ax)
    marks.points(ax, fit.points_of(fit.frame)[:, 0], fit.observed(), **look)
    return curve.plot(ax=ax, **(lpars or {}))


def _fit_and_curve(x: Any, y: Any, evaluation: Any, **options: Any) -> tuple[LoessFit, Curve]:
    count = whole_number("evaluation", evaluation, 1, _MOST_POINTS)
    if isinstance(x, str):
        fit = loess(x, options.pop("data", y), **options)
        labels = fit.frame.terms.predictors[0], fit.frame.response_label
    else:
        x, y = split_pair(x, y)
        fit, labels = loess("y ~ x", {"x": x, "y": y}, **options), (column_name(x) or "x", column_name(y) or "y")
    places = sole_predictor(fit.frame, "loess_smooth")
    grid = np.linspace(places.min(), places.max(), count)
    return fit, Curve(Array(grid), Array(fit.values_at(grid[:, None])), labels)
