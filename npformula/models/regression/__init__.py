"""Parametric regression: linear, generalised linear, multinomial and ordinal."""

from npformula.models.regression.families import (
    Gamma,
    binomial,
    gaussian,
    inverse_gaussian,
    negative_binomial,
    poisson,
    power,
    quasi,
    quasibinomial,
    quasipoisson,
)
from npformula.models.regression.glm import glm, glm_control, glm_nb
from npformula.models.regression.lm import lm
from npformula.models.regression.matrices import model_frame, model_matrix
from npformula.models.regression.multinom import multinom
from npformula.models.regression.nested import nested_logit
from npformula.models.regression.polr import polr

__all__ = [
    "Gamma",
    "binomial",
    "gaussian",
    "glm",
    "glm_control",
    "glm_nb",
    "inverse_gaussian",
    "lm",
    "model_frame",
    "model_matrix",
    "multinom",
    "negative_binomial",
    "nested_logit",
    "poisson",
    "polr",
    "power",
    "quasi",
    "quasibinomial",
    "quasipoisson",
]
