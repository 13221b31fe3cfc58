"""Covariances of the coefficients that hold whatever the errors' variances."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy

from npformula.conditions import ArgumentError, DataError, SeparationWarning, choose, flag, listing, warn
from npformula.core.arrays import Floats, one_blas_thread
from npformula.core.grouped import weighted_products
from npformula.fits.linear import Linear
from npformula.formulas.scope import Scope
from npformula.inference.checks import linear_fit, refuse_aliased, require_residual_df
from npformula.inference.companion.covariance import Covariance
from npformula.rbase.columns import read_numbers
from npformula.rbase.labels import match_labels

_HCCM_TYPES = ("hc3", "hc0", "hc1", "hc2", "hc4")
_SANDWICH_TYPES = ("HC3", "const", "HC", "HC0", "HC1", "HC2", "HC4", "HC4m", "HC5")
_FULL_LEVERAGE = 1 - np.finfo(float).eps ** 0.5


def hccm(fit: Any, /, type: str = "hc3", singular_ok: bool = True) -> Covariance:
    """Return a heteroscedasticity-corrected covariance matrix of the coefficients, as car's ``hccm`` does.

    Parameters
    ----------
    fit : from `lm` or `glm`.
    type : ``"hc0"`` (White's), ``"hc1"``, ``"hc2"``, ``"hc3"`` or ``"hc4"``.
    singular_ok : whether aliased coefficients are left out, rather than refused.

    Examples
    --------
    >>> hccm(lm("dist ~ speed", data("cars"))).round(3)
                (Intercept)  speed
    (Intercept)      35.186 -2.390
    speed            -2.390  0.183
    """
    fit, kind = linear_fit(fit, "hccm"), choose("type", type, _HCCM_TYPES)
    if not flag("singular_ok", singular_ok):
        refuse_aliased(fit)
    if rows := _rows_of_full_leverage(fit):
        raise DataError(f"hccm is undefined or singular, since {rows}; drop those rows, or use vcov_hc(type='HC1')")
    root = fit.basis.root @ _meat_root(fit, _score_variances(fit, kind.upper()))
    return _labelled(fit, root, "hccm", "" if kind == "hc3" else kind)


def vcov_hc(fit: Any, /, type: str = "HC3", omega: Any = None, sandwich: bool = True) -> Covariance:
    """Return a heteroscedasticity-consistent covariance matrix of the coefficients, as sandwich's ``vcovHC`` does.

    Parameters
    ----------
    fit : from `lm` or `glm`.
    type : ``"const"``, ``"HC0"`` (or ``"HC"``), ``"HC1"``, ``"HC2"``, ``"HC3"``, ``"HC4"``, ``"HC4m"`` or ``"HC5"``.
    omega : in place of `type`, a variance for each row, or a function ``(residuals, diaghat, df)`` that gives them.
    sandwich : if False, only the meat is returned.

    Examples
    --------
    >>> vcov_hc(lm("dist ~ speed", data("cars")), type="HC1").round(3)
                (Intercept)  speed
    (Intercept)      31.992 -2.160
    speed            -2.160  0.166
    """
    fit, kind = linear_fit(fit, "vcov_hc"), choose("type", type, _SANDWICH_TYPES)
    scale = _score_scale(fit)
    if omega is not None:
        variances = _given_variances(fit, omega, scale)
    else:
        if kind in ("HC2", "HC3", "HC4", "HC4m", "HC5") and (rows := _rows_of_full_leverage(fit)):
            warn(f"{kind} covariances are undefined, since {rows}; drop those rows, or use type='HC1'")
        variances = _score_variances(fit, kind)
    meat, basis = _meat_root(fit, variances), fit.basis
    if flag("sandwich", sandwich):
        return _labelled(fit, basis.root @ meat, "vcovHC", "" if kind == "HC3" else kind)
    root = np.zeros(basis.root.shape)
    root[basis.kept] = basis.coordinates(np.eye(len(root))[:, basis.kept]).T @ meat / (scale * fit.nobs() ** 0.5)
    return _labelled(fit, root, "meatHC", "" if kind == "HC3" else kind)


vars(vcov_hc)["r_name"] = "vcovHC"


def adjusted_covariance(fit: Any, vcov_: Any, white_adjust: Any) -> Any:
    """Return what ``white_adjust=`` stands for or, if that is False, `vcov_`."""
    kind = choose("white_adjust", white_adjust, [False, True, *_HCCM_TYPES])
    if kind and vcov_ is not None:
        raise ArgumentError("give 'white_adjust' or 'vcov_', not both")
    return hccm(fit, kind if isinstance(kind, str) else "hc3") if kind else vcov_


def _labelled(fit: Linear, root: Floats, function: str, kind: str) -> Covariance:
    if getattr(fit, "separated", False):
        warn(
            "under separation a sandwich gives small standard errors to estimates that are infinite; "
            "use confint or likelihood-ratio tests for those",
            SeparationWarning,
        )
    arguments = [Scope().name_of(fit) or "model", *([f'type = "{kind}"'] if kind else [])]
    names = [fit.parameter_names[column] for column in fit.basis.kept]
    return Covariance.from_root(root[fit.basis.kept], names, f"{function}({', '.join(arguments)})")


def _rows_of_full_leverage(fit: Linear) -> str:
    rows = np.flatnonzero(fit.leverages > _FULL_LEVERAGE)
    return f"the hat values are 1 at {listing(fit.frame.rows.index[rows])}" if len(rows) else ""


def _scores(fit: Linear) -> Floats:
    """Return what multiplies each row of the design in the estimating equations."""
    residuals = fit.residual_values("working")
    return residuals if fit.working_weights is None else residuals * fit.working_weights


def _score_scale(fit: Linear) -> float:
    """Return the dispersion by which sandwich divides a glm's scores. It cancels in the whole sandwich."""
    if fit.family is None or not fit.has_dispersion:
        return 1.0
    total = fit.nobs() if fit.working_weights is None else fit.working_weights.sum()
    return float(np.square(_scores(fit)).sum() / total) or 1.0


def _given_variances(fit: Linear, omega: Any, scale: float) -> Floats:
    if callable(omega):
        omega = omega(_scores(fit) / scale, fit.leverages.copy(), fit.df_residual())
    variances, rows = read_numbers(match_labels(omega, fit.frame.rows.index, "omega"), "omega"), fit.design.rows
    if variances.shape not in ((1,), (rows,)) or not (np.isfinite(variances) & (variances >= 0)).all():
        raise ArgumentError(f"'omega' must give a finite, non-negative variance for each of the fit's {rows} rows")
    return variances * scale**2 * (fit.design.row_weights > 0)


def _score_variances(fit: Linear, kind: str) -> Floats:
    require_residual_df(fit, "a sandwich covariance")
    squares, rows = np.square(_scores(fit)), fit.nobs()
    if kind == "const":
        return (fit.design.row_weights > 0) * (squares.sum() / fit.df_residual())
    if kind in ("HC", "HC0", "HC1"):
        return squares * (rows / fit.df_residual() if kind == "HC1" else 1.0)
    leverages = fit.leverages
    if leverages.max() > _FULL_LEVERAGE:
        return np.full(len(squares), np.nan)
    if kind in ("HC2", "HC3"):
        return squares / (1 - leverages) ** (1 if kind == "HC2" else 2)
    relative = leverages * (rows / max(fit.rank, 1))
    if kind == "HC4":  # Cribari-Neto (2004)
        power = np.minimum(4, relative)
    elif kind == "HC4m":  # Cribari-Neto and da Silva (2011)
        power = np.minimum(1, relative) + np.minimum(1.5, relative)
    else:  # Cribari-Neto, Souza and Vasconcellos (2007)
        power = np.minimum(relative, max(4, 0.7 * relative.max())) / 2
    with np.errstate(all="ignore"):
        return squares / (1 - leverages) ** power


def _meat_root(fit: Linear, variances: Floats) -> Floats:
    """Return a root of X' diag(variances) X, with X in the fit's orthonormal basis."""
    if not (fit.rank and np.isfinite(variances).all()):
        return np.full((fit.rank, fit.rank), np.nan)
    with one_blas_thread(fit.design.matrix.size):
        z, transform = fit.basis.factored(fit.design.matrix, fit.working_weights)
        products = weighted_products(z, variances)
        meat = transform.T @ products @ transform
        # A variance that is no more than the rounding in its terms is zero.
        terms = np.square(np.sqrt(np.abs(products.diagonal())) @ np.abs(transform))
        triangle, order, rank, _ = scipy.linalg.lapack.dpstrf(meat, 1e-14 * terms.max())
    root = np.zeros(meat.shape)
    root[order - 1, :rank] = np.triu(triangle[:rank]).T
    return root
