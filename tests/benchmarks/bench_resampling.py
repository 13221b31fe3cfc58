"""Resampling and random draws."""

import numpy as np
import pandas as pd

import npformula as nf
from tests.benchmarks.harness import PREDICTORS, Benchmark, survey

FEW = "x1 + x2 + x3 + f"


def seeded(job):
    def run(d):
        nf.set_seed(1)
        return job(d)

    return run


def wide(rows):
    """Add 200 columns of noise, z0 to z199."""
    return survey(rows).join(pd.DataFrame(np.random.default_rng(2).normal(size=(rows, 200))).add_prefix("z"))


def levels(rows):
    """Add `h`, text of 500 values."""
    return survey(rows).assign(h=[f"h{row % 500:03}" for row in range(rows)])


def cross_validation(name, rows, formula, family, K, goal, link=None, frame=survey):
    links = {"link": link} if link else {}
    return Benchmark(
        f"cv_glm, {name}, {rows:,} rows",
        lambda: frame(rows),
        seeded(lambda d: nf.cv_glm(nf.glm(formula, d, family=getattr(nf, family)(**links)), K=K).delta),
        r=f"set.seed(1); cv.glm(d, glm({formula}, {family}({link or ''}), d), K = {K})$delta",
        goal=goal,
    )


def folded(model, formula, rows, r_classes):
    """Time ten folds of a classifier beside the loop that R needs, in which `fit` gives the classes of `new`."""
    return Benchmark(
        f"cross_validate, {model}, {rows:,} rows",
        lambda: survey(rows).assign(fold=np.arange(rows) % 10),
        lambda d: nf.cross_validate(getattr(nf, model)(formula, d), folds="fold").error,
        r=f"""mean(sapply(0:9, function(k) {{
            fit <- {model}({formula}, d[d$fold != k, ]); new <- d[d$fold == k, ]; mean({r_classes} != new$grade) }}))""",
        goal=1,
        tolerance=1e-2,  # R stops short of the maximum, which moves a row or two
    )


def model_bootstrap(name, ours, r, goal):
    return Benchmark(
        f"Boot, {name}, 999 replicates on 1,000 rows",
        lambda: survey(1000),
        seeded(lambda d: ours(d).t),
        r=f"set.seed(1); {r}$t",
        r_setup="suppressMessages(library(car))",
        goal=goal,
    )


def draws(ours, r):
    return Benchmark(
        f"draws: {r}", lambda: survey(10), seeded(lambda _: ours()[-5:]), r=f"set.seed(1); tail({r}, 5)", goal=1
    )


def elementwise(name, first, *others):
    """Time a function of the distributions on 2,000,000 probabilities `p` or counts `k`."""
    arguments = ", ".join(map(str, (first, *others)))
    return Benchmark(
        f"distributions: {name}({arguments})",
        lambda: pd.DataFrame({"p": np.random.default_rng(1).random(2_000_000), "k": np.arange(2e6) % 20}),
        seeded(lambda d: getattr(nf, name)(*(d[each].to_numpy() if each in d else each for each in (first, *others)))),
        r=f"set.seed(1); with(d, {name}({arguments}))",
        goal=1,
    )


BENCHMARKS = [
    cross_validation("gaussian leave-one-out", 800, f"y ~ {FEW}", "gaussian", 800, 100),
    cross_validation("logistic leave-one-out", 600, f"binary ~ {FEW}", "binomial", 600, 10),
    cross_validation("probit leave-one-out", 400, f"binary ~ {FEW}", "binomial", 400, 2, "probit"),
    cross_validation("spline leave-one-out", 400, "y ~ ns(x1, 4)", "gaussian", 400, 2),
    cross_validation("ten-fold logistic", 60_000, f"binary ~ {PREDICTORS}", "binomial", 10, 5),
    cross_validation("ten-fold gaussian", 1_000_000, f"y ~ {FEW}", "gaussian", 10, 2),
    cross_validation("five-fold gaussian, 500 levels", 5000, "y ~ x1 + h", "gaussian", 5, 2, frame=levels),
    cross_validation("five-fold logistic, 200 columns", 5000, "binary ~ " + " + ".join(f"z{i}" for i in range(200)), "binomial", 5, 2, frame=wide),
    folded("lda", f"grade ~ {FEW}", 20_000, "predict(fit, new)$class"),
    folded("polr", f"grade ~ {FEW}", 400, "predict(fit, new)"),
    model_bootstrap("lm", lambda d: nf.Boot(nf.lm(f"y ~ {FEW}", d)), f"Boot(lm(y ~ {FEW}, d))", 10),
    model_bootstrap("logistic", lambda d: nf.Boot(nf.glm(f"binary ~ {FEW}", d, family="binomial")), f"Boot(glm(binary ~ {FEW}, binomial, d))", 2),
    Benchmark(
        "boot of an lm's coefficients, 1,000 replicates on 400 rows",
        lambda: survey(400),
        seeded(lambda d: nf.boot(d, lambda d, rows: nf.lm("y ~ x1", d, subset=rows).coef(), 1000).t),
        r="set.seed(1); boot(d, function(d, rows) coef(lm(y ~ x1, d, subset = rows)), 1000)$t",
        goal=1,
    ),
    Benchmark(
        "boot of a mean and its BCa interval, 2,000 replicates on 1,000 rows",
        lambda: survey(1000),
        seeded(lambda d: nf.boot_ci(nf.boot(d["y"].to_numpy(), lambda y, rows: y[rows].mean(), 2000), type="bca").bca[0, 3:]),
        r="set.seed(1); boot.ci(boot(d$y, function(y, rows) mean(y[rows]), 2000), type = 'bca')$bca[4:5]",
    ),
    Benchmark(
        "boot, 500 permutations of 20,000 rows",
        lambda: survey(20_000),
        seeded(lambda d: nf.boot(d["y"].to_numpy(), lambda y, rows: y[rows[:10_000]].mean(), 500, sim="permutation").t),
        r="set.seed(1); boot(d$y, function(y, rows) mean(y[rows[1:10000]]), 500, sim = 'permutation')$t",
    ),
    draws(lambda: nf.rnorm(5_000_000), "rnorm(5e6)"),
    draws(lambda: nf.sample(5_000_000) + 1, "sample(5e6)"),
    draws(lambda: nf.sample(5_000_000, replace=True) + 1, "sample(5e6, replace = TRUE)"),
    draws(lambda: nf.rbinom(5_000_000, 1, 0.3), "rbinom(5e6, 1, 0.3)"),
    draws(lambda: nf.rpois(5_000_000, 4), "rpois(5e6, 4)"),
    draws(lambda: nf.rexp(5_000_000), "rexp(5e6)"),
    draws(lambda: nf.rgamma(2_000_000, 3), "rgamma(2e6, 3)"),
    draws(lambda: nf.rbinom(2_000_000, 200, 0.3), "rbinom(2e6, 200, 0.3)"),
    draws(lambda: nf.rpois(2_000_000, 40), "rpois(2e6, 40)"),
    draws(lambda: nf.rt(2_000_000, 5), "rt(2e6, 5)"),
    draws(lambda: nf.sample(20_000_000, 2_000_000) + 1, "sample(2e7, 2e6)"),
    draws(lambda: nf.sample(50_000, 20_000, prob=np.arange(1, 50_001)) + 1, "sample(5e4, 2e4, prob = 1:5e4)"),
    elementwise("pt", "p", 5),
    elementwise("dbinom", "k", 20, 0.3),
    elementwise("qpois", "p", 4),
]  # fmt: skip
