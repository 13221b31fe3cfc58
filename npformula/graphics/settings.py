"""Checking the names of a plot's options, and of the entries in the dicts that stand for R's lists."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, listing, suggestion


def refuse_unknown(options: Mapping[str, Any], known: Sequence[str]) -> None:
    """Raise an error for the first option that is not `known`."""
    for name in options:
        if name not in known:
            raise ArgumentError(f"this plot has no option '{name}'{suggestion(name, known)}")


def read_settings(argument: str, given: Any, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Lay a dict that stands for one of R's lists over its `defaults`. None, True and False change nothing."""
    if given is None or isinstance(given, (bool, np.bool_)):
        return dict(defaults)
    if not isinstance(given, Mapping):
        raise ArgumentError(f"'{argument}' must be a dict with any of {listing(defaults)}, not {given!r}")
    settings = {name if name in defaults else str(name).replace(".", "_"): value for name, value in given.items()}
    for name in settings:
        if name not in defaults:
            hint = suggestion(name, defaults) or f"; it has {listing(defaults, 20)}"
            raise ArgumentError(f"{argument} has no option '{name}'{hint}")
    return {**defaults, **settings}


def is_on(given: Any) -> bool:
    """Whether an option that is None, False, True or a dict of settings asks for its feature."""
    return isinstance(given, Mapping) or bool(given)
