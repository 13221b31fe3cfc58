"""The Bonferroni test for mean-shift outliers."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, flag, positive_number, whole_number
from npformula.diagnostics.influence import Influence
from npformula.fits.parametric import two_sided_p_values
from npformula.inference.checks import linear_fit, require_error_variance, require_residual_df
from npformula.printing.numbers import format_number, signif
from npformula.rbase.containers import Printable, Table, Vector
from npformula.rbase.labels import match_labels


@dataclass(frozen=True, repr=False)
class OutlierTest(Printable):
    """The rows reported; `signif` says whether they passed the `cutoff`. A Bonferroni p-value above 1 is NA."""

    rstudent: Vector
    p: Vector
    bonf_p: Vector
    signif: bool
    cutoff: float

    def as_data_frame(self) -> Table:
        columns = {"rstudent": self.rstudent, "unadjusted p-value": self.p, "Bonferroni p": self.bonf_p}
        return Table({name: column.to_numpy() for name, column in columns.items()}, index=self.rstudent.index)

    def tidy_columns(self) -> dict[str, Any]:
        figures = {"statistic": self.rstudent, "p.value": self.p, "adj.p.value": self.bonf_p}
        return {".rownames": list(self.rstudent.index), **figures}

    def r_text(self, digits: int | None = None) -> str:
        table = self.as_data_frame()
        table.iloc[:, 1:] = signif(table.iloc[:, 1:], digits or 5)
        opening = f"No Studentized residuals with Bonferroni p < {format_number(self.cutoff)}\nLargest |rstudent|:\n"
        return ("" if self.signif else opening) + table.r_text()


def outlier_test(
    fit: Any, /, cutoff: float = 0.05, n_max: float = 10, order: bool = True, labels: Any = None
) -> OutlierTest:
    """Test the largest studentized residuals, allowing for their number, as car's ``outlierTest`` does.

    Parameters
    ----------
    fit : from `lm` (t tests) or `glm` (normal tests).
    cutoff : report the rows whose Bonferroni p-value is at most this; if there is none, the most extreme row.
    n_max : the most rows to report. For all of them, set this and `cutoff` to infinity.
    order : whether the most extreme comes first, rather than the earliest.
    labels : a name for each of the fit's rows.

    Examples
    --------
    >>> outlier_test(lm("weight ~ repwt", data("Davis")))
       rstudent unadjusted p-value Bonferroni p
    12 48.42989        3.5772e-105  6.5463e-103
    """
    fit = linear_fit(fit, "outlier_test")
    cutoff = cutoff if cutoff == math.inf else positive_number("cutoff", cutoff)
    most = None if n_max == math.inf else whole_number("n_max", n_max, 1)
    require_residual_df(fit, "outlier_test", 1 + fit.has_dispersion)
    require_error_variance(fit, "outlier_test")
    studentized = Influence(fit).studentized
    rows = np.flatnonzero(~np.isnan(studentized) & (fit.design.row_weights > 0))
    if not len(rows):
        raise DataError("no row has a studentized residual")
    count, sizes = len(rows), np.abs(studentized[rows])
    extreme, df = rows[sizes.argmax()], fit.df_residual() - 1 if fit.family is None else math.inf
    if flag("order", order):
        leading = np.flatnonzero(sizes >= (np.partition(sizes, -most)[-most] if most and most < count else 0))
        rows = rows[leading[np.argsort(-sizes[leading], kind="stable")]]
    rows = rows[count * two_sided_p_values(studentized[rows], df) <= cutoff][:most]
    shown = rows if len(rows) else np.array([extreme])
    p = two_sided_p_values(studentized[shown], df)
    index = _row_labels(fit.frame.rows.index, labels)[shown]
    columns = (studentized[shown], p, np.where(count * p > 1, np.nan, count * p))
    rstudent, unadjusted, adjusted = (Vector(column, index=index) for column in columns)
    return OutlierTest(rstudent, unadjusted, adjusted, bool(len(rows)), cutoff)


def _row_labels(index: pd.Index, labels: Any) -> pd.Index:
    if labels is None:
        return index
    given = np.ravel(match_labels(labels, index, "labels"))
    if len(given) != len(index):
        raise ArgumentError(f"'labels' has {len(given)} values, but the fit has {len(index)} rows")
    return pd.Index(given)
