"""Choosing and shrinking predictors: best subsets, the elastic net, and regression on components."""

from npformula.models.selection.components import pcr, plsr
from npformula.models.selection.cv_glmnet import cv_glmnet
from npformula.models.selection.generics import (
    MSEP,
    R2,
    RMSEP,
    Yloadings,
    explvar,
    loading_weights,
    loadings,
    scores,
    validationplot,
)
from npformula.models.selection.glmnet import glmnet
from npformula.models.selection.regsubsets import regsubsets

__all__ = [
    "MSEP",
    "R2",
    "RMSEP",
    "Yloadings",
    "cv_glmnet",
    "explvar",
    "glmnet",
    "loading_weights",
    "loadings",
    "pcr",
    "plsr",
    "regsubsets",
    "scores",
    "validationplot",
]
