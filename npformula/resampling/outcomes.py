"""Observed responses beside a fit's predictions, on the same scale."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, listing, warn
from npformula.core.arrays import Booleans, Floats
from npformula.fits.fit import Fit
from npformula.formulas.frame import ModelFrame
from npformula.rbase.columns import as_numbers, label_of, read_value
from npformula.rbase.labels import match_labels
from npformula.rbase.values import Categories, Logical, Matrix, Value, as_categories


@dataclass(frozen=True, repr=False, eq=False)
class Outcomes:
    """Responses (n,), or each class's observed shares and predicted probabilities (n, classes)."""

    observed: Floats
    predicted: Floats
    weights: Floats | None = None  # how many cases each row stands for
    classes: tuple[str, ...] = ()

    def complete(self) -> Outcomes:
        """Drop the rows that lack a response or a prediction, with a warning."""
        kept = complete_rows(has_gap(self.observed) | has_gap(self.predicted))
        weights = None if self.weights is None else self.weights[kept]
        return Outcomes(self.observed[kept], self.predicted[kept], weights, self.classes)


def complete_rows(gaps: Booleans) -> Booleans | slice:
    """Return the rows to keep, with a warning if some have `gaps`."""
    if gaps.all():
        raise DataError("no row has both a response and a prediction")
    if not gaps.any():
        return slice(None)
    warn(f"{gaps.sum()} of the {len(gaps)} rows lack a response or a prediction, and are left out")
    return ~gaps


def positive_place(classes: tuple[str, ...], level: Any) -> int:
    """Return the place of the class that counts as positive: by default the second of two."""
    if level is None and len(classes) == 2:
        return 1
    if level is None or label_of(level) not in classes:
        raise ArgumentError(f"'positive' must name one of the classes {listing(classes)}")
    return classes.index(label_of(level))


def has_gap(values: Floats) -> Any:
    """Mark the rows that hold a NaN."""
    return np.isnan(values if values.ndim == 1 else values.sum(axis=1))


def checked_fit(fit: Any, tool: str) -> Fit:
    if not isinstance(fit, Fit):
        raise ArgumentError(
            f"{tool} takes a fitted model first, and needs no data; it was given a {type(fit).__name__}"
        )
    return fit


def is_binary(fit: Fit) -> bool:
    """Whether the fit's one expected response is the probability of a success."""
    family = getattr(fit, "family", None)
    return fit.classes is None and (family == "binomial" or getattr(family, "takes_categories", False))


def frequencies(fit: Fit) -> Floats | None:
    """Return how many cases each row of a classifier stands for; for any other fit, None."""
    return fit.design.weights if fit.classes is not None or is_binary(fit) else None


def class_view(fit: Fit, tool: str) -> tuple[tuple[str, ...], Floats]:
    """Return a classifier's classes, and each row's shares of them."""
    if checked_fit(fit, tool).classes is None and not is_binary(fit):
        raise fit.not_applicable(tool, "it predicts numbers, not classes; see mse")
    return fit.classes or _binary_classes(fit), as_shares(fit.observed())


def as_shares(values: Floats) -> Floats:
    """Turn the chance of success into a column for each of the two classes."""
    return np.array([1 - values, values]).T if values.ndim == 1 else values


def fit_outcomes(fit: Fit, newdata: Any) -> Outcomes:
    """Return the responses and the predictions on `newdata`, or on the fit's own rows, missing ones included."""
    if newdata is None:
        return Outcomes(fit.observed(), fit.response_at(fit.frame), frequencies(fit), fit.classes or ())
    frame = fit.frame.at(newdata, response=True)
    response, predicted = frame.response, fit.response_at(frame)
    assert response is not None
    if fit.classes is None and not is_binary(fit):
        return Outcomes(as_numbers(response, frame.response_label).reshape(predicted.shape), predicted)
    weights = _new_weights(fit, frame)
    if isinstance(response, Matrix) and response.values.shape[1] > 1:
        totals = response.values.sum(axis=1)
        shares = response.values / np.where(totals == 0, 1, totals)[:, None]
        observed = shares[:, 0] if fit.classes is None else shares
        return Outcomes(observed, predicted, totals if weights is None else totals * weights, fit.classes or ())
    if fit.classes is None:
        return Outcomes(_successes(fit, response), predicted, weights)
    # A class that the fit never saw gets no probability.
    truth = as_categories(response).starting_with(fit.classes)
    unseen = np.zeros((len(predicted), len(truth.levels) - len(fit.classes)))
    return Outcomes(indicators(truth), np.hstack([predicted, unseen]), weights, truth.levels)


def class_outcomes(fit: Fit, newdata: Any, tool: str) -> Outcomes:
    """Return a classifier's complete outcomes, with a column for each class."""
    classes, seen = class_view(fit, tool)[0], fit_outcomes(fit, newdata).complete()
    shares = {"observed": as_shares(seen.observed), "predicted": as_shares(seen.predicted)}
    return replace(seen, classes=seen.classes or classes, **shares)  # type: ignore[arg-type]


def read_pair(observed: Any, predicted: Any, tool: str) -> tuple[Value, Value]:
    """Read a user's two vectors, matching Series by label."""
    if predicted is None or isinstance(predicted, Fit) or hasattr(predicted, "posterior"):
        raise ArgumentError(f"{tool} takes a fit and any test data, or the observed values and the predicted ones")
    if isinstance(observed, pd.Series):
        predicted = match_labels(predicted, observed.index, "predicted")
    truth, guess = read_value(observed, "observed"), read_value(predicted, "predicted")
    if len(truth) != len(guess):
        raise DataError(f"there are {len(truth)} observed values, but {len(guess)} predicted ones")
    return truth, guess


def indicators(classes: Categories) -> Floats:
    """Return a column of zeros and ones for each level; a missing row is NaN."""
    columns = (np.arange(len(classes.levels))[:, None] == classes.codes).astype(float).T
    columns[classes.codes < 0] = np.nan
    return columns


def _binary_classes(fit: Fit) -> tuple[str, str]:
    response = fit.frame.response
    if isinstance(response, Categories):
        used = response.used_levels()
        failure, *successes = used if len(used) > 1 else response.levels
        return failure, successes[0] if len(successes) == 1 else f"not {failure}"
    if isinstance(response, Matrix):
        return "failure", "success"
    return ("FALSE", "TRUE") if isinstance(response, Logical) else ("0", "1")


def _successes(fit: Fit, response: Value) -> Floats:
    label, known = fit.frame.response_label, fit.frame.response
    if not isinstance(known, Categories):
        shares = as_numbers(response, label).ravel()
        if ((shares < 0) | (shares > 1)).any():
            raise DataError(f"the response '{label}' must lie between 0 and 1 in newdata")
        return shares
    truth = as_categories(response).starting_with(known.levels)
    if new := truth.levels[len(known.levels) :]:
        raise DataError(f"the response '{label}' has {listing(new)} in newdata; the fit knows {listing(known.levels)}")
    return np.where(truth.codes < 0, np.nan, truth.codes != known.levels.index(_binary_classes(fit)[0]))


def _new_weights(fit: Fit, frame: ModelFrame) -> Floats | None:
    """Return the frequencies of new rows, if the fit's own were a column that the new rows have too."""
    column, environment = fit.call.arguments.get("weights"), frame.rows.environment
    if isinstance(column, str) and column in environment.data:
        return np.nan_to_num(as_numbers(environment.lookup(column), column))
    return None
