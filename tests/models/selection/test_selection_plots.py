import numpy as np

import npformula as nf

CARS = nf.data("mtcars")


def test_the_path_plot_draws_the_coefficients_under_plain_names():
    x = CARS[["wt", "hp"]].set_axis(["$a$", "b"], axis=1)
    fit = nf.glmnet(x, CARS["mpg"])
    ax = nf.plot(fit, label=True)
    np.testing.assert_allclose(ax.collections[0].get_segments()[1].T, [-np.log(fit.lambda_), fit.beta.loc["b"]])
    assert {text.get_text() for text in ax.texts} == {r"\$a\$", "b"}


def test_the_validation_plots_draw_the_errors():
    cv = nf.cv_glmnet("mpg ~ .", CARS, foldid=np.arange(32) % 4)
    marked = {line.get_label(): line.get_xdata()[0] for line in nf.plot(cv, sign_lambda=1).lines}
    np.testing.assert_allclose([marked["lambda.min"], marked["lambda.1se"]], np.log([cv.lambda_min, cv.lambda_1se]))
    fit = nf.pcr("mpg ~ .", CARS, validation="LOO")
    drawn = [line.get_ydata() for line in nf.validationplot(fit, val_type="MSEP").lines]
    np.testing.assert_allclose(drawn, nf.MSEP(fit))


def test_the_best_subset_is_on_top():
    fit = nf.regsubsets("mpg ~ .", CARS)
    top, report = nf.plot(fit, scale="Cp").images[0].get_array()[-1], fit.summary()
    assert (~top.mask).tolist() == report.which.iloc[np.argmin(report.cp)].tolist()
