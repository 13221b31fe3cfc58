import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from npformula import anova, loess, loess_smooth, lowess, scatter_smooth, smooth_spline
from npformula.conditions import NpformulaError, NpformulaWarning
from npformula.core.loess.windows import Pyramid
from npformula.fits.smoother import LinearSmoother


def scatter(rows, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": random.exponential(size=rows), "z": random.normal(size=rows)})
    frame["w"] = random.integers(4, size=rows).astype(float)
    return frame.assign(y=np.sin(2 * frame["x"]) + frame["z"] ** 2 + random.normal(size=rows))


def local_quadratic(x, y, at, span):
    offsets = x - at
    radius = np.sort(np.abs(offsets))[int(span * len(x)) - 1]
    kernel = np.maximum(1 - np.abs(offsets / radius) ** 3, 0) ** 3
    return np.polyfit(offsets, y, 2, w=np.sqrt(kernel))[-1]


@pytest.mark.parametrize(("rows", "span"), [(200, 0.3), (3000, 0.5), (3000, 0.01)])
def test_the_direct_surface_is_its_definition(rows, span):
    frame = scatter(rows)
    x, y = frame["x"].to_numpy(), frame["y"].to_numpy()
    chosen = [*range(20), x.argmin(), x.argmax()]
    fitted = loess("y ~ x", frame, span=span, surface="direct").fitted().to_numpy()
    assert_allclose(fitted[chosen], [local_quadratic(x, y, x[row], span) for row in chosen], atol=1e-9)


@pytest.mark.parametrize("surface", ["interpolate", "direct"])
@pytest.mark.parametrize(("formula", "span"), [("y ~ x", 0.75), ("y ~ x", 0.09), ("y ~ x + z", 0.2)])
def test_shortcuts_agree_with_the_smoother_matrix(formula, span, surface):
    frame = scatter(300)
    fit = loess(formula, frame, weights="w", span=span, surface=surface, statistics="exact")
    matrix, weights = fit.smoother_weights().to_numpy(), frame["w"].to_numpy()
    square = (np.eye(300) - matrix) @ (np.eye(300) - matrix).T
    assert_allclose(matrix @ frame["y"], fit.fitted(), atol=1e-9)
    assert_allclose(matrix.diagonal(), fit.hatvalues(), atol=1e-9)
    assert_allclose([square.trace(), np.vdot(square, square)], [fit.one_delta, fit.two_delta], rtol=1e-9)
    lengths = np.sqrt((matrix[:, weights > 0] ** 2 / weights[weights > 0]).sum(axis=1))
    assert_allclose(fit.predict(se=True).se_fit, fit.s * lengths, rtol=1e-8)


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ x + z"])
def test_many_points_are_evaluated_as_few_are(formula):
    frame = scatter(8000).round(1)
    fit = loess(formula, frame)
    assert_allclose(fit.fitted().head(200), fit.predict(frame.head(200)), atol=1e-11)


@pytest.mark.parametrize("change", [lambda x: x * 1e-150, lambda x: x * 1e60, lambda x: x * 3600 + 1.7e9])
def test_units_and_origin_do_not_matter(change):
    frame = scatter(120)
    moved = frame.assign(x=change(frame["x"]))
    for formula in ("y ~ x", "y ~ x + z"):
        assert_allclose(*(loess(formula, each, family="symmetric").fitted() for each in (frame, moved)), atol=1e-6)
    assert_allclose(lowess("y ~ x", frame).y, lowess("y ~ x", moved).y, atol=1e-6)


@pytest.mark.parametrize("criterion", ["loocv", "gcv", "aicc"])
def test_the_chosen_span_is_the_best_of_all(criterion):
    frame = scatter(50)
    fit = loess("y ~ x", frame, span=criterion, degree=1)
    scores = {size / 50: getattr(loess("y ~ x", frame, span=size / 50, degree=1), criterion)() for size in range(8, 51)}
    assert fit.span == fit.tuning.best == min(scores, key=scores.get)


@pytest.mark.parametrize("smoother", [lambda d: loess("y ~ x", d), lambda d: smooth_spline("y ~ x", d, df=6)])
def test_the_simultaneous_band_covers_the_smoothed_curve(smoother):
    frame, grid = scatter(100), {"x": np.linspace(0.02, 4, 150)}
    fit = smoother(frame)
    band, errors = fit.predict(grid, interval="simultaneous"), fit.predict(grid, se_fit=True).se_fit
    noise = np.random.default_rng(1).normal(size=(100, 4000))
    scales = np.sqrt(np.square(noise - fit.smoother_weights().to_numpy() @ noise).sum(axis=0) / fit.df_residual())
    strays = np.abs(fit.smoother_weights(grid).to_numpy() @ noise) / scales
    reach = (band["upr"] - band["fit"]).to_numpy() / fit.sigma()
    assert errors.notna().all()
    assert 0.94 < (strays <= reach[:, None]).all(axis=0).mean() < 0.975


def test_blocks_stand_for_their_points():
    random = np.random.default_rng(2)
    x, weights = np.sort(random.normal(size=2000).round(2)), random.random((2000, 1))
    edges, centres = np.sort(random.integers(2001, size=(30, 3))), random.normal(size=30)
    pyramid = Pyramid(x, 5, 30)
    counts, positions, offsets = pyramid.cover(edges, centres)
    sums = np.bincount(np.repeat(np.arange(30), counts), pyramid.extend(weights)[positions, 0] * offsets**5)
    windows = zip(edges, centres, strict=True)
    assert_allclose(sums, [weights[a:b, 0] @ (x[a:b] - centre) ** 5 for (a, _, b), centre in windows], rtol=1e-10)


def test_an_exact_fit_is_not_reweighted_by_its_rounding():
    x = np.repeat([0.0, 1, 2, 3, 4, 5, 7, 13], [2, 10, 10, 8, 6, 2, 1, 1])
    assert_allclose(lowess(x, x, iter=5, delta=0).y, x, atol=1e-10)
    assert (loess("y ~ x", {"x": x, "y": x * x}, family="symmetric", span=1).robust == 1).all()


def test_a_fit_pickles_and_threads_share_it():
    frame = scatter(200)
    fit = pickle.loads(pickle.dumps(loess("y ~ x + z", frame)))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: fit.predict(frame, se=True).se_fit, range(4)))
    assert all(result.equals(results[0]) for result in results)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: loess("y ~ x", d, span=-1), "'span'"),
        (lambda d: loess("y ~ w", d, span=0.1), "span 0.1 is too small"),
        (lambda d: loess("y ~ I(0 * x)", d), "constant"),
        (lambda d: loess("y ~ x", d, parametric="x"), "'parametric'"),
        (lambda d: loess("y ~ x + z", d, drop_square="q"), "'drop_square' names 'q'"),
        (lambda d: loess("y ~ x", d, control={"surf": "direct"}), "did you mean 'surface'"),
        (lambda d: loess("y ~ x", d, statistics="none").predict(se=True), "statistics"),
        (lambda d: loess("y ~ x", scatter(5001), surface="direct", statistics="exact"), "rank 5,000"),
        (lambda d: anova(loess("y ~ x", d), loess("y ~ x", d.head(50))), "same size"),
        (lambda d: lowess(d["x"], d["y"][:5]), "lengths differ"),
        (lambda d: lowess([1, np.nan], [1, 2]), "'x' has 1 missing"),
        (lambda d: lowess("y ~ x", d, f=0), "'f'"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(NpformulaError, match=message):
        call(scatter(60))


def test_an_empty_neighbourhood_gives_na_and_one_warning():
    frame = pd.DataFrame({"x": np.arange(20.0), "y": np.arange(20.0) % 3})
    fit = loess("y ~ x", frame, span=0.1, degree=0, surface="direct")
    with pytest.warns(NpformulaWarning, match="no row has weight") as caught:
        assert fit.predict({"x": [3, 3.5, 8.5]}).isna().tolist() == [False, True, True]
    assert len(caught) == 1


@pytest.mark.parametrize("smoother", [loess, smooth_spline])
def test_the_tube_is_measured_on_rows_with_the_weights_angles(smoother):
    fit, points = smoother("y ~ x", scatter(2500), weights="w"), np.linspace(0.1, 5, 7)[:, None]
    short, long = (np.vstack(list(kind.tube_blocks(fit, points))) for kind in (type(fit), LinearSmoother))
    assert short.shape[1] < 200
    products = [units @ units.T for rows in (short, long) for units in [rows / np.linalg.norm(rows, axis=1)[:, None]]]
    assert_allclose(*products, atol=1e-8)


@pytest.mark.parametrize(("formula", "span"), [("y ~ x", 0.75), ("y ~ I(x^6)", 0.1), ("y ~ x + round(z)", 1)])
def test_leverages_of_many_rows_are_those_found_a_few_at_a_time(formula, span):
    surface = loess(formula, scatter(12_000), span=span, weights="w").surface
    x = surface.fits.neighbourhoods.x
    few = np.concatenate([surface.own_shares(part) for part in np.array_split(x, 12, axis=1)])
    assert_allclose(surface.own_shares(x), few, rtol=1e-9)


def test_variances_along_a_long_direct_line_are_those_of_the_weights():
    fit = loess("y ~ x", scatter(1100), span=0.2, weights="w", surface="direct")
    points = np.linspace(-1, 9, 80)[:, None]
    assert_allclose(fit.variance_factors(points), LinearSmoother.variance_factors(fit, points), rtol=1e-9)


def test_scatter_smooth_draws_the_points_and_their_curve():
    frame = scatter(60)
    ax = scatter_smooth(frame["z"], frame["y"], col=3, lpars={"col": "red"})
    assert_allclose(ax.lines[-1].get_ydata(), loess_smooth("y ~ z", frame).y)
    assert (ax.get_xlabel(), ax.lines[-1].get_color()) == ("z", "red")
    with pytest.raises(NpformulaError, match="one predictor"):
        loess_smooth("y ~ x + z", frame)


@pytest.mark.parametrize(("formula", "span"), [("y ~ x + z", 0.5), ("y ~ exp(2 * x) + round(z)", 0.6), ("y ~ x", 0.1)])
def test_summed_variances_of_a_direct_surface_are_those_of_the_weights(formula, span):
    fit = loess(formula, scatter(300), span=span, weights="w", surface="direct", degree=1)
    for points in (own := fit.points_of(fit.frame), 1.3 * own[:40]):
        assert_allclose(fit.variance_factors(points), LinearSmoother.variance_factors(fit, points), rtol=1e-9)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x", {"span": 0.05, "weights": "w"}),
        ("y ~ I(exp(3 * z))", {"degree": 0}),
        ("y ~ x + z", {"span": 0.2}),
        ("y ~ x + z", {"parametric": "z", "drop_square": "z"}),
    ],
)
def test_the_leverages_of_many_rows_are_their_own_weights(formula, options):
    frame = scatter(12_000)
    fit = loess(formula, frame, **options)
    rows = np.flatnonzero(frame["w"] > 0)[::150]
    own = fit.smoother_weights(frame.iloc[rows]).to_numpy()[np.arange(len(rows)), rows]
    assert_allclose(fit.leverages[rows], own, rtol=1e-9)


@pytest.mark.parametrize(("rows", "span"), [(300, 2 / 3), (300, 0.03), (900, 0.1)])
def test_lowess_is_a_weighted_line_at_each_point(rows, span):
    frame = scatter(rows).round(3).sort_values("x")
    x, y, expected = frame["x"].to_numpy(), frame["y"].to_numpy(), []
    for offsets in x - x[:, None]:
        shares = np.abs(offsets) / np.sort(np.abs(offsets))[int(span * rows + 1e-7) - 1]
        kernel = np.where(shares <= 0.001, 1.0, (1 - shares**3) ** 3 * (shares <= 0.999))
        is_sloped = np.cov(offsets, aweights=kernel, ddof=0) > (0.001 * np.ptp(x)) ** 2
        expected.append(np.polyfit(offsets, y, int(is_sloped), w=np.sqrt(kernel))[-1])
    assert_allclose(lowess(x, y, span, iter=0, delta=0).y, expected, atol=1e-9)
