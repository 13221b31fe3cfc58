"""The coefficients of several fits, side by side."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, flag, whole_number
from npformula.core.arrays import Floats
from npformula.fits.fit import Fit
from npformula.fits.parametric import wald_rows
from npformula.inference.checks import parametric_fit
from npformula.inference.companion.covariance import covariance_source
from npformula.inference.companion.estimates import Estimates, car_names
from npformula.printing.layout import layout_matrix
from npformula.printing.numbers import format_numbers, format_p_values, round_decimals
from npformula.printing.settings import settings
from npformula.printing.text import wrap_words
from npformula.rbase.containers import Printable, Table

_ROW_NAMES = ("", "SE", "z", "Pr(>|z|)")


@dataclass(frozen=True, repr=False)
class Comparison(Printable):
    """The coefficients of several fits. `as_data_frame` gives the numbers."""

    names: tuple[str, ...]
    values: Floats  # (coefficients, 4, fits): estimate, standard error, z and p; NaN where a fit has none
    aliased: np.ndarray  # (coefficients, fits)
    shown: tuple[int, ...]  # which of the four
    heading: tuple[str, ...]
    digits: int

    def as_data_frame(self) -> Table:
        columns = {
            f"{('Model', *_ROW_NAMES[1:])[row]} {fit + 1}": self.values[:, row, fit]
            for fit in range(self.values.shape[2])
            for row in self.shown
        }
        return Table(columns, index=list(self.names))

    def r_text(self, digits: int | None = None) -> str:
        labels, rows, count = [], [], self.values.shape[2]
        ratios = np.reshape(format_numbers(round_decimals(self.values[:, 2], 2), na=""), (-1, count))
        p_values = np.reshape(format_p_values(self.values[:, 3], 2, na=""), (-1, count))
        for at, (name, block, aliased) in enumerate(zip(self.names, self.values, self.aliased, strict=True)):
            sizes = np.reshape(
                format_numbers(block[: 1 + (1 in self.shown)], digits or self.digits, na=""), (-1, count)
            )
            cells = [np.where(aliased, "aliased", sizes[0]), sizes[-1], ratios[at], p_values[at]]
            labels += [_ROW_NAMES[row] or name for row in self.shown]
            rows += [[cell.strip() for cell in cells[row]] for row in self.shown]
            if len(self.shown) > 1:
                labels.append("")
                rows.append([""] * count)
        headings = [f"Model {fit + 1}" for fit in range(count)]
        if count == 1 and len(self.shown) == 1:
            headings = ["[,1]".ljust(max((len(row[0]) for row in rows), default=0))]
        return "\n".join([*self.heading, "", layout_matrix(np.reshape(rows, (-1, count)).T.tolist(), labels, headings)])


def compare_coefs(
    *fits: Any,
    se: bool = True,
    zvals: bool = False,
    pvals: bool = False,
    vcov_: Any = None,
    print: bool = True,
    digits: int = 3,
) -> Comparison | Table:
    """Set the coefficients of several fits side by side, as car's ``compareCoefs`` does.

    Parameters
    ----------
    fits : from `lm`, `glm`, `multinom` or `polr`.
    se, zvals, pvals : whether standard errors, Wald statistics and their normal p-values are shown.
    vcov_ : a function of a fit such as `hccm`, or a list with a function or a covariance matrix for each fit.
    print : if False, the result is a plain table of the numbers.
    digits : significant digits to print.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> compare_coefs(fit, fit, vcov_=[vcov, hccm], print=False).round(2)
                Model 1 SE 1 Model 2 SE 2
    (Intercept)  -17.58 6.76  -17.58 5.93
    speed          3.93 0.42    3.93 0.43
    """
    if not fits:
        raise ArgumentError("compare_coefs needs one or more fits")
    covariances = list(vcov_) if isinstance(vcov_, (list, tuple)) else [vcov_] * len(fits)
    if len(covariances) != len(fits):
        raise ArgumentError(f"'vcov_' lists {len(covariances)} covariances for {len(fits)} fits")
    parts = [
        Estimates.of(parametric_fit(fit, "compare_coefs"), each) for fit, each in zip(fits, covariances, strict=True)
    ]
    labels = [car_names(fit, part) for fit, part in zip(fits, parts, strict=True)]
    rows = {name: row for row, name in enumerate(dict.fromkeys(name for names in labels for name in names))}
    values, aliased = np.full((len(rows), 4, len(fits)), np.nan), np.zeros((len(rows), len(fits)), dtype=bool)
    for column, (part, names) in enumerate(zip(parts, labels, strict=True)):
        at = [rows[name] for name in names]
        values[at, :, column], aliased[at, column] = wald_rows(part.values, part.errors, np.inf), np.isnan(part.values)
    shown = tuple(np.flatnonzero([True, flag("se", se), flag("zvals", zvals), flag("pvals", pvals)]).tolist())
    heading = (*_source_line(vcov_), "Calls:", *_calls(fits))
    comparison = Comparison(tuple(rows), values, aliased, shown, heading, whole_number("digits", digits, 1, 22))
    return comparison if flag("print", print) else comparison.as_data_frame()


def _source_line(vcov_: Any) -> list[str]:
    if isinstance(vcov_, (list, tuple)):
        names = ["vcov" if each is None else covariance_source(each) for each in vcov_]
        return [f"Standard errors computed by list({', '.join(names)})"]
    return [] if vcov_ is None else [f"Standard errors computed by {covariance_source(vcov_)}"]


def _calls(fits: Sequence[Fit]) -> list[str]:
    openings = [f"{position + 1}: " * (len(fits) > 1) for position in range(len(fits))]
    calls = [f"{opening}{getattr(fit, 'shown_call', fit.call)}" for opening, fit in zip(openings, fits, strict=True)]
    return [" \n  ".join(wrap_words(call, settings.width - 4)) for call in calls]
