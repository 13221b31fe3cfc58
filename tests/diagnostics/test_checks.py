import numpy as np
import pandas as pd
import pytest
import scipy

import npformula as nf
from npformula.conditions import ArgumentError, DataError, NotApplicableError
from npformula.diagnostics.checks import power_likelihood
from npformula.diagnostics.checks.responses import Responses


@pytest.fixture(scope="module")
def d():
    random = np.random.default_rng(8)
    x, u = np.round(random.normal(size=120) * 64) / 64, random.uniform(1, 9, 120)
    y = (6 + x + np.log(u) + random.normal(size=120) / 3) ** 2
    grades = pd.qcut(y + 15 * random.normal(size=120), 4, labels=list("klmn"))
    return pd.DataFrame({"x": x, "u": u, "y": y, "k": grades, "w": random.integers(0, 4, 120)})


def serial_p_values(fit):
    nf.set_seed(1)
    return nf.durbin_watson_test(fit, 2, reps=50).p


STATISTICS = {
    "outliers": lambda d, **options: nf.outlier_test(nf.lm("y ~ x + u", d, **options)).p,
    "variance": lambda d, **options: nf.ncv_test(nf.lm("y ~ x + u", d, **options), "~ x").chi_square,
    "serial": lambda d, **options: serial_p_values(nf.lm("y ~ x + u", d, **options)),
    "power": lambda d, **options: nf.power_transform("cbind(y, u) ~ x", d, **options).vcov(),
    "profile": lambda d, **options: nf.boxcox("y ~ x + u", d, plotit=False, **options).y,
    "odds": lambda d, **options: nf.po_test(nf.polr("k ~ x + u", d, **options))["Chisquare"],
}


@pytest.mark.parametrize("statistic", STATISTICS.values(), ids=STATISTICS)
def test_units_and_origin_do_not_matter(d, statistic):
    moved = d.assign(x=d["x"] + 1.7e9, u=d["u"] * 1e12, y=d["y"] * 1e-9)
    np.testing.assert_allclose(statistic(moved), statistic(d), rtol=1e-4)


@pytest.mark.parametrize("statistic", STATISTICS.values(), ids=STATISTICS)
def test_rows_without_weight_play_no_part(d, statistic):
    np.testing.assert_allclose(statistic(d, weights="w"), statistic(d[d["w"] > 0], weights="w"), rtol=1e-5)


@pytest.mark.parametrize(
    ("likelihood", "point"),
    [
        (power_likelihood.BoxCoxLikelihood, [0.3, 0.0]),
        (power_likelihood.YeoJohnsonLikelihood, [0.3, 1.4]),
        (lambda responses: power_likelihood.NegativesLikelihood(responses, 0.1), [0.3, 2.0, -0.5, 1.0]),
    ],
)
def test_the_likelihoods_derivatives_match_differences(d, likelihood, point):
    objective = likelihood(Responses.read("test", "cbind(y, u) ~ x", d, {"weights": "w"}))
    here, moves = objective(np.array(point)), 1e-4 * np.eye(len(point))
    slopes = [(objective.value(point + move) - objective.value(point - move)) / 2e-4 for move in moves]
    bends = [(objective(point + move).gradient - objective(point - move).gradient) / 2e-4 for move in moves]
    np.testing.assert_allclose(here.gradient, slopes, rtol=1e-5)
    np.testing.assert_allclose(here.hessian, bends, rtol=1e-3, atol=1e-3)


def test_the_weighted_profile_is_that_of_weighted_fits(d):
    scaled = d.assign(y=d["y"] / scipy.stats.gmean(d["y"]), w=d["w"] + 1)
    fits = [nf.lm(f"bcPower(y, {power}) ~ x", scaled, weights="w") for power in (0, 0.5)]
    profile = nf.boxcox("y ~ x", scaled, weights="w", lambda_=[0, 0.5], plotit=False)
    np.testing.assert_allclose(profile.y, [-60 * np.log(fit.deviance()) for fit in fits])


def test_the_power_tops_the_profile_and_the_plot_marks_its_interval(d):
    transform = nf.power_transform("y ~ x + log(u)", d)
    ax = nf.boxcox("y ~ x + log(u)", d, lambda_=np.linspace(0, 1, 1001), plotit=False).plot()
    low, high, top = (line.get_xdata()[0] for line in ax.lines[2:])
    assert top == pytest.approx(transform.lambda_.iloc[0], abs=1e-3)
    np.testing.assert_allclose(transform.tests([low, high])["pval"], 0.05, rtol=1e-3)


def test_tests_with_negatives_profile_the_location():
    lobd = nf.data("LoBD")
    transform = nf.power_transform("I1L1 ~ pool", lobd, family="bcnPower")
    fits = [nf.lm(f"bcnPower(I1L1, 0, TRUE, gamma = {gamma}) ~ pool", lobd) for gamma in np.geomspace(20, 207, 40)]
    best = max(-fit.nobs() / 2 * np.log(fit.deviance() / fit.nobs()) for fit in fits)
    assert nf.test_transform(transform, 0)["LRT"].iloc[0] == pytest.approx(2 * (transform.llik - best), abs=0.03)


def test_box_tidwell_finds_the_least_squares_power_even_near_zero(d):
    fit = nf.lm("sqrt(y) ~ x + log(u) + I(log(u)^2)", d)
    logarithmic = d.assign(v=d["x"] + np.log(d["u"]) + np.asarray(fit.residuals()) + 1e-5 * np.log(d["u"]) ** 2)
    power = nf.box_tidwell("v ~ u", logarithmic, other_x="~ x", tol=1e-6).result.iloc[0, 0]
    below, at, above = (nf.lm(f"v ~ x + bcPower(u, {each})", logarithmic).deviance() for each in (-1e-4, 0, 1e-4))
    assert power == pytest.approx(1e-4 * (below - above) / (2 * (below - 2 * at + above)), rel=1e-3)


def test_the_family_with_negatives_inverts_far_below_zero():
    values = np.array([-1e9, -3, 0, 1e9])
    np.testing.assert_allclose(nf.bcn_power_inverse(nf.bcn_power(values, 0, gamma=2), 0, 2), values, atol=1e-12)


@pytest.mark.parametrize(
    ("tool", "error", "message"),
    [
        (lambda d: nf.power_transform("x ~ u", d), DataError, "'x' must be strictly positive.*bcnPower"),
        (lambda d: nf.power_transform("cbind(y, 2 * y) ~ u", d), DataError, "fitted exactly"),
        (lambda d: nf.power_transform(np.ones(9)), DataError, "varies"),
        (lambda d: nf.boxcox("y ~ x + offset(u)", d), DataError, "offset"),
        (lambda d: nf.boxcox(nf.glm("y ~ x", d)), NotApplicableError, "glm"),
        (lambda d: nf.box_tidwell("y ~ x + u", d), DataError, "positive values, unlike 'x'"),
        (lambda d: nf.box_tidwell("y ~ u + I(1 + (x > 0))", d), DataError, r"no power of 'I\(1"),
        (lambda d: nf.ncv_test(nf.glm("y ~ x", d)), NotApplicableError, "needs a fit from lm"),
        (lambda d: nf.ncv_test(nf.lm("y ~ 1", d)), DataError, "constant"),
        (lambda d: nf.ncv_test(nf.lm("y ~ x", d), "~ u", d[::-1]), DataError, "same rows"),
        (lambda d: nf.outlier_test(nf.lm("y ~ x", d[:3])), DataError, "degrees of freedom"),
        (lambda d: nf.durbin_watson_test(nf.lm("y ~ x", d), 120), ArgumentError, "max_lag"),
        (lambda d: nf.po_test(nf.polr("k ~ x", d, method="probit")), NotApplicableError, "logistic"),
        (lambda d: nf.levene_test("y ~ x", d), DataError, "numeric 'x'"),
        (lambda d: nf.bc_power(d["x"], 0), DataError, "strictly positive"),
        (lambda d: nf.recode(d["k"], "k = 1"), ArgumentError, "quotes"),
        (lambda d: nf.recode(d["k"], "1:2 = 1"), ArgumentError, "for numbers"),
    ],
)
def test_mistakes_are_named(d, tool, error, message):
    with pytest.raises(error, match=message):
        tool(d)
