"""The design at which an effect is computed: some predictors vary over a grid, and the rest are held typical.

A covariate is held at its mean and then transformed. A factor's columns are averaged over its levels. An interaction's
columns are the products of these.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, DataError, choose, listing, suggestion
from npformula.core.arrays import Booleans, Floats, row_blocks
from npformula.core.grouped import absolute, column_totals, keep_rows, stored_width
from npformula.core.least_squares import column_basis
from npformula.effects.predictors import MAX_POINTS, Focus, Predictors
from npformula.formulas.design import Design
from npformula.formulas.environment import Environment
from npformula.formulas.evaluator import Evaluator
from npformula.formulas.materializer import Part
from npformula.rbase.columns import as_numbers, read_numbers
from npformula.rbase.values import Value, as_categories

_MAX_CELLS = 100_000_000

_Columns = dict[tuple[str, tuple[str, ...]], Floats]  # by variable and coding


@dataclass(frozen=True, repr=False, eq=False)
class _Settings(Environment):
    """A fit's environment with other values in place of the predictors."""

    values: dict[str, Value] = field(default_factory=dict)
    count: int = 1

    @property
    def size(self) -> int:
        return self.count

    def lookup(self, name: str) -> Value:
        return self.values[name] if name in self.values else super().lookup(name)


def combinations(axes: Sequence[Floats]) -> list[Floats]:
    """Return every combination of the axes' values, the first varying fastest."""
    return [part.ravel(order="F") for part in np.meshgrid(*axes, indexing="ij")] if axes else []


class Grids:
    """Builds a fit's design on any grid. The arguments are the entries of R's ``fixed.predictors``."""

    def __init__(
        self,
        fit: Any,
        given_values: Any = "default",
        typical: Callable[[Floats], Any] | None = None,
        apply_typical_to_factors: bool = False,
        offset: Any = None,
    ) -> None:
        self.fit, self.predictors = fit, Predictors(fit)
        if typical is not None and not callable(typical):
            raise ArgumentError(f"'typical' must be a function, such as np.median, not {typical!r}")
        self._typical, self._typical_factors = typical, apply_typical_to_factors and typical is not None
        # The weights of a categorical model are frequencies; those of lm and glm are precisions.
        self._frequencies = None if fit.classes is None else fit.design.weights
        self._parts: list[list[Part]] = [parts for _, parts, _ in fit.frame.spec.structure or ()]  # type: ignore[misc]
        self._equal = (
            isinstance(given_values, str) and choose("given_values", given_values, ["default", "equal"]) == "equal"
        )
        self._held: dict[str, Floats] = {}  # a covariate's value, or the weights of a factor's levels
        self._held_columns: _Columns = {}  # of variables that no focal predictor enters
        self._given_columns: dict[str, dict[int, float]] = {}
        if not isinstance(given_values, str):
            self._read_given(given_values)
        self.offset = self._read_offset(offset)

    def design(self, focal: Sequence[Focus]) -> Design:
        """Return the design with a row for each combination of the focal values."""
        own, count = self.fit.design, math.prod(len(focus.values) for focus in focal)
        if count > MAX_POINTS or count * len(own.names) * len(self.fit.classes or "1") ** 2 > _MAX_CELLS:
            raise DataError(
                f"the effect of {listing(focus.name for focus in focal)} has {count:,} points; "
                "ask for fewer predictors, or for fewer values with xlevels="
            )
        grid = dict(zip((focus.name for focus in focal), combinations([focus.values for focus in focal]), strict=True))
        x, first = np.ones((count, len(own.names)), order="F"), int(own.intercept)
        varied: _Columns = {}
        for parts in self._parts:
            block = None
            for part in parts:
                known = self._held_columns if grid.keys().isdisjoint(self.predictors.inputs[part.variable]) else varied
                if (key := (part.variable, part.suffixes)) not in known:
                    known[key] = self._averaged(part, grid, count)
                block = known[key] if block is None else _row_products(known[key], block)
            assert block is not None
            x[:, first : first + block.shape[1]] = block
            first += block.shape[1]
        x[~np.isfinite(x).all(axis=1)] = np.nan
        return Design(x, np.empty(0), None, self.offsets(count), own.names, own.assign)

    def offsets(self, count: int) -> Floats | None:
        """Return the fixed offset for so many rows."""
        return None if self.offset is None else np.broadcast_to(self.offset, (count, *self.offset.shape)).copy()

    def estimable(self, design: Design) -> Booleans:
        """Mark the rows whose fitted value does not depend on which of the aliased columns were dropped."""
        marks = np.asarray(~np.isnan(design.x).any(axis=1))
        if np.isnan(self.fit.parameters).any():
            directions, sizes = self._aliasing
            rounding = 1e-9 * (np.abs(design.x) + sizes) @ np.abs(directions)
            marks &= ~(np.abs(design.x @ directions) > rounding).any(axis=1)
        return marks

    @cached_property
    def _aliasing(self) -> tuple[Floats, Floats]:
        """The changes to the coefficients that change no fitted value, and the size of each column of the design."""
        x, weights = self.fit.design.matrix, self.fit.design.weights
        blocks = (keep_rows(x, rows) for rows in row_blocks(len(x), stored_width(x)))
        sizes = np.sum([column_totals(absolute(block)) for block in blocks], axis=0) / len(x)
        return column_basis(x, weights).null_directions(x, weights), sizes

    def _averaged(self, part: Part, grid: Mapping[str, Floats], count: int) -> Floats:
        """Return one variable's columns on the grid, or as a single row if no focal predictor enters it."""
        inputs = self.predictors.inputs[part.variable]
        varied = [name for name in inputs if name in grid]
        factors = [name for name in inputs if name not in grid and self.predictors[name].is_factor]
        cells = [codes.astype(np.intp) for codes in combinations([np.arange(1.0 * len(self.held(n))) for n in factors])]
        shares = np.atleast_1d(math.prod(self.held(name)[codes] for name, codes in zip(factors, cells, strict=True)))
        rows = count if varied else 1
        settings = {name: np.repeat(grid[name], len(shares)) for name in varied}
        settings |= {name: np.tile(codes, rows) for name, codes in zip(factors, cells, strict=True)}
        for name in set(inputs) - settings.keys():
            settings[name] = np.broadcast_to(self.held(name), (rows * len(shares), *self.held(name).shape))
        columns = self._columns(part, settings, rows * len(shares))
        columns = np.tensordot(columns.reshape(rows, len(shares), -1), shares, axes=(1, 0))
        for position, value in ({} if varied else self._given_columns.get(part.variable, {})).items():
            columns[:, position] = value
        return columns

    def _columns(self, part: Part, settings: Mapping[str, Floats], count: int) -> Floats:
        frame, own = self.fit.frame, self.fit.frame.rows.environment
        values = {name: self.predictors[name].at(np.array(setting)) for name, setting in settings.items()}
        environment = _Settings(own.data, own.variables, own.functions, own.rows, values, count)
        value = Evaluator(environment, frame.memories).column(frame.terms.variables[part.variable])
        if part.contrast is None:
            return as_numbers(value, part.variable).reshape(count, -1)
        codes = as_categories(value).with_levels(frame.codings[part.variable].levels).codes
        return np.where(codes[:, None] < 0, np.nan, part.contrast.matrix[codes])

    def held(self, name: str) -> Floats:
        """Return the value at which a covariate is held, or the weights of a factor's levels."""
        if name not in self._held:
            predictor = self.predictors[name]
            if not predictor.is_factor:
                self._held[name] = self._typical_of(predictor.known)
            elif self._typical_factors and not self._equal:
                codes, count = predictor.categories.codes, len(predictor.categories.levels)
                others = np.array([self._typical_of(1.0 * (codes == code)) for code in range(1, count)])
                self._held[name] = np.array([1 - others.sum(), *others])
            else:
                counts = predictor.categories.counts(self._frequencies)
                counts = np.ones_like(counts) if self._equal else counts
                self._held[name] = counts / counts.sum()
        return self._held[name]

    def _typical_of(self, values: Floats) -> Floats:
        if self._typical is None:
            return self._mean(values)
        counts = self._frequencies
        if counts is not None and len(counts) == len(values) and not (counts % 1).any() and counts.sum() < _MAX_CELLS:
            values = np.repeat(values, counts.astype(np.intp), axis=0)
        typical = [_one_number(self._typical(column.copy()), "typical") for column in np.atleast_2d(values.T)]
        return np.reshape(typical, values.shape[1:])

    def _mean(self, values: Floats) -> Floats:
        weighted = self._frequencies is not None and len(self._frequencies) == len(values)
        return np.asarray(np.average(values, axis=0, weights=self._frequencies if weighted else None))

    def _read_offset(self, offset: Any) -> Floats | None:
        own = self.fit.design.offset
        if own is None or offset is None:
            if offset is not None and not callable(offset):
                raise ArgumentError("'offset' was given a value, but the model has no offset")
            return own if own is None else self._mean(own)
        return np.full(own.shape[1:], _one_number(offset(own.copy()) if callable(offset) else offset, "offset"))

    def _read_given(self, given: Any) -> None:
        """Take values for columns of the design, as R does, or for the predictors themselves."""
        if not hasattr(given, "items"):
            raise ArgumentError("'given_values' must be 'default', 'equal' or a dict, such as {'sexmale': 0.5}")
        parts = {part.variable: part for term in reversed(self._parts) for part in term}
        columns = {
            name + suffix: (name, position)
            for name, part in parts.items()
            for position, suffix in enumerate(part.suffixes)
        }
        for name, value in given.items():
            if name in self.predictors.names:
                predictor = self.predictors[name]
                if predictor.is_factor:
                    self._held[name] = np.eye(1, len(predictor.categories.levels), predictor.code_of(value))[0]
                else:
                    self._held[name] = np.full(predictor.known.shape[1:], _one_number(value, name))
            elif name in columns:
                variable, position = columns[name]
                self._given_columns.setdefault(variable, {})[position] = _one_number(value, name)
            else:
                known = list(dict.fromkeys([*columns, *self.predictors.names]))
                raise ArgumentError(
                    f"'{name}' in given_values is not in the model, which has {listing(known, 30)}"
                    f"{suggestion(str(name), known)}"
                )
        for variable in list(self._given_columns):
            inputs = self.predictors.inputs[variable]
            if len(inputs) == 1 and self.predictors[inputs[0]].is_factor:
                self._reweigh(inputs[0], parts[variable], self._given_columns.pop(variable))

    def _reweigh(self, name: str, part: Part, given: Mapping[int, float]) -> None:
        """Turn values for a factor's columns into weights for its levels, which hold under any other coding too."""
        shares = self.held(name)
        coding = self._columns(part, {name: np.arange(len(shares), dtype=float)}, len(shares))
        wanted = shares @ coding
        wanted[list(given)] = list(given.values())
        if coding.shape[1] < len(shares):
            coding, wanted = np.column_stack([coding, np.ones(len(shares))]), np.append(wanted, 1.0)
        self._held[name] = np.linalg.lstsq(coding.T, wanted, rcond=None)[0].astype(float)


def _row_products(slow: Floats, fast: Floats) -> Floats:
    """Return the product of each column of one matrix with each of another. A single row stands for all rows."""
    products = slow[:, :, None] * fast[:, None, :]
    return products.reshape(len(products), -1)


def _one_number(value: Any, name: str) -> float:
    values = np.empty(0) if isinstance(value, str) else read_numbers(value, name).ravel()
    if len(values) != 1 or not np.isfinite(values[0]):
        raise ArgumentError(f"'{name}' must give one finite number, not {value!r}")
    return float(values[0])
