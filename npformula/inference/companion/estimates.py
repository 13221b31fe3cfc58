"""Estimates with a covariance, which is all that Wald inference needs."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, listing, positive_number
from npformula.core.arrays import Floats, Integers, one_blas_thread, row_lengths, solve_upper
from npformula.fits.parametric import Parametric, wald_rows
from npformula.inference.checks import refusal
from npformula.inference.companion.covariance import covariance_root, matrix_root
from npformula.inference.intervals import wald_intervals
from npformula.printing.numbers import mark_undefined
from npformula.rbase.columns import read_numbers
from npformula.rbase.containers import Table

THRESHOLD = -1  # the term of a cut-point
_SINGULAR = 1e-14


@dataclass(frozen=True, repr=False, eq=False)
class Estimates:
    """Named estimates; an aliased one is NaN, and has a zero row in `root`."""

    names: tuple[str, ...]
    values: Floats
    root: Floats  # C, with C C' the covariance
    terms: Integers  # for each: 0 for an intercept, its term's position from 1, or THRESHOLD
    df: float = math.inf  # of an estimate over its standard error

    @classmethod
    def of(cls, fit: Parametric, vcov_: Any = None, dispersion: float | None = None) -> Estimates:
        """Return a fit's parameters with its own covariance, that of `vcov_`, or that for a known `dispersion`."""
        values, columns = fit.parameters, fit.parameter_columns(fit.design)
        terms = np.where(columns < 0, THRESHOLD, fit.design.assign[columns])
        if dispersion is None:
            return cls(fit.parameter_names, values, covariance_root(fit, vcov_), terms, fit.wald_df)
        if vcov_ is not None:
            raise ArgumentError("give 'dispersion' or 'vcov_', not both")
        if getattr(fit, "family", None) is None:
            raise refusal(fit, "dispersion=", "it is for a glm")
        root = fit.basis.root * positive_number("dispersion", dispersion) ** 0.5  # type: ignore[attr-defined]
        return cls(fit.parameter_names, values, root, terms)

    @classmethod
    def given(cls, named: Any, vcov_: Any) -> Estimates:
        """Return estimates that came as a Series or a dict, with the covariance matrix `vcov_`."""
        if not isinstance(named, (pd.Series, Mapping)):
            raise ArgumentError(f"the estimates must be a Series or a dict, not a {type(named).__name__}")
        if vcov_ is None or callable(vcov_):
            raise ArgumentError("estimates without a fit need their covariance matrix, as vcov_=")
        series = pd.Series(named)
        names, values = tuple(map(str, series.index)), read_numbers(series, "the estimates")
        return cls(names, values, matrix_root(vcov_, names, ~np.isnan(values)), np.arange(len(values)) + 1)

    def __getitem__(self, chosen: Any) -> Estimates:
        positions = np.arange(len(self.names))[chosen]
        names = tuple([self.names[position] for position in positions.tolist()])
        return Estimates(names, self.values[positions], self.root[positions], self.terms[positions], self.df)

    def estimated(self) -> Estimates:
        """Leave out the aliased estimates."""
        return self[~np.isnan(self.values)]

    @property
    def errors(self) -> Floats:
        errors = mark_undefined(row_lengths(self.root))
        return np.where(np.isnan(self.values), np.nan, errors)

    @property
    def headings(self) -> list[str]:
        """The names of the columns of `table`."""
        letter = "z" if math.isinf(self.df) else "t"
        return ["Estimate", "Std. Error", f"{letter} value", f"Pr(>|{letter}|)"]

    def table(self) -> Floats:
        """Return a row for each estimate: itself, its standard error, their ratio and a two-sided p-value."""
        return wald_rows(self.values, self.errors, self.df)

    def intervals(self, level: float) -> Table:
        """Return the Wald limits of each estimate."""
        return wald_intervals(self.values, self.errors, list(self.names), level, self.df)


def equations(fit: Parametric, estimates: Estimates) -> dict[str, Estimates]:
    """Split the estimates by class or by dichotomy, if the model has an equation for each; else return nothing."""
    if fit.classes is None or (fit.parameter_columns(fit.design) < 0).any():
        return {}
    width = len(fit.design.names)
    others = [name.removesuffix(f":{fit.design.names[0]}") for name in estimates.names[:: width or 1]]
    if len(fit.parameters) == width:
        others = [fit.classes[1 - getattr(fit, "baseline", 0)]]
    return {
        level: replace(estimates[position * width : (position + 1) * width], names=fit.design.names)
        for position, level in enumerate(others)
    }


def car_names(fit: Parametric, estimates: Estimates) -> tuple[str, ...]:
    """Return the estimates' names as car writes them, with a dot between a class and a coefficient."""
    parts = equations(fit, estimates)
    if len(parts) < 2:
        return estimates.names
    return tuple(f"{level}.{name}" for level, part in parts.items() for name in part.names)


def independent_ratios(values: Floats, root: Floats, names: Sequence[str]) -> Floats:
    """Return each value's Wald ratio after those before it. The squares add up to the joint chi-square."""
    if not np.isfinite(root).all():
        raise DataError("the covariance of the estimates is undefined, so no Wald test can be made")
    triangle = np.zeros((len(values), len(values)))
    with one_blas_thread(root.size):
        triangle[: root.shape[1]] = np.linalg.qr(root.T, mode="r")
    singular = np.abs(triangle.diagonal()) <= _SINGULAR * row_lengths(root)
    if singular.any():
        culprits = [name for name, is_singular in zip(names, singular, strict=True) if is_singular]
        raise DataError(f"the covariance matrix is singular: it leaves no variance for {listing(culprits)}")
    return solve_upper(triangle, values, transposed=True) if len(values) else values
