"""car's summaries of fits, which take any covariance and add odds ratios and information criteria."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import flag
from npformula.core.distributions import f_tail
from npformula.descriptive.summaries import summarise
from npformula.fits.dispatch import call_method, has_method
from npformula.fits.linear import Linear
from npformula.fits.parametric import Parametric, correlations_from_root
from npformula.inference.checks import is_linear_model, refuse_options, wants_exponentials
from npformula.inference.companion.coefficient_tests import EXPONENTIATED, exponentials, interval_table
from npformula.inference.companion.covariance import covariance_source
from npformula.inference.companion.estimates import THRESHOLD, Estimates, equations, independent_ratios
from npformula.printing.coefficients import format_coefficient_table
from npformula.printing.correlations import format_correlations, format_symbolic_correlations
from npformula.printing.layout import layout_named_vector
from npformula.printing.numbers import (
    format_general,
    format_number,
    format_numbers,
    format_p_values,
    round_decimals,
    signif,
)
from npformula.printing.settings import model_digits, settings
from npformula.printing.text import wrap_words
from npformula.rbase.containers import Printable, Table, Vector


def S(
    fit: Any,
    /,
    brief: bool = False,
    *,
    vcov_: Any = None,
    exponentiate: bool | None = None,
    dispersion: float | None = None,
    correlation: bool = False,
    symbolic_cor: bool = False,
    header: bool = True,
    resid_summary: bool = False,
    adj_r2: bool = False,
) -> Any:
    """Summarise a fit, as car's ``S`` does.

    Parameters
    ----------
    fit : from `lm`, `glm`, `multinom` or `polr`. Any other model, or a frame, gets its ordinary summary.
    brief : whether to leave out the call, the residuals and the adjusted R-squared, and by default the odds ratios.
    vcov_ : a covariance matrix, or a function of the fit such as `hccm`, for every standard error and test.
    exponentiate : whether exponentiated coefficients follow, with limits; by default, for a `glm`'s log or logit link.
    dispersion : for a `glm`, a known dispersion.
    correlation, symbolic_cor : whether the estimates' correlations are shown, and whether as symbols.
    header : whether the call is shown.
    resid_summary : for `lm` and `glm`, whether the residuals' quartiles are shown.
    adj_r2 : for `lm`, whether the adjusted R-squared is shown.

    Examples
    --------
    >>> S(lm("dist ~ speed", data("cars")), vcov_=hccm).fstatistic
       value    numdf    dendf
    84.59982  1.00000 48.00000
    """
    switches = {
        "correlation": correlation,
        "symbolic_cor": symbolic_cor,
        "resid_summary": resid_summary,
        "adj_r2": adj_r2,
    }
    if not isinstance(fit, Parametric):
        refuse_options(fit, brief=brief, vcov_=vcov_, exponentiate=exponentiate, dispersion=dispersion, **switches)
        return call_method("summary", fit, (), {}) if has_method(fit, "summary") else summarise(fit)
    refuse_options(
        fit, adj_r2=adj_r2 and not is_linear_model(fit), resid_summary=resid_summary and not isinstance(fit, Linear)
    )
    shown = {name for name, value in (switches | {"header": header}).items() if flag(name, value)}
    if flag("brief", brief):
        shown -= {"header", "resid_summary", "adj_r2"}
    if wants_exponentials(fit, False if brief and exponentiate is None else exponentiate):
        shown.add("exponentiate")
    if isinstance(fit, Linear):
        return (_LinearSummary if is_linear_model(fit) else _GlmSummary)(fit, vcov_, dispersion, shown)
    return (_ClassSummary if fit.classes else _Summary)(fit, vcov_, dispersion, shown)


class _Summary(Printable):
    """Has `coefficients`, `fitstats` and, if they were asked for, the `exponentiated` coefficients."""

    def __init__(self, fit: Any, vcov_: Any, dispersion: float | None, shown: set[str]) -> None:
        self.fit, self.call, self._shown = fit, fit.call, shown
        self._estimates = Estimates.of(fit, vcov_, dispersion)
        self._source = None if vcov_ is None else covariance_source(vcov_)
        likelihood = {} if is_linear_model(fit) else {"logLik": float(fit.log_lik()), "df": fit.likelihood_df}
        self.fitstats = Vector(likelihood | {"AIC": fit.AIC(), "BIC": fit.BIC()}, dtype=float)
        self.exponentiated = None
        if "exponentiate" in shown:
            by_profile = fit.profiles_intervals and vcov_ is None and dispersion is None
            slopes = self._estimates[self._estimates.terms != THRESHOLD]
            self.exponentiated = exponentials(interval_table(fit, slopes, 0.95, by_profile=by_profile))

    @property
    def coefficients(self) -> Table:
        kept = self._estimates.estimated()
        return Table(kept.table(), index=list(kept.names), columns=kept.headings)

    def coef(self) -> Table:
        return self.coefficients

    def as_data_frame(self) -> Table:
        return self.coefficients

    @property
    def wald_df(self) -> float:
        return self._estimates.df

    def tidy_columns(self) -> dict[str, Any]:
        """Return the fit's own columns, with the standard errors and tests that are shown here."""
        shown = zip(("std.error", "statistic", "p.value"), self._estimates.table().T[1:], strict=True)
        return {**self.fit.tidy_columns(), **dict(shown)}

    def r_text(self, digits: int | None = None) -> str:
        digits = model_digits(digits)
        lines = [*self._opening(), self._coefficients_text(digits), self._fitstats_text(), ""]
        return "\n".join([*lines, *self._correlations(digits), *self._exponentials()])

    def _exponentials(self) -> list[str]:
        return [] if self.exponentiated is None else [EXPONENTIATED, self.exponentiated.r_text(), ""]

    def _opening(self) -> list[str]:
        if "header" not in self._shown:
            return []
        lines = wrap_words(f"Call: {self.call}", settings.width - 1)
        source = [f"Standard errors computed by {self._source} "] if self._source else []
        return [("\n" + " " * (lines[0].find("(") + 1)).join(lines), *source, ""]

    def _coefficients_text(self, digits: int) -> str:
        if not self._estimates.names:
            return "No Coefficients\n"
        aliased = np.count_nonzero(np.isnan(self._estimates.values))
        note = f" ({aliased} not defined because of singularities)" if aliased else ""
        return f"Coefficients:{note}\n{_table_text(self._estimates, digits)}\n"

    def _fitstats_text(self) -> str:
        cells = format_numbers(round_decimals(self.fitstats, 2))
        if "df" in self.fitstats:
            cells[1] = str(self.fit.likelihood_df)
        return layout_named_vector(list(self.fitstats.index), cells)

    def _correlations(self, digits: int) -> list[str]:
        kept = self._estimates.estimated()
        if "correlation" not in self._shown or len(kept.names) < 2:
            return []
        correlations = correlations_from_root(kept.root)
        if "symbolic_cor" in self._shown:
            return [format_symbolic_correlations(correlations, kept.names), ""]
        return [format_correlations(correlations, kept.names, 2, digits), ""]


class _LinearSummary(_Summary):
    """Also has `sigma`, `r_squared`, `adj_r_squared` and `fstatistic`."""

    def __init__(self, fit: Any, vcov_: Any, dispersion: float | None, shown: set[str]) -> None:
        super().__init__(fit, vcov_, dispersion, shown)
        self._plain = plain = fit.summary()
        self.sigma, self.df, self.fstatistic = plain.sigma, plain.df, plain.fstatistic
        self.r_squared, self.adj_r_squared = plain.r_squared, plain.adj_r_squared
        if vcov_ is not None and self.fstatistic is not None:
            slopes = self._estimates[self._estimates.terms > 0].estimated()
            self.fstatistic["value"] = np.square(independent_ratios(slopes.values, slopes.root, slopes.names)).mean()

    def r_text(self, digits: int | None = None) -> str:
        digits, lines, weights = model_digits(digits), self._opening(), self.fit.design.weights
        if "resid_summary" in self._shown:
            lines += ["Weighted Residuals:" if weights is not None and np.ptp(weights) else "Residuals:"]
            lines += [self._plain.residuals_text(digits) + "\n"]
        sigma = format_number(signif(self.sigma, digits))
        lines += [
            self._coefficients_text(digits),
            f"Residual standard deviation: {sigma} on {self.df[1]} degrees of freedom",
            *self.fit.missing_note("  "),
        ]
        if self.fstatistic is not None:
            f, model_df, residual_df = self.fstatistic
            r_squared, adjusted, statistic = (
                format_general(value, digits).rjust(digits + 1 if math.isfinite(value) else 5)
                for value in (self.r_squared, self.adj_r_squared, f)
            )
            p_value = format_p_values(f_tail(f, model_df, residual_df), digits)[0]
            lines += [
                f"Multiple R-squared: {r_squared}" + f",\tAdjusted R-squared: {adjusted}" * ("adj_r2" in self._shown),
                f"F-statistic: {statistic} on {int(model_df)} and {int(residual_df)} DF,  p-value: {p_value} ",
            ]
        return "\n".join([*lines, self._fitstats_text(), "", *self._correlations(digits)])


class _GlmSummary(_Summary):
    """Also has `dispersion`, `deviance` and `null_deviance`."""

    def __init__(self, fit: Any, vcov_: Any, dispersion: float | None, shown: set[str]) -> None:
        super().__init__(fit, vcov_, dispersion, shown)
        self._plain = plain = fit.summary(dispersion=dispersion)
        self.call, self.dispersion = plain.call, plain.dispersion
        self.deviance, self.null_deviance = plain.deviance, plain.null_deviance

    def r_text(self, digits: int | None = None) -> str:
        fit, lines, model = self.fit, self._opening(), model_digits(digits)
        if "resid_summary" in self._shown:
            lines[-1:] = ["Deviance Residuals: ", self._plain.residuals_text(model) + "\n"]
        lines += [
            self._coefficients_text(model),
            *self._plain.deviance_lines(model),
            f"\n{self._fitstats_text()}\n",
            f"Number of Fisher Scoring iterations: {fit.iter}\n",
            *self._correlations(model),
            *self._exponentials(),
        ]
        return "\n".join(lines)


class _ClassSummary(_Summary):
    """For ``multinom`` and ``polr``."""

    def r_text(self, digits: int | None = None) -> str:
        digits, estimates, odds = model_digits(digits), self._estimates, self.exponentiated
        lines, parts, closing = self._opening(), equations(self.fit, estimates), []
        if parts:
            lines = [*(lines or [""]), "Coefficients:\n"]
            lines += [f"  {name} \n{_table_text(part, digits)}\n" for name, part in parts.items()]
            deviance = format_number(self.fit.deviance(), digits)
            if odds is not None:
                tables = {name: odds.loc[name] if isinstance(odds.index, pd.MultiIndex) else odds for name in parts}
                closing = [
                    "\nExponentiated Coefficients:",
                    *(f"\n  {k} \n{v.r_text(digits)}" for k, v in tables.items()),
                ]
        else:
            slopes, cuts = estimates[estimates.terms != THRESHOLD], estimates[estimates.terms == THRESHOLD]
            lines += [f" Coefficients:\n{_table_text(slopes, digits)}\n"] if slopes.names else []
            lines += [f" Intercepts (Thresholds):\n{_table_text(cuts, digits)}\n"]
            deviance = format_number(self.fit.deviance(), nsmall=2)
            closing = [] if odds is None else ["\n Exponentiated Coefficients", odds.r_text()]
        correlations = ["", *self._correlations(digits)][:-1]
        return "\n".join([*lines, f"Residual Deviance: {deviance} \n", self._fitstats_text(), *correlations, *closing])


def _table_text(estimates: Estimates, digits: int) -> str:
    return format_coefficient_table(estimates.table(), estimates.names, estimates.headings, digits)
