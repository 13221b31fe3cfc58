"""A fitted additive model."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, choose, positive_number, warn
from npformula.core.additive.terms import Curve, LocalSmoother
from npformula.core.arrays import Floats
from npformula.core.least_squares import linear_predictor
from npformula.core.links import LINKS
from npformula.fits.parametric import LogLikelihood, information_criterion
from npformula.formulas.frame import ModelFrame
from npformula.inference.anova import compare_deviances
from npformula.inference.anova_table import AnovaTable
from npformula.models.additive import gam_summary, term_plots
from npformula.models.additive.parametric_part import ParametricPart, term_inputs
from npformula.models.base import Model
from npformula.models.regression.prediction import Prediction, TermPredictor, refuse_unused, unpredictable_rows
from npformula.printing.numbers import format_number, round_decimals
from npformula.rbase.containers import Array, Table, Vector


class AdditiveFit(Model):
    """What `gam` returns.

    Has `family`, `iter`, `bf_iter`, `converged`, `dispersion`, `aic`, `null_deviance`, `df_null`, `rank` and
    `additive_predictors`; and for the nonlinear parts of the smooth terms, `smooth`, `var`, `nl_df` and `nl_chisq`.
    """

    def __init__(self, part: ParametricPart) -> None:
        super().__init__(part.call, part.frame)
        self.part, self.design, self.family, self.rank = part, part.design, part.family, part.rank
        self.iter, self.bf_iter, self.converged = part.iter, part.sweeps, part.converged
        self.has_dispersion, self.df_null = part.has_dispersion, part.df_null

    @property
    def dispersion(self) -> float:
        return self.part.dispersion

    @property
    def aic(self) -> float:
        return self.part.aic

    @property
    def null_deviance(self) -> float:
        return self.part.null_deviance

    @property
    def additive_predictors(self) -> Vector:
        return self.part.linear_predictors

    @property
    def coefficients(self) -> Vector:
        return self.coef()

    @property
    def smooth(self) -> Table:
        return self._by_curve([curve.fitted for curve in self.part.curves.values()])

    @property
    def var(self) -> Table:
        return self._by_curve([self._on(self.frame, label, Curve.variance_factors) for label in self.part.curves])

    @property
    def nl_df(self) -> Vector:
        return Vector({label: curve.smoother.df for label, curve in self.part.curves.items()}, dtype=float)

    @cached_property
    def nl_chisq(self) -> Vector:
        """How much the working sum of squares rises without each curve, once the parametric part is refitted."""
        part, rises = self.part, {}
        weights = 1.0 if part.working_weights is None else part.working_weights
        white, residuals = part.basis.whiten(self.design.x), part.residual_values("working")
        for label, curve in part.curves.items():
            rest = curve.fitted - white @ ((weights * curve.fitted) @ white)
            rises[label] = float((weights * rest * (rest + 2 * residuals)).sum())
        return Vector(rises, dtype=float)

    def coef(self) -> Vector:
        """Return the coefficients of the parametric part, which includes each smooth term's line or polynomial."""
        return self.part.coef()

    def vcov(self) -> Table:
        """Return the coefficients' covariance matrix, taking the curves as known."""
        return self.part.vcov()

    def deviance(self) -> float:
        """Return the deviance."""
        return self.part.deviance()

    def df_residual(self) -> float:
        """Return the residual degrees of freedom, in which a smooth term counts as the trace of its smoother."""
        return self.part.df_residual()

    def nobs(self) -> float:
        return self.part.nobs()

    def sigma(self) -> float:
        """Return the root of the deviance over its degrees of freedom."""
        return self.part.sigma()

    def weights(self, type: str = "prior") -> Vector:
        """Return the ``"prior"`` weights, or the last iteration's ``"working"`` ones."""
        return self.part.weights(type)

    def log_lik(self) -> LogLikelihood:
        """Return the log-likelihood, whose `df` counts the curves."""
        return self.part.log_lik()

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
            return self.part.residuals(type)
        terms = TermPredictor(self.part, self.frame)
        return terms.table(self._shares(terms) + self.part.residual_values("working")[:, None])

    def response_at(self, frame: ModelFrame) -> Floats:
        if frame is self.frame:
            return self.part.fitted_mean
        with np.errstate(all="ignore"):
            return self.family.link.mean(self._predictor(frame))

    def predict(
        self,
        newdata: Any = None,
        *,
        type: str = "link",
        dispersion: float | None = None,
        se_fit: bool = False,
        terms: Any = None,
    ) -> Any:
        """Return the additive predictor at each row of `newdata`, or of the fit's data, as R's ``predict.Gam`` does.

        Parameters
        ----------
        type : ``"link"``; ``"response"`` for the mean; or ``"terms"`` for each term's centred share of the predictor.
        se_fit : whether to return a list of `fit`, approximate standard errors `se_fit`, and `residual_scale`.
        dispersion : for the standard errors, in place of the fit's own.
        terms : with ``type="terms"``, the labels of those wanted.
        """
        frame, kind, part = self.frame.at(newdata), choose("type", type, ["link", "response", "terms"]), self.part
        unpredictable_rows(part, part.frame if frame is self.frame else frame, "warnif", 1e-6)
        by_term = TermPredictor(part, frame, terms) if kind == "terms" else None
        if by_term is None:
            refuse_unused('type="terms"', terms=terms)
        values = self._shares(by_term) if by_term else self._predictor(frame)
        link = self.family.link if kind == "response" else LINKS["identity"]
        with np.errstate(all="ignore"):
            fit = by_term.table(values) if by_term else frame.rows.vector(link.mean(values))
            if not choose("se_fit", se_fit, [True, False]):
                return fit
            scale = math.sqrt(self.dispersion if dispersion is None else positive_number("dispersion", dispersion))
            if by_term:
                factors = by_term.variance_factors() + self._columns(by_term, Curve.variance_factors)
            else:
                factors = part.basis.squared_lengths(frame.design.x)
                factors += sum(self._on(frame, label, Curve.variance_factors) for label in part.curves)
            errors = scale * np.sqrt(np.maximum(factors, 0.0)) * np.abs(link.slope(values))
        labelled = frame.rows.table(errors, by_term.labels) if by_term else frame.rows.vector(errors)
        return Prediction(fit, labelled, None, None, None, scale)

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
        return gam_summary.nonparametric_table(self) if self.part.curves else gam_summary.parametric_table(self)

    def term_surface(self, label: str, x: Floats) -> Floats:
        """Return a smooth term's centred share at (d, m) values of its variables."""
        curve, columns = self.part.curves[label], self.design.assign == self.frame.terms.labels.index(label) + 1
        polynomial = self.frame.memories[label].lesson.columns(x)[0] - self.part.column_centres[columns]
        return linear_predictor(polynomial, self.part.parameters[columns]) + curve.at(x)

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

    def _predictor(self, frame: ModelFrame) -> Floats:
        if frame is self.frame:
            return self.part.estimate.predictor
        linear = linear_predictor(frame.design.x, self.part.parameters, frame.design.offset)
        return linear + sum(self._on(frame, label, Curve.at) for label in self.part.curves)

    def _shares(self, terms: TermPredictor) -> Floats:
        return terms.shares() + self._columns(terms, Curve.at)

    def _columns(self, terms: TermPredictor, compute: Callable[[Curve, Floats], Floats]) -> Floats:
        """Return a column for each chosen term, which is zero unless the term has a curve."""
        columns = np.zeros((terms.frame.rows.count, len(terms.labels)))
        for column, label in zip(columns.T, terms.labels, strict=True):
            if label in self.part.curves:
                column[:] = self._on(terms.frame, label, compute)
        return columns

    def _on(self, frame: ModelFrame, label: str, compute: Callable[[Curve, Floats], Floats]) -> Floats:
        """Evaluate something of a term's curve on a frame's rows; NaN where a variable is missing."""
        curve, x = self.part.curves[label], term_inputs(frame, label)
        smoother, values = curve.smoother, np.full(x.shape[1], np.nan)
        known = smoother.term.units.reachable(x)
        is_local = compute is Curve.at and isinstance(smoother, LocalSmoother)
        if is_local and (beyond := np.count_nonzero(known & ~smoother.term.units.inside(x, margin=0.005))):
            warn(f"in {label}: {beyond} of the rows lie outside the range of the data, where the curve is unreliable")
        if known.any():
            values[known] = compute(curve, x[:, known])
        return values

    def _by_curve(self, columns: list[Floats]) -> Table:
        values = np.array(columns).reshape(len(columns), self.frame.rows.count).T
        return self.frame.rows.table(values, list(self.part.curves))
