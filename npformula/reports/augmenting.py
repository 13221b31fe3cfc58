"""A fit's data with its predictions and diagnostics beside them."""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, NotApplicableError, choose, flag, positive_number
from npformula.fits.fit import Fit
from npformula.fits.linear import Linear
from npformula.formulas.dataset import Dataset
from npformula.formulas.frame import ModelFrame
from npformula.rbase.columns import as_numbers
from npformula.rbase.containers import Table
from npformula.rbase.labels import index_items


def augment(
    fit: Any,
    data: Any = None,
    newdata: Any = None,
    *,
    se_fit: bool = False,
    interval: str = "none",
    conf_level: float = 0.95,
    type_predict: str | None = None,
    type_residuals: str | None = None,
) -> Table:
    """Return a fit's rows with `.fitted` and `.resid` added, as broom's ``augment`` does. The rows keep their labels.

    On their own rows `lm` and `glm` add `.hat`, `.sigma`, `.cooksd` and `.std.resid`. For a model of classes
    `.fitted` is the predicted class, and each class has a column of probabilities, `.prob.<class>`.

    Parameters
    ----------
    data : the frame that the model was fitted to, to keep all its columns in place of the formula's variables.
    newdata : other rows to predict.
    se_fit, interval, conf_level : as in the fit's `predict`; they add `.se.fit`, `.lower` and `.upper`.
    type_predict : for `glm` and `gam`, ``"link"`` (the default) or ``"response"``.
    type_residuals : for `glm` and `gam`, ``"deviance"`` (the default) or ``"pearson"``.

    Examples
    --------
    >>> augment(lm("dist ~ speed", data("cars"))).head(2).round(3)
      dist speed .fitted .resid  .hat .sigma .cooksd .std.resid
    1    2     4  -1.849  3.849 0.115 15.531   0.005      0.266
    2   10     4  -1.849 11.849 0.115 15.433   0.044      0.819
    """
    if not isinstance(fit, Fit):
        raise NotApplicableError(f"augment does not apply to a {type(fit).__name__}")
    if data is not None and newdata is not None:
        raise ArgumentError("give 'data' or 'newdata', not both")
    has_link = hasattr(type(fit), "linear_predictors")
    if not has_link and (type_predict or type_residuals):
        raise fit.not_applicable("type_predict" if type_predict else "type_residuals")
    options: dict[str, Any] = {"se_fit": True} if flag("se_fit", se_fit) else {}
    if interval != "none":
        options |= {"interval": interval, "level": positive_number("conf_level", conf_level, 1)}
    if has_link:
        options["type"] = choose("type_predict", type_predict or "link", ["link", "response"])
    rows, response = None if newdata is None else Dataset.read(newdata, "newdata"), fit.frame.terms.response
    is_observed = rows is None or (response is not None and set(response.names) <= set(rows.names))
    has_plain_residuals = is_observed and not has_link and fit.classes is None
    frame = fit.frame.at(rows, response=has_plain_residuals)
    columns = _requested(fit, frame, newdata, options) if options else {}
    if not options or has_plain_residuals:
        expected = fit.response_at(frame)
        columns = columns or _predictions(fit, expected)
    if has_plain_residuals:
        observed = fit.observed() if rows is None else _new_response(frame).reshape(expected.shape)
        columns |= _spread(".resid", fit, observed - expected)
    if rows is not None:
        return _beside(rows.to_pandas(), columns)
    kind = choose("type_residuals", type_residuals or "deviance", ["deviance", "pearson"])
    if has_link:
        columns[".resid"] = _unpadded(frame, fit.residuals(type=kind))  # type: ignore[attr-defined]
    return _beside(_own_rows(fit, data), columns | _influence(fit, kind))


def _predictions(fit: Fit, expected: np.ndarray) -> dict[str, Any]:
    if fit.classes is None:
        return _spread(".fitted", fit, expected)
    codes = np.where(np.isnan(expected).any(axis=1), -1, np.nan_to_num(expected).argmax(axis=1))
    probabilities = {f".prob.{name}": column for name, column in zip(fit.classes, expected.T, strict=True)}
    return {".fitted": pd.Categorical.from_codes(codes, list(fit.classes)), **probabilities}


def _requested(fit: Any, frame: ModelFrame, newdata: Any, options: dict[str, Any]) -> dict[str, Any]:
    """Return the columns that the fit's own `predict` gives with these options."""
    known = inspect.signature(fit.predict).parameters
    if "se_fit" in options and "se_fit" not in known and "se" in known:
        options["se"] = options.pop("se_fit")
    if unknown := [name for name in options if name not in known]:
        raise fit.not_applicable(unknown[0])
    result = fit.predict(newdata, **options)
    errors = {".se.fit": _unpadded(frame, result.se_fit)} if {"se", "se_fit"} & options.keys() else {}
    values = _unpadded(frame, result.fit if errors else result)
    if "interval" in options:
        return dict(zip([".fitted", ".lower", ".upper"], values.T, strict=True)) | errors
    return {".fitted": values} | errors


def _new_response(frame: ModelFrame) -> np.ndarray:
    assert frame.response is not None
    return as_numbers(frame.response, frame.response_label)


def _influence(fit: Fit, kind: str) -> dict[str, Any]:
    if not isinstance(fit, Linear):
        return {}
    deletion = fit.deletion  # type: ignore[attr-defined]
    return {
        ".hat": deletion.leverages,
        ".sigma": deletion.deleted_sigmas,
        ".cooksd": deletion.cooks_distances,
        ".std.resid": deletion.standardized(kind),
    }


def _spread(name: str, fit: Any, values: np.ndarray) -> dict[str, Any]:
    """Name a column of values or, for several responses, each of theirs."""
    if values.ndim == 1:
        return {name: values}
    return {f"{name}.{response}": column for response, column in zip(fit.responses, values.T, strict=True)}


def _unpadded(frame: ModelFrame, result: Any) -> np.ndarray:
    """Return a labelled result's values on the rows in use."""
    values = np.asarray(result)
    return values if len(values) == frame.rows.count else values[frame.rows.complete]


def _own_rows(fit: Fit, data: Any) -> pd.DataFrame:
    if data is None:
        return fit.model_frame()
    given, rows = Dataset.read(data).to_pandas(), fit.frame.rows
    if given.index.equals(rows.environment.index):
        return given.iloc[rows.positions]
    if not (given.index.is_unique and rows.index.isin(given.index).all()):
        raise DataError("the row labels of 'data' are not those of the fit's data; for other rows use newdata=")
    return given.loc[rows.index]


def _beside(rows: pd.DataFrame, columns: dict[str, Any]) -> Table:
    if rows.columns.names != [None] or not columns.keys().isdisjoint(index_items(rows.columns)):
        return Table(rows).assign(**columns)  # which keeps headings and replaces, but is slow
    return Table(pd.concat([rows, pd.DataFrame(columns, index=rows.index)], axis=1))
