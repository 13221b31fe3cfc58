"""Cross-validation of one fit or several, with errors by fold and out-of-fold predictions."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError
from npformula.core.arrays import Floats, Integers
from npformula.fits.fit import Fit
from npformula.formulas.scope import Scope
from npformula.graphics import canvas, marks
from npformula.graphics.options import plot_function
from npformula.rbase.containers import Printable, Table, Vector
from npformula.rbase.datasets import row_names
from npformula.resampling.costs import Cost
from npformula.resampling.folds import check_levels_are_shared, numbered_folds
from npformula.resampling.jobs import run_tasks
from npformula.resampling.outcomes import as_shares, checked_fit, has_gap, is_binary
from npformula.resampling.refits import closed_form_leave_one_out, folds_at_once, refitted_responses
from npformula.resampling.scoring import FoldErrors, Scorer, warn_of_unpredicted
from npformula.resampling.splits import Splits

_Task = tuple[int, int, int, Integers]  # the fit, the repeat, the fold's number and its rows


def cross_validate(
    *fits: Any,
    K: int | str | None = None,
    holdout: float | None = None,
    folds: Any = None,
    strata: Any = None,
    groups: Any = None,
    repeats: int = 1,
    cost: Any = None,
    n_jobs: int | None = None,
) -> Validation:
    """Estimate the test error of one fit, or of several on the same folds. It adds what R's ``cv.glm`` lacks.

    Parameters
    ----------
    fits : fits to the same rows and response, one after another, or in a list, or in a dict that names them.
    K : the number of folds, by default 10; or ``"loo"`` to leave out one row, or one group, at a time.
    holdout : instead of folds, the share of the rows to hold out as one validation set.
    folds : instead of random folds, each row's own.
    strata : each fold gets its share of each stratum. Like `folds` and `groups`, it is a vector or a column's name.
    groups : the rows of a group are held out together.
    repeats : how many times to draw the folds.
    cost, n_jobs : as in `cv_glm`.

    Examples
    --------
    >>> Auto = data("Auto")
    >>> line, curve = lm("mpg ~ horsepower", Auto), lm("mpg ~ poly(horsepower, 2)", Auto)
    >>> cross_validate(line, curve, K="loo")
    Leave-one-out cross-validation: mean squared error
    <BLANKLINE>
             error       se
    line  24.23151 1.860920
    curve 19.24821 1.769947
    """
    named = _named(fits)
    models = list(named.values())
    _check_comparable(named)
    costs = Cost.read(cost, next((fit for fit in models if fit.classes is not None), models[0]))
    splits = Splits.draw(models[0], K=K, holdout=holdout, folds=folds, strata=strata, groups=groups, repeats=repeats)
    return Validation(named, splits, costs, out_of_fold(models, splits, n_jobs))


def out_of_fold(fits: Sequence[Fit], splits: Splits, n_jobs: int | None) -> list[Floats]:
    """Return for each fit its (repeats, rows, ...) held-out predictions, NaN for a row that was not held out."""
    predictions = [np.full((len(splits.folds), *fit.observed().shape), np.nan) for fit in fits]
    tasks: list[_Task] = []
    starts: list[int] = []
    for place, fit in enumerate(fits):
        first = len(tasks)
        for repeat, folds in enumerate(splits.folds):
            check_levels_are_shared(fit, folds)
            if folds.max() + 1 == len(folds) and (left_out := closed_form_leave_one_out(fit)) is not None:
                predictions[place][repeat] = left_out
            else:
                tasks += [(place, repeat, *fold) for fold in numbered_folds(folds)]
        starts += range(first, len(tasks), folds_at_once(fit))
    results = run_tasks(functools.partial(_held_out, fits), lambda: tasks, len(tasks), "fold", n_jobs, starts)
    for (place, repeat, _, rows), values in zip(tasks, results, strict=True):
        predictions[place][repeat, rows] = values
    return predictions


def _held_out(fits: Sequence[Fit], tasks: Iterable[_Task]) -> Iterator[Floats]:
    for place, run in itertools.groupby(tasks, key=lambda task: task[0]):
        for _, values in refitted_responses(fits[place], (task[2:] for task in run), held_out_only=True):
            yield values


def repeated_errors(scorer: Scorer, predictions: Floats, splits: Splits) -> FoldErrors:
    """Average over the repeats. They reuse the same rows, so they do not shrink the standard error."""
    each = [scorer.by_fold(values, folds) for values, folds in zip(predictions, splits.folds, strict=True)]
    spread = float(np.sqrt(np.mean([one.standard_error**2 for one in each])))
    return FoldErrors(np.concatenate([one.errors for one in each]), float(np.mean([one.mean for one in each])), spread)


def unpredicted(predictions: Floats) -> Any:
    """Mark the (repeats, rows) that have no prediction."""
    return np.array([has_gap(values) for values in predictions])


class Validation(Printable):
    """Has `error`, its standard error `se`, `fold_errors`, each row's `folds`, and the out-of-fold `predictions`.

    For several fits, each of these but `folds` has an entry for each fit, and `best` names the one of least error.
    """

    def __init__(self, fits: dict[str, Fit], splits: Splits, cost: Cost, predictions: list[Floats]) -> None:
        self._fits, self._splits, self._cost, self._predictions = fits, splits, cost, predictions
        gaps = np.logical_or.reduce([unpredicted(values) for values in predictions])
        warn_of_unpredicted(np.where(gaps, np.nan, 0.0)[np.array(splits.folds) >= 0])
        scored = []
        for fit, values in zip(fits.values(), predictions, strict=True):
            shared = values.copy()
            shared[gaps] = np.nan
            scored.append(repeated_errors(Scorer.of(fit, cost), shared, splits))
        self._by_fold = np.array([one.errors for one in scored]).T
        self._table = Table([[one.mean, one.standard_error] for one in scored], list(fits), ["error", "se"])
        self.best = list(fits)[int(np.argmin(np.nan_to_num(self._table["error"].to_numpy(), nan=np.inf)))]
        self.error, self.se = (
            float(column.iloc[0]) if len(fits) == 1 else column.copy() for _, column in self._table.items()
        )

    @property
    def fold_errors(self) -> Vector | Table:
        repeats = len(self._splits.folds)
        labels = row_names(len(self._by_fold) // repeats)
        if repeats > 1:
            labels = pd.MultiIndex.from_product([row_names(repeats), labels], names=["repeat", "fold"])
        errors = Table(self._by_fold, index=labels, columns=list(self._fits), copy=True)
        return errors.iloc[:, 0] if len(self._fits) == 1 else errors

    @property
    def folds(self) -> Vector | Table:
        """Each row's fold, from 1, with a column for each repeat; 0 marks the training rows of a validation set."""
        index = next(iter(self._fits.values())).frame.rows.index
        folds = Table(np.array(self._splits.folds).T + 1, index=index, columns=row_names(len(self._splits.folds)))
        return folds.iloc[:, 0] if folds.shape[1] == 1 else folds

    @property
    def predictions(self) -> Any:
        """The expected responses or class probabilities, averaged over the repeats in which a row was held out."""
        labelled = {}
        for (name, fit), values in zip(self._fits.items(), self._predictions, strict=True):
            with np.errstate(invalid="ignore"):
                means = np.nansum(values, axis=0) / (~np.isnan(values)).sum(axis=0)
            columns = fit.classes or list(row_names(means.shape[-1]) if means.ndim > 1 else ())
            labelled[name] = fit.frame.rows.table(means, columns) if columns else fit.frame.rows.vector(means)
        return labelled if len(labelled) > 1 else labelled.popitem()[1]

    def as_data_frame(self) -> Table:
        """Return each fit's error and its standard error."""
        return self._table.copy()

    def tidy_columns(self) -> dict[str, Any]:
        error, se = self._table.to_numpy(copy=True).T
        return {"model": list(self._fits), "error": error, "std.error": se}

    @plot_function
    def plot(self, *, ax: Any = None) -> Any:
        """Draw each fit's error, with a bar of one standard error either side."""
        ax, (error, se) = canvas.get_axes(ax), self._table.to_numpy().T
        marks.error_bars(ax, np.arange(len(error)), error, error - se, error + se, joined=False)
        canvas.set_levels(ax, list(self._fits))
        canvas.set_titles(ax, "Model", self._cost.title, self._splits.title)
        return ax

    def r_text(self, digits: int | None = None) -> str:
        return f"{self._splits.title}: {self._cost.title.lower()}\n\n{self._table.r_text(digits)}"


def _named(given: Sequence[Any]) -> dict[str, Fit]:
    """Name the fits as the caller does; failing that, by their formulas, their kinds or their places."""
    only = given[0] if len(given) == 1 else given
    if isinstance(only, Mapping):
        names, fits = list(map(str, only)), list(only.values())
    else:
        names, fits = [], list(only) if isinstance(only, (list, tuple)) else [only]
    if not fits:
        raise ArgumentError("cross_validate needs a fitted model")
    fits, scope = [checked_fit(fit, "cross_validate") for fit in fits], Scope()
    choices = [
        names,
        [scope.name_of(fit) or "" for fit in fits],
        [fit.call.formula.text for fit in fits],
        [fit.kind for fit in fits],
        list(row_names(len(fits))),
    ]
    return dict(zip(next(each for each in choices if len(set(each) - {""}) == len(fits)), fits, strict=True))


def _check_comparable(fits: dict[str, Fit]) -> None:
    def response(fit: Fit) -> Floats:
        return as_shares(fit.observed()) if is_binary(fit) else fit.observed()

    (first_name, first), *others = fits.items()
    for name, fit in others:
        if not fit.frame.rows.index.equals(first.frame.rows.index):
            raise DataError(
                f"'{first_name}' and '{name}' use different rows ({first.nobs()} and {fit.nobs()}), "
                "so they cannot share folds; drop the incomplete rows first"
            )
        if not np.array_equal(response(fit), response(first)):
            raise DataError(f"'{first_name}' and '{name}' have different responses, so their errors cannot be compared")
