"""Generalised linear models, and the negative binomial one whose shape is estimated."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from npformula.conditions import choose, positive_number, whole_number
from npformula.core.irls import Control
from npformula.fits.call import Call, model_function
from npformula.models.regression.control import control_settings
from npformula.models.regression.families import gaussian, read_family
from npformula.models.regression.glm_fit import GeneralisedFit
from npformula.models.regression.linear import check_singular
from npformula.models.regression.negative_binomial_fit import NegativeBinomialFit


@model_function("glm", before_data=("family",))
def glm(
    call: Call,
    *,
    family: Any = gaussian,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    start: Any = None,
    etastart: Any = None,
    mustart: Any = None,
    offset: Any = None,
    control: Mapping[str, Any] | None = None,
    singular_ok: bool = True,
    contrasts: dict[str, Any] | None = None,
    epsilon: float = 1e-8,
    maxit: int = 25,
    trace: bool = False,
) -> GeneralisedFit:
    """Fit a generalised linear model, as R's ``glm`` does.

    Parameters
    ----------
    formula, data, weights, subset, na_action, offset, singular_ok, contrasts : as in `lm`. A binomial response is 0/1,
        logical, a factor (whose first level is failure), ``cbind(successes, failures)``, or proportions with `weights`.
    family : ``binomial``, ``"binomial"`` or ``binomial(link="probit")``, and likewise for the others.
    etastart, start, mustart : starting values for the linear predictor, the coefficients or the means. The first of
        these that is given is used.
    epsilon, maxit, trace : as in `glm_control`. They can also be given together, as the dict `control`.

    Examples
    --------
    >>> glm("default ~ balance", data("Default"), family=binomial).coef()
      (Intercept)       balance
    -10.651330614   0.005498917
    """
    fit = GeneralisedFit(call, call.frame(), read_family(family), *_read_control(call))
    check_singular(fit.design, fit.basis, singular_ok)
    return fit


@model_function("glm.nb")
def glm_nb(
    call: Call,
    *,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    start: Any = None,
    etastart: Any = None,
    mustart: Any = None,
    control: Mapping[str, Any] | None = None,
    contrasts: dict[str, Any] | None = None,
    epsilon: float = 1e-8,
    maxit: int = 25,
    trace: bool = False,
    init_theta: float | None = None,
    link: str = "log",
) -> NegativeBinomialFit:
    """Fit a negative binomial model to counts, with its shape `theta`, as MASS's ``glm.nb`` does.

    Parameters
    ----------
    formula, data, weights, subset, na_action, start, etastart, mustart, control, contrasts, epsilon : as in `glm`.
        An offset goes in the formula.
    maxit, trace : the most alternations between the coefficients and `theta`, and whether to print each.
    init_theta : a first value of `theta`; by default it comes from a Poisson fit.
    link : ``"log"``, ``"sqrt"`` or ``"identity"``.

    Examples
    --------
    >>> fit = glm_nb("Days ~ Sex + Age", data("quine"))
    >>> round(fit.theta, 4), round(fit.SE_theta, 4)
    (1.1474, 0.1413)
    """
    link = choose("link", link, ["log", "sqrt", "identity"])
    init_theta = None if init_theta is None else positive_number("init_theta", init_theta)
    return NegativeBinomialFit(call, call.frame(), link, init_theta, *_read_control(call))


def glm_control(epsilon: float = 1e-8, maxit: int = 25, trace: bool = False) -> dict[str, Any]:
    """Return checked settings for the `control` of `glm`, as R's ``glm.control`` does.

    Parameters
    ----------
    epsilon, maxit : iteration stops once the deviance changes by less than `epsilon` of itself, or after `maxit` steps.
    trace : whether to print each step's deviance.

    Examples
    --------
    >>> glm("am ~ wt", data("mtcars"), family=binomial, control=glm_control(epsilon=1e-3)).iter
    5
    """
    return {
        "epsilon": positive_number("epsilon", epsilon),
        "maxit": whole_number("maxit", maxit, 1),
        "trace": choose("trace", trace, [True, False]),
    }


def _read_control(call: Call) -> tuple[Control, bool]:
    settings = glm_control(**control_settings(call, ("epsilon", "maxit", "trace")))
    return Control(settings["epsilon"], settings["maxit"]), settings["trace"]
