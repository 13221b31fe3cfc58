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

import enum
import math

import numpy as np

from npformula.core.arrays import Floats
from npformula.core.loops import Loop, loop_helper
from npformula.core.normal_quantile import CENTRE, LEADING_STEPS, QUANTILE_RATIOS
from npformula.core.stream import Stream

_RESERVE = 400  # no draw needs this many uniforms, short of odds of 1e-40
_BATCH = 16_000
_CELLS = 512
_LOG_2 = math.log(2)
_LOG_2_SERIES = np.append(np.cumsum([_LOG_2**k / math.factorial(k) for k in range(1, 16)]), 1.0)

_LOG_2_MULTIPLES = np.append(0.0, np.cumsum(np.full(40, _LOG_2)))


class Law(enum.IntEnum):
    """The distributions, with their parameters."""

    EXPONENTIAL = 0
    GAMMA = 1  # shape
    POISSON = 2  # mean
    BINOMIAL = 3  # trials, chance
    STUDENT = 4  # degrees of freedom
    NONCENTRAL_CHI_SQUARE = 5  # degrees of freedom, non-centrality


def draw_variates(stream: Stream, law: Law, first: Floats, second: Floats) -> Floats:
    """Draw once for each pair of valid parameters."""
    if law == Law.POISSON and len(first) > 1 and first.strides == (0,) and 0 < first[0] < 10:
        return _poissons_by_table(stream, first[0], len(first))
    draws = np.empty(len(first))
    done = 0
    with stream.lock:
        while done < len(draws):
            part = slice(done, done + _BATCH)
            u = stream.peek(2 * len(draws[part]) + _RESERVE + 1)
            steps = 4 * (len(draws) - done)
            drawn, used = _fill(steps, int(law), first[part], second[part], u, draws[part])
            stream.advance(used)
            done += drawn
    return draws


def _poissons_by_table(stream: Stream, mean: float, count: int) -> Floats:
    """Invert one small mean's distribution. Most cells of a fine grid of uniforms hold a single count."""
    totals = np.cumsum(np.cumprod([math.exp(-mean), *(mean / np.arange(1, 36))]))
    at_edges = np.searchsorted(totals, np.arange(_CELLS + 1) / _CELLS)
    by_cell, draws = np.where(np.diff(at_edges) == 0, at_edges[:-1], -1.0), np.empty(count)
    with stream.lock:
        for start in range(0, count, _BATCH):
            u = stream.uniforms(min(_BATCH, count - start))
            part = by_cell.take((u * _CELLS).astype(np.intp), out=draws[start : start + _BATCH], mode="clip")
            mixed = np.flatnonzero(part < 0)
            part[mixed] = np.searchsorted(totals, u[mixed])
    return draws


@Loop
def _fill(law: int, first: Floats, second: Floats, u: Floats, draws: Floats) -> tuple[int, int]:
    """Draw until `draws` is full or the uniforms run low; return how many were drawn and how many used."""
    at = 0
    for row in range(len(draws)):
        if at + _RESERVE >= len(u):
            return row, at
        a, b = first[row], second[row]
        if law == Law.EXPONENTIAL:
            x, at = _exponential(u, at)
        elif law == Law.GAMMA:
            x, at = _gamma(a, u, at)
        elif law == Law.POISSON:
            x, at = _small_poisson(a, u, at) if a < 10 else _large_poisson(a, u, at)
        elif law == Law.BINOMIAL:
            p = min(b, 1 - b)
            x, at = _small_binomial(a, p, u, at) if a * p < 30 else _large_binomial(a, p, u, at)
            x = a - x if b > 0.5 else x
        elif law == Law.STUDENT:
            x, at = _normal(u[at], u[at + 1]), at + 2
            if a < math.inf:
                half, at = _gamma(a / 2, u, at)
                x = x / math.sqrt(2 * half / a) if half else math.copysign(math.inf, x)
        else:
            extra, at = _small_poisson(b / 2, u, at) if b < 20 else _large_poisson(b / 2, u, at)
            shifted, at = _gamma(extra, u, at)
            central, at = _gamma(a / 2, u, at)
            x = 2 * (shifted + central)
        draws[row] = x
    return len(draws), at


@loop_helper
def _normal(leading: float, trailing: float) -> float:
    """Return `normal_deviates` of one pair; a compiled loop cannot call SciPy."""
    p = (math.floor(leading * LEADING_STEPS) + trailing) / LEADING_STEPS
    q = p - 0.5
    if abs(q) <= CENTRE:
        return q * _quantile_ratio(0, 0.180625 - q * q)
    r = math.sqrt(-math.log(min(p, 1 - p)))
    return math.copysign(_quantile_ratio(1, r - 1.6) if r <= 5 else _quantile_ratio(2, r - 5), q)


@loop_helper
def _quantile_ratio(region: int, r: float) -> float:
    above = below = 0.0
    for power in range(8):
        above, below = above * r + QUANTILE_RATIOS[region, 0, power], below * r + QUANTILE_RATIOS[region, 1, power]
    return above / below


@loop_helper
def _exponential(u: Floats, at: int) -> tuple[float, int]:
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
def _gamma(shape: float, u: Floats, at: int) -> tuple[float, int]:
    if shape < 1:
        return _small_gamma(shape, u, at)
    s = math.sqrt(shape - 0.5)
    t = _normal(u[at], u[at + 1])
    if u[at] >= 0.5:  # that is, t >= 0; but known sooner
        return (s + t / 2) ** 2, at + 2
    uniform, at = u[at + 2], at + 3
    if (5.656854 - 12 * s) * uniform <= t**3 or (s + t / 2 > 0 and math.log(1 - uniform) <= _quotient(shape, s, t)):
        return (s + t / 2) ** 2, at
    if shape <= 3.686:
        centre, spread, height = 0.463 + s + 0.178 * s * s, 1.235, 0.195 / s - 0.079 + 0.16 * s
    elif shape <= 13.022:
        centre, spread, height = 1.654 + 0.0076 * s * s, 1.68 / s + 0.275, 0.062 / s + 0.024
    else:
        centre, spread, height = 1.77, 0.75, 0.1515 / s
    while True:
        e, at = _exponential(u, at)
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
def _small_gamma(shape: float, u: Floats, at: int) -> tuple[float, int]:
    if shape == 0:
        return 0.0, at
    b = 1 + shape / math.e
    while True:
        p = b * u[at]
        e, at = _exponential(u, at + 1)
        x = -math.log((b - p) / shape) if p >= 1 else math.exp(math.log(p) / shape)
        if e >= ((1 - shape) * math.log(x) if p >= 1 else x):
            return x, at


@loop_helper
def _small_poisson(mean: float, u: Floats, at: int) -> tuple[float, int]:
    while mean > 0:
        uniform, at = u[at], at + 1
        chance = total = math.exp(-mean)
        for count in range(36):
            if uniform <= total:
                return float(count), at
            chance *= mean / (count + 1)
            total += chance
    return 0.0, at


@loop_helper
def _large_poisson(mean: float, u: Floats, at: int) -> tuple[float, int]:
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
        e, at = _exponential(u, at)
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
def _small_binomial(n: float, p: float, u: Floats, at: int) -> tuple[float, int]:
    odds = p / (1 - p)
    while n * p > 0:
        left, at = u[at], at + 1
        chance = 1 - p if n == 1 else (1 - p) ** n
        for count in range(112):
            if left < chance:
                return float(count), at
            left -= chance
            chance *= odds * (n + 1) / (count + 1) - odds
    return 0.0, at


@loop_helper
def _large_binomial(n: float, p: float, u: Floats, at: int) -> tuple[float, int]:
    """Propose from a triangle, two parallelograms and two exponential tails, whose areas add up to p1 to p4."""
    q, peak = 1 - p, n * p + p
    mode = np.floor(peak)
    p1 = np.floor(2.195 * math.sqrt(n * p * q) - 4.6 * q) + 0.5
    left, right, c = mode + 0.5 - p1, mode + 0.5 + p1, 0.134 + 20.5 / (15.3 + mode)
    left_rate, right_rate = (peak - left) / (peak - left * p), (right - peak) / (right * q)
    left_rate, right_rate = left_rate * (1 + left_rate / 2), right_rate * (1 + right_rate / 2)
    p2 = p1 * (1 + 2 * c)
    p3 = p2 + c / left_rate
    p4 = p3 + c / right_rate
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
    if k <= 20 or k >= variance / 2 - 1:
        ratio = 1.0
        for step in range(int(min(mode, count)) + 1, int(max(mode, count)) + 1):
            ratio *= p / q * (n + 1) / step - p / q
        return v <= ratio if count >= mode else v * ratio <= 1
    excess = math.log(v) + k * k / (2 * variance)
    if abs(excess) > k / variance * ((k * (k / 3 + 0.625) + 1 / 6) / variance + 0.5):
        return excess < 0
    x1, f1, z, w = count + 1, mode + 1, n + 1 - mode, n + 1 - count
    bound = (mode + 0.5) * math.log(f1 / x1) + (z - 0.5) * math.log(z / w) + (count - mode) * math.log(w * p / (x1 * q))
    for x in (x1, f1, z, w):
        bound += (13860 - (462 - (132 - (99 - 140 / x**2) / x**2) / x**2) / x**2) / x / 166320
    return math.log(v) <= bound
