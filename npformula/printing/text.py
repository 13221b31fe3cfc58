"""Measuring, padding and quoting text for a console."""

from __future__ import annotations

import textwrap
import unicodedata
from collections.abc import Sequence

_ESCAPES = str.maketrans({"\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"})


def text_width(text: str) -> int:
    """Count the columns that `text` fills."""
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def pad(text: str, width: int, *, right: bool = True) -> str:
    """Justify `text` in `width` columns."""
    spaces = " " * (width - text_width(text))
    return spaces + text if right else text + spaces


def justify(texts: Sequence[str], width: int = 0, *, right: bool = True) -> list[str]:
    """Pad `texts` to a common width, of at least `width` columns."""
    if not texts or not "".join(texts).isascii():
        width = max([width, *map(text_width, texts)])
        return [pad(text, width, right=right) for text in texts]
    width = max(width, *map(len, texts))
    return [text.rjust(width) for text in texts] if right else [text.ljust(width) for text in texts]


def escape(text: str) -> str:
    """Show backslashes and control characters as R's ``print`` does."""
    return text.translate(_ESCAPES)


def escape_all(texts: Sequence[str]) -> Sequence[str]:
    """Escape each of many texts, of which seldom any needs it."""
    joined = "".join(texts)
    return texts if joined.isprintable() and "\\" not in joined else list(map(escape, texts))


def quote(text: str, mark: str = '"') -> str:
    """Put `text` in quotes, as R would show it."""
    return mark + escape(text).replace(mark, "\\" + mark) + mark


def wrap_words(text: str, width: int) -> list[str]:
    """Fill lines of at most `width` characters with whole words, as R's ``strwrap`` does."""
    return textwrap.wrap(" ".join(text.split()), width, break_long_words=False, break_on_hyphens=False)
