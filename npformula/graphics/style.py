"""The one look that all plots share. It is set on each artist, so matplotlib's global style is left alone."""

from __future__ import annotations

from typing import Any

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442", "#999999")
BLUE, RED, GREEN = PALETTE[:3]
INK = "#333333"  # data points and text
GREY = "#8A8A8A"  # reference lines and axes
FAINT = "#E4E4E4"  # grid lines
MARKERS = ("o", "^", "s", "D", "v", "P", "X")
DASHES = ("-", "--", "-.", ":")
SMALL, NORMAL = 8.5, 10.0  # font sizes


def colour(series: int) -> str:
    """Return the colour of the series at this position."""
    return PALETTE[series % len(PALETTE)]


def marker(series: int) -> str:
    """Return the symbol of the series at this position."""
    return MARKERS[series % len(MARKERS)]


def dash(series: int) -> str:
    """Return the line style of the series at this position."""
    return DASHES[series % len(DASHES)]


def plain(text: Any) -> str:
    """Escape text so that matplotlib shows it as it is, and not as mathematics between dollar signs."""
    return str(text).replace("$", r"\$")


def labelled(label: Any) -> dict[str, str]:
    """Return the option that enters a mark in the legend, which would otherwise skip a label starting with '_'."""
    if label is None:
        return {}
    text = plain(label)
    return {"label": "\u200b" + text if text.startswith("_") or not text else text}
