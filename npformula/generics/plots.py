"""The generics that draw."""

from __future__ import annotations

from typing import Any

from npformula.fits.dispatch import call_method

__all__ = ["abline", "lines", "plot"]


def plot(x: Any, /, *args: Any, **options: Any) -> Any:
    """Draw a fit or a result, as R's ``plot`` does; return the axes or, for several panels, the figure."""
    return call_method("plot", x, args, options)


def lines(x: Any, /, *args: Any, **options: Any) -> Any:
    """Add a fit's curve to the latest plot, or to the axes `ax`, as R's ``lines`` does; return the axes."""
    return call_method("lines", x, args, options)


def abline(x: Any, /, *args: Any, **options: Any) -> Any:
    """Add a fit's straight line to the latest plot, or to the axes `ax`, as R's ``abline`` does; return the axes."""
    return call_method("abline", x, args, options)
