"""What users can ask of any nonparametric linear smoother."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from npformula.conditions import choose
from npformula.fits.smoother import LinearSmoother
from npformula.models.base import Model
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

    is_stepped = False  # whether the estimate jumps, so that a plot should not join its levels by slopes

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
        interval = choose("interval", interval, ["none", "confidence", "prediction", "simultaneous"])
        se_fit, values = choose("se_fit", se_fit, [True, False]), self.response_at(frame)
        if interval == "none" and not se_fit:
            return frame.rows.vector(values)
        errors = self.sigma() * np.sqrt(self.variance_factors(self.points_of(frame)))
        if interval == "none":
            fit = frame.rows.vector(values)
        else:
            reach = self.half_widths(frame, errors, interval, level)
            fit = frame.rows.table(np.column_stack([values, values - reach, values + reach]), ["fit", "lwr", "upr"])
        return SmootherPrediction(fit, frame.rows.vector(errors), self.interval_df, self.sigma()) if se_fit else fit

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
