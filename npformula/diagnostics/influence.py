"""What leaving out each row would do to a fit (Belsley, Kuh and Welsch, 1980; for ``glm``, Williams, 1987)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from npformula.core.arrays import Booleans, Floats, map_chunks, one_blas_thread, row_blocks, row_lengths
from npformula.core.grouped import keep_rows
from npformula.core.least_squares import linear_predictor
from npformula.fits.linear import Linear
from npformula.printing.numbers import EPSILON, UNDEFINED
from npformula.rbase.containers import Printable, Table, Vector
from npformula.rbase.show import list_text

_WHOLE_LEVERAGE = 1 - 1e-12  # the fit passes through such a row whatever its response


class Influence:
    """Unlabelled measures, one for each of the fit's rows. Those that divide by zero are NaN."""

    __slots__ = ("__dict__", "fit")

    def __init__(self, fit: Linear) -> None:
        # The fit keeps the measures, but not this object: in a cycle, its design would outlive its last use.
        self.__dict__ = vars(fit).setdefault("_influence_measures", {})
        self.fit = fit
        self.names = [fit.design.names[column] for column in fit.basis.kept]

    @cached_property
    def leverages(self) -> Floats:
        return _replaced(self.fit.leverages, self._is_whole, 1.0)

    @cached_property
    def residuals(self) -> Floats:
        """The deviance residuals, which for a linear model are the weighted ones."""
        residuals = self.fit.residual_values("deviance")
        sizes = np.abs(residuals)
        return _replaced(residuals, (sizes < 100 * EPSILON * sizes.sum() / len(sizes)) | self._is_whole, 0.0)

    @cached_property
    def deleted_sigmas(self) -> Floats:
        """The residual standard deviation without each row."""
        if self.fit.df_residual() <= 1:
            return np.full(len(self.residuals), UNDEFINED)
        remaining = self.residuals @ self.residuals - self.residuals * self._leave_one_out
        if self.fit.is_least_squares:
            remaining = np.maximum(remaining, 0)
        with np.errstate(invalid="ignore"):
            return _defined(np.sqrt(remaining / (self.fit.df_residual() - 1)))

    def standardized(self, kind: str = "deviance") -> Floats:
        """Return the "deviance" or "pearson" residuals over their standard errors."""
        with np.errstate(all="ignore"):
            errors = self.fit.dispersion * self._remainders
            return _defined(np.divide(self.fit.residual_values(kind), np.sqrt(errors, out=errors), out=errors))

    @cached_property
    def predictive(self) -> Floats:
        """The weighted errors of prediction from the fit to the other rows."""
        return _defined(self.residuals / self._remainders)

    @cached_property
    def studentized(self) -> Floats:
        family = self.fit.family
        with np.errstate(all="ignore"):
            if family is None:
                return _defined(self.residuals / (self.deleted_sigmas * np.sqrt(self._remainders)))
            extra = self.leverages * np.square(self.fit.residual_values("pearson")) / self._remainders
            values = np.sign(self.residuals) * np.sqrt(np.square(self.residuals) + extra)
            return _defined(values if family.name in ("binomial", "poisson") else values / self.deleted_sigmas)

    @cached_property
    def cooks_distances(self) -> Floats:
        with np.errstate(all="ignore"):
            distances = self.fit.residual_values("pearson") / self._remainders
            distances *= distances
            distances *= self.leverages
            distances /= self.fit.dispersion * self.fit.rank
        return _defined(distances)

    @cached_property
    def dffits(self) -> Floats:
        with np.errstate(all="ignore"):
            return _defined(self.predictive * np.sqrt(self.leverages) / self.deleted_sigmas)

    @cached_property
    def covratios(self) -> Floats:
        with np.errstate(all="ignore"):
            variance = self.residuals @ self.residuals / self.fit.df_residual()
            return _defined((np.square(self.deleted_sigmas) / variance) ** self.fit.rank / self._remainders)

    def dfbeta(self, *, standardised: bool = False, out: Floats | None = None) -> Floats:
        """Return the (rows, rank) changes in the coefficients; if `standardised`, in standard errors."""
        basis, x, weights = self.fit.basis, self.fit.design.matrix, self.fit.working_weights
        by_row, back = self._leave_one_out, basis.root[basis.kept]
        if standardised:
            with np.errstate(all="ignore"):
                by_row, back = _defined(by_row / self.deleted_sigmas), back / row_lengths(back)[:, None]
        by_row = by_row if weights is None else by_row * np.sqrt(weights)
        changes = np.empty((len(x), basis.rank), order="F") if out is None else out

        def fill(chunk: slice) -> None:
            for rows in row_blocks(chunk.stop, x.shape[1], chunk.start):
                np.multiply(linear_predictor(keep_rows(z, rows), images), by_row[rows, None], out=changes[rows])

        with one_blas_thread(x.size):
            z, transform = basis.factored(x, weights)
            images = transform @ back.T
            map_chunks(fill, *x.shape)
        return changes

    def labelled(self, values: Floats, columns: Sequence[str] | None = None, filler: Any = np.nan) -> Any:
        """Label a measure; a matrix is not copied. As in R, rows of zero weight go, and excluded ones get `filler`."""
        rows, weights = self.fit.frame.rows, self.fit.design.weights
        used = None if weights is None or weights.all() else weights > 0
        index = rows.index
        if rows.pads and rows.complete is not None:
            values, index = rows.padded(values, filler)
            used = None if used is None else rows.padded(used, True)[0]
        if used is not None:
            values, index = values[used], index[used]
        if columns is None:
            return Vector(values, index=index, copy=True)
        return Table(values, index=index, columns=list(columns), copy=False)

    def components(self, *, do_coef: bool) -> InfluenceList:
        """Return what R's ``influence`` does."""
        with np.errstate(all="ignore"):
            sigma = np.sqrt(np.float64(self.fit.deviance()) / self.fit.df_residual())
        parts = InfluenceList(
            self.labelled(self.leverages, filler=0),
            self.labelled(self.dfbeta(), self.names, filler=0) if do_coef else None,
            self.labelled(self.deleted_sigmas, filler=sigma),
        )
        residuals = self.labelled(self.residuals)
        if self.fit.family is None:
            return replace(parts, wt_res=residuals)
        return replace(parts, dev_res=residuals, pear_res=self.labelled(self.fit.residual_values("pearson")))

    @cached_property
    def _is_whole(self) -> Booleans:
        return self.fit.leverages > _WHOLE_LEVERAGE

    @cached_property
    def _remainders(self) -> Floats:
        return _replaced(1 - self.leverages, self._is_whole, np.nan)

    @cached_property
    def _leave_one_out(self) -> Floats:
        return _replaced(self.predictive, self._is_whole, 0.0)


@dataclass(frozen=True, repr=False)
class InfluenceList(Printable):
    """Leverages, changes in the coefficients, deleted standard deviations, and the residuals that suit the model."""

    hat: Vector
    coefficients: Table | None
    sigma: Vector
    wt_res: Vector | None = None
    dev_res: Vector | None = None
    pear_res: Vector | None = None

    def r_text(self, digits: int | None = None) -> str:
        return list_text(
            {name.replace("_", "."): part for name, part in vars(self).items() if part is not None}, digits
        )


def _replaced(values: Floats, marks: Booleans, substitute: float) -> Floats:
    """Put `substitute` in the marked places of a copy, which usually need not be made."""
    return np.where(marks, substitute, values) if marks.any() else values


def _defined(values: Floats) -> Floats:
    values[~np.isfinite(values)] = UNDEFINED
    return values
