"""How well a fit predicts: on its own rows, or on test data."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, listing
from npformula.fits.fit import Fit
from npformula.printing.numbers import format_number, mark_undefined
from npformula.printing.settings import model_digits
from npformula.rbase.columns import as_numbers
from npformula.rbase.containers import Printable, Table, Vector
from npformula.rbase.tables import CrossTable
from npformula.rbase.values import Categories, Matrix, as_categories
from npformula.resampling.costs import Cost, squared_errors
from npformula.resampling.outcomes import (
    Outcomes,
    as_shares,
    class_outcomes,
    complete_rows,
    fit_outcomes,
    indicators,
    positive_place,
    read_pair,
)

_MOST_CLASSES = 1000


def mse(fit: Any, newdata: Any = None) -> float:
    """Return the mean squared error of a fit on `newdata`, or on its own rows; or ``mse(observed, predicted)``.

    It is R's ``mean((y - predict(fit, newdata, type = "response"))^2)``. For classes it is the Brier score.

    Examples
    --------
    >>> Auto = data("Auto")
    >>> r_print(mse(lm("mpg ~ horsepower", Auto.iloc[::2]), Auto.iloc[1::2]))
    [1] 23.00355
    """
    if isinstance(fit, Fit):
        seen = fit_outcomes(fit, newdata).complete()
    else:
        truth, guess = read_pair(fit, newdata, "mse")
        observed, predicted = as_numbers(truth, "observed"), as_numbers(guess, "predicted")
        if observed.size != predicted.size:
            raise DataError("the observed and the predicted values have different numbers of columns")
        seen = Outcomes(observed, predicted.reshape(observed.shape)).complete()
    return Cost("Mean squared error", squared_errors).of(seen.observed, seen.predicted, seen.weights)


def error_rate(fit: Any, newdata: Any = None, *, threshold: float | None = None, positive: Any = None) -> float:
    """Return the share of rows that are misclassified, R's ``mean(guess != truth)``; see `confusion_table`.

    Examples
    --------
    >>> iris = data("iris")
    >>> r_print(error_rate(lda("Species ~ .", iris)))
    [1] 0.02
    """
    return Confusion(_outcomes(fit, newdata, "error_rate"), threshold, positive).error_rate


def confusion_table(
    fit: Any, newdata: Any = None, *, threshold: float | None = None, positive: Any = None
) -> Confusion:
    """Count predicted against true classes, as R's ``table(guess, truth)`` does, and give the usual rates.

    Parameters
    ----------
    fit, newdata : any classifier, a binomial ``glm`` included, and test data (by default the fit's own rows); or else
        the true classes, and the predicted classes or probabilities.
    threshold : a row is called positive if its probability of being so is above this. By default each row gets its
        most probable class, the first of any that tie.
    positive : the class whose detection `sensitivity` measures; by default the second of two, as in ``glm``.

    Examples
    --------
    >>> confusion_table(lda("default ~ balance + student", data("Default")), threshold=0.2)
             truth
    predicted   No  Yes
          No  9432  138
          Yes  235  195
    <BLANKLINE>
    Error rate:  0.0373
    Sensitivity: 0.5856
    Specificity: 0.9757
    Positive class: Yes
    """
    return Confusion(_outcomes(fit, newdata, "confusion_table"), threshold, positive)


class Confusion(Printable):
    """Has `table`, `error_rate`, `accuracy` and `by_class`.

    Its `sensitivity`, `specificity` and `precision` are numbers if a class is `positive`, and else one for each class.
    """

    def __init__(self, seen: Outcomes, threshold: float | None, positive: Any) -> None:
        classes = list(seen.classes)
        has_positive = len(classes) == 2 or positive is not None or threshold is not None
        place = positive_place(seen.classes, positive) if has_positive else None
        self.positive = None if place is None else classes[place]
        scores = seen.predicted
        if threshold is not None:
            if not (isinstance(threshold, numbers.Real) and 0 <= threshold <= 1):
                raise ArgumentError(f"'threshold' must be a probability, not {threshold!r}")
            scores = scores.copy()
            scores[:, place] = np.where(scores[:, place] > threshold, np.inf, -np.inf)
        guesses, cases = scores.argmax(axis=1), 1.0 if seen.weights is None else seen.weights
        counts = np.array([np.bincount(guesses, cases * shares, len(classes)) for shares in seen.observed.T]).T
        whole = np.rint(counts)
        self.table = CrossTable(
            whole.astype(np.int64) if np.allclose(counts, whole, rtol=1e-12, atol=1e-9) else counts,
            index=pd.Index(classes, name="predicted"),
            columns=pd.Index(classes, name="truth"),
        )
        hits, true, called, total = counts.diagonal(), counts.sum(axis=0), counts.sum(axis=1), counts.sum()
        with np.errstate(invalid="ignore"):
            self.accuracy, self.error_rate = float(hits.sum() / total), float((total - hits.sum()) / total)
            rates = np.array([hits / true, (total - true - called + hits) / (total - true), hits / called])
        self.by_class = Table(mark_undefined(rates.T), classes, ["sensitivity", "specificity", "precision"])
        self.sensitivity, self.specificity, self.precision = (
            Vector(rate, index=classes) if place is None else float(rate[place]) for rate in mark_undefined(rates)
        )

    def as_data_frame(self) -> Table:
        """Return the counts."""
        return Table(self.table, copy=True)

    def tidy_columns(self) -> dict[str, Any]:
        return {"class": list(self.by_class.index), **{name: rate.to_numpy() for name, rate in self.by_class.items()}}

    def r_text(self, digits: int | None = None) -> str:
        shown = model_digits(digits)
        opening = f"{self.table.r_text(digits)}\n\nError rate:  {format_number(self.error_rate, shown)}\n"
        if self.positive is None:
            return f"{opening}\n{self.by_class.r_text(shown)}"
        return (
            f"{opening}Sensitivity: {format_number(self.sensitivity, shown)}\n"
            f"Specificity: {format_number(self.specificity, shown)}\nPositive class: {self.positive}"
        )


def _outcomes(first: Any, second: Any, tool: str) -> Outcomes:
    if isinstance(first, Fit):
        return class_outcomes(first, second, tool)
    observed, predicted = read_pair(first, getattr(second, "class_", second), tool)
    truth = as_categories(observed, limit=_MOST_CLASSES)
    if isinstance(predicted, Matrix) and predicted.values.shape[1] > 1:
        truth = truth.starting_with(predicted.names or ())
        if len(truth.levels) != predicted.values.shape[1]:
            raise DataError(f"the probabilities need a column for each of the classes {listing(truth.levels)}")
        return Outcomes(indicators(truth), predicted.values, None, truth.levels).complete()
    if not isinstance(predicted, Categories):
        chances = as_numbers(predicted, "predicted").ravel()
        if ((chances > 0) & (chances < 1)).any():
            if len(truth.levels) != 2 or ((chances < 0) | (chances > 1)).any():
                raise DataError("the predictions must be classes or, for two classes, the probabilities of the second")
            return Outcomes(indicators(truth), as_shares(chances), None, truth.levels).complete()
    guess = as_categories(predicted, limit=_MOST_CLASSES)
    if not set(guess.levels) & set(truth.levels):
        if {guess.levels, truth.levels} == {("0", "1"), ("FALSE", "TRUE")}:
            guess = Categories(guess.codes, truth.levels)
        elif len(truth.levels) > 1:
            raise DataError(f"the classes are {listing(truth.levels)}, but the predictions {listing(guess.levels)}")
    guess = guess.starting_with(truth.levels)
    classes, truth = guess.levels, truth.with_levels(guess.levels)
    # Rows with the same pair of classes are one row with a frequency.
    pairs = (truth.codes.astype(np.intp) * len(classes) + guess.codes)[
        complete_rows((truth.codes < 0) | (guess.codes < 0))
    ]
    cells = np.flatnonzero(counts := np.bincount(pairs))
    true, called = (indicators(Categories(codes, classes)) for codes in np.divmod(cells, len(classes)))
    return Outcomes(true, called, counts[cells].astype(float), classes)
