"""Tests on the falls in deviance, or in the residual sum of squares, along a sequence of models."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from npformula.core.arrays import Floats
from npformula.core.distributions import chisq_tail, f_tail
from npformula.inference.anova_table import AnovaTable
from npformula.printing.numbers import mark_undefined

TESTS = ("Chisq", "LRT", "Rao", "F", "Cp")

_NAMES = {
    "Deviance": ("Resid. Df", "Resid. Dev", "Df", "Deviance"),
    "Variance": ("Res.Df", "RSS", "Df", "Sum of Sq"),
}


def falls(values: ArrayLike) -> Floats:
    """Return how much each value lies below the one before it; the first gets NaN."""
    return 0.0 - np.diff(np.asarray(values, dtype=float), prepend=np.nan)


def deviance_comparison(
    formulas: Sequence[str],
    residual_dfs: ArrayLike,
    deviances: ArrayLike,
    *,
    test: str | None,
    dispersion: float,
    dispersion_df: float,
    observations: float,
    scores: Floats | None = None,
    subject: str = "Deviance",
) -> AnovaTable:
    """Return R's table for several models, in the order given. The `subject` of a linear model's is "Variance".

    `test` is one of `TESTS` or None; `dispersion_df` is infinite if the dispersion is known; `scores` are Rao's.
    """
    df, change = falls(residual_dfs), falls(deviances)
    columns = dict(zip(_NAMES[subject], (residual_dfs, deviances, df, change), strict=True))
    used = observations - np.asarray(residual_dfs)
    columns |= tests_of_falls(test, df, change, np.asarray(deviances), used, dispersion, dispersion_df, scores)
    return AnovaTable.of(columns, heading=[f"Analysis of {subject} Table\n", *model_lines(formulas)])


def model_lines(formulas: Sequence[str]) -> list[str]:
    """Return the lines that number the models."""
    width = len(str(len(formulas)))
    return [f"Model {number:>{width}}: {formula}" for number, formula in enumerate(formulas, 1)]


def tests_of_falls(
    test: str | None,
    df: Floats,
    change: Floats,
    deviances: Floats,
    parameters: Floats,
    dispersion: float,
    dispersion_df: float,
    scores: Floats | None = None,
) -> dict[str, Floats]:
    """Return the columns of a test, as R's ``stat.anova`` does. Where the larger model fits worse they are blank."""
    if test is None:
        return {}
    if test == "Cp":
        return {"Cp": deviances + 2 * dispersion * parameters}
    with np.errstate(all="ignore"):
        if test == "F":
            ratio = mark_undefined(change / df / dispersion)
            ratio[np.isnan(df) | (df == 0) | (ratio < 0)] = np.nan
            return {"F": ratio, "Pr(>F)": np.where(np.isnan(ratio), ratio, f_tail(ratio, abs(df), dispersion_df))}
        p_values = chisq_tail((change if scores is None else scores) / dispersion * np.sign(df), abs(df))
    return ({} if scores is None else {"Rao": scores}) | {"Pr(>Chi)": p_values}
