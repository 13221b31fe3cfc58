"""The functions of R's effects package."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, listing, warn
from npformula.effects.lists import EffectList
from npformula.effects.predictors import focus_on
from npformula.effects.request import Request, pick_name
from npformula.effects.results import GridEffect
from npformula.fits.fit import Fit
from npformula.formulas.parser import parse
from npformula.formulas.terms import read_terms


def Effect(focal_predictors: str | Sequence[str], mod: Any, **options: Any) -> Any:
    """Compute fitted values as some predictors vary and the rest stay typical, as R's ``Effect`` does.

    Parameters
    ----------
    focal_predictors : the name of a predictor as it stands in the data, or a list of them.
    mod : a fit from `lm`, `glm`, `multinom` or `polr`; any other model gives effects without limits.
    xlevels : how many round values each covariate takes (5), or a dict giving a count or the values by name.
    fixed_predictors : a dict of the next three, which may also be given by themselves, and `apply_typical_to_factors`.
    given_values : ``"default"`` averages a factor by its sample proportions and ``"equal"`` evenly. A dict sets columns
        of the design, as ``{"sexmale": 0.5}``, or predictors, as ``{"sex": "male", "age": 40}``.
    typical : the function that gives a covariate's fixed value; the mean by default.
    offset : a number, or a function of the offsets; their mean by default.
    se : False, or a dict of `level` (0.95) and `type` (``"pointwise"`` or ``"Scheffe"``).
    vcov_ : a covariance matrix, or a function of the fit such as `hccm`.
    transformation : ``{"link": np.log, "inverse": np.exp}`` reports a transformed response on its own scale.
    residuals : whether the plot shows partial residuals. The covariate `x_var` then takes 100 values, and the others
        their `quantiles`.
    latent : for `polr`, the effect on the latent response.
    response : for several responses, the names or positions of those wanted.

    Returns
    -------
    An effect, with the methods ``summary(type=)``, ``as_data_frame()`` and ``plot()``.

    Examples
    --------
    >>> fit = lm("prestige ~ log(income) + type", data("Prestige"))
    >>> Effect("income", fit, xlevels={"income": [2000, 20000]})
    <BLANKLINE>
     income effect
    income
        2000    20000
    32.22145 63.77426
    """
    names = [focal_predictors] if isinstance(focal_predictors, str) else focal_predictors
    if isinstance(names, Fit) or not np.iterable(names) or not (names := list(names)):
        raise ArgumentError("Effect takes the names of one or more predictors, and then the fit: Effect('age', fit)")
    if len(set(map(str, names))) < len(names):
        raise ArgumentError(f"a predictor is repeated in {listing(names)}")
    return _by_response(mod, "Effect", options, lambda request: request.effect(names))


def effect(term: str, mod: Any, **options: Any) -> Any:
    """Compute the effect of a term such as ``"a:b"`` or ``"a*log(b)"``, as the effects package's ``effect`` does.

    It takes the options of `Effect`, and warns if the term is not a highest-order term of the model.

    Examples
    --------
    >>> effect("wool:tension", lm("breaks ~ wool * tension", data("warpbreaks")))
    <BLANKLINE>
     wool*tension effect
        tension
    wool        L        M        H
       A 44.55556 24.00000 24.55556
       B 28.22222 28.77778 18.77778
    """
    if not isinstance(term, str):
        raise ArgumentError("effect takes the name of a term, and then the fit: effect('a:b', fit)")
    wanted = read_terms(parse(f"~ {term}"))

    def compute(request: Request) -> GridEffect:
        frame = request.fit.frame
        names = [
            name
            for node in wanted.variables.values()
            for name in node.names
            if name not in frame.rows.environment.variables or name in request.predictors.names
        ]
        if not names:
            raise ArgumentError(f"'{term}' names no predictor; the model's terms are {listing(frame.terms.labels)}")
        result = request.effect(list(dict.fromkeys(names)))
        present = [set(variables) for variables in frame.terms.term_variables]
        if set(wanted.variables) not in present:
            warn(f"{term} does not appear in the model")
        elif any(set(wanted.variables) < other for other in present):
            warn(f"{term} is not a high-order term in the model")
        return result

    return _by_response(mod, "effect", options, compute)


def all_effects(mod: Any, **options: Any) -> Any:
    """Compute the effect of each highest-order term, as the effects package's ``allEffects`` does.

    It takes the options of `Effect`. The result gives each effect by its term's name or its position.

    Examples
    --------
    >>> effects = all_effects(glm("volunteer ~ sex + neuroticism * extraversion", data("Cowles"), family=binomial))
    >>> list(effects)
    ['sex', 'neuroticism:extraversion']
    >>> figure = effects.plot()
    """

    def compute(request: Request) -> EffectList:
        terms = request.fit.frame.terms
        present = [set(variables) for variables in terms.term_variables]
        effects = {
            label.replace(" ", ""): request.effect(names)
            for label, own, names in zip(terms.labels, present, request.predictors.of_terms, strict=True)
            if names and not any(own < other for other in present)
        }
        return _listed(effects, f" model: {terms.tree.wrapped()}\n")

    return _by_response(mod, "all_effects", options, compute)


def predictor_effect(predictor: str, mod: Any, focal_levels: Any = 50, **options: Any) -> Any:
    """Compute a predictor's effect, given those that it interacts with, as R's ``predictorEffect`` does.

    Parameters
    ----------
    focal_levels : how many values the predictor takes, or the values.
    options : those of `Effect`; `xlevels` sets the predictors that it interacts with.

    Examples
    --------
    >>> predictor_effect("income", lm("prestige ~ income * type + education", data("Duncan"))).term
    'income*type'
    """
    if not isinstance(predictor, str):
        raise ArgumentError("predictor_effect takes the name of one predictor, and then the fit")
    return _by_response(
        mod, "predictor_effect", options, lambda request: _of_predictor(request, predictor, focal_levels)
    )


def predictor_effects(mod: Any, predictors: Any = "~ .", focal_levels: Any = 50, **options: Any) -> Any:
    """Compute `predictor_effect` for several predictors, as the effects package's ``predictorEffects`` does.

    Parameters
    ----------
    predictors : a formula such as ``"~ a + b"`` or ``"~ . - a"``, or a list of names.
    focal_levels : a count, or a dict giving a count or the values by name.
    options : those of `Effect`.

    Examples
    --------
    >>> figure = predictor_effects(lm("prestige ~ income * type + education", data("Duncan"))).plot()
    """

    def compute(request: Request) -> EffectList:
        names, levels = predictors, request.levels_by_name("focal_levels", focal_levels)
        if isinstance(names, str) and "~" in names and request.predictors.names:
            chosen = read_terms(parse(names), lambda: request.predictors.names)
            names = [name for variable in chosen.predictors for name in chosen.variables[variable].names]
        names = np.atleast_1d(names).tolist() if request.predictors.names else []
        return _listed({name: _of_predictor(request, name, levels.get(name, 50)) for name in names})

    return _by_response(mod, "predictor_effects", options, compute)


def _of_predictor(request: Request, name: str, levels: Any) -> GridEffect:
    predictors = request.predictors
    partners = (other for names in predictors.of_terms if name in names for other in names if other != name)
    return request.effect(list(dict.fromkeys(partners)), focus_on(predictors[name], levels))


def _listed(effects: dict[str, Any], heading: str = "") -> EffectList:
    if not effects:
        raise ArgumentError("there are no predictors, so there are no effects")
    return EffectList(effects, heading)


def _by_response(mod: Any, tool: str, options: dict[str, Any], compute: Callable[[Request], Any]) -> Any:
    """Compute for the fit or, if it has several responses, for each."""
    fits = getattr(mod, "responses", None) if isinstance(mod, Fit) else None
    if not isinstance(fits, Mapping):
        return compute(Request(mod, tool, options))
    wanted = options.pop("response", None)
    chosen = list(fits) if wanted is None else np.atleast_1d(np.asarray(wanted, dtype=object))
    names = [pick_name("response", one, list(fits)) for one in chosen]
    effects = {name: compute(Request(fits[name], tool, options)) for name in names}
    if len(names) == 1:
        return effects[names[0]]
    return EffectList(effects, captions=[f"\n\nResponse: {name} \n" for name in names])
