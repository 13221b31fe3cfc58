"""Jobs that follow a fit. Each side starts from a fitted model, whose own cost is not counted."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

import npformula as nf
from tests.benchmarks.harness import PREDICTORS, Benchmark, survey

NOISE = [f"z{i}" for i in range(182)]


def wide(rows):
    noise = np.random.default_rng(2).normal(size=(rows, len(NOISE)))
    return survey(rows).join(pd.DataFrame(noise, columns=NOISE))


def many_levels(rows):
    codes = np.random.default_rng(2).integers(500, size=rows)
    return survey(rows).assign(g=pd.Categorical.from_codes(codes, [f"g{code:03}" for code in range(500)]))


def rough(rows):
    """Return text columns, weights, and a predictor that is 5% missing."""
    d = survey(rows).astype({"f": str, "g": str})
    return d.assign(w=1.0 + np.arange(rows) % 3, x3=d["x3"].mask(np.arange(rows) % 20 == 0))


@dataclass
class Model:
    function: str
    formula: str
    family: str | None = None
    frame: Callable = survey
    weights: str | None = None

    @property
    def options(self):
        return {name: value for name, value in {"family": self.family, "weights": self.weights}.items() if value}

    def fit(self, d):
        return getattr(nf, self.function)(self.formula, d, **self.options)

    @property
    def r(self):
        extra = {"polr": ", Hess = TRUE", "multinom": ", trace = FALSE"}.get(self.function, "")
        options = "".join(f", {name} = {value}" for name, value in self.options.items())
        return f"{self.function}({self.formula}, data = d{options}{extra})"


SHAPES = {
    "lm of 200 columns": Model("lm", f"y ~ {PREDICTORS} + {' + '.join(NOISE)}", frame=wide),
    "lm of 500 levels": Model("lm", "y ~ x1 + x2 + f + g", frame=many_levels),
    "rough lm": Model("lm", "y ~ x1 * f + ns(x2, 4) + x3 + g", frame=rough, weights="w"),
    "rough logit": Model("glm", "binary ~ x1 * f + ns(x2, 4) + x3 + g", "binomial", rough, "w"),
    "lm of three responses": Model("lm", f"cbind(y, curve, count) ~ {PREDICTORS}"),
}


def following(name, model, rows, r, ours, libraries=(), **options):
    """Time `ours` on a shallow copy of the fit, so that no repeat finds a cached result."""
    loading = "".join(f"suppressMessages(library({library})); " for library in libraries)
    return Benchmark(
        f"{name}, {rows:,} rows",
        lambda: model.frame(rows),
        lambda fit: ours(copy.copy(fit)),
        r=r,
        r_setup=f"{loading}fit <- {model.r}",
        setup=model.fit,
        **options,
    )


def in_statsmodels(model, job):
    """Return the peer that does `job` on statsmodels' fit. That is made in the first call, which is never the best."""

    def peer(d):
        if "statsmodels" not in vars(d):
            import statsmodels.api as sm

            design = model.fit(d).design
            vars(d)["statsmodels"] = sm.OLS(design.y, design.x).fit()._results
        result = copy.copy(vars(d)["statsmodels"])
        result._cache = {}
        return job(result)

    return {"statsmodels": peer}
