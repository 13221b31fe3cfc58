import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from threadpoolctl import threadpool_limits

from npformula import (
    AIC,
    Gamma,
    binomial,
    data,
    gaussian,
    glm,
    glm_nb,
    inverse_gaussian,
    lm,
    model_matrix,
    multinom,
    nested_logit,
    polr,
)
from npformula.conditions import (
    ArgumentError,
    ConvergenceWarning,
    DataError,
    DataWarning,
    NotApplicableError,
    NpformulaWarning,
    SeparationWarning,
)
from npformula.core import arrays, least_squares, row_sums

pytestmark = pytest.mark.filterwarnings("error")
MTCARS, HOUSING, WOMEN = data("mtcars"), data("housing"), data("Womenlf")


def is_separable(fit):
    """Ask a linear program whether some direction improves a row's fit and harms none."""
    x = fit.design.x / np.maximum(np.abs(fit.design.x).max(axis=0), 1e-300)
    if fit.classes is None:
        rows = x * (2 * fit.design.y - 1)[:, None]
    else:
        codes, unit = fit.observed().argmax(axis=1), np.eye(len(fit.classes))
        if fit.kind == "multinom":
            rows = np.vstack([np.kron(unit[code] - unit, row) for code, row in zip(codes, x, strict=True)])
        else:
            upper, lower = np.hstack([-x[:, 1:], unit[codes, :-1]]), np.hstack([x[:, 1:], -unit[codes, 1:]])
            rows = np.vstack([upper[codes < len(unit) - 1], lower[codes > 0]])
    return linprog(-rows.sum(axis=0), -rows, np.zeros(len(rows)), bounds=(-1, 1)).fun < -1e-6


@pytest.mark.parametrize("model", [glm, multinom, polr])
def test_separation_is_reported_exactly_when_it_is_there(model):
    warnings.simplefilter("ignore", NpformulaWarning)
    verdicts = []
    for seed in range(40):
        random = np.random.default_rng(seed)
        rows = random.choice([15, 30, 60])
        frame = pd.DataFrame(
            {"a": random.normal(size=rows), "g": np.arange(rows) % 3, "c": random.lognormal(0, 2, rows)}
        )
        signal = random.choice([1, 10]) * (frame["a"] + 2 * (frame["g"] - 1)) + random.logistic(size=rows)
        frame["y"] = signal > 0 if model is glm else np.digitize(signal, np.quantile(signal, [0.25, 0.45]))
        link = random.choice(["probit", "cloglog", "cauchit"])
        options = {glm: {"family": binomial(link)}, multinom: {}, polr: {"method": link}}[model]
        fit = model(f"y ~ {random.choice(['a', 'factor(g)', 'a + c + factor(g)'])}", frame, **options)
        assert fit.separated == is_separable(fit), seed
        verdicts.append(fit.separated)
    assert 5 < sum(verdicts) < 35


@pytest.mark.parametrize(
    ("fit", "named"),
    [
        (lambda: glm("I(wt > 3) ~ hp + wt + qsec", MTCARS, family=binomial), r"by 'wt':"),
        (
            lambda: glm("am ~ mpg + factor(carb)", MTCARS, family=binomial),
            r"by 'factor\(carb\)' \(at '3', '6', '8'\)",
        ),
        (lambda: glm("n ~ g", {"n": [0, 0, 1, 2], "g": list("aabb")}, family="poisson"), "by 'g' .at 'a'.: in 2 of"),
        (lambda: glm("y ~ 1", {"y": [1, 1, 1]}, family=binomial), "by the intercept"),
        (lambda: multinom("Species ~ Sepal.Width + Petal.Length", data("iris")), "by 'Petal.Length':"),
        (lambda: multinom("Species ~ Petal.Length", data("iris"), method="BFGS"), "by 'Petal.Length':"),
        (lambda: polr("factor(gear) ~ wt + am", MTCARS), "by 'am':"),
        (lambda: nested_logit("Species ~ Sepal.Width + Petal.Length", data("iris")), "by 'Petal.Length':"),
    ],
)
def test_separation_names_the_term(fit, named):
    warnings.simplefilter("ignore", NpformulaWarning)
    with pytest.warns(SeparationWarning, match=named):
        fit()


def test_a_far_row_and_rows_of_no_weight_do_not_decide_separation():
    frame = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6, 1e7], "y": [0, 0, 1, 0, 1, 1, 1]})
    warnings.filterwarnings("ignore", ".*numerically 0 or 1")
    assert not glm("y ~ x", frame, family=binomial, maxit=50).separated
    warnings.simplefilter("ignore", ConvergenceWarning)
    with pytest.warns(SeparationWarning):
        glm("y ~ x", frame.head(6), family=binomial, weights=[1, 1, 0, 1, 1, 1])


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (glm, {"family": binomial}),
        (multinom, {}),
        (polr, {}),
        (multinom, {"method": "BFGS"}),
        (polr, {"optimizer": "BFGS"}),
    ],
)
def test_an_unfinished_fit_warns_and_names_a_term(model, options):
    with pytest.warns(ConvergenceWarning, match="did not converge in 2 iterations.*'(hincome|children)'"):
        assert not model("partic ~ hincome + children", WOMEN, maxit=2, **options).converged


def test_bfgs_warns_where_it_stops_far_short():
    with pytest.warns(ConvergenceWarning, match="BFGS stopped with the deviance"):
        multinom("partic ~ hincome + children", WOMEN, method="BFGS", reltol=0.05)


def test_irls_recovers_from_overshooting():
    best = glm("am ~ wt", MTCARS, family=binomial)
    far = glm("am ~ wt", MTCARS, family=binomial, start=[5, 1])
    np.testing.assert_allclose(far.parameters, best.parameters, rtol=1e-5)


@pytest.mark.parametrize(("family", "unit"), [(gaussian("log"), 1e-9), (inverse_gaussian("log"), 1e9), (Gamma(), 1e-9)])
def test_the_responses_units_change_no_test(family, unit):
    plain, scaled = (glm("mpg ~ wt", MTCARS.assign(mpg=MTCARS["mpg"] * by), family=family) for by in (1, unit))
    np.testing.assert_allclose(scaled.wald_table()[1, 2], plain.wald_table()[1, 2], rtol=1e-4)


def test_irls_finds_its_own_start():
    frame = MTCARS.assign(y=MTCARS["mpg"] - 11)
    given = glm("y ~ wt", frame, family=gaussian("log"), start=[3, -0.5])
    np.testing.assert_allclose(glm("y ~ wt", frame, family=gaussian("log")).parameters, given.parameters, rtol=1e-4)


def test_counts_without_overdispersion_give_the_poisson_fit():
    frame = {"y": [4, 5, 6, 5, 7, 8, 7], "x": range(7)}
    with pytest.warns(ConvergenceWarning, match="theta is infinite"):
        fit = glm_nb("y ~ x", frame)
    np.testing.assert_allclose(
        fit.wald_table(), glm("y ~ x", frame, family="poisson").wald_table(), rtol=1e-4, atol=1e-6
    )
    assert "Warning while fitting theta" in str(fit.summary())


@pytest.mark.parametrize(("origin", "unit"), [(0, 1), (1.7e9, 1), (0, 1e-9)])
def test_rows_outside_a_rank_deficient_fit(origin, unit):
    frame = pd.DataFrame({"a": origin + unit * MTCARS["hp"], "b": unit * MTCARS["hp"] / 4, "y": MTCARS["mpg"]})
    fit, new = lm("y ~ a + b", frame), frame.head(3).assign(b=lambda d: d["b"] * [1, 2, 1])
    np.testing.assert_allclose(fit.predict(frame), fit.fitted())
    assert fit.predict(new, rankdeficient="NA").isna().tolist() == [False, True, False]
    with pytest.warns(DataWarning, match="non-estimable rows 'Mazda RX4 Wag' are doubtful"):
        fit.predict(new)


def test_timestamps_in_interactions_change_no_leverage():
    formula = "mpg ~ t * factor(cyl) * factor(gear)"
    plain, moved = (lm(formula, MTCARS.assign(t=origin + 1000 * MTCARS["wt"])) for origin in (0, 1.7e9))
    np.testing.assert_allclose(moved.leverages, plain.leverages, atol=1e-7)


def test_model_matrix_takes_rs_name_for_contrasts():
    assert list(model_matrix("~ partic", WOMEN, contrasts_arg={"partic": "contr.sum"}))[1:] == ["partic1", "partic2"]
    with pytest.raises(ArgumentError, match="model_matrix has no option 'contrast'"):
        model_matrix("~ partic", WOMEN, contrast={})


def test_terms_add_up_to_the_linear_predictor():
    fit = glm("carb ~ wt * factor(am) + offset(log(cyl))", MTCARS, family="poisson")
    terms = fit.predict(type="terms")
    np.testing.assert_allclose(terms.sum(axis=1) + terms.constant + np.log(MTCARS["cyl"]), fit.predict())


def test_the_baseline_changes_no_probability():
    offset = "cbind(0, hincome / 50, log(hincome))"
    first, last = (multinom(f"partic ~ children + offset({offset})", WOMEN, ref=ref) for ref in (None, "parttime"))
    assert list(last.coef().index) == ["fulltime", "not.work"]
    np.testing.assert_allclose(last.coef().loc["fulltime"], -first.coef().loc["parttime"])
    np.testing.assert_allclose(last.fitted()[first.lev], first.fitted())


def test_nested_dichotomies_are_their_separate_logits():
    fit = nested_logit("partic ~ poly(hincome, 2)", WOMEN, dichotomies=["not.work", ["parttime", "fulltime"]])
    work, full = fit.models.values()
    assert AIC(fit) == pytest.approx(AIC(work) + AIC(full))
    np.testing.assert_allclose(fit.wald_table(), np.vstack([work.wald_table(), full.wald_table()]))
    by_hand = work.fitted() * full.predict(WOMEN, type="response")
    np.testing.assert_allclose(fit.fitted()["fulltime"], by_hand)


@pytest.mark.parametrize(
    "fit",
    [
        lambda: lm("mpg ~ wt + I(2 * wt) + factor(cyl) + offset(hp / 50)", MTCARS, weights="gear - 3"),
        lambda: glm("mpg ~ wt", MTCARS, family=Gamma),
        lambda: glm("cbind(ncases, ncontrols) ~ agegp", data("esoph"), family=binomial("probit")),
        lambda: glm("Claims ~ Age + offset(log(Holders))", data("Insurance"), family="quasipoisson"),
        lambda: glm_nb("Days ~ Sex", data("quine")),
        lambda: multinom("Sat ~ Infl", HOUSING, weights="Freq"),
        lambda: polr("partic ~ hincome + children", WOMEN, method="cloglog"),
        lambda: polr("partic ~ hincome + children", WOMEN, method="cauchit"),
    ],
)
def test_statsmodels_agrees(fit):
    fit = fit()
    results = fit.to_statsmodels()
    # Its thresholds after the first are logs of gaps.
    ours = fit.wald_table()[~np.isnan(fit.parameters)][: -1 if fit.kind == "polr" else None]
    for column, theirs in enumerate((results.params, results.bse)):
        np.testing.assert_allclose(np.ravel(theirs, order="F")[: len(ours)], ours[:, column], rtol=2e-4)


@pytest.mark.parametrize("model", [lm, glm_nb, multinom, polr])
def test_chunks_threads_and_pilots_change_no_estimate(monkeypatch, model):
    formula, frame = "vocabulary ~ education + sex", data("Vocab").head(3000)
    warnings.filterwarnings("ignore", ".*theta is infinite")
    plain = model(formula, frame)
    monkeypatch.setattr(arrays, "_CHUNK_CELLS", 4000)
    monkeypatch.setattr(row_sums, "_PILOT_ROWS_EACH", 25)
    monkeypatch.setattr(row_sums, "_PILOT_ROWS", 600)
    monkeypatch.setattr(least_squares, "_COPIED_CELLS", 0)
    fits = []
    for threads in (1, 3):
        with threadpool_limits(threads):
            fits.append(model(formula, frame))
    np.testing.assert_array_equal(fits[0].parameters, fits[1].parameters)
    np.testing.assert_allclose(fits[0].wald_table()[:, :2], plain.wald_table()[:, :2], rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda: lm("mpg ~ wt + I(2 * wt)", MTCARS, singular_ok=False), DataError, r"singular.*'I\(2 \* wt\)'"),
        (lambda: lm("mpg ~ wt", MTCARS).predict(type="terms", terms="hp"), ArgumentError, "no term 'hp'"),
        (lambda: lm("mpg ~ wt", MTCARS).predict(weights=2), ArgumentError, "'weights' applies only"),
        (lambda: lm("mpg ~ wt", MTCARS).predict(interval="c", level=95), ArgumentError, "'level'"),
        (lambda: lm("mpg ~ wt", MTCARS).predict(MTCARS, interval="p", weights=[1, 2]), DataError, "'weights' has 2"),
        (lambda: glm("mpg ~ wt", MTCARS, family=binomial), DataError, "'mpg'"),
        (lambda: glm("I(-mpg) ~ wt", MTCARS, family="poisson"), DataError, r"'I\(-mpg\)'"),
        (lambda: glm("am ~ wt", MTCARS, family=Gamma), DataError, "'am'"),
        (lambda: glm("am ~ wt", MTCARS, start=[1]), ArgumentError, "'start'"),
        (lambda: glm("am ~ wt", MTCARS, control={"tol": 1}), ArgumentError, "'control'"),
        (lambda: glm_nb("I(-carb) ~ wt", MTCARS), DataError, r"negative.*'I\(-carb\)'"),
        (lambda: multinom("partic ~ 1", WOMEN, ref="none"), ArgumentError, "'ref'"),
        (lambda: multinom("partic ~ offset(hincome)", WOMEN), DataError, "offset needs a column"),
        (lambda: multinom("cbind(am, vs - 1) ~ wt", MTCARS), DataError, "negative count"),
        (lambda: multinom("Sat ~ 1", HOUSING, weights="Freq / 7").to_statsmodels(), NotApplicableError, "whole"),
        (lambda: polr("partic ~ hincome", WOMEN, start=[0, 1, -1]), ArgumentError, "must increase"),
        (lambda: nested_logit("partic ~ 1", WOMEN, dichotomies=["not.work", "fulltime"]), ArgumentError, "'parttime'"),
        (lambda: nested_logit("partic ~ 1", WOMEN, dichotomies="partic"), ArgumentError, "pair"),
    ],
)
def test_bad_input_is_named(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt()


@pytest.mark.parametrize(
    ("response", "label"),
    [("cbind(log(mpg), qsec)", "Y1"), ("cbind(miles = log(mpg), qsec)", "miles"), ("log(cbind(mpg, qsec))", "mpg")],
)
def test_a_column_of_a_matrix_response_can_be_updated(response, label):
    cars = data("mtcars")
    one = lm(f"{response} ~ wt", cars).responses[label]
    assert f"lm(formula = {label} ~ wt, data = cars)" in repr(one)
    wider = one.update(". ~ . + hp", data=cars.head(20))
    np.testing.assert_allclose(wider.coef(), lm("log(mpg) ~ wt + hp", cars.head(20)).coef())
    assert "formula = disp ~ wt" in repr(one.update("disp ~ ."))
    assert one.step("~ wt + hp", trace=0).rank == 3
    assert one.step(trace=0).update(". ~ . + hp").rank == 3
