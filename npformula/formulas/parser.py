"""Reading R expressions: one grammar for formulas, ``subset=``, ``weights=`` and ``update``."""

from __future__ import annotations

import functools
import math
import re
import unicodedata
from typing import NamedTuple

from npformula.conditions import FormulaError
from npformula.formulas.syntax import (
    CONSTANT_WORDS,
    INDEXING,
    NAME_PATTERN,
    OMITTED,
    RESERVED_WORDS,
    Apply,
    Chain,
    Constant,
    Group,
    Name,
    Node,
    Unary,
)

MAX_LENGTH = 200_000
MAX_NESTING = 60

# What R's marks become on a book's page, and so in text that is copied from one.
_TYPESET = {"∼": "~", "˜": "~", "−": "-", "–": "-", "∗": "*", "ˆ": "^", "∧": "^"}
_SPELLINGS = {"**": "^", **_TYPESET}
_TOKEN = re.compile(
    rf"""(?P<space>[\s\u200b\ufeff]+|\#[^\n]*)
    |(?P<number>0[xX][0-9a-fA-F]{{1,15}}L?|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
    |(?P<name>{NAME_PATTERN})
    |(?P<backticks>`(?:[^`\\]|\\.)+`)
    |(?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[“”][^“”]{{0,999}}”|[‘’][^‘’]{{0,999}}’)
    |(?P<mark>%[^%\s]*%|\*\*|::|<=|>=|==|!=|&&|\|\||<-|[-+*/^:~<>!&|(),=$\[\]{"".join(_TYPESET)}])
    |(?P<stray>.)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
_CONTROL = {"n": "\n", "t": "\t", "r": "\r"}
_WORD_VALUES: dict[str, float | bool | None] = {"TRUE": True, "FALSE": False, "NULL": None, "Inf": math.inf}

_TILDE, _OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _SPECIAL, _COLON, _SIGN, _POWER = range(11)
_INFIX = {
    "~": _TILDE,
    **dict.fromkeys(["|", "||"], _OR),
    **dict.fromkeys(["&", "&&"], _AND),
    **dict.fromkeys(["<", ">", "<=", ">=", "==", "!="], _COMPARISON),
    **dict.fromkeys("+-", _SUM),
    **dict.fromkeys("*/", _PRODUCT),
    ":": _COLON,
    "^": _POWER,
}
_PREFIX = {"~": _OR, "!": _NOT, "-": _SIGN, "+": _SIGN}
_ADVICE = {
    "=": "to compare, write ==",
    "<-": "to compare with a negative number, write '< -'",
    ",": "the string holds the formula alone; the data and options follow it as arguments",
    "and": "write & for 'and'",
    "or": "write | for 'or'",
    "in": "write %in% c(...)",
    "if": "write ifelse(test, yes, no)",
    **dict.fromkeys("\"'`", "the quotation is not closed"),
}


class _Token(NamedTuple):
    kind: str
    text: str
    start: int


def parse(source: str) -> Node:
    """Return the syntax tree of an R expression."""
    if len(source) > MAX_LENGTH:
        raise FormulaError(f"the formula has {len(source):,} characters; the limit is {MAX_LENGTH:,}")
    return parse_any_length(source)


@functools.lru_cache(maxsize=512)
def parse_any_length(source: str) -> Node:
    """Parse text that was written from a tree, which spaces or a dot may have made longer than what was typed."""
    return _Parser(source).whole()


def parse_formula(formula: object) -> Node:
    """Return the syntax tree of a formula, having checked that it is one."""
    if not isinstance(formula, str):
        raise FormulaError(f"the formula comes first, as a string such as 'y ~ x', not a {type(formula).__name__}")
    tree = parse(str(formula))
    sides(tree)
    return tree


def sides(formula: Node) -> tuple[Node | None, Node]:
    """Return a formula's response, if it has one, and its right-hand side."""
    match formula:
        case Unary("~", right):
            return None, right
        case Chain((left, right), ("~",)):
            return left, right
    raise FormulaError(f"'{formula.text}' is not a formula: it needs exactly one ~, as in 'y ~ x'")


class _Parser:
    def __init__(self, source: str) -> None:
        self.source = source
        found = (_Token(str(match.lastgroup), match.group(), match.start()) for match in _TOKEN.finditer(source))
        self.tokens = [
            token._replace(text=_SPELLINGS[token.text]) if token.text in _SPELLINGS else token
            for token in found
            if token.kind != "space"
        ]
        self.tokens += [_Token("end", "", len(source))] * 2
        self.position = self.nesting = 0

    def whole(self) -> Node:
        tree = self._expression(_TILDE)
        self._expect("")
        return tree

    @property
    def _next(self) -> _Token:
        return self.tokens[self.position]

    def _take(self) -> _Token:
        self.position += 1
        return self.tokens[self.position - 1]

    def _accept(self, mark: str) -> bool:
        found = self._next.text == mark
        self.position += found
        return found

    def _expect(self, mark: str) -> None:
        if not self._accept(mark):
            raise self._unexpected(self._next, f"a closing {mark} is missing" if mark and not self._next.text else None)

    def _next_precedence(self) -> int:
        kind, text, _ = self._next
        return -1 if kind != "mark" else _SPECIAL if text.startswith("%") else _INFIX.get(text, -1)

    def _expression(self, lowest: int) -> Node:
        outer_nesting = self.nesting
        self._nest()
        left = self._operand()
        while self._accept("["):
            bracket = "[[" if self._accept("[") else "["
            indices, keywords = self._arguments(INDEXING[bracket])
            left = Apply(bracket, (left, *indices), (None,) * (1 + len(indices)))
            if any(keywords):
                raise self._error("an index takes no named argument", self._next)
            self._nest()
        while (level := self._next_precedence()) >= lowest:
            operands, operators = [left], list[str]()
            while self._next_precedence() == level:
                if operators and level == _COMPARISON:
                    raise self._unexpected(self._next, "join two comparisons with &")
                operators.append(self._take().text)
                operands.append(self._expression(level if level == _POWER else level + 1))
            left = Chain(tuple(operands), tuple(operators))
            self._nest()
        self.nesting = outer_nesting
        return left

    def _nest(self) -> None:
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            raise self._error(f"the formula is nested more than {MAX_NESTING} deep", self._next)

    def _operand(self) -> Node:
        token = self._take()
        if token.kind == "number":
            return _number(token.text)
        if token.kind == "string":
            return Constant(_unquote(token.text))
        if token.text in CONSTANT_WORDS:
            return Constant(_WORD_VALUES.get(token.text, math.nan), token.text)
        if token.text in _PREFIX:
            return Unary(token.text, self._expression(_PREFIX[token.text]))
        if token.text == "(":
            inner = self._expression(_TILDE)
            self._expect(")")
            return Group(inner)
        name = self._name(token)
        if self._accept("$"):
            column = self._name(self._take())
            return Name(f"{name}${column}", (name, column))
        if self._accept("::"):
            name = f"{name}::{self._name(self._take())}"
        return Apply(name, *self._arguments(")")) if self._accept("(") else Name(name)

    def _name(self, token: _Token) -> str:
        if token.kind == "backticks":
            return unicodedata.normalize("NFC", _unquote(token.text))
        if token.kind != "name":
            raise self._unexpected(token, "put a name that starts with _ in backticks" if token.text == "_" else None)
        if token.text in RESERVED_WORDS:
            raise self._unexpected(token, _ADVICE.get(token.text, f"for a column of that name, write `{token.text}`"))
        return unicodedata.normalize("NFC", token.text)

    def _arguments(self, closing: str) -> tuple[tuple[Node, ...], tuple[str | None, ...]]:
        arguments: list[Node] = []
        keywords: list[str | None] = []
        while self._next.text != closing[0] and (not arguments or self._accept(",")):
            keyword = None
            if self._next.kind in ("name", "backticks", "string") and self.tokens[self.position + 1].text == "=":
                token = self._take()
                keyword = token.text if token.kind == "name" else _unquote(token.text)
                self._take()
            keywords.append(keyword)
            is_empty = keyword is None and self._next.text in (",", "]")
            arguments.append(Constant(None, OMITTED) if is_empty else self._expression(_TILDE))
        for mark in closing:
            self._expect(mark)
        return tuple(arguments), tuple(keywords)

    def _unexpected(self, token: _Token, advice: str | None) -> FormulaError:
        advice = advice or _ADVICE.get(token.text)
        if advice is None and token.kind == "name":
            advice = "an operator is missing, or a name with spaces needs backticks"
        what = f"'{token.text[:30]}'" if token.text else "end of the formula"
        return self._error(f"unexpected {what}" + (f": {advice}" if advice else ""), token)

    def _error(self, message: str, token: _Token) -> FormulaError:
        """Show the place under the text around it."""
        start = max(0, token.start - 60)
        excerpt = re.sub(r"\s", " ", self.source[start : token.start + 30])
        return FormulaError(f"{message}\n  {excerpt}\n  {' ' * (token.start - start)}^")


def _number(text: str) -> Constant:
    digits = text.removesuffix("L")
    value = float(int(digits, 16)) if digits[:2].lower() == "0x" else float(digits)
    return Constant(value, f"{int(value)}L" if text != digits and value.is_integer() else None)


def _unquote(text: str) -> str:
    def unescape(match: re.Match[str]) -> str:
        code = match.group(1)
        return chr(int(code[1:], 16)) if len(code) > 1 else _CONTROL.get(code, code)

    return _ESCAPE.sub(unescape, text[1:-1])
