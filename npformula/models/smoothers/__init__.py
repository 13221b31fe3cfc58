"""Kernel and nearest-neighbour smoothers, and density estimates."""

from npformula.models.smoothers.averages import knn_reg, regressogram
from npformula.models.smoothers.kernels import local_mean, local_poly, nadaraya_watson

__all__ = ["knn_reg", "local_mean", "local_poly", "nadaraya_watson", "regressogram"]
