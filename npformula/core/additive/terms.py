"""The smoothers of an additive model. Each gives only what it adds to its own polynomial, which is fitted elsewhere.

Points are (d, m) throughout. A term holds what depends on its predictors; `weighted` adds what depends on the weights.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from npformula.conditions import ArgumentError, DataError
from npformula.core.arrays import Floats, Integers, row_blocks
from npformula.core.least_squares import column_basis
from npformula.core.loess.polynomial import LocalModel
from npformula.core.loess.selection import halve_by_selection
from npformula.core.loess.surface import InterpolatedSurface, interpolated_surface
from npformula.core.loess.units import Units
from npformula.core.splines.basis import SplineBasis, default_knot_count, spaced_knots
from npformula.core.splines.pooling import Ties
from npformula.core.splines.search import spar_for_df
from npformula.core.splines.system import SplineSystem


class Term:
    """The distinct `points` of a term in its own `units`, and the one that each row has."""

    def __init__(self, label: str, x: Floats, degree: int, ties: Ties | None) -> None:
        if (len(ties.x) if ties else x.shape[1]) < 4:
            raise DataError(f"in {label}: a smooth term needs at least 4 distinct values; use a factor or a line")
        if not np.ptp(x, axis=1).all():
            raise DataError(f"in {label}: one of the variables is constant")
        self.label, self.units = label, Units.of(x, np.ones(len(x)))
        self.groups: Integers = np.arange(x.shape[1]) if ties is None else ties.groups
        self.points = self.units.convert(x if ties is None else ties.x[None])
        self._polynomial = LocalModel(1.0, degree, len(x), len(x))
        self._middle = self.points.mean(axis=1, keepdims=True)

    def polynomial(self, points: Floats) -> Floats:
        """Return the (m, terms) columns of the polynomial."""
        return self._polynomial.columns(points - self._middle).T

    def totals(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.groups, values), dtype=float)

    def weighted(self, weights: Floats, last: Smoother | None) -> Smoother:
        """Return the smoother under `weights`; `last` is the one under the weights before."""
        raise NotImplementedError


class Smoother:
    """A subclass supplies `trace`, and the three methods that concern the whole smooth."""

    trace: float

    def __init__(self, term: Term, weights: Floats) -> None:
        self.term, self.weights, self.totals = term, weights, term.totals(weights)
        columns = term.polynomial(term.points)
        self._basis = column_basis(columns, self.totals)
        self._white = self._basis.whiten(columns)

    @property
    def df(self) -> float:
        """The degrees of freedom beyond the polynomial's."""
        return self.trace - self._basis.rank

    def curve(self, partial: Floats) -> Curve:
        """Smooth the partial residuals of the rows."""
        parameters, values = self.fit(self.term.totals(self.weights * partial))
        trend = (self.totals * values) @ self._white
        return Curve(self, parameters, trend, (values - self._white @ trend).take(self.term.groups))

    def trend_columns(self, points: Floats) -> Floats:
        return self._basis.whiten(self.term.polynomial(points))

    def fit(self, sums: Floats) -> tuple[object, Floats]:
        """Return what defines the smooth of the weighted sums at the distinct points, and its values there."""
        raise NotImplementedError

    def values(self, parameters: object, points: Floats) -> Floats:
        raise NotImplementedError

    def own_shares(self, points: Floats) -> Floats:
        """Return the leverage that a row of unit weight has at each point."""
        raise NotImplementedError


@dataclass(frozen=True)
class Curve:
    """A smooth less its polynomial trend; `fitted` holds its values on the rows."""

    smoother: Smoother
    parameters: object
    trend: Floats
    fitted: Floats

    def at(self, x: Floats) -> Floats:
        smoother = self.smoother
        return self._by_blocks(
            x, lambda points: smoother.values(self.parameters, points) - smoother.trend_columns(points) @ self.trend
        )

    def variance_factors(self, x: Floats) -> Floats:
        """Return Hastie's (1992) approximate variance over the dispersion: the leverage less the polynomial's."""
        smoother = self.smoother
        return self._by_blocks(
            x, lambda points: smoother.own_shares(points) - np.square(smoother.trend_columns(points)).sum(axis=1)
        )

    def _by_blocks(self, x: Floats, compute: Callable[[Floats], Floats]) -> Floats:
        units = self.smoother.term.units
        return np.concatenate([compute(units.convert(x[:, rows])) for rows in row_blocks(x.shape[1], 1)])


class SplineTerm(Term):
    """A smoothing spline with `df` degrees of freedom beyond a constant, or else with `spar`."""

    def __init__(self, label: str, x: Floats, df: float | None, spar: float | None) -> None:
        super().__init__(label, x, 1, Ties.of(x[0], 1e-9 * float(np.ptp(x)) or 1.0))
        self.df, self.spar, places = df, spar, self.scaled(self.points)
        self.rows = SplineBasis(spaced_knots(places, default_knot_count(len(places)))).at(places)

    def scaled(self, points: Floats) -> Floats:
        low, high = self.points[0, [0, -1]]
        return (points[0] - low) / (high - low)

    def weighted(self, weights: Floats, last: Smoother | None) -> SplineSmoother:
        return SplineSmoother(self, weights, last.spar if isinstance(last, SplineSmoother) else 0.9)


class SplineSmoother(Smoother):
    term: SplineTerm

    def __init__(self, term: SplineTerm, weights: Floats, start: float) -> None:
        super().__init__(term, weights)
        if np.count_nonzero(self.totals) < 3:
            raise DataError(f"in {term.label}: too few distinct values have any weight")
        system = SplineSystem(term.rows, self.totals)
        if term.df is None:
            assert term.spar is not None
            self.spar, self._factor = term.spar, system.factor(system.lambda_of(term.spar))
        else:
            self.spar, self._factor, _ = spar_for_df(system, term.df + 1, start=start)
        self.trace = self._factor.checked(term.label).df

    def fit(self, sums: Floats) -> tuple[Floats, Floats]:
        coefficients = self._factor.solve(self.term.rows.project(sums))
        return coefficients, self.term.rows.times(coefficients)

    def values(self, parameters: object, points: Floats) -> Floats:
        return self.term.rows.basis.at(self.term.scaled(points)).times(np.asarray(parameters))

    def own_shares(self, points: Floats) -> Floats:
        return self.term.rows.basis.at(self.term.scaled(points)).quadratic(self._factor.inverse)


class LocalTerm(Term):
    """A loess on unscaled predictors. As in R, tied values of a single predictor count once towards the span."""

    def __init__(self, label: str, x: Floats, span: float, degree: int) -> None:
        super().__init__(label, x, degree, Ties.of(x[0], 1e-15 * float(np.ptp(x)) or 1.0) if len(x) == 1 else None)
        self.span, model, count = span, LocalModel(span, degree, len(x), len(x)), self.points.shape[1]
        if not model.neighbours(count):
            raise ArgumentError(f"in {label}: span {span:g} is too small for {count} distinct points")
        has_ties = len(x) > 1 and not np.diff(np.sort(x, axis=1)).all()
        halve = halve_by_selection if has_ties else None
        self.surface = interpolated_surface(model, self.points, np.zeros(count), None, halve=halve)

    def weighted(self, weights: Floats, last: Smoother | None) -> LocalSmoother:
        return LocalSmoother(self, weights)


class LocalSmoother(Smoother):
    term: LocalTerm

    def __init__(self, term: LocalTerm, weights: Floats) -> None:
        super().__init__(term, weights)
        self.surface = term.surface.refit(np.zeros(len(self.totals)), self.totals)
        if self.surface.fits.empty.any():
            raise ArgumentError(f"in {term.label}: span {term.span:g} is too small, leaving neighbourhoods empty")
        self._divisors = np.where(self.totals > 0, self.totals, 1.0)

    @cached_property
    def trace(self) -> float:  # type: ignore[override]
        return float(self.surface.leverages().sum())

    def fit(self, sums: Floats) -> tuple[InterpolatedSurface, Floats]:
        surface = self.surface.refit(sums / self._divisors, self.totals)
        return surface, surface.fitted

    def values(self, parameters: object, points: Floats) -> Floats:
        assert isinstance(parameters, InterpolatedSurface)
        return parameters.at(points)

    def own_shares(self, points: Floats) -> Floats:
        return self.surface.own_shares(points)
