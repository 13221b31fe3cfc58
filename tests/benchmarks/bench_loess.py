"""loess, splines and additive models."""

import numpy as np
import pandas as pd

import npformula as nf
from tests.benchmarks.harness import Benchmark, survey

GRID = np.linspace(1, 5, 4000)
GAM = "suppressMessages(library(gam))"
TERMS = "s(x1, 5) + s(x2, 4) + s(x3, 3) + f"


def scikit_misc(columns):
    def job(d):
        from skmisc.loess import loess

        model = loess(d[columns].to_numpy(), d["curve"].to_numpy(), trace_hat="approximate", normalize=False)
        model.fit()
        return model.outputs.fitted_values

    return job


def fastloess(columns):
    def job(d):
        from fastloess import Loess

        model = Loess(0.75, iterations=0, degree="quadratic", dimensions=len(columns), boundary_policy="noboundary")
        return model.fit(d[columns].to_numpy().ravel(), d["curve"].to_numpy()).y

    return job


def against_peers(rows, columns):
    """R and scikit-misc approximate the trace, or they need quadratic time. Ours is timed so, and with the exact one."""
    formula = f"curve ~ {' + '.join(columns)}"

    def ours(d, trace_hat="exact"):
        fit = nf.loess(formula, d, normalize=False, trace_hat=trace_hat)
        return fit.fitted() if fit.s else None

    name, r = f"loess, {formula}, {rows:,} rows", f'fitted(loess({formula}, d, normalize = FALSE, trace.hat = "app"))'
    peers = {"scikit-misc": scikit_misc(columns)}
    return [
        Benchmark(name, lambda: survey(rows), lambda d: ours(d, "approximate"), r, peers),
        Benchmark(f"{name}, with our exact trace", lambda: survey(rows), ours, r, peers),
        # fastloess gives fitted values alone, so ours is asked for no more. Its tree, and so its values, are not R's.
        Benchmark(
            f"{name}, beside fastloess",
            lambda: survey(rows),
            lambda d: nf.loess(formula, d, normalize=False).fitted(),
            peers={"fastloess": fastloess(columns)},
            tolerance=9,
        ),
    ]


def untuned(rows):
    """Add weights, a column with 5% missing, text, and a factor of 500 levels."""
    frame, random = survey(rows), np.random.default_rng(2)
    frame["w"], frame["text"] = random.uniform(0.5, 2, rows), frame["f"].astype(str)
    frame["patchy"] = frame["x2"].where(random.random(rows) > 0.05)
    frame["site"] = pd.Categorical.from_codes(random.integers(500, size=rows), [f"s{i}" for i in range(500)])
    return frame


def after_fit(name, rows, fit, r_fit, ours, r, **options):
    """Time a verb on a fit that is already made. `ours` takes the fit and its data."""
    return Benchmark(
        f"{name} of {rows:,} rows",
        lambda: survey(rows),
        lambda made: ours(*made),
        r,
        setup=lambda d: (fit(d), d),
        r_setup=r_fit,
        **options,
    )


def printed(fit):
    str(fit)
    return fit


BENCHMARKS = [
    *(job for columns in (["x1"], ["x1", "x2"]) for rows in (10_000, 300_000) for job in against_peers(rows, columns)),
    *(
        Benchmark(
            f"loess and its summary, {formula}, {rows:,} rows",
            lambda rows=rows: survey(rows),
            lambda d, formula=formula: printed(nf.loess(formula, d).summary()).s,
            f"s <- summary(loess({formula}, d)); print(s); s$s",
            goal=goal,
        )
        for formula in ("curve ~ x1", "curve ~ x1 + x2")
        for rows, goal in ((400, 1), (10_000, 2))
    ),
    Benchmark(
        "loess standard errors at 4,000 points",
        lambda: survey(4000),
        lambda fit: fit.predict({"x1": GRID}, se=True).se_fit,
        "predict(fit, data.frame(x1 = seq(1, 5, length.out = 4000)), se = TRUE)$se.fit",
        goal=50,
        r_setup="fit <- loess(curve ~ x1, d)",
        setup=lambda d: nf.loess("curve ~ x1", d),
    ),
    Benchmark(
        "loess, robust and direct, 3,000 rows",
        lambda: survey(3000),
        lambda d: nf.loess("curve ~ x1", d, family="symmetric", surface="direct").s,
        'loess(curve ~ x1, d, family = "symmetric", surface = "direct")$s',
    ),
    *(
        Benchmark(
            f"lowess, {rows:,} rows",
            lambda rows=rows: survey(rows),
            lambda d: nf.lowess(d["x1"], d["curve"]).y,
            "lowess(d$x1, d$curve)$y",
            goal=goal,
        )
        for rows, goal in ((400, 1), (200_000, 2))
    ),
    *(
        Benchmark(
            f"smooth_spline by GCV, {rows:,} rows",
            lambda rows=rows: survey(rows),
            lambda d: printed(nf.smooth_spline("curve ~ x1", d)).y,
            "fit <- smooth.spline(d$x1, d$curve); print(fit); fit$y",
            goal=goal,
            tolerance=2e-3,
        )
        for rows, goal in ((400, 1), (200_000, 2))
    ),
    *(
        Benchmark(
            f"gam and its summary, {name}, {rows:,} rows",
            lambda rows=rows: survey(rows),
            lambda d, formula=formula, family=family: printed(nf.gam(formula, d, family=family).summary()).deviance,
            f"s <- summary(gam({formula}, {family}, d)); print(s); s$deviance",
            goal=goal,
            tolerance=1e-4,
            r_setup=GAM,
        )
        for name, formula, family, sizes in (
            ("three splines", f"curve ~ {TERMS}", "gaussian", ((400, 1), (50_000, 2))),
            ("logistic", f"binary ~ {TERMS}", "binomial", ((400, 1), (50_000, 2))),
            ("local terms", "curve ~ lo(x1) + lo(x2) + f", "gaussian", ((400, 1), (10_000, 2))),
        )
        for rows, goal in sizes
    ),
    Benchmark(
        "gam, weights, text and 5% missing, 100,000 rows",
        lambda: untuned(100_000),
        lambda d: nf.gam("curve ~ s(x1) + s(patchy) + text * x3", d, weights="w").deviance(),
        "deviance(gam(curve ~ s(x1) + s(patchy) + text * x3, data = d, weights = w, na.action = na.omit))",
        tolerance=1e-4,
        r_setup=GAM,
    ),
    Benchmark(
        "gam, a factor of 500 levels, 5,000 rows",
        lambda: untuned(5000),
        lambda d: nf.gam("curve ~ s(x1) + s(x2) + site", d).deviance(),
        "deviance(gam(curve ~ s(x1) + s(x2) + site, data = d))",
        tolerance=1e-4,
        r_setup=GAM,
    ),
    Benchmark(
        "loess, three predictors, weights and 5% missing, 100,000 rows",
        lambda: untuned(100_000),
        lambda d: nf.loess("curve ~ x1 + patchy + x3", d, weights="w", statistics="none").fitted(),
        'fitted(loess(curve ~ x1 + patchy + x3, d, weights = w, statistics = "none"))',
    ),
    Benchmark(
        "loess, a span of 0.05, 100,000 rows",
        lambda: survey(100_000),
        lambda d: nf.loess("curve ~ x1", d, span=0.05, statistics="none").fitted(),
        'fitted(loess(curve ~ x1, d, span = 0.05, statistics = "none"))',
    ),
    Benchmark(
        "smooth_spline by leave-one-out, weights, 100,000 rows",
        lambda: untuned(100_000),
        lambda d: nf.smooth_spline("curve ~ x1", d, weights="w", cv=True).y,
        "smooth.spline(d$x1, d$curve, d$w, cv = TRUE)$y",
        tolerance=2e-3,
    ),
    after_fit(
        "loess predictions at all",
        300_000,
        lambda d: nf.loess("curve ~ x1 + x2", d),
        'fit <- loess(curve ~ x1 + x2, d, statistics = "none")',
        lambda fit, d: fit.predict(d),
        "predict(fit, d)",
    ),
    after_fit(
        "smooth_spline predictions at all",
        300_000,
        lambda d: nf.smooth_spline("curve ~ x1", d, spar=0.9),
        "fit <- smooth.spline(d$x1, d$curve, spar = 0.9)",
        lambda fit, d: fit.predict(d["x1"].to_numpy()).y,
        "predict(fit, d$x1)$y",
        goal=1,
        tolerance=1e-4,
    ),
    after_fit(
        "gam predictions at all",
        50_000,
        lambda d: nf.gam(f"curve ~ {TERMS}", d),
        f"{GAM}; fit <- gam(curve ~ {TERMS}, data = d)",
        lambda fit, d: fit.predict(d),
        "predict(fit, d)",
        tolerance=1e-3,
    ),
    after_fit(
        "gam prediction at one",
        400,
        lambda d: nf.gam(f"curve ~ {TERMS}", d),
        f"{GAM}; fit <- gam(curve ~ {TERMS}, data = d)",
        lambda fit, d: fit.predict(d.iloc[:1]),
        "predict(fit, d[1, ])",
        goal=1,
        tolerance=1e-3,
    ),
]
