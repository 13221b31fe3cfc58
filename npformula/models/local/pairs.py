"""Reading the two forms of a scatterplot smoother's call: a formula with data, or R's x and y."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, FormulaError
from npformula.core.arrays import Floats
from npformula.formulas.dataset import Dataset, has_length
from npformula.formulas.frame import ModelFrame
from npformula.rbase.columns import read_numbers


def pair_columns(x: Any, y: Any) -> Dataset:
    """Return finite columns "x" and "y", given two vectors, two columns, or one series that is indexed from 1."""
    if y is None:
        if isinstance(x, dict) and {"x", "y"} <= x.keys():
            x, y = x["x"], x["y"]
        elif isinstance(x, pd.DataFrame) and x.shape[1] > 1:
            x, y = x.iloc[:, 0], x.iloc[:, 1]
        elif (numbers := read_numbers(x, "x")).ndim == 2 and numbers.shape[1] > 1:
            x, y = numbers[:, 0], numbers[:, 1]
        else:
            x, y = np.arange(1.0, len(numbers) + 1), x
    if not (has_length(x) and has_length(y)):
        raise ArgumentError("give a formula and its data, or two vectors 'x' and 'y'")
    if len(x) != len(y):
        raise DataError(f"'x' and 'y' lengths differ: {len(x)} and {len(y)}")
    if not len(x):
        raise DataError("there are no rows to fit: 'x' and 'y' are empty")
    columns = Dataset.read({"x": x, "y": y})
    for name in ("x", "y"):
        numbers = read_numbers(columns.value(name), name)
        if numbers.size != len(numbers):
            raise DataError(f"'{name}' must be a vector, not a matrix")
        if count := np.count_nonzero(~np.isfinite(numbers)):
            raise DataError(f"'{name}' has {count} missing or infinite values; the formula form drops missing rows")
    return columns


def sole_predictor(frame: ModelFrame, function: str) -> Floats:
    """Return the predictor of a formula that must have just one, and no offset."""
    if len(frame.terms.predictors) != 1 or frame.offset is not None:
        raise FormulaError(f"{function} takes one predictor and no offset, unlike '{frame.terms.tree.text}'")
    return frame.numeric_predictors()[:, 0]
