import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

import npformula as nf
from npformula.conditions import ArgumentError, DataWarning
from tests.graphics.reading import curve, dots

cars = nf.data("mtcars")
FIT = nf.lm("mpg ~ wt", cars)


def by_colour(ax):
    return {to_hex(line.get_color()): line.get_xydata() for line in ax.lines if line.get_linestyle() == "None"}


def test_colours_given_by_row_are_the_colours_drawn():
    frame = pd.DataFrame({"x": [1, 2, 3, 4], "y": [1, np.nan, 3, 4]})
    drawn = by_colour(nf.plot("y ~ x", frame, col=["red", "blue", "gray60", "red"]))
    assert {colour: points[:, 0].tolist() for colour, points in drawn.items()} == {"#ff0000": [1, 4], "#999999": [3]}


def test_colours_follow_their_rows_into_a_quantile_plot():
    ax = nf.plot(FIT, 2, col=np.where(FIT.residuals() > 0, "red", "blue"))
    drawn = by_colour(ax)
    assert drawn["#ff0000"][:, 1].min() > 0 > drawn["#0000ff"][:, 1].max()


def test_groups_take_a_colour_each_and_their_lines_follow():
    ax = nf.scatterplot("mpg ~ wt | am", cars, col=["red", "blue"], smooth=False, reg_line={"lwd": 3})
    assert [len(points) for points in by_colour(ax).values()] == [19, 13]
    assert [(line.get_color(), line.get_linewidth()) for line in ax.lines[2:]] == [("red", 3), ("blue", 3)]


def test_a_logarithmic_scatterplot_keeps_the_coordinates_of_the_data():
    ax, logged = nf.scatterplot("mpg ~ wt", cars, log="xy", xlim=[1, 6]), nf.lm("log(mpg) ~ log(wt)", cars)
    np.testing.assert_allclose(dots(ax), cars[["wt", "mpg"]])
    np.testing.assert_allclose(np.log(curve(ax)[:, 1]), logged.predict({"wt": curve(ax)[:, 0]}))
    assert ax.get_xscale() == "log" and ax.get_xlim() == (1, 6)


def test_a_crowd_is_thinned_on_the_logarithmic_scale():
    x, y = np.exp(4 * np.random.default_rng(1).normal(size=(2, 20_000)))
    shown = np.vstack([line.get_xydata() for line in nf.plot(x, y, log="xy").lines])
    assert (shown < 1).all(axis=1).sum() > 1000
    with pytest.warns(DataWarning, match="not positive"):
        nf.plot([0, 1, 2], [1, 2, 3], log="x")


def test_additions_go_on_the_latest_plot():
    ax = nf.plot("mpg ~ wt", cars)
    nf.matlines([2, 3], np.array([[10, 20], [11, 21]]), lty=[1, 2])
    nf.points(3, 30, pch="+"), nf.text(3, 30, "$a$"), nf.title("Cars"), nf.legend("topleft", ["a", "b"], lty=[1, 2])
    assert curve(ax, 1).tolist() == [[2, 20], [3, 21]] and dots(ax, 1).tolist() == [[3, 30]]
    assert [line.get_linestyle() for line in ax.get_legend().get_lines()] == ["-", "--"]
    assert ax.get_title() == "Cars" and ax.texts[0].get_text() == r"\$a\$"


def test_an_effect_plot_takes_the_lists_of_r():
    effect = nf.Effect(["wt", "am"], nf.lm("mpg ~ wt * factor(am)", cars))
    key = {"x": 0.6, "y": 0.9, "corner": [0, 1], "title": "Gears"}
    ax = effect.plot(lines={"multiline": True}, confint={"style": "bands", "col": "red"}, lattice={"key_args": key})
    assert to_hex(ax.collections[0].get_facecolor()[0]) == "#ff0000"
    assert ax.get_legend().get_title().get_text() == "Gears"
    assert [ax.get_title() for ax in effect.plot(lattice={"strip": {"factor_names": False}}).axes] == ["0", "1"]


def test_long_levels_stay_distinct_and_leave_room_for_the_plot():
    frame = pd.DataFrame({"y": np.arange(40), "g": [f"the administrative region number {n % 10}" for n in range(40)]})
    ax = nf.plot("y ~ g", frame)
    ax.figure.draw_without_rendering()
    assert len({label.get_text() for label in ax.get_xticklabels()}) == 10 and ax.bbox.height > 3 * ax.figure.dpi


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nf.plot("mpg ~ factor(am)", cars, colr=2), "did you mean 'col'"),
        (lambda: nf.plot("mpg ~ wt", cars, varwidth=True), "box plots"),
        (lambda: nf.plot("mpg ~ wt", cars, log="x", xlim=[0, 5]), "positive"),
        (lambda: nf.av_plots(FIT, col=[]), "empty"),
        (lambda: nf.scatterplot("mpg ~ wt", cars, smooth={"smoother": "gamLine"}), "loessLine"),
        (lambda: nf.legend("nowhere", ["a"]), "topleft"),
        (lambda: nf.matlines([1, 2], [1, 2, 3]), "a row for each"),
    ],
)
def test_bad_looks_are_named(call, message):
    with pytest.raises(ArgumentError, match=message):
        call()


def test_a_notebook_shows_a_figure_again_when_a_later_cell_adds_to_it(monkeypatch):
    monkeypatch.setattr("npformula.graphics.artists.in_notebook", lambda: True)
    ax = nf.plot("mpg ~ wt", cars)
    plt.close("all")  # as at the end of a cell
    assert nf.abline(FIT) is ax and plt.gcf() is ax.figure
