"""What the user chose of an elastic-net path."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from npformula.core.arrays import Floats


@dataclass(frozen=True)
class Settings:
    family: str
    alpha: float
    lambdas: Floats | None  # falling; None for the default sequence
    count: int
    lowest_ratio: float | None
    standardize: bool
    intercept: bool
    factors: Floats  # infinite for an excluded column
    limits: Floats | None  # (2, p)
    thresh: float = 1e-17
    maxit: float = 1e5
    dfmax: float = np.inf
    pmax: float = np.inf
    fdev: float = 1e-5
    devmax: float = 0.999
    mnlam: float = 5

    @property
    def top_ignores_unpenalised(self) -> bool:
        """Whether R sets the top of the default sequence, arbitrary for a ridge, from the slopes of the null model."""
        return not self.alpha and (self.family != "gaussian" or len(self.factors) >= 500)
