"""The one place where floats become text."""

from __future__ import annotations

import math
import struct
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from npformula.printing.settings import settings
from npformula.printing.text import justify

EPSILON = float(np.finfo(float).eps)

# Python has one NaN where R has NA and NaN. A plain one prints as NA; one with this payload, as NaN.
_UNDEFINED_BITS = struct.pack("<Q", 0x7FF8_0000_0000_0BAD)
UNDEFINED: float = struct.unpack("<d", _UNDEFINED_BITS)[0]


def _powers_by_squaring() -> NDArray[np.float64]:
    """Return 10^0 to 10^511. Past 10^22 their last bits depend on the method, and this one breaks ties as R does."""
    powers = np.array([1.0, 10.0])
    with np.errstate(over="ignore"):
        while len(powers) < 512:
            powers = np.concatenate([powers, powers * powers[len(powers) // 2] ** 2])
    return powers


_POWERS_OF_TEN = _powers_by_squaring()


def mark_undefined(values: ArrayLike) -> NDArray[np.float64]:
    """Return `values` with every NaN marked to print as R's NaN (0/0) rather than NA (missing)."""
    values = np.asarray(values, dtype=float)
    return np.where(np.isnan(values), UNDEFINED, values)


def format_numbers(
    values: ArrayLike, digits: int | None = None, *, nsmall: int = 0, na: str = "NA", scipen: int | None = None
) -> list[str]:
    """Format numbers as R's ``format`` does: in one notation, to common decimals and a common width.

    There are as few decimals as show every number to `digits` significant digits, and at least `nsmall`.
    """
    array = np.asarray(values)
    if array.dtype.kind in "iu":
        return justify(list(map(str, array.ravel().tolist())))
    numbers: list[float] = array.astype(float, copy=False).ravel().tolist()
    finite = numbers if math.isfinite(sum(numbers)) else list(filter(math.isfinite, numbers))
    spec = _common_format(finite, digits or settings.digits, nsmall, settings.scipen if scipen is None else scipen)
    # Adding zero turns -0.0 into 0.0.
    if finite is numbers:
        return justify([spec % (x + 0.0) for x in numbers])
    return justify([spec % (x + 0.0) if math.isfinite(x) else format_non_finite(x, na) for x in numbers])


def format_number(value: Any, digits: int | None = None, *, nsmall: int = 0) -> str:
    """Format one number, as R's ``cat`` or ``format`` does."""
    digits = digits or settings.digits
    # Of a moderate number fixed notation is never the wider, and C drops the same zeros.
    is_moderate = isinstance(value, float) and 1e-3 < abs(value) < 9999 and digits < 16 and settings.scipen >= 0
    if is_moderate and not nsmall and "e" not in (text := f"{value:.{digits}g}"):
        return text
    return format_numbers(value, digits, nsmall=nsmall)[0]


def as_character(value: float) -> str:
    """Format one number as R does for a label or in code: to 15 digits, whatever the options."""
    text = f"{float(value) + 0.0:.15g}"
    # Only a run of zeros can make scientific notation the narrower.
    if "e" in text or "000" in text or not math.isfinite(value):
        return format_numbers(float(value), 15, scipen=0)[0].lstrip()
    return text


def format_general(value: float, digits: int) -> str:
    """Format one number as R's ``formatC(x, digits=)`` does, without the padding."""
    return format(value + 0.0, f".{digits}g") if math.isfinite(value) else format_non_finite(value, "NA")


def format_fixed(value: float, decimals: int) -> str:
    """Format one number with exactly `decimals` decimals, as R's ``sprintf("%.2f")`` does."""
    return format(value, f".{decimals}f") if math.isfinite(value) else format_non_finite(value, "NA")


def format_p_values(values: ArrayLike, digits: int, *, smallest: float = EPSILON, na: str = "NA") -> list[str]:
    """Format p-values as R's ``format.pval`` does; those below `smallest` show as a bound."""
    p: list[float] = np.asarray(values, dtype=float).ravel().tolist()
    least_fixed = max(smallest, 1e-4 if digits > 1 else 1e-3)
    fixed, scientific = [x for x in p if x >= least_fixed], [x for x in p if smallest <= x < least_fixed]
    texts: dict[float, str] = {}
    for group in filter(None, (fixed, scientific)):
        texts.update(zip(group, format_numbers(group, digits), strict=True))
    bound = ""
    if any(x < smallest for x in p):
        bound_digits = max(1, digits - 2)
        room = max(map(len, texts.values()), default=0)
        if room and bound_digits > 1 and bound_digits + 6 > room:
            bound_digits = max(1, room - 7)
        gap = "" if bound_digits == 1 and room <= 6 else " "
        bound = f"<{gap}{format_number(smallest, bound_digits)}"
    return [bound if x < smallest else texts.get(x, na) for x in p]


def round_decimals(values: ArrayLike, decimals: int = 0) -> NDArray[np.float64]:
    """Round as R does: to the nearer of the two neighbouring doubles, the even one on a tie."""
    x = np.asarray(values, dtype=float)
    with np.errstate(all="ignore"):
        size, unit = np.abs(x), np.float64(10.0) ** abs(decimals)
        scale, restore = (np.multiply, np.divide) if decimals >= 0 else (np.divide, np.multiply)
        scaled = scale(size, unit)
        low = np.floor(scaled)
        down, up = restore(low, unit), restore(np.ceil(scaled), unit)
        fall, rise = size - down, up - size
        goes_down, tied = fall < rise, fall == rise
        if np.count_nonzero(tied):
            goes_down |= tied & (low % 2 == 0)
        return np.where(scaled < 1e15, np.copysign(np.where(goes_down, down, up), x), x)


def signif(values: ArrayLike, digits: int = 6) -> NDArray[np.float64]:
    """Round to significant digits."""
    x = np.asarray(values, dtype=float)
    with np.errstate(all="ignore"):
        decimals = max(1, digits) - 1 - np.floor(np.log10(np.abs(x)))
        unit = _POWERS_OF_TEN[np.fmin(np.abs(decimals), len(_POWERS_OF_TEN) - 1).astype(np.intp)]
        rounded = np.where(decimals >= 0, np.rint(x * unit) / unit, np.rint(x / unit) * unit)
    return np.where(np.isfinite(rounded), rounded, x)


def zap_small(values: ArrayLike, digits: int) -> NDArray[np.float64]:
    """Round so that numbers negligible beside the largest become zero, as R's ``zapsmall`` does."""
    x = np.asarray(values, dtype=float)
    largest = np.abs(x[np.isfinite(x)]).max(initial=0.0)
    return round_decimals(x, max(0, math.floor(digits - math.log10(largest) + 0.5)) if largest else digits)


def format_non_finite(number: float, na: str) -> str:
    """Return R's word for an infinite or undefined number, or `na` for a missing one."""
    if math.isinf(number):
        return "Inf" if number > 0 else "-Inf"
    return "NaN" if struct.pack("<d", abs(number)) == _UNDEFINED_BITS else na


def _common_format(numbers: list[float], digits: int, nsmall: int, scipen: int) -> str:
    """Choose fixed or scientific notation, whichever is narrower, and return its format spec."""
    sizes = sorted(set(map(abs, numbers)))
    if not sizes or not sizes[0]:
        sizes = sizes[1:] or [0.0]
    scientific, lowest = f"%.{digits - 1}e", min(numbers, default=0.0)
    decimals, significant, exponent_width = 0, 1, 4
    for size in sizes:
        mantissa, _, power = (scientific % size).partition("e")
        needed, exponent = len(mantissa.rstrip("0")) - (digits > 1), int(power)
        if needed - exponent - 1 > decimals:
            decimals = needed - exponent - 1
        if exponent <= -100:
            exponent_width = 5
        if needed > significant:
            significant = needed
        if needed == digits:  # no larger number can need more digits or decimals
            break
    whole_width = _whole_digits(sizes[-1], digits)
    if whole_width > 100:
        exponent_width = 5
    if lowest < 0:
        whole_width = max(whole_width, _whole_digits(-lowest, digits) + 1)
    fixed_width = whole_width + decimals + (decimals > 0)
    scientific_width = (lowest < 0) + significant + (significant > 1) + exponent_width
    if fixed_width <= scientific_width + scipen:
        decimals = max(decimals, nsmall)
        return f"%{whole_width + decimals + (decimals > 0)}.{decimals}f"
    return f"%{scientific_width}.{significant - 1}e"


def _whole_digits(size: float, digits: int) -> int:
    """Count the places before the point."""
    if size < 9:
        return 1
    exponent = int(f"{size:.{digits - 1}e}".partition("e")[2])
    # 99999 shown to 3 digits is 1e+05, yet in fixed notation it still takes five places.
    rounded_up = 0 < exponent <= 22 and size < 10.0**exponent - 0.5 / 10 ** max(0, digits - exponent)
    return exponent + 1 - rounded_up
