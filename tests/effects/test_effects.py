import pickle

import numpy as np
import pandas as pd
import pytest

import npformula as nf
from npformula.conditions import ArgumentError, DataError, DataWarning, NotApplicableError
from tests.graphics.reading import band, curve, dots

duncan, women, cars = nf.data("Duncan"), nf.data("Womenlf"), nf.data("mtcars")
FIT = nf.lm("prestige ~ income * type + education", duncan)


def numbers(effect):
    return effect.as_data_frame().select_dtypes("number").to_numpy()


@pytest.mark.parametrize("terms", ["type / income + education", "0 + type * income + education"])
@pytest.mark.parametrize("given", ["default", "equal", {"type": "wc", "education": 30}])
def test_an_effect_does_not_depend_on_the_coding(terms, given):
    other = nf.Effect("income", nf.lm(f"prestige ~ {terms}", duncan), given_values=given)
    np.testing.assert_allclose(numbers(other), numbers(nf.Effect("income", FIT, given_values=given)))


def test_the_effect_of_all_predictors_is_a_prediction():
    fit = nf.lm("mpg ~ ns(wt, 2) * factor(am) + cut(hp, 3) + I(wt * (cyl > 4))", cars)
    effect = nf.Effect(["wt", "am", "hp", "cyl"], fit, xlevels={"hp": [60, 300], "cyl": [4, 8]})
    grid = effect.x.astype(float)
    np.testing.assert_allclose(effect.fit, fit.predict(grid))


def test_a_factor_made_in_the_formula_is_averaged():
    made = nf.lm("mpg ~ wt + cyl", cars.assign(cyl=nf.factor(cars["cyl"])))
    inline = nf.lm("mpg ~ wt + factor(cyl)", cars)
    np.testing.assert_allclose(numbers(nf.Effect("wt", inline)), numbers(nf.Effect("wt", made)))


@pytest.mark.parametrize("model", [nf.multinom, nf.polr])
@pytest.mark.parametrize("typical", [None, np.median])
def test_frequency_weights_equal_repeated_rows(model, typical):
    counts = np.arange(len(women)) % 3 + 3 * (women["hincome"] > 20)
    weighted = model("partic ~ hincome + children + region", women, weights=counts)
    repeated = model("partic ~ hincome + children + region", women.loc[women.index.repeat(counts)])
    first, second = (numbers(nf.Effect("children", fit, typical=typical)) for fit in (weighted, repeated))
    np.testing.assert_allclose(first, second, rtol=1e-6)


def test_limits_do_not_depend_on_the_origin():
    near, far = (
        nf.Effect(
            "x", nf.lm("prestige ~ x * type", duncan.assign(x=duncan["income"] + origin)), xlevels={"x": [origin]}
        )
        for origin in (0, 1.7e9)
    )
    np.testing.assert_allclose(numbers(near)[:, 1:], numbers(far)[:, 1:], rtol=1e-6)


def test_a_falling_link_keeps_its_limits_in_order():
    frame = nf.Effect("wt", nf.glm("mpg ~ wt", cars, family=nf.Gamma)).as_data_frame()
    assert ((frame["lower"] < frame["fit"]) & (frame["fit"] < frame["upper"]) & (frame["se"] > 0)).all()


def test_a_transformation_agrees_with_the_delta_method():
    effect = nf.Effect("wt", nf.lm("log(mpg) ~ wt", cars), transformation={"link": np.log, "inverse": np.exp})
    np.testing.assert_allclose(effect.as_data_frame()["se"], np.exp(effect.fit) * effect.se)


def test_any_model_has_effects_through_its_predictions():
    complete = nf.pcr("prestige ~ income + education + type", duncan)
    expected = nf.Effect("income", nf.lm("prestige ~ income + education + type", duncan)).fit
    np.testing.assert_allclose(nf.all_effects(complete)["income"].fit, expected)
    classifier = nf.lda("type ~ income", duncan)
    effect = nf.Effect("income", classifier)
    np.testing.assert_allclose(effect.prob, classifier.predict(effect.x).posterior)
    assert effect.se_prob is None and len(effect.plot().get_legend().get_texts()) == 3


def test_an_empty_cell_is_missing():
    with pytest.warns(DataWarning, match="1 of the values"):
        effect = nf.Effect(["cyl", "gear"], nf.lm("mpg ~ factor(cyl) * factor(gear)", cars))
    assert np.flatnonzero(np.isnan(effect.fit)).tolist() == [5]


def test_effects_pickle_and_are_found_by_name_or_position():
    effects = pickle.loads(pickle.dumps(nf.all_effects(FIT)))
    assert effects["income*type"] is effects[1] and effects.education is effects[0] and "age" not in effects
    np.testing.assert_array_equal(nf.tidy(effects[1])["fit"], effects[1].fit)
    assert str(effects) == str(nf.all_effects(FIT))


def test_the_plot_draws_the_effect_and_its_limits():
    fit = nf.glm("am ~ wt", cars, family=nf.binomial)
    effect = nf.Effect("wt", fit, xlevels={"wt": [2, 4]})
    ax = effect.plot(type="response")
    np.testing.assert_allclose(curve(ax)[:, 1], fit.predict({"wt": curve(ax)[:, 0]}, type="response"))
    np.testing.assert_allclose(band(ax)[:, [0, -1]].T, effect.as_data_frame()[["lower", "upper"]])
    rescaled = effect.plot()
    labels = np.array([float(label.get_text()) for label in rescaled.get_yticklabels()])
    np.testing.assert_allclose(np.log(labels / (1 - labels)), rescaled.get_yticks())


def test_each_panel_has_its_own_class_and_setting():
    effect = nf.Effect(["hincome", "children"], nf.multinom("partic ~ hincome + children", women))
    frame = effect.as_data_frame()
    for ax in effect.plot().axes:
        level, children = (line.split(" = ")[1] for line in ax.get_title().split("\n"))
        expected = frame.loc[frame["children"] == children, f"prob.{level}"]
        np.testing.assert_allclose(curve(ax)[[0, -1], 1], expected.iloc[[0, -1]])


def test_partial_residuals_are_the_data_if_every_predictor_is_shown():
    figure = nf.Effect(["income", "type"], nf.lm("prestige ~ income * type", duncan), residuals=True).plot()
    for ax, (_, rows) in zip(figure.axes, duncan.groupby("type", observed=True), strict=True):
        np.testing.assert_allclose(dots(ax), rows[["income", "prestige"]])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nf.Effect("incme", FIT), ArgumentError, "did you mean 'income'"),
        (lambda: nf.Effect(FIT, "income"), ArgumentError, "and then the fit"),
        (lambda: nf.Effect("income", FIT, xlevels={"age": 3}), ArgumentError, "'age' is not a predictor"),
        (lambda: nf.Effect("income", FIT, xlevels={"income": [1, np.nan]}), ArgumentError, "missing"),
        (lambda: nf.Effect("income", FIT, xlevel=3), ArgumentError, "did you mean 'xlevels'"),
        (lambda: nf.Effect("income", FIT, se={"level": 95}), ArgumentError, "level"),
        (lambda: nf.Effect("income", FIT, given_values={"typeboss": 1}), ArgumentError, "typeprof"),
        (lambda: nf.Effect("income", FIT, latent=True), NotApplicableError, "latent"),
        (lambda: nf.Effect(["income", "education"], FIT, xlevels=5000), DataError, "25,000,000 points"),
        (lambda: nf.Effect("wt", nf.loess("mpg ~ wt", cars), vcov_=nf.hccm), NotApplicableError, "loess"),
        (lambda: nf.Effect("wt", cars), NotApplicableError, "fitted model"),
        (lambda: nf.all_effects(nf.lm("y ~ 1", pd.DataFrame({"y": [1, 2]}))), ArgumentError, "no predictors"),
        (lambda: nf.Effect("income", FIT).plot(style="stacked"), ArgumentError, "style"),
        (lambda: nf.Effect("income", FIT).plot(axes={"y": {"label": "a"}}), ArgumentError, "lab"),
    ],
)
def test_bad_requests_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
