"""Array types, and the row blocks over which large inputs are worked."""

from __future__ import annotations

import concurrent.futures
import contextlib
import functools
import itertools
import operator
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np
import scipy
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Booleans = NDArray[np.bool_]

Task = TypeVar("Task")
Result = TypeVar("Result")

LARGEST = 1e100  # the squares and products of larger numbers overflow, so they count as infinite

_CHUNK_CELLS = 500_000  # enough work to be worth handing to another thread
_MOST_THREADS = 4  # more would only queue for the interpreter
_BLOCK_CELLS = 60_000  # with its scratch copy, a block stays in a core's cache
_FEW_CELLS = 1000
_THREADED_CELLS = 10_000  # below this size BLAS starts no threads


def row_blocks(rows: int, columns: int, first: int = 0) -> list[slice]:
    """Cut the rows from `first` up to `rows` into blocks small enough to stay in cache, yet much taller than wide."""
    size = max(_BLOCK_CELLS // max(columns, 1), 4 * columns)
    return [slice(start, min(start + size, rows)) for start in range(first, rows, size)]


def carved(space: Floats, heights: Sequence[int], width: int) -> list[Floats]:
    """Cut contiguous matrices of one `width` out of a flat scratch array."""
    whole, ends = space[: sum(heights) * width].reshape(-1, width), itertools.accumulate(heights)
    return [whole[end - height : end] for height, end in zip(heights, ends, strict=True)]


def take_rows(matrix: Floats, rows: Integers | Booleans | slice) -> Floats:
    """Return ``matrix[rows]``, keeping a column-major matrix column-major."""
    if isinstance(rows, slice):
        return matrix[rows]
    return matrix.T.compress(rows, axis=-1).T if rows.dtype == bool else matrix.T.take(rows, axis=-1).T


def row_lengths(matrix: Floats) -> Floats:
    """Return the Euclidean length of each row, even where its square would overflow or vanish."""
    if matrix.size > _FEW_CELLS:
        squares = np.einsum("ij,ij->i", matrix, matrix)
        safe = (squares > 1e-280) & (squares < np.inf)
        lengths = np.sqrt(squares)
        lengths[~safe] = np.hypot.reduce(matrix[~safe], axis=1, initial=0.0)
        return lengths
    return np.hypot.reduce(matrix, axis=1, initial=0.0)


def sum_of_squares(values: Floats) -> float:
    """Add up the squares, with no warning of overflow and without waking BLAS's threads."""
    if values.size <= _THREADED_CELLS:
        flat = values.ravel(order="K")
        return float(np.vdot(flat, flat))
    return float(np.einsum("i,i" if values.ndim == 1 else "ij,ij", values, values))


def symmetric_root(covariance: Floats) -> Floats:
    """Return C with C C' the `covariance`, which may be singular."""
    scales = np.sqrt(np.maximum(covariance.diagonal(), 1e-300))
    values, vectors = np.linalg.eigh(covariance / scales / scales[:, None])
    return np.asarray(scales[:, None] * vectors * np.sqrt(np.maximum(values, 0.0)))


def solve_upper(triangle: Floats, right: Floats, *, transposed: bool = False) -> Floats:
    """Solve a triangular system. LAPACK's routine wakes every thread for the smallest, and stalls on a busy core."""
    columns = right if right.ndim == 2 else right[:, None]
    return np.asarray(scipy.linalg.blas.dtrsm(1.0, triangle, columns, trans_a=transposed)).reshape(right.shape)


def weighted_mean(values: Floats, weights: Floats | None) -> float:
    return float(values.sum() / len(values) if weights is None else (values * weights).sum() / weights.sum())


def one_blas_thread(cells: int) -> contextlib.AbstractContextManager[Any]:
    """Keep BLAS on one thread while blocks are worked: its threads stall badly when another core is busy."""
    return _single_thread if cells > _THREADED_CELLS else contextlib.nullcontext()


class _SingleThread:
    """BLAS's thread count is global, so the first thread in lowers it and the last one out restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._counts: list[int] = []
        self.allowed = 1  # how many threads BLAS had before

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._counts = [library.get_num_threads() or 1 for library in _blas_libraries()]
                self.allowed = min(self._counts, default=1)
                for library in _blas_libraries():
                    library.set_num_threads(1)
            self._users += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                for library, count in zip(_blas_libraries(), self._counts, strict=True):
                    library.set_num_threads(count)


@functools.cache
def _blas_libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401 - SciPy has a BLAS of its own, which must be loaded to be found
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


_single_thread = _SingleThread()


def map_chunks(work: Callable[[slice], Result], rows: int, columns: int) -> list[Result]:
    """Do `work` on each of some long runs of rows, side by side, and list the results.

    The runs depend only on the shape, so the results do not depend on the number of threads.
    """
    size = max(_CHUNK_CELLS // max(columns, 1), 8 * columns)
    if rows < 2 * size:
        return [work(slice(0, rows))]
    return map_threads(work, [slice(start, min(start + size, rows)) for start in range(0, rows, size)])


def map_threads(work: Callable[[Task], Result], tasks: Sequence[Task], *, threaded: bool = True) -> list[Result]:
    """Do `work` on each task, on as many threads as BLAS was allowed, and list the results.

    A thread takes the next task whenever it is free, so a busy core holds nothing up. Work that is too small to repay
    threads passes ``threaded=False``.
    """
    if not threaded:
        return list(map(work, tasks))
    waiting = list(enumerate(tasks))[::-1]
    results: list[Any] = [None] * len(waiting)
    handling: Any = np.geterr()

    def drain() -> None:
        with np.errstate(**handling):
            while True:
                try:
                    position, task = waiting.pop()
                except IndexError:
                    return
                results[position] = work(task)

    with _single_thread:
        helpers = min(_single_thread.allowed, _MOST_THREADS, len(waiting)) - 1
        with concurrent.futures.ThreadPoolExecutor(max(helpers, 1)) as pool:
            started = [pool.submit(drain) for _ in range(helpers)]
            try:
                drain()
            finally:
                waiting.clear()
    for helper in started:
        helper.result()
    return results


def cross_products(x: Floats, shift: Floats, root_weights: Floats | None, y: Floats) -> Floats:
    """Return Z'WZ for ``Z = [x, y] - shift``."""

    def of_chunk(rows: slice) -> Floats:
        roots = None if root_weights is None else root_weights[rows]
        # BLAS's kernels are fastest on multiples of four columns.
        blocks = weighted_blocks(x[rows], shift, roots, y[rows], spare=-len(shift) % 4)
        # Unlike `@`, `dot` lets other threads run however small the product is.
        return functools.reduce(operator.iadd, (np.dot(block.T, block) for block in blocks))

    with np.errstate(all="ignore"):
        return functools.reduce(operator.iadd, map_chunks(of_chunk, *x.shape))[: len(shift), : len(shift)]


class RowSliced(Protocol):
    """A matrix that gives a slice of its rows as an array."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: slice, /) -> Floats: ...


def weighted_blocks(
    x: RowSliced, shift: Floats, root_weights: Floats | None, y: Floats, spare: int = 0
) -> Iterator[Floats]:
    """Yield the row blocks of ``[x, y] - shift``, each row times its root weight, in one reused buffer.

    `spare` columns of zeros follow.
    """
    (rows, columns), width = x.shape, len(shift) + spare
    blocks, is_shifted = row_blocks(rows, width), np.count_nonzero(shift[:columns])
    buffer, block = np.empty(blocks[0].stop * width), np.empty((0, width))
    for part in blocks:
        if len(block) != part.stop - part.start:
            block = buffer[: (part.stop - part.start) * width].reshape(width, -1).T
            block[:, len(shift) :] = 0.0
        np.subtract(y[part], shift[columns:], out=block[:, columns : len(shift)])
        if root_weights is None or is_shifted:
            np.subtract(x[part], shift[:columns], out=block[:, :columns])
        else:
            np.multiply(x[part], root_weights[part, None], out=block[:, :columns])
        if root_weights is not None:
            block[:, 0 if is_shifted else columns : len(shift)] *= root_weights[part, None]
        yield block


def rows_by_code(codes: Integers) -> list[Integers]:
    """Return the rows of each class, fold or stratum that has any; codes count from 0."""
    ends = np.cumsum(np.bincount(codes)).tolist()
    order = np.argsort(codes.astype(np.min_scalar_type(len(ends))), kind="stable")  # narrow integers sort by radix
    return [order[start:end] for start, end in zip([0, *ends], ends, strict=False) if end > start]
