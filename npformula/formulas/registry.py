"""How a function joins the table that formulas can call, and how it remembers what it learnt from the data."""

from __future__ import annotations

import enum
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from npformula.conditions import ArgumentError
from npformula.core.arrays import Floats
from npformula.rbase.columns import as_numbers
from npformula.rbase.values import Categories, Value

Lesson = TypeVar("Lesson")
Function = TypeVar("Function", bound=Callable[..., Any])


class Reliance(enum.IntEnum):
    """How a variable's values would change if it were learnt from other rows."""

    NONE = 0
    AFFINE = 1  # its columns, together with a constant, would span the same space
    OTHER = 2


@dataclass
class Memory:
    """What one call in a formula learnt at fitting, to be used again on new data."""

    lesson: Any = None
    reliance: Reliance = Reliance.NONE

    def keep(self, learn: Callable[[], Lesson], reliance: Reliance = Reliance.OTHER) -> Lesson:
        if self.lesson is None:
            self.lesson, self.reliance = learn(), reliance
        return self.lesson  # type: ignore[no-any-return]


@dataclass(frozen=True)
class RFunction:
    """A function of R's vectors. Its parameters are R's, in lower case with _ for a dot.

    Two parameters are filled by the evaluator if it has them: `memory` (first), and `argument_names`.
    """

    run: Callable[..., Any]
    summarises: bool = False  # its result is a summary of the data, which new data must not change
    by_row: bool = True  # each row's result depends on that row alone, given its memory
    quotes: tuple[str, ...] = ()  # the parameters that take a bare name as text
    takes_null: tuple[str, ...] = ()  # the parameters for which NULL is not the default, and arrives as None

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.run)


FUNCTIONS: dict[str, RFunction] = {}


def r_function(*names: str, **traits: Any) -> Callable[[Function], Function]:
    """Enter the decorated function in the table, under R's `names`."""

    def enter(run: Function) -> Function:
        FUNCTIONS.update(dict.fromkeys(names, RFunction(run, **traits)))
        return run

    return enter


def numbers(value: Value | None, name: str = "x") -> Floats:
    """Return a numeric argument's array."""
    return np.empty(0) if value is None else as_numbers(value, name)


def vector(value: Value | None, name: str = "x") -> Floats:
    """Return a numeric argument that must have one column."""
    array = numbers(value, name)
    if array.ndim > 1 and array.shape[1] != 1:
        raise ArgumentError(f"'{name}' must be a vector, not a matrix")
    return array.ravel()


def number(value: Value | float | None, name: str) -> float:
    """Return an argument that must be one number. A Python default passes through."""
    if isinstance(value, (int, float)):
        return value
    array = numbers(value, name)
    if array.size != 1 or np.isnan(array).any():
        raise ArgumentError(f"'{name}' must be a single number")
    return float(array.item())


def flag(value: Value | bool, name: str) -> bool:
    """Return an argument that must be TRUE or FALSE."""
    return bool(number(value, name))


def word(value: Value | str, name: str) -> str:
    """Return an argument that must be one string."""
    if isinstance(value, str):
        return value
    if not isinstance(value, Categories) or len(value) != 1 or value.codes[0] < 0:
        raise ArgumentError(f"'{name}' must be a single string")
    return str(value.levels[value.codes[0]])
