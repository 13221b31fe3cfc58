"""Cleveland's local regression."""

from npformula.models.local.loess import loess
from npformula.models.local.lowess import lowess

__all__ = ["loess", "lowess"]
