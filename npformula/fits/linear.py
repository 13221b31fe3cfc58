"""Models with one linear predictor, estimated by weighted least squares: what the tools need of ``lm`` and ``glm``."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from npformula.core.arrays import Floats
from npformula.core.families import Family
from npformula.core.least_squares import Basis
from npformula.fits.parametric import Parametric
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

    def residual_values(self, kind: str) -> Floats:
        """Return the "response", "working", "pearson" or "deviance" residuals, unlabelled."""
        raise NotImplementedError

    @cached_property
    def covariance_root(self) -> Floats:
        return self.basis.root * self.dispersion**0.5

    @cached_property
    def leverages(self) -> Floats:
        """The diagonal of the hat matrix."""
        lengths = self.basis.squared_lengths(self.design.x)
        return lengths if self.working_weights is None else lengths * self.working_weights

    def term_contributions(self, design: Design, *, errors: bool = False) -> Floats:
        """Return each term's (n, terms) share of the linear predictor or, with `errors`, its standard error.

        Beside an intercept, the shares are centred on their means in the fit's own data.
        """
        own, coefficients = self.design, np.nan_to_num(self.parameters)
        shares = np.empty((len(design.x), len(self.frame.terms.labels)), order="F")
        for term in range(shares.shape[1]):
            columns = np.flatnonzero(own.assign == term + 1)
            x = design.x[:, columns] - (own.x[:, columns].mean(axis=0) if own.intercept else 0.0)
            if errors:
                narrow_root = np.linalg.qr(self.covariance_root[columns].T).R.T
                shares[:, term] = np.linalg.norm(x @ narrow_root, axis=1)
            else:
                shares[:, term] = x @ coefficients[columns]
        return shares
