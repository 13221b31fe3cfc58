"""Models with one linear predictor, estimated by weighted least squares: what the tools need of ``lm`` and ``glm``."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from npformula.core.arrays import Booleans, Floats, Integers, one_blas_thread, row_blocks
from npformula.core.families import Family
from npformula.core.grouped import GroupedMatrix, absolute, column_totals, keep_rows, shifted, stored_width
from npformula.core.least_squares import Basis, linear_predictor
from npformula.fits.parametric import Parametric
from npformula.fits.refittable import Estimate
from npformula.formulas.design import Design


class Linear(Parametric):
    """A subclass supplies `basis`, `dispersion`, `fitted_mean`, `working_weights` and `residual_values`."""

    family: Family | None = None  # None for a linear model, whose tables R lays out differently
    is_least_squares = True  # the estimate is one least-squares fit, so closed forms hold

    @property
    def basis(self) -> Basis:
        """The orthonormal basis of the design under `working_weights`."""
        raise NotImplementedError

    @property
    def working_weights(self) -> Floats | None:
        """The weights of the last least-squares fit; None if they are all 1."""
        raise NotImplementedError

    @property
    def dispersion(self) -> float:
        raise NotImplementedError

    @property
    def fitted_mean(self) -> Floats:
        raise NotImplementedError

    def refit_from_mean(self, design: Design, mean: Floats) -> Estimate:
        """Refit, setting out from the fitted means of a nearby model."""
        return self.refit(design)

    def residual_values(self, kind: str) -> Floats:
        """Return the "response", "working", "pearson" or "deviance" residuals, unlabelled."""
        raise NotImplementedError

    @cached_property
    def covariance_root(self) -> Floats:
        return self.basis.root * self.dispersion**0.5

    @cached_property
    def leverages(self) -> Floats:
        """The diagonal of the hat matrix."""
        return self.basis.squared_lengths(self.design.matrix, self.working_weights)

    @cached_property
    def null_directions(self) -> Floats:
        """For each aliased column, a column of coefficients that changes no fitted value."""
        return self.basis.null_directions(self.design.matrix, self.design.weights)

    @cached_property
    def column_spreads(self) -> Floats:
        """The mean distance of each column of the design from its rough centre, ``basis.shift``."""
        x, centre = self.design.matrix, self.basis.shift
        parts = (shifted(keep_rows(x, rows), centre) for rows in row_blocks(len(x), stored_width(x)))
        return np.sum([column_totals(absolute(part)) for part in parts], axis=0) / len(x)

    def is_inestimable(self, design: Design, tolerance: float) -> Booleans:
        """Mark the rows that break a dependence among the fit's own columns, by `tolerance` of their spread."""
        x, sizes, outside = design.matrix, np.abs(self.null_directions), np.zeros(design.rows, dtype=bool)
        allowed = tolerance * sizes
        allowed[: design.intercept] = 0.0
        least = self.column_spreads @ allowed
        with one_blas_thread(x.size):
            for rows in row_blocks(len(x), stored_width(x) + sizes.shape[1]):
                breaches = np.abs(keep_rows(x, rows) @ self.null_directions) - least
                suspects = np.flatnonzero((breaches > 0).any(axis=1))
                block = keep_rows(x, rows.start + suspects)[:]
                slack = np.abs(block - self.basis.shift) @ allowed + 1e-12 * np.abs(block) @ sizes
                outside[rows.start + suspects] = (breaches[suspects] > slack).any(axis=1)
        return outside

    @cached_property
    def column_centres(self) -> Floats:
        """What the terms are centred on: beside an intercept the columns' means, and otherwise zeros."""
        x = self.design.matrix
        return column_totals(x) / len(x) if self.design.intercept else np.zeros(x.shape[1])

    @property
    def term_constant(self) -> float:
        """What is left of the linear predictor, offset apart, once every term's share is taken out."""
        return float(self.column_centres @ np.nan_to_num(self.parameters))

    def term_contributions(self, design: Design, *, errors: bool = False) -> Floats:
        """Return each term's (n, terms) share of the linear predictor or, with `errors`, its standard error.

        Beside an intercept, the shares are centred on their means in the fit's own data.
        """
        if errors:
            return np.sqrt(self.dispersion * self.term_variance_factors(design))
        shares = np.empty((design.rows, len(self.frame.terms.labels)), order="F")
        for term, columns in enumerate(self._term_columns()):
            coefficients = np.nan_to_num(self.parameters[columns])
            centre = self.column_centres[columns] @ coefficients
            shares[:, term] = linear_predictor(design.columns(columns).matrix, coefficients) - centre
        return shares

    def term_variance_factors(self, design: Design) -> Floats:
        """Return the variances of `term_contributions`, over the dispersion."""
        factors = np.empty((design.rows, len(self.frame.terms.labels)), order="F")
        with one_blas_thread(design.matrix.size):
            for term, columns in enumerate(self._term_columns()):
                x, root, centre = design.columns(columns).matrix, self.basis.root[columns], self.column_centres[columns]
                if isinstance(x, GroupedMatrix):
                    form = root @ root.T
                    squares = x.quadratic_forms(form) - 2 * (x @ (form @ centre))
                    factors[:, term] = np.maximum(squares + centre @ form @ centre, 0.0)
                    continue
                narrow_root = np.linalg.qr(root.T, mode="r")
                for rows in row_blocks(*x.shape):
                    factors[rows, term] = np.square(narrow_root @ (x[rows] - centre).T).sum(axis=0)
        return factors

    def _term_columns(self) -> list[Integers]:
        return [np.flatnonzero(self.design.assign == term + 1) for term in range(len(self.frame.terms.labels))]
