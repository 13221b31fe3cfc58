"""Kernel and nearest-neighbour smoothers, and density estimates."""

from npformula.models.smoothers.bins import regressogram
from npformula.models.smoothers.breaks import nclass_fd, nclass_scott, nclass_sturges, pretty
from npformula.models.smoothers.densities import density
from npformula.models.smoothers.gridded import dpill, ksmooth, locpoly
from npformula.models.smoothers.histogram import hist
from npformula.models.smoothers.kernels import local_mean, local_poly, nadaraya_watson
from npformula.models.smoothers.neighbours import knn_reg
from npformula.models.smoothers.rules import bandwidth_nrd, bw_bcv, bw_nrd, bw_nrd0, bw_sj, bw_ucv
from npformula.models.smoothers.surfaces import kde2d

__all__ = [
    "bandwidth_nrd",
    "bw_bcv",
    "bw_nrd",
    "bw_nrd0",
    "bw_sj",
    "bw_ucv",
    "density",
    "dpill",
    "hist",
    "kde2d",
    "knn_reg",
    "ksmooth",
    "local_mean",
    "local_poly",
    "locpoly",
    "nadaraya_watson",
    "nclass_fd",
    "nclass_scott",
    "nclass_sturges",
    "pretty",
    "regressogram",
]
