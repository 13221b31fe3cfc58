"""Loops that cannot be vectorised: interpreted while the work is small, compiled once it is not."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeAlias, TypeVar

Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])
View: TypeAlias = Any  # an array's `data`, whose elements are Python's numbers: much quicker to interpret than NumPy's

_INTERPRETED_STEPS = 1_000_000  # about as long as importing Numba and loading its cache
_waiting_helpers: list[Callable[..., Any]] = []


def loop_helper(function: Function) -> Function:
    """Let a `Loop` call this function. Keep the two in one file, since only that file's changes renew the cache."""
    _waiting_helpers.append(function)
    return function


class Loop(Generic[Result]):
    """Decorates a function in Numba's subset of Python; call it as ``loop(steps, *arguments)``.

    `steps` is roughly how often the innermost statement will run. The function is compiled, and cached on disk, only
    after interpreting it has cost as much as loading the compiler would, so textbook-sized data never wait for one.
    """

    def __init__(self, function: Callable[..., Result]) -> None:
        self.interpreted = function
        self._compiled: Callable[..., Result] | None = None
        self._steps = 0

    def __call__(self, steps: int, *arguments: Any) -> Result:
        self._steps += steps
        if self._compiled is None and self._steps >= _INTERPRETED_STEPS and steps >= _INTERPRETED_STEPS // 200:
            import numba

            while _waiting_helpers:
                numba.extending.register_jitable(forceinline=True)(_waiting_helpers.pop())  # type: ignore[no-untyped-call]
            self._compiled = numba.njit(cache=True, nogil=True)(self.interpreted)
        return (self._compiled or self.interpreted)(*arguments)
