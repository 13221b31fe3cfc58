"""Simulate the coverage of 95% simultaneous bands: ``python -m tests.models.smoothers.band_coverage``."""

import warnings

import numpy as np

import npformula as nf

ROWS, SAMPLES = 400, 4000
SMOOTHERS = [
    (nf.regressogram, {"bins": 4}),
    (nf.knn_reg, {"k": 15}),
    (nf.knn_reg, {"k": 50}),
    (nf.local_mean, {"bandwidth": 0.1}),
    (nf.local_mean, {"bandwidth": 0.2}),
    (nf.nadaraya_watson, {"bandwidth": 0.15}),
    (nf.local_poly, {"bandwidth": 0.15}),
    (nf.loess, {"span": 0.5}),
]


def coverage(fit, grid, errors):
    """Return the share of the columns of `errors` whose band covers the smoothed curve at every point of `grid`."""
    # Being linear, a fit to new errors is the weights times them, and its band is this one rescaled.
    leftover = np.eye(len(errors)) - fit.smoother_weights().to_numpy()
    sigmas = np.sqrt(np.square(leftover @ errors).sum(axis=0) / np.square(leftover).sum())
    band = fit.predict(grid, interval="simultaneous")
    reaches = (band["upr"] - band["fit"]).to_numpy() / fit.sigma()
    points, worst = np.column_stack(list(grid.values())), np.zeros(errors.shape[1])
    for rows in np.array_split(np.flatnonzero(np.isfinite(reaches)), len(points) // 1000 + 1):
        weights = (fit.weight_rows(points[rows]) / reaches[rows, None]).astype(np.float32)
        weights = weights[np.append(True, (weights[1:] != weights[:-1]).any(axis=1))]
        worst = np.maximum(worst, np.abs(weights @ errors.astype(np.float32)).max(axis=0))
    return (worst <= sigmas).mean()


def grid_over(data, names, count):
    axes = np.meshgrid(*(np.linspace(data[name].min(), data[name].max(), count) for name in names))
    return {name: axis.ravel() for name, axis in zip(names, axes, strict=True)}


if __name__ == "__main__":
    warnings.simplefilter("ignore", nf.conditions.DataWarning)
    random = np.random.default_rng(1)
    data, errors = {name: random.random(ROWS) for name in "xzy"}, random.normal(size=(ROWS, SAMPLES))
    for function, options in SMOOTHERS:
        found = [
            coverage(function("y ~ " + " + ".join(names), data, **options), grid_over(data, names, count), errors)
            for names, count in [("x", 4000), ("xz", 50), ("xz", 400)]
        ]
        print(function.__name__, options, *(f"{share:.1%}" for share in found), flush=True)
