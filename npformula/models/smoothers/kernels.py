"""Kernel regression: local means, Nadaraya-Watson and local polynomials."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterator
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, DataError, choose, listing, positive_number, whole_number
from npformula.core.arrays import Floats
from npformula.core.smoothing.polynomial import LocalPolynomial, Observations
from npformula.core.smoothing.problem import KERNELS
from npformula.fits.call import Call, model_function
from npformula.formulas.frame import ModelFrame
from npformula.models.smoothers.bandwidths import search_bandwidths
from npformula.models.smoothers.base import Derivative, SmootherModel
from npformula.models.smoothers.fit import LocalFit, Sites, where_finite
from npformula.printing.numbers import format_number
from npformula.rbase.containers import Table, Vector

_MOST_COEFFICIENTS = 300
_CLUMPED_ROWS = 5000
_METHODS = ("Nadaraya-Watson regression", "Local linear regression", "Local quadratic regression")


@model_function("local_mean")
def local_mean(
    call: Call, *, bandwidth: Any = None, subset: Any = None, weights: Any = None, na_action: str = "omit"
) -> KernelFit:
    """Estimate a regression by the mean of the responses in the window (x - h, x + h]; compare R's ``ksmooth``.

    Parameters
    ----------
    formula, data, subset, weights, na_action : as in `lm`; the predictors are numeric.
    bandwidth : h, or a list with one for each predictor. By default leave-one-out cross-validation chooses it.

    Examples
    --------
    >>> local_mean("dist ~ speed", data("cars"), bandwidth=2).predict({"speed": [10, 15]})
           1        2
    21.90000 41.33333
    """
    return KernelFit(call, bandwidth, "uniform", 0, "Local mean")


@model_function("nadaraya_watson")
def nadaraya_watson(
    call: Call,
    *,
    bandwidth: Any = None,
    kernel: str = "gaussian",
    subset: Any = None,
    weights: Any = None,
    na_action: str = "omit",
) -> KernelFit:
    """Estimate a regression by the mean of the responses under weights K((X - x) / h); compare R's ``ksmooth``.

    Parameters
    ----------
    formula, data, subset, weights, na_action : as in `lm`; the predictors are numeric.
    bandwidth : h, or a list with one for each predictor. By default leave-one-out cross-validation chooses it.
    kernel : ``"gaussian"``, the standard normal density, or one that ends at -1 and 1: ``"epanechnikov"``,
        ``"tricube"``, ``"uniform"``, ``"triangular"`` or ``"biweight"``.

    Examples
    --------
    >>> round(nadaraya_watson("accel ~ times", data("mcycle")).bandwidth, 3)
    0.914
    """
    return KernelFit(call, bandwidth, choose("kernel", kernel, KERNELS), 0)


@model_function("local_poly")
def local_poly(
    call: Call,
    *,
    bandwidth: Any = None,
    degree: int = 1,
    kernel: str = "gaussian",
    subset: Any = None,
    weights: Any = None,
    na_action: str = "omit",
) -> KernelFit:
    """Estimate a regression and its derivatives by a polynomial fitted around each point: R's ``locpoly``, unbinned.

    Parameters
    ----------
    formula, data, subset, weights, na_action : as in `lm`; the predictors are numeric.
    bandwidth, kernel : as in `nadaraya_watson`.
    degree : the polynomial's; with several predictors, its total degree. 0 gives Nadaraya-Watson.

    Examples
    --------
    >>> fit = local_poly("accel ~ times", data("mcycle"), bandwidth=3, degree=3)
    >>> fit.predict({"times": [15, 30]}, deriv=1)
            1         2
    -18.32592  10.82775
    """
    return KernelFit(call, bandwidth, choose("kernel", kernel, KERNELS), whole_number("degree", degree))


class KernelFit(LocalFit):
    """What `local_mean`, `nadaraya_watson` and `local_poly` return. Has `bandwidth`, `kernel` and `degree`."""

    estimator: LocalPolynomial

    def __init__(self, call: Call, bandwidth: Any, kernel: str, degree: int, method: str = "") -> None:
        sites = Sites.read(call)
        bandwidths = None if bandwidth is None else _read_bandwidths(bandwidth, sites)
        rows = Observations.merge(sites.x, sites.y, sites.weights, kernel)
        _check_degree(degree, rows.sample.x, sites.names)
        if bandwidths is None:
            bandwidths, self.tuning = search_bandwidths(sites, rows, kernel, degree)
        super().__init__(call, sites, LocalPolynomial(rows, kernel, bandwidths, degree), fixed=bandwidth is not None)
        self.kernel, self.degree, self.is_stepped = kernel, degree, kernel == "uniform"
        self.bandwidth = Vector(bandwidths, index=sites.names, copy=True) if len(bandwidths) > 1 else bandwidths.item()
        name = _METHODS[degree] if degree < len(_METHODS) else f"Local polynomial regression of degree {degree}"
        self.method = method or f"{name}, {kernel} kernel"
        lack = f"have too few distinct points for degree {degree}" if degree else "are empty"
        self.emptiness = f"their windows {lack}; a larger bandwidth would reach more"

    def setting(self, digits: int) -> str:
        values = [format_number(value, digits) for value in self.estimator.problem.bandwidths]
        if len(values) == 1:
            return f"Bandwidth: {values[0]}"
        return "Bandwidths: " + ", ".join(map(" ".join, zip(self.frame.terms.predictors, values, strict=True)))

    def predict(
        self, newdata: Any = None, *, se_fit: bool = False, interval: str = "none", level: float = 0.95, deriv: Any = 0
    ) -> Any:
        """Return the estimate at each row of `newdata`, or of the fit's own data.

        Parameters
        ----------
        se_fit : whether to return a list of `fit`, `se_fit`, `df` and `residual_scale`.
        interval : ``"confidence"`` covers the smoothed curve at each point, ``"simultaneous"`` covers it everywhere at
            once, and ``"prediction"`` covers a new response. None of them allows for the smoother's bias.
        level : the coverage.
        deriv : which derivative to estimate, up to the degree; with several predictors, a list of the order in each.
        """
        return SmootherModel.predict(self.derivative(deriv), newdata, se_fit=se_fit, interval=interval, level=level)

    def smoother_weights(self, newdata: Any = None, *, deriv: Any = 0) -> Table:
        """Return the weights l(x) of the estimate, or of a derivative: a row for each row of `newdata`."""
        curve = self.derivative(deriv)
        return super().smoother_weights(newdata) if curve is self else curve.smoother_weights(newdata)

    def tube_blocks(self, points: Floats) -> Iterator[Floats]:
        return _clumped_blocks(self.estimator, points, None) or super().tube_blocks(points)

    def derivative(self, deriv: Any) -> SmootherModel:
        """Return the smoother that estimates a derivative of this one's curve."""
        names = self.frame.terms.predictors
        order = tuple(whole_number("deriv", count) for count in np.ravel(deriv).tolist())
        if len(order) != len(names) and order != (0,):
            raise ArgumentError(f"'deriv' needs an order for each of the predictors {listing(names)}, not {deriv!r}")
        if sum(order) > self.degree:
            raise ArgumentError(f"'deriv' can be at most the fit's degree, {self.degree}, not {deriv!r}")
        return _KernelDerivative(self, order) if any(order) else self


class _KernelDerivative(Derivative):
    """A derivative of a local polynomial."""

    def __init__(self, fit: KernelFit, order: tuple[int, ...]) -> None:
        super().__init__(fit)
        self._fit, self._order = fit, order

    def response_at(self, frame: ModelFrame) -> Floats:
        points = self.points_of(frame)
        return self._fit.warn_of_gaps(self.values_at(points), points)

    def values_at(self, points: Floats) -> Floats:
        return where_finite(lambda finite: self._fit.estimator.values(finite, self._order), points)

    def variance_factors(self, points: Floats) -> Floats:
        return where_finite(lambda finite: self._fit.estimator.variances(finite, self._order), points)

    def weight_rows(self, points: Floats) -> Floats:
        estimator = self._fit.estimator
        rows = where_finite(lambda finite: estimator.weight_rows(finite, self._order), points, len(estimator.rows.y))
        return self._fit.all_columns(rows)

    def tube_blocks(self, points: Floats) -> Iterator[Floats]:
        return _clumped_blocks(self._fit.estimator, points, self._order) or super().tube_blocks(points)


def _clumped_blocks(
    estimator: LocalPolynomial, points: Floats, order: tuple[int, ...] | None
) -> Iterator[Floats] | None:
    """Measure a band's tube on clumps of rows, if there are many: its length hardly changes."""
    if points.shape[1] > 1 or len(estimator.rows.y) <= _CLUMPED_ROWS:
        return None
    clumped = estimator.coarsened
    deviations = clumped.rows.weights**-0.5
    blocks = np.array_split(points, min(len(points) * len(deviations) // 200_000 + 1, len(points)))
    return (clumped.weight_rows(block, order) * deviations for block in blocks)


def _read_bandwidths(bandwidth: Any, sites: Sites) -> Floats:
    names = sites.names
    if hasattr(bandwidth, "keys") and set(bandwidth.keys()) == set(names):
        bandwidth = [bandwidth[name] for name in names]
    values = [bandwidth] if isinstance(bandwidth, numbers.Real) else np.ravel(np.array(bandwidth, dtype=object))
    if len(values) not in (1, len(names)):
        raise ArgumentError(f"'bandwidth' must be one number, or one for each of {listing(names)}, not {len(values)}")
    bandwidths = np.resize([positive_number("bandwidth", value) for value in values], len(names))
    for name, column, width in zip(names, sites.x.T, bandwidths, strict=True):
        if width < max(1e-50 * np.ptp(column), 1e-300):
            raise ArgumentError(f"'bandwidth' {width} is too small to compute with, beside the range of '{name}'")
    return bandwidths


def _check_degree(degree: int, points: Floats, names: list[str]) -> None:
    coefficients, count = math.comb(degree + len(names), degree), points.shape[1]
    if coefficients > _MOST_COEFFICIENTS:
        raise ArgumentError(f"'degree' {degree} needs {coefficients:,} coefficients; the most is {_MOST_COEFFICIENTS}")
    if coefficients > count:
        raise DataError(
            f"'degree' {degree} needs {coefficients} distinct values of {listing(names)}, but there "
            + (f"are {count}" if count > 1 else "is only one")
        )
