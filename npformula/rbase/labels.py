"""Making and reading pandas' indexes, and matching a Series to a frame's rows by label."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import pandas as pd

from npformula.conditions import DataError, listing

_TEXT: Any = pd.Index([""]).dtype
_REMEMBERED = 100  # labels; the same few name every result of a model, and of each of its refits


def index_of(labels: Any) -> Any:
    """Make an index of a list of strings, where `text_array` helps. Anything else is returned as it is."""
    if not _is_arrow_text(labels):
        return labels
    # Only the wrapper is copied, as Arrow's text cannot change; but a user can write to the wrapper.
    return _remembered_index(*labels).copy(deep=True) if len(labels) <= _REMEMBERED else _text_index(*labels)


def _text_index(*labels: str) -> pd.Index:
    return pd.Index(_arrow_text(labels), copy=False)


_remembered_index = functools.lru_cache(maxsize=256)(_text_index)


def text_array(items: Any) -> Any:
    """Make pandas' own array of a list of strings, without the inspection that takes most of its time.

    Anything else is returned as it is.
    """
    return _arrow_text(items) if _is_arrow_text(items) else items


def _is_arrow_text(items: Any) -> bool:
    return type(items) is list and getattr(_TEXT, "storage", None) == "pyarrow" and set(map(type, items)) == {str}


def _arrow_text(items: Sequence[str]) -> Any:
    import pyarrow

    return pd.arrays.ArrowStringArray(pyarrow.array(items, pyarrow.large_string()), dtype=_TEXT)


def index_items(index: pd.Index) -> list[Any]:
    """Return ``index.tolist()``, by a much shorter way for text that Arrow holds."""
    if isinstance(index.dtype, pd.StringDtype) and index.dtype.storage == "pyarrow":
        items = index.array.__arrow_array__().to_numpy().tolist()
        if None not in items:
            return items
    return index.tolist()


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
