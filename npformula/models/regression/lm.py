"""Linear models."""

from __future__ import annotations

from typing import Any

from npformula.fits.call import Call, model_function
from npformula.models.regression.linear import check_singular
from npformula.models.regression.lm_fit import LinearFit
from npformula.models.regression.mlm import MultivariateFit


@model_function("lm")
def lm(
    call: Call,
    *,
    subset: Any = None,
    weights: Any = None,
    na_action: str = "omit",
    singular_ok: bool = True,
    contrasts: dict[str, Any] | None = None,
    offset: Any = None,
) -> Any:
    """Fit a linear model by least squares, as R's ``lm`` does.

    Parameters
    ----------
    formula : an R formula, such as ``"mpg ~ log(horsepower) + factor(origin)"``. With ``cbind(a, b)`` on the left,
        each column is a response.
    data : a pandas, Polars or Arrow frame, or a dict of columns.
    subset : a mask, 0-based positions, or a string holding a condition.
    weights, offset : an array, or a string holding an expression of the columns.
    na_action : ``"omit"`` drops incomplete rows; ``"exclude"`` also pads results with NA for them; ``"fail"`` refuses.
    singular_ok : if False, a column that depends on those before it is an error; otherwise its coefficient is NA.
    contrasts : for each factor named, ``"contr.sum"`` or the like, or a matrix.

    Examples
    --------
    >>> lm("dist ~ speed", data("cars")).coef()
    (Intercept)       speed
     -17.579095    3.932409
    """
    frame = call.frame()
    fit = MultivariateFit(call, frame) if frame.design.y.ndim == 2 else LinearFit(call, frame)
    check_singular(fit.design, fit.basis, singular_ok)
    return fit
