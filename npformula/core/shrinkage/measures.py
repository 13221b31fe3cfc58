"""The measures by which ``cv.glmnet`` compares penalties."""

from __future__ import annotations

import numpy as np

from npformula.core.arrays import Floats
from npformula.core.shrinkage.losses import LOSSES, x_log_x

_SUREST = float(np.log((1 - 1e-5) / 1e-5))  # R keeps probabilities 1e-5 from certainty
_COMMON = {"mse": "Mean-Squared Error", "mae": "Mean Absolute Error"}
# For each family, the default comes first.
MEASURES = {
    "gaussian": {**_COMMON, "deviance": "Mean-squared Error"},
    "binomial": {"deviance": "Binomial Deviance", "class": "Misclassification Error", "auc": "AUC", **_COMMON},
    "poisson": {"deviance": "Poisson Deviance", **_COMMON},
}


def row_losses(family: str, measure: str, y: Floats, link: Floats) -> Floats:
    """Return the loss of each of the (n, penalties) linear predictors."""
    y = y[:, None]
    if measure == "class":
        return np.where(link > 0, 1 - y, y)
    if measure == "deviance" and family == "binomial":
        link = link.clip(-_SUREST, _SUREST)
        return 2 * (np.log(1 + np.exp(link)) - y * link + (x_log_x(y) + x_log_x(1 - y)))
    errors = y - LOSSES[family].mean(link)
    if measure == "deviance" and family == "poisson":
        return 2 * (x_log_x(y) - y * link - errors)
    losses = np.abs(errors, out=errors) if measure == "mae" else np.square(errors, out=errors)
    return 2 * losses if family == "binomial" else losses  # R counts the error once for each class


def areas_under_curve(y: Floats, link: Floats, weights: Floats) -> Floats:
    """Return, for each column, the chance that a success outranks a failure, a tie counting half."""
    successes, failures = weights * y, weights * (1 - y)
    areas = np.full(link.shape[1], np.nan)
    if pairs := successes.sum() * failures.sum():
        for position, column in enumerate(link.T):
            ranks = np.unique(column, return_inverse=True)[1]
            level = np.bincount(ranks, failures)
            areas[position] = np.bincount(ranks, successes) @ (np.cumsum(level) - level / 2) / pairs
    return areas
