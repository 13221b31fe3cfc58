"""Where a formula's names get their values: the data's columns first, then the caller's variables."""

from __future__ import annotations

import pickle
import string
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import DataError, FormulaError
from npformula.core.arrays import Integers
from npformula.formulas.dataset import Dataset, has_length
from npformula.rbase.columns import read_instants, read_value
from npformula.rbase.labels import match_labels
from npformula.rbase.values import Categories, Instants, Logical, Value, WholeNumbers, as_categories, is_missing, take

_CONSTANTS: dict[str, Value] = {
    "pi": np.array([np.pi]),
    "T": Logical(np.ones(1)),
    "F": Logical(np.zeros(1)),
    "letters": Categories.from_labels(np.arange(26), string.ascii_lowercase),
    "LETTERS": Categories.from_labels(np.arange(26), string.ascii_uppercase),
}
_PYTHON_WORDS = {"True": "TRUE", "False": "FALSE", "None": "NULL", "np.pi": "pi", "np.nan": "NA", "np.inf": "Inf"}


@dataclass(frozen=True, repr=False, eq=False)
class PickledByValue:
    """Is replaced, on loading, by what its bytes hold."""

    content: bytes

    @classmethod
    def of(cls, item: Any) -> PickledByValue:
        import cloudpickle

        return cls(cloudpickle.dumps(item))

    def __reduce__(self) -> tuple[Any, tuple[bytes]]:
        return pickle.loads, (self.content,)


@dataclass(frozen=True, repr=False, eq=False)
class Environment:
    """The data and the caller's variables. With `rows`, it shows only those rows, as if there were no others."""

    data: Dataset
    variables: dict[str, Any] = field(default_factory=dict)
    functions: dict[str, Any] = field(default_factory=dict)
    rows: Integers | None = None

    @classmethod
    def without_data(cls, variables: dict[str, Any], functions: dict[str, Any], names: Iterable[str]) -> Environment:
        """Let the first vector among `names` stand in for the data's rows."""
        first: Any = next((variables[name] for name in names if has_length(variables.get(name))), [])
        index = first.index if isinstance(first, (pd.Series, pd.DataFrame)) else None
        return cls(Dataset({}, [], len(first), index), variables, functions)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the caller's functions by value, since another process has no lambda or script to import them from."""
        if not self.functions:
            return vars(self)
        return {**vars(self), "functions": PickledByValue.of(self.functions)}

    @property
    def size(self) -> int:
        return self.data.size if self.rows is None else len(self.rows)

    @cached_property
    def index(self) -> pd.Index:
        return self.data.index if self.rows is None else self.data.index[self.rows]

    def take(self, rows: Integers) -> Environment:
        """Narrow to some of the rows now shown."""
        return replace(self, rows=rows if self.rows is None else self.rows[rows])

    def lookup(self, name: str) -> Value:
        if name in self.data:
            return self._shown(self.data.value(name))
        if name in self.variables:
            return self.part_of(name, self.variables[name])
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        hint = f"; in a formula write {_PYTHON_WORDS[name]}" if name in _PYTHON_WORDS else self.data.hint(name)
        raise FormulaError(f"object '{name}' not found among the data's columns or your variables{hint}")

    def part_of(self, name: str, part: Any) -> Value:
        """Read `part`, which is the caller's variable `name` or some of its columns."""
        return self.by_row(part, name) if self.varies_by_row(name) else read_value(part, name)

    def varies_by_row(self, name: str) -> bool:
        """Whether `name` is a column, or a variable with a value for each row, not a setting such as a degree."""
        if name in self.data:
            return True
        item = self.variables.get(name)
        if isinstance(item, (pd.Series, pd.DataFrame)):
            return len(item) >= self.data.size
        return has_length(item) and len(item) == self.data.size  # type: ignore[arg-type]

    def by_row(self, item: Any, name: str) -> Value:
        """Read something that has a value for each of the data's rows: a Series by label, else by position."""
        labelled = isinstance(item, (pd.Series, pd.DataFrame))
        value = read_value(match_labels(item, self.data.index, name) if labelled else item, name)
        if len(value) != self.data.size:
            raise DataError(f"'{name}' has {len(value)} values, but the data have {self.data.size} rows")
        return self._shown(value)

    def _shown(self, value: Value) -> Value:
        return value if self.rows is None else take(value, self.rows)


@dataclass(frozen=True, repr=False, eq=False)
class NewEnvironment(Environment):
    """New data, seen through the environment of a fit: its settings still hold, and columns keep their kind."""

    fitted: Environment = field(kw_only=True)

    def lookup(self, name: str) -> Value:
        if not self.fitted.varies_by_row(name):
            return self.fitted.lookup(name)
        if not self.varies_by_row(name):
            raise DataError(f"column '{name}' not found in newdata{self.data.hint(name)}")
        old = self.fitted.data.value(name) if name in self.fitted.data else self.fitted.lookup(name)
        return _of_same_kind(super().lookup(name), old, name)


def _of_same_kind(new: Value, old: Value, name: str) -> Value:
    if isinstance(old, Categories):
        return replace(as_categories(new).starting_with(old.levels), ordered=old.ordered, is_text=old.is_text)
    if isinstance(new, Categories) and is_missing(new).all():
        new = np.full(len(new), np.nan)
    if isinstance(new, Categories) and isinstance(old, Instants):
        return read_instants(new, name)
    if isinstance(new, Instants) and isinstance(old, WholeNumbers):
        raise DataError(f"'{name}' held whole numbers when the model was fitted, but newdata has dates")
    if isinstance(new, Categories):
        kind = "TRUE or FALSE" if isinstance(old, Logical) else "numbers"
        raise DataError(
            f"'{name}' held {kind} when the model was fitted, but newdata has text: '{new.used_levels()[0]}'"
        )
    if isinstance(old, Logical) and isinstance(new, np.ndarray):
        if not np.isin(new[~np.isnan(new)], (0, 1)).all():
            raise DataError(f"'{name}' held TRUE or FALSE when the model was fitted, but newdata has other numbers")
        return Logical(new)
    return new.values if isinstance(new, Logical) and not isinstance(old, Logical) else new
