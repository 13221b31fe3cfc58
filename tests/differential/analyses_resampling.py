from tests.differential.tools import Analysis, pick, random_frame, random_terms

MODELS = [("y", "gaussian"), ("binary", "binomial"), ("g", "binomial"), ("count", "poisson"), ("positive", "Gamma"), ("binary", "binomial(link='probit')")]  # fmt: skip


def fitted(random, function="glm"):
    (response, family), terms = pick(random, *MODELS), random_terms(random)
    response = "y" if function == "lm" else "binary" if response == "g" and "g" in terms else response
    options = "" if function == "lm" else f", family={family}"
    r, py = pick(random, ("", ""), ("", ""), (", weights = w", ", weights='w'"))
    terms += pick(random, "", "", " + offset(u / 50)") * (family != "Gamma")
    return random_frame(random, rows=pick(random, 60, 75, 110), missing=False).then(
        f"fit <- {function}({response} ~ {terms}, data = d{options}{r})",
        f"fit = {function}('{response} ~ {terms}', d{options}{py})",
    )


def cross_validation(random):
    folds = pick(random, "", ", K=5", ", K=10", ", K=23")
    r, py = pick(
        random, ("", ""), (", cost = function(y, p) mean(abs(y - p))", ", cost=lambda y, p: abs(y - p).mean()")
    )
    return fitted(random).then(
        f"cv.glm(d, fit{r}{folds})$delta; runif(1)", f"cv_glm(fit{py}{folds}).delta; runif(1)", "numbers", 1e-7
    )


def model_bootstrap(random):
    function = pick(random, "lm", "lm", "glm")
    method = pick(random, "case", "residual") if function == "lm" else "case"
    options = f"R={pick(random, 49, 199)}, method='{method}'"
    r, py = pick(random, ("", ""), ("", ""), (", f = deviance", ", f=deviance"))
    report = pick(random, "summary(out)", "confint(out)", "vcov(out)", "out", "Confint(out, level=0.8, type='basic')", "confint(out, type='norm')")  # fmt: skip
    report = report.replace("Confint", "confint") if r else report  # R drops the estimate of a lone statistic
    reports = pick(random, (report, report), (report, report), ("summary(out, high.moments = TRUE)", "summary(out, high_moments=True)"))  # fmt: skip
    frame = fitted(random, function).then(f"out <- Boot(fit, {options}{r})", f"out = Boot(fit, {options}{py})")
    return frame.then(*reports, "numbers", 1e-6)


def bootstrap(random):
    stype, sim = (
        pick(random, "i", "i", "f", "w"),
        pick(random, "ordinary", "ordinary", "ordinary", "balanced", "permutation"),
    )
    stype, column = "i" if sim == "permutation" else stype, pick(random, "a", "y", "positive")
    if stype == "i":
        r, py = (
            "function(d, i) c(mean(z[i] * d$u), var(z[i]) / n)",
            "lambda d, i: [(z[i] * u).mean(), z[i].var(ddof=1) / n]",
        )
    else:
        r, py = "function(d, w) c(sum(z * w) / sum(u * w), sum(z^2 * w) / sum(w) / n)", "lambda d, w: [z @ w / (u @ w), z**2 @ w / w.sum() / n]"  # fmt: skip
    strata = pick(random, ("", ""), (", strata = d$f", ", strata=d['f']"))
    strata = ("", "") if stype == "w" else strata  # R's weights do not add up to 1 within the strata
    options = f"{pick(random, 99, 250, 999)}, sim='{sim}', stype='{stype}'"
    frame = random_frame(random, rows=pick(random, 20, 40), missing=False).then(
        f"z <- d${column}; out <- boot(d, {r}, {options}{strata[0]})",
        f"z = d['{column}'].to_numpy(); out = boot(d, {py}, {options}{strata[1]})",
    )
    types = pick(random, "'all'", "'bca'", "'perc', 'norm'", "'basic', 'stud', 'bca'")
    types = "'perc', 'norm'" if sim == "permutation" else types
    levels = pick(random, "0.95", "0.8, 0.99")
    intervals = frame.then(
        f"writeLines(capture.output(boot.ci(out, c({levels}), c({types})))[-(4:6)]); runif(1)",
        f"lines = str(boot_ci(out, [{levels}], [{types}])).split('\\n'); print('\\n'.join(lines[:3] + lines[lines.index('Intervals : '):])); runif(1)",
    )
    intervals.r = intervals.r.replace("writeLines(capture.output(", "writeLines({l <- capture.output(").replace("[-(4:6)]", "; l[-(4:(grep('^Intervals', l) - 1))]}")  # fmt: skip
    return pick(random, frame.then("out; runif(1)", "out; runif(1)", "numbers", 1e-7), intervals, intervals)


def distribution(random):
    size = round(10 ** random.uniform(-1, 2.5), 2)
    share, count = round(random.uniform(), 3), random.integers(1, 300)
    name, parameters = pick(
        random,
        ("binom", f"{count}, {share}"),
        ("pois", size),
        ("exp", size),
        ("gamma", f"{size}, {share + 0.1}"),
        ("chisq", size),
        ("chisq", f"{size}, ncp={share * 30}"),
        ("t", size + 1),
        ("t", f"{size + 1}, ncp={share}"),
        ("logis", f"{share}, {size}"),
        ("norm", f"{share}, {size}"),
    )
    lower = pick(random, True, False)
    code = "set_seed({0}); x = r{1}(40, {2}); values(x, runif(1), d{1}(x, {2}), p{1}(x, {2}, lower_tail={3}), q{1}(runif(9), {2}, lower_tail={3}))"
    seed = random.integers(1e6)
    r = code.replace("_", ".").format(seed, name, parameters, str(lower).upper())
    return Analysis(r, code.format(seed, name, parameters, lower), "values", 1e-6)


def multivariate(random):
    seed, width, empirical = random.integers(1e6), random.integers(1, 7), pick(random, True, False)
    r, py = pick(
        random,
        ("crossprod(matrix(rnorm(p * p), p))", "(lambda z: z @ z.T)(rnorm(p * p).reshape(p, p))"),
        ("0.5^abs(outer(1:p, 1:p, '-'))", "0.5 ** abs(np.subtract.outer(range(p), range(p)))"),
        ("diag(p) * 0.7 + 0.3", "np.eye(p) * 0.7 + 0.3"),
        ("diag(p)", "np.eye(p)"),
    )
    return Analysis(
        f"set.seed({seed}); p <- {width}; S <- round({r}, 6); values(mvrnorm(20, 1:p, S, empirical = {str(empirical).upper()}))",
        f"set_seed({seed}); p = {width}; S = np.round({py}, 6); values(mvrnorm(20, range(1, p + 1), S, empirical={empirical}))",
        "values",
    )


def generate(random):
    kinds = (cross_validation, model_bootstrap, bootstrap, distribution) * 2
    return pick(random, *kinds, multivariate)(random)
