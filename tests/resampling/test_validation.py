import warnings

import numpy as np
import pandas as pd
import pytest

import npformula as nf
from npformula.conditions import ArgumentError, DataError, DataWarning, NotApplicableError


def frame(rows=36):
    random = np.random.default_rng(3)
    x, z = random.normal(size=(2, rows))
    noisy = x + 1.5 * random.logistic(size=rows)
    columns = {"x": x, "z": z, "y": np.sin(x) + z / 2 + random.normal(size=rows), "w": random.integers(1, 4, rows)}
    grade = pd.qcut(noisy, 3, ["low", "mid", "top"])
    return pd.DataFrame({**columns, "yes": noisy > 0, "n": random.poisson(np.exp(x / 2)), "grade": grade})


D = frame()
MODELS = {
    "weighted lm": lambda d: nf.lm("y ~ poly(x, 2) + offset(z)", d, weights="w"),
    "moving knots": lambda d: nf.lm("y ~ ns(x, 3)", d),
    "logistic": lambda d: nf.glm("yes ~ x + z", d, family="binomial", weights="w"),
    "poisson": lambda d: nf.glm("n ~ x + offset(z / 9)", d, family="poisson"),
    "lda": lambda d: nf.lda("grade ~ x + z", d),
    "lda with a prior": lambda d: nf.lda("grade ~ x + z", d, prior=[0.2, 0.3, 0.5], method="mle"),
    "qda": lambda d: nf.qda("grade ~ x + z", d),
    "knn": lambda d: nf.knn("grade ~ x + z", d, k=4),
    "scaled knn": lambda d: nf.knn("grade ~ scale(x) + z", d, k=3),
    "polr": lambda d: nf.polr("grade ~ x", d),
    "kernel": lambda d: nf.nadaraya_watson("y ~ x", d, bandwidth=0.7),
}


@pytest.mark.parametrize("K", [4, "loo"])
@pytest.mark.parametrize("name", MODELS)
def test_shortcuts_give_what_refitting_gives(name, K):
    result = nf.cross_validate(MODELS[name](D), K=K)
    for fold in range(1, 5):
        held = (result.folds == fold).to_numpy()
        refit = MODELS[name](D[~held])
        expected = refit.response_at(refit.frame.at(D[held]))
        np.testing.assert_allclose(result.predictions[held], expected, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("formula", ["y ~ poly(x, 2) + offset(z)", "y ~ x + I(2 * x) + factor(g)"])
def test_the_closed_form_adjustment_equals_the_one_by_refits(formula, weights):
    fit = nf.lm(formula, frame(300).assign(g=np.arange(300) % 60), weights=weights)
    by_refits = nf.cv_glm(fit, cost=lambda y, p: np.mean((y - p) ** 2)).delta
    np.testing.assert_allclose(nf.cv_glm(fit).delta, by_refits, rtol=1e-12)


@pytest.mark.parametrize("name", ["logistic", "qda"])
def test_both_functions_draw_the_same_folds(name):
    fit = MODELS[name](D)
    nf.set_seed(4)
    first = nf.cv_glm(fit, K=6).delta[0]
    nf.set_seed(4)
    result = nf.cross_validate(fit, K=6)
    assert result.error == pytest.approx(first)
    assert result.se == pytest.approx(result.fold_errors.std() / 6**0.5)


def test_strata_are_shared_out_and_groups_kept_whole():
    fit = MODELS["lda"](D)
    assert (pd.crosstab(nf.cross_validate(fit, K=4, strata="grade").folds, D["grade"]) == 3).all(axis=None)
    assert (pd.crosstab(nf.cross_validate(fit, holdout=0.25, strata="grade").folds, D["grade"]).loc[1] == 3).all()
    groups = np.arange(len(D)) // 4
    folds = nf.cross_validate(fit, K=3, groups=groups, repeats=2).folds
    assert (folds.groupby(groups).nunique() == 1).all(axis=None)
    assert not folds["1"].equals(folds["2"])


def test_the_validation_set_is_the_textbook_one():
    nf.set_seed(1)
    assert nf.cross_validate(nf.lm("mpg ~ horsepower", nf.data("Auto")), holdout=0.5).error == pytest.approx(23.26601)


def test_tune_reaches_a_variable_a_literal_and_an_option():
    degree, folds = 1, np.arange(len(D)) % 4
    expected = [nf.cross_validate(nf.lm(f"y ~ poly(x, {d})", D), folds=folds).error for d in (1, 2, 5)]
    for formula in ("y ~ poly(x, degree)", f"y ~ poly(x, {degree})", "y ~ poly(x, degree = 3)"):
        curve = nf.tune(nf.lm(formula, D), degree=[1, 2, 5], folds=folds)
        np.testing.assert_allclose(curve.table["test"], expected)
        assert curve.fit.rank == curve.best + 1
    curve = nf.tune(MODELS["knn"](D), k=[1, 5, 9, 15], K="loo")
    table = curve.table.set_index("k")
    assert curve.one_se == table.index[table["test"] <= table.loc[curve.best, ["test", "se"]].sum()].max()
    np.testing.assert_allclose(curve.plot().lines[0].get_ydata(), table["test"])


def test_a_value_that_cannot_predict_every_row_does_not_win():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        curve = nf.tune(nf.local_mean("y ~ x", D, bandwidth=2), bandwidth=[0.02, 3], K="loo")
    assert curve.best == 3
    assert any("bandwidth = 0.02" in str(each.message) for each in caught)


def test_rows_beyond_a_loess_fit_are_counted():
    with pytest.warns(DataWarning, match="2 of the 36 held-out rows"):
        assert np.isfinite(nf.cv_glm(nf.loess("y ~ x", D)).delta).all()


def test_bias_and_variance_follow_the_theory_of_least_squares():
    x, models = np.linspace(-1, 1, 30), {"flat": "y ~ 1", "line": "y ~ x", "cubic": "y ~ poly(x, 3)"}
    table = nf.bias_variance(lambda x: 3 * x, models, x, sd=2, R=4000).table
    np.testing.assert_allclose(table["variance"], 4 * np.array([1, 2, 4]) / 30, rtol=0.08)
    np.testing.assert_allclose(table["bias2"], [9 * x.var(), 0, 0], atol=0.005)
    both = nf.bias_variance(np.sin, ["y ~ x", lambda d: nf.lm("y ~ x", d)], x, R=5, test=[0.2, 3]).table
    np.testing.assert_allclose(both.iloc[0], both.iloc[1])


def test_frequencies_count_in_the_confusion_table_and_the_curve():
    weighted = MODELS["logistic"](D)
    repeated = nf.glm("yes ~ x + z", D.loc[D.index.repeat(D["w"])], family="binomial")
    for newdata in (None, D):
        assert nf.confusion_table(weighted, newdata).table.equals(nf.confusion_table(repeated).table)
        assert nf.auc(weighted, newdata) == pytest.approx(nf.auc(repeated))


def test_the_area_is_the_share_of_pairs_in_order():
    scores, cases = D["n"].to_numpy(), D["yes"].to_numpy()
    pairs = np.sign(scores[cases][:, None] - scores[~cases])
    assert nf.auc(cases, scores) == pytest.approx((pairs.mean() + 1) / 2)
    assert nf.auc(cases, scores, positive=False) == pytest.approx((1 - pairs.mean()) / 2)


def test_a_class_seen_only_in_the_test_data_is_always_missed():
    train = D[D["grade"] != "mid"].astype({"grade": str})
    assert nf.confusion_table(nf.lda("grade ~ x", train), D).sensitivity["mid"] == 0


LINE = nf.lm("y ~ x", D)
RARE = D.assign(kind=["rare", *["a", "b"] * 17, "a"])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nf.cv_glm(LINE, K=1), ArgumentError, "from 2 to 36"),
        (lambda: nf.cross_validate(LINE, K=37), ArgumentError, "from 2 to 36"),
        (lambda: nf.cv_glm(D, LINE), ArgumentError, "without its data"),
        (lambda: nf.cv_glm(LINE, cost=lambda y, p: y - p), ArgumentError, "one number"),
        (lambda: nf.cv_glm(LINE, cost=nf.error_rate), NotApplicableError, "not classes"),
        (lambda: nf.cv_glm(LINE, n_jobs=0), ArgumentError, "n_jobs"),
        (lambda: nf.cross_validate(nf.lm("y ~ kind", RARE), K="loo"), DataError, "'rare' of 'kind'.*fold 1"),
        (lambda: nf.cross_validate(nf.lda("kind ~ x", RARE), K="loo"), DataError, "'rare' of 'kind'.*fold 1"),
        (lambda: nf.cross_validate(nf.qda("Species ~ .", nf.data("iris")[:105])), DataError, "fold.*'virginica'"),
        (lambda: nf.cross_validate(LINE, nf.lm("z ~ x", D)), DataError, "different responses"),
        (lambda: nf.cross_validate(LINE, nf.lm("y ~ x", D[1:])), DataError, "different rows"),
        (lambda: nf.cross_validate(LINE, K=3, holdout=0.5), ArgumentError, "just one"),
        (lambda: nf.tune(LINE, span=[0.5]), ArgumentError, "'span'"),
        (lambda: nf.confusion_table(LINE), NotApplicableError, "not classes"),
        (lambda: nf.roc(MODELS["lda"](D)), ArgumentError, "'positive'"),
        (lambda: nf.mse([1, 2], [1, 2, 3]), DataError, "2 observed"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_starting_from_the_whole_fit_gives_the_same_digits_on_many_rows():
    fit, folds = MODELS["logistic"](frame(10_000)), np.arange(10_000) % 2
    by_refit = fit.refitted_response(np.flatnonzero(folds), np.flatnonzero(folds))
    np.testing.assert_allclose(nf.cross_validate(fit, folds=folds).predictions[folds == 1], by_refit, rtol=1e-7)


def test_a_closed_form_never_passes_for_the_adjusted_error():
    fit = nf.lda("Species ~ .", nf.data("iris").iloc[::5])
    quick, refitted = (nf.cv_glm(fit, cost="mse", adjust=adjust).delta for adjust in (False, True))
    assert np.isnan(quick[1])
    assert refitted[0] == pytest.approx(quick[0])
    assert 0 < refitted[1] < refitted[0]
