import numpy as np
import pytest

from npformula.core.least_squares import Reweighter, least_squares


@pytest.mark.parametrize("rows", [30, 9000])
@pytest.mark.parametrize("collinearity", [1, 1e-5])
def test_agrees_with_a_dense_solution(rows, collinearity):
    random = np.random.default_rng(rows)
    x, y, weights = random.normal(size=(rows, 8)), random.normal(size=(rows, 2)), random.random(rows)
    x[:, 0], x[:, 3] = 1, x[:, 2] + collinearity * x[:, 3]
    roots = np.sqrt(weights)[:, None]
    solution = least_squares(x, y, weights)
    np.testing.assert_allclose(solution.coefficients, np.linalg.lstsq(x * roots, y * roots, rcond=None)[0], rtol=1e-7)
    white = solution.basis.whiten(x) * roots
    np.testing.assert_allclose(white.T @ white, np.eye(8), atol=1e-9)
    np.testing.assert_allclose(solution.basis.coordinates(solution.coefficients), solution.effects, atol=1e-8)


@pytest.mark.parametrize("rows", [20, 20000])
def test_only_truly_dependent_columns_are_aliased(rows):
    random = np.random.default_rng(1)
    stamp, tiny, other = 1.7e9 + random.random(rows) * 60, random.normal(size=rows) * 1e-9, random.normal(size=rows)
    x = np.column_stack(
        [np.ones(rows), stamp, np.full(rows, 0.1), tiny, other, (stamp - 1.7e9) / 3 + other, np.zeros(rows)]
    )
    assert least_squares(x, random.normal(size=rows)).basis.kept.tolist() == [0, 1, 3, 4]


@pytest.mark.parametrize("columns", [11, 12, 13, 60])
def test_more_columns_than_rows_keep_the_first_independent_ones(columns):
    random = np.random.default_rng(columns)
    x, y = random.normal(size=(12, columns)), random.normal(size=12)
    x[:, 0], x[:, 3] = 1, x[:, 1] - x[:, 2]
    solution, kept = least_squares(x, y), np.delete(np.arange(columns), 3)[:12]
    np.testing.assert_array_equal(solution.basis.kept, kept)
    np.testing.assert_allclose(solution.coefficients[kept], np.linalg.lstsq(x[:, kept], y, rcond=None)[0], rtol=1e-9)


@pytest.mark.parametrize("origin", [0.0, 1.7e9])
def test_an_earlier_basis_solves_under_near_weights_only(origin):
    random = np.random.default_rng(4)
    x = np.column_stack([np.ones(200), origin + random.integers(3600, size=200), np.arange(200) < 9])
    y, weights = random.normal(size=200), random.integers(4, size=200) * 1.0
    first, near = least_squares(x, y, weights), weights * random.uniform(0.3, 3, 200)
    reweighter, residuals = Reweighter.of(x, first.basis), y - x @ first.coefficients
    found, expected = reweighter.moved(first.coefficients, residuals, near), least_squares(x, y, near)
    np.testing.assert_allclose(found.coefficients, expected.coefficients, rtol=1e-8)
    np.testing.assert_allclose(np.abs(found.effects), np.abs(expected.effects), atol=1e-8)
    np.testing.assert_allclose(found.basis.squared_lengths(x), expected.basis.squared_lengths(x), rtol=1e-10)
    assert reweighter.moved(first.coefficients, residuals, np.where(x[:, 2], 1e-9, near)) is None
