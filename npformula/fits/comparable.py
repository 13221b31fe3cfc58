"""Whether fits saw the same data, without which their likelihoods cannot be compared."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from npformula.conditions import DataError
from npformula.core.arrays import Floats, Integers
from npformula.fits.fit import Fit

SAME_ROWS_ADVICE = "drop the incomplete rows first, as with data.dropna(), or give each model the same subset="


def check_same_rows(fits: Sequence[Fit]) -> None:
    """Raise if the fits used different rows."""
    if len({fit.frame.rows.count for fit in fits}) > 1:
        counts = ", ".join(str(fit.frame.rows.count) for fit in fits)
        raise DataError(f"models were not all fitted to the same size of dataset: {counts} rows; {SAME_ROWS_ADVICE}")
    if any(_have_other_rows(fits[0], fit) for fit in fits[1:]):
        raise DataError(f"the models were fitted to different rows, though to as many; {SAME_ROWS_ADVICE}")


def check_comparable(fits: Sequence[Fit]) -> None:
    """Raise unless the fits share their rows, response and weights."""
    check_same_rows(fits)
    first = fits[0]
    for fit in fits[1:]:
        order: Integers | slice = slice(None)
        if not _agree(first.observed(), fit.observed()):
            order = _order_by_label(first, fit)
        if not _agree(first.observed(), fit.observed()[order]):
            one, other = first.frame.response_label, fit.frame.response_label
            if one != other:
                raise DataError(f"the models have different responses, '{one}' and '{other}', so cannot be compared")
            raise DataError(f"the models were fitted to different rows or values of '{one}'; give them the same data")
        if not _agree(_weights(first), _weights(fit)[order]):
            raise DataError("the models have different weights, so cannot be compared")


def _have_other_rows(first: Fit, fit: Fit) -> bool:
    one, other = first.frame.rows, fit.frame.rows
    if np.array_equal(one.positions, other.positions) and _agree(first.observed(), fit.observed()):
        return False  # the usual case, settled without making any labels
    if one.environment.index.equals(other.environment.index):
        return not np.array_equal(np.sort(one.positions), np.sort(other.positions))
    # Two frames may label the same rows differently, so only a response that they share can tell.
    if first.frame.response_label != fit.frame.response_label or one.index.equals(other.index):
        return False
    values, others = first.observed(), fit.observed()
    return values.ndim == others.ndim == 1 and not _agree(np.sort(values), np.sort(others))


def _weights(fit: Fit) -> Floats:
    return fit.design.row_weights


def _agree(one: Floats, other: Floats) -> bool:
    return one.shape == other.shape and (np.array_equal(one, other) or np.allclose(one, other, rtol=1e-10, atol=0))


def _order_by_label(first: Fit, fit: Fit) -> Integers | slice:
    """Return where each of `first`'s rows lies among `fit`'s, if the data were only sorted differently."""
    labels = fit.frame.rows.index
    order = labels.get_indexer(first.frame.rows.index) if labels.is_unique else None
    return slice(None) if order is None or (order < 0).any() else order
