"""Checks of the fits and options that the tests and diagnostics are given."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, DataError, NotApplicableError, choose, flag, listing
from npformula.fits.fit import Fit
from npformula.fits.linear import Linear
from npformula.fits.parametric import Parametric


def parametric_fit(fit: Any, tool: str) -> Parametric:
    """Return `fit`, having checked that it has coefficients and their covariance."""
    if is_multivariate(fit):
        raise NotApplicableError(f"{tool} takes one response at a time; use a fit from fit.responses")
    if not isinstance(fit, Parametric):
        raise refusal(fit, tool, "it needs a fit from lm, glm, multinom or polr")
    return fit


def linear_fit(fit: Any, tool: str, *, glm: bool = True) -> Linear:
    """Return `fit`, having checked that it comes from ``lm`` or, if allowed, from ``glm``."""
    if is_multivariate(fit):
        parametric_fit(fit, tool)
    if not isinstance(fit, Linear) or (fit.family is not None and not glm):
        raise refusal(fit, tool, "it needs a fit from lm" + " or glm" * glm)
    return fit


def refusal(target: Any, tool: str, advice: str) -> NotApplicableError:
    """Return the error for a tool that does not apply to a fit, or to whatever was given in place of one."""
    if isinstance(target, Fit):
        return target.not_applicable(tool, advice)
    return NotApplicableError(f"{tool} does not apply to a {type(target).__name__}: {advice}")


def refuse_options(target: Any, **options: Any) -> None:
    """Raise if any of `options`, which do not apply to `target`, is other than None or False."""
    for name, value in options.items():
        if value is not None and value is not False:
            raise refusal(target, f"{name}=", "leave it out")


def refuse_unknown(tool: str, options: Mapping[str, Any]) -> None:
    """Raise if there are any `options` left over."""
    if options:
        name = next(iter(options))
        raise ArgumentError(f"{tool} has no option '{name}' for this kind of input; see help({tool})")


def refuse_aliased(fit: Parametric, advice: str = "drop them, or pass singular_ok=True") -> None:
    """Raise, naming them, if the fit has aliased coefficients."""
    if aliased := [fit.parameter_names[position] for position in np.flatnonzero(np.isnan(fit.parameters))]:
        raise DataError(f"there are aliased coefficients in the model: {listing(aliased)}; {advice}")


def require_residual_df(fit: Parametric, tool: str, least: int = 1) -> None:
    """Raise if the fit leaves too few residual degrees of freedom."""
    if fit.df_residual() < least:
        raise DataError(
            f"{tool} needs residual degrees of freedom of at least {least}, but the fit has {fit.df_residual()}; "
            "use more rows or fewer terms"
        )


def require_error_variance(fit: Parametric, tool: str, *, always: bool = False) -> None:
    """Raise if the fit estimates a dispersion, or `always`, but its residuals are only rounding error."""
    if not (isinstance(fit, Linear) and (fit.has_dispersion or always)):
        return
    require_residual_df(fit, tool)
    if fit.is_least_squares and fit.deviance() <= 1e-29 * float(np.square(fit.design.y) @ fit.design.row_weights):
        raise DataError(f"{tool} needs an error variance, but the fit of '{fit.frame.response_label}' is perfect")


def is_multivariate(fit: Any) -> bool:
    """Whether `fit` comes from ``lm`` with several responses."""
    return hasattr(type(fit), "residual_matrix")


def is_linear_model(fit: Any) -> bool:
    """Whether `fit` comes from ``lm``, whose tables hold sums of squares and F tests."""
    return isinstance(fit, Linear) and fit.family is None


def has_shape(fit: Any) -> bool:
    """Whether `fit` comes from ``glm_nb``, which estimates theta beside the coefficients."""
    return hasattr(fit, "theta")


def read_test(test: Any, default: str | None, choices: Sequence[str]) -> str | None:
    """Return the test that an argument names: None asks for the default, and False or "none" for no test."""
    if test is None:
        return default
    chosen = "none" if test is False else choose("test", test, [*choices, "none"])
    return None if chosen == "none" else chosen


def wants_exponentials(fit: Parametric, exponentiate: bool | None) -> bool:
    """Read ``exponentiate=``; None means wherever a glm's coefficients are log odds or log means."""
    family = fit.family if isinstance(fit, Linear) else None
    is_logarithmic = family is not None and family.link.name in ("log", "logit")
    if exponentiate is None:
        return is_logarithmic
    if flag("exponentiate", exponentiate) and isinstance(fit, Linear) and not is_logarithmic:
        raise ArgumentError("exponentiated coefficients are available only for a log or logit link")
    return bool(exponentiate)
