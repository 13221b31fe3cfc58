"""car's tools."""

import numpy as np

import npformula as nf
from tests.benchmarks.fitted import SHAPES, Model, following, in_statsmodels
from tests.benchmarks.harness import PREDICTORS, Benchmark, survey

TERMS = f"{PREDICTORS} + x1:f"
MODELS = SHAPES | {
    "lm": Model("lm", f"y ~ {TERMS}"),
    "logit": Model("glm", f"binary ~ {TERMS}", "binomial"),
    "Poisson": Model("glm", f"count ~ {TERMS}", "poisson"),
    "multinom": Model("multinom", "grade ~ x1 + x2 + x3 + f"),
    "polr": Model("polr", "grade ~ x1 + x2 + x3 + f"),
    "positive lm": Model("lm", f"exp(y / 4) ~ {TERMS}"),
}


def after_fit(title, model, rows, r, ours, **options):
    return following(f"car: {title}, {model}", MODELS[model], rows, r, ours, ["car", "sandwich"], **options)


def sandwich_of(model, rows):
    peers = in_statsmodels(MODELS[model], lambda fit: fit.cov_HC3)
    return after_fit("hccm", model, rows, "hccm(fit)", nf.hccm, peers=peers)


def effect_of(model, rows):
    r = "effects::Effect(c('x1', 'f'), fit)$se"
    return after_fit("Effect", model, rows, r, lambda fit: nf.Effect(["x1", "f"], fit).se)


def anova_of(model, rows, goal):
    return after_fit(
        "Anova", model, rows, "Anova(fit)[[1]]", lambda fit: nf.Anova(fit).iloc[:, 0], goal=goal, tolerance=1e-4
    )


def printed(title, model, r, ours):
    job = f"length(capture.output({r})) > 0"
    return after_fit(f"printed {title}", model, 400, job, lambda fit: bool(str(ours(fit))), goal=1)


def serial_correlation(fit):
    nf.set_seed(1)
    return nf.durbin_watson_test(fit, max_lag=2).p


def tidwell_data():
    d = survey(100_000).assign(u=lambda d: np.exp(d["x1"] / 2), v=lambda d: np.exp(d["x2"] / 4))
    return d.assign(y=d["y"] + np.sqrt(d["u"]) + d["v"] ** 1.5)


KINDS = ["lm", "logit", "Poisson", "multinom", "polr"]
BENCHMARKS = [
    *(anova_of(model, 100_000, 3) for model in KINDS),
    *(anova_of(model, 400, 1) for model in KINDS),
    *(printed("S", model, "S(fit)", nf.S) for model in ("lm", "logit", "multinom", "polr")),
    anova_of("lm of 200 columns", 20_000, 2),
    anova_of("lm of 500 levels", 10_000, 2),
    after_fit("Anova", "lm of three responses", 300_000, "Anova(fit)$SSPE", lambda fit: nf.Anova(fit).tests["f"].SSPE),
    after_fit("hccm", "lm", 400, "hccm(fit)", nf.hccm, goal=1),
    sandwich_of("lm", 500_000),
    sandwich_of("lm of 200 columns", 20_000),
    sandwich_of("lm of 500 levels", 10_000),
    after_fit(
        "linear_hypothesis",
        "lm",
        400,
        "linearHypothesis(fit, 'x1 = x3')$F[2]",
        lambda fit: nf.linear_hypothesis(fit, "x1 = x3")["F"].iloc[1],
        goal=1,
    ),
    after_fit(
        "delta_method",
        "lm",
        400,
        "deltaMethod(fit, 'x1 / x2')$SE",
        lambda fit: nf.delta_method(fit, "x1 / x2")["SE"],
        goal=1,
    ),
    effect_of("lm of 500 levels", 10_000),
    effect_of("rough lm", 200_000),
    after_fit("vcov_hc", "logit", 100_000, "vcovHC(fit)", nf.vcov_hc),
    after_fit("Confint", "logit", 10_000, "Confint(fit)", nf.Confint, goal=3, tolerance=1e-4),
    after_fit("outlier_test", "lm", 1_000_000, "outlierTest(fit)$rstudent", lambda fit: nf.outlier_test(fit).rstudent),
    after_fit("ncv_test", "lm", 1_000_000, "ncvTest(fit)$ChiSquare", lambda fit: nf.ncv_test(fit).chi_square),
    after_fit("durbin_watson_test", "lm", 5000, "set.seed(1); dwt(fit, max.lag = 2)$p", serial_correlation),
    after_fit(
        "po_test", "polr", 5000, "poTest(fit)$chisq", lambda fit: nf.po_test(fit)["Chisquare"].iloc[0], tolerance=1e-3
    ),
    after_fit(
        "boxcox", "positive lm", 100_000, "boxcox(fit, plotit = FALSE)$y", lambda fit: nf.boxcox(fit, plotit=False).y
    ),
    after_fit(
        "power_transform",
        "positive lm",
        100_000,
        "1 + powerTransform(fit)$lambda",
        lambda fit: 1 + nf.power_transform(fit).lambda_,
        tolerance=1e-4,
    ),
    after_fit(
        "power_transform with negatives",
        "lm",
        10_000,
        'powerTransform(fit, family = "bcnPower")$llik',
        lambda fit: nf.power_transform(fit, family="bcnPower").llik,
        tolerance=1e-2,
    ),
    Benchmark(
        "car: box_tidwell, 100,000 rows",
        tidwell_data,
        lambda d: nf.box_tidwell("y ~ u + v", d, other_x="~ x3 + f + g").result,
        r="car::boxTidwell(y ~ u + v, ~ x3 + f + g, d)$result",
    ),
]
