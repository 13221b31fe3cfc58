"""Principal component and partial least squares regression."""

from __future__ import annotations

from typing import Any

from npformula.conditions import choose
from npformula.fits.call import Call, model_function
from npformula.models.selection.component_fit import ComponentFit


@model_function("pcr", before_data=("ncomp",))
def pcr(
    call: Call,
    *,
    ncomp: int | None = None,
    subset: Any = None,
    na_action: str = "omit",
    method: str = "svdpc",
    scale: Any = False,
    center: bool = True,
    validation: str = "none",
    segments: Any = None,
    segment_type: str | None = None,
    length_seg: int | None = None,
    contrasts: dict[str, Any] | None = None,
) -> ComponentFit:
    """Regress on the leading principal components of the predictors, as ``pcr`` in R's pls does.

    Parameters
    ----------
    formula, data, subset, na_action, contrasts : as in `lm`. ``cbind(a, b)`` gives several responses.
    ncomp : the most components; by default as many as the rows, in each fold, and the columns allow.
    scale : whether to divide each column by its standard deviation, afresh in each fold; or the divisors.
    center : whether to take the means off the columns and the response.
    validation : ``"none"``, ``"CV"`` or ``"LOO"``.
    segments : for ``"CV"``, the number of folds (10), or a list of folds, each a list of positions from 0.
    segment_type : ``"random"``, ``"consecutive"`` or ``"interleaved"``.
    length_seg : the rows in a fold, in place of the number of folds.

    Examples
    --------
    >>> RMSEP(pcr("mpg ~ wt + hp + disp", data("mtcars"), scale=True, validation="LOO"))
           (Intercept)  1 comps  2 comps  3 comps
    CV           6.123    2.822    2.835    2.858
    adjCV        6.123    2.818    2.831    2.851
    """
    return ComponentFit(call, call.frame(), choose("method", method, ["svdpc"]))


@model_function("plsr", before_data=("ncomp",))
def plsr(
    call: Call,
    *,
    ncomp: int | None = None,
    subset: Any = None,
    na_action: str = "omit",
    method: str = "kernelpls",
    scale: Any = False,
    center: bool = True,
    validation: str = "none",
    segments: Any = None,
    segment_type: str | None = None,
    length_seg: int | None = None,
    contrasts: dict[str, Any] | None = None,
) -> ComponentFit:
    """Regress on the directions that covary most with the response, as ``plsr`` in R's pls does.

    Parameters
    ----------
    method : ``"kernelpls"``, ``"widekernelpls"`` or ``"oscorespls"``, which all define the same components.
    The other options are those of `pcr`.

    Examples
    --------
    >>> plsr("mpg ~ wt + hp + disp", data("mtcars"), ncomp=2, scale=True).explvar()
       Comp 1    Comp 2
    85.399466  9.055437
    """
    return ComponentFit(call, call.frame(), choose("method", method, ["kernelpls", "widekernelpls", "oscorespls"]))
