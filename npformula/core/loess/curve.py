"""A loess curve through plain arrays, for plots."""

from __future__ import annotations

import numpy as np

from npformula.core.arrays import Floats
from npformula.core.loess.polynomial import LocalModel
from npformula.core.loess.robustness import fit_robustly
from npformula.core.loess.surface import interpolated_surface


def smooth_curve(
    x: Floats,
    y: Floats,
    grid: Floats,
    span: float = 2 / 3,
    degree: int = 1,
    iterations: int = 4,
    weights: Floats | None = None,
) -> Floats | None:
    """Return R's ``loess`` of finite data at `grid`, within the range of `x`; None if a neighbourhood is empty."""
    model = LocalModel(span, degree, 1, 1)
    if not model.neighbours(len(x)):
        return None
    surface, _ = fit_robustly(interpolated_surface(model, x[None], y, weights), y, iterations)
    return None if surface.fits.empty.any() else surface.at(np.asarray(grid, dtype=float)[None])
