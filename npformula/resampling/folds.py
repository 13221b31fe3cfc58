"""Dividing rows into folds."""

from __future__ import annotations

import math

import numpy as np

from npformula.conditions import DataError, listing, warn, whole_number
from npformula.core.arrays import Integers, rows_by_code
from npformula.fits.fit import Fit
from npformula.rbase.random import stream
from npformula.rbase.values import Categories, Matrix


def even_fold_count(rows: int, wanted: float) -> int:
    """Return the number of folds nearest to `wanted` that ``cv.glm`` allows: one that divides the rows about evenly."""
    if rows < 2:
        raise DataError("cross-validation needs at least two rows")
    count = whole_number("K", wanted, 2, rows)
    if count == rows:
        return count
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


def numbered_folds(folds: Integers) -> list[tuple[int, Integers]]:
    """Return the number and the rows of each fold, passing over the rows of fold -1."""
    return [(number, rows) for rows in rows_by_code(folds + 1) if (number := int(folds[rows[0]])) >= 0]


def check_levels_are_shared(fit: Fit, folds: Integers) -> None:
    """Refuse folds that hold all the rows of some level, for which the other folds could predict nothing.

    Rows of fold -1 are never held out.
    """
    frame = fit.frame
    factors = dict(frame.variables)
    if fit.classes is not None and not isinstance(frame.response, Matrix):
        factors[frame.response_label] = frame.class_response()
    counted = np.ones(len(folds), dtype=bool) if frame.weights is None else frame.weights > 0
    for name, factor in factors.items():
        if isinstance(factor, Categories):
            known = counted & (factor.codes >= 0)
            codes, places = factor.codes[known], folds[known]
            some_fold = np.full(len(factor.levels), -1)
            some_fold[codes] = places
            confined = (np.bincount(codes, places != some_fold[codes], len(some_fold)) == 0) & (some_fold >= 0)
            if confined.any():
                level = int(confined.argmax())
                raise held_out_level_error(name, [factor.levels[level]], int(some_fold[level]))


def held_out_level_error(name: str, levels: list[str], fold: int) -> DataError:
    return DataError(
        f"level {listing(levels)} of '{name}' occurs only in fold {fold + 1}, so it cannot be predicted when that fold "
        "is held out; merge the level with another, or leave its rows out"
    )
