"""The Box-Cox profile likelihood of a linear model's response."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, DataError, flag
from npformula.core.arrays import Floats
from npformula.core.interpolation import cubic_spline
from npformula.core.powers import scaled_power
from npformula.diagnostics.checks.responses import Responses
from npformula.graphics import canvas, marks
from npformula.graphics.options import plot_function
from npformula.rbase.columns import read_numbers
from npformula.rbase.containers import Array, RList, Table

_INTERPOLATED_POINTS = 100
_BATCH_CELLS = 2_000_000
_HALF_CHI_SQUARE = 3.841458820694124 / 2  # the fall in log-likelihood at the ends of a 95% interval


@dataclass(frozen=True, repr=False)
class PowerProfile(RList):
    """The powers `x`, and the log-likelihood `y` at each."""

    x: Array
    y: Array

    def as_data_frame(self) -> Table:
        return Table({"x": self.x, "y": self.y})

    def tidy_columns(self) -> dict[str, Any]:
        return {"lambda": self.x, "logLik": self.y}

    @plot_function
    def plot(self, *, ax: Any = None) -> Any:
        """Draw the profile, marking its top and the 95% interval where those fall among the powers."""
        ax, order = canvas.get_axes(ax), np.argsort(self.x)
        x, y = np.asarray(self.x)[order], np.asarray(self.y)[order]
        marks.line(ax, x, y)
        excess, top = y - (y.max() - _HALF_CHI_SQUARE), int(y.argmax())
        marks.reference_line(ax, h=y.max() - _HALF_CHI_SQUARE)
        at = np.flatnonzero((excess[:-1] < 0) != (excess[1:] < 0))
        limits = x[at] + (x[at + 1] - x[at]) * excess[at] / (excess[at] - excess[at + 1])
        for power in [*limits, *x[top : top + (0 < top < len(x) - 1)]]:
            marks.reference_line(ax, v=power)
        canvas.set_titles(ax, "λ", "Profile log-likelihood", "The best power and its 95% interval")
        return ax


def boxcox(
    source: Any,
    /,
    data: Any = None,
    *,
    lambda_: Any = None,
    plotit: bool = True,
    interp: bool | None = None,
    subset: Any = None,
    weights: Any = None,
    na_action: str | None = None,
    **look: Any,
) -> PowerProfile:
    """Profile the likelihood of the Box-Cox power of the response, and plot it, as MASS's ``boxcox`` does.

    Parameters
    ----------
    source : a fit from `lm`, or a formula. The response must be positive.
    data, subset, weights, na_action : with a formula, as in `lm`.
    lambda_ : the powers; by default from -2 to 2 in steps of 0.1.
    plotit : whether to draw the profile, which then takes `ax`, `main`, `xlab` and the like. The result has a `plot`.
    interp : whether a spline carries the profile to 100 powers; by default, if fewer are to be drawn.

    Examples
    --------
    >>> profile = boxcox("Volume ~ log(Height) + log(Girth)", data("trees"), plotit=False)
    >>> r_print(profile.x[profile.y.argmax()])
    [1] -0.1
    """
    responses = Responses.read("boxcox", source, data, {"subset": subset, "weights": weights, "na_action": na_action})
    if len(responses.names) > 1:
        raise DataError("boxcox takes one response; for several, use power_transform")
    powers = np.arange(-20, 21) / 10 if lambda_ is None else np.array(read_numbers(lambda_, "lambda_")).ravel()
    if not len(powers) or not np.isfinite(powers).all():
        raise ArgumentError("'lambda_' must hold one or more finite powers")
    if look and not flag("plotit", plotit):
        raise ArgumentError(f"boxcox has no option '{next(iter(look))}' when there is no plot")
    heights = _log_likelihoods(responses, powers)
    if plotit and len(powers) < _INTERPOLATED_POINTS if interp is None else flag("interp", interp):
        powers, heights = _interpolated(powers, heights)
    profile = PowerProfile(Array(powers), Array(heights))
    if flag("plotit", plotit):
        profile.plot(**look)
    return profile


def _log_likelihoods(responses: Responses, powers: Floats) -> Floats:
    logs, projection = responses.positive_logs("add a constant, or use power_transform")[0], responses.projection
    logs -= logs.mean()
    squares = []
    with np.errstate(all="ignore"):
        for batch in np.array_split(powers, min(len(powers), 1 + len(powers) * len(logs) // _BATCH_CELLS)):
            residuals = projection.residuals(
                projection.weighted(np.array([scaled_power(logs, each) for each in batch]))
            )
            squares.append(np.einsum("ij,ij->i", residuals, residuals))
        heights = -len(logs) / 2 * np.log(np.concatenate(squares))
    if not np.isfinite(heights).all():
        raise DataError(f"the likelihood of '{responses.labels[0]}' is not finite at some powers; narrow 'lambda_'")
    return heights


def _interpolated(powers: Floats, heights: Floats) -> tuple[Floats, Floats]:
    x, first = np.unique(powers, return_index=True)
    grid = np.linspace(x[0], x[-1], _INTERPOLATED_POINTS)
    return (grid, cubic_spline(x, heights[first], grid)) if len(x) > 1 else (powers, heights)
