"""Array types, and the row blocks over which large inputs are worked."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Booleans = NDArray[np.bool_]

_BLOCK_CELLS = 60_000  # with its scratch copy, a block stays in a core's cache
_THREADED_CELLS = 10_000  # below this size BLAS starts no threads


def row_blocks(rows: int, columns: int) -> list[slice]:
    """Cut `rows` rows into blocks small enough to stay in cache, yet much taller than wide."""
    size = max(_BLOCK_CELLS // max(columns, 1), 4 * columns)
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


def take_rows(matrix: Floats, rows: Integers | Booleans) -> Floats:
    """Return ``matrix[rows]``, keeping a column-major matrix column-major."""
    return matrix.T.compress(rows, axis=-1).T if rows.dtype == bool else matrix.T.take(rows, axis=-1).T


def one_blas_thread(cells: int) -> contextlib.AbstractContextManager[Any]:
    """Keep BLAS on one thread while blocks are worked: its threads stall badly when another core is busy."""
    return _single_thread if cells > _THREADED_CELLS else contextlib.nullcontext()


class _SingleThread:
    """BLAS's thread count is global, so the first thread in lowers it and the last one out restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = _blas_controller().limit(limits=1)
            self._users += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


@functools.cache
def _blas_controller() -> Any:
    import scipy.linalg  # noqa: F401 - SciPy has a BLAS of its own, which must be loaded to be found
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


_single_thread = _SingleThread()


class RowSliced(Protocol):
    """A matrix that gives a slice of its rows as an array."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: slice, /) -> Floats: ...


def weighted_blocks(x: RowSliced, shift: Floats, root_weights: Floats | None, y: Floats) -> Iterator[Floats]:
    """Yield the row blocks of ``[x, y] - shift``, each row times its root weight, in one reused buffer."""
    rows, columns = x.shape
    blocks = row_blocks(rows, len(shift))
    buffer = np.empty(blocks[0].stop * len(shift))
    for part in blocks:
        block = buffer[: (part.stop - part.start) * len(shift)].reshape(len(shift), -1).T
        np.subtract(x[part], shift[:columns], out=block[:, :columns])
        np.subtract(y[part], shift[columns:], out=block[:, columns:])
        if root_weights is not None:
            block *= root_weights[part, None]
        yield block
