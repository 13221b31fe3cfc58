"""Generalised additive models: the function that reads the options and sets up the smooth terms."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, FormulaError, positive_number, warn, whole_number
from npformula.core.additive.terms import LocalTerm, SplineTerm, Term
from npformula.core.irls import Control
from npformula.fits.call import Call, model_function
from npformula.formulas.frame import ModelFrame
from npformula.formulas.smooths import SplineRequest, smooth_requests
from npformula.models.additive.backfitted import BackfittedModel, term_inputs
from npformula.models.additive.gam_fit import AdditiveFit
from npformula.models.regression.control import control_settings
from npformula.models.regression.families import gaussian, read_family
from npformula.models.regression.glm import glm_control


@model_function("gam", before_data=("family",))
def gam(
    call: Call,
    *,
    family: Any = gaussian,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    start: Any = None,
    etastart: Any = None,
    mustart: Any = None,
    control: Mapping[str, Any] | None = None,
    epsilon: float = 1e-9,
    bf_epsilon: float = 1e-8,
    maxit: int = 50,
    bf_maxit: int = 200,
    trace: bool = False,
) -> AdditiveFit:
    """Fit a generalised additive model by backfitting, as ``gam`` in Hastie's R package of that name does.

    Beside the terms of any model, the formula may have ``s(x, df = 4)`` or ``s(x, spar = )`` for a smoothing spline,
    and ``lo(x, ..., span = 0.5, degree = 1)`` for a local regression on one to four variables.

    Parameters
    ----------
    formula, data, family, weights, subset, na_action, start, etastart, mustart : as in `glm`. An offset goes in the
        formula.
    epsilon, bf_epsilon, maxit, bf_maxit, trace : as in `gam_control`. They can also be given together, as `control`.

    Examples
    --------
    >>> fit = gam("wage ~ year + s(age, 5) + education", data("Wage"))
    >>> round(fit.deviance()), round(fit.df_residual())
    (3693841, 2989)
    """
    given = control_settings(call, ("epsilon", "bf_epsilon", "maxit", "bf_maxit", "trace"))
    if isinstance(na_action, str) and na_action.endswith("replace"):
        raise ArgumentError("na.gam.replace is not offered; fill in the missing values first, or let the rows drop")
    frame = call.frame(smooths=True)
    terms = _smooth_terms(frame)
    # Without curves the iteration is glm's, which can stop just where R's does.
    settings = gam_control(**(given if terms else {"epsilon": 1e-7} | given))
    scoring, backfitting = (Control(settings[f"{stage}epsilon"], settings[f"{stage}maxit"]) for stage in ("", "bf_"))
    fit = AdditiveFit(BackfittedModel(call, frame, read_family(family), terms, scoring, backfitting, settings["trace"]))
    if terms and fit.df_residual() < 1e-6:
        warn(f"the terms use up the degrees of freedom of all {fit.nobs()} rows; lower their df, or raise their span")
    elif terms and np.abs(fit.observed() - fit.response_at(frame)).max() <= 1e-12 * np.abs(fit.observed()).max():
        warn("essentially perfect fit: the tests of the terms are unreliable")
    return fit


def gam_control(
    epsilon: float = 1e-9, bf_epsilon: float = 1e-8, maxit: int = 50, bf_maxit: int = 200, trace: bool = False
) -> dict[str, Any]:
    """Return checked settings for the `control` of `gam`, as R's ``gam.control`` does, with tighter defaults.

    Parameters
    ----------
    epsilon, maxit : local scoring stops once the deviance changes by less than `epsilon` of itself, or at `maxit`.
    bf_epsilon, bf_maxit : likewise for backfitting, and the change in the smooth terms.
    trace : whether to print each iteration's deviance.

    Examples
    --------
    >>> gam("am ~ s(wt, 2)", data("mtcars"), family=binomial, control=gam_control(epsilon=0.01)).iter
    5
    """
    backfitting = {
        "bf_epsilon": positive_number("bf_epsilon", bf_epsilon),
        "bf_maxit": whole_number("bf_maxit", bf_maxit, 1),
    }
    return glm_control(epsilon, maxit, trace) | backfitting


def _smooth_terms(frame: ModelFrame) -> list[Term]:
    """Return the smooth terms in the formula's order. One that asks for a straight line needs no smoother."""
    requests, labels = smooth_requests(frame.memories), frame.terms.labels
    for text in requests:
        if text not in labels and (text in frame.terms.predictors or text not in frame.terms.variables):
            raise FormulaError(f"{text} must be a term of its own: within another, only its straight line is fitted")
    terms: list[Term] = []
    for label in filter(requests.__contains__, labels):
        request, x = requests[label], term_inputs(frame, label)
        if not isinstance(request, SplineRequest):
            terms.append(LocalTerm(label, x, request.span, request.degree))
        elif request.df != 1:
            terms.append(SplineTerm(label, x, request.df, request.spar))
    return terms
