"""Building a model frame in R's order: evaluate on all rows, subset, drop missing rows, drop empty levels."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, choose, listing, suggestion, warn
from npformula.core.arrays import LARGEST, Booleans, Floats, Integers, sum_of_squares
from npformula.formulas.contrasts import ContrastChoice
from npformula.formulas.environment import Environment
from npformula.formulas.evaluator import Evaluator
from npformula.formulas.frame import ModelFrame, Rows, total_offset
from npformula.formulas.materializer import FactorCoding
from npformula.formulas.parser import parse
from npformula.formulas.registry import vector
from npformula.formulas.syntax import Name, backticked
from npformula.formulas.terms import Terms
from npformula.printing.settings import Settings
from npformula.rbase.columns import as_numbers, read_value
from npformula.rbase.text_checks import check_text
from npformula.rbase.values import (
    MAX_LEVELS,
    Categories,
    Logical,
    Value,
    as_categories,
    dictionary_order,
    is_missing,
    take,
)

_WEIGHTS, _OFFSET = "(weights)", "(offset)"


def build_frame(
    terms: Terms,
    environment: Environment,
    *,
    subset: Any = None,
    weights: Any = None,
    offset: Any = None,
    na_action: str = "omit",
    contrasts: Mapping[str, Any] | None = None,
    default_contrasts: tuple[str, str] = Settings.contrasts,
    drop_levels: bool = True,
    matrix_offset: bool = False,
    keep_missing: bool = False,
) -> ModelFrame:
    """Evaluate `terms`. `subset`, `weights` and `offset` are arrays, Series, or strings holding R expressions.

    With `keep_missing`, a missing predictor does not make its row incomplete.
    """
    na_action = choose("na_action", without_r_prefix(na_action), ["omit", "exclude", "fail"])
    if terms.repeats_response:
        warn("the response appeared on the right-hand side and was dropped")
    evaluator = Evaluator(environment)
    nodes = ({terms.response.text: terms.response} if terms.response else {}) | terms.variables
    values = {name: evaluator.column(node) for name, node in nodes.items()}
    for name, given in ((_WEIGHTS, weights), (_OFFSET, offset)):
        if given is not None:
            # Weights are not part of the design, so what they learn is not remembered with it.
            reader = evaluator if name == _OFFSET else Evaluator(environment)
            values[name] = vector(reader.argument(given, name.strip("()")), name.strip("()"))

    chosen = None if subset is None else chosen_rows(subset, environment)
    if chosen is not None:
        values = {name: take(value, chosen) for name, value in values.items()}
    unused = set(terms.variables) - {*terms.predictors, *terms.offsets, terms.response and terms.response.text}
    optional = set(terms.variables) if keep_missing else set()
    complete = _complete_rows(values, unused, na_action, optional)
    rows = Rows(environment, chosen, complete, pads=na_action == "exclude")
    if not rows.count:
        raise DataError(
            "there are no rows to fit: " + ("subset= picks none" if environment.size else "the data are empty")
        )
    if complete is not None:
        kept = np.flatnonzero(complete)
        values = {name: take(value, kept) for name, value in values.items() if name not in unused}

    if terms.response and not isinstance(response := values[terms.response.text], Categories):
        _refuse_vanishing(as_numbers(response, terms.response.text), terms.response.text)

    variables = {name: _as_predictor(values[name], name, drop_levels) for name in terms.predictors}
    for name, node in nodes.items():
        value = variables.get(name, values[name] if node is terms.response else None)
        if isinstance(node, Name) and isinstance(value, Categories) and value.is_text:
            check_text(value, name)
    if saved_index := [name for name in terms.predictors if name.startswith("`Unnamed: ")]:
        warn(f"the predictor {saved_index[0]} is a column with no heading, such as a saved index; see index_col=")
    offsets = {name: values[name] for name in (*terms.offsets, _OFFSET) if name in values}
    return ModelFrame(
        terms,
        rows,
        values[terms.response.text] if terms.response else None,
        variables,
        _checked_weights(vector(values[_WEIGHTS])) if weights is not None else None,
        total_offset(offsets, matrix=matrix_offset),
        _codings(variables, contrasts or {}, default_contrasts),
        evaluator.memories,
        offset,
    )


def without_r_prefix(na_action: Any) -> Any:
    return na_action.removeprefix("na.").removeprefix("na_") if isinstance(na_action, str) else na_action


def chosen_rows(subset: Any, environment: Environment) -> Integers:
    """Return the positions that a mask, a logical expression or an array of positions picks."""
    if isinstance(subset, str):
        tree = parse(subset)
        if not (isinstance(tree, Name) and tree.name in environment.variables):
            mask = Evaluator(environment).vector(tree)
            if not isinstance(mask, Logical) or len(mask) != environment.size:
                raise ArgumentError(
                    f"subset='{subset}' must give TRUE or FALSE for each row; pass 0-based positions as an array"
                )
            return np.flatnonzero(mask.values == 1)
        subset = environment.variables[tree.name]
    if isinstance(subset, slice):
        return np.arange(environment.size)[subset]
    value = read_value(subset, "subset")
    if isinstance(value, Logical):
        return np.flatnonzero(
            as_numbers(environment.by_row(subset if isinstance(subset, pd.Series) else value, "subset"), "subset") == 1
        )
    if not isinstance(value, np.ndarray) or (value != np.floor(value)).any():
        raise ArgumentError("'subset' must be a mask, whole-number positions, or a string holding a condition")
    if len(value) and (value.min() < 0 or value.max() >= environment.size):
        raise ArgumentError(
            f"positions in 'subset' must be from 0 to {environment.size - 1}; to leave rows out, give a mask"
        )
    return value.astype(np.intp)


def _complete_rows(
    values: Mapping[str, Value], unused: set[str], na_action: str, optional: set[str]
) -> Booleans | None:
    """Mark the rows that have no missing value, or return None if all do. Infinite values are refused."""
    gaps, infinite = {}, {}
    for name, value in values.items():
        if isinstance(value, Categories):
            suspect = value.codes.min(initial=0) < 0
        else:
            array = as_numbers(value, name)
            suspect = not sum_of_squares(array) < LARGEST**2
            if suspect and name not in unused:
                infinite[name] = (np.abs(array) > LARGEST).reshape(len(array), -1).any(axis=1)
        if suspect and name not in optional and (missing := is_missing(value)).any():
            gaps[name] = missing
    if gaps and na_action == "fail":
        raise DataError(f"missing values in {listing(gaps)}, and na_action is 'fail'")
    complete = ~np.logical_or.reduce(list(gaps.values())) if gaps else None
    if complete is not None and not complete.any():
        empty = [name for name, missing in gaps.items() if missing.all()]
        cause = f"every value of {listing(empty)} is missing" if empty else f"each is missing one of {listing(gaps)}"
        raise DataError(f"there are no rows to fit: {cause}")
    for name, marks in infinite.items():
        if count := np.count_nonzero(marks if complete is None else marks & complete):
            raise DataError(
                f"'{name}' is infinite (or beyond 1e100) in {count} of the rows; leave them out with subset="
            )
    return complete


def _refuse_vanishing(y: Floats, name: str) -> None:
    """Refuse a response whose squares would underflow, and so pass for a perfect fit."""
    if y.size and abs(y.flat[0]) < 1 / LARGEST and 0 < max(y.max(), -y.min()) < 1 / LARGEST:
        raise DataError(f"every value of the response '{name}' is below 1e-100 in size; multiply it by a constant")


def _as_predictor(value: Value, name: str, drop_levels: bool) -> Value:
    if isinstance(value, Logical):
        return as_categories(value)
    if isinstance(value, Categories) and len(value.levels) > MAX_LEVELS:
        count = np.count_nonzero(value.counts())
        if count > MAX_LEVELS:
            raise DataError(
                f"'{name}' has {count:,} different values, but a factor can have at most {MAX_LEVELS:,} levels"
            )
    if isinstance(value, Categories) and (drop_levels or value.is_text):
        levels = value.used_levels()
        is_unsorted = value.is_text and len(value.levels) > MAX_LEVELS
        used = value.with_levels(dictionary_order(levels) if is_unsorted else levels)
        if len(used.levels) < len(value.levels) and value.contrast is not None:
            warn("contrasts dropped from a factor due to missing levels")
            return replace(used, contrast=None)
        return used
    return value


def _checked_weights(weights: Floats) -> Floats:
    if weights.min() < 0:
        raise DataError(f"negative weights are not allowed, but {np.count_nonzero(weights < 0)} rows have one")
    if not weights.any():
        raise DataError("all the weights are zero")
    return weights.copy()


def _codings(
    variables: Mapping[str, Value], contrasts: Mapping[str, Any], defaults: tuple[str, str]
) -> dict[str, FactorCoding]:
    factors = {name: value for name, value in variables.items() if isinstance(value, Categories)}
    if not isinstance(contrasts, Mapping):
        raise ArgumentError("'contrasts' must be a dict, such as {'group': 'contr.sum'}")
    asked = {name if name in variables else backticked(str(name)): given for name, given in contrasts.items()}
    for name in asked.keys() - factors.keys():
        if name in variables:
            raise ArgumentError(f"contrasts apply only to factors, but '{name}' is numeric")
        # Not an error, since update and step drop terms while the argument stays.
        warn(f"variable '{name}' is absent, its contrast will be ignored{suggestion(name, factors)}")
    codings = {}
    for name, factor in factors.items():
        choice = (
            ContrastChoice.read(asked[name], factor, name) if name in asked else factor.contrast or ContrastChoice()
        )
        contrast = choice.or_default(defaults[factor.ordered]).for_levels(factor.levels, name)
        codings[name] = FactorCoding(factor.levels, contrast)
    return codings
