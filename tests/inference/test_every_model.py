"""Each tool, on each kind of model, against the fits that it stands for."""

import pickle

import numpy as np
import pandas as pd
import pytest

import npformula as nf
from npformula.conditions import DataError

MODELS = {
    "lm": lambda terms, d: nf.lm(f"y ~ {terms}", d, weights="w"),
    "logit": lambda terms, d: nf.glm(f"y > 0 ~ {terms}", d, family=nf.binomial),
    "poisson": lambda terms, d: nf.glm(f"count ~ {terms} + offset(log(w))", d, family=nf.poisson),
    "gaussian": lambda terms, d: nf.glm(f"y ~ {terms}", d),
    "multinom": lambda terms, d: nf.multinom(f"grade ~ {terms}", d, weights="w"),
    "polr": lambda terms, d: nf.polr(f"grade ~ {terms}", d, weights="w"),
}
TERMS = ["a", "b", "f", "a:f"]


def frame(rows):
    random = np.random.default_rng(rows)
    d = pd.DataFrame(random.normal(size=(rows, 3)), columns=["a", "b", "c"])
    d["f"], d["w"] = random.choice(list("pqr"), rows), random.integers(1, 4, rows)
    d["y"] = d["a"] + (d["f"] == "q") + 2 * random.normal(size=rows)
    d["count"] = random.poisson(d["w"] * np.exp(d["a"] / 3))
    return d.assign(grade=pd.cut(d["y"], [-99, -1, 1, 99]))


@pytest.fixture(params=MODELS.values(), ids=MODELS)
def model(request):
    return request.param


# The larger frame is past the size at which refits start warm.
@pytest.mark.parametrize("rows", [90, 3500])
def test_tables_agree_with_separate_fits(model, rows):
    d = frame(rows)
    fits = [model(" + ".join(["1", *TERMS[:count]]), d) for count in range(len(TERMS) + 1)]
    full, deviances = fits[-1], np.array([fit.deviance() for fit in fits])
    table = nf.anova(full)
    falls = table["Sum Sq" if "Sum Sq" in table else "Deviance"][TERMS]
    np.testing.assert_allclose(falls, -np.diff(deviances), atol=1e-5)
    assert list(nf.anova(*fits)["Df"].iloc[1:]) == list(table["Df"][TERMS])
    for tool, sign, terms in [
        (nf.drop1(full), "-", ["b", "a:f"]),
        (nf.add1(full, "~ .^2 + c"), "+", ["c", "a:b", "b:f"]),
    ]:
        assert list(tool.index) == ["<none>", *terms]
        refits = [full, *(full.update(f"~ . {sign} {term}") for term in terms)]
        np.testing.assert_allclose(tool["AIC"], [nf.extract_aic(fit)[1] for fit in refits], rtol=1e-8)


def test_score_tests_of_a_large_fit_are_those_of_separate_fits():
    full, small = (MODELS["logit"](terms, frame(6000)) for terms in ("a + b + f", "a + b"))
    expected = nf.anova(small, full, test="Rao")["Rao"].iloc[1]
    assert nf.drop1(full, test="Rao")["Rao score"]["f"] == pytest.approx(expected, rel=1e-10)
    assert nf.anova(full, test="Rao")["Rao"]["f"] == pytest.approx(expected, rel=1e-10)


def test_step_ends_where_no_single_change_helps(model):
    start = model("b + c", frame(200))
    best = pickle.loads(pickle.dumps(nf.step(start, "~ a * f + b + c", trace=0)))
    assert "a" in best.frame.terms.labels
    assert (np.diff(best.anova["AIC"]) < 0).all()
    for table in nf.drop1(best), nf.add1(best, "~ a * f + b + c"):
        assert table["AIC"].idxmin() == "<none>"
    assert best.anova().equals(best.update().anova())
    assert "anova" not in vars(start)


@pytest.mark.parametrize("rows", [200, 3500])
def test_a_saved_fit_gives_the_very_same_tables(model, rows):
    fit = model("a * f + b", frame(rows))
    saved = pickle.loads(pickle.dumps(fit))
    for tool in nf.anova, nf.drop1, nf.Anova, nf.confint, nf.vif, lambda fit: nf.add1(fit, "~ . + c"):
        np.testing.assert_array_equal(tool(saved), tool(fit))


def test_results_ignore_units_and_origin(model):
    d = frame(150)
    plain, moved = model("a + b + f", d), model("a + b + f", d.assign(a=d["a"] * 1e3 + 1.7e9, b=d["b"] * 1e-9))
    for tool in nf.drop1, nf.vif, lambda fit: nf.add1(fit, "~ .^2"), lambda fit: nf.anova(fit).iloc[:, 1]:
        np.testing.assert_allclose(tool(moved), tool(plain), rtol=1e-5)
    np.testing.assert_allclose(nf.confint(moved, "a") * 1e3, nf.confint(plain, "a"), rtol=1e-5)


@pytest.mark.filterwarnings("ignore::npformula.conditions.NpformulaWarning")
def test_aliased_terms_cost_nothing_and_go_first(model):
    fit = model("a + b + c + I(a - b)", frame(120))
    table = nf.drop1(fit)
    assert list(table["Df"].iloc[1:] > 0) == [False, False, True, False]
    assert table["AIC"]["c"] == pytest.approx(nf.extract_aic(fit.update("~ . - c"))[1])
    assert nf.step(fit, trace=0).anova["Step"].iloc[1] == "- I(a - b)"
    assert np.isnan(nf.confint(fit, "I(a - b)").to_numpy()).all()
    with pytest.raises(DataError, match=r"aliased.*I\(a - b\)"):
        nf.vif(fit)


def test_fits_on_different_rows_are_not_compared(model):
    d = frame(120).assign(w=1)
    d.loc[3, "b"] = d.loc[4, "c"] = np.nan
    for tool in nf.anova, nf.AIC, nf.BIC:
        with pytest.raises(DataError, match=r"same (size|number)"):
            tool(model("a", d), model("a + b", d))
        with pytest.raises(DataError, match="different rows"):
            tool(model("a + b", d), model("a + c", d))
    with pytest.raises(DataError, match="'c' has missing values"):
        nf.step(model("a + c", d), k=8, trace=0)
    with pytest.raises(DataError, match="upper scope have missing values"):
        nf.step(model("a", d), "~ . + b", trace=0)


@pytest.mark.parametrize("rows", [90, 5000])
@pytest.mark.parametrize("name", ["logit", "poisson", "polr"])
def test_profile_limits_raise_the_deviance_by_the_quantile(name, rows):
    d = frame(rows)
    fit = MODELS[name]("a + b + f", d)
    for limit in nf.confint(fit, "a", level=0.9):
        held = MODELS[name]("b + f + offset(held)", d.assign(held=limit * d["a"]))
        assert held.deviance() - fit.deviance() == pytest.approx(nf.qchisq(0.9, 1), rel=2e-3)
