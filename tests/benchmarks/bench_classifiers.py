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
    return pd.DataFrame(x).add_prefix("x").assign(y=pd.Categorical.from_codes(codes, list("abc"[:count])))


def scikit(module, name, **options):
    """Return a job that fits one of scikit-learn's classifiers and gives its probabilities."""

    def job(d):
        model = getattr(__import__(f"sklearn.{module}", fromlist=[name]), name)(**options)
        x = d.drop(columns="y")
        return model.fit(x, d["y"].cat.codes).predict_proba(x)

    return job


def neighbours(rows, width, test, goal):
    def halves(d):
        x = d.drop(columns="y")
        return x.iloc[test:], x.iloc[:test], d["y"].iloc[test:]

    def peer(d):
        from sklearn.neighbors import KNeighborsClassifier

        train, new, truth = halves(d)
        return KNeighborsClassifier(5).fit(train, truth.cat.codes).predict(new).mean()

    return Benchmark(
        f"knn, {rows:,} rows, {width} predictors, {test:,} new rows",
        lambda: classes(rows + test, width, 2),
        lambda d: nf.knn(*halves(d), k=5).cat.codes.mean(),
        r=f"new <- 1:{test}; mean(class::knn(d[-new, 1:{width}], d[new, 1:{width}], d$y[-new], 5) == 'b')",
        peers={"scikit-learn": peer},
        goal=goal,
        tolerance=5e-3,  # near ties vote here and in R
    )


def discriminant(function, peer):
    return Benchmark(
        f"{function} and posteriors, 300,000 rows, 10 predictors",
        lambda: classes(300_000, 10),
        lambda d: getattr(nf, function)("y ~ .", d).predict(d).posterior,
        r=f"predict({function}(y ~ ., d), d)$posterior",
        peers={"scikit-learn": scikit("discriminant_analysis", peer)},
        tolerance=1e-3,  # scikit-learn has other divisors
    )


def small(name, ours, r):
    return Benchmark(f"{name}, 400 rows", lambda: classes(400, 4), ours, r=r, goal=1)


BENCHMARKS = [
    discriminant("lda", "LinearDiscriminantAnalysis"),
    discriminant("qda", "QuadraticDiscriminantAnalysis"),
    neighbours(30_000, 3, 30_000, 2),
    neighbours(30_000, 85, 2_000, 1),
    neighbours(4_822, 85, 1_000, 1),
    Benchmark(
        "naive_bayes and posteriors, 300,000 rows, 10 predictors",
        lambda: classes(300_000, 10),
        lambda d: nf.naive_bayes("y ~ .", d).predict(d, type="raw"),
        peers={"scikit-learn": scikit("naive_bayes", "GaussianNB")},
        goal=1,
        tolerance=1e-3,
    ),
    Benchmark(
        "auc, 1,000,000 scores",
        lambda: classes(1_000_000, 1, 2),
        lambda d: nf.auc(d["y"], d["x0"]),
        peers={"scikit-learn": lambda d: __import__("sklearn.metrics").metrics.roc_auc_score(d["y"].cat.codes, d["x0"])},
    ),
    small("lda and posteriors", lambda d: nf.lda("y ~ .", d).predict(d).posterior, "predict(lda(y ~ ., d), d)$posterior"),
    small("qda and posteriors", lambda d: nf.qda("y ~ .", d).predict(d).posterior, "predict(qda(y ~ ., d), d)$posterior"),
    small("naive_bayes and posteriors", lambda d: nf.naive_bayes("y ~ .", d).predict(d, type="raw"), "predict(e1071::naiveBayes(y ~ ., d), d, type = 'raw')"),
    small("knn_cv", lambda d: nf.knn_cv(d.iloc[:, :4], d["y"]).cat.codes + 1, "as.integer(class::knn.cv(d[1:4], d$y))"),
]  # fmt: skip
