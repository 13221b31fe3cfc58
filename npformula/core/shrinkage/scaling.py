"""Standardising the columns as glmnet does, and taking coefficients back to their own units."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from npformula.conditions import DataError
from npformula.core.arrays import Booleans, Floats
from npformula.core.grouped import (
    DesignMatrix,
    GroupedMatrix,
    append_columns,
    keep_columns,
)
from npformula.core.moments import column_means
from npformula.core.shrinkage.quadratic import Penalty
from npformula.core.shrinkage.settings import Settings

_TIE_BREAK = 1e-11  # makes the lasso prefer the first of identical columns
_LEAST_SPREAD = 1e-4  # a variance, beside the mean square, below which a column has to be centred


@dataclass(frozen=True, repr=False, eq=False)
class Scaling:
    """How the columns that are in play, and a gaussian response, were standardised."""

    used: Booleans
    centres: Floats
    scales: Floats
    y_centre: float
    y_scale: float

    @classmethod
    def of(
        cls, means: Floats, variances: Floats, settings: Settings, y_mean: float = 0.0, y_variance: float = 1.0
    ) -> Scaling:
        used = (variances > 0) & np.isfinite(settings.factors)
        if not np.count_nonzero(used):
            raise DataError("every predictor is constant or excluded, so there is nothing to fit")
        y_scale = np.sqrt(y_variance + (0 if settings.intercept else y_mean**2))
        if not y_scale:
            raise DataError("the response is constant, so there is nothing to fit")
        scales = np.sqrt(variances[used]) if settings.standardize else np.ones(np.count_nonzero(used))
        return cls(used, means[used] * settings.intercept, scales, y_mean * settings.intercept, y_scale)

    def penalty(self, settings: Settings, leading: int) -> Penalty:
        """Return the penalty on the standardised columns, which follow `leading` columns of ones."""
        factors = np.where(np.isfinite(settings.factors), settings.factors, 1.0)
        factors = np.concatenate([np.zeros(leading), factors[self.used] / (factors.sum() / len(factors))])
        limits = None
        if settings.limits is not None:
            limits = settings.limits[:, self.used] * self.scales / self.y_scale
            limits = np.hstack([np.tile([[-np.inf], [np.inf]], leading), limits])
        order = 1 + _TIE_BREAK / len(factors) * np.arange(len(factors))
        return Penalty(settings.alpha * factors * order, (1 - settings.alpha) * factors, limits)

    def undo(self, standardised: Floats, leading: int) -> Floats:
        """Return the coefficients of the original columns, the intercept first."""
        coefficients, is_whole = np.zeros((len(standardised), 1 + len(self.used))), len(self.scales) == len(self.used)
        place = coefficients[:, 1:] if is_whole else None
        slopes = np.multiply(standardised[:, leading:], self.y_scale / self.scales, out=place)
        if not is_whole:
            coefficients[:, 1 + np.flatnonzero(self.used)] = slopes
        coefficients[:, 0] = (
            self.y_centre + self.y_scale * standardised[:, :leading].sum(axis=1) - slopes @ self.centres
        )
        return coefficients


def standardise_columns(
    x: Floats, weights: Floats, leading: int, scaling_of: Callable[[Floats, Floats], Scaling]
) -> tuple[DesignMatrix, Scaling]:
    means, z = column_means(x, weights), np.empty((leading + x.shape[1], len(x)))
    z[:leading] = 1.0
    centred = np.subtract(x.T, means[:, None], out=z[leading:])
    scaling = scaling_of(means, np.einsum("ij,ij,j->i", centred, centred, weights))
    if not np.count_nonzero(scaling.centres):
        centred[:] = x.T
    if len(scaling.scales) < x.shape[1]:
        z = z[np.concatenate([np.ones(leading, dtype=bool), scaling.used])]
    z[leading:] *= 1 / scaling.scales[:, None]
    return z.T, scaling


def standardise_groups(
    x: GroupedMatrix, weights: Floats, leading: int, scaling_of: Callable[[Floats, Floats], Scaling]
) -> tuple[DesignMatrix, Scaling]:
    """The columns of a group keep their zeros, and the intercept takes up their means."""
    means, variances = np.empty((2, x.shape[1]))
    means[x.positions] = column_means(x.dense, weights)
    variances[x.positions] = weights @ np.square(x.dense - means[x.positions])
    for group in x.groups:
        squares = replace(group, coding=group.coding.power(2)).totals(group.scaled(weights))
        means[group.positions] = group.totals(weights)
        variances[group.positions] = squares - means[group.positions] ** 2
        if (variances[group.positions] < _LEAST_SPREAD * squares).any():
            return standardise_columns(x[:], weights, leading, scaling_of)
        means[group.positions] = 0.0
    scaling = scaling_of(means, variances)
    used = keep_columns(x, np.flatnonzero(scaling.used))
    if not isinstance(used, GroupedMatrix):
        return standardise_columns(x[:], weights, leading, scaling_of)
    dense = (used.dense - scaling.centres[used.positions]) / scaling.scales[used.positions]
    groups = (
        replace(
            group,
            coding=group.coding.multiply(1 / scaling.scales[group.positions]).tocsr(),
            positions=leading + group.positions,
        )
        for group in used.groups
    )
    dense = np.asarray(append_columns(np.ones((len(x), leading)), dense))
    return GroupedMatrix(dense, np.append(np.arange(leading), leading + used.positions), tuple(groups)), scaling
