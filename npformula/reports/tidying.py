"""Results as plain frames with the column names of R's broom."""

from __future__ import annotations

import inspect
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, NotApplicableError, flag, positive_number
from npformula.core.distributions import t_quantile
from npformula.fits.fit import Fit
from npformula.fits.parametric import Parametric
from npformula.inference.companion.covariance import covariance_root
from npformula.rbase.containers import Table
from npformula.rbase.datasets import row_names
from npformula.rbase.labels import text_array

EQUATION_COLUMNS = ("y.level", "response")  # either tells apart the equations of a model that has several


def tidy(
    x: Any,
    *,
    conf_int: bool = False,
    conf_level: float = 0.95,
    exponentiate: bool = False,
    vcov_: Any = None,
    **options: Any,
) -> Table:
    """Return a frame with a row for each coefficient, term or other component of a result, as broom's ``tidy`` does.

    Parameters
    ----------
    x : any fit or its summary, an ANOVA table, a test, or a result of resampling.
    conf_int, conf_level : whether to add `conf.low` and `conf.high`, and their coverage. They are those of `confint`,
        except with `vcov_`, when they are Wald intervals.
    exponentiate : whether to exponentiate the estimates and limits. As in broom, `std.error` is left as it is.
    vcov_ : a covariance matrix, or a function of the fit such as `hccm`, for the standard errors and tests.

    Examples
    --------
    >>> tidy(lm("dist ~ speed", data("cars")))
             term   estimate std.error statistic      p.value
    1 (Intercept) -17.579095 6.7584402 -2.601058 1.231882e-02
    2       speed   3.932409 0.4155128  9.463990 1.489836e-12
    """
    source = _source(x, "tidy", "tidy_columns")
    if unknown := [name for name in options if name not in inspect.signature(source.tidy_columns).parameters]:
        raise ArgumentError(f"tidy has no option '{unknown[0]}' for {_description(source)}")
    columns, level = dict(source.tidy_columns(**options)), positive_number("conf_level", conf_level, 1)
    if vcov_ is not None:
        columns |= _tests(source, vcov_, with_p_values="p.value" in columns)
    if flag("conf_int", conf_int):
        last = {name: columns.pop(name) for name in ["coef.type"] if name in columns}
        columns["conf.low"], columns["conf.high"] = _limits(source, columns, level, wald=vcov_ is not None)
        columns |= last
    if flag("exponentiate", exponentiate):
        if "estimate" not in columns:
            raise NotApplicableError(f"{_description(source)} has no estimates to exponentiate")
        with np.errstate(over="ignore"):
            columns |= {
                name: np.exp(columns[name]) for name in ("estimate", "conf.low", "conf.high") if name in columns
            }
    return _numbered(columns)


def glance(x: Any) -> Table:
    """Return one row of statistics that describe a whole fit, as broom's ``glance`` does.

    Examples
    --------
    >>> glance(glm("am ~ wt", data("mtcars"), family=binomial))[["deviance", "AIC", "nobs"]]
      deviance      AIC nobs
    1 19.17608 23.17608   32
    """
    return _numbered({name: [value] for name, value in _source(x, "glance", "glance_values").glance_values().items()})


def _source(x: Any, verb: str, hook: str) -> Any:
    """Return `x`, or the fit of which it is the summary, having checked that it defines `hook`."""
    source = x if hasattr(type(x), hook) or not isinstance(getattr(x, "fit", None), Fit) else x.fit
    if not hasattr(type(source), hook):
        raise NotApplicableError(f"{verb} does not apply to {_description(source)}")
    return source


def _description(x: Any) -> str:
    return f"a {x.kind} fit" if isinstance(x, Fit) else f"a {type(x).__name__}"


def _numbered(columns: Mapping[str, Any]) -> Table:
    table = Table({name: text_array(getattr(column, "array", column)) for name, column in columns.items()})
    table.index = row_names(len(table))
    return table


def _tests(fit: Any, vcov_: Any, *, with_p_values: bool) -> dict[str, Any]:
    if not isinstance(fit, Parametric):
        raise NotApplicableError(f"'vcov_' does not apply to {_description(fit)}")
    _, errors, ratios, p_values = fit.wald_table(np.linalg.norm(covariance_root(fit, vcov_), axis=1)).T
    return {"std.error": errors, "statistic": ratios} | ({"p.value": p_values} if with_p_values else {})


def _limits(source: Any, columns: Mapping[str, Any], level: float, *, wald: bool) -> Any:
    if not wald and hasattr(type(source), "confint") and not any(name in columns for name in EQUATION_COLUMNS):
        return source.confint(level=level).reindex(list(columns["term"])).to_numpy().T
    if not {"estimate", "std.error"} <= columns.keys():
        raise NotApplicableError(f"{_description(source)} has no standard errors from which to make intervals")
    reach = t_quantile((1 + level) / 2, getattr(source, "wald_df", math.inf)) * np.asarray(columns["std.error"])
    return columns["estimate"] - reach, columns["estimate"] + reach
