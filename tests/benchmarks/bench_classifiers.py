"""Classifiers."""

import numpy as np
import pandas as pd

import npformula as nf
from tests.benchmarks.harness import Benchmark


def classes(rows, width, count=3):
    """Return normal predictors whose means move with the class `y`."""
    random = np.random.default_rng(1)
    codes = random.integers(count, size=rows)
    x = random.normal(size=(rows, width)) + random.normal(size=(count, width))[codes] / 2
    return (
        pd.DataFrame(x)
        .add_prefix("x")
        .assign(y=pd.Categorical.from_codes(codes, [str(code + 1) for code in range(count)]))
    )


def scikit(module, name, **options):
    """Return a job that fits one of scikit-learn's classifiers and gives its probabilities."""

    def job(d):
        model = getattr(__import__(f"sklearn.{module}", fromlist=[name]), name)(**options)
        x = d.drop(columns="y")
        return model.fit(x, d["y"].cat.codes).predict_proba(x)

    return job


def neighbours(rows, width, test, goal=2, binary=False):
    def frame():
        d = classes(rows + test, width, 2)
        return (d.drop(columns="y") > 0).astype(float).assign(y=d["y"]) if binary else d

    def halves(d):
        x = d.drop(columns="y")
        return x.iloc[test:], x.iloc[:test], d["y"].iloc[test:]

    def peer(d):
        from sklearn.neighbors import KNeighborsClassifier

        train, new, truth = halves(d)
        return KNeighborsClassifier(5).fit(train, truth.cat.codes).predict(new).mean()

    return Benchmark(
        f"knn, {rows:,} rows, {width}{' binary' * binary} predictors, {test:,} new rows",
        frame,
        lambda d: nf.knn(*halves(d), k=5).cat.codes.mean(),
        r=f"new <- 1:{test}; mean(class::knn(d[-new, 1:{width}], d[new, 1:{width}], d$y[-new], 5) == '2')"
        if rows * test * width < 1e10
        else None,
        peers={"scikit-learn": peer},
        goal=goal,
        tolerance=5e-3,  # near ties vote here and in R
    )


PEERS = {
    "lda": scikit("discriminant_analysis", "LinearDiscriminantAnalysis"),
    "qda": scikit("discriminant_analysis", "QuadraticDiscriminantAnalysis"),
    "naive_bayes": scikit("naive_bayes", "GaussianNB"),
}


def posteriors(model, rows, width, count=3):
    def ours(d):
        fit = getattr(nf, model)("y ~ .", d)
        return fit.predict(d, type="raw") if model == "naive_bayes" else fit.predict(d).posterior

    r = f"predict({model}(y ~ ., d), d)$posterior"
    if model == "naive_bayes":
        r = "predict(e1071::naiveBayes(y ~ ., d), d, type = 'raw')"
    return Benchmark(
        f"{model} and posteriors, {rows:,} rows, {width} predictors" + f", {count} classes" * (count > 3),
        lambda: classes(rows, width, count),
        ours,
        r=r if rows <= (20_000 if model == "naive_bayes" else 300_000) else None,
        peers={"scikit-learn": PEERS[model]} if rows > 400 else {},
        goal=1,
        tolerance=5e-3 if rows > 400 else 1e-6,  # scikit-learn has other divisors
    )


def left_out(model, rows, width):
    return Benchmark(
        f"{model} with CV=True, {rows:,} rows, {width} predictors",
        lambda: classes(rows, width),
        lambda d: getattr(nf, model)("y ~ .", d, CV=True).posterior,
        r=f"{model}(y ~ ., d, CV = TRUE)$posterior",
        goal=1,
    )


def few_neighbours(name, width, k):
    def ours(parts):
        return (nf.knn(parts[0], *parts, k) if name == "knn" else nf.knn_cv(*parts, k)).array.codes.mean() + 1

    return Benchmark(
        f"{name}, 400 rows, {width} predictors, k = {k}",
        lambda: classes(400, width),
        ours,
        r=f"mean(unclass(class::{'knn(x, x' if name == 'knn' else 'knn.cv(x'}, y, {k})))",
        setup=lambda d: (d.iloc[:, :width], d["y"]),
        r_setup=f"x <- d[1:{width}]; y <- d$y",
        goal=1,
        tolerance=0.03,  # tied votes are drawn
    )


def metrics():
    return __import__("sklearn.metrics").metrics


BENCHMARKS = [
    *(posteriors(model, *shape) for shape in [(400, 4), (20_000, 10), (300_000, 10), (1_000_000, 10)] for model in PEERS),
    posteriors("lda", 20_000, 200),
    posteriors("qda", 20_000, 200),
    posteriors("lda", 100_000, 10, 50),
    left_out("lda", 400, 4),
    left_out("lda", 300_000, 10),
    left_out("qda", 20_000, 200),
    neighbours(30_000, 3, 30_000),
    neighbours(1_000_000, 3, 100_000),
    neighbours(30_000, 85, 2_000, 1),
    neighbours(4_822, 85, 1_000, 1),
    neighbours(20_000, 200, 5_000),
    neighbours(30_000, 85, 5_000, binary=True),
    Benchmark(
        "naive_bayes, leave-one-out, 400 rows",
        lambda: classes(400, 4),
        lambda d: nf.cross_validate(nf.naive_bayes("y ~ .", d), K="loo").error,
        r="mean(sapply(1:400, function(i) predict(e1071::naiveBayes(y ~ ., d[-i, ]), d[i, ]) != d$y[i]))",
    ),
    *(few_neighbours(name, *shape) for shape in [(4, 1), (8, 5)] for name in ("knn", "knn_cv")),
    Benchmark(
        "auc, 1,000,000 scores",
        lambda: classes(1_000_000, 1, 2),
        lambda d: nf.auc(d["y"], d["x0"]),
        peers={"scikit-learn": lambda d: metrics().roc_auc_score(d["y"].cat.codes, d["x0"])},
    ),
    Benchmark(
        "confusion_table, 1,000,000 rows, 100 classes",
        lambda: classes(1_000_000, 1, 100).assign(guess=lambda d: d["y"].array[::-1]),
        lambda d: nf.confusion_table(d["y"], d["guess"]).table,
        r="table(d$guess, d$y)",
        peers={"scikit-learn": lambda d: metrics().confusion_matrix(d["guess"].cat.codes, d["y"].cat.codes)},
        goal=1,
    ),
]  # fmt: skip
