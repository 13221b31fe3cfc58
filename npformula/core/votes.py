"""From a score for each class to probabilities and to a choice. Scores are (classes, rows)."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from npformula.core.arrays import Booleans, Floats, Integers, map_chunks, map_threads, one_blas_thread, row_blocks
from npformula.core.stream import Stream

_NEAR = 1e-5  # R's max.col takes scores this close, relative to the largest, as tied
_ROUNDING = 1e-12
_BLOCK_ROWS = 16_000

_Scan = tuple[Integers, Booleans]


def normalized(log_scores: Floats) -> Floats:
    """Turn log scores, in place, into probabilities; a row with any NaN is all NaN."""
    with np.errstate(invalid="ignore", under="ignore"):
        log_scores -= log_scores.max(axis=0)
        np.exp(log_scores, out=log_scores)
        log_scores /= log_scores.sum(axis=0)
    return log_scores


def posteriors(log_scores: Callable[[slice], Floats], classes: int, rows: int, columns: int) -> Floats:
    """Return the probabilities of all the rows of a matrix, given the log scores of any block of them."""
    found, width = np.empty((classes, rows)), max(columns, min(classes, 30))

    def fill(chunk: slice) -> None:
        for block in row_blocks(chunk.stop, width, chunk.start):
            found[:, block] = normalized(log_scores(block))

    with np.errstate(all="ignore"), one_blas_thread(rows * columns):
        map_chunks(fill, rows, width)
    return found


def most_probable(probabilities: Floats, stream: Stream) -> Integers:
    """Return each row's most probable class, or -1 where there is none.

    It uses as much of the stream as R's ``max.col`` does, so that later draws stay in step with R's. But the draws
    settle only true ties.
    """
    blocks = [probabilities[:, start : start + _BLOCK_ROWS] for start in range(0, probabilities.shape[1], _BLOCK_ROWS)]

    def scan(block: Floats) -> tuple[Floats, _Scan]:
        top = block.max(axis=0)
        return top, _scan(block, np.full(len(top), -np.inf), _NEAR * top)

    choices = [np.empty(0, dtype=np.intp)]
    for block, (top, found) in zip(blocks, map_threads(scan, blocks, threaded=len(blocks) > 2), strict=True):
        choices.append(choice := _settle_ties(*found, stream))
        short = np.flatnonzero(block[choice, np.arange(len(top))] < top - _ROUNDING)
        choice[short] = block[:, short].argmax(axis=0)
    return np.concatenate(choices)


def most_voted(votes: Floats, stream: Stream, least: int, short: Floats) -> Integers:
    """Return each row's class with most votes, drawing for ties as R's ``knn`` does.

    Doubt, which is -1, stands as a first candidate with `short` votes; a class ties with it only if it has the `least`.
    """
    return _settle_ties(*_scan(votes, short, None, least), stream)


def _scan(scores: Floats, best: Floats, slack: Floats | None, least: float = 0.0) -> _Scan:
    """Go through the classes in order; return each row's last to take the lead, and those that tied on the way.

    No score is negative. The leader is -1 where there is none, as when they are NaN.
    """
    numbers, ties = np.arange(1, len(scores) + 1, dtype=np.min_scalar_type(len(scores))), np.empty(scores.shape, bool)
    leader = np.zeros(scores.shape[1], numbers.dtype)
    for number, score, tied in zip(numbers, scores, ties, strict=True):
        low, high = (best, best) if slack is None else (best - slack, best + slack)
        leads = score > high
        np.greater(score >= (np.maximum(low, least) if least else low), leads, out=tied)
        # Products and maxima take no branches, which here could not be foreseen.
        best, leader = np.maximum(best, score * leads), np.maximum(leader, leads * number)
    return leader.astype(np.intp) - 1, ties


def _settle_ties(choice: Integers, ties: Booleans, stream: Stream) -> Integers:
    """Let the j-th class to tie with the leader take its place with chance 1 / j."""
    if ties.any():
        # Draws go row by row. Those from before the last change of lead are used up to no effect.
        rows, classes = np.divmod(np.flatnonzero(ties.T), len(ties))
        draws, late = stream.uniforms(len(rows)), np.flatnonzero(classes > choice[rows])
        rows, classes = rows[late], classes[late]
        wins = draws[late] * (np.arange(2, len(rows) + 2) - np.searchsorted(rows, rows)) < 1
        np.maximum.at(choice, rows[wins], classes[wins])
    return choice
