import numpy as np
import pandas as pd
import pytest

import npformula as nf
from npformula.conditions import ArgumentError, DataWarning
from npformula.core.stream import Stream


@pytest.mark.parametrize(
    ("name", "parameters"),
    [("binom", (9, 0.7)), ("binom", (400, 0.3)), ("pois", (3,)), ("pois", (12,)), ("exp", (2,)), ("gamma", (0.4,)),
     ("gamma", (5, 2)), ("chisq", (3, 25)), ("t", (4,)), ("logis", (1, 2))],
)  # fmt: skip
def test_draws_follow_their_law_and_do_not_depend_on_how_they_are_split(name, parameters):
    draw, quantile, probability = (getattr(nf, kind + name) for kind in "rqp")
    nf.set_seed(1)
    whole = draw(4000, *parameters)
    nf.set_seed(1)
    np.testing.assert_array_equal(np.concatenate([draw(count, *parameters) for count in (1, 0, 999)]), whole[:1000])
    cuts = quantile([0.05, 0.3, 0.5, 0.9], *parameters)
    np.testing.assert_allclose((whole[:, None] <= cuts).mean(axis=0), probability(cuts, *parameters), atol=0.025)


@pytest.mark.parametrize("parameters", [(1, 0.7), (20, 0.5), (90, 0.9), (2e9, 1e-8), (9.9,)])
def test_a_table_gives_the_counts_that_a_search_does(parameters):
    draw = nf.rbinom if len(parameters) == 2 else nf.rpois
    nf.set_seed(1)
    tabled = draw(2000, *parameters)
    nf.set_seed(1)
    np.testing.assert_array_equal(tabled, draw(2000, *(np.full(2000, each) for each in parameters)))


@pytest.mark.parametrize("spread", [1, 30])
def test_a_weighted_sample_takes_what_a_running_total_does(spread):
    weights = np.exp(spread * np.random.default_rng(1).normal(size=70))
    nf.set_seed(1)
    left, shares, total, expected = np.argsort(-weights).tolist(), weights / weights.cumsum()[-1], 1.0, []
    for uniform in nf.runif(70):
        expected.append(left.pop(np.searchsorted(shares[left].cumsum()[:-1], total * uniform)))
        total -= shares[expected[-1]]
    nf.set_seed(1)
    np.testing.assert_array_equal(nf.sample(70, prob=weights), expected)


@pytest.mark.parametrize(("size", "count"), [(1, 1), (70, 70), (32_800, 60), (65_560, 60)])
def test_a_sample_picks_from_an_urn_that_shrinks(size, count):
    nf.set_seed(1)
    urn, expected = list(range(size)), []
    for _ in range(count):
        place = nf.sample(len(urn), 1, replace=True)[0]
        urn[place], urn[-1] = urn[-1], urn[place]
        expected.append(urn.pop())
    following = nf.runif(1)[0]
    nf.set_seed(1)
    np.testing.assert_array_equal(nf.sample(size, count), expected)
    assert nf.runif(1)[0] == following


def test_rounding_takes_two_uniforms_for_a_population_beyond_the_integers():
    stream = Stream(1, rounding=True)
    assert (stream.integers(2**45, 2) + 1).tolist() == [9341755585593, 20155486603269]  # from R


def test_binomial_draws_of_very_many_trials_have_the_right_spread():
    nf.set_seed(1)
    assert np.std(nf.rbinom(10_000, 2e9, 0.5)) == pytest.approx(5e8**0.5, rel=0.025)


def test_no_draws_are_taken_with_any_parameters():
    assert len(nf.rchisq(0, [1, 2])) == 0


def test_a_sample_of_a_huge_population_skips_the_repeats():
    nf.set_seed(1)
    expected = pd.unique(np.asarray(nf.sample(10**7 + 1, 30_000, replace=True)))
    nf.set_seed(1)
    assert len(expected) < 30_000
    np.testing.assert_array_equal(nf.sample(10**7 + 1, len(expected)), expected)


@pytest.mark.parametrize("name", ["dbinom", "pbinom", "qbinom", "dpois", "qpois", "pt"])
def test_a_long_vector_gives_what_its_pieces_do(name):
    random, function = np.random.default_rng(1), getattr(nf, name)
    x = random.random(70_000) if name[0] == "q" else random.integers(12, size=70_000)
    parameters = (9, 0.3) if "binom" in name else (4,)
    whole = function(x, *parameters)
    np.testing.assert_array_equal(whole[::1000], function(x[::1000], *parameters))
    np.testing.assert_array_equal(whole, function(x, *(np.full(len(x), each) for each in parameters)))


def test_an_element_that_cannot_vary_uses_none_of_the_stream():
    nf.set_seed(1)
    with pytest.warns(DataWarning, match="NAs produced"):
        mixed = nf.rpois(4, [0, np.nan, 5, 0])
    nf.set_seed(1)
    np.testing.assert_array_equal(mixed, [0, np.nan, nf.rpois(1, 5)[0], 0])


def test_the_answer_takes_the_form_of_the_argument():
    assert type(nf.pnorm(0)) is float
    assert nf.dexp(1, [1, 2]).shape == (2,)
    assert nf.pt(pd.Series({"a": 0.0}), 3).to_dict() == {"a": 0.5}
    assert nf.pnorm(nf.qnorm(-1e5, log_p=True), log_p=True) == pytest.approx(-1e5)


def test_an_empirical_sample_has_the_moments_asked_for():
    rows = np.asarray(nf.mvrnorm(9, [1, 2], [[4, 1], [1, 2]], empirical=True))
    np.testing.assert_allclose([*rows.mean(axis=0), *np.cov(rows.T).ravel()], [1, 2, 4, 1, 1, 2])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nf.rbinom(3, 5, 2), "'prob'"),
        (lambda: nf.rbinom(3, 2.5, 0.5), "'size'"),
        (lambda: nf.rpois(3, -1), "'lambda_'"),
        (lambda: nf.rgamma(3, 1, 2, scale=2), "not both"),
        (lambda: nf.mvrnorm(3, [0, 0], [[1, 2], [2, 1]]), "positive definite"),
    ],
)
def test_bad_parameters_are_named(call, message):
    with pytest.raises(ArgumentError, match=message):
        call()


@pytest.mark.parametrize(
    ("name", "parameters", "options"),
    [
        ("pt", (5,), {}),
        ("pt", (200,), {"lower_tail": False}),
        ("pt", (0.5,), {"log_p": True}),
        ("pt", (-1,), {}),
        ("dt", (7.5,), {}),
        ("pchisq", (3,), {}),
        ("pf", (3, 20), {"lower_tail": False}),
        ("qt", (5,), {}),
        ("qgamma", (2.5, 3), {"lower_tail": False}),
    ],
)
@pytest.mark.filterwarnings("ignore:NaNs produced")
def test_very_many_values_of_one_law_are_those_of_a_few_at_a_time(name, parameters, options):
    random, function = np.random.default_rng(3), getattr(nf, name)
    values = random.random(240_000) if name[0] == "q" else random.standard_cauchy(240_000) * 9
    values[:8000] = np.repeat([np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, 0.5, 1e-310, 1e308, -1e30], 800)
    few = np.concatenate([function(part, *parameters, **options) for part in np.split(values, 2)])
    many = function(values, *parameters, **options)
    np.testing.assert_allclose(many, few, rtol=5e-14)
    assert name[0] != "p" or not (many > 1).any()
