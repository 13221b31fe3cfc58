import numpy as np
import pytest

import npformula as nf
from npformula.conditions import ArgumentError, DataError, DataWarning, FitError, NotApplicableError

pytestmark = pytest.mark.filterwarnings("ignore::npformula.conditions.NpformulaWarning")
CARS = nf.data("mtcars")


def test_separation_leaves_one_limit_infinite():
    fit = nf.glm("y ~ x", {"x": np.arange(10), "y": [0] * 5 + [1] * 5}, family=nf.binomial)
    low, high = nf.confint(fit, "x")
    held = nf.glm("y ~ offset(low * x)", {"x": np.arange(10), "y": [0] * 5 + [1] * 5}, family=nf.binomial)
    assert (low > 0, high, held.deviance()) == (True, np.inf, pytest.approx(nf.qchisq(0.95, 1)))


def test_zero_weights_are_as_good_as_absent_rows():
    weighted = nf.lm("mpg ~ wt + qsec", CARS, weights=(np.arange(32) > 4) * 1.0)
    shorter = nf.lm("mpg ~ wt + qsec", CARS.iloc[5:])
    for tool in nf.extract_aic, nf.anova, nf.dfbetas, nf.covratio, lambda fit: nf.add1(fit, "hp", test="F"):
        np.testing.assert_allclose(tool(weighted), tool(shorter))


def test_add1_codes_each_model_as_its_formula_would():
    table = nf.add1(nf.lm("mpg ~ 0 + wt", CARS), "~ . + factor(cyl) + factor(am)")
    assert table["RSS"]["factor(am)"] == pytest.approx(nf.lm("mpg ~ 0 + wt + factor(am)", CARS).deviance())


def test_add1_sees_a_column_that_adds_nothing_or_everything():
    table = nf.add1(nf.lm("mpg ~ wt", CARS), ["I(3 * wt + 1e6)", "I(0 * hp)", "I(mpg / 7)"])
    assert list(table["Df"].iloc[1:]) == [0, 0, 1]
    assert 0 <= table["RSS"].iloc[-1] < 1e-20


def test_add1_warns_of_rows_that_a_new_term_lacks():
    with pytest.warns(DataWarning, match="98/102 rows"):
        nf.add1(nf.lm("prestige ~ income", nf.data("Prestige")), "type")


def test_models_that_need_starting_values_can_be_searched():
    fit = nf.glm("low ~ smoke + ht + ui + ftv", nf.data("birthwt"), family=nf.binomial("log"), start=[-1, 0, 0, 0, 0])
    best = nf.step(fit, trace=0)
    assert best.anova["Step"].iloc[1] == "- ftv"
    assert best.anova["AIC"].iloc[1] == pytest.approx(nf.drop1(fit)["AIC"]["ftv"])


def test_step_keeps_what_it_is_asked_to(capsys):
    best = nf.step(nf.lm("mpg ~ wt + drat + disp + gear", CARS), steps=1, trace=0, keep=lambda fit, aic: fit.rank)
    assert (best.keep, capsys.readouterr().out) == ([5, 4], "")


def test_aic_tells_other_rows_from_other_labels():
    first = nf.lm("mpg ~ wt", CARS.iloc[:16])
    assert nf.AIC(first, first.update(data=CARS.iloc[:16].reset_index()))["AIC"].nunique() == 1
    with pytest.raises(DataError, match="different rows"):
        nf.AIC(first, first.update(data=CARS.iloc[16:]))


def test_the_same_rows_may_come_in_another_order():
    assert nf.anova(nf.lm("mpg ~ 1", CARS.iloc[::-1]), nf.lm("mpg ~ wt", CARS))["F"].iloc[1] == pytest.approx(91.375325)


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (lambda fit: nf.anova(fit, "F"), ArgumentError, "test='F'"),
        (lambda fit: nf.anova(fit, fit.update("log(.) ~ .")), DataError, "different responses"),
        (lambda fit: nf.anova(fit, fit.update(weights="hp")), DataError, "different weights"),
        (lambda fit: nf.anova(fit, nf.glm("mpg ~ wt", CARS, family=nf.Gamma)), ArgumentError, "families"),
        (lambda fit: nf.anova(fit, nf.polr("gear ~ wt", CARS)), ArgumentError, "polr"),
        (lambda fit: nf.drop1(fit, "~ qsec"), ArgumentError, "'qsec'"),
        (lambda fit: nf.drop1(fit, test="Rao"), ArgumentError, "'test'"),
        (lambda fit: nf.add1(fit, "~ ."), ArgumentError, "no terms"),
        (lambda fit: nf.step(fit, "~ qsec"), ArgumentError, "upper scope lacks"),
        (lambda fit: nf.step(fit, {"lower": "~ qsec"}), ArgumentError, "lower scope has 'qsec'"),
        (lambda fit: nf.step(fit, k=-1), ArgumentError, "'k'"),
        (lambda fit: nf.step(nf.glm("carb ~ wt", CARS, family=nf.quasipoisson)), FitError, "not defined"),
        (lambda fit: nf.confint(fit, 0.9), ArgumentError, "level="),
        (lambda fit: nf.confint(fit, "Wt"), ArgumentError, "did you mean 'wt'"),
        (lambda fit: nf.confint(fit, level=95), ArgumentError, "'level'"),
        (lambda fit: nf.vif(fit.update("~ wt")), DataError, "fewer than 2 terms"),
        (lambda fit: nf.rstudent(nf.polr("gear ~ wt", CARS)), NotApplicableError, "polr"),
    ],
)
def test_refusals_say_why(action, error, message):
    with pytest.raises(error, match=message):
        action(nf.lm("mpg ~ wt + hp", CARS))
