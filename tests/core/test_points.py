import numpy as np
import pytest
from numpy.testing import assert_array_equal

from npformula.core.smoothing.points import central_range, count_below, median, stable_order


@pytest.mark.parametrize("count", [0, 1, 20, 300, 3000])
@pytest.mark.parametrize("spread", [0.0, 1.0, 8.0])
def test_edges_are_counted_as_bisection_counts_them(count, spread):
    x = np.exp(spread * np.random.default_rng(1).normal(size=40_000).round(3))
    edges = np.sort(x[:count])
    assert_array_equal(count_below(edges, x), edges.searchsorted(x))


@pytest.mark.parametrize("shape", [(50,), (5000,), (40, 200)])
@pytest.mark.parametrize("digits", [1, 15])
def test_the_order_is_stable(shape, digits):
    values = np.random.default_rng(1).normal(size=shape).round(digits)
    assert_array_equal(stable_order(values), values.argsort(kind="stable"))


@pytest.mark.parametrize("count", [1, 2, 5, 400, 401])
def test_medians_and_central_ranges_are_numpys(count):
    values = np.random.default_rng(count).normal(size=count).round(1)
    kept = values.copy()
    assert median(values) == np.median(values)
    assert central_range(values, 0.125) == pytest.approx(np.ptp(np.quantile(values, [0.125, 0.875])))
    assert np.array_equal(values, kept)
