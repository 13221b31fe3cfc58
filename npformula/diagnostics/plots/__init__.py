"""Diagnostic plots of fits, and plots of data."""

from npformula.diagnostics.plots.additions import legend, matlines, rug, text, title
from npformula.diagnostics.plots.influence import influence_index_plot, influence_plot
from npformula.diagnostics.plots.marginal import marginal_model_plots, mmps
from npformula.diagnostics.plots.partial import av_plots, cr_plots
from npformula.diagnostics.plots.quantiles import qq_plot, qqline, qqnorm
from npformula.diagnostics.plots.residuals import residual_plots
from npformula.diagnostics.plots.scatter import pairs, scatterplot, scatterplot_matrix
from npformula.diagnostics.plots.terms import termplot

__all__ = [
    "av_plots",
    "cr_plots",
    "influence_index_plot",
    "influence_plot",
    "legend",
    "marginal_model_plots",
    "matlines",
    "mmps",
    "pairs",
    "qq_plot",
    "qqline",
    "qqnorm",
    "residual_plots",
    "rug",
    "scatterplot",
    "scatterplot_matrix",
    "termplot",
    "text",
    "title",
]
