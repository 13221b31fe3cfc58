"""Sample quantiles of arrays, by each of the nine definitions of Hyndman and Fan (1996)."""

from __future__ import annotations

import numpy as np

from npformula.conditions import ArgumentError, DataError, whole_number
from npformula.core.arrays import Floats, Integers
from npformula.printing.numbers import EPSILON, mark_undefined

QUARTILES = np.linspace(0, 1, 5)

# The k-th of n values stands for the probability (k - a) / (n + 1 - a - b).
_PLOTTING_CONSTANTS = {4: (0, 1), 5: (0.5, 0.5), 6: (0, 0), 7: (1, 1), 8: (1 / 3, 1 / 3), 9: (3 / 8, 3 / 8)}
_MOST_SELECTIONS = 12  # beyond this many order statistics, sorting is quicker
_FEW_VALUES = 3000  # as it is below this many values


def checked_quantiles(numbers: Floats, shares: Floats, kind: object, *, na_rm: bool) -> Floats:
    """Return quantiles as a user asked for them; a missing probability gives a missing result."""
    if (np.abs(shares - 0.5) > 0.5 + 100 * EPSILON).any():
        raise ArgumentError("'probs' must lie between 0 and 1")
    known = known_values(numbers)
    if len(known) < len(numbers) and not na_rm:
        raise DataError("missing values are not allowed unless na_rm=True (in a formula, na.rm = TRUE)")
    values, asked = np.full(len(shares), np.nan), ~np.isnan(shares)
    values[asked] = sample_quantiles(known, np.clip(shares[asked], 0, 1), whole_number("type", kind, 1, 9))
    return values


def known_values(numbers: Floats) -> Floats:
    """Return a copy of the numbers that are not missing."""
    missing = np.isnan(numbers)
    return numbers[~missing] if missing.any() else numbers.copy()


def sample_quantiles(x: Floats, shares: Floats, kind: int) -> Floats:
    """Return quantiles of `x`, which has no NaN and is left in another order."""
    count = len(x)
    if not count:
        return np.full(len(shares), np.nan)
    fuzz = 0 if kind == 7 else 4 * EPSILON
    if kind > 3:
        a, b = _PLOTTING_CONSTANTS[kind]
        places = a + shares * (count + 1 - a - b)
    else:
        places = count * shares - 0.5 * (kind == 3)
    below = np.floor(places * (1 + fuzz))
    weights = np.where(places - below > fuzz * np.abs(places), places - below, 0.0)
    if kind <= 3:
        at_a_jump = below % 2 if kind == 3 else (kind - 1) / 2
        weights = np.where(places > below, 1.0, at_a_jump)
    ranks = np.minimum(np.maximum([below - 1, below], 0), count - 1).astype(np.intp)
    low, high = _order_statistics(x, ranks)
    with np.errstate(invalid="ignore"):
        between = mark_undefined((1 - weights) * low + weights * high)
    return np.where((weights == 0) | (low == high), low, np.where(weights == 1, high, between))


def _order_statistics(x: Floats, ranks: Integers) -> Floats:
    if len(x) < _FEW_VALUES or len(wanted := np.unique(ranks)) > _MOST_SELECTIONS:
        x.sort()
    else:
        _select(x, wanted)
    return x[ranks]


def _select(x: Floats, ranks: Integers) -> None:
    """Put the values of sorted `ranks` in their places, one at a time: NumPy vectorises only a single selection."""
    if not len(ranks):
        return
    middle = int(np.abs(ranks - len(x) // 2).argmin())
    rank = int(ranks[middle])
    if rank in (0, len(x) - 1):
        extreme = int(x.argmax() if rank else x.argmin())
        x[[rank, extreme]] = x[[extreme, rank]]
    else:
        x.partition(rank)
    _select(x[:rank], ranks[:middle])
    _select(x[rank + 1 :], ranks[middle + 1 :] - rank - 1)
