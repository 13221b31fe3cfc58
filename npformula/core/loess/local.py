"""The tricube-weighted polynomial fits at given centres."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from npformula.core.arrays import Booleans, Floats

_BATCH_CELLS = 20_000
_SINGULAR = 100 * np.finfo(float).eps
_WELL_CONDITIONED = 1e-5  # the least eigenvalue of the scaled moments that normal equations can resolve well


@dataclass(frozen=True)
class LocalModel:
    """The polynomial and the neighbourhood. Only the first `distance_axes` predictors count towards distance."""

    span: float
    degree: int
    distance_axes: int

    def neighbours(self, rows: int) -> int:
        return min(rows, math.floor(rows * self.span + 1e-5))

    def columns(self, offsets: Floats) -> Floats:
        """Turn (d, ...) offsets from a centre into (columns, ...): 1, the offsets, then their squares and products."""
        pairs = list(combinations_with_replacement(range(len(offsets)), 2)) if self.degree == 2 else []
        linear = len(offsets) if self.degree else 0
        columns = np.empty((1 + linear + len(pairs), *offsets.shape[1:]))
        columns[0], columns[1 : 1 + linear] = 1.0, offsets[:linear]
        for out, (first, second) in zip(columns[1 + linear :], pairs, strict=True):
            np.multiply(offsets[first], offsets[second], out=out)
        return columns

    def squared_distances(self, offsets: Floats) -> Floats:
        counted = offsets[: self.distance_axes]
        return np.asarray(np.einsum("i...,i...->...", counted, counted))


@dataclass(frozen=True)
class LocalFits:
    """The fit at each centre. Row i's share in it is ``solvers @ columns(x_i - centre)`` times the row's weight."""

    surface: Floats  # (d + 1, centres): the value and the slopes
    squared_radii: Floats
    solvers: Floats  # (d + 1, columns, centres)
    singular: Booleans
    empty: Booleans  # no row had any weight


def tricube(squared_distances: Floats, squared_radii: Floats) -> Floats:
    with np.errstate(invalid="ignore", divide="ignore"):
        ratio = squared_distances / squared_radii
    # A row on the rim, up to rounding, must get no weight: scaling the columns would blow a minute one up.
    inner = np.where(ratio < 1 - 1e-12, 1 - ratio * np.sqrt(ratio), 0.0)
    return inner * inner * inner


def fit_locally(model: LocalModel, x: Floats, y: Floats, weights: Floats | None, centres: Floats) -> LocalFits:
    """Fit at each of the (d, m) `centres`, to the (d, n) points `x`."""
    batch = max(1, _BATCH_CELLS // len(y))
    parts = [
        _fit_batch(model, x, y, weights, centres[:, start : start + batch])
        for start in range(0, centres.shape[1], batch)
    ]
    return LocalFits(*(np.concatenate(field, axis=-1) for field in zip(*parts, strict=True)))


def _fit_batch(
    model: LocalModel, x: Floats, y: Floats, weights: Floats | None, centres: Floats
) -> tuple[np.ndarray, ...]:
    offsets = x[:, None, :] - centres[:, :, None]
    distances, last = model.squared_distances(offsets), model.neighbours(len(y)) - 1
    squared_radii = np.partition(distances, last, axis=1)[:, last] * max(1.0, model.span)
    kernel = tricube(distances, squared_radii[:, None])
    if weights is not None:
        kernel *= weights
    columns = model.columns(offsets).transpose(1, 0, 2)
    weighted = columns * kernel[:, None, :]
    moments = weighted @ columns.transpose(0, 2, 1)

    lengths = np.sqrt(np.einsum("cii->ci", moments))
    empty = lengths[:, 0] == 0
    lengths[lengths == 0] = 1.0
    scaling = lengths[:, :, None] * lengths[:, None, :]
    eigenvalues, vectors = np.linalg.eigh(moments / scaling)
    inverses = (vectors / np.maximum(eigenvalues, _WELL_CONDITIONED)[:, None, :]) @ vectors.transpose(0, 2, 1) / scaling
    coefficients = (inverses @ (weighted @ y)[:, :, None])[:, :, 0]
    singular = np.zeros(len(moments), dtype=bool)
    for centre in np.flatnonzero(eigenvalues[:, 0] < _WELL_CONDITIONED):
        roots = np.sqrt(kernel[centre])
        left, values, right = np.linalg.svd((columns[centre] * roots / lengths[centre, :, None]).T, full_matrices=False)
        kept = values > _SINGULAR * values[0]
        half = right[kept].T / values[kept] / lengths[centre, :, None]
        inverses[centre], coefficients[centre] = half @ half.T, half @ ((roots * y) @ left[:, kept])
        singular[centre] = kept.sum() < len(half)

    wanted = min(len(x) + 1, columns.shape[1])
    surface, solvers = np.zeros((len(x) + 1, len(moments))), np.zeros((len(x) + 1, columns.shape[1], len(moments)))
    surface[:wanted], solvers[:wanted] = coefficients.T[:wanted], inverses.transpose(1, 2, 0)[:wanted]
    return surface, squared_radii, solvers, singular, empty
