"""The car package's tools, as methods."""

from npformula.diagnostics import checks
from npformula.inference import companion


class CompanionMethods:
    """For every parametric model. Each tool takes the fit first, and itself refuses a model that it does not suit."""

    Anova = companion.Anova
    Confint = companion.Confint
    S = companion.S
    brief = companion.brief
    coefci = companion.coefci
    coeftest = companion.coeftest
    delta_method = companion.delta_method
    hccm = companion.hccm
    linear_hypothesis = companion.linear_hypothesis
    vcov_hc = companion.vcov_hc

    boxcox = checks.boxcox
    durbin_watson_test = checks.durbin_watson_test
    ncv_test = checks.ncv_test
    outlier_test = checks.outlier_test
    po_test = checks.po_test
    power_transform = checks.power_transform


class MultivariateCompanionMethods:
    """For a linear model with several responses."""

    Anova = companion.Anova
    Manova = companion.Manova
    linear_hypothesis = companion.linear_hypothesis
    power_transform = checks.power_transform
