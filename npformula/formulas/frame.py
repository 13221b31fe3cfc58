"""The model frame: a formula's variables on the rows that a fit uses, or on new data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from formulaic import ModelSpec

from npformula.conditions import DataError, FormulaError, holding_warnings, listing
from npformula.core.arrays import Booleans, Floats, Integers
from npformula.formulas.dataset import Dataset
from npformula.formulas.design import Design
from npformula.formulas.environment import Environment, NewEnvironment
from npformula.formulas.evaluator import Evaluator
from npformula.formulas.materializer import FactorCoding, fill_matrix, plan_columns
from npformula.formulas.parser import parse
from npformula.formulas.registry import Memory, Reliance, vector
from npformula.formulas.syntax import Name
from npformula.formulas.terms import Terms
from npformula.rbase.columns import as_numbers
from npformula.rbase.containers import Table, Vector
from npformula.rbase.values import MAX_LEVELS, Categories, Matrix, Value, as_categories, is_missing, take, to_pandas


@dataclass(frozen=True, repr=False, eq=False)
class Rows:
    """Which of an environment's rows are in use. It labels results, and pads them under ``na_action="exclude"``."""

    environment: Environment
    chosen: Integers | None = None  # by subset=; None for all
    complete: Booleans | None = None  # among the chosen; None if all are
    pads: bool = False

    @cached_property
    def positions(self) -> Integers:
        """The rows in use, as positions in the environment."""
        chosen = np.arange(self.environment.size) if self.chosen is None else self.chosen
        return chosen if self.complete is None else chosen[self.complete]

    @property
    def is_whole(self) -> bool:
        return self.chosen is None and self.complete is None

    @property
    def count(self) -> int:
        return self.environment.size if self.is_whole else len(self.positions)

    @property
    def omitted(self) -> int:
        """How many rows were dropped for missing values."""
        return 0 if self.complete is None else len(self.complete) - self.count

    @cached_property
    def index(self) -> pd.Index:
        """The labels of the rows in use."""
        return self.environment.index if self.is_whole else self.environment.index[self.positions]

    def numbers(self, given: Any, name: str) -> Floats:
        """Read an argument that has a number for each row: an array, a Series, or a string holding an expression."""
        return vector(Evaluator(self.environment).argument(given, name), name)[self.positions]

    def vector(self, values: Floats) -> Vector:
        """Label a number for each row."""
        values, index = self.padded(values, np.nan)
        return Vector(values, index=index, copy=True)

    def table(self, values: Floats, columns: Sequence[str]) -> Table:
        """Label a matrix that has a row for each row."""
        values, index = self.padded(values, np.nan)
        return Table(values, index=index, columns=list(columns), copy=True)

    def factor(self, classes: Categories) -> Vector:
        """Label a class for each row."""
        codes, index = self.padded(classes.codes, -1)
        return Vector(replace(classes, codes=codes).to_pandas(), index=index)

    def padded(self, values: np.ndarray, filler: Any) -> tuple[np.ndarray, pd.Index]:
        """Return `values` with `filler` in any excluded rows, and the labels of them all."""
        if self.complete is None or not self.pads:
            return values, self.index
        padded = np.full((len(self.complete), *values.shape[1:]), filler, dtype=values.dtype)
        padded[self.complete] = values
        return padded, self.environment.index if self.chosen is None else self.environment.index[self.chosen]


@dataclass(frozen=True, repr=False, eq=False)
class ModelFrame:
    """Evaluated variables, with what they learnt. `build_frame` makes one; `at` carries it to new data."""

    terms: Terms
    rows: Rows
    response: Value | None  # a factor keeps its empty levels
    variables: dict[str, Value]  # the predictors; text and logicals have become factors
    weights: Floats | None
    offset: Floats | None  # the offset terms and the offset argument, summed
    codings: dict[str, FactorCoding]
    memories: dict[str, Memory]
    offset_argument: Any = None

    @cached_property
    def spec(self) -> ModelSpec:
        return plan_columns(self.terms, self.variables, self.codings, self.memories, self.rows.count)

    @cached_property
    def design(self) -> Design:
        """The design matrix. On new data, a row with a missing predictor is all NaN."""
        missing = None
        if isinstance(self.rows.environment, NewEnvironment):
            gaps = np.logical_or.reduce([is_missing(self.variables[name]) for name in self.terms.predictors])
            missing = gaps if gaps.any() else None
        x, names, assign = fill_matrix(self.spec, self.variables, self.rows.count, missing)
        return Design(x, self._response_array(), self.weights, self.offset, names, assign)

    @property
    def response_label(self) -> str:
        if self.terms.response is None:
            raise FormulaError(f"the formula '{self.terms.tree.text}' needs a response, as in 'y ~ x'")
        return self.terms.response.text

    def numeric_response(self) -> Floats:
        """Return a response that must be one column of numbers."""
        label = self.response_label
        assert self.response is not None
        return vector(as_numbers(self.response, label), label)

    def class_response(self) -> Categories:
        """Return the response as a factor, empty levels included."""
        label = self.response_label
        if self.response is None or isinstance(self.response, Matrix):
            raise DataError(f"the response '{label}' must be a single column of classes")
        try:
            return as_categories(self.response, limit=MAX_LEVELS)
        except DataError as error:
            raise DataError(f"the response '{label}' cannot be a set of classes: {error}") from None

    def numeric_predictors(self) -> Floats:
        """Return the predictors themselves as (n, d) columns, for models that have no terms to code."""
        for name in self.terms.predictors:
            if name in self.codings:
                raise DataError(f"predictors must all be numeric, but '{name}' is a factor")
        columns = [vector(self.variables[name], name) for name in self.terms.predictors]
        return np.array(columns).reshape(len(columns), self.rows.count).T

    def with_terms(self, terms: Terms) -> ModelFrame:
        """Return the frame of a narrower formula on the same rows, each term coded as it would be there."""
        return replace(self, terms=terms)

    def at(self, newdata: Any, *, response: bool = False) -> ModelFrame:
        """Evaluate on `newdata` with what was learnt here, dropping no rows. None gives this frame."""
        if newdata is None:
            return self
        fitted = self.rows.environment
        own_rows = isinstance(newdata, Environment)
        source = newdata if own_rows else Environment(Dataset.read(newdata, "newdata"))
        environment = NewEnvironment(source.data, source.variables, fitted.functions, source.rows, fitted=fitted)
        evaluator = Evaluator(environment, self.memories)
        variables = {
            name: self._conformed(name, evaluator.column(self.terms.variables[name])) for name in self.terms.predictors
        }
        offsets = {name: evaluator.column(self.terms.variables[name]) for name in self.terms.offsets}
        if isinstance(self.offset_argument, str):
            offsets["offset"] = evaluator.column(parse(self.offset_argument))
        elif self.offset_argument is not None:
            if not own_rows:
                raise DataError(
                    "the offset was an array, so it is unknown for newdata; refit with offset='<expression>'"
                )
            offsets["offset"] = environment.by_row(self.offset_argument, "offset")
        return replace(
            self,
            rows=Rows(environment),
            response=evaluator.column(self.terms.response) if response and self.terms.response else None,
            variables=variables,
            weights=None,
            offset=total_offset(offsets, matrix=self.offset is not None and self.offset.ndim == 2),
        )

    @cached_property
    def reliance(self) -> Reliance:
        """How the design's columns would change if they were learnt from a subset of the rows."""
        terms = self.terms
        present: set[frozenset[str]] = {frozenset(names) for names in terms.term_variables} | (
            {frozenset()} if terms.intercept else set()
        )
        learnt = {text: memory.reliance for text, memory in self.memories.items() if memory.reliance}
        outer = [*terms.variables.values(), *([terms.response] if terms.response else [])]
        inner = {part.text for node in outer if learnt for child in node.children() for part in child.walk()}
        for text, reliance in learnt.items():
            # The constant that a basis sheds must be taken up by the same term without it.
            margins = [frozenset(names) - {text} for names in terms.term_variables if text in names]
            if reliance is Reliance.OTHER or text in inner or not margins or not present.issuperset(margins):
                return Reliance.OTHER
        return max(learnt.values(), default=Reliance.NONE)

    def to_pandas(self) -> Table:
        """Return the frame as R's ``model.frame`` shows it."""
        is_new = isinstance(self.rows.environment, NewEnvironment)
        evaluator = Evaluator(self.rows.environment, self.memories)
        named = []
        for name, node in self.terms.variables.items():
            if name in self.variables:
                named.append((node, self.variables[name]))
            elif name in self.terms.offsets or not is_new:
                with holding_warnings():  # they were given at fitting
                    named.append((node, take(evaluator.column(node), self.rows.positions)))
        if self.terms.response is not None and self.response is not None:
            named.insert(0, (self.terms.response, self.response))
        columns: dict[str, Any] = {}
        for node, value in named:
            label = node.name if isinstance(node, Name) else node.text
            if isinstance(value, Matrix):
                names = value.names or range(1, value.values.shape[1] + 1)
                columns |= {
                    f"{label}.{name}" if len(names) > 1 else label: column
                    for name, column in zip(names, value.values.T, strict=True)
                }
            else:
                columns[label] = to_pandas(value)
        offset = None if self.offset_argument is None else self._offset_argument(evaluator)
        extras = {"(weights)": self.weights, "(offset)": offset}
        return Table(columns | {name: part for name, part in extras.items() if part is not None}, index=self.rows.index)

    def _offset_argument(self, evaluator: Evaluator) -> Floats:
        return vector(evaluator.argument(self.offset_argument, "offset"), "offset")[self.rows.positions]

    def _response_array(self) -> Floats:
        if self.response is None:
            return np.empty(0)
        if isinstance(self.response, Categories):
            return self.response.codes.astype(float)
        y = as_numbers(self.response, "response")
        return np.array(y.ravel() if y.ndim == 2 and y.shape[1] == 1 else y)

    def _conformed(self, name: str, value: Value) -> Value:
        if name not in self.codings:
            shape = as_numbers(self.variables[name], name).shape[1:]
            if as_numbers(value, name).shape[1:] != shape:
                raise DataError(f"'{name}' has another number of columns in newdata than in the fit")
            return value if isinstance(value, Matrix) else as_numbers(value, name)
        levels = self.codings[name].levels
        factor = as_categories(value).starting_with(levels)
        if len(factor.levels) > len(levels):
            raise NewLevelError(name, factor.levels[len(levels) :], levels)
        return factor


def total_offset(offsets: Mapping[str, Value], *, matrix: bool) -> Floats | None:
    """Sum the offsets, which may have several columns only if `matrix`."""
    parts = [as_numbers(value, name) if matrix else vector(value, name) for name, value in offsets.items()]
    parts = [part.ravel() if part.size == len(part) else part for part in parts]
    if len({part.shape for part in parts}) > 1:
        raise DataError(f"the offsets {listing(offsets)} have different numbers of columns")
    return sum(parts[1:], parts[0].copy()) if parts else None


class NewLevelError(DataError):
    """A factor takes a level that the fit never saw."""

    def __init__(self, variable: str, new: Sequence[str], known: Sequence[str]) -> None:
        super().__init__(variable, new, known)
        self.variable, self.new, self.known = variable, new, known

    def __str__(self) -> str:
        levels = "new levels" if len(self.new) > 1 else "new level"
        return f"factor '{self.variable}' has {levels} {listing(self.new)}; the fit knows {listing(self.known)}"
