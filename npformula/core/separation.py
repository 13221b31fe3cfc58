"""Finding out that a likelihood has no maximum, because the predictors separate some of the responses.

An iteration on such a likelihood ends up stepping along a direction that improves the fit of some rows and leaves
all others alone. Such a direction is the proof, so the functions here test the iteration's last step.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from npformula.core.arrays import Booleans, Floats
from npformula.core.families import Family
from npformula.core.grouped import DesignMatrix
from npformula.core.irls import IrlsEstimate
from npformula.core.least_squares import least_squares, linear_predictor
from npformula.core.newton import Minimum

# On the scale of the linear predictor: a step towards an infinite estimate stays far longer than this.
_MOVING = 1e-3
_FLAT = 1e4  # a standard error, in an orthonormal basis, that shows a direction to be all but unconstrained


@dataclass(frozen=True, repr=False, eq=False)
class Separation:
    direction: Floats  # (columns,) or (columns, equations): the likelihood rises along it for ever
    gaining: Booleans  # the rows that are fitted ever better

    @property
    def rows(self) -> int:
        return int(np.count_nonzero(self.gaining))


def newton_separation(minimum: Minimum, effect: Callable[[Floats], tuple[Floats, Floats]]) -> Separation | None:
    """Return the direction in which an estimate, found by Newton's method in an orthonormal basis, is infinite.

    `effect` takes a move in that basis to the move in the design's coefficients, and to how far it takes each row
    from each wrong answer, as an (n, k) array.
    """
    # In an orthonormal basis, a step's length is how far it moves all the rows.
    # Once the likelihood has stopped rising, whatever a row would lose by it does not count.
    candidates = (
        [(minimum.next_step, np.inf if minimum.converged else _MOVING)]
        if np.linalg.norm(minimum.next_step) > _MOVING
        else []
    )
    if np.linalg.norm(minimum.inverse_root) > _FLAT:
        # A long step can land where the likelihood is flat to rounding, so that the next step says nothing.
        axes, errors, _ = np.linalg.svd(minimum.inverse_root)
        flat = axes[:, errors > _FLAT]
        candidates.append((flat @ (minimum.point @ flat), 1e-6))
    for move, slack in candidates:
        direction, gains = effect(move)
        if gains.max() > 10 * _MOVING and gains.min() > -slack * gains.max():
            return Separation(direction, np.asarray((gains > _MOVING).any(axis=1)))
    return None


def glm_separation(
    x: DesignMatrix, y: Floats, weights: Floats | None, family: Family, estimate: IrlsEstimate
) -> Separation | None:
    """Return the direction in which a generalised linear model's estimate is infinite, if there is one."""
    if not family.edges or estimate.last_step is None or estimate.last_move < 10 * _MOVING:
        return None
    change = linear_predictor(x, estimate.last_step)
    # The sign of the change in the linear predictor that takes a mean to its response's edge, or else 0.
    signs = np.sum([sign * (y == edge) for edge, sign in family.edges], axis=0)
    used, step = np.ones(len(x), dtype=bool) if weights is None else weights > 0, np.nan_to_num(estimate.last_step)
    gaining = used & (signs * change > _MOVING)
    if not gaining.any():
        return None
    # Take from the step whatever moves the other rows, and see whether these still gain.
    if (others := used & ~gaining).any():
        step = step - np.nan_to_num(least_squares(x, change, others.astype(float)).coefficients)
    gains = np.where(gaining, signs * linear_predictor(x, step), 0.0)
    return Separation(step, gains > _MOVING) if gains.max() > _MOVING and gains.min() > -1e-8 * gains.max() else None
