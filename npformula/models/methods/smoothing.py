"""Least squares as a linear smoother."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np
import scipy

from npformula.core.arrays import Floats
from npformula.core.tube import curve_tube
from npformula.fits.linear import Linear
from npformula.fits.smoother import LinearSmoother
from npformula.formulas.frame import ModelFrame

_TUBE_STEPS = 1000


class LeastSquaresSmoother(Linear, LinearSmoother):
    """For ``lm``. A point is a row of the design, and the weights apply to the response less any offset."""

    def points_of(self, frame: ModelFrame) -> Floats:
        return frame.design.x

    def weight_rows(self, points: Floats) -> Floats:
        return self.basis.whiten(points) @ self._weighted_basis.T

    def variance_factors(self, points: Floats) -> Floats:
        return self.basis.squared_lengths(points)

    @cached_property
    def squared_trace(self) -> float:
        return float(self.rank)

    def edf(self) -> float:
        """Return the effective degrees of freedom, which for least squares is the rank."""
        return float(self.rank)

    def simultaneous_multiplier(self, frame: ModelFrame, level: float) -> float:
        """Use the tube formula for a curve in one variable, and otherwise Scheffé's bound, which holds everywhere."""
        df = self.df_residual()
        scheffe = math.sqrt(self.rank * scipy.special.fdtri(self.rank, df, level)) if self.rank else 0.0
        path = self._path_of_design(frame) if self.rank else None
        return scheffe if path is None else min(scheffe, curve_tube([self.basis.whiten(path)]).multiplier(level, df))

    @cached_property
    def _weighted_basis(self) -> Floats:
        return self.basis.whiten(self.design.x) * self.design.row_weights[:, None]

    def _path_of_design(self, frame: ModelFrame) -> Floats | None:
        """Return the design along the range of its only variable, or None unless it has just one, and that numeric."""
        terms, data = self.frame.terms, self.frame.rows.environment.data
        names = {name for label in terms.predictors for name in terms.variables[label].names if name in data.names}
        if len(names) != 1 or self.frame.codings or self.frame.offset is not None:
            return None
        (name,) = names
        columns = [(part.rows.environment.lookup(name), part.rows.positions) for part in (self.frame, frame)]
        numbers = [column[rows] for column, rows in columns if isinstance(column, np.ndarray) and column.ndim == 1]
        if len(numbers) < len(columns):
            return None
        values = np.concatenate(numbers).astype(float)
        values = values[np.isfinite(values)]
        shares = np.linspace(0, 1, _TUBE_STEPS)
        grid = np.union1d(np.quantile(values, shares), np.linspace(values.min(), values.max(), _TUBE_STEPS))
        return self.frame.at({name: grid}).design.x
