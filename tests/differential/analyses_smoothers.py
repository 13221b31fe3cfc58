"""R's own density estimates and kernel regressions, and the linear smoothers against their definitions written in R."""

from tests.differential.tools import Analysis, pick, random_frame

R_KERNELS = {
    "gaussian": "dnorm(u)",
    "epanechnikov": "pmax(1 - u^2, 0)",
    "tricube": "pmax(1 - abs(u)^3, 0)^3",
    "uniform": "1 * (u > -1 & u <= 1)",
    "triangular": "pmax(1 - abs(u), 0)",
    "biweight": "pmax(1 - u^2, 0)^2",
}


def written(options):
    """Return the options as R and as Python arguments, leaving out those that are None."""

    def in_r(value):
        if isinstance(value, list):
            return f"c({', '.join(map(repr, value))})"
        return str(value).upper() if isinstance(value, bool) else repr(value)

    given = {name: value for name, value in options.items() if value is not None}
    r = "".join(f", {name.rstrip('_').replace('_', '.')} = {in_r(value)}" for name, value in given.items())
    return r, "".join(f", {name}={value!r}" for name, value in given.items())


def sample(random):
    name = pick(random, "a", "b", "u", "positive", "count")
    frame = random_frame(random, rows=pick(random, 25, 75, 400, 1500), missing=False)
    return frame.then(f"x <- d${name}; y <- d$y; s <- sd(x)", f'x = d["{name}"]; y = d["y"]; s = x.std()')


def density(random):
    r, py = written(
        {
            "bw": pick(random, None, None, "nrd", "ucv", "bcv", "SJ", "SJ-dpi", 0.37),
            "adjust": pick(random, None, None, 0.6, 2),
            "kernel": pick(random, None, "epan", "rect", "triangular", "biweight", "cosine", "optcosine"),
            "width": pick(random, None, None, None, 1.3),
            "n": pick(random, None, None, 33, 1000),
            "cut": pick(random, None, None, 0, 1.5),
            "ext": pick(random, None, None, None, 2),
            "old_coords": pick(random, None, None, None, True),
        }
    )
    if random.random() < 0.3:
        r, py = r + ", weights = d$w / sum(d$w)", py + ", weights=d['w'] / d['w'].sum()"
    if random.random() < 0.4:
        return sample(random).then(f"density(x{r})", f"density(x{py})")
    shown = "values(k$bw, k$n, k$x[1:33], k$y / max(k$y) + 1)", "values(k.bw, k.n, k.x[:33], k.y / k.y.max() + 1)"
    return sample(random).then(f"k <- density(x{r}); {shown[0]}", f"k = density(x{py}); {shown[1]}", "values")


def bandwidth_rule(random):
    name = pick(random, "ucv", "bcv", "SJ", "SJ")
    options = {"nb": pick(random, None, 100, 3000), "tol": pick(random, None, None, 1e-3)}
    r, py = written(options | {"method": pick(random, None, None, "dpi") if name == "SJ" else None})
    if random.random() < 0.3:
        r, py = (text + ", lower = s / 50, upper = 2 * s" for text in (r, py))
    return sample(random).then(
        f"values(bw.{name}(x{r}), bw.nrd0(x), bw.nrd(x), nclass.FD(x), nclass.scott(x))",
        f"values(bw_{name.lower()}(x{py}), bw_nrd0(x), bw_nrd(x), nclass_fd(x), nclass_scott(x))",
        "values",
    )


def histogram(random):
    breaks = pick(random, None, "Scott", "FD", int(random.integers(1, 60)), [-2000, 0, 1, 2.5, 3, 2000], [-2e3, 2, 2e3])
    r, py = written({"breaks": breaks, "right": pick(random, None, False), "plot": False})
    return sample(random).then(f"hist(x{r})", f"hist(x{py})")


def round_numbers(random):
    low = float(
        pick(random, 0, 1, -1) * round(random.uniform(0, 10), pick(random, 0, 1, 5)) * 10.0 ** random.integers(-9, 9)
    )
    high = low + float(pick(random, 0, 1, 1, 1) * round(random.uniform(0, 10), 1) * 10.0 ** random.integers(-5, 9))
    n = int(random.integers(1, 30))
    r, py = written({"n": n, "min_n": pick(random, None, 0, 1, n), "high_u_bias": pick(random, None, None, 0.5, 3)})
    return Analysis(f"as.numeric(pretty(c({low!r}, {high!r}){r}))", f"pretty([{low!r}, {high!r}]{py})")


def surface(random):
    r, py = written(
        {"h": pick(random, None, 2, [3, 0.7]), "n": pick(random, 4, [3, 6]), "lims": pick(random, None, [-1, 4, -2, 2])}
    )
    return sample(random).then(
        f"k <- kde2d(x, y{r}); values(k$x, k$y, k$z)", f"k = kde2d(x, y{py}); values(k.x, k.y, k.z)", "values"
    )


def kernel_curve(random):
    width = f", bandwidth = s * {random.uniform(0.05, 2):.4f}"
    r, py = written(
        {
            "kernel": pick(random, None, "normal"),
            "n_points": pick(random, None, 7),
            "range_x": pick(random, None, None, [-1, 5]),
        }
    )
    return sample(random).then(
        f"k <- ksmooth(x, y{r}{width}); values(k$x, k$y)", f"k = ksmooth(x, y{py}{width}); values(k.x, k.y)", "values"
    )


def binned_curve(random):
    drv, size = pick(random, 0, 0, 1, 2), pick(random, 401, 51)
    r, py = written(
        {"drv": drv, "degree": pick(random, None, drv, 3), "gridsize": size, "truncate": pick(random, None, False)}
    )
    width = f", bandwidth = s * {random.uniform(1, 2):.4f}"
    r, py = r + width, py + width
    if random.random() < 0.3:
        r, py = f"{r} * seq(1, 2, length.out = {size})", f"{py} * np.linspace(1, 2, {size})"
    if random.random() < 0.4:
        r, py = r + ", range.x = mean(x) + c(-s, s)", py + ", range_x=[x.mean() - s, x.mean() + s]"
    given = pick(random, "x", "x, y", "x, y")
    return sample(random).then(
        f"k <- locpoly({given}{r}); values(k$x, k$y / max(abs(k$y)) + 2)",
        f"k = locpoly({given}{py}); values(k.x, k.y / abs(k.y).max() + 2)",
        "values",
        1e-6,
    )


def plug_in(random):
    r, py = written(
        {
            "blockmax": pick(random, None, 2, 8),
            "divisor": pick(random, None, 40),
            "trim": pick(random, None, 0, 0.05),
            "proptrun": pick(random, None, 0.1),
            "gridsize": pick(random, None, 201),
        }
    )
    name = pick(random, "a", "b", "u", "positive")
    frame = random_frame(random, missing=False)
    return frame.then(f"values(dpill(d${name}, d$y{r}))", f"values(dpill('y ~ {name}', d{py}))", "values", 1e-6)


def linear_smoother(random):
    names = pick(random, ["u"], ["b"], ["u", "b"])
    kernel, degree, k = pick(random, *R_KERNELS), pick(random, 0, 1, 2), int(random.integers(2, 30))
    width = round(random.uniform(0.7, 1.5) if kernel == "gaussian" else random.uniform(3, 4), 5)
    powers = f"poly(U, degree = {degree}, raw = TRUE)" if degree else "NULL"
    definition, call = pick(
        random,
        (
            f"U <- sweep(X, 2, p) / {width}; u <- U; K <- w * apply({R_KERNELS[kernel]}, 1, prod); B <- cbind(rep(1, n), {powers}); solve(crossprod(B, K * B), t(K * B))[1, ]",
            f"local_poly(formula, d, weights='w', bandwidth={width}, degree={degree}, kernel='{kernel}')",
        ),
        (
            f"K <- w * (1:n %in% order(rowSums(sweep(X, 2, p)^2))[1:{k}]); K / sum(K)",
            f"knn_reg(formula, d, weights='w', k={k})",
        ),
    )
    r = f"""X <- as.matrix(d[c({", ".join(map(repr, names))})]); w <- d$w; l <- function(p) {{ {definition} }}
L <- t(apply(X, 1, l)); f <- drop(L %*% d$y); v <- drop(L^2 %*% (1 / w)); df <- n - 2 * sum(diag(L)) + sum(w * v)
values(f, diag(L), df, f + qt(0.95, df) * sqrt(v * sum(w * (d$y - f)^2) / df))"""
    py = f"""formula = 'y ~ {" + ".join(names)}'; fit = {call}
values(fit.fitted(), fit.hatvalues(), fit.df_residual(), fit.predict(interval="confidence", level=0.9)["upr"])"""
    return random_frame(random, missing=False).then(r, py, "values")


def generate(random):
    kinds = density, density, bandwidth_rule, histogram, round_numbers, surface, kernel_curve, binned_curve, plug_in
    return pick(random, *kinds, linear_smoother)(random)
