"""R's operators on vectors, with missing values carried through."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from npformula.conditions import DataError, FormulaError, listing
from npformula.core.arrays import Floats
from npformula.formulas.registry import number, numbers
from npformula.rbase.columns import read_instants
from npformula.rbase.text_checks import first_non_number, why_not_numeric
from npformula.rbase.values import (
    MAX_LEVELS,
    MAX_SEQUENCE,
    SECONDS_A_DAY,
    Categories,
    Days,
    Instants,
    Logical,
    Matrix,
    Value,
    as_categories,
    dictionary_order,
    is_missing,
    on_one_clock,
)

_ARITHMETIC: dict[str, Callable[[Floats, Floats], Floats]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": lambda base, power: base ** (power.item() if power.size == 1 else power),
    "%%": np.mod,
    "%/%": np.floor_divide,
}
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def apply_unary(symbol: str, operand: Value) -> Value:
    values = numbers(operand, "operand")
    if symbol == "!":
        return Logical(1 - np.abs(np.sign(values.ravel())))
    if symbol == "~":
        raise FormulaError("a formula cannot stand inside another")
    return shaped_like(-values if symbol == "-" else values, operand)


def apply_binary(symbol: str, left: Value, right: Value) -> Value:
    left, right = on_one_clock([left, right])
    if symbol == "%in%":
        return _contains(left, right)
    if symbol == ":":
        return sequence(number(left, "from"), number(right, "to"), None)
    if symbol in _COMPARISONS:
        return _compare(symbol, left, right)
    a, b = aligned(left, right)
    if symbol in _ARITHMETIC:
        result = _ARITHMETIC[symbol](a, b)
        is_date = symbol in "+-" and result.ndim == 1 and isinstance(left, Days) != isinstance(right, Days)
        return result.view(Days) if is_date else shaped_like(result, left, right)
    if symbol in ("&", "|"):
        # One side can settle the answer although the other is missing.
        settling = float(symbol == "|")
        a, b = np.abs(np.sign(a)), np.abs(np.sign(b))
        return _logical(np.where((a == settling) | (b == settling), settling, np.maximum(a, b)))
    advice = f"; write {symbol[0]}" if symbol in ("&&", "||") else ""
    raise FormulaError(f"the operator {symbol} is not available in a formula{advice}")


def aligned(*values: Value) -> list[Floats]:
    """Return numeric arrays that broadcast together. Unlike R, only a single value is recycled."""
    check_lengths(*values)
    arrays = [numbers(value, "operand") for value in values]
    widths = {array.shape[1] for array in arrays if array.ndim == 2}
    if len(widths - {1}) > 1:
        raise DataError("the matrices have different numbers of columns")
    return [array.reshape(len(array), -1) if widths else array for array in arrays]


def check_lengths(*values: Value) -> int:
    """Return the length that values of one length, or of length 1, have together."""
    lengths = {len(value) for value in values} - {1}
    if len(lengths) > 1:
        raise DataError(f"the lengths differ ({' and '.join(map(str, sorted(lengths)))}); to test membership use %in%")
    return max(lengths, default=1)


def shaped_like(result: Floats, *operands: Value | None) -> Value:
    """Give a two-dimensional result the column names of the matrix that it came from."""
    if result.ndim == 1:
        return result
    matrices = [operand for operand in operands if isinstance(operand, Matrix) and operand.values.shape == result.shape]
    return Matrix(result, matrices[0].names if matrices else None)


def sequence(start: float, stop: float, step: float | None) -> Floats:
    step = (1.0 if stop >= start else -1.0) if step is None else step
    steps = (stop - start) / step if step else -1.0
    if not 0 <= steps < MAX_SEQUENCE:
        raise DataError(f"a sequence must head for its end, and have fewer than {MAX_SEQUENCE:,} elements")
    return start + step * np.arange(int(steps + 1e-10) + 1)


def _logical(values: Floats) -> Logical:
    if values.ndim == 2 and values.shape[1] > 1:
        raise DataError("a matrix of several columns cannot be compared")
    return Logical(values.ravel())


def _compare(symbol: str, left: Value, right: Value) -> Logical:
    check_lengths(left, right)
    left, right = _as_dates_beside(left, right), _as_dates_beside(right, left)
    if isinstance(left, Categories) or isinstance(right, Categories):
        a, b = _ranks(symbol, left, right)
    else:
        a, b = aligned(left, right)
    compare: Any = _COMPARISONS[symbol]
    return _logical(np.where(np.isnan(a) | np.isnan(b), np.nan, compare(a, b)))


def _as_dates_beside(value: Value, other: Value) -> Value:
    if not (isinstance(value, Categories) and isinstance(other, (Instants, Days))):
        return value
    return read_instants(value, "the text") / (SECONDS_A_DAY if isinstance(other, Days) else 1)


def _ranks(symbol: str, left: Value, right: Value) -> list[Floats]:
    """Put two vectors, at least one of them text or a factor, on one numeric scale."""
    for text, other in ((left, right), (right, left)):
        if isinstance(text, Categories) and text.is_text and len(text) > 1 and isinstance(other, np.ndarray):
            # R would compare the numbers as text, and so find "1.0" unequal to 1, and "10" below 9.
            spelt_otherwise = first_non_number(text) is None and not all(map(str.isdigit, text.levels))
            if spelt_otherwise or symbol not in ("==", "!="):
                raise DataError(f"a number cannot be compared with {why_not_numeric(text)}")
        if isinstance(text, Categories) and isinstance(other, Logical) and {*text.levels}.isdisjoint(["TRUE", "FALSE"]):
            # R's read.csv takes T and F for logicals, but pandas leaves them as text, which no logical would equal.
            raise DataError(f"TRUE or FALSE cannot be compared with text such as {listing(text.levels, 2)}; quote it")
    sides = [side if isinstance(side, Categories) else as_categories(side, limit=MAX_LEVELS) for side in (left, right)]
    labels = {*sides[0].levels, *sides[1].levels}
    order = next((list(side.levels) for side in sides if side.ordered), None)
    if symbol in ("==", "!="):
        order = list(labels)
    elif order is not None and len(labels) > len(order):
        raise DataError(f"{listing(labels - set(order))} is not among the ordered levels {listing(order)}")
    elif order is None:
        if not all(isinstance(side, Categories) and side.is_text for side in (left, right)):
            raise DataError(f"'{symbol}' is not meaningful for an unordered factor, nor between text and numbers")
        order = dictionary_order(labels)
    return [np.where(side.codes < 0, np.nan, side.with_levels(order).codes) for side in sides]


def _contains(items: Value, among: Value) -> Logical:
    among = _as_dates_beside(among, items)
    if any(isinstance(side, Matrix) and side.values.shape[1] > 1 for side in (items, among)):
        raise DataError("a matrix of several columns cannot be matched")
    if isinstance(items, Categories) or isinstance(among, Categories):
        wanted, known = (x if isinstance(x, Categories) else as_categories(x, limit=MAX_LEVELS) for x in (items, among))
        found = wanted.with_levels(known.used_levels()).codes >= 0
    else:
        found = np.isin(numbers(items), numbers(among)).ravel()
    return Logical((found | (is_missing(items) & is_missing(among).any())).astype(float))
