"""The tail areas and quantiles that tests and intervals need."""

from __future__ import annotations

import math

import numpy as np
import scipy
from numpy.typing import ArrayLike

from npformula.core.arrays import Floats


def chisq_tail(statistic: ArrayLike, df: ArrayLike) -> Floats:
    """Return P(chi-squared > statistic); NaN where there are no degrees of freedom or the statistic is negative."""
    statistic, df = np.asarray(statistic, dtype=float), np.asarray(df, dtype=float)
    return np.where((df > 0) & (statistic >= 0), scipy.special.chdtrc(df, statistic), np.nan)


def f_tail(statistic: ArrayLike, df: ArrayLike, denominator_df: ArrayLike) -> Floats:
    """Return P(F > statistic), with NaN as in `chisq_tail`. The denominator's degrees of freedom may be infinite."""
    statistic, df, below = (np.asarray(part, dtype=float) for part in (statistic, df, denominator_df))
    with np.errstate(invalid="ignore"):
        tail = np.where(np.isinf(below), chisq_tail(statistic * df, df), scipy.special.fdtrc(df, below, statistic))
    return np.where((df > 0) & (below > 0) & (statistic >= 0), tail, np.nan)


def t_quantile(probability: ArrayLike, df: float) -> Floats:
    """Return quantiles of Student's t, which is the normal for infinite `df`."""
    return scipy.special.ndtri(probability) if math.isinf(df) else scipy.special.stdtrit(df, probability)
