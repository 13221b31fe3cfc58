"""Models that can be fitted again straight from a design, with no formula in between."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from npformula.core.arrays import Floats, Integers
from npformula.fits.fit import Fit
from npformula.formulas.design import Design
from npformula.formulas.frame import ModelFrame
from npformula.formulas.registry import Reliance


class Estimate(Protocol):
    """A bare result from the numerical core."""

    @property
    def coefficients(self) -> Floats: ...

    @property
    def deviance(self) -> float: ...

    @property
    def rank(self) -> int:
        """The number of parameters estimated, apart from any dispersion."""


class Refittable(Fit):
    """A model whose fitted values depend only on the space that its design's columns span."""

    estimate: Estimate

    def refit(self, design: Design, start: Floats | None = None) -> Estimate:
        """Fit the same kind of model to `design`, silently; `start` is shaped like an estimate's coefficients."""
        raise NotImplementedError

    def mean(self, estimate: Any, design: Design) -> Floats:
        """Return the expected response, or class probabilities, of `design`'s rows under `estimate`."""
        raise NotImplementedError

    def response_at(self, frame: ModelFrame) -> Floats:
        return self.mean(self.estimate, frame.design)

    def design_of(self, frame: ModelFrame) -> Design:
        """Return the columns of another frame on the same rows, with this model's response, weights and offset."""
        return replace(frame.design, y=self.design.y, weights=self.design.weights, offset=self.design.offset)

    def responses_without(self, folds: Iterable[Integers]) -> Iterator[Floats]:
        if self.frame.reliance > Reliance.AFFINE:
            return super().responses_without(folds)
        return map(self._response_without, folds)

    def _response_without(self, fold: Integers) -> Floats:
        kept = np.ones(self.design.rows, dtype=bool)
        kept[fold] = False
        return self.mean(self.refit(self.design.take(kept)), self.design)
