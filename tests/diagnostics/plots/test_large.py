"""The short cuts that plots of large data take, against the plain way."""

import io
import weakref

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import npformula as nf
from npformula.core.grouped import GroupedMatrix
from npformula.graphics.marks import thinned
from npformula.graphics.texts import label_points
from tests.graphics.reading import curve, dots

ROWS, LEVELS = 4900, 120


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(4)
    codes, (x, z, noise) = random.integers(LEVELS, size=ROWS), random.normal(size=(3, ROWS))
    columns = {f"d{level}": 1.0 * (codes == level) for level in range(1, LEVELS)}
    columns |= {"g": pd.Categorical(codes), "x": x + codes / 50, "year": 2000 + z, "y": x + z + noise}
    return pd.DataFrame(columns | {"count": random.poisson(np.exp(x / 4)), "w": random.integers(5, size=ROWS)})


def pixels(figure, save=None):
    file = io.BytesIO()
    (save or type(figure).savefig)(figure, file, format="raw")
    return np.frombuffer(file.getvalue(), np.uint8).astype(int)


def test_an_added_variable_plot_beside_many_levels_shows_the_residuals_of_two_fits(frame):
    fit = nf.lm("y ~ x + year + g", frame, weights="w")
    drawn = dots(nf.av_plots(fit, "x", marginal_scale=True))
    residuals = [nf.lm(f"{name} ~ year + g", frame, weights="w").residuals()[frame["w"] > 0] for name in "xy"]
    np.testing.assert_allclose(drawn, np.transpose(residuals), atol=1e-8)
    assert isinstance(fit.design.matrix, GroupedMatrix) and "expanded" not in vars(fit.design.matrix)


def test_curvature_beside_many_levels_is_that_beside_their_columns(frame):
    columns = " + ".join(f"d{level}" for level in range(1, LEVELS))
    grouped, plain = (nf.glm(f"count ~ x + year + {terms}", frame, family=nf.poisson) for terms in ("g", columns))
    tests = [nf.residual_plots(fit, "~ x + year", plot=False) for fit in (grouped, plain)]
    np.testing.assert_allclose(*tests, rtol=1e-6)
    np.testing.assert_allclose(*(dots(nf.cr_plots(fit, "x", order=2)) for fit in (grouped, plain)), atol=1e-6)
    assert isinstance(grouped.design.matrix, GroupedMatrix) and "expanded" not in vars(grouped.design.matrix)


@pytest.mark.parametrize("kind", ["l", "s"])
def test_a_long_line_shows_a_spike_where_two_pieces_meet(kind):
    y = np.zeros(12_000)
    y[[4999, 10_000]] = 1, -1
    ax = nf.plot(y, type=kind)
    (line,) = ax.lines
    np.testing.assert_array_equal(line.get_ydata(), y)
    pieces = pixels(ax.figure)
    line.set_visible(False)
    ax.plot(*line.get_data(), color=line.get_color(), linewidth=1.7, drawstyle=line.get_drawstyle(), zorder=3)
    assert (np.abs(pieces - pixels(ax.figure)) > 128).sum() < 30


def test_many_bars_have_the_shares_of_the_table(frame):
    ax = nf.plot("factor(w) ~ g", frame)
    heights = [[np.ptp(path.vertices[:, 1]) for path in bars.get_paths()] for bars in ax.collections]
    np.testing.assert_allclose(heights, pd.crosstab(frame["w"], frame["g"], normalize="columns"), atol=1e-12)
    assert ax.get_ylim()[0] == 0


@pytest.mark.parametrize("settings", [{}, {"figure.autolayout": True}])
def test_a_figure_is_saved_as_matplotlib_would_save_it(settings):
    fit = nf.lm("dist ~ speed", nf.data("cars"))
    with plt.rc_context(settings):
        ours, theirs = nf.plot(fit, [1, 5]), nf.plot(fit, [1, 5])
        np.testing.assert_array_equal(pixels(ours), pixels(theirs, Figure.savefig))
    assert ours.get_constrained_layout()


@pytest.mark.parametrize("kind", ["far from zero", "skewed", "two values"])
def test_the_parabola_is_that_of_least_squares(frame, kind):
    x = {"far from zero": frame["year"] + 1e7, "skewed": np.exp(3 * frame["x"]), "two values": frame["d1"]}[kind]
    fit = nf.lm("count ~ v", frame.assign(v=x))
    across, up = curve(nf.residual_plots(fit, "v", fitted=False)).T
    parabola = np.polynomial.Polynomial.fit(x, fit.residuals(), 1 if kind == "two values" else 2)
    np.testing.assert_allclose(up, parabola(across), atol=1e-7)


@pytest.mark.parametrize("terms", ["x + year", "x + year + g"])
def test_curvature_on_many_rows_is_the_t_value_of_the_square(frame, terms):
    frame = pd.concat([frame] * 60, ignore_index=True)
    tests = nf.residual_plots(nf.lm(f"y ~ {terms}", frame, weights="w"), "~ x", fitted=False, plot=False)
    wider = nf.lm(f"y ~ {terms} + I(x^2)", frame, weights="w")
    assert tests.iloc[0, 0] == pytest.approx(wider.summary().coefficients.loc["I(x^2)", "t value"], rel=1e-8)


def test_thinning_in_blocks_counts_every_point_once():
    x, y = np.random.default_rng(1).integers(20, size=(2, 200_000)).astype(float)
    across, up, counts = thinned(nf.plot([1, 2]), x, y)
    np.testing.assert_array_equal(across * 20 + up, np.arange(400))
    np.testing.assert_array_equal(counts, np.bincount((x * 20 + y).astype(int)))


def test_a_plotted_fit_is_freed_as_soon_as_it_is_dropped(frame):
    fit = nf.lm("y ~ x", frame)
    nf.plot(fit)
    assert fit.deletion.cooks_distances is fit.deletion.cooks_distances
    reference = weakref.ref(fit)
    del fit
    assert reference() is None


def test_a_line_leads_to_a_label_that_had_to_move_away():
    ax = nf.plot([0, 1], [0, 1])
    label_points(ax, [0.5] * 12, [0.5] * 12, [f"row {number}" for number in range(12)])
    pixels(ax.figure)
    leaders = ax.artists[0].leaders
    assert 0 < len(leaders) < 12
    for label, (start, end) in leaders.items():
        assert np.hypot(*(start - ax.transData.transform(label.xy))) < 4
        assert label.get_window_extent().padded(5).contains(*end)
