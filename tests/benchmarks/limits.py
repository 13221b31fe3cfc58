"""``python -m tests.benchmarks.limits`` sets the large fits beside the least that the machine could take for them.

The limit is the time, on one core, of the passes over the design and the matrix products that the method needs: a pass
is one matrix-vector product from memory, and a product is timed on a block that stays in cache. The last column
adds the exponentials and logarithms that the likelihood takes of each row, each time that it is evaluated.
"""

import timeit

import numpy as np
from threadpoolctl import threadpool_limits

import npformula as nf
from tests.benchmarks.harness import PREDICTORS, survey

CACHED_ROWS = 2000


def seconds(job):
    return min(timeit.repeat(job, number=1, repeat=15))


def limit(x, passes, products, width):
    """Return the time to write the design, pass over it, and form cross-products of `width` columns."""
    block, vector = np.ones((width, CACHED_ROWS)), np.ones(x.shape[1])
    writing = seconds(lambda: np.ones(x.shape, order="F"))
    return (
        writing
        + passes * seconds(lambda: x @ vector)
        + products * len(x) / CACHED_ROWS * seconds(lambda: block @ block.T)
    )


def functions_time(fit):
    """Return the time of the exponentials and logarithms in a fit."""
    if fit.kind == "lm":
        return 0.0
    evaluations = fit.iter + 1 if fit.kind == "glm" else NEWTON_STEPS + 1
    exponentials = {"glm": 1, "polr": 2}.get(fit.kind) or len(fit.classes) - 1
    values = np.random.default_rng(1).random(CACHED_ROWS)
    each = exponentials * seconds(lambda: np.exp(values)) + seconds(lambda: np.log(values))
    return evaluations * each * fit.design.rows / CACHED_ROWS


def needs(fit):
    """Return the passes, the products and their width. Newton's method needs both for each step, and for the errors."""
    if fit.kind == "lm":
        return 2, 1, fit.rank + 1
    if fit.kind == "glm":
        return fit.iter + 1, fit.iter, fit.rank + 1
    # These fits take most of their steps without a Hessian, so only the last one is charged.
    return 2 * NEWTON_STEPS, 1, fit.rank


NEWTON_STEPS = 5  # what the plain method takes on these data
JOBS = [
    (nf.lm, "y", 1_000_000, {}),
    (nf.glm, "binary", 500_000, {"family": "binomial"}),
    (nf.multinom, "grade", 100_000, {}),
    (nf.polr, "grade", 50_000, {}),
]


def report(model, response, rows, options):
    frame = survey(rows)

    def job():
        fit = model(f"{response} ~ {PREDICTORS}", frame, **options)
        return fit, fit.standard_errors

    fit, threaded = job()[0], seconds(job)
    passes, products, width = needs(fit)
    with threadpool_limits(1):
        single, least = seconds(job), limit(fit.design.x, passes, products, width)
    times = " | ".join(f"{1000 * value:.3g}" for value in (threaded, single, least))
    with_functions = single / (least + functions_time(fit))
    return (
        f"| {fit.kind}, {rows:,} rows | {passes} | {products} | {times} | {single / least:.1f} | {with_functions:.1f} |"
    )


if __name__ == "__main__":
    times = "All cores, ms | One core, ms | Limit on one core, ms"
    print(f"| Fit | Passes | Products | {times} | Times the limit | With exp and log |")
    print("| --- |" + " ---: |" * 7)
    for job in JOBS:
        print(report(*job), flush=True)
