"""The headline functions."""

import npformula as nf
from tests.benchmarks.harness import PREDICTORS, Benchmark, survey


def polynomial_loop(auto):
    nf.set_seed(17)
    return [nf.cv_glm(nf.glm("mpg ~ poly(horsepower, i)", auto), K=10).delta[0] for i in range(1, 11)]


BENCHMARKS = [
    Benchmark(
        "ten-fold CV of ten polynomials on Auto",
        lambda: nf.data("Auto").drop(columns="name"),
        polynomial_loop,
        r="set.seed(17); sapply(1:10, function(i) cv.glm(d, do.call(glm, list(bquote(mpg ~ poly(horsepower, .(i))), "
        "data = quote(d))), K = 10)$delta[1])",
        goal=10,
    ),
    Benchmark(
        "lm, 1,000,000 rows, 18 columns",
        lambda: survey(1_000_000),
        lambda d: nf.lm(f"y ~ {PREDICTORS}", d).coef(),
        r=f"coef(lm(y ~ {PREDICTORS}, d))",
        goal=4,
    ),
    Benchmark(
        "loess, 20,000 rows",
        lambda: survey(20_000),
        lambda d: nf.loess("curve ~ x1", d).fitted(),
        r="fitted(loess(curve ~ x1, d))",
        goal=20,
    ),
]
