"""Cleveland's local regression."""

from npformula.models.local.control import loess_control
from npformula.models.local.loess import loess
from npformula.models.local.lowess import lowess
from npformula.models.local.scatter import loess_smooth, scatter_smooth

__all__ = ["loess", "loess_control", "loess_smooth", "lowess", "scatter_smooth"]
