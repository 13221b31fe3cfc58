"""Sums of products behind covariances and correlations. Variables are the columns of matrices with no NaN."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from npformula.core.arrays import Floats, Integers, map_chunks, map_threads, one_blas_thread, row_blocks

_ROWS_WORTH_THREADS = 20_000
_SHORT_ROW, _FEW_CODES = 64, 8  # within which it is quickest to go through all the gaps, or all the codes


def centred_products(x: Floats, y: Floats | None) -> tuple[Floats, Floats, Floats]:
    """Return the sums of products of x's and y's deviations from their means, and the sums of squares of each."""
    parts = [x] if y is None else [x, y]
    # A rough centre avoids cancellation; being one of the values, it also leaves a constant exactly zero.
    centres = [_middle_values(part) for part in parts]
    width = sum(part.shape[1] for part in parts)

    def of_chunk(chunk: slice) -> list[Floats]:
        totals: list[Any] = [0.0] * (3 * len(parts) - 1)
        for rows in row_blocks(chunk.stop, width, chunk.start):
            blocks = [np.subtract(part[rows], centre, order="F") for part, centre in zip(parts, centres, strict=True)]
            terms = [np.dot(blocks[0].T, blocks[-1]), *(np.einsum("ij->j", block) for block in blocks)]
            if y is not None:
                terms += [np.einsum("ij,ij->j", block, block) for block in blocks]
            totals = list(map(operator.iadd, totals, terms))
        return totals

    with one_blas_thread(x.size):
        chunks = map_chunks(of_chunk, len(x), width)
    products, *totals = (functools.reduce(operator.iadd, terms) for terms in zip(*chunks, strict=True))
    sums, squares = totals[: len(parts)], totals[len(parts) :]
    products -= np.outer(sums[0], sums[-1]) / len(x)
    if y is None:
        return products, products.diagonal(), products.diagonal()
    return products, squares[0] - sums[0] ** 2 / len(x), squares[1] - sums[1] ** 2 / len(x)


def pairwise_products(x: Floats, y: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """As `centred_products`, but each pair of columns has the rows in which neither is NaN; then their numbers.

    The sums of squares are NaN where those rows vary so little that their digits are lost.
    """
    parts = [x] if y is x else [x, y]
    centres, width = [_middle_values(part) for part in parts], x.shape[1] + y.shape[1]

    def of_block(rows: slice) -> Floats:
        powers = [_known_powers(part[rows], centre) for part, centre in zip(parts, centres, strict=True)]
        return np.dot(powers[0], powers[-1].T)

    def of_chunk(chunk: slice) -> Floats:
        return functools.reduce(operator.iadd, map(of_block, row_blocks(chunk.stop, 2 * width, chunk.start)))

    with one_blas_thread(x.size):
        totals = functools.reduce(operator.iadd, map_chunks(of_chunk, len(x), width))
    by_powers = totals.reshape(3, x.shape[1], 3, y.shape[1]).swapaxes(1, 2)
    (counts, right_sums, right_raw), (left_sums, products, _), (left_raw, _, _) = by_powers
    left_squares, right_squares = left_raw - left_sums**2 / counts, right_raw - right_sums**2 / counts
    left_squares[left_squares < 1e-4 * left_raw] = right_squares[right_squares < 1e-4 * right_raw] = np.nan
    return products - left_sums * right_sums / counts, left_squares, right_squares, counts


def mid_ranks(x: Floats) -> Floats:
    """Rank each column from 1, giving tied values the mean of their ranks."""
    ranks = np.empty(x.shape, order="F")

    def rank(column: int) -> None:
        order, counts = _ties(x[:, column])
        ranks[:, column][order] = np.repeat(np.cumsum(counts) - (counts - 1) / 2, counts)

    _each(rank, list(range(x.shape[1])), len(x))
    return ranks


def sign_products(x: Floats, y: Floats | None) -> tuple[Floats, Floats, Floats]:
    """As `centred_products`, for the signs of the differences between all ordered pairs of rows (Knight, 1966)."""
    codes, untied = zip(*_each(_codes, [*x.T, *([] if y is None else y.T)], len(x)), strict=True)
    width = x.shape[1]

    def product(pair: tuple[int, int]) -> float:
        # There is less to do if the second column has few values.
        first, second = sorted(pair, key=untied.__getitem__, reverse=True)
        keys = np.sort(codes[first] << 32 | codes[second])
        untied_in_either = _untied(_run_lengths(keys))
        return untied[first] + untied[second] - untied_in_either - 4 * _inversions(keys.astype(np.int32)[None])

    if y is not None:
        pairs = [(i, j) for i in range(width) for j in range(width, len(codes))]
        return (
            np.reshape(_each(product, pairs, len(x)), (width, -1)),
            np.array(untied[:width]),
            np.array(untied[width:]),
        )
    products, below = np.diag(untied), np.tril_indices(width, -1)
    products[below] = products.T[below] = _each(product, list(zip(*below, strict=True)), len(x))
    return products, products.diagonal(), products.diagonal()


def _known_powers(block: Floats, centre: Floats) -> Floats:
    """Return rows of the columns' deviations to the powers 0, 1 and 2, which are all zero where a value is missing."""
    powers = np.empty((3, *block.T.shape))
    missing = np.isnan(np.subtract(block.T, centre[:, None], out=powers[1]))
    np.copyto(powers[1], 0.0, where=missing)
    np.logical_not(missing, out=powers[0])
    np.square(powers[1], out=powers[2])
    return powers.reshape(-1, len(block))


def _each(work: Callable[[Any], Any], tasks: list[Any], rows: int) -> list[Any]:
    return map_threads(work, tasks, threaded=rows >= _ROWS_WORTH_THREADS)


def _run_lengths(ordered: np.ndarray) -> Integers:
    edges = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    return edges[1:] - edges[:-1]


def _ties(column: Floats) -> tuple[Integers, Integers]:
    """Return the order that sorts a column, and how often each distinct value then occurs."""
    column = np.ascontiguousarray(column)
    order = column.argsort()
    return order, _run_lengths(column.take(order))


def _codes(column: Floats) -> tuple[Integers, float]:
    """Number a column's distinct values in order; return the rows' numbers, and their `_untied`."""
    order, counts = _ties(column)
    codes = np.empty(len(column), dtype=np.int64)
    codes[order] = np.repeat(np.arange(len(counts)), counts)
    return codes, _untied(counts)


def _middle_values(x: Floats) -> Floats:
    """Return, for each column, a finite value near its middle; zero if a sample of its rows has none."""
    sample = x[:: 1 + len(x) // 200]
    finite = np.isfinite(sample)
    middles = np.sort(np.where(finite, sample, np.nan), axis=0)[finite.sum(axis=0) // 2, np.arange(x.shape[1])]
    return np.where(np.isnan(middles), 0.0, middles)


def _untied(counts: Integers) -> float:
    """Count the ordered pairs of rows that differ, from how often each value occurs."""
    return float(counts.sum() ** 2 - counts @ counts)


def _inversions(rows: NDArray[np.int32]) -> int:
    """Count the pairs out of order within each row of codes.

    A row is cut into runs, by place and again by value. Pairs that share neither run are counted from a table of the
    one by the other, and the rest within their runs.
    """
    count, length = rows.shape
    if length <= _SHORT_ROW:
        columns = np.ascontiguousarray(rows.T)
        return sum(int(np.count_nonzero(columns[:-gap] > columns[gap:])) for gap in range(1, length))
    if (largest := int(rows.max())) < _FEW_CODES:
        return sum(
            int((rows > code).cumsum(axis=1).ravel().compress(rows.ravel() == code).sum()) for code in range(largest)
        )
    side = math.isqrt(length - 1) + 1
    rows = np.pad(rows, [(0, 0), (0, side**2 - length)], constant_values=largest)
    # Sorting codes that carry their places in their low bits is several times quicker than a stable argsort.
    bits = (side**2).bit_length()
    keys: Any = rows.astype(np.int32 if largest.bit_length() + bits < 32 else np.int64)
    keys <<= bits
    keys |= np.arange(side**2, dtype=keys.dtype)
    keys.sort()
    runs = ((keys & (1 << bits) - 1).astype(np.int32, copy=False) // side).reshape(-1, side)
    cells = runs + side * np.arange(len(runs))[:, None]
    table = np.bincount(cells.ravel(), minlength=runs.size).reshape(count, side, side)[:, :, ::-1]
    smaller_and_later = table[:, :-1, :-1].cumsum(axis=1).cumsum(axis=2)
    apart = int(np.einsum("ijk,ijk->", table[:, 1:, 1:], smaller_and_later))
    return apart + sum(_each(_inversions, [rows.reshape(-1, side), runs], length))
