"""The ways in which `cross_validate` and `tune` divide the rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, DataError, positive_number, whole_number
from npformula.core.arrays import Integers
from npformula.fits.fit import Fit
from npformula.formulas.evaluator import Evaluator
from npformula.formulas.parser import parse
from npformula.rbase.columns import read_value
from npformula.rbase.labels import match_labels
from npformula.rbase.random import stream
from npformula.rbase.values import as_categories, take
from npformula.resampling.folds import draw_folds, shuffled_folds


@dataclass(frozen=True)
class Splits:
    """For each repeat, each row's fold; -1 for a row that is never held out."""

    folds: list[Integers]
    title: str

    @classmethod
    def draw(cls, fit: Fit, *, K: Any, holdout: Any, folds: Any, strata: Any, groups: Any, repeats: Any) -> Splits:
        """Check the options of `cross_validate`, and draw the folds that they ask for."""
        repeats, rows = whole_number("repeats", repeats, 1), fit.frame.rows.count
        if sum(option is not None for option in (K, holdout, folds)) > 1:
            raise ArgumentError("give just one of 'K', 'holdout' and 'folds'")
        if strata is not None and groups is not None:
            raise ArgumentError("give 'strata' or 'groups', but not both")
        if folds is not None:
            if repeats > 1 or strata is not None or groups is not None:
                raise ArgumentError("your own 'folds' cannot be stratified, grouped or repeated")
            codes = row_codes(fit, folds, "folds")
            if not codes.max():
                raise ArgumentError("'folds' must have at least two different values")
            return cls([codes], f"{codes.max() + 1}-fold cross-validation")
        layers = None if strata is None else row_codes(fit, strata, "strata")
        units = np.arange(rows) if groups is None else row_codes(fit, groups, "groups")
        count = int(units.max()) + 1
        if count < 2:
            raise DataError(f"cross-validation needs at least two {'rows' if groups is None else 'groups'}")
        note = ", stratified" * (strata is not None) + ", grouped" * (groups is not None)
        note += f", repeated {repeats} times" * (repeats > 1)
        if holdout is not None:
            share = positive_number("holdout", holdout, below=1)
            drawn = [_validation_set(count, share, layers)[units] for _ in range(repeats)]
            return cls(drawn, f"Validation set of {np.count_nonzero(drawn[0] == 0)} of the {rows} rows{note}")
        wanted = min(10, count) if K is None else count if isinstance(K, str) and K == "loo" else K
        wanted = whole_number("K", wanted, 2, count)
        if wanted == count:
            if repeats > 1:
                raise ArgumentError("leaving out one at a time is not random, so it takes no 'repeats'")
            return cls([units], f"Leave-one-{'' if groups is None else 'group-'}out cross-validation")
        drawn = [_random_folds(count, wanted, layers, even=groups is not None)[units] for _ in range(repeats)]
        return cls(drawn, f"{wanted}-fold cross-validation{note}")


def _random_folds(rows: int, count: int, strata: Integers | None, *, even: bool) -> Integers:
    if strata is None:
        # cv.glm's way can leave a fold empty when the folds are small.
        return draw_folds(rows, count) if rows >= count**2 and not even else shuffled_folds(rows, count)
    folds = np.empty(rows, dtype=np.intp)
    folds[_shuffled_within(strata)] = np.arange(rows) % count
    return folds


def _validation_set(rows: int, share: float, strata: Integers | None) -> Integers:
    """Draw the training rows as R's ``sample(rows, size)`` does, or in proportion from each stratum."""
    size = int(rows * (1 - share) + 1e-9)
    if not 0 < size < rows:
        raise ArgumentError(f"holdout={share} leaves nothing to {'test on' if size else 'fit to'} out of {rows}")
    folds = np.zeros(rows, dtype=np.intp)
    if strata is None:
        folds[stream.sample(rows, size)] = -1
    else:
        folds[_shuffled_within(strata)[(2 * np.arange(size) + 1) * rows // (2 * size)]] = -1
    return folds


def _shuffled_within(strata: Integers) -> Integers:
    """Return the rows stratum by stratum, in random order within each."""
    order = stream.sample(len(strata), len(strata))
    return order[np.argsort(strata[order], kind="stable")]


def row_codes(fit: Fit, given: Any, name: str) -> Integers:
    """Number the distinct values of an expression of the columns, or of a vector for the data's or the fit's rows."""
    rows, environment = fit.frame.rows, fit.call.environment
    if isinstance(given, str):
        value = take(Evaluator(environment).column(parse(given)), rows.positions)
    elif not hasattr(given, "__len__"):
        raise ArgumentError(f"'{name}' must be a column's name, or a value for each row, not {given!r}")
    elif len(given) == rows.count != environment.data.size:
        value = read_value(match_labels(given, rows.index, name), name)
    else:
        value = take(environment.by_row(given, name), rows.positions)
    factor = as_categories(value)
    if (factor.codes < 0).any():
        raise DataError(f"'{name}' is missing for {np.count_nonzero(factor.codes < 0)} of the fit's rows")
    return np.unique(factor.codes, return_inverse=True)[1]
