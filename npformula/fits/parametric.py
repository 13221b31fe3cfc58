"""Models with coefficients and a likelihood. Tables, Wald tests and criteria follow from a few primitives."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from npformula.conditions import ArgumentError, DataError
from npformula.core.arrays import Floats, Integers, row_lengths
from npformula.fits.comparable import check_same_rows
from npformula.fits.refittable import Refittable
from npformula.formulas.design import Design
from npformula.formulas.scope import Scope
from npformula.printing.numbers import format_number, mark_undefined
from npformula.rbase.containers import Number, Table, Vector


class LogLikelihood(Number):
    """A log-likelihood, with its number of parameters `df` and of observations `nobs`."""

    df: int
    nobs: float

    def r_text(self, digits: int | None = None) -> str:
        return f"'log Lik.' {format_number(float(self), digits)} (df={format_number(self.df)})"


class Parametric(Refittable):
    """A subclass supplies `covariance_root`, `maximum_log_likelihood` and `mean_jacobian`."""

    has_dispersion = False  # whether a variance is estimated beside the coefficients
    profiles_intervals = False  # whether ``confint`` profiles the likelihood
    comparison_title: str | None = None  # what the likelihood-ratio tables of MASS and nnet call such models

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return self.design.names

    @property
    def parameters(self) -> Floats:
        """Every estimate in one vector, in the order of `vcov`; NaN where aliased."""
        return self.estimate.coefficients.ravel()

    def parameter_columns(self, design: Design) -> Integers:
        """Return the column that each parameter of a model on `design` multiplies, or -1 if there is none."""
        return np.arange(len(design.names))

    @property
    def covariance_root(self) -> Floats:
        """The (parameters, rank) matrix C with C C' the covariance; its aliased rows are zero.

        Take a combination's standard error as the length of ``a @ C``: ``a @ vcov @ a`` loses twice as many digits.
        """
        raise NotImplementedError

    @property
    def wald_df(self) -> float:
        """The degrees of freedom of an estimate over its standard error; infinite for a z value."""
        return self.df_residual() if self.has_dispersion else math.inf

    @property
    def likelihood_df(self) -> int:
        """The number of parameters that the AIC charges for."""
        return self.rank + self.has_dispersion

    def maximum_log_likelihood(self) -> float:
        raise NotImplementedError

    def mean_jacobian(self, design: Design) -> Floats:
        """Return the derivatives of `mean` with respect to `parameters`, which form the last axis."""
        raise NotImplementedError

    @property
    def rank(self) -> int:
        return self.estimate.rank

    @property
    def coefficients(self) -> Any:
        return self.coef()

    @cached_property
    def standard_errors(self) -> Floats:
        errors = mark_undefined(row_lengths(self.covariance_root))
        return np.where(np.isnan(self.parameters), np.nan, errors)

    def wald_table(self, errors: Floats | None = None, df: float | None = None) -> Floats:
        """Return a row for each parameter: estimate, standard error, their ratio, and its two-sided p-value."""
        errors = self.standard_errors if errors is None else errors
        return wald_rows(self.parameters, errors, self.wald_df if df is None else df)

    def tidy_columns(self) -> dict[str, Any]:
        names = ("estimate", "std.error", "statistic", "p.value")
        return {"term": list(self.parameter_names), **dict(zip(names, self.wald_table().T, strict=True))}

    def glance_values(self) -> dict[str, Any]:
        criteria = {"logLik": float(self.log_lik()), "AIC": self.AIC(), "BIC": self.BIC()}
        return criteria | {"deviance": self.deviance(), "df.residual": self.df_residual(), "nobs": self.nobs()}

    def coef(self) -> Any:
        """Return the coefficients; an aliased one is NA."""
        return Vector(self.parameters, index=list(self.parameter_names), copy=True)

    @property
    def xlevels(self) -> dict[str, list[str]]:
        """The levels of each factor among the predictors."""
        return {name: list(coding.levels) for name, coding in self.frame.codings.items()}

    def vcov(self) -> Table:
        """Return the estimates' covariance matrix."""
        root = np.where(np.isnan(self.parameters)[:, None], np.nan, self.covariance_root)
        return Table(root @ root.T, index=list(self.parameter_names), columns=list(self.parameter_names))

    def deviance(self) -> float:
        """Return the deviance; for a linear model, the residual sum of squares."""
        return self.estimate.deviance

    def df_residual(self) -> float:
        """Return the residual degrees of freedom."""
        return self.nobs() - self.rank

    def log_lik(self) -> LogLikelihood:
        """Return the maximised log-likelihood."""
        value = LogLikelihood(self.maximum_log_likelihood())
        value.df, value.nobs = self.likelihood_df, self.nobs()
        return value

    def AIC(self, *others: Parametric, k: float = 2) -> Any:
        """Return Akaike's criterion, with penalty `k` a parameter; for several fits, a table."""
        return information_criterion("AIC", [self, *others], k)

    def BIC(self, *others: Parametric) -> Any:
        """Return Schwarz's criterion; for several fits, a table."""
        return information_criterion("BIC", [self, *others], None)


def correlations_from_root(root: Floats) -> Floats:
    """Return the correlations that go with the covariance ``root @ root.T``; NaN for a row of zeros."""
    with np.errstate(all="ignore"):
        unit = root / row_lengths(root)[:, None]
    return unit @ unit.T


def wald_rows(estimates: Floats, errors: Floats, df: float) -> Floats:
    """Return a row for each estimate: itself, its standard error, their ratio and a two-sided p-value."""
    with np.errstate(all="ignore"):
        ratios = estimates / errors
    table = mark_undefined(np.array([estimates, errors, ratios, two_sided_p_values(ratios, df)]).T)
    table[np.isnan(estimates)] = np.nan
    return table


def two_sided_p_values(ratios: Floats, df: float) -> Floats:
    """Return the p-values of t statistics or, for infinite `df`, of z statistics."""
    sizes = -np.abs(ratios)
    return 2 * (scipy.special.ndtr(sizes) if math.isinf(df) else scipy.special.stdtr(df, sizes))


def information_criterion(name: str, fits: list[Any], penalty: float | None) -> Any:
    """Return the criterion of one fit, or a table for several; a `penalty` of None is the BIC's."""
    if not all(hasattr(type(fit), "log_lik") for fit in fits):
        raise ArgumentError(f"{name} compares fits that have a likelihood; give a penalty by name, as k=")
    likelihoods = [fit.log_lik() for fit in fits]
    values = [-2 * value + value.df * (math.log(value.nobs) if penalty is None else penalty) for value in likelihoods]
    if len(fits) == 1:
        return values[0]
    if len({value.nobs for value in likelihoods}) > 1:
        counts = ", ".join(format_number(value.nobs) for value in likelihoods)
        raise DataError(f"the models are not all fitted to the same number of observations: {counts}")
    if all(value.nobs == fit.frame.rows.count for value, fit in zip(likelihoods, fits, strict=True)):
        check_same_rows(fits)
    scope = Scope()
    labels = [scope.name_of(fit) or str(position + 1) for position, fit in enumerate(fits)]
    return Table({"df": [value.df for value in likelihoods], name: values}, index=labels)
