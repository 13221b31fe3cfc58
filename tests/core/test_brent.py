import math

import pytest
from scipy.optimize import fminbound

from npformula.core.brent import brent_minimum


@pytest.mark.parametrize("function", [math.cos, math.exp, abs, lambda x: (x - 1) ** 4, lambda x: 1.0])
@pytest.mark.parametrize("most_calls", [2, 5, 500])
def test_brent_minimum_agrees_with_scipy(function, most_calls):
    expected = fminbound(function, -1, 5, xtol=1e-4, maxfun=most_calls, disp=0)
    assert brent_minimum(function, -1.0, 5.0, 1e-4, most_calls) == pytest.approx(expected, abs=1e-12)
