"""The weights with which loess and lowess discount outliers."""

from __future__ import annotations

import numpy as np

from npformula.core.arrays import Floats


def median(values: Floats) -> float:
    """Return the median, in a fraction of the time of NumPy's, which also looks for NaN."""
    half = len(values) // 2
    parted = np.partition(values, half)
    return float(parted[half] if len(values) % 2 else (parted[:half].max() + parted[half]) / 2)


def biweights(sizes: Floats, cutoff: float) -> Floats:
    """Return Tukey's biweight of absolute residuals, rounded to 1 and to 0 at the very ends of its range."""
    weights = np.square(1 - np.square(np.minimum(sizes, cutoff) / cutoff))
    weights[sizes <= 0.001 * cutoff] = 1.0
    weights[sizes > 0.999 * cutoff] = 0.0
    return weights
