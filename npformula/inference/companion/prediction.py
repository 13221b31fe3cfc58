"""car's ``Predict``."""

from __future__ import annotations

from typing import Any

from npformula.fits.dispatch import call_method
from npformula.inference.checks import linear_fit


def Predict(fit: Any, /, newdata: Any = None, *, vcov_: Any = None, **options: Any) -> Any:
    """Call `predict`, with standard errors and intervals from another covariance, as car's ``Predict`` does.

    Parameters
    ----------
    vcov_ : for a fit from `lm`, a covariance matrix or a function of the fit such as `hccm`.
    newdata, options : as in `predict`.

    Examples
    --------
    >>> Predict(lm("dist ~ speed", data("cars")), {"speed": [25]}, interval="confidence", vcov_=hccm)
           fit      lwr      upr
    1 80.73112 69.73036 91.73189
    """
    if vcov_ is not None:
        fit, options["vcov_"] = linear_fit(fit, "vcov_= in Predict", glm=False), vcov_
    return call_method("predict", fit, (newdata,), options)
