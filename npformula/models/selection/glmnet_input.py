"""Reading the options and the response that `glmnet` and `cv_glmnet` share."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, DataError, choose, flag, listing, positive_number, warn, whole_number
from npformula.core.arrays import Floats
from npformula.core.shrinkage.losses import LOSSES
from npformula.core.shrinkage.settings import Settings
from npformula.formulas.frame import ModelFrame
from npformula.models.regression.families import read_family
from npformula.models.selection.base import MatrixModel, numbers_of, one_for_each
from npformula.rbase.values import Matrix

_LINKS = {"gaussian": "identity", "binomial": "logit", "poisson": "log"}
_CONTROLS = ("thresh", "maxit", "dfmax", "pmax", "fdev", "devmax", "mnlam")
_MOST_PENALTIES = 100_000
_FEW = 8


def read_settings(fit: MatrixModel) -> Settings:
    """Check the options of a fit's call."""
    given, names = fit.call.arguments, fit.xnames
    factors = one_for_each("penalty_factor", given.get("penalty_factor"), names, 1, 0, np.inf)
    factors[fit.chosen_columns("exclude", given.get("exclude"))] = np.inf
    if not factors.any():
        raise ArgumentError("every 'penalty_factor' is zero; for no penalty, use lambda_=0")
    lower = one_for_each("lower_limits", given.get("lower_limits"), names, -np.inf, -np.inf, 0)
    limits = np.array([lower, one_for_each("upper_limits", given.get("upper_limits"), names, np.inf, 0, np.inf)])
    lambdas, ratio = given.get("lambda_"), given.get("lambda_min_ratio")
    return Settings(
        _family_name(given.get("family", "gaussian")),
        _one_number("alpha", given.get("alpha", 1), 1),
        None if lambdas is None else np.sort(numbers_of("lambda_", lambdas, 0, 1e300))[::-1],
        whole_number("nlambda", given.get("nlambda", 100), 1, _MOST_PENALTIES),
        None if ratio is None else positive_number("lambda_min_ratio", ratio, 1),
        flag("standardize", given.get("standardize", True)),
        flag("intercept", given.get("intercept", True)) and fit.frame.terms.intercept,
        factors,
        limits if np.isfinite(limits).any() else None,
        **_controls(given),
    )


def read_response(
    frame: ModelFrame, family: str, *, second_is_success: bool
) -> tuple[Floats, Floats | None, tuple[str, ...] | None]:
    """Return the response, the weights, and for a binomial the names of the failures and the successes."""
    label, response, weights = frame.response_label, frame.response, frame.weights
    if family != "binomial":
        y = np.asarray(frame.numeric_response())
        if family == "poisson" and y.min() < 0:
            raise DataError(f"negative values are not allowed for the poisson family, but '{label}' has some")
        return y, weights, None
    if isinstance(response, Matrix) and response.values.shape[1] > 1:
        if response.values.shape[1] != 2 or response.values.min() < 0:
            raise DataError(f"the response '{label}' must be two columns of counts, none negative")
        order = slice(None, None, 1 if second_is_success else -1)
        counts, totals = response.values[:, order], response.values.sum(axis=1)
        if not totals.any():
            raise DataError(f"every count in the response '{label}' is zero")
        y = counts[:, 1] / np.where(totals > 0, totals, 1)
        return y, totals * (1 if weights is None else weights), (response.names or ("1", "2"))[order]
    classes = _flattened(frame).class_response()
    levels = classes.used_levels()
    if len(levels) != 2:
        raise DataError(f"a binomial response needs two classes, but '{label}' has {len(levels)}: {listing(levels, 5)}")
    classes = classes.with_levels(levels)
    fewest, rare = min(zip(classes.counts(), levels, strict=True))
    if fewest < 2:
        raise DataError(f"class '{rare}' of '{label}' has only one observation")
    if fewest < _FEW:
        warn(f"class '{rare}' of '{label}' has fewer than {_FEW} observations, so the fit is unreliable")
    return classes.codes.astype(float), weights, tuple(levels)


def _flattened(frame: ModelFrame) -> ModelFrame:
    return replace(frame, response=frame.response.values.ravel()) if isinstance(frame.response, Matrix) else frame


def _family_name(given: Any) -> str:
    if isinstance(given, str):
        return choose("family", given, LOSSES)
    family = read_family(given)
    if _LINKS.get(family.name) != family.link.name:
        raise ArgumentError(
            f"'family' must be gaussian, binomial or poisson with its usual link, not {family.r_code()}"
        )
    return family.name


def _controls(given: dict[str, Any]) -> dict[str, float]:
    control = given.get("control", {})
    if not isinstance(control, dict) or not set(control).issubset(_CONTROLS):
        raise ArgumentError(f"'control' must be a dict with any of {listing(_CONTROLS)}, not {control!r}")
    values = {name: given[name] for name in _CONTROLS if name in given} | control
    return {name: _one_number(name, value, np.inf) for name, value in values.items()}


def _one_number(argument: str, given: Any, high: float) -> float:
    values = numbers_of(argument, given, 0, high)
    if len(values) > 1:
        raise ArgumentError(f"'{argument}' must be one number, not {len(values)}")
    return float(values[0])
