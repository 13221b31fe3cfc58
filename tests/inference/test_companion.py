import pickle

import numpy as np
import pandas as pd
import pytest

import npformula as nf
from npformula.conditions import ArgumentError, DataError, FormulaError, NotApplicableError
from npformula.formulas.parser import parse
from npformula.inference.companion.derivatives import _RULES, Dual, differentiate

MODELS = {
    "lm": lambda terms, d: nf.lm(f"y ~ {terms}", d, weights="w"),
    "glm": lambda terms, d: nf.glm(f"y > 0 ~ {terms}", d, family=nf.binomial),
    "multinom": lambda terms, d: nf.multinom(f"k ~ {terms}", d, weights="w"),
    "polr": lambda terms, d: nf.polr(f"k ~ {terms}", d),
}


@pytest.fixture(scope="module")
def d():
    random = np.random.default_rng(3)
    x, z = np.round(random.normal(size=(2, 150)) * 64) / 64
    y = x - z / 2 + random.normal(size=150) * (1 + abs(x))
    grades = pd.cut(y, [-np.inf, -1, 1, np.inf], labels=list("lmn"))
    return pd.DataFrame(
        {"x": x, "z": z, "y": y, "k": grades, "g": random.choice(list("abc"), 150), "w": random.integers(0, 4, 150)}
    )


@pytest.mark.parametrize("kind", MODELS)
def test_type_two_tests_are_differences_between_fits_that_respect_marginality(d, kind):
    def deviance(terms):
        return MODELS[kind](terms, d).deviance()

    table = nf.Anova(MODELS[kind]("x * g + z", d))
    assert table.iloc[0, 0] == pytest.approx(deviance("g + z") - deviance("x + g + z"))
    assert table.iloc[2, 0] == pytest.approx(deviance("x * g") - deviance("x * g + z"))


@pytest.mark.parametrize(
    ("kind", "options"),
    [("lm", {}), ("lm", {"white_adjust": True}), ("glm", {"test": "Wald"}), ("multinom", {}), ("polr", {})],
)
@pytest.mark.parametrize("change", [lambda x: x + 1.7e9, lambda x: x * 1e-9])
def test_type_two_tests_ignore_units_and_origin(d, kind, options, change):
    tables = [nf.Anova(MODELS[kind]("x * g + z", each), **options) for each in (d, d.assign(x=change(d["x"])))]
    np.testing.assert_allclose(*tables, rtol=1e-4)


def test_a_tiny_response_is_not_mistaken_for_a_perfect_fit(d):
    tables = [nf.Anova(nf.lm(f"I(y * {unit}) ~ x + g", d)) for unit in (1, 1e-12)]
    np.testing.assert_allclose(tables[0]["F value"], tables[1]["F value"])


@pytest.mark.parametrize("kind", MODELS)
def test_the_wald_tools_agree_under_any_covariance(d, kind):
    fit = MODELS[kind]("x + z", d)
    doubled, name = fit.vcov() * 4, "n:z" if kind == "multinom" else "z"
    estimate, error, ratio, _ = nf.coeftest(fit, doubled).loc[name]
    assert error == pytest.approx(2 * np.sqrt(fit.vcov().loc[name, name]))
    assert nf.linear_hypothesis(fit, name, test="Chisq", vcov_=doubled)["Chisq"].iloc[1] == pytest.approx(ratio**2)
    np.testing.assert_allclose(nf.delta_method(fit, name, doubled).iloc[0, :2], [estimate, error])
    assert nf.S(fit, vcov_=doubled).coefficients.loc[name, "Std. Error"] == pytest.approx(error)
    np.testing.assert_allclose(nf.tidy(nf.S(fit, vcov_=doubled))["std.error"], 2 * fit.standard_errors)
    assert nf.brief(fit, "~ z", vcov_=doubled).as_data_frame()["Std. Error"].iloc[-1] == pytest.approx(error)
    upper = estimate + error * nf.qt(0.975, fit.wald_df)
    assert nf.Confint(fit, "z", vcov_=doubled).iloc[-1, 2] == pytest.approx(upper)


def test_a_known_dispersion_reaches_the_standard_errors(d):
    fit = MODELS["glm"]("x", d)
    np.testing.assert_allclose(nf.S(fit, dispersion=4).coefficients["Std. Error"], 2 * fit.standard_errors)
    np.testing.assert_allclose(nf.Confint(fit, type="Wald").iloc[:, 1:], nf.confint_default(fit))


@pytest.mark.parametrize(
    ("text", "row", "rhs"),
    [
        ("2x-.5 * gb = 1", [0, 2, -0.5, 0, 0, 0], 1),
        ("x:gb/4 + 3 = (Intercept) - -1e-1", [-1, 0, 0, 0, 0.25, 0], -2.9),
        ("`x:gc` * 2 = 1/3 gc", [0, 0, 0, -1 / 3, 0, 2], 0),
    ],
)
def test_text_and_matrix_hypotheses_agree(d, text, row, rhs):
    fit = nf.lm("y ~ x * g", d)
    np.testing.assert_allclose(nf.linear_hypothesis(fit, text).value, nf.linear_hypothesis(fit, row, rhs).value)


def test_names_may_hold_operators_and_spaces(d):
    fit = nf.lm("y ~ cut(x, c(-9, -1, 0, 9)) + I(z - x^2)", d)
    for name, ratio in nf.coeftest(fit)["t value"].items():
        assert nf.linear_hypothesis(fit, name)["F"].iloc[1] == pytest.approx(ratio**2)
        assert nf.delta_method(fit, f"`{name}`", rhs=0)["z value"].iloc[0] == pytest.approx(ratio)


@pytest.mark.parametrize("text", [*(f"{name}(a)" for name in _RULES), "a^a / (1 - a)", "-log(3, a) * 2^a", "(-a)^2"])
def test_derivatives_match_differences(text):
    def at(a):
        with np.errstate(invalid="ignore"):
            return differentiate(parse(text), lambda node: Dual(np.float64(a), 1.0) if node.text == "a" else None)

    assert at(0.3).gradient == pytest.approx((at(0.300001).value - at(0.299999).value) / 2e-6, rel=1e-7)


def test_the_delta_method_takes_each_equation_and_the_callers_numbers(d):
    fit, factor = MODELS["multinom"]("x + I(x^2)", d), 2.0
    table, b = nf.delta_method(fit, "-x / (factor * I(x^2))"), fit.coef()
    np.testing.assert_allclose(table["Estimate"], -b["x"] / (factor * b["I(x^2)"]))


def test_one_response_tests_agree_with_the_multivariate_ones(d):
    fit = nf.lm("cbind(y, z) ~ x * g", d, weights="w")
    separate = nf.Anova(fit).summary(univariate=True).univariate_tests["F"]
    np.testing.assert_allclose(separate["z"], nf.Anova(fit.responses["z"])["F value"][:-1])
    combined = nf.linear_hypothesis(fit, "x", P=[1, -1]).as_data_frame()["approx F"]
    np.testing.assert_allclose(combined, nf.linear_hypothesis(nf.lm("y - z ~ x * g", d, weights="w"), "x")["F"].iloc[1])


@pytest.mark.parametrize("kind", MODELS)
def test_results_pickle(d, kind):
    fit = MODELS[kind]("x + g", d)
    tools = (nf.S, nf.brief, nf.Confint, nf.Anova, nf.coeftest, nf.compare_coefs)
    for result in [*(tool(fit) for tool in tools), fit.linear_hypothesis(fit.parameter_names[1])]:
        assert str(pickle.loads(pickle.dumps(result))) == str(result)


@pytest.mark.parametrize(
    ("tool", "error", "message"),
    [
        (lambda fit: nf.linear_hypothesis(fit, "x = gd"), ArgumentError, "names 'gd'.*'gb', 'gc'"),
        (lambda fit: nf.linear_hypothesis(fit, "x * gb = 1"), ArgumentError, "not well formed"),
        (lambda fit: nf.linear_hypothesis(fit, "x = 1 = gb"), ArgumentError, "not well formed"),
        (lambda fit: nf.linear_hypothesis(fit, ["x", "gb", "x - gb"]), ArgumentError, "dependent: 'x - gb'"),
        (lambda fit: nf.linear_hypothesis(fit, [0, 1]), ArgumentError, "2 columns"),
        (lambda fit: nf.linear_hypothesis(fit, "x = 1", rhs=2), ArgumentError, "rhs"),
        (lambda fit: nf.linear_hypothesis(fit, "x", tset="F"), ArgumentError, "no option 'tset'"),
        (lambda fit: nf.delta_method(fit, "x / gd"), ArgumentError, "'gd' is not among"),
        (lambda fit: nf.delta_method(fit, "print(x)"), FormulaError, "cannot be differentiated"),
        (lambda fit: nf.brief(fit, "~ z"), FormulaError, "no term 'z'; its terms are 'x', 'g'"),
        (lambda fit: nf.Anova(fit, type=1), ArgumentError, "'type'"),
        (lambda fit: nf.Anova(fit, vcov_=np.eye(3)), ArgumentError, "3 by 3"),
        (lambda fit: nf.Anova(fit, vcov_=-np.eye(4)), ArgumentError, "not a covariance"),
        (lambda fit: nf.Anova(fit, vcov_=np.diag([1, 1, 1, 0])), DataError, "no variance for 'gc'"),
        (lambda fit: nf.Anova(fit.update(". ~ . + I(2 * x)"), type=3), DataError, r"aliased.*'I\(2 \* x\)'"),
        (lambda fit: nf.Anova(fit.update("I(2 * x) ~ .")), DataError, "perfect"),
        (lambda fit: nf.Anova(nf.glm("y ~ x", fit.model_frame()), vcov_=nf.hccm), ArgumentError, "Wald"),
        (lambda fit: nf.Anova(nf.loess("y ~ x", fit.model_frame())), NotApplicableError, "loess"),
        (lambda fit: nf.S(fit, exponentiate=True), ArgumentError, "log or logit"),
        (lambda fit: nf.Confint(fit, dispersion=2), NotApplicableError, "dispersion"),
    ],
)
def test_mistakes_are_named(d, tool, error, message):
    with pytest.raises(error, match=message):
        tool(nf.lm("y ~ x + g", d))
