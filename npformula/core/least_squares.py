"""Weighted least squares by row blocks, aliasing the later of dependent columns as R does."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from npformula.core.arrays import (
    Floats,
    cross_products,
    map_chunks,
    one_blas_thread,
    row_blocks,
    row_lengths,
    solve_upper,
    weighted_blocks,
)
from npformula.core.grouped import DesignMatrix, GroupedMatrix, shifted, squared_row_lengths
from npformula.core.grouped_triangles import GROUPED_CONDITION, by_groups, in_cells
from npformula.core.triangles import (
    CROSS_PRODUCT_CONDITION,
    Triangle,
    by_cholesky,
    by_reflections,
    drop_aliased,
    is_clear_of_rounding,
    unshifted_sizes,
)

_CROSS_PRODUCT_CELLS = 20_000
_NEAR_CONDITION = 100
_COPIED_CELLS = 100_000  # copying a smaller design, or passing over it, costs nothing to speak of


@dataclass(frozen=True, repr=False, eq=False)
class Basis(Triangle):
    """An orthonormal basis for the columns of a weighted design: ``sqrt(w) * (x - shift)[:, kept] = Q @ triangle``.

    `shift` is zero if there is no intercept, or no need. Taking it off is what keeps years and timestamps accurate.
    """

    shift: Floats

    @cached_property
    def root(self) -> Floats:
        """The (columns, rank) matrix that takes coordinates in the basis to coefficients; aliased rows are zero.

        ``root @ root.T`` is the inverse of X'WX.
        """
        root = self.spread(self.inverse, len(self.shift))
        if self.rank:
            root[0] -= self.shift @ root
        return root

    @cached_property
    def is_well_conditioned(self) -> bool:
        """Whether sums over the design's rows, even unshifted, keep their digits when `root` whitens them."""
        if not self.rank:
            return False
        sizes = unshifted_sizes(self.triangle, self.shift[self.kept])
        return bool((row_lengths(self.root[self.kept]) * sizes).max() ** 2 < CROSS_PRODUCT_CONDITION / 10)

    def whiten(self, x: DesignMatrix) -> Floats:
        """Return the rows of `x` in the basis, ``x @ root``, column-major and without cancellation."""
        white = np.empty((len(x), self.rank), order="F")
        kept = slice(None) if self.rank == len(self.shift) else self.kept

        def fill(chunk: slice) -> None:
            for rows in row_blocks(chunk.stop, x.shape[1], chunk.start):
                np.matmul(self.inverse.T, (x[rows] - self.shift)[:, kept].T, out=white[rows].T)

        with one_blas_thread(x.size):
            map_chunks(fill, *x.shape)
        return white

    def coordinates(self, coefficients: Floats) -> Floats:
        """Undo `root`: return the coordinates in the basis of given coefficients, aliased ones counting as zero."""
        kept = zero_aliased(coefficients[self.kept])
        if self.rank:
            kept[0] += self.shift[self.kept] @ kept
        return self.triangle @ kept

    def factored(self, x: DesignMatrix, weights: Floats | None) -> tuple[DesignMatrix, Floats]:
        """Return z and T with ``z @ T`` the whitened `x`, on the rows that have weight.

        Under the basis's own `weights` z is well conditioned, so sums over its rows can be whitened afterwards. It is
        `x`, with any groups, wherever that allows.
        """
        if isinstance(x, GroupedMatrix):
            if found := self._factored_groups(x, weights):
                return found
        elif x.size > _COPIED_CELLS and self.is_well_conditioned:
            return x, self.root
        return self.whiten(x), np.eye(self.rank)

    def _factored_groups(self, x: GroupedMatrix, weights: Floats | None) -> tuple[DesignMatrix, Floats] | None:
        # Only the basis of a small design, whose factors were columns, has a shift for them.
        unshifted = self.shift.copy()
        unshifted[x.positions] = 0.0
        if self.inflation < GROUPED_CONDITION:
            transform = self.spread(self.inverse, len(self.shift))
            transform[0] -= unshifted @ transform
            return shifted(x, self.shift), transform
        if unshifted.any() or (cells := in_cells(x, self.shift, weights)) is None:
            return None
        transform = cells.found.inverse @ (cells.columns[:, self.kept] @ self.inverse)
        return cells.z, cells.found.spread(transform, cells.z.shape[1])

    def squared_lengths(self, x: DesignMatrix, weights: Floats | None = None) -> Floats:
        """Return x (X'WX)^-1 x' for each row x or, given the basis's own `weights`, each row's leverage."""
        lengths = np.empty(len(x))
        # Where nothing would cancel, a shifted copy of the rows is wasted.
        root = self.root.T.copy() if x.size > _COPIED_CELLS and self.is_well_conditioned else None

        def fill(chunk: slice) -> None:
            for rows in row_blocks(chunk.stop, x.shape[1], chunk.start):
                white = self.whiten(x[rows]) if root is None else (root @ x[rows].T).T
                lengths[rows] = np.einsum("ij,ij->i", white, white)

        with one_blas_thread(x.size):
            if isinstance(x, GroupedMatrix) and (found := self._factored_groups(x, weights)):
                lengths = squared_row_lengths(*found)
            else:
                map_chunks(fill, *x.shape)
        return lengths if weights is None else lengths * weights

    def null_directions(self, x: DesignMatrix, weights: Floats | None) -> Floats:
        """Return, for each aliased column of the design `x`, coefficients that change no fitted value."""
        aliased = np.setdiff1d(np.arange(len(self.shift)), self.kept)
        directions = np.eye(len(self.shift))[:, aliased]
        return directions - np.nan_to_num(least_squares(x, linear_predictor(x, directions), weights).coefficients)

    def mark_aliased(self, coefficients: Floats) -> Floats:
        """Return `coefficients`, a row for each column of the design, with NaN in the aliased rows."""
        return self.spread(coefficients[self.kept], len(coefficients), np.nan)


@dataclass(frozen=True, repr=False, eq=False)
class LeastSquares:
    """A least-squares solution. For several responses, each field has a last axis over them."""

    coefficients: Floats  # (columns,), NaN where aliased
    effects: Floats  # (rank,): the response in the basis, whose squares are the sequential sums of squares
    basis: Basis

    @property
    def rank(self) -> int:
        return self.basis.rank

    def of_response(self, position: int) -> LeastSquares:
        """Return the solution for one of several responses."""
        return LeastSquares(self.coefficients[:, position].copy(), self.effects[:, position].copy(), self.basis)


def least_squares(x: DesignMatrix, y: Floats, weights: Floats | None = None) -> LeastSquares:
    """Minimise ``sum(weights * (y - x @ b) ** 2)``, for `x` (n, p) and `y` (n,) or (n, responses)."""
    columns = x.shape[1]
    responses = y.reshape(len(y), -1)
    shift = _pilot_centre(x, responses, weights)
    with one_blas_thread(x.size):
        grouped = isinstance(x, GroupedMatrix) and by_groups(x, shift[:columns], weights, responses - shift[columns:])
        found, effects = grouped or _by_blocks(x, shift, weights, responses)
    basis = Basis(found.kept, found.triangle, found.inverse, shift[:columns])
    coefficients = np.full((columns, responses.shape[1]), np.nan)
    if basis.rank:
        slopes = solve_upper(basis.triangle, effects)
        slopes[0] += shift[columns:] - basis.shift[basis.kept] @ slopes
        effects[0] += shift[columns:] * basis.triangle[0, 0]
        coefficients[basis.kept] = slopes
    return LeastSquares(coefficients.reshape(columns, *y.shape[1:]), effects.reshape(basis.rank, *y.shape[1:]), basis)


class Reweighter:
    """Solves a small design under weights near those of its `basis`, where cross-products lose no digits."""

    def __init__(self, x: Floats, basis: Basis) -> None:
        self._basis, self._white = basis, basis.inverse.T @ (x - basis.shift).T

    @classmethod
    def of(cls, x: DesignMatrix, basis: Basis) -> Reweighter | None:
        """Return one, unless the design is large or has aliased columns."""
        is_suited = 0 < x.size <= _CROSS_PRODUCT_CELLS and basis.rank == x.shape[1]
        return cls(x, basis) if is_suited and isinstance(x, np.ndarray) else None

    def moved(self, coefficients: Floats, residuals: Floats, weights: Floats) -> LeastSquares | None:
        """Return the solution for a response from which `coefficients` leave `residuals`, if the weights are near."""
        old, weighted = self._basis, self._white * weights
        factor, failed = scipy.linalg.lapack.dpotrf(np.dot(weighted, self._white.T))
        inverse = scipy.linalg.lapack.dtrtri(factor)[0]
        if failed or not np.vdot(factor, factor) * np.vdot(inverse, inverse) < _NEAR_CONDITION * old.rank**2:
            return None
        basis = Basis(old.kept, np.dot(factor, old.triangle), np.dot(old.inverse, inverse), old.shift)
        step = np.dot(basis.inverse, np.dot(np.dot(weighted, residuals), inverse))
        step[0] -= np.dot(old.shift, step)
        moved = zero_aliased(coefficients) + step
        effects = np.dot(basis.triangle, moved)
        effects[0] += basis.triangle[0, 0] * np.dot(old.shift, moved)
        return LeastSquares(moved, effects, basis)


def column_basis(x: DesignMatrix, weights: Floats | None = None) -> Basis:
    """Return the orthonormal basis of the weighted columns of `x`."""
    return least_squares(x, np.zeros(len(x)), weights).basis


def linear_predictor(x: DesignMatrix, coefficients: Floats, offset: Floats | None = None) -> Floats:
    """Return ``x @ coefficients + offset``, aliased coefficients counting as zero."""
    coefficients = zero_aliased(coefficients)
    with one_blas_thread(x.size):
        if isinstance(x, GroupedMatrix) or x.size < _CROSS_PRODUCT_CELLS:
            predictor = x @ coefficients
        else:
            predictor = np.empty((len(x), *coefficients.shape[1:]), order="F")
            map_chunks(lambda rows: np.matmul(coefficients.T, x[rows].T, out=predictor[rows].T), *x.shape)
    if offset is not None:
        predictor += offset if predictor.ndim == 1 else offset[:, None]
    return predictor


def zero_aliased(coefficients: Floats) -> Floats:
    """Return the coefficients with zero for each aliased one."""
    return np.where(np.isnan(coefficients), 0.0, coefficients)


def _pilot_centre(x: DesignMatrix, y: Floats, weights: Floats | None) -> Floats:
    """Return rough means of the columns of [x, y] if an intercept can absorb them, else zeros."""
    if isinstance(x, GroupedMatrix):
        centre = np.zeros(x.shape[1] + y.shape[1])
        if len(x.positions) and x.positions[0] == 0:
            centre[np.r_[x.positions, x.shape[1] : len(centre)]] = _pilot_centre(x.dense, y, weights)
        return centre
    if not x.shape[1] or np.count_nonzero(x[:, 0] != 1):
        return np.zeros(x.shape[1] + y.shape[1])
    rows = slice(None, None, 1 + len(x) // 500)
    sample = np.asfortranarray(x[rows])
    shares = np.ones(len(sample)) if weights is None or not np.count_nonzero(weights[rows]) else weights[rows]
    centre = np.concatenate([np.dot(shares, sample), np.dot(shares, y[rows])]) / shares.sum()
    centre[0] = 0.0
    if weights is not None and x.size > _COPIED_CELLS:
        # Shifting costs a pass, and gains nothing where every column lies within a few deviations of zero.
        own = centre[: x.shape[1]]
        if (np.square(own) * shares.sum() <= 16 * (shares @ np.square(sample - own))).all():
            own[:] = 0.0
    return centre


def _by_blocks(x: DesignMatrix, shift: Floats, weights: Floats | None, y: Floats) -> tuple[Triangle, Floats]:
    """Return the triangle and the effects, by cross-products if they are accurate and otherwise by reflections."""
    columns, roots = x.shape[1], None if weights is None else np.sqrt(weights)
    if isinstance(x, np.ndarray) and x.size > _CROSS_PRODUCT_CELLS and len(x) >= columns:
        products = cross_products(x, shift, roots, y)
        found = by_cholesky(products[:columns, :columns])
        if found and found.inflation < CROSS_PRODUCT_CONDITION:
            effects = solve_upper(found.triangle, products[:columns, columns:], transposed=True)
            if is_clear_of_rounding(found, shift):
                return found, effects
            return drop_aliased(np.hstack([found.triangle, effects]), shift[:columns])
    return drop_aliased(by_reflections(weighted_blocks(x, shift, roots, y)), shift[:columns])
