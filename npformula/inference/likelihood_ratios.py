"""Likelihood-ratio tests in the layout of MASS and nnet, which sorts the models by size."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from npformula.core.distributions import chisq_tail
from npformula.fits.parametric import Parametric
from npformula.formulas.parser import sides
from npformula.inference.anova_table import AnovaTable, blanked_text
from npformula.inference.checks import has_shape
from npformula.inference.deviance import falls
from npformula.rbase.show import labels_of

_INDENTED = ("Df", "df", "2 x log-lik.")


class LikelihoodRatioTable(AnovaTable):
    """Prints as a data frame whose missing numbers are blank."""

    def body_text(self, digits: int | None = None, *, legend: bool = True) -> str:
        return blanked_text(self, ["   " * (name in _INDENTED) + name for name in labels_of(self.columns)], digits)


def likelihood_ratio_table(fits: Sequence[Parametric], *, tested: bool) -> LikelihoodRatioTable:
    """Test each model against the next smaller."""
    fits = sorted(fits, key=lambda fit: fit.rank)
    residual_dfs = [residual_df(fit) for fit in fits]
    deviances = np.array([-2 * fit.maximum_log_likelihood() for fit in fits])
    df, statistics = falls(residual_dfs), falls(deviances)
    columns: dict[str, Any] = {"Model": [sides(fit.frame.terms.tree)[1].text for fit in fits]}
    if has_shape(fits[0]):
        thetas = [fit.theta for fit in fits]  # type: ignore[attr-defined]
        columns |= {"theta": thetas, "Resid. df": residual_dfs, "2 x log-lik.": -deviances}
    else:
        columns |= {"Resid. df": residual_dfs, "Resid. Dev": deviances}
    columns["Test"] = ["", *(f"{number} vs {number + 1}" for number in range(1, len(fits)))]
    columns |= {"df" if has_shape(fits[0]) else "Df": df, "LR stat.": statistics}
    if tested:
        # R takes one minus the lower tail, so that it prints 0 for any p-value below 1e-16.
        columns["Pr(Chi)"] = 1 - (1 - chisq_tail(np.maximum(statistics, 0), df))
    table = LikelihoodRatioTable(columns, index=[str(number + 1) for number in range(len(fits))])
    title = fits[0].comparison_title or f"{fits[0].kind} models"
    table.heading = (f"Likelihood ratio tests of {title}\n", f"Response: {fits[0].frame.response_label}")
    return table


def residual_df(fit: Parametric) -> float:
    """Return the residual degrees of freedom. A row of class shares has one for each class but the first."""
    y = fit.design.y
    return len(y) * (y.shape[1] - 1) - fit.rank if y.ndim == 2 else fit.df_residual()
