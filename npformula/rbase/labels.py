"""Matching a Series to a frame's rows by label."""

from __future__ import annotations

from typing import Any

import pandas as pd

from npformula.conditions import DataError, listing


def match_labels(values: Any, index: pd.Index, name: str) -> Any:
    """Return a Series or frame in the order of `index`. Anything else goes by position, so is returned as it is."""
    if not isinstance(values, (pd.Series, pd.DataFrame)) or values.index.equals(index):
        return values
    advice = "; pass .to_numpy() to match by position"
    if not values.index.is_unique:
        raise DataError(f"'{name}' has repeated labels that differ from the data's, so it cannot be matched{advice}")
    positions = values.index.get_indexer(index)
    if (positions < 0).any():
        absent = listing(index[positions < 0][:3])
        raise DataError(f"the labels of '{name}' do not match the data's index: it has no {absent}{advice}")
    return values.iloc[positions]
