"""R's kinds of vector, as the formula language and the factor functions hold them.

A plain float array is a numeric vector, with NaN for a missing value.
"""

from __future__ import annotations

import functools
import itertools
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from npformula.conditions import DataError
from npformula.core.arrays import Booleans, Floats, Integers, take_rows
from npformula.printing.numbers import as_character
from npformula.rbase.labels import index_of

MAX_LEVELS = 50_000  # of a factor in a formula
MAX_SEQUENCE = 10_000_000  # values that a call such as 1:n or rep may make
MISSING_LEVEL = "<NA>"  # the level of missing values, where they are given one
SECONDS_A_DAY = 86400

_FEW_LEVELS = 1000
_ROUND_NUMBER = re.compile(r"-?[1-9](\.[0-9]{1,4})?e\+0[5-9]")


class WholeNumbers(np.ndarray):
    """Floats that were integers. R labels a level 100000 if it is an integer, but 1e+05 if not."""


class Instants(np.ndarray):
    """Seconds since 1970 that were datetimes with no time zone, so that they can be compared with dates in text."""


class Days(np.ndarray):
    """Days since 1970, as R counts a date."""

    def instants(self) -> Instants:
        return (self * SECONDS_A_DAY).view(Instants)


@dataclass(frozen=True, repr=False, eq=False)
class Logical:
    """A three-valued vector: 1, 0 or NaN."""

    values: Floats

    def __len__(self) -> int:
        return len(self.values)


@dataclass(frozen=True, repr=False, eq=False)
class Matrix:
    """Several numeric columns that form one variable, such as a spline basis."""

    values: Floats
    names: tuple[str, ...] | None = None

    def __len__(self) -> int:
        return len(self.values)


@dataclass(frozen=True, repr=False, eq=False)
class Categories:
    """A factor, or text. A missing value has code -1.

    Text has its levels in dictionary order, unless there are more than `MAX_LEVELS`: a column of identifiers is seldom
    used as a factor, so its sorting waits for `as_categories`.
    """

    codes: Integers
    levels: tuple[str, ...]
    ordered: bool = False
    is_text: bool = False
    contrast: Any = None  # what C() attached

    def __len__(self) -> int:
        return len(self.codes)

    @classmethod
    def from_labels(cls, codes: Integers, labels: Sequence[str]) -> Categories:
        """Make text from codes into `labels`, which may come in any order and repeat."""
        unsorted = cls(codes, tuple(labels), is_text=True)
        return unsorted.with_levels(dictionary_order(dict.fromkeys(labels)))

    def sorted(self) -> Categories:
        """Return text with its levels in order however many they are, and a factor as it is."""
        waiting = self.is_text and len(self.levels) > MAX_LEVELS
        return self.from_labels(self.codes, self.levels) if waiting else self

    def with_levels(self, levels: Iterable[str]) -> Categories:
        """Recode to `levels`; a value not among them becomes missing."""
        levels = tuple(levels)
        if levels == self.levels:
            return self
        position = {level: code for code, level in enumerate(levels)}
        found = [position.get(level, -1) for level in self.levels]
        if -1 in found:
            spelt = {_spelt_out(level): code for code, level in enumerate(levels)} | position
            found = [spelt.get(level, spelt.get(_spelt_out(level), -1)) for level in self.levels]
        return replace(self, codes=np.array([*found, -1], dtype=np.intp)[self.codes], levels=levels)

    def starting_with(self, levels: Sequence[str]) -> Categories:
        """Recode to `levels`, followed by any others that occur."""
        known = set(map(_spelt_out, levels))
        return self.with_levels([*levels, *(level for level in self.used_levels() if _spelt_out(level) not in known)])

    def with_missing_level(self) -> Categories:
        """Make the missing values a last level."""
        levels = tuple(dict.fromkeys([*self.levels, MISSING_LEVEL]))
        return replace(
            self, codes=np.where(self.codes < 0, np.intp(levels.index(MISSING_LEVEL)), self.codes), levels=levels
        )

    def counts(self, weights: Floats | None = None) -> Floats:
        """Count the rows, or sum their weights, at each level."""
        return np.bincount(self.codes + 1, weights, len(self.levels) + 1)[1:].astype(float)

    def used_levels(self) -> list[str]:
        opening = 30 * len(self.levels)
        if len(self) > 4 * opening and np.bincount(self.codes[:opening] + 1, None, len(self.levels) + 1)[1:].all():
            return list(self.levels)
        return list(itertools.compress(self.levels, self.counts().tolist()))

    def labels(self) -> np.ndarray:
        """Return each element's level, or None."""
        return np.array([*self.levels, None], dtype=object)[self.codes]

    def to_pandas(self) -> pd.Categorical:
        levels = _level_index(self.levels).copy() if len(self.levels) <= _FEW_LEVELS else index_of(list(self.levels))
        return pd.Categorical.from_codes(self.codes, dtype=pd.CategoricalDtype(levels, self.ordered), validate=False)


@functools.lru_cache(maxsize=64)
def _level_index(levels: tuple[str, ...]) -> pd.Index:
    """Remembered, since pandas is slow to check that levels are distinct, and an index's copies share the answer."""
    return pd.Index(levels)


Value: TypeAlias = Floats | Logical | Matrix | Categories


def bare_label(label: str) -> str:
    """Return a level as R writes it in a coefficient's name, the heading of a slice, or a flat table."""
    return "NA" if label == MISSING_LEVEL else label


def on_one_clock(values: list[Any]) -> list[Any]:
    """Count any dates in seconds, if they stand beside a datetime."""
    if Instants not in map(type, values):
        return values
    return [value.instants() if isinstance(value, Days) else value for value in values]


def take(value: Value, rows: Integers) -> Value:
    """Return the elements, or a matrix's rows, at the given positions."""
    if isinstance(value, np.ndarray):
        return value.take(rows)
    if isinstance(value, Categories):
        return replace(value, codes=value.codes.take(rows))
    return replace(value, values=take_rows(value.values, rows))


def is_missing(value: Value) -> Booleans:
    """Mark the missing elements, or a matrix's incomplete rows."""
    if isinstance(value, Categories):
        return value.codes < 0
    if isinstance(value, Matrix):
        return np.asarray(np.isnan(value.values).any(axis=1))
    return np.isnan(np.asarray(value) if isinstance(value, np.ndarray) else value.values)


def as_categories(value: Value, *, limit: int | None = None) -> Categories:
    """Return a vector as a factor, with the levels that R's ``factor`` would give it; refuse more than `limit`."""
    if isinstance(value, Logical):
        return Categories(np.where(np.isnan(value.values), -1, value.values).astype(np.intp), ("FALSE", "TRUE"))
    if isinstance(value, Categories):
        if limit is not None and len(value.levels) > limit:
            check_level_count(int(np.count_nonzero(value.counts())), limit)
        return value.sorted()
    array = value.values if isinstance(value, Matrix) else np.asarray(value)
    if array.size > len(array):
        raise DataError("a matrix of several columns cannot be a factor")
    codes, numbers = pd.factorize(array.ravel(), sort=True)
    check_level_count(len(numbers), limit)
    labels = _labels(numbers, type(value), has_missing=bool((codes < 0).any()))
    # Numbers that agree to 15 digits share a level.
    return Categories(codes, labels).with_levels(dict.fromkeys(labels))


def check_level_count(count: int, limit: int | None) -> None:
    if limit is not None and count > limit:
        raise DataError(f"it has {count:,} different values, but a factor can have at most {limit:,} levels")


def _labels(numbers: Floats, kind: type, *, has_missing: bool) -> tuple[str, ...]:
    if kind in (Instants, Days):
        return tuple(pd.to_datetime(numbers, unit="s" if kind is Instants else "D").astype(str))
    largest = np.abs(numbers).max(initial=0)
    if kind is WholeNumbers and largest >= 2**53:
        raise DataError("integers above 2**53 lose digits as numbers; convert the column with .astype(str)")
    # pandas keeps integers as floats when some are missing. Below 1e5, R writes whole floats as integers too.
    if (
        largest < 2**53
        and (numbers == np.floor(numbers)).all()
        and (kind is WholeNumbers or has_missing or largest < 1e5)
    ):
        return tuple(map(str, numbers.astype(np.int64).tolist()))
    return tuple(as_character(number) for number in numbers.tolist())


def _spelt_out(level: str) -> str:
    """Return "100000" for "1e+05", and any other text as it is."""
    return str(int(float(level))) if "e+" in level and _ROUND_NUMBER.fullmatch(level) else level


def to_pandas(value: Value) -> Any:
    """Return a value as an array that pandas can hold in a column; a matrix stays two-dimensional."""
    if isinstance(value, Categories):
        return value.labels() if value.is_text else value.to_pandas()
    if isinstance(value, Logical):
        missing = np.isnan(value.values)
        return pd.arrays.BooleanArray(value.values == 1, missing) if missing.any() else value.values == 1
    return value.values if isinstance(value, Matrix) else np.asarray(value)


# Unicode's default collation puts spaces and punctuation, in this order, before digits and letters.
_PUNCTUATION = {ord(mark): rank for rank, mark in enumerate("\t\n _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$")}
_PRIMARY_ORDER = {code: chr(rank) for code, rank in _PUNCTUATION.items()} | str.maketrans(
    {"æ": "ae", "œ": "oe", "ø": "o", "đ": "d", "ł": "l", "–": chr(4), "—": chr(4), "’": chr(11), "£": "%", "€": "&"}
)
_SEPARATOR = "\x7f"
_ACCENT_ORDER = {
    ord(accent): chr(0x2F0 + rank) for rank, accent in enumerate("\u0301\u0300\u0306\u0302\u030c\u030a\u0308")
}


def dictionary_order(labels: Iterable[str]) -> list[str]:
    """Sort as R does, whatever the locale: by letters, then accents, then lower case first (``a A b B``)."""

    def key(label: str) -> tuple[str, str, str]:
        accented = letters = label.casefold()
        if not label.isascii():
            accented = unicodedata.normalize("NFKD", accented)
            letters = "".join(character for character in accented if not unicodedata.combining(character))
        return letters.translate(_PRIMARY_ORDER), accented.translate(_ACCENT_ORDER), label.swapcase()

    labels = list(labels)
    if (joined := _SEPARATOR.join(labels)).isascii():
        # Where the letters alone tell plain text apart, one translation makes every key.
        by_letters = joined.lower().translate(_PRIMARY_ORDER).split(_SEPARATOR)
        if len(by_letters) == len(labels) == len(spelt := dict(zip(by_letters, labels, strict=True))):
            return [spelt[letters] for letters in sorted(by_letters)]
    return sorted(labels, key=key)
