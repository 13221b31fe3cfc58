"""A fitted `pcr` or `plsr` model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, choose, flag, listing, warn, whole_number
from npformula.core.arrays import Floats, Integers
from npformula.core.components import Estimate, Problem
from npformula.fits.call import Call
from npformula.formulas.frame import ModelFrame, Rows
from npformula.formulas.registry import Reliance
from npformula.models.selection import component_plots
from npformula.models.selection.base import MatrixModel, one_for_each
from npformula.models.selection.component_summary import ComponentSummary
from npformula.models.selection.displays import Loadings, Slices, component_names, size_names
from npformula.models.selection.validation import (
    Validation,
    ValidationTable,
    component_numbers,
    draw_segments,
    sizes_or_components,
    validation_table,
)
from npformula.rbase.columns import as_numbers
from npformula.rbase.containers import Table, Vector
from npformula.rbase.values import Matrix

_TITLES = {
    "svdpc": "Principal component regression, fitted with the singular value decomposition algorithm.",
    "kernelpls": "Partial least squares regression, fitted with the kernel algorithm.",
    "oscorespls": "Partial least squares regression, fitted with the orthogonal scores algorithm.",
    "widekernelpls": "Partial least squares regression, fitted with the wide kernel algorithm.",
}


class ComponentFit(MatrixModel):
    """What `pcr` and `plsr` return. It has `ncomp`, `scale`, `Xmeans`, `Ymeans`, `projection` and `validation`.

    Components are numbered from 1. As a single model, in ``cv_glm``, it is the one with all `ncomp` of them.
    """

    def __init__(self, call: Call, frame: ModelFrame, method: str) -> None:
        super().__init__(call, frame)
        self.require_predictors()
        if frame.offset is not None:
            raise ArgumentError(f"{self.kind} takes no offset; subtract it from the response")
        given, x, y = call.arguments, self.predictors(frame), self.responses(frame)
        if len(x) < 2:
            raise DataError(f"{self.kind} needs at least two rows")
        names = frame.response.names if isinstance(frame.response, Matrix) else None
        self.ynames = [frame.response_label]
        if y.shape[1] > 1:
            self.ynames = [(names and names[column]) or f"Y{column + 1}" for column in range(y.shape[1])]
        self.method, most = method, min(len(x) - 1, x.shape[1])
        self.ncomp = whole_number("ncomp", given.get("ncomp", most), 1, most)
        center = flag("center", given.get("center", True))
        folds, fold_kind = draw_segments(len(x), given)
        if folds:
            allowed = len(x) - max(map(len, folds)) - 1
            if allowed < 1:
                raise DataError("there are too few rows to cross-validate: each fold must leave two")
            if allowed < self.ncomp and "ncomp" in given:
                warn(f"'ncomp' reduced to {allowed} due to cross-validation")
            self.ncomp = min(self.ncomp, allowed)
        self.problem = Problem(x, y, self.ncomp, method == "svdpc", center, self._read_scale(x))
        self.estimate = self.problem.estimate()
        if (rank := np.count_nonzero(self.estimate.components.score_squares)) < self.ncomp:
            if not self.estimate.x_squares or not self.estimate.y_squares.any():
                raise DataError("the response or every predictor is constant, so there is nothing to fit")
            warn(f"the data support only {rank} of the {self.ncomp} components; the others add nothing")
        self.validation = Validation(self, folds, fold_kind) if folds else None

    @cached_property
    def xnames(self) -> list[str]:
        """The names of the predictors' columns; if they are all one named matrix's, without its name, as in R."""
        labels = list(self.frame.terms.predictors)
        sole = self.frame.variables[labels[0]] if len(labels) == 1 and "(" not in labels[0] else None
        return list(sole.names) if isinstance(sole, Matrix) and sole.names else super().xnames

    @property
    def scale(self) -> Vector | None:
        return None if self.problem.scale is False else Vector(self.estimate.scales, index=self.xnames, copy=True)

    @property
    def Xmeans(self) -> Vector:
        """The means of the columns, after any scaling."""
        return Vector(self.estimate.x_means / self.estimate.scales, index=self.xnames)

    @property
    def Ymeans(self) -> Vector:
        return Vector(self.estimate.y_means, index=self.ynames, copy=True)

    @property
    def Xvar(self) -> Vector:
        parts = self.estimate.components
        return Vector(np.square(parts.loadings).sum(axis=0) * parts.score_squares, index=self._component_names())

    @property
    def Xtotvar(self) -> float:
        return float(self.estimate.x_squares)

    @property
    def projection(self) -> Table:
        return Table(self.estimate.components.projection, self.xnames, self._component_names(), copy=True)

    @property
    def coefficients(self) -> Slices:
        return self.coef(range(1, self.ncomp + 1))

    def explvar(self) -> Vector:
        """Return the percentage of the predictors' variance in each component."""
        return Vector(self.Xvar * (100 / self.Xtotvar))

    def scores(self) -> Table:
        """Return each row's value on each component."""
        return self.predict(type="scores")

    def loadings(self) -> Loadings:
        """Return the regression of each (scaled) column on the components."""
        return Loadings(self.estimate.components.loadings, self.xnames, self._component_names(), copy=True)

    def loading_weights(self) -> Loadings:
        """Return the direction that makes each component from what the earlier ones left of the columns."""
        return Loadings(self.estimate.components.weights, self.xnames, self._component_names(), copy=True)

    def Yloadings(self) -> Loadings:
        """Return the regression of each response on the components."""
        return Loadings(self.estimate.components.y_loadings, self.ynames, self._component_names(), copy=True)

    def coef(self, ncomp: Any = None, *, comps: Any = None, intercept: bool = False) -> Slices:
        """Return the coefficients of the (scaled) columns in the models of `ncomp` components; by default the largest.

        With `comps`, return instead what each of those components contributes.
        """
        parts, names = self.estimate.components.contributions(), self.xnames
        if comps is not None:
            numbers = component_numbers("comps", comps, self.ncomp)
            return self.slices(parts[:, :, numbers - 1], names, component_names(numbers))
        sizes = component_numbers("ncomp", self.ncomp if ncomp is None else ncomp, self.ncomp)
        values = np.cumsum(parts, axis=2)[:, :, sizes - 1]
        if flag("intercept", intercept):
            constants = self.estimate.y_means[:, None] - np.tensordot(self.Xmeans.to_numpy(), values, 1)
            values, names = np.concatenate([constants[None], values]), ["(Intercept)", *names]
        return self.slices(values, names, size_names(sizes))

    def predict(self, newdata: Any = None, ncomp: Any = None, *, comps: Any = None, type: str = "response") -> Table:
        """Return the predictions of the models of `ncomp` components; by default of each.

        Parameters
        ----------
        newdata : data for the formula, or a matrix of the predictors' columns; by default the fit's own rows.
        comps : predict from one model of just these components.
        type : ``"response"``, or ``"scores"`` for the values on the components.
        """
        x, _, rows = self.new_rows(newdata)
        numbers = sizes_or_components(ncomp, comps, self.ncomp)
        if choose("type", type, ["response", "scores"]) == "scores":
            return rows.table(self.estimate.scores(x)[:, numbers - 1], component_names(numbers))
        if comps is not None:
            return rows.table(self.estimate.prediction_from(x, numbers - 1), self.ynames)
        return self.slices(self.estimate.predictions(x, numbers), rows, size_names(numbers))

    def fitted(self) -> Table:
        """Return the fitted values of the model of each size."""
        return self.predict()

    def residuals(self) -> Slices:
        """Return the residuals of the model of each size."""
        values = self.problem.y[:, :, None] - self.estimate.predictions(self.problem.x)
        return self.slices(values, self.frame.rows, self.size_names())

    def responses(self, frame: ModelFrame) -> Floats:
        """Return the (n, responses) values of a frame's response."""
        label = frame.response_label
        assert frame.response is not None
        return np.asarray(as_numbers(frame.response, label)).reshape(frame.rows.count, -1)

    def response_at(self, frame: ModelFrame) -> Floats:
        return self._largest_model(self.estimate, self.predictors(frame))

    def responses_without(self, folds: Iterable[Integers]) -> Iterator[Floats]:
        if self.frame.reliance > Reliance.NONE:
            return super().responses_without(folds)
        x = self.problem.x

        def problem_without(fold: Integers) -> Problem:
            most = max(1, len(x) - len(fold) - 1)
            return self.problem if self.ncomp <= most else replace(self.problem, count=most)

        return (self._largest_model(problem_without(fold).estimate_without(fold), x) for fold in folds)

    def summary(self, what: str = "all", *, digits: int = 4) -> ComponentSummary:
        """Return the cross-validated errors and the variance explained, or only ``"validation"`` or ``"training"``."""
        what = choose("what", what, ["all", "validation", "training"])
        return ComponentSummary(self, what, whole_number("digits", digits, 1, 22))

    def RMSEP(self, estimate: Any = None, **options: Any) -> ValidationTable:
        """Return the root mean squared error of prediction; see `RMSEP`."""
        return validation_table(self, "RMSEP", estimate, **options)

    def MSEP(self, estimate: Any = None, **options: Any) -> ValidationTable:
        """Return the mean squared error of prediction; see `RMSEP`."""
        return validation_table(self, "MSEP", estimate, **options)

    def R2(self, estimate: Any = None, **options: Any) -> ValidationTable:
        """Return one less the squared error over the response's variance; see `RMSEP`."""
        return validation_table(self, "R2", estimate, **options)

    plot = component_plots.component_plot
    validationplot = component_plots.validation_plot

    def tidy_columns(self) -> dict[str, Any]:
        values = self.coef(intercept=True).to_numpy()
        responses = {"response": np.repeat(self.ynames, len(values))} if len(self.ynames) > 1 else {}
        return responses | {"term": ["(Intercept)", *self.xnames] * len(self.ynames), "estimate": values.ravel("F")}

    def glance_values(self) -> dict[str, Any]:
        values = {"ncomp": self.ncomp, "x.variance": float(self.explvar().sum())}
        if len(self.ynames) == 1:
            values["r.squared"] = float(self.R2("train").iloc[0, -1])
            values["rmsep.cv"] = float(self.RMSEP("CV").iloc[0, -1]) if self.validation else np.nan
        return values | {"nobs": self.nobs()}

    def r_text(self, digits: int | None = None) -> str:
        folds = [self.validation.description] if self.validation else []
        call = "pls::" + str(self.call).replace("\n", "")
        return "\n".join([_TITLES[self.method], *folds, "Call:", call])

    def size_names(self) -> list[str]:
        return size_names(range(1, self.ncomp + 1))

    def slices(self, values: Floats, rows: Rows | list[str], models: list[str]) -> Slices:
        """Label an array of rows by responses by models."""
        flat = values.transpose(0, 2, 1).reshape(len(values), len(models) * len(self.ynames))
        table = rows.table(flat, [""] * flat.shape[1]) if isinstance(rows, Rows) else pd.DataFrame(flat, index=rows)
        columns = models if len(self.ynames) == 1 else pd.MultiIndex.from_product([models, self.ynames])
        labelled = Slices(table.set_axis(columns, axis=1))
        labelled.response = self.ynames[0]
        return labelled

    def _component_names(self) -> list[str]:
        return component_names(range(1, self.ncomp + 1))

    def _largest_model(self, estimate: Estimate, x: Floats) -> Floats:
        values = estimate.prediction_from(x, np.arange(len(estimate.components.score_squares)))
        return values[:, 0] if len(self.ynames) == 1 else values

    def _read_scale(self, x: Floats) -> bool | Floats:
        given = self.call.arguments.get("scale", False)
        if not isinstance(given, (bool, np.bool_)):
            return one_for_each("scale", given, self.xnames, 1, 1e-300, 1e300)
        if given and len(constant := np.flatnonzero((x == x[0]).all(axis=0))):
            names = listing(self.xnames[column] for column in constant)
            raise DataError(f"the constant column {names} cannot be scaled; drop it, or use scale=False")
        return bool(given)
