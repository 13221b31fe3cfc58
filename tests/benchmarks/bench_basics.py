"""Data, printing and tidying."""

import numpy as np
import pandas as pd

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


def with_gaps(rows):
    frame = survey(rows).iloc[:, :8]
    return frame.mask(np.random.default_rng(2).random(frame.shape) < 0.05)


def wide(rows):
    return pd.DataFrame(np.random.default_rng(1).normal(size=(rows, 200))).add_prefix("x")


def with_text(rows):
    return survey(rows).assign(text=np.random.default_rng(2).integers(500, 1000, size=rows).astype(str))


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
    *(
        Benchmark(
            f"export to {form}, 5,000 rows",
            lambda: survey(5000).iloc[:, :10],
            lambda d, form=form, end=end: [nf.export(d, form).count(end)],
            peers={"pandas": lambda d, form=form, end=end: [getattr(d, f"to_{form}")().count(end)]},
        )
        for form, end in (("html", "</tr>"), ("latex", "\\\\\n"), ("markdown", "|\n"))
    ),
    Benchmark(
        "model_matrix, 1,000,000 rows",
        lambda: survey(1_000_000),
        lambda d: nf.model_matrix(f"y ~ {PREDICTORS}", d).iloc[-1],
        r=f"model.matrix(y ~ {PREDICTORS}, d)[nrow(d), ]",
    ),
    Benchmark(
        "printing residuals, 20,000 rows",
        lambda: survey(20_000),
        lambda fit: lines_printed(fit.residuals()),
        r="sink('lines'); print(residuals(fit)); sink(); length(readLines('lines'))",
        goal=1,
        r_setup="fit <- lm(y ~ x1, d)",
        setup=lambda d: nf.lm("y ~ x1", d.set_axis(d.index + 1)),
    ),
    Benchmark(
        "printed summary of a frame, 400 rows",
        lambda: survey(400),
        lambda d: lines_printed(nf.summary(d)),
        r="length(capture.output(print(summary(d))))",
        goal=1,
    ),
    Benchmark(
        "table of two factors, 400 rows",
        lambda: survey(400),
        lambda d: nf.table(d["f"], d["g"]),
        r="table(d$f, d$g)",
        goal=1,
    ),
    Benchmark(
        "xtabs of text of 500 levels, 1,000,000 rows",
        lambda: with_text(1_000_000)[["y", "text", "f"]],
        lambda d: nf.xtabs("y ~ text + f", d),
        r="xtabs(y ~ text + f, d)",
        peers={"pandas": lambda d: d.groupby(["text", "f"], observed=False)["y"].sum().unstack()},
        goal=1,
    ),
    Benchmark(
        "cut, 1,000,000 rows",
        lambda: survey(1_000_000)[["x1"]],
        lambda d: nf.cut(d["x1"], 10).cat.codes,
        r="as.integer(cut(d$x1, 10)) - 1",
        peers={"pandas": lambda d: pd.cut(d["x1"], 10).cat.codes},
        goal=1,
    ),
    Benchmark(
        "pairwise cor, 5% missing, 1,000,000 rows",
        lambda: with_gaps(1_000_000),
        lambda d: nf.cor(d, use="pairwise.complete.obs"),
        r="cor(d, use = 'pairwise.complete.obs')",
        peers={"pandas": lambda d: d.corr()},
    ),
    Benchmark(
        "cor of 200 columns, 20,000 rows",
        lambda: wide(20_000),
        nf.cor,
        r="cor(d)",
        peers={"NumPy": lambda d: np.corrcoef(d.to_numpy().T)},
        goal=1,
    ),
    *(
        Benchmark(
            f"{name}, 1,000,000 rows",
            lambda: survey(1_000_000)[["x1"]],
            lambda d, name=name: getattr(nf, name)(d["x1"], 5).iloc[-1],
            r=f"{name}(d$x1, 5)[nrow(d), ]",
        )
        for name in ("poly", "ns", "bs")
    ),
    verb("tidy", 400, ["estimate", "std.error"], 1),
    verb("glance", 400, ["r.squared", "AIC"], 1),
    verb("augment", 400, [".fitted", ".cooksd"], 1),
    verb("augment", 200_000, [".fitted", ".cooksd"], 2),
]
