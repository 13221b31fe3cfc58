"""What ``lm`` and ``glm`` share: a single linear predictor, estimated by weighted least squares."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from npformula.core.arrays import Floats, Integers
from npformula.core.downdating import Downdater
from npformula.fits.linear import Linear
from npformula.formulas.frame import ModelFrame
from npformula.formulas.registry import Reliance
from npformula.models.base import Model
from npformula.models.methods.companion import CompanionMethods
from npformula.models.methods.inference import InferenceMethods, InfluenceMethods
from npformula.models.methods.plots import LinearPlots
from npformula.printing.coefficients import format_coefficient_table
from npformula.printing.layout import layout_named_vector
from npformula.printing.numbers import format_numbers
from npformula.rbase.containers import Printable, Table, Vector


class LinearModel(LinearPlots, InfluenceMethods, InferenceMethods, CompanionMethods, Linear, Model):
    """The base of the fits of ``lm`` and ``glm``."""

    def response_at(self, frame: ModelFrame) -> Floats:
        return self.fitted_mean if frame is self.frame else super().response_at(frame)

    def responses_without(self, folds: Iterable[Integers]) -> Iterator[Floats]:
        if not self.is_least_squares or self.frame.reliance > Reliance.AFFINE:
            yield from super().responses_without(folds)
            return
        design, fitted = self.design, self.fitted_mean
        downdater = Downdater(self.basis.whiten(design.x), design.weights, fitted, design.y - fitted)
        for fold in folds:
            quick = downdater.fitted_without(fold)
            yield self._response_without(fold) if quick is None else quick

    def coefficients_text(self, digits: int) -> str:
        """Return the coefficients as a fit prints them."""
        if not self.design.names:
            return "No coefficients"
        return "Coefficients:\n" + layout_named_vector(
            self.design.names, format_numbers(self.parameters, digits), gap=2
        )


class LinearSummary(Printable):
    """The part of a summary that ``lm`` and ``glm`` share: the table of coefficients."""

    def __init__(self, fit: LinearModel) -> None:
        self.fit, self.call = fit, fit.call
        self._table = fit.wald_table()
        letter = "t" if fit.has_dispersion else "z"
        self._headings = ["Estimate", "Std. Error", f"{letter} value", f"Pr(>|{letter}|)"]
        self.df = (fit.rank, fit.df_residual(), len(fit.parameters))

    @property
    def _kept_names(self) -> list[str]:
        return [self.fit.design.names[column] for column in self.fit.basis.kept]

    @cached_property
    def coefficients(self) -> Table:
        """Estimates, standard errors, their ratios and p-values, without the aliased terms."""
        return Table(self._table[self.fit.basis.kept], index=self._kept_names, columns=self._headings)

    def coef(self) -> Table:
        return self.coefficients

    @property
    def aliased(self) -> Vector:
        return Vector(np.isnan(self.fit.parameters), index=list(self.fit.design.names))

    @property
    def cov_unscaled(self) -> Table:
        root = self.fit.basis.root[self.fit.basis.kept]
        return Table(root @ root.T, index=self._kept_names, columns=self._kept_names)

    def coefficients_text(self, digits: int) -> str:
        if not len(self._table):
            return "No Coefficients"
        aliased = len(self._table) - self.fit.rank
        note = f" ({aliased} not defined because of singularities)" if aliased else ""
        return f"Coefficients:{note}\n" + format_coefficient_table(
            self._table, self.fit.design.names, self._headings, digits
        )
