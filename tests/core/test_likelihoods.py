import numpy as np
import pytest

from npformula.core import latent, multinomial
from npformula.core.multinomial import MultinomialLikelihood
from npformula.core.ordinal import OrdinalLikelihood

RANDOM = np.random.default_rng(0)
X, CODES, WEIGHTS = RANDOM.normal(size=(40, 3)), np.arange(40) % 4, RANDOM.random(40) + 0.1


def assert_exact_derivatives(likelihood, point):
    pairs = [(likelihood(point + step), likelihood(point - step)) for step in 1e-6 * np.eye(len(point))]
    here = likelihood(point)
    np.testing.assert_allclose(here.gradient, [(a.value - b.value) / 2e-6 for a, b in pairs], atol=1e-6)
    np.testing.assert_allclose(here.hessian, [(a.gradient - b.gradient) / 2e-6 for a, b in pairs], atol=1e-6)


@pytest.mark.parametrize("wide", [0, 100])
def test_multinomial_derivatives(monkeypatch, wide):
    monkeypatch.setattr(multinomial, "_WIDE", wide)
    assert_exact_derivatives(MultinomialLikelihood(X, np.eye(4)[CODES], WEIGHTS), np.linspace(-1, 1, 9))


@pytest.mark.parametrize("distribution", latent.Latent.__subclasses__())
def test_ordinal_derivatives(distribution):
    likelihood = OrdinalLikelihood(X, CODES, WEIGHTS, X[:, 0] ** 2 / 9, distribution())
    assert_exact_derivatives(likelihood, np.array([0.3, -0.2, 0.1, -1, 0.1, 0.8]))
