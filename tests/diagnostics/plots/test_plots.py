import io
import itertools
import warnings

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import npformula as nf
from npformula.conditions import ArgumentError, DataError, DataWarning, NotApplicableError
from tests.graphics.reading import curve, dots, straight

cars, duncan = nf.data("mtcars"), nf.data("Duncan")
FIT = nf.lm("prestige ~ income + education", duncan)
PLOTS = {
    "plot": (lambda fit, **options: nf.plot(fit, [5, 6], **options), 2),
    "av_plots": (nf.av_plots, 2),
    "cr_plots": (nf.cr_plots, 2),
    "residual_plots": (nf.residual_plots, 3),
    "qq_plot": (nf.qq_plot, 1),
    "influence_plot": (nf.influence_plot, 1),
    "influence_index_plot": (lambda fit, **options: nf.influence_index_plot(fit, ["Bonf", "hat"], **options), 2),
    "marginal_model_plots": (nf.marginal_model_plots, 2),
    "termplot": (lambda fit, **options: nf.termplot(fit, se=True, partial_resid=True, **options), 2),
    "effects": (lambda fit, **options: nf.all_effects(fit).plot(**options), 2),
}


def awkward_fit():
    """Has names that are broken mathematics, a row of zero weight, and a missing value."""
    frame = pd.DataFrame({"$y^{$": cars["mpg"], "$x_{$": cars["wt"], "g": ["$a^{$", "_b"] * 16, "w": 1.0})
    frame.index = [f"$row_{{{row}$" for row in range(32)]
    frame.iloc[0, 3], frame.iloc[1, 1] = 0.0, np.nan
    return nf.lm("`$y^{$` ~ `$x_{$` + g", frame, weights="w", na_action="exclude")


@pytest.mark.parametrize("name", PLOTS)
def test_a_plot_keeps_to_the_axes_given_and_leaves_the_style_alone(name):
    (draw, count), style = PLOTS[name], dict(matplotlib.rcParams)
    figure, axes = plt.subplots(count, dpi=30)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        returned = draw(awkward_fit(), ax=axes)
        figure.savefig(io.BytesIO(), format="raw")
    assert returned is (axes if count == 1 else figure) and plt.get_fignums() == [figure.number]
    assert all(ax.has_data() for ax in figure.axes)
    assert {key for key, value in matplotlib.rcParams.items() if value != style[key]} <= {"backend"}


def test_labels_keep_apart_and_inside_the_axes():
    ax = nf.plot(nf.lm("mpg ~ wt", cars), 1, id_n=12)
    ax.figure.canvas.draw()
    boxes = [matplotlib.text.Text.get_window_extent(text).padded(-2) for text in ax.texts]
    assert len(boxes) == 12 and all(ax.bbox.contains(*box.min) and ax.bbox.contains(*box.max) for box in boxes)
    assert not any(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))


def test_the_legend_covers_no_point():
    corners = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "g": list("abab")})
    ax = nf.scatterplot("y ~ x | g", corners, smooth=False)
    ax.figure.canvas.draw()
    assert not ax.get_legend().get_window_extent().count_contains(ax.transData.transform(corners[["x", "y"]]))


def test_a_crowd_is_thinned_but_keeps_its_outlier():
    x, y = np.random.default_rng(1).normal(size=(2, 100_000))
    y[777] = 40
    fit = nf.lm("y ~ x", pd.DataFrame({"x": x, "y": y}))
    for ax in nf.plot(fit, [1, 2]).axes:
        shown = np.vstack([line.get_xydata() for line in ax.lines if line.get_linestyle() == "None"])
        assert len(shown) < 20_000 and shown[:, 1].max() > 39 and ax.texts[0].get_text() == "777"


def test_an_added_variable_plot_has_the_coefficient_as_its_slope():
    fit = nf.lm("mpg ~ wt + hp + offset(qsec)", cars, weights="carb")
    np.testing.assert_allclose(straight(nf.av_plots(fit, "hp")), [0, fit.coef()["hp"]], atol=1e-10)


def test_an_added_variable_plot_keeps_the_offset():
    fit = nf.glm("carb ~ wt + hp", cars, family=nf.poisson, offset="log(gear)")
    np.testing.assert_allclose(dots(nf.av_plots(fit, "wt"))[:, 1], fit.update(". ~ . - wt").residuals("pearson"))


def test_an_added_variable_plot_counts_weights_once():
    weighted = nf.glm("carb ~ wt + hp", cars, family=nf.poisson, weights="gear")
    repeated = nf.glm("carb ~ wt + hp", cars.loc[cars.index.repeat(cars["gear"])], family=nf.poisson)
    first, second = (dots(nf.av_plots(fit, "wt"))[:, 0] for fit in (weighted, repeated))
    np.testing.assert_allclose(first.repeat(cars["gear"].astype(int)), second, atol=1e-6)


def test_tukeys_test_uses_the_weights():
    fit = nf.lm("mpg ~ wt + hp", cars, weights="qsec")
    wider = nf.lm("mpg ~ wt + hp + square", cars.assign(square=fit.fitted() ** 2), weights="qsec")
    ratio = wider.summary().coefficients.loc["square", "t value"]
    assert nf.residual_plots(fit, plot=False).loc["Tukey test", "Test stat"] == pytest.approx(ratio)


@pytest.mark.parametrize("family", [None, nf.gaussian, nf.Gamma])
def test_curvature_tests_depend_on_neither_units_nor_origin(family):
    def tests(frame):
        formula = "mpg ~ wt + am"
        return nf.residual_plots(nf.glm(formula, frame, family=family) if family else nf.lm(formula, frame), plot=False)

    plain = tests(cars)
    np.testing.assert_allclose(tests(cars.assign(mpg=100 * cars["mpg"], wt=cars["wt"] + 1e7)), plain, rtol=1e-4)
    assert plain.loc["am"].isna().all()


def test_lines_and_abline_add_to_the_latest_plot():
    ax, fit = nf.plot("mpg ~ wt", cars), nf.glm("mpg ~ poly(wt, 2)", cars, family=nf.Gamma)
    assert nf.lines(fit, col="red") is ax and nf.abline(nf.lm("mpg ~ 0 + wt", cars), lty=2) is ax
    np.testing.assert_allclose(curve(ax)[:, 1], fit.predict({"wt": curve(ax)[:, 0]}, type="response"))
    np.testing.assert_allclose(straight(ax), [0, nf.lm("mpg ~ 0 + wt", cars).coef()["wt"]], atol=1e-12)


def test_series_are_matched_by_label_and_a_missing_value_breaks_a_line():
    np.testing.assert_allclose(dots(nf.plot(cars["wt"], cars["mpg"].iloc[::-1])), cars[["wt", "mpg"]])
    assert np.isnan(nf.plot([1, 2, np.nan, 4], type="l").lines[0].get_ydata()).tolist() == [False, False, True, False]


def test_a_row_of_leverage_one_is_named():
    with pytest.warns(DataWarning, match="leverage one: 'Ferrari Dino', 'Maserati Bora'"):
        nf.plot(nf.lm("mpg ~ factor(carb)", cars), 5)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nf.plot(FIT, which=0), ArgumentError, "from 1 to 6"),
        (lambda: nf.plot(FIT, wich=1), ArgumentError, "did you mean 'which'"),
        (lambda: nf.plot(FIT, ax=plt.subplots(2)[1]), ArgumentError, "4 panels"),
        (lambda: nf.plot(FIT, 1, ax="left"), ArgumentError, "matplotlib axes"),
        (lambda: nf.plot(nf.lm("mpg ~ wt", cars.head(2))), DataError, "degrees of freedom"),
        (lambda: nf.av_plots(FIT, "~ age"), ArgumentError, "'income', 'education'"),
        (lambda: nf.av_plots(FIT, id={"method": "identify"}), ArgumentError, "id method"),
        (lambda: nf.av_plots(nf.multinom("type ~ 1", duncan)), NotApplicableError, "lm or glm"),
        (lambda: nf.cr_plots(FIT.update(". ~ income * type")), NotApplicableError, "interactions"),
        (lambda: nf.qq_plot(nf.glm("am ~ wt", cars, family=nf.binomial)), NotApplicableError, "from lm"),
        (lambda: nf.qq_plot(cars["mpg"], distribution="chisq"), ArgumentError, "df"),
        (lambda: nf.lines(FIT), NotApplicableError, "one numeric predictor"),
        (lambda: nf.scatterplot("mpg ~ wt + hp", cars), ArgumentError, "two variables"),
        (lambda: nf.scatterplot_matrix(np.ones((5, 40))), ArgumentError, "2 to 12"),
        (lambda: nf.plot([np.nan], [1]), DataError, "nothing to plot"),
        (lambda: nf.plot([1, 2], [1, 2], col="rde"), ArgumentError, "colour"),
        (lambda: nf.plot([1, 2], [1, 2], type="l", lty="dahsed"), ArgumentError, "lty"),
    ],
)
def test_bad_requests_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("draw", [nf.cr_plots, nf.residual_plots, nf.marginal_model_plots, nf.termplot])
def test_a_term_of_dates_is_labelled_with_dates(draw):
    frame = cars.assign(day=pd.date_range("2020-01-01", periods=32, freq="14D"))
    ax = draw(nf.lm("mpg ~ day + wt", frame)).axes[0]
    assert {label.get_text()[:5] for label in ax.get_xticklabels()} in ({"2020-"}, {"2020-", "2021-"})


def test_equal_leverages_lie_inside_the_plot_of_cooks_distance():
    ax = nf.plot(nf.lm("breaks ~ wool * tension", nf.data("warpbreaks")), 6)
    assert ax.get_xlim()[1] > 1.02 * dots(ax)[:, 0].max()
