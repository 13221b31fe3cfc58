import pickle

import numpy as np
import pandas as pd
import pytest
import scipy

import npformula as nf
from npformula.conditions import ArgumentError, DataError, DataWarning, FormulaError
from npformula.core.discriminant import debiased_scores, with_householder_signs
from npformula.core.nearest import FewPoints, Products

IRIS = nf.data("iris")
X, Y = IRIS.iloc[:, :4], IRIS["Species"]


def counted_shares(train, codes, test, k, own=False):
    distances = np.square(test[:, None] - train).sum(axis=2)
    if own:
        np.fill_diagonal(distances, np.inf)
    limits = np.sort(distances, axis=1)[:, [k - 1]]
    voting = distances <= limits * (1 + 1e-4)
    for row in np.flatnonzero((voting & (distances > limits)).any(axis=1)):
        starts = (distances[row, :end] for end in range(k, len(train) + 1))
        seats = max(2 * k - 1, *((start <= np.sort(start)[k - 1]).sum() for start in starts))
        voting[row, np.argsort(distances[row], kind="stable")[seats:]] = False
    return voting @ np.eye(3)[codes] / voting.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("k", [1, 4, 40])
@pytest.mark.parametrize("width", [1, 3, 12])
@pytest.mark.parametrize("kind", ["smooth", "tied", "outlier"])
def test_neighbours_vote_as_a_full_count_does(kind, width, k):
    random = np.random.default_rng(width)
    x = random.integers(2, size=(340, width)) + 0.0 if kind == "tied" else random.normal(size=(340, width)) + 1e4
    x[[0, -1]] *= 1e9 if kind == "outlier" else 1
    frame = pd.DataFrame(x).add_prefix("x").assign(y=random.integers(3, size=340))
    fit, codes = nf.knn("y ~ .", frame[:300], k=k), frame["y"].to_numpy()[:300]
    np.testing.assert_allclose(fit.predict(frame[300:], type="probs"), counted_shares(x[:300], codes, x[300:], k))
    np.testing.assert_allclose(fit.leave_one_out(), counted_shares(x[:300], codes, x[:300], k, own=True))


def test_a_large_training_set_seats_every_row_that_ties_but_for_rounding():
    random = np.random.default_rng(1)
    tenths, codes = random.integers(90, size=(12_000, 2)), random.integers(3, size=12_000)
    shares = nf.knn(tenths / 10, (tenths[:50] + 1) / 10, codes, k=4, prob=True).prob
    np.testing.assert_allclose(shares, counted_shares(tenths + 0.0, codes, tenths[:50] + 1, 4).max(axis=1))


@pytest.mark.parametrize(("rows", "count"), [(1, 1), (700, 700), (3000, 9)])
def test_products_find_the_nearest_across_tiles_and_blocks(rows, count):
    random = np.random.default_rng(rows)
    points, x = np.sort(random.normal(size=(rows, 9)).round(1), axis=0), random.normal(size=(300, 9))
    x[0] = 1e60
    found, distances = Products(points).nearest(x, count)
    everything = scipy.spatial.distance.cdist(x, points, "sqeuclidean")
    np.testing.assert_allclose(distances, np.sort(everything, axis=1)[:, :count])
    np.testing.assert_allclose(distances, np.take_along_axis(everything, found, 1))


@pytest.mark.parametrize("model", [nf.lda, nf.qda])
def test_left_out_posteriors_equal_refits_in_every_block(model):
    random = np.random.default_rng(1)
    codes = np.sort(random.integers(30, size=5000))
    frame = pd.DataFrame({"x": codes + random.normal(size=5000), "z": random.normal(size=5000), "y": codes})
    left_out = model("y ~ .", frame).leave_one_out()
    for row in (0, 2500, 4999):
        refitted = model("y ~ .", frame.drop(index=row)).predict(frame.iloc[[row]]).posterior
        np.testing.assert_allclose(left_out[[row]], refitted, atol=1e-10)


@pytest.mark.parametrize("laplace", [0, 0.5])
def test_naive_bayes_leaves_out_each_row_as_refits_do(laplace):
    frame = IRIS.assign(wide=pd.cut(X["Sepal.Width"], [0, 2.6, 3.2, 5]), flat=np.where(Y == "setosa", 1, X.iloc[:, 0]))[
        ::5
    ].copy()
    frame.iloc[3, 0] = frame.iloc[14, 5] = np.nan
    fit = nf.naive_bayes("Species ~ Sepal.Length + wide + flat", frame, laplace=laplace)
    refitted = [fit.refitted_response(row, row) for row in np.arange(30)[:, None]]
    np.testing.assert_allclose(fit.leave_one_out(), np.vstack(refitted), rtol=1e-8)
    assert nf.naive_bayes("y ~ x", {"y": list("aaabbb"), "x": [0, 0, 1, 1, 2, 4]}).leave_one_out() is None


def test_qda_of_many_predictors_weighs_normal_densities():
    x, y = np.random.default_rng(1).normal(size=(1200, 70)), np.arange(1200) % 2
    first, second = (
        scipy.stats.multivariate_normal(x[y == k].mean(axis=0), np.cov(x[y == k].T)).pdf(x) for k in (0, 1)
    )
    np.testing.assert_allclose(nf.qda(x, y).predict().posterior.iloc[:, 0], first / (first + second))


@pytest.mark.parametrize(("rows", "queries", "count"), [(1, 2, 1), (1025, 260, 600), (20_011, 130, 2), (20_011, 1, 7)])
def test_products_find_the_nearest_points(rows, queries, count):
    points, x = np.split(np.random.default_rng(1).normal(size=(rows + queries, 9)), [rows])
    expected = np.argsort(scipy.spatial.distance.cdist(x, points), axis=1)[:, :count]
    np.testing.assert_array_equal(Products(points).nearest(x, count)[0], expected)


@pytest.mark.parametrize("count", [1, 4, 90])
@pytest.mark.parametrize("kind", ["plain", "tied", "clustered", "outlying"])
def test_few_points_have_the_distances_of_the_nearest(kind, count):
    values = np.random.default_rng(2).normal(size=(3000, 3))
    if kind == "tied":
        values = values.round()
    if kind == "clustered":
        values[::2] = 1e4 + 1e-5 * values[::2]
    if kind == "outlying":
        values[[5, 100, 101], 0] = 1e20, 1e90, -1e45
    points, x = np.split(values, [90])
    table = scipy.spatial.distance.cdist(x, points, "sqeuclidean")
    found, distances = FewPoints(points).nearest(x, count)
    np.testing.assert_allclose(distances, np.sort(table)[:, :count], rtol=1e-14)
    np.testing.assert_allclose(np.take_along_axis(table, found, 1), distances, rtol=1e-14)
    assert (np.diff(np.sort(found)) > 0).all()


def test_the_predictive_rule_weighs_t_densities():
    rows = IRIS.iloc[40:112]
    x, groups = rows.iloc[:, :2].to_numpy(), [part.iloc[:, :2] for _, part in rows.groupby("Species", observed=True)]
    products, df = sum((len(part) - 1) * part.cov() for part in groups), len(rows) - 3 - 1
    laws = [scipy.stats.multivariate_t(part.mean(), products * (1 + 1 / len(part)) / df, df) for part in groups]
    weighed = np.column_stack([len(part) * law.pdf(x) for part, law in zip(groups, laws, strict=True)])
    found = nf.lda("Species ~ Sepal.Length + Sepal.Width", rows).predict(method="predictive").posterior
    np.testing.assert_allclose(found, weighed / weighed.sum(axis=1, keepdims=True))


def test_debiased_log_odds_are_right_on_average():
    random, sizes, new = np.random.default_rng(1), np.array([3, 20]), np.array([[0.5]])
    scores = []
    for _ in range(3000):
        means, spread = random.normal([0, 1], sizes**-0.5), (random.chisquare(21) / 21) ** 0.5
        scores.append(debiased_scores(new, means[:, None], np.array([[1 / spread]]), sizes))
    assert np.diff(scores, axis=1).mean() == pytest.approx(0, abs=0.03)  # R's rule gives 0.43


def test_use_all_false_seats_exactly_k():
    guess = nf.knn(np.array([0, 1, 1, 1, 1.0]), np.zeros(400), list("abbcc"), k=3, use_all=False, prob=True)
    assert set(np.round(3 * guess.prob, 9)) == {1, 2}
    assert np.mean(guess.prob > 0.5) == pytest.approx(1 / 3, abs=0.08)


@pytest.mark.parametrize("model", [nf.lda, nf.qda, nf.naive_bayes])
def test_units_and_origin_do_not_matter(model):
    moved = IRIS.assign(**{"Sepal.Length": X.iloc[:, 0] * 1e-9, "Petal.Width": 1.7e9 + 10 * X.iloc[:, 3]})
    np.testing.assert_allclose(model("Species ~ .", moved).fitted(), model("Species ~ .", IRIS).fitted(), atol=1e-6)


@pytest.mark.parametrize("model", [nf.lda, nf.qda, nf.naive_bayes])
def test_the_array_form_equals_the_formula_and_pickles(model):
    fit = pickle.loads(pickle.dumps(model(X.to_numpy(), Y.to_numpy())))
    np.testing.assert_allclose(fit.fitted(), model("Species ~ .", IRIS).fitted())
    new, own = fit.predict(X.to_numpy()), fit.predict()
    assert list(getattr(new, "class_", new)) == list(getattr(own, "class_", own))
    assert "On the training rows" in str(fit.summary())


def test_columns_and_classes_are_matched_by_label():
    shuffled = nf.knn(X, X.iloc[:, ::-1], Y.iloc[::-1], k=5)
    assert shuffled.index.equals(X.index)
    assert (shuffled == Y).mean() > 0.95


def test_householder_signs_are_recovered_from_the_top_rows():
    matrix = np.random.default_rng(1).normal(size=(50, 7))
    triangle = np.linalg.cholesky(matrix.T @ matrix).T
    np.testing.assert_allclose(with_householder_signs(triangle, matrix[:7]), np.linalg.qr(matrix, "r"), atol=1e-12)


def test_collinear_predictors_change_nothing_but_warn():
    with pytest.warns(DataWarning, match="collinear"):
        fit = nf.lda("Species ~ . + I(2 * Sepal.Width)", IRIS)
    np.testing.assert_allclose(fit.fitted(), nf.lda("Species ~ .", IRIS).fitted(), atol=1e-12)


def test_a_far_point_goes_to_the_nearer_class():
    frame = {"y": list("aaabbb"), "x": [-0.01, 0, 0.01, 9, 10, 11]}
    assert list(nf.naive_bayes("y ~ x", frame).predict({"x": [20]})) == ["b"]


def test_naive_bayes_passes_over_an_absent_predictor():
    with pytest.warns(DataWarning, match="Petal.Length"):
        partial = nf.naive_bayes("Species ~ .", IRIS).predict(X.iloc[:, :2], type="raw")
    np.testing.assert_allclose(partial, nf.naive_bayes("Species ~ Sepal.Length + Sepal.Width", IRIS).fitted())


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nf.lda("Species ~ .", IRIS.assign(flat=0.1)), DataError, "'flat' is constant"),
        (lambda: nf.lda("Species ~ 1", IRIS), FormulaError, "needs a predictor"),
        (lambda: nf.lda("y ~ x", {"y": list("aabb"), "x": [1, 2, 1, 2]}), DataError, "identical"),
        (lambda: nf.lda("y ~ x", {"y": list("aaa"), "x": [1, 2, 3]}), DataError, "two or more classes"),
        (lambda: nf.lda(X, Y, [0.5, 0.5, 0.5]), ArgumentError, "add up to 1"),
        (lambda: nf.lda(X, Y, method="mve"), ArgumentError, "'method'"),
        (lambda: nf.qda("Species ~ .", IRIS[:103]), DataError, "'virginica' is too small"),
        (lambda: nf.qda("Species ~ . + I(2 * Petal.Width)", IRIS), DataError, "'setosa'.*collinear"),
        (lambda: nf.knn(X, X, Y, k=151), ArgumentError, "from 1 to 150"),
        (lambda: nf.knn(X, X.iloc[:, :3], Y), DataError, "3 columns"),
        (lambda: nf.knn(X.assign(gap=np.nan), X.assign(gap=1), Y), DataError, "'gap'"),
        (lambda: nf.knn(X, X, Y, kk=2), ArgumentError, "did you mean 'k'"),
        (lambda: nf.knn_cv(X, Y, k=150), ArgumentError, "below the number of rows"),
        (lambda: nf.naive_bayes("Species ~ Sepal.Length * Sepal.Width", IRIS), FormulaError, "independent"),
        (lambda: nf.naive_bayes("Species ~ .", IRIS[:101]).predict(), DataError, "'virginica'"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_the_regions_show_the_predicted_class():
    fit = nf.multinom("Species ~ Sepal.Length + Sepal.Width", IRIS[50:].assign(Species=Y[50:].astype(str)))
    (image,) = nf.decision_regions(fit).images
    left, right, bottom, top = image.get_extent()
    corners = fit.predict({"Sepal.Length": [left, right], "Sepal.Width": [bottom, top]})
    assert [image.get_array()[0, 0], image.get_array()[-1, -1]] == list(corners.cat.codes)


def test_the_scores_are_drawn_by_class():
    fit = nf.lda("Species ~ .", IRIS)
    np.testing.assert_allclose(np.vstack([line.get_xydata() for line in fit.plot().lines]), fit.predict().x)
