from tests.differential.tools import pick, random_frame, random_terms

TIGHT = "reltol = 1e-16, maxit = 5000"
FAMILIES = [
    ("binary", "binomial", "binomial"),
    ("binary", "binomial(link = 'probit')", "binomial(link = 'probit')"),
    ("binary", "quasibinomial", "quasibinomial"),
    ("cbind(count, 3 + w)", "binomial", "binomial"),
    ("count", "poisson", "poisson"),
    ("count", "quasipoisson", "quasipoisson"),
    ("count", "negative.binomial(3)", "negative_binomial(3)"),
    ("positive", "Gamma(link = 'log')", "Gamma(link = 'log')"),
    ("positive", "inverse.gaussian(link = 'log')", "inverse_gaussian(link = 'log')"),
    ("positive", "gaussian(link = 'log')", "gaussian(link = 'log')"),
    ("y", "gaussian", "gaussian"),
]
MEASURES = ["hatvalues", "rstandard", "rstudent", "cooks.distance", "dffits", "covratio", "dfbeta", "dfbetas"]


def random_fit(random, kind, terms):
    """Return the call in R and in Python."""
    r, py = pick(
        random, ("", ""), ("", ""), (", weights = w", ", weights='w'"), (", subset = u > 2", ", subset='u > 2'")
    )
    if kind in ("lm", "glm", "glm.nb"):
        terms += pick(random, "", "", "", " + offset(log(w) / 5)")
    if kind == "lm":
        response = "y"
    elif kind == "glm":
        response, r_family, py_family = pick(random, *FAMILIES)
        r, py = f", family = {r_family}{r}", f", family={py_family}{py}"
    else:
        response = {"glm.nb": "I(count * w)", "mlm": "cbind(y, positive, count)"}.get(kind, "grade")
        r += {"multinom": f", {TIGHT}, trace = FALSE", "polr": f", Hess = TRUE, control = list({TIGHT})"}.get(kind, "")
    if kind == "glm.nb":  # at the default tolerance the two stop at different points, some six digits from the maximum
        r, py = f"{r}, control = glm.control(1e-14, 200)", f"{py}, epsilon=1e-14, maxit=200"
    name = kind.replace("mlm", "lm")
    formula = f"{response} ~ {terms}"
    return f"fit <- {name}({formula}, data = d{r})", f"fit = {name.replace('.', '_')}('{formula}', d{py})"


def random_tool(random, kind):
    """Return R code, Python code, and how to compare their output."""
    is_linear = kind in ("lm", "glm", "glm.nb")
    mode = ("", "") if is_linear or kind == "mlm" else ("numbers", 1e-3)
    tools = {"multinom": ["nested", "confint", "step"], "polr": ["nested", "confint", "step", "drop1", "add1", "vif"]}
    tools |= {"mlm": ["anova", "nested"]}
    every = ["anova", "nested", "drop1", "add1", "step", "step", "confint", "influence", "measures", "vif", "aic"]
    tool = pick(random, *tools.get(kind, every))
    if (
        tool == "measures" and kind == "glm.nb"
    ):  # that table shows the call, and so the tolerance and ten digits of theta
        tool = "influence"
    if tool in ("anova", "nested"):
        tests = {"lm": ["F", "Chisq", "Cp"], "glm": ["F", "Chisq", "Cp", "Rao", "LRT"]}
        tests |= {"mlm": ["Wilks", "Roy", "Hotelling-Lawley"]}
        test = pick(random, "", *(f", test = '{name}'" for name in tests.get(kind, [])))
        if tool == "anova":
            test = "" if kind == "lm" else test
            return f"anova(fit{test})", f"anova(fit{test})", *mode
        change = pick(random, ". ~ . + g + I(b^2)", ". ~ . + cut(u, 3)", ". ~ 1")
        order = pick(random, "fit, {}", "{}, fit") + test
        return (
            f"anova({order.format(f'update(fit, {change})')})",
            f"anova({order.format(f'update(fit, {change!r})')})",
            *mode,
        )
    tests = {"lm": ["F", "Chisq"], "glm": ["F", "Chisq", "Rao"]}.get(kind, ["Chisq"])
    options = pick(random, "", *(f", test = '{name}'" for name in tests)) + pick(random, "", "", ", k = 3.5")
    options += pick(random, "", "", "", ", scale = 1.2") if kind == "lm" else ""
    scope = pick(random, "~ . + g + b + I(u > 3)", "~ (. + g)^2", "~ . + f * g + cut(u, 3)")
    if tool == "drop1":
        return f"drop1(fit{options})", f"drop1(fit{options})", *mode
    if tool == "add1":
        return f"add1(fit, {scope}{options})", f"add1(fit, '{scope}'{options})", *mode
    if tool == "step":
        options = pick(random, "", ", direction = 'forward'", ", direction = 'both'") + options
        r, py = pick(random, ("", ""), (f", {scope}", f", '{scope}'"))
        if kind == "multinom":
            quiet = f"invisible(capture.output(s <- step(fit{r}, trace = 0)))"
            return f"{quiet}; values(s$anova$AIC)", f"values(step(fit{py}, trace=0).anova['AIC'])", "values", 1e-6
        return f"s <- step(fit{r}{options}); s$anova", f"s = step(fit{py}{options}); s.anova", *mode
    if tool == "confint":
        options = pick(random, "", ", level = 0.9", ", level = 0.999") + (
            pick(random, "", "", ", test = 'Rao'") if kind == "glm" else ""
        )
        return f"suppressMessages(confint(fit{options}))", f"confint(fit{options})", *mode
    if tool == "influence":
        name = pick(random, *MEASURES)
        return f"head({name}(fit), 8)", f"{name.replace('.', '_')}(fit).head(8)", *mode
    if tool == "measures":
        r, py = pick(
            random, ("influence.measures(fit)", "{}"), ("s <- summary(influence.measures(fit))", "summary({})")
        )
        return r, py.format("influence_measures(fit)"), *mode
    if tool == "vif":
        return "suppressMessages(car::vif(fit))", "vif(fit)", *mode
    return "extractAIC(fit, k = 3); confint.default(fit)", "extract_aic(fit, k=3); confint_default(fit)", *mode


def generate(random):
    kind = pick(random, "lm", "lm", "lm", "glm", "glm", "glm", "glm", "glm.nb", "multinom", "polr", "mlm")
    terms = random_terms(random)
    if kind == "lm":
        terms += pick(random, "", "", "", " - 1", " + I(a - u) + u")
    (r_fit, py_fit), tool = random_fit(random, kind, terms), random_tool(random, kind)
    # Tools that change the variables would change the rows.
    missing = not any(name in tool[0] for name in ("update", "step", "add1")) and kind in ("lm", "glm")
    if missing and random.random() < 0.5:
        r_fit, py_fit = f"{r_fit[:-1]}, na.action = na.exclude)", f"{py_fit[:-1]}, na_action='exclude')"
    frame = random_frame(random, missing=missing, scales=(1,) if kind in ("multinom", "polr") else (0.01, 1, 1, 100))
    return frame.then(r_fit, py_fit).then(*tool)
