import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.special import expit, xlogy

import npformula as nf
from npformula.conditions import ArgumentError, ConvergenceWarning, DataError, DataWarning, FitError, SeparationWarning
from npformula.core.grouped import GroupedMatrix
from npformula.core.moments import Moments

MEANS = {"gaussian": lambda link: link, "binomial": expit, "poisson": np.exp}


def sample(rows=80, columns=6, family="gaussian", seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns)) + random.normal(size=(rows, 1))
    link = x[:, 0] - x[:, 1]
    draws = {
        "gaussian": link + random.normal(size=rows),
        "binomial": 1.0 * (link + random.logistic(size=rows) > 0),
        "poisson": 1.0 * random.poisson(np.exp(link / 2)),
    }
    return x, draws[family]


def worst_violation(fit, x, y, family, alpha, weights, factors, lower, upper):
    """Return how far the path is from the conditions for a minimum, in standardised units."""
    weights = weights / weights.sum()
    scales = np.sqrt(weights @ (x - weights @ x) ** 2)[:, None]
    y_scale = np.sqrt(weights @ (y - weights @ y) ** 2) if family == "gaussian" else 1
    beta, penalty = fit.beta.to_numpy(), (factors / factors.mean())[:, None] * fit.lambda_
    residuals = weights[:, None] * (y[:, None] - MEANS[family](fit.a0.to_numpy() + x @ beta))
    pull = x.T @ residuals / scales - (1 - alpha) * penalty * beta * scales / y_scale
    upwards = np.where(beta < upper - 1e-12, pull - alpha * penalty * np.where(beta < 0, -1, 1), 0)
    downwards = np.where(beta > lower + 1e-12, -pull - alpha * penalty * np.where(beta > 0, -1, 1), 0)
    return max(upwards[:, 1:].max(), downwards[:, 1:].max(), np.abs(residuals.sum(axis=0)).max())


@pytest.mark.parametrize("seed", range(36))
def test_every_solution_on_the_path_is_a_minimum(seed):
    random = np.random.default_rng(seed)
    family, alpha = list(MEANS)[seed % 3], [1, 0.4, 0.01, 0][seed // 3 % 4]
    rows, columns = [(80, 12), (50, 70), (50, 300)][seed // 12 % 3]
    x, y = sample(rows, columns, family, seed)
    if random.random() < 0.5:
        x = np.round(x / 2)
    x[:, 4], x[:, 5] = x[:, 0], x[:, 1] - x[:, 2]
    weights, factors = random.integers(1, 4, rows) * (np.arange(rows) != 7), random.choice([1.0, 1.0, 2.0], columns)
    factors[3] = random.choice([0, 1])
    lower, upper = [(-np.inf, np.inf), (-np.inf, np.inf), (0, np.inf), (-0.2, 0.3)][random.integers(4)]
    options = {"weights": weights, "penalty_factor": factors, "lower_limits": lower, "upper_limits": upper}
    fit = nf.glmnet(x, y, family=family, alpha=alpha, nlambda=random.choice([4, 15]), **options)
    assert lower <= fit.beta.to_numpy().min() <= fit.beta.to_numpy().max() <= upper
    assert worst_violation(fit, x, y, family, alpha, weights, factors, lower, upper) < 1e-7


@pytest.mark.parametrize("seed", range(24))
def test_penalties_solved_all_at_once_match_those_solved_alone(seed):
    """Few rows bring separation, where the batch gives up part way; a dependent column makes it give up at once."""
    random = np.random.default_rng(seed)
    family, alpha = list(MEANS)[seed % 3], [1, 0.4, 1, 0][seed // 3 % 4]
    rows, columns = [(150, 12), (36, 20)][seed // 12]
    x, y = sample(rows, columns, family, seed)
    x[:, 4] = x[:, 0] + random.choice([0, 0.01, 1]) * x[:, 4]
    weights, factors = random.integers(1, 4, rows) * (np.arange(rows) != 7), random.choice([1.0, 1.0, 2.0], columns)
    factors[3] = random.choice([0, 1])
    lower, upper = [(-np.inf, np.inf), (-np.inf, np.inf), (0, np.inf), (-0.2, 0.3)][random.integers(4)]
    options = {"weights": weights, "penalty_factor": factors, "lower_limits": lower, "upper_limits": upper}
    lambdas = np.geomspace(2, 1e-4, 60)
    fit = nf.glmnet(x, y, family=family, alpha=alpha, lambda_=lambdas, **options)
    assert worst_violation(fit, x, y, family, alpha, weights, factors, lower, upper) < 1e-7
    alone = fit.update(lambda_=lambdas[::6])
    np.testing.assert_allclose(fit.dev_ratio[::6], alone.dev_ratio, atol=1e-7)
    np.testing.assert_array_equal(fit.df[::6], alone.df)


@pytest.mark.parametrize("family", MEANS)
def test_no_penalty_gives_glm_even_on_many_rows(family):
    x, y = sample(6000, 20, family)
    fit, plain = nf.glmnet(x, y, family=family), nf.glm("y ~ x", {"x": x, "y": y}, family=family)
    np.testing.assert_allclose(np.ravel(fit.coef(s=0, exact=True)), plain.coef(), atol=1e-7)
    assert nf.glmnet(x, y, family=family, lambda_=0).deviance()[0] == pytest.approx(plain.deviance())


@pytest.mark.parametrize("family", MEANS)
def test_units_and_origins_change_nothing(family):
    x, y = sample(family=family)
    moved = x * [1e-9, 1e9, 1, 1, 1, 1] + [0, 0, 2020, 1.7e6, 0, 0]
    plain, other = (nf.cv_glmnet(each, y, family=family, foldid=np.arange(80) % 4, nlambda=15) for each in (x, moved))
    np.testing.assert_allclose(other.cvm, plain.cvm, rtol=1e-7)


def test_the_first_of_identical_columns_is_chosen_and_a_constant_is_not():
    x, y = sample()
    beta = nf.glmnet(np.column_stack([x, x[:, 0], np.full(80, 0.1)]), y).beta.to_numpy()
    assert beta[0].any()
    assert not beta[6:].any()


def test_folds_match_refits_despite_an_outlier_and_a_column_that_one_fold_holds():
    x, y = sample()
    x[0, 2], x[:, 3], folds = 1e9, np.arange(80) == 5, np.arange(80) % 4
    cv = nf.cv_glmnet(x, y, foldid=folds, lambda_=[0.3, 0.01], keep=True)
    for fold in range(4):
        refit = nf.glmnet(x[folds != fold], y[folds != fold], lambda_=[0.3, 0.01])
        np.testing.assert_allclose(cv.fit_preval[folds == fold], refit.predict(x[folds == fold]), rtol=1e-8)


def test_the_forms_agree_and_keep_their_data():
    x, y = sample()
    frame = pd.DataFrame(x, columns=list("abcdef"), copy=True)
    fits = [nf.glmnet(x, y), nf.glmnet(scipy.sparse.csr_matrix(x), list(y)), nf.glmnet("y ~ .", frame.assign(y=y))]
    named, expected, first = nf.glmnet(x=frame, y=y), fits[0].predict(x[:2], s=0.1).to_numpy(), x[:2].copy()
    x[:] = 0
    for fit in fits:
        np.testing.assert_allclose(pickle.loads(pickle.dumps(fit)).predict(first, s=0.1), expected)
    np.testing.assert_allclose(named.predict(frame.iloc[:2, ::-1].assign(note="a"), s=0.1), expected)
    assert str(named.update(alpha=0).call) == "glmnet(x = frame, y = y, alpha = 0)"


def test_successes_come_first_in_a_formula_and_second_in_a_matrix():
    girls = nf.data("menarche").eval("Not = Total - Menarche")
    by_formula = nf.glmnet("cbind(Menarche, Not) ~ Age", girls, family=nf.binomial, lambda_=0)
    by_matrix = nf.glmnet(girls[["Age"]], girls[["Not", "Menarche"]], family="binomial", lambda_=0)
    expected = nf.glm("cbind(Menarche, Not) ~ Age", girls, family="binomial").coef()
    np.testing.assert_allclose(np.hstack([by_formula.coef(), by_matrix.coef()]).T, [expected, expected], rtol=1e-6)


def test_fits_serve_in_cv_glm_tune_and_tidy():
    cars = nf.data("mtcars")
    unpenalised = nf.glmnet("mpg ~ wt + hp", cars, lambda_=0)
    np.testing.assert_allclose(nf.cv_glm(unpenalised).delta, nf.cv_glm(nf.lm("mpg ~ wt + hp", cars)).delta)
    assert nf.tune(unpenalised, lambda_=[100, 0.1], K=4).best == 0.1
    assert list(nf.tidy(unpenalised)["term"]) == ["(Intercept)", "wt", "hp"]
    cv = nf.cv_glmnet("mpg ~ wt + hp", cars, foldid=np.arange(32) % 4)
    np.testing.assert_allclose(cv.fitted(), np.ravel(cv.predict(s="lambda_1se")))
    assert cv.lambda_[cv.index["Lambda"]].tolist() == [cv.lambda_min, nf.glance(cv)["lambda.1se"].iloc[0]]


X, Y = sample()


@pytest.mark.parametrize(
    ("job", "error", "message"),
    [
        (lambda: nf.glmnet(pd.DataFrame({"a": Y, "b": np.where(Y > 1, np.nan, 0)}), Y), DataError, "column 'b'"),
        (lambda: nf.glmnet(X, np.where(Y > 1, np.nan, Y)), DataError, "'y' is missing"),
        (lambda: nf.glmnet(X, Y[:5]), DataError, "5 values"),
        (lambda: nf.glmnet(X, np.full(80, 0.1)), DataError, "response is constant"),
        (lambda: nf.glmnet(X * 0 + 0.1, Y), DataError, "every predictor is constant"),
        (lambda: nf.glmnet(X, Y, family="binomial"), DataError, "two classes"),
        (lambda: nf.glmnet(X, Y, family="poisson"), DataError, "negative"),
        (lambda: nf.glmnet(X, Y > 0, family=nf.binomial("probit")), ArgumentError, "probit"),
        (lambda: nf.glmnet(X, Y, alpha=2), ArgumentError, "'alpha'"),
        (lambda: nf.glmnet(X, Y, penalty_factor=[1, 2]), ArgumentError, "6 columns"),
        (lambda: nf.glmnet(X, Y, offset=Y / 2).predict(X), ArgumentError, "newoffset"),
        (lambda: nf.glmnet(X, Y).predict(X[:, :2]), DataError, "2 columns"),
        (lambda: nf.glmnet(X, Y).coef(s=0, exact=True, x=X + 1, y=Y), ArgumentError, "own data"),
        (lambda: nf.glmnet(X, X[:, 0] > 0, family="binomial", penalty_factor={"V1": 0}), FitError, "separate"),
        (lambda: nf.cv_glmnet(X, Y, type_measure="auc"), ArgumentError, "type_measure"),
        (lambda: nf.cv_glmnet(X, Y, foldid=np.arange(80) % 2), ArgumentError, "3 folds"),
    ],
)
def test_bad_input_is_named(job, error, message):
    with pytest.raises(error, match=message):
        job()


def test_doubtful_fits_warn():
    with pytest.warns(SeparationWarning, match="'V1'"):
        nf.glmnet(X, X[:, 0] > 0, family="binomial", lambda_=0)
    with pytest.warns(ConvergenceWarning, match="pmax"):
        assert nf.glmnet(X, Y, pmax=2).df.max() == 2
    with pytest.warns(DataWarning, match="fewer than 8"):
        nf.glmnet(X, np.arange(80) < 5, family="binomial", nlambda=3)


@pytest.mark.parametrize(("family", "rows", "columns"), [("gaussian", 300, 160), ("binomial", 40_000, 25)])
def test_large_paths_meet_the_conditions_for_a_minimum(family, rows, columns):
    """The first reuses its Cholesky factors, and the second is screened and worked in runs of rows."""
    random = np.random.default_rng(5)
    x = random.normal(size=(rows, columns)) + random.normal(size=(rows, 1))
    x[:, -1] = x[:, 0]
    offset, weights = random.normal(size=rows), random.uniform(0.5, 2, rows)
    y = x[:, :3].sum(axis=1) + offset + random.logistic(size=rows)
    y = 1.0 * (y > 0) if family == "binomial" else y
    fit = nf.glmnet(x, y, family=family, weights=weights, offset=offset, standardize=False, nlambda=25)
    slopes = x.T * weights @ (y[:, None] - fit.predict(type="response").to_numpy()) / weights.sum()
    beta, lambdas = fit.beta.to_numpy(), np.asarray(fit.lambda_)
    assert (abs(slopes) <= lambdas + 1e-7).all()
    assert abs((slopes - lambdas * np.sign(beta))[beta != 0]).max() < 1e-7


@pytest.mark.parametrize(("family", "columns"), [("binomial", 7), ("poisson", 8)])
def test_a_tall_path_solved_all_at_once_has_the_minima_and_their_deviances(family, columns):
    x, y = sample(9001, columns, family)
    fit = nf.glmnet(x, y, family=family, nlambda=30)
    assert worst_violation(fit, x, y, family, 1, np.ones(len(y)), np.ones(columns), -np.inf, np.inf) < 1e-7
    link = fit.a0.to_numpy() + x @ fit.beta.to_numpy()
    np.testing.assert_allclose(fit.predict(np.tile(x, (5, 1))).iloc[-len(x) :], link, atol=1e-12)
    cumulants = np.logaddexp(0, link) if family == "binomial" else np.exp(link)
    saturated = 0 if family == "binomial" else (xlogy(y, y) - y).sum()
    np.testing.assert_allclose(fit.deviance(), 2 * (cumulants.sum(axis=0) - y @ link + saturated), rtol=1e-10)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_factor_of_many_levels_gives_minima(family):
    """Its columns are held sparsely."""
    numbers, y = sample(5000, 2, family)
    random = np.random.default_rng(1)
    x = np.column_stack([numbers, np.eye(111)[random.integers(111, size=5000), 1:]])
    weights = random.integers(0, 3, 5000)
    fit = nf.glmnet(x, y, family=family, alpha=0.5, weights=weights, nlambda=8)
    assert worst_violation(fit, x, y, family, 0.5, weights, np.ones(112), -np.inf, np.inf) < 1e-7


@pytest.mark.parametrize("lopsided", [False, True])
def test_sparse_columns_have_the_moments_of_dense_ones(lopsided):
    """Lopsided weights leave a column constant at a value that is not its usual one."""
    random = np.random.default_rng(2)
    x = np.column_stack([random.normal(size=7000) + 1e6, np.eye(90)[random.integers(89, size=7000)] + 0.1])
    y, weights = random.normal(size=(7000, 2)), random.uniform(size=7000) * (x[:, 1] > 1 if lopsided else 1)
    whole = Moments.of(x, y, weights)
    for moments, kept in (whole, slice(None)), (whole.without(np.arange(3500), x, y, weights), slice(3500, None)):
        expected = np.cov(np.hstack([x, y])[kept].T, aweights=weights[kept], ddof=0)
        np.testing.assert_allclose(moments.products / moments.weight, expected, atol=1e-9)
        assert not moments.products[[90, 1] if lopsided else 90].any()


def test_folds_fitted_side_by_side_match_those_fitted_alone():
    random = np.random.default_rng(3)
    x = random.normal(size=(60, 9000))
    problem = nf.glmnet(x, 1.0 * (x[:, 0] > 0), family="binomial", lambda_=[0.3, 0.2]).problem
    folds = [np.arange(start, 60, 15) for start in range(15)]
    for fold, path in zip(folds, problem.paths(folds), strict=True):
        np.testing.assert_allclose(path.coefficients, problem.path(fold).coefficients, atol=1e-12)


def with_large_factors(family, rows=9000):
    """One level of `h` has no weight, and `k` is nested in `h`."""
    x, y = sample(rows, 2, family)
    random = np.random.default_rng(4)
    h, g = random.integers(70, size=rows), random.integers(20, size=rows)
    factors = {name: pd.Categorical(codes) for name, codes in {"h": h, "g": g, "k": h // 4}.items()}
    weights = random.integers(0, 3, rows) * (h != 9)
    return pd.DataFrame({"y": y, "a": x[:, 0] + 2020, "b": x[:, 1], "w": weights, "o": h / 100, **factors})


@pytest.mark.parametrize("family", MEANS)
@pytest.mark.parametrize(
    ("terms", "options"),
    [
        ("h + a + b", {}),
        ("h + b - 1", {"alpha": 0, "standardize": False}),
        ("a + b + g + b:h", {"alpha": 0.5, "lower_limits": -0.1, "exclude": [30]}),
        ("a + b * h", {"penalty_factor": {"a": 0, "h3": 0}}),
        ("a + b + k + h", {"alpha": 0.9}),
    ],
)
def test_a_factor_held_as_codes_gives_the_path_of_its_columns(family, terms, options):
    d = with_large_factors(family)
    options = {"family": family, "weights": d["w"], "offset": d["o"], "nlambda": 8, **options}
    fit = nf.glmnet(f"y ~ {terms}", d, **options)
    assert isinstance(fit.problem.x, GroupedMatrix)
    assert "expanded" not in vars(fit.design.matrix)
    spread = nf.glmnet(fit.model_matrix(), d["y"], intercept="- 1" not in terms, **options)
    np.testing.assert_allclose(fit.lambda_, spread.lambda_)
    np.testing.assert_allclose(fit.deviance(), spread.deviance())
    np.testing.assert_allclose(fit.coef(), spread.coef(), rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(fit.predict(), spread.predict(), atol=1e-6)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_a_factor_held_as_codes_is_cross_validated_though_a_fold_holds_a_whole_level(family):
    d = with_large_factors(family)
    options = {"family": family, "foldid": np.where(d["h"] == 5, 0, np.arange(len(d)) % 3), "nlambda": 6}
    cv = nf.cv_glmnet("y ~ a + b + h", d, **options)
    np.testing.assert_allclose(cv.cvm, nf.cv_glmnet(cv.model_matrix(), d["y"], **options).cvm)


@pytest.mark.parametrize("seed", range(8))
def test_a_long_wide_path_has_the_minima_and_prefers_the_first_of_identical_columns(seed):
    family, alpha = ["binomial", "poisson"][seed % 2], [1, 0.3][seed // 2 % 2]
    x, y = sample(90, [70, 400][seed // 4], family, seed)
    x[:, 9] = x[:, 0]
    fit, ones = nf.glmnet(x, y, family=family, alpha=alpha), np.ones(x.shape[1])
    assert worst_violation(fit, x, y, family, alpha, np.ones(90), ones, -np.inf, np.inf) < 1e-7
    assert fit.beta.iloc[9].any() == (alpha < 1)


def test_scores_of_coefficients_can_reach_their_limit_at_one_penalty():
    d = with_large_factors("gaussian")
    x = nf.glmnet("y ~ a + b + b:h", d, nlambda=1).model_matrix().to_numpy()
    fit, y = nf.glmnet(x, d["y"], alpha=0.5, lower_limits=-0.1, nlambda=3), d["y"].to_numpy()
    assert worst_violation(fit, x, y, "gaussian", 0.5, np.ones(len(y)), np.ones(x.shape[1]), -0.1, np.inf) < 1e-7
