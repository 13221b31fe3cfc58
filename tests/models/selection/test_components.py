import pickle

import numpy as np
import pytest

import npformula as nf
from npformula.conditions import ArgumentError, DataError, DataWarning

CARS = nf.data("mtcars")
both = pytest.mark.parametrize("model", [nf.pcr, nf.plsr])


@both
@pytest.mark.parametrize("formula", ["mpg ~ .", "mpg ~ hp + I(hp^2) + I(hp^3) + wt"])
def test_all_the_components_give_least_squares(model, formula):
    fit, plain = model(formula, CARS, validation="LOO"), nf.lm(formula, CARS)
    np.testing.assert_allclose(np.ravel(fit.coef(intercept=True)), plain.coef(), rtol=1e-6)
    assert nf.MSEP(fit).iloc[0, -1] == pytest.approx(nf.cv_glm(plain).delta[0])
    np.testing.assert_allclose(nf.cv_glm(fit).delta, nf.cv_glm(plain).delta, rtol=1e-6)


@both
@pytest.mark.parametrize("columns", [6, 80])
@pytest.mark.parametrize("options", [{"scale": True}, {"center": False}])
@pytest.mark.parametrize("responses", [1, 2])
def test_validation_equals_refitting(model, columns, options, responses):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(30, columns)) + 3, random.normal(size=(30, responses))
    fit = model("y ~ x", {"x": x, "y": y}, ncomp=4, validation="CV", segments=3, **options)
    for fold in fit.validation.segments:
        refit = model("y ~ x", {"x": np.delete(x, fold, 0), "y": np.delete(y, fold, 0)}, ncomp=4, **options)
        np.testing.assert_allclose(fit.validation.pred.iloc[fold], refit.predict(x[fold]), atol=1e-9)


@both
def test_many_rows_are_predicted_as_a_few_are(model):
    fit, x = model("mpg ~ .", CARS, ncomp=3), CARS.iloc[:, 1:].to_numpy()
    np.testing.assert_allclose(fit.predict(np.tile(x, (3200, 1))), np.tile(fit.predict(x), (3200, 1)))


def test_pls_stays_at_least_squares_once_the_covariance_is_spent():
    random = np.random.default_rng(1)
    x = random.normal(size=(5000, 60)) + random.normal(size=(5000, 1)) / 2
    frame = {"x": x, "y": x[:, 0] + random.normal(size=5000)}
    fit = nf.plsr("y ~ x", frame, validation="CV", segments=3)
    np.testing.assert_allclose(np.ravel(fit.coef(intercept=True)), nf.lm("y ~ x", frame).coef(), atol=1e-10)
    assert np.ptp(nf.RMSEP(fit, "CV").to_numpy()[0, 20:]) < 1e-10


@both
def test_scaled_fits_ignore_units_and_origins(model):
    moved = CARS.assign(wt=CARS["wt"] * 1e-9, hp=CARS["hp"] + 1.7e9)
    plain, other = (model("mpg ~ .", each, scale=True, validation="LOO") for each in (CARS, moved))
    np.testing.assert_allclose(nf.RMSEP(pickle.loads(pickle.dumps(other))), nf.RMSEP(plain), rtol=1e-7)


@both
def test_components_beyond_the_rank_add_nothing(model):
    with pytest.warns(DataWarning, match="only 3 of the 4"):
        fit = model("mpg ~ factor(cyl) + hp - 1", CARS, validation="LOO")
    np.testing.assert_allclose(np.ravel(fit.predict(ncomp=4)), nf.lm("mpg ~ factor(cyl) + hp", CARS).fitted())
    assert nf.RMSEP(fit).iloc[0, -1] == pytest.approx(nf.RMSEP(fit).iloc[0, -2])


@pytest.mark.parametrize(
    ("job", "error", "message"),
    [
        (lambda: nf.pcr("mpg ~ .", CARS.assign(one=1), scale=True), DataError, "'one'"),
        (lambda: nf.pcr("mpg ~ wt + hp", CARS, ncomp=3), ArgumentError, "from 1 to 2"),
        (lambda: nf.pcr("mpg ~ wt + hp", CARS[:2], validation="LOO"), DataError, "too few rows"),
        (lambda: nf.plsr("mpg ~ wt + hp", CARS, segments=5), ArgumentError, "validation='CV'"),
        (lambda: nf.plsr("mpg ~ wt", CARS, validation="CV", segments=[[1, 2], [3]]), ArgumentError, "each position"),
        (lambda: nf.plsr("mpg ~ wt + offset(hp)", CARS), ArgumentError, "offset"),
        (lambda: nf.RMSEP(nf.plsr("mpg ~ wt + hp", CARS), "CV"), ArgumentError, "validation="),
    ],
)
def test_bad_input_is_named(job, error, message):
    with pytest.raises(error, match=message):
        job()
