"""Sums of products behind covariances and correlations. Variables are the columns of matrices with no NaN."""

from __future__ import annotations

import numpy as np

from npformula.core.arrays import Floats, Integers, one_blas_thread, row_blocks


def centred_products(x: Floats, y: Floats | None) -> tuple[Floats, Floats, Floats]:
    """Return the sums of products of x's and y's deviations from their means, and the sums of squares of each."""
    parts = [x] if y is None else [x, y]
    # A rough centre avoids cancellation; being one of the values, it also leaves a constant exactly zero.
    centres = [_middle_values(part) for part in parts]
    products = np.zeros((x.shape[1], parts[-1].shape[1]))
    sums, squares = ([np.zeros(part.shape[1]) for part in parts] for _ in range(2))
    with one_blas_thread(x.size):
        for rows in row_blocks(len(x), sum(part.shape[1] for part in parts)):
            blocks = [part[rows] - centre for part, centre in zip(parts, centres, strict=True)]
            products += blocks[0].T @ blocks[-1]
            for side, block in enumerate(blocks):
                sums[side] += block.sum(axis=0)
                if y is not None:
                    squares[side] += np.einsum("ij,ij->j", block, block)
    products -= np.outer(sums[0], sums[-1]) / len(x)
    if y is None:
        return products, products.diagonal(), products.diagonal()
    return products, squares[0] - sums[0] ** 2 / len(x), squares[1] - sums[1] ** 2 / len(x)


def pairwise_products(x: Floats, y: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """As `centred_products`, but each pair of columns has the rows in which neither is NaN; then their numbers.

    The sums of squares are NaN where those rows vary so little that their digits are lost.
    """
    centres = [_middle_values(part) for part in (x, y)]
    totals = np.zeros((6, x.shape[1], y.shape[1]))
    with one_blas_thread(x.size):
        for rows in row_blocks(len(x), x.shape[1] + y.shape[1]):
            left, right = x[rows] - centres[0], y[rows] - centres[1]
            in_left, in_right = (left == left).astype(float), (right == right).astype(float)
            left[in_left == 0], right[in_right == 0] = 0.0, 0.0
            firsts = (left, left, in_left, left * left, in_left, in_left)
            seconds = (right, in_right, right, in_right, right * right, in_right)
            for total, first, second in zip(totals, firsts, seconds, strict=True):
                total += first.T @ second
    products, left_sums, right_sums, left_raw, right_raw, counts = totals
    left_squares, right_squares = left_raw - left_sums**2 / counts, right_raw - right_sums**2 / counts
    left_squares[left_squares < 1e-4 * left_raw] = right_squares[right_squares < 1e-4 * right_raw] = np.nan
    return products - left_sums * right_sums / counts, left_squares, right_squares, counts


def mid_ranks(x: Floats) -> Floats:
    """Rank each column from 1, giving tied values the mean of their ranks."""
    ranks = np.empty(x.shape, order="F")
    for column, ranked in zip(x.T, ranks.T, strict=True):
        order = column.argsort()
        values = column[order]
        edges = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1], [True]]))
        ranked[order] = np.repeat((edges[1:] + edges[:-1] + 1) / 2, np.diff(edges))
    return ranks


def sign_products(x: Floats, y: Floats | None) -> tuple[Floats, Floats, Floats]:
    """As `centred_products`, for the signs of the differences between all ordered pairs of rows (Knight, 1966)."""
    left = [np.unique(column, return_inverse=True)[1] for column in x.T]
    right = left if y is None else [np.unique(column, return_inverse=True)[1] for column in y.T]
    left_untied, right_untied = (np.array([_untied(codes) for codes in side]) for side in (left, right))
    products = np.diag(left_untied) if y is None else np.empty((len(left), len(right)))
    for i, first in enumerate(left):
        for j, second in enumerate(right[:i] if y is None else right):
            keys = np.sort(first * len(x) + second)
            untied_in_either = _untied(np.cumsum(np.diff(keys, prepend=keys[0]) > 0))
            products[i, j] = left_untied[i] + right_untied[j] - untied_in_either - 4 * _inversions(keys % len(x))
            if y is None:
                products[j, i] = products[i, j]
    return products, left_untied, right_untied


def _middle_values(x: Floats) -> Floats:
    """Return, for each column, a finite value near its middle; zero if a sample of its rows has none."""
    sample = x[:: 1 + len(x) // 200]
    finite = np.isfinite(sample)
    middles = np.sort(np.where(finite, sample, np.nan), axis=0)[finite.sum(axis=0) // 2, np.arange(x.shape[1])]
    return np.nan_to_num(middles)


def _untied(codes: Integers) -> float:
    """Count the ordered pairs of rows whose codes differ."""
    return float(len(codes) ** 2 - np.square(np.bincount(codes)).sum())


def _inversions(codes: Integers) -> int:
    """Count the pairs out of order. A radix sort meets each at the highest bit in which its two codes differ."""
    total, codes = 0, codes.astype(np.int32)
    for bit in reversed(range(int(codes.max()).bit_length())):
        high = codes >> bit
        is_one = (high & 1).astype(bool)
        high >>= 1
        starts = np.flatnonzero(np.concatenate([[True], high[1:] != high[:-1]]))
        places = np.flatnonzero(~is_one)
        # Within a group of equal higher bits, each zero moves forward past the ones before it.
        zeros = np.diff(np.searchsorted(places, starts), append=len(places))
        total += int(places.sum() - (zeros * starts + zeros * (zeros - 1) // 2).sum())
        codes = np.concatenate([codes[places], codes.compress(is_one)])
    return total
