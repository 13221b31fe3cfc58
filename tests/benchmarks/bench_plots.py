"""Effects and plots."""

import io
import struct

import npformula as nf
from tests.benchmarks.harness import PREDICTORS, Benchmark, survey

TERMS = "x1 * f + ns(x2, 3) + poly(x3, 2) + x4 + x5 + g"
MODELS = {
    "lm": (f"lm(y ~ {TERMS}, d)", lambda d: nf.lm(f"y ~ {TERMS}", d), "fit", "se"),
    "glm": (
        f"glm(binary ~ {TERMS}, binomial, d)",
        lambda d: nf.glm(f"binary ~ {TERMS}", d, family="binomial"),
        "fit",
        "se",
    ),
    "multinom": (
        f"multinom(grade ~ {TERMS}, d, trace = FALSE, Hess = TRUE, maxit = 300)",
        lambda d: nf.multinom(f"grade ~ {TERMS}", d),
        "prob",
        "se.prob",
    ),
    "polr": (f"polr(grade ~ {TERMS}, d, Hess = TRUE)", lambda d: nf.polr(f"grade ~ {TERMS}", d), "prob", "se.prob"),
}


def effects(model, rows):
    r_fit, fit, *parts = MODELS[model]
    return Benchmark(
        f"all effects of {model}, {rows:,} rows",
        lambda: survey(rows),
        lambda fit: [getattr(one, part.replace(".", "_")) for one in nf.all_effects(fit).values() for part in parts],
        setup=fit,
        r_setup=f"suppressMessages(library(effects)); fit <- {r_fit}",
        r=f'lapply(allEffects(fit), function(e) e[c("{parts[0]}", "{parts[1]}")])',
        goal=3 if rows > 400 else 1,
        tolerance=1e-6 if "lm" in model else 5e-3,  # R's optimisers stop early
    )


def drawn(name, fit, draw):
    """The job is the fit and its plot, rendered; the peer is the fit alone. A plot of five fits' time gives 1/6."""

    def job(frame):
        import matplotlib.pyplot as plt

        model = fit(frame)
        draw(model).figure.savefig(io.BytesIO(), format="raw")
        plt.close("all")
        return model.coef()

    peers = {"the fit alone": lambda frame: fit(frame).coef()}
    return Benchmark(f"drawing {name}, 1,000,000 rows", lambda: survey(1_000_000), job, peers=peers, goal=1 / 6)


def saved(name, rows, draw, r, size, panels=1):
    """A plot saved as a PNG, whose size in pixels is the answer. The differential tests compare what is drawn."""

    def job(given):
        import matplotlib.pyplot as plt

        file = io.BytesIO()
        draw(*given).figure.savefig(file, format="png")
        plt.close("all")
        return struct.unpack(">2i", file.getvalue()[16:24])

    return Benchmark(
        f"a PNG of {name}, {rows:,} rows",
        lambda: survey(rows),
        job,
        setup=lambda d: (d, linear(d)),
        r_setup=f"fit <- lm(y ~ {PREDICTORS}, d)",
        r=f"png('p.png', {size[0]}, {size[1]}, res = 100); par(mfrow = c({panels}, {panels})); {r}; dev.off(); "
        "readBin('p.png', 'integer', 6, endian = 'big')[5:6]",
        goal=1,
    )


ONE_PANEL = (600, 420)
PICTURES = {
    "the four diagnostics": (lambda _, fit: nf.plot(fit), "plot(fit)", (740, 600), 2),
    "points": (lambda d, _: nf.plot("y ~ x1", d), "plot(y ~ x1, d)", ONE_PANEL),
    "a line": (lambda d, _: nf.plot(d["y"], type="l"), "plot(d$y, type = 'l')", ONE_PANEL),
    "box plots": (lambda d, _: nf.plot("y ~ g", d), "plot(y ~ g, d)", ONE_PANEL),
    "an added-variable plot": (lambda _, fit: nf.av_plots(fit, "x1"), "car::avPlot(fit, 'x1')", ONE_PANEL),
}
PICTURE_ROWS = {"the four diagnostics": (400, 20_000), "points": (400, 100_000), "box plots": (1_000_000,)}


def linear(frame):
    return nf.lm(f"y ~ {PREDICTORS}", frame)


def logistic(frame):
    return nf.glm(f"binary ~ {PREDICTORS}", frame, family="binomial")


BENCHMARKS = [
    *(effects(model, rows) for model in MODELS for rows in (400, 100_000)),
    *(saved(name, rows, *how) for name, how in PICTURES.items() for rows in PICTURE_ROWS.get(name, [20_000])),
    drawn("the four diagnostics of lm", linear, nf.plot),
    drawn("the four diagnostics of glm", logistic, nf.plot),
    drawn("three added-variable plots", linear, lambda fit: nf.av_plots(fit, "~ x1 + x2 + x3")),
    drawn("three component plots", linear, lambda fit: nf.cr_plots(fit, "~ x1 + x2 + f")),
    drawn("three residual plots", linear, lambda fit: nf.residual_plots(fit, "~ x1 + f")),
    drawn("qq_plot", linear, nf.qq_plot),
    drawn("influence_plot", linear, nf.influence_plot),
    drawn("an effect in four panels", linear, lambda fit: nf.Effect(["x1", "f"], fit).plot()),
]
