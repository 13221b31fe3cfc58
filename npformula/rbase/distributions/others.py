"""The exponential, gamma, logistic, uniform, binomial and Poisson distributions."""

from __future__ import annotations

from typing import Any

import numpy as np

from npformula.rbase.distributions.evaluation import Distribution, gamma_scale


def dexp(x: Any, rate: Any = 1.0, *, log: bool = False) -> Any:
    """Return the exponential density at `x`, as R's ``dexp`` does.

    Examples
    --------
    >>> r_print(dexp(2, 0.5))
    [1] 0.1839397
    """
    return Distribution("expon", scale=gamma_scale(rate, None)).density(x, log)


def pexp(q: Any, rate: Any = 1.0, *, lower_tail: bool = True, log_p: bool = False) -> Any:
    """Return the exponential distribution function at `q`, as R's ``pexp`` does.

    Examples
    --------
    >>> r_print(pexp(2, 0.5))
    [1] 0.6321206
    """
    return Distribution("expon", scale=gamma_scale(rate, None)).probability(q, lower_tail, log_p)


def qexp(p: Any, rate: Any = 1.0, *, lower_tail: bool = True, log_p: bool = False) -> Any:
    """Return the exponential quantile for `p`, as R's ``qexp`` does.

    Examples
    --------
    >>> r_print(qexp(0.95, 0.5))
    [1] 5.991465
    """
    return Distribution("expon", scale=gamma_scale(rate, None)).quantile(p, lower_tail, log_p)


def dgamma(x: Any, shape: Any, rate: Any = None, *, scale: Any = None, log: bool = False) -> Any:
    """Return the gamma density at `x`, as R's ``dgamma`` does.

    Examples
    --------
    >>> r_print(dgamma(2, 3))
    [1] 0.2706706
    """
    return Distribution("gamma", a=shape, scale=gamma_scale(rate, scale)).density(x, log)


def pgamma(
    q: Any, shape: Any, rate: Any = None, *, scale: Any = None, lower_tail: bool = True, log_p: bool = False
) -> Any:
    """Return the gamma distribution function at `q`, as R's ``pgamma`` does.

    Examples
    --------
    >>> r_print(pgamma(2, 3))
    [1] 0.3233236
    """
    return Distribution("gamma", a=shape, scale=gamma_scale(rate, scale)).probability(q, lower_tail, log_p)


def qgamma(
    p: Any, shape: Any, rate: Any = None, *, scale: Any = None, lower_tail: bool = True, log_p: bool = False
) -> Any:
    """Return the gamma quantile for `p`, as R's ``qgamma`` does.

    Examples
    --------
    >>> r_print(qgamma(0.95, 3))
    [1] 6.295794
    """
    return Distribution("gamma", a=shape, scale=gamma_scale(rate, scale)).quantile(p, lower_tail, log_p)


def dlogis(x: Any, location: Any = 0.0, scale: Any = 1.0, *, log: bool = False) -> Any:
    """Return the logistic density at `x`, as R's ``dlogis`` does.

    Examples
    --------
    >>> r_print(dlogis(2))
    [1] 0.1049936
    """
    return Distribution("logistic", loc=location, scale=scale).density(x, log)


def plogis(q: Any, location: Any = 0.0, scale: Any = 1.0, *, lower_tail: bool = True, log_p: bool = False) -> Any:
    """Return the logistic distribution function at `q`, as R's ``plogis`` does.

    Examples
    --------
    >>> r_print(plogis(2))
    [1] 0.8807971
    """
    return Distribution("logistic", loc=location, scale=scale).probability(q, lower_tail, log_p)


def qlogis(p: Any, location: Any = 0.0, scale: Any = 1.0, *, lower_tail: bool = True, log_p: bool = False) -> Any:
    """Return the logistic quantile for `p`, as R's ``qlogis`` does.

    Examples
    --------
    >>> r_print(qlogis(0.95))
    [1] 2.944439
    """
    return Distribution("logistic", loc=location, scale=scale).quantile(p, lower_tail, log_p)


def dunif(x: Any, min: Any = 0.0, max: Any = 1.0, *, log: bool = False) -> Any:
    """Return the uniform density at `x`, as R's ``dunif`` does.

    Examples
    --------
    >>> r_print(dunif(2, 0, 5))
    [1] 0.2
    """
    return Distribution("uniform", loc=min, scale=np.subtract(max, min)).density(x, log)


def punif(q: Any, min: Any = 0.0, max: Any = 1.0, *, lower_tail: bool = True, log_p: bool = False) -> Any:
    """Return the uniform distribution function at `q`, as R's ``punif`` does.

    Examples
    --------
    >>> r_print(punif(2, 0, 5))
    [1] 0.4
    """
    return Distribution("uniform", loc=min, scale=np.subtract(max, min)).probability(q, lower_tail, log_p)


def qunif(p: Any, min: Any = 0.0, max: Any = 1.0, *, lower_tail: bool = True, log_p: bool = False) -> Any:
    """Return the uniform quantile for `p`, as R's ``qunif`` does.

    Examples
    --------
    >>> r_print(qunif(0.95, 0, 5))
    [1] 4.75
    """
    return Distribution("uniform", loc=min, scale=np.subtract(max, min)).quantile(p, lower_tail, log_p)


def dbinom(x: Any, size: Any, prob: Any, *, log: bool = False) -> Any:
    """Return the binomial probability of `x`, as R's ``dbinom`` does.

    Examples
    --------
    >>> r_print(dbinom(2, 10, 0.3))
    [1] 0.2334744
    """
    return Distribution("binom", n=size, p=prob).density(x, log)


def pbinom(q: Any, size: Any, prob: Any, *, lower_tail: bool = True, log_p: bool = False) -> Any:
    """Return the binomial distribution function at `q`, as R's ``pbinom`` does.

    Examples
    --------
    >>> r_print(pbinom(2, 10, 0.3))
    [1] 0.3827828
    """
    return Distribution("binom", n=size, p=prob).probability(q, lower_tail, log_p)


def qbinom(p: Any, size: Any, prob: Any, *, lower_tail: bool = True, log_p: bool = False) -> Any:
    """Return the binomial quantile for `p`, as R's ``qbinom`` does.

    Examples
    --------
    >>> r_print(qbinom(0.95, 10, 0.3))
    [1] 5
    """
    return Distribution("binom", n=size, p=prob).quantile(p, lower_tail, log_p)


def dpois(x: Any, lambda_: Any, *, log: bool = False) -> Any:
    """Return the Poisson probability of `x`, as R's ``dpois`` does.

    Examples
    --------
    >>> r_print(dpois(2, 4))
    [1] 0.1465251
    """
    return Distribution("poisson", mu=lambda_).density(x, log)


def ppois(q: Any, lambda_: Any, *, lower_tail: bool = True, log_p: bool = False) -> Any:
    """Return the Poisson distribution function at `q`, as R's ``ppois`` does.

    Examples
    --------
    >>> r_print(ppois(2, 4))
    [1] 0.2381033
    """
    return Distribution("poisson", mu=lambda_).probability(q, lower_tail, log_p)


def qpois(p: Any, lambda_: Any, *, lower_tail: bool = True, log_p: bool = False) -> Any:
    """Return the Poisson quantile for `p`, as R's ``qpois`` does.

    Examples
    --------
    >>> r_print(qpois(0.95, 4))
    [1] 8
    """
    return Distribution("poisson", mu=lambda_).quantile(p, lower_tail, log_p)
