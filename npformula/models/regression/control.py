"""The settings of an iteration, which R takes singly or together as ``control=``."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from npformula.conditions import ArgumentError, listing, positive_number
from npformula.fits.call import Call


def control_settings(call: Call, names: Sequence[str]) -> dict[str, Any]:
    """Return those of the settings `names` that the call gives; one given singly overrides the one in `control`."""
    control = call.arguments.get("control", {})
    if not isinstance(control, Mapping) or not set(control) <= set(names):
        raise ArgumentError(f"'control' must be a dict with some of {listing(names)}, not {control!r}")
    return {**control, **{name: call.arguments[name] for name in names if name in call.arguments}}


def tolerance(name: str, value: Any) -> float:
    """Return a tolerance, which may be zero."""
    return 0.0 if isinstance(value, (int, float)) and value == 0 else positive_number(name, value)
