import numpy as np
import pytest

from npformula import binomial, poisson
from npformula.core import conjugate_gradients, irls
from npformula.core.least_squares import column_basis, least_squares

RANDOM = np.random.default_rng(5)
X = np.column_stack([np.ones(4000), RANDOM.normal(1, size=(4000, 38)), np.arange(4000) < 30])
X[:, 7] = X[:, 2] - X[:, 3]
SIGNAL = (X[:, 1] - X[:, 2]) / 2
WEIGHTS, OFFSET = RANDOM.integers(3, size=4000) * 1.0, RANDOM.normal(size=4000) / 5
BINARY = (SIGNAL + RANDOM.logistic(size=4000) > 0) * 1.0


@pytest.fixture
def allow(monkeypatch):
    def allow():
        for name, value in {"_LEAST_COLUMNS": 0, "_LEAST_CELLS": 0, "_COLUMNS_A_STEP": 2}.items():
            monkeypatch.setattr(conjugate_gradients, name, value)

    return allow


def test_a_basis_under_other_weights_gives_the_solution(allow):
    allow()
    basis, weights = column_basis(X, WEIGHTS), WEIGHTS * np.exp(SIGNAL / 2)
    found = conjugate_gradients.coefficients_by(basis, X, BINARY, weights, 0.0)
    np.testing.assert_allclose(found, np.nan_to_num(least_squares(X, BINARY, weights).coefficients), atol=1e-4)
    assert conjugate_gradients.coefficients_by(basis, X, BINARY, weights, 1e6) is None


@pytest.mark.parametrize(
    ("family", "y"),
    [
        (binomial(), BINARY),
        (binomial(), BINARY * (1 - X[:, -1])),
        (poisson(), RANDOM.poisson(np.exp(SIGNAL)) * 1.0),
    ],
)
def test_steps_without_cross_products_end_where_the_others_do(allow, monkeypatch, family, y):
    plain, solved = irls.irls(X, y, family, WEIGHTS, OFFSET), []
    allow()
    monkeypatch.setattr(irls, "least_squares", lambda *given: solved.append(1) or least_squares(*given))
    quick = irls.irls(X, y, family, WEIGHTS, OFFSET)
    assert len(solved) < quick.iterations == plain.iterations
    np.testing.assert_allclose(quick.coefficients[:-1], plain.coefficients[:-1], atol=2e-8)
    np.testing.assert_allclose(quick.coefficients[-1], plain.coefficients[-1], rtol=1e-5)
    errors = [np.linalg.norm(each.solution.basis.root[:-1], axis=1) for each in (quick, plain)]
    np.testing.assert_allclose(*errors, rtol=1e-7)


def test_a_link_that_converges_slowly_keeps_to_rs_steps(allow):
    plain = irls.irls(X, BINARY, binomial("cloglog"), WEIGHTS, OFFSET)
    allow()
    np.testing.assert_array_equal(
        irls.irls(X, BINARY, binomial("cloglog"), WEIGHTS, OFFSET).coefficients, plain.coefficients
    )
