"""How ``generic(fit, ...)`` reaches ``fit.generic(...)``."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from npformula.conditions import NotApplicableError
from npformula.fits.fit import Fit, FormulaText


def has_method(target: Any, name: str) -> bool:
    """Whether this package, and not pandas, gives `target` the method; a fit without it gives its own refusal."""
    owners = (kind for kind in type(target).__mro__ if name in vars(kind))
    return isinstance(target, Fit) or any(kind.__module__.startswith("npformula.") for kind in owners)


def call_method(name: str, target: Any, args: Sequence[Any], options: Mapping[str, Any]) -> Any:
    """Call the method `name`; on a summary, where it may be a plain attribute, return that."""
    if isinstance(target, str) and name == "update":
        target = FormulaText(target)
    if isinstance(target, Fit):
        if not hasattr(type(target), name):
            raise target.not_applicable(name)
    elif not (type(target).__module__.startswith("npformula.") and hasattr(target, name)):
        raise NotApplicableError(f"{name} does not apply to a {type(target).__name__}")
    member = getattr(target, name)
    return member(*args, **options) if callable(member) or args or options else member
