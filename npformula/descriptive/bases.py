"""The formula functions that learn from the data, for use outside a formula."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import DataError, flag, whole_number
from npformula.descriptive.inputs import as_frame, frame_numbers
from npformula.descriptive.matrices import with_attributes
from npformula.formulas import bases
from npformula.formulas.registry import Memory
from npformula.printing.numbers import UNDEFINED
from npformula.rbase.columns import read_numbers, read_value
from npformula.rbase.containers import Array, Vector
from npformula.rbase.values import Matrix


def poly(x: Any, degree: int = 1, *, raw: bool = False) -> Any:
    """Return polynomials orthonormal over `x` or, with ``raw=True``, its powers, as R's ``poly`` does.

    The result has `degree`, `coefs`, and ``predict(newx)``. A frame gives polynomials in all its columns.

    Examples
    --------
    >>> poly(data("cars")["speed"], 2).head(3)
               1         2
    1 -0.3079956 0.4162548
    2 -0.3079956 0.4162548
    3 -0.2269442 0.1658301
    """
    return _basis(
        bases.poly,
        Memory(),
        {"degree": whole_number("degree", degree, 1), "raw": flag("raw", raw)},
        _polynomial_attributes,
        x,
    )


def bs(
    x: Any,
    df: int | None = None,
    *,
    knots: Any = None,
    degree: int = 3,
    intercept: bool = False,
    boundary_knots: Any = None,
) -> Any:
    """Return a B-spline basis, as splines' ``bs`` does. It has `knots`, `boundary_knots`, and ``predict(newx)``.

    Parameters
    ----------
    df : the number of columns, which puts knots at quantiles; or give the inner `knots`.
    degree : that of the polynomial pieces.
    intercept : whether the basis spans the constant too.
    boundary_knots : by default the range of `x`.

    Examples
    --------
    >>> bs(data("Wage")["age"], df=6).knots
    [1] 33.75 42.00 51.00
    """
    options = _spline_options(df, knots, intercept, boundary_knots) | {"degree": whole_number("degree", degree, 1)}
    return _basis(bases.bs, Memory(), options, _spline_attributes, x)


def ns(x: Any, df: int | None = None, *, knots: Any = None, intercept: bool = False, boundary_knots: Any = None) -> Any:
    """Return a natural cubic spline basis, as splines' ``ns`` does; the options are as in `bs`.

    Examples
    --------
    >>> ns(data("Wage")["age"], df=3).head(2)
                    1         2          3
    231655  0.0000000 0.0000000  0.0000000
    86582  -0.1090352 0.2698764 -0.1547291
    """
    return _basis(bases.ns, Memory(), _spline_options(df, knots, intercept, boundary_knots), _spline_attributes, x)


def scale(x: Any, center: Any = True, scale: Any = True) -> Any:
    """Standardise a vector or each column of a frame, as R's ``scale`` does, ignoring missing values.

    The result has the shape of `x`, with `scaled_center`, `scaled_scale`, and ``predict(newx)``.

    Parameters
    ----------
    center, scale : True for the mean and the standard deviation, False for neither, or a number for each column.

    Examples
    --------
    >>> scale(data("cars")).head(2)
          speed      dist
    1 -2.155969 -1.590260
    2 -2.155969 -1.279814
    """
    frame = as_frame(x)
    source = x if frame is None else frame
    values = read_numbers(x, "x") if frame is None else frame_numbers(frame)
    if not values.size:
        raise DataError("there are no values to scale")
    options = [_by_column(option, frame, name) for name, option in (("center", center), ("scale", scale))]
    with np.errstate(all="ignore"):
        learnt = bases.centre_and_spread(values.reshape(len(values), -1), *options)
    attributes = {
        name: Array(part) if frame is None else Vector(part, index=frame.columns)
        for name, part, option in zip(("scaled:center", "scaled:scale"), learnt, options, strict=True)
        if option is not False
    }
    return _scaled(learnt, attributes, None if frame is None else list(frame.columns), source, values)


def _by_column(option: Any, frame: pd.DataFrame | None, name: str) -> Any:
    if isinstance(option, (bool, np.bool_)):
        return bool(option)
    if isinstance(option, pd.Series) and frame is not None and set(frame.columns) <= set(option.index):
        option = option[frame.columns]
    return read_numbers(option, name)


def _scaled(learnt: Any, attributes: dict[str, Any], columns: list[Any] | None, x: Any, values: Any = None) -> Any:
    if values is None:
        if (frame := as_frame(x)) is not None:
            x = frame[columns] if columns and set(columns) <= set(frame.columns) else frame
        values = read_numbers(x, "newx")
        if (values.shape[1:] or (1,)) != learnt[0].shape:
            raise DataError(f"'newx' needs the {len(learnt[0])} columns that were scaled")
    with np.errstate(all="ignore"):
        scaled = values - learnt[0]
        scaled /= learnt[1]
    if not learnt[1].all():
        scaled[np.isnan(scaled) & ~np.isnan(values)] = UNDEFINED
    remake = functools.partial(_scaled, learnt, attributes, columns)
    return with_attributes(scaled, x, getattr(x, "columns", None), attributes, remake)


def _basis(
    function: Callable[..., Matrix], memory: Memory, options: dict[str, Any], describe: Callable[..., Any], x: Any
) -> Any:
    frame = as_frame(x)
    source = x if frame is None else frame
    with np.errstate(all="ignore"):
        basis = function(memory, read_value(source, "x"), **options)
    remake = functools.partial(_basis, function, memory, options, describe)
    classes = ["poly", "matrix"] if function is bases.poly else [function.__name__, "basis", "matrix"]
    attributes = describe(memory.lesson, options, basis) | {"class": classes}
    return with_attributes(basis.values, source, basis.names, attributes, remake)


def _spline_options(df: Any, knots: Any, intercept: Any, boundary_knots: Any) -> dict[str, Any]:
    given = {"df": df, "knots": knots, "boundary_knots": boundary_knots}
    numbers = {name: read_numbers(value, name) for name, value in given.items() if value is not None}
    return numbers | {"intercept": flag("intercept", intercept)}


def _spline_attributes(lesson: Any, options: dict[str, Any], basis: Matrix) -> dict[str, Any]:
    inner, ends = (Array(part.copy()) for part in lesson)
    return {
        "degree": options.get("degree", 3),
        "knots": inner,
        "Boundary.knots": ends,
        "intercept": options["intercept"],
    }


def _polynomial_attributes(lesson: Any, options: dict[str, Any], basis: Matrix) -> dict[str, Any]:
    degrees = {"degree": Array([sum(map(int, name.split("."))) for name in basis.names or ()])}
    if lesson is None or len(lesson) > 1:
        return degrees
    (learnt,) = lesson
    squared_norms = np.cumprod(np.square([1, 1 / learnt.constant, *learnt.lengths[1:]]))
    return {"coefs": {"alpha": Array(np.add(learnt.centres, learnt.origin)), "norm2": Array(squared_norms)}} | degrees
