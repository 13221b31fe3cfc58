"""Variance inflation factors, generalised to terms of several columns (Fox and Monette, 1992)."""

from __future__ import annotations

from typing import Any

import numpy as np

from npformula.conditions import DataError, choose, warn
from npformula.core.arrays import Booleans, Floats, one_blas_thread, row_lengths
from npformula.core.triangles import with_inverse
from npformula.fits.linear import Linear
from npformula.fits.parametric import Parametric
from npformula.inference.checks import refuse_aliased
from npformula.rbase.containers import Table, Vector

_NOTHING = "--  "


def vif(fit: Parametric, type: str = "terms") -> Vector | Table:
    """Return car's ``vif``: a vector if each term has one coefficient, and otherwise a table."""
    by_predictor = choose("type", type, ["terms", "predictor"]) == "predictor"
    terms = fit.frame.terms
    refuse_aliased(fit, "their inflation is infinite, so drop them")
    if len(terms.labels) < 2:
        raise DataError("the model contains fewer than 2 terms, so none can inflate another's variance")
    if not terms.intercept:
        warn("No intercept: vifs may not be sensible.")
    places = fit.parameter_columns(fit.design)
    assign = np.where(places < 0, 0, fit.design.assign[places])
    inflation = _Inflation((fit.basis.root if isinstance(fit, Linear) else fit.covariance_root)[assign > 0])
    assign = assign[assign > 0] - 1
    if by_predictor:
        return _by_predictor(fit, inflation, assign)
    columns = inflation.columns([assign == term for term in range(len(terms.labels))])
    if (columns["Df"] == 1).all():
        return Vector(columns["GVIF"], index=list(terms.labels))
    return Table(columns, index=list(terms.labels))


class _Inflation:
    """Works on a root of the slopes' covariance, whose determinants then neither overflow nor lose half the digits."""

    def __init__(self, root: Floats) -> None:
        with one_blas_thread(root.size):
            self.root = _triangle(root / row_lengths(root)[:, None])
            self.inverse_root = with_inverse(np.arange(len(root)), self.root.T).inverse

    def columns(self, groups: list[Booleans]) -> dict[str, Any]:
        """A group's GVIF is the determinant of its block of the covariance times that of its block of the inverse."""
        df = np.array([group.sum() for group in groups])
        # All the other columns together have the same GVIF, and may be far fewer.
        sides = [~group if 2 * count > len(group) else group for group, count in zip(groups, df, strict=True)]
        with one_blas_thread(self.root.size):
            logs = np.array([_log_volume(self.root[side]) + _log_volume(self.inverse_root[side]) for side in sides])
        with np.errstate(over="ignore"):
            return {"GVIF": np.exp(2 * logs), "Df": df, "GVIF^(1/(2*Df))": np.exp(logs / df)}


def _triangle(rows: Floats) -> Floats:
    """Return the square matrix whose rows have the same lengths and angles as these."""
    return np.asarray(np.linalg.qr(rows.T, mode="r")).T


def _log_volume(rows: Floats) -> float:
    sides = row_lengths(rows) if len(rows) < 2 else np.abs(_triangle(rows).diagonal())
    return float(np.log(sides).sum())


def _by_predictor(fit: Parametric, inflation: _Inflation, assign: Any) -> Vector | Table:
    """Group each column of the data with all that it interacts with."""
    terms, data = fit.frame.terms, fit.frame.rows.environment.data

    def sources(variable: str) -> list[str]:
        names = terms.variables[variable].names
        return [name for name in names if name in data] or list(names)

    uses = [{name for variable in variables for name in sources(variable)} for variables in terms.term_variables]
    predictors = list(dict.fromkeys(name for variable in terms.predictors for name in sources(variable)))
    circles = [set().union(*(used for used in uses if name in used)) for name in predictors]
    columns = inflation.columns([np.array([used <= circle for used in uses])[assign] for circle in circles])
    if (columns["Df"] == 1).all():
        return Vector(columns["GVIF"], index=predictors)
    columns["Interacts With"] = [
        ", ".join(other for other in predictors if other in circle and other != name) or _NOTHING
        for name, circle in zip(predictors, circles, strict=True)
    ]
    columns["Other Predictors"] = [
        ", ".join(other for other in predictors if other not in circle) or _NOTHING for circle in circles
    ]
    return Table(columns, index=predictors)
