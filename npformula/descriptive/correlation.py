"""R's ``cor``, ``cov``, ``var`` and ``sd``."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, choose, flag, listing, warn
from npformula.core.arrays import Floats, take_rows
from npformula.core.association import centred_products, mid_ranks, pairwise_products, sign_products
from npformula.descriptive.inputs import as_frame, frame_numbers
from npformula.descriptive.matrices import PartlyNamed
from npformula.printing.numbers import mark_undefined
from npformula.rbase.columns import read_numbers
from npformula.rbase.containers import Array, Table
from npformula.rbase.labels import match_labels

_USES = ("everything", "all.obs", "complete.obs", "na.or.complete", "pairwise.complete.obs")
_METHODS = ("pearson", "kendall", "spearman")
_MAX_CELLS = 100_000_000


def cor(x: Any, y: Any = None, *, use: str = "everything", method: str = "pearson") -> Any:
    """Return the correlation of two vectors, or those between the columns of frames, as R's ``cor`` does.

    Parameters
    ----------
    use : what missing values do. ``"everything"``: make the result NA; ``"all.obs"``: raise an error;
        ``"complete.obs"`` or ``"na.or.complete"``: drop their rows; ``"pairwise.complete.obs"``: drop them by pairs.
    method : ``"pearson"``, ``"kendall"`` or ``"spearman"``.

    Examples
    --------
    >>> cor(data("cars"))
              speed      dist
    speed 1.0000000 0.8068949
    dist  0.8068949 1.0000000
    """
    return _associate(x, y, use, method, standardised=True)


def cov(x: Any, y: Any = None, *, use: str = "everything", method: str = "pearson") -> Any:
    """Return covariances, with divisor n - 1, as R's ``cov`` does; the options are as in `cor`.

    Examples
    --------
    >>> cov(data("cars"))
              speed     dist
    speed  27.95918 109.9469
    dist  109.94694 664.0608
    """
    return _associate(x, y, use, method, standardised=False)


def var(x: Any, y: Any = None, *, na_rm: bool = False, use: str | None = None) -> Any:
    """Return a vector's variance, with divisor n - 1, and otherwise `cov`, as R's ``var`` does.

    ``na_rm=True`` leaves out incomplete rows; `use` is as in `cor`.

    Examples
    --------
    >>> var([1, 2, 6, np.nan], na_rm=True)
    7.0
    """
    use = use or ("na.or.complete" if flag("na_rm", na_rm) else "everything")
    if y is None and as_frame(x) is None and np.ndim(x) < 2:
        return float(cov(read_numbers(x, "x")[:, None], use=use).item())
    return cov(x, y, use=use)


def sd(x: Any, *, na_rm: bool = False) -> float:
    """Return a vector's standard deviation, with divisor n - 1, as R's ``sd`` does.

    ``na_rm=True`` leaves out missing values.

    Examples
    --------
    >>> sd([1, 3, 5])
    2.0
    """
    if as_frame(x) is not None:
        raise ArgumentError("sd takes a vector; for each column of a frame, use its .std()")
    return math.sqrt(var(read_numbers(x, "x").ravel(), na_rm=na_rm))


def cov2cor(V: Any) -> Table | Array:
    """Turn a covariance matrix into correlations, as R's ``cov2cor`` does.

    Examples
    --------
    >>> cov2cor(vcov(lm("dist ~ speed", data("cars"))))
                (Intercept)      speed
    (Intercept)   1.0000000 -0.9468008
    speed        -0.9468008  1.0000000
    """
    values = read_numbers(V, "V")
    if values.ndim != 2 or len(values) != values.shape[1]:
        raise ArgumentError("'V' must be a square matrix")
    if not (values.diagonal() > 0).all():
        warn("the diagonal of 'V' has entries that are missing or not positive, so the result is doubtful")
    with np.errstate(all="ignore"):
        spreads = np.sqrt(values.diagonal())
        correlations = values / spreads / spreads[:, None]
    np.fill_diagonal(correlations, 1.0)
    return Table(correlations, index=V.index, columns=V.columns) if isinstance(V, pd.DataFrame) else Array(correlations)


def _associate(x: Any, y: Any, use: str, method: str, *, standardised: bool) -> Any:
    use, method = choose("use", use, _USES), choose("method", method, _METHODS)
    if isinstance(x, (pd.Series, pd.DataFrame)) and isinstance(y, (pd.Series, pd.DataFrame)) and len(x) == len(y):
        y = match_labels(y, x.index, "y")
    left, rows = _read(x, "x")
    right, columns = (left, rows) if y is None else _read(y, "y")
    if y is None and left.ndim == 1:
        raise ArgumentError("give both 'x' and 'y', or a frame or matrix as 'x'")
    if len(left) != len(right):
        raise DataError(f"'x' has {len(left)} rows, but 'y' has {len(right)}")
    first, second = (part[:, None] if part.ndim == 1 else part for part in (left, right))
    if not 0 < first.shape[1] * second.shape[1] <= _MAX_CELLS:
        raise DataError(
            f"the result must have from 1 to {_MAX_CELLS:,} cells, not {first.shape[1]} by {second.shape[1]}"
        )

    with np.errstate(all="ignore"):
        products, left_squares, right_squares, counts = _sums(first, None if y is None else second, use, method)
        if standardised:
            values = (products / np.sqrt(left_squares) / np.sqrt(right_squares)).clip(-1, 1)
        else:
            values = products if method == "kendall" else products / (counts - 1)
    constant = standardised & (counts > 1) & ((left_squares == 0) | (right_squares == 0))
    values = np.where(constant | (counts < 2), np.nan, mark_undefined(values))
    if constant.any():
        names = [] if rows is None else rows[((left_squares == 0) & constant).any(axis=1)]
        warn("the standard deviation is zero" + (f" for {listing(names)}" if len(names) else ""))
    if standardised and y is None and len(first) > 1:
        known = (
            ~np.isnan(values.diagonal())
            if use.startswith("pairwise")
            else np.full(len(values), counts.max() > 1 or use == "everything")
        )
        values[known, known] = 1.0
    if left.ndim == right.ndim == 1:
        return float(values.item())
    if rows is None and columns is None:
        return Array(values)
    return (PartlyNamed if rows is None or columns is None else Table)(values, index=rows, columns=columns)


def _read(x: Any, name: str) -> tuple[Floats, pd.Index | None]:
    frame = as_frame(x)
    return (read_numbers(x, name), None) if frame is None else (frame_numbers(frame), frame.columns)


def _sums(x: Floats, y: Floats | None, use: str, method: str) -> tuple[Floats, Floats, Floats, Floats]:
    """Return, for each pair of columns, the sum of products, the two sums of squares, and the number of rows used."""
    other = x if y is None else y
    has_gaps = use != "everything" and any(np.isnan(part.min(initial=0)) for part in ([x] if y is None else [x, y]))
    if has_gaps and use == "all.obs":
        raise DataError("there are missing values, and use is 'all.obs'")
    if has_gaps and use == "pairwise.complete.obs":
        return _pairwise_sums(x, other, method)
    if has_gaps:
        complete = np.flatnonzero(~(np.isnan(x).any(axis=1) | np.isnan(other).any(axis=1)))
        x, y = take_rows(x, complete), None if y is None else take_rows(y, complete)
    if not len(x) and use == "complete.obs":
        raise DataError("no row is complete")
    counts = np.full((x.shape[1], other.shape[1]), float(len(x)))
    if len(x) < 2:
        return counts, counts, counts, counts
    scores = (mid_ranks(x), None if y is None else mid_ranks(y)) if method == "spearman" else (x, y)
    products, left_squares, right_squares = (sign_products if method == "kendall" else centred_products)(*scores)
    # A missing value shows in Pearson's sums, which spares a search for one.
    if use == "everything" and (method != "pearson" or np.isnan(products).any()):
        counts[np.isnan(x.min(axis=0))] = counts[:, np.isnan(other.min(axis=0))] = 0
    return products, left_squares[:, None], right_squares[None, :], counts


def _pairwise_sums(x: Floats, y: Floats, method: str) -> tuple[Floats, Floats, Floats, Floats]:
    sums = np.array(pairwise_products(x, y)) if method == "pearson" else np.full((4, x.shape[1], y.shape[1]), np.nan)
    for i, j in np.argwhere(np.isnan(sums).any(axis=0)):
        if y is x and j < i:
            sums[:, i, j] = sums[[0, 2, 1, 3], j, i]
        else:
            sums[:, i, j] = np.ravel(_sums(x[:, [i]], y[:, [j]], "na.or.complete", method))
    return sums[0], sums[1], sums[2], sums[3]
