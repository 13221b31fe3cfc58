import pickle

import numpy as np
import pandas as pd
import pytest

from npformula import data, lm, model_matrix, update
from npformula.conditions import ArgumentError, DataError, FormulaError
from npformula.formulas.parser import parse


def test_a_syntax_error_points_at_its_place():
    with pytest.raises(FormulaError) as caught:
        lm("mpg ~ wt + * hp", data("mtcars"))
    _, text, pointer = str(caught.value).split("\n")
    assert text[pointer.index("^")] == "*"


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("mpg ~ np.log(wt)", r"write log\(wt\)"),
        ("mpg ~ poly(wt, 2, raw = True)", "write TRUE"),
        ("mpg ~ poly(wt, 2, rwa = TRUE)", "unused argument 'rwa'"),
        ("mpg ~ wt + (1 | cyl)", "random effects"),
        ("mpg ~ 2 * wt", r"I\(2 \* x\)"),
        ("mpg + wt", "not a formula"),
        ("~ wt", "needs a response"),
        ("mpg ~ I(open('x'))", "could not find function"),
        ("mpg ~ " + "(" * 500 + "wt" + ")" * 500, "nested"),
    ],
)
def test_bad_formulas_say_what_to_write(formula, message):
    with pytest.raises(FormulaError, match=message):
        lm(formula, data("mtcars"))


def test_deparsed_text_parses_to_itself():
    random = np.random.default_rng(0)

    def expression(depth):
        if depth == 0:
            return str(random.choice(["a", "`b c`", "1e-5", "2L", "'x\\n'", "TRUE", "Lag.1"]))
        form = random.choice(["{}+{}", "{}^{}", "({})*{}", "-{}:{}", "f({},k={})", "!({}>({}))", "{}%in%{}"])
        return form.format(f"({expression(depth - 1)})", expression(random.integers(depth)))

    for _ in range(200):
        tree = parse(expression(4))
        assert parse(tree.text).text == parse(tree.wrapped()).text == tree.text


def test_thousands_of_terms_need_no_recursion():
    frame = pd.DataFrame(np.ones((2, 3000)), columns=[f"x{i}" for i in range(3000)])
    assert model_matrix("x0 ~ .", frame).shape == (2, 3000)


@pytest.mark.parametrize(
    "term", ["I(wt - mean(wt))", "cut(wt, 3)", "ns(wt, 3)", "I(scale(wt)^2)", "as.numeric(factor(cyl))"]
)
def test_terms_keep_what_they_learnt(term):
    mtcars = data("mtcars")
    fit = pickle.loads(pickle.dumps(lm(f"mpg ~ {term}", mtcars)))
    np.testing.assert_allclose(fit.predict(mtcars.iloc[[4]]), fit.fitted().iloc[[4]])


def test_names_come_from_the_enclosing_function():
    knot, double = 3, np.square
    fits = [lm("mpg ~ pmax(wt - knot, 0) + poly(double(hp), i)", data("mtcars")) for i in (1, 2)]
    by_hand = lm(f"mpg ~ pmax(wt - {knot}, 0) + poly(hp2, 2)", data("mtcars").assign(hp2=lambda d: double(d["hp"])))
    np.testing.assert_allclose(fits[1].coef(), by_hand.coef())


def test_the_frame_is_neither_changed_nor_followed():
    frame = data("airquality")
    fit = lm("Ozone ~ Wind + factor(Month)", frame, weights="Day")
    pd.testing.assert_frame_equal(frame, data("airquality"))
    expected = update(fit, ". ~ . + Temp").coef()
    frame.loc[:, "Temp"] = 0
    pd.testing.assert_series_equal(update(fit, ". ~ . + Temp").coef(), expected)


def test_a_series_is_matched_by_label():
    mtcars = data("mtcars")
    expected = lm("mpg ~ wt", mtcars, weights="hp").coef()
    np.testing.assert_allclose(lm("mpg ~ wt", mtcars, weights=mtcars["hp"].sort_values()).coef(), expected)
    with pytest.raises(DataError, match="labels of 'weights'"):
        lm("mpg ~ wt", mtcars, weights=mtcars["hp"].reset_index(drop=True))


def test_bad_options_are_named():
    with pytest.raises(ArgumentError, match="no option 'weight'; did you mean 'weights'"):
        lm("mpg ~ wt", data("mtcars"), weight="hp")
    with pytest.raises(ArgumentError, match="0-based"):
        lm("mpg ~ wt", data("mtcars"), subset="1:10")
    with pytest.raises(DataError, match="missing values in 'Ozone'"):
        lm("Ozone ~ Wind", data("airquality"), na_action="fail")


def test_formulaic_maps_terms_to_columns():
    spec = lm("breaks ~ wool * tension", data("warpbreaks")).frame.spec
    assert [len(columns) for columns in spec.term_indices.values()] == [1, 2, 2]


def test_the_length_limit_is_on_what_was_typed():
    assert len(lm("dist~" + "speed+" * 26_000 + "1", data("cars")).coef()) == 2


def test_group_means_and_reordered_levels_are_kept_for_new_data():
    chicks = data("chickwts")
    for term in ("ave(weight, feed)", "as.numeric(reorder(feed, weight))"):
        fit = lm(f"log(weight) ~ {term}", chicks)
        np.testing.assert_allclose(fit.predict(chicks.iloc[[0, 70]]), fit.fitted().iloc[[0, 70]])
