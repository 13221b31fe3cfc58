"""Fits that are made many at a time, against the same fits made one by one."""

import numpy as np
import pandas as pd
import pytest

import npformula as nf
from npformula.inference.holding import Holding

FAMILIES = {
    "logit": ("binary", nf.binomial()),
    "cloglog": ("binary", nf.binomial("cloglog")),
    "quasi-Poisson": ("count", nf.quasipoisson()),
    "square root": ("count", nf.poisson("sqrt")),
    "inverse": ("size", nf.Gamma()),
    "tiny": ("I(size / 1e7)", nf.gaussian("log")),
}


def sample(rows, levels=4):
    random = np.random.default_rng(rows)
    x, z = random.uniform(-1, 1, (2, rows))
    g = pd.Categorical(random.integers(levels, size=rows))
    mean = np.exp(1 + 0.7 * x + 0.1 * (g.codes % 3))
    frame = pd.DataFrame({"x": x, "year": 2000 + z, "g": g, "w": random.integers(3, size=rows), "o": z * z / 50})
    frame["binary"] = 1.0 * (random.random(rows) < mean / (3 + mean))
    frame["count"], frame["size"] = random.poisson(mean), random.gamma(9, mean / 9)
    frame.loc[::17, "year"] = np.nan
    return frame


def tables(fit, parm=None):
    additions = [nf.add1(fit, terms) for terms in (["I(x^2)"], ["I(x^3)", "poly(o, 2)"], ["o", "I(3 * x)"])]
    found = (nf.anova(fit), nf.drop1(fit), nf.Anova(fit), nf.confint(fit, parm), *additions)
    return [np.asarray(table, float) for table in found]


def assert_as_one_by_one(fit, monkeypatch, tolerance, parm=None):
    together = tables(fit, parm)
    monkeypatch.setattr(Holding, "of", lambda fit: None)
    monkeypatch.setattr(Holding, "within", lambda *arguments: None)
    for found, expected in zip(together, tables(fit, parm), strict=True):
        np.testing.assert_allclose(found, expected, rtol=tolerance, atol=1e-30)


@pytest.mark.parametrize("extra", ["", "+ I(2 * year)"])
@pytest.mark.parametrize("rows", [200, 4000])
@pytest.mark.parametrize("name", FAMILIES)
def test_tables_and_profiles_are_those_of_separate_fits(name, rows, extra, monkeypatch):
    response, family = FAMILIES[name]
    control = {} if rows == 200 else {"epsilon": 1e-13}  # on few rows the very steps are the same
    formula = f"{response} ~ x * g + year + offset(o) {extra}"
    fit = nf.glm(formula, sample(rows), family=family, weights="w", **control)
    assert_as_one_by_one(fit, monkeypatch, 1e-7 if rows == 200 else 1e-6)


def test_a_factor_of_many_levels_stays_as_codes(monkeypatch):
    fit = nf.glm("count ~ x + year + g", sample(12_000, levels=120), family=nf.poisson, weights="w")
    assert_as_one_by_one(fit, monkeypatch, 1e-6, parm=[0, 1, 50])
    assert "expanded" not in vars(fit.design.matrix)


@pytest.mark.parametrize("rows", [200, 4000])
def test_ordinary_models_need_no_fit_of_their_own(rows):
    fit = nf.glm("binary ~ x * g + year", sample(rows), family=nf.binomial)
    dropped = [np.array([1]), np.arange(2, 9)]
    expected = [fit.refit(fit.design.columns(np.delete(np.arange(9), columns))).deviance for columns in dropped]
    np.testing.assert_allclose(Holding.of(fit).without(dropped), expected, rtol=1e-12)
