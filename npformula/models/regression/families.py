"""The functions that name a family and its link."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from npformula.conditions import ArgumentError, choose
from npformula.core.families import Binomial, Family, Gaussian, Poisson


def gaussian(link: str = "identity") -> Family:
    """Return the normal family, with the identity, log or inverse link.

    Examples
    --------
    >>> gaussian(link="log").link.name
    'log'
    """
    return Gaussian.with_link(link)


def binomial(link: str = "logit") -> Family:
    """Return the binomial family, with the logit, probit, cloglog, cauchit, log or identity link.

    Examples
    --------
    >>> glm("am ~ wt", data("mtcars"), family=binomial(link="probit")).coef()
    (Intercept)          wt
       6.726408   -2.257763
    """
    return Binomial.with_link(link)


def poisson(link: str = "log") -> Family:
    """Return the Poisson family, with the log, identity or sqrt link.

    Examples
    --------
    >>> glm("breaks ~ wool", data("warpbreaks"), family=poisson).coef()
    (Intercept)       woolB
      3.4351812  -0.2059884
    """
    return Poisson.with_link(link)


_BY_NAME: dict[str, Callable[[], Family]] = {maker.__name__: maker for maker in (gaussian, binomial, poisson)}


def read_family(family: Any) -> Family:
    """Accept a family, the function that makes it, or its name."""
    if isinstance(family, str):
        family = _BY_NAME[choose("family", family.replace(".", "_"), _BY_NAME)]
    if family in _BY_NAME.values():
        family = family()
    if not isinstance(family, Family):
        raise ArgumentError(f"'family' must be one of {', '.join(_BY_NAME)}, not {family!r}")
    return family
