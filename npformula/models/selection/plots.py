"""The plots of `glmnet`, `cv_glmnet` and `regsubsets` fits."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from npformula.conditions import ArgumentError, DataError, choose
from npformula.core.arrays import Floats
from npformula.graphics import canvas, legends, marks, sequences, style
from npformula.graphics.options import plot_function
from npformula.printing.numbers import format_general, signif

if TYPE_CHECKING:
    from npformula.models.selection.cv_glmnet import CrossValidatedNet
    from npformula.models.selection.glmnet import ElasticNetFit
    from npformula.models.selection.regsubsets import SubsetsFit

_MOST_LABELS = 20
_CRITERIA = {"bic": "bic", "Cp": "cp", "adjr2": "adjr2", "r2": "rsq"}


@plot_function
def coefficient_paths(
    fit: ElasticNetFit,
    xvar: str = "lambda",
    *,
    label: bool = False,
    sign_lambda: int = -1,
    main: Any = None,
    ax: Any = None,
) -> Any:
    """Plot each coefficient along the path, under the number that are nonzero.

    Parameters
    ----------
    xvar : ``"lambda"`` for its logarithm, ``"norm"`` for the sum of the coefficients' sizes, or ``"dev"``.
    label : whether to name the curves, or the twenty that end farthest from zero.
    sign_lambda : -1 puts the larger models on the right; 1 on the left.
    """
    slopes = fit.path.coefficients[:, 1:]
    across, name = {
        "lambda": _log_penalties(fit.path.lambdas, sign_lambda),
        "norm": (np.abs(slopes).sum(axis=1), "L1 Norm"),
        "dev": (fit.path.explained, "Fraction Deviance Explained"),
    }[choose("xvar", xvar, ["lambda", "norm", "dev"])]
    shown = _finite_steps(across)
    columns = np.flatnonzero(slopes.any(axis=0))
    across, slopes = across[shown], slopes[shown][:, columns]
    ax = canvas.get_axes(ax)
    marks.line(ax, across[[0, -1]], [0, 0], color=style.GREY, linewidth=0.8, linestyle="--", zorder=1)
    sequences.curves(ax, across, slopes)
    canvas.set_titles(ax, name, "Coefficients")
    sequences.top_counts(ax, across, fit.df[shown], "Nonzero coefficients", main)
    if label:
        named = np.argsort(-np.abs(slopes[-1]))[:_MOST_LABELS]
        sequences.end_labels(ax, across, slopes[-1, named], [fit.xnames[column] for column in columns[named]], named)
    return ax


@plot_function
def validation_curve(fit: CrossValidatedNet, *, sign_lambda: int = -1, main: Any = None, ax: Any = None) -> Any:
    """Plot the measure, with a standard error either side, and lines at `lambda_min` and `lambda_1se`."""
    across, name = _log_penalties(fit.lambda_, sign_lambda)
    shown = _finite_steps(across)
    ax = canvas.get_axes(ax)
    marks.error_bars(ax, across[shown], fit.cvm[shown], fit.cvlo[shown], fit.cvup[shown], joined=False, color="#B5B5B5")
    marks.points(ax, across, fit.cvm, series=0, alpha=1, zorder=4)
    looks = [("lambda.min", "--", style.INK), ("lambda.1se", ":", style.colour(1))]
    for place, (which, dash, colour) in zip(fit.index["Lambda"], looks, strict=True):
        if np.isfinite(across[place]):
            marks.reference_line(ax, v=across[place], label=which, linestyle=dash, color=colour)
    canvas.set_titles(ax, name, fit.name)
    sequences.top_counts(ax, across[shown], fit.glmnet_fit.df[shown], "Nonzero coefficients", main)
    legends.legend(ax)
    return ax


@plot_function
def subset_table(fit: SubsetsFit, scale: str = "bic", *, labels: Any = None, ax: Any = None) -> Any:
    """Shade the columns in each model, the best model on top and darkest.

    Parameters
    ----------
    scale : ``"bic"``, ``"Cp"``, ``"adjr2"`` or ``"r2"``.
    labels : other names for the columns, the intercept's included.
    """
    scale, report = choose("scale", scale, _CRITERIA), fit.summary()
    values = np.asarray(getattr(report, _CRITERIA[scale]))
    names = list(report.which.columns if labels is None else labels)
    if len(names) != report.which.shape[1]:
        raise ArgumentError(f"'labels' must hold {report.which.shape[1]} names")
    merits = values if scale in ("adjr2", "r2") else -values
    order = np.array([place for place in np.argsort(merits, kind="stable") if np.isfinite(merits[place])])
    if not len(order):
        raise DataError(f"no model has a finite {scale}; choose another 'scale'")
    cells = report.which.to_numpy()[order]
    used = cells.any(axis=0) | (len(names) <= 40)
    ax = canvas.get_axes(ax, size=(6.5, 4.8))
    shades = (merits[order] - merits[order[0]]) / (np.ptp(merits[order]) or 1)
    row_names = [format_general(value, 6) for value in signif(values[order], 3)]
    sequences.shaded_table(
        ax, cells[:, used], shades if len(order) > 1 else shades + 1, row_names, np.array(names)[used].tolist()
    )
    canvas.set_titles(ax, None, scale)
    return ax


def _log_penalties(lambdas: Floats, sign: int) -> tuple[Floats, str]:
    sign = choose("sign_lambda", sign, [-1, 1])
    return sign * np.log(np.asarray(lambdas)), "Log(λ)" if sign > 0 else "-Log(λ)"


def _finite_steps(across: Floats) -> Any:
    if not np.isfinite(across).any():
        raise DataError("a penalty of zero has no logarithm to plot")
    return np.isfinite(across)
