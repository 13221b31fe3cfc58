"""Linear hypotheses as text: reading ``"t1 = 2*t2"``, and writing it back."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

import numpy as np

from npformula.conditions import ArgumentError, listing, suggestion
from npformula.core.arrays import Floats
from npformula.printing.numbers import as_character

_NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_IGNORED = re.compile(r"[\s`]")
_OPERATORS = "+-=*/"


class HypothesisReader:
    """Coefficients' names can hold any character, so each is recognised as the longest known one that fits."""

    def __init__(self, names: Sequence[str], aliases: Iterable[tuple[str, int]] = ()) -> None:
        self._names = names
        self._positions: dict[str, set[int]] = {}
        for name, position in (*zip(names, range(len(names)), strict=True), *aliases):
            self._positions.setdefault(_IGNORED.sub("", name), set()).add(position)
        self._lengths = sorted({len(name) for name in self._positions}, reverse=True)

    def read(self, text: str) -> Floats:
        """Return the multiplier of each coefficient, and then the right-hand side."""
        row, tokens = np.zeros(len(self._names) + 1), self._tokens(text)
        shape = "".join(token if isinstance(token, str) else "x" if isinstance(token, int) else "1" for token in tokens)
        term = r"(?:1(?:/1)?\*?x|x\*1|x|1)(?:/1)?"
        side = rf"[-+]?{term}(?:[-+]-?{term})*"
        if not re.fullmatch(f"{side}(?:={side})?", shape):
            raise ArgumentError(
                f"the hypothesis '{text}' is not well formed: write sums of numbers and of multiples of coefficients, "
                "as in 'a - 2*b = 1'; for anything nonlinear use delta_method"
            )
        for part in re.finditer(r"([-+]*)[^-+=]+", shape):
            multiplier, position = (-1.0) ** (part[1].count("-") + ("=" in shape[: part.start()])), -1
            for at in range(*part.span()):
                token = tokens[at]
                if isinstance(token, int):
                    position = token
                elif isinstance(token, float):
                    if (divides := shape[at - 1] == "/") and not token:
                        raise ArgumentError(f"the hypothesis '{text}' divides by zero")
                    multiplier *= 1 / token if divides else token
            row[position] += multiplier if position >= 0 else -multiplier
        return row

    def _tokens(self, text: str) -> list[str | int | float]:
        """Return operators as strings, coefficients as their positions, and numbers as floats."""
        places = [place for place, character in enumerate(text) if not _IGNORED.match(character)]
        compact, at = _IGNORED.sub("", text), 0
        tokens: list[str | int | float] = []
        while at < len(compact):
            token: str | int | float
            if name := self._name_at(compact, at):
                if len(self._positions[name]) > 1:
                    raise ArgumentError(f"several coefficients are called '{name}'; give the hypothesis as a matrix")
                token, length = min(self._positions[name]), len(name)
            elif number := _NUMBER.match(text, places[at]):
                token, length = float(number[0]), len(number[0])
            elif compact[at] in _OPERATORS:
                token, length = compact[at], 1
            else:
                unknown = re.split(r"[-+=*/]", text[places[at] :])[0].strip()
                raise ArgumentError(
                    f"the hypothesis '{text}' names '{unknown}', but the coefficients are {listing(self._names, 30)}"
                    + suggestion(unknown, self._names)
                )
            tokens.append(token)
            at += length
        return tokens

    def _name_at(self, compact: str, at: int) -> str:
        for length in self._lengths:
            name = compact[at : at + length]
            if name in self._positions and compact[at + length : at + length + 1] in _OPERATORS:
                return name
        return ""


def write_hypothesis(multipliers: Floats, rhs: float, names: Sequence[str]) -> str:
    """Write one equation, spaced as car spaces it."""
    text = ""
    for position in np.flatnonzero(multipliers).tolist():
        size = as_character(abs(multipliers[position]))
        sign = " - " if multipliers[position] < 0 else "  + " if text else ""
        text += sign + ("" if size == "1" else f"{size} ") + names[position]
    return f"{text.lstrip()} = {'- ' * int(rhs < 0)}{as_character(abs(rhs))}"
