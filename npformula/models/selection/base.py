"""What the models here share: a matrix of predictors with no intercept, and options given by column."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, listing, suggestion
from npformula.core.arrays import Booleans, Floats
from npformula.fits.array_call import ArrayCall
from npformula.formulas.dataset import Dataset, has_length
from npformula.formulas.environment import Environment
from npformula.formulas.frame import ModelFrame, Rows
from npformula.models.base import Model
from npformula.models.selection.array_form import read_matrix
from npformula.rbase.containers import Table
from npformula.rbase.values import Matrix


class MatrixModel(Model):
    """A sequence of linear models on one matrix. As a single model, in `fitted` or ``cv_glm``, it is the last."""

    @property
    def from_arrays(self) -> bool:
        return isinstance(self.call, ArrayCall)

    @cached_property
    def xnames(self) -> list[str]:
        """The names of the predictors' columns."""
        if not self.from_arrays:
            return list(self.design.names[self.design.intercept :])
        matrix = self.frame.variables["x"]
        assert isinstance(matrix, Matrix)
        return list(matrix.names or self.default_names(matrix.values.shape[1]))

    def default_names(self, count: int) -> Sequence[str]:
        return [f"V{column + 1}" for column in range(count)]

    def predictors(self, frame: ModelFrame) -> Floats:
        """Return the columns on ``self.frame.at(...)``, without any intercept."""
        if self.from_arrays:
            return frame.variables["x"].values  # type: ignore[union-attr,return-value]
        return frame.design.x[:, int(frame.design.intercept) :]

    def require_predictors(self) -> None:
        if not self.xnames:
            raise DataError(f"{self.kind} needs at least one predictor")

    def new_rows(self, newdata: Any, *, matrix: bool = False) -> tuple[Floats, Floats | None, Rows]:
        """Return the columns, any offset and the rows of `newdata`, which is data for the formula or a matrix."""
        is_frame = hasattr(newdata, "columns") or isinstance(newdata, (dict, pd.Series))
        if matrix and hasattr(newdata, "columns"):
            is_frame = not set(self.xnames).issubset(newdata.columns)
        if newdata is None or (is_frame and not self.from_arrays):
            frame = self.frame.at(newdata)
            return self.predictors(frame), frame.offset, frame.rows
        if isinstance(newdata, pd.Series):
            newdata = newdata.to_frame().T
        has_names = not self.from_arrays or self.frame.variables["x"].names  # type: ignore[union-attr]
        if has_names and isinstance(newdata, pd.DataFrame) and not isinstance(newdata.columns, pd.RangeIndex):
            newdata = self._own_columns(newdata)
        elif has_names and is_frame and not isinstance(newdata, pd.DataFrame):
            newdata = self._own_columns(Dataset.read(newdata, "newdata").to_pandas())
        given, index = read_matrix(newdata, "newx")
        x, count = given.values, len(self.xnames)
        if x.shape == (count, 1) and np.ndim(newdata) == 1:
            x = x.T
        if x.shape[1] != count:
            raise DataError(f"the new rows have {x.shape[1]} columns, but the fit has {count}")
        return x, None, Rows(Environment(Dataset({}, [], len(x), index)))

    def _own_columns(self, table: pd.DataFrame) -> pd.DataFrame:
        names = list(map(str, table.columns))
        if names == self.xnames:
            return table
        places = {name: place for place, name in enumerate(names)}
        if absent := [name for name in self.xnames if name not in places]:
            raise DataError(f"the new rows have no column {listing(absent)}{suggestion(absent[0], places)}")
        return table.iloc[:, [places[name] for name in self.xnames]]

    def chosen_columns(self, argument: str, given: Any) -> Booleans:
        """Mark the columns that are given by name, by position from 0, or as a mask."""
        count = len(self.xnames)
        items = [] if given is None else list(given) if has_length(given) else [given]
        if len(items) == count and all(isinstance(item, (bool, np.bool_)) for item in items):
            return np.array(items)
        chosen = np.zeros(count, dtype=bool)
        for item in items:
            if isinstance(item, str) and item in self.xnames:
                chosen[self.xnames.index(item)] = True
            elif isinstance(item, (int, np.integer)) and not isinstance(item, bool) and 0 <= item < count:
                chosen[item] = True
            else:
                raise ArgumentError(
                    f"'{argument}' takes names of columns, positions from 0 to {count - 1} or a mask of {count}, "
                    f"not {item!r}{suggestion(str(item), self.xnames)}"
                )
        return chosen

    def model_matrix(self) -> Table:
        """Return the predictors' columns."""
        return Table(self.predictors(self.frame), index=self.frame.rows.index, columns=self.xnames, copy=True)


def numbers_of(argument: str, given: Any, low: float = -np.inf, high: float = np.inf) -> Floats:
    """Return one number or several as a flat array, having checked that they lie in [low, high]."""
    try:
        values = np.array(given, dtype=float).ravel()
    except (TypeError, ValueError):
        values = np.empty(0)
    if not len(values) or isinstance(given, str) or not ((values >= low) & (values <= high)).all():
        bounds = f"from {low:g} to {high:g}" if np.isfinite(high) else f"of at least {low:g}"
        raise ArgumentError(f"'{argument}' must hold numbers {bounds}, not {str(given)[:60]!r}")
    return values


def one_for_each(argument: str, given: Any, names: list[str], default: float, low: float, high: float) -> Floats:
    """Return a number for each column, from one number, a list of them, or a dict or Series by name."""
    if given is None:
        return np.full(len(names), float(default))
    if isinstance(given, dict) or (isinstance(given, pd.Series) and given.index.inferred_type == "string"):
        given = dict(given)
        if unknown := [name for name in given if name not in names]:
            raise ArgumentError(f"'{argument}' names no column {listing(unknown)}{suggestion(str(unknown[0]), names)}")
        given = [given.get(name, default) for name in names]
    values = numbers_of(argument, given, low, high)
    if len(values) not in (1, len(names)):
        raise ArgumentError(f"'{argument}' has {len(values)} values, but there are {len(names)} columns")
    return np.broadcast_to(values, len(names)).copy()
