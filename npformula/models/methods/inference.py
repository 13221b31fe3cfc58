"""Tests, intervals and influence, as methods."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from npformula.conditions import choose, flag
from npformula.descriptive.contrast_matrices import contrasts
from npformula.diagnostics import inflation
from npformula.diagnostics.influence import Influence, InfluenceList
from npformula.diagnostics.measures import InfluenceMeasures
from npformula.fits.linear import Linear
from npformula.fits.parametric import Parametric
from npformula.inference import anova, intervals, single_terms, stepwise
from npformula.inference.anova_table import AnovaTable
from npformula.inference.criteria import Criterion
from npformula.inference.multivariate import multivariate_anova
from npformula.printing.numbers import UNDEFINED
from npformula.rbase.containers import Array, Table, Vector


class InferenceMethods(Parametric):
    """For every parametric model. The generics of the same names describe the options."""

    def anova(
        self,
        *others: Any,
        test: str | bool | None = None,
        scale: float | None = None,
        dispersion: float | None = None,
    ) -> AnovaTable:
        """Test the terms in turn or, given other fits, each model against the one before it."""
        return anova.anova(self, others, test, scale, dispersion)

    def drop1(self, scope: Any = None, *, scale: float = 0, test: str | None = None, k: float = 2) -> AnovaTable:
        """Tabulate the models that lack one term."""
        return single_terms.drop1(self, scope, Criterion.read(self, k, scale, test))

    def add1(self, scope: Any, *, scale: float = 0, test: str | None = None, k: float = 2) -> AnovaTable:
        """Tabulate the models that have one more term from `scope`."""
        return single_terms.add1(self, scope, Criterion.read(self, k, scale, test))

    def step(
        self,
        scope: Any = None,
        *,
        scale: float = 0,
        direction: str | None = None,
        trace: int = 1,
        keep: Callable[[Any, float], Any] | None = None,
        steps: int = 1000,
        k: float = 2,
        test: str | None = None,
    ) -> Any:
        """Return the model that a stepwise search by AIC ends at."""
        criterion, search = Criterion.read(self, k, scale, test), stepwise.Search.read(self, scope, direction)
        return stepwise.step(self, search, criterion, steps=steps, trace=trace, keep=keep)

    def dropterm(
        self, scope: Any = None, *, scale: float = 0, test: str | None = None, k: float = 2, sorted: bool = False
    ) -> AnovaTable:
        """Tabulate the models that lack one term, in MASS's way."""
        criterion = Criterion.read(self, k, scale, test, follows_mass=True)
        return single_terms.drop1(self, scope, criterion, by_criterion=flag("sorted", sorted))

    def addterm(
        self, scope: Any, *, scale: float = 0, test: str | None = None, k: float = 2, sorted: bool = False
    ) -> AnovaTable:
        """Tabulate the models that have one more term from `scope`, in MASS's way."""
        criterion = Criterion.read(self, k, scale, test, follows_mass=True)
        return single_terms.add1(self, scope, criterion, by_criterion=flag("sorted", sorted))

    def step_aic(
        self,
        scope: Any = None,
        *,
        scale: float = 0,
        direction: str | None = None,
        trace: int = 1,
        keep: Callable[[Any, float], Any] | None = None,
        steps: int = 1000,
        k: float = 2,
        test: str | None = None,
    ) -> Any:
        """Return the model that MASS's stepwise search ends at."""
        criterion = Criterion.read(self, k, scale, test, follows_mass=True)
        search = stepwise.Search.read(self, scope, direction)
        return stepwise.step(self, search, criterion, steps=steps, trace=trace, keep=keep)

    def extract_aic(self, scale: float = 0, k: float = 2) -> Array:
        """Return the number of coefficients, and the criterion that `step` minimises."""
        return Array([self.rank, Criterion.read(self, k, scale).value(self)])

    def confint(self, parm: Any = None, level: float = 0.95, *, test: str = "LRT") -> Any:
        """Return confidence intervals for the coefficients."""
        return intervals.confint(self, parm, level, test)

    def confint_default(self, parm: Any = None, level: float = 0.95) -> Table:
        """Return Wald's intervals, from the normal distribution."""
        return intervals.standard_intervals(self, parm, level, math.inf)

    def sigma(self) -> float:
        """Return the root of the deviance over the observations that the coefficients leave."""
        spare = self.nobs() - int(np.isfinite(np.asarray(self.coef())).sum())
        return math.sqrt(self.deviance() / spare) if spare > 0 else UNDEFINED

    def contrasts(self) -> Any:
        """Return the matrix that codes each factor."""
        return contrasts(self)

    def case_names(self) -> list[Any]:
        """Return the labels of the rows that have weight."""
        return list(self.frame.rows.index[self.design.row_weights > 0])

    def variable_names(self) -> list[str]:
        """Return the names of the parameters that are not aliased."""
        return [
            name for name, value in zip(self.parameter_names, self.parameters, strict=True) if not math.isnan(value)
        ]

    def vif(self, type: str = "terms") -> Any:
        """Return the variance inflation factors."""
        return inflation.vif(self, type)


class InfluenceMethods(Linear):
    """For ``lm`` and ``glm``. As in R, the results leave out rows of zero weight."""

    @property
    def deletion(self) -> Influence:
        """The measures of influence, unlabelled."""
        return Influence(self)

    def hatvalues(self) -> Vector:
        """Return the leverages."""
        return self.deletion.labelled(self.deletion.leverages, filler=0)

    def rstandard(self, type: str | None = None) -> Vector:
        """Return the residuals over their standard errors."""
        kinds = ["sd.1", "predictive"] if self.family is None else ["deviance", "pearson"]
        kind = choose("type", type or kinds[0], kinds)
        if kind == "predictive":
            return self.deletion.labelled(self.deletion.predictive)
        return self.deletion.labelled(self.deletion.standardized("pearson" if kind == "sd.1" else kind))

    def rstudent(self) -> Vector:
        """Return the residuals, each over a standard error that leaves its own row out."""
        return self.deletion.labelled(self.deletion.studentized)

    def cooks_distance(self) -> Vector:
        """Return how far each row moves the coefficients as a whole."""
        return self.deletion.labelled(self.deletion.cooks_distances)

    def dffits(self) -> Vector:
        """Return how far each row moves its own fitted value, in standard errors."""
        return self.deletion.labelled(self.deletion.dffits)

    def covratio(self) -> Vector:
        """Return the factor by which leaving out each row would change the determinant of `vcov`."""
        return self.deletion.labelled(self.deletion.covratios)

    def dfbeta(self) -> Table:
        """Return the coefficients less what they would be without each row."""
        return self.deletion.labelled(self.deletion.dfbeta(), self.deletion.names, filler=0)

    def dfbetas(self) -> Table:
        """Return `dfbeta` in standard errors."""
        return self.deletion.labelled(self.deletion.dfbeta(standardised=True), self.deletion.names, filler=0)

    def influence(self, do_coef: bool = True) -> InfluenceList:
        """Return the quantities from which the other measures are made."""
        return self.deletion.components(do_coef=flag("do_coef", do_coef))

    def influence_measures(self) -> InfluenceMeasures:
        """Return all the measures in one table, with the notable rows marked."""
        return InfluenceMeasures(self.deletion)

    def weighted_residuals(self, drop0: bool = True) -> Vector:
        """Return the residuals times the roots of the weights; for ``glm``, the deviance residuals."""
        if not flag("drop0", drop0):
            return self.residuals("deviance")  # type: ignore[attr-defined]
        return self.deletion.labelled(self.residual_values("deviance"))


class MultivariateMethods:
    """For a linear model with several responses, each of which has a fit of its own in `responses`."""

    responses: Any

    def anova(self: Any, *others: Any, test: str | bool | None = None) -> AnovaTable:
        """Test the terms in turn, or several models, on all the responses at once."""
        return multivariate_anova(self, others, test)

    def confint(self, parm: Any = None, level: float = 0.95) -> Table:
        """Return confidence intervals for the coefficients, response by response."""
        return intervals.intervals_by_response(self.responses, parm, level)

    def hatvalues(self) -> Vector:
        """Return the leverages, which the responses share."""
        return next(iter(self.responses.values())).hatvalues()

    def rstandard(self, type: str | None = None) -> Table:
        """Return each response's residuals over their standard errors."""
        return self._by_response(lambda fit: fit.rstandard(type))

    def rstudent(self) -> Table:
        """Return each response's studentised residuals."""
        return self._by_response(InfluenceMethods.rstudent)

    def cooks_distance(self) -> Table:
        """Return how far each row moves each response's coefficients."""
        return self._by_response(InfluenceMethods.cooks_distance)

    def _by_response(self, measure: Callable[[Any], Vector]) -> Table:
        first, *others = self.responses.values()
        for fit in others:
            fit.leverages = first.leverages
        parts = [measure(fit) for fit in (first, *others)]
        values = np.array([part.to_numpy() for part in parts]).T
        return Table(values, index=parts[0].index, columns=list(self.responses), copy=False)
