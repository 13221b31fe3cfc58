"""What every model in the package promises. A new model function must be added to `MODELS`."""

import contextlib
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import polars
import pytest

import npformula as nf
from npformula.conditions import NotApplicableError, NpformulaError, NpformulaWarning

pytestmark = pytest.mark.filterwarnings("error")

ROWS = 90
RANDOM = np.random.default_rng(11)
# Doses are multiples of a power of two, so that adding a timestamp's origin rounds nothing.
DOSE, DEPTH = np.round(RANDOM.uniform(0, 10, ROWS) * 2**20) / 2**20, RANDOM.normal(size=ROWS)
SIGNAL = np.sin(DOSE / 2) + DEPTH / 2
FRAME = pd.DataFrame(
    {
        "dose": DOSE,
        "depth": DEPTH,
        "site": RANDOM.choice(["north", "east", "west"], ROWS),
        "gain": SIGNAL + RANDOM.normal(size=ROWS) / 2,
        "cured": (SIGNAL + RANDOM.logistic(size=ROWS) > 0) * 1.0,
        "visits": RANDOM.negative_binomial(2, 2 / (2 + np.exp(1 + SIGNAL / 2))) * 1.0,
        "grade": pd.cut(SIGNAL + RANDOM.logistic(size=ROWS), [-99, -0.5, 1, 99], labels=["low", "mid", "top"]),
        "times": RANDOM.integers(1, 4, ROWS) * 1.0,
    },
    index=[f"r{row}" for row in range(ROWS)],
)


@dataclass(frozen=True)
class Model:
    name: str
    formula: str
    options: dict = field(default_factory=dict)
    in_units: tuple[str, ...] = ()  # the options that are measured in the units of dose
    predicting: dict = field(default_factory=dict)

    def fit(self, frame=FRAME, **options):
        nf.set_seed(1)
        return getattr(nf, self.name)(self.formula, frame, **self.options | options)

    def predictions(self, fit, frame):
        """Return the fit's predictions as one labelled result."""
        predicted = fit.predict(frame, **self.predicting)
        return getattr(predicted, "posterior", predicted)

    def numbers(self, fit, frame=FRAME):
        predicted = self.predictions(fit, frame)
        if isinstance(getattr(predicted, "dtype", None), pd.CategoricalDtype):
            codes = pd.Categorical(predicted).codes
            predicted = np.where(codes < 0, np.nan, codes)
        return np.asarray(predicted, dtype=float)

    @property
    def response(self):
        return self.formula.split()[0].removeprefix("cbind(").rstrip(",")


TERMS, PROBABILITIES = "dose + depth + site", {"type": "probs"}
PARAMETRIC = [
    Model("lm", f"gain ~ {TERMS}"),
    Model("glm", f"cured ~ {TERMS}", {"family": "binomial"}),
    Model("glm", f"visits ~ {TERMS}", {"family": "poisson"}),
    Model("glm_nb", f"visits ~ {TERMS}"),
    Model("multinom", f"grade ~ {TERMS}", predicting=PROBABILITIES),
    Model("polr", f"grade ~ {TERMS}", predicting=PROBABILITIES),
    Model("nested_logit", f"grade ~ {TERMS}", predicting=PROBABILITIES),
]
MODELS = [
    *PARAMETRIC,
    Model("lm", f"cbind(gain, visits) ~ {TERMS}"),
    Model("gam", "gain ~ s(dose, 4) + site"),
    Model("loess", "gain ~ dose"),
    Model("smooth_spline", "gain ~ dose", {"df": 5}),
    Model("regressogram", "gain ~ dose", {"bins": 7}),
    Model("knn_reg", "gain ~ dose", {"k": 7}),
    Model("local_mean", "gain ~ dose", {"bandwidth": 1.0003}, ("bandwidth",)),
    Model("nadaraya_watson", "gain ~ dose", {"bandwidth": 0.8}, ("bandwidth",)),
    Model("local_poly", "gain ~ dose", {"bandwidth": 0.8}, ("bandwidth",)),
    Model("lda", f"grade ~ {TERMS}"),
    Model("qda", "grade ~ dose + depth"),
    Model("naive_bayes", f"grade ~ {TERMS}", predicting={"type": "raw"}),
    Model("knn", "cured ~ dose", {"k": 1}),
    Model("glmnet", f"gain ~ {TERMS}", {"nlambda": 8}, predicting={"s": 0.05}),
    Model("cv_glmnet", f"gain ~ {TERMS}", {"nlambda": 8, "nfolds": 3}, predicting={"s": 0.05}),
    Model("pcr", f"gain ~ {TERMS}", {"scale": True}, predicting={"ncomp": 2}),
    Model("plsr", f"gain ~ {TERMS}", {"scale": True}, predicting={"ncomp": 2}),
    Model("regsubsets", f"gain ~ {TERMS}", predicting={"id": 2}),
]
NOT_MODELS = {"box_tidwell", "xtabs"}


def for_each(models):
    return pytest.mark.parametrize("model", models, ids=lambda model: f"{model.name}-{model.response}")


def assert_same(model, fit, other, frame=None):
    frame = FRAME[FRAME["dose"].between(1, 9)] if frame is None else frame
    np.testing.assert_allclose(model.numbers(fit, frame), model.numbers(other, frame), atol=1e-7)


def test_every_model_is_listed():
    functions = {name for name in nf.__all__ if hasattr(getattr(nf, name), "order")}
    assert functions - NOT_MODELS == {model.name for model in MODELS}


@for_each(MODELS)
def test_prints_and_tidies(model):
    fit = model.fit()
    assert repr(fit) == str(fit)
    assert str(fit).strip()
    assert nf.formula(fit) == model.formula
    assert nf.nobs(fit) == ROWS
    assert len(nf.glance(fit)) >= 1
    assert len(nf.model_frame(fit)) == ROWS


@for_each(MODELS)
def test_a_row_is_predicted_alike_whatever_stands_beside_it(model):
    fit = model.fit()
    whole, new = model.numbers(fit), FRAME.iloc[[7, 3, 3, 20]].drop(columns=model.response)
    assert list(model.predictions(fit, new).index) == list(new.index)
    np.testing.assert_allclose(model.numbers(fit, new.head(1)), whole[[7]], atol=1e-9)
    gapped = model.numbers(fit, new.assign(dose=new["dose"] * [1, np.nan, 1, 1]))
    np.testing.assert_allclose(gapped[[0, 2, 3]], whole[[7, 3, 20]], atol=1e-9)
    # Naive Bayes leaves a missing predictor out of the product, as R's does.
    assert np.isnan(gapped[1]).all() or model.name == "naive_bayes"
    assert len(model.numbers(fit, new.head(0))) == 0


@for_each(MODELS)
@pytest.mark.parametrize(("origin", "unit"), [(1.7e9, 1), (0, 1e-9), (2000, 1e6)])
def test_units_and_origin_change_no_prediction(model, origin, unit):
    moved = FRAME.assign(dose=origin + unit * FRAME["dose"])
    fit = model.fit(moved, **{name: model.options[name] * unit for name in model.in_units})
    np.testing.assert_allclose(model.numbers(fit, moved), model.numbers(model.fit()), atol=1e-6)


@for_each(MODELS)
def test_the_order_of_the_rows_and_the_kind_of_frame_do_not_matter(model):
    fit, plain = model.fit(), FRAME.astype({"grade": str})
    assert_same(model, fit, model.fit(FRAME.iloc[::-1]))
    assert_same(model, fit, model.fit(plain.to_dict("list")))
    assert_same(model, fit, model.fit(polars.from_pandas(plain)))


@for_each(MODELS)
def test_subsets_and_missing_values_leave_rows_out(model):
    kept = np.arange(ROWS) % 9 > 0
    fit, gapped = model.fit(FRAME[kept]), FRAME.assign(dose=FRAME["dose"].where(kept))
    assert_same(model, fit, model.fit(subset=kept))
    assert_same(model, fit, model.fit().update(data=FRAME[kept]))
    assert_same(model, fit, model.fit(gapped, na_action="omit"))
    with pytest.raises(NpformulaError, match="dose"):
        model.fit(gapped, na_action="fail")


@for_each(MODELS)
def test_a_fit_keeps_what_it_was_given_and_changes_nothing(model):
    frame = FRAME.copy()
    fit = model.fit(frame)
    expected, text = model.numbers(fit, frame), str(fit)
    pd.testing.assert_frame_equal(frame, FRAME)
    frame.loc[:, ["dose", "gain", "cured", "visits"]] = 1.0
    for again in (fit, pickle.loads(pickle.dumps(fit))):
        assert str(again) == text
        np.testing.assert_array_equal(model.numbers(again), expected)
        np.testing.assert_allclose(model.numbers(again.update()), expected, atol=1e-12)


@for_each(MODELS)
def test_threads_do_not_disturb_each_other(model):
    frames = [FRAME.iloc[start:] for start in range(3)]
    with ThreadPoolExecutor(3) as pool:
        fits = list(pool.map(model.fit, frames))
    for frame, fit in zip(frames, fits, strict=True):
        assert_same(model, fit, model.fit(frame))


@for_each(MODELS)
def test_impossible_data_are_refused_by_name(model):
    cases = {
        "rows": FRAME.head(0),
        "dose": FRAME.assign(dose=np.nan),
        "dose.*infinite": FRAME.assign(dose=np.where(DOSE > 9, np.inf, DOSE)),
        "'dose' not found": FRAME.drop(columns="dose"),
    }
    for message, frame in cases.items():
        with pytest.raises(NpformulaError, match=message):
            model.fit(frame, na_action="omit")
    if "weights" in getattr(nf, model.name).order:
        for weights in (DEPTH, np.zeros(ROWS)):
            with pytest.raises(NpformulaError, match="weights"):
                model.fit(weights=weights)
    with pytest.raises(NpformulaError, match="nonsense"):
        model.fit(nonsense=1)


DEGENERATE = {
    "one row": lambda response: FRAME.head(1),
    "fewer rows than columns": lambda response: FRAME.groupby("grade", observed=True).head(1).assign(site=list("abc")),
    "constant predictor": lambda response: FRAME.assign(dose=0.1),
    "two distinct values": lambda response: FRAME.assign(dose=(DOSE > 5) * 1.0),
    "repeated predictor": lambda response: FRAME.assign(depth=DOSE / 3),
    "constant response": lambda response: FRAME.assign(**{response: FRAME[response].iloc[0]}),
    "response of zeros": lambda response: FRAME.assign(**{response: 0.0}),
    "exact response": lambda response: FRAME.assign(gain=DOSE, cured=DOSE // 5, visits=DOSE // 1, grade=DOSE // 4),
    "empty levels": lambda response: FRAME.assign(
        site=pd.Categorical(FRAME["site"], ["south", "north", "east", "west"]),
        grade=FRAME["grade"].cat.add_categories("none"),
    ),
    "one far row": lambda response: FRAME.assign(dose=np.where(np.arange(ROWS), DOSE, 1e12)),
}


@for_each(MODELS)
@pytest.mark.parametrize("kind", DEGENERATE)
def test_degenerate_data_give_an_answer_or_one_of_our_errors(model, kind):
    frame = DEGENERATE[kind](model.response)
    warnings.simplefilter("ignore", NpformulaWarning)
    try:
        fit = model.fit(frame)
        texts = [str(fit)]
        with contextlib.suppress(NotApplicableError):
            texts.append(str(nf.summary(fit)))
        predicted = model.numbers(fit, frame)
    except NpformulaError:
        assert kind != "empty levels"
    else:
        assert all(texts)
        assert np.isfinite(predicted).all()


@for_each(PARAMETRIC)
def test_parametric_models_have_the_same_tools(model):
    fit = model.fit()
    smaller = nf.update(fit, ". ~ . - site")
    assert list(nf.drop1(fit).index) == ["<none>", "dose", "depth", "site"]
    assert nf.add1(smaller, "~ . + site").loc["site", "Df"] == fit.rank - smaller.rank
    assert len(nf.anova(smaller, fit)) == len(nf.AIC(smaller, fit)) == len(nf.BIC(smaller, fit)) == 2
    assert nf.extract_aic(nf.step(fit, trace=0))[1] <= nf.extract_aic(fit)[1]
    assert np.isfinite(np.asarray(nf.confint(fit))).all()
    assert nf.df_residual(fit) == ROWS - len(nf.vcov(fit)) == ROWS - len(nf.tidy(fit))
    assert list(nf.model_matrix(fit))[1:] == ["dose", "depth", "sitenorth", "sitewest"]
    assert len(nf.Anova(fit)) >= 3
    assert len(nf.as_data_frame(nf.Effect("site", fit))) >= 3


@for_each(PARAMETRIC)
def test_excluded_rows_are_padded(model):
    fit = model.fit(FRAME.assign(dose=FRAME["dose"].where(FRAME.index != "r4")), na_action="exclude")
    for result in (fit.fitted(), fit.residuals(), fit.predict()):
        assert list(result.index) == list(FRAME.index)
        assert list(result.index[result.isna().to_numpy().reshape(ROWS, -1).all(axis=1)]) == ["r4"]


@for_each(PARAMETRIC)
def test_whole_weights_repeat_rows_and_zero_weights_drop_them(model):
    counts = FRAME["times"].to_numpy(dtype=int) - 1
    fit, repeated = model.fit(weights=counts), model.fit(FRAME.iloc[np.repeat(np.arange(ROWS), counts)])
    np.testing.assert_allclose(fit.parameters, repeated.parameters, atol=1e-6)
    assert fit.deviance() == pytest.approx(repeated.deviance())


@for_each(PARAMETRIC)
def test_a_refit_from_any_start_reaches_the_estimate(model):
    fit = model.fit()
    for start in (None, fit.parameters, fit.parameters * 0.8):
        np.testing.assert_allclose(fit.refit(fit.design, start).coefficients.ravel(), fit.parameters, atol=1e-4)


@for_each(PARAMETRIC)
def test_the_jacobian_is_the_derivative_of_the_mean(model):
    fit = model.fit()

    def mean(parameters):
        estimate = type("Moved", (), {"coefficients": parameters.reshape(fit.estimate.coefficients.shape)})
        return fit.mean(estimate, fit.design)

    steps = 1e-6 * np.eye(len(fit.parameters))
    differences = [(mean(fit.parameters + step) - mean(fit.parameters - step)) / 2e-6 for step in steps]
    np.testing.assert_allclose(fit.mean_jacobian(fit.design), np.moveaxis(differences, 0, -1), atol=1e-6)


@for_each(PARAMETRIC)
def test_units_and_origin_change_no_test(model):
    fit, moved = model.fit(), model.fit(FRAME.assign(dose=1.7e9 + 60 * FRAME["dose"]))
    slopes = fit.parameter_columns(fit.design) > 0
    np.testing.assert_allclose(moved.wald_table()[slopes, 2:], fit.wald_table()[slopes, 2:], rtol=1e-5)


@for_each(PARAMETRIC)
def test_a_dependent_column_is_aliased_and_changes_nothing(model):
    warnings.filterwarnings("ignore", ".*rank-deficient, so")
    fit, padded = model.fit(), replace(model, formula=f"{model.formula} + I(dose / 3 - depth)").fit()
    aliased = np.isnan(padded.parameters)
    assert all("I(" in name for name in np.array(padded.parameter_names)[aliased])
    np.testing.assert_allclose(padded.wald_table()[~aliased], fit.wald_table(), rtol=1e-6)
    assert padded.AIC() == pytest.approx(fit.AIC())
