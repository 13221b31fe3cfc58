"""Inference after a fit, as in the car, sandwich and lmtest packages."""

from npformula.inference.companion.briefs import brief
from npformula.inference.companion.coefficient_tests import Confint, coefci, coeftest
from npformula.inference.companion.comparison import compare_coefs
from npformula.inference.companion.delta import delta_method
from npformula.inference.companion.hypotheses import linear_hypothesis, match_coefs
from npformula.inference.companion.prediction import Predict
from npformula.inference.companion.sandwich import hccm, vcov_hc
from npformula.inference.companion.summaries import S
from npformula.inference.companion.term_tests import Anova, Manova

__all__ = [
    "Anova",
    "Confint",
    "Manova",
    "Predict",
    "S",
    "brief",
    "coefci",
    "coeftest",
    "compare_coefs",
    "delta_method",
    "hccm",
    "linear_hypothesis",
    "match_coefs",
    "vcov_hc",
]
