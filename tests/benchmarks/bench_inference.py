"""Tests, intervals, influence and summaries.

What follows a fit. Each side starts from a fitted model, whose own cost is not counted."""

import numpy as np
import pandas as pd

import npformula as nf
from tests.benchmarks.fitted import SHAPES, Model, following, in_statsmodels
from tests.benchmarks.harness import PREDICTORS, Benchmark, survey

MODELS = SHAPES | {
    "lm": Model("lm", f"y ~ {PREDICTORS}"),
    "small lm": Model("lm", "y ~ x1"),
    "glm": Model("glm", f"binary ~ {PREDICTORS}", "binomial"),
    "narrow glm": Model("glm", "binary ~ x1 + x2 + f", "binomial"),
    "polr": Model("polr", "grade ~ x1 + x2 + f"),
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
    "score tests": ("drop1(fit, test = 'Rao')[-1, 4]", lambda fit: nf.drop1(fit, test="Rao").iloc[1:, 3]),
    "vif": ("car::vif(fit)", nf.vif),
}


def after_fit(tool, model, rows, **options):
    return following(f"{tool} of {model}", MODELS[model], rows, *TOOLS[tool], **options)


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
    after_fit("score tests", "glm", 20_000),
    after_fit("influence_measures", "lm", 1_000_000),
    after_fit(
        "cooks_distance",
        "lm",
        1_000_000,
        peers=in_statsmodels(MODELS["lm"], lambda fit: fit.get_influence().cooks_distance[0]),
    ),
    after_fit("anova", "narrow glm", 1_000_000),
    *(after_fit(tool, "lm of 200 columns", 20_000) for tool in ["dfbetas", "vif"]),
    after_fit("drop1", "lm of 200 columns", 600),
    *(after_fit(tool, "lm of 500 levels", 10_000) for tool in ["drop1", "rstudent", "vif"]),
    *(after_fit(tool, "rough logit", 20_000) for tool in ["drop1", "rstudent"]),
    after_fit("cooks_distance", "lm of three responses", 300_000),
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
