"""From a score for each class to probabilities and to a choice. Scores are (classes, rows)."""

from __future__ import annotations

import numpy as np

from npformula.core.arrays import Booleans, Floats, Integers
from npformula.core.stream import Stream

_NEAR = 1e-5  # R's max.col takes scores this close, relative to the largest, as tied
_ROUNDING = 1e-12


def normalized(log_scores: Floats) -> Floats:
    """Turn log scores, in place, into probabilities; a row with any NaN is all NaN."""
    with np.errstate(invalid="ignore", under="ignore"):
        log_scores -= log_scores.max(axis=0)
        np.exp(log_scores, out=log_scores)
        log_scores /= log_scores.sum(axis=0)
    return log_scores


def most_probable(probabilities: Floats, stream: Stream) -> Integers:
    """Return each row's most probable class, or -1 where there is none.

    It uses as much of the stream as R's ``max.col`` does, so that later draws stay in step with R's. But the draws
    settle only true ties.
    """
    top = probabilities.max(axis=0)
    choice = _running_choice(probabilities, stream, np.full(len(top), -np.inf), _NEAR * top)
    short = np.flatnonzero(probabilities[choice, np.arange(len(top))] < top - _ROUNDING)
    choice[short] = probabilities[:, short].argmax(axis=0)
    return np.where(np.isnan(top), -1, choice)


def most_voted(votes: Floats, stream: Stream, least: int, short: Floats) -> Integers:
    """Return each row's class with most votes, drawing for ties as R's ``knn`` does.

    Doubt, which is -1, stands as a first candidate with `short` votes; a class ties with it only if it has the `least`.
    """
    choice = _running_choice(votes, stream, short, 0.0, least)
    return np.where(np.isnan(votes[0]), -1, choice)


def _running_choice(
    scores: Floats, stream: Stream, best: Floats, slack: Floats | float, least: float = -np.inf
) -> Integers:
    """Go through the classes in order. The j-th to tie with the best so far takes its place with chance 1 / j."""
    choice = np.full(scores.shape[1], -1)
    ties: Booleans = np.empty(scores.shape, dtype=bool)
    for position, score in enumerate(scores):
        leads = score > best + slack
        ties[position] = ~leads & (score >= np.maximum(best - slack, least))
        best, choice = np.where(leads, score, best), np.where(leads, position, choice)
    tied = np.flatnonzero(ties.any(axis=0))
    if len(tied):
        # Draws go row by row. Those from before the last change of lead are used up to no effect.
        contests = ties[:, tied].T
        draws = np.ones(contests.shape)
        draws[contests] = stream.uniforms(int(contests.sum()))
        contests &= np.arange(len(scores)) > choice[tied, None]
        wins = contests & (draws * (1 + contests.cumsum(axis=1)) < 1)
        choice[tied] = np.maximum(choice[tied], np.where(wins, np.arange(len(scores)), -1).max(axis=1))
    return choice
