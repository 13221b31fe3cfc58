"""Effects, and the numbers that each plot draws: R's come from its display list, ours from matplotlib's artists."""

from tests.differential.tools import pick, random_frame, random_terms

R_READER = """dev.control("enable")
items <- function(name) Filter(function(a) identical(a[[1]]$name, name), lapply(recordPlot()[[1]], `[[`, 2))
xy <- function(type, k = 1) Filter(function(a) a[[3]] == type, items("C_plotXY"))[[k]][[2]][c("x", "y")]
straight <- function() unlist(Filter(function(a) !is.null(a[[3]]), items("C_abline"))[[1]][2:3])
named <- function() as.numeric(sort(unique(grep("^[0-9]+$", unlist(lapply(items("C_text"), `[[`, 3)), value = TRUE))))
quiet <- function(e) invisible(capture.output(e))"""
PYTHON_READER = """import matplotlib.pyplot as plt; plt.close("all")
from tests.graphics.reading import band, curve, dots, named, straight"""

TIGHT_MULTINOM = "reltol = 1e-16, maxit = 5000, trace = FALSE"


def unnested_terms(random):
    """R holds a factor at its first level inside a nested term, so it is wrong for ``g / a``."""
    return random_terms(random).replace("/", "*")


def linear_model(random, terms, *, weights=True, families=True, offsets=True, plain=True):
    family, response = pick(
        random,
        *[(None, "y")] * 3 * plain,
        *[("binomial", "binary"), ("poisson", "count"), ("quasipoisson", "count")] * families,
    )
    r, py = pick(random, ("", ""), ("", ""), *[(", weights = w", ", weights='w'")] * weights)
    if offsets and family == "poisson" and random.random() < 0.5:
        r, py = r + ", offset = log(w)", py + ", offset='log(w)'"
    if family is None:
        return f"fit <- lm({response} ~ {terms}, d{r})", f"fit = lm('{response} ~ {terms}', d{py})"
    return (
        f"fit <- glm({response} ~ {terms}, {family}, d{r})",
        f"fit = glm('{response} ~ {terms}', d, family='{family}'{py})",
    )


def effect_options(random):
    return pick(
        random,
        ("", ""),
        (", xlevels = 3", ", xlevels=3"),
        (", se = list(level = 0.8)", ", se={'level': 0.8}"),
        (", se = list(type = 'scheffe')", ", se={'type': 'scheffe'}"),
        (", fixed.predictors = list(given.values = 'equal')", ", fixed_predictors={'given_values': 'equal'}"),
        (", typical = median", ", typical=np.median"),
    )


def linear_effects(random):
    terms = pick(random, unnested_terms(random), "a * f + poly(u, 2) * g", "f * g * a", "bs(u, 4) * g + a + b")
    frame = random_frame(random, rows=pick(random, 150, 400)).then(*linear_model(random, terms))
    r, py = effect_options(random)
    return frame.then(
        *pick(
            random,
            (f"allEffects(fit{r})", f"all_effects(fit{py})"),
            (f"summary(allEffects(fit{r}))", f"all_effects(fit{py}).summary()"),
            (f"predictorEffects(fit, focal.levels = 4{r})", f"predictor_effects(fit, focal_levels=4{py})"),
            (f"as.data.frame(allEffects(fit{r}))", f"as_data_frame(all_effects(fit{py}))"),
            (f"summary(allEffects(fit{r})[[1]], type = 'link')", f"summary(all_effects(fit{py})[0], type='link')"),
        )
    )


def categorical_effects(random):
    terms, (r, py) = unnested_terms(random), effect_options(random)
    model = pick(
        random,
        (f"fit <- multinom(grade ~ {terms}, d, {TIGHT_MULTINOM})", f"fit = multinom('grade ~ {terms}', d)"),
        (
            f"fit <- polr(grade ~ {terms}, d); fit <- update(fit, Hess = TRUE, control = list(reltol = 1e-16, "
            "maxit = 5000, ndeps = rep(1e-6, fit$edf)))",
            f"fit = polr('grade ~ {terms}', d)",
        ),
    )
    return (
        random_frame(random, rows=400, scales=(1,))
        .then(*model)
        .then(
            *pick(
                random,
                (f"allEffects(fit{r})", f"all_effects(fit{py})"),
                (f"invisible(summary(allEffects(fit{r})[[1]]))", f"all_effects(fit{py})[0].summary()"),
                (
                    f"values(as.data.frame(allEffects(fit{r})[[1]])[-1:-2])",
                    f"values(as_data_frame(all_effects(fit{py})[0]).iloc[:, 2:])",
                ),
            ),
            "numbers",
            1e-4,
        )
    )


def drawn_numbers(random):
    which, kind = int(random.integers(1, 7)), pick(random, "pearson", "rstudent", "response")
    span = pick(random, 0.5, 0.75, 1)
    dots, curve = ('xy("p")', "dots(ax)"), ('xy("l")', "curve(ax)")
    names, line = ("sort(named())", "named(ax)"), ("straight()", "straight(ax)")
    panel = {2: [('lapply(xy("p"), sort)', "dots(ax)"), line, names], 4: [names], 6: [dots, curve]}
    panel |= {5: [dots, curve, names]}
    only_plain = {"weights": False, "families": False}
    r, py, parts, limits = pick(
        random,
        *[(f"plot(fit, {which})", f"plot(fit, {which})", panel.get(which, [dots, curve, names]), {})] * 3,
        # In the added-variable plot of a glm, R drops the offset and counts the weights twice.
        ('avPlot(fit, "a")', "av_plots(fit, 'a')", [dots, line, names], {"families": False}),
        ('avPlot(fit, "a")', "av_plots(fit, 'a')", [dots, line, names], {"offsets": False, "weights": False}),
        (
            'avPlot(fit, "a", type = "Weisberg")',
            "av_plots(fit, 'a', type='Weisberg')",
            [dots, line],
            {"offsets": False, "plain": False},
        ),
        (
            f'crPlot(fit, "a", smooth = list(span = {span}), id = TRUE)',
            f"cr_plots(fit, 'a', smooth={{'span': {span}}}, id=True)",
            [dots, (curve[0], "curve(ax, 1)"), names],
            {},
        ),
        ('crPlot(fit, "a", order = 2)', "cr_plots(fit, 'a', order=2)", [dots], {}),
        (
            f'residualPlot(fit, "a", type = "{kind}", id = TRUE)',
            f"residual_plots(fit, 'a', fitted=False, type='{kind}', id=True)",
            [dots, curve, names],
            {},
        ),
        ("influencePlot(fit)", "influence_plot(fit)", [names], {}),
        (
            "qqPlot(fit, reps = 30)",
            "qq_plot(fit, reps=30)",
            [dots, ('sort(items("C_polygon")[[1]][[3]])', "np.sort(band(ax), None)"), names],
            only_plain,
        ),
        (
            'qqPlot(d$positive, "chisq", df = 3, envelope = 0.9)',
            "qq_plot(d['positive'], distribution='chisq', df=3, envelope=0.9)",
            [dots, line, ('sort(items("C_polygon")[[1]][[3]])', "np.sort(band(ax), None)"), names],
            {},
        ),
        (
            "mmp(fit)",
            "marginal_model_plots(fit, '~ 1')",
            [dots, curve, ('xy("l", 2)', "curve(ax, 1)")],
            {"families": False},
        ),
        (
            f'scatterplot(y ~ a, d, boxplots = "", id = list(n = 3), smooth = list(span = {span}, style = "lines"))',
            f"scatterplot('y ~ a', d, boxplots='', id={{'n': 3}}, smooth={{'span': {span}, 'style': 'lines'}})",
            [
                dots,
                names,
                *((f'na.omit(xy("l", {k})$y)', f"curve(ax, {at})[:, 1]") for k, at in ((1, 1), (2, 3), (3, 2))),
            ],
            {},
        ),
    )
    terms = "a + " + pick(random, "b", "b + f", "log(u) + g", "poly(u, 2) + f + b")
    return (
        random_frame(random)
        .then(*linear_model(random, terms, **limits))
        .then(R_READER, PYTHON_READER)
        .then(
            f"quiet({r}); values({', '.join(part for part, _ in parts)})",
            f"ax = {py}; values({', '.join(part for _, part in parts)})",
            "values",
            1e-5,
        )
    )


def printed_tables(random):
    """R's curvature tests mishandle weights, and refuse an offset."""
    terms = "a + " + pick(random, "b * g", "b + f", "log(u) + g", "poly(u, 2) + f + b", "ns(u, 3)")
    r, py, limits = pick(
        random,
        ("residualPlots(fit)", "residual_plots(fit)", {"weights": False, "offsets": False}),
        ("influencePlot(fit, id = list(n = 3))", "influence_plot(fit, id={'n': 3})", {}),
        ("termplot(fit, terms = 1, se = TRUE, plot = FALSE)", "termplot(fit, terms=0, se=True, plot=False)", {}),
    )
    model = linear_model(random, terms, **limits)
    if "residual" in r:
        model = tuple(part.replace("quasi", "") for part in model)  # R leaves the dispersion out of its test
    return random_frame(random, rows=pick(random, 40, 75)).then(*model).then(r, py)


def generate(random):
    return pick(random, *[linear_effects] * 2, categorical_effects, *[drawn_numbers] * 4, printed_tables)(random)
