from tests.differential.tools import pick, random_frame, random_terms

NEW = ("d[c(2, 5, 9), ]", "d.iloc[[1, 4, 8]]")
NONE = ("", "")


def options(random, *choices):
    """Join one pick from each list of (R, Python) arguments."""
    picked = [pick(random, *choice) for choice in choices]
    return tuple("".join(f", {pair[side]}" for pair in picked if pair[side]) for side in (0, 1))


def frame_options(random, terms):
    contrast = pick(random, "sum", "helmert", "SAS", "poly")
    coded = (f'contrasts = list(f = "contr.{contrast}")', f'contrasts={{"f": "contr.{contrast}"}}')
    return (
        [NONE, NONE, ("weights = w", 'weights="w"')],
        [NONE, NONE, NONE, ("subset = u > 1.5", 'subset="u > 1.5"')],
        [NONE, NONE, coded] if "f" in terms.split() else [NONE],
    )


def method(name, *arguments):
    r, py = ([pair[side] for pair in arguments if pair[side]] for side in (0, 1))
    return f"{name}({', '.join(['fit', *r])})", f"fit.{name}({', '.join(py)})"


def given(name, value):
    r = f'"{value}"' if isinstance(value, str) else str(value).upper()
    return f"{name.replace('_', '.')} = {r}", f"{name}={value!r}"


def linear_terms(random):
    return random_terms(random) + pick(random, *[""] * 6, " - 1", " + offset(u / 9)", " + u + I(u / 3 - 1)")


def linear(random):
    terms = linear_terms(random)
    extras = [
        NONE,
        NONE,
        NONE,
        ("na.action = na.exclude", 'na_action="exclude"'),
        ("weights = w - 1", 'weights="w - 1"'),
    ]
    r, py = options(random, *frame_options(random, terms)[1:], [*extras, ("weights = 1 / u", 'weights="1 / u"')])
    interval, level = (
        given("interval", pick(random, "confidence", "prediction")),
        given("level", pick(random, 0.9, 0.99)),
    )
    shown = pick(
        random,
        ("fit", "fit"),
        method("summary"),
        method("summary", given("correlation", True), given("symbolic_cor", pick(random, True, False))),
        method("predict", NEW, interval, level, given("se_fit", pick(random, True, False))),
        method("predict", NEW, interval, given("se_fit", True), given("scale", 2), given("df", 7)),
        method("predict", NEW, given("interval", "prediction"), ("weights = ~u", "weights='~u'")),
        method("predict", NEW, given("type", "terms"), pick(random, NONE, given("se_fit", True), interval)),
        method("residuals", given("type", pick(random, "working", "pearson", "deviance"))),
        ("logLik(fit); BIC(fit); sigma(fit)", "fit.log_lik(); r_print(fit.BIC()); r_print(fit.sigma())"),
    )
    response = "y"
    if random.random() < 0.15:
        response = pick(random, "cbind(y, positive)", "cbind(y, log(positive), count)")
        shown = pick(random, ("fit", "fit"), method("summary"), method("predict", NEW), method("coef"))
    return f"fit <- lm({response} ~ {terms}, d{r}); {shown[0]}", f'fit = lm("{response} ~ {terms}", d{py})\n{shown[1]}'


def generalised(random):
    response, family, link = pick(
        random,
        ("binary", "binomial", pick(random, "logit", "probit", "cloglog", "cauchit")),
        (pick(random, "g", "grade", "I(y > 0)", "cbind(count, w)"), pick(random, "binomial", "quasibinomial"), "logit"),
        ("count", pick(random, "poisson", "quasipoisson"), pick(random, "log", "log", "sqrt")),
        ("positive", pick(random, "Gamma", "inverse.gaussian", "gaussian"), pick(random, "log", "identity", "inverse")),
        ("count", "glm.nb", pick(random, "log", "log", "sqrt")),
    )
    terms = linear_terms(random) if link in ("log", "logit", "probit") else random_terms(random)
    response = "binary" if response == "g" and "g" in terms.split() else response
    control = [NONE] * 4 + [("control = glm.control(epsilon = 1e-10, maxit = 50)", "control=glm_control(1e-10, 50)")]
    r, py = options(random, *frame_options(random, terms), control)
    shown = pick(
        random,
        ("fit", "fit"),
        method("summary"),
        method("summary"),
        method("summary", given("correlation", True), given("dispersion", 1.5)),
        method("predict", NEW, given("type", pick(random, "link", "response", "terms")), given("se_fit", True)),
        method("residuals", given("type", pick(random, "working", "pearson", "deviance", "response"))),
        ("logLik(fit); sigma(fit)", "fit.log_lik(); r_print(fit.sigma())"),
    )
    if family == "glm.nb":
        formula = f"I(count^2 - 1 + (count == 0)) ~ {terms}"
        r, py = f"glm.nb({formula}, d, link = {link}{r})", f'glm_nb("{formula}", d, link="{link}"{py})'
        return f"fit <- {r}; {shown[0]}", f"fit = {py}\n{shown[1]}", "numbers", 1e-4
    r = f'glm({response} ~ {terms}, {family}(link = "{link}"), d{r})'
    py = f'glm("{response} ~ {terms}", d, family={family.replace(".", "_")}(link="{link}"){py})'
    return f"fit <- {r}; {shown[0]}", f"fit = {py}\n{shown[1]}"


def multinomial(random):
    terms, response = (
        random_terms(random),
        pick(random, "grade", "grade", "factor(w)", "binary", "cbind(count, w, binary)"),
    )
    if random.random() < 0.5:
        r, py = options(random, *frame_options(random, terms))
        r, py = (
            f"multinom({response} ~ {terms}, d{r})",
            f'multinom("{response} ~ {terms}", d, method="BFGS", trace=True{py})',
        )
        return f"fit <- {r}; fit", f"fit = {py}\nfit"
    r, py = options(random, *frame_options(random, terms)[:2])  # R's standard errors ignore contrasts=
    shown = pick(
        random,
        method("summary", ("Wald.ratios = TRUE", "Wald_ratios=True"), given("correlation", pick(random, True, False))),
        method("predict", NEW, given("type", "probs")),
        method("vcov"),
    )
    r, py = (
        f"multinom({response} ~ {terms}, d{r}, reltol = 1e-16, maxit = 5000, trace = FALSE)",
        f'multinom("{response} ~ {terms}", d{py})',
    )
    return f"fit <- {r}; {shown[0]}", f"fit = {py}\n{shown[1]}", "numbers", 1e-3


def ordinal(random):
    terms, response = random_terms(random), pick(random, "grade", "grade", "factor(w)", "cut(y, 5)")
    terms += pick(random, "", "", "", " + offset(u / 9)")
    link = given("method", pick(random, "logistic", "probit", "loglog", "cloglog"))
    r, py = options(random, *frame_options(random, terms)[:2], [link])  # R's polr fails on contrasts=
    if random.random() < 0.5:
        return f"polr({response} ~ {terms}, d{r})", f'polr("{response} ~ {terms}", d, optimizer="BFGS"{py})'
    r += ", Hess = TRUE, control = list(reltol = 1e-16, maxit = 5000, ndeps = rep(1e-6, k))"
    size = f"k <- ncol(model.matrix(~ {terms}, d)) + nlevels(with(d, {response})) - 2"
    shown = pick(random, method("summary"), method("summary", given("correlation", True)), method("fitted"))
    r, py = f"{size}; fit <- polr({response} ~ {terms}, d{r})", f'fit = polr("{response} ~ {terms}", d{py})'
    return f"{r}; {shown[0]}", f"{py}\n{shown[1]}", "numbers", 1e-3


def generate(random):
    model = pick(random, linear, linear, generalised, generalised, generalised, multinomial, ordinal)
    if model in (multinomial, ordinal):
        # R's own answers depend on the predictors' scale, and few rows would often be separated.
        return random_frame(random, rows=pick(random, 150, 400), scales=(1,)).then(*model(random))
    return random_frame(random).then(*model(random))
