"""Training and test error along a grid of tuning values."""

from __future__ import annotations

import itertools
import numbers
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, FitError, NpformulaError, listing, suggestion, warn
from npformula.core.arrays import Floats
from npformula.fits.call import Call
from npformula.fits.fit import Fit
from npformula.formulas.dataset import has_length
from npformula.formulas.parser import parse_formula
from npformula.formulas.syntax import Apply, Chain, Constant, Group, Node, Unary
from npformula.graphics import canvas, legends, marks
from npformula.graphics.options import plot_function
from npformula.printing.numbers import format_general
from npformula.rbase.columns import label_of
from npformula.rbase.containers import Printable, Table
from npformula.rbase.datasets import row_names
from npformula.resampling.costs import Cost
from npformula.resampling.jobs import run_tasks
from npformula.resampling.outcomes import checked_fit, fit_outcomes, has_gap
from npformula.resampling.scoring import FoldErrors, Scorer, warn_of_unpredicted
from npformula.resampling.splits import Splits
from npformula.resampling.validation import out_of_fold, repeated_errors, unpredicted

_SECOND_ARGUMENTS = {"poly": "degree", "ns": "df", "bs": "df", "s": "df", "cut": "breaks"}


def tune(
    fit: Fit,
    /,
    *,
    K: int | str | None = None,
    holdout: float | None = None,
    folds: Any = None,
    strata: Any = None,
    groups: Any = None,
    repeats: int = 1,
    newdata: Any = None,
    cost: Any = None,
    n_jobs: int | None = None,
    **grid: Any,
) -> TuningCurve:
    """Refit with each of several values, and find the training and the test error of each, on the same folds.

    In R this is a loop around ``cv.glm``.

    Parameters
    ----------
    grid : a list of values under the name of an option of the model (``span=``, ``k=``, ``bandwidth=``), a variable
        of yours in the formula, or an argument of a term (``degree=`` for ``poly(x, 2)``, ``df=`` for ``ns(x, 4)``).
        Several lists give every combination.
    K, holdout, folds, strata, groups, repeats, cost, n_jobs : as in `cross_validate`.
    newdata : test data to use instead of folds.

    Examples
    --------
    >>> tune(lm("mpg ~ poly(horsepower, 1)", data("Auto")), degree=[1, 2, 7], K="loo")
    Leave-one-out cross-validation: mean squared error
    <BLANKLINE>
      degree training     test       se
    1      1 23.94366 24.23151 1.860920
    2      2 18.98477 19.24821 1.769947
    3      7 18.07817 18.83305 1.803243
    <BLANKLINE>
    Least test error: degree = 7
    Simplest within one standard error: degree = 2
    """
    costs, settings = Cost.read(cost, checked_fit(fit, "tune")), _settings(grid)
    calls = [_with_setting(fit.call, setting) for setting in settings]
    fits = run_tasks(_fitted, lambda: zip(calls, settings, strict=True), len(calls), "fit", n_jobs)
    scorers = [Scorer.of(each, costs) for each in fits]
    if not all(np.array_equal(scorer.observed, scorers[0].observed) for scorer in scorers):
        raise ArgumentError(f"{listing(grid)} changes the rows or the response, so the errors could not be compared")
    training = [scorer.overall(each.response_at(each.frame)) for scorer, each in zip(scorers, fits, strict=True)]
    if newdata is None:
        splits = Splits.draw(fits[0], K=K, holdout=holdout, folds=folds, strata=strata, groups=groups, repeats=repeats)
        scorer, predictions = scorers[0], out_of_fold(fits, splits, n_jobs)
    elif repeats != 1 or any(option is not None for option in (K, holdout, folds, strata, groups)):
        raise ArgumentError("with 'newdata' as the test set there are no folds to choose")
    else:
        seen = [fit_outcomes(each, newdata) for each in fits]
        if has_gap(seen[0].observed).all():
            raise ArgumentError("'newdata' has no responses to test against")
        splits = Splits([-has_gap(seen[0].observed).astype(np.intp)], "Test data")
        scorer = Scorer(seen[0].observed, None if fit.classes is None else seen[0].weights, costs)
        predictions = [each.predicted[None] for each in seen]
    errors = _comparable_errors(scorer, predictions, splits, settings)
    return TuningCurve(settings, fits, np.array(training), errors, splits.title, costs.title)


class TuningCurve(Printable):
    """Has `table`; the `best` value and its `fit`; and `one_se` and `fit_one_se`, by the one-standard-error rule.

    For several tuning parameters, `best` and `one_se` are dicts.
    """

    def __init__(
        self,
        settings: list[dict[str, Any]],
        fits: list[Fit],
        training: Floats,
        errors: list[FoldErrors],
        title: str,
        cost: str,
    ) -> None:
        self._settings, self._title, self._cost = settings, title, cost
        test, se = np.array([[one.mean, one.standard_error] for one in errors]).T
        self._grid = {name: [_shown(setting[name]) for setting in settings] for name in settings[0]}
        self._errors = {"training": training, "test": test, "se": se}
        if np.isnan(test).all():
            raise FitError("none of the values gives a test error")
        simplest_first = np.argsort(-self._stiffness(training), kind="stable")
        least = np.nanmin(test)
        self._best = int(simplest_first[np.argmax(test[simplest_first] <= least + 1e-12 * abs(least))])
        self._ceiling = test[self._best] + np.nan_to_num(se[self._best])
        self._one_se = int(simplest_first[np.argmax(test[simplest_first] <= self._ceiling)])
        self.fit, self.fit_one_se = fits[self._best], fits[self._one_se]
        self.best, self.one_se = (
            dict(settings[place]) if len(self._grid) > 1 else next(iter(settings[place].values()))
            for place in (self._best, self._one_se)
        )

    @property
    def table(self) -> Table:
        return Table(self._grid | self._errors, index=row_names(len(self._settings)), copy=True)

    def as_data_frame(self) -> Table:
        """Return each value with its errors."""
        return self.table

    def tidy_columns(self) -> dict[str, Any]:
        return {"std.error" if name == "se" else name: column.to_numpy() for name, column in self.table.items()}

    @plot_function
    def plot(self, *, ax: Any = None) -> Any:
        """Draw the test error, with bars of one standard error, against the first tuning parameter."""
        ax, (name, *others) = canvas.get_axes(ax), self._grid
        training, test, se = self._errors.values()
        if self._is_numeric(name):
            x = np.array(self._grid[name], dtype=float)
            if x.min() > 0 and x.max() > 30 * x.min() and np.median(x) < x.max() / 4:
                ax.set_xscale("log")
                ax.xaxis.set_major_formatter(lambda value, _: format_general(value, 6))
            elif (x % 1 == 0).all():
                ax.locator_params(axis="x", integer=True)
        else:
            x, levels = pd.factorize(pd.Series(self._grid[name]))
            canvas.set_levels(ax, levels)
        curves = np.array([_described({other: each[other] for other in others}) for each in self._settings])
        order = np.argsort(x, kind="stable")
        for series, curve in enumerate(dict.fromkeys(curves)):
            on = order[curves[order] == curve]
            marks.error_bars(
                ax, x[on], test[on], (test - se)[on], (test + se)[on], series=series, label=curve or "Test"
            )
        if not others:
            marks.line(ax, x[order], training[order], series=1, label="Training")
        marks.reference_line(ax, v=x[self._best], label="Least error")
        if self._one_se != self._best:
            marks.reference_line(ax, v=x[self._one_se], label="One standard error", linestyle=":")
        canvas.set_titles(ax, name, self._cost, self._title)
        legends.legend(ax)
        return ax

    def r_text(self, digits: int | None = None) -> str:
        return (
            f"{self._title}: {self._cost.lower()}\n\n{self.table.r_text(digits)}\n\n"
            f"Least test error: {_described(self._settings[self._best])}\n"
            f"Simplest within one standard error: {_described(self._settings[self._one_se])}"
        )

    def _is_numeric(self, name: str) -> bool:
        return all(isinstance(value, numbers.Real) for value in self._grid[name])

    def _stiffness(self, training: Floats) -> Floats:
        """Score how simple each model is: by its training error or, along one number, by the way that error trends."""
        name, *others = self._grid
        training = np.nan_to_num(training)
        if others or not self._is_numeric(name):
            return training
        ranks = np.argsort(np.argsort(self._grid[name])) - (len(training) - 1) / 2
        return np.asarray(ranks * (1.0 if ranks @ training >= 0 else -1.0))


def _settings(grid: dict[str, Any]) -> list[dict[str, Any]]:
    if not grid:
        raise ArgumentError("tune needs values to try, as in tune(fit, span=[0.3, 0.5, 0.7])")
    for name, values in grid.items():
        if not has_length(values) or not len(values):
            raise ArgumentError(f"'{name}' must be a list of values to try, not {values!r}")
    lists = [values.tolist() if hasattr(values, "tolist") else list(values) for values in grid.values()]
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*lists)]


def _with_setting(call: Call, setting: dict[str, Any]) -> Call:
    for name, value in setting.items():
        variables = [known for known in call.environment.variables if not call.environment.varies_by_row(known)]
        if name in variables:
            call = call.with_variables(**{name: value})
        elif name in call.function.order and name != "data":
            call = call.updated(**{name: value})
        elif name == "formula":
            call = call.updated(value)
        elif isinstance(value, numbers.Real) and any(_slot(node, name) is not None for node in call.formula.walk()):
            call = replace(call, formula=parse_formula(_with_argument(call.formula, name, float(value)).text))
        else:
            known = [*variables, *(option for option in call.function.order if option != "data")]
            hint = suggestion(name, known) or f"; it has {', '.join(known)}"
            raise ArgumentError(f"the {call.function.__name__} fit has no option or formula variable '{name}'{hint}")
    return call


def _slot(node: Node, name: str) -> int | None:
    """Return the place of the argument `name`, if the node is a call that has it."""
    if not isinstance(node, Apply):
        return None
    if name in node.keywords:
        return node.keywords.index(name)
    is_second = _SECOND_ARGUMENTS.get(node.function) == name and node.keywords[1:2] == (None,)
    return 1 if is_second and isinstance(node.arguments[1], Constant) else None


def _with_argument(node: Node, name: str, value: float) -> Node:
    parts = [_with_argument(child, name, value) for child in node.children()]
    if isinstance(node, Apply):
        if (place := _slot(node, name)) is not None:
            parts[place] = Constant(value)
        return replace(node, arguments=tuple(parts))
    if isinstance(node, Chain):
        return replace(node, operands=tuple(parts))
    if isinstance(node, Unary):
        return replace(node, operand=parts[0])
    return Group(parts[0]) if isinstance(node, Group) else node


def _fitted(tasks: Any) -> Any:
    for call, setting in tasks:
        try:
            yield call.run()
        except NpformulaError as error:
            kind = FitError if isinstance(error, FitError) else ArgumentError
            raise kind(f"with {_described(setting)}, {error}") from error


def _comparable_errors(
    scorer: Scorer, predictions: list[Floats], splits: Splits, settings: list[dict[str, Any]]
) -> list[FoldErrors]:
    """Score all on the rows that some value can predict. A value that misses one of those gets no error."""
    held_out = np.array(splits.folds) >= 0
    gaps = [unpredicted(values)[held_out] for values in predictions]
    shared = np.logical_and.reduce(gaps)
    warn_of_unpredicted(np.where(shared, np.nan, 0.0))
    short = [(own > shared).any() for own in gaps]
    if any(short):
        names = listing(map(_described, itertools.compress(settings, short)))
        warn(f"there is no test error for {names}, with which some held-out rows cannot be predicted")
    nothing = FoldErrors(np.empty(0), np.nan, np.nan)
    pairs = zip(short, predictions, strict=True)
    return [nothing if misses else repeated_errors(scorer, values, splits) for misses, values in pairs]


def _shown(value: Any) -> Any:
    if has_length(value):
        return ", ".join(map(label_of, value))
    return value if isinstance(value, (str, numbers.Real)) else getattr(value, "__name__", str(value))


def _described(setting: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {label_of(_shown(value))}" for name, value in setting.items())
