"""Brant's (1990) test of the proportional-odds assumption."""

from __future__ import annotations

import math
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from npformula.conditions import DataError, FitError, SeparationWarning, warn
from npformula.core.arrays import Floats, one_blas_thread
from npformula.core.distributions import chisq_tail
from npformula.core.families import Binomial
from npformula.core.grouped import weighted_products
from npformula.core.irls import irls
from npformula.core.least_squares import Basis, column_basis
from npformula.core.links import LINKS
from npformula.formulas.design import Design
from npformula.inference.anova_table import AnovaTable
from npformula.inference.checks import refusal, refuse_aliased
from npformula.printing.coefficients import format_coefficient_table
from npformula.rbase.show import labels_of

_CERTAIN = 1e-7  # a fitted probability this near 0 or 1 may come from separation


class ProportionalOddsTest(AnovaTable):
    """The slopes of the model and of each binary logit, with the tests that the latter are equal."""

    def body_text(self, digits: int | None = None, *, legend: bool = True) -> str:
        slopes = self.shape[1] - 3
        arguments = (self.to_numpy(), labels_of(self.index), labels_of(self.columns), digits or 3)
        shared = range(slopes + 1)  # as in car, the statistics have a say in the width of the slopes
        return format_coefficient_table(*arguments, estimates=shared, statistics=[slopes], na="", legend=legend)


def po_test(fit: Any, /) -> ProportionalOddsTest:
    """Test whether a `polr` fit's slopes are the same at every cut-point, as car's ``poTest`` does.

    Examples
    --------
    >>> po_test(polr("Sat ~ Cont", data("housing"), weights="Freq"))["Chisquare"].round(2)
     Overall ContHigh
        1.87     1.87
    """
    if not hasattr(fit, "zeta") or fit.method != "logistic":
        raise refusal(fit, "po_test", "it needs a fit from polr with method='logistic'")
    refuse_aliased(fit, "drop them")
    design, cuts = fit.design, len(fit.classes) - 1
    names = design.names[1:]
    if not names:
        raise DataError("po_test needs a model with predictors")
    x, own = design.matrix, fit.parameters[: len(names)]
    basis = column_basis(x, design.weights)
    starts = [np.concatenate([[-zeta], own]) for zeta in fit.parameters[len(names) :]]
    logits = [
        irls(x, (design.y > cut).astype(float), Binomial(LINKS["logit"]), design.weights, design.offset, start=start)
        for cut, start in enumerate(starts)
    ]
    for level, logit in zip(fit.classes, logits, strict=False):
        if not logit.converged or np.minimum(logit.mean, 1 - logit.mean).min() < _CERTAIN:
            warn(f"the logit for > '{level}' has probabilities near 0 or 1, as under separation", SeparationWarning)
    coordinates = np.array([basis.coordinates(logit.coefficients)[1:] for logit in logits])
    try:
        covariance = _joint_covariance(basis, design, [logit.mean for logit in logits])[:, 1:, :, 1:]
        overall = _equality_statistic(coordinates, covariance)
        to_slopes = basis.root[1:, 1:]
        slopes = coordinates @ to_slopes.T
        by_slope = np.einsum("mljb,jb->jml", to_slopes @ covariance.transpose(0, 2, 1, 3), to_slopes)
        each = [_equality_statistic(slopes[:, [at]], block[:, None, :, None]) for at, block in enumerate(by_slope)]
    except np.linalg.LinAlgError:
        raise FitError("po_test cannot fit a binary logit at each cut-point; is a class nearly empty?") from None

    chisq, df = np.array([overall, *each]), (cuts - 1) * np.array([len(names), *[1] * len(names)])
    estimates = {
        "b[polr]": own,
        **{f"b[>{level}]": row for level, row in zip(fit.classes, slopes, strict=False)},
    }
    columns = {name: [math.nan, *values] for name, values in estimates.items()}
    tests = {"Chisquare": chisq, "df": df, "Pr(>Chisq)": chisq_tail(chisq, df)}
    return ProportionalOddsTest.of(
        columns | tests, ["Overall", *names], [f"\nTests for Proportional Odds\n{fit.call}\n"]
    )


def _joint_covariance(basis: Basis, design: Design, means: list[Floats]) -> Floats:
    """Return the (cuts, p, cuts, p) covariance of the logits' coefficients. Their responses are nested events."""

    def information(variances: Floats) -> Floats:
        return transform.T @ weighted_products(z, design.row_weights * variances) @ transform

    with one_blas_thread(design.matrix.size):
        z, transform = basis.factored(design.matrix, design.weights)
        inverses = [np.linalg.inv(information(mean * (1 - mean))) for mean in means]
        covariance = np.empty((len(means), basis.rank) * 2)
        for low, high in combinations_with_replacement(range(len(means)), 2):
            block = inverses[low]
            if low < high:
                block = block @ information(means[high] * (1 - means[low])) @ inverses[high]
            # car repeats the block where a symmetric matrix has its transpose. Only the overall test can tell.
            covariance[low, :, high] = covariance[high, :, low] = block
    return covariance


def _equality_statistic(estimates: Floats, covariance: Floats) -> float:
    """Return the Wald statistic for the rows of (cuts, p) `estimates` being equal."""
    differences = np.diff(estimates, axis=0).ravel()
    variances = np.diff(np.diff(covariance, axis=0), axis=2).reshape(len(differences), -1)
    return float(differences @ np.linalg.solve(variances, differences))
