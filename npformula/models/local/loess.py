"""Local polynomial regression: the function that reads the options and chooses the span."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, FormulaError, choose, flag, positive_number, warn
from npformula.fits.call import Call, model_function
from npformula.fits.tuning import Tuning, search_tuning
from npformula.formulas.frame import ModelFrame
from npformula.models.local.control import LoessSettings, read_control, read_flags
from npformula.models.local.loess_fit import LoessFit

_EVERY_SIZE = 200  # up to this many rows, every size of neighbourhood is tried
_LEAST_SPANS = (0.002, 0.02, 0.05, 0.05)  # by the number of predictors; smaller spans need very large trees


@model_function("loess")
def loess(
    call: Call,
    *,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    span: float | str | None = None,
    enp_target: float | None = None,
    degree: int = 2,
    parametric: Any = False,
    drop_square: Any = False,
    normalize: bool = True,
    family: str = "gaussian",
    control: Any = None,
    surface: str | None = None,
    statistics: str | None = None,
    trace_hat: str | None = None,
    cell: float | None = None,
    iterations: int | None = None,
) -> LoessFit:
    """Fit a smooth surface in one to four numeric predictors by local polynomials, as R's ``loess`` does.

    Parameters
    ----------
    formula, data, weights, subset, na_action : as in `lm`.
    span : the share of the rows in each neighbourhood, 0.75 by default; or ``"loocv"``, ``"gcv"`` or ``"aicc"``, to
        take the span at which that criterion is least.
    enp_target : in place of `span`, about how many equivalent parameters to use.
    degree : 0, 1 or 2.
    parametric : the predictors in which the fit is global, not local: names, 0-based positions or booleans.
    drop_square : likewise, those whose squares are left out of the local quadratics.
    normalize : whether several predictors are put on a common scale.
    family : ``"gaussian"`` for least squares, or ``"symmetric"`` to discount outliers.
    control : the result of `loess_control`.
    surface, statistics, trace_hat, cell, iterations : as in `loess_control`.

    Examples
    --------
    >>> loess("dist ~ speed", data("cars")).predict({"speed": [10, 20]})
           1        2
    21.86532 56.46132
    """
    frame = call.frame()
    predictors = frame.terms.predictors
    if not 1 <= len(predictors) <= 4 or frame.offset is not None:
        raise FormulaError(f"loess takes 1 to 4 predictors and no offset, unlike '{frame.terms.tree.text}'")
    loose = {
        "surface": surface,
        "statistics": statistics,
        "trace_hat": trace_hat,
        "cell": cell,
        "iterations": iterations,
    }
    settings = LoessSettings(
        0.75 if span is None or isinstance(span, str) else positive_number("span", span),
        choose("degree", degree, [0, 1, 2]),
        read_flags("parametric", parametric, predictors),
        read_flags("drop_square", drop_square, predictors),
        flag("normalize", normalize),
        choose("family", family, ["gaussian", "symmetric"]),
        read_control(control, loose),
    )
    if enp_target is not None and span is not None:
        warn("both 'span' and 'enp_target' were given; 'span' is used")
    elif enp_target is not None:
        settings = replace(settings, span=1.2 * len(settings.model.terms) / positive_number("enp_target", enp_target))
    tuning = None
    if isinstance(span, str):
        tuning = _search_spans(call, frame, settings, choose("span", span, ["loocv", "gcv", "aicc"]))
        settings = replace(settings, span=tuning.best)
    fit = LoessFit(call, frame, settings)
    fit.tuning = tuning
    _check_neighbourhoods(fit)
    return fit


def _check_neighbourhoods(fit: LoessFit) -> None:
    fits, span = fit.surface.fits, fit.span
    if fits.empty.any():
        raise ArgumentError(
            f"span {span:g} is too small: in some neighbourhoods no row has any weight, as happens with many ties; "
            "make it bigger"
        )
    if fits.singular.any():
        warn(
            f"pseudoinverse used in {fits.singular.sum()} of {len(fits.singular)} neighbourhoods, which have too few "
            f"distinct points; try a span bigger than {span:g}, or a lower degree"
        )


def _search_spans(call: Call, frame: ModelFrame, settings: LoessSettings, criterion: str) -> Tuning:
    """Search over the number of neighbours, up to all the rows."""
    rows, model = frame.rows.count, settings.model

    def score(neighbours: float) -> float:
        fit = LoessFit(call, frame, replace(settings, span=neighbours / rows))
        if fit.surface.fits.empty.any() or fit.surface.fits.singular.any() or fit.leverages.max() > 1 - 1e-8:
            return math.nan
        return float(getattr(fit, criterion)())

    floor = math.ceil(rows * _LEAST_SPANS[model.distance_axes - 1])
    fewest = min(rows, max(len(model.terms) + 2, floor))
    grid = np.arange(fewest, rows + 1.0) if rows <= _EVERY_SIZE else np.geomspace(fewest, rows, 40)
    found = search_tuning("span", score, grid, criterion=criterion, whole=True, rows=rows)
    if found.best == floor:
        warn(f"{criterion} is least at the smallest span tried, {floor / rows:g}; a smaller one may fit better")
    spans = dict(zip((found.values / rows).tolist(), found.scores.tolist(), strict=True))
    return Tuning.from_scores("span", spans, criterion=criterion)
