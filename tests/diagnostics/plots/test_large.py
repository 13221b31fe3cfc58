"""The short cuts that plots of large data take, against the plain way."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import npformula as nf
from npformula.core.grouped import GroupedMatrix
from tests.graphics.reading import dots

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
