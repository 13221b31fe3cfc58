"""Tests and intervals for single coefficients, with any covariance."""

from __future__ import annotations

import math
import numbers
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from npformula.conditions import ArgumentError, choose, flag
from npformula.fits.dispatch import call_method
from npformula.fits.fit import Fit
from npformula.fits.linear import Linear
from npformula.fits.parametric import Parametric
from npformula.inference.checks import is_linear_model, parametric_fit, refuse_options, wants_exponentials
from npformula.inference.companion.covariance import covariance_source
from npformula.inference.companion.estimates import THRESHOLD, Estimates, equations
from npformula.inference.intervals import (
    StackedIntervals,
    chosen_coefficients,
    confint,
    percent_labels,
    stacked_index,
    wald_intervals,
    wald_limits,
)
from npformula.printing.coefficients import format_coefficient_table
from npformula.printing.settings import model_digits
from npformula.rbase.containers import Table
from npformula.rbase.show import labels_of

EXPONENTIATED = "Exponentiated Coefficients and Confidence Bounds"


class CoefficientTests(Table):
    """Estimates, standard errors, their ratios and p-values, on `df` degrees of freedom (infinite for z tests)."""

    _metadata: ClassVar[list[str]] = [*Table._metadata, "df"]
    df: float = math.inf

    def confint(self, parm: Any = None, level: float = 0.95) -> Table:
        """Return the Wald intervals that agree with the tests."""
        rows = self.iloc[chosen_coefficients(list(self.index), parm)]
        return wald_intervals(rows["Estimate"].to_numpy(), rows["Std. Error"].to_numpy(), rows.index, level, self.df)

    def tidy_columns(self) -> dict[str, Any]:
        names = ("estimate", "std.error", "statistic", "p.value")
        return {"term": list(self.index), **dict(zip(names, self.to_numpy().T, strict=False))}

    def r_text(self, digits: int | None = None) -> str:
        if self.shape[1] != 4:
            return super().r_text(digits)
        body = format_coefficient_table(self, labels_of(self.index), list(self.columns), model_digits(digits, fewer=2))
        return f"\n{'z' if math.isinf(self.df) else 't'} test of coefficients:\n\n{body}\n"


class Intervals(StackedIntervals):
    """Estimates and their limits, under any `notes`."""

    _metadata: ClassVar[list[str]] = [*Table._metadata, "notes"]
    notes: tuple[str, ...] = ()

    def tidy_columns(self) -> dict[str, Any]:
        labels = ["y.level", "term"][-self.index.nlevels :]
        figures = ["estimate", "conf.low", "conf.high"][-self.shape[1] :]
        rows = {name: list(self.index.get_level_values(level)) for level, name in enumerate(labels)}
        return rows | dict(zip(figures, self.to_numpy().T, strict=True))

    def r_text(self, digits: int | None = None) -> str:
        return "\n".join([*self.notes, super().r_text(digits)])


def coeftest(fit: Any, /, vcov_: Any = None, df: float | None = None, **options: Any) -> CoefficientTests:
    """Test each coefficient against zero, as lmtest's ``coeftest`` does.

    Parameters
    ----------
    fit : from `lm`, `glm`, `multinom` or `polr`.
    vcov_ : a covariance matrix, or a function of the fit such as `vcov_hc`, which is given any other `options`.
    df : degrees of freedom for t tests, or infinity for z tests. By default `lm` and `polr` get t, the others z.

    Examples
    --------
    >>> coeftest(lm("dist ~ speed", data("cars")), vcov_hc, type="HC1").round(3)
                Estimate Std. Error t value Pr(>|t|)
    (Intercept)  -17.579      5.656  -3.108    0.003
    speed          3.932      0.407   9.664    0.000
    """
    estimates = _tested(fit, vcov_, df, options)
    tests = CoefficientTests(estimates.table(), index=list(estimates.names), columns=estimates.headings)
    tests.df = estimates.df
    return tests


def _tested(fit: Any, vcov_: Any, df: float | None, options: dict[str, Any]) -> Estimates:
    fit = parametric_fit(fit, "coeftest")
    if options and not callable(vcov_):
        raise ArgumentError(f"coeftest has no option '{next(iter(options))}', and no vcov_ function to pass it to")
    estimates = Estimates.of(fit, vcov_(fit, **options) if options else vcov_)
    if df is None:
        df = fit.df_residual() if is_linear_model(fit) or (estimates.terms == THRESHOLD).any() else math.inf
    elif not isinstance(df, numbers.Real):
        raise ArgumentError(f"'df' must be a number, not {df!r}")
    estimates = replace(estimates if vcov_ is None else estimates.estimated(), df=df if df > 0 else math.inf)
    return estimates[estimates.terms != THRESHOLD]


def coefci(
    fit: Any, /, parm: Any = None, level: float = 0.95, vcov_: Any = None, df: float | None = None, **options: Any
) -> Table:
    """Return the Wald intervals that go with `coeftest`, as lmtest's ``coefci`` does.

    Parameters
    ----------
    parm, level : as in `confint`.
    vcov_, df, options : as in `coeftest`.

    Examples
    --------
    >>> coefci(lm("dist ~ speed", data("cars")), "speed", vcov_=vcov_hc)
             2.5 %  97.5 %
    speed 3.072788 4.79203
    """
    estimates = _tested(fit, vcov_, df, options)
    return (estimates if parm is None else estimates[chosen_coefficients(estimates.names, parm)]).intervals(level)


def Confint(
    fit: Any,
    /,
    parm: Any = None,
    level: float = 0.95,
    *,
    estimate: bool = True,
    vcov_: Any = None,
    exponentiate: bool = False,
    dispersion: float | None = None,
    type: str | None = None,
    thresholds: bool | None = None,
) -> Any:
    """Return the coefficients beside their confidence limits, as car's ``Confint`` does.

    Parameters
    ----------
    fit : from `lm`, `glm`, `multinom` or `polr`; or from `Boot`.
    parm : the coefficients wanted, by name or by position from 0.
    level : the confidence level.
    estimate : whether the estimates are shown.
    vcov_ : a covariance matrix, or a function of the fit such as `hccm`. It makes the limits Wald's.
    exponentiate : whether to show odds ratios or rate ratios, for a logit or log link.
    dispersion : for a `glm`, a known dispersion. It makes the limits Wald's.
    type : ``"LR"`` profiles the likelihood, the default for `glm` and `polr`; ``"Wald"`` does not.
    thresholds : whether a `polr` fit's cut-points are shown, with Wald limits; by default, unless exponentiating.

    Examples
    --------
    >>> Confint(lm("dist ~ speed", data("cars")), vcov_=hccm)
    Standard errors computed by hccm
                  Estimate      2.5 %    97.5 %
    (Intercept) -17.579095 -29.505785 -5.652405
    speed         3.932409   3.072788  4.792030
    """
    if not isinstance(fit, Fit):
        refuse_options(fit, vcov_=vcov_, exponentiate=exponentiate, dispersion=dispersion, thresholds=thresholds)
        method = "Confint" if flag("estimate", estimate) else "confint"
        return call_method(method, fit, (), {"parm": parm, "level": level, **({"type": type} if type else {})})
    fit = parametric_fit(fit, "Confint")
    exponentiate, is_own = wants_exponentials(fit, exponentiate), vcov_ is None and dispersion is None
    estimates, can_profile = Estimates.of(fit, vcov_, dispersion), fit.profiles_intervals and is_own
    by_profile = choose("type", type or ("LR" if can_profile else "Wald"), ["LR", "Wald"]) == "LR"
    if by_profile and not can_profile:
        raise ArgumentError("type='LR' is for a glm or polr fit, without vcov_ or dispersion")
    if not (estimates.terms == THRESHOLD).any():
        refuse_options(fit, thresholds=thresholds)
    if parm is None and (exponentiate if thresholds is None else not flag("thresholds", thresholds)):
        estimates = estimates[estimates.terms != THRESHOLD]
    table = interval_table(fit, estimates, level, by_profile=by_profile, parm=parm)
    table = table if flag("estimate", estimate) else table.drop(columns="Estimate")
    result = Intervals(exponentials(table) if exponentiate else table)
    notes = [f"\n{EXPONENTIATED}"] if exponentiate and isinstance(fit, Linear) else []
    result.notes = (*([] if vcov_ is None else [f"Standard errors computed by {covariance_source(vcov_)} "]), *notes)
    return result


def interval_table(fit: Parametric, estimates: Estimates, level: float, *, by_profile: bool, parm: Any = None) -> Table:
    """Return the estimates with their limits, indexed also by class if there are several equations."""
    parts = equations(fit, estimates)
    if len(parts) < 2:
        parts = {"": estimates if is_linear_model(fit) else replace(estimates, df=math.inf)}
    names = next(iter(parts.values())).names
    positions = np.array(chosen_coefficients(names, parm), dtype=np.intp)
    values = np.vstack(
        [
            np.column_stack([part.values, wald_limits(part.values, part.errors, level, part.df)])[positions]
            for part in parts.values()
        ]
    )
    if by_profile and len(rows := np.flatnonzero(estimates.terms[positions] != THRESHOLD)):
        values[rows, 1:] = np.reshape(np.asarray(confint(fit, positions[rows], level)), (-1, 2))
    labels = [names[position] for position in positions.tolist()]
    index = stacked_index(list(parts), labels) if len(parts) > 1 else labels
    return Table(values, index=index, columns=["Estimate", *percent_labels(level)])


def exponentials(table: Table) -> Table:
    with np.errstate(over="ignore"):
        return np.exp(table)
