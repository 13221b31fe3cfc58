"""R's rule for shortening names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence


def abbreviate(names: Sequence[str], length: int = 4) -> list[str]:
    """Shorten names as R's ``abbreviate`` does; those that would then be alike keep more letters."""
    short = dict.fromkeys(names, "")
    pending = list(short)
    while pending and length <= max(map(len, pending)) + 4:
        short |= {name: _shorten(name, length) for name in pending}
        counts = Counter(short.values())
        pending, length = [name for name in short if counts[short[name]] > 1], length + 1
    return [short[name] for name in names]


def _shorten(name: str, length: int) -> str:
    """From the right, drop lower-case vowels, then lower-case letters, then anything; a word keeps its first."""
    if len(name := name.strip()) <= length:
        return name
    words = [list(word) for word in name.split()]
    excess = sum(map(len, words)) - length
    passes = [("aeiou".__contains__, True), ("aeiou".__contains__, False), (str.islower, True), (str.islower, False)]
    for goes, last_only in [*passes, (bool, False)]:
        for word in reversed(words):
            for position in range(len(word) - 1, max(0, len(word) - 2) if last_only else 0, -1):
                if excess > 0 and goes(word[position]):
                    del word[position]
                    excess -= 1
    parts = ["".join(word) for word in words]
    spaces = max(0, -excess)
    return " ".join(parts[: spaces + 1]) + "".join(parts[spaces + 1 :])
