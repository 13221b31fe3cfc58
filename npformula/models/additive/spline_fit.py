"""A fitted smoothing spline."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, choose, whole_number
from npformula.core.arrays import Floats, row_blocks
from npformula.core.splines.basis import SplineRows
from npformula.core.splines.pooling import PooledSpline
from npformula.fits.call import Call
from npformula.fits.smoother import INTERVALS
from npformula.formulas.frame import ModelFrame
from npformula.models.smoothers.base import Derivative, SmootherModel
from npformula.models.smoothers.coordinates import Curve
from npformula.models.smoothers.pairs import PairCall, is_bare, named_columns
from npformula.printing.numbers import format_number
from npformula.rbase.columns import read_numbers
from npformula.rbase.containers import Array, RList, Table, Vector

_LARGEST_ROOT = 1000  # up to this many coefficients, simultaneous bands are measured on them, not on the rows
_FARTHEST = 1e100  # in ranges of the data; the squares of larger numbers overflow


@dataclass(frozen=True)
class Criterion:
    """Leave-one-out cross-validation if `cv`, generalised if it is False, and none if it is None."""

    cv: bool | None
    df_offset: float
    penalty: float

    def score(self, spline: PooledSpline, least_spare: float = -math.inf) -> float:
        if self.cv is None:
            return math.nan
        return spline.cv() if self.cv else spline.gcv(self.df_offset, self.penalty, least_spare)


@dataclass(frozen=True, repr=False, eq=False)
class SplineCurve(RList):
    """The B-splines' `knot` sequence on [0, 1], their number `nk`, the scaling of x, and their coefficients."""

    knot: Array
    nk: int
    min: float
    range: float
    coef: Array


class SplineFit(SmootherModel):
    """What `smooth_spline` returns.

    Has R's `df`, `spar`, `lambda_`, `ratio`, `cv_crit`, `pen_crit`, `crit`, `tol`, `n` and `fit`; and at the distinct
    points `x`, the smooth `y`, the mean responses `yin`, their weights `w` and their leverages `lev`.
    """

    def __init__(
        self,
        call: Call,
        frame: ModelFrame,
        y: Floats,
        weights: Floats,
        spline: PooledSpline,
        criterion: Criterion,
        spar: float,
        steps: int,
    ) -> None:
        super().__init__(call, frame)
        factor, ties = spline.factor, spline.pooled.ties
        self._y, self._weights, self._ties, self._spline = y, weights, ties, spline
        self._system, self._factor, self._criterion, self._steps = factor.system, factor, criterion, steps
        self._coefficients = spline.coefficients()
        self._smooth = self._system.rows.times(self._coefficients)
        self.spar, self.lambda_, self.ratio = spar, factor.lambda_, self._system.ratio
        self.df = math.nan if criterion.cv is None else factor.df
        self.n, self.tol, self._extent = len(y), ties.tolerance, ties.x[-1] - ties.x[0]
        self.x, self.y, self.yin, self.w = (
            Array(values.copy()) for values in (ties.x, self._smooth, spline.pooled.means, self._system.weights)
        )

    @property
    def lev(self) -> Array:
        return Array(self._system.weights * self._unit_leverages)

    @property
    def pen_crit(self) -> float:
        """The weighted sum of the squared residuals of the mean responses."""
        return self._spline.squares

    @property
    def crit(self) -> float:
        """The criterion of the search, which for ``cv=True`` leaves out tied points together."""
        if target := self.call.arguments.get("df") if self.tuning is None else None:
            return 3 + (self.df - target) ** 2
        return self._criterion.score(self._spline)

    @property
    def cv_crit(self) -> float:
        """The generalised or the leave-one-out cross-validation score."""
        if not self._criterion.cv:
            return self._criterion.score(self._spline)
        return self.deleted_score()

    @property
    def fit(self) -> SplineCurve:
        basis, x = self._system.basis, self._ties.x
        knots = Array(np.pad(basis.knots, 3, mode="edge"))
        return SplineCurve(knots, basis.size, float(x[0]), float(self._extent), self.coef())

    def coef(self) -> Array:  # type: ignore[override]
        """Return the coefficients of the B-splines."""
        return Array(self._coefficients.copy())

    def observed(self) -> Floats:
        return self._y

    def response_at(self, frame: ModelFrame) -> Floats:
        return self._smooth[self._ties.groups] if frame is self.frame else self.values_at(self.points_of(frame))

    def values_at(self, points: Floats, deriv: int = 0) -> Floats:
        return self._per_unit(self._where_finite(lambda rows: rows.times(self._coefficients), points, deriv), deriv)

    def weight_rows(self, points: Floats, deriv: int = 0) -> Floats:
        def compute(rows: SplineRows) -> Floats:
            shares = np.array([self._system.rows.times(column) for column in self._factor.solve(rows.dense().T).T])
            return shares[:, self._ties.groups] * self._weights

        return self._per_unit(self._where_finite(compute, points, deriv, (self.n,)), deriv)

    def variance_factors(self, points: Floats, deriv: int = 0) -> Floats:
        return self._per_unit(self._scaled_variances(points, deriv), 2 * deriv)

    def errors_at(self, points: Floats, deriv: int = 0) -> Floats:
        return self._per_unit(self.sigma() * np.sqrt(self._scaled_variances(points, deriv)), deriv)

    def tube_blocks(self, points: Floats) -> Iterator[Floats]:
        size = self._system.basis.size
        if size > min(self.n / 10, _LARGEST_ROOT):
            return super().tube_blocks(points)
        return iter([self._where_finite(lambda rows: rows.dense() @ self._factor.covariance_root, points, 0, (size,))])

    def derivative(self, deriv: Any) -> SmootherModel:
        order = whole_number("deriv", deriv, 0, 3)
        return SplineDerivative(self, order) if order else self

    @cached_property
    def leverages(self) -> Floats:
        return self._weights * self._unit_leverages[self._ties.groups]

    @cached_property
    def squared_trace(self) -> float:
        return self._system.trace_with(self._factor.covariance)

    def edf(self) -> float:
        """Return the effective degrees of freedom, the trace of the smoother matrix."""
        return self._factor.df

    def predict(
        self,
        newdata: Any = None,
        deriv: int = 0,
        *,
        x: Any = None,
        se_fit: bool = False,
        interval: str = "none",
        level: float = 0.95,
    ) -> Any:
        """Return the spline, which is straight beyond the data, or its derivative of order `deriv`, from 0 to 3.

        For a frame the result is a value for each row, with `se_fit`, `interval` and `level` as for the other
        smoothers. For a vector `x` it is R's list of `x` and `y`; a fit to vectors gives that list for its own points.
        """
        newdata, curve = newdata if x is None else x, self.derivative(deriv)
        if se_fit or interval != "none":
            if deriv and choose("interval", interval, INTERVALS) == "prediction":
                raise ArgumentError("a derivative has no prediction interval")
            return SmootherModel.predict(
                curve, named_columns(self.frame, newdata), se_fit=se_fit, interval=interval, level=level
            )
        if newdata is None and isinstance(self.call, PairCall):
            newdata = self._ties.x
        frame = self.frame.at(named_columns(self.frame, newdata))
        values = curve.response_at(frame)
        if is_bare(self.frame, newdata):
            return Curve(Array(read_numbers(newdata, "x").ravel().copy()), Array(values))
        return frame.rows.vector(values)

    def smoother_weights(self, newdata: Any = None) -> Table:
        """Return the weights l(x): a row for each row or value of `newdata`, and a column for each row of the fit."""
        return super().smoother_weights(named_columns(self.frame, newdata))

    def residuals(self, type: str = "working") -> Vector:
        """Return the residuals, which for ``"deviance"`` and ``"pearson"`` are times the roots of the weights."""
        is_weighted = choose("type", type, ["working", "response", "deviance", "pearson"]) in ("deviance", "pearson")
        residuals = self._y - self.response_at(self.frame)
        return self.frame.rows.vector(residuals * np.sqrt(self._weights) if is_weighted else residuals)

    def heading(self, digits: int) -> list[str]:
        spar, lambda_ = (format_number(value, digits) for value in (self.spar, self.lambda_))
        chosen = "" if self.tuning is None else f", chosen by {self.tuning.criterion}"
        method = f"Cubic smoothing spline on {len(self._system.basis.knots)} knots"
        return [f"\nCall:\n{self.call}\n", method, f"spar: {spar}, lambda: {lambda_}{chosen}"]

    def glance_values(self) -> dict[str, float]:
        names = ("df", "lambda_", "cv_crit", "pen_crit", "crit", "spar")
        return {name.rstrip("_").replace("_", "."): getattr(self, name) for name in names} | {"nobs": self.nobs()}

    def r_text(self, digits: int | None = None) -> str:
        spar, lambda_, df, squares, score = (
            format_number(value, digits) for value in (self.spar, self.lambda_, self.df, self.pen_crit, self.cv_crit)
        )
        steps = f" ({self._steps} iterations)" if self._steps else ""
        lines = [
            f"Call:\n{self.call}\n",
            f"Smoothing Parameter  spar= {spar}  lambda= {lambda_}{steps}",
            f"Equivalent Degrees of Freedom (Df): {df}",
            f"Penalized Criterion ({'RSS' if self.frame.weights is None else 'weighted RSS'}): {squares}",
        ]
        if self._criterion.cv is not None:
            lines.append(f"{'PRESS(l.o.o. CV)' if self._criterion.cv else 'GCV'}: {score}")
        return "\n".join(lines)

    @cached_property
    def _unit_leverages(self) -> Floats:
        return self._system.rows.quadratic(self._factor.inverse)

    def _scaled_variances(self, points: Floats, deriv: int) -> Floats:
        """Return the variance factors with x on [0, 1], where they cannot overflow."""
        scale = 1.0 if self.frame.weights is None else self._weights.sum() / self.frame.weights.sum()
        factors = self._where_finite(lambda rows: rows.quadratic(self._factor.covariance), points, deriv)
        return scale * np.maximum(factors, 0)

    def _per_unit(self, values: Floats, power: int) -> Floats:
        """Divide by a power of the range of x, which may itself be too small or too large to hold."""
        with np.errstate(over="ignore"):
            for _ in range(power):
                values = values / self._extent
        return values

    def _where_finite(
        self, compute: Callable[[SplineRows], Floats], points: Floats, deriv: int = 0, shape: tuple[int, ...] = ()
    ) -> Floats:
        finite = np.abs(points[:, 0] - self._ties.x[0]) < _FARTHEST * self._extent
        values = np.full((len(points), *shape), np.nan)
        for rows in row_blocks(len(points), 2):
            if len(x := points[rows, 0][finite[rows]]):
                values[rows][finite[rows]] = compute(self._system.basis.at(self._ties.scaled(x), deriv))
        return values


class SplineDerivative(Derivative):
    """A derivative of a spline, which is a linear smoother too. Its errors have the spline's scale."""

    def __init__(self, spline: SplineFit, order: int) -> None:
        super().__init__(spline)
        self._spline, self._order = spline, order

    def response_at(self, frame: ModelFrame) -> Floats:
        return self.values_at(self.points_of(frame))

    def values_at(self, points: Floats) -> Floats:
        return self._spline.values_at(points, self._order)

    def weight_rows(self, points: Floats) -> Floats:
        return self._spline.weight_rows(points, self._order)

    def variance_factors(self, points: Floats) -> Floats:
        return self._spline.variance_factors(points, self._order)

    def errors_at(self, points: Floats) -> Floats:
        return self._spline.errors_at(points, self._order)
