import numpy as np
import pytest

from npformula import cv_glm, data, glm


@pytest.mark.parametrize(
    "formula", ["mpg ~ poly(hp, 2) * factor(am)", "mpg ~ scale(hp):wt", "mpg ~ I(hp > median(hp))"]
)
def test_leave_one_out_equals_refitting_by_hand(formula):
    mtcars = data("mtcars")
    predicted = [
        glm(formula, mtcars.drop(row), weights="wt").predict(mtcars.loc[[row]]).iloc[0] for row in mtcars.index
    ]
    by_hand = np.mean((mtcars["mpg"] - predicted) ** 2)
    assert cv_glm(glm(formula, mtcars, weights=mtcars["wt"].to_numpy())).delta[0] == pytest.approx(by_hand)
