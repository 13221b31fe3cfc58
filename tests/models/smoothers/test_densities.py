"""Properties, bad input and plots of density estimates and gridded curves. Their digits are in the recorded cases."""

import numpy as np
import pytest

import npformula as nf
from npformula.conditions import ArgumentError, DataError, DataWarning, FitError, FormulaError
from npformula.core.smoothing.binned import DENSITY_KERNELS

X, NOISE = np.random.default_rng(0).normal(size=(2, 3000))
Y = np.sin(2 * X) + NOISE / 2


@pytest.mark.parametrize("kernel", DENSITY_KERNELS)
def test_each_kernel_has_unit_mass_and_variance_and_its_stated_roughness(kernel):
    curve = nf.density([0], bw=1, kernel=kernel, cut=7, n=2**14)
    moments = np.array([curve.y.sum(), curve.y @ curve.x**2, curve.y @ curve.y]) * (curve.x[1] - curve.x[0])
    np.testing.assert_allclose(moments, [1, 1, nf.density(kernel=kernel, give_rkern=True)], rtol=2e-3)


@pytest.mark.parametrize("bandwidth", [0.01, 0.4, 50])
def test_ksmooth_is_its_definition(bandwidth):
    points = np.linspace(-4, 4, 150)
    distances = np.abs(X - points[:, None]) / bandwidth
    normal = np.exp(-((distances / 0.3706506) ** 2) / 2) * (distances <= 4 * 0.3706506)
    for kernel, weights in (("box", distances <= 0.5), ("normal", normal)):
        with np.errstate(invalid="ignore"):
            expected = weights @ Y / weights.sum(axis=1)
        np.testing.assert_allclose(nf.ksmooth(X, Y, kernel, bandwidth, x_points=points).y, expected, atol=1e-11)


@pytest.mark.parametrize("unit", [1e-60, 1e60])
@pytest.mark.parametrize("rule", [nf.bw_nrd0, nf.bw_ucv, nf.bw_sj, lambda x: nf.dpill(x, Y + 1e6)])
def test_bandwidths_scale_with_the_data(rule, unit):
    assert rule(np.exp(X / 2) * unit) / unit == pytest.approx(rule(np.exp(X / 2)), rel=1e-8)


def test_dpill_ignores_the_rows_outside_its_range():
    inside = np.abs(X) <= 1
    options = {"range_x": [-1, 1], "trim": 0}
    assert nf.dpill(X, Y + 100, **options) == pytest.approx(nf.dpill(X[inside], Y[inside], **options))


def test_dpill_passes_over_an_empty_stretch():
    alone, apart = nf.dpill(X[:1500], Y[:1500], trim=0), nf.dpill(X + 15 * (np.arange(3000) < 1500), Y, trim=0)
    assert 0.7 < apart / alone < 1.4


def test_locpoly_is_nan_where_its_window_is_too_bare():
    with pytest.warns(DataWarning, match="NaN at 6 of 12 points"):
        curve = nf.locpoly([0, 0.1, 10, 10.1, 11], [1, 0, 0, 0, 100], bandwidth=0.6, gridsize=12)
    assert np.isnan(curve.y[3:9]).all()


def test_the_formula_forms_agree_with_the_vectors_and_drop_missing_rows():
    data = {"x": np.append(X, np.nan), "y": np.append(Y, 0)}
    assert nf.dpill("y ~ x", data) == nf.dpill(X, Y)
    np.testing.assert_array_equal(nf.density("~ x", data).y, nf.density(X).y)
    np.testing.assert_array_equal(nf.kde2d("~ x + y", data).z, nf.kde2d(X, Y).z)
    np.testing.assert_array_equal(nf.locpoly("~ x", data, bandwidth=1).y, nf.locpoly(X, bandwidth=1).y)
    np.testing.assert_array_equal(nf.hist("~ x", data, subset="y > 0", plot=False).counts, nf.hist(X[Y > 0]).counts)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nf.density([1, np.nan, 2]), DataError, "na_rm"),
        (lambda: nf.density([1]), DataError, "at least 2"),
        (lambda: nf.density(["a", "b"]), DataError, "must be numeric"),
        (lambda: nf.density(X, bw=0), ArgumentError, "'bw'"),
        (lambda: nf.density(X, bw="silverman"), ArgumentError, "'bw'"),
        (lambda: nf.density(X, from_=2, to=1), ArgumentError, "'from_'"),
        (lambda: nf.density(X, weights=-np.ones(3000)), DataError, "'weights'"),
        (lambda: nf.density("y ~ x", {"x": X, "y": Y}), FormulaError, "like '~ x'"),
        (lambda: nf.bw_sj([1, 1, 1, 1, 1, 2]), DataError, "quartiles"),
        (lambda: nf.bw_sj(X, lower=5, upper=6), FitError, "'lower' and 'upper'"),
        (lambda: nf.bw_ucv([2, 2, 2]), DataError, "constant"),
        (lambda: nf.hist(X, [0, 1]), DataError, "'breaks' do not span"),
        (lambda: nf.hist(X, breaks=0), ArgumentError, "'breaks'"),
        (lambda: nf.hist(X, breaks=[-9, 0, 0, 9]), ArgumentError, "repeated"),
        (lambda: nf.hist(X, colour="red"), ArgumentError, "no option 'colour'"),
        (lambda: nf.hist([np.nan]), DataError, "no finite"),
        (lambda: nf.kde2d(X, Y[1:]), DataError, "lengths differ"),
        (lambda: nf.kde2d(X, 0 * Y), DataError, "give the bandwidths"),
        (lambda: nf.kde2d(X, Y, n=10**5), ArgumentError, "'n'"),
        (lambda: nf.ksmooth(X, Y, bandwidth=-1), ArgumentError, "'bandwidth'"),
        (lambda: nf.ksmooth(X), ArgumentError, "needs 'y'"),
        (lambda: nf.locpoly(X, Y), ArgumentError, "needs a 'bandwidth'"),
        (lambda: nf.locpoly(X, Y, bandwidth=1e-4), ArgumentError, "'gridsize'"),
        (lambda: nf.locpoly(X, Y, bandwidth=1, drv=2, degree=1), ArgumentError, "'degree'"),
        (lambda: nf.dpill(X, 2 * X), FitError, "no noise"),
        (lambda: nf.dpill([1, 2, 3], [1, 5, 2]), DataError, "at least 6 rows"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_the_plots_show_the_estimates():
    bins = nf.hist(X, [-5, -1, 0, 5], plot=False)
    ax = bins.plot()
    assert ([bar.get_height() for bar in ax.patches], ax.get_ylabel()) == (bins.density.tolist(), "Density")
    curve = nf.density(X)
    np.testing.assert_array_equal(nf.lines(curve, col=2).lines[-1].get_ydata(), curve.y)
    assert nf.plot(curve).get_xlabel() == "X"
    assert nf.kde2d(X, Y).plot(levels=[0.05, 0.1]).collections[0].levels.tolist() == [0.05, 0.1]


@pytest.mark.parametrize(("setting", "value"), [("_SERIES_COST", -1e9), ("_BLOCK_PAIRS", 50)])
def test_ksmooth_is_the_same_by_either_method(setting, value, monkeypatch):
    x, y = np.random.default_rng(1).lognormal(size=(2, 300))
    points = np.round(np.linspace(-1, 20, 300), 1)
    direct = nf.ksmooth(x, y, "normal", 0.7, x_points=points).y
    monkeypatch.setattr(f"npformula.core.smoothing.windows.{setting}", value)
    np.testing.assert_allclose(nf.ksmooth(x, y, "normal", 0.7, x_points=points).y, direct, rtol=1e-10)


@pytest.mark.parametrize("kernel", ["box", "normal"])
def test_ksmooth_keeps_a_huge_response_to_its_own_window(kernel):
    x, y = np.arange(50.0), np.random.default_rng(1).normal(size=50)
    spoilt = nf.ksmooth(x, np.where(x == 3, 1e17, y), kernel, 4, x_points=x[20:]).y
    np.testing.assert_allclose(spoilt, nf.ksmooth(x, y, kernel, 4, x_points=x[20:]).y, atol=1e-13)
    assert np.isnan(nf.ksmooth(x, y, kernel, 4, x_points=[-50, 99]).y).all()


def test_hist_takes_prob_and_texts_for_its_bars():
    ax = nf.hist([1, 2, 2, 4], breaks=[0, 2, 4], plot=False).plot(labels=["low", "high"])
    assert [text.get_text() for text in ax.texts] == ["low", "high"]
    nf.hist([1, 2, 2, 4], breaks=[0, 2, 4], prob=True, ax=(ax := ax.figure.add_subplot()))
    assert [bar.get_height() for bar in ax.patches] == [0.375, 0.125]
    with pytest.raises(nf.conditions.ArgumentError, match="each of the 2 bars"):
        nf.hist([1, 2, 2, 4], breaks=[0, 2, 4], labels=["low"])
    with pytest.raises(nf.conditions.DataError, match="'Species' must be numeric"):
        nf.hist(nf.data("iris")["Species"])


@pytest.mark.parametrize(("count", "bandwidth"), [(1, 1.0), (13, 9.0), (401, 0.02), (401, 0.5), (5000, 0.3)])
@pytest.mark.parametrize("origin", [0.0, 1.7e9])
def test_ksmooth_is_the_same_on_its_own_grid_as_at_given_points(count, bandwidth, origin):
    random = np.random.default_rng(5)
    x, y = origin + random.normal(size=400), random.normal(size=400)
    curve = nf.ksmooth(x, y, "normal", bandwidth, n_points=count)
    np.testing.assert_array_equal(curve.x, np.linspace(x.min(), x.max(), count))
    np.testing.assert_allclose(curve.y, nf.ksmooth(x, y, "normal", bandwidth, x_points=curve.x).y, atol=1e-12)


@pytest.mark.filterwarnings("ignore:the estimate is NaN")
@pytest.mark.parametrize("degree", [0, 1, 3])
@pytest.mark.parametrize("share", [0.3, 0.6])
def test_locpoly_is_a_weighted_polynomial_wherever_enough_bins_are_near(degree, share):
    random = np.random.default_rng(6)
    x = np.flatnonzero(random.random(60) < share)
    y, expected = random.normal(size=len(x)), []
    for offsets in x - np.arange(60.0)[:, None]:
        near, roots = np.abs(offsets) <= 6, np.exp(-np.square(offsets / 1.5) / 4)
        expected.append(
            np.polyfit(offsets[near], y[near], degree, w=roots[near])[-1] if near.sum() > degree else np.nan
        )
    curve = nf.locpoly(x, y, bandwidth=1.5, degree=degree, gridsize=60, range_x=[0, 59])
    np.testing.assert_allclose(curve.y, expected, rtol=1e-6, atol=1e-9)
