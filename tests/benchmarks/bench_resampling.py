"""Resampling and random draws."""

import npformula as nf
from tests.benchmarks.harness import PREDICTORS, Benchmark, survey

FEW = "x1 + x2 + x3 + f"


def seeded(job):
    def run(d):
        nf.set_seed(1)
        return job(d)

    return run


def cross_validation(name, rows, formula, family, K, goal, link=None):
    links = {"link": link} if link else {}
    return Benchmark(
        f"cv_glm, {name}, {rows:,} rows",
        lambda: survey(rows),
        seeded(lambda d: nf.cv_glm(nf.glm(formula, d, family=getattr(nf, family)(**links)), K=K).delta),
        r=f"set.seed(1); cv.glm(d, glm({formula}, {family}({link or ''}), d), K = {K})$delta",
        goal=goal,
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


BENCHMARKS = [
    cross_validation("gaussian leave-one-out", 800, f"y ~ {FEW}", "gaussian", 800, 100),
    cross_validation("logistic leave-one-out", 600, f"binary ~ {FEW}", "binomial", 600, 10),
    cross_validation("probit leave-one-out", 400, f"binary ~ {FEW}", "binomial", 400, 2, "probit"),
    cross_validation("spline leave-one-out", 400, "y ~ ns(x1, 4)", "gaussian", 400, 2),
    cross_validation("ten-fold logistic", 60_000, f"binary ~ {PREDICTORS}", "binomial", 10, 5),
    model_bootstrap("lm", lambda d: nf.Boot(nf.lm(f"y ~ {FEW}", d)), f"Boot(lm(y ~ {FEW}, d))", 10),
    model_bootstrap("logistic", lambda d: nf.Boot(nf.glm(f"binary ~ {FEW}", d, family="binomial")), f"Boot(glm(binary ~ {FEW}, binomial, d))", 2),
    Benchmark(
        "boot of an lm's coefficients, 1,000 replicates on 400 rows",
        lambda: survey(400),
        seeded(lambda d: nf.boot(d, lambda d, rows: nf.lm("y ~ x1", d, subset=rows).coef(), 1000).t),
        r="set.seed(1); boot(d, function(d, rows) coef(lm(y ~ x1, d, subset = rows)), 1000)$t",
        goal=1,
    ),
    draws(lambda: nf.rnorm(5_000_000), "rnorm(5e6)"),
    draws(lambda: nf.sample(5_000_000) + 1, "sample(5e6)"),
    draws(lambda: nf.sample(5_000_000, replace=True) + 1, "sample(5e6, replace = TRUE)"),
    draws(lambda: nf.rbinom(5_000_000, 1, 0.3), "rbinom(5e6, 1, 0.3)"),
    draws(lambda: nf.rpois(5_000_000, 4), "rpois(5e6, 4)"),
    draws(lambda: nf.rexp(5_000_000), "rexp(5e6)"),
    draws(lambda: nf.rgamma(2_000_000, 3), "rgamma(2e6, 3)"),
]  # fmt: skip
