"""Evaluating R expressions by walking their trees. No text ever reaches Python's ``eval``."""

from __future__ import annotations

import functools
import inspect
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, FormulaError, suggestion, warn
from npformula.formulas import bases, categorical, conversions, functions, powers, recoding, smooths, vectors  # noqa: F401 - fill the table
from npformula.formulas.environment import Environment
from npformula.formulas.indexing import indexed, positions
from npformula.formulas.operators import apply_binary, apply_unary
from npformula.formulas.parser import parse
from npformula.formulas.registry import FUNCTIONS, Memory, Reliance, RFunction
from npformula.formulas.syntax import INDEXING, Apply, Chain, Constant, Group, Name, Node, Unary, is_omitted
from npformula.rbase.columns import label_of, read_value
from npformula.rbase.values import Categories, Logical, Matrix, Value, is_missing, on_one_clock, to_pandas

_PYTHON_MODULES = ("np.", "numpy.", "math.", "pd.")
_PYTHON_FUNCTIONS = {
    "where": "ifelse",
    "maximum": "pmax",
    "minimum": "pmin",
    "ceil": "ceiling",
    "std": "sd",
    "center": "scale",
    "standardize": "scale",
}


def is_known_function(name: str) -> bool:
    return name.rpartition("::")[2] in FUNCTIONS


@dataclass
class Evaluator:
    """Evaluates in `environment`. `memories` holds what each call learnt, by text: empty to fit, full to predict."""

    environment: Environment
    memories: dict[str, Memory] = field(default_factory=dict)

    def column(self, node: Node) -> Value:
        """Return an expression that must have a value for each row."""
        if isinstance(node, Name):
            value = self.environment.lookup(node.name)
        else:
            with np.errstate(all="ignore"):
                value = self.vector(node)
        if len(value) != self.environment.size:
            advice = "; to pick rows use subset=" if "[" in node.functions else ""
            raise DataError(
                f"variable lengths differ: '{node.text}' has {len(value)} values, "
                f"but the data have {self.environment.size} rows{advice}"
            )
        return value

    def argument(self, given: Any, name: str) -> Value:
        """Read an argument that has a value for each row: an array, a Series, or a string holding an expression."""
        return self.column(parse(given)) if isinstance(given, str) else self.environment.by_row(given, name)

    def vector(self, node: Node) -> Value:
        value = self._evaluate(node)
        if value is None:
            raise FormulaError(f"'{node.text}' is NULL, where a vector is needed")
        return value

    def _evaluate(self, node: Node) -> Value | None:
        match node:
            case Name(name):
                return self.environment.lookup(name)
            case Constant(value):
                return _constant(value)
            case Group(inner):
                return self._evaluate(inner)
            case Unary(symbol, operand):
                return self._explained(node, apply_unary, symbol, self.vector(operand))
            case Chain(operands, symbols):
                result = self.vector(operands[0])
                for symbol, operand in zip(symbols, operands[1:], strict=True):
                    result = self._explained(node, apply_binary, symbol, result, self.vector(operand))
                return result
            case Apply(bracket) if bracket in INDEXING:
                return self._index(node)
            case Apply("nrow", (Name(name),)) if self.environment.varies_by_row(name):
                return np.array([float(self.environment.data.size)])
        assert isinstance(node, Apply)
        function = FUNCTIONS.get(node.function.rpartition("::")[2])
        return self._call_users(node) if function is None else self._call(node, function)

    def _index(self, node: Apply) -> Value:
        target, *given = node.arguments
        indices = [self._evaluate(index) for index in given]
        for index, value in zip(given, indices, strict=True):
            if index.names and isinstance(value, (np.ndarray, Matrix)):
                raise FormulaError(
                    f"in {node.text}: R counts from 1 and Python from 0, so numbers in an index must be written out; "
                    "to pick rows use subset="
                )
        name = target.name if isinstance(target, Name) and target.name not in self.environment.data else ""
        frame = self.environment.variables.get(name)
        if isinstance(frame, pd.DataFrame) and 1 <= len(indices) <= 2 and indices[-1] is not None:
            # A frame may mix numbers and text, so its columns are picked before it is read.
            names = list(map(label_of, frame.columns))
            columns = self._explained(node, positions, indices[-1], len(names), names)
            part = frame.iloc[:, columns[0] if len(columns) == 1 else columns]
            whole = self.environment.part_of(name, part)
            indices = [indices[0] if len(indices) == 2 else None] + [None] * isinstance(whole, Matrix)
        else:
            whole = self.vector(target)
        if indices and indices[0] is not None:
            self.memories.setdefault(node.text, Memory()).reliance = Reliance.OTHER
        result: Value = self._explained(node, indexed, whole, indices)
        return result

    def _call(self, node: Apply, function: RFunction) -> Value:
        memory = self.memories.setdefault(node.text, Memory())
        if function.summarises and memory.lesson is not None:
            return memory.lesson  # type: ignore[no-any-return]
        positional, named, quoted = _bind(node, function)
        values = [
            _constant(argument.name)
            if position in quoted and isinstance(argument, Name) and argument.name not in self.environment.variables
            else self._evaluate(argument)
            for position, argument in enumerate(node.arguments)
        ]
        values = on_one_clock(values)
        if node.function != "c" and any(values[position] is None for position in positional):
            raise FormulaError(f"in {node.text}: an argument that must be a vector is NULL")
        arguments: list[Any] = [values[position] for position in positional]
        keywords: dict[str, Any] = {
            name: values[position]
            for name, position in named.items()
            if values[position] is not None
            or (name in function.takes_null and not is_omitted(node.arguments[position]))
        }
        parameters = function.signature.parameters
        if "memory" in parameters:
            arguments.insert(0, memory)
        if "argument_names" in parameters:
            keywords["argument_names"] = _argument_names(node)
        result: Value = self._explained(node, function.run, *arguments, **keywords)
        if function.summarises:
            memory.keep(lambda: result)
        elif not function.by_row:
            memory.reliance = Reliance.OTHER
        elif node.function in functions.MATHEMATICAL and (is_missing(result) & ~is_missing(arguments[0])).any():
            warn(f"NaNs produced in {node.text}")
        return result

    def _call_users(self, node: Apply) -> Value:
        """Call a function from the caller's scope, with arrays or plain numbers."""
        if node.function not in self.environment.functions:
            raise FormulaError(f'could not find function "{node.function}"{_function_hint(node)}')
        self.memories.setdefault(node.text, Memory(reliance=Reliance.OTHER))
        pairs = [
            (keyword, self._for_python(argument))
            for keyword, argument in zip(node.keywords, node.arguments, strict=True)
        ]
        result = self.environment.functions[node.function](
            *(item for keyword, item in pairs if keyword is None),
            **{keyword: item for keyword, item in pairs if keyword is not None},
        )
        return read_value(result, node.text)

    def _for_python(self, node: Node) -> Any:
        value = self._evaluate(node)
        if value is None:
            return None
        array = to_pandas(value).copy()
        by_row = any(self.environment.varies_by_row(name) for name in node.names)
        return array.tolist()[0] if array.shape == (1,) and not by_row else array

    @staticmethod
    def _explained(node: Node, run: Any, *arguments: Any, **keywords: Any) -> Any:
        """Run, saying in any error where in the formula it arose."""
        try:
            return run(*arguments, **keywords)
        except (ArgumentError, DataError) as error:
            kind = DataError if isinstance(error, DataError) else FormulaError
            raise kind(f"in {node.text}: {error}") from None
        except MemoryError:
            raise DataError(f"in {node.text}: there is not enough memory") from None


def _constant(value: float | str | bool | None) -> Value | None:
    if isinstance(value, str):
        return Categories(np.zeros(1, dtype=np.intp), (value,), is_text=True)
    if isinstance(value, bool):
        return Logical(np.array([float(value)]))
    return None if value is None else np.array([value])


@functools.lru_cache(maxsize=1024)
def _bind(node: Apply, function: RFunction) -> tuple[list[int], dict[str, int], set[int]]:
    """Match arguments to parameters as R does: by name or its prefix first, then in order.

    Returns the positions of the arguments to pass in order, of those to pass by name, and of those that are quoted.
    """
    parameters = [p for p in function.signature.parameters.values() if p.name not in ("memory", "argument_names")]
    names = [p.name for p in parameters if p.kind is not inspect.Parameter.VAR_POSITIONAL]
    takes_any_number = len(names) < len(parameters)
    named: dict[str, int] = {}
    unnamed = []
    for position, keyword in enumerate(node.keywords):
        wanted = (keyword or "").lower().replace(".", "_")
        matches = [name for name in names if name.rstrip("_") == wanted] or [n for n in names if n.startswith(wanted)]
        if keyword is None or node.function in ("c", "cbind"):
            unnamed.append(position)
        elif len(matches) != 1 or matches[0] in named:
            known = ", ".join(name.rstrip("_").replace("_", ".") for name in names)
            raise FormulaError(
                f"in {node.text}: unused argument '{keyword}'; {node.function} takes {known or 'none by name'}"
            )
        else:
            named[matches[0]] = position
    if not takes_any_number:
        free = [name for name in names if name not in named]
        if len(unnamed) > len(free):
            raise FormulaError(f"in {node.text}: too many arguments")
        named, unnamed = named | dict(zip(free, unnamed, strict=False)), []
    absent = [p.name for p in parameters if p.name in names and p.default is p.empty and p.name not in named]
    if absent or (takes_any_number and not unnamed and node.function != "c"):
        raise FormulaError(f"in {node.text}: argument '{(absent or ['x'])[0]}' is missing")
    quoted = {named[name] for name in function.quotes if name in named}
    unnamed += [named.pop(p.name) for p in parameters if p.name in named and p.default is p.empty]
    return unnamed, named, quoted


def _argument_names(node: Apply) -> list[str]:
    """Name each argument as cbind does: by its keyword, or else by itself if it is a bare name."""
    pairs = zip(node.keywords, node.arguments, strict=True)
    return [
        keyword or (argument.name if isinstance(argument, Name) and not argument.path else "")
        for keyword, argument in pairs
    ]


def _function_hint(node: Apply) -> str:
    bare = node.function.rpartition(".")[2] if node.function.startswith(_PYTHON_MODULES) else node.function
    bare = _PYTHON_FUNCTIONS.get(bare, bare)
    if bare in FUNCTIONS:
        return f"; formulas are R, so write {Apply(bare, node.arguments, node.keywords).text}"
    if bare in ("lag", "diff"):
        return "; make the column first, with pandas' .shift() or .diff()"
    return suggestion(bare, FUNCTIONS) or "; you can define it as a Python function"
