"""A table whose cells are already text, ready for any format."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache


@dataclass(frozen=True)
class Sheet:
    """Rows of text under headings. The first cell of a row is its label."""

    headings: list[tuple[str, ...]]  # for each column, a heading on each of one or two lines
    rows: list[list[str]]
    alignment: str  # a letter for each column: l, c or r
    rules: tuple[int, ...] = ()  # the rows that have a line above them
    title: str = ""
    notes: tuple[str, ...] = ()

    def escaped(self, escape: Callable[[str], str]) -> Sheet:
        """Put every piece of text on one line and through `escape`."""

        @cache
        def clean(text: str) -> str:
            return escape(" ".join(text.split()))

        return replace(
            self,
            headings=[tuple(map(clean, heading)) for heading in self.headings],
            rows=[list(map(clean, row)) for row in self.rows],
            title=clean(self.title),
            notes=tuple(map(clean, self.notes)),
        )
