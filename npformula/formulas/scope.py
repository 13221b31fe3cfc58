"""The caller's variables and functions, as far as a formula mentions them."""

from __future__ import annotations

import builtins
from collections import ChainMap
from collections.abc import Iterable, Mapping
from types import FrameType, ModuleType
from typing import Any

import pandas as pd

from npformula.conditions import name_in, users_frame
from npformula.formulas.dataset import snapshot
from npformula.formulas.evaluator import is_known_function
from npformula.formulas.syntax import Name, Node

_ENCLOSING_SEARCH = 12  # how many frames out a comprehension's or a lambda's defining function is looked for


class Scope:
    """A passing view of the namespace of whoever called into the package. Never store one."""

    def __init__(self) -> None:
        self._frame = users_frame()[0]

    def name_of(self, item: object) -> str | None:
        """Return a name by which the caller's code refers to `item`, if there is one."""
        return name_in(self._frame, item)

    def capture(self, trees: Iterable[Node], columns: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return copies of the variables that `trees` mention and `columns` lacks, and the caller's own functions."""
        variables, functions = {}, {}
        for tree in trees:
            for name in tree.names:
                if name not in columns and (found := self._variable(name, tree)) is not None:
                    variables[name] = snapshot(found)
            for name in tree.functions:
                found = None if is_known_function(name) else self._namespace().get(name)
                if callable(found) and getattr(builtins, getattr(found, "__name__", ""), None) is not found:
                    functions[name] = found
        return variables, functions

    def _variable(self, name: str, tree: Node) -> Any:
        found = self._namespace().get(name)
        if found is None and "$" in name:
            path = next((node.path for node in tree.walk() if isinstance(node, Name) and node.name == name), None)
            frame = self._namespace().get(path[0]) if path else None
            found = frame.get(path[1]) if path and isinstance(frame, (pd.DataFrame, dict)) else None
        return None if callable(found) or isinstance(found, ModuleType) else found

    def _namespace(self) -> Mapping[str, Any]:
        """Chain the locals of the caller and of the running functions that enclose it, then its globals."""
        inner = self._frame
        layers = [inner.f_locals]
        outer: FrameType | None = inner.f_back if inner.f_locals is not inner.f_globals else None
        for _ in range(_ENCLOSING_SEARCH):
            if outer is None:
                break
            if outer.f_globals is inner.f_globals and any(part is inner.f_code for part in outer.f_code.co_consts):
                layers.append(outer.f_locals)
                inner = outer
            outer = outer.f_back
        return ChainMap(*layers, self._frame.f_globals)
