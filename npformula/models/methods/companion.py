"""The car package's tools, as methods."""


class CompanionMethods:
    """For every parametric model."""
