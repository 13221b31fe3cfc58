"""R's list of `x` and `y`, which the smoothers that make no model return."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from npformula.graphics import canvas, marks
from npformula.graphics.options import plot_function
from npformula.rbase.containers import Array, RList, Table


@dataclass(frozen=True, repr=False, eq=False)
class Curve(RList):
    """The coordinates `x` and `y` of a smooth."""

    x: Array
    y: Array
    labels: tuple[str, str] = field(default=("x", "y"), repr=False)

    def as_data_frame(self) -> Table:
        """Return the coordinates as a table."""
        return Table({"x": np.asarray(self.x), "y": np.asarray(self.y)}, index=map(str, range(1, len(self.x) + 1)))

    @plot_function
    def plot(self, *, ax: Any = None, **look: Any) -> Any:
        """Draw the curve on new axes."""
        ax = self.lines(ax=canvas.get_axes(ax), **look)
        canvas.set_titles(ax, *self.labels)
        return ax

    def lines(self, *, ax: Any = None, **look: Any) -> Any:
        """Add the curve to the current plot."""
        ax = canvas.current_axes(ax)
        marks.line(ax, np.asarray(self.x), np.asarray(self.y), **look)
        return ax
