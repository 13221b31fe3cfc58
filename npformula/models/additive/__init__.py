"""Smoothing splines and additive models."""

from npformula.models.additive.smooth_spline import smooth_spline

__all__ = ["smooth_spline"]
