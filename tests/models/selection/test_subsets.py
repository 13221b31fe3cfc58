import itertools

import numpy as np
import pytest

import npformula as nf
from npformula.conditions import ArgumentError, DataError, DataWarning


def sample(rows, columns, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns)) + 2 * random.normal(size=(rows, 1))
    return x, x[:, 0] - x[:, 1] + 3 * random.normal(size=rows)


def rss_of_every_subset(x, y, size):
    x, y = x - x.mean(axis=0), y - y.mean()
    fits = (
        np.linalg.lstsq(x[:, columns], y, rcond=1e-9) for columns in itertools.combinations(range(x.shape[1]), size)
    )
    return sorted(rss[0] for _, rss, *_ in fits if len(rss))


@pytest.mark.filterwarnings("ignore:.*linear dependencies")
@pytest.mark.parametrize("seed", range(12))
def test_branch_and_bound_finds_what_brute_force_finds(seed):
    x, y = sample(*[(40, 9), (12, 9), (8, 10), (5, 13)][seed % 4], seed)
    if seed % 3 == 1:
        x[:, 3], x[:, 6], x[:, 7] = x[:, 0] + x[:, 1], 0.1, x[:, 2]
    if seed % 3 == 2:
        x[:, 3] = x[:, 4] + 1e-6 * (y + x[:, 3])
    largest, keep = min(7, len(x) - 2), 1 + seed % 2 * 3
    expected = [rss for size in range(1, largest + 1) for rss in rss_of_every_subset(x, y, size)[:keep]]
    np.testing.assert_allclose(
        nf.regsubsets(x, y, nvmax=largest, nbest=keep).summary().rss, expected, rtol=1e-6, atol=1e-9
    )


@pytest.mark.parametrize(("columns", "keep"), [(2, 3), (9, 1), (9, 12), (17, 2)])
def test_independent_columns_give_what_brute_force_gives(columns, keep):
    x, y = sample(60, columns, columns)
    largest = min(columns, 3 if columns > 9 else 9)
    expected = [rss for size in range(1, largest + 1) for rss in rss_of_every_subset(x, y, size)[:keep]]
    fit = nf.regsubsets(x, y, nvmax=largest, nbest=keep)
    np.testing.assert_allclose(fit.summary().rss, expected, rtol=1e-10)
    found = [np.square(y - fit.predict(id=model + 1).to_numpy()).sum() for model in range(len(expected))]
    np.testing.assert_allclose(found, expected, rtol=1e-10)


def test_a_tie_goes_to_the_first_column():
    x = np.array(list(itertools.product([-1.0, 1.0], repeat=4)))
    fit = nf.regsubsets(x, x.sum(axis=1) + x.prod(axis=1))
    np.testing.assert_array_equal(fit.summary().which.iloc[:, 1:], np.tri(4))


@pytest.mark.parametrize("rows", [60, 9000])
@pytest.mark.parametrize("method", ["exhaustive", "forward", "backward"])
def test_a_model_is_the_lm_of_its_columns_whatever_their_units(method, rows):
    x, y = sample(rows, 8)
    weights = np.arange(rows) % 3
    frame = dict(zip("abcdefgh", (x * np.geomspace(1e-9, 1e9, 8) + [0, 0, 0, 0, 1.7e9, 0, 0, 0]).T, strict=True), y=y)
    fit = nf.regsubsets("y ~ .", frame, weights=weights, method=method, force_in="e", force_out=[2])
    plain = nf.lm("y ~ " + " + ".join(fit.coef(3).index[1:]), frame, weights=weights)
    assert list(fit.coef(3).index[:2]) == ["(Intercept)", "e"]
    assert not fit.summary().which["c"].any()
    np.testing.assert_allclose(fit.coef(3), plain.coef(), rtol=1e-6)
    np.testing.assert_allclose(fit.vcov(3), plain.vcov(), rtol=1e-6)
    np.testing.assert_allclose(fit.predict(frame, 3), plain.fitted(), atol=1e-5)
    assert fit.summary().adjr2[2] == pytest.approx(plain.summary().adj_r_squared)


def test_dependent_columns_are_named_and_leave_cp_alone():
    swiss = nf.data("swiss")
    with pytest.warns(DataWarning, match="'both', 'one'"):
        fit = nf.regsubsets("Fertility ~ .", swiss.eval("both = Education + Catholic").assign(one=1))
    np.testing.assert_allclose(fit.summary().cp[[0, -1]], nf.regsubsets("Fertility ~ .", swiss).summary().cp[[0, -1]])


def test_forward_selection_takes_more_columns_than_rows():
    x, y = sample(10, 200)
    report = nf.regsubsets(x, y, method="forward", nvmax=None).summary()
    assert len(report.rsq) == 9
    assert report.rsq[-1] == pytest.approx(1)
    assert np.isnan(report.cp).all()
    with pytest.raises(DataError, match="forward"):
        nf.regsubsets(x, y, method="backward")


@pytest.mark.parametrize(("shape", "options"), [((200, 60), {}), ((30, 45), {"nvmax": 25, "really_big": True})])
def test_a_search_that_cannot_finish_is_refused(shape, options):
    with pytest.raises(ArgumentError, match="method='forward'"):
        nf.regsubsets(*sample(*shape), **options)


def test_tune_chooses_the_size_afresh_in_each_fold():
    x, y = sample(60, 5)
    folds = np.arange(60) % 3
    refits = [nf.regsubsets(x[folds != fold], y[folds != fold]).predict(x[folds == fold], 2) for fold in range(3)]
    expected = np.mean([(y[folds == fold] - refits[fold].to_numpy()) ** 2 for fold in range(3)])
    assert nf.tune(nf.regsubsets(x, y), nvmax=[1, 2], folds=folds).table["test"].iloc[1] == pytest.approx(expected)
    assert list(nf.tidy(nf.regsubsets(x, y)).columns[-4:]) == ["r.squared", "adj.r.squared", "BIC", "mallows_cp"]


@pytest.mark.parametrize("rows", [9, 60])
def test_no_single_swap_betters_a_sequential_replacement(rows):
    random = np.random.default_rng(rows)
    x = random.normal(size=(rows, 4)) @ random.normal(size=(4, 12)) + random.normal(size=(rows, 12)) / 3
    y = x @ random.normal(size=12) + random.normal(size=rows)

    def rss(columns):
        return np.linalg.lstsq(np.column_stack([np.ones(rows), x[:, columns]]), y, rcond=None)[1][0]

    report = nf.regsubsets(x, y, method="seqrep", nvmax=6).summary()
    for marks, found in zip(report.which.to_numpy()[:, 1:], report.rss, strict=True):
        inside, outside = np.flatnonzero(marks), np.flatnonzero(~marks)
        assert found == pytest.approx(rss(inside))
        assert found <= min(rss([*inside[inside != old], new]) for old in inside for new in outside) * (1 + 1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_the_two_exhaustive_searches_agree(seed, monkeypatch):
    x, y = sample(50 + 30 * seed, 14 + seed, seed)
    x[:, 1] = x[:, 0] + 0.02 * x[:, 1]
    options = {"nvmax": [4, 8, None][seed % 3], "nbest": [1, 1, 2, 5][seed % 4], "force_in": [3] * (seed % 5 == 0)}
    doubled = nf.regsubsets(x, y, **options).summary()
    monkeypatch.setattr("npformula.core.subset_doubling._MOST_COLUMNS", 0)
    branched = nf.regsubsets(x, y, **options).summary()
    np.testing.assert_array_equal(doubled.which, branched.which)
    np.testing.assert_allclose(doubled.rss, branched.rss, rtol=1e-9)
