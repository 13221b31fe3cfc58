"""Cleveland's local regression."""

from npformula.models.local.control import loess_control
from npformula.models.local.loess import loess
from npformula.models.local.lowess import lowess

__all__ = ["loess", "loess_control", "lowess"]
