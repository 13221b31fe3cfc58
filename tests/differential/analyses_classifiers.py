from tests.differential.tools import pick, random_frame

TERMS = ["a", "a + b", "a + b + u", "a + f + log(u)", "a * b + g", "poly(u, 2) + b", "a + b + u + y + positive + w"]


def discriminant(random, frame):
    function, response = pick(random, "lda", "lda", "qda"), pick(random, "grade", "grade", "binary", "factor(w)")
    terms = pick(random, *TERMS).replace(" + w", " + count" if response == "factor(w)" else " + w")
    priors = {"grade": "0.2, 0.5, 0.3", "binary": "0.9, 0.1", "factor(w)": "0.1, 0.2, 0.3, 0.4"}[response]
    r, py = pick(
        random, ("", ""), ("", ""), (f", prior = c({priors})", f", prior=[{priors}]"), (", method = 'mle'",) * 2
    )
    if random.random() < 0.3:
        r, py = f"{r}, subset = u > 1.5", f"{py}, subset='u > 1.5'"
    r, py = f"{function}({response} ~ {terms}, d{r}", f"{function}('{response} ~ {terms}', d{py}"
    frame = frame.then(f"fit <- {r})", f"fit = {py})")
    return pick(
        random,
        frame.then("fit", "fit", "numbers", 1e-9),
        frame.then("fit", "fit", "numbers", 1e-9),
        frame.then("values(fit$scaling)", "values(fit.scaling)", "values"),
        frame.then("predict(fit, na.omit(d)[3:8, ])", "fit.predict(d.dropna().iloc[2:8])", "numbers", 1e-6),
        frame.then("table(predict(fit, d)$class); runif(1)", "table(fit.predict(d).class_); runif(1)"),
        frame.then(f"values({r}, CV = TRUE)$posterior)", f"values({py}, CV=True).posterior)", "values"),
    )


def neighbours(random, frame):
    columns = pick(random, "'a', 'y'", "'w', 'count'", "'a', 'u', 'w', 'y', 'positive', 'count', 'a', 'y', 'u'")
    k = pick(random, 1, 2, 3, 4, 7, 15)
    least = pick(random, 0, k // 2 + 1, k)
    r, py = pick(random, ("", ""), ("x <- floor(x * 3) / 10", "x = np.floor(x * 3) / 10"))  # ties but for rounding
    frame = frame.then(
        f"x <- as.matrix(d[c({columns})]); cl <- d$grade; {r}", f"x = d[[{columns}]].to_numpy(); cl = d['grade']; {py}"
    )
    r, py = pick(
        random,
        ("knn(x[-(1:20), ], x[1:20, ], cl[-(1:20)]", "knn(x[20:], x[:20], cl.iloc[20:]"),
        ("knn.cv(x, cl", "knn_cv(x, cl"),
    )
    return frame.then(
        f"{r}, k = {k}, l = {least}, prob = TRUE); runif(1)", f"{py}, k={k}, l={least}, prob=True); runif(1)"
    )


def bayes(random, frame):
    formula, laplace = (
        f"grade ~ {pick(random, 'a + b', 'f + g', 'a + f + u + g', 'b + log(u)')}",
        pick(random, 0, 0, 1.5),
    )
    frame = frame.then(
        f"fit <- e1071::naiveBayes({formula}, d, laplace = {laplace})",
        f"fit = naive_bayes('{formula}', d, laplace={laplace})",
    )
    if "log" in formula or random.random() < 0.4:
        return frame.then("fit", "fit")
    eps = pick(random, 0, 0, 0.05)
    return frame.then(
        f"values(predict(fit, d, type = 'raw', eps = {eps}), table(predict(fit, d)))",
        f"values(fit.predict(d, type='raw', eps={eps}), table(fit.predict(d)))",
        "values",
    )


def curve(random, frame):
    score = pick(random, "u", "y", "count")
    return frame.then(
        f"r <- pROC::roc(d$binary, d${score}, direction = '<', quiet = TRUE); values(r$auc, r$sensitivities, r$specificities, head(r$thresholds[-1], -1))",
        f"r = roc(d['binary'], d['{score}']); values(r.auc, r.sensitivities, r.specificities, r.thresholds[1:-1])",
        "values",
    )


def generate(random):
    return pick(random, discriminant, discriminant, discriminant, neighbours, neighbours, bayes, curve)(
        random, random_frame(random)
    )
