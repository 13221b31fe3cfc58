"""Multinomial logit models."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from npformula.conditions import DataError, whole_number
from npformula.core.arrays import Floats, Integers
from npformula.core.least_squares import linear_predictor
from npformula.core.multinomial import MultinomialEstimate, class_probabilities, fit_multinomial
from npformula.fits.call import Call, model_function
from npformula.formulas.design import Design
from npformula.formulas.frame import ModelFrame
from npformula.models.regression.categorical import CategoricalModel, occupied_classes
from npformula.printing.layout import layout_matrix, layout_named_vector
from npformula.printing.numbers import format_numbers
from npformula.rbase.containers import Printable, Table, Vector


@model_function("multinom")
def multinom(
    call: Call,
    *,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    contrasts: dict[str, Any] | None = None,
    maxit: int = 100,
) -> MultinomialFit:
    """Fit a multinomial logit model, as nnet's ``multinom`` does, but to convergence.

    Parameters
    ----------
    formula, data, subset, na_action, contrasts : as in `lm`. The response's first level is the baseline.
    weights : frequencies.
    maxit : the most Newton steps to take.

    Examples
    --------
    >>> multinom("partic ~ hincome", data("Womenlf")).coef().round(4)
             (Intercept) hincome
    not.work     -0.2896  0.0835
    parttime     -1.7009  0.0902
    """
    return MultinomialFit(call, call.frame(), whole_number("maxit", maxit, 1))


class MultinomialFit(CategoricalModel):
    """What `multinom` returns. The design's response holds each row's shares of the classes."""

    estimate: MultinomialEstimate
    comparison_title = "Multinomial Models"

    def __init__(self, call: Call, frame: ModelFrame, maxit: int) -> None:
        super().__init__(call, frame)
        response = occupied_classes(frame)
        self.classes, self._maxit = response.levels, maxit
        if len(self.classes) < 2:
            raise DataError(
                f"multinom needs two or more classes, but '{frame.response_label}' is always '{self.classes[0]}'"
            )
        if frame.offset is not None and len(self.classes) > 2:
            raise DataError("an offset of one column suits only a response with two classes")
        self.design = replace(frame.design, y=(np.arange(len(self.classes))[:, None] == response.codes).astype(float).T)
        self.estimate = self.refit(self.design)
        self.warn_unless_converged()

    def refit(self, design: Design, start: Floats | None = None) -> MultinomialEstimate:
        counts = design.y if design.weights is None else design.y * design.weights[:, None]
        offset = None if design.offset is None else np.column_stack([np.zeros(len(counts)), design.offset])
        return fit_multinomial(design.x, counts, offset, start=start, maxit=self._maxit)

    def mean(self, estimate: MultinomialEstimate, design: Design) -> Floats:
        return class_probabilities(linear_predictor(design.x, estimate.coefficients.T, design.offset))

    def mean_jacobian(self, design: Design) -> Floats:
        p = self.mean(self.estimate, design)
        by_predictor = p[:, :, None] * (np.eye(p.shape[1])[:, 1:] - p[:, None, 1:])
        return (by_predictor[..., None] * design.x[:, None, None, :]).reshape(*p.shape, -1)

    @property
    def parameter_names(self) -> tuple[str, ...]:
        if len(self.classes) == 2:
            return self.design.names
        return tuple(f"{level}:{name}" for level in self.classes[1:] for name in self.design.names)

    def parameter_columns(self, design: Design) -> Integers:
        return np.tile(np.arange(len(design.names)), len(self.classes) - 1)

    def nobs(self) -> float:
        return len(self.design.x) if self.design.weights is None else float(self.design.weights.sum())

    def coef(self) -> Any:
        """Return a row of coefficients for each class but the baseline; with two classes, a vector."""
        return self.by_class(self.parameters)

    def by_class(self, values: Floats) -> Vector | Table:
        """Arrange a number for each parameter as `coef` does."""
        names = list(self.design.names)
        if len(self.classes) == 2:
            return Vector(values, index=names, copy=True)
        return Table(values.reshape(len(self.classes) - 1, -1), index=list(self.classes[1:]), columns=names, copy=True)

    def labelled(self, frame: ModelFrame, values: Floats) -> Any:
        return frame.rows.vector(values[:, 1]) if len(self.classes) == 2 else super().labelled(frame, values)

    def summary(self) -> MultinomialSummary:
        """Return the coefficients with their standard errors."""
        return MultinomialSummary(self)

    def by_class_text(self, values: Floats, digits: int | None) -> str:
        if len(self.classes) == 2:
            return layout_named_vector(self.design.names, format_numbers(values, digits))
        columns = [format_numbers(column, digits) for column in values.reshape(len(self.classes) - 1, -1).T]
        return layout_matrix(columns, self.classes[1:], self.design.names)

    def r_text(self, digits: int | None = None) -> str:
        return self.page(self.by_class_text(self.parameters, digits))

    def page(self, coefficients: str) -> str:
        """Put the text of the coefficients into the printed form."""
        return f"Call:\n{self.call}\n\nCoefficients:\n{coefficients}\n\n{self.criteria_text()}"


class MultinomialSummary(Printable):
    """Has `coefficients`, `standard_errors`, `deviance` and `AIC`."""

    def __init__(self, fit: MultinomialFit) -> None:
        self.fit, self.call, self._errors = fit, fit.call, fit.standard_errors
        self.deviance, self.AIC = fit.deviance(), fit.AIC()

    @property
    def coefficients(self) -> Vector | Table:
        return self.fit.by_class(self.fit.parameters)

    def coef(self) -> Vector | Table:
        return self.coefficients

    @property
    def standard_errors(self) -> Vector | Table:
        return self.fit.by_class(self._errors)

    def r_text(self, digits: int | None = None) -> str:
        fit = self.fit
        if len(fit.classes) == 2:
            columns = [format_numbers(values, digits) for values in (fit.parameters, self._errors)]
            body = layout_matrix(columns, fit.design.names, ["Values", "Std. Err."])
        else:
            body = "\n\nStd. Errors:\n".join(
                fit.by_class_text(values, digits) for values in (fit.parameters, self._errors)
            )
        return fit.page(body)
