"""What ``lm`` and ``glm`` share: a single linear predictor, estimated by weighted least squares."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from npformula.conditions import DataError, choose, listing
from npformula.core.arrays import Floats, Integers, row_lengths
from npformula.core.downdating import Downdater
from npformula.core.grouped import GroupedMatrix
from npformula.core.least_squares import Basis, linear_predictor
from npformula.fits.parametric import correlations_from_root
from npformula.formulas.design import Design
from npformula.formulas.frame import ModelFrame
from npformula.formulas.registry import Reliance
from npformula.models.methods.inference import InfluenceMethods
from npformula.models.methods.plots import LinearPlots
from npformula.models.parametric import ParametricModel
from npformula.models.regression.prediction import TermPredictor, unpredictable_rows
from npformula.printing.coefficients import format_coefficient_table
from npformula.printing.correlations import format_correlations, format_symbolic_correlations
from npformula.printing.layout import layout_named_vector
from npformula.printing.numbers import UNDEFINED, format_numbers, zap_small
from npformula.rbase.containers import Printable, Table, Vector
from npformula.rbase.quantiles import sample_quantiles


class LinearModel(LinearPlots, InfluenceMethods, ParametricModel):
    """The base of the fits of ``lm`` and ``glm``."""

    def response_at(self, frame: ModelFrame) -> Floats:
        return self.fitted_mean if frame is self.frame else super().response_at(frame)

    def responses_without(self, folds: Iterable[Integers]) -> Iterator[Floats]:
        is_grouped = isinstance(self.design.matrix, GroupedMatrix)
        if is_grouped or not self.is_least_squares or self.frame.reliance > Reliance.AFFINE:
            yield from super().responses_without(folds)
            return
        design, fitted = self.design, self.fitted_mean
        downdater = Downdater(self.basis.whiten(design.matrix), design.weights, fitted, design.y - fitted)
        for fold in folds:
            quick = downdater.fitted_without(fold)
            yield self._response_without(fold) if quick is None else quick

    def predictor_at(self, frame: ModelFrame, by_term: TermPredictor | None = None) -> Floats:
        """Return the linear predictor on a frame's rows, or some terms' shares of it."""
        if by_term:
            return by_term.shares()
        return linear_predictor(frame.design.matrix, self.parameters, frame.design.offset)

    def predictor_variances(self, frame: ModelFrame, by_term: TermPredictor | None) -> Floats:
        """Return the variances of `predictor_at`, over the dispersion."""
        return by_term.variance_factors() if by_term else self.basis.squared_lengths(frame.design.matrix)

    def estimable_predictor(
        self, frame: ModelFrame, by_term: TermPredictor | None, policy: str, tolerance: float
    ) -> Floats:
        """Return `predictor_at`, having dealt as `policy` says with the rows that aliased terms leave undetermined."""
        values = self.predictor_at(frame, by_term)
        if (unknown := unpredictable_rows(self, frame, policy, tolerance)) is not None:
            values[unknown] = np.nan
        return values

    def sigma(self) -> float:
        """Return the square root of the dispersion: for ``lm``, the residual standard error."""
        return UNDEFINED if math.isnan(self.dispersion) else math.sqrt(self.dispersion)

    def residuals(self, type: str = "deviance") -> Any:
        """Return the ``"deviance"``, ``"pearson"``, ``"working"`` or ``"response"`` residuals.

        ``"partial"`` gives a column for each term: the working residuals plus the term's share of the predictor.
        """
        kind = choose("type", type, ["deviance", "pearson", "working", "response", "partial"])
        if kind != "partial":
            return self.frame.rows.vector(self.residual_values(kind))
        terms = TermPredictor(self, self.frame)
        return terms.table(terms.shares() + self.residual_values("working")[:, None])


class LinearSummary(Printable):
    """The part of a summary that ``lm`` and ``glm`` share: the table of coefficients."""

    def __init__(
        self, fit: LinearModel, correlation: bool, symbolic_cor: bool, dispersion: float | None = None
    ) -> None:
        self.fit, self.call = fit, fit.call
        self._correlation = choose("correlation", correlation, [True, False])
        self.symbolic_cor = choose("symbolic_cor", symbolic_cor, [True, False])
        if dispersion is None:
            self._table = fit.wald_table()
        else:
            self._table = fit.wald_table(row_lengths(fit.basis.root) * dispersion**0.5, np.inf)
        letter = "t" if fit.has_dispersion and dispersion is None else "z"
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

    @property
    def correlation(self) -> Table | None:
        """The correlations of the estimates, if they were asked for."""
        if not self._correlation:
            return None
        correlations = correlations_from_root(self.fit.basis.root[self.fit.basis.kept])
        return Table(correlations, index=self._kept_names, columns=self._kept_names)

    def correlation_lines(self, digits: int, frame: str) -> list[str]:
        """Return the correlations, set in the text `frame`, if there are any to show."""
        if self.fit.rank < 2 or (table := self.correlation) is None:
            return []
        if self.symbolic_cor:
            return [frame.format(format_symbolic_correlations(table.to_numpy(), self._kept_names))]
        return [frame.format(format_correlations(table.to_numpy(), self._kept_names, 2, digits))]


def quartiles_text(residuals: Floats, digits: int, gap: int = 1) -> str:
    """Return the residuals' extremes and quartiles, as a summary shows them."""
    cells = format_numbers(zap_small(sample_quantiles(residuals.copy(), np.arange(5) / 4, 7), digits + 1), digits)
    return layout_named_vector(["Min", "1Q", "Median", "3Q", "Max"], cells, gap=gap)


def check_singular(design: Design, basis: Basis, singular_ok: bool) -> None:
    """Refuse aliased columns, unless they are allowed."""
    if not choose("singular_ok", singular_ok, [True, False]) and basis.rank < len(design.names):
        aliased = np.delete(design.names, basis.kept)
        raise DataError(f"singular fit encountered: the earlier columns determine {listing(aliased)}")
