"""Dividing rows into folds."""

from __future__ import annotations

import math

import numpy as np

from npformula.conditions import DataError, listing, warn, whole_number
from npformula.core.arrays import Integers
from npformula.formulas.frame import ModelFrame
from npformula.rbase.random import stream
from npformula.rbase.values import Categories


def even_fold_count(rows: int, wanted: float) -> int:
    """Return the number of folds nearest to `wanted` that ``cv.glm`` allows: one that divides the rows about evenly."""
    count = whole_number("K", wanted, 2, rows)
    allowed = np.rint(rows / np.arange(1, rows // 2 + 1))
    nearest = int(allowed[np.abs(allowed - count).argmin()])
    if nearest != count:
        warn(f"'K' has been set to {nearest}")
    return nearest


def draw_folds(rows: int, count: int) -> Integers:
    """Return each row's fold, drawn as ``cv.glm`` draws it: from whole cycles of the fold numbers."""
    return stream.sample(count * math.ceil(rows / count), rows) % count


def shuffled_folds(rows: int, count: int) -> Integers:
    """Return each row's fold, as ``sample(rep(1:count, length = rows))`` and ``cv.glmnet`` draw it."""
    return stream.sample(rows, rows) % count


def dealt_folds(rows: int, count: int) -> Integers:
    """Return each row's fold when the rows are shuffled and dealt out in turn, as pls draws its random segments."""
    folds = np.empty(rows, dtype=np.intp)
    folds[stream.sample(rows, rows)] = np.arange(rows) % count
    return folds


def fold_rows(folds: Integers) -> list[Integers]:
    """Return the rows of each fold that has any."""
    order = np.argsort(folds, kind="stable")
    ends = np.cumsum(np.bincount(folds)).tolist()
    return [order[start:end] for start, end in zip([0, *ends], ends, strict=False) if end > start]


def check_levels_are_shared(frame: ModelFrame, folds: Integers) -> None:
    """Refuse folds that hold all the rows of some level, for which the other folds could predict nothing."""
    for name, factor in frame.variables.items():
        if isinstance(factor, Categories):
            some_fold = np.empty(len(factor.levels), dtype=np.intp)
            some_fold[factor.codes] = folds
            confined = (factor.counts(folds != some_fold[factor.codes]) == 0) & (factor.counts() > 0)
            if confined.any():
                level = int(confined.argmax())
                raise held_out_level_error(name, [factor.levels[level]], int(some_fold[level]))


def held_out_level_error(name: str, levels: list[str], fold: int) -> DataError:
    return DataError(
        f"level {listing(levels)} of '{name}' occurs only in fold {fold + 1}, so it cannot be predicted when that fold "
        "is held out; merge the level with another, or leave its rows out"
    )
