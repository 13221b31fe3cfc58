"""Polynomial and spline bases, and ``scale``: the formula functions that learn from the data."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from npformula.conditions import ArgumentError, DataError, warn, whole_number
from npformula.core.arrays import Floats, row_blocks
from npformula.formulas.registry import Memory, Reliance, flag, number, numbers, r_function, vector
from npformula.rbase.values import Logical, Matrix, Value

_MAX_COLUMNS = 1000
_MAX_CELLS = 250_000_000
_MAX_DEGREE = 100


@dataclass(frozen=True, repr=False, eq=False)
class Polynomials:
    """Polynomials orthonormal over some points, held as their three-term recurrence (Kennedy and Gentle, 1980)."""

    origin: float
    constant: float
    centres: list[float]
    lengths: list[float]

    @classmethod
    def learn(cls, x: Floats, degree: int) -> Polynomials:
        if not np.isfinite(x).all():
            raise DataError(
                "missing values are not allowed in poly, nor infinite ones; drop those rows, or use raw = TRUE"
            )
        if len(np.unique(x[: 20 * degree])) <= degree and len(np.unique(x)) <= degree:
            raise DataError("'degree' must be less than the number of unique points")
        learnt = cls(float(x.mean()), len(x) ** -0.5, [], [0.0])
        x = x - learnt.origin
        before, current = np.zeros(len(x)), np.full(len(x), learnt.constant)
        for _ in range(degree):
            following = x * current - learnt.lengths[-1] * before
            learnt.centres.append(float(following @ current))
            following -= learnt.centres[-1] * current
            learnt.lengths.append(math.sqrt(following @ following))
            before, current = current, following / learnt.lengths[-1]
        return learnt

    def at(self, x: Floats) -> Floats:
        """Return a row for each degree from 1."""
        x = x - self.origin
        rows = np.empty((len(self.centres), len(x)))
        before: Any = 0.0
        current: Any = self.constant
        for degree, centre in enumerate(self.centres):
            np.divide(
                (x - centre) * current - self.lengths[degree] * before, self.lengths[degree + 1], out=rows[degree]
            )
            before, current = current, rows[degree]
        return rows


@r_function("poly", "polym")
def poly(memory: Memory, *parts: Value, degree: Any = None, raw: Any = False, simple: Any = False) -> Matrix:
    flag(simple, "simple")  # in R it drops what prediction needs, which is kept here
    if degree is None and len(parts) > 1 and len(numbers(parts[-1])) == 1:
        parts, degree = parts[:-1], parts[-1]
    order = whole_number("degree", number(1 if degree is None else degree, "degree"), 1, _MAX_DEGREE)
    columns = [column for part in parts for column in np.atleast_2d(numbers(part).T)]
    if len({len(column) for column in columns}) > 1:
        raise DataError("the variables differ in length; give the degree by name, as in degree = 2")
    _check_size(len(columns[0]), math.comb(order + len(columns), order))
    if flag(raw, "raw"):
        powers = [np.array([column**power for power in range(1, order + 1)]) for column in columns]
    else:
        learnt = memory.keep(lambda: [Polynomials.learn(column, order) for column in columns], Reliance.AFFINE)
        powers = [polynomials.at(column) for polynomials, column in zip(learnt, columns, strict=True)]
    if len(columns) == 1:
        return Matrix(powers[0].T, tuple(str(power + 1) for power in range(order)))
    exponents = _exponents(len(columns), order)[1:]
    products = [
        math.prod(rows[power - 1] for rows, power in zip(powers, row, strict=True) if power) for row in exponents
    ]
    return Matrix(np.array(products).T, tuple(".".join(map(str, row)) for row in exponents))


def _exponents(variables: int, total: int) -> list[tuple[int, ...]]:
    """Return the exponents that sum to at most `total`, the first varying fastest."""
    rows: list[tuple[int, ...]] = [()]
    for _ in range(variables):
        rows = [(*row, power) for power in range(total + 1) for row in rows if sum(row) + power <= total]
    return rows


@r_function("bs")
def bs(
    memory: Memory,
    x: Value,
    df: Value | None = None,
    knots: Value | None = None,
    degree: Any = 3,
    intercept: Any = False,
    boundary_knots: Value | None = None,
) -> Matrix:
    values, with_intercept = vector(x), flag(intercept, "intercept")
    order = whole_number("degree", number(degree, "degree"), 1, 20)
    inner, ends = memory.keep(lambda: _place_knots(values, df, order + with_intercept, knots, boundary_knots))
    if (values < ends[0]).any() or (values > ends[1]).any():
        warn("some 'x' values beyond boundary knots may cause ill-conditioned bases")
    return _numbered(_b_splines(inner, ends, order, np.eye(len(inner) + order + 1)[:, 1 - with_intercept :])(values))


@r_function("ns")
def ns(
    memory: Memory,
    x: Value,
    df: Value | None = None,
    knots: Value | None = None,
    intercept: Any = False,
    boundary_knots: Value | None = None,
) -> Matrix:
    values, with_intercept = vector(x), flag(intercept, "intercept")
    inner, ends = memory.keep(lambda: _place_knots(values, df, 1 + with_intercept, knots, boundary_knots))
    chosen = np.eye(len(inner) + 4)[:, 1 - with_intercept :]
    # Keep the combinations of cubic B-splines that have no curvature at either end.
    curvature = _b_splines(inner, ends, 3, chosen)(ends, nu=2)
    splines = _b_splines(inner, ends, 3, chosen @ np.linalg.qr(curvature.T, mode="complete")[0][:, 2:])
    inside = np.clip(values, *ends)
    basis = splines(inside)
    outside = np.flatnonzero(np.abs(values - inside) > 0)
    basis[outside] += (values - inside)[outside, None] * splines(inside[outside], nu=1)
    return _numbered(basis)


@r_function("scale")
def scale(memory: Memory, x: Value, center: Any = True, scale: Any = True) -> Matrix:
    columns = numbers(x).reshape(len(x), -1)
    centre, spread = memory.keep(lambda: centre_and_spread(columns, center, scale), Reliance.AFFINE)
    return Matrix((columns - centre) / spread, x.names if isinstance(x, Matrix) else None)


def centre_and_spread(columns: Floats, center: Value | bool, scale: Value | bool) -> tuple[Floats, Floats]:
    """Return what R's ``scale`` takes off each column and divides it by, ignoring missing values."""
    width, known, totals = columns.shape[1], np.full(columns.shape[1], len(columns)), columns.sum(axis=0)
    for column in np.flatnonzero(np.isnan(totals)):
        present = columns[~np.isnan(columns[:, column]), column]
        known[column], totals[column] = len(present), present.sum()

    def settle(option: Value | bool, name: str, learnt: Floats, neutral: float) -> Floats:
        if isinstance(option, (bool, Logical)):
            return learnt if flag(option, name) else np.full(width, neutral)
        if len(vector(option, name)) != width:
            raise ArgumentError(f"'{name}' needs one number for each of the {width} columns")
        return vector(option, name)

    centre = settle(center, "center", totals / known, 0.0)
    squares = np.zeros(width)
    for rows in row_blocks(*columns.shape):
        deviations = columns[rows] - centre
        if (known < len(columns)).any():
            deviations[np.isnan(deviations)] = 0.0
        squares += np.einsum("ij,ij->j", deviations, deviations)
    return centre, settle(scale, "scale", np.sqrt(squares / np.maximum(known - 1, 1)), 1.0)


def _place_knots(
    x: Floats, df: Value | None, fixed_columns: int, knots: Value | None, boundary_knots: Value | None
) -> tuple[Floats, Floats]:
    """Return the inner and the boundary knots; with `df`, the inner ones lie at quantiles."""
    x = x[~np.isnan(x)]
    if boundary_knots is not None:
        ends = np.sort(vector(boundary_knots, "Boundary.knots"))
    else:
        ends = x[[x.argmin(), x.argmax()]] if len(x) else x
    if len(ends) != 2 or not (np.isfinite(ends).all() and ends[0] < ends[1]):
        raise DataError("a spline needs two different, finite boundary knots; is the variable constant or infinite?")
    if knots is not None or df is None:
        inner = np.sort(vector(knots, "knots"))
        _check_size(len(x), len(inner))
        if not ((inner >= ends[0]) & (inner <= ends[1])).all():
            raise DataError(f"'knots' must lie between the boundary knots, {ends[0]} and {ends[1]}")
        return inner, ends
    count = whole_number("df", number(df, "df"), 0, _MAX_COLUMNS) - fixed_columns
    _check_size(len(x), count)
    if count < 0:
        warn(f"'df' was too small; have used {fixed_columns}")
    within = x[(x >= ends[0]) & (x <= ends[1])]
    if count <= 0 or not len(within):
        return np.empty(0), ends
    inner = np.quantile(within, np.linspace(0, 1, count + 2)[1:-1])
    for end in ends:
        on_end = inner == end
        if on_end.all():
            raise DataError("all the interior knots fall on a boundary knot; the variable has too many ties")
        if on_end.any():
            inner[on_end] += (inner[~on_end][0 if end == ends[0] else -1] - end) / 8
            warn("shoving 'interior' knots matching boundary knots to inside")
    return inner, ends


def _b_splines(inner: Floats, ends: Floats, degree: int, combinations: Floats) -> Any:
    """Return combinations of B-splines, as a function that continues the outer polynomials beyond the ends."""
    knots = np.concatenate([np.repeat(ends[0], degree + 1), inner, np.repeat(ends[1], degree + 1)])
    return scipy.interpolate.BSpline(knots, combinations, degree)


def _check_size(rows: int, columns: int) -> None:
    if columns > _MAX_COLUMNS or rows * columns > _MAX_CELLS:
        raise DataError(f"a basis can have at most {_MAX_COLUMNS:,} columns and {_MAX_CELLS:,} cells")


def _numbered(basis: Floats) -> Matrix:
    return Matrix(basis, tuple(str(column + 1) for column in range(basis.shape[1])))
