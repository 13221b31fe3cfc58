"""Random frames and formulas, written in both languages."""

from dataclasses import dataclass


@dataclass
class Analysis:
    """The same analysis in R and in Python, compared as tests/recorded/README.md describes."""

    r: str
    py: str
    mode: str = ""
    tolerance: float | str = ""

    def then(self, r, py, mode="", tolerance=""):
        return Analysis(f"{self.r}\n{r}", f"{self.py}\n{py}", mode, tolerance)


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def random_frame(random, *, rows=None, missing=True, scales=(0.01, 1, 1, 100)):
    """Return the code that makes a frame `d` from R's random stream.

    Numbers `a`, `b` and `u` (positive, with ties); factors `f` and `g`; weights `w`; and the responses `y`, `positive`,
    `binary`, `count` and `grade` (three ordered classes). With `missing`, `b` and `f` may have gaps.
    """
    seed, n = random.integers(1e6), rows or pick(random, 40, 75, 150, 400)
    unit, origin = pick(random, *scales), pick(random, 0, 0, 3)
    gaps = pick(random, 0, 0, 0.05) if missing else 0
    r = f"""set.seed({seed}); n <- {n}; a <- rnorm(n); b <- rnorm(n) + a / 2; u <- floor(runif(n, 10, 60)) / 10
f <- sample(c("p", "q", "r"), n, TRUE); g <- sample(c("no", "yes"), n, TRUE); s <- 0.7 * a - 0.4 * b + sin(u) + 0.5 * (f == "q")
d <- data.frame(a = (a + {origin}) * {unit}, b = b, u = u, f = factor(f), g = factor(g), w = floor(runif(n, 1, 5)), y = s + rnorm(n))
d$positive <- exp(s / 3 + rnorm(n) / 4); d$binary <- 1 * (s + 2 * rnorm(n) > 0); d$count <- floor(exp(1 + s / 3 + rnorm(n) / 2))
d$grade <- cut(s + 2 * rnorm(n), c(-Inf, -1, 1, Inf), c("low", "mid", "top")); d$b[runif(n) < {gaps}] <- NA; d$f[runif(n) < {gaps}] <- NA"""
    py = f"""set_seed({seed}); n = {n}; a = rnorm(n); b = rnorm(n) + a / 2; u = np.floor(runif(n, 10, 60)) / 10
f = sample(["p", "q", "r"], n, True); g = sample(["no", "yes"], n, True); s = 0.7 * a - 0.4 * b + np.sin(u) + 0.5 * (f == "q")
d = pd.DataFrame(dict(a=(a + {origin}) * {unit}, b=b, u=u, f=factor(f), g=factor(g), w=np.floor(runif(n, 1, 5)), y=s + rnorm(n)), index=[str(i + 1) for i in range(n)])
d["positive"] = np.exp(s / 3 + rnorm(n) / 4); d["binary"] = 1.0 * (s + 2 * rnorm(n) > 0); d["count"] = np.floor(np.exp(1 + s / 3 + rnorm(n) / 2))
d["grade"] = cut(s + 2 * rnorm(n), [-np.inf, -1, 1, np.inf], ["low", "mid", "top"]); d.loc[runif(n) < {gaps}, "b"] = np.nan; d.loc[runif(n) < {gaps}, "f"] = np.nan"""
    return Analysis(r, py)


def random_terms(random):
    """Return the right-hand side of a formula for `random_frame`."""
    curve = pick(random, "u", "log(u)", "poly(u, 2)", "ns(u, 3)", "u + I(u^2)", "scale(u)")
    return pick(
        random, "a", "a + b", f"a + {curve}", f"b + f + {curve}", "a * f", "f * g + b", "a * b + g", "g / a + u"
    )
