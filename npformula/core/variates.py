"""Exponential, gamma, Poisson and binomial draws that use R's stream as R does.

The methods are the ones that R's help pages cite:

- Ahrens and Dieter (1972), Communications of the ACM 15, 873-882: algorithm SA, exponential.
- Ahrens and Dieter (1974), Computing 12, 223-246: GS, gamma with shape below 1.
- Ahrens and Dieter (1982), Communications of the ACM 25, 47-54: GD, gamma.
- Ahrens and Dieter (1982), ACM Transactions on Mathematical Software 8, 163-179: PD, Poisson.
- Kachitvichyanukul and Schmeiser (1988), Communications of the ACM 31, 216-222: BINV and BTPE, binomial.

Each uses a varying number of uniforms. So a method takes the coming uniforms `u` and a position `at` in them, and
returns its draw and the next position. Short names are the papers' own.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from npformula.core.arrays import Floats
from npformula.core.loops import Loop, View, loop_helper
from npformula.core.normal_quantile import CENTRE, LEADING_STEPS, QUANTILE_RATIOS
from npformula.core.stream import Stream

Law: TypeAlias = Loop[tuple[int, int]]
Draw = tuple[float, int]
Constants = tuple[float, ...]

_RESERVE = 400  # no draw needs this many uniforms, short of odds of 1e-40
_BATCH = 16_000
_MOST_TERMS = 112
_TABLED_DRAWS = 20
_RATIOS = tuple(tuple(map(tuple, region.T.tolist())) for region in QUANTILE_RATIOS)
_LOG_2 = math.log(2)
_LOG_2_SERIES = np.append(np.cumsum([_LOG_2**k / math.factorial(k) for k in range(1, 16)]), 1.0)
_LOG_2_MULTIPLES = np.append(0.0, np.cumsum(np.full(40, _LOG_2)))


def draw_variates(stream: Stream, law: Law, first: Floats, second: Floats) -> Floats:
    """Draw once for each pair of valid parameters."""
    is_one_law = len(first) >= _TABLED_DRAWS and first.strides == second.strides == (0,)
    if is_one_law and (table := _table(law, first[0], second[0])) is not None:
        return stream.by_inversion(*table, len(first))
    draws, done = np.empty(len(first)), 0
    with stream.lock:
        while done < len(draws):
            part = slice(done, done + _BATCH)
            u = stream.peek(3 * len(draws[part]) + _RESERVE)
            # Copies are all of one type, for which the loop is compiled once.
            views = first[part].copy().data, second[part].copy().data, u.data, draws[part].data
            drawn, used = law(8 * (len(draws) - done), *views)
            stream.advance(used)
            done += drawn
    return draws


def _table(law: Law, first: float, second: float) -> tuple[Floats, Floats] | None:
    """Return the distribution function and the counts, if each draw inverts just one uniform."""
    counts, p = np.arange(_MOST_TERMS + 1.0), min(second, 1 - second)
    if law is POISSON and 0 < first < 10:
        chance, rise, fall = math.exp(-first), first, 0.0
    elif law is BINOMIAL and 0 < first * p < 30:
        chance, rise, fall = _binomial_terms(first, p)
    else:
        return None
    totals = np.cumsum(np.cumprod(np.append(chance, np.maximum(rise / counts[1:-1] - fall, 0))))
    return (totals, first - counts if second > 0.5 else counts) if totals[-1] > 1 - 1e-10 else None


@loop_helper
def _first(first: float, _: float) -> float:
    return first


@loop_helper
def _both(first: float, second: float) -> Constants:
    return first, second


def _law(method: Callable[[Any, View, int], Draw], prepare: Callable[[float, float], Any] = _first) -> Law:
    """Make the loop over a method that takes the constants which `prepare` finds from the two parameters."""

    def fill(first: View, second: View, u: View, draws: View) -> tuple[int, int]:
        """Draw until `draws` is full or the uniforms run low; return how many were drawn and how many used."""
        at, constants = 0, prepare(first[0], second[0])
        for row in range(len(draws)):
            if at + _RESERVE >= len(u):
                return row, at
            if row and (first[row] != first[row - 1]) | (second[row] != second[row - 1]):
                constants = prepare(first[row], second[row])
            draws[row], at = method(constants, u, at)
        return len(draws), at

    fill.__qualname__ = f"fill{method.__name__}"  # names its files in the cache
    return Loop(fill)


@loop_helper
def _normal(leading: float, trailing: float) -> float:
    """Return `normal_deviates` of one pair; a compiled loop cannot call SciPy."""
    p = (math.floor(leading * LEADING_STEPS) + trailing) / LEADING_STEPS
    q = p - 0.5
    if abs(q) <= CENTRE:
        return q * _quantile_ratio(_RATIOS[0], 0.180625 - q * q)
    r = math.sqrt(-math.log(min(p, 1 - p)))
    return math.copysign(_quantile_ratio(_RATIOS[1], r - 1.6) if r <= 5 else _quantile_ratio(_RATIOS[2], r - 5), q)


@loop_helper
def _quantile_ratio(coefficients: tuple[Constants, ...], r: float) -> float:
    above = below = 0.0
    for upper, lower in coefficients:
        above, below = above * r + upper, below * r + lower
    return above / below


@loop_helper
def _exponential(_: float, u: View, at: int) -> Draw:
    mantissa, power = math.frexp(u[at])
    if mantissa == 0.5:
        mantissa, power = 1.0, power - 1
    whole, fraction = _LOG_2_MULTIPLES[-power], 2 * mantissa - 1
    if fraction <= _LOG_2:
        return whole + fraction, at + 1
    least, term = u[at + 1], 0
    while fraction > _LOG_2_SERIES[term]:
        term += 1
        least = min(least, u[at + 1 + term])
    return whole + least * _LOG_2, at + 2 + term


@loop_helper
def _gamma(shape: float, u: View, at: int) -> Draw:
    if shape < 1:
        return _small_gamma(shape, u, at)
    s = math.sqrt(shape - 0.5)
    t = _normal(u[at], u[at + 1])
    # Only a negative t takes a third uniform. Any other passes the first test whatever that is, which saves a branch.
    at += 2 + int(u[at] < 0.5)
    uniform = u[at - 1]
    if (5.656854 - 12 * s) * uniform <= t**3 or (s + t / 2 > 0 and math.log(1 - uniform) <= _quotient(shape, s, t)):
        return (s + t / 2) ** 2, at
    if shape <= 3.686:
        centre, spread, height = 0.463 + s + 0.178 * s * s, 1.235, 0.195 / s - 0.079 + 0.16 * s
    elif shape <= 13.022:
        centre, spread, height = 1.654 + 0.0076 * s * s, 1.68 / s + 0.275, 0.062 / s + 0.024
    else:
        centre, spread, height = 1.77, 0.75, 0.1515 / s
    while True:
        e, at = _exponential(0.0, u, at)
        side, at = 2 * u[at] - 1, at + 1
        t = centre + math.copysign(spread * e, side)
        if t >= -0.71874483771719:
            q = _quotient(shape, s, t)
            if q > 0 and height * abs(side) <= math.expm1(q) * math.exp(e - t * t / 2):
                return (s + t / 2) ** 2, at


@loop_helper
def _quotient(shape: float, s: float, t: float) -> float:
    """Return the log of the ratio of GD's transformed gamma density to the normal density, at t."""
    r = 1 / shape
    at_zero = 0.0
    for coefficient in (2.424e-4, 2.4511e-4, -7.388e-5, 0.00144121, 0.00801191, 0.02083148, 0.04166669):
        at_zero = (at_zero + coefficient) * r
    v = t / (2 * s)
    return at_zero + 2 * s * s * (math.log1p(v) - v + v * v / 2)


@loop_helper
def _small_gamma(shape: float, u: View, at: int) -> Draw:
    if shape == 0:
        return 0.0, at
    b = 1 + shape / math.e
    while True:
        p = b * u[at]
        e, at = _exponential(0.0, u, at + 1)
        x = -math.log((b - p) / shape) if p >= 1 else math.exp(math.log(p) / shape)
        if e >= ((1 - shape) * math.log(x) if p >= 1 else x):
            return x, at


@loop_helper
def _by_search(chance: float, rise: float, fall: float, u: View, at: int) -> Draw:
    """Invert a distribution with this `chance` of 0, in which that of k is ``rise / k - fall`` times that of k - 1."""
    while True:
        uniform, at, term, total, count = u[at], at + 1, chance, 0.0, 0
        # Counting through eight terms is quicker than a branch that cannot be foreseen.
        for start in range(0, _MOST_TERMS, 8):
            for step in range(1, 9):
                total += term
                count += int(uniform >= total)
                term *= rise / (start + step) - fall
            if uniform < total:
                return float(count), at


@loop_helper
def _poisson(mean: float, u: View, at: int) -> Draw:
    if mean >= 10:
        return _large_poisson(mean, u, at)
    return _by_search(math.exp(-mean), mean, 0.0, u, at) if mean else (0.0, at)


@loop_helper
def _large_poisson(mean: float, u: View, at: int) -> Draw:
    s = math.sqrt(mean)
    count, at = np.floor(mean + s * _normal(u[at], u[at + 1])), at + 2
    if count >= np.floor(mean - 1.1484):
        return count, at
    if count >= 0:
        uniform, at = u[at], at + 1
        if 6 * mean * mean * uniform >= (mean - count) ** 3:
            return count, at
        px, py, fx, fy = _poisson_and_normal(mean, count)
        if fy * (1 - uniform) <= py * math.exp(px - fx):
            return count, at
    while True:
        e, at = _exponential(0.0, u, at)
        side, at = 2 * u[at] - 1, at + 1
        t = 1.8 + math.copysign(e, side)
        if t > -0.6744:
            count = np.floor(mean + s * t)
            px, py, fx, fy = _poisson_and_normal(mean, count)
            if 0.1069 / mean * abs(side) <= py * math.exp(px + e) - fy * math.exp(fx + e):
                return count, at


@loop_helper
def _poisson_and_normal(mean: float, count: float) -> tuple[float, float, float, float]:
    """Return the chances of `count` as py exp(px) under the Poisson, and fy exp(fx) under the discrete normal."""
    gap = mean - count
    if count < 10:
        px, py = -mean, mean**count / math.gamma(count + 1)
    else:
        stirling = 1 / (12 * count)
        px = count * math.log1p(gap / count) - gap - (stirling - 4.8 * stirling**3)
        py = 1 / math.sqrt(2 * math.pi * count)
    b1 = 1 / (24 * mean)
    b2 = 0.3 * b1 * b1
    c3 = b1 * b2 / 7
    square = (0.5 - gap) ** 2 / mean
    series = ((c3 * square + b2 - 15 * c3) * square + b1 - 6 * b2 + 45 * c3) * square + 1 - b1 + 3 * b2 - 15 * c3
    return px, py, -square / 2, series / math.sqrt(2 * math.pi * mean)


@loop_helper
def _binomial_terms(n: float, p: float) -> Constants:
    odds = p / (1 - p)
    return (1 - p) ** int(n), odds * (n + 1), odds


@loop_helper
def _binomial_hat(n: float, chance: float) -> Constants:
    """Lay out a triangle, two parallelograms and two exponential tails, whose areas add up to p1 to p4."""
    p = min(chance, 1 - chance)
    if n * p < 30:
        return n, chance, p, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    q, peak = 1 - p, n * p + p
    mode = np.floor(peak)
    p1 = np.floor(2.195 * math.sqrt(n * p * q) - 4.6 * q) + 0.5
    left, right, c = mode + 0.5 - p1, mode + 0.5 + p1, 0.134 + 20.5 / (15.3 + mode)
    left_rate, right_rate = (peak - left) / (peak - left * p), (right - peak) / (right * q)
    left_rate, right_rate = left_rate * (1 + left_rate / 2), right_rate * (1 + right_rate / 2)
    p2 = p1 * (1 + 2 * c)
    p3 = p2 + c / left_rate
    return n, chance, p, mode, c, left_rate, right_rate, p1, p2, p3, p3 + c / right_rate


@loop_helper
def _binomial(hat: Constants, u: View, at: int) -> Draw:
    n, chance, p = hat[:3]
    if n * p == 0:
        count = 0.0
    elif n == 1:
        count, at = 1.0 * (u[at] >= 1 - p), at + 1
    elif n * p < 30:
        at_zero, rise, fall = _binomial_terms(n, p)
        count, at = _by_search(at_zero, rise, fall, u, at)
    else:
        count, at = _large_binomial(hat, u, at)
    return n - count if chance > 0.5 else count, at


@loop_helper
def _large_binomial(hat: Constants, u: View, at: int) -> Draw:
    n, _, p, mode, c, left_rate, right_rate, p1, p2, p3, p4 = hat
    left, right = mode + 0.5 - p1, mode + 0.5 + p1
    while True:
        area, v, at = u[at] * p4, u[at + 1], at + 2
        if area <= p1:
            return np.floor(mode + 0.5 - p1 * v + area), at
        if area <= p2:
            x = left + (area - p1) / c
            count, v = np.floor(x), v * c + 1 - abs(mode + 0.5 - x) / p1
        elif area <= p3:
            count, v = np.trunc(left + math.log(v) / left_rate), v * (area - p2) * left_rate
        else:
            count, v = np.trunc(right - math.log(v) / right_rate), v * (area - p3) * right_rate
        if 0 < v <= 1 and 0 <= count <= n and _under_binomial(n, p, mode, count, v):
            return count, at


@loop_helper
def _under_binomial(n: float, p: float, mode: float, count: float, v: float) -> bool:
    """Whether v is at most the chance of `count` over the chance of the mode."""
    q, variance, k = 1 - p, n * p * (1 - p), abs(count - mode)
    is_near = k < variance / 2 - 1
    if is_near:
        excess = math.log(v) + k * k / (2 * variance)
        if abs(excess) > k / variance * ((k * (k / 3 + 0.625) + 1 / 6) / variance + 0.5):
            return excess < 0
    if k <= 20 or not is_near:
        ratio = 1.0
        for step in range(int(min(mode, count)) + 1, int(max(mode, count)) + 1):
            ratio *= p / q * (n + 1) / step - p / q
        return v <= ratio if count >= mode else v * ratio <= 1
    x1, f1, z, w = count + 1, mode + 1, n + 1 - mode, n + 1 - count
    bound = (mode + 0.5) * math.log(f1 / x1) + (z - 0.5) * math.log(z / w) + (count - mode) * math.log(w * p / (x1 * q))
    for x in (x1, f1, z, w):
        bound += (13860 - (462 - (132 - (99 - 140 / x**2) / x**2) / x**2) / x**2) / x / 166320
    return math.log(v) <= bound


@loop_helper
def _student(df: float, u: View, at: int) -> Draw:
    x = _normal(u[at], u[at + 1])
    if df == math.inf:
        return x, at + 2
    half, at = _gamma(df / 2, u, at + 2)
    return x / math.sqrt(2 * half / df) if half else math.copysign(math.inf, x), at


@loop_helper
def _noncentral_chi_square(parameters: Constants, u: View, at: int) -> Draw:
    extra, at = _poisson(parameters[1] / 2, u, at)
    total = 0.0
    for shape in (extra, parameters[0] / 2):
        part, at = _gamma(shape, u, at)
        total += part
    return 2 * total, at


EXPONENTIAL = _law(_exponential)
GAMMA = _law(_gamma)  # shape
POISSON = _law(_poisson)  # mean
BINOMIAL = _law(_binomial, _binomial_hat)  # trials, chance
STUDENT = _law(_student)  # degrees of freedom
NONCENTRAL_CHI_SQUARE = _law(_noncentral_chi_square, _both)  # degrees of freedom, non-centrality
