"""How loess and lowess discount outliers."""

from __future__ import annotations

import numpy as np

from npformula.core.arrays import Floats
from npformula.core.loess.surface import Surface
from npformula.core.smoothing.points import median


def biweights(sizes: Floats, cutoff: float) -> Floats:
    """Return Tukey's biweight of absolute residuals, rounded to 1 and to 0 at the very ends of its range."""
    shares = np.minimum(sizes, cutoff)
    shares /= cutoff
    shares[sizes <= 0.001 * cutoff] = 0.0
    shares[sizes > 0.999 * cutoff] = 1.0
    np.subtract(1.0, np.square(shares, shares), shares)
    return np.square(shares, shares)


def fit_robustly(surface: Surface, y: Floats, iterations: int) -> tuple[Surface, Floats]:
    """Reweight a least-squares `surface` until it has been fitted `iterations` times; return it and the biweights."""
    prior, robust = surface.fits.weights, np.ones(len(y))
    for _ in range(iterations - 1):
        rounding = 1e-11 * np.ptp(y) + 1e-15 * np.abs(y).max()
        sizes = np.abs(y - surface.fitted)
        cutoff = 6 * median(sizes)
        # Where most rows are fitted exactly, their residuals are rounding error and say nothing of the scale.
        robust = biweights(sizes, cutoff) if cutoff > rounding else np.ones(len(y))
        surface = surface.refit(y, robust if prior is None else robust * prior)
    return surface, robust


def pseudovalues(y: Floats, fitted: Floats, robust: Floats, weights: Floats | None) -> Floats:
    """Return the responses whose least-squares residuals estimate the scale of a robust fit."""
    residuals = y - fitted
    sizes = np.abs(residuals) if weights is None else np.abs(residuals) * np.sqrt(weights)
    if not (cutoff := 6 * median(sizes)):
        return y
    return fitted + robust * residuals / np.mean(np.sqrt(robust) * (1 - 5 * np.square(sizes / cutoff)))
