"""The matrices that code factors, for looking at and for ``contrasts=``."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, flag, whole_number
from npformula.descriptive.matrices import PartlyNamed
from npformula.fits.fit import Fit
from npformula.formulas.contrasts import MAX_DENSE_LEVELS, Contrast, ContrastChoice, polynomial_scores
from npformula.printing.settings import settings
from npformula.rbase.columns import label_of, read_numbers, read_value
from npformula.rbase.containers import NamedList
from npformula.rbase.values import Categories, Logical, as_categories


def contrasts(x: Any, contrasts: bool = True) -> PartlyNamed | NamedList:
    """Return the matrix that would code a factor, as R's ``contrasts`` does; for a fit, those that code its factors.

    With ``contrasts=False`` a factor gets a column for every level.

    Examples
    --------
    >>> contrasts(data("Carseats")["ShelveLoc"])
           Good Medium
    Bad       0      0
    Good      1      0
    Medium    0      1
    """
    if isinstance(x, Fit):
        if not flag("contrasts", contrasts):
            raise ArgumentError("contrasts=False applies to a factor, not to a fit")
        codings = {name: x.frame.codings[name] for name in x.frame.terms.predictors if name in x.frame.codings}
        return NamedList({name: _matrix(each.contrast, list(each.levels)) for name, each in codings.items()})
    value = read_value(x, "x")
    if not isinstance(value, (Categories, Logical)):
        raise DataError("contrasts apply only to factors, text and logicals; see factor")
    factor = as_categories(value, limit=MAX_DENSE_LEVELS)
    if not flag("contrasts", contrasts):
        return _matrix(Contrast.indicators(factor.levels), list(factor.levels))
    default = settings.contrasts[factor.ordered]
    contrast = ContrastChoice(default).for_levels(factor.levels, "x")
    return _matrix(contrast, None if default == "contr.poly" else list(factor.levels))


def contr_treatment(n: Any, base: int = 1, *, contrasts: bool = True) -> PartlyNamed:
    """Return indicators of each level but the `base`-th, counted from 1, as R's ``contr.treatment`` does.

    Parameters
    ----------
    n : the levels, or their number.
    contrasts : False gives a column for every level.

    Examples
    --------
    >>> contr_treatment(["a", "b", "c"], base=2)
      a c
    a 1 0
    b 0 0
    c 0 1
    """
    return _named(ContrastChoice("treatment", whole_number("base", base, 1)), n, contrasts)


def contr_sas(n: Any, *, contrasts: bool = True) -> PartlyNamed:
    """Return indicators of each level but the last, as R's ``contr.SAS`` does; see `contr_treatment`.

    Examples
    --------
    >>> contr_sas(3)
      1 2
    1 1 0
    2 0 1
    3 0 0
    """
    return _named(ContrastChoice("SAS"), n, contrasts)


def contr_sum(n: Any, *, contrasts: bool = True) -> PartlyNamed:
    """Return contrasts whose coefficients are deviations from the levels' mean, as R's ``contr.sum`` does.

    The options are as in `contr_treatment`.

    Examples
    --------
    >>> contr_sum(3)
      [,1] [,2]
    1    1    0
    2    0    1
    3   -1   -1
    """
    return _named(ContrastChoice("sum"), n, contrasts)


def contr_helmert(n: Any, *, contrasts: bool = True) -> PartlyNamed:
    """Return contrasts of each level with those before it, as R's ``contr.helmert`` does.

    The options are as in `contr_treatment`.

    Examples
    --------
    >>> contr_helmert(3)
      [,1] [,2]
    1   -1   -1
    2    1   -1
    3    0    2
    """
    return _named(ContrastChoice("helmert"), n, contrasts)


def contr_poly(n: Any, scores: Any = None, *, contrasts: bool = True) -> PartlyNamed:
    """Return orthonormal polynomials in the levels' `scores`, by default equally spaced, as R's ``contr.poly`` does.

    The other options are as in `contr_treatment`.

    Examples
    --------
    >>> contr_poly(3, scores=[1, 2, 5])
                 .L         .Q
    [1,] -0.5661385  0.5883484
    [2,] -0.2264554 -0.7844645
    [3,]  0.7925939  0.1961161
    """
    levels = [str(level) for level in _levels(n)]
    matrix = _matrix(ContrastChoice("poly").for_levels(levels, "n"), None)
    if scores is not None:
        points = read_numbers(scores, "scores")
        if points.shape != (len(levels),) or not np.isfinite(points).all() or len(set(points)) < len(levels):
            raise ArgumentError(f"'scores' must be {len(levels)} different numbers")
        matrix = PartlyNamed(polynomial_scores(points), columns=matrix.columns)
    if flag("contrasts", contrasts):
        return matrix
    return PartlyNamed(np.column_stack([np.ones(len(levels)), matrix]), columns=[f"^{i}" for i in range(len(levels))])


def _levels(n: Any) -> Any:
    """Return the levels. Given only their number, they are integers, so that they are never matched to a factor's."""
    if isinstance(n, numbers.Real) or not np.iterable(n):
        return pd.RangeIndex(1, whole_number("n", n, 2, MAX_DENSE_LEVELS) + 1)
    return [label_of(level) for level in n]


def _named(choice: ContrastChoice, n: Any, contrasts: bool) -> PartlyNamed:
    rows = _levels(n)
    levels = [str(level) for level in rows]
    if flag("contrasts", contrasts):
        return _matrix(choice.for_levels(levels, "n"), rows)
    return _matrix(Contrast.indicators(levels), rows)


def _matrix(contrast: Contrast, rows: Any) -> PartlyNamed:
    names = list(contrast.names)
    is_numbered = contrast.indicated is None and names == [str(number + 1) for number in range(len(names))]
    return PartlyNamed(contrast.matrix, index=rows, columns=None if is_numbered else names)
