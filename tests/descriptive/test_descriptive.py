import pickle

import numpy as np
import pandas as pd
import pytest

import npformula as nf
from npformula.conditions import DataWarning, NpformulaError

CARS = nf.data("mtcars")
NUMPY_METHODS = [
    "inverted_cdf",
    "averaged_inverted_cdf",
    "closest_observation",
    "interpolated_inverted_cdf",
    "hazen",
    "weibull",
    "linear",
    "median_unbiased",
    "normal_unbiased",
]


@pytest.mark.parametrize("count", [1, 5, 30])
def test_quantiles_agree_with_numpy_and_leave_the_data_alone(count):
    random = np.random.default_rng(count)
    x, shares = random.normal(size=997).round(1), np.append(random.random(count), [0, 1])
    before = x.copy()
    for kind, method in enumerate(NUMPY_METHODS, 1):
        np.testing.assert_allclose(nf.quantile(x, shares, type=kind), np.quantile(x, shares, method=method), atol=1e-12)
    assert np.array_equal(x, before)


@pytest.mark.parametrize("method", ["pearson", "spearman", "kendall"])
def test_pairwise_correlations_agree_with_pandas_at_any_origin(method):
    random = np.random.default_rng(1)
    d = pd.DataFrame(random.normal(size=(700, 4)).cumsum(axis=1).round(1)).mask(random.random((700, 4)) < 0.2)
    np.testing.assert_allclose(nf.cor(d + 1.7e9, use="pairwise", method=method), d.corr(method), atol=1e-6)


def test_a_pair_whose_rows_lie_far_from_the_rest_keeps_its_digits():
    x, y = np.r_[np.zeros(50), 1e9 + np.array([1, 2, 4])], np.r_[np.full(50, np.nan), 1, 2, 4]
    assert nf.cor(x, y, use="pairwise") == pytest.approx(1)


def test_a_constant_column_is_named():
    with pytest.warns(DataWarning, match="zero for 'same'"):
        assert np.isnan(nf.cor(CARS[["wt"]].assign(same=0.1)).iloc[0, 1])


@pytest.mark.parametrize("dtype", ["int8", "int64", "Int64", "float", "category", "str"])
def test_tables_agree_with_pandas_whatever_the_dtype(dtype):
    d = pd.DataFrame(np.random.default_rng(2).choice([1, 2, 7], size=(60_000, 2)))
    np.testing.assert_array_equal(nf.table(d[0].astype(dtype), d[1]), pd.crosstab(d[0], d[1]))


def test_missing_values_get_a_level_beside_as_many_as_a_byte_holds():
    counts = nf.table(pd.Categorical.from_codes([-1, 125, 125], range(126)), use_na="ifany")
    assert (counts["<NA>"], counts["125"], counts.sum()) == (1, 2, 3)


def test_polars_frames_are_summarised_as_pandas_ones():
    polars = pytest.importorskip("polars")
    columns = {"a": [1, None, 3], "b": ["x", "y", "x"]}
    assert str(nf.summary(polars.DataFrame(columns))) == str(nf.summary(pd.DataFrame(columns)))


@pytest.mark.parametrize("text", ["poly(wt, 3)", "bs(wt, 5)", "ns(wt, 3)", "scale(wt)"])
def test_a_basis_is_the_one_that_a_formula_makes(text):
    name, _, size = text.replace("(wt", "").rstrip(")").partition(", ")
    basis = pickle.loads(pickle.dumps(getattr(nf, name)(CARS["wt"], *map(int, size))))
    fit, new = nf.lm(f"mpg ~ 0 + {text}", CARS), np.array([2.0, 3.0])
    np.testing.assert_allclose(np.reshape(np.asarray(basis), (32, -1)), nf.model_matrix(fit))
    np.testing.assert_allclose(np.reshape(basis.predict(new), (2, -1)), nf.model_matrix(fit, {"wt": new}))


def test_a_fits_contrasts_can_be_given_to_another():
    fit = nf.lm("breaks ~ wool + tension", nf.data("warpbreaks"), contrasts={"tension": nf.contr_helmert})
    pd.testing.assert_series_equal(fit.update(contrasts=nf.contrasts(fit)).coef(), fit.coef())


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: nf.table([1, 2], [1]), "same length"),
        (lambda: nf.table(CARS["am"], useNA="ifany"), "use_na"),
        (lambda: nf.table(np.arange(20_000), np.arange(20_000)), "cells"),
        (lambda: nf.xtabs("~ am * vs", CARS), "interactions"),
        (lambda: nf.prop_table(nf.table(CARS["am"], CARS["vs"]), 0), "from 1"),
        (lambda: nf.cor(nf.data("Prestige")), "'type' must be numeric"),
        (lambda: nf.cor(CARS["wt"], CARS["hp"].reset_index(drop=True)), "labels"),
        (lambda: nf.cor(nf.data("airquality"), use="all.obs"), "missing"),
        (lambda: nf.quantile([1, np.nan]), "na_rm"),
        (lambda: nf.quantile([1, 2], 50), "probs"),
        (lambda: nf.scale(CARS.iloc[:, :0]), "no values"),
        (lambda: nf.bs(CARS["wt"], degree="cubic"), "degree"),
        (lambda: nf.summary(CARS, max_sum=3), "did you mean 'maxsum'"),
        (lambda: nf.contrasts(CARS["wt"]), "factors"),
    ],
)
def test_refusals_say_why(action, message):
    with pytest.raises(NpformulaError, match=message):
        action()


def test_long_text_columns_are_counted_as_short_ones_are():
    short = pd.DataFrame({"a": ["y", "x", None, "y"], "b": ["q", "q", "p", "p"]}, dtype="string")
    long = short.iloc[np.arange(200_000) % 4]
    assert (nf.table(long) == 50_000 * nf.table(short)).all(axis=None)


@pytest.mark.parametrize("method", ["pearson", "spearman", "kendall"])
def test_correlations_of_long_columns_with_ties_and_gaps_agree_with_pandas(method):
    random = np.random.default_rng(3)
    rows = 300_000 if method == "pearson" else 25_000
    frame = pd.DataFrame(random.normal(size=(rows, 4)).cumsum(axis=1).round(1) + 1000, columns=list("abcd"))
    np.testing.assert_allclose(nf.cor(frame, method=method), frame.corr(method), rtol=1e-9)
    frame["b"] = frame["b"].mask(random.random(rows) < 0.05)
    expected = frame.corr(method)
    np.testing.assert_allclose(nf.cor(frame, use="pairwise.complete.obs", method=method), expected, rtol=1e-9)
    across = nf.cor(frame[["a", "b"]], frame[["b", "c", "d"]], use="pairwise.complete.obs", method=method)
    np.testing.assert_allclose(across, expected.iloc[:2, 1:], rtol=1e-9)
    expected.loc["b"] = expected["b"] = np.nan
    np.testing.assert_allclose(nf.cor(frame[["a", "b"]], frame[["b", "c", "d"]], method=method), expected.iloc[:2, 1:])


@pytest.mark.parametrize("rows", [2, 64, 65, 400, 4097])
@pytest.mark.parametrize("values", [2, 8, 9, 10**6])
def test_kendalls_sums_are_those_over_all_pairs(rows, values):
    x, y = np.random.default_rng(rows).integers(values, size=(2, rows), dtype=np.int32)
    assert nf.cov(x, y, method="kendall") == (np.sign(x[:, None] - x) * np.sign(y[:, None] - y)).sum()


@pytest.mark.parametrize("last", [[], ["z", "Z"], ["zé"]])
def test_text_is_sorted_alike_whether_or_not_case_or_accents_matter(last):
    in_order = ["", "_z", "10", "9", "A", "a c", "a_c", "a-b", "a.b", "a1", "Ab", "b", *last]
    assert nf.levels(in_order[::-1]) == in_order
