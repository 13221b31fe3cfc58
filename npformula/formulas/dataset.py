"""A frame of any kind, as it was when it was handed over."""

from __future__ import annotations

import copy
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import DataError, listing, suggestion
from npformula.formulas.syntax import backticked
from npformula.rbase.columns import bare_column, label_of, read_value, text_from_codes
from npformula.rbase.datasets import row_names
from npformula.rbase.labels import index_items, match_labels
from npformula.rbase.values import Categories, Value

_COPY_ON_WRITE = int(pd.__version__.partition(".")[0]) >= 3


class Dataset:
    """Columns by name, each converted when it is first used. Later changes to the source do not reach it."""

    def __init__(self, source: Any, keys: list[Any], size: int, index: pd.Index | None) -> None:
        self._source, self._keys, self.size, self._index = source, keys, size, index
        self._positions = {_column_name(key): position for position, key in enumerate(keys)}
        self._values: dict[str, Value] = {}
        if len(self._positions) < len(keys):
            repeated = [name for name, count in Counter(map(_column_name, keys)).items() if count > 1]
            raise DataError(f"the data have duplicate column names: {listing(repeated)}; rename or drop the repeats")

    @classmethod
    def read(cls, data: Any, argument: str = "data") -> Dataset:
        """Take in a pandas, Polars or Arrow frame, or a dict of columns."""
        if isinstance(data, Dataset):
            return data
        if isinstance(data, pd.DataFrame):
            return cls(snapshot(data), index_items(data.columns), len(data), data.index)
        if isinstance(data, pd.Series) and argument == "newdata":  # one row, as from frame.iloc[0]
            return cls.read(pd.DataFrame({key: [item] for key, item in data.items()}, index=[data.name]))
        if isinstance(data, Mapping):
            return cls._from_columns(data)
        return cls._from_other_frame(data, argument)

    @classmethod
    def _from_columns(cls, columns: Mapping[Any, Any]) -> Dataset:
        index = next((column.index for column in columns.values() if isinstance(column, pd.Series)), None)
        sizes = {name: len(column) for name, column in columns.items() if has_length(column)}
        size = next((size for size in sizes.values() if size != 1), 1)
        source = {}
        for name, column in columns.items():
            if sizes.get(name, 1) not in (1, size):
                raise DataError(f"column '{name}' has {sizes[name]} values, but the first has {size}")
            if sizes.get(name, 1) != size:
                column = [next(iter(column)) if name in sizes else column] * size
            source[name] = snapshot(column if index is None else match_labels(column, index, str(name)))
        return cls(source, list(source), size, index)

    @classmethod
    def _from_other_frame(cls, data: Any, argument: str) -> Dataset:
        import narwhals

        frame = narwhals.from_native(data, pass_through=True)
        if isinstance(frame, narwhals.LazyFrame):
            raise DataError(f"'{argument}' is a lazy frame; call .collect() on it first")
        if not isinstance(frame, narwhals.DataFrame):
            raise DataError(
                f"'{argument}' must be a pandas, Polars or Arrow frame, or a dict, not a {type(data).__name__}"
            )
        return cls(_OtherFrame(frame.to_native()), list(frame.columns), len(frame), None)

    @property
    def names(self) -> list[str]:
        return list(self._positions)

    def __contains__(self, name: str) -> bool:
        return name in self._positions

    def hint(self, name: str) -> str:
        """Guess, for a message, why there is no column `name`."""
        if self._index is not None and name in self._index.names:
            return "; it is in the index, so call .reset_index()"
        for column in self._positions:
            if (separator := re.search(r"[;\t|,]", column)) and name in re.split(r"\W*[;\t|,]\W*", column):
                return f"; the column {column!r} suggests that the file needs sep={separator.group()!r}"
        nearest = suggestion(name, self._positions)
        if not nearest and sum(column.startswith("Unnamed: ") for column in self._positions) > len(self._positions) / 2:
            return "; most columns have no name, so the headings may be on a later line: see skiprows="
        if any(f"'{column}'?" in nearest and backticked(column) != column for column in self._positions):
            return f"{nearest} Write it in backticks"
        return nearest or (f"; the columns are {listing(self._positions)}" if self._positions else "")

    def value(self, name: str) -> Value:
        if name not in self._values:
            source, position = self._source, self._positions[name]
            column = bare_column(source, position) if isinstance(source, pd.DataFrame) else source[self._keys[position]]
            self._values[name] = read_value(column, name)
        return self._values[name]

    @cached_property
    def index(self) -> pd.Index:
        """The source's own index, or else R's row names."""
        return row_names(self.size) if self._index is None else self._index

    def to_pandas(self) -> pd.DataFrame:
        """Return all the columns, as they were given."""
        if isinstance(self._source, pd.DataFrame):
            return snapshot(self._source)
        columns = {key: self._source[key] for key in self._keys}
        for key, column in columns.items():
            if isinstance(column, (pd.Series, Categories)):
                columns[key] = column.array if isinstance(column, pd.Series) else column.labels()
        return pd.DataFrame(columns, index=self.index)


class _OtherFrame:
    """Gives the columns of a Polars or Arrow frame as arrays."""

    def __init__(self, native: Any) -> None:
        import narwhals

        self._frame = narwhals.from_native(native, eager_only=True).clone()

    def __reduce__(self) -> tuple[type, tuple[Any]]:
        return type(self), (self._frame.to_native(),)

    def __getitem__(self, name: str) -> Any:
        import narwhals

        column = self._frame.get_column(name)
        if column.implementation.is_pyarrow():
            return column.to_native().to_pandas()
        if column.dtype not in (narwhals.String, narwhals.Categorical, narwhals.Enum):
            return column.to_numpy()
        # Coding the text where it is saves making a Python string for each row.
        native = column.to_native()
        if column.dtype == narwhals.String:
            native = column.cast(narwhals.Enum(column.drop_nulls().unique().to_list())).to_native()
        physical = native.to_physical()
        codes = (physical.cast(int).fill_null(-1) if physical.null_count() else physical).to_numpy().astype(np.intp)
        if isinstance(column.dtype, narwhals.Enum):
            return pd.Categorical.from_codes(codes, list(column.dtype.categories))
        # A Polars categorical numbers its values among those of every other such column.
        examples = np.full(codes.max(initial=0) + 2, -1)
        examples[codes] = np.arange(len(codes))
        present = examples[:-1] >= 0
        recoding = np.append(np.cumsum(present) - 1, -1)
        return text_from_codes(recoding[codes], native.gather(examples[:-1][present]).to_list())


def _column_name(key: Any) -> str:
    """Name a column as a formula would. One spelling of each accent makes typed names match a file's."""
    name = key if isinstance(key, str) else label_of(key)
    return name if name.isascii() else unicodedata.normalize("NFC", name)


def has_length(item: Any) -> bool:
    """Whether `item` holds several values, rather than being one."""
    return np.iterable(item) and hasattr(item, "__len__") and not isinstance(item, str)


def snapshot(item: Any) -> Any:
    """Return a copy that later changes to `item` cannot reach; from pandas 3 on, a frame's costs nothing."""
    if isinstance(item, (pd.DataFrame, pd.Series)):
        return item.copy(deep=not _COPY_ON_WRITE)
    if isinstance(item, dict):
        return {key: snapshot(value) for key, value in item.items()}
    if isinstance(item, list) and item and has_length(item[0]):
        return [snapshot(part) for part in item]
    if isinstance(item, (np.ndarray, pd.api.extensions.ExtensionArray, list)):
        return item.copy()
    return copy.copy(item) if hasattr(item, "__array__") else item
