"""Text that stays text in Markdown and in LaTeX."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

# Marks that mean something anywhere in a line, and those that open a list, a heading's underline or a link.
_MARKDOWN_MARKS = re.compile(r"[\\`*_{}\[\]<>|#&~$^@]|:(?=//|\w+:)|^[-+=:%](?![\d.])|(?<=^\d)[.)](?= |$)|(?<=www)\.")
_LIST_NUMBER = re.compile(r"^(\d\d+)([.)])(?= |$)")
_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")  # most cells are these, which need no closer look
# In LaTeX's default font these would show as other characters, or join the row above.
_LATEX_EXTRAS = {
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "`": r"\textasciigrave{}",
    "-": "{-}",
    "~": r"$\sim$",
}


def markdown_text(text: str) -> str:
    """Escape one line for Markdown."""
    if _NUMBER.fullmatch(text):
        return text
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKDOWN_MARKS.sub(r"\\\g<0>", text))


def latex_text(text: str) -> str:
    """Escape one line for LaTeX, setting a number's sign as a minus."""
    if _NUMBER.fullmatch(text):
        return text.replace("-", "$-$")
    escaped = _latex_encoder().unicode_to_latex(text)
    escaped = re.sub(r"(?<![\w}])\{-\}(?=\d)", "$-$", escaped)
    return re.sub(r"\{-\}(?!\{-\})", "-", escaped)


@cache
def _latex_encoder() -> Any:
    from pylatexenc import latexencode

    extras = latexencode.UnicodeToLatexConversionRule(
        latexencode.RULE_DICT, {ord(character): code for character, code in _LATEX_EXTRAS.items()}
    )
    return latexencode.UnicodeToLatexEncoder(conversion_rules=[extras, "defaults"], unknown_char_warning=False)
