"""Local polynomial regression."""

from __future__ import annotations

import math
from typing import Any, NoReturn

import numpy as np

from npformula.conditions import ArgumentError, DataError, FormulaError, choose, positive_number, warn
from npformula.core.arrays import Floats
from npformula.core.loess.local import LocalModel
from npformula.core.loess.statistics import approximate_deltas
from npformula.core.loess.surface import fit_surface, trimmed_deviations
from npformula.fits.call import Call, model_function
from npformula.formulas.frame import ModelFrame
from npformula.models.base import Model
from npformula.printing.numbers import UNDEFINED, format_number, round_decimals, signif
from npformula.printing.settings import model_digits
from npformula.rbase.containers import Printable, Vector


@model_function("loess")
def loess(
    call: Call,
    *,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    span: float = 0.75,
    degree: int = 2,
    normalize: bool = True,
    cell: float = 0.2,
) -> LoessFit:
    """Fit a smooth surface in one to four numeric predictors by local polynomials, as R's ``loess`` does.

    Parameters
    ----------
    formula, data, weights, subset, na_action : as in `lm`.
    span : the share of the rows in each neighbourhood.
    degree : 0, 1 or 2.
    normalize : whether several predictors are put on a common scale.
    cell : the surface is interpolated over cells that hold at most a share ``span * cell`` of the rows.

    Examples
    --------
    >>> loess("dist ~ speed", data("cars")).predict({"speed": [10, 20]})
           1        2
    21.86532 56.46132
    """
    frame = call.frame()
    model = LocalModel(positive_number("span", span), choose("degree", degree, [0, 1, 2]), len(frame.terms.predictors))
    return LoessFit(call, frame, model, choose("normalize", normalize, [True, False]), positive_number("cell", cell))


class LoessFit(Model):
    """What `loess` returns. Has `n`, `enp`, `s`, `trace_hat`, `one_delta`, `two_delta` and `divisor`."""

    def __init__(self, call: Call, frame: ModelFrame, model: LocalModel, normalize: bool, cell: float) -> None:
        super().__init__(call, frame)
        self.model, self.normalize, self.cell = model, normalize, cell
        x, self._y, weights = frame.numeric_predictors().T, frame.numeric_response().copy(), frame.weights
        dimensions, self.n = x.shape
        if not 1 <= dimensions <= 4 or frame.offset is not None:
            raise FormulaError(f"loess takes 1 to 4 predictors and no offset, unlike '{frame.terms.tree.text}'")
        if not model.neighbours(self.n):
            raise ArgumentError(f"span {model.span} is too small: it takes in none of the {self.n} rows")
        self.divisor = trimmed_deviations(x) if normalize and dimensions > 1 else np.ones(dimensions)
        self._low, self._high = x.min(axis=1), x.max(axis=1)
        for name, spread in zip(frame.terms.predictors, self.divisor * (self._high - self._low), strict=True):
            if not spread:
                raise DataError(f"the predictor '{name}' is constant, or nearly so")
        x = x / self.divisor[:, None]
        self._surface = fit_surface(model, x, self._y, weights, cell)
        self._check_neighbourhoods()

        self._fitted = self._surface.at(x)
        self.trace_hat = float(self._surface.leverages(x, weights).sum())
        parameters = (dimensions + 1) * (dimensions + 2) // 2 if model.degree == 2 else dimensions + 1
        self.one_delta, self.two_delta = approximate_deltas(self.trace_hat, self.n, dimensions, parameters)
        self.enp = self.one_delta + 2 * self.trace_hat - self.n
        squares = np.square(self._y - self._fitted)
        total = float((squares if weights is None else weights * squares).sum())
        self.s = math.sqrt(total / self.one_delta) if self.one_delta > 0 else UNDEFINED

    def observed(self) -> Floats:
        return self._y

    def response_at(self, frame: ModelFrame) -> Floats:
        if frame is self.frame:
            return self._fitted
        points = frame.numeric_predictors()
        inside = ((points >= self._low) & (points <= self._high)).all(axis=1)
        values = np.full(len(points), np.nan)
        values[inside] = self._surface.at((points[inside] / self.divisor).T)
        return values

    def predict(self, newdata: Any = None) -> Vector:
        """Return the surface at each row of `newdata`; NA outside the range of the data."""
        frame = self.frame.at(newdata)
        return frame.rows.vector(self.response_at(frame))

    def coef(self) -> NoReturn:
        raise self.not_applicable("coef", "it is many local fits, with no one set of coefficients; use predict")

    def summary(self) -> LoessSummary:
        """Return the fit's statistics and settings."""
        return LoessSummary(self)

    def r_text(self, digits: int | None = None) -> str:
        return (
            f"Call:\n{self.call}\n\nNumber of Observations: {self.n} \n"
            f"Equivalent Number of Parameters: {format_number(round_decimals(self.enp, 2))} \n"
            f"Residual Standard Error: {format_number(signif(self.s, model_digits(digits)))} "
        )

    def _check_neighbourhoods(self) -> None:
        fits, span = self._surface.fits, self.model.span
        if fits.empty.any():
            raise ArgumentError(f"span {span} is too small: no row has weight in some neighbourhoods; make it bigger")
        if fits.singular.any():
            warn(
                f"pseudoinverse used at {fits.singular.sum()} of {len(fits.singular)} vertices, whose neighbourhoods "
                f"have too few distinct points; try a span bigger than {span}, or a lower degree"
            )


class LoessSummary(Printable):
    """Has `n`, `enp`, `s` and `trace_hat`."""

    def __init__(self, fit: LoessFit) -> None:
        self.fit, self.call, self.n, self.enp, self.s, self.trace_hat = (
            fit,
            fit.call,
            fit.n,
            fit.enp,
            fit.s,
            fit.trace_hat,
        )

    def r_text(self, digits: int | None = None) -> str:
        fit = self.fit
        flags = " ".join(["FALSE"] * len(fit.divisor))
        lines = [
            fit.r_text(digits),
            f"Trace of smoother matrix: {format_number(round_decimals(self.trace_hat, 2))}  (exact)\n",
            "Control settings:",
            f"  span     :  {format_number(fit.model.span)} ",
            f"  degree   :  {fit.model.degree} ",
            "  family   :  gaussian",
            f"  surface  :  interpolate\t  cell = {format_number(fit.cell)}",
            f"  normalize:  {str(fit.normalize).upper()}",
            f" parametric:  {flags}",
            f"drop.square:  {flags} ",
        ]
        return "\n".join(lines)
