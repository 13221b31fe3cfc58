"""Tests, intervals, influence and summaries.

What follows a fit. Each side starts from a fitted model, whose own cost is not counted."""

import copy

import numpy as np
import pandas as pd

import npformula as nf
from tests.benchmarks.harness import PREDICTORS, Benchmark, survey

MODELS = {
    "lm": (f"lm(y ~ {PREDICTORS}, d)", lambda d: nf.lm(f"y ~ {PREDICTORS}", d)),
    "small lm": ("lm(y ~ x1, d)", lambda d: nf.lm("y ~ x1", d)),
    "glm": (
        f"glm(binary ~ {PREDICTORS}, binomial, d)",
        lambda d: nf.glm(f"binary ~ {PREDICTORS}", d, family="binomial"),
    ),
    "narrow glm": (
        "glm(binary ~ x1 + x2 + f, binomial, d)",
        lambda d: nf.glm("binary ~ x1 + x2 + f", d, family="binomial"),
    ),
    "polr": ("polr(grade ~ x1 + x2 + f, d, Hess = TRUE)", lambda d: nf.polr("grade ~ x1 + x2 + f", d)),
}
# For each tool: R's code, and ours.
TOOLS = {
    "anova": ("anova(fit)[[2]][-1]", lambda fit: nf.anova(fit).iloc[1:, 1]),
    "drop1": ("drop1(fit)$AIC", lambda fit: nf.drop1(fit)["AIC"]),
    "add1": (f"add1(fit, ~ . + {PREDICTORS})$AIC", lambda fit: nf.add1(fit, f"~ . + {PREDICTORS}")["AIC"]),
    "step": ("step(fit, trace = 0)$anova$AIC", lambda fit: nf.step(fit, trace=0).anova["AIC"]),
    "forward step": (
        f"step(fit, ~ {PREDICTORS}, trace = 0)$anova$AIC",
        lambda fit: nf.step(fit, f"~ {PREDICTORS}", trace=0).anova["AIC"],
    ),
    "confint": ("suppressMessages(confint(fit))", nf.confint),
    "cooks_distance": ("unname(cooks.distance(fit))", nf.cooks_distance),
    "rstudent": ("unname(rstudent(fit))", nf.rstudent),
    "dfbetas": ("dfbetas(fit)", nf.dfbetas),
    "influence_measures": ("influence.measures(fit)$infmat", lambda fit: nf.influence_measures(fit).infmat),
    "vif": ("car::vif(fit)", nf.vif),
}


def after_fit(tool, model, rows, goal=2.0, tolerance=1e-6):
    (r_fit, fit), (r_job, job) = MODELS[model], TOOLS[tool]
    return Benchmark(
        f"{tool} of {model}, {rows:,} rows",
        lambda: survey(rows),
        lambda fitted: job(copy.copy(fitted)),  # the copy takes whatever the tool would cache on the fit
        r=r_job,
        r_setup=f"fit <- {r_fit}",
        setup=fit,
        goal=goal,
        tolerance=tolerance,
    )


def numbers(d):
    return d[[f"x{i}" for i in range(1, 9)]]


BENCHMARKS = [
    *(
        after_fit(tool, "lm", 400, goal=1)
        for tool in ["anova", "drop1", "step", "confint", "influence_measures", "vif"]
    ),
    *(after_fit(tool, "glm", 400, goal=1) for tool in ["anova", "drop1", "step", "confint"]),
    after_fit("forward step", "small lm", 400, goal=1),
    *(after_fit(tool, "lm", 500_000) for tool in ["anova", "drop1", "cooks_distance", "rstudent", "dfbetas"]),
    *(after_fit(tool, "lm", 50_000) for tool in ["step", "influence_measures"]),
    *(after_fit(tool, "small lm", 200_000) for tool in ["add1", "forward step"]),
    *(after_fit(tool, "glm", 100_000) for tool in ["anova", "drop1", "cooks_distance"]),
    after_fit("step", "glm", 20_000),
    after_fit("add1", "narrow glm", 100_000),
    after_fit("confint", "narrow glm", 100_000, goal=3),
    *(after_fit(tool, "polr", 10_000, tolerance=1e-3) for tool in ["drop1", "confint"]),
    Benchmark(
        "summary of a frame, 1,000,000 rows",
        lambda: survey(1_000_000),
        lambda d: nf.summary(d).shape[1],
        r="ncol(summary(d))",
        peers={"pandas": lambda d: d.describe(include="all").shape[1]},
    ),
    Benchmark(
        "table of two factors, 5,000,000 rows",
        lambda: survey(1_000_000)[["f", "g"]].iloc[np.arange(5_000_000) % 1_000_000].reset_index(drop=True),
        lambda d: nf.table(d["f"], d["g"]),
        r="table(d$f, d$g)",
        peers={"pandas": lambda d: d.groupby(["f", "g"], observed=False).size().unstack()},
    ),
    Benchmark(
        "table of text by integers, 1,000,000 rows",
        lambda: survey(1_000_000)[["g", "count"]].astype({"g": str, "count": int}),
        lambda d: nf.table(d["g"], d["count"]),
        r="table(d$g, d$count)",
        r_setup="d$count <- as.integer(d$count)",
        peers={"pandas": lambda d: pd.crosstab(d["g"], d["count"])},
    ),
    Benchmark(
        "cor of 8 columns, 1,000,000 rows",
        lambda: numbers(survey(1_000_000)),
        nf.cor,
        r="cor(d)",
        peers={"pandas": lambda d: d.corr(), "NumPy": lambda d: np.corrcoef(d.to_numpy().T)},
    ),
    Benchmark(
        "cor by Spearman's ranks, 200,000 rows",
        lambda: numbers(survey(200_000)),
        lambda d: nf.cor(d, method="spearman"),
        r="cor(d, method = 'spearman')",
        peers={"pandas": lambda d: d.corr("spearman")},
    ),
    Benchmark(
        "cor by Kendall's tau, 500,000 rows",
        lambda: survey(500_000)[["x1", "y"]],
        lambda d: nf.cor(d, method="kendall"),
        peers={"pandas": lambda d: d.corr("kendall")},
    ),
    Benchmark(
        "scale of 8 columns, 1,000,000 rows",
        lambda: numbers(survey(1_000_000)),
        nf.scale,
        r="scale(d)",
        peers={"pandas": lambda d: (d - d.mean()) / d.std()},
    ),
    Benchmark(
        "quantile, 5,000,000 numbers",
        lambda: pd.DataFrame({"x": np.random.default_rng(1).normal(size=5_000_000)}),
        lambda d: nf.quantile(d["x"]),
        r="quantile(d$x)",
        peers={"NumPy": lambda d: np.quantile(d["x"], [0, 0.25, 0.5, 0.75, 1])},
    ),
]
