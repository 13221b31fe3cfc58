"""The tools on a factor that is held as codes, against the same model with a column for each level."""

import numpy as np
import pandas as pd
import pytest

import npformula as nf
from npformula.conditions import DataError
from npformula.core.grouped import GroupedMatrix

ROWS, LEVELS = 6000, 100


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(4)
    codes, (x, z, noise) = random.integers(LEVELS, size=ROWS), random.normal(size=(3, ROWS))
    columns = {f"d{level}": 1.0 * (codes == level) for level in range(1, LEVELS)}
    columns |= {"g": pd.Categorical(codes), "x": x, "year": 2000 + z, "u": np.exp(z / 2), "level": codes % 7}
    columns |= {"y": np.exp(1 + x / 4 + z / 8 + noise / 5), "w": random.integers(5, size=ROWS)}
    columns |= {"count": random.poisson(np.exp(1 + x / 4)), "grade": pd.qcut(x + random.logistic(size=ROWS), 3)}
    return pd.DataFrame(columns)


DUMMIES = " + ".join(f"d{level}" for level in range(1, LEVELS))
MODELS = {
    "lm": lambda terms, d: nf.lm(f"y ~ x + year + {terms}", d),
    "weighted and aliased": lambda terms, d: nf.lm(f"y ~ x + year + {terms} + level", d, weights="w"),
    "glm": lambda terms, d: nf.glm(f"count ~ x + year + {terms}", d, family=nf.poisson, weights="w"),
}


def serial_correlation(fit):
    nf.set_seed(1)
    return nf.durbin_watson_test(fit, reps=40).p


TOOLS = [
    nf.vcov_hc,
    nf.dfbeta,
    serial_correlation,
    lambda fit: nf.influence_measures(fit).infmat,
    lambda fit: nf.add1(fit, ["u", "I(2 * x)", "poly(u, 2)"]),
    lambda fit: nf.Effect("x", fit).se,
]
TRANSFORMATIONS = [lambda fit: nf.boxcox(fit, plotit=False).y, lambda fit: nf.power_transform(fit).lambda_]


def assert_close(found, expected):
    found, expected = np.asarray(found, float), np.asarray(expected, float)
    scale = np.nanmax(np.abs(expected), axis=0)
    np.testing.assert_allclose(found / scale, expected / scale, rtol=0, atol=1e-7)


@pytest.mark.parametrize("model", MODELS)
def test_tools_never_write_out_the_columns(model, frame):
    coded, spread = (MODELS[model](terms, frame) for terms in ("g", DUMMIES))
    for tool in TOOLS + TRANSFORMATIONS * (model != "glm"):
        assert_close(tool(coded), tool(spread))
    assert isinstance(coded.design.matrix, GroupedMatrix) and "expanded" not in vars(coded.design.matrix)


def test_robust_tests_of_terms_beside_an_aliased_one(frame):
    aliased, plain = nf.lm("y ~ x + year + g + level", frame), nf.lm("y ~ x + year + g", frame)
    found, expected = (nf.Anova(fit, white_adjust=True) for fit in (aliased, plain))
    assert_close(found["F"][:2], expected["F"][:2])
    assert list(found["Df"][["g", "level"]]) == [LEVELS - 2, 0]
    assert_close(nf.Effect("x", aliased).fit, nf.Effect("x", plain).fit)
    assert "expanded" not in vars(aliased.design.matrix)


def test_inflation_of_a_term_with_most_of_the_columns(frame):
    fit = nf.lm("y ~ x + u + year + g", frame)
    correlations = np.corrcoef(fit.design.x[:, 1:].T)
    own, others, whole = (np.linalg.slogdet(correlations[part, part])[1] for part in np.s_[3:, :3, :])
    assert nf.vif(fit)["GVIF"]["g"] == pytest.approx(np.exp(own + others - whole), rel=1e-10)
    assert list(nf.vif(nf.lm("y ~ x * g", frame), "predictor")["GVIF"]) == [1, 1]


def test_the_sandwich_is_its_definition(frame):
    fit = nf.lm("y ~ x + g", frame)
    influences = np.linalg.pinv(fit.design.x) * np.asarray(fit.residuals())
    assert_close(nf.hccm(fit, "hc0"), influences @ influences.T)


def test_levels_of_one_row_leave_a_sandwich_singular(frame):
    lone = frame.assign(g=pd.Categorical(np.where(frame.index < 5, -1 - frame.index, frame["g"].astype(int))))
    with pytest.raises(DataError, match="singular"):
        nf.Anova(nf.lm("y ~ x + g", lone), vcov_=lambda fit: nf.vcov_hc(fit, "HC0"))


def test_checks_of_powers_and_of_proportional_odds(frame):
    assert_close(*(nf.box_tidwell("y ~ u", frame, other_x=f"~ x + {terms}").result for terms in ("g", DUMMIES)))
    assert_close(*(nf.po_test(nf.polr(f"grade ~ x + {terms}", frame)) for terms in ("g", DUMMIES)))
