"""The ``Call:`` of a function that is not a model."""

from __future__ import annotations

from typing import Any

from npformula.fits.call import as_r_code, is_literal
from npformula.formulas.scope import Scope
from npformula.formulas.syntax import Apply, Name


def call_text(function: str, **arguments: Any) -> str:
    """Write the arguments that are not None: literals as they are, and others by the caller's names for them."""
    scope, given = Scope(), {name: value for name, value in arguments.items() if value is not None}
    values = [
        as_r_code("", value) if is_literal(value) else Name(scope.name_of(value) or name)
        for name, value in given.items()
    ]
    return Apply(function, tuple(values), tuple(name.replace("_", ".") for name in given)).wrapped()
