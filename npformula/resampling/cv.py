"""boot's ``cv.glm``."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from npformula.conditions import ArgumentError
from npformula.core.arrays import Floats
from npformula.fits.fit import Fit
from npformula.formulas.frame import NewLevelError
from npformula.rbase.containers import Array, RList
from npformula.resampling.folds import (
    check_levels_are_shared,
    draw_folds,
    even_fold_count,
    fold_rows,
    held_out_level_error,
)


@dataclass(frozen=True, repr=False)
class CrossValidation(RList):
    """`delta` holds the cross-validated error, then that error adjusted for not leaving out single rows."""

    K: int
    delta: Array


def cv_glm(fit: Fit, *, cost: Callable[[Floats, Floats], float] | None = None, K: int | None = None) -> CrossValidation:
    """Estimate a fit's prediction error by K-fold cross-validation, with the folds of boot's ``cv.glm``.

    Parameters
    ----------
    cost : a function of the observed and the predicted responses; by default their mean squared difference.
    K : the number of folds; by default each row is one.

    Examples
    --------
    >>> set_seed(17)
    >>> cv_glm(glm("mpg ~ horsepower", data("Auto")), K=10).delta
    [1] 24.27207 24.25459
    """
    if not isinstance(fit, Fit):
        raise ArgumentError("cv_glm takes the fit first, and needs no data: cv_glm(fit, K=10)")
    if cost is not None and not callable(cost):
        raise ArgumentError("'cost' must be a function of the observed and the predicted responses")
    if fit.classes is not None:
        raise fit.not_applicable("cv_glm")
    cost = cost or _mean_squared_error
    observed = fit.observed()
    rows = len(observed)
    count = even_fold_count(rows, rows if K is None else K)
    folds = draw_folds(rows, count)
    check_levels_are_shared(fit.frame, folds)
    held_out = fold_rows(folds)
    predictions = fit.responses_without(held_out)
    error, optimism = 0.0, float(cost(observed, fit.response_at(fit.frame)))
    for fold in held_out:
        try:
            predicted = next(predictions)
        except NewLevelError as new:
            raise held_out_level_error(new.variable, list(new.new), int(folds[fold[0]])) from None
        error += len(fold) / rows * cost(observed[fold], predicted[fold])
        optimism -= len(fold) / rows * cost(observed, predicted)
    return CrossValidation(count, Array([error, error + optimism]))


def _mean_squared_error(observed: Floats, predicted: Floats) -> float:
    errors = observed - predicted
    return float(np.einsum("i,i", errors, errors)) / len(errors)
