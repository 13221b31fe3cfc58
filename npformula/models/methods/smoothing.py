"""Least squares as a linear smoother."""


class LeastSquaresSmoother:
    """For ``lm``."""
