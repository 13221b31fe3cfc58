"""The normal distribution and the sampling distributions that come from it."""

from __future__ import annotations

from typing import Any

import numpy as np

from npformula.rbase.distributions.evaluation import Distribution


def dnorm(x: Any, mean: Any = 0.0, sd: Any = 1.0, *, log: bool = False) -> Any:
    """Return the normal density at `x`, as R's ``dnorm`` does.

    Examples
    --------
    >>> r_print(dnorm(2))
    [1] 0.05399097
    """
    return Distribution("norm", loc=mean, scale=sd).density(x, log)


def pnorm(q: Any, mean: Any = 0.0, sd: Any = 1.0, *, lower_tail: bool = True, log_p: bool = False) -> Any:
    """Return the normal distribution function at `q`, as R's ``pnorm`` does.

    Examples
    --------
    >>> r_print(pnorm(2))
    [1] 0.9772499
    """
    return Distribution("norm", loc=mean, scale=sd).probability(q, lower_tail, log_p)


def qnorm(p: Any, mean: Any = 0.0, sd: Any = 1.0, *, lower_tail: bool = True, log_p: bool = False) -> Any:
    """Return the normal quantile for `p`, as R's ``qnorm`` does.

    Examples
    --------
    >>> r_print(qnorm(0.95))
    [1] 1.644854
    """
    return Distribution("norm", loc=mean, scale=sd).quantile(p, lower_tail, log_p)


def dt(x: Any, df: Any, ncp: Any = None, *, log: bool = False) -> Any:
    """Return Student's t density at `x`, as R's ``dt`` does.

    Examples
    --------
    >>> r_print(dt(2, 5))
    [1] 0.06509031
    """
    return _student(df, ncp).density(x, log)


def pt(q: Any, df: Any, ncp: Any = None, *, lower_tail: bool = True, log_p: bool = False) -> Any:
    """Return Student's t distribution function at `q`, as R's ``pt`` does.

    Examples
    --------
    >>> r_print(pt(2, 5))
    [1] 0.9490303
    """
    return _student(df, ncp).probability(q, lower_tail, log_p)


def qt(p: Any, df: Any, ncp: Any = None, *, lower_tail: bool = True, log_p: bool = False) -> Any:
    """Return Student's t quantile for `p`, as R's ``qt`` does.

    Examples
    --------
    >>> r_print(qt(0.95, 5))
    [1] 2.015048
    """
    return _student(df, ncp).quantile(p, lower_tail, log_p)


def dchisq(x: Any, df: Any, ncp: Any = None, *, log: bool = False) -> Any:
    """Return the chi-squared density at `x`, as R's ``dchisq`` does.

    Examples
    --------
    >>> r_print(dchisq(2, 3))
    [1] 0.2075537
    """
    return _chi_square(df, ncp).density(x, log)


def pchisq(q: Any, df: Any, ncp: Any = None, *, lower_tail: bool = True, log_p: bool = False) -> Any:
    """Return the chi-squared distribution function at `q`, as R's ``pchisq`` does.

    Examples
    --------
    >>> r_print(pchisq(2, 3))
    [1] 0.4275933
    """
    return _chi_square(df, ncp).probability(q, lower_tail, log_p)


def qchisq(p: Any, df: Any, ncp: Any = None, *, lower_tail: bool = True, log_p: bool = False) -> Any:
    """Return the chi-squared quantile for `p`, as R's ``qchisq`` does.

    Examples
    --------
    >>> r_print(qchisq(0.95, 3))
    [1] 7.814728
    """
    return _chi_square(df, ncp).quantile(p, lower_tail, log_p)


def df(x: Any, df1: Any, df2: Any, ncp: Any = None, *, log: bool = False) -> Any:
    """Return the F density at `x`, as R's ``df`` does.

    Examples
    --------
    >>> r_print(df(2, 3, 20))
    [1] 0.148772
    """
    return _fisher(df1, df2, ncp).density(x, log)


def pf(q: Any, df1: Any, df2: Any, ncp: Any = None, *, lower_tail: bool = True, log_p: bool = False) -> Any:
    """Return the F distribution function at `q`, as R's ``pf`` does.

    Examples
    --------
    >>> r_print(pf(2, 3, 20))
    [1] 0.8535612
    """
    return _fisher(df1, df2, ncp).probability(q, lower_tail, log_p)


def qf(p: Any, df1: Any, df2: Any, ncp: Any = None, *, lower_tail: bool = True, log_p: bool = False) -> Any:
    """Return the F quantile for `p`, as R's ``qf`` does.

    Examples
    --------
    >>> r_print(qf(0.95, 3, 20))
    [1] 3.098391
    """
    return _fisher(df1, df2, ncp).quantile(p, lower_tail, log_p)


def _student(df: Any, ncp: Any) -> Distribution:
    return Distribution("t", df=df) if ncp is None else Distribution("nct", df=df, nc=ncp)


def _chi_square(df: Any, ncp: Any) -> Distribution:
    return Distribution("chi2", df=df) if ncp is None else Distribution("ncx2", df=df, nc=ncp)


def _fisher(df1: Any, df2: Any, ncp: Any) -> Distribution:
    if np.all(np.equal(df2, np.inf)):
        central = {"df": df1, "scale": np.divide(1, df1)}
        return Distribution("chi2", **central) if ncp is None else Distribution("ncx2", nc=ncp, **central)
    return Distribution("f", dfn=df1, dfd=df2) if ncp is None else Distribution("ncf", dfn=df1, dfd=df2, nc=ncp)
