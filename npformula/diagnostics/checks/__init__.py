"""Tests of a model's assumptions, and the transformations that may mend them."""

from npformula.diagnostics.checks.autocorrelation import durbin_watson_test
from npformula.diagnostics.checks.families import basic_power, bc_power, bcn_power, bcn_power_inverse, logit, yj_power
from npformula.diagnostics.checks.outliers import outlier_test
from npformula.diagnostics.checks.power_estimates import power_transform, test_transform
from npformula.diagnostics.checks.power_profile import boxcox
from npformula.diagnostics.checks.proportional_odds import po_test
from npformula.diagnostics.checks.tidwell import box_tidwell
from npformula.diagnostics.checks.variance import levene_test, ncv_test

__all__ = [
    "basic_power",
    "bc_power",
    "bcn_power",
    "bcn_power_inverse",
    "box_tidwell",
    "boxcox",
    "durbin_watson_test",
    "levene_test",
    "logit",
    "ncv_test",
    "outlier_test",
    "po_test",
    "power_transform",
    "test_transform",
    "yj_power",
]
