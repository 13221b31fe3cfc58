"""Parametric models.

lm, glm, glm_nb, multinom and polr. ``python -m tests.benchmarks.limits`` gives the large fits' distance to the limit."""

import numpy as np
import pandas as pd
import scipy

import npformula as nf
from tests.benchmarks.harness import PREDICTORS, Benchmark, survey

NUMBERS = [f"x{i}" for i in range(1, 9)]
WIDE = [f"v{i}" for i in range(200)]


def with_errors(fit):
    return fit.parameters, fit.standard_errors


def dummies(d, columns=(*NUMBERS, "f", "g")):
    """Return the design without its intercept, by the quickest route that pandas offers."""
    return pd.get_dummies(d[list(columns)], drop_first=True, dtype=float)


def wald_errors(x, weights, dispersion=1.0):
    """Give scikit-learn the standard errors that it lacks."""
    x = np.column_stack([np.ones(len(x)), x])
    return np.sqrt(dispersion * np.diag(np.linalg.inv((x if weights is None else x * weights[:, None]).T @ x)))


def statsmodels_glm(response, family, columns=(*NUMBERS, "f", "g"), weights=None):
    def job(d):
        import statsmodels.api as sm

        d = d.dropna(subset=list(columns))
        x, prior = sm.add_constant(dummies(d, columns)), weights and d[weights]
        if family == "gaussian":
            fit = (sm.WLS(d[response], x, prior) if weights else sm.OLS(d[response], x)).fit(method="qr")
        else:
            fit = (sm.Logit if family == "binomial" else sm.Poisson)(d[response], x).fit(disp=False)
        return fit.params, fit.bse

    return job


def sklearn_glm(response, family, columns=(*NUMBERS, "f", "g"), weights=None):
    def job(d):
        from sklearn import linear_model

        d = d.dropna(subset=list(columns))
        x, y, prior = dummies(d, columns).to_numpy(), d[response].to_numpy(), weights and d[weights].to_numpy()
        if family == "gaussian":
            # Ridge with no penalty is its Cholesky solver, and several times faster than LinearRegression.
            fit = linear_model.Ridge(alpha=0, solver="cholesky").fit(x, y, prior)
            squares = np.square(y - fit.predict(x)) @ (prior if weights else np.ones(len(y)))
            errors = wald_errors(x, prior, squares / (len(y) - x.shape[1] - 1))
        elif family == "binomial":
            fit = linear_model.LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8).fit(x, y)
            errors = wald_errors(x, fit.predict_proba(x).prod(axis=1))
        else:
            fit = linear_model.PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-8).fit(x, y)
            errors = wald_errors(x, fit.predict(x))
        return np.r_[fit.intercept_, fit.coef_.ravel()], errors

    return job


def glum_glm(response, family, columns=(*NUMBERS, "f", "g"), weights=None):
    def job(d):
        from glum import GeneralizedLinearRegressor

        d = d.dropna(subset=list(columns))
        x, prior = d[list(columns)], weights and d[weights].to_numpy()
        x = x.astype({name: "category" for name in columns if not pd.api.types.is_numeric_dtype(x[name])})
        fit = GeneralizedLinearRegressor(family=family, drop_first=True, gradient_tol=1e-7).fit(x, d[response], prior)
        dispersion = None if family == "gaussian" else 1.0
        errors = fit.std_errors(x, d[response], sample_weight=prior, dispersion=dispersion, robust=False)
        # Take off its small-sample correction.
        return np.r_[fit.intercept_, fit.coef_], errors * np.sqrt(1 - len(errors) / len(d))

    return job


def regression(name, frame, family="gaussian", columns=(*NUMBERS, "f", "g"), *, weights=None, peers=None, **options):
    """Return the benchmark of a fit with its standard errors."""
    response = {"gaussian": "y", "binomial": "binary", "poisson": "count"}[family]
    formula = f"{response} ~ {' + '.join(columns)}"
    model, given = ("lm", {}) if family == "gaussian" else ("glm", {"family": family})
    arguments = "".join(f", {key} = {value}" for key, value in (given | {"weights": weights}).items() if value)
    makers = {"statsmodels": statsmodels_glm, "glum": glum_glm, "scikit-learn": sklearn_glm}
    options.setdefault("r", f"coef(summary({model}({formula}, data = d{arguments})))[, 1:2]")
    return Benchmark(
        name,
        frame,
        lambda d: with_errors(getattr(nf, model)(formula, d, weights=weights, **given)),
        peers={
            peer: makers[peer](response, family, columns, weights) for peer in makers if peers is None or peer in peers
        },
        tolerance=1e-4,
        **options,
    )


def sklearn_multinomial(d, design=lambda d: dummies(d).to_numpy()):
    from sklearn.linear_model import LogisticRegression

    fit = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8).fit(design(d), d["grade"].cat.codes)
    rows = np.column_stack([fit.intercept_, fit.coef_])
    return (rows[1:] - rows[0]).ravel()


def sparse_shops(d):
    shops = scipy.sparse.eye_array(500, format="csr")[:, 1:][d["shop"].cat.codes.to_numpy()]
    return scipy.sparse.hstack([scipy.sparse.csr_array(d[["x1", "x2"]].to_numpy()), shops], format="csr")


def statsmodels_multinomial(d):
    import statsmodels.api as sm

    return sm.MNLogit(d["grade"].cat.codes, sm.add_constant(dummies(d))).fit(disp=False).params


def statsmodels_ordinal(d):
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    return OrderedModel(d["grade"], dummies(d), distr="logit").fit(method="lbfgs", maxiter=200, disp=False).params[:17]


def statsmodels_negative_binomial(d):
    import statsmodels.api as sm

    return sm.NegativeBinomial(d["count"], sm.add_constant(dummies(d))).fit(method="newton", disp=False).params[:-1]


def many_levels(rows=200_000, levels=500):
    codes = np.random.default_rng(2).integers(levels, size=rows)
    return survey(rows).assign(shop=pd.Categorical.from_codes(codes, [f"s{code:03}" for code in range(levels)]))


def more_columns_than_rows():
    return pd.DataFrame(np.random.default_rng(2).normal(size=(400, 2001))).add_prefix("v")


def many_columns(rows=20_000):
    return survey(rows).join(pd.DataFrame(np.random.default_rng(2).normal(size=(rows, 200)), columns=WIDE))


def with_text(rows):
    return survey(rows).astype({"f": str, "g": str})


def with_gaps(rows):
    frame, random = survey(rows), np.random.default_rng(2)
    return frame.assign(**{name: frame[name].where(random.random(rows) > 0.025) for name in ("x3", "g")})


def overdispersed(rows):
    frame = survey(rows)
    return frame.assign(count=np.random.default_rng(2).negative_binomial(2, 2 / (2 + np.exp(frame["x1"] / 3))) * 1.0)


def to_polars(d):
    import polars

    return polars.from_pandas(d)


def by_formula(name, frame, model, formula, r_options="", part="coef(fit)", goal=2, peers=None, **options):
    """Return the benchmark of a fit with its summary, judged by its coefficients."""
    return Benchmark(
        name,
        frame,
        lambda d: getattr(nf, model)(formula, d, **options).summary().fit.coef().T,
        r=f"fit <- {model.replace('_', '.')}({formula}, data = d{r_options}); s <- summary(fit); {part}",
        peers=peers or {},
        goal=goal,
        tolerance=1e-2,  # R's optimisers stop short
    )


def multinomial_beside_sklearn(name, frame, columns, design):
    """R would take many minutes. Ours has the standard errors too, which scikit-learn lacks."""
    formula, peers = f"grade ~ {' + '.join(columns)}", {"scikit-learn": lambda d: sklearn_multinomial(d, design)}
    return Benchmark(name, frame, lambda d: with_errors(nf.multinom(formula, d))[0], peers=peers, tolerance=1e-4)


def other_responses(size, rows):
    """Return the benchmarks of a matrix response, and of nested dichotomies, which in R are a glm each."""
    several = f"cbind(y, curve, count) ~ {PREDICTORS}"
    split = f"glm(as.integer(grade) > k ~ {PREDICTORS}, binomial, d[as.integer(d$grade) >= k, ])"
    return (
        Benchmark(
            f"{size}: lm of three responses and summary, {rows:,} rows",
            lambda: survey(rows),
            lambda d: [one.fit.standard_errors for one in nf.lm(several, d).summary().values()],
            r=f"lapply(summary(lm({several}, d)), function(s) coef(s)[, 2])",
            goal=1,
        ),
        Benchmark(
            f"{size}: nested_logit and summary, {rows:,} rows",
            lambda: survey(rows),
            lambda d: nf.nested_logit(GRADE, d).summary().fit.standard_errors,
            r=f"lapply(1:3, function(k) coef(summary({split}))[, 2])",
            goal=1,
        ),
    )


def prediction(name, rows, new_rows, model, formula, r_options="", r_predict="", fit_options=None, goal=2, **options):
    return Benchmark(
        name,
        lambda: survey(max(rows, new_rows)),
        lambda given: given[0].predict(given[1], **options),
        setup=lambda d: (getattr(nf, model)(formula, d.head(rows), **fit_options or {}), d.head(new_rows)),
        r=f"predict(fit, new{r_predict})",
        r_setup=f"fit <- {model}({formula}, data = head(d, {rows}){r_options}); new <- head(d, {new_rows})",
        goal=goal,
        tolerance=2e-3,
    )


LINEAR, LOGIT, GRADE = (f"{response} ~ {PREDICTORS}" for response in ("y", "binary", "grade"))
MULTINOM = {"r_options": ", trace = FALSE, Hess = TRUE", "part": "t(coef(fit))"}
MULTINOM_PEERS = {"scikit-learn": sklearn_multinomial, "statsmodels": statsmodels_multinomial}
BINOMIAL = {"r_options": ", family = binomial", "family": "binomial"}
SHOPS, CROSSED = ("x1", "x2", "shop"), "f * g + x1 * f + x2 * x3 + x4 * g"
SPLINES = "curve ~ ns(x1, 6) + bs(x2, 8) + poly(x3, 3)"

BENCHMARKS = [
    regression("large: lm, 1,000,000 rows", lambda: survey(1_000_000), goal=3),
    regression("large: logistic glm, 500,000 rows", lambda: survey(500_000), "binomial", goal=3),
    by_formula(
        "large: multinom, 100,000 rows",
        lambda: survey(100_000),
        "multinom",
        GRADE,
        goal=2.5,
        peers=MULTINOM_PEERS,
        **MULTINOM,
    ),
    by_formula(
        "large: polr, 50,000 rows",
        lambda: survey(50_000),
        "polr",
        GRADE,
        ", Hess = TRUE",
        goal=20,
        peers={"statsmodels": statsmodels_ordinal},
    ),
    regression("large: Poisson glm, 500,000 rows", lambda: survey(500_000), "poisson"),
    by_formula(
        "large: glm_nb, 100,000 rows",
        lambda: overdispersed(100_000),
        "glm_nb",
        f"count ~ {PREDICTORS}",
        peers={"statsmodels": statsmodels_negative_binomial},
    ),
    regression("levels: lm, 500 levels, 200,000 rows", many_levels, columns=SHOPS, peers=["glum"], r=None),
    regression(
        "levels: logistic glm, 500 levels, 200,000 rows", many_levels, "binomial", SHOPS, peers=["glum"], r=None
    ),
    regression("levels beside R: lm, 500 levels, 200,000 rows", many_levels, columns=SHOPS, peers=[], goal=5),
    # R takes minutes.
    regression(
        "levels beside R: logistic glm, 500 levels, 200,000 rows", many_levels, "binomial", SHOPS, peers=[], goal=5
    ),
    multinomial_beside_sklearn("levels: multinom, 500 levels, 200,000 rows", many_levels, SHOPS, sparse_shops),
    by_formula(
        "levels beside R: polr, 50 levels, 10,000 rows",
        lambda: many_levels(10_000, 50),
        "polr",
        "grade ~ x1 + x2 + shop",
        ", Hess = TRUE",
    ),
    by_formula(
        "levels beside R: glm_nb, 100 levels, 20,000 rows",
        lambda: many_levels(20_000, 100).assign(count=overdispersed(20_000)["count"]),
        "glm_nb",
        "count ~ x1 + x2 + shop",
    ),
    multinomial_beside_sklearn(
        "shape: multinom, 200 columns, 20,000 rows", many_columns, WIDE, lambda d: d[WIDE].to_numpy()
    ),
    by_formula("shape: lm, 2,000 columns, 400 rows", more_columns_than_rows, "lm", "v0 ~ ."),
    regression("shape: lm, 200 columns, 20,000 rows", many_columns, columns=WIDE),
    regression("shape: logistic glm, 200 columns, 20,000 rows", many_columns, "binomial", WIDE),
    regression("shape: lm, text columns, 500,000 rows", lambda: with_text(500_000)),
    regression(
        "shape: lm, weights, 500,000 rows",
        lambda: survey(500_000).assign(w=lambda d: np.exp(d["x1"] / 4)),
        weights="w",
        peers=["statsmodels", "scikit-learn"],
    ),
    regression("shape: lm, 5% missing, 500,000 rows", lambda: with_gaps(500_000)),
    regression("shape: lm from Polars, 500,000 rows", lambda: survey(500_000), setup=to_polars),
    by_formula("shape: lm, interactions, 200,000 rows", lambda: survey(200_000), "lm", f"y ~ {CROSSED}"),
    by_formula(
        "shape: logistic glm, interactions, 200,000 rows",
        lambda: survey(200_000),
        "glm",
        f"binary ~ {CROSSED}",
        **BINOMIAL,
    ),
    by_formula("shape: lm, splines, 200,000 rows", lambda: survey(200_000), "lm", SPLINES),
    *(
        benchmark
        for size, rows in (("small", 400), ("medium", 20_000))
        for frame in [lambda rows=rows: survey(rows)]
        for benchmark in (
            by_formula(f"{size}: lm and summary, {rows:,} rows", frame, "lm", LINEAR, goal=1),
            by_formula(f"{size}: lm of one predictor and summary, {rows:,} rows", frame, "lm", "y ~ x1", goal=1),
            by_formula(f"{size}: logistic glm and summary, {rows:,} rows", frame, "glm", LOGIT, goal=1, **BINOMIAL),
            by_formula(
                f"{size}: logistic glm of one predictor and summary, {rows:,} rows",
                frame,
                "glm",
                "binary ~ x1",
                goal=1,
                **BINOMIAL,
            ),
            by_formula(
                f"{size}: glm_nb and summary, {rows:,} rows",
                lambda rows=rows: overdispersed(rows),
                "glm_nb",
                f"count ~ {PREDICTORS}",
                goal=1,
            ),
            by_formula(f"{size}: multinom and summary, {rows:,} rows", frame, "multinom", GRADE, goal=1, **MULTINOM),
            by_formula(
                f"{size}: multinom of one predictor and summary, {rows:,} rows",
                frame,
                "multinom",
                "grade ~ x1",
                goal=1,
                **MULTINOM,
            ),
            by_formula(f"{size}: polr and summary, {rows:,} rows", frame, "polr", GRADE, ", Hess = TRUE", goal=1),
        )
    ),
    *other_responses("small", 400),
    *other_responses("large", 200_000),
    by_formula(
        "small: Poisson glm and summary, 400 rows",
        lambda: survey(400),
        "glm",
        f"count ~ {PREDICTORS}",
        ", family = poisson",
        goal=1,
        family="poisson",
    ),
    by_formula(
        "small: Gamma glm of one predictor and summary, 400 rows",
        lambda: survey(400),
        "glm",
        "pmax(count, 0.5) ~ x1",
        ", family = Gamma",
        goal=1,
        family="Gamma",
    ),
    by_formula("small: lm, interactions, and summary, 400 rows", lambda: survey(400), "lm", f"y ~ {CROSSED}", goal=1),
    by_formula("small: lm, splines, and summary, 400 rows", lambda: survey(400), "lm", SPLINES, goal=1),
    by_formula(
        "small: lm, text, 5% missing, weights, and summary, 400 rows",
        lambda: with_gaps(400).astype({"f": str}),
        "lm",
        LINEAR,
        ", weights = exp(x1 / 4)",
        goal=1,
        weights="exp(x1 / 4)",
    ),
    prediction("predict: multinom, one row", 400, 1, "multinom", GRADE, "", ', "probs"', goal=1, type="probs"),
    prediction("predict: polr, one row", 400, 1, "polr", GRADE, "", ', "probs"', goal=1, type="probs"),
    prediction("predict: lm, one row", 400, 1, "lm", LINEAR, goal=1),
    prediction(
        "predict: glm, one row", 400, 1, "glm", LOGIT, ", family = binomial", "", {"family": "binomial"}, goal=1
    ),
    prediction("predict: lm, 1,000,000 rows", 400, 1_000_000, "lm", LINEAR),
    prediction(
        "predict: lm with intervals, 1,000,000 rows", 400, 1_000_000, "lm", LINEAR, "", ', interval = "p"', interval="p"
    ),
    prediction("predict: lm by term, 200,000 rows", 400, 200_000, "lm", LINEAR, "", ', type = "terms"', type="terms"),
    prediction("predict: multinom, 500,000 rows", 2000, 500_000, "multinom", GRADE, "", ', "probs"', type="probs"),
    prediction("predict: polr, 500,000 rows", 2000, 500_000, "polr", GRADE, "", ', "probs"', type="probs"),
]
