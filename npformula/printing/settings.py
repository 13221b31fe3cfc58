"""R's options: how results print, and how factors are coded by default."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from npformula.conditions import ArgumentError, choose, flag, whole_number

NAMED_CONTRASTS = ("contr.treatment", "contr.sum", "contr.helmert", "contr.poly", "contr.SAS")


@dataclass
class Settings:
    digits: int = 7
    width: int = 80
    scipen: int = 0
    show_signif_stars: bool = True
    contrasts: tuple[str, str] = ("contr.treatment", "contr.poly")


settings = Settings()


def options(
    *,
    digits: int | None = None,
    width: int | None = None,
    scipen: int | None = None,
    show_signif_stars: bool | None = None,
    contrasts: Sequence[str] | None = None,
) -> dict[str, Any] | None:
    """Set how results print and factors are coded, as R's ``options`` does; with no argument, return the settings.

    Parameters
    ----------
    digits : significant digits, 1 to 22 (7 at first).
    width : characters on a line, 10 to 10000 (80).
    scipen : how many characters wider than scientific notation the fixed one may be (0).
    show_signif_stars : whether tables of tests show stars (True).
    contrasts : the names of the codings of unordered and of ordered factors, for fits made from now on
        (``["contr.treatment", "contr.poly"]``).

    Examples
    --------
    >>> before = options()
    >>> options(digits=3)
    >>> r_print(np.pi)
    [1] 3.14
    >>> options(**before)
    """
    changes: dict[str, Any] = {}
    if digits is not None:
        changes["digits"] = whole_number("digits", digits, 1, 22)
    if width is not None:
        changes["width"] = whole_number("width", width, 10, 10000)
    if scipen is not None:
        changes["scipen"] = whole_number("scipen", scipen, -9, 9999)
    if show_signif_stars is not None:
        changes["show_signif_stars"] = flag("show_signif_stars", show_signif_stars)
    if contrasts is not None:
        if not isinstance(contrasts, (list, tuple)) or len(contrasts) != 2:
            raise ArgumentError("'contrasts' must be two names, such as ['contr.sum', 'contr.poly']")
        changes["contrasts"] = tuple(choose("contrasts", name, NAMED_CONTRASTS) for name in contrasts)
    vars(settings).update(changes)
    return None if changes else asdict(settings)


def model_digits(digits: int | None = None, fewer: int = 3) -> int:
    """Return `digits`, or else what R's models print: a few fewer than the option, but at least 3."""
    return max(3, settings.digits - fewer) if digits is None else digits
