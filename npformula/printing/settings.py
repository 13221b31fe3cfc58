"""R's printing options."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from npformula.conditions import choose, whole_number


@dataclass
class Settings:
    digits: int = 7
    width: int = 80
    scipen: int = 0
    show_signif_stars: bool = True


settings = Settings()


def options(
    *,
    digits: int | None = None,
    width: int | None = None,
    scipen: int | None = None,
    show_signif_stars: bool | None = None,
) -> dict[str, Any] | None:
    """Set how results print, as R's ``options`` does; with no argument, return the settings.

    Parameters
    ----------
    digits : significant digits, 1 to 22 (7 at first).
    width : characters on a line, 10 to 10000 (80).
    scipen : how many characters wider than scientific notation the fixed one may be (0).
    show_signif_stars : whether tables of tests show stars (True).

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
        changes["show_signif_stars"] = choose("show_signif_stars", show_signif_stars, [True, False])
    vars(settings).update(changes)
    return None if changes else asdict(settings)


def model_digits(digits: int | None = None, fewer: int = 3) -> int:
    """Return `digits`, or else what R's models print: a few fewer than the option, but at least 3."""
    return max(3, settings.digits - fewer) if digits is None else digits
