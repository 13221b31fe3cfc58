"""Each fast method against the estimator's definition, computed point by point."""

import math
import warnings

import numpy as np
import pytest

import npformula as nf
from npformula.core.smoothing.problem import monomials

KERNELS = {
    "gaussian": lambda u: np.exp(-(u**2) / 2),
    "epanechnikov": lambda u: np.maximum(1 - u**2, 0),
    "tricube": lambda u: np.maximum(1 - np.abs(u) ** 3, 0) ** 3,
    "uniform": lambda u: 1.0 * ((u > -1) & (u <= 1)),
    "triangular": lambda u: np.maximum(1 - np.abs(u), 0),
    "biweight": lambda u: np.maximum(1 - u**2, 0) ** 2,
}
DESIGNS = {
    "uniform": lambda random, n: random.uniform(0, 10, n),
    "skewed": lambda random, n: random.lognormal(0, 1.2, n),
    "tied": lambda random, n: np.round(random.normal(5, 2, n), 2),
    "clustered": lambda random, n: random.integers(4, size=n) * 3 + random.normal(size=n) * 0.05,
    "outlying": lambda random, n: np.append(random.uniform(0, 10, n - 2), [300, 1e5]),
    "timestamps": lambda random, n: 1.7e9 + random.uniform(0, 10, n),
}


def frame_of(x, y, weights=None):
    columns = {f"x{axis}": column for axis, column in enumerate(x.T)}
    return columns if y is None else columns | {"y": y, "w": weights}


def formula_of(x):
    return "y ~ " + " + ".join(frame_of(x, None))


def polynomial_weights(x, weights, point, bandwidth, kernel, degree, order):
    """Return l(x) by a QR decomposition, or None where that is too ill-conditioned to be a standard."""
    u = (x - point) / bandwidth
    root = np.sqrt(weights * KERNELS[kernel](u).prod(axis=1))
    powers = monomials(x.shape[1], degree)
    design = np.column_stack([root * (u**power).prod(axis=1) for power in powers])
    lengths = np.linalg.norm(design, axis=0)
    if np.count_nonzero(root > 1e-30) < len(powers) or not lengths.all():
        return None
    q, r = np.linalg.qr(design / lengths)
    if np.linalg.cond(r) > 1e5:
        return None
    place = powers.index(order)
    factor = math.prod(map(math.factorial, order)) / (bandwidth**order).prod() / lengths[place]
    return factor * root * (q @ np.linalg.inv(r)[place])


def check_polynomial(random, x, bandwidth, kernel, degree, count=12):
    n, dimensions = x.shape
    weights = random.lognormal(size=n) * (random.random(n) > 0.05) if random.random() < 0.5 else np.ones(n)
    y = np.sin(x - x[0]).sum(axis=1) + random.normal(size=n) + 50
    fit = nf.local_poly(
        formula_of(x), frame_of(x, y, weights), bandwidth=bandwidth, kernel=kernel, degree=degree, weights="w"
    )
    order = monomials(dimensions, degree)[random.integers(math.comb(degree + dimensions, degree))]
    new = x + bandwidth * random.uniform(-0.3, 0.3, x.shape)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", nf.conditions.NpformulaWarning)
        fitted, leverages, deleted = fit.fitted().to_numpy(), fit.leverages, fit.deleted_estimates()
        found = fit.predict(frame_of(new, None), deriv=order, se_fit=True)
    checked, level = 0, (0,) * dimensions
    for row in [*np.argsort(x[:, 0])[[0, 1, -4, -1]], *random.integers(n, size=count)]:
        if (own := polynomial_weights(x, weights, x[row], bandwidth, kernel, degree, level)) is not None:
            assert fitted[row] == pytest.approx(own @ (y - 50) + 50, rel=0, abs=1e-9 * np.abs(own).sum())
            assert leverages[row] == pytest.approx(own[row], rel=1e-9, abs=1e-12)
            checked += 1
        others = weights * (np.arange(n) != row)
        if (own := polynomial_weights(x, others, x[row], bandwidth, kernel, degree, level)) is not None:
            assert deleted[row] == pytest.approx(own @ (y - 50) + 50, rel=0, abs=1e-9 * np.abs(own).sum())
        if (own := polynomial_weights(x, weights, new[row], bandwidth, kernel, degree, order)) is not None:
            expected = own @ (y - 50) + 50 * (order == level)
            assert found.fit.iloc[row] == pytest.approx(expected, rel=0, abs=1e-9 * np.abs(own).sum())
            error = fit.sigma() * np.sqrt((own[weights > 0] ** 2 / weights[weights > 0]).sum())
            assert found.se_fit.iloc[row] == pytest.approx(error, rel=1e-9)
            rows = fit.derivative(order).weight_rows(new[[row]])
            np.testing.assert_allclose(rows[0], own, rtol=0, atol=1e-9 * np.abs(own).max())
    return checked


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("kernel", KERNELS)
def test_one_predictor(kernel, design):
    random = np.random.default_rng([len(kernel), len(design)])
    checked = 0
    for degree, bandwidth in zip(random.permutation(6), [0.15, 1.1, 40.0], strict=False):
        x = DESIGNS[design](random, 1500)[:, None]
        checked += check_polynomial(random, x, np.array([bandwidth * random.uniform(1, 2)]), kernel, int(degree), 4)
    assert checked > 10


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("dimensions", "degree"), [(2, 0), (2, 2), (3, 1)])
def test_several_predictors(kernel, dimensions, degree):
    random = np.random.default_rng([len(kernel), dimensions, degree])
    x = np.column_stack([DESIGNS[name](random, 400) for name in ["timestamps", "tied", "skewed"][:dimensions]])
    assert check_polynomial(random, x, random.uniform(1, 4, dimensions), kernel, degree, 4) > 3


def nearest_weights(x, weights, point, k):
    distances = np.where(weights > 0, np.square(x - point).sum(axis=1), np.inf)
    chosen = weights * np.isin(np.arange(len(x)), np.argsort(distances, kind="stable")[:k])
    return chosen / chosen.sum()


@pytest.mark.parametrize("seed", range(18))
def test_nearest_neighbours(seed):
    random = np.random.default_rng(seed)
    n, dimensions, values = [40, 700][seed % 2], 1 + seed % 3 // 2, [4, 25, 10**9][seed // 6]
    x, y = random.integers(values, size=(n, dimensions)) * 1.0, random.normal(size=n)
    weights, k = random.integers(5, size=n) * 1.0, int(random.integers(1, 20))
    new = random.integers(-2, 2 * values + 2, size=(n, dimensions)) / 2
    fit = nf.knn_reg(formula_of(x), frame_of(x, y, weights), k=k, weights="w")
    predicted, fitted, deleted = fit.predict(frame_of(new, None)), fit.fitted(), fit.deleted_estimates()
    for row in random.integers(n, size=40):
        own, other = (nearest_weights(x, weights, point, k) for point in (x[row], new[row]))
        without = nearest_weights(x, weights * (np.arange(n) != row), x[row], k)
        found = fitted.iloc[row], fit.leverages[row], predicted.iloc[row], deleted[row]
        assert found == pytest.approx((own @ y, own[row], other @ y, without @ y), abs=1e-12)
    np.testing.assert_allclose(fit.smoother_weights(frame_of(new, None)) @ y, predicted, atol=1e-12)


@pytest.mark.parametrize("bins", [3, [2, 4], [[0, 1, 5, 10], 2]])
def test_a_regressogram_in_two_predictors_is_least_squares_on_its_boxes(bins):
    random = np.random.default_rng(1)
    x = random.uniform(0, 10, (300, 2))
    frame = frame_of(x, random.normal(size=300), random.uniform(1, 3, 300))
    fit = nf.regressogram("y ~ x0 + x1", frame, bins=bins, weights="w")
    a, b = (nf.cut(column, edges, include_lowest=True) for column, edges in zip(x.T, fit.edges, strict=True))
    boxes = nf.lm("y ~ a * b", frame | {"a": a, "b": b}, weights="w")
    np.testing.assert_allclose(fit.smoother_weights(), boxes.smoother_weights(), atol=1e-12)
    np.testing.assert_allclose(fit.fitted(), boxes.fitted(), atol=1e-12)
    for measure in ("edf", "loocv", "gcv", "sigma", "df_residual"):
        assert getattr(fit, measure)() == pytest.approx(getattr(boxes, measure)())
