"""Models side by side, as journals print them."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from npformula.conditions import ArgumentError, choose, flag, listing, positive_number, suggestion, whole_number
from npformula.fits.fit import Fit
from npformula.fits.parametric import Parametric, two_sided_p_values
from npformula.printing.numbers import as_character, format_fixed, format_number
from npformula.rbase.containers import Printable
from npformula.reports.sheet import Sheet
from npformula.reports.tidying import EQUATION_COLUMNS, glance, tidy
from npformula.reports.writers import as_text

_STARS = {"*": 0.05, "**": 0.01, "***": 0.001}
_BELOW = {
    "std.error": "Standard errors in parentheses.",
    "statistic": "Test statistics in parentheses.",
    "p.value": "p-values in parentheses.",
    "conf.int": "{}% confidence intervals in brackets.",
    None: "",
}
_GOF_LABELS = {
    "nobs": "Observations",
    "r.squared": "R-squared",
    "adj.r.squared": "Adjusted R-squared",
    "logLik": "Log-likelihood",
    "AIC": "AIC",
    "BIC": "BIC",
    "sigma": "Residual standard error",
    "statistic": "F",
    "deviance": "Deviance",
    "null.deviance": "Null deviance",
    "df.residual": "Residual df",
}
_DEFAULT_GOF = tuple(_GOF_LABELS)[:6]
_MOST_EXTRA_DECIMALS = 4


@dataclass(frozen=True, repr=False)
class ModelTable(Printable):
    """What `model_table` returns: print it, `export` it, or add it to a `Report`."""

    sheet: Sheet

    def as_sheet(self) -> Sheet:
        return self.sheet

    def r_text(self, digits: int | None = None) -> str:
        return as_text(self.sheet)


@dataclass(frozen=True, repr=False, eq=False)
class _Column:
    heading: tuple[str, str]  # the model's name, and the equation's if it has several
    estimates: dict[str, dict[str, Any]]  # a row of `tidy` for each coefficient
    fit_statistics: dict[str, Any]


def model_table(
    fits: Any,
    *,
    statistic: str | None = "std.error",
    conf_level: float = 0.95,
    stars: bool | Mapping[str, float] = True,
    exponentiate: bool | Sequence[bool] = False,
    vcov_: Any = None,
    keep: str | Sequence[str] | None = None,
    omit: str | Sequence[str] = (),
    rename: Mapping[str, str] | None = None,
    gof: str | Sequence[str] | None = None,
    decimals: int = 3,
    title: str = "",
    notes: str | Sequence[str] = (),
) -> ModelTable:
    """Set models side by side, in the manner of R's modelsummary and stargazer.

    A `multinom` fit gets a column for each class but the baseline, and the cut-points of `polr` follow the slopes.

    Parameters
    ----------
    fits : a fit, a list of them, or a dict from column headings to fits.
    statistic : what goes under each estimate: ``"std.error"``, ``"conf.int"``, ``"statistic"``, ``"p.value"`` or None.
    conf_level : the intervals' coverage. They are those of `tidy`.
    stars : False for none, or a dict from marks to the p-values below which they show.
    exponentiate : whether to show odds or rate ratios, with delta-method standard errors; or a list, one for each fit.
    vcov_ : a covariance matrix, or a function of the fit such as `hccm`; or a list, one (or None) for each fit.
    keep, omit : coefficients, or terms such as a whole factor. `keep` also sets their order.
    rename : new labels for coefficients. Those given one label share a row.
    gof : the fit statistics to show, as `glance` names them.
    decimals : how many to show. An estimate gets more where its standard error would round to zero.
    title, notes : text for above and below the table.

    Examples
    --------
    >>> Duncan = data("Duncan")
    >>> fits = [lm("prestige ~ income", Duncan), lm("prestige ~ income + education", Duncan)]
    >>> model_table(fits, gof=["nobs", "r.squared"])
                     (1)        (2)
    ------------  ---------  ---------
    (Intercept)    2.457     -6.065
                  (5.190)    (4.272)
    income         1.080***   0.599***
                  (0.107)    (0.120)
    education                 0.546***
                             (0.098)
    ------------  ---------  ---------
    Observations  45         45
    R-squared      0.702      0.828
    Standard errors in parentheses.
    * p < 0.05, ** p < 0.01, *** p < 0.001
    """
    named = _named_fits(fits)
    statistic, decimals = choose("statistic", statistic, _BELOW), whole_number("decimals", decimals, 0, 15)
    level, marks = positive_number("conf_level", conf_level, 1), _marks(stars)
    ratios, covariances = _for_each("exponentiate", exponentiate, named), _for_each("vcov_", vcov_, named)
    columns = []
    for (name, fit), is_ratio, covariance in zip(named.items(), ratios, covariances, strict=True):
        options = {"conf_int": statistic == "conf.int", "conf_level": level, "exponentiate": is_ratio}
        columns += _columns_of(name, fit, vcov_=covariance, **options)
    rows = []
    for label, coefficients in _rows(columns, list(named.values()), keep, omit, rename or {}).items():
        pairs = [_cells(column, label, coefficients, statistic, decimals, marks) for column in columns]
        rows += [[label, *(above for above, _ in pairs)], ["", *(below for _, below in pairs)]][: 1 + bool(statistic)]
    footer = _fit_statistic_rows(columns, gof, decimals)
    remarks = [
        _BELOW[statistic].format(as_character(100 * level)),
        _remark("Estimates are exponentiated", [bool(is_ratio) for is_ratio in ratios], named),
        _remark("A supplied covariance is used", [covariance is not None for covariance in covariances], named),
        ", ".join(f"{mark} p < {as_character(limit)}" for mark, limit in reversed(marks)),
        *_names(notes),
    ]
    lines = 1 + any(column.heading[1] for column in columns)
    headings = [heading[:lines] for heading in [("", ""), *(column.heading for column in columns)]]
    rules = (len(rows),) if rows and footer else ()
    alignment = "l" + "c" * len(columns)
    return ModelTable(Sheet(headings, rows + footer, alignment, rules, str(title), tuple(filter(None, remarks))))


def _named_fits(fits: Any) -> dict[str, Fit]:
    if isinstance(fits, Mapping):
        named = {str(name): fit for name, fit in fits.items()}
    else:
        named = {f"({i + 1})": fit for i, fit in enumerate(fits if isinstance(fits, (list, tuple)) else [fits])}
    if not named or not all(isinstance(fit, Fit) for fit in named.values()):
        raise ArgumentError("'fits' must be a fitted model, or a list or dict of them")
    return named


def _for_each(argument: str, value: Any, fits: Mapping[str, Fit]) -> list[Any]:
    if not isinstance(value, (list, tuple)):
        return [value] * len(fits)
    if len(value) != len(fits):
        raise ArgumentError(f"'{argument}' lists {len(value)} values for {len(fits)} fits")
    return list(value)


def _marks(stars: Any) -> list[tuple[str, float]]:
    """Return each mark with its p-value, the strictest first."""
    limits = stars if isinstance(stars, Mapping) else _STARS if flag("stars", stars) else {}
    return sorted(((str(mark), positive_number("stars", p, 1)) for mark, p in limits.items()), key=lambda pair: pair[1])


def _names(value: str | Sequence[str]) -> list[str]:
    return [value] if isinstance(value, str) else list(map(str, value))


def _remark(text: str, applies: list[bool], fits: Mapping[str, Fit]) -> str:
    names = [name for name, chosen in zip(fits, applies, strict=True) if chosen]
    return "" if not names else f"{text}." if all(applies) else f"{text} for {', '.join(names)}."


def _columns_of(name: str, fit: Any, **options: Any) -> list[_Column]:
    if not (hasattr(fit, "wald_df") and {"term", "std.error"} <= fit.tidy_columns().keys()):
        raise fit.not_applicable("model_table", "it takes fits whose coefficients have standard errors")
    table = tidy(fit, **options)
    if "p.value" not in table:
        table["p.value"] = two_sided_p_values(table["statistic"].to_numpy(), fit.wald_df)
    if options["exponentiate"]:
        table["std.error"] *= table["estimate"]
    statistics = {"logLik": fit.log_lik(), "BIC": fit.BIC()} if isinstance(fit, Parametric) else {}
    statistics |= glance(fit).to_dict("records")[0]
    equation = next((table[column] for column in EQUATION_COLUMNS if column in table), [""] * len(table))
    equations: dict[str, dict[str, dict[str, Any]]] = {} if len(table) else {"": {}}
    for key, row in zip(equation, table.to_dict("records"), strict=True):
        equations.setdefault(key, {})[row["term"]] = row
    return [_Column((name, key), rows, {} if i else statistics) for i, (key, rows) in enumerate(equations.items())]


def _rows(
    columns: list[_Column], fits: list[Fit], keep: Any, omit: Any, rename: Mapping[str, str]
) -> dict[str, list[str]]:
    """Return the rows' labels in order, each with the coefficients that it shows."""
    is_cut_point = {
        term: row.get("coef.type") == "scale" for column in columns for term, row in column.estimates.items()
    }
    coefficients = sorted(is_cut_point, key=is_cut_point.__getitem__)
    members = {name: [name] for name in coefficients}
    for fit in fits:
        for name, term in zip(fit.design.names, fit.design.assign, strict=True):
            if term:
                members.setdefault(fit.frame.terms.labels[term - 1], []).append(name)

    def named_by(argument: str, names: Any, known: Mapping[str, list[str]]) -> list[str]:
        for name in _names(names):
            if name not in known:
                hint = suggestion(name, known) or f"; they have {listing(known, 30)}"
                raise ArgumentError(f"'{argument}' names '{name}', which is in none of the models{hint}")
        return list(dict.fromkeys(member for name in _names(names) for member in known[name]))

    named_by("rename", rename, {name: [name] for name in coefficients})
    omitted = set(named_by("omit", omit, members))
    rows: dict[str, list[str]] = {}
    for name in coefficients if keep is None else named_by("keep", keep, members):
        if name not in omitted:
            rows.setdefault(str(rename.get(name, name)), []).append(name)
    return rows


def _cells(
    column: _Column, label: str, names: list[str], statistic: str | None, decimals: int, marks: list[tuple[str, float]]
) -> tuple[str, str]:
    """Return the text of an estimate, and of what goes under it."""
    present = [name for name in names if name in column.estimates]
    if len(present) > 1:
        raise ArgumentError(f"'rename' gives the label '{label}' to {listing(present)}, which are in one model")
    if not present:
        return "", ""
    row = column.estimates[present[0]]
    if pd.isna(row["estimate"]):
        return "NA", ""
    # An exact fit's standard error is rounding, and no reason to show more of the estimate.
    size = row["std.error"] if row["std.error"] > 1e-10 * abs(row["estimate"]) else math.inf
    places = max(decimals, math.ceil(-math.log10(2 * size))) if 0 < size < math.inf else decimals

    def show(key: str) -> str:
        is_extreme = places > decimals + _MOST_EXTRA_DECIMALS or abs(row[key]) >= 1e15
        return format_number(row[key], 3) if is_extreme else format_fixed(row[key], places)

    above = show("estimate") + next((mark for mark, limit in marks if row["p.value"] < limit), "")
    if statistic == "conf.int":
        has_limits = not pd.isna([row["conf.low"], row["conf.high"]]).all()
        return above, f"[{show('conf.low')}, {show('conf.high')}]" if has_limits else ""
    if statistic == "p.value" and row[statistic] < 10.0**-decimals:
        return above, f"(<{format_fixed(10.0**-decimals, decimals)})"
    if statistic in ("p.value", "statistic"):
        return above, f"({format_fixed(row[statistic], decimals)})"
    return above, f"({show('std.error')})"


def _fit_statistic_rows(columns: list[_Column], gof: Any, decimals: int) -> list[list[str]]:
    known = list(dict.fromkeys(key for column in columns for key in column.fit_statistics))
    keys = (
        [key for key in _DEFAULT_GOF if key in known]
        if gof is None
        else [choose("gof", key, known) for key in _names(gof)]
    )

    def show(value: Any) -> str:
        if pd.isna(value):
            return ""
        is_count = isinstance(value, numbers.Integral) or (float(value).is_integer() and value > 1)
        return format_fixed(value, 0 if is_count else decimals)

    return [[_GOF_LABELS.get(key, key), *(show(column.fit_statistics.get(key)) for column in columns)] for key in keys]
