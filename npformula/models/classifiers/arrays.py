"""R's other way of calling a classifier: with a matrix of predictors and a vector of classes."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, suggestion
from npformula.fits.call import Call
from npformula.formulas.dataset import Dataset
from npformula.formulas.parser import parse_formula
from npformula.formulas.scope import Scope
from npformula.rbase.columns import label_of
from npformula.rbase.datasets import row_names
from npformula.rbase.labels import index_items, match_labels

_signature = functools.cache(inspect.signature)


def with_array_form(on_arrays: Callable[..., Any]) -> Callable[[Any], Callable[..., Any]]:
    """Let a model function pass to ``on_arrays(function, ...)`` any call that does not begin with a formula."""

    def decorate(model: Any) -> Callable[..., Any]:
        @functools.wraps(model)
        def public(*args: Any, **options: Any) -> Any:
            has_formula = isinstance(args[0], str) if args else "formula" in options
            form = _on_formula if has_formula else on_arrays
            signature = _signature(form)
            try:
                signature.bind(public, *args, **options)
            except TypeError as error:
                known = list(signature.parameters)[1:]
                hint = next((suggestion(name, known) for name in options if name not in known), "")
                raise ArgumentError(f"{model.__name__}: {error}{hint}") from None
            return form(public, *args, **options)

        vars(public)["__wrapped__"] = model.__wrapped__
        return public

    return decorate


def _on_formula(function: Any, /, formula: str, data: Any = None, **options: Any) -> Any:
    return Call.capture(function, parse_formula(formula), data, options).run()


def fit_to_arrays(function: Any, /, x: Any, grouping: Any, prior: Any = None, **options: Any) -> Any:
    """Fit ``grouping ~ .``, keeping the caller's names for the two arrays so that the fit can print them."""
    frame, scope = as_frame(x, "x"), Scope()
    options = options if prior is None else {"prior": prior, **options}
    classes = class_column(grouping, frame, "grouping", by_label=isinstance(x, (pd.Series, pd.DataFrame)))
    response = "grouping"
    while response in frame:
        response += "_"
    call = Call.capture(function, parse_formula(f"{response} ~ ."), frame.assign(**{response: classes}), options)
    shown = {"x": scope.name_of(x) or "x", "grouping": scope.name_of(grouping) or "grouping"}
    return replace(call, names=call.names | shown).run()


def as_frame(x: Any, name: str) -> pd.DataFrame:
    """Read a frame, a matrix or one column. Columns without names are numbered from 1."""
    if isinstance(x, pd.Series):
        x = x.to_frame("1" if x.name is None else x.name)
    if isinstance(x, (np.ndarray, list, tuple)):
        if np.ndim(np.array(x, dtype=object) if isinstance(x, (list, tuple)) else x) not in (1, 2):
            raise DataError(f"'{name}' must be a matrix or a frame, with a row for each case")
        x = pd.DataFrame(x)
        return x.set_axis(row_names(len(x))).set_axis(row_names(x.shape[1]), axis=1)
    frame = x if isinstance(x, pd.DataFrame) else Dataset.read(x, name).to_pandas()
    return frame if frame.columns.inferred_type == "string" else frame.rename(columns=label_of)


def with_columns(new: Any, columns: Sequence[str], name: str) -> pd.DataFrame:
    """Match new cases to the training `columns`: by name if they have them all, else by position."""
    is_one_case = isinstance(new, (np.ndarray, list, tuple, pd.Series)) and len(columns) > 1
    if is_one_case and np.ndim(np.array(new, dtype=object)) == 1:
        new = new.to_frame().T.infer_objects() if isinstance(new, pd.Series) else [list(new)]
    frame = as_frame(new, name)
    names = index_items(frame.columns)
    if names == list(columns):
        return frame
    numbered = names == row_names(len(names)).tolist()
    if len(set(names)) == len(names) and set(columns) <= set(names) and not numbered:
        return frame[list(columns)]
    if frame.shape[1] != len(columns):
        raise DataError(f"'{name}' has {frame.shape[1]} columns, but the training data have {len(columns)}")
    return frame.set_axis(list(columns), axis=1)


def class_column(classes: Any, frame: pd.DataFrame, name: str, *, by_label: bool) -> Any:
    """Return the classes in the order of the frame's rows."""
    if not hasattr(classes, "__len__") or isinstance(classes, str) or np.ndim(classes) != 1:
        raise ArgumentError(f"'{name}' must be a vector with a class for each row")
    if len(classes) != len(frame):
        raise DataError(f"'{name}' has {len(classes)} values for {len(frame)} rows")
    classes = match_labels(classes, frame.index, name) if by_label else classes
    return classes.array if isinstance(classes, pd.Series) else classes
