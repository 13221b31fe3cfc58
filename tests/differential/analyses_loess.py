import json

from tests.differential.tools import pick, random_frame

NEW_R = "new <- d[c(2, 5, 9, 14), ]; new$a <- rev(new$a); new$u <- new$u + 0.04"
NEW_PY = "new = d.iloc[[1, 4, 8, 13]].copy(); new['a'] = new['a'].to_numpy()[::-1]; new['u'] += 0.04"


def written(options):
    """Return options as R's and as Python's arguments."""
    r = "".join(f", {name.rstrip('_').replace('_', '.')} = {json.dumps(value)}" for name, value in options.items())
    r = r.replace("true", "TRUE").replace("false", "FALSE").replace('= "w"', "= w")
    return r, "".join(f", {name}={value!r}" for name, value in options.items())


def some(random, share, **choices):
    return {name: pick(random, *values) for name, values in choices.items() if random.random() < share}


def loess_analysis(random):
    names = list(random.choice(["a", "b", "u", "positive"], pick(random, 1, 1, 1, 2, 2, 3, 4), replace=False))
    options = some(random, 0.6, span=[0.4, 0.55, 0.9, 1, 2.5], degree=[0, 1, 2, 2])
    options |= some(random, 0.25, weights=["w"], family=["symmetric"], surface=["direct"], statistics=["exact"])
    options |= some(random, 0.12, trace_hat=["approximate"], cell=[0.1, 0.5], iterations=[2, 6], normalize=[False])
    if "span" not in options:
        options |= some(random, 0.3, enp_target=[5, 8])
    if len(names) > 1:
        options |= some(random, 0.25, parametric=[str(names[0])])
        options |= some(random, 0.25 * (options.get("degree", 2) == 2), drop_square=[str(names[-1])])
    formula, (r, py) = f"y ~ {' + '.join(names)}", written(options)
    rows = pick(random, 150, 400) if len(names) > 2 else None
    fitted = random_frame(random, rows=rows).then(
        f"fit <- loess({formula}, d{r}); {NEW_R}", f"fit = loess('{formula}', d{py}); {NEW_PY}"
    )
    # R's predict(se = TRUE) drops the weights from the fit of a robust direct surface.
    return pick(
        random,
        fitted.then("summary(fit)", "summary(fit)"),
        fitted.then(
            "values(fitted(fit), fit$trace.hat, fit$one.delta, fit$two.delta, fit$s, fit$robust)",
            "values(fit.fitted(), fit.trace_hat, fit.one_delta, fit.two_delta, fit.s, fit.robust)",
            "values",
        ),
        fitted.then(
            "p <- predict(fit, new, se = TRUE); values(predict(fit, new), p$se.fit, p$df)",
            "p = predict(fit, new, se=True); values(p.fit, p.se_fit, p.df)",
            "values",
        ),
        fitted.then(
            "t <- anova(fit, update(fit, span = 1.2)); values(t$ENP, t$RSS, t[[3]], t[[4]])",
            "values(*anova(fit, update(fit, span=1.2)).to_numpy().T)",
            "values",
            1e-6,
        ),
    )


def lowess_analysis(random):
    x, y = pick(random, "a", "u", "w", "count"), pick(random, "y", "positive", "count")
    r, py = written(some(random, 0.6, f=[0.05, 0.2, 0.5, 1.5], iter=[0, 1, 5], delta=[0, 0.3]))
    return random_frame(random, rows=pick(random, 8, 40, 150, 1500)).then(
        f"values(round(lowess(d${x}, d${y}{r})$y, 7))",
        f"values(lowess(d['{x}'], d['{y}']{py}).y.round(7))",
        "values",
        1e-5,
    )


def spline_analysis(random):
    x = pick(random, "a", "u", "positive")
    given = pick(random, {}, {"df": pick(random, 3, 5.5, 12)}, {"spar": pick(random, 0.3, 0.7, 1)}, {"lambda_": 0.002})
    options = given | some(random, 0.25, cv=[True], all_knots=[True], nknots=[8, 15], penalty=[1.4], df_offset=[1])
    (r, py), weighted = written(options), random.random() < 0.3
    fitted = random_frame(random).then(
        f"fit <- smooth.spline(d${x}, d$y{', d$w' * weighted}{r}, control.spar = list(tol = 1e-8)); at <- c(d${x}[1:3], -9)",
        f"""fit = smooth_spline(d['{x}'], d['y']{", d['w']" * weighted}{py}); at = [*d['{x}'][:3], -9]""",
    )
    if given.keys() & {"spar", "lambda_"} and random.random() < 0.5:
        return fitted.then("fit", "fit")
    order = random.integers(3 if given else 1)
    return fitted.then(
        f"values(fit$df, fit$cv.crit, fit$pen.crit, fit$lev[1:3], predict(fit, at, deriv = {order})$y)",
        f"values(fit.df, fit.cv_crit, fit.pen_crit, fit.lev[:3], predict(fit, at, deriv={order}).y)",
        "values",
        1e-5 if given else 1e-3,
    )


def gam_analysis(random):
    response, family = pick(
        random,
        *[("y", "gaussian")] * 3,
        ("binary", "binomial"),
        ("binary", "binomial(link = 'probit')"),
        ("count", "poisson"),
        ("count", "quasipoisson"),
        ("positive", "Gamma(link = 'log')"),
        ("positive", "inverse.gaussian(link = 'log')"),
    )
    terms = pick(
        random,
        *(
            "s(a) + f",
            "s(u, 3) + s(b, 2.5)",
            "s(a, spar = 1) + s(u) + g * b",
            "s(log(u), 5) + a",
            "s(a, 2) + lo(u) + f",
        ),
        *("lo(a) + g", "lo(u, span = 0.7) + lo(b) + f", "lo(b, u, span = 0.8) + a", "a + f"),
    )
    r, py = written(some(random, 0.3, weights=["w"]))
    formula, control = f"{response} ~ {terms}", "epsilon = 1e-11, bf.epsilon = 1e-12, maxit = 100, bf.maxit = 300"
    fitted = random_frame(random, rows=pick(random, 150, 400)).then(
        f"library(gam); fit <- gam({formula}, {family}, d{r}{f', {control}' * ('(' in terms)}); {NEW_R}",
        f"fit = gam('{formula}', d, family={family.replace('.', '_')}{py}); {NEW_PY}",
    )
    # R finds a spline's degrees of freedom only to about 1e-3, which limits how closely the rest can agree.
    tolerance = 2e-3 if "s(" in terms else 1e-5
    printed = [fitted.then("summary(fit); fit", "summary(fit)\nfit", "numbers", 1e-5)] if "s(" not in terms else []
    return pick(
        random,
        *printed * 3,
        fitted.then(
            "values(deviance(fit), df.residual(fit), fit$aic, summary(fit)$dispersion, 9 + fitted(fit), 1 + fit$nl.chisq)",
            "values(deviance(fit), df_residual(fit), fit.aic, fit.dispersion, 9 + fitted(fit), 1 + fit.nl_chisq)",
            "values",
            tolerance,
        ),
        fitted.then(
            "p <- predict(fit, type = 'terms', se.fit = TRUE); values(9 + p$fit, p$se.fit, 9 + predict(fit, new))",
            "p = predict(fit, type='terms', se_fit=True); values(9 + p.fit, p.se_fit, 9 + predict(fit, new))",
            "values",
            tolerance,
        ),
    )


def generate(random):
    return pick(random, *[loess_analysis] * 4, lowess_analysis, *[spline_analysis] * 2, *[gam_analysis] * 3)(random)
