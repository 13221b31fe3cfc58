"""What users can ask of any nonparametric linear smoother."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from npformula.conditions import ArgumentError, choose, flag
from npformula.core.arrays import Floats
from npformula.core.smoothing.points import distinct_points
from npformula.fits.smoother import INTERVALS, LinearSmoother
from npformula.formulas.frame import ModelFrame
from npformula.graphics import canvas
from npformula.graphics.options import plot_function
from npformula.models.base import Model
from npformula.models.smoothers import plots
from npformula.models.smoothers.summary import SmootherSummary
from npformula.rbase.containers import RList, Table, Vector


@dataclass(frozen=True, repr=False)
class SmootherPrediction(RList):
    """What ``predict(se_fit=True)`` returns."""

    fit: Vector | Table
    se_fit: Vector
    df: float
    residual_scale: float


class SmootherModel(LinearSmoother, Model):
    """The base of the fits of the kernel smoothers, ``loess`` and ``smooth_spline``."""

    def predict(self, newdata: Any = None, *, se_fit: bool = False, interval: str = "none", level: float = 0.95) -> Any:
        """Return the estimate at each row of `newdata`, or of the fit's own data.

        Parameters
        ----------
        se_fit : whether to return a list of `fit`, `se_fit`, `df` and `residual_scale`.
        interval : ``"confidence"`` covers the smoothed curve at each point, ``"simultaneous"`` covers it everywhere at
            once, and ``"prediction"`` covers a new response. None of them allows for the smoother's bias.
        level : the coverage.
        """
        frame = self.frame.at(newdata)
        interval = choose("interval", interval, INTERVALS)
        se_fit, values = flag("se_fit", se_fit), self.response_at(frame)
        if interval == "none" and not se_fit:
            return frame.rows.vector(values)
        errors = self.errors_at(self.points_of(frame))
        if interval == "none":
            fit = frame.rows.vector(values)
        else:
            reach = self.half_widths(frame, errors, interval, level)
            fit = frame.rows.table(np.column_stack([values, values - reach, values + reach]), ["fit", "lwr", "upr"])
        return SmootherPrediction(fit, frame.rows.vector(errors), self.interval_df, self.sigma()) if se_fit else fit

    def summary(self) -> Any:
        """Return the fit's residuals, size and estimates of its error."""
        return SmootherSummary(self)

    def derivative(self, deriv: Any) -> LinearSmoother:
        """Return the smoother that estimates a derivative of this one's curve."""
        if np.any(deriv):
            raise self.not_applicable("deriv", "local_poly estimates derivatives")
        return self

    @plot_function
    def plot(
        self,
        which: str | None = None,
        *,
        at: Any = None,
        interval: str | None = None,
        level: float = 0.95,
        deriv: Any = 0,
        col: Any = None,
        lwd: Any = None,
        lty: Any = None,
        ax: Any = None,
    ) -> Any:
        """Draw the fit, its weights at a point, or the search that tuned it; return the axes or the figure.

        Parameters
        ----------
        which : ``"fit"`` draws the data with the curve and a band, or for two predictors with contours; for more, the
            curve along each with the others at their medians. ``"weights"``, the default if `at` is given, draws l(x).
            ``"tuning"`` draws the criterion that was minimised.
        at : the point for the weights: a number, a list with one for each predictor, or new data. By default the
            medians. With one predictor, several points can be compared.
        interval, level : the band, as in `predict`; by default ``"confidence"``.
        deriv : draw this derivative instead, if the fit has them.
        col, lwd, lty : the look of the curve, as in R.
        main, xlab, ylab, xlim, ylim, ax : titles, limits, and the axes to draw on.
        """
        which = choose("which", which or ("fit" if at is None else "weights"), ["fit", "weights", "tuning"])
        if (at is not None and which != "weights") or (interval is not None and which != "fit"):
            raise ArgumentError("'at' is for the plot of the weights, and 'interval' for that of the fit")
        look = {name: value for name, value in {"col": col, "lwd": lwd, "lty": lty}.items() if value is not None}
        if look and (which != "fit" or (len(self.frame.terms.predictors) == 2 and interval in (None, "none"))):
            raise ArgumentError(f"'{next(iter(look))}' is for a fitted curve, and this plot has none")
        if which == "weights":
            return plots.draw_weights(self.derivative(deriv), at, ax)
        if which == "fit":
            return plots.draw_fit(self.derivative(deriv), deriv, interval, level, ax, **look)
        if self.tuning is None:
            raise self.not_applicable('plot("tuning")', "the amount of smoothing was given, not searched for")
        return self.tuning.plot(ax=ax)

    def lines(self, *, interval: str = "none", level: float = 0.95, deriv: Any = 0, ax: Any = None, **look: Any) -> Any:
        """Add the curve, and any band, to the current plot; `col`, `lwd` and `lty` are as in R."""
        if len(self.frame.terms.predictors) > 1:
            raise self.not_applicable("lines", "it has several predictors; use plot")
        ax = canvas.current_axes(ax)
        plots.draw_curve(ax, self.derivative(deriv), 0, interval, level, **look)
        return ax

    @property
    def wald_df(self) -> float:
        return self.interval_df

    def tidy_columns(self) -> dict[str, Any]:
        """Return the estimate and its standard error at each distinct point of the data, in order."""
        points = distinct_points(self.points_of(self.frame).T)[0]
        estimates = {"estimate": self.values_at(points.T), "std.error": self.errors_at(points.T)}
        names = [name + ".1" * (name in estimates) for name in self.frame.terms.predictors]
        return dict(zip(names, points, strict=True)) | estimates

    def glance_values(self) -> dict[str, float]:
        """Return the fit's size and errors, under broom's names where it has them."""
        return {
            "df": self.edf(),
            "r.squared": self.explained_share(),
            "sigma": self.sigma(),
            "loocv": self.deleted_score(),
            "gcv": self.gcv(),
            "df.residual": self.df_residual(),
            "nobs": self.nobs(),
        }

    def coef(self) -> NoReturn:
        raise self.not_applicable("coef", "it is many local fits, with no one set of coefficients; use predict")


class Derivative(SmootherModel):
    """The base of a derivative of some `curve`: another linear estimate, with that fit's own residual variance."""

    def __init__(self, curve: SmootherModel) -> None:
        super().__init__(curve.call, curve.frame)
        self._curve, self.is_stepped = curve, curve.is_stepped

    def observed(self) -> Floats:
        return self._curve.observed()

    def edf(self) -> float:
        return self._curve.edf()

    def sigma(self) -> float:
        return self._curve.sigma()

    def df_residual(self) -> float:
        return self._curve.df_residual()

    def half_widths(self, frame: ModelFrame, errors: Floats, interval: str, level: float) -> Floats:
        if interval == "prediction":
            raise ArgumentError("a derivative has no prediction 'interval', since it is never observed")
        return super().half_widths(frame, errors, interval, level)
