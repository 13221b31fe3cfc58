"""Data, printing and tidying."""

import numpy as np

import npformula as nf
from tests.benchmarks.harness import PREDICTORS, Benchmark, survey


def lines_printed(result):
    return [len(str(result).split("\n"))]


def verb(name, rows, columns, goal):
    return Benchmark(
        f"{name} of lm, {rows:,} rows",
        lambda: survey(rows),
        lambda fit: np.asarray(getattr(nf, name)(fit)[columns].mean()),
        r=f"colMeans({name}(fit)[c({', '.join(map(repr, columns))})])",
        goal=goal,
        r_setup=f"library(broom); fit <- lm(y ~ {PREDICTORS}, d)",
        setup=lambda d: nf.lm(f"y ~ {PREDICTORS}", d),
    )


BENCHMARKS = [
    Benchmark(
        "data('Wage')",
        lambda: survey(10),
        lambda _: [nf.data("Wage")["wage"].sum()],
        r='data(Wage, package = "ISLR", envir = environment()); sum(Wage$wage)',
        goal=1,
    ),
    *(
        Benchmark(
            f"printing a frame, {rows:,} rows",
            lambda rows=rows: survey(rows)[["x1", "x2", "y", "f"]],
            lines_printed,
            r="length(capture.output(print(d), file = NULL))",
            goal=1,
            setup=lambda d: nf.model_frame("~ x1 + x2 + y + f", d),
        )
        for rows in (400, 5000)
    ),
    Benchmark(
        "model_matrix, 1,000,000 rows",
        lambda: survey(1_000_000),
        lambda d: nf.model_matrix(f"y ~ {PREDICTORS}", d).iloc[-1],
        r=f"model.matrix(y ~ {PREDICTORS}, d)[nrow(d), ]",
    ),
    verb("tidy", 400, ["estimate", "std.error"], 1),
    verb("glance", 400, ["r.squared", "AIC"], 1),
    verb("augment", 400, [".fitted", ".cooksd"], 1),
    verb("augment", 200_000, [".fitted", ".cooksd"], 2),
]
