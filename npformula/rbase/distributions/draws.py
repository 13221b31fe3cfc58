"""Draws from the named distributions, equal to R's after the same seed."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import scipy

from npformula.conditions import ArgumentError, flag, positive_number, warn, whole_number
from npformula.core import variates
from npformula.core.arrays import Booleans, Floats
from npformula.rbase.columns import read_numbers
from npformula.rbase.containers import Array, Table, Vector
from npformula.rbase.datasets import row_names
from npformula.rbase.distributions.evaluation import gamma_scale
from npformula.rbase.random import parameter, rnorm, shifted_draws, stream

_LARGEST_INTEGER = 2**31 - 1


def rbinom(n: int, size: Any, prob: Any) -> Array:
    """Draw `n` counts of successes in `size` trials, as R's ``rbinom`` does. The parameters may be vectors.

    Examples
    --------
    >>> set_seed(1)
    >>> rbinom(5, 10, 0.5)
    [1] 4 4 5 7 4
    """
    trials, chance = _not_negative("size", size, n), parameter("prob", prob, n)
    if ((chance < 0) | (chance > 1)).any():
        raise ArgumentError("'prob' must lie between 0 and 1")
    if ((trials > np.floor(trials)) | (trials >= _LARGEST_INTEGER)).any():
        raise ArgumentError(f"'size' must be a whole number below {_LARGEST_INTEGER}")
    return _counts(_draws(variates.BINOMIAL, n, trials, chance))


def rpois(n: int, lambda_: Any) -> Array:
    """Draw `n` Poisson counts with mean `lambda_`, which may be a vector, as R's ``rpois`` does.

    Examples
    --------
    >>> set_seed(1)
    >>> rpois(5, 4)
    [1] 3 3 4 7 2
    """
    return _counts(_draws(variates.POISSON, n, _not_negative("lambda_", lambda_, n)))


def rexp(n: int, rate: Any = 1.0) -> Array:
    """Draw `n` exponential numbers with mean ``1 / rate``, as R's ``rexp`` does.

    Examples
    --------
    >>> set_seed(1)
    >>> rexp(3)
    [1] 0.7551818 1.1816428 0.1457067
    """
    rates = _positive("rate", rate, n)
    draws = _draws(variates.EXPONENTIAL, n, rates, varies=rates < np.inf)
    return Array(np.divide(draws, rates, out=draws))


def rgamma(n: int, shape: Any, rate: Any = None, *, scale: Any = None) -> Array:
    """Draw `n` gamma numbers, as R's ``rgamma`` does. Give `rate` or its reciprocal `scale`; by default they are 1.

    Examples
    --------
    >>> set_seed(1)
    >>> rgamma(3, 2)
    [1] 0.830865 3.570756 3.463170
    """
    scales = _not_negative("scale" if rate is None else "rate", gamma_scale(rate, scale), n)
    draws = _draws(variates.GAMMA, n, _not_negative("shape", shape, n), scales, varies=scales > 0)
    return Array(np.multiply(draws, scales, out=draws))


def rchisq(n: int, df: Any, ncp: Any = 0.0) -> Array:
    """Draw `n` chi-squared numbers with non-centrality `ncp`, as R's ``rchisq`` does.

    Examples
    --------
    >>> set_seed(1)
    >>> rchisq(3, 4)
    [1] 1.661730 7.141513 6.926341
    """
    if np.ndim(ncp) == 0 and ncp == 0:
        return rgamma(n, _not_negative("df", df, n) / 2, scale=2)
    return Array(_draws(variates.NONCENTRAL_CHI_SQUARE, n, _not_negative("df", df, n), _not_negative("ncp", ncp, n)))


def rt(n: int, df: Any, ncp: Any = None) -> Array:
    """Draw `n` numbers from Student's t, with non-centrality `ncp` if it is given, as R's ``rt`` does.

    Examples
    --------
    >>> set_seed(1)
    >>> rt(3, 5)
    [1] -0.6576941 -0.5973472  0.5189325
    """
    degrees = _positive("df", df, n)
    if ncp is None:
        return Array(_draws(variates.STUDENT, n, degrees))
    return Array(rnorm(n, ncp) / np.sqrt(rchisq(n, degrees) / degrees))


def rf(n: int, df1: Any, df2: Any) -> Array:
    """Draw `n` numbers from the F distribution, as R's ``rf`` does.

    Examples
    --------
    >>> set_seed(1)
    >>> rf(3, 4, 9)
    [1] 0.2632396 1.5992837 1.5575056
    """
    both = _positive("df1", df1, n), _positive("df2", df2, n)
    halves = np.column_stack([np.broadcast_to(df, int(n)) for df in both]).ravel() / 2
    finite = halves != np.inf
    mean_squares = np.where(finite, _draws(variates.GAMMA, len(halves), halves, varies=finite) / halves, 1.0)
    with np.errstate(divide="ignore", invalid="ignore"):
        return Array(mean_squares[::2] / mean_squares[1::2])


def rlogis(n: int, location: Any = 0.0, scale: Any = 1.0) -> Array:
    """Draw `n` logistic numbers, as R's ``rlogis`` does.

    Examples
    --------
    >>> set_seed(1)
    >>> rlogis(3)
    [1] -1.0175307 -0.5231160  0.2935024
    """

    def standard(count: int) -> Floats:
        uniforms = stream.uniforms(count)
        return np.log(uniforms / (1 - uniforms))

    return shifted_draws(standard, n, parameter("location", location, n), _not_negative("scale", scale, n))


def mvrnorm(n: int, mu: Any, Sigma: Any, *, tol: float = 1e-6, empirical: bool = False) -> Array | Table | Vector:
    """Draw `n` rows from a multivariate normal distribution, as MASS's ``mvrnorm`` does; one row comes as a vector.

    Parameters
    ----------
    mu, Sigma : the means and the covariance matrix. The labels of a dict, Series or frame name the columns.
    tol : how far below zero an eigenvalue may be, relative to the largest.
    empirical : whether the sample itself is to have exactly these means and covariances.

    Examples
    --------
    >>> set_seed(1)
    >>> mvrnorm(2, {"a": 1, "b": 2}, [[10, 3], [3, 2]])
              a        b
    1 2.7068419 3.449777
    2 0.9266519 0.293977
    """
    n, mu = whole_number("n", n), pd.Series(mu) if isinstance(mu, dict) else mu
    means, covariance = read_numbers(mu, "mu").ravel(), np.atleast_2d(read_numbers(Sigma, "Sigma"))
    width = len(means)
    if not width or covariance.shape != (width, width):
        raise ArgumentError(f"'Sigma' must be {width} by {width}, to match 'mu'")
    size = np.abs(covariance).max()
    if not np.isfinite(size) or np.abs(covariance - covariance.T).max() > 1e-8 * size:
        raise ArgumentError("'Sigma' must be finite and symmetric")
    # This driver, and the order, give the eigenvectors the signs that they have in R.
    variances, axes = (part[..., ::-1] for part in scipy.linalg.eigh(covariance, driver="evr"))
    if variances[-1] < -positive_number("tol", tol) * abs(variances[0]):
        raise ArgumentError("'Sigma' is not positive definite")
    if flag("empirical", empirical) and n <= width:
        raise ArgumentError(f"empirical=True needs more than {width} rows")
    white = stream.normals(n * width).reshape(width, n).T
    if empirical:
        white = scipy.linalg.svd(white - white.mean(axis=0), full_matrices=False)[0] * (n - 1) ** 0.5
    rows = means + white @ (axes * np.sqrt(np.maximum(variances, 0))).T
    names = mu.index if isinstance(mu, pd.Series) else Sigma.index if isinstance(Sigma, pd.DataFrame) else None
    if names is None:
        return Array(rows[0] if n == 1 else rows)
    return Vector(rows[0], index=names) if n == 1 else Table(rows, index=row_names(n), columns=names)


def _not_negative(name: str, value: Any, n: int) -> Floats:
    values = parameter(name, value, n)
    if ((values < 0) | np.isinf(values)).any():
        raise ArgumentError(f"'{name}' must be finite and not negative")
    return values


def _positive(name: str, value: Any, n: int) -> Floats:
    values = parameter(name, value, n)
    if (values <= 0).any():
        raise ArgumentError(f"'{name}' must be positive")
    return values


def _draws(
    law: variates.Law, n: int, first: Floats, second: Floats | float = 0.0, *, varies: Booleans | bool = True
) -> Floats:
    """As in R, an element whose parameter is missing, or that cannot vary, uses none of the stream."""
    missing = np.isnan(first + second)
    drawn = varies & ~missing
    first, second = np.broadcast_to(first, int(n)), np.broadcast_to(second, int(n))
    if drawn.all():
        return variates.draw_variates(stream, law, first, second)
    if missing.any():
        warn("NAs produced, where a parameter is missing")
    draws, drawn = np.where(np.broadcast_to(missing, int(n)), np.nan, 0.0), np.broadcast_to(drawn, int(n))
    draws[drawn] = variates.draw_variates(stream, law, first[drawn], second[drawn])
    return draws


def _counts(draws: Floats) -> Array:
    return Array(draws.astype(np.int64) if draws.max(initial=0) <= _LARGEST_INTEGER else draws)
