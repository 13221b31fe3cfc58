"""Plots of parametric models, as methods."""


class LinearPlots:
    """For ``lm`` and ``glm``."""


class CategoricalPlots:
    """For ``multinom`` and ``polr``."""
