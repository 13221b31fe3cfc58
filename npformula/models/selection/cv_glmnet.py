"""Choosing the elastic net's penalty by cross-validation."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, DataError, choose, flag, warn, whole_number
from npformula.core.arrays import Floats, Integers, one_blas_thread, rows_by_code
from npformula.core.grouped import keep_rows
from npformula.core.shrinkage.measures import MEASURES, areas_under_curve, row_losses
from npformula.fits.call import Call
from npformula.formulas.frame import ModelFrame
from npformula.models.selection import plots
from npformula.models.selection.array_form import formula_or_arrays
from npformula.models.selection.base import MatrixModel
from npformula.models.selection.displays import Sparse, zapped_text
from npformula.models.selection.glmnet import ElasticNetFit, checked_path, link_values, one_line
from npformula.printing.settings import model_digits
from npformula.rbase.containers import Array, Table, Vector
from npformula.rbase.values import as_categories, take
from npformula.resampling.folds import shuffled_folds


@formula_or_arrays("cv.glmnet")
def cv_glmnet(
    call: Call,
    *,
    weights: Any = None,
    offset: Any = None,
    lambda_: Any = None,
    type_measure: str = "default",
    nfolds: int = 10,
    foldid: Any = None,
    alignment: str = "lambda",
    grouped: bool = True,
    keep: bool = False,
    control: dict[str, float] | None = None,
    family: Any = "gaussian",
    alpha: float = 1,
    nlambda: int = 100,
    lambda_min_ratio: float | None = None,
    standardize: bool = True,
    intercept: bool = True,
    thresh: float | None = None,
    dfmax: int | None = None,
    pmax: int | None = None,
    exclude: Any = None,
    penalty_factor: Any = None,
    lower_limits: Any = None,
    upper_limits: Any = None,
    maxit: int | None = None,
    subset: Any = None,
    na_action: str = "omit",
    contrasts: dict[str, Any] | None = None,
) -> CrossValidatedNet:
    """Cross-validate a `glmnet` path, with the folds and measures of R's ``cv.glmnet``.

    Parameters
    ----------
    formula, data : a formula and a frame; or R's own `x` and `y`.
    type_measure : ``"deviance"``, ``"mse"`` or ``"mae"``; for a binomial also ``"class"`` or ``"auc"``.
    nfolds : the number of folds, at least 3.
    foldid : a fold for each row of the data, under any labels, in place of random ones.
    alignment : compare the folds' paths at equal ``"lambda"``, or at an equal ``"fraction"`` of their length.
    grouped : whether the standard error comes from the spread of the folds, or else of the rows.
    keep : whether to keep the held-out linear predictors, as `fit_preval`.
    The other options are those of `glmnet`.

    Examples
    --------
    >>> set_seed(1)
    >>> cv = cv_glmnet("Salary ~ .", data("Hitters"))
    >>> round(cv.lambda_min, 2), round(cv.lambda_1se, 2)
    (2.02, 69.4)
    """
    return CrossValidatedNet(
        ElasticNetFit(call, call.frame()),
        type_measure,
        nfolds if foldid is None else None,
        choose("alignment", alignment, ["lambda", "fraction"]),
        flag("grouped", grouped),
        flag("keep", keep),
    )


class CrossValidatedNet(MatrixModel):
    """What `cv_glmnet` returns. As a single model, in `fitted` or ``cv_glm``, it is the one at `lambda_1se`.

    It has `lambda_`, `cvm`, `cvsd`, `cvup`, `cvlo`, `nzero`, `name`, `lambda_min`, `lambda_1se`, their positions
    `index` (from 0), `foldid` (from 0), `fit_preval` and `glmnet_fit`.
    """

    def __init__(
        self, fit: ElasticNetFit, measure: str, count: int | None, alignment: str, grouped: bool, keep: bool
    ) -> None:
        super().__init__(fit.call, fit.frame)
        self.glmnet_fit, rows = fit, fit.frame.rows.count
        known = MEASURES[fit.family]
        measure = choose("type_measure", measure, ["default", *known])
        folds = self._given_folds() if count is None else shuffled_folds(rows, whole_number("nfolds", count, 3, rows))
        held_out = rows_by_code(folds)
        if measure == "auc" and rows < 10 * len(held_out):
            warn("too few (< 10) observations per fold for type_measure='auc', so the deviance is used")
            measure = "deviance"
        if grouped and rows < 3 * len(held_out):
            warn("grouped=False is enforced, since there are fewer than 3 observations per fold")
            grouped = False
        if alignment == "fraction" and fit.problem.settings.lambdas is not None:
            raise ArgumentError("alignment='fraction' needs the default sequence, not 'lambda_'")
        self.measure = next(iter(known)) if measure == "default" else measure
        self.name, self.foldid = known[self.measure], Array(folds)
        links = self._held_out_links(held_out, alignment)
        self.fit_preval = None
        if keep:
            kept = list(links)
            joined = np.concatenate(kept)[np.argsort(np.concatenate(held_out))]
            self.fit_preval, links = fit.frame.rows.table(joined, fit.step_names), iter(kept)
        with one_blas_thread(fit.problem.x.size):
            self.cvm, self.cvsd = map(Array, self._curve(held_out, links, grouped))
        losses = -self.cvm if self.measure == "auc" else self.cvm
        # Counts of errors tie exactly, but their sums need not.
        slack = 1e-13 * abs(losses.min())
        best = int(np.argmax(losses <= losses.min() + slack))
        self._chosen = [best, int(np.argmax(losses <= losses[best] + self.cvsd[best] + slack))]
        self.lambda_min, self.lambda_1se = fit.path.lambdas[self._chosen].tolist()

    @property
    def lambda_(self) -> Array:
        return self.glmnet_fit.lambda_

    @property
    def cvup(self) -> Array:
        return Array(self.cvm + self.cvsd)

    @property
    def cvlo(self) -> Array:
        return Array(self.cvm - self.cvsd)

    @property
    def nzero(self) -> Vector:
        return Vector(self.glmnet_fit.df, index=self.glmnet_fit.step_names)

    @property
    def index(self) -> Table:
        return Table({"Lambda": self._chosen}, index=["min", "1se"])

    def coef(self, s: Any = "lambda.1se", **options: Any) -> Sparse:
        """Return the coefficients at ``"lambda.1se"``, ``"lambda.min"`` or any penalties; options as for `glmnet`."""
        return self.glmnet_fit.coef(self._penalties(s), **options)

    def predict(self, newdata: Any = None, s: Any = "lambda.1se", **options: Any) -> Any:
        """Predict at ``"lambda.1se"``, ``"lambda.min"`` or any penalties, with the options of a `glmnet` fit."""
        return self.glmnet_fit.predict(newdata, self._penalties(s), **options)

    def observed(self) -> Floats:
        return self.glmnet_fit.observed()

    def response_at(self, frame: ModelFrame) -> Floats:
        return self.glmnet_fit.mean_at(frame, self.glmnet_fit.path.coefficients[self._chosen[1:]])

    def summary(self) -> Table:
        """Return the measure, its standard error and the size of the model at each penalty, numbered from 1."""
        steps = np.arange(1, len(self.cvm) + 1)
        columns = {"Lambda": self.lambda_, "Index": steps, "Measure": self.cvm, "SE": self.cvsd}
        return Table(columns | {"Nonzero": self.glmnet_fit.df}, index=self.glmnet_fit.step_names)

    plot = plots.validation_curve

    def tidy_columns(self) -> dict[str, Any]:
        return {
            "lambda": self.lambda_,
            "estimate": self.cvm,
            "std.error": self.cvsd,
            "conf.low": self.cvlo,
            "conf.high": self.cvup,
            "nzero": self.glmnet_fit.df,
        }

    def glance_values(self) -> dict[str, Any]:
        return {"lambda.min": self.lambda_min, "lambda.1se": self.lambda_1se, "nobs": self.nobs()}

    def r_text(self, digits: int | None = None) -> str:
        table = zapped_text(dict(self.summary().iloc[self._chosen]), ["min", "1se"], model_digits(digits))
        return f"\nCall:  {one_line(self.call)} \n\nMeasure: {self.name} \n\n{table}"

    def _penalties(self, s: Any) -> Any:
        if not isinstance(s, str):
            return s
        chosen = {"lambda.1se": self.lambda_1se, "lambda.min": self.lambda_min}
        name = choose("s", s.replace("_", "."), chosen)
        return {name: chosen[name]}

    def _given_folds(self) -> Integers:
        rows = self.frame.rows
        labels = as_categories(take(rows.environment.by_row(self.call.arguments["foldid"], "foldid"), rows.positions))
        if labels.codes.min() < 0:
            raise DataError("'foldid' has missing values")
        if len(labels.used_levels()) < 3:
            raise ArgumentError("'foldid' must give at least 3 folds")
        return labels.with_levels(labels.used_levels()).codes

    def _held_out_links(self, held_out: list[Integers], alignment: str) -> Iterator[Floats]:
        problem, lambdas = self.glmnet_fit.problem, self.glmnet_fit.path.lambdas
        for fold, path in zip(held_out, map(checked_path, problem.paths(held_out)), strict=True):
            if alignment == "lambda":
                coefficients = path.at(lambdas)
            else:
                coefficients = path.coefficients[np.minimum(np.arange(len(lambdas)), len(path.lambdas) - 1)]
            offset = None if problem.offset is None else problem.offset[fold]
            yield link_values(keep_rows(problem.x, fold), coefficients, offset)

    def _curve(self, held_out: list[Integers], links: Iterator[Floats], grouped: bool) -> tuple[Floats, Floats]:
        """Return the weighted mean of the folds' measures, or of the rows', and its standard error."""
        problem = self.glmnet_fit.problem
        all_weights = np.ones(len(problem.y)) if problem.weights is None else problem.weights
        means, totals, within = [], [], np.zeros(len(self.glmnet_fit.path.lambdas))
        for fold, link in zip(held_out, links, strict=True):
            weights, y = all_weights[fold], problem.y[fold]
            if not weights.any():
                continue
            if self.measure == "auc":
                mean = areas_under_curve(y, link, weights)
            else:
                losses = row_losses(problem.settings.family, self.measure, y, link)
                mean = weights @ losses / weights.sum()
                if not grouped:
                    within += weights @ (losses - mean) ** 2
            if not np.isnan(mean).any():
                means.append(mean)
                totals.append(weights.sum())
        if len(means) < 2:
            raise DataError("fewer than two of the folds can be scored: the others have no weight, or only one class")
        centre = np.average(means, axis=0, weights=totals)
        with np.errstate(over="ignore"):
            spread = (np.array(totals) @ (means - centre) ** 2 + within) / sum(totals)
        count = len(means) if grouped or self.measure == "auc" else len(problem.y)
        return centre, np.sqrt(spread / (count - 1))
