"""The exhaustive search among a few dozen columns that are far from dependent, on their cross-products.

Each column in turn doubles the branches, which drop it or take it. As in Furnival and Wilson (1974), a branch has two
matrices over the open columns and the response: their products after the taken columns, and the swept matrix of the
model with all but the dropped ones. One elimination takes a column in the first, and drops it in the second.

The matrices are an array (entries, 2, branches), of upper triangles read by rows. The second kind list the branches
backwards, so that both kinds double alike; they are left out when no more branches are to be ruled out.
"""

from __future__ import annotations

import functools
import itertools

import numpy as np
import scipy

from npformula.core.arrays import Floats, Integers
from npformula.core.subsets import Leaders

_CLEAR = 1e-5  # an eigenvalue below which cross-products would cost printed digits
_TIE = 1e-10
_SLACK = 1e-7  # for rounding in the bounds
_MOST_COLUMNS = 26
_UNPRUNED_SUBSETS = 8192  # so few are quicker scored than ruled out
_UNPRUNED_CELLS = 10_000
_MOST_CELLS = 400_000
_SIZE_BITS = 8  # of a branch's code, these count the columns taken, and the others mark them


def search_by_doubling(vectors: Floats, leaders: Leaders) -> bool:
    """Find the best subsets; or return False if that would lose digits, leave a tie to rounding, or take long."""
    count = len(vectors) - 1
    if count > _MOST_COLUMNS:
        return False
    products = vectors.dot(vectors.T)
    if scipy.linalg.lapack.dpotrf(products - _CLEAR * np.eye(count + 1))[1]:
        return False
    order, first = np.arange(count + 1), products[:, :, None]
    to_beat = np.where(order > leaders.largest, -np.inf, np.inf)
    if 2**count > _UNPRUNED_SUBSETS:
        order, first = _by_importance(products)
        if leaders.keep == 1:
            effects = scipy.linalg.lapack.dpotrf(first[:, :, 0])[0][::-1, -1]
            np.minimum(to_beat, np.square(effects).cumsum()[::-1] + _SLACK, out=to_beat)
    matrices, codes = first[_triangle(count + 1)][:, :, None], np.zeros(1, dtype=np.int64)
    for width, column in zip(range(count, 0, -1), order.tolist(), strict=False):
        if matrices.shape[1] == 2 and matrices.size > _UNPRUNED_CELLS:
            hopeful = _hopeful(matrices, width, codes.astype(np.uint8), to_beat, leaders.keep)
            kept = np.array([hopeful, 2 * len(codes) - 1 - hopeful[::-1]])
            matrices, codes = matrices.reshape(len(matrices), -1).take(kept, axis=1), codes.take(hopeful)
            if matrices.size > _MOST_CELLS:
                return False
        matrices = _doubled(matrices[:, :1] if len(codes) << width <= _UNPRUNED_SUBSETS else matrices, width)
        codes = np.concatenate([codes, codes + (1 << _SIZE_BITS + column | 1)])
    return _offer_best(matrices[0, 0], codes, to_beat, leaders)


@functools.cache
def _triangle(order: int) -> tuple[Integers, Integers]:
    rows, columns = np.triu_indices(order)
    return rows, columns


@functools.cache
def _row_ends(order: int) -> Integers:
    """Return where each row of a triangle starts, and where it ends."""
    rows, columns = _triangle(order)
    return np.array([np.flatnonzero(rows == columns), np.flatnonzero(columns == order - 1)])


def _by_importance(products: Floats) -> tuple[Integers, Floats]:
    """Return the columns, costliest to drop first, then the response; and in that order the first two matrices."""
    root = scipy.linalg.lapack.dtrtri(scipy.linalg.lapack.dpotrf(products)[0])[0]
    both, slopes = np.empty((*products.shape, 2)), root[:, -1] / -root[-1, -1]
    slopes[-1] = root[-1, -1] ** -2
    both[:, :, 0], both[:, :, 1] = products, root[:, :-1].dot(-root[:, :-1].T)
    both[-1, :, 1] = both[:, -1, 1] = slopes
    order = (np.square(slopes) / both[:, :, 1].diagonal()).argsort()
    return order, both.take(order, axis=0).take(order, axis=1)


def _doubled(matrices: Floats, width: int) -> Floats:
    """Return the branches that drop the first of `width` open columns, then those that take it."""
    edge, rest, (rows, columns) = matrices[1 : width + 1], matrices[width + 1 :], _triangle(width)
    change = edge.take(rows, axis=0)
    change *= (edge / matrices[0]).take(columns, axis=0)
    return np.concatenate([rest, np.subtract(rest, change, out=change)], axis=2)


def _hopeful(matrices: Floats, width: int, sizes: np.ndarray, to_beat: Floats, keep: int) -> Integers:
    """Lower `to_beat` by the branches as they stand, and return those that may yet hold a leader.

    Dropping d of the open columns costs at least as much as dropping the d-th cheapest alone.
    """
    rss, (diagonal, slopes) = matrices[-1, 0], matrices[:, 1, ::-1].T.take(_row_ends(width + 1), axis=1).swapaxes(0, 1)
    _lower(to_beat, rss, sizes, keep)
    savings = np.square(slopes) / diagonal
    savings[:, -1] = 0.0
    savings.sort(axis=1)
    bounds = slopes[:, -1:] - savings  # column k is for k more columns taken
    bounds[:, 0] = rss
    return (bounds <= (to_beat + _SLACK).take(sizes[:, None] + np.arange(width + 1))).any(axis=1).nonzero()[0]


def _lower(to_beat: Floats, rss: Floats, sizes: np.ndarray, keep: int) -> None:
    """Lower the mark for each size to the `keep`-th least of these subsets."""
    if keep > 1:
        order = (rss < to_beat.take(sizes)).nonzero()[0]
        order = order.take((rss.take(order) + 2.0 * sizes.take(order)).argsort())
        later = order[keep - 1 :]
        last = later[sizes.take(later) == sizes.take(order[: len(later)])]
        rss, sizes = rss.take(last), sizes.take(last)
    np.minimum.at(to_beat, sizes, rss)


def _offer_best(rss: Floats, codes: np.ndarray, to_beat: Floats, leaders: Leaders) -> bool:
    """Offer the best of the finished subsets, unless some of them nearly tie."""
    sizes = codes.astype(np.uint8)
    _lower(to_beat, rss, sizes, leaders.keep)
    near = (rss <= (to_beat + _TIE).take(sizes)).nonzero()[0]
    ranked = sorted(zip(*(values.take(near).tolist() for values in (sizes, rss, codes)), strict=True))
    if any(better[0] == worse[0] and worse[1] - better[1] <= _TIE for better, worse in itertools.pairwise(ranked)):
        return False
    for size, value, code in ranked:
        if size:
            leaders.offer([column for column in range(len(to_beat) - 1) if code >> _SIZE_BITS + column & 1], value)
    return True
