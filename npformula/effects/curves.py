"""A fit's own curve, for adding to a plot of its data."""

from __future__ import annotations

from typing import Any

import numpy as np

from npformula.conditions import listing
from npformula.effects.predictors import focus_on
from npformula.effects.request import Request
from npformula.graphics import canvas, marks
from npformula.graphics.canvas import Axes


def add_fitted_curve(fit: Any, ax: Any, look: dict[str, Any]) -> Axes:
    """Draw the fitted mean, or each class's probability, over the range of the fit's one predictor."""
    request = Request(fit, "lines", {"se": False})
    names = request.predictors.names
    if len(names) != 1 or request.predictors[names[0]].is_factor:
        advice = f"it needs one numeric predictor, not {listing(names) or 'none'}; use predictor_effects(fit).plot()"
        raise fit.not_applicable("lines", advice)
    predictor = request.predictors[names[0]]
    focus = focus_on(predictor, np.linspace(predictor.known.min(), predictor.known.max(), 400))
    effect, ax = request.effect([], focus), canvas.current_axes(ax)
    curves = effect.on_scale(effect.scales[0])[0].reshape(len(focus.values), -1).T
    for series, (label, curve) in enumerate(zip(fit.classes or [None], curves, strict=True)):
        marks.line(ax, focus.values, curve, **{"series": series, "label": label, **look})
    return ax
