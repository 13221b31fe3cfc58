"""Selection and shrinkage."""

from dataclasses import replace

import numpy as np
import pandas as pd

import npformula as nf
from tests.benchmarks.harness import PREDICTORS, Benchmark, survey

ARRAYS = "suppressMessages(library(glmnet)); x <- as.matrix(d[, -1]); y <- d$y"
LEAPS, PLS = "library(leaps)", "suppressMessages(library(pls))"


def correlated(rows, columns, family="gaussian", signal=1.0):
    """Return `y` and columns with a correlation of 0.2, ten of which matter."""
    random = np.random.default_rng(1)
    x = random.normal(size=(rows, columns)) + random.normal(size=(rows, 1)) / 2
    link = signal * x[:, :10] @ (np.linspace(1, 0.1, 10) * (-1) ** np.arange(10))
    y = {
        "gaussian": link + 2 * random.normal(size=rows),
        "binomial": 1.0 * (link + random.logistic(size=rows) > 0),
        "poisson": 1.0 * random.poisson(np.exp(link / 3)),
    }[family]
    return pd.DataFrame(np.column_stack([y, x]), columns=["y", *(f"x{j}" for j in range(columns))])


def arrays(d):
    return d.iloc[:, 1:].to_numpy(), d["y"].to_numpy()


def cross_validated_net(rows, columns, family="gaussian", alpha=1, goal=1):
    """R keeps its default tolerance, which is why the answers agree only roughly."""

    def ours(xy):
        nf.set_seed(1)
        return nf.cv_glmnet(*xy, family=family, alpha=alpha).cvm.min()

    return Benchmark(
        f"cv_glmnet, {family}, alpha {alpha}, {rows:,} rows by {columns:,}",
        lambda: correlated(rows, columns, family),
        ours,
        r=f'set.seed(1); min(cv.glmnet(x, y, family = "{family}", alpha = {alpha})$cvm)',
        r_setup=ARRAYS,
        setup=arrays,
        goal=goal,
        tolerance=5e-3,
    )


def printed_net(family, rows=400, columns=20):
    def ours(xy):
        fit = nf.glmnet(*xy, family=family)
        str(fit)
        return fit.dev_ratio[20]

    r = f'fit <- glmnet(x, y, family = "{family}"); print(fit); fit$dev.ratio[21]'
    return Benchmark(
        f"glmnet, {family}, printed, {rows:,} rows by {columns:,}",
        lambda: correlated(rows, columns, family),
        ours,
        r=r,
        r_setup=ARRAYS,
        setup=arrays,
        goal=1,
        tolerance=1e-3,
    )


def untidy(rows):
    """Return a survey with a factor of 500 levels, a column of text, and 5% of one column missing."""
    frame = survey(rows)
    frame["h"] = pd.Categorical.from_codes(np.arange(rows) * 7919 % 500, [f"h{level:03}" for level in range(500)])
    return frame.assign(f=frame["f"].astype(str), x3=frame["x3"].mask(np.arange(rows) % 20 == 0))


def net_from_formula(label, rows, formula, family):
    """R has to build its matrix first, and gets a sparse one."""
    return Benchmark(
        f"glmnet, {family}, {label}, {rows:,} rows",
        lambda: untidy(rows),
        lambda d: nf.glmnet(formula, d, family=family, weights="count + 1").dev_ratio[20],
        r=f"""m <- model.frame({formula}, d, weights = count + 1); x <- Matrix::sparse.model.matrix({formula}, m)[, -1]
        glmnet(x, m[[1]], family = "{family}", weights = model.weights(m))$dev.ratio[21]""",
        r_setup="suppressMessages(library(glmnet))",
        goal=1,
        tolerance=1e-3,
    )


def converged(job):
    """Make R iterate to 1e-14, which is still short of our own accuracy."""
    r = job.r.replace("family =", "control = list(thresh = 1e-14, maxit = 1e7), family =")
    return replace(job, name=f"{job.name}, with R converged", r=r)


def after_net(label, ours, r, rows=400):
    return Benchmark(
        f"glmnet, {label}",
        lambda: correlated(rows, 20),
        lambda pair: ours(*pair),
        r=r,
        r_setup=f"{ARRAYS}; fit <- glmnet(x, y)",
        setup=lambda d: (nf.glmnet(*arrays(d)), arrays(d)[0]),
        goal=1,
        tolerance=5e-3,
    )


def lasso_beside_python(rows, columns):
    """Ten folds and a refit on the same penalties. The peers do not standardise within folds."""
    penalties, folds = np.geomspace(1, 0.01, 50), np.arange(rows) % 10
    splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(10)]

    def with_scikit_learn(d):
        from sklearn.linear_model import LassoCV

        return LassoCV(alphas=penalties, cv=splits).fit(*arrays(d)).mse_path_.mean(axis=1).min()

    def with_glum(d):
        from glum import GeneralizedLinearRegressorCV

        fit = GeneralizedLinearRegressorCV(l1_ratio=1, alphas=penalties, cv=splits).fit(*arrays(d))
        return fit.deviance_path_.mean(axis=0).min()

    return Benchmark(
        f"cv_glmnet beside Python, {rows:,} rows by {columns:,}",
        lambda: correlated(rows, columns),
        lambda d: nf.cv_glmnet(*arrays(d), lambda_=penalties, foldid=folds, standardize=False).cvm.min(),
        peers={"scikit-learn": with_scikit_learn} | ({"glum": with_glum} if rows > columns else {}),
        tolerance=5e-3,
    )


def logistic_beside_python(rows, columns):
    penalties = np.geomspace(0.1, 0.0005, 50)

    def with_glum(d):
        from glum import GeneralizedLinearRegressor

        model = GeneralizedLinearRegressor(family="binomial", l1_ratio=1, alpha=list(penalties), alpha_search=True)
        return model.fit(*arrays(d)).coef_path_[-1]

    return Benchmark(
        f"glmnet beside Python, binomial, {rows:,} rows by {columns:,}",
        lambda: correlated(rows, columns, "binomial"),
        lambda d: nf.glmnet(*arrays(d), family="binomial", lambda_=penalties, standardize=False).beta.iloc[:, -1],
        peers={"glum": with_glum},
        tolerance=5e-3,
    )


def best_subsets(rows, columns, nvmax, method="exhaustive", signal=1.0, goal=0.5):
    return Benchmark(
        f"regsubsets, {method}, {rows:,} rows by {columns}, up to {nvmax}{'' if signal else ', pure noise'}",
        lambda: correlated(rows, columns, signal=signal),
        lambda d: nf.regsubsets("y ~ .", d, nvmax=nvmax, method=method).summary().rss,
        r=f'summary(regsubsets(y ~ ., d, nvmax = {nvmax}, method = "{method}"))$rss',
        r_setup=LEAPS,
        goal=goal,
    )


def components(model, rows, columns, validation="CV", goal=2):
    def ours(d):
        nf.set_seed(1)
        return getattr(nf, model)("y ~ .", d, scale=True, validation=validation, ncomp=count).RMSEP()

    count = min(columns, 50)
    return Benchmark(
        f"{model} with {validation}, {rows:,} rows by {columns:,}",
        lambda: correlated(rows, columns),
        ours,
        r=f'set.seed(1); fit <- {model}(y ~ ., {count}, data = d, scale = TRUE, validation = "{validation}"); RMSEP(fit)$val',
        r_setup=PLS,
        goal=goal,
    )


BENCHMARKS = [
    cross_validated_net(50_000, 100, goal=2),
    cross_validated_net(50_000, 100, "binomial", goal=2),
    cross_validated_net(20_000, 50, "poisson", goal=2),
    cross_validated_net(200, 5000),
    cross_validated_net(200, 5000, alpha=0.5),
    cross_validated_net(200, 5000, alpha=0),
    cross_validated_net(200, 5000, "binomial"),
    cross_validated_net(2000, 500, goal=2),
    cross_validated_net(400, 20),
    cross_validated_net(400, 20, "binomial"),
    printed_net("gaussian"),
    printed_net("binomial"),
    printed_net("poisson"),
    printed_net("gaussian", 1_000_000),
    printed_net("gaussian", 20_000, 200),
    printed_net("gaussian", 200, 5000),
    printed_net("binomial", 20_000),
    printed_net("binomial", 200_000),
    printed_net("binomial", 20_000, 200),
    net_from_formula("a factor of 500 levels", 20_000, "y ~ x1 + x2 + h", "gaussian"),
    net_from_formula("a factor of 500 levels", 20_000, "binary ~ x1 + x2 + h", "binomial"),
    net_from_formula("text, interactions and missing values", 200_000, "y ~ f * g + f * x1 + x2 * x3", "gaussian"),
    converged(cross_validated_net(200, 5000)),
    converged(cross_validated_net(200, 5000, "binomial")),
    converged(printed_net("gaussian", 200, 5000)),
    converged(net_from_formula("a factor of 500 levels", 20_000, "binary ~ x1 + x2 + h", "binomial")),
    lasso_beside_python(50_000, 100),
    lasso_beside_python(200, 5000),
    logistic_beside_python(50_000, 100),
    best_subsets(1000, 25, 25),
    best_subsets(1000, 25, 25, signal=0),
    best_subsets(1000, 25, 8),
    best_subsets(1000, 36, 36, goal=2),
    best_subsets(400, 12, 8, goal=1),
    best_subsets(400, 19, 8, goal=1),
    *(best_subsets(400, 19, 8, method, goal=1) for method in ("forward", "backward", "seqrep")),
    best_subsets(1_000_000, 18, 8, goal=2),
    best_subsets(20_000, 200, 50, "backward", goal=2),
    best_subsets(50_000, 100, 50, "forward", goal=2),
    components("pcr", 50_000, 50),
    components("plsr", 50_000, 50),
    components("pcr", 100, 2000),
    components("pcr", 400, 20, goal=1),
    components("plsr", 400, 20, goal=1),
    components("plsr", 400, 20, "LOO"),
    components("pcr", 400, 20, "none", goal=1),
    components("plsr", 400, 20, "none", goal=1),
    components("plsr", 20_000, 200, "none"),
    Benchmark(
        "pcr, predicting 200,000 rows",
        lambda: survey(200_000),
        lambda pair: pair[0].predict(pair[1], ncomp=5),
        r="predict(fit, d, ncomp = 5)",
        r_setup=f"{PLS}; fit <- pcr(y ~ {PREDICTORS}, data = d[1:1000, ])",
        setup=lambda d: (nf.pcr(f"y ~ {PREDICTORS}", d.iloc[:1000]), d),
    ),
    after_net(
        "predicting one row", lambda fit, x: fit.predict(x[:1], s=0.1), "predict(fit, x[1, , drop = FALSE], s = 0.1)"
    ),
    after_net("predicting 1,000,000 rows", lambda fit, x: fit.predict(x, s=0.1), "predict(fit, x, s = 0.1)", 10**6),
    after_net("coefficients", lambda fit, x: fit.coef(s=0.1), "as.numeric(coef(fit, s = 0.1))"),
]
