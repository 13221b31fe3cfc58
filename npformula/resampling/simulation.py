"""Squared bias, variance and test error, by simulation from a known function."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, FormulaError, positive_number, whole_number
from npformula.core.arrays import Floats, one_blas_thread
from npformula.core.least_squares import column_basis
from npformula.fits.fit import Fit
from npformula.formulas.builder import build_frame
from npformula.formulas.dataset import Dataset
from npformula.formulas.environment import Environment
from npformula.formulas.parser import parse_formula
from npformula.formulas.scope import Scope
from npformula.formulas.terms import read_terms
from npformula.graphics import canvas, legends, marks
from npformula.graphics.options import plot_function
from npformula.rbase.columns import label_of, read_numbers
from npformula.rbase.containers import Printable, Table
from npformula.rbase.random import stream
from npformula.resampling.jobs import run_tasks
from npformula.resampling.scoring import warn_of_unpredicted

_MOST_CELLS = 100_000_000


def bias_variance(
    truth: Callable[[Any], Any],
    models: Any,
    x: Any,
    *,
    sd: float = 1.0,
    R: int = 200,
    test: Any = None,
    n_jobs: int | None = None,
) -> BiasVariance:
    """Simulate ``y = truth(x) + rnorm(n, sd=sd)`` many times, and split each model's test error into its parts.

    R has no one function for this. Every model is fitted to the same simulated responses.

    Parameters
    ----------
    truth : the true function, which is given `x` or `test`.
    models : a list, or a dict that labels them. Each is a formula for ``y``, to fit by least squares, or a function
        that takes a frame with the column ``y`` and returns any fit.
    x : the predictors, which stay fixed: a vector, which becomes the column ``x``, or a frame.
    sd : the standard deviation of the noise.
    R : the number of simulated training sets.
    test : the points at which to measure, in the form of `x`; by default `x` itself.
    n_jobs : how many of joblib's workers to fit on; -1 for all.

    Examples
    --------
    >>> set_seed(1)
    >>> models = {degree: f"y ~ poly(x, {degree})" for degree in (1, 3, 9)}
    >>> bias_variance(np.sin, models, np.linspace(0, 6, 50), sd=0.5).best
    3
    """
    if not callable(truth):
        raise ArgumentError("'truth' must be a function of the predictors, as in bias_variance(np.sin, models, x)")
    if not isinstance(models, (Mapping, list, tuple)) or not models:
        raise ArgumentError("'models' must be a list or a dict of formulas, or of functions that return a fit")
    labelled = dict(models) if isinstance(models, Mapping) else {place + 1: each for place, each in enumerate(models)}
    sd, R = positive_number("sd", sd), whole_number("R", R, 2)
    train, means = _points(truth, x, "x")
    points, targets = (train, means) if test is None else _points(truth, test, "test")
    if R * (len(means) + len(targets)) > _MOST_CELLS:
        raise ArgumentError(f"'R' times the number of rows must be at most {_MOST_CELLS:,}")
    responses = means + sd * stream.normals(R * len(means)).reshape(R, -1)
    new = None if test is None else points
    parts = []
    for label, model in labelled.items():
        if isinstance(model, str):
            fitted, predicted = _by_least_squares(model, train, new, responses)
        elif callable(model):
            work = functools.partial(_by_refitting, model, train, new)
            pairs = run_tasks(work, lambda: responses, R, "replicate", n_jobs)
            fitted, predicted = (np.array(part) for part in zip(*pairs, strict=True))
        else:
            raise ArgumentError(f"model {label!r} must be a formula, or a function such as lambda d: loess('y ~ x', d)")
        squared_bias, variance = np.square(predicted.mean(axis=0) - targets), predicted.var(axis=0)
        parts.append((squared_bias, variance, float(np.square(responses - fitted).mean())))
    totals = np.sum([squared_bias for squared_bias, _, _ in parts], axis=0)
    warn_of_unpredicted(totals)
    known = ~np.isnan(totals)
    rows = [(bias[known].mean(), variance[known].mean(), sd**2, training) for bias, variance, training in parts]
    return BiasVariance(list(labelled), np.array(rows), R)


class BiasVariance(Printable):
    """Has `table`, in which ``test = bias2 + variance + noise``, and `best`, the label of the least test error."""

    def __init__(self, labels: list[Any], parts: Floats, R: int) -> None:
        self._labels, self.R = labels, R
        squared_bias, variance, noise, training = parts.T
        test = squared_bias + variance + noise
        self._columns = {
            "bias2": squared_bias,
            "variance": variance,
            "noise": noise,
            "test": test,
            "training": training,
        }
        self.best = labels[int(test.argmin())]

    @property
    def table(self) -> Table:
        return Table(self._columns, index=[label_of(label) for label in self._labels], copy=True)

    def as_data_frame(self) -> Table:
        """Return each model's errors."""
        return self.table

    def tidy_columns(self) -> dict[str, Any]:
        return {"model": list(self._labels), **{name: values.copy() for name, values in self._columns.items()}}

    @plot_function
    def plot(self, *, ax: Any = None) -> Any:
        """Draw the test error and its three parts, model by model."""
        ax, x = canvas.get_axes(ax), np.arange(len(self._labels))
        if all(isinstance(label, numbers.Real) for label in self._labels) and (np.diff(self._labels) > 0).all():
            x = np.array(self._labels)
            ax.locator_params(axis="x", integer=bool((x % 1 == 0).all()))
        else:
            canvas.set_levels(ax, list(map(label_of, self._labels)))
        for series, (name, label) in enumerate(
            {"test": "Test error", "bias2": "Squared bias", "variance": "Variance"}.items()
        ):
            marks.line(ax, x, self._columns[name], series=series, label=label, marker="o", markersize=3.5)
        marks.reference_line(ax, h=self._columns["noise"][0], label="Noise")
        canvas.set_titles(ax, "Model", "Mean squared error")
        legends.legend(ax)
        return ax

    def r_text(self, digits: int | None = None) -> str:
        return f"Mean squared errors over {self.R} simulated training sets\n\n{self.table.r_text(digits)}"


def _points(truth: Callable[[Any], Any], given: Any, name: str) -> tuple[pd.DataFrame, Floats]:
    """Return the predictors as a frame, and the true function there."""
    is_vector = isinstance(given, (np.ndarray, list, tuple, range, pd.Series))
    frame = Dataset.read({"x": read_numbers(given, name).copy()} if is_vector else given, name).to_pandas()
    if "y" in frame or frame.empty or frame.isna().any(axis=None):
        raise DataError(f"'{name}' must have rows, no missing values, and no column 'y', which is to be simulated")
    means = read_numbers(truth(frame["x"].to_numpy(copy=True) if is_vector else frame.copy()), "truth")
    if means.shape not in ((1,), (len(frame),)) or not np.isfinite(means).all():
        raise DataError(f"'truth' must give a finite number for each of the {len(frame)} rows of '{name}'")
    return frame, np.broadcast_to(means, len(frame))


def _by_least_squares(formula: str, train: pd.DataFrame, new: Any, responses: Floats) -> tuple[Floats, Floats]:
    """Fit one design to all the responses at once."""
    tree, dataset = parse_formula(formula), Dataset.read(train.assign(y=responses[0]))
    environment = Environment(dataset, *Scope().capture([tree], dataset))
    frame = build_frame(read_terms(tree, lambda: dataset.names), environment, na_action="fail")
    if frame.response_label != "y" or frame.offset is not None:
        raise FormulaError(f"a formula in 'models' must have the response y and no offset, unlike '{formula}'")
    basis = column_basis(frame.design.x)
    white = basis.whiten(frame.design.x)
    with one_blas_thread(responses.size):
        effects = responses @ white
        return effects @ white.T, effects @ basis.whiten(frame.at(new).design.x).T


def _by_refitting(
    model: Callable[[pd.DataFrame], Any], train: pd.DataFrame, new: Any, responses: Iterable[Floats]
) -> Iterator[tuple[Floats, Floats]]:
    for y in responses:
        fit = model(train.assign(y=y))
        if not (isinstance(fit, Fit) and np.array_equal(fit.observed(), y)):
            raise ArgumentError("a function in 'models' must return a fit of y to all the rows of its frame")
        fitted = fit.response_at(fit.frame)
        yield fitted, fitted if new is None else fit.response_at(fit.frame.at(new))
