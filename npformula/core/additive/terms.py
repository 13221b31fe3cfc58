"""The smoothers of an additive model. Each gives only what it adds to its own polynomial, which is fitted elsewhere.

Points are (d, m) throughout. A term holds what depends on its predictors; `weighted` adds what depends on the weights.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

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

    def __init__(self, label: str, x: Floats, ties: Ties | None) -> None:
        if (len(ties.x) if ties else x.shape[1]) < 4:
            raise DataError(f"in {label}: a smooth term needs at least 4 distinct values; use a factor or a line")
        if not np.ptp(x, axis=1).all():
            raise DataError(f"in {label}: one of the variables is constant")
        self.label, self.units = label, Units.of(x, np.ones(len(x)))
        self.groups: Integers = np.arange(x.shape[1]) if ties is None else ties.groups
        self.points = self.units.convert(x if ties is None else ties.x[None])

    def totals(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.groups, values), dtype=float)

    def weighted(self, weights: Floats, last: Smoother | None) -> Smoother:
        """Return the smoother under `weights`; `last` is the one under the weights before."""
        raise NotImplementedError


class Smoother(Protocol):
    """A term under some weights."""

    @property
    def term(self) -> Term: ...

    @property
    def df(self) -> float:
        """The degrees of freedom beyond the polynomial's."""

    def curve(self, partial: Floats) -> Curve:
        """Smooth the partial residuals of the rows."""

    def extra_shares(self, points: Floats) -> Floats:
        """Return the leverage that a row of unit weight has at each point, less that in the polynomial."""


@dataclass(frozen=True, repr=False, eq=False)
class Curve:
    """A smooth less its polynomial trend: its `values` at any points, and those `fitted` to the rows."""

    smoother: Smoother
    values: Callable[[Floats], Floats]
    fitted: Floats

    def at(self, x: Floats) -> Floats:
        return self._by_blocks(x, self.values)

    def variance_factors(self, x: Floats) -> Floats:
        """Return Hastie's (1992) approximate variance over the dispersion."""
        return self._by_blocks(x, self.smoother.extra_shares)

    def _by_blocks(self, x: Floats, compute: Callable[[Floats], Floats]) -> Floats:
        units = self.smoother.term.units
        return np.concatenate([compute(units.convert(x[:, rows])) for rows in row_blocks(x.shape[1], 1)])


class SplineTerm(Term):
    """A smoothing spline with `df` degrees of freedom beyond a constant, or else with `spar`."""

    def __init__(self, label: str, x: Floats, df: float | None, spar: float | None) -> None:
        super().__init__(label, x, Ties.of(x[0], 1e-9 * float(np.ptp(x)) or 1.0))
        self.df, self.spar, self.places = df, spar, self.scaled(self.points)
        self.rows = SplineBasis(spaced_knots(self.places, default_knot_count(len(self.places)))).at(self.places)
        # In the data's own order, so that a sweep reads memory straight through.
        self.matrix = self.rows.basis.at(self.places.take(self.groups)).sparse()
        self.transposed = self.matrix.T

    def scaled(self, points: Floats) -> Floats:
        low, high = self.points[0, [0, -1]]
        return (points[0] - low) / (high - low)

    def values(self, coefficients: Floats, points: Floats) -> Floats:
        return self.rows.basis.at(self.scaled(points)).times(coefficients)

    def weighted(self, weights: Floats, last: Smoother | None) -> SplineSmoother:
        return SplineSmoother(self, weights, last.spar if isinstance(last, SplineSmoother) else 0.9)


class SplineSmoother:
    """A line is itself a spline, so the trend is taken out of the coefficients."""

    def __init__(self, term: SplineTerm, weights: Floats, start: float) -> None:
        self.term, self._weights, totals = term, weights, term.totals(weights)
        if np.count_nonzero(totals) < 3:
            raise DataError(f"in {term.label}: too few distinct values have any weight")
        system = SplineSystem(term.rows, totals)
        if term.df is None:
            assert term.spar is not None
            self.spar, self._factor = term.spar, system.factor(system.lambda_of(term.spar))
        else:
            self.spar, self._factor, _ = spar_for_df(system, term.df + 1, start=start)
        self.df = self._factor.checked(term.label).df - 2
        self._total = float(totals.sum())
        self._middle = float(totals.dot(term.places)) / self._total
        self._spread = float(totals.dot(np.square(term.places - self._middle)))
        # The coefficients of two orthonormal lines, and the forms that find how much of each a spline holds.
        slope = (system.basis.identity - self._middle) / self._spread**0.5
        self._lines = np.array([np.full(len(slope), self._total**-0.5), slope])
        self._forms = np.array([system.gram_times(line) for line in self._lines])

    def curve(self, partial: Floats) -> Curve:
        coefficients = self._factor.solve(self.term.transposed @ (self._weights * partial))
        coefficients -= self._forms.dot(coefficients).dot(self._lines)
        return Curve(self, functools.partial(self.term.values, coefficients), self.term.matrix @ coefficients)

    def extra_shares(self, points: Floats) -> Floats:
        places = self.term.scaled(points)
        shares = self.term.rows.basis.at(places).quadratic(self._factor.inverse)
        return shares - 1 / self._total - np.square(places - self._middle) / self._spread


class LocalTerm(Term):
    """A loess on unscaled predictors. As in R, tied values of a single predictor count once towards the span."""

    def __init__(self, label: str, x: Floats, span: float, degree: int) -> None:
        super().__init__(label, x, Ties.of(x[0], 1e-15 * float(np.ptp(x)) or 1.0) if len(x) == 1 else None)
        self.span, model, count = span, LocalModel(span, degree, len(x), len(x)), self.points.shape[1]
        if not model.neighbours(count):
            raise ArgumentError(f"in {label}: span {span:g} is too small for {count} distinct points")
        has_ties = len(x) > 1 and not np.diff(np.sort(x, axis=1)).all()
        halve = halve_by_selection if has_ties else None
        self.surface = interpolated_surface(model, self.points, np.zeros(count), None, halve=halve)
        self._polynomial, self._middle = model, self.points.mean(axis=1, keepdims=True)

    def polynomial(self, points: Floats) -> Floats:
        """Return the (m, terms) columns of the polynomial."""
        return self._polynomial.columns(points - self._middle).T

    def weighted(self, weights: Floats, last: Smoother | None) -> LocalSmoother:
        return LocalSmoother(self, weights)


class LocalSmoother:
    def __init__(self, term: LocalTerm, weights: Floats) -> None:
        self.term, self._weights, self._totals = term, weights, term.totals(weights)
        columns = term.polynomial(term.points)
        self._basis = column_basis(columns, self._totals)
        self._white = self._basis.whiten(columns)
        self.surface = term.surface.refit(np.zeros(len(self._totals)), self._totals)
        if self.surface.fits.empty.any():
            raise ArgumentError(f"in {term.label}: span {term.span:g} is too small, leaving neighbourhoods empty")
        self._divisors = np.where(self._totals > 0, self._totals, 1.0)

    @functools.cached_property
    def df(self) -> float:
        return float(self.surface.leverages().sum()) - self._basis.rank

    def curve(self, partial: Floats) -> Curve:
        surface = self.surface.refit(self.term.totals(self._weights * partial) / self._divisors, self._totals)
        trend = (self._totals * surface.fitted) @ self._white
        fitted = (surface.fitted - self._white @ trend).take(self.term.groups)
        return Curve(self, functools.partial(self._values, surface, trend), fitted)

    def extra_shares(self, points: Floats) -> Floats:
        return self.surface.own_shares(points) - np.square(self._trend_columns(points)).sum(axis=1)

    def _values(self, surface: InterpolatedSurface, trend: Floats, points: Floats) -> Floats:
        return surface.at(points) - self._trend_columns(points) @ trend

    def _trend_columns(self, points: Floats) -> Floats:
        return self._basis.whiten(self.term.polynomial(points))
