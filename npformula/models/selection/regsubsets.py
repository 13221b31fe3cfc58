"""The best subsets of predictors of each size."""

from __future__ import annotations

import math
import string
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, DataError, choose, flag, listing, warn, whole_number
from npformula.core import subsets
from npformula.core.arrays import Booleans, Floats, Integers, one_blas_thread
from npformula.core.subset_branching import exhaustive
from npformula.core.subset_problem import SubsetProblem
from npformula.fits.call import Call
from npformula.formulas.dataset import has_length
from npformula.formulas.frame import ModelFrame
from npformula.models.selection import plots
from npformula.models.selection.array_form import formula_or_arrays
from npformula.models.selection.base import MatrixModel
from npformula.models.selection.displays import Numbered, Quoted
from npformula.printing.layout import layout_matrix
from npformula.printing.numbers import mark_undefined
from npformula.rbase.containers import Array, Printable, Table, Vector
from npformula.rbase.show import r_text


@formula_or_arrays("regsubsets.formula", nvmax=math.inf)
def regsubsets(
    call: Call,
    *,
    weights: Any = None,
    nbest: int = 1,
    nvmax: float | None = 8,
    force_in: Any = None,
    force_out: Any = None,
    intercept: bool = True,
    method: str = "exhaustive",
    really_big: bool = False,
    nested: bool | None = None,
    subset: Any = None,
    na_action: str = "omit",
    contrasts: dict[str, Any] | None = None,
) -> SubsetsFit:
    """Find the least-squares models of each size that fit best, as ``regsubsets`` in R's leaps does.

    Parameters
    ----------
    formula, data : a formula and a frame; or R's own `x` (a matrix or a frame of numbers) and `y`.
    weights, subset, na_action, contrasts : as in `lm`.
    nbest : how many models to keep of each size.
    nvmax : the largest size, which counts the columns forced in but not the intercept; None for no limit.
    force_in, force_out : columns that are in every model, or in none: names, positions from 0, or a mask.
    intercept : whether every model has one; ``- 1`` in the formula also removes it.
    method : ``"exhaustive"`` (by branch and bound), ``"forward"``, ``"backward"``, or ``"seqrep"``, which after each
        forward step swaps columns one at a time for as long as that helps.
    really_big : allow an exhaustive search of more than 50 columns, or one that is expected to take minutes.
    nested : if False, the leading columns of the formula also compete in a stepwise search. True if `nbest` is 1.

    Examples
    --------
    >>> regsubsets("Salary ~ .", data("Hitters")).coef(2)
    (Intercept)        Hits        CRBI
    -47.9559022   3.3008446   0.6898994
    """
    fit = SubsetsFit(call, call.frame(), choose("method", method, ["exhaustive", "backward", "forward", "seqrep"]))
    fit.search(
        len(fit.xnames) if nvmax == math.inf else whole_number("nvmax", nvmax, 1),
        whole_number("nbest", nbest, 1, 10_000),
        nested=nbest == 1 if nested is None else flag("nested", nested),
        really_big=flag("really_big", really_big),
    )
    return fit


class SubsetsFit(MatrixModel):
    """What `regsubsets` returns. Its models are numbered from 1, in the order of the summary's rows.

    As a single model, in `fitted` or ``cv_glm``, it is the best of the largest size.
    """

    def __init__(self, call: Call, frame: ModelFrame, method: str) -> None:
        super().__init__(call, frame)
        self.require_predictors()
        given, self.method = call.arguments, method
        self.intercept = flag("intercept", given.get("intercept", True)) and frame.terms.intercept
        self.force_in, self.force_out = (
            self.chosen_columns(name, given.get(name)) for name in ("force_in", "force_out")
        )
        if (both := self.force_in & self.force_out).any():
            raise ArgumentError(f"{listing(self.names_of(np.flatnonzero(both)))} cannot be forced both in and out")
        if (self.force_in | self.force_out).all():
            raise ArgumentError("every column is forced in or out, so there is nothing to choose")
        # As in R, the columns forced in are listed first and those forced out last.
        self.order = np.argsort(self.force_out.astype(int) - self.force_in, kind="stable")
        y = self.observed() - (0 if frame.offset is None else frame.offset)
        self.problem = SubsetProblem.of(self.predictors(frame), y, frame.weights, self.order, intercept=self.intercept)

    def search(self, largest: int, keep: int, *, nested: bool, really_big: bool) -> None:
        problem, forced, count = self.problem, int(self.force_in.sum()), int((~self.force_out).sum())
        if largest <= forced:
            raise ArgumentError(f"'nvmax' must be more than the {forced} columns forced in")
        if not problem.null_rss:
            raise DataError(f"the response '{self.frame.response_label}' is constant, so every model fits it alike")
        dependent = np.delete(np.arange(len(self.order)), problem.independent)
        dependent = dependent[dependent < count]
        if len(dependent) and dependent[0] < forced:
            name = self.xnames[self.order[dependent[0]]]
            raise DataError(f"'{name}' is forced in, but is constant or depends on the other columns forced in")
        if len(dependent) == count - forced:
            raise DataError("no column is left to choose: each is constant or depends on those forced in")
        is_wide = count + self.intercept > self.nobs()
        if is_wide and self.method == "backward":
            raise DataError(f"backward selection needs more rows than the {count} columns; use method='forward'")
        if len(dependent) and not is_wide:
            names = listing(self.names_of(self.order[dependent]))
            warn(f"{len(dependent)} linear dependencies found: {names} can be made from the columns before")
        self.nvmax, self.nbest = min(largest, count - len(dependent)), keep
        leaders = subsets.Leaders(self.nvmax - forced, keep)
        with one_blas_thread(problem.root.size):
            vectors = problem.candidates(forced, count)
            free = np.delete(np.arange(count), dependent)[forced:] - forced
            if self.method == "exhaustive":
                exhaustive(vectors, leaders, free.tolist(), really_big=really_big)
            elif self.method == "forward":
                subsets.forward(vectors, leaders, prefixes=not nested)
            elif self.method == "seqrep":
                subsets.sequential_replacement(vectors, leaders, prefixes=not nested)
            else:
                subsets.backward(vectors, leaders, free.tolist(), prefixes=not nested)
        ranked = leaders.ranked()
        self.models = [forced + np.array([*range(-forced, 0), *subset]) for subset, _ in ranked]
        self.rss = Array([rss * problem.null_rss for _, rss in ranked])

    def default_names(self, count: int) -> Sequence[str]:
        return string.ascii_lowercase[:count] if count <= 26 else super().default_names(count)

    def names_of(self, columns: Integers) -> list[str]:
        return [self.xnames[column] for column in columns.tolist()]

    def coef(self, id: Any = None) -> Any:
        """Return the coefficients of model `id`; for several, a list. With one model of each size, `id` is the size."""
        return self._each(id, lambda model: Vector(self.problem.solve(model)[0], index=self._terms(model)))

    def vcov(self, id: Any = None) -> Any:
        """Return the covariance of the coefficients of model `id`, as if it had not been chosen by looking."""

        def covariance(model: Integers) -> Table:
            _, unscaled, rss = self.problem.solve(model)
            df = self.nobs() - len(unscaled)
            return Table(
                unscaled * (rss / df if df else math.nan), index=self._terms(model), columns=self._terms(model)
            )

        return self._each(id, covariance)

    def predict(self, newdata: Any = None, id: Any = None) -> Vector | Table:
        """Return the predictions of model `id`, or for several models a column each."""
        x, offset, rows = self.new_rows(newdata)
        if offset is None and self.frame.offset is not None:
            raise DataError("the fit has an offset, so 'newdata' must be a frame")
        values = self._each(id, lambda model: self._predicted(x, offset, model))
        return rows.table(np.transpose(values), [str(each) for each in id]) if has_length(id) else rows.vector(values)

    def observed(self) -> Floats:
        return np.asarray(self.frame.numeric_response())

    def response_at(self, frame: ModelFrame) -> Floats:
        return self._each(None, lambda model: self._predicted(self.predictors(frame), frame.offset, model))

    def summary(
        self, *, all_best: bool = True, matrix: bool = True, matrix_logical: bool = False, df: int | None = None
    ) -> SubsetsSummary:
        """Return the columns in each model, and its R-squared, Cp and BIC.

        Parameters
        ----------
        all_best : whether to list every model kept, or only the best of each size.
        matrix, matrix_logical : whether to print the columns in each model, and whether as TRUE and FALSE.
        df : the degrees of freedom of the model with no predictor.
        """
        df = int(self.nobs()) - self.intercept if df is None else whole_number("df", df, 1)
        return SubsetsSummary(self, all_best, matrix, matrix_logical, df)

    plot = plots.subset_table

    def tidy_columns(self) -> dict[str, Any]:
        report = self.summary()
        criteria = {"r.squared": report.rsq, "adj.r.squared": report.adjr2, "BIC": report.bic, "mallows_cp": report.cp}
        return {name: column.to_numpy() for name, column in report.which.items()} | criteria

    def glance_values(self) -> dict[str, Any]:
        return {"nvmax": self.nvmax, "nbest": self.nbest, "nobs": self.nobs()}

    def r_text(self, digits: int | None = None) -> str:
        flags = np.where([self.force_in[self.order], self.force_out[self.order]], "TRUE", "FALSE").tolist()
        tree = self.call.tree()
        call = replace(
            tree, keywords=tuple(None if name in ("formula", "data") else name for name in tree.keywords)
        ).wrapped()
        lines = [
            "Subset selection object",
            *([] if self.from_arrays else [f"Call: {call}"]),
            f"{len(self.xnames)} Variables {' (and intercept)' * self.intercept}",
            layout_matrix(flags, self.names_of(self.order), ["Forced in", "Forced out"]),
            f"{self.nbest} subsets of each size up to {self.nvmax}",
            "Selection Algorithm: " + ("'sequential replacement'" if self.method == "seqrep" else self.method),
        ]
        return "\n".join(lines)

    def _terms(self, model: Integers) -> list[str]:
        return ["(Intercept)"] * self.intercept + self.names_of(self.order[model])

    def _each(self, id: Any, job: Callable[[Integers], Any]) -> Any:
        if id is None:
            return job(max(self.models, key=len))
        results = [
            job(self.models[whole_number("id", each, 1, len(self.models)) - 1]) for each in np.ravel(id).tolist()
        ]
        return Numbered(results) if has_length(id) else results[0]

    def _predicted(self, x: Floats, offset: Floats | None, model: Integers) -> Floats:
        coefficients, lead = self.problem.solve(model)[0], int(self.intercept)
        with np.errstate(invalid="ignore"):
            values = x[:, self.order[model]] @ coefficients[lead:] + coefficients[:lead].sum()
        return values if offset is None else values + offset


class SubsetsSummary(Printable):
    """Has `which`, `outmat`, `rsq`, `rss`, `adjr2`, `cp` and `bic`, each with an entry for each model, and `obj`."""

    def __init__(self, fit: SubsetsFit, all_best: bool, matrix: bool, matrix_logical: bool, df: int) -> None:
        self.obj, problem = fit, fit.problem
        sizes = np.array([len(model) for model in fit.models])
        ranks = 1 + np.arange(len(sizes)) - np.searchsorted(sizes, sizes)
        shown = np.flatnonzero((ranks == 1) | flag("all_best", all_best))
        sizes, ranks = sizes[shown], ranks[shown]
        self._models = [fit.models[place] for place in shown]
        self._labels = [f"{size}  ( {rank} )" for size, rank in zip(sizes.tolist(), ranks.tolist(), strict=True)]
        self._style = flag("matrix", matrix), flag("matrix_logical", matrix_logical)

        rows, parameters, spare = df + fit.intercept, sizes + fit.intercept, df - len(problem.independent)
        self.rss = Array(fit.rss[shown])
        unexplained = np.asarray(self.rss) / problem.null_rss
        self.rsq = Array(1 - unexplained)
        with np.errstate(all="ignore"):
            variance = problem.full_rss / spare if spare > 0 else np.nan
            self.adjr2 = Array(mark_undefined(1 - unexplained * df / np.where(df > sizes, df - sizes, np.nan)))
            self.cp = Array(mark_undefined(self.rss / variance - rows + 2 * parameters))
            self.bic = Array(rows * np.log(unexplained) + parameters * np.log(rows))

    @cached_property
    def which(self) -> Table:
        fit = self.obj
        names = ["(Intercept)"] * fit.intercept + fit.names_of(fit.order)
        marks = np.hstack([np.ones((len(self._models), int(fit.intercept)), dtype=bool), self._marks()])
        return Table(marks, index=[str(len(model)) for model in self._models], columns=names)

    @property
    def outmat(self) -> Table | None:
        wanted, logical = self._style
        if not wanted:
            return None
        marks, names = self._marks(), self.obj.names_of(self.obj.order)
        if logical:
            return Table(marks, self._labels, names)
        return Quoted(np.where(marks, "*", " ").astype(object), self._labels, names)

    def as_data_frame(self) -> Table:
        criteria = {name: getattr(self, name) for name in ("rsq", "rss", "adjr2", "cp", "bic")}
        columns = {name: column.to_numpy() for name, column in self.which.items()}
        return Table(columns | criteria, index=self._labels)

    def plot(self, **options: Any) -> Any:
        """Draw the fit's table of models."""
        return self.obj.plot(**options)

    def r_text(self, digits: int | None = None) -> str:
        if self._style != (True, False):
            return f"{self.obj}\n{r_text(self.outmat)}"
        # A frame of text would cost more than the search.
        stars = np.where(self._marks().T, '"*"', '" "').tolist()
        return f"{self.obj}\n{layout_matrix(stars, self._labels, self.obj.names_of(self.obj.order), right=False)}"

    def _marks(self) -> Booleans:
        marks = np.zeros((len(self._models), len(self.obj.order)), dtype=bool)
        for row, model in enumerate(self._models):
            marks[row, model] = True
        return marks
