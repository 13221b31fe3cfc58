import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline

from npformula import lm, smooth_spline, summary, tidy, tune, update
from npformula.conditions import NpformulaError, NpformulaWarning


def scatter(rows, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": random.uniform(0, 5, rows), "w": random.integers(4, size=rows).astype(float)})
    return frame.assign(y=np.sin(2 * frame["x"]) + random.normal(size=rows) / 3)


@pytest.mark.parametrize("deriv", range(4))
def test_the_curve_is_the_b_spline_of_its_coefficients(deriv):
    fit, at = smooth_spline("y ~ x", scatter(90), df=8), np.linspace(0.3, 4.7, 25)
    spline = BSpline(fit.fit.min + fit.fit.range * np.asarray(fit.fit.knot), fit.coef(), 3)
    assert_allclose(fit.predict(at, deriv=deriv).y, spline(at, nu=deriv), atol=1e-8)


@pytest.mark.parametrize("options", [{"df": 6}, {"spar": 1.9}, {"spar": 0.2, "all_knots": True}])
def test_shortcuts_agree_with_the_smoother_matrix(options):
    frame = scatter(120).round(1)
    fit, weights = smooth_spline("y ~ x", frame, weights="w", **options), frame["w"].to_numpy()
    matrix, used = fit.smoother_weights().to_numpy(), weights > 0
    assert_allclose(matrix @ frame["y"], fit.fitted(), atol=1e-9)
    assert_allclose(matrix.diagonal(), fit.hatvalues(), atol=1e-9)
    variances = (matrix[:, used] ** 2 / weights[used]).sum(axis=1)
    assert_allclose(fit.predict(se_fit=True).se_fit, fit.sigma() * np.sqrt(variances), rtol=1e-8)
    assert_allclose(fit.df_residual(), used.sum() - 2 * matrix.trace() + weights @ variances, rtol=1e-9)


def test_a_derivative_has_standard_errors():
    fit = smooth_spline("y ~ x", scatter(80), df=7)
    left, right = fit.smoother_weights([2 - 1e-5, 2 + 1e-5]).to_numpy()
    error = fit.sigma() * np.linalg.norm(right - left) / 2e-5
    assert_allclose(fit.predict([2], deriv=1, se_fit=True).se_fit, error, rtol=1e-6)


def test_df_is_reached_however_uneven_the_knots():
    frame = scatter(300)
    fit = smooth_spline("y ~ exp(2 * x)", frame, df=3, all_knots=True)
    assert fit.spar > 1.5
    assert_allclose([fit.df, fit.smoother_weights().to_numpy().trace()], 3, rtol=1e-6)


def test_the_limit_is_the_least_squares_line():
    frame = scatter(60)
    assert_allclose(smooth_spline("y ~ x", frame, spar=2.5).fitted(), lm("y ~ x", frame).fitted(), atol=1e-7)


@pytest.mark.parametrize("cv", [False, True])
def test_the_search_ends_at_a_minimum(cv):
    frame = scatter(2500 if not cv else 100)
    fit = smooth_spline("y ~ x", frame, cv=cv)
    assert all(update(fit, spar=fit.spar + step).cv_crit > fit.cv_crit for step in (-1e-3, 1e-3))
    assert_allclose(fit.cv_crit, fit.loocv() if cv else fit.gcv(), rtol=1e-10)


def test_units_and_origin_do_not_matter():
    frame = scatter(70)
    moved = frame.assign(x=frame["x"] * 3600 + 1.7e9, y=frame["y"] + 1e6)
    assert_allclose(smooth_spline("y ~ x", moved).fitted() - 1e6, smooth_spline("y ~ x", frame).fitted(), atol=1e-5)


def test_a_fit_to_vectors_is_a_full_member():
    frame = scatter(70)
    fit = pickle.loads(pickle.dumps(smooth_spline(frame["x"], frame["y"], df=3)))
    assert str(update(fit, df=5).call) == "smooth.spline(x = x, y = y, df = 5)"
    assert tune(fit, df=[3, 9], folds=np.arange(70) % 5).best == 9
    assert_allclose(tidy(fit)["estimate"], fit.predict().y)
    assert summary(fit).df[0] == pytest.approx(3)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ pmin(w, 2)", {}, "four unique values of 'pmin"),
        ("y ~ x + w", {}, "one predictor"),
        ("y ~ x", {"df": 4, "spar": 1}, "only one of"),
        ("y ~ x", {"lambda_": 0}, "'lambda_'"),
        ("y ~ x", {"lambda_": 1e300}, "cannot be computed"),
        ("y ~ x", {"nknots": 500}, "'nknots'"),
        ("y ~ x", {"all_knots": [0.2, 1]}, "'all_knots'"),
        ("y ~ x", {"control_spar": {"low": 2}}, "'low'"),
    ],
)
def test_bad_input_is_named(formula, options, message):
    with pytest.raises(NpformulaError, match=message):
        smooth_spline(formula, scatter(60), **options)


def test_an_unreachable_df_is_reported():
    with pytest.warns(NpformulaWarning, match="cannot be reached"):
        assert smooth_spline("y ~ x", scatter(60), df=20, nknots=6).df == pytest.approx(8)


def test_derivatives_scale_with_tiny_units_until_they_overflow():
    frame = scatter(50)
    usual, tiny = (smooth_spline(frame["x"] * unit, frame["y"], df=6) for unit in (1, 1e-200))
    expected, found = usual.predict([2], deriv=1, se_fit=True), tiny.predict([2e-200], deriv=1, se_fit=True)
    assert_allclose([found.fit * 1e-200, found.se_fit * 1e-200], [expected.fit, expected.se_fit], rtol=1e-6)
    assert np.abs(tiny.predict([2e-200, 9e-200], deriv=2).y).tolist() == [np.inf, 0]


def test_a_stiff_spline_on_many_knots_is_that_on_few():
    frame = scatter(6000).round({"x": 3})
    stiff = smooth_spline("y ~ x", frame, weights="w", all_knots=True, df=6)
    assert stiff.spar > 1.6  # where the equations are solved by rotations
    few = smooth_spline("y ~ x", frame, weights="w", lambda_=stiff.lambda_)
    assert_allclose(stiff.fitted(), few.fitted(), atol=1e-4)


def test_knots_may_leave_intervals_empty():
    frame = scatter(200).query("x < 2 or x > 3.5")
    fit = smooth_spline("y ~ x", frame, all_knots=np.linspace(-0.2, 1.2, 30), spar=0.4)
    assert_allclose(fit.smoother_weights().to_numpy() @ frame["y"], fit.fitted(), atol=1e-10)
    assert_allclose(fit.smoother_weights().to_numpy() @ frame["x"], frame["x"], atol=1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_the_search_on_very_skewed_data_is_not_led_by_rounding(seed):
    random = np.random.default_rng(seed)
    x = np.exp(3 * random.normal(size=45))
    y = np.log1p(x) + 0.01 * random.normal(size=45)
    fit = smooth_spline(x, y)
    own_weights = [smooth_spline(x, unit, lambda_=fit.lambda_).fitted() @ unit for unit in np.eye(45)]
    assert_allclose(fit.df, sum(own_weights), atol=1e-3)


@pytest.mark.parametrize("seed", range(10))
def test_the_least_usual_spar_interpolates(seed):
    x, y = np.random.default_rng(seed).normal(size=(2, 45))
    assert_allclose(smooth_spline(x, y, spar=-1.5).fitted(), y, atol=1e-3)
