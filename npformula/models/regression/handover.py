"""The same models in statsmodels, which is imported only when one is asked for."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import NotApplicableError
from npformula.core import families
from npformula.core.arrays import Floats, Integers
from npformula.core.links import Link, Power
from npformula.formulas.design import Design

_LINKS = {
    "identity": "Identity",
    "log": "Log",
    "sqrt": "Sqrt",
    "inverse": "InversePower",
    "1/mu^2": "InverseSquared",
    "logit": "Logit",
    "probit": "Probit",
    "cauchit": "Cauchy",
    "cloglog": "CLogLog",
}
# A subclass comes before its base.
_FAMILIES = (families.NegativeBinomial, families.InverseGaussian, families.Gamma, families.Poisson, families.Binomial)
_DISTRIBUTIONS = {"logistic": "logistic", "probit": "norm", "loglog": "gumbel_r", "cloglog": "gumbel_l"}
_MOST_CASES = 10_000_000


def least_squares_results(design: Design, kept: Integers, index: pd.Index, response: str) -> Any:
    """Return a fitted ``OLS`` or ``WLS``, of the response less any offset."""
    from statsmodels.regression.linear_model import OLS, WLS

    design, y, x = _labelled(design, kept, index, response)
    y = y if design.offset is None else y - design.offset
    return (OLS(y, x) if design.weights is None else WLS(y, x, design.weights)).fit(method="qr")


def generalised_results(
    design: Design, kept: Integers, index: pd.Index, response: str, family: families.Family, start: Floats, known: bool
) -> Any:
    """Return a fitted ``GLM``. Its scale is 1 if the dispersion is `known`, and otherwise Pearson's."""
    from statsmodels.genmod import families as theirs
    from statsmodels.genmod.generalized_linear_model import GLM

    design, y, x = _labelled(design, kept, index, response)
    kind = next((kind for kind in _FAMILIES if isinstance(family, kind)), families.Gaussian)
    options = {"alpha": 1 / family.theta} if isinstance(family, families.NegativeBinomial) else {}
    with warnings.catch_warnings():
        # It objects to any link that could leave the family's range, Gamma's default included.
        warnings.filterwarnings("ignore", ".*does not respect the domain")
        counterpart = getattr(theirs, kind.__name__)(link=_link(theirs.links, family.link), check_link=False, **options)
        model = GLM(y, x, counterpart, offset=design.offset, var_weights=design.weights)
    return model.fit(start_params=start[kept], scale=1.0 if known else "X2")


def multinomial_results(
    design: Design, kept: Integers, index: pd.Index, classes: tuple[str, ...], start: Floats
) -> Any:
    """Return a fitted ``MNLogit``."""
    from statsmodels.discrete.discrete_model import MNLogit

    if design.offset is not None:
        raise NotApplicableError("statsmodels' MNLogit takes no offset")
    _, y, x = _cases(design, design.y, kept, index, classes)
    return MNLogit(y, x).fit(start_params=start[:, kept].ravel(), method="newton", disp=False)


def ordinal_results(
    design: Design, kept: Integers, index: pd.Index, classes: tuple[str, ...], method: str, start: Floats
) -> Any:
    """Return a fitted ``OrderedModel``, whose thresholds after the first are logs of the gaps."""
    import scipy.stats
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    rows, y, x = _cases(design, np.eye(len(classes))[design.y.astype(np.intp)], kept[1:], index, classes)
    offset = None if design.offset is None else design.offset[rows]
    if x.empty:
        raise NotApplicableError("statsmodels' OrderedModel needs a predictor")
    model = OrderedModel(y, x, offset, getattr(scipy.stats, _DISTRIBUTIONS.get(method, "cauchy")))
    cuts = start[len(design.names) - 1 :]
    return model.fit(np.concatenate([start[kept[1:] - 1], cuts[:1], np.log(np.diff(cuts))]), "newton", disp=False)


def _labelled(design: Design, kept: Integers, index: pd.Index, response: str) -> tuple[Design, pd.Series, pd.DataFrame]:
    """Leave out the aliased columns and the rows of no weight, which statsmodels would count."""
    used = design.row_weights > 0
    design, index = design.columns(kept).take(used), index[used]
    return design, pd.Series(design.y, index, name=response), pd.DataFrame(design.x, index, list(design.names))


def _cases(
    design: Design, shares: Floats, kept: Integers, index: pd.Index, classes: tuple[str, ...]
) -> tuple[Integers, pd.Series, pd.DataFrame]:
    """Write out a row for each case, since statsmodels' models for several classes take no weights."""
    counts = shares * design.row_weights[:, None]
    if np.abs(counts - np.rint(counts)).max() > 1e-8 or counts.sum() > _MOST_CASES:
        raise NotApplicableError(
            f"statsmodels needs a row for each case, so weights must be whole numbers, {_MOST_CASES:,} at most in all"
        )
    rows, codes = np.divmod(np.repeat(np.arange(counts.size), np.rint(counts).astype(np.intp).ravel()), len(classes))
    design = design.columns(kept).take(rows)
    y = pd.Series(pd.Categorical.from_codes(codes, list(classes), ordered=True), index[rows], name="class")
    return rows, y, pd.DataFrame(design.x, index[rows], list(design.names))


def _link(links: Any, link: Link) -> Any:
    return (
        links.Power(link.exponent)
        if isinstance(link, Power) and link.name not in _LINKS
        else getattr(links, _LINKS[link.name])()
    )
