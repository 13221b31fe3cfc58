"""Test error, cross-validation and the bootstrap."""

from npformula.resampling.assessment import confusion_table, error_rate, mse
from npformula.resampling.bootstrap import boot
from npformula.resampling.curves import auc, roc
from npformula.resampling.cv import cv_glm
from npformula.resampling.intervals import boot_ci
from npformula.resampling.model_bootstrap import Boot
from npformula.resampling.simulation import bias_variance
from npformula.resampling.tuning import tune
from npformula.resampling.validation import cross_validate

__all__ = [
    "Boot",
    "auc",
    "bias_variance",
    "boot",
    "boot_ci",
    "confusion_table",
    "cross_validate",
    "cv_glm",
    "error_rate",
    "mse",
    "roc",
    "tune",
]
