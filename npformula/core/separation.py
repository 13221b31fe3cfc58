"""Finding out that a likelihood has no maximum, because the predictors separate some of the responses.

An iteration on such a likelihood ends up stepping along a direction that improves the fit of some rows and leaves
all others alone. Such a direction is the proof, so the functions here test the iteration's last step.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from npformula.core.arrays import Floats
from npformula.core.families import Family
from npformula.core.grouped import DesignMatrix
from npformula.core.irls import IrlsEstimate
from npformula.core.least_squares import least_squares, linear_predictor

# On the scale of the linear predictor: a step towards an infinite estimate stays far longer than this.
_MOVING = 1e-3


@dataclass(frozen=True)
class Separation:
    direction: Floats  # (columns,) or (columns, equations): the likelihood rises along it for ever
    rows: int  # how many rows gain


def separation_from_gains(direction: Floats, gains: Floats) -> Separation | None:
    """Judge a converged Newton iteration's next step, given how far it moves each row (n, k) from each wrong answer."""
    largest = gains.max()
    if largest < 10 * _MOVING or gains.min() < -_MOVING * largest:
        return None
    return Separation(direction, int(np.count_nonzero((gains > _MOVING).any(axis=1))))


def glm_separation(
    x: DesignMatrix, y: Floats, weights: Floats | None, family: Family, estimate: IrlsEstimate
) -> Separation | None:
    """Return the direction in which a generalised linear model's estimate is infinite, if there is one."""
    if not family.edges or estimate.last_step is None:
        return None
    # An iteration that overshoots ends with huge coefficients, which then are the direction.
    candidates = [
        estimate.last_step,
        *([] if estimate.converged and estimate.deviance > 1 else [estimate.coefficients]),
    ]
    for step in candidates:
        change = linear_predictor(x, step)
        if max(change.max(), -change.min()) > 10 * _MOVING:
            # The sign of the change in the linear predictor that takes a mean to its response's edge, or else 0.
            signs = sum(sign * (y == edge) for edge, sign in family.edges)
            if found := _proved(x, np.asarray(signs), weights, np.nan_to_num(step), change):
                return found
    return None


def _proved(x: DesignMatrix, signs: Floats, weights: Floats | None, step: Floats, change: Floats) -> Separation | None:
    """Take from `step` whatever moves the rows that do not plainly gain; see whether the others then still gain."""
    used = np.ones(len(x), dtype=bool) if weights is None else weights > 0
    gaining = used & (signs * change > _MOVING)
    if not gaining.any():
        return None
    if (others := used & ~gaining).any():
        step = step - np.nan_to_num(least_squares(x, change, others.astype(float)).coefficients)
    gains = (signs * linear_predictor(x, step))[gaining]
    count = int(np.count_nonzero(gains > _MOVING))
    return Separation(step, count) if count and gains.min() > -1e-8 * gains.max() else None
