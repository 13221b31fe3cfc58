"""Kernel smoothers and densities."""

import numpy as np
import pandas as pd

import npformula as nf
from tests.benchmarks.harness import Benchmark, survey

NUMBERS = [f"x{i}" for i in range(1, 9)]


def wave(rows):
    random = np.random.default_rng(1)
    x, z = np.sort(random.uniform(0, 10, rows)), random.normal(size=rows)
    return pd.DataFrame({"x": x, "z": z, "y": np.sin(x) + z / 4 + random.normal(size=rows) / 2})


def shuffled(rows):
    return wave(rows).sample(frac=1, random_state=1).reset_index(drop=True)


def kernel_reg(frame, names, bandwidths):
    from statsmodels.nonparametric.kernel_regression import KernelReg

    return KernelReg(frame["y"], frame[names], "c" * len(names), "ll", bw=bandwidths).fit()[0]


def nearest(frame, names):
    from sklearn.neighbors import KNeighborsRegressor

    return KNeighborsRegressor(25).fit(frame[names], frame["y"]).predict(frame[names])


def searched(frame):
    """Choose a bandwidth, and return a number that any sample of the wave shares: the error, to a factor of two."""
    return round(np.log2(nf.local_poly("y ~ x", frame).loocv() / 0.3125))


def drawn(fit):
    import matplotlib.pyplot as plt

    figure = fit.plot().figure
    figure.canvas.draw()
    plt.close(figure)
    return fit.nobs()


def fitted_and_summarised(frame):
    return nf.local_poly("y ~ x", frame, bandwidth=0.2).summary().fit


def with_r(name, rows, ours, r, **options):
    return Benchmark(f"{name}, {rows:,} rows", lambda: shuffled(rows), ours, r=r, **options)


BENCHMARKS = [
    # ksmooth ends its kernel at four standard deviations, and returns the points in order.
    Benchmark(
        "smoothers: nadaraya_watson at all of 20,000 rows",
        lambda: shuffled(20_000),
        lambda d: nf.nadaraya_watson("y ~ x", d, bandwidth=0.2).fitted().to_numpy()[d["x"].to_numpy().argsort()],
        r='ksmooth(d$x, d$y, "normal", 0.2 / 0.3706506, x.points = d$x)$y',
        goal=10,
        tolerance=1e-4,
    ),
    Benchmark(
        "smoothers: local_poly at all of 3,000 rows",
        lambda: shuffled(3000),
        lambda d: nf.local_poly("y ~ x", d, bandwidth=0.2).fitted(),
        peers={"statsmodels": lambda d: kernel_reg(d, ["x"], [0.2])},
        goal=10,
    ),
    Benchmark(
        "smoothers: local_poly in two predictors, 3,000 rows",
        lambda: shuffled(3000),
        lambda d: nf.local_poly("y ~ x + z", d, bandwidth=[0.4, 0.8]).fitted(),
        peers={"statsmodels": lambda d: kernel_reg(d, ["x", "z"], [0.4, 0.8])},
    ),
    Benchmark(
        "smoothers: local_poly and its summary, 400 rows, beside the fit alone",
        lambda: shuffled(400),
        lambda d: fitted_and_summarised(d).fitted(),
        peers={"statsmodels": lambda d: kernel_reg(d, ["x"], [0.2])},
    ),
    Benchmark(
        "smoothers: automatic bandwidth, 100,000 rows beside 10,000 (at most 15 times)",
        lambda: shuffled(100_000),
        searched,
        peers={"10,000 rows": lambda d: searched(d.iloc[:10_000])},
        goal=1 / 15,
    ),
    Benchmark(
        "smoothers: plot of 1,000,000 rows beside the fit (at most 5 times)",
        lambda: shuffled(1_000_000),
        lambda d: drawn(nf.local_poly("y ~ x", d, bandwidth=0.2)),
        peers={"fit": lambda d: len(nf.local_poly("y ~ x", d, bandwidth=0.2).fitted())},
        goal=1 / 5,
    ),
    *(
        Benchmark(
            f"smoothers: knn_reg on {' and '.join(names)}, {rows:,} rows",
            lambda rows=rows: shuffled(rows),
            lambda d, names=names: nf.knn_reg(f"y ~ {' + '.join(names)}", d, k=25).fitted(),
            peers={"scikit-learn": lambda d, names=names: nearest(d, names)},
            goal=goal,
        )
        for names, rows, goal in [(["x"], 400, 1), (["x"], 200_000, 2), (["x", "z"], 200_000, 2)]
    ),
    Benchmark(
        "smoothers: knn_reg on eight predictors, 10,000 rows",
        lambda: survey(10_000),
        lambda d: nf.knn_reg(f"y ~ {' + '.join(NUMBERS)}", d, k=25).fitted(),
        peers={"scikit-learn": lambda d: nearest(d, NUMBERS)},
    ),
    *(
        with_r(f"smoothers: {name}", rows, ours, r, goal=goal)
        for name, ours, r, large in [
            ("regressogram", lambda d: nf.regressogram("y ~ x", d, bins=20).fitted(), "ave(d$y, cut(d$x, seq(min(d$x), max(d$x), length.out = 21), include.lowest = TRUE))", 1_000_000),
            ("ksmooth", lambda d: nf.ksmooth(d["x"], d["y"], "normal", 0.5).y, 'ksmooth(d$x, d$y, "normal", 0.5)$y', 20_000),
            ("density", lambda d: nf.density(d["z"]).y, "density(d$z)$y", 2_000_000),
            ("bw_sj", lambda d: nf.bw_sj(d["z"]), "bw.SJ(d$z)", 2_000_000),
            ("bw_ucv", lambda d: nf.bw_ucv(d["z"]), "bw.ucv(d$z)", 2_000_000),
            ("hist", lambda d: nf.hist(d["z"], plot=False).counts, "hist(d$z, plot = FALSE)$counts", 2_000_000),
            ("kde2d", lambda d: nf.kde2d(d["x"], d["y"]).z, "kde2d(d$x, d$y)$z", 200_000),
            ("locpoly", lambda d: nf.locpoly(d["x"], d["y"], bandwidth=0.3).y, "KernSmooth::locpoly(d$x, d$y, bandwidth = 0.3)$y", 2_000_000),
            ("dpill", lambda d: nf.dpill(d["x"], d["y"]), "KernSmooth::dpill(d$x, d$y)", 1_000_000),
        ]
        for rows, goal in [(400, 1), (large, 2)]
    ),
    # Picking two columns out of a frame takes pandas a fifth of R's whole time for these.
    *(
        Benchmark(f"smoothers: {name}, 400 rows, from arrays", lambda: shuffled(400), ours, r, goal=1, setup=lambda d: (d["x"].to_numpy(), d["y"].to_numpy()))
        for name, ours, r in [
            ("ksmooth", lambda xy: nf.ksmooth(*xy, "normal", 0.5).y, 'ksmooth(d$x, d$y, "normal", 0.5)$y'),
            ("locpoly", lambda xy: nf.locpoly(*xy, bandwidth=0.3).y, "KernSmooth::locpoly(d$x, d$y, bandwidth = 0.3)$y"),
        ]
    ),
]  # fmt: skip
