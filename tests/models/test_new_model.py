"""A model written in one module gets every tool. This one is Poisson regression, so ``glm`` checks the answers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import scipy

import npformula as nf
from npformula.conditions import NotApplicableError
from npformula.core.newton import Evaluation, newton
from npformula.fits.call import model_function
from npformula.models.parametric import ParametricModel


@dataclass
class RateEstimate:
    coefficients: np.ndarray
    deviance: float
    rank: int
    root: np.ndarray


class RateFit(ParametricModel):
    def __init__(self, call, frame):
        super().__init__(call, frame)
        self.estimate = self.refit(self.design)

    def refit(self, design, start=None):
        x, y = design.x, design.y

        def objective(point, wants_hessian):
            mean = np.exp(x @ point)
            return Evaluation(scipy.special.kl_div(y, mean).sum(), x.T @ (mean - y), x.T * mean @ x)

        best = newton(objective, np.zeros(x.shape[1]))
        return RateEstimate(best.point, 2 * best.value, x.shape[1], best.inverse_root)

    def mean(self, estimate, design):
        return np.exp(design.x @ estimate.coefficients)

    def mean_jacobian(self, design):
        return design.x * self.mean(self.estimate, design)[:, None]

    @property
    def covariance_root(self):
        return self.estimate.root

    def maximum_log_likelihood(self):
        y, mean = self.design.y, self.response_at(self.frame)
        return (scipy.special.xlogy(y, mean) - mean - scipy.special.gammaln(y + 1)).sum()


@model_function("rate")
def rate(call, *, subset=None, na_action="omit"):
    return RateFit(call, call.frame())


@pytest.fixture(scope="module")
def fits():
    random = np.random.default_rng(3)
    counts = pd.DataFrame({"x": random.normal(size=120), "z": random.normal(size=120), "f": list("abc") * 40})
    counts["y"] = random.poisson(np.exp(1 + counts["x"] / 2 - (counts["f"] == "b")))
    return rate("y ~ x + z + f", counts), nf.glm("y ~ x + z + f", counts, family="poisson", epsilon=1e-14)


def seeded(job):
    nf.set_seed(1)
    return job()


TOOLS = {
    "coef": nf.coef,
    "vcov": nf.vcov,
    "AIC": nf.AIC,
    "fitted": nf.fitted,
    "summary": lambda fit: nf.coef(nf.summary(fit)),
    "tidy": lambda fit: nf.tidy(fit).iloc[:, 1:],
    "glance": lambda fit: nf.glance(fit)[["logLik", "BIC", "deviance", "df.residual", "nobs"]],
    "confint_default": nf.confint_default,
    "drop1": lambda fit: nf.drop1(fit)["AIC"],
    "step": lambda fit: nf.coef(nf.step(fit, trace=0)),
    "update": lambda fit: nf.coef(nf.update(fit, ". ~ . - f")),
    "linear_hypothesis": lambda fit: nf.linear_hypothesis(fit, "fb = fc")["Chisq"],
    "cv_glm": lambda fit: seeded(lambda: nf.cv_glm(fit, K=5).delta),
    "Boot": lambda fit: seeded(lambda: nf.Boot(fit, R=5).t),
    "Effect": lambda fit: nf.Effect(["x", "f"], fit).as_data_frame()[["fit", "se"]],
}


@pytest.mark.parametrize("tool", TOOLS)
def test_tools_give_what_they_give_for_glm(fits, tool):
    new, known = (np.asarray(TOOLS[tool](fit), dtype=float) for fit in fits)
    np.testing.assert_allclose(new, known, rtol=1e-5)


def test_it_prints_its_call_and_coefficients(fits):
    new, known = fits
    assert str(new).startswith("\nCall:\nrate(formula = y ~ x + z + f, data = counts)\n")
    assert str(new).split("Coefficients:")[1] in str(known)
    table = str(nf.summary(known)).split("Coefficients:")[1].split("---")[0]
    assert table in str(nf.summary(new))
    assert "exp(" not in str(nf.brief(new))
    assert "Likelihood ratio tests of rate models" in str(nf.anova(nf.update(new, ". ~ . - f"), new))


@pytest.mark.parametrize("tool", [nf.hatvalues, nf.hccm, nf.ncv_test, nf.plot])
def test_other_tools_refuse_it_by_name(fits, tool):
    with pytest.raises(NotApplicableError, match="rate fit"):
        tool(fits[0])
