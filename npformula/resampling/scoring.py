"""From held-out predictions to errors, fold by fold."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from npformula.conditions import FitError, warn
from npformula.core.arrays import Floats, Integers, weighted_mean
from npformula.fits.fit import Fit
from npformula.resampling.costs import Cost
from npformula.resampling.folds import numbered_folds
from npformula.resampling.outcomes import frequencies, has_gap


@dataclass(frozen=True, repr=False, eq=False)
class FoldErrors:
    errors: Floats  # by fold number; NaN for a fold with nothing to score
    mean: float  # weighted by the folds' sizes
    standard_error: float


@dataclass(frozen=True, repr=False, eq=False)
class Scorer:
    """Scores predictions of fixed responses, passing over the rows that have no prediction."""

    observed: Floats
    weights: Floats | None
    cost: Cost

    @classmethod
    def of(cls, fit: Fit, cost: Cost) -> Scorer:
        # R's cv.glm counts each row of a glm once, whatever its weight.
        return cls(fit.observed(), None if fit.classes is None else frequencies(fit), cost)

    def overall(self, predicted: Floats) -> float:
        gaps = has_gap(predicted)
        if gaps.all():
            return math.nan
        return self._on(predicted, np.flatnonzero(~gaps) if gaps.any() else slice(None))

    def by_fold(self, predicted: Floats, folds: Integers) -> FoldErrors:
        """Score each fold; rows of fold -1 were never held out. A lone fold's standard error comes from its rows."""
        count, folds = folds.max() + 1, np.where(has_gap(predicted), -1, folds)
        sizes = np.bincount(folds + 1, self.weights, count + 1)[1:].astype(float)
        used, errors, losses = sizes > 0, np.full(count, np.nan), None
        if not used.any():
            return FoldErrors(errors, math.nan, math.nan)
        if self.cost.loss is None:
            for number, rows in numbered_folds(folds):
                errors[number] = self._on(predicted, rows)
        else:
            losses = self.cost.loss(self.observed, predicted)
            totals = np.bincount(folds + 1, losses if self.weights is None else losses * self.weights, count + 1)
            errors[used] = totals[1:][used] / sizes[used]
        mean = weighted_mean(errors[used], sizes[used])
        if count > 1 or losses is None:
            return FoldErrors(errors, mean, _standard_error(errors[used] - mean, sizes[used]))
        weights = None if self.weights is None else self.weights[folds == 0]
        return FoldErrors(errors, mean, _standard_error(losses[folds == 0] - mean, weights))

    def _on(self, predicted: Floats, rows: Integers | slice) -> float:
        return self.cost.of(self.observed[rows], predicted[rows], None if self.weights is None else self.weights[rows])


def warn_of_unpredicted(predicted: Floats) -> None:
    """Tell of held-out rows that have no prediction, such as those outside the range of a ``loess`` fit."""
    gaps = has_gap(predicted)
    if gaps.all():
        raise FitError("none of the held-out rows can be predicted from the others")
    if gaps.any():
        warn(
            f"{gaps.sum()} of the {len(gaps)} held-out rows cannot be predicted, as they lie beyond the reach of the "
            "other rows; the error is that of the rest"
        )


def _standard_error(deviations: Floats, weights: Floats | None) -> float:
    with np.errstate(all="ignore"):
        variance = weighted_mean(np.square(deviations), weights)
    return math.sqrt(variance / (len(deviations) - 1)) if len(deviations) > 1 else math.nan
