"""A fitted additive model."""

from __future__ import annotations

from functools import cached_property
from operator import attrgetter
from typing import Any, NoReturn

import numpy as np

from npformula.conditions import ArgumentError, choose
from npformula.core.additive.scoring import projection
from npformula.core.additive.terms import Curve
from npformula.core.arrays import Floats
from npformula.core.least_squares import linear_predictor
from npformula.fits.parametric import information_criterion
from npformula.formulas.frame import ModelFrame
from npformula.inference.anova import compare_deviances
from npformula.inference.anova_table import AnovaTable
from npformula.models.additive import gam_summary, term_plots
from npformula.models.additive.backfitted import BackfittedModel, CurveMethod
from npformula.models.base import Model
from npformula.models.regression.prediction import TermPredictor
from npformula.printing.numbers import format_number, round_decimals
from npformula.rbase.containers import Array, Table, Vector


def _passed_on(name: str) -> Any:
    """Return a property that gives an attribute or a method of the backfitted model."""
    return property(attrgetter(f"backfitted.{name}"))


class AdditiveFit(Model):
    """What `gam` returns. Its methods are those of a `glm` fit that hold with curves in the model.

    Has `family`, `iter`, `bf_iter`, `converged`, `dispersion`, `aic`, `null_deviance`, `df_null`, `rank`, `y`,
    `prior_weights` and `additive_predictors`; and for the nonlinear parts of the smooth terms, `smooth`, `var`, `nl_df`
    and `nl_chisq`. `coef` gives the parametric part, which includes each smooth term's line or polynomial, and `vcov`
    takes the curves as known. In the degrees of freedom a smooth term counts as the trace of its smoother.
    """

    additive_predictors = _passed_on("linear_predictors")
    aic = _passed_on("aic")
    coef = _passed_on("coef")
    coefficients = _passed_on("coefficients")
    confint_default = _passed_on("confint_default")
    deviance = _passed_on("deviance")
    df_residual = _passed_on("df_residual")
    dispersion = _passed_on("dispersion")
    family = _passed_on("family")
    log_lik = _passed_on("log_lik")
    nobs = _passed_on("nobs")
    null_deviance = _passed_on("null_deviance")
    predict = _passed_on("predict")
    prior_weights = _passed_on("prior_weights")
    sigma = _passed_on("sigma")
    vcov = _passed_on("vcov")
    weights = _passed_on("weights")
    y = _passed_on("y")

    def __init__(self, model: BackfittedModel) -> None:
        super().__init__(model.call, model.frame)
        self.backfitted, self.design, self.rank = model, model.design, model.rank
        self.iter, self.bf_iter, self.converged = model.iter, model.sweeps, model.converged
        self.has_dispersion, self.df_null = model.has_dispersion, model.df_null

    @property
    def smooth(self) -> Table:
        return self._by_curve(Curve.at)

    @property
    def var(self) -> Table:
        return self._by_curve(Curve.variance_factors)

    @property
    def nl_df(self) -> Vector:
        return Vector({label: curve.smoother.df for label, curve in self.backfitted.curves.items()}, dtype=float)

    @cached_property
    def nl_chisq(self) -> Vector:
        """How much the working sum of squares rises without each curve, once the parametric part is refitted."""
        model, rises = self.backfitted, {}
        residuals = model.residual_values("working")
        weights = np.ones(len(residuals)) if model.working_weights is None else model.working_weights
        plane = projection(self.design.matrix, model.basis, weights)
        for label, curve in model.curves.items():
            rest = curve.fitted - plane(curve.fitted)
            rises[label] = float((weights * rest * (rest + 2 * residuals)).sum())
        return Vector(rises, dtype=float)

    def AIC(self, *others: Any, k: float = 2) -> Any:
        """Return Akaike's criterion, with penalty `k` a degree of freedom; for several fits, a table."""
        return information_criterion("AIC", [self, *others], k)

    def BIC(self, *others: Any) -> Any:
        """Return Schwarz's criterion; for several fits, a table."""
        return information_criterion("BIC", [self, *others], None)

    def extract_aic(self, k: float = 2) -> Array:
        """Return the degrees of freedom used, and the AIC with penalty `k` for each."""
        used = self.nobs() - self.df_residual()
        return Array([used, self.aic + (k - 2) * used])

    def residuals(self, type: str = "deviance") -> Any:
        """Return the ``"deviance"``, ``"pearson"``, ``"working"``, ``"response"`` or ``"partial"`` residuals."""
        if choose("type", type, ["deviance", "pearson", "working", "response", "partial"]) != "partial":
            return self.backfitted.residuals(type)
        terms = TermPredictor(self.backfitted, self.frame)
        shares = self.backfitted.predictor_at(self.frame, terms)
        return terms.table(shares + self.backfitted.residual_values("working")[:, None])

    def response_at(self, frame: ModelFrame) -> Floats:
        if frame is self.frame:
            return self.backfitted.fitted_mean
        with np.errstate(all="ignore"):
            return self.backfitted.family.link.mean(self.backfitted.predictor_at(frame))

    def summary(self, *, dispersion: float | None = None) -> gam_summary.AdditiveSummary:
        """Return the deviances, and tests of the terms' parametric and nonparametric parts."""
        return gam_summary.AdditiveSummary(self, dispersion)

    def anova(self, *others: Any, test: str | bool | None = None) -> AnovaTable:
        """Test each smooth term against its parametric part or, given other fits, each model against the one before.

        `test` is ``"Chisq"``, ``"F"``, ``"Cp"`` or False, and applies to several fits.
        """
        if others:
            return compare_deviances([self, *others], test)
        if test is not None:
            raise ArgumentError("'test' applies to several fits; for one, the family decides the test")
        return gam_summary.nonparametric_table(self) if self.backfitted.curves else gam_summary.parametric_table(self)

    def step(self, *args: Any, **options: Any) -> NoReturn:
        raise self.not_applicable("step", "use step_gam")

    def term_surface(self, label: str, x: Floats) -> Floats:
        """Return a smooth term's centred share at (d, m) values of its variables."""
        curve, columns = self.backfitted.curves[label], self.design.assign == self.frame.terms.labels.index(label) + 1
        polynomial = self.frame.memories[label].lesson.columns(x)[0] - self.backfitted.column_centres[columns]
        return linear_predictor(polynomial, self.backfitted.parameters[columns]) + curve.at(x)

    def plot(self, **options: Any) -> Any:
        """Draw each term's share of the predictor. See `plot_gam` for the options."""
        return term_plots.plot_gam(self, **options)

    def tidy_columns(self) -> dict[str, Any]:
        table = gam_summary.parametric_table(self)
        names = ("df", "sumsq", "meansq", "statistic", "p.value")
        return {"term": list(table.index), **dict(zip(names, table.to_numpy().T, strict=True))}

    def glance_values(self) -> dict[str, float]:
        return {
            "df": self.nobs() - self.df_residual(),
            "logLik": float(self.log_lik()),
            "AIC": self.aic,
            "BIC": self.BIC(),
            "deviance": self.deviance(),
            "df.residual": self.df_residual(),
            "nobs": self.nobs(),
        }

    def r_text(self, digits: int | None = None) -> str:
        df = format_number(round_decimals(self.df_residual(), 6))
        lines = [
            f"Call:\n{self.call}\n",
            f"Degrees of Freedom: {self.df_null} total; {df} Residual",
            *gam_summary.missing_lines(self),
            f"Residual Deviance: {format_number(round_decimals(self.deviance(), 6), digits)} ",
        ]
        return "\n".join(lines)

    def _by_curve(self, compute: CurveMethod) -> Table:
        labels = list(self.backfitted.curves)
        return self.frame.rows.table(self.backfitted.curve_columns(self.frame, labels, compute), labels)
