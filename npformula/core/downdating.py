"""Least-squares fits without some of the rows, from the fit to all of them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy

from npformula.core.arrays import Floats, Integers

_LEAST_PIVOT = 1e-3  # below this the remaining rows barely determine the fit, and downdating loses digits


@dataclass(frozen=True, repr=False, eq=False)
class Downdater:
    white: Floats  # the design in the fit's orthonormal basis, unweighted
    weights: Floats | None
    fitted: Floats
    residuals: Floats

    def fitted_without(self, rows: Integers) -> Floats | None:
        """Return every row's prediction from the fit that leaves out `rows`, or None if that needs a fresh fit."""
        left_out = self.white[rows]
        weighted = left_out.T if self.weights is None else left_out.T * self.weights[rows]
        if not len(weighted):
            return self.fitted
        remaining = np.eye(len(weighted)) - weighted @ left_out
        factor, change, failed = scipy.linalg.lapack.dposv(remaining, weighted @ self.residuals[rows])
        if failed or factor.diagonal().min() < _LEAST_PIVOT:
            return None
        return np.asarray(self.fitted - self.white @ change)
