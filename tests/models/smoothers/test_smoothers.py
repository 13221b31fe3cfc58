"""Tuning, bands, units, bad input and plots of the linear smoothers."""

import pickle
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest

import npformula as nf
from npformula.conditions import ArgumentError, DataError, DataWarning, FitError, FormulaError, NotApplicableError

TUNED = {nf.regressogram: "bins", nf.knn_reg: "k", nf.local_mean: "bandwidth", nf.local_poly: "bandwidth"}
GIVEN = {
    "lm": lambda formula, data, **options: nf.lm("y ~ poly(x, 4)", data, **options),
    "regressogram": partial(nf.regressogram, bins=np.linspace(0, 1, 9)),
    "knn_reg": partial(nf.knn_reg, k=15),
    "local_mean": partial(nf.local_mean, bandwidth=0.08),
    "nadaraya_watson": partial(nf.nadaraya_watson, bandwidth=0.05),
    "local_poly": partial(nf.local_poly, bandwidth=0.25, degree=2, kernel="tricube"),
    "loess": partial(nf.loess, span=0.4),
    "smooth_spline": partial(nf.smooth_spline, df=7),
}
OWN = ["regressogram", "knn_reg", "local_mean", "nadaraya_watson", "local_poly"]


def wave(n=120, seed=0):
    random = np.random.default_rng(seed)
    x, z = random.random((2, n))
    return {"x": x, "z": z, "y": np.sin(8 * x) + z + random.normal(size=n) / 3, "w": random.uniform(1, 3, n)}


@pytest.mark.parametrize("name", GIVEN)
def test_the_measures_follow_from_the_weights(name):
    data = wave()
    fit = pickle.loads(pickle.dumps(GIVEN[name]("y ~ x", data)))
    weights = fit.smoother_weights().to_numpy()
    np.testing.assert_allclose(weights @ data["y"], fit.fitted(), atol=1e-9)
    np.testing.assert_allclose(weights.diagonal(), fit.hatvalues(), atol=1e-9)
    assert fit.edf() == pytest.approx(np.trace(weights))
    if name in OWN:
        assert fit.df_residual() == pytest.approx(np.square(np.eye(120) - weights).sum())


@pytest.mark.parametrize("name", OWN)
def test_loocv_is_what_refitting_gives(name):
    data = wave(60) | {"x": np.linspace(0, 1, 60) ** 1.2}
    fit = GIVEN[name]("y ~ x", data, weights="w")
    refits = [fit.update(subset=np.arange(60) != row).predict({"x": data["x"][[row]]}).item() for row in range(60)]
    assert fit.loocv() == pytest.approx(np.average((data["y"] - refits) ** 2, weights=data["w"]), rel=1e-9)


@pytest.mark.parametrize("name", [*GIVEN, "surface"])
def test_bands_cover_the_smoothed_curve(name):
    data, random = wave(), np.random.default_rng(1)
    if name == "surface":
        fit, axes = nf.local_poly("y ~ x + z", data, bandwidth=0.2), np.meshgrid(*[np.linspace(0.02, 0.98, 20)] * 2)
        grid = {"x": axes[0].ravel(), "z": axes[1].ravel()}
    else:
        fit, grid = GIVEN[name]("y ~ x", data), {"x": np.linspace(data["x"].min(), data["x"].max(), 400)}
    # Being linear, a fit to new errors is the weights times them, and its band is this one rescaled.
    errors = random.normal(size=(120, 4000))
    residuals = errors - fit.smoother_weights().to_numpy() @ errors
    sigmas = np.sqrt(np.square(residuals).sum(axis=0) / np.square(np.eye(120) - fit.smoother_weights()).sum().sum())
    strays = np.abs(fit.smoother_weights(grid).to_numpy() @ errors) / sigmas

    def covered(interval):
        band = fit.predict(grid, interval=interval)
        return strays <= (band["upr"] - band["fit"]).to_numpy()[:, None] / fit.sigma()

    assert 0.94 < covered("confidence").mean() < 0.96
    assert 0.935 < covered("simultaneous").all(axis=0).mean() < 0.98


def test_a_band_on_many_rows_is_as_wide_as_the_weights_make_it(monkeypatch):
    fit, point = nf.local_poly("y ~ x", wave(6000), bandwidth=0.1), {"x": [0.5]}
    clumped = [fit.predict(point, interval="simultaneous", deriv=order) for order in (0, 1)]
    monkeypatch.setattr("npformula.models.smoothers.kernels._CLUMPED_ROWS", 10**9)
    for order, band in enumerate(clumped):
        exact = fit.predict(point, interval="simultaneous", deriv=order)
        assert np.ptp(band.to_numpy()) == pytest.approx(np.ptp(exact.to_numpy()), rel=1e-3)


def test_a_long_tube_is_measured_well_enough_from_stretches(monkeypatch):
    fit, ends = nf.knn_reg("y ~ x", wave(1500), k=12), (np.zeros(1), np.ones(1))
    whole = fit.tube(*ends).length
    monkeypatch.setattr("npformula.fits.smoother._TUBE_CELLS", 0)
    assert 0 < abs(fit.tube(*ends).length / whole - 1) < 0.1


def test_the_search_passes_a_local_minimum():
    random = np.random.default_rng(3)
    x = random.random(400)
    fit = nf.nadaraya_watson("y ~ x", {"x": x, "y": 3 * x + np.sin(250 * x) + random.normal(size=400) / 3})
    scores = np.asarray(fit.tuning.scores)
    floors = fit.tuning.values[1:-1][(scores[1:-1] < scores[:-2]) & (scores[1:-1] < scores[2:])]
    assert floors.max() > 10 * fit.bandwidth
    assert fit.loocv() == pytest.approx(scores.min())


@pytest.mark.filterwarnings("ignore:loocv is undefined")
@pytest.mark.parametrize("function", TUNED)
def test_no_other_value_scores_better(function):
    fit = function("y ~ x", wave(70), weights="w")
    others = np.geomspace(0.01, 2, 80) if TUNED[function] == "bandwidth" else range(1, 70)
    assert fit.loocv() <= np.nanmin([fit.update(**{TUNED[function]: value}).loocv() for value in others]) + 1e-12


def test_k_for_many_rows_in_two_predictors_is_searched_until_the_best_is_behind(monkeypatch):
    data = wave(600) | {"y": np.random.default_rng(5).normal(size=600)}
    every = nf.knn_reg("y ~ x + z", data)
    monkeypatch.setattr("npformula.models.smoothers.neighbours._EVERY_K", 0)
    doubled = nf.knn_reg("y ~ x + z", data).tuning
    assert len(doubled.scores) > 64
    np.testing.assert_allclose(doubled.scores, every.tuning.scores[: len(doubled.scores)])
    monkeypatch.setattr("npformula.models.smoothers.neighbours._MOST_RANKED", 0)
    with pytest.warns(DataWarning, match="only up to 64"):
        nf.knn_reg("y ~ x + z", data)


@pytest.mark.parametrize("seed", range(8))
def test_k_for_many_rows_in_one_predictor_is_the_best_of_all(seed, monkeypatch):
    random = np.random.default_rng(seed)
    x = np.round(random.random(600), [1, 9][seed % 2])
    data = {"x": x, "y": seed // 2 * np.sin(6 * x) + random.standard_t(3, 600)}
    every = nf.knn_reg("y ~ x", data)
    monkeypatch.setattr("npformula.models.smoothers.neighbours._EVERY_K", 0)
    pruned = nf.knn_reg("y ~ x", data)
    assert pruned.k == every.k
    assert len(pruned.tuning.values) < len(every.tuning.values)


@pytest.mark.parametrize("count", [1, 20, 300])
def test_a_regressogram_of_many_rows_closes_its_bins_on_the_right(count):
    random = np.random.default_rng(count)
    x, y = random.integers(-1, count + 2, 5000), random.normal(size=5000)
    with pytest.warns(DataWarning, match="outside the bins"):
        fitted = nf.regressogram("y ~ x", {"x": x, "y": y}, bins=range(count + 1)).fitted()
    bins = np.where(x == 0, 1, x)
    means = np.array([y[bins == place].mean() if 1 <= place <= count else np.nan for place in range(-1, count + 2)])
    np.testing.assert_allclose(fitted, means[bins + 1])


def test_each_predictor_gets_its_own_bandwidth():
    fit = nf.local_poly("y ~ x + z", wave(100))
    assert fit.bandwidth["z"] > 3 * fit.bandwidth["x"]
    for change in ([1.05, 1], [0.95, 1], [1, 0.8]):
        assert fit.update(bandwidth=fit.bandwidth * change).loocv() > fit.loocv()


@pytest.mark.parametrize("function", TUNED)
@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (86400.0, 1.7e9)])
def test_units_and_origins_change_nothing(function, unit, origin):
    data = wave(70)
    moved = function("y ~ x", data | {"x": data["x"] * unit + origin, "y": data["y"] + 1e4})
    np.testing.assert_allclose(moved.fitted() - 1e4, function("y ~ x", data).fitted(), atol=1e-4)


@pytest.mark.parametrize("name", OWN)
def test_a_row_of_zero_weight_is_no_observation(name):
    data = wave()
    kept = np.arange(120) % 5 > 0
    weighted, narrowed = (
        GIVEN[name]("y ~ x", data, **option) for option in ({"weights": 7.0 * kept}, {"subset": kept})
    )
    np.testing.assert_allclose(weighted.predict(interval="confidence"), narrowed.predict(data, interval="confidence"))
    assert (weighted.edf(), weighted.loocv()) == pytest.approx((narrowed.edf(), narrowed.loocv()))


@pytest.mark.parametrize("function", TUNED)
def test_a_constant_response_is_reproduced_with_the_most_smoothing(function):
    fit = function("y ~ x", wave(40) | {"y": np.full(40, 0.1)})
    assert (fit.fitted() == 0.1).all()
    assert fit.edf() < 2.01


@pytest.mark.parametrize("name", ["regressogram", "local_mean", "local_poly"])
def test_empty_windows_give_na_and_one_warning(name):
    with pytest.warns(DataWarning, match="NA at 2 of 4 points") as caught:
        band = GIVEN[name]("y ~ x", wave()).predict({"x": [-5, 0.5, np.nan, 9]}, interval="simultaneous")
    assert len(caught) == 1
    assert band.isna().all(axis=1).tolist() == [True, False, True, True]


def test_gaussian_weights_never_underflow():
    data = {"x": [0.0, 1, 2, 3], "y": [5.0, 1, 4, 6]}
    far = {"x": [-1e9, 1.25, 503]}
    np.testing.assert_allclose(nf.nadaraya_watson("y ~ x", data, bandwidth=0.01).predict(far), [5, 1, 6])
    np.testing.assert_allclose(nf.local_poly("y ~ x", data, bandwidth=0.01).predict(far), [5 + 4e9, 1.75, 1006])


def test_a_line_through_one_point_is_known_only_there():
    fit = nf.local_poly("y ~ x", {"x": [0, 0, 5, 6], "y": [1, 3, 0, 1]}, bandwidth=2, kernel="biweight")
    with pytest.warns(DataWarning, match="too few distinct points"):
        np.testing.assert_allclose(fit.predict({"x": [0, 0.5, 6.5]}), [2, np.nan, 1.5])


@pytest.mark.parametrize("name", OWN)
def test_memory_is_linear(name):
    data = wave(20_000)
    tracemalloc.start()
    GIVEN[name]("y ~ x", data).summary()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 2000


@pytest.mark.parametrize(
    ("function", "formula", "options", "error", "message"),
    [
        (nf.local_mean, "y ~ x", {"bandwidth": np.nan}, ArgumentError, "'bandwidth' must be a positive"),
        (nf.local_mean, "y ~ x", {"bandwidth": "wide"}, ArgumentError, "'bandwidth' must be a positive"),
        (nf.local_mean, "y ~ x + z", {"bandwidth": [1, 2, 3]}, ArgumentError, "one for each of 'x', 'z'"),
        (nf.local_poly, "y ~ x", {"bandwidth": 1e-200}, ArgumentError, "too small"),
        (nf.local_poly, "y ~ x", {"degree": 1.5}, ArgumentError, "'degree'"),
        (nf.local_poly, "y ~ round(x)", {"degree": 2}, DataError, "3 distinct values of 'round"),
        (nf.local_poly, "y ~ x", {"kernel": "t"}, ArgumentError, "'kernel'"),
        (nf.local_poly, "y ~ x + cut(z, 2)", {}, DataError, "'cut.z, 2.' is a factor"),
        (nf.local_poly, "y ~ x", {"subset": [0, 1]}, FitError, "give 'bandwidth'"),
        (nf.knn_reg, "y ~ x", {"k": 0}, ArgumentError, "'k'"),
        (nf.knn_reg, "y ~ 1", {}, FormulaError, "needs a predictor"),
        (nf.knn_reg, "y ~ x + offset(z)", {}, FormulaError, "no offset"),
        (nf.knn_reg, "y ~ x", {"weights": "0 * w"}, DataError, "weights"),
        (nf.regressogram, "y ~ x", {"bins": 2.5}, ArgumentError, "'bins'"),
        (nf.regressogram, "y ~ x", {"bins": [[0, 1], 4]}, DataError, "'bins'"),
        (nf.regressogram, "y ~ x", {"bins": []}, ArgumentError, "'bins'"),
        (nf.regressogram, "y ~ x", {"bins": [0, 1, 1]}, ArgumentError, "repeated"),
        (nf.regressogram, "y ~ x + z", {"bins": [0, 0.5, 1]}, ArgumentError, "each of the 2 predictors"),
    ],
)
def test_bad_input_is_named(function, formula, options, error, message):
    with pytest.raises(error, match=message):
        function(formula, wave(), **options)


def test_jobs_that_would_take_hours_are_refused():
    data = wave(250_000)
    fit = nf.local_poly("y ~ x + z", data, bandwidth=0.5)
    assert fit.predict({"x": [0.5], "z": [0.5]}).item() == pytest.approx(data["y"].mean(), abs=0.1)
    with pytest.raises(DataError, match="pairs of points"):
        fit.fitted()
    with pytest.raises(DataError, match="at most 20,000 distinct points"):
        fit.update(bandwidth=None)


@pytest.mark.parametrize("name", list(GIVEN)[1:])
def test_tidy_gives_the_curve_with_its_intervals(name):
    fit = GIVEN[name]("y ~ x", wave() | {"x": np.round(wave()["x"], 2)})
    table = nf.tidy(fit, conf_int=True)
    assert table["x"].is_monotonic_increasing and table["x"].is_unique
    np.testing.assert_allclose(table[["estimate", "conf.low", "conf.high"]], fit.predict(table, interval="confidence"))


def test_the_printed_forms():
    mcycle = nf.data("mcycle")
    fit = nf.local_poly("accel ~ times", mcycle)
    assert "Local linear regression, gaussian kernel\nBandwidth: 1.476, chosen by leave-one-out" in str(fit)
    assert "Residual standard error: 23.34 on 112.3 degrees of freedom" in str(fit.summary())
    assert "local_poly(formula = accel ~ times, data = mcycle, bandwidth = 2)" in str(fit.update(bandwidth=2))


@pytest.mark.parametrize("name", list(GIVEN)[1:])
def test_the_plots_show_the_estimate_and_its_weights(name):
    data = wave()
    fit = GIVEN[name]("y ~ x", data)
    ax = fit.plot()
    grid, curve = ax.lines[-1].get_data()
    np.testing.assert_allclose(curve, fit.predict({"x": grid}))
    assert (len(ax.collections), ax.get_xlabel(), ax.get_ylabel()) == (1, "x", "y")
    assert fit.lines(col="red").lines[-1].get_color() == "red"
    heights = max(np.nanmax(line.get_ydata()) for line in fit.plot(at=0.4).lines[:-1])
    assert heights == pytest.approx(fit.smoother_weights({"x": [0.4]}).max().max())


def test_the_plots_of_several_predictors_and_of_the_search():
    data = wave()
    fit = nf.knn_reg("y ~ x + z", data)
    np.testing.assert_array_equal(fit.plot("tuning").lines[0].get_ydata(), fit.tuning.scores)
    assert len(fit.plot(at=[0.5, 0.5]).collections[0].get_offsets()) == fit.k
    assert len(nf.local_poly("y ~ x + z + w", data, bandwidth=1).plot().axes) == 3
    with pytest.raises(NotApplicableError, match="not searched for"):
        fit.update(k=3).plot("tuning")
    with pytest.raises(ArgumentError, match="'at' must give one point"):
        fit.plot(at=0.5)


@pytest.mark.parametrize("function", [nf.local_poly, nf.local_mean, nf.regressogram])
def test_a_search_on_threads_traces_the_same_curve(function, monkeypatch):
    alone = function("y ~ x", wave(200), weights="w").tuning
    monkeypatch.setattr("npformula.fits.tuning._THREADED_ROWS", 0)
    np.testing.assert_array_equal(function("y ~ x", wave(200), weights="w").tuning.table(), alone.table())


@pytest.mark.parametrize(
    ("model", "formula", "shortcut"),
    [
        (partial(nf.regressogram, bins=6), "y ~ x", "tube_blocks"),
        (partial(nf.regressogram, bins=6), "y ~ x + z", "tube_blocks"),
        (partial(nf.knn_reg, k=7), "y ~ x + z", "tube_line"),
    ],
)
def test_a_stepped_fits_band_is_that_of_its_weights(model, formula, shortcut, monkeypatch):
    random = np.random.default_rng(4)
    frame = pd.DataFrame({"x": random.normal(size=60) ** 3, "z": random.normal(size=60), "y": random.normal(size=60)})
    fit = model(formula, frame, weights=random.integers(1, 4, size=60))
    quick = fit.simultaneous_multiplier(fit.frame, 0.95)
    monkeypatch.delattr(type(fit), shortcut)
    assert quick == pytest.approx(fit.simultaneous_multiplier(fit.frame, 0.95), rel=1e-7)
