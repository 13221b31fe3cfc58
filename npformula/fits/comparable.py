"""Whether fits saw the same data, without which their likelihoods cannot be compared."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from npformula.conditions import DataError
from npformula.core.arrays import Floats, Integers
from npformula.fits.fit import Fit

SAME_ROWS_ADVICE = "drop the incomplete rows first, as with data.dropna(), or give each model the same subset="


def check_same_rows(fits: Sequence[Fit]) -> None:
    """Raise if the fits used different numbers of rows, or different rows of one frame."""
    first, *others = (fit.frame.rows for fit in fits)
    if any(rows.count != first.count for rows in others):
        counts = ", ".join(str(fit.frame.rows.count) for fit in fits)
        raise DataError(f"models were not all fitted to the same size of dataset: {counts} rows; {SAME_ROWS_ADVICE}")
    for rows in others:
        if first.count == first.environment.size or np.array_equal(first.positions, rows.positions):
            continue
        same_frame = rows.environment.index.equals(first.environment.index)
        if same_frame and not np.array_equal(np.sort(first.positions), np.sort(rows.positions)):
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


def _weights(fit: Fit) -> Floats:
    return fit.design.row_weights


def _agree(one: Floats, other: Floats) -> bool:
    return one.shape == other.shape and (np.array_equal(one, other) or np.allclose(one, other, rtol=1e-10, atol=0))


def _order_by_label(first: Fit, fit: Fit) -> Integers | slice:
    """Return where each of `first`'s rows lies among `fit`'s, if the data were only sorted differently."""
    labels = fit.frame.rows.index
    order = labels.get_indexer(first.frame.rows.index) if labels.is_unique else None
    return slice(None) if order is None or (order < 0).any() else order
