"""The tricube-weighted polynomial fits at given centres."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from npformula.core.arrays import Booleans, Floats, Integers, one_blas_thread
from npformula.core.loess.moments import Moments, about_centres, about_middle, along_line
from npformula.core.loess.polynomial import LocalModel, tricube
from npformula.core.loess.windows import neighbour_distances

_BATCH_CELLS = 32_000
_MANY_CENTRES = 50
_CANCELLATION = 1e5  # a sum that is this much smaller than its terms has too few digits
_SINGULAR = 100 * np.finfo(float).eps
_WELL_CONDITIONED = 1e-5  # the least eigenvalue of the scaled moments that normal equations can resolve well


@dataclass(frozen=True, repr=False, eq=False)
class Neighbourhoods:
    """The rows of the (d, n) points `x` that lie around each of the (d, m) `centres`."""

    model: LocalModel
    x: Floats
    centres: Floats
    squared_radii: Floats

    @classmethod
    def around(cls, model: LocalModel, x: Floats, centres: Floats, line: Floats | None = None) -> Neighbourhoods:
        """Find the radii. `line` is the first predictor in order, if that is at hand."""
        last = model.neighbours(x.shape[1]) - 1
        if model.distance_axes == 1:
            squared_radii = neighbour_distances(np.sort(x[0]) if line is None else line, centres[0], last + 1) ** 2
        else:
            squared_radii, batch = np.empty(centres.shape[1]), max(1, _BATCH_CELLS // x.shape[1])
            distances, scratch = np.empty((2, batch, x.shape[1]))
            for start in range(0, len(squared_radii), batch):
                part = centres[: model.distance_axes, start : start + batch, None]
                total, square = distances[: part.shape[1]], scratch[: part.shape[1]]
                np.square(np.subtract(x[0], part[0], out=total), out=total)
                for axis in range(1, len(part)):
                    total += np.square(np.subtract(x[axis], part[axis], out=square), out=square)
                total.partition(last, axis=1)
                squared_radii[start : start + batch] = total[:, last]
        return cls(model, x, centres, squared_radii * max(1.0, model.span))

    def moments(self, y: Floats, weights: Floats | None, kernel_power: int = 1) -> Moments:
        """Sum the normal equations by the quicker method, under the kernel or its square."""
        count, rows = len(self.squared_radii), len(y)
        is_long_line = self.model.dimensions == 1 and count > _MANY_CENTRES and rows > 1000
        with one_blas_thread(rows * count):
            method = along_line if is_long_line else about_middle
            return method(self.model, self.x, y, weights, self.centres, self.squared_radii, kernel_power)

    def fit(self, y: Floats, weights: Floats | None) -> LocalFits:
        """Fit at every centre, by the quickest method that is accurate there."""
        model, count = self.model, len(self.squared_radii)
        level = y.sum() / len(y)  # taken out so that a response far from zero loses no digits
        centred = y - level
        with one_blas_thread(len(y) * count):
            moments = self.moments(centred, weights)
            origins, (inverses, coefficients, doubtful) = moments.origins.copy(), _solve(moments)
            coefficients[:, 0] += level
            singular, empty = np.zeros((2, count), dtype=bool)
            if len(doubtful):
                centres = origins[:, doubtful] = self.centres[:, doubtful]
                moments = about_centres(model, self.x, centred, weights, centres, self.squared_radii[doubtful])
                inverses[doubtful], coefficients[doubtful], still = _solve(moments)
                coefficients[doubtful, 0] += level
                empty[doubtful] = moments.squares[:, 0, 0] == 0
                solved: dict[bytes, tuple[Floats, Floats, bool]] = {}
                for centre in doubtful[still]:
                    if (key := self.centres[:, centre].tobytes()) not in solved:
                        solved[key] = self._least_norm(centre, y, weights)
                    inverses[centre], coefficients[centre], singular[centre] = solved[key]
        rows = model.derivatives(self.centres - origins)
        surface = np.einsum("cij,cj->ic", rows, coefficients)
        return LocalFits(self, weights, surface, origins, rows @ inverses, singular & ~empty, empty)

    def _least_norm(self, centre: int, y: Floats, weights: Floats | None) -> tuple[Floats, Floats, bool]:
        offsets = self.x - self.centres[:, centre, None]
        kernel = tricube(self.model.squared_distances(offsets), self.squared_radii[centre])
        kernel = kernel if weights is None else kernel * weights
        near, terms = np.flatnonzero(kernel), len(self.model.terms)
        if not len(near):
            return np.zeros((terms, terms)), np.zeros(terms), True
        roots = np.sqrt(kernel[near])
        columns = self.model.columns(offsets[:, near]) * roots
        lengths = np.sqrt(np.einsum("ij,ij->i", columns, columns))[:, None]
        lengths[lengths == 0] = 1.0
        left, values, right = np.linalg.svd((columns / lengths).T, full_matrices=False)
        # Rounding in long columns can leave a zero singular value above the usual threshold.
        kept = values > _SINGULAR * values[0] * max(1.0, len(near) / 1000)
        half = right[kept].T / values[kept] / lengths
        return half @ half.T, half @ ((roots * y[near]) @ left[:, kept]), bool(kept.sum() < terms)


@dataclass(frozen=True, repr=False, eq=False)
class LocalFits:
    """The fit at each centre. Row i's share in it is ``solvers @ columns(x_i - origin)`` times the row's weight."""

    neighbourhoods: Neighbourhoods
    weights: Floats | None
    surface: Floats  # (d + 1, centres): the value and the slopes
    origins: Floats
    solvers: Floats  # (centres, d + 1, terms)
    singular: Booleans
    empty: Booleans  # no row had any weight

    def shares(self, centres: Integers, rows: Integers | slice, outputs: int) -> Floats:
        """Return the (centres, outputs, rows) weights of the responses in each centre's value, and then its slopes."""
        around = self.neighbourhoods
        x = around.x[:, None, rows]
        distances = around.model.squared_distances(x - around.centres[:, centres, None])
        kernel = tricube(distances, around.squared_radii[centres, None])
        if self.weights is not None:
            kernel *= self.weights[rows]
        columns = around.model.columns(x - self.origins[:, centres, None])
        return (self.solvers[centres, :outputs] @ columns.transpose(1, 0, 2)) * kernel[:, None, :]

    def summed_variances(self, variances: Floats) -> Floats:
        """Return the variance of each value, from sums of the squared kernel; NaN where that is not accurate."""
        masses = variances if self.weights is None else variances * np.square(self.weights)
        moments, solvers = self.neighbourhoods.moments(masses, masses, 2), self.solvers[:, 0]
        terms = solvers[:, :, None] * moments.squares * solvers[:, None, :]
        totals = terms.sum(axis=(1, 2))
        with np.errstate(invalid="ignore"):
            is_sound = np.abs(terms).sum(axis=(1, 2)) * moments.rounding < _CANCELLATION * totals
        return np.where(is_sound & (moments.origins == self.origins).all(axis=0), totals, np.nan)

    def reach(self, centres: Integers) -> Integers:
        """Return the rows in the box that holds the neighbourhoods of some centres."""
        around, axes = self.neighbourhoods, self.neighbourhoods.model.distance_axes
        places, radii, x = around.centres[:axes, centres], np.sqrt(around.squared_radii[centres]), around.x[:axes]
        low, high = (places - radii).min(axis=1, keepdims=True), (places + radii).max(axis=1, keepdims=True)
        return np.flatnonzero(((x >= low) & (x <= high)).all(axis=0))


def _solve(moments: Moments) -> tuple[Floats, Floats, Integers]:
    """Return the inverse moments, the coefficients, and the centres at which neither can be trusted."""
    lengths = np.sqrt(np.abs(moments.squares.diagonal(axis1=1, axis2=2)))
    lengths[lengths == 0] = 1.0
    scaling = lengths[:, :, None] * lengths[:, None, :]
    scaled = moments.squares / scaling
    with np.errstate(all="ignore"):
        try:
            inverses = np.linalg.inv(scaled)
        except np.linalg.LinAlgError:
            scaled[np.linalg.det(scaled) == 0] = _SINGULAR * np.eye(lengths.shape[1])
            inverses = np.linalg.inv(scaled)
        # This norm is hardly more than the inverse of the least eigenvalue, and far quicker to find.
        is_sound = np.sqrt(np.einsum("cij,cij->c", inverses, inverses)) * moments.rounding <= 1 / _WELL_CONDITIONED
        inverses /= scaling
    return inverses, np.einsum("cij,cj->ci", inverses, moments.responses), (~is_sound).nonzero()[0]
