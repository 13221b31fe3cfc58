"""Families of power transformations. Each takes one column, in which NaN stays NaN."""

from __future__ import annotations

import numpy as np

from npformula.core.arrays import Floats


def scaled_power(logs: Floats, power: float) -> Floats:
    """Return (x^power - 1) / power from the logarithms of x; at a power of zero, its limit."""
    return np.expm1(power * logs) / power if abs(power) > 1e-100 else logs.copy()


def box_cox(x: Floats, power: float, adjusted: bool = False) -> Floats:
    """Box and Cox (1964), for positive `x`. If `adjusted`, the geometric mean of the slopes is 1."""
    logs = np.log(x)
    return scaled_power(logs, power) * (np.exp((1 - power) * _mean(logs)) if adjusted else 1.0)


def yeo_johnson(x: Floats, power: float, adjusted: bool = False) -> Floats:
    """Yeo and Johnson (2000), for any `x`."""
    logs, negative = np.log1p(np.abs(x)), x < 0
    values = scaled_power(logs, power)
    values[negative] = -scaled_power(logs[negative], 2 - power)
    return values * (np.exp((1 - power) * _mean(np.copysign(logs, x))) if adjusted else 1.0)


def box_cox_negative(x: Floats, power: float, gamma: float, adjusted: bool = False) -> Floats:
    """Hawkins and Weisberg (2017): the Box-Cox transformation of (x + sqrt(x^2 + gamma^2)) / 2."""
    length = np.hypot(x, gamma)
    # The two forms are equal, and each cancels on the other's side of zero.
    logs = np.log(np.where(x < 0, gamma**2 / (length + np.abs(x)), x + length) / 2)
    return scaled_power(logs, power) * (np.exp(-_mean(power * logs - np.log(length))) if adjusted else 1.0)


def box_cox_negative_inverse(values: Floats, power: float, gamma: float) -> Floats:
    """Undo `box_cox_negative`."""
    z = np.exp(np.log1p(power * values) / power if power else values)
    return z - gamma**2 / (4 * z)


def _mean(values: Floats) -> float:
    present = values[~np.isnan(values)]
    return float(present.mean()) if len(present) else np.nan
