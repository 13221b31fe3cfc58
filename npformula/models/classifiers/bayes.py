"""The naive Bayes classifier."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import DataError, FormulaError, choose, listing, not_negative, warn
from npformula.core.arrays import Floats, Integers, map_threads, rows_by_code
from npformula.core.votes import posteriors
from npformula.fits.call import Call, model_function
from npformula.formulas.builder import build_frame
from npformula.formulas.dataset import Dataset
from npformula.formulas.frame import ModelFrame
from npformula.formulas.registry import Reliance, vector
from npformula.models.classifiers.arrays import fit_to_arrays, with_array_form
from npformula.models.classifiers.base import Classifier
from npformula.printing.layout import layout_matrix
from npformula.printing.numbers import format_numbers
from npformula.rbase.containers import Table
from npformula.rbase.show import r_text
from npformula.rbase.tables import Counts, CrossTable
from npformula.rbase.values import Categories, Value

_THRESHOLD = 0.001
_THREADED_ROWS = 50_000
_LEAST_SPARE = 1e-6  # of a class's sum of squares, below which taking a row out of it loses digits


def _on_arrays(function: Any, /, x: Any, y: Any, laplace: float | None = None) -> Any:
    return fit_to_arrays(function, x, y, laplace=laplace)


@with_array_form(_on_arrays)
@model_function("naiveBayes")
def naive_bayes(call: Call, *, laplace: float = 0, subset: Any = None, na_action: str = "pass") -> NaiveBayes:
    """Fit a naive Bayes classifier, as e1071's ``naiveBayes`` does; ``naive_bayes(x, y)`` takes a frame and classes.

    Within a class the predictors are taken as independent: normal if numeric, and otherwise multinomial.

    Parameters
    ----------
    formula, data, subset : as in `lm`, but without interactions.
    laplace : a count to add to each level of each factor in each class.
    na_action : ``"pass"`` uses whichever predictors a row has; the others are as in `lm`.

    Examples
    --------
    >>> naive_bayes("Species ~ .", data("iris")).tables["Petal.Width"]
                Petal.Width
    Y             [,1]      [,2]
      setosa     0.246 0.1053856
      versicolor 1.326 0.1977527
      virginica  2.026 0.2746501
    """
    passes = na_action in ("pass", "na.pass", "na_pass")
    frame = build_frame(
        call.terms,
        call.environment,
        subset=subset,
        na_action="omit" if passes else na_action,
        drop_levels=False,
        keep_missing=passes,
    )
    return NaiveBayes(call, frame, not_negative("laplace", laplace))


class MomentTable(CrossTable):
    """A numeric predictor's mean and standard deviation in each class."""

    def r_text(self, digits: int | None = None) -> str:
        columns = [format_numbers(column, digits) for column in self.to_numpy().T]
        return layout_matrix(columns, list(self.index), None, titles=(self.index.name, self.columns.name))


@dataclass(frozen=True, repr=False, eq=False)
class _Normal:
    means: Floats
    deviations: Floats
    columns = ("mean", "sd")

    @classmethod
    def fit(cls, x: Floats, members: list[Integers]) -> _Normal:
        means, deviations = np.full((2, len(members)), np.nan)
        for code, rows in enumerate(members):
            gaps = x.take(rows)
            if math.isnan(gaps.sum()):
                gaps = gaps[~np.isnan(gaps)]
            if len(gaps):
                # Measured from one of the class's own values, a constant is exactly zero.
                origin = gaps[0]
                gaps -= origin
                gaps -= (shift := gaps.sum() / len(gaps))
                means[code], deviations[code] = (
                    origin + shift,
                    np.sqrt(np.square(gaps, out=gaps).sum() / (len(gaps) - 1)),
                )
        return cls(means, deviations)

    @property
    def values(self) -> Floats:
        return np.column_stack([self.means, self.deviations])

    def log_likelihood(self, threshold: float, eps: float) -> Callable[[Floats], Floats]:
        flat = self.deviations <= eps
        deviations = np.where(flat, threshold, self.deviations)[:, None]
        scales, peaks = 1 / (deviations * math.sqrt(2)), -np.log(deviations * math.sqrt(2 * math.pi))
        # A density that merely underflows is no empty cell, so only one with a stand-in deviation is replaced.
        floored = np.flatnonzero(flat | (eps > 0)).tolist()

        def at(x: Floats) -> Floats:
            logs = x - self.means[:, None]
            logs *= scales
            np.subtract(peaks, np.square(logs, out=logs), out=logs)
            for code in floored:
                logs[code, np.exp(logs[code]) <= eps] = np.log(threshold)
            if (missing := np.isnan(x)).any():
                logs[:, missing] = 0.0
            return logs

        return at

    def deletion_changes(self, x: Floats, codes: Integers) -> Floats:
        """Return how each row's log likelihood in its own class changes if it is left out; NaN if that is unknown."""
        known, deviations = ~np.isnan(x), self.deviations[codes]
        others = np.bincount(codes, known)[codes] - 1
        squares, stretch = np.square((x - self.means[codes]) / deviations), 1 + 1 / others
        spare = 1 - stretch * squares / others
        ratios = np.where(spare > _LEAST_SPARE, spare * others / (others - 1), np.nan)
        changes = np.where(deviations > 0, (squares * (1 - stretch**2 / ratios) - np.log(ratios)) / 2, 0.0)
        return np.where(known, np.where(others > 1, changes, np.nan), 0.0)


@dataclass(frozen=True, repr=False, eq=False)
class _Multinomial:
    counts: Floats  # (classes, levels)
    columns: tuple[str, ...]

    @classmethod
    def fit(cls, x: Categories, codes: Integers, classes: int, laplace: float) -> _Multinomial:
        width = len(x.levels) + 1
        counts = np.bincount(codes * width + x.codes + 1, minlength=classes * width).reshape(classes, -1)[:, 1:]
        return cls(counts.astype(float) + laplace, x.levels)

    @property
    @np.errstate(invalid="ignore")
    def values(self) -> Floats:
        return self.counts / self.counts.sum(axis=1, keepdims=True)

    def log_likelihood(self, threshold: float, eps: float) -> Callable[[Integers], Floats]:
        logs = np.log(np.where(self.values <= eps, threshold, self.values))
        return functools.partial(np.column_stack([logs, np.zeros(len(logs))]).take, axis=1)

    def deletion_changes(self, x: Integers, codes: Integers) -> Floats:
        shares = (self.counts - 1) / (self.counts.sum(axis=1, keepdims=True) - 1)
        return np.where(x < 0, 0.0, np.log(np.where(shares <= 0, _THRESHOLD, shares) / self.values)[codes, x])


class NaiveBayes(Classifier):
    """What `naive_bayes` returns. Has `apriori`, the classes' counts, and `tables`, one for each predictor."""

    def __init__(self, call: Call, frame: ModelFrame, laplace: float) -> None:
        super().__init__(call, frame)
        self.require_two_classes()
        if joint := [":".join(names) for names in frame.terms.term_variables if len(names) > 1]:
            raise FormulaError(f"naive_bayes takes the predictors as independent, so cannot use {listing(joint)}")
        members = rows_by_code(self.codes)

        def margin(name: str) -> _Normal | _Multinomial:
            if isinstance(x := frame.variables[name], Categories):
                return _Multinomial.fit(x, self.codes, len(members), laplace)
            return _Normal.fit(vector(x, name), members)

        names = list(frame.variables)
        with np.errstate(all="ignore"):
            margins = map_threads(margin, names, threaded=len(self.codes) > _THREADED_ROWS)
            self._margins = dict(zip(names, margins, strict=True))
        self._heading = call.names.get("grouping", "Y")

    @property
    def levels(self) -> list[str]:
        return self.lev

    @property
    def apriori(self) -> Counts:
        return Counts(self._counts, index=pd.Index(self.classes, name=self._heading), copy=True)

    @property
    def tables(self) -> dict[str, Table]:
        rows = pd.Index(self.classes, name=self._heading)
        return {
            name.strip("`"): (MomentTable if isinstance(margin, _Normal) else CrossTable)(
                margin.values, index=rows, columns=pd.Index(margin.columns, name=name.strip("`")), copy=True
            )
            for name, margin in self._margins.items()
        }

    def frame_at(self, newdata: Any) -> ModelFrame:
        """As in R, new data may lack some of the predictors, which then count as missing."""
        if newdata is None or self.is_from_arrays:
            return super().frame_at(newdata)
        given, terms = Dataset.read(newdata, "newdata"), self.frame.terms
        needed = {name for label in terms.predictors for name in terms.variables[label].names}
        needed &= set(self.call.environment.data.names)
        absent = sorted(needed - set(given.names))
        if not absent or len(absent) == len(needed):
            return self.frame.at(given)
        warn(f"newdata has no {listing(absent)}, so the prediction rests on the other predictors")
        return self.frame.at(given.to_pandas().assign(**dict.fromkeys(absent, np.nan)))

    def response_at(self, frame: ModelFrame) -> Floats:
        return self._posterior(frame, _THRESHOLD, 0.0).T

    def leave_one_out(self) -> Floats | None:
        if self.frame.reliance > Reliance.NONE or self._counts.min() < 2:
            return None
        changes = np.log1p(-1 / self._counts)[self.codes]
        with np.errstate(all="ignore"):
            for name, margin in self._margins.items():
                changes += margin.deletion_changes(_plain(self.frame.variables[name], name), self.codes)
        return None if np.isnan(changes).any() else self._posterior(self.frame, _THRESHOLD, 0.0, changes).T

    def predict(
        self, newdata: Any = None, *, type: str = "class", threshold: float = _THRESHOLD, eps: float = 0
    ) -> Any:
        """Return each row's most probable class or, with ``type="raw"``, every class's probability.

        A missing predictor is passed over. A probability or standard deviation of at most `eps` becomes `threshold`.
        """
        frame, type = self.frame_at(newdata), choose("type", type, ["class", "raw", "probs"])
        posterior = self._posterior(frame, not_negative("threshold", threshold), not_negative("eps", eps))
        if type != "class":
            return self.labelled(frame, posterior.T)
        return self.labelled_classes(frame, np.where(np.isnan(posterior[0]), -1, posterior.argmax(axis=0)))

    def tidy_columns(self) -> dict[str, Any]:
        cells = [
            (name, level, column, value)
            for name, margin in self._margins.items()
            for level, values in zip(self.classes, margin.values, strict=True)
            for column, value in zip(margin.columns, values, strict=True)
        ]
        return dict(zip(("term", "class", "parameter", "estimate"), map(list, zip(*cells, strict=True)), strict=True))

    def r_text(self, digits: int | None = None) -> str:
        call = str(self.call)
        if self.is_from_arrays:
            call = f"naiveBayes.default(x = {self.call.names['x']}, y = {self._heading})"
        tables = "\n\n".join(table.r_text(digits) for table in self.tables.values())
        return (
            f"\nNaive Bayes Classifier for Discrete Predictors\n\nCall:\n{call}\n\nA-priori probabilities:\n"
            f"{r_text(self.apriori / len(self.codes), digits)}\n\nConditional probabilities:\n{tables}\n"
        )

    def _posterior(self, frame: ModelFrame, threshold: float, eps: float, own: Floats | None = None) -> Floats:
        """Return the (classes, rows) probabilities, with `own` added to each training row's log score in its class."""
        log_counts, parts = np.log(self._counts)[:, None], list[tuple[Any, Any]]()
        for name, margin in self._margins.items():
            if (unknown := np.isnan(margin.values).any(axis=1)).any():
                level = self.classes[unknown.argmax()]
                raise DataError(f"class '{level}' has too few values of '{name}' to estimate their distribution")
            with np.errstate(all="ignore"):
                parts.append((margin.log_likelihood(threshold, eps), _plain(frame.variables[name], name)))

        def log_scores(rows: slice) -> Floats:
            scores = log_counts.repeat(rows.stop - rows.start, axis=1)
            for log_likelihood, x in parts:
                scores += log_likelihood(x[rows])
            if own is not None:
                scores[self.codes[rows], np.arange(scores.shape[1])] += own[rows]
            return scores

        return posteriors(log_scores, len(log_counts), frame.rows.count, 1)


def _plain(value: Value, name: str) -> Any:
    return value.codes if isinstance(value, Categories) else vector(value, name)
