"""Writing a file whole or not at all."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path

from npformula.conditions import ArgumentError, listing

_FORMATS = {".txt": "text", ".md": "markdown", ".html": "html", ".htm": "html", ".tex": "latex"}


def format_of(file: str | os.PathLike[str], formats: Iterable[str]) -> str:
    """Return the one of `formats` that a file's name asks for."""
    endings = {ending: name for ending, name in _FORMATS.items() if name in formats}
    if (ending := Path(file).suffix.lower()) not in endings:
        raise ArgumentError(f"the name of 'file' must end in one of {listing(endings)}, but it is '{file}'")
    return endings[ending]


def write_atomically(file: str | os.PathLike[str], text: str) -> None:
    """Write UTF-8 text. A reader, or a crash, sees the old file or the new one and nothing in between."""
    target = Path(file).expanduser().resolve()
    if not target.parent.is_dir():
        raise ArgumentError(f"'{file}' cannot be written, as there is no folder '{target.parent}'")
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("x", encoding="utf-8", newline="\n") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            stream.write(text)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
