"""Effects on the probabilities of several classes (Fox and Andersen, 2006)."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import scipy

from npformula.core.arrays import Floats
from npformula.effects.results import EffectTable, GridEffect
from npformula.rbase.containers import Array, Table


class CategoricalEffect(GridEffect):
    """An effect on class probabilities: `prob` and `logit`, each with its ``se_``, ``lower_`` and ``upper_`` matrix."""

    scales = ("probability", "logits")

    @property
    def y_levels(self) -> list[str]:
        return list(self.grids.fit.classes or ())

    @cached_property
    def prob(self) -> Array:
        with np.errstate(all="ignore"):
            return Array(self._masked(self.grids.fit.mean(self.grids.fit.estimate, self.design)))

    @cached_property
    def _complement(self) -> Floats:
        """One less each probability, as a sum, which stays accurate beside a probability near 1."""
        return self.prob @ (1 - np.eye(len(self.y_levels)))

    @cached_property
    def logit(self) -> Array:
        with np.errstate(all="ignore"):
            return Array(np.log(self.prob / self._complement))

    @cached_property
    def se_prob(self) -> Array | None:
        if self.uncertainty is None:
            return None
        with np.errstate(all="ignore"):
            roots = self.grids.fit.mean_jacobian(self.design) @ self.uncertainty.root
        # Likewise, the likeliest class varies as the others do together.
        likeliest = np.asarray(self.prob > 0.5)[:, :, None]
        roots = np.where(likeliest, np.where(likeliest, 0.0, roots).sum(axis=1, keepdims=True), roots)
        return Array(self._masked(np.linalg.norm(roots, axis=2)))

    @cached_property
    def se_logit(self) -> Array | None:
        with np.errstate(all="ignore"):
            return None if self.se_prob is None else Array(self.se_prob / (self.prob * self._complement))

    @property
    def lower_logit(self) -> Array | None:
        return self._limits(self.logit, self.se_logit, -1)

    @property
    def upper_logit(self) -> Array | None:
        return self._limits(self.logit, self.se_logit, 1)

    @property
    def lower_prob(self) -> Array | None:
        return None if self.uncertainty is None else Array(scipy.special.expit(self.lower_logit))

    @property
    def upper_prob(self) -> Array | None:
        return None if self.uncertainty is None else Array(scipy.special.expit(self.upper_logit))

    def on_scale(self, scale: str) -> list[Floats]:
        name = "prob" if scale == "probability" else "logit"
        parts = (getattr(self, prefix + name) for prefix in ("", "lower_", "upper_"))
        return [np.array(part) for part in parts if part is not None]

    def tables(self, values: Floats) -> dict[str, EffectTable]:
        return {level: GridEffect.tables(self, column) for level, column in zip(self.y_levels, values.T, strict=True)}

    def as_data_frame(self) -> Table:
        """Return a row for each point: the predictors, then each class's probability, logit, errors and limits."""
        parts = {
            "prob": self.prob,
            "logit": self.logit,
            "se.prob": self.se_prob,
            "se.logit": self.se_logit,
            "L.prob": self.lower_prob,
            "U.prob": self.upper_prob,
            "L.logit": self.lower_logit,
            "U.logit": self.upper_logit,
        }
        names = _syntactic(self.y_levels)
        return self._frame(
            {
                f"{part}.{name}": values[:, k]
                for part, values in parts.items()
                if values is not None
                for k, name in enumerate(names)
            }
        )

    def estimates_text(self, scale: str, digits: int | None) -> str:
        return "\n".join(
            f"\n{self.term} effect ({scale}) for {level}\n{table.r_text(digits)}"
            for level, table in self.tables(self.on_scale(scale)[0]).items()
        )


def _syntactic(levels: Sequence[str]) -> list[str]:
    """Spell levels as R's ``make.names`` does, unless two would then be the same."""
    names = [
        re.sub(r"[^\w.]", ".", level if re.match(r"[^\W\d_]|\.(?!\d)", level) else "X" + level) for level in levels
    ]
    return names if len(set(names)) == len(names) else list(levels)
