import numpy as np
import pytest

from npformula import binomial, cv_glm, data, glm, lm, loess, multinom, polr

MODELS = [
    (lm, "statusquo ~ age + sex", {}),
    (glm, "sex ~ age + statusquo", {"family": binomial}),
    (multinom, "vote ~ age + sex", {}),
    (polr, "vote ~ age + sex", {}),
    (loess, "statusquo ~ age", {}),
]


@pytest.mark.parametrize(("model", "formula", "options"), MODELS)
@pytest.mark.parametrize(("origin", "unit"), [(1.7e9, 1), (0, 1e-9), (2000, 1e6)])
def test_units_and_origin_change_no_fitted_value(model, formula, options, origin, unit):
    chile = data("Chile")
    moved = chile.assign(age=origin + unit * chile["age"])
    np.testing.assert_allclose(
        model(formula, moved, **options).fitted(), model(formula, chile, **options).fitted(), atol=1e-7
    )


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
