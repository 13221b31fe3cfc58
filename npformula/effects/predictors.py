"""A model's predictors as they stand in the data, before the formula transforms them."""

from __future__ import annotations

import numbers
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, DataError, listing, suggestion, whole_number
from npformula.core.arrays import Floats, Integers
from npformula.fits.fit import Fit
from npformula.formulas.syntax import Apply, Name
from npformula.printing.numbers import as_character, signif
from npformula.rbase.columns import label_of, read_numbers
from npformula.rbase.values import Categories, Logical, Matrix, Value, as_categories, take

MAX_POINTS = 1_000_000
_MAKES_FACTOR = {"factor", "as.factor", "ordered", "as.ordered", "as.character"}


@dataclass(frozen=True, repr=False, eq=False)
class Predictor:
    """A column on the fit's rows. It counts as a factor if it is text or logical, or the formula makes it one."""

    name: str
    value: Value
    is_factor: bool

    @cached_property
    def categories(self) -> Categories:
        factor = as_categories(self.value)
        return factor.with_levels(factor.used_levels())

    @cached_property
    def known(self) -> Floats:
        """A covariate's values, less any that are missing, as they may be under ``ifelse(is.na(x), ...)``."""
        values = np.asarray(self.value.values if isinstance(self.value, Matrix) else self.value)
        return values if values.ndim > 1 or np.isfinite(values.sum()) else values[np.isfinite(values)]

    def at(self, settings: Floats | Integers) -> Value:
        """Return values of this predictor's own kind, from numbers or from a factor's codes."""
        if isinstance(self.value, Categories):
            return replace(self.categories, codes=np.asarray(settings, dtype=np.intp))
        if self.is_factor:
            examples = np.empty(len(self.categories.levels) + 1, dtype=np.intp)
            examples[self.categories.codes] = np.arange(len(self.value))
            return take(self.value, examples[np.asarray(settings, dtype=np.intp)])
        values = np.asarray(settings, dtype=float)
        return replace(self.value, values=values) if isinstance(self.value, Matrix) else values.view(type(self.value))

    def code_of(self, level: Any) -> int:
        label, levels = label_of(level), self.categories.levels
        if label not in levels:
            raise ArgumentError(f"'{self.name}' has no level '{label}'; it has {listing(levels)}")
        return levels.index(label)


@dataclass(frozen=True)
class Focus:
    """A predictor that an effect varies, and its `values`: numbers, or a factor's codes."""

    predictor: Predictor
    values: Floats

    @property
    def name(self) -> str:
        return self.predictor.name

    @property
    def is_factor(self) -> bool:
        return self.predictor.is_factor

    @property
    def labels(self) -> list[str]:
        if self.is_factor:
            return [self.predictor.categories.levels[int(code)] for code in self.values]
        return [as_character(value) for value in self.values.tolist()]

    @property
    def levels(self) -> list[str] | Floats:
        return self.labels if self.is_factor else self.values


class Predictors:
    """The predictors of a fit, by name, in the order of the formula."""

    def __init__(self, fit: Fit) -> None:
        self._rows, terms = fit.frame.rows, fit.frame.terms
        nodes = {name: terms.variables[name] for name in terms.predictors}
        varies = self._rows.environment.varies_by_row
        self.inputs = {name: tuple(filter(varies, node.names)) for name, node in nodes.items()}
        self.of_terms = [_distinct(self.inputs[name] for name in names) for names in terms.term_variables]
        self.names = _distinct(self.inputs.values())
        self._made_factors = {
            part.arguments[0].name
            for node in nodes.values()
            for part in node.walk()
            if isinstance(part, Apply) and part.function in _MAKES_FACTOR and isinstance(part.arguments[0], Name)
        }
        self._read: dict[str, Predictor] = {}

    def __getitem__(self, name: str) -> Predictor:
        if name not in self.names:
            raise ArgumentError(
                f"'{name}' is not a predictor in the model, which has {listing(self.names, 30) or 'none'}"
                f"{suggestion(str(name), self.names)}"
            )
        if name not in self._read:
            value, rows = self._rows.environment.lookup(name), self._rows
            value = value if rows.is_whole else take(value, rows.positions)
            is_factor = isinstance(value, (Categories, Logical)) or name in self._made_factors
            self._read[name] = Predictor(name, value, is_factor)
        return self._read[name]


def focus_on(predictor: Predictor, wanted: Any) -> Focus:
    """Set a predictor to the values `wanted`, or to that many round ones; a factor takes all its levels by default."""
    name, is_count = predictor.name, isinstance(wanted, numbers.Real)
    if predictor.is_factor:
        chosen = np.atleast_1d(np.asarray(wanted, dtype=object))
        codes = range(len(predictor.categories.levels)) if is_count else map(predictor.code_of, chosen)
        values = np.fromiter(codes, dtype=float)
    elif predictor.known.ndim > 1:
        raise DataError(f"'{name}' is a matrix, so it cannot be varied; enter its columns one by one")
    elif is_count:
        values = round_values(predictor.known, whole_number(f"xlevels for {name}", wanted, 1, MAX_POINTS))
    else:
        values = np.array(read_numbers(wanted, f"xlevels for {name}")).ravel()
    if not len(values) or not np.isfinite(values).all():
        raise ArgumentError(f"'xlevels' for '{name}' must be a count, or values with none missing or infinite")
    return Focus(predictor, values[np.sort(np.unique(values, return_index=True)[1])])


def round_values(values: Floats, count: int) -> Floats:
    """Space `count` values evenly over the range, and round them to the fewest digits that keep them apart."""
    even = np.linspace(values.min(), values.max(), count)
    for digits in range(1, 16):
        if np.diff(rounded := signif(even, digits)).all():
            return rounded
    return even


def _distinct(groups: Iterable[Iterable[str]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for group in groups for name in group))
