"""The car package's tools, as methods."""

from npformula.inference import companion


class CompanionMethods:
    """For every parametric model. Each tool takes the fit first, and itself refuses a model that it does not suit."""

    hccm = companion.hccm
    vcov_hc = companion.vcov_hc
