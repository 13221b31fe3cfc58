"""Smoothing splines and additive models."""

from npformula.models.additive.gam import gam, gam_control
from npformula.models.additive.smooth_spline import smooth_spline
from npformula.models.additive.stepwise import gam_scope, step_gam
from npformula.models.additive.term_plots import plot_gam

__all__ = ["gam", "gam_control", "gam_scope", "plot_gam", "smooth_spline", "step_gam"]
