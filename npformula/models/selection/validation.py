"""The errors of prediction of `pcr` and `plsr` fits."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, choose, flag, warn, whole_number
from npformula.core.arrays import Floats, Integers, one_blas_thread, rows_by_code, take_rows
from npformula.formulas.dataset import has_length
from npformula.models.selection import component_plots
from npformula.models.selection.displays import Slices, component_names, size_names, spaced_text
from npformula.printing.layout import layout_named_vector
from npformula.printing.numbers import format_numbers, mark_undefined
from npformula.rbase.containers import Array, Printable, Table, Vector
from npformula.rbase.show import list_text
from npformula.resampling.folds import dealt_folds

if TYPE_CHECKING:
    from npformula.models.selection.component_fit import ComponentFit


def draw_segments(rows: int, given: dict[str, Any]) -> tuple[list[Integers], str]:
    """Return the folds that a call's options ask for, if any, and R's word for them."""
    method = choose("validation", given.get("validation", "none"), ["none", "CV", "LOO"])
    if method != "CV":
        if unused := [name for name in ("segments", "segment_type", "length_seg") if name in given]:
            raise ArgumentError(f"'{unused[0]}' needs validation='CV'")
        return list(np.arange(rows)[:, None]) if method == "LOO" else [], "leave-one-out"
    segments = given.get("segments", 10)
    if has_length(segments):
        folds = [np.ravel(fold) for fold in segments]
        joined = np.sort(np.concatenate([np.arange(0), *folds]))
        if not all(map(len, folds)) or not np.array_equal(joined, np.arange(rows)):
            raise ArgumentError(f"a list of 'segments' must hold each position from 0 to {rows - 1} once")
        return [fold.astype(np.intp) for fold in folds], "user supplied"
    kind = choose("segment_type", given.get("segment_type", "random"), ["random", "consecutive", "interleaved"])
    if "length_seg" in given:
        length = whole_number("length_seg", given["length_seg"], 1, rows - 1)
        segments = math.ceil(rows / length)
        if rows % length:
            warn(f"'length_seg' does not divide the {rows} rows, so some segments are shorter")
    count = whole_number("segments", segments, 2, rows)
    labels = dealt_folds(rows, count) if kind == "random" else np.arange(rows) % count
    return rows_by_code(
        np.sort(labels) if kind == "consecutive" else labels
    ), "leave-one-out" if count == rows else kind


def component_numbers(argument: str, given: Any, most: int) -> Integers:
    """Return numbers of components, which count from 1; by default all."""
    numbers = range(1, most + 1) if given is None else np.ravel(given).tolist() or [given]
    return np.array([whole_number(argument, number, 1, most) for number in numbers])


def sizes_or_components(ncomp: Any, comps: Any, most: int) -> Integers:
    """Return the numbers in `comps` if it is given, else those in `ncomp`."""
    return component_numbers("ncomp", ncomp, most) if comps is None else component_numbers("comps", comps, most)


class Validation(Printable):
    """A fit's cross-validation: `segments` (positions from 0), `pred`, `PRESS`, `PRESS0` and `adj`."""

    def __init__(self, fit: ComponentFit, folds: list[Integers], kind: str) -> None:
        self._fit, problem = fit, fit.problem
        self.segments, self.ncomp, self.method = [Array(fold) for fold in folds], fit.ncomp, "CV"
        self.description = f"Cross-validated using {len(folds)} {kind} segments."
        rows = len(problem.x)
        self.predictions = np.empty((*problem.y.shape, fit.ncomp))
        self.press, self.refitted = np.zeros((2, problem.y.shape[1], fit.ncomp))
        with one_blas_thread(problem.x.size):
            for fold in folds:
                estimate = problem.estimate_without(fold)
                self.predictions[fold] = predicted = estimate.predictions(take_rows(problem.x, fold))
                errors = np.square(predicted - problem.y[fold, :, None]).sum(axis=0)
                self.press += errors
                self.refitted += len(fold) / rows * (errors + estimate.residual_squares())
        # As in R, the model with no component is validated by leaving out single rows, whatever the folds.
        self.null_press = problem.y.var(axis=0) * rows**3 / (rows - 1) ** 2

    @property
    def pred(self) -> Slices:
        return self._fit.slices(self.predictions, self._fit.frame.rows, self._fit.size_names())

    @property
    def PRESS(self) -> Table:
        return Table(self.press, self._fit.ynames, self._fit.size_names(), copy=True)

    @property
    def PRESS0(self) -> Vector:
        return Vector(self.null_press, index=self._fit.ynames, copy=True)

    @property
    def adj(self) -> Table:
        """The mean squared error of the folds' models on all the rows."""
        return Table(self.refitted / len(self.predictions), self._fit.ynames, self._fit.size_names())

    def r_text(self, digits: int | None = None) -> str:
        return list_text({name: getattr(self, name) for name in ("method", "PRESS0", "PRESS", "adj", "ncomp")}, digits)


class ValidationTable(Table):
    """A row for each estimate, within each response if there are several, and a column for each model."""

    _metadata = [*Table._metadata, "type", "response"]  # noqa: RUF012
    type = response = ""

    @property
    def val(self) -> Array:
        """R's array of estimates by responses by models."""
        return Array(np.stack([part.to_numpy() for part in self.by_response().values()], axis=1))

    def by_response(self) -> dict[str, pd.DataFrame]:
        if self.index.nlevels == 1:
            return {self.response: self}
        return {name: self.xs(name) for name in self.index.unique(0)}

    plot = component_plots.validation_curves

    def r_text(self, digits: int | None = None) -> str:
        digits, parts = digits or 4, []
        for name, part in self.by_response().items():
            if self.index.nlevels > 1:
                parts.append(f"\nResponse: {name} ")
            if min(part.shape) > 1:
                parts.append(spaced_text(part, digits))
            elif part.size > 1:
                names = part.columns if len(part) == 1 else part.index
                parts.append(layout_named_vector(list(names), format_numbers(part.to_numpy(), digits), gap=2))
            else:
                parts.append(f"[1]  {format_numbers(part.to_numpy(), digits)[0]}")
        return "\n".join(parts)


def validation_table(
    fit: ComponentFit,
    statistic: str,
    estimate: Any = None,
    *,
    newdata: Any = None,
    ncomp: Any = None,
    comps: Any = None,
    intercept: bool | None = None,
) -> ValidationTable:
    """Return a fit's "MSEP", "RMSEP" or "R2"."""
    sizes = sizes_or_components(ncomp, comps, fit.ncomp)
    with_null = comps is None if intercept is None else flag("intercept", intercept)
    models = size_names(sizes)
    if comps is not None:
        models = [f"(Intercept), {', '.join(component_names(sizes))}"]
    estimates = _estimates(fit, statistic, estimate, has_newdata=newdata is not None, has_comps=comps is not None)

    def errors_on(x: Floats, y: Floats) -> Floats:
        """Return the (responses, 1 + models) mean squared errors, the null model's first."""
        if comps is not None:
            errors = np.square(y - fit.estimate.prediction_from(x, sizes - 1)).mean(axis=0)[:, None]
        elif x is fit.problem.x:
            errors = fit.estimate.residual_squares()[:, sizes - 1] / len(y)
        else:
            errors = np.square(y[:, :, None] - fit.estimate.predictions(x, sizes)).mean(axis=0)
        return np.column_stack([np.square(y - fit.problem.y.mean(axis=0)).mean(axis=0), errors])

    results = []
    for name in estimates:
        x, y = _test_rows(fit, newdata) if name == "test" else (fit.problem.x, fit.problem.y)
        errors = errors_on(x, y)
        if fit.validation and name in ("CV", "adjCV"):
            squares = fit.validation.press[:, sizes - 1]
            if name == "adjCV":
                squares = squares + errors[:, 1:] * len(y) - fit.validation.refitted[:, sizes - 1]
            errors = np.column_stack([fit.validation.null_press, squares]) / len(y)
        with np.errstate(all="ignore"):
            values = {"MSEP": errors, "RMSEP": np.sqrt(errors), "R2": 1 - errors / y.var(axis=0)[:, None]}[statistic]
        if statistic == "R2" and name == "train":
            values[:, 0] = 0.0
        results.append(mark_undefined(values[:, 0 if with_null else 1 :]))
    index = estimates if len(fit.ynames) == 1 else pd.MultiIndex.from_product([fit.ynames, estimates])
    columns = ["(Intercept)"] * with_null + models
    table = ValidationTable(np.stack(results, axis=1).reshape(-1, len(columns)), index, columns)
    table.type, table.response = statistic, fit.ynames[0]
    return table


def _estimates(fit: ComponentFit, statistic: str, given: Any, *, has_newdata: bool, has_comps: bool) -> list[str]:
    validated = ["CV"] if statistic == "R2" else ["CV", "adjCV"]
    usable = validated if fit.validation and not has_comps else []
    if given is None:
        return ["test"] if has_newdata else usable or ["train"]
    known = ["all", "train", *validated, "test"]
    names = [choose("estimate", name, known) for name in (given if has_length(given) and len(given) else [given])]
    if "all" in names:
        return ["train", *usable, *["test"] * has_newdata]
    if "test" in names and not has_newdata:
        raise ArgumentError("estimate='test' needs 'newdata'")
    if not usable and set(names) & set(validated):
        raise ArgumentError("a cross-validated estimate needs a fit with validation='CV' or 'LOO', and no 'comps'")
    return names


def _test_rows(fit: ComponentFit, newdata: Any) -> tuple[Floats, Floats]:
    frame = fit.frame.at(newdata, response=True)
    x, y = fit.predictors(frame), fit.responses(frame)
    complete = np.isfinite(x).all(axis=1) & np.isfinite(y).all(axis=1)
    if not complete.any():
        raise DataError("'newdata' has no complete row")
    return x[complete], y[complete]
