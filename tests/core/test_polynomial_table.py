"""Polynomials that stand in for a function."""

import numpy as np

from npformula.core.polynomial_table import PolynomialTable


def test_a_table_spares_the_function_except_where_it_is_not_smooth():
    values, asked = np.random.default_rng(1).uniform(-4, 4, 1_000_000), []

    def function(x):
        asked.append(len(x))
        return np.sin(x) + np.abs(x - 1.2345) + (x > 2.718)

    found = PolynomialTable(function, values)(values)
    assert sum(asked) < len(values) / 10
    np.testing.assert_allclose(found, function(values), rtol=4e-15)


def test_values_too_scattered_for_a_table_go_to_the_function():
    values = np.geomspace(1e-200, 1e200, 1000)
    np.testing.assert_array_equal(PolynomialTable(np.log, values)(values), np.log(values))
