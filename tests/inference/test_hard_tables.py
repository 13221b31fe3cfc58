import numpy as np
import pytest

import npformula as nf
from npformula.conditions import ArgumentError, SeparationWarning


@pytest.mark.parametrize("kind", [2, 3])
@pytest.mark.parametrize(
    "terms",
    [
        "wt + factor(cyl) * factor(gear)",
        "0 + wt + factor(cyl):factor(gear)",
        "wt * factor(cyl) * factor(gear)",
        "time + I(2 * time) + hp",
    ],
)
def test_wald_tests_of_aliased_terms_match_model_comparisons(terms, kind):
    cars = nf.data("mtcars").assign(time=lambda d: 1.7e9 + 1000 * d["wt"])
    fit = nf.lm(f"mpg ~ {terms}", cars, weights="carb")
    wald, compared = (nf.Anova(fit, type=kind, singular_ok=True, vcov_=given) for given in (nf.vcov, None))
    assert list(wald["Df"]) == list(compared["Df"])
    np.testing.assert_allclose(wald["Pr(>F)"], compared["Pr(>F)"], rtol=1e-6)


def test_wald_tests_of_aliased_interactions_ignore_the_origin():
    cars = nf.data("mtcars").assign(time=lambda d: 1.7e9 + 1000 * d["wt"])
    fits = [nf.glm(f"mpg ~ {name} * factor(cyl) * factor(gear)", cars) for name in ("time", "wt")]
    stamped, plain = (str(nf.Anova(fit, test="Wald")).split() for fit in fits)
    assert [word.replace("time", "wt") for word in stamped] == plain


def test_a_sandwich_warns_of_separation():
    with pytest.warns(SeparationWarning):
        fit = nf.glm("y ~ g", {"g": list("aaaabbb"), "y": [0, 1, 0, 1, 1, 1, 1]}, family=nf.binomial)
    with pytest.warns(SeparationWarning, match="sandwich"):
        nf.vcov_hc(fit)


def test_dropterm_keeps_the_rows_of_the_fit():
    prestige = nf.data("Prestige")
    tables = [nf.dropterm(nf.glm_nb("income ~ education + type", rows)) for rows in (prestige, prestige.dropna())]
    np.testing.assert_allclose(*tables)
    with pytest.raises(ArgumentError, match="no AIC"):
        nf.dropterm(nf.glm("income ~ education", prestige, family=nf.quasipoisson), sorted=True)


def test_intervals_and_checks_are_tidy():
    duncan = nf.data("Duncan")
    fit = nf.lm("prestige ~ income + education", duncan)
    np.testing.assert_allclose(nf.tidy(nf.Confint(fit))[["conf.low", "conf.high"]], fit.confint())
    assert list(nf.tidy(nf.Confint(nf.multinom("type ~ income", duncan)))["y.level"]) == ["prof", "prof", "wc", "wc"]
    assert list(nf.tidy(nf.outlier_test(fit))[".rownames"]) == ["minister"]
    powers = nf.power_transform(fit)
    limits = nf.tidy(powers, conf_int=True)[["conf.low", "conf.high"]]
    np.testing.assert_allclose(limits, powers.as_data_frame().iloc[:, 2:], rtol=1e-4)
    tidwell = nf.box_tidwell("prestige ~ income", duncan)
    np.testing.assert_allclose(nf.tidy(tidwell)[["estimate", "statistic", "p.value"]], tidwell.result)
    profile = nf.boxcox(fit, lambda_=[0, 1], plotit=False)
    np.testing.assert_allclose(nf.tidy(profile)[["lambda", "logLik"]].T, [profile.x, profile.y])
