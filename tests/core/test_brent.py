import math

import pytest
from scipy.optimize import fminbound

from npformula.core.brent import brent_minimum


@pytest.mark.parametrize("function", [math.cos, math.exp, abs, lambda x: (x - 1) ** 4, lambda x: 1.0])
@pytest.mark.parametrize("most_calls", [2, 5, 500])
def test_brent_minimum_agrees_with_scipy(function, most_calls):
    expected = fminbound(function, -1, 5, xtol=1e-4, maxfun=most_calls, disp=0)
    assert brent_minimum(function, -1.0, 5.0, 1e-4, most_calls) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("centre", [0.1, 1.0, 2.345, 4.0])
def test_a_smooth_function_is_minimised_as_closely_in_no_more_calls(centre):
    calls = {True: [], False: []}
    for is_smooth, tried in calls.items():

        def function(x, tried=tried):
            tried.append(x)
            return math.exp(x - centre) - x

        assert brent_minimum(function, -1.0, 5.0, 1e-6, is_smooth=is_smooth) == pytest.approx(centre, abs=1e-6)
    assert calls[True] == calls[False][: len(calls[True])]
