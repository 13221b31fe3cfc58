"""boot's ``cv.glm``."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, flag
from npformula.core.arrays import Floats, Integers
from npformula.fits.fit import Fit
from npformula.rbase.containers import Array, RList, Table
from npformula.resampling.costs import Cost, squared_errors
from npformula.resampling.folds import check_levels_are_shared, draw_folds, even_fold_count, numbered_folds
from npformula.resampling.jobs import run_tasks, worker_count
from npformula.resampling.outcomes import checked_fit
from npformula.resampling.refits import closed_form_leave_one_out, folds_at_once, mean_square_rise, refitted_responses
from npformula.resampling.scoring import Scorer, warn_of_unpredicted


@dataclass(frozen=True, repr=False)
class CrossValidation(RList):
    """`delta` holds the cross-validated error, then that error adjusted for not leaving out single rows."""

    K: int
    delta: Array

    def tidy_columns(self) -> dict[str, Any]:
        return {"K": [self.K], "error": [self.delta[0]], "adjusted": [self.delta[1]]}

    def as_data_frame(self) -> Table:
        """Return the two errors as a table."""
        return Table(self.tidy_columns(), index=["1"])


def cv_glm(
    fit: Fit, *more: Any, cost: Any = None, K: int | None = None, adjust: bool = False, n_jobs: int | None = None
) -> CrossValidation:
    """Estimate any fit's prediction error by K-fold cross-validation, with the folds of boot's ``cv.glm``.

    Parameters
    ----------
    cost : ``"mse"``, ``"mae"``, ``"error_rate"``, ``"log_loss"``, or a function of the observed and the predicted
        responses. By default the squared error, for a binomial ``glm`` too; for a model of classes, the error rate.
        Such a model gives the function a column for each class: the observed zeros and ones, and the probabilities.
    K : the number of folds; by default each row is one, and a closed form is used if there is one.
    adjust : whether to refit even so. Apart from that of least squares, a closed form cannot give the adjusted error,
        which is then NA.
    n_jobs : how many of joblib's workers to refit on; -1 for all.

    Examples
    --------
    >>> set_seed(17)
    >>> cv_glm(glm("mpg ~ horsepower", data("Auto")), K=10).delta
    [1] 24.27207 24.25459
    """
    if more:
        raise ArgumentError("cv_glm takes the fit alone, without its data, and options by name: cv_glm(fit, K=10)")
    scorer, workers = Scorer.of(checked_fit(fit, "cv_glm"), Cost.read(cost, fit)), worker_count(n_jobs)
    rows = len(scorer.observed)
    count = even_fold_count(rows, rows if K is None else K)
    folds = draw_folds(rows, count)
    check_levels_are_shared(fit, folds)
    if not flag("adjust", adjust) and count == rows and (left_out := closed_form_leave_one_out(fit)) is not None:
        rise = mean_square_rise(fit, left_out)
        # Least squares has to give R's adjustment, which for another cost takes each refit's predictions.
        if rise is None or scorer.cost.loss is squared_errors:
            warn_of_unpredicted(left_out)
            error = scorer.by_fold(left_out, folds).mean
            return CrossValidation(count, Array([error, math.nan if rise is None else error - rise]))
    tasks, fitted = numbered_folds(folds), fit.response_at(fit.frame)
    work = functools.partial(_predictions_and_rises, fit, fitted, scorer)
    results = run_tasks(work, lambda: tasks, len(tasks), "fold", workers, range(0, len(tasks), folds_at_once(fit)))
    predicted = np.empty(scorer.observed.shape)
    for (_, held_out), (values, _) in zip(tasks, results, strict=True):
        predicted[held_out] = values
    warn_of_unpredicted(predicted)
    errors = scorer.by_fold(predicted, folds)
    rise = float(np.average([rise for _, rise in results], weights=[len(held_out) for _, held_out in tasks]))
    return CrossValidation(count, Array([errors.mean, errors.mean - rise]))


def _predictions_and_rises(
    fit: Fit, fitted: Floats, scorer: Scorer, folds: Iterable[tuple[int, Integers]]
) -> Iterator[tuple[Floats, float]]:
    """Yield each fold's predictions, and how much more its refit costs over all the rows than the whole fit does."""
    apparent = scorer.overall(fitted)
    for rows, predicted in refitted_responses(fit, folds, held_out_only=False):
        gaps = np.isnan(predicted)
        baseline = scorer.overall(np.where(gaps, np.nan, fitted)) if gaps.any() else apparent
        yield predicted[rows], scorer.overall(predicted) - baseline
