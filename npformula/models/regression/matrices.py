"""A formula's frame and design matrix, without a model."""

from __future__ import annotations

from typing import Any

from npformula.conditions import ArgumentError, suggestion
from npformula.fits.call import Call, model_function
from npformula.fits.fit import Fit
from npformula.formulas.frame import ModelFrame
from npformula.rbase.containers import Table


def model_matrix(formula: str | Fit, data: Any = None, **options: Any) -> Table:
    """Return the design matrix of a formula or a fit, as R's ``model.matrix`` does.

    With a formula it takes `subset`, `na_action` and `contrasts` (or R's `contrasts_arg`), and empty levels keep their
    columns. With a fit and `data`, it gives the fit's columns on that data.

    Examples
    --------
    >>> model_matrix("~ g * x", {"g": ["b", "a"], "x": [1.5, 2]})
      (Intercept) gb   x gb:x
    1           1  1 1.5  1.5
    2           1  0 2.0  0.0
    """
    if "contrasts_arg" in options and "contrasts" not in options:
        options["contrasts"] = options.pop("contrasts_arg")
    frame = _frame_of("model_matrix", formula, data, options)
    return Table(frame.design.x, index=frame.rows.index, columns=list(frame.design.names), copy=True)


def model_frame(formula: str | Fit, data: Any = None, **options: Any) -> Table:
    """Return the variables of a formula or a fit, on the rows that are used, as R's ``model.frame`` does.

    With a formula it takes `subset`, `weights`, `offset` and `na_action`.

    Examples
    --------
    >>> model_frame("log(dist) ~ speed", data("cars"), subset="dist < 5")
      log(dist) speed
    1 0.6931472     4
    3 1.3862944     7
    """
    return _frame_of("model_frame", formula, data, options).to_pandas()


def _frame_of(caller: str, formula: str | Fit, data: Any, options: dict[str, Any]) -> ModelFrame:
    known = vars(frame)["order"]
    for name in options:
        if name not in known:
            raise ArgumentError(f"{caller} has no option '{name}'{suggestion(name, known)}")
    if not isinstance(formula, Fit):
        return frame(formula, data, **options)
    if options:
        raise ArgumentError(f"'{next(iter(options))}' applies to a formula; a fit has settled it already")
    return formula.frame.at(data)


@model_function("model.frame")
def frame(
    call: Call,
    *,
    subset: Any = None,
    weights: Any = None,
    offset: Any = None,
    na_action: str = "omit",
    contrasts: dict[str, Any] | None = None,
) -> ModelFrame:
    return call.frame(drop_levels=False)
