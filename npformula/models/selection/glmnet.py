"""Ridge, lasso and elastic-net paths."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from npformula.conditions import (
    ArgumentError,
    ConvergenceWarning,
    FitError,
    SeparationWarning,
    choose,
    flag,
    warn,
)
from npformula.core.arrays import Floats, Integers, map_chunks, one_blas_thread
from npformula.core.grouped import DesignMatrix, GroupedMatrix, keep_columns
from npformula.core.shrinkage.factor_rows import largest_factor
from npformula.core.shrinkage.losses import LOSSES
from npformula.core.shrinkage.path import Path, Problem
from npformula.descriptive.matrices import PartlyNamed
from npformula.fits.call import Call
from npformula.formulas.frame import ModelFrame
from npformula.formulas.registry import Reliance, vector
from npformula.models.selection import plots
from npformula.models.selection.array_form import formula_or_arrays
from npformula.models.selection.base import MatrixModel, numbers_of
from npformula.models.selection.displays import Quoted, Sparse, zapped_text
from npformula.models.selection.glmnet_input import read_response, read_settings
from npformula.printing.numbers import format_numbers, round_decimals, signif
from npformula.printing.settings import model_digits
from npformula.rbase.containers import Array, NamedList, Table, Vector

_CERTAIN = 25  # log odds, or minus a log rate, that a finite estimate seldom gives


@formula_or_arrays("glmnet")
def glmnet(
    call: Call,
    *,
    family: Any = "gaussian",
    weights: Any = None,
    offset: Any = None,
    alpha: float = 1,
    nlambda: int = 100,
    lambda_min_ratio: float | None = None,
    lambda_: Any = None,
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
    control: dict[str, float] | None = None,
    subset: Any = None,
    na_action: str = "omit",
    contrasts: dict[str, Any] | None = None,
) -> ElasticNetFit:
    """Fit a lasso, ridge or elastic-net model at each of a sequence of penalties, as R's ``glmnet`` does.

    Parameters
    ----------
    formula, data : a formula and a frame; or R's own `x` (a matrix or a frame of numbers) and `y`.
    family : ``"gaussian"``, ``"binomial"`` or ``"poisson"``.
    weights, offset, subset, na_action, contrasts : as in `lm`.
    alpha : from 0, for ridge, to 1, for the lasso.
    nlambda, lambda_min_ratio : the length of the default sequence, and its last penalty as a share of its first
        (1e-4, or 0.01 with more columns than rows). It ends early once the deviance levels off.
    lambda_ : penalties of your own.
    standardize : whether the penalty applies to columns of unit variance. Coefficients are in the original units.
    intercept : whether to fit one; ``- 1`` in the formula also removes it.
    exclude : columns to leave out: names, positions from 0, or a mask.
    penalty_factor : each column's multiple of the penalty; 0 leaves it unpenalised. A list, or a dict by name.
    lower_limits, upper_limits : bounds on the coefficients, which must allow 0. One number, a list, or a dict.
    thresh : the error allowed in a binomial or Poisson deviance, as a share of the null one. Gaussian fits are exact.
    maxit : the most linear systems to solve along the path.
    dfmax, pmax : end the path once more coefficients than this are nonzero, or have ever been.
    control : a dict with any of `thresh`, `maxit`, `dfmax`, `pmax`, and the stopping rules `fdev`, `devmax`, `mnlam`.

    Examples
    --------
    >>> glmnet("mpg ~ wt + hp + drat + disp", data("mtcars")).coef(s=4)
    5 x 1 sparse Matrix of class "dgCMatrix"
                          s=4
    (Intercept) 23.8450486419
    wt          -1.1247023013
    hp            .
    drat          .
    disp        -0.0005893466
    """
    return ElasticNetFit(call, call.frame())


class ElasticNetFit(MatrixModel):
    """What `glmnet` returns. It has `lambda_`, `a0`, `beta`, `df`, `dev_ratio`, `nulldev` and `npasses`."""

    def __init__(self, call: Call, frame: ModelFrame) -> None:
        super().__init__(call, frame)
        self.require_predictors()
        settings = read_settings(self)
        y, weights, self.classnames = read_response(frame, settings.family, second_is_success=self.from_arrays)
        self.problem = Problem(self._columns(frame), y, weights, frame.offset, settings)
        self.path = checked_path(self.problem.path())
        self._warn_of_separation()

    @property
    def family(self) -> str:
        return self.problem.settings.family

    @property
    def lambda_(self) -> Array:
        return Array(self.path.lambdas.copy())

    @property
    def a0(self) -> Vector:
        return Vector(self.path.coefficients[:, 0], index=self.step_names, copy=True)

    @property
    def beta(self) -> Sparse:
        return Sparse(self.path.coefficients[:, 1:].T, index=self.xnames, columns=self.step_names, copy=True)

    @property
    def df(self) -> Array:
        return Array(np.count_nonzero(self.path.coefficients[:, 1:], axis=1))

    @property
    def dim(self) -> Array:
        return Array([len(self.xnames), len(self.path.lambdas)])

    @property
    def dev_ratio(self) -> Array:
        return Array(self.path.explained.copy())

    @property
    def nulldev(self) -> float:
        weights = self.problem.weights
        return float(self.path.null_deviance * (len(self.problem.y) if weights is None else weights.sum()))

    @property
    def npasses(self) -> int:
        """The number of linear systems solved."""
        return self.path.solves

    @cached_property
    def step_names(self) -> list[str]:
        return [f"s{step}" for step in range(len(self.path.lambdas))]

    def deviance(self) -> Array:
        """Return the deviance at each penalty."""
        return Array((1 - self.path.explained) * self.nulldev)

    def coef(self, s: Any = None, *, exact: bool = False, x: Any = None, y: Any = None) -> Sparse:
        """Return a column of coefficients for each penalty in `s`, or on the path.

        Between the path's penalties they are interpolated, unless `exact`. A dict for `s` names the columns.
        R needs `x` and `y` again for an exact refit; here they are optional.
        """
        self._check_same_data(x, y)
        coefficients, names = self._at(s, exact)
        return Sparse(coefficients.T, index=["(Intercept)", *self.xnames], columns=names, copy=True)

    def predict(
        self,
        newdata: Any = None,
        s: Any = None,
        *,
        newx: Any = None,
        type: str = "link",
        exact: bool = False,
        newoffset: Any = None,
        x: Any = None,
        y: Any = None,
    ) -> Any:
        """Return a column of predictions for each penalty in `s`, or on the path.

        Parameters
        ----------
        newdata, newx : data for the formula, or a matrix like `x`; by default the fit's own rows.
        s, exact, x, y : as in `coef`.
        type : ``"link"``, ``"response"``, ``"class"``, ``"coefficients"``, or ``"nonzero"`` for a dict of positions.
        newoffset : the offset of a new matrix, if the fit had one.
        """
        self._check_same_data(x, y)
        kind = choose("type", type, ["link", "response", "coefficients", "nonzero", "class"])
        if kind == "coefficients":
            return self.coef(s, exact=exact)
        coefficients, names = self._at(s, exact)
        if kind == "nonzero":
            return NamedList(zip(names, (Array(np.flatnonzero(row[1:])) for row in coefficients), strict=True))
        if kind == "class" and self.classnames is None:
            raise ArgumentError(f"type='class' needs a binomial fit, not a {self.family} one")
        if newdata is not None and newx is not None:
            raise ArgumentError("give 'newdata' or 'newx', not both")
        given = newdata if newx is None else newx
        columns, offset, rows = self.new_rows(given, matrix=newx is not None)
        if newoffset is not None:
            if self.frame.offset is None:
                raise ArgumentError("'newoffset' was given, but the fit has no offset")
            offset = vector(rows.environment.by_row(newoffset, "newoffset"), "newoffset")
        elif offset is None and self.frame.offset is not None:
            raise ArgumentError("the fit has an offset, so a new matrix needs 'newoffset'")
        link = link_values(columns, coefficients, offset)
        values = LOSSES[self.family].mean(link) if kind == "response" else link
        table = PartlyNamed(values, columns=names) if isinstance(given, np.ndarray) else rows.table(values, names)
        if kind != "class":
            return table
        labels = np.array([*(self.classnames or ()), None])[np.where(table.isna(), 2, table > 0)]
        return Quoted(labels, index=table.index, columns=names)

    def observed(self) -> Floats:
        return self.problem.y

    def response_at(self, frame: ModelFrame) -> Floats:
        return self.mean_at(frame, self.path.coefficients[-1:])

    def mean_at(self, frame: ModelFrame, coefficients: Floats) -> Floats:
        """Return the expected response under one row of coefficients."""
        return LOSSES[self.family].mean(link_values(self._columns(frame), coefficients, frame.offset)[:, 0])

    def responses_without(self, folds: Iterable[Integers]) -> Iterator[Floats]:
        if self.frame.reliance > Reliance.NONE:
            return super().responses_without(folds)
        # On a default path the last penalty would differ from fold to fold, so each is given this fit's.
        paths = self._with_lambdas(self.path.lambdas).paths(folds)
        return (self.mean_at(self.frame, checked_path(path).coefficients[-1:]) for path in paths)

    def summary(self) -> Table:
        """Return the path: the number of nonzero coefficients and the percentage of deviance at each penalty."""
        columns = {"Df": self.df, "%Dev": 100 * self.path.explained, "Lambda": self.path.lambdas}
        return Table(columns, index=self._step_numbers())

    plot = plots.coefficient_paths

    def tidy_columns(self, return_zeros: bool = False) -> dict[str, Any]:
        values = self.path.coefficients.T
        terms, steps = np.nonzero((values != 0) | return_zeros)
        return {
            "term": np.array(["(Intercept)", *self.xnames], dtype=object)[terms],
            "step": steps + 1,
            "estimate": values[terms, steps],
            "lambda": self.path.lambdas[steps],
            "dev.ratio": self.path.explained[steps],
        }

    def glance_values(self) -> dict[str, Any]:
        return {"nulldev": self.nulldev, "npasses": self.npasses, "nobs": self.nobs()}

    def r_text(self, digits: int | None = None) -> str:
        shown = {
            "Df": self.df,
            "%Dev": round_decimals(100 * self.path.explained, 2),
            "Lambda": signif(self.path.lambdas, model_digits(digits)),
        }
        table = zapped_text(shown, self._step_numbers(), model_digits(None, 2), max(4, model_digits(digits)))
        return f"\nCall:  {one_line(self.call)} \n\n{table}"

    def _columns(self, frame: ModelFrame) -> DesignMatrix:
        """Return the predictors, any factor of many levels being held as its codes."""
        if self.from_arrays or largest_factor(frame.design.matrix) is None:
            return self.predictors(frame)
        return keep_columns(frame.design.matrix, np.flatnonzero(frame.design.assign))

    def _step_numbers(self) -> list[str]:
        return list(map(str, range(1, len(self.path.lambdas) + 1)))

    def _with_lambdas(self, lambdas: Floats) -> Problem:
        return replace(self.problem, settings=replace(self.problem.settings, lambdas=lambdas))

    def _at(self, s: Any, exact: bool) -> tuple[Floats, list[str]]:
        if s is None:
            return self.path.coefficients, self.step_names
        wanted = numbers_of("s", list(s.values()) if isinstance(s, dict) else s, 0)
        names = list(s) if isinstance(s, dict) else [f"s={cell}" for cell in format_numbers(wanted)]
        path = self.path
        if flag("exact", exact) and not np.isin(wanted, path.lambdas).all():
            finite = np.minimum(wanted, np.finfo(float).max)
            lambdas = np.union1d(finite, path.lambdas[path.lambdas > wanted.min()])[::-1]
            path = checked_path(self._with_lambdas(lambdas).path())
        return path.at(wanted), names

    def _check_same_data(self, x: Any, y: Any) -> None:
        if x is None and y is None:
            return
        own = self.problem.x
        if np.shape(x) != own.shape or not np.array_equal(x, own[:]) or np.shape(y)[:1] != own.shape[:1]:
            raise ArgumentError("'x' and 'y' must be the fit's own data; the fit keeps them, so they can be left out")

    def _warn_of_separation(self) -> None:
        free = ((self.problem.settings.factors == 0) | (self.path.lambdas[-1] == 0)).nonzero()[0]
        if self.family == "gaussian" or not len(free):
            return
        last = self.path.coefficients[-1:]
        link = link_values(self.problem.x, last, None)
        if (-link if self.family == "poisson" else abs(link)).max() <= _CERTAIN:
            return
        reach = np.ptp(keep_columns(self.problem.x, free)[:], axis=0) * abs(last[0, 1 + free])
        if reach.max() > _CERTAIN:
            name = self.xnames[free[reach.argmax()]]
            warn(f"possible separation by the unpenalised '{name}', whose estimate may be infinite", SeparationWarning)


def checked_path(path: Path) -> Path:
    """Return `path`, with a warning if it is cut short."""
    if path.shortfall and not len(path.lambdas):
        raise FitError(f"{path.shortfall} at the first penalty")
    if path.shortfall:
        warn(f"{path.shortfall} at penalty {len(path.lambdas) + 1}, so the path ends before it", ConvergenceWarning)
    return path


def link_values(x: DesignMatrix, coefficients: Floats, offset: Floats | None) -> Floats:
    """Return the (n, penalties) linear predictors of rows of coefficients."""
    link = np.empty((len(coefficients), len(x)))

    def fill(rows: slice) -> None:
        part = link[:, rows]
        if isinstance(x, GroupedMatrix):
            part[:] = (x.take(rows) @ coefficients[:, 1:].T).T
        else:
            np.matmul(coefficients[:, 1:], x[rows].T, out=part)
        part += coefficients[:, :1]
        if offset is not None:
            part += offset[rows]

    with np.errstate(invalid="ignore"), one_blas_thread(x.size):
        map_chunks(fill, len(x), max(coefficients.shape))
    return link.T


def one_line(call: Call) -> str:
    """Return a call as R's ``cat`` shows it, the pieces of a long one joined."""
    return str(call).replace("\n", " ")
