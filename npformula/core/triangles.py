"""The triangle R of a matrix's QR factorisation, and the rule by which a column is aliased."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from npformula.core.arrays import Floats, Integers, row_lengths

# A column is aliased when what the earlier ones leave of it is no more than the rounding in the data.
ROUNDING = 1e-13
# Cross-products lose as many digits as their condition number has, so they serve only when it is small.
CROSS_PRODUCT_CONDITION = 1e5


@dataclass(frozen=True, repr=False, eq=False)
class Triangle:
    """Some columns of a matrix in an orthonormal basis: ``matrix[:, kept] = Q @ triangle``."""

    kept: Integers
    triangle: Floats
    inverse: Floats

    @property
    def rank(self) -> int:
        return len(self.kept)

    @cached_property
    def inflation(self) -> float:
        """The largest variance inflation factor, which is within a factor p of the cross-products' condition number."""
        with np.errstate(all="ignore"):
            return float(np.square(row_lengths(self.inverse) * row_lengths(self.triangle.T)).max(initial=1.0))

    def spread(self, values: Floats, columns: int, filler: float = 0.0) -> Floats:
        """Take a row of `values` for each kept column, and return a row for each of the matrix's `columns`."""
        whole = np.full((columns, *values.shape[1:]), filler)
        whole[self.kept] = values
        return whole


def with_inverse(kept: Integers, triangle: Floats) -> Triangle:
    # Pickling would lay a slice out afresh, and products round by the layout, so a saved fit would differ.
    triangle = triangle.copy(order="K")
    # Inverting the transpose makes `triangle @ inverse` the accurate product, as whitening needs.
    return Triangle(kept, triangle, scipy.linalg.lapack.dtrtri(triangle.T, lower=1)[0].T if len(kept) else triangle)


def by_cholesky(products: Floats) -> Triangle | None:
    """Return the triangle of all the columns from their cross-products, if those are positive definite."""
    if not (np.isfinite(products).all() and products.diagonal().min() > 1e-280):
        return None
    triangle, failed = scipy.linalg.lapack.dpotrf(products)
    return None if failed else with_inverse(np.arange(len(products)), triangle)


def by_reflections(blocks: Iterable[Floats]) -> Floats:
    """Return R for a matrix that is given as blocks of rows, which it overwrites. R has no more rows than they do."""
    triangle = None
    for block in blocks:
        rows, width = block.shape
        if triangle is None and rows < width:  # only a last block is so short
            return np.asarray(scipy.linalg.qr(block, overwrite_a=True, mode="r", check_finite=False)[0])
        if triangle is None:
            triangle = np.zeros((width, width), order="F")
        panel = min(width, 4 if width < 64 else 32)
        triangle = scipy.linalg.lapack.dtpqrt(0, panel, triangle, block, overwrite_a=True, overwrite_b=True)[0]
    assert triangle is not None
    return np.asarray(triangle)


def unshifted_sizes(triangle: Floats, shift: Floats) -> Floats:
    """Return the lengths of the columns as they came, since the rounding in the data is relative to those."""
    unshifted = triangle.copy()
    unshifted[0] += triangle[0, 0] * shift
    return row_lengths(unshifted.T)


def is_clear_of_rounding(found: Triangle, shift: Floats, rounding: float = ROUNDING) -> bool:
    """Whether the earlier columns leave more than rounding of every column."""
    sizes = unshifted_sizes(found.triangle, shift[found.kept])
    if np.count_nonzero(np.abs(found.triangle.diagonal()) > rounding * sizes) < found.rank:
        return False
    # Column j of the inverse holds the multipliers that best cancel column j, over what they leave.
    return bool((sizes @ np.abs(found.inverse)).max() < 1 / rounding)


def drop_aliased(upper: Floats, shift: Floats, rounding: float = ROUNDING) -> tuple[Triangle, Floats]:
    """Take R for ``[x - shift, y]``, and remove each column of x that depends on those before it.

    Return the triangle of the rest, and y in their basis.
    """
    columns = len(shift)
    upper = upper[:columns]
    if len(upper) == columns:
        whole = with_inverse(np.arange(columns), upper[:, :columns])
        if not columns or is_clear_of_rounding(whole, shift, rounding):
            return whole, upper[:, columns:]
    upper = np.array(upper, order="C")
    kept = _keep_independent(upper, rounding * unshifted_sizes(upper[:, :columns], shift))
    return with_inverse(kept, np.triu(upper[: len(kept), kept])), upper[: len(kept), columns:]


def _keep_independent(upper: Floats, noise: Floats) -> Integers:
    """Go through the columns in order, keeping those that add more than `noise` can, and reflect them triangular."""
    kept, rank = np.empty(len(upper), dtype=np.intp), 0
    inverse = np.zeros((len(upper), len(upper)), order="F")
    for position in range(len(noise)):
        if rank == len(upper):
            break
        below = upper[rank : position + 1, position:]
        rest, multipliers = below[:, 0], inverse[:rank, :rank] @ upper[:rank, position]
        length = math.copysign(np.hypot.reduce(rest), -rest[0])
        if not abs(length) > noise[position] + np.abs(multipliers) @ noise[kept[:rank]]:
            continue
        if len(rest) > 1:
            mirror = rest / length
            mirror[0] -= 1
            below += np.outer(mirror / mirror[0], mirror @ below)
        inverse[:rank, rank], inverse[rank, rank] = -multipliers / rest[0], 1 / rest[0]
        kept[rank], rank = position, rank + 1
    return kept[:rank]
