"""The errors and warnings that the package raises, and the helpers that word them."""

from __future__ import annotations

import contextlib
import contextvars
import difflib
import numbers
import sys
import warnings
from collections.abc import Iterable, Iterator
from types import FrameType
from typing import Any, TypeVar

import numpy as np

Choice = TypeVar("Choice")


class NpformulaError(Exception):
    """The base class of every error raised here."""


class FormulaError(NpformulaError, ValueError):
    """A formula or R expression cannot be read or evaluated."""


class DataError(NpformulaError, ValueError):
    """The data do not suit the analysis."""


class ArgumentError(NpformulaError, ValueError, TypeError):
    """An argument is unknown, unsupported, or of the wrong type or value."""


class FitError(NpformulaError, ArithmeticError):
    """The estimate cannot be computed."""


class NotApplicableError(NpformulaError, TypeError):
    """A tool does not apply to this kind of model."""


class NpformulaWarning(UserWarning):
    """The base class of every warning given here."""


class DataWarning(NpformulaWarning):
    """The data were used, but may not be what was meant."""


class ConvergenceWarning(NpformulaWarning):
    """An iteration stopped short of the estimate."""


class SeparationWarning(NpformulaWarning):
    """The predictors separate the responses, so some estimate is infinite."""


HeldWarning = tuple[str, type[NpformulaWarning]]
_held_warnings: contextvars.ContextVar[list[HeldWarning] | None] = contextvars.ContextVar("held", default=None)


def users_frame() -> tuple[FrameType, int]:
    """Return the nearest stack frame outside this package, and its distance from our caller."""
    frame, distance = sys._getframe(1), 0
    while frame.f_back and _is_plumbing(frame):
        frame, distance = frame.f_back, distance + 1
    return frame, distance


def name_in(frame: FrameType, item: object) -> str | None:
    """Return a name by which the code that `frame` runs refers to `item`, if there is one."""
    code, local, module = frame.f_code, frame.f_locals, frame.f_globals
    for name in (*code.co_varnames, *code.co_freevars, *code.co_cellvars, *code.co_names):
        if not name.startswith("_") and (local[name] if name in local else module.get(name)) is item:
            return name
    return None


def _is_plumbing(frame: FrameType) -> bool:
    # A doctest runs in a copy of its module's globals, so the file name has to be asked too.
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    inside = package in ("npformula", "functools", "contextlib")
    return inside and not frame.f_code.co_filename.startswith("<doctest")


def warn(message: str, category: type[NpformulaWarning] = DataWarning) -> None:
    """Warn, pointing at the user's line."""
    held = _held_warnings.get()
    if held is None:
        warnings.warn(message, category, stacklevel=users_frame()[1] + 1)
    else:
        held.append((message, category))


@contextlib.contextmanager
def holding_warnings() -> Iterator[list[HeldWarning]]:
    """Collect what `warn` is given in this thread, instead of showing it. Unlike ``catch_warnings``, thread-safe."""
    held: list[HeldWarning] = []
    token = _held_warnings.set(held)
    try:
        yield held
    finally:
        _held_warnings.reset(token)


def listing(names: Iterable[object], limit: int = 10) -> str:
    """Quote names for a message, shortening a long list."""
    quoted = [f"'{name}'" for name in names]
    more = f" and {len(quoted) - limit} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + more


def suggestion(name: str, candidates: Iterable[object]) -> str:
    """Return '; did you mean ...?' for the nearest candidate, or nothing if none is near."""
    folded = {_fold(str(candidate)): candidate for candidate in candidates}
    nearest = difflib.get_close_matches(_fold(name), folded, n=1)
    return f"; did you mean '{folded[nearest[0]]}'?" if nearest else ""


def _fold(name: str) -> str:
    return name.lower().replace(".", "").replace("_", "").replace(" ", "")


def choose(argument: str, value: Any, choices: Iterable[Choice]) -> Choice:
    """Return the choice that `value` names; as in R, a unique prefix is enough."""
    choices = list(choices)
    if type(value) in (str, bool) and value in choices:
        return choices[choices.index(value)]
    if value is None or isinstance(value, (str, numbers.Real)):
        matches = [choice for choice in choices if choice == value]
        if not matches and isinstance(value, str) and value:
            matches = [choice for choice in choices if isinstance(choice, str) and choice.startswith(value)]
        if len(matches) == 1:
            return matches[0]
    raise ArgumentError(f"'{argument}' must be one of {', '.join(map(repr, choices))}, not {value!r}")


def flag(argument: str, value: Any) -> bool:
    """Return `value`, having checked that it is True or False."""
    return choose(argument, bool(value) if isinstance(value, np.bool_) else value, [True, False])


def whole_number(argument: str, value: Any, low: float = 0, high: float = float("inf")) -> int:
    """Return `value` as an int, having checked that it is whole and lies in [low, high]."""
    if not (isinstance(value, numbers.Real) and low <= float(value) <= high and float(value).is_integer()):
        bounds = f"of at least {low}" if high == float("inf") else f"from {low} to {high}"
        raise ArgumentError(f"'{argument}' must be a whole number {bounds}, not {value!r}")
    return int(float(value))


def positive_number(argument: str, value: Any, below: float = float("inf")) -> float:
    """Return `value` as a float, having checked that 0 < value < below."""
    if not (isinstance(value, numbers.Real) and 0 < float(value) < below):
        bound = "" if below == float("inf") else f" below {below}"
        raise ArgumentError(f"'{argument}' must be a positive number{bound}, not {value!r}")
    return float(value)


def not_negative(argument: str, value: Any, below: float = float("inf")) -> float:
    """Return `value` as a float, having checked that 0 <= value < below."""
    if not (isinstance(value, numbers.Real) and 0 <= float(value) < below):
        bound = "" if below == float("inf") else f", below {below}"
        raise ArgumentError(f"'{argument}' must be a number that is not negative{bound}, not {value!r}")
    return float(value)
