"""Parametric regression: linear, generalised linear, multinomial and ordinal."""

from npformula.models.regression.families import binomial, gaussian, poisson
from npformula.models.regression.glm import glm
from npformula.models.regression.lm import lm
from npformula.models.regression.matrices import model_frame, model_matrix
from npformula.models.regression.multinom import multinom
from npformula.models.regression.polr import polr

__all__ = ["binomial", "gaussian", "glm", "lm", "model_frame", "model_matrix", "multinom", "poisson", "polr"]
