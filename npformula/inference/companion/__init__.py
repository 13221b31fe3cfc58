"""Inference after a fit, as in the car, sandwich and lmtest packages."""

from npformula.inference.companion.sandwich import hccm, vcov_hc

__all__ = ["hccm", "vcov_hc"]
