"""Estimates and standard errors in a few lines."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import FormulaError, flag, listing, whole_number
from npformula.core.arrays import Floats
from npformula.fits.fit import Fit
from npformula.fits.linear import Linear
from npformula.fits.parametric import Parametric
from npformula.formulas.parser import parse_formula
from npformula.formulas.terms import read_terms, updated_formula
from npformula.inference.checks import (
    is_linear_model,
    parametric_fit,
    refuse_options,
    refuse_unknown,
    wants_exponentials,
)
from npformula.inference.companion.estimates import THRESHOLD, Estimates, equations
from npformula.inference.companion.excerpts import excerpt
from npformula.printing.layout import layout_matrix
from npformula.printing.numbers import format_number, format_numbers
from npformula.rbase.containers import Printable, Table


@dataclass(frozen=True, repr=False)
class Brief(Printable):
    """`tables` has the estimates of each equation, by its class; a model with one equation calls it ""."""

    parts: dict[str, tuple[tuple[str, ...], dict[str, Floats]]]  # each table's row names and columns
    statistics: tuple[str | float, ...]  # the words and numbers of the closing line
    digits: int
    horizontal: bool

    @cached_property
    def tables(self) -> dict[str, Table]:
        return {name: Table(columns, index=list(rows)) for name, (rows, columns) in self.parts.items()}

    def as_data_frame(self) -> Table:
        return self.tables[""].copy() if "" in self.tables else Table(pd.concat(self.tables))

    def r_text(self, digits: int | None = None) -> str:
        digits, lines = digits or self.digits, []
        if aliased := sum(np.isnan(columns["Estimate"]).sum() for _, columns in self.parts.values()):
            lines.append(f"{aliased} coefficient{'s' * int(aliased > 1)} not defined because of singularities\n")
        for name, (rows, columns) in self.parts.items():
            values, labels = np.array(list(columns.values())), [list(rows), list(columns)]
            values, labels = (values.T, labels[::-1]) if self.horizontal else (values, labels)
            cells = [format_numbers(column, digits, na="NA" if aliased else "") for column in values]
            lines += [f"\n  {name} "] if name else []
            lines.append(layout_matrix(cells, labels[0], labels[1]))
        words = [part if isinstance(part, str) else format_number(part, digits) for part in self.statistics]
        return "\n".join([*lines, *([f"\n {''.join(words)}"] if words else [])])


def brief(
    fit: Any,
    /,
    terms: str | None = None,
    *,
    intercept: bool | None = None,
    pvalues: bool = False,
    digits: int = 3,
    horizontal: bool = True,
    vcov_: Any = None,
    dispersion: float | None = None,
    exponentiate: bool | None = None,
    **options: Any,
) -> Printable:
    """Show a fit's estimates and standard errors, or the two ends of some data, as car's ``brief`` does.

    Parameters
    ----------
    fit : from `lm`, `glm`, `multinom` or `polr`; or a frame, matrix or vector.
    terms : a one-sided formula of the terms to show, such as ``"~ type"`` or ``"~ . - age"``.
    intercept : whether the intercept is shown; by default, unless `terms` is given.
    pvalues, horizontal, digits : whether p-values are shown, whether each coefficient is a column, and to what digits.
    vcov_, dispersion, exponentiate : as in `S`, but `multinom` and `polr` fits are exponentiated by default.
    options : for data, ``rows`` and ``cols`` (how many from each end), ``head``, ``tail``, ``elided`` and ``classes``.

    Examples
    --------
    >>> brief(lm("dist ~ speed", data("cars")))
               (Intercept) speed
    Estimate        -17.58 3.932
    Std. Error        6.76 0.416
    <BLANKLINE>
     Residual SD = 15.4 on 48 df, R-squared = 0.651
    """
    if not isinstance(fit, Fit):
        for_fits = {"intercept": intercept, "pvalues": pvalues, "dispersion": dispersion, "exponentiate": exponentiate}
        refuse_options(fit, terms=terms, vcov_=vcov_, digits=digits != 3, horizontal=not horizontal, **for_fits)
        return excerpt(fit, **options)
    fit = parametric_fit(fit, "brief")
    refuse_unknown("brief", options)
    estimates, is_linear = Estimates.of(fit, vcov_, dispersion), isinstance(fit, Linear)
    is_categorical = not is_linear and fit.classes is not None
    exponentiate = wants_exponentials(fit, True if exponentiate is None and is_categorical else exponentiate)
    shown = _term_positions(fit, terms) + [0] * (terms is None if intercept is None else flag("intercept", intercept))
    tables = {}
    for name, whole in (equations(fit, estimates) or {"": estimates}).items():
        part = whole[np.isin(whole.terms, shown)]
        columns = {"Estimate": part.values, "Std. Error": part.errors}
        if flag("pvalues", pvalues):
            columns["Pr(>|t|)" if is_linear else "Pr(>|z|)"] = part.table()[:, 3]
        if exponentiate:
            with np.errstate(over="ignore"):
                columns["exp(Estimate)"] = np.where(part.terms == THRESHOLD, np.nan, np.exp(part.values))
        tables[name] = part.names, columns
    statistics = _statistics(fit, dispersion, "" not in tables) if terms is None else ()
    return Brief(tables, statistics, whole_number("digits", digits, 1, 22), flag("horizontal", horizontal))


def _term_positions(fit: Parametric, formula: str | None) -> list[int]:
    own = fit.frame.terms
    if formula is None:
        return [THRESHOLD, *range(1, len(own.labels) + 1)]
    positions = {frozenset(names): position + 1 for position, names in enumerate(own.term_variables)}
    wanted = read_terms(updated_formula(own.tree, parse_formula(formula))).term_variables
    if unknown := [":".join(names) for names in wanted if frozenset(names) not in positions]:
        raise FormulaError(f"the model has no term {listing(unknown)}; its terms are {listing(own.labels, 30)}")
    return [positions[frozenset(names)] for names in wanted]


def _statistics(fit: Any, dispersion: float | None, by_class: bool) -> tuple[str | float, ...]:
    df = f" on {format_number(fit.df_residual(), 15)} df"
    if is_linear_model(fit):
        summary = fit.summary()
        return "Residual SD = ", summary.sigma, df, ", R-squared = ", summary.r_squared
    words = ("Residual deviance = ", fit.deviance(), f" fitting {fit.rank} parameters" if by_class else df)
    if isinstance(fit, Linear) and fit.family and (dispersion or fit.family.name not in ("binomial", "poisson")):
        return *words, ", Est. dispersion = ", dispersion or fit.dispersion
    return words
