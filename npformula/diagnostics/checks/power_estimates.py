"""Estimating the powers that make responses most nearly normal."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, choose, flag, positive_number
from npformula.core.arrays import Floats
from npformula.core.distributions import chisq_tail
from npformula.core.newton import inverse_root
from npformula.diagnostics.checks.power_likelihood import (
    BoxCoxLikelihood,
    NegativesLikelihood,
    PowerLikelihood,
    YeoJohnsonLikelihood,
)
from npformula.diagnostics.checks.responses import Responses
from npformula.inference.checks import refusal
from npformula.printing.numbers import as_character, format_p_values, round_decimals
from npformula.printing.settings import model_digits
from npformula.rbase.columns import read_numbers
from npformula.rbase.containers import Printable, Table, Vector
from npformula.rbase.show import r_text

_FAMILIAR_POWERS = (1, 0, -1, 0.5, 0.33, -0.5, -0.33, 2, -2)  # in order of preference
_FAMILIES = ("bcPower", "bcnPower", "yjPower", "bc_power", "bcn_power", "yj_power")
_WALD = 1.96


def power_transform(
    source: Any,
    /,
    data: Any = None,
    *,
    family: str = "bcPower",
    subset: Any = None,
    weights: Any = None,
    na_action: str | None = None,
    gamma_min: float | None = None,
) -> PowerTransform:
    """Estimate the powers that bring responses closest to normal, as car's ``powerTransform`` does.

    Parameters
    ----------
    source : a fit from `lm`; a formula such as ``"y ~ x"`` or ``"cbind(a, b) ~ 1"``; or a vector, matrix or frame.
    data, subset, weights, na_action : with a formula, as in `lm`.
    family : ``"bcPower"`` for positive values; ``"bcnPower"`` or ``"yjPower"`` for any.
    gamma_min : the least location for ``"bcnPower"``, 0.1 by default.

    Examples
    --------
    >>> power_transform("cycles ~ len + amp + load", data("Wool")).coef().round(4)
         Y1
    -0.0591
    """
    family = choose("family", getattr(family, "__name__", family), _FAMILIES).replace("_p", "P")
    options = {"subset": subset, "weights": weights, "na_action": na_action}
    responses = Responses.read("power_transform", source, data, options)
    if family == "bcnPower":
        least = positive_number("gamma_min", 0.1 if gamma_min is None else gamma_min)
        return NegativesTransform(family, NegativesLikelihood(responses, least))
    if gamma_min is not None:
        raise ArgumentError("'gamma_min' goes with family='bcnPower'")
    return PowerTransform(family, (BoxCoxLikelihood if family == "bcPower" else YeoJohnsonLikelihood)(responses))


def test_transform(transform: PowerTransform, /, lambda_: Any = 1) -> Table:
    """Test given powers against those of `power_transform` by their likelihood ratio, as car's ``testTransform`` does.

    Parameters
    ----------
    lambda_ : one power for all the responses, or one for each.

    Examples
    --------
    >>> test_transform(power_transform("cycles ~ len + amp + load", data("Wool")), 0.5)
                                 LRT df       pval
    LR test, lambda = (0.5) 41.88472  1 9.6816e-11
    """
    if not isinstance(transform, PowerTransform):
        raise refusal(transform, "test_transform", "it needs the result of power_transform")
    return transform.tests([lambda_])


vars(test_transform)["__test__"] = False  # or pytest would run it in any test file that imports *


class PowerTests(Table):
    """Has the columns ``LRT``, ``df`` and ``pval``."""

    def r_text(self, digits: int | None = None) -> str:
        return Table(self).assign(pval=format_p_values(self["pval"], model_digits(digits, fewer=2))).r_text(digits)


class PowerTransform(Printable):
    """Has the powers `lambda_`, the familiar ones nearby `roundlam`, and the `family`."""

    def __init__(self, family: str, likelihood: PowerLikelihood) -> None:
        self.family, self._likelihood, self._names = family, likelihood, list(likelihood.responses.names)
        self._estimates, free = likelihood.maximise()
        with np.errstate(all="ignore"):
            there = likelihood(self._estimates.ravel())
        self._least, inner = there.value, np.ix_(free.ravel(), free.ravel())
        root = inverse_root(there.hessian[inner])
        self._covariance = np.full(there.hessian.shape, np.nan)
        self._covariance[inner] = root @ root.T
        self._errors = np.sqrt(self._covariance.diagonal()).reshape(free.shape)
        self.lambda_ = Vector(self._estimates[:, 0], index=self._names, copy=True)
        rounded = [
            next((familiar for familiar in _FAMILIAR_POWERS if abs(familiar - power) <= _WALD * error), power)
            for power, error in zip(self._estimates[:, 0], self._errors[:, 0], strict=True)
        ]
        self.roundlam = Vector(rounded, index=self._names, dtype=float)

    def coef(self, round: bool = False) -> Any:
        """Return the powers or, with `round`, for each the most familiar one within its Wald interval."""
        return (self.roundlam if flag("round", round) else self.lambda_).copy()

    def vcov(self) -> Table:
        """Return the estimates' covariance matrix."""
        return Table(self._covariance, index=self._names, columns=self._names, copy=True)

    def summary(self) -> PowerSummary:
        """Return the powers with their intervals, and the tests of logarithms and of no transformation."""
        is_single = len(self._names) == 1
        title = f"{self.family} Transformation" + (" to Normality " if is_single else "s to Multinormality ")
        subject = "transformation parameter is" if is_single else "transformation parameters are"
        tests = self.tests([0] if self.family == "yjPower" else [0, 1])
        parts: list[Any]
        if self.family == "yjPower":
            parts = [f"\n Likelihood ratio test that {'' if is_single else 'all '}{subject} equal to 0", tests]
        else:
            logs = "log transformation" if is_single else "all log transformations"
            none = "no transformation is" if is_single else "no transformations are"
            parts = [f"\nLikelihood ratio test that {subject} equal to 0\n ({logs})", PowerTests(tests[:1])]
            parts += [f"\nLikelihood ratio test that {none} needed", PowerTests(tests[1:])]
        return PowerSummary(self.as_data_frame(), tests, [title, self._rounded_table(), *parts])

    def tests(self, hypotheses: Sequence[Any]) -> PowerTests:
        """Return the likelihood-ratio test of each set of powers."""
        count, labels, statistics = len(self._names), [], []
        for hypothesis in hypotheses:
            given = read_numbers(hypothesis, "lambda_").ravel()
            if len(given) not in (1, count) or not np.isfinite(given).all():
                raise ArgumentError(f"'lambda_' must be one finite power, or one for each of the {count} responses")
            given = np.resize(given, count)
            labels.append(f"LR test, lambda = ({' '.join(map(as_character, round_decimals(given, 2)))})")
            statistics.append(max(0.0, 2 * (self._likelihood.value_at_powers(given, self._estimates) - self._least)))
        return PowerTests({"LRT": statistics, "df": count, "pval": chisq_tail(statistics, count)}, index=labels)

    def as_data_frame(self) -> Table:
        powers, margins = self._estimates[:, 0], _WALD * self._errors[:, 0]
        columns = {"Est Power": powers, "Rounded Pwr": round_decimals(self.roundlam, 2)}
        return Table(columns | {"Wald Lwr Bnd": powers - margins, "Wald Upr Bnd": powers + margins}, index=self._names)

    def tidy_columns(self) -> dict[str, Any]:
        figures = {"estimate": self.lambda_, "std.error": self._errors[:, 0], "rounded": self.roundlam}
        return {"term": self._names, **figures}

    def r_text(self, digits: int | None = None) -> str:
        return f"Estimated transformation parameter{'s' * (len(self._names) > 1)} \n{self.lambda_.r_text(digits)}"

    def _rounded_table(self) -> Table:
        return self.as_data_frame().round(4)


class NegativesTransform(PowerTransform):
    """For the ``bcnPower`` family there is also a location, `gamma`; `llik` is the log-likelihood."""

    def __init__(self, family: str, likelihood: NegativesLikelihood) -> None:
        super().__init__(family, likelihood)
        self.gamma, self.llik = Vector(np.exp(self._estimates[:, 1]), index=self._names), -self._least
        self._gamma_heading = "\nEstimated location, gamma"
        if (self._estimates[:, 1] <= math.log(likelihood.least_gamma)).all():
            self._gamma_heading = "\nLocation gamma was fixed at its lower bound"

    def coef(self, round: bool = False) -> Table:
        return Table({"lambda": super().coef(round).to_numpy(), "gamma": self.gamma.to_numpy()}, index=self._names)

    def tidy_columns(self) -> dict[str, Any]:
        return super().tidy_columns() | {"gamma": self.gamma}

    def vcov(self) -> Table:
        count = len(self._names)
        order, scale = np.r_[: 2 * count : 2, 1 : 2 * count : 2], np.concatenate([np.ones(count), self.gamma])
        names = [f"{name}:{kind}" if count > 1 else kind for kind in ("lambda", "gamma") for name in self._names]
        return Table(self._covariance[np.ix_(order, order)] * scale * scale[:, None], index=names, columns=names)

    def summary(self) -> PowerSummary:
        gamma: Floats = self.gamma.to_numpy()
        errors = gamma * self._errors[:, 1]
        limits = {"Wald Lower Bound": np.maximum(gamma - _WALD * errors, 0), "Wald Upper Bound": gamma + _WALD * errors}
        locations = Table({"Est gamma": gamma, "Std Err.": errors} | limits, index=self._names).round(4)
        tests, aim = self.tests([0, 1]), "Normality" if len(gamma) == 1 else "Multinormality"
        parts: list[Any] = [f"bcnPower transformation to {aim} \n\nEstimated power, lambda", self._rounded_table()]
        parts += [self._gamma_heading, locations, "\nLikelihood ratio tests about transformation parameters", tests]
        return PowerSummary(self.as_data_frame(), tests, parts)

    def r_text(self, digits: int | None = None) -> str:
        powers, locations = (r_text(part.to_numpy(), digits) for part in (self.lambda_, self.gamma))
        return f"Estimated transformation power, lambda\n{powers}\n{self._gamma_heading}\n{locations}"


class PowerSummary(Printable):
    """`result` has the powers with their Wald limits, and `tests` the likelihood-ratio tests."""

    def __init__(self, result: Table, tests: Table, parts: Sequence[str | Table]) -> None:
        self.result, self.tests, self._parts = result, tests, parts

    def as_data_frame(self) -> Table:
        return self.result

    def r_text(self, digits: int | None = None) -> str:
        return "\n".join(part if isinstance(part, str) else part.r_text(digits) for part in self._parts)
