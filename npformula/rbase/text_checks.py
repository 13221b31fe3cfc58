"""Recognising text that was probably meant as something else: numbers that a file reader could not read."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

from npformula.conditions import DataError, listing, warn
from npformula.rbase.values import Categories

_NUMBER = re.compile(r"\s*[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?\s*")
# With a decimal comma, grouped digits, a currency or percent sign, a typographic minus, or an accountant's brackets.
_DRESSED_NUMBER = re.compile(r"[\s(']*[-+−–]?[$€£¥]?\s?[-−]?[0-9][0-9.,'’\s]*([eE][-+]?[0-9]+)?\s?[$€£%]?[-)\s]*")
_MISSING_MARKS = {"", "?", ".", "-", "--", "–", "—", "na", "n/a", "n.a.", "#n/a", "nan", "null", "missing"}
_FEW_LEVELS = 12  # up to here, numbers in text are plausibly the names of groups
_LEVELS_EXAMINED = 2000


def check_text(text: Categories, name: str) -> None:
    """Refuse or query a text variable that is about to become a factor, if it looks like numbers or like a label."""
    levels = text.levels[:: 1 + len(text.levels) // _LEVELS_EXAMINED]
    numeric = [level for level in levels if _NUMBER.fullmatch(level) or _DRESSED_NUMBER.fullmatch(level)]
    others = [level for level in set(levels).difference(numeric) if level.strip().lower() not in _MISSING_MARKS]
    deliberate = f"; if a factor is meant, write factor({name})"
    if numeric and len(others) <= 0.2 * len(levels):
        offender = first_non_number(text)
        if offender is not None and len(numeric) > _FEW_LEVELS:
            raise DataError(f"'{name}' holds numbers as text{_because(offender)}{deliberate}")
        plain_groups = len(numeric) <= _FEW_LEVELS and all(level.strip().isdigit() for level in numeric)
        if not plain_groups or len(numeric) + len(others) < len(levels):
            cause = "; convert it with pd.to_numeric" if offender is None else _because(offender)
            first = text.levels[text.codes[0]]
            warn(f"'{name}' holds numbers as text ('{first}', ...), so each becomes a level{cause}{deliberate}")
    elif len(text.levels) > max(2 * _FEW_LEVELS, len(text) / 2):
        warn(
            f"'{name}' is text with {len(text.levels):,} different values in {len(text):,} rows, and each becomes a "
            f"level; convert dates with pd.to_datetime, and leave labels out of the formula{deliberate}"
        )
    elif blank := [level for level in levels if not level.strip()]:
        warn(f"'{name}' has a blank level, {blank[0]!r}; if it marks a missing value, add it to na_values{deliberate}")
    elif twins := _spellings_of_one_label(levels):
        warn(
            f"'{name}' has levels that differ only in spaces, capitals, a full stop or the encoding of letters, such "
            f"as {listing(twins, 2)}; use .str.strip(), .str.lower() or .str.normalize('NFKC'){deliberate}"
        )


def _spellings_of_one_label(levels: Sequence[str]) -> list[str]:
    spellings: dict[str, list[str]] = {}
    for level in levels:
        label = " ".join(unicodedata.normalize("NFKC", level).split())
        # In a short code, such as the genotypes AA and Aa, capitals carry meaning.
        spellings.setdefault(label.casefold().rstrip(".") if len(label) > 2 else label, []).append(level)
    return next((twins for twins in spellings.values() if len(twins) > 1), [])


def why_not_numeric(value: Categories) -> str:
    """Say what a factor or text is, for a message that wanted numbers."""
    if not value.is_text:
        return "a factor"
    offender = first_non_number(value)
    if offender is None:
        return "numbers held as text; convert it with pd.to_numeric"
    has_digits = any(_DRESSED_NUMBER.fullmatch(level) for level in value.levels[:_LEVELS_EXAMINED])
    return f"text{_because(offender)}" if has_digits else f"text, such as '{offender}'"


def first_non_number(text: Categories) -> str | None:
    """Return the first value, in row order, that does not read as a number."""
    for start in range(0, len(text), _LEVELS_EXAMINED):
        for code in dict.fromkeys(text.codes[start : start + _LEVELS_EXAMINED].tolist()):
            if code >= 0 and not _NUMBER.fullmatch(text.levels[code]):
                return text.levels[code]
    return None


def _because(offender: str) -> str:
    if not _DRESSED_NUMBER.fullmatch(offender):
        advice = f"if it marks a missing value, read the file with na_values=[{offender!r}]"
    elif any(mark in offender for mark in ",.'’ \u00a0\u202f") and not re.search(r"[$€£¥%(−–]", offender):
        advice = "read the file with decimal= or thousands= as it needs"
    else:
        advice = "strip the signs around the digits and convert with pd.to_numeric"
    return f", because of values like '{offender}': {advice}"
