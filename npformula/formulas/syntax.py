"""The syntax tree of an R expression, and how R writes one back as text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from npformula.printing.numbers import as_character
from npformula.printing.text import quote

CONSTANT_WORDS = {"TRUE", "FALSE", "NULL", "NA", "NaN", "Inf", "NA_real_", "NA_integer_", "NA_character_"}
RESERVED_WORDS = {"if", "else", "repeat", "while", "function", "for", "in", "next", "break"}
# Unicode counts the circumflex that a PDF has for ^ as a letter.
NAME_PATTERN = r"(?:[^\W\d_\u02c6]|\.(?!\d))(?:[^\W\u02c6]|[.\u0300-\u036f])*"
INDEXING = {"[": "]", "[[": "]]"}  # as in R, these are functions, whose first argument is what is indexed
_NAME = re.compile(NAME_PATTERN)
_UNSPACED = {"/", "^", ":", "%%", "%/%"}
_LINE_CUTOFF = 60


@dataclass(frozen=True, eq=False)
class Node:
    @cached_property
    def text(self) -> str:
        """The expression on one line, as it labels a term."""
        return _Writer(cutoff=None).write(self)

    def wrapped(self) -> str:
        """Return the expression broken into lines, as it follows ``Call:``."""
        return _Writer(cutoff=_LINE_CUTOFF).write(self)

    def children(self) -> Sequence[Node]:
        return ()

    def walk(self) -> Iterator[Node]:
        """Yield this node and all below it, left to right."""
        yield self
        for child in self.children():
            yield from child.walk()

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The variables that the expression mentions."""
        return tuple(dict.fromkeys(node.name for node in self.walk() if isinstance(node, Name)))

    @cached_property
    def functions(self) -> tuple[str, ...]:
        """The functions that the expression calls."""
        return tuple(dict.fromkeys(node.function for node in self.walk() if isinstance(node, Apply)))


@dataclass(frozen=True, eq=False)
class Name(Node):
    """A variable. For ``frame$column``, `name` is that whole text and `path` its two parts."""

    name: str
    path: tuple[str, str] | None = None


@dataclass(frozen=True, eq=False)
class Constant(Node):
    """A literal. `code` is how R writes it, if that is not simply its value."""

    value: float | str | bool | None
    code: str | None = None


OMITTED = ""  # the code of an argument that is left empty, as in x[, 1]; its value is NULL


@dataclass(frozen=True, eq=False)
class Group(Node):
    inner: Node

    def children(self) -> Sequence[Node]:
        return (self.inner,)


@dataclass(frozen=True, eq=False)
class Unary(Node):
    operator: str
    operand: Node

    def children(self) -> Sequence[Node]:
        return (self.operand,)


@dataclass(frozen=True, eq=False)
class Chain(Node):
    """Operands joined, left to right, by operators of one precedence. Being flat, a long sum needs no recursion."""

    operands: tuple[Node, ...]
    operators: tuple[str, ...]

    def children(self) -> Sequence[Node]:
        return self.operands


@dataclass(frozen=True, eq=False)
class Apply(Node):
    """A function call; `keywords` has a name or None for each argument."""

    function: str
    arguments: tuple[Node, ...]
    keywords: tuple[str | None, ...]

    def children(self) -> Sequence[Node]:
        return self.arguments


def is_omitted(node: Node) -> bool:
    return isinstance(node, Constant) and node.code == OMITTED


def joined(operator: str, operands: Sequence[Node]) -> Node:
    """Join one or more operands with an operator."""
    return operands[0] if len(operands) == 1 else Chain(tuple(operands), (operator,) * (len(operands) - 1))


@lru_cache(maxsize=1024)
def backticked(name: str) -> str:
    """Put a name in backticks unless R can read it bare."""
    bare = _NAME.fullmatch(name) and name not in CONSTANT_WORDS and name not in RESERVED_WORDS
    return name if bare else quote(name, "`")


class _Writer:
    """R starts a new line before an argument, or after a spaced operator, once the line is past the cutoff."""

    def __init__(self, cutoff: int | None) -> None:
        self.cutoff = cutoff
        self.pieces: list[str] = []
        self.column = self.depth = 0

    def write(self, node: Node) -> str:
        self._node(node)
        return "".join(self.pieces)

    def _put(self, text: str) -> None:
        self.pieces.append(text)
        self.column += len(text)

    def _break_line(self, *, indent: bool) -> bool:
        if self.cutoff is None or self.column <= self.cutoff:
            return False
        self.depth += indent
        self.pieces.append("\n")
        self.column = 0
        self._put("    " * min(self.depth, 4) + "  " * max(self.depth - 4, 0))
        return True

    def _node(self, node: Node) -> None:
        match node:
            case Name(name, path):
                self._put("$".join(map(backticked, path)) if path else backticked(name))
            case Constant(_, str(code)):
                self._put(code)
            case Constant(value):
                self._put(quote(value) if isinstance(value, str) else as_character(value or 0.0))
            case Group(inner):
                self._put("(")
                self._node(inner)
                self._put(")")
            case Unary(operator, operand):
                self._put(operator)
                self._node(operand)
            case Chain():
                self._chain(node)
            case Apply(bracket, (indexed, *indices)) if bracket in INDEXING:
                self._node(indexed)
                self._put(bracket + ", ".join(index.text for index in indices) + INDEXING[bracket])
            case Apply():
                self._apply(node)

    def _chain(self, node: Chain) -> None:
        self._node(node.operands[0])
        for operator, operand in zip(node.operators, node.operands[1:], strict=True):
            self._put(operator if operator in _UNSPACED else f" {operator} ")
            broke = operator not in _UNSPACED and not operator.startswith("%") and self._break_line(indent=True)
            self._node(operand)
            self.depth -= broke

    def _apply(self, node: Apply) -> None:
        self._put("::".join(map(backticked, node.function.split("::"))) + "(")
        broke = False
        for position, (keyword, argument) in enumerate(zip(node.keywords, node.arguments, strict=True)):
            if position:
                self._put(", ")
                broke |= self._break_line(indent=not broke)
            if keyword is not None:
                self._put(f"{backticked(keyword)} = ")
            self._node(argument)
        self.depth -= broke
        self._put(")")
