"""Weighted least squares by row blocks, aliasing the later of dependent columns as R does."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from npformula.core.arrays import (
    Floats,
    Integers,
    cross_products,
    map_chunks,
    one_blas_thread,
    row_blocks,
    row_lengths,
    solve_upper,
    weighted_blocks,
)
from npformula.core.grouped import DesignMatrix, GroupedMatrix

# A column is aliased when what the earlier ones leave of it is no more than the rounding in the data.
_ROUNDING = 1e-13
# Cross-products lose as many digits as their condition number has, so they serve only when it is small.
_CROSS_PRODUCT_CONDITION = 1e5
_CROSS_PRODUCT_CELLS = 20_000
_COPIED_CELLS = 100_000  # copying a smaller design, or passing over it, costs nothing to speak of
# Reflections cannot use a design's groups, so there cross-products may lose more, and the solution is then refined.
_GROUPED_CONDITION = 1e7


@dataclass(frozen=True)
class Basis:
    """An orthonormal basis for the columns of a weighted design: ``sqrt(w) * (x - shift)[:, kept] = Q @ triangle``.

    `shift` is zero if there is no intercept, or no need. Taking it off is what keeps years and timestamps accurate.
    """

    kept: Integers
    triangle: Floats
    shift: Floats

    @property
    def rank(self) -> int:
        return len(self.kept)

    @cached_property
    def inverse(self) -> Floats:
        """The inverse of `triangle`."""
        # Inverting the transpose makes `triangle @ inverse` the accurate product, as whitening needs.
        return np.asarray(scipy.linalg.lapack.dtrtri(self.triangle.T, lower=1)[0].T) if self.rank else self.triangle

    @cached_property
    def root(self) -> Floats:
        """The (columns, rank) matrix that takes coordinates in the basis to coefficients; aliased rows are zero.

        ``root @ root.T`` is the inverse of X'WX.
        """
        root = np.zeros((len(self.shift), self.rank))
        root[self.kept] = self.inverse
        if self.rank:
            root[0] -= self.shift @ root
        return root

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

    def squared_lengths(self, x: DesignMatrix) -> Floats:
        """Return x (X'WX)^-1 x' for each row x. Times the row's weight, that is its leverage."""
        lengths = np.empty(len(x))

        def fill(chunk: slice) -> None:
            for rows in row_blocks(chunk.stop, x.shape[1], chunk.start):
                white = self.whiten(x[rows])
                lengths[rows] = np.einsum("ij,ij->i", white, white)

        with one_blas_thread(x.size):
            if isinstance(x, GroupedMatrix) and self._suits_groups(x):
                form = np.zeros((len(self.shift), len(self.shift)))
                form[np.ix_(self.kept, self.kept)] = self.inverse @ self.inverse.T
                return np.maximum(x.quadratic_forms(self.shift, form), 0.0)
            map_chunks(fill, *x.shape)
        return lengths

    def null_directions(self, x: DesignMatrix, weights: Floats | None) -> Floats:
        """Return, for each aliased column of the design `x`, coefficients that change no fitted value."""
        aliased = np.setdiff1d(np.arange(len(self.shift)), self.kept)
        directions = np.eye(len(self.shift))[:, aliased]
        return directions - np.nan_to_num(least_squares(x, linear_predictor(x, directions), weights).coefficients)

    @cached_property
    def inflation(self) -> float:
        """The largest variance inflation factor, which is within a factor p of the cross-products' condition number."""
        with np.errstate(all="ignore"):
            return float(np.square(row_lengths(self.inverse) * row_lengths(self.triangle.T)).max(initial=1.0))

    def can_whiten_sums(self, x: Floats) -> bool:
        """Whether `x` is large, and so well conditioned that sums over its own rows can be whitened afterwards."""
        if x.size < _COPIED_CELLS or not self.rank:
            return False
        sizes = _unshifted_sizes(self.triangle, self.shift[self.kept])
        return bool((row_lengths(self.root[self.kept]) * sizes).max() ** 2 < _CROSS_PRODUCT_CONDITION / 10)

    def _suits_groups(self, x: GroupedMatrix) -> bool:
        return self.inflation < _GROUPED_CONDITION and not any(self.shift[group.positions].any() for group in x.groups)

    def mark_aliased(self, coefficients: Floats) -> Floats:
        """Return `coefficients`, a row for each column of the design, with NaN in the aliased rows."""
        marked = np.full(coefficients.shape, np.nan)
        marked[self.kept] = coefficients[self.kept]
        return marked


@dataclass(frozen=True)
class LeastSquares:
    """A least-squares solution. For several responses, each field has a last axis over them."""

    coefficients: Floats  # (columns,), NaN where aliased
    effects: Floats  # (rank,): the response in the basis, whose squares are the sequential sums of squares
    basis: Basis

    @property
    def rank(self) -> int:
        return self.basis.rank


def least_squares(x: DesignMatrix, y: Floats, weights: Floats | None = None) -> LeastSquares:
    """Minimise ``sum(weights * (y - x @ b) ** 2)``, for `x` (n, p) and `y` (n,) or (n, responses)."""
    columns = x.shape[1]
    responses = y.reshape(len(y), -1)
    shift = _pilot_centre(x, responses, weights)
    with one_blas_thread(x.size):
        found = _by_groups(x, shift, weights, responses) if isinstance(x, GroupedMatrix) else None
        basis, effects = found or _by_blocks(x, shift, weights, responses)
    coefficients = np.full((columns, responses.shape[1]), np.nan)
    if basis.rank:
        slopes = solve_upper(basis.triangle, effects)
        slopes[0] += shift[columns:] - basis.shift[basis.kept] @ slopes
        effects[0] += shift[columns:] * basis.triangle[0, 0]
        coefficients[basis.kept] = slopes
    return LeastSquares(coefficients.reshape(columns, *y.shape[1:]), effects.reshape(basis.rank, *y.shape[1:]), basis)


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
    if not x.shape[1] or not (x[:, 0] == 1).all():
        return np.zeros(x.shape[1] + y.shape[1])
    rows = slice(None, None, 1 + len(x) // 500)
    shares = np.ones(len(x[rows])) if weights is None or not weights[rows].any() else weights[rows]
    centre = np.concatenate([shares @ x[rows], shares @ y[rows]]) / shares.sum()
    centre[0] = 0.0
    if weights is not None and x.size > _COPIED_CELLS:
        # Shifting costs a pass, and gains nothing where every column lies within a few deviations of zero.
        own = centre[: x.shape[1]]
        if (np.square(own) * shares.sum() <= 16 * (shares @ np.square(x[rows] - own))).all():
            own[:] = 0.0
    return centre


def _by_blocks(x: DesignMatrix, shift: Floats, weights: Floats | None, y: Floats) -> tuple[Basis, Floats]:
    """Return the basis and the effects, by cross-products if they are accurate and otherwise by reflections."""
    columns, roots = x.shape[1], None if weights is None else np.sqrt(weights)
    if isinstance(x, np.ndarray) and x.size > _CROSS_PRODUCT_CELLS:
        found = _by_cholesky(cross_products(x, shift, roots, y), np.arange(columns), shift[:columns])
        if found and found[0].inflation < _CROSS_PRODUCT_CONDITION:
            return _drop_aliased(np.hstack([found[0].triangle, found[1]]), shift[:columns], found[0])
    return _drop_aliased(_by_reflections(weighted_blocks(x, shift, roots, y), columns), shift[:columns])


def _by_groups(x: GroupedMatrix, shift: Floats, weights: Floats | None, y: Floats) -> tuple[Basis, Floats] | None:
    """Return the basis and the effects from cross-products alone, or None if they cannot be trusted."""
    columns = x.shape[1]
    with np.errstate(all="ignore"):
        products = x.cross_products(shift, weights, y)
    found = _by_cholesky(products, np.arange(columns), shift[:columns])
    if not (found and found[0].inflation < _GROUPED_CONDITION) and np.isfinite(products).all():
        found = _by_cholesky(products, _plainly_independent(products[:columns, :columns]), shift[:columns])
    if not (found and found[0].inflation < _GROUPED_CONDITION):
        return None
    (basis, effects), kept = found, found[0].kept
    # A column that is constant but for rounding looks independent once it has been shifted.
    if not _is_clear_of_rounding(basis, _unshifted_sizes(basis.triangle, shift[kept])):
        return None

    def explain(targets: Floats, coordinates: Floats) -> tuple[Floats, Floats]:
        """Correct the coordinates of `targets` in the basis by those of their residuals; return those residuals too."""
        residuals = targets - x @ (basis.root @ coordinates)
        correction = basis.inverse.T @ x.totals(basis.shift, weights, residuals)[kept]
        return coordinates + correction, residuals - x @ (basis.root @ correction)

    if len(kept) < columns:
        # Cross-products only suggest that the other columns are dependent. A blend of them is tested on the rows.
        lengths = np.sqrt(products.diagonal()[:columns] + products[0, 0] * np.square(basis.shift))
        blend = np.sqrt(np.arange(2.0, columns + 2)) / np.where(lengths > 0, lengths, 1.0)
        blend[kept] = 0.0
        target = x @ blend[:, None]
        coordinates, rest = explain(target, basis.inverse.T @ x.totals(basis.shift, weights, target)[kept])
        size = (np.abs(basis.root @ coordinates).ravel() + blend) @ lengths
        if np.linalg.norm(rest.ravel() * (1.0 if weights is None else np.sqrt(weights))) > _ROUNDING * size:
            return None
    if basis.inflation > _CROSS_PRODUCT_CONDITION:
        effects = explain(y - shift[columns:], effects)[0]
    return basis, effects


def _plainly_independent(products: Floats) -> Integers:
    """Go through the columns in order, by Cholesky, keeping those of which the earlier ones leave a clear part."""
    kept: list[int] = []
    rows: Floats = np.zeros(products.shape)
    for position, own in enumerate(products):
        known = rows[: len(kept), position:]
        rest = own[position:] - known[:, 0] @ known
        if rest[0] > own[position] / (100 * _GROUPED_CONDITION):
            rows[len(kept), position:] = rest / np.sqrt(rest[0])
            kept.append(position)
    return np.array(kept, dtype=np.intp)


def _by_cholesky(products: Floats, kept: Integers, shift: Floats) -> tuple[Basis, Floats] | None:
    """Return the basis of the `kept` columns and the effects, from the cross-products of [x, y], if they allow it."""
    lengths, columns = np.sqrt(products.diagonal()[kept]), len(shift)
    if not (len(kept) and np.isfinite(products).all() and lengths.min() > 1e-140):
        return None
    square = products[:columns, :columns] if len(kept) == columns else products[np.ix_(kept, kept)]
    triangle, failed = scipy.linalg.lapack.dpotrf(square)
    if failed:
        return None
    return Basis(kept, triangle, shift), solve_upper(triangle, products[kept, columns:], transposed=True)


def _by_reflections(blocks: Iterable[Floats], columns: int) -> Floats:
    """Return the top rows of R in [x, y] = QR, folding each block into the triangle so far."""
    triangle = None
    for block in blocks:
        width = block.shape[1]
        if triangle is None:
            triangle = np.zeros((width, width), order="F")
        panel = min(width, 4 if width < 64 else 32)
        triangle = scipy.linalg.lapack.dtpqrt(0, panel, triangle, block, overwrite_a=True, overwrite_b=True)[0]
    assert triangle is not None
    return np.asarray(triangle[:columns])


def _unshifted_sizes(triangle: Floats, shift: Floats) -> Floats:
    """Return the lengths of the columns as they came, since the rounding in the data is relative to those."""
    unshifted = triangle.copy()
    unshifted[0] += triangle[0, 0] * shift
    return row_lengths(unshifted.T)


def _is_clear_of_rounding(basis: Basis, sizes: Floats) -> bool:
    """Whether the earlier columns leave more than rounding of every column."""
    if not (np.abs(basis.triangle.diagonal()) > _ROUNDING * sizes).all():
        return False
    # Column j of the inverse holds the multipliers that best cancel column j, over what they leave.
    return bool((sizes @ np.abs(basis.inverse)).max() < 1 / _ROUNDING)


def _drop_aliased(triangle: Floats, shift: Floats, whole: Basis | None = None) -> tuple[Basis, Floats]:
    """Remove each column that depends on those before it; return the basis and the effects.

    `whole` is the basis of all the columns, if that is at hand.
    """
    columns = len(shift)
    whole = whole or Basis(np.arange(columns), triangle[:, :columns], shift)
    if not columns or _is_clear_of_rounding(whole, sizes := _unshifted_sizes(whole.triangle, shift)):
        return whole, triangle[:, columns:]
    kept = _independent_columns(triangle[:, :columns], sizes)
    reduced = scipy.linalg.qr(triangle[:, [*kept, *range(columns, triangle.shape[1])]], mode="r")[0][: len(kept)]
    return Basis(np.array(kept, dtype=np.intp), reduced[:, : len(kept)], shift), reduced[:, len(kept) :]


def _independent_columns(matrix: Floats, sizes: Floats) -> list[int]:
    """Go through the columns in order, by Gram-Schmidt, keeping those that add more than rounding."""
    kept: list[int] = []
    directions, inverse = np.zeros(matrix.shape, order="F"), np.zeros(matrix.shape, order="F")
    for position, column in enumerate(matrix.T):
        rank = len(kept)
        known = directions[:, :rank]
        along = known.T @ column
        rest = column - known @ along
        rest -= known @ (known.T @ rest)
        multipliers = inverse[:rank, :rank] @ along
        length = np.hypot.reduce(rest)
        if abs(length) > _ROUNDING * (sizes[position] + np.abs(multipliers) @ sizes[kept]):
            directions[:, rank] = rest / length
            inverse[:rank, rank], inverse[rank, rank] = -multipliers / length, 1 / length
            kept.append(position)
    return kept
