"""Discriminant analysis, nearest neighbours and naive Bayes."""

from npformula.models.classifiers.bayes import naive_bayes
from npformula.models.classifiers.linear import lda
from npformula.models.classifiers.neighbours import knn, knn_cv
from npformula.models.classifiers.plots import decision_regions
from npformula.models.classifiers.quadratic import qda

__all__ = ["decision_regions", "knn", "knn_cv", "lda", "naive_bayes", "qda"]
