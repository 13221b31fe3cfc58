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
    columns = _predictions(fit, newdata, options)
    if newdata is None:
        columns |= _diagnostics(fit, choose("type_residuals", type_residuals or "deviance", ["deviance", "pearson"]))
        return _beside(_own_rows(fit, data), columns)
    rows = Dataset.read(newdata, "newdata")
    response = fit.frame.terms.response
    if not has_link and fit.classes is None and response and set(response.names) <= set(rows.names):
        frame = fit.frame.at(rows, response=True)
        assert frame.response is not None
        expected = fit.response_at(frame)
        observed = as_numbers(frame.response, response.text).reshape(expected.shape)
        columns |= _spread(".resid", fit, observed - expected)
    return _beside(rows.to_pandas(), columns)


def _predictions(fit: Any, newdata: Any, options: dict[str, Any]) -> dict[str, Any]:
    if "se_fit" in options and "se_fit" not in (known := inspect.signature(fit.predict).parameters) and "se" in known:
        options["se"] = options.pop("se_fit")
    if unknown := [name for name in options if name not in inspect.signature(fit.predict).parameters]:
        raise fit.not_applicable(unknown[0])
    frame = fit.frame.at(newdata)
    if fit.classes is not None:
        shares = fit.response_at(frame)
        codes = np.where(np.isnan(shares).any(axis=1), -1, np.nan_to_num(shares).argmax(axis=1))
        probabilities = {f".prob.{name}": column for name, column in zip(fit.classes, shares.T, strict=True)}
        return {".fitted": pd.Categorical.from_codes(codes, list(fit.classes)), **probabilities}
    if not options:
        return _spread(".fitted", fit, fit.response_at(frame))
    result = fit.predict(newdata, **options)
    errors = {".se.fit": _unpadded(frame, result.se_fit)} if {"se", "se_fit"} & options.keys() else {}
    values = _unpadded(frame, result.fit if errors else result)
    if "interval" in options:
        return dict(zip([".fitted", ".lower", ".upper"], values.T, strict=True)) | errors
    return {".fitted": values} | errors


def _diagnostics(fit: Any, kind: str) -> dict[str, Any]:
    if fit.classes is not None:
        return {}
    if not hasattr(type(fit), "linear_predictors"):
        residuals = _spread(".resid", fit, fit.observed() - fit.response_at(fit.frame))
    else:
        residuals = {".resid": _unpadded(fit.frame, fit.residuals(type=kind))}
    if not isinstance(fit, Linear):
        return residuals
    deletion = fit.deletion  # type: ignore[attr-defined]
    return residuals | {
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
    return Table(rows).assign(**columns)
