import pickle

import numpy as np
import pandas as pd
import pytest

from npformula import glm, lm, model_matrix, multinom, polr
from npformula.core import row_sums
from npformula.core.grouped import GroupedMatrix, column_products, squared_row_lengths, weighted_products
from npformula.formulas import materializer

RANDOM = np.random.default_rng(3)
ROWS = 900
FRAME = pd.DataFrame(
    {
        "f": pd.Categorical(RANDOM.integers(24, size=ROWS)),
        "h": pd.Categorical(RANDOM.integers(18, size=ROWS)),
        "g": RANDOM.choice(list("abc"), ROWS),
        "x": RANDOM.normal(size=ROWS),
        "year": 2000.0 + RANDOM.integers(20, size=ROWS),
        "w": RANDOM.integers(4, size=ROWS),
    }
).assign(
    region=lambda d: (d["f"].cat.codes // 6).astype("category"),
    size=lambda d: np.sqrt(d["f"].cat.codes + 0.0),
    nearly=lambda d: d["size"] + 1e-7 * d["x"],
    y=lambda d: RANDOM.poisson(np.exp(1 + d["x"] / 3)),
    grade=lambda d: np.digitize(d["x"] + 2 * RANDOM.logistic(size=ROWS), [-1, 1]),
)
MODELS = [
    ("y ~ x + f + g + h", {}),
    ("y ~ 0 + f", {}),
    ("y ~ x + f + h", {"contrasts": {"f": "contr.sum", "h": "contr.helmert"}, "weights": "w"}),
    ("y ~ g * f + x", {}),
    ("y ~ poly(x, 2) * f", {"offset": "x"}),
    ("y ~ f * poly(x, 2) + h:x", {}),
    ("y ~ f * year", {}),
    ("y ~ region + size + f + x", {"weights": "w"}),
    ("y ~ f + nearly", {}),
    ("y ~ poly(year, 3, raw = TRUE) + f", {}),
]


@pytest.fixture
def grouping(monkeypatch):
    return lambda: monkeypatch.setattr(materializer, "_GROUPED_CELLS", 0)


@pytest.mark.parametrize(("formula", "options"), MODELS)
@pytest.mark.parametrize("model", [lm, lambda *args, **options: glm(*args, family="poisson", **options)])
def test_groups_give_the_fit_of_the_columns(grouping, model, formula, options):
    new = FRAME.head(40).assign(f=lambda d: d["f"].where(d.index != 2), x=lambda d: d["x"].where(d.index != 5))
    plain = model(formula, FRAME, **options)
    expected, expected_columns = plain.predict(new, se_fit=True), model_matrix(plain, new)
    grouping()
    fit = pickle.loads(pickle.dumps(model(formula, FRAME, **options)))
    assert isinstance(fit.design.matrix, GroupedMatrix)
    np.testing.assert_array_equal(np.isnan(fit.parameters), np.isnan(plain.parameters))
    assert np.nanmax(np.abs(fit.parameters - plain.parameters) / plain.standard_errors) < 1e-6
    np.testing.assert_allclose(fit.standard_errors, plain.standard_errors, rtol=1e-7)
    np.testing.assert_allclose(fit.leverages, plain.leverages, atol=1e-8)
    predicted = fit.predict(new, se_fit=True)
    np.testing.assert_allclose(predicted.fit, expected.fit, atol=1e-7)
    np.testing.assert_allclose(predicted.se_fit, expected.se_fit, rtol=1e-7)
    terms, plain_terms = (each.predict(type="terms", se_fit=True) for each in (fit, plain))
    np.testing.assert_allclose(terms.fit, plain_terms.fit, rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(terms.se_fit, plain_terms.se_fit, rtol=1e-6)
    assert "expanded" not in vars(fit.design.matrix)
    np.testing.assert_allclose(fit.design.x, plain.design.x, atol=1e-15)
    np.testing.assert_allclose(model_matrix(fit, new), expected_columns, atol=1e-15)


def test_rows_and_columns_can_be_picked(grouping):
    grouping()
    design = lm("y ~ x + f + g + h:x", FRAME).design
    for columns in ([0, 1, 30], [40, 1, 3, 0, 27], [5, 4], [0, 26], []):
        for rows in (np.array([5, 5, 2]), np.arange(ROWS) % 3 == 0):
            np.testing.assert_array_equal(design.take(rows).columns(columns).x, design.x[rows][:, columns])


@pytest.mark.parametrize("case", [0, 2, 4, 6, 7])
@pytest.mark.parametrize("model", [multinom, polr])
@pytest.mark.filterwarnings("ignore:the design is rank-deficient", "ignore:separation by")
def test_groups_give_the_class_probabilities_of_the_columns(grouping, monkeypatch, model, case):
    formula = MODELS[case][0].replace("y ~", "grade ~").replace("poly(x, 2)", "x")
    options = {name: value for name, value in MODELS[case][1].items() if name != "offset"}
    monkeypatch.setattr(row_sums, "_MANY_PARAMETERS", np.inf)
    plain = model(formula, FRAME, **options)
    grouping()
    monkeypatch.setattr(row_sums, "_MANY_PARAMETERS", 0)
    fit = model(formula, FRAME, **options)
    np.testing.assert_allclose(fit.predict(type="probs"), plain.predict(type="probs"), atol=1e-7)
    np.testing.assert_allclose(fit.standard_errors, plain.standard_errors, rtol=1e-6)
    assert "expanded" not in vars(fit.design.matrix)


@pytest.mark.parametrize(
    "formula", ["y ~ x + f + h", "y ~ f * g", "y ~ f * year", "y ~ f + f:year", "y ~ region + f + size", "y ~ f:year"]
)
@pytest.mark.parametrize("contrast", ["contr.treatment", "contr.sum"])
def test_hard_designs_are_never_spread_into_columns(grouping, monkeypatch, formula, contrast):
    # Such are the working weights where the baselines are separated.
    light = (FRAME["f"] == 0) | (FRAME["h"] == 0)
    options = {"weights": np.where(light, 1e-7, FRAME["w"]), "contrasts": {"f": contrast}}
    plain = lm(formula, FRAME, **options)
    grouping()
    monkeypatch.delattr(GroupedMatrix, "__getitem__")
    fit = lm(formula, FRAME, **options)
    np.testing.assert_array_equal(fit.basis.kept, plain.basis.kept)
    np.testing.assert_allclose(fit.fitted(), plain.fitted(), atol=1e-4)
    np.testing.assert_allclose(fit.standard_errors, plain.standard_errors, rtol=1e-6)
    np.testing.assert_allclose(fit.leverages, plain.leverages, atol=1e-6)


def test_sums_over_groups_are_those_over_columns(grouping):
    grouping()
    x, signed = lm("y ~ x + f * g + h:x", FRAME).design.matrix, FRAME["x"].to_numpy()
    dense = x[:]
    root = np.linalg.qr(dense[:1].T, mode="complete")[0][:, 1:] + 1e-7  # all but cancels in the first row
    for each in (x, dense):
        np.testing.assert_allclose(weighted_products(each, signed), dense.T * signed @ dense, atol=1e-10)
        np.testing.assert_allclose(column_products(each, dense[:, :2]), dense.T @ dense[:, :2], atol=1e-10)
        np.testing.assert_allclose(squared_row_lengths(each, root), np.square(dense @ root).sum(axis=1), rtol=1e-6)
