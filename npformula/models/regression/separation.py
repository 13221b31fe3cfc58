"""Naming the terms that keep an iteration from its estimate, or make the estimate infinite."""

from __future__ import annotations

from itertools import compress
from typing import Any, Protocol

import numpy as np

from npformula.conditions import FitError, SeparationWarning, listing, warn
from npformula.core.arrays import Floats
from npformula.core.least_squares import linear_predictor
from npformula.core.separation import Separation
from npformula.formulas.design import Design
from npformula.formulas.frame import ModelFrame
from npformula.rbase.values import Categories

_NEGLIGIBLE = 1e-4  # of the largest term's part in the direction
_MOST_NAMED = 10
_MOST_TRIED = 6
_MOST_CELLS_TRIED = 2_000_000


class Separable(Protocol):
    frame: ModelFrame

    @property
    def design(self) -> Design: ...

    def refit(self, design: Design, start: Floats | None = None) -> Any: ...

    def separation(self, estimate: Any, design: Design) -> Separation | None: ...


def warn_of_separation(fit: Separable, estimate: Any) -> bool:
    """Warn if the predictors separate the responses, and return whether they do."""
    design = fit.design
    found = fit.separation(estimate, design)
    if found is None:
        return False
    terms = _responsible_terms(fit, found)
    cause = ", ".join(_described(fit, term, found) for term in terms[:_MOST_NAMED]) or "the intercept"
    cause += f" and {len(terms) - _MOST_NAMED} more" if len(terms) > _MOST_NAMED else ""
    complete = found.rows == design.observations
    warn(
        f"separation by {cause}: in {'all' if complete else f'{found.rows:,} of'} the rows some value of "
        f"'{fit.frame.response_label}' is ruled out with certainty, so some estimates are infinite, and their printed "
        "values and standard errors mean nothing; drop the term, merge sparse levels, or use likelihood-ratio tests",
        SeparationWarning,
    )
    return True


def _described(fit: Separable, term: int, found: Separation) -> str:
    """Name a term and, if it is a factor, any levels that are separated as a whole while others are not."""
    label = fit.frame.terms.labels[term - 1]
    factor = fit.frame.variables.get(label)
    if isinstance(factor, Categories):
        weights = fit.design.row_weights
        others = factor.counts(np.where(found.gaining, 0.0, weights))
        if (whole := (factor.counts(weights) > 0) & (others == 0)).any() and others.any():
            return f"'{label}' (at {listing(compress(factor.levels, whole))})"
    return f"'{label}'"


def slowest_term_note(fit: Separable, step: Floats | None) -> str:
    """Return a clause that names the term which an unfinished iteration's `step` moves most, if there is any."""
    parts = {} if step is None else _term_movements(fit.design, step)
    return f" ('{fit.frame.terms.labels[max(parts, key=parts.__getitem__) - 1]}' is the least settled)" if parts else ""


def _term_movements(design: Design, step: Floats) -> dict[int, float]:
    """Return how far each term's share of the linear predictor moves, beyond what an intercept could take up."""
    parts = {}
    for term in np.unique(design.assign[design.assign > 0]).tolist():
        columns = np.flatnonzero(design.assign == term)
        change = linear_predictor(design.columns(columns).matrix, step[columns])
        parts[term] = float((np.ptp(change, axis=0) if design.intercept else np.abs(change)).max())
    return parts


def _responsible_terms(fit: Separable, found: Separation) -> list[int]:
    """Return the terms that move along the direction or, if some of them separate as many rows, only those."""
    design, parts = fit.design, _term_movements(fit.design, found.direction)
    ranked = sorted(parts, key=parts.__getitem__, reverse=True)
    ranked = [term for term in ranked if parts[term] > _NEGLIGIBLE * max(parts[ranked[0]], 1.0)]
    leading = ranked[:_MOST_TRIED]
    trials = [[term] for term in leading] + [leading[:count] for count in range(2, len(leading))]
    for terms in trials if len(ranked) > 1 else []:
        narrow = design.without(parts.keys() - terms)
        try:
            again = fit.separation(fit.refit(narrow), narrow) if narrow.matrix.size < _MOST_CELLS_TRIED else None
        except FitError:
            continue
        if again is not None and again.rows >= found.rows:
            return sorted(terms)
    return sorted(ranked)
