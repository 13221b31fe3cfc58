from tests.differential.tools import Analysis, pick

TIGHT = "control = list(thresh = 1e-24, maxit = 1e8)"


def random_matrix(random, n, p):
    """Return the code that makes correlated columns `x` of several sizes, weights, an offset and four responses."""
    seed, shared, noise = random.integers(1e6), pick(random, 0, 0.5, 1.5), pick(random, 0.3, 1, 3)
    r = f"""suppressMessages({{library(glmnet); library(leaps); library(pls)}}); set.seed({seed}); n <- {n}; p <- {p}
z <- matrix(rnorm(n * p), n) + {shared} * rnorm(n); s <- (z[, 1] - z[, 2] + z[, p] / 2) / {noise}
x <- t(t(z + 1) * (1 + 4 * (1:p %% 3))); dimnames(x) <- list(1:n, paste0("x", 1:p)); w <- floor(runif(n, 1, 5)); o <- rnorm(n) / 3
y <- 10 + 3 * (s + rnorm(n)); y2 <- z[, 2] + rnorm(n); hit <- 1 * (s / 2 + rnorm(n) > 0); count <- floor(exp(1 + s / 8 + rnorm(n) / 2))
d <- data.frame(x, y = y)"""
    py = f"""set_seed({seed}); n = {n}; p = {p}
z = rnorm(n * p).reshape(p, n).T + {shared} * rnorm(n)[:, None]; s = (z[:, 0] - z[:, 1] + z[:, -1] / 2) / {noise}
x = pd.DataFrame(np.asarray(z + 1) * (1 + 4 * (np.arange(1, p + 1) % 3)), [str(i + 1) for i in range(n)], [f"x{{j + 1}}" for j in range(p)]); w = np.floor(runif(n, 1, 5)); o = rnorm(n) / 3
y = 10 + 3 * (s + rnorm(n)); y2 = z[:, 1] + rnorm(n); hit = 1.0 * (s / 2 + rnorm(n) > 0); count = np.floor(np.exp(1 + s / 8 + rnorm(n) / 2))
d = x.assign(y=y)"""
    return Analysis(r, py)


def some_options(random, chance, *choices):
    """Return a random few of the (R, Python) options, each after a comma."""
    chosen = [choice for choice in choices if random.random() < chance]
    return ("".join(f", {choice[side]}" for choice in chosen) for side in (0, 1))


def elastic_net(random):
    n, p = pick(random, (60, 4), (100, 8), (150, 12), (300, 20), (40, 60), (40, 130))
    family, y = pick(random, ("gaussian", "y"), ("gaussian", "y"), ("binomial", "hit"), ("poisson", "count"))
    alpha = pick(random, 1, 1, 0, 0.5, 0.05)
    r, py = some_options(
        random,
        0.14,
        ("weights = w", "weights=w"),
        ("offset = o", "offset=o"),
        ("standardize = FALSE", "standardize=False"),
        ("intercept = FALSE", "intercept=False"),
        ("penalty.factor = c(0, 2, rep(1, p - 2))", "penalty_factor=[0, 2] + [1] * (p - 2)"),
        ("exclude = 3", "exclude=[2]"),
        ("upper.limits = 0.1", "upper_limits=0.1"),
        pick(random, ("lower.limits = 0", "lower_limits=0"), ("lower.limits = -0.05", "lower_limits=-0.05")),
        pick(
            random,
            ("lambda = c(2, 0.5, 0.1, 0.03)", "lambda_=[2, 0.5, 0.1, 0.03]"),
            ("nlambda = 20", "nlambda=20"),
            ("lambda.min.ratio = 0.05", "lambda_min_ratio=0.05"),
        ),
    )
    r, py = f'x, {y}, family = "{family}", alpha = {alpha}{r}, {TIGHT}', f'x, {y}, family="{family}", alpha={alpha}{py}'
    start = random_matrix(random, n, p)
    if random.random() < 0.4:
        measure = pick(random, "default", "mse", "mae", *(["class", "auc"] if family == "binomial" else ["deviance"]))
        r_more, py_more = some_options(
            random,
            0.25,
            ("nfolds = 4", "nfolds=4"),
            ("grouped = FALSE", "grouped=False"),
            ("foldid = 1 + 1:n %% 3", "foldid=np.arange(1, n + 1) % 3"),
        )
        return start.then(
            f'cv <- cv.glmnet({r}{r_more}, type.measure = "{measure}"); cv; values(cv$cvm, cv$cvsd, as.matrix(coef(cv)))',
            f'cv = cv_glmnet({py}{py_more}, type_measure="{measure}"); cv; values(cv.cvm, cv.cvsd, cv.coef())',
            "numbers",
            1e-5,
        )
    r_new, py_new = (", newoffset = o[1:3]", ", newoffset=o[:3]") if "offset" in r else ("", "")
    shown = pick(
        random,
        ("fit", "fit"),
        ("coef(fit, s = c(0.3, 0.05))", "fit.coef(s=[0.3, 0.05])", "numbers", 1e-6),
        ("values(fit$lambda, deviance(fit), fit$a0)", "values(fit.lambda_, fit.deviance(), fit.a0)", "values", 1e-6),
        (
            f'predict(fit, x[1:3, ], s = c(1, 0.1), type = "response"{r_new})',
            f'fit.predict(x.iloc[:3], s=[1, 0.1], type="response"{py_new})',
        ),
    )
    return start.then(f"fit <- glmnet({r}); {shown[0]}", f"fit = glmnet({py}); {shown[1]}", *shown[2:])


def subsets(random):
    n, p = pick(random, (30, 4), (60, 8), (100, 12), (200, 18))
    method = pick(random, "exhaustive", "exhaustive", "forward", "backward")
    r, py = some_options(
        random,
        0.3,
        ("weights = w", "weights=w"),
        ("nbest = 3", "nbest=3"),
        pick(random, ("nvmax = 3", "nvmax=3"), ("nvmax = 30", "nvmax=30")),
        ("force.in = 1", "force_in=[0]"),
    )
    shown = pick(
        random,
        ("summary(fit)", "fit.summary()"),
        ("coef(fit, 2); vcov(fit, 2)", "fit.coef(2); fit.vcov(2)"),
        (
            "with(summary(fit), values(rss, adjr2, cp, bic))",
            "s = fit.summary(); values(s.rss, s.adjr2, s.cp, s.bic)",
            "values",
        ),
    )
    return random_matrix(random, n, p).then(
        f'fit <- regsubsets(y ~ ., d, method = "{method}"{r}); {shown[0]}',
        f'fit = regsubsets("y ~ .", d, method="{method}"{py}); {shown[1]}',
        *shown[2:],
    )


def components(random):
    n, p = pick(random, (30, 4), (60, 8), (100, 12), (20, 14), (15, 30))
    model, formula = pick(random, "pcr", "plsr"), pick(random, "y ~ .", "y ~ .", "cbind(y, y2) ~ .")
    validation = pick(random, "none", "LOO", "CV", "CV")
    folds = pick(
        random,
        ("segments = 5", "segments=5"),
        ('segment.type = "consecutive"', 'segment_type="consecutive"'),
        ('length.seg = 4, segment.type = "interleaved"', 'length_seg=4, segment_type="interleaved"'),
    )
    r, py = some_options(
        random, 0.4, ("ncomp = 3", "ncomp=3"), ("scale = TRUE", "scale=True"), *([folds] if validation == "CV" else [])
    )
    shown = pick(
        random,
        ("summary(fit)", "fit.summary()"),
        ("summary(fit)", "fit.summary()"),
        ("coef(fit, 2:3, intercept = TRUE)", "fit.coef([2, 3], intercept=True)"),
        ("predict(fit, d[1:3, ], ncomp = 1:2)", "fit.predict(d.iloc[:3], ncomp=[1, 2])"),
        ('MSEP(fit, "all"); R2(fit)', 'MSEP(fit, "all"); R2(fit)'),
        ("pls::loadings(fit)", "loadings(fit)"),
        ("values(scores(fit)[, 1:3], explvar(fit))", "values(scores(fit).iloc[:, :3], explvar(fit))", "values", 1e-6),
    )
    return random_matrix(random, n, p).then(
        f'fit <- {model}({formula}, data = d, validation = "{validation}"{r}); {shown[0]}',
        f'fit = {model}("{formula}", d, validation="{validation}"{py}); {shown[1]}',
        *shown[2:],
    )


def generate(random):
    return pick(random, elastic_net, elastic_net, subsets, components)(random)
