"""Effects of any model that can predict. They have no standard errors.

With no columns to average, the predictions themselves are averaged over the levels of the factors that do not vary.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from npformula.conditions import DataError, listing
from npformula.core.arrays import Booleans, Floats
from npformula.effects.categorical import CategoricalEffect
from npformula.effects.grid import Grids, combinations
from npformula.effects.predictors import MAX_POINTS, Focus
from npformula.effects.results import GridEffect, LinearEffect
from npformula.rbase.containers import Array
from npformula.rbase.values import to_pandas


class _Predicted(GridEffect):
    @cached_property
    def _predictions(self) -> Floats:
        return _averaged_predictions(self.grids, self.focal)

    @cached_property
    def estimable(self) -> Booleans:
        return np.asarray(~np.isnan(self._predictions).any(axis=1))


class PredictedEffect(_Predicted, LinearEffect):
    """An effect on the expected response, `fit`."""

    @cached_property
    def fit(self) -> Array:
        return Array(self._predictions[:, 0])

    def vcov(self) -> Array:
        raise self.grids.fit.not_applicable("vcov of an effect")


class PredictedProbabilities(_Predicted, CategoricalEffect):
    """An effect on the probabilities of the classes, `prob`."""

    @cached_property
    def prob(self) -> Array:
        return Array(self._predictions)


def _averaged_predictions(grids: Grids, focal: Sequence[Focus]) -> Floats:
    """Return a row for each point of the grid, with the expected response or a probability for each class."""
    fit, predictors, varied = grids.fit, grids.predictors, [focus.name for focus in focal]
    factors = [name for name in predictors.names if name not in varied and predictors[name].is_factor]
    shares = [grids.held(name) for name in factors]
    axes = [*(focus.values for focus in focal), *(np.flatnonzero(share).astype(float) for share in shares)]
    if (count := math.prod(map(len, axes))) > MAX_POINTS:
        raise DataError(
            f"the effect of {listing(varied)} needs {count:,} predictions; use fewer values with xlevels=, "
            "or fix some factors with given_values="
        )
    settings = dict(zip([*varied, *factors], combinations(axes), strict=True))
    weights = math.prod(share[settings[name].astype(np.intp)] for name, share in zip(factors, shares, strict=True))
    for name in set(predictors.names) - settings.keys():
        settings[name] = np.broadcast_to(grids.held(name), (count, *grids.held(name).shape))
    columns = {name: to_pandas(predictors[name].at(np.array(values))) for name, values in settings.items()}
    frame = replace(fit.frame, terms=replace(fit.frame.terms, offsets=()), offset_argument=None).at(columns)
    values = np.reshape(fit.response_at(replace(frame, offset=grids.offsets(count))), (count, -1))
    if values.shape[1] != len(fit.classes or "1"):
        raise fit.not_applicable("an effect", "it makes several predictions for each row")
    points = math.prod(len(focus.values) for focus in focal)
    return (values * np.reshape(weights, (-1, 1))).reshape(-1, points, values.shape[1]).sum(axis=0)
