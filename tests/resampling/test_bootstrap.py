import pickle

import numpy as np
import pytest

import npformula as nf
from npformula.conditions import ArgumentError, DataWarning, FitError, NotApplicableError

CARS = nf.data("mtcars")
MPG = CARS["mpg"].to_numpy()


def mean(values, rows):
    return values[rows].mean()


@pytest.mark.parametrize(
    ("fit", "method"),
    [
        (nf.lm("mpg ~ poly(wt, 2) + offset(qsec)", CARS, weights="gear", subset="hp < 300"), "case"),
        (nf.lm("mpg ~ poly(wt, 2) + offset(qsec)", CARS, weights="gear", subset="hp < 300"), "residual"),
        (nf.glm("carb ~ wt", CARS, family="poisson"), "case"),
    ],
)
def test_batched_replicates_equal_refits(fit, method):
    nf.set_seed(2)
    quick = nf.Boot(fit, R=12, method=method)
    nf.set_seed(2)
    np.testing.assert_allclose(quick.t, nf.Boot(fit, lambda each: each.coef(), R=12, method=method).t, atol=1e-6)


def test_samples_that_lose_a_level_are_counted():
    with pytest.warns(DataWarning, match=r"\d+ of 40 bootstrap replicates failed.*of the 6 parameters"):
        result = nf.Boot(nf.lm("mpg ~ factor(carb)", CARS), R=40)
    assert 0 < result.failed == np.isnan(result.t[:, 0]).sum() == 40 - result.summary()["R"].iloc[0]


def test_a_statistic_that_raises_is_counted():
    with pytest.warns(DataWarning, match="ZeroDivisionError"):
        result = nf.boot([1, 2, 3], lambda d, i: 1 // int(d[i].max() != 2), 50)
    assert result.failed == np.isnan(result.t).sum() > 0


def test_weights_add_up_to_one_in_each_stratum():
    result = nf.boot(CARS, lambda d, w: np.bincount(d["am"].astype(int), w), 20, stype="w", strata="am")
    np.testing.assert_allclose(result.t, 1)


def test_the_jackknife_serves_when_replicates_are_few():
    result = nf.boot(MPG, mean, 20)
    np.testing.assert_allclose(result.influence(0), MPG - MPG.mean(), atol=1e-10)
    own = nf.boot_ci(result, 0.5, "bca", L=MPG - MPG.mean()).bca
    np.testing.assert_allclose(nf.boot_ci(result, 0.5, "bca").bca, own)


@pytest.mark.parametrize("formula", ["mpg ~ poly(wt, 2) + offset(qsec)", "mpg ~ wt + I(2 * wt)", "mpg ~ I(hp > 300)"])
@pytest.mark.filterwarnings("ignore:.*replicates failed")
def test_the_jackknife_of_least_squares_equals_refits(formula):
    fit = nf.lm(formula, CARS, weights="carb - 1")
    quick, plain = (nf.Boot(fit, f, R=9, strata="am") for f in (None, lambda each: each.coef()))
    for position in range(len(fit.coef())):
        np.testing.assert_allclose(quick.influence(position), plain.influence(position), atol=1e-8)


def test_the_result_pickles_with_its_lambda_and_the_data_are_untouched():
    def spoiling(values, rows):
        values[0] = 0
        return values[rows].mean()

    values = MPG.copy()
    result = nf.boot(values, lambda d, i: spoiling(d, i), 30)
    assert values[0] == MPG[0]
    assert str(pickle.loads(pickle.dumps(result))) == str(result)


def test_the_histogram_shows_the_interval():
    result = nf.boot(MPG, mean, 300)
    np.testing.assert_allclose(nf.hist(result).lines[-1].get_xdata(), result.confint().iloc[0])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nf.boot(MPG, mean, 0), ArgumentError, "'R'"),
        (lambda: nf.boot(MPG, mean, 9, weights=MPG), ArgumentError, "no option 'weights'"),
        (lambda: nf.boot(MPG, mean, 9, sim="parametric"), ArgumentError, "ran_gen"),
        (lambda: nf.boot(MPG, mean, 10**8), ArgumentError, "simple=True"),
        (lambda: nf.boot(MPG, lambda d, i: 1 // int(len(set(i)) == 32), 5), FitError, "all 5"),
        (lambda: nf.boot_ci(nf.boot(MPG, lambda d, i: 1.0, 9)), FitError, "equal"),
        (lambda: nf.boot_ci(nf.boot(MPG, mean, 9), index=1), ArgumentError, "from 0 to 0"),
        (lambda: nf.Boot(nf.glm("am ~ wt", CARS, family="binomial"), method="residual"), NotApplicableError, "case"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
