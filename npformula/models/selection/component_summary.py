"""The summary of a `pcr` or `plsr` fit."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from npformula.models.selection.displays import spaced_text
from npformula.printing.numbers import mark_undefined
from npformula.rbase.containers import Printable, Table

if TYPE_CHECKING:
    from npformula.models.selection.component_fit import ComponentFit


class ComponentSummary(Printable):
    """Has `validation`, the table of `RMSEP` if the fit was cross-validated, and `training`, the variance explained."""

    def __init__(self, fit: ComponentFit, what: str, digits: int) -> None:
        self.fit, self._what, self._digits = fit, what, digits
        self.validation = fit.RMSEP() if fit.validation else None
        with np.errstate(all="ignore"):
            shares = 1 - fit.estimate.residual_squares() / (len(fit.problem.y) * fit.problem.y.var(axis=0))[:, None]
        rows = np.vstack([np.cumsum(fit.explvar()), mark_undefined(100 * shares)])
        self.training = Table(rows, index=["X", *fit.ynames], columns=fit.size_names())

    def as_data_frame(self) -> Table:
        return self.training.T

    def r_text(self, digits: int | None = None) -> str:
        fit, digits = self.fit, digits or self._digits
        rows = fit.frame.rows.count
        lines = [
            f"Data: \tX dimension: {rows} {len(fit.xnames)} \n\tY dimension: {rows} {len(fit.ynames)}",
            f"Fit method: {fit.method}",
            f"Number of components considered: {fit.ncomp}",
        ]
        if fit.validation and self.validation is not None and self._what != "training":
            lines += ["\nVALIDATION: RMSEP", fit.validation.description, self.validation.r_text(digits)]
        if self._what != "validation":
            gap = "\n" if fit.validation and self._what == "all" else ""
            lines += [f"{gap}TRAINING: % variance explained", spaced_text(self.training, digits)]
        return "\n".join(lines + fit.missing_note())
