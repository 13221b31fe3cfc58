"""The functions that name a family and its link."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable
from typing import Any

from npformula.conditions import ArgumentError, choose, positive_number
from npformula.core import families
from npformula.core.families import Family
from npformula.core.links import LINKS, Link, Power
from npformula.printing.numbers import format_number


def gaussian(link: str | Link = "identity") -> Family:
    """Return the normal family, with the identity, log or inverse link.

    Examples
    --------
    >>> gaussian(link="log").link.name
    'log'
    """
    return families.Gaussian.with_link(link)


def binomial(link: str | Link = "logit") -> Family:
    """Return the binomial family, with the logit, probit, cloglog, cauchit, log or identity link.

    Examples
    --------
    >>> glm("am ~ wt", data("mtcars"), family=binomial(link="probit")).coef()
    (Intercept)          wt
       6.726408   -2.257763
    """
    return families.Binomial.with_link(link)


def poisson(link: str | Link = "log") -> Family:
    """Return the Poisson family, with the log, identity or sqrt link.

    Examples
    --------
    >>> glm("breaks ~ wool", data("warpbreaks"), family=poisson).coef()
    (Intercept)       woolB
      3.4351812  -0.2059884
    """
    return families.Poisson.with_link(link)


def Gamma(link: str | Link = "inverse") -> Family:
    """Return R's ``Gamma`` family, for a positive response whose spread is proportional to its mean.

    Examples
    --------
    >>> glm("Volume ~ log(Girth)", data("trees"), family=Gamma(link="log")).coef().round(4)
    (Intercept)  log(Girth)
        -2.3402      2.1973
    """
    return families.Gamma.with_link(link)


def inverse_gaussian(link: str | Link = "1/mu^2") -> Family:
    """Return R's ``inverse.gaussian`` family, for a positive response whose variance grows as the cube of its mean.

    Examples
    --------
    >>> inverse_gaussian().link.name
    '1/mu^2'
    """
    return families.InverseGaussian.with_link(link)


def quasibinomial(link: str | Link = "logit") -> Family:
    """Return R's ``quasibinomial`` family: the binomial's estimates, with a dispersion taken from the residuals.

    Examples
    --------
    >>> fit = glm("cbind(ncases, ncontrols) ~ agegp", data("esoph"), family=quasibinomial)
    >>> fit.dispersion > 1
    True
    """
    return families.QuasiBinomial.with_link(link)


def quasipoisson(link: str | Link = "log") -> Family:
    """Return R's ``quasipoisson`` family: the Poisson's estimates, with a dispersion taken from the residuals.

    Examples
    --------
    >>> round(glm("breaks ~ wool + tension", data("warpbreaks"), family=quasipoisson).dispersion, 4)
    4.2615
    """
    return families.QuasiPoisson.with_link(link)


def quasi(link: str | Link = "identity", variance: str = "constant") -> Family:
    """Return R's ``quasi`` family, with variance ``"constant"``, ``"mu(1-mu)"``, ``"mu"``, ``"mu^2"`` or ``"mu^3"``.

    Examples
    --------
    >>> quasi(link="log", variance="mu^2").varfun
    'mu^2'
    """
    return families.QUASI_FAMILIES[choose("variance", variance, families.QUASI_FAMILIES)].with_link(link)


def negative_binomial(theta: float | None = None, link: str | Link = "log") -> Family:
    """Return MASS's ``negative.binomial`` family, with variance ``mu + mu^2 / theta``. `glm_nb` estimates `theta`.

    Examples
    --------
    >>> negative_binomial(2).name
    'Negative Binomial(2)'
    """
    if theta is None:
        raise ArgumentError("'theta' must be given, as in family=negative_binomial(2); glm_nb estimates it")
    theta = positive_number("theta", theta)
    return families.NegativeBinomial.with_link(link, theta, f"Negative Binomial({format_number(round(theta, 4))})")


def power(lambda_: float = 1) -> Link:
    """Return the link ``mu^lambda_``, as R's ``power`` does; 0 stands for the log.

    Examples
    --------
    >>> quasi(link=power(1 / 3), variance="mu").link.name
    'mu^0.333'
    """
    if not (isinstance(lambda_, numbers.Real) and math.isfinite(lambda_) and lambda_ >= 0):
        raise ArgumentError(
            f"'lambda_' must be a number of at least 0, not {lambda_!r}; "
            'the negative powers are link="inverse" and link="1/mu^2"'
        )
    if lambda_ in (0, 1):
        return LINKS["identity" if lambda_ else "log"]
    return Power(f"mu^{format_number(round(float(lambda_), 3))}", float(lambda_))


_MAKERS = (gaussian, binomial, poisson, Gamma, inverse_gaussian, quasi, quasibinomial, quasipoisson, negative_binomial)
_BY_NAME: dict[str, Callable[[], Family]] = {maker.__name__: maker for maker in _MAKERS}
vars(inverse_gaussian)["r_name"] = "inverse.gaussian"  # how Call: spells it


def read_family(family: Any) -> Family:
    """Accept a family, the function that makes it, or its name."""
    if isinstance(family, str):
        family = _BY_NAME[choose("family", family.replace(".", "_"), _BY_NAME)]
    if callable(family) and family in _MAKERS:
        family = family()
    if not isinstance(family, Family):
        raise ArgumentError(f"'family' must be one of {', '.join(_BY_NAME)}, not {family!r}")
    return family
