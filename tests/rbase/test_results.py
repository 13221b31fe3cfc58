import contextlib
import pickle

import numpy as np
import pandas as pd
import pytest

from npformula import data, factor, lm, rnorm, runif, sample, set_seed
from npformula.conditions import ArgumentError
from npformula.printing.numbers import format_number, format_numbers
from npformula.rbase.containers import Vector


def test_results_print_as_r_after_arithmetic_slicing_and_pickling():
    coefficients = lm("dist ~ speed", data("cars")).coef()
    for result in (
        np.exp(coefficients),
        pd.Series(coefficients) - coefficients,
        pickle.loads(pickle.dumps(coefficients)),
    ):
        assert isinstance(result, pd.Series)
        assert repr(result).split("\n")[0].split() == ["(Intercept)", "speed"]
    assert repr(2 * sample(9)[:2]).startswith("[1] ")
    assert isinstance(rnorm(3).mean(), float)


def test_a_factor_fills_a_column():
    frame = data("cars").head(3)
    frame["g"] = factor(["b", "a", "b"], levels=["b", "a"])
    assert frame["g"].cat.codes.tolist() == [0, 1, 0]
    assert "Categories" in repr(frame["g"])


def test_the_stream_is_apart_from_numpys_and_unseeded_draws_differ():
    before = np.random.get_state()[1].copy()
    draws = [(set_seed(None), runif(1)[0])[1] for _ in range(3)]
    assert len(set(draws)) == 3
    np.testing.assert_array_equal(np.random.get_state()[1], before)


@pytest.mark.parametrize("size", [1, 2, 513, 4097])
def test_a_shuffle_is_a_permutation(size):
    assert sorted(sample(size)) == list(range(size))


def test_every_listed_data_set_loads_with_its_shape():
    for entry in data().itertuples():
        assert data(entry.name, entry.package).shape == (entry.rows, entry.columns)


def test_data_gives_copies_and_suggests_names():
    first = data("esoph")
    first.iloc[0, 3] = -1
    assert data("esoph").iloc[0, 3] == 0
    assert first["agegp"].cat.ordered
    with pytest.raises(ArgumentError, match="did you mean 'Auto'"):
        data("auto")


def test_writing_to_one_results_labels_leaves_the_next_alone():
    first = Vector([1.0, 2.0], index=["a", "b"])
    first.index.name = "named"
    with contextlib.suppress(ValueError):  # only some versions of pandas allow it
        first.index.values[0] = "changed"
    second = Vector([1.0, 2.0], index=["a", "b"])
    assert (list(second.index), second.index.name) == (["a", "b"], None)


def test_a_long_normal_draw_equals_many_short_ones():
    set_seed(5)
    whole, after = rnorm(300_001), runif(1)
    set_seed(5)
    np.testing.assert_array_equal(whole, np.concatenate([rnorm(count) for count in [1, *[10_000] * 30]]))
    assert after == runif(1)


def test_renaming_one_intervals_limits_in_place_leaves_the_next_alone():
    fit = lm("dist ~ speed", data("cars"))
    with contextlib.suppress(ValueError):  # only some versions of pandas allow it
        fit.confint().columns.values[0] = "low"
    assert list(fit.confint().columns) == ["2.5 %", "97.5 %"]


@pytest.mark.parametrize("digits", [1, 2, 4, 7, 15])
def test_a_number_is_formatted_as_a_vector_of_one_is(digits):
    random = np.random.default_rng(digits)
    sizes = 10.0 ** random.integers(-5, 6, 2000)
    values = np.concatenate(
        [random.normal(size=2000) * sizes, random.integers(-99, 100, 2000) * sizes / 8, sizes * 0.99996]
    )
    for value in values.tolist():
        assert format_number(value, digits) == format_numbers([value], digits)[0]
