"""``s`` and ``lo``, the smooth terms of ``gam``. Each gives its term's polynomial part and remembers the rest."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, DataError, FormulaError, choose, positive_number
from npformula.core.arrays import Floats
from npformula.core.splines.search import checked_spar
from npformula.formulas.registry import Memory, number, numbers, r_function, vector
from npformula.rbase.values import Matrix, Value


@dataclass(frozen=True)
class SplineRequest:
    """A smoothing spline, with either its degrees of freedom beyond a constant or its `spar`."""

    df: float | None
    spar: float | None
    inputs = 1


@dataclass(frozen=True)
class LocalRequest:
    """A loess in the first `inputs` columns of the term."""

    span: float
    degree: int
    inputs: int
    origins: (
        Floats  # of the squares and products: zero, unless a variable is so far from it that they would lose digits
    )

    def columns(self, x: Floats) -> tuple[Floats, list[str]]:
        """Return the polynomial part in (d, n) variables, and the powers in each of its columns."""
        axes, shifted = range(len(x)), x - self.origins[:, None]
        pairs = [*((axis, axis) for axis in axes), *combinations(axes, 2)] if self.degree == 2 else []
        powers = ["".join(str(term.count(axis)) for axis in axes) for term in [*((axis,) for axis in axes), *pairs]]
        return np.array([*x, *(shifted[first] * shifted[second] for first, second in pairs)]).T, powers


@r_function("s")
def s(memory: Memory, x: Value, df: Any = None, spar: Any = None) -> Floats:
    if df is None and spar is not None:
        request = SplineRequest(None, checked_spar(number(spar, "spar")))
    else:
        request = SplineRequest(target := number(4 if df is None else df, "df"), None)
        if not 1 <= target < np.inf:
            raise ArgumentError(f"'df' must be at least 1, which gives a straight line, not {target:g}")
    memory.keep(lambda: request)
    return vector(x)


@r_function("lo")
def lo(memory: Memory, *parts: Value, span: Any = 0.5, degree: Any = 1, argument_names: list[str]) -> Matrix:
    columns, names = [], []
    for part, name in zip(parts, [name for name in argument_names if name not in ("span", "degree")], strict=False):
        block = np.atleast_2d(numbers(part).T)
        columns += list(block)
        names += list(part.names) if isinstance(part, Matrix) and part.names else [name] * len(block)
    if len({len(column) for column in columns}) > 1:
        raise DataError("the variables differ in length; give the span by name, as in span = 0.3")
    if len(columns) > 4:
        raise ArgumentError(f"lo takes 1 to 4 variables, not {len(columns)}")
    order = choose("degree", number(degree, "degree"), [1, 2])
    x, width = np.array(columns), positive_number("span", number(span, "span"))
    values, powers = memory.keep(lambda: LocalRequest(width, order, len(x), _origins(x))).columns(x)
    return Matrix(values, tuple(powers if order == 2 else (name or str(axis + 1) for axis, name in enumerate(names))))


def _origins(x: Floats) -> Floats:
    low, high = np.fmin.reduce(x, axis=1, initial=np.inf), np.fmax.reduce(x, axis=1, initial=-np.inf)
    return np.where(np.abs(low) > 10_000 * (high - low), low, 0.0)


def smooth_requests(memories: Mapping[str, Memory]) -> dict[str, SplineRequest | LocalRequest]:
    """Return what each smooth term of a formula asks for, by its text."""
    kinds = (SplineRequest, LocalRequest)
    return {text: memory.lesson for text, memory in memories.items() if isinstance(memory.lesson, kinds)}


def refuse_smooths(memories: Mapping[str, Memory], function: str) -> None:
    """Refuse smooth terms in a model that would fit just their straight lines."""
    for text in smooth_requests(memories):
        raise FormulaError(f"{function} cannot fit the smooth term {text}; use gam, or a basis such as ns(x, 4)")
