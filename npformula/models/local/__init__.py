"""Cleveland's local regression."""

from npformula.models.local.loess import loess

__all__ = ["loess"]
