"""Multinomial logit models."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, DataError, choose, listing, whole_number
from npformula.core.arrays import Floats
from npformula.core.least_squares import linear_predictor
from npformula.core.multinomial import (
    MultinomialEstimate,
    MultinomialLikelihood,
    class_probabilities,
    fit_multinomial,
    fit_multinomial_as_given,
)
from npformula.core.separation import Separation
from npformula.core.variable_metric import Minimiser, variable_metric
from npformula.fits.call import Call, model_function
from npformula.formulas.design import Design
from npformula.formulas.frame import ModelFrame
from npformula.models.regression import handover
from npformula.models.regression.categorical import (
    NEWTON_STEPS,
    CategoricalModel,
    CategoricalSummary,
    occupied_classes,
    warn_of_empty_classes,
)
from npformula.models.regression.control import tolerance
from npformula.printing.layout import layout_matrix, layout_named_vector
from npformula.printing.numbers import format_fixed, format_numbers
from npformula.printing.settings import settings
from npformula.rbase.columns import label_of
from npformula.rbase.containers import Table, Vector
from npformula.rbase.values import Matrix


@model_function("multinom")
def multinom(
    call: Call,
    *,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    contrasts: dict[str, Any] | None = None,
    Hess: bool = False,
    ref: Any = None,
    method: str = "Newton",
    maxit: int = 100,
    reltol: float = 1e-8,
    abstol: float = 1e-4,
    trace: bool = False,
) -> MultinomialFit:
    """Fit a multinomial logit model, as nnet's ``multinom`` does, but to convergence.

    Parameters
    ----------
    formula, data, subset, na_action, contrasts : as in `lm`. The response is a set of classes, or a matrix of counts
        such as ``cbind(none, mild, severe)``. An offset has a column for each class or, with two classes, just one.
    weights : frequencies.
    Hess : either value gives the same fit, which always has its Hessian.
    ref : the baseline class, which is moved to the front as by `relevel`; by default the first.
    method : ``"Newton"`` finds the estimate; ``"BFGS"`` stops where R does, and so gives a textbook's digits.
    maxit : the most steps to take.
    reltol, abstol : BFGS stops once minus the log-likelihood falls by less than `reltol` of itself, or is below
        `abstol`. Newton's method goes on to the limit of rounding, which meets any such tolerance.
    trace : whether to print the progress.

    Examples
    --------
    >>> multinom("partic ~ hincome", data("Womenlf")).coef().round(4)
             (Intercept) hincome
    not.work     -0.2896  0.0835
    parttime     -1.7009  0.0902
    """
    choose("Hess", Hess, [True, False])
    maxit, trace = whole_number("maxit", maxit, 1), choose("trace", trace, [True, False])
    reltol, abstol = tolerance("reltol", reltol), tolerance("abstol", abstol)
    bfgs = None
    if choose("method", method, ["Newton", "BFGS"]) == "BFGS":
        bfgs = partial(variable_metric, maxit=maxit, reltol=reltol, abstol=abstol, report=_report if trace else None)
    return MultinomialFit(call, call.frame(matrix_offset=True), ref, maxit, bfgs, trace)


class MultinomialFit(CategoricalModel):
    """What `multinom` returns. The design's response holds each row's shares of the classes."""

    estimate: MultinomialEstimate
    comparison_title = "Multinomial Models"

    def __init__(
        self, call: Call, frame: ModelFrame, ref: Any, maxit: int, bfgs: Minimiser | None, trace: bool
    ) -> None:
        super().__init__(call, frame)
        self._has_counts = frame.design.y.ndim == 2
        levels, shares, weights = _shares_of_counts(frame) if self._has_counts else _shares_of_classes(frame)
        order = _with_baseline(levels, ref, frame.response_label)
        self.classes, self._order = tuple(levels[position] for position in order), order
        self._maxit = maxit if bfgs is None else NEWTON_STEPS
        if (
            frame.offset is not None
            and frame.offset.shape[1:] != (len(levels),)
            and (frame.offset.ndim, len(levels)) != (1, 2)
        ):
            raise DataError(f"the offset needs a column for each of the classes {listing(levels)}")
        self.design = replace(frame.design, y=shares if ref is None else shares.T[order].T, weights=weights)
        self.estimate = best = self.refit(self.design)
        if trace:
            columns = len(self.design.names) + (0 if frame.offset is None else frame.offset[0].size)
            # R counts the weights of the network that it fits, most of which it holds at zero.
            print(f"# weights:  {(columns + 1) * (1 if self.is_binary else len(levels))} ({self.rank} variable)")
        if bfgs is not None:
            self.estimate = fit_multinomial_as_given(self._likelihood(), best.basis, bfgs)
        elif trace:
            _report(0, self._likelihood()(np.zeros(best.coefficients.size), False).value)
        if trace:
            ending = "converged" if self.converged else f"stopped after {self.estimate.minimum.iterations} iterations"
            print(f"final  value {format_fixed(self.value, 6)} \n{ending}")
        self.check_estimate(self.estimate, best)

    def refit(self, design: Design, start: Floats | None = None) -> MultinomialEstimate:
        arguments = (design.matrix, design.y, design.weights, self._offsets(design))
        return fit_multinomial(*arguments, start=start, maxit=self._maxit)

    def _likelihood(self) -> MultinomialLikelihood:
        design = self.design
        return MultinomialLikelihood(design.matrix, design.y, design.weights, self._offsets(design))

    def separation(self, estimate: MultinomialEstimate, design: Design) -> Separation | None:
        return estimate.separation(design.matrix, design.y, design.weights)

    def mean(self, estimate: MultinomialEstimate, design: Design) -> Floats:
        return class_probabilities(linear_predictor(design.matrix, estimate.coefficients.T), self._offsets(design))

    def _offsets(self, design: Design) -> Floats | None:
        """Return a column of offsets for each class. A single one belongs to the class that is not the baseline."""
        if design.offset is None:
            return None
        if design.offset.ndim == 1:
            return np.column_stack([np.zeros(design.rows), design.offset])
        return design.offset[:, self._order]

    @property
    def is_binary(self) -> bool:
        """Whether results are vectors for the second class, as R has them for a factor of two levels."""
        return len(self.classes) == 2 and not self._has_counts

    @property
    def value(self) -> float:
        """Minus the log-likelihood."""
        return self.deviance() / 2

    def mean_jacobian(self, design: Design) -> Floats:
        p = self.mean(self.estimate, design)
        by_predictor = p[:, :, None] * (np.eye(p.shape[1])[:, 1:] - p[:, None, 1:])
        return (by_predictor[..., None] * design.x[:, None, None, :]).reshape(*p.shape, -1)

    @property
    def parameter_names(self) -> tuple[str, ...]:
        if self.is_binary:
            return self.design.names
        return tuple(f"{level}:{name}" for level in self.classes[1:] for name in self.design.names)

    def coef(self) -> Any:
        """Return a row of coefficients for each class but the baseline; with two classes, a vector."""
        return self.by_class(self.parameters)

    def tidy_columns(self) -> dict[str, Any]:
        return self.tidy_by_equation("y.level", self.classes[1:])

    def glance_values(self) -> dict[str, Any]:
        values = super().glance_values()
        return {name: values[name] for name in ("edf", "deviance", "AIC", "nobs")}

    def by_class(self, values: Floats) -> Vector | Table:
        """Arrange a number for each parameter as `coef` does."""
        names = list(self.design.names)
        if self.is_binary:
            return Vector(values, index=names, copy=True)
        return Table(values.reshape(len(self.classes) - 1, -1), index=list(self.classes[1:]), columns=names, copy=True)

    def labelled(self, frame: ModelFrame, values: Floats) -> Any:
        return frame.rows.vector(values[:, 1]) if self.is_binary else super().labelled(frame, values)

    def summary(
        self, *, correlation: bool = False, digits: int | None = None, Wald_ratios: bool = False
    ) -> MultinomialSummary:
        """Return the coefficients with their standard errors and, if asked, their ratios and their correlations."""
        return MultinomialSummary(self, digits, correlation, Wald_ratios)

    def to_statsmodels(self) -> Any:
        """Return statsmodels' ``MNLogit`` results for the same design, with a row for each case."""
        kept, index = self.estimate.basis.kept, self.frame.rows.index
        return handover.multinomial_results(self.design, kept, index, self.classes, self.estimate.coefficients)

    def by_class_text(self, values: Floats, digits: int | None) -> str:
        if self.is_binary:
            return layout_named_vector(self.design.names, format_numbers(values, digits))
        columns = [format_numbers(column, digits) for column in values.reshape(len(self.classes) - 1, -1).T]
        return layout_matrix(columns, self.classes[1:], self.design.names)

    def r_text(self, digits: int | None = None) -> str:
        return self.page(self.by_class_text(self.parameters, digits))

    def page(self, coefficients: str) -> str:
        """Put the text of the coefficients into the printed form."""
        return f"Call:\n{self.call}\n\nCoefficients:\n{coefficients}\n\n{self.criteria_text()}"


class MultinomialSummary(CategoricalSummary):
    """Has `coefficients`, `standard_errors`, `Wald_ratios`, `deviance` and `AIC`."""

    fit: MultinomialFit

    def __init__(self, fit: MultinomialFit, digits: int | None, correlation: bool, ratios: bool) -> None:
        super().__init__(fit, digits, correlation)
        self._errors, self._shows_ratios = fit.standard_errors, choose("Wald_ratios", ratios, [True, False])

    @property
    def coefficients(self) -> Vector | Table:
        return self.fit.by_class(self.fit.parameters)

    def coef(self) -> Vector | Table:
        return self.coefficients

    @property
    def standard_errors(self) -> Vector | Table:
        return self.fit.by_class(self._errors)

    @property
    def Wald_ratios(self) -> Vector | Table:
        """The coefficients over their standard errors."""
        return self.fit.by_class(self.fit.wald_table()[:, 2])

    def r_text(self, digits: int | None = None) -> str:
        fit, digits = self.fit, digits or self.digits
        parts = fit.wald_table().T[: 2 + self._shows_ratios]
        if fit.is_binary:
            columns = [format_numbers(values, digits) for values in parts]
            body = layout_matrix(columns, fit.design.names, ["Values", "Std. Err.", "Value/SE"][: len(parts)])
        else:
            headings = ["", "\n\nStd. Errors:\n", "\n\nValue/SE (Wald statistics):\n"]
            body = "".join(
                heading + fit.by_class_text(part, digits) for heading, part in zip(headings, parts, strict=False)
            )
        return fit.page(body) + self.correlation_text(digits or settings.digits)


def _shares_of_classes(frame: ModelFrame) -> tuple[tuple[str, ...], Floats, Floats | None]:
    response = occupied_classes(frame)
    return response.levels, (np.arange(len(response.levels))[:, None] == response.codes).astype(float).T, frame.weights


def _shares_of_counts(frame: ModelFrame) -> tuple[tuple[str, ...], Floats, Floats | None]:
    """Return the classes that have any cases, each row's shares of them, and its weighted number of cases."""
    assert isinstance(frame.response, Matrix)
    counts, label = frame.design.y, frame.response_label
    names = [name or str(at + 1) for at, name in enumerate(frame.response.names or [""] * counts.shape[1])]
    if counts.min() < 0:
        raise DataError(f"the response '{label}' has a negative count")
    if len(set(names)) < len(names):
        raise DataError(f"the columns of the response '{label}' need different names")
    occupied = frame.design.row_weights @ counts > 0
    warn_of_empty_classes(label, list(compress(names, ~occupied)))
    totals = counts.sum(axis=1)
    shares = (counts.T[occupied] / np.where(totals > 0, totals, 1.0)).T
    return tuple(compress(names, occupied)), shares, frame.design.row_weights * totals


def _with_baseline(levels: tuple[str, ...], ref: Any, label: str) -> list[int]:
    """Return the positions of the classes, with that of `ref` first."""
    if len(levels) < 2:
        raise DataError(
            f"multinom needs two or more classes, but '{label}' has only {listing(levels) or 'zero counts'}"
        )
    baseline = levels[0] if ref is None else label_of(ref)
    if baseline not in levels:
        raise ArgumentError(f"'ref' must be one of the classes of '{label}', {listing(levels)}, not {ref!r}")
    return sorted(range(len(levels)), key=lambda position: levels[position] != baseline)


def _report(iteration: int, value: float) -> None:
    if not iteration:
        print(f"initial  value {format_fixed(value, 6)} ")
    elif iteration % 10 == 0:
        print(f"iter{iteration:4d} value {format_fixed(value, 6)}")
