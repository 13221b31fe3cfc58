"""car's tools."""

import numpy as np

import npformula as nf
from tests.benchmarks.harness import PREDICTORS, Benchmark, survey

TERMS = f"{PREDICTORS} + x1:f"
# For each kind of model: how R fits it, and how it is fitted here.
MODELS = {
    "lm": (f"lm(y ~ {TERMS}, d)", lambda d: nf.lm(f"y ~ {TERMS}", d)),
    "logit": (f"glm(binary ~ {TERMS}, binomial, d)", lambda d: nf.glm(f"binary ~ {TERMS}", d, family=nf.binomial)),
    "Poisson": (f"glm(count ~ {TERMS}, poisson, d)", lambda d: nf.glm(f"count ~ {TERMS}", d, family=nf.poisson)),
    "multinom": (
        "multinom(grade ~ x1 + x2 + x3 + f, d, trace = FALSE)",
        lambda d: nf.multinom("grade ~ x1 + x2 + x3 + f", d),
    ),
    "polr": ("polr(grade ~ x1 + x2 + x3 + f, d, Hess = TRUE)", lambda d: nf.polr("grade ~ x1 + x2 + x3 + f", d)),
    "positive lm": (f"lm(exp(y / 4) ~ {TERMS}, d)", lambda d: nf.lm(f"exp(y / 4) ~ {TERMS}", d)),
}


def after_fit(title, model, rows, r, ours, **options):
    """Time a tool on a fit that is already made. It gets a shallow copy, so that no repeat finds a cached result."""
    r_fit, fit = MODELS[model]

    def on_copy(fitted):
        copy = object.__new__(type(fitted))
        vars(copy).update(vars(fitted))
        return ours(copy)

    setup = f"suppressMessages({{library(car); library(sandwich)}}); fit <- {r_fit}"
    name = f"car: {title}, {model}, {rows:,} rows"
    return Benchmark(name, lambda: survey(rows), on_copy, r=r, r_setup=setup, setup=fit, **options)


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
    after_fit("hccm", "lm", 100_000, "hccm(fit)", nf.hccm),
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
