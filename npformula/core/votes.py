"""From a score for each class to probabilities and to a choice. Scores are (classes, rows)."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from npformula.core.arrays import Floats, Integers, map_chunks, one_blas_thread, row_blocks
from npformula.core.stream import Stream

_NEAR = 1e-5  # R's max.col takes scores this close, relative to the largest, as tied
_ROUNDING = 1e-12
_BLOCK_ROWS = 16_000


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
    choices = np.empty(probabilities.shape[1], dtype=np.intp)
    for start in range(0, len(choices), _BLOCK_ROWS):
        block = probabilities[:, start : start + _BLOCK_ROWS]
        top = block.max(axis=0)
        choice = _running_choice(block, stream, np.full(len(top), -np.inf), _NEAR * top)
        short = np.flatnonzero(block[choice, np.arange(len(top))] < top - _ROUNDING)
        choice[short] = block[:, short].argmax(axis=0)
        choices[start : start + _BLOCK_ROWS] = choice
    return choices


def most_voted(votes: Floats, stream: Stream, least: int, short: Floats) -> Integers:
    """Return each row's class with most votes, drawing for ties as R's ``knn`` does.

    Doubt, which is -1, stands as a first candidate with `short` votes; a class ties with it only if it has the `least`.
    """
    return _running_choice(votes, stream, short, 0.0, least)


def _running_choice(
    scores: Floats, stream: Stream, best: Floats, slack: Floats | float, least: float = 0.0
) -> Integers:
    """Go through the classes in order. The j-th to tie with the best so far takes its place with chance 1 / j.

    No score is negative. The choice is -1 where none leads, as when they are NaN.
    """
    choice, ties = np.zeros(scores.shape[1], dtype=np.intp), np.empty(scores.shape, dtype=bool)
    for position, score in enumerate(scores):
        leads = score > best + slack
        np.greater(score >= np.maximum(best - slack, least), leads, out=ties[position])
        # Products and maxima take no branches, which here could not be foreseen.
        best, choice = np.maximum(best, score * leads), np.maximum(choice, (position + 1) * leads)
    choice -= 1
    if ties.any():
        # Draws go row by row. Those from before the last change of lead are used up to no effect.
        rows, classes = np.divmod(np.flatnonzero(ties.T), len(scores))
        draws, late = stream.uniforms(len(rows)), np.flatnonzero(classes > choice[rows])
        rows, classes = rows[late], classes[late]
        wins = draws[late] * (np.arange(2, len(rows) + 2) - np.searchsorted(rows, rows)) < 1
        np.maximum.at(choice, rows[wins], classes[wins])
    return choice
