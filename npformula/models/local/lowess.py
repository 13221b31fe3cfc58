"""The robust scatterplot smoother."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, positive_number, whole_number
from npformula.core.loess.lowess import smooth_scatter
from npformula.fits.call import Call, model_function
from npformula.formulas.frame import ModelFrame
from npformula.graphics import canvas, marks
from npformula.graphics.options import plot_function
from npformula.models.local.pairs import pair_numbers, sole_predictor
from npformula.rbase.containers import Array, RList, Table


@dataclass(frozen=True, repr=False, eq=False)
class Curve(RList):
    """The coordinates `x` and `y` of a smooth."""

    x: Array
    y: Array
    labels: tuple[str, str] = field(default=("x", "y"), repr=False)

    def as_data_frame(self) -> Table:
        """Return the coordinates as a table."""
        return Table({"x": np.asarray(self.x), "y": np.asarray(self.y)}, index=map(str, range(1, len(self.x) + 1)))

    @plot_function
    def plot(self, *, ax: Any = None, **look: Any) -> Any:
        """Draw the curve on new axes."""
        ax = self.lines(ax=canvas.get_axes(ax), **look)
        canvas.set_titles(ax, *self.labels)
        return ax

    def lines(self, *, ax: Any = None, **look: Any) -> Any:
        """Add the curve to the current plot."""
        ax = canvas.current_axes(ax)
        marks.line(ax, np.asarray(self.x), np.asarray(self.y), **look)
        return ax


def lowess(
    x: Any,
    y: Any = None,
    f: float = 2 / 3,
    iter: int = 3,
    delta: float | None = None,
    *,
    data: Any = None,
    subset: Any = None,
) -> Curve:
    """Smooth a scatterplot by robust local lines, as R's ``lowess`` does; return `x` in order, and the smooth `y`.

    Parameters
    ----------
    x, y : two vectors, or a frame of two columns, or one series; or a formula and its data.
    f : the share of the rows in each neighbourhood.
    iter : the number of refits that discount outliers. Use 0 for a response of zeros and ones.
    delta : the smooth is interpolated between lines this far apart; by default a hundredth of the range of `x`.
    data, subset : as in `lm`, for a formula, which drops the rows that have missing values.

    Examples
    --------
    >>> lowess("dist ~ speed", data("cars")).y[:4]
    [1]  4.965459  4.965459 13.124495 13.124495
    """
    span, iterations = positive_number("f", f), whole_number("iter", iter)
    if delta is not None and not (np.isscalar(delta) and delta == 0):
        delta = positive_number("delta", delta)
    if isinstance(x, str):
        frame = _frame(x, data if y is None else y, subset=subset)
        labels = frame.terms.predictors, frame.response_label
        curve = smooth_scatter(sole_predictor(frame, "lowess"), frame.numeric_response(), span, iterations, delta)
        return Curve(Array(curve[0]), Array(curve[1]), (labels[0][0], labels[1]))
    if data is not None or subset is not None:
        raise ArgumentError("'data' and 'subset' go with a formula, as in lowess('y ~ x', data)")
    curve = smooth_scatter(*pair_numbers(x, y), span, iterations, delta)
    return Curve(Array(curve[0]), Array(curve[1]))


@model_function("lowess")
def _frame(call: Call, *, subset: Any = None) -> ModelFrame:
    return call.frame()
