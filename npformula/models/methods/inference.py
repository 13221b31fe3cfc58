"""Tests, intervals and influence, as methods."""


class InferenceMethods:
    """For every parametric model."""


class InfluenceMethods:
    """For ``lm`` and ``glm``."""
