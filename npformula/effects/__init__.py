"""Effect and its relatives: a grid of predictors, then a prediction with standard errors."""

from npformula.effects.functions import (
    Effect,
    all_effects,
    effect,
    predictor_effect,
    predictor_effects,
)

__all__ = ["Effect", "all_effects", "effect", "predictor_effect", "predictor_effects"]
