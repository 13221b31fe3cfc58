import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from npformula import AIC, binomial, gam, gaussian, glance, glm, lm, plot_gam, smooth_spline, step_gam, tidy, tune
from npformula.conditions import NpformulaError, NpformulaWarning
from npformula.core.grouped import GroupedMatrix


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    x, z = random.uniform(0, 6, 150), random.normal(size=150)
    signal = np.sin(x) + z**2 / 2
    columns = {"x": x, "z": z, "g": random.choice(list("abc"), 150), "w": random.integers(3, size=150)}
    responses = {"y": signal + random.normal(size=150) / 3, "b": signal + random.logistic(size=150) > 0.5}
    return pd.DataFrame(columns | responses | {"near": x + random.normal(size=150) / 20})


def test_each_curve_smooths_its_partial_residuals(frame):
    fit = gam("y ~ s(x, 5) + s(near, 3) + g", frame)
    partial, terms = fit.residuals("partial"), fit.predict(type="terms")
    for label, name, df in (("s(x, 5)", "x", 6), ("s(near, 3)", "near", 4)):
        assert_allclose(smooth_spline(frame[name], partial[label], df=df).fitted(), terms[label], atol=1e-6)
    assert fit.bf_iter[0] < 40


@pytest.mark.parametrize(("response", "family"), [("y", "gaussian"), ("b", binomial)])
def test_new_data_reproduce_the_fit(frame, response, family):
    fit = gam(f"{response} ~ s(x) + lo(z, span = 0.8) + g + offset(w / 9)", frame, family=family)
    fit = pickle.loads(pickle.dumps(fit))
    own, again = fit.predict(type="response", se_fit=True), fit.predict(frame, type="response", se_fit=True)
    assert_allclose([again.fit, again.se_fit], [own.fit, own.se_fit], atol=1e-9)
    terms = fit.predict(frame, type="terms")
    assert_allclose(terms.sum(axis=1) + terms.constant + frame["w"] / 9, fit.additive_predictors, atol=1e-9)


def test_straight_terms_give_the_glm(frame):
    additive, linear = (
        model(formula, frame, family=binomial, weights="w") for model, formula in ((gam, "b ~ s(x, 1)"), (glm, "b ~ x"))
    )
    assert_allclose([*additive.coef(), AIC(additive)], [*linear.coef(), AIC(linear)], rtol=1e-6)


def test_units_and_origin_do_not_matter(frame):
    formula, moved = "y ~ lo(x, degree = 2) + s(z)", frame.assign(x=frame["x"] + 1.7e9, z=frame["z"] * 1e-9)
    assert_allclose(gam(formula, moved).fitted(), gam(formula, frame).fitted(), atol=1e-5)


def test_missing_rows_are_padded(frame):
    gappy = frame.assign(x=frame["x"].mask(frame.index == 3))
    fit = gam("y ~ s(x) + lo(z)", gappy, na_action="exclude")
    for values in (fit.fitted(), fit.residuals(), fit.predict(gappy), fit.predict(se_fit=True).se_fit):
        assert values.index[values.isna()].tolist() == [3]


def test_it_tunes_and_tidies(frame):
    fit = gam("y ~ s(x, 2) + poly(z, 2)", frame)
    assert tune(fit, df=[1, 5], folds=np.arange(150) % 3).best == 5
    assert tidy(fit)["term"].tolist() == ["s(x, 2)", "poly(z, 2)", "Residuals"]
    assert glance(fit)["df"].item() == pytest.approx(5)


def test_plots_draw_the_terms_and_their_bands(frame):
    fit = gam("y ~ s(log(x)) + lo(z, near) + g", frame)
    curve, surface, levels = fit.plot(se=True, residuals=True).axes
    terms = fit.predict(type="terms", se_fit=True)
    assert_allclose(curve.lines[1].get_ydata()[-1], terms.fit.iloc[frame["x"].argmax(), 0])
    assert (curve.get_xlabel(), surface.get_ylabel(), levels.get_xlabel()) == ("log(x)", "near", "g")
    assert_allclose(fit.term_surface("lo(z, near)", frame[["z", "near"]].to_numpy().T), terms.fit.iloc[:, 1])
    assert np.ptp(plot_gam(lm("y ~ ns(x, 3)", frame), scale=50).get_ylim()) == pytest.approx(50)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ s(w)", r"s\(w\).*4 distinct"),
        ("y ~ s(g)", "numeric"),
        ("y ~ s(x, 0.5)", "'df'"),
        ("y ~ s(x):g", "term of its own"),
        ("y ~ lo(x, 0.3)", "span by name"),
        ("y ~ lo(x, degree = 0)", "'degree'"),
        ("y ~ lo(x, span = 0.001)", "too small"),
    ],
)
def test_bad_terms_are_named(frame, formula, message):
    with pytest.raises(NpformulaError, match=message):
        gam(formula, frame)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: gam("y ~ s(x) + s(near)", d, bf_maxit=2), "backfitting did not converge"),
        (lambda d: gam("b ~ s(x)", d, family=binomial, maxit=2), "did not converge in 2"),
        (lambda d: gam("y ~ s(round(x), 9)", d), "allow df = 6"),
        (lambda d: gam("y ~ lo(x)", d).predict({"x": [9]}), "outside the range"),
        (lambda d: gam("k ~ s(x)", d.assign(k=3)), "perfect fit"),
    ],
)
def test_doubtful_results_come_with_a_warning(frame, call, message):
    with pytest.warns(NpformulaWarning, match=message):
        call(frame)


def test_a_response_in_tiny_units_converges_as_far(frame):
    fits = [gam(f"I({unit} * exp(y)) ~ s(x)", frame, family=gaussian(link="log")) for unit in (1, 1e-7)]
    assert_allclose(fits[1].fitted() * 1e7, fits[0].fitted(), rtol=1e-3)


def test_steps_keep_the_offset_and_end_at_the_best_model(frame):
    best = step_gam(gam("y ~ g + offset(w / 9)", frame), {"x": "~ 1 + x + s(x)"}, trace=0)
    assert best.formula() == "y ~ g + s(x) + offset(w/9)"
    assert best.anova["To"].tolist() == ["<start>", "x", "s(x)"]
    assert str(pickle.loads(pickle.dumps(best)).anova) == str(best.anova)
    assert_allclose(best.anova(), gam(best.formula(), frame).anova())


@pytest.mark.parametrize(
    ("scope", "message"), [(["~ z + s(z)"], "just one of"), ([], "'scope'"), ([3], "'scope'"), (["~ 1 + gap"], "rows")]
)
def test_bad_scopes_are_refused(frame, scope, message):
    with pytest.raises(NpformulaError, match=message):
        step_gam(gam("y ~ x", frame.assign(gap=frame["z"].shift())), scope, trace=0)


@pytest.mark.parametrize(("response", "family"), [("y", "gaussian"), ("b", binomial)])
@pytest.mark.parametrize("extra", ["", "+ year", "+ I(g == 'l1')"])
def test_a_factor_of_many_levels_gives_what_its_columns_do(response, family, extra):
    random = np.random.default_rng(2)
    x, codes = random.uniform(0, 6, 10_000), random.integers(120, size=10_000)
    signal = np.sin(x) + codes / 120
    frame = pd.DataFrame({"x": x, "g": [f"l{code}" for code in codes], "w": random.integers(3, size=10_000)})
    frame = frame.assign(y=signal + random.normal(size=10_000), b=signal + random.logistic(size=10_000) > 0.5)
    frame["year"] = 1e9 + random.normal(size=10_000)
    dummies = pd.get_dummies(frame["g"], dtype=float).iloc[:, 1:]
    grouped = gam(f"{response} ~ s(x) + g {extra}", frame, family=family, weights="w")
    formula = f"{response} ~ s(x) + {' + '.join(dummies)} {extra}"
    dense = gam(formula, frame.join(dummies), family=family, weights="w")
    assert isinstance(grouped.design.matrix, GroupedMatrix)
    assert_allclose(grouped.smooth, dense.smooth, atol=1e-6)
    assert_allclose(grouped.nl_chisq, dense.nl_chisq, rtol=1e-5)
