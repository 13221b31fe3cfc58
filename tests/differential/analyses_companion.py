"""car's tools. Options that R is known to get wrong are in vignettes/differences/companion.md, and are avoided here."""

from tests.differential.tools import pick, random_frame, random_terms

FAMILIES = [
    ("binary", "binomial"),
    ("binary", "binomial('probit')"),
    ("binary", "quasibinomial"),
    ("count", "poisson"),
    ("count", "quasipoisson"),
    ("positive", "Gamma('log')"),
    ("y", "gaussian"),
]
TIGHT = {
    "multinom": "reltol = 1e-16, maxit = 5000, trace = FALSE",
    "polr": "Hess = TRUE, control = list(reltol = 1e-16, maxit = 5000)",
}


def in_r(value):
    if isinstance(value, list):
        return f"c({', '.join(map(in_r, value))})"
    return str(value).upper() if isinstance(value, bool) else repr(value)


class Code(str):
    """An argument that is code in both languages."""

    def __new__(cls, r, py=None):
        code = super().__new__(cls, r)
        code.py = py or r
        return code

    def __repr__(self):
        return str(self)


def call(r_name, py_name, *arguments, **options):
    """Return a call in R and in Python, without the options that are None."""
    given = [("", value) for value in arguments] + [pair for pair in options.items() if pair[1] is not None]
    r = [f"{name.replace('lambda_', 'lambda').replace('_', '.')}{' = ' * bool(name)}{in_r(v)}" for name, v in given]
    py = [f"{name}{'=' * bool(name)}{v.py if isinstance(v, Code) else repr(v)}" for name, v in given]
    return f"{r_name}({', '.join(r)})", f"{py_name}({', '.join(py)})"


def formula(text):
    return Code(text, repr(text))


FIT, DATA = Code("fit"), Code("d")


def maybe(random, *choices):
    return pick(random, None, pick(random, *choices))


def sandwich(random, glm=False):
    hc = Code("vcovHC", "vcov_hc")
    return maybe(random, hc) if glm else maybe(random, hc, Code("hccm"), Code('hccm(fit, type = "hc1")'))


def fitted(random, kind, *, response=None, weighted=True, family=None, terms=None):
    frame = random_frame(random, **({"scales": (1,), "rows": pick(random, 150, 400)} if kind in TIGHT else {}))
    response = response or ("grade" if kind in TIGHT else "y")
    tail = pick(random, "", "", "", " - 1") if kind in ("lm", "glm") else ""
    options = {"weights": maybe(random, Code("w", "'w'")) if weighted else None, "family": family and Code(family)}
    r, py = call(kind, kind, formula(f"{response} ~ {terms or random_terms(random)}{tail}"), data=DATA, **options)
    r = r if kind not in TIGHT else f"{r[:-1]}, {TIGHT[kind]})"
    return frame.then(f"library(sandwich); library(lmtest); fit <- {r}", f"fit = {py}")


def hypothesis(random):
    """Return a test of two random combinations of the coefficients."""
    multipliers = [[pick(random, 1, -1, 2, 0.5) for _ in range(2)] for _ in range(2)]
    r = f"c(paste({multipliers[0][0]}, '*', tail(names(coef(fit)), 1), '= {multipliers[1][0]}'))"
    py = f"['{multipliers[0][0]} * ' + fit.coef().index[-1] + ' = {multipliers[1][0]}']"
    matrix = Code("diag(length(coef(fit)))[-1, , drop = FALSE]", "np.eye(len(fit.coef()))[1:]")
    return pick(random, Code(r, py), matrix)


def delta(random, **options):
    g = pick(random, "exp(b1)", "b1^2 / (1 + b1^2)", "pnorm(2 * b1) - b1", "sqrt(1 + b1^2) * log(3 + atan(b1))")
    names = Code("paste0('b', seq_along(coef(fit)))", "[f'b{i + 1}' for i in range(len(fit.coef()))]")
    r, py = call("deltaMethod", "delta_method", FIT, g, parameter_names=names, rhs=maybe(random, 0, 0.5), **options)
    return r.replace("parameter.names", "parameterNames"), py


def linear(random):
    aliased = pick(random, None, None, None, "a * f + I(2 * a) + b")
    vcov, level = sandwich(random), maybe(random, 0.9, 0.99)
    switches = {name: maybe(random, True) for name in ("brief", "resid_summary", "adj_r2")}
    calls = [
        call("S", "S", FIT, vcov_=vcov, correlation=None if vcov else maybe(random, True), **switches),
        call("Confint", "Confint", FIT, vcov_=vcov, level=level, estimate=maybe(random, False)),
        call("Anova", "Anova", FIT, type=pick(random, 2, 3), singular_ok=True),
        call("coeftest", "coeftest", FIT, vcov_=vcov),
        call("linearHypothesis", "linear_hypothesis", FIT, "b = 1", singular_ok=True, vcov_=vcov),
        call("compareCoefs", "compare_coefs", FIT, Code("lm(y ~ u + a, d)", "lm('y ~ u + a', d)"), pvals=True),
    ]
    if not aliased:
        calls[4:5] = [
            call("Anova", "Anova", FIT, type=pick(random, 2, 3), white_adjust=pick(random, True, "hc0", "hc4")),
            call("brief", "brief", FIT, vcov_=vcov, pvalues=maybe(random, True), horizontal=maybe(random, False)),
            call(
                "linearHypothesis",
                "linear_hypothesis",
                FIT,
                hypothesis(random),
                vcov_=vcov,
                test=maybe(random, "Chisq"),
            ),
            call("vcovHC", "vcov_hc", FIT, type=pick(random, "const", "HC0", "HC2", "HC4m", "HC5")),
            call("compareCoefs", "compare_coefs", FIT, se=maybe(random, False), zvals=maybe(random, True)),
            delta(random, vcov_=vcov, level=level),
        ]
    return fitted(random, "lm", terms=aliased).then(*pick(random, *calls))


def generalised(random):
    response, family = pick(random, *FAMILIES)
    vcov, kind = sandwich(random, glm=True), pick(random, 2, 3)
    profiled = [call("S", "S", FIT, resid_summary=maybe(random, True)), call("Confint", "Confint", FIT)]
    exact = [
        call("Anova", "Anova", FIT, type=kind),
        call("Anova", "Anova", FIT, type=kind, test_statistic="Wald", vcov_=vcov),
        call("Anova", "Anova", FIT, type=kind, test_statistic="F", error_estimate=maybe(random, "deviance")),
        call("brief", "brief", FIT, pvalues=maybe(random, True)),
        call("coeftest", "coeftest", FIT, vcov_=vcov),
        call("Confint", "Confint", FIT, vcov_=Code("vcovHC", "vcov_hc")),
        call("linearHypothesis", "linear_hypothesis", FIT, hypothesis(random), vcov_=vcov, test=maybe(random, "F")),
        call("outlierTest", "outlier_test", FIT, cutoff=maybe(random, 5)),
        delta(random, vcov_=vcov),
    ]
    analysis = fitted(random, "glm", response=response, family=family)
    if random.random() < 0.2:
        return analysis.then(*pick(random, *profiled), "numbers", 1e-4)
    return analysis.then(*pick(random, *exact))


def categorical(random):
    kind = pick(random, "multinom", "polr")
    calls = [
        call("Anova", "Anova", FIT, type=pick(random, 2, 3)),
        call("S", "S", FIT, brief=True),
        call("Confint", "Confint", FIT, exponentiate=maybe(random, True)),
        call("brief", "brief", FIT, pvalues=maybe(random, True)),
    ]
    if kind == "polr":
        test = call("linearHypothesis", "linear_hypothesis", FIT, hypothesis(random))
        calls += [test, ("x <- poTest(fit); values(c(x$chisq, x$chisq.p))", "values(po_test(fit)['Chisquare'])")]
    r, py = pick(random, *calls)
    return fitted(random, kind).then(r, py, "values" if "values(" in py[:7] else "numbers", 2e-3)


def assumptions(random):
    lags = pick(random, 1, 1, 3)
    serial = {"max_lag": lags, "reps": 200, "method": maybe(random, "normal")}
    alternative = maybe(random, "positive", "negative") if lags == 1 else None
    r, py = pick(
        random,
        call(
            "outlierTest",
            "outlier_test",
            FIT,
            cutoff=maybe(random, 1, 10),
            n_max=maybe(random, 2),
            order=maybe(random, False),
        ),
        call("ncvTest", "ncv_test", FIT),
        call("ncvTest", "ncv_test", FIT, formula(pick(random, "~ a", "~ log(u) + f", "~ g * b"))),
        call("durbinWatsonTest", "durbin_watson_test", FIT, alternative=alternative, **serial),
        call("leveneTest", "levene_test", formula(pick(random, "y ~ g", "y ~ f * g")), DATA),
    )
    return fitted(random, "lm", weighted="durbin" not in r).then(r, py)


def transformations(random):
    family, choice = pick(random, "bcPower", "bcPower", "yjPower"), random.integers(4)
    if choice == 0:
        model = formula(pick(random, "I(y + 8 * log(u)) ~ u", "I(y + u^2 + 9 * sqrt(w)) ~ u + w"))
        tidwell = call("boxTidwell", "box_tidwell", model, data=DATA, other_x=maybe(random, formula("~ a + f")))
        return random_frame(random).then(*tidwell)
    if choice == 1:
        powers = maybe(random, [-1, -0.5, 0, 0.25, 1, 2])
        r, py = call("boxcox", "boxcox", FIT, lambda_=powers, plotit=False, interp=maybe(random, True))
        analysis = fitted(random, "lm", response="positive", weighted=False)
        return analysis.then(f"p <- {r}; values(p$x + 9, p$y)", f"p = {py}; values(p.x + 9, p.y)", "values", 1e-7)
    response = pick(random, "positive", "cbind(positive, count1)", "cbind(positive, u, count1)")
    model = formula(f"{response} ~ {pick(random, '1', 'a + f', 'b * g')}")
    r, py = call(
        "powerTransform", "power_transform", model, DATA, family=family, weights=maybe(random, Code("w", "'w'"))
    )
    counts = random_frame(random).then("d$count1 <- d$count + 1", "d['count1'] = d['count'] + 1")
    return counts.then(f"summary({r})", f"summary({py})", "numbers", 1e-3)


def multivariate(random):
    statistic = pick(random, "Pillai", "Wilks", "Hotelling-Lawley", "Roy")
    within = {"idata": Code("data.frame(t = factor(1:3))", "{'t': factor([1, 2, 3])}"), "idesign": formula("~ t")}
    anova = call("Anova", "Anova", FIT, type=pick(random, 2, 3), test_statistic=statistic, **pick(random, {}, within))
    row = Code("rev(diag(nrow(coef(fit)))[1, ])", "np.eye(len(fit.coef()))[-1]")
    calls = [
        anova,
        tuple(f"summary({code})" for code in anova),
        call("linearHypothesis", "linear_hypothesis", FIT, row),
    ]
    return fitted(random, "lm", response="cbind(y, positive, count)").then(*pick(random, *calls))


def generate(random):
    return pick(
        random, linear, linear, generalised, generalised, categorical, assumptions, transformations, multivariate
    )(random)
