"""Box and Tidwell's (1962) powers for the predictors of a linear model."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from npformula.conditions import (
    ConvergenceWarning,
    DataError,
    FitError,
    FormulaError,
    flag,
    listing,
    positive_number,
    warn,
    whole_number,
)
from npformula.core.arrays import Floats
from npformula.core.distributions import f_tail
from npformula.core.grouped import DesignMatrix, GroupedMatrix, append_columns
from npformula.core.least_squares import LeastSquares, least_squares, linear_predictor
from npformula.fits.call import Call, model_function
from npformula.fits.parametric import two_sided_p_values
from npformula.formulas.parser import parse_formula, sides
from npformula.printing.coefficients import format_coefficient_table
from npformula.printing.numbers import format_number, format_p_values
from npformula.printing.settings import model_digits
from npformula.rbase.containers import Printable, Table

_HEADINGS = ["MLE of lambda", "Score Statistic (t)", "Pr(>|t|)"]


@dataclass(frozen=True, repr=False)
class BoxTidwell(Printable):
    """`result` has each power with the score test that it is 1; `F`, on `df`, tests them all together."""

    result: Table
    iterations: int
    F: float
    df: tuple[int, int]
    trace: tuple[Floats, ...] = ()

    def as_data_frame(self) -> Table:
        return self.result

    def tidy_columns(self) -> dict[str, Any]:
        figures = zip(("estimate", "statistic", "p.value"), self.result.to_numpy().T, strict=True)
        return {"term": list(self.result.index), **dict(figures)}

    def r_text(self, digits: int | None = None) -> str:
        digits, is_single = model_digits(digits, fewer=2), len(self.result) == 1
        lines = [
            f" iter = {step}     powers = {' '.join(map(format_number, powers))} "
            for step, powers in enumerate(self.trace, 1)
        ]
        rows = [""] if is_single else list(self.result.index)
        lines += [
            format_coefficient_table(self.result, rows, _HEADINGS, digits, estimates=[0], statistics=[1]),
            f"\niterations =  {self.iterations} ",
        ]
        if not is_single:
            p = format_p_values(f_tail(self.F, *self.df), digits - 1)[0]
            lines += [
                "\nScore test for null hypothesis that all lambdas = 1:",
                f"F = {format_number(self.F, digits)}, df = {self.df[0]} and {self.df[1]}, Pr(>F) = {p}\n",
            ]
        return "\n".join(lines)


@model_function("boxTidwell")
def box_tidwell(
    call: Call,
    *,
    other_x: str | None = None,
    subset: Any = None,
    na_action: str = "omit",
    verbose: bool = False,
    tol: float = 0.001,
    max_iter: int = 25,
) -> BoxTidwell:
    """Estimate a power for each predictor in the formula, as car's ``boxTidwell`` does.

    Parameters
    ----------
    formula, data, subset, na_action : as in `lm`. The predictors must be positive.
    other_x : a one-sided formula of further terms, which stay as they are.
    verbose : whether the powers at each iteration print too.
    tol, max_iter : iteration stops once no power changes by more than `tol` of itself.

    Examples
    --------
    >>> box_tidwell("prestige ~ income + education", data("Prestige"), other_x="~ type").result.round(3)
              MLE of lambda Score Statistic (t) Pr(>|t|)
    income           -0.376              -3.289    0.001
    education         1.042              -0.087    0.931
    """
    tolerance, most = positive_number("tol", tol), whole_number("max_iter", max_iter, 1)
    model, names = _read_model(call, other_x)
    count = len(names)
    ratios, scores = model.step(np.ones(count))
    df = len(model.y) - scores.rank
    if not np.isfinite(ratios).all() or df < 1:
        culprits = np.array(names)[~np.isfinite(ratios) | (df < 1)]
        raise DataError(f"no power of {listing(culprits)} can be estimated: too few distinct values, or it is aliased")
    deviation = (model.residual_squares(scores) / df) ** 0.5
    t = scores.coefficients[-count:] / np.hypot.reduce(scores.basis.root[-count:], axis=1, initial=0.0) / deviation
    f = float(np.square(scores.effects[-count:] / deviation).mean())

    powers, trace = 1 + ratios, []
    while True:
        previous, powers = powers, powers * (1 + model.step(powers)[0])
        if not np.isfinite(powers).all():
            raise FitError(
                f"the power of {listing(np.array(names)[~np.isfinite(powers)])} diverges; the data say little about "
                "it, so move it to other_x="
            )
        trace.append(powers)
        if len(trace) > most:
            warn(f"box_tidwell: maximum iterations exceeded, at max_iter={most}", ConvergenceWarning)
        if len(trace) > most or (np.abs(powers - previous) <= tolerance * np.abs(powers + tolerance)).all():
            break
    result = Table(np.array([powers, t, two_sided_p_values(t, df)]).T, index=names, columns=_HEADINGS)
    return BoxTidwell(result, len(trace), f, (count, df), tuple(trace) if flag("verbose", verbose) else ())


class _PowerModel:
    """The columns are the other terms, then each candidate's power z, then each constructed variable z log z."""

    def __init__(self, y: Floats, candidates: Floats, others: DesignMatrix) -> None:
        self.y, self._logs = y, np.log(candidates)
        # A change of units alters neither the steps nor the tests, and keeps high powers in range.
        self._logs -= self._logs.mean(axis=0)
        self._x = append_columns(others, np.hstack([candidates, candidates]))
        self._columns = self._x.dense if isinstance(self._x, GroupedMatrix) else self._x

    def step(self, powers: Floats) -> tuple[Floats, LeastSquares]:
        """Return the relative change that each power needs, and the regression with the constructed variables."""
        count, x = len(powers), self._columns
        with np.errstate(all="ignore"):
            logs = self._logs * powers
            x[:, -2 * count : -count] = shifted = np.expm1(logs)
            # Taking z - 1 from z log z leaves its coefficient alone, and tells it from z when the power is near 0.
            x[:, -count:] = logs * shifted + (logs - shifted)
            if (wild := ~(np.abs(logs).max(axis=0) < 200)).any():
                x[:, -2 * count :] = 0.0
            solution = least_squares(self._x, self.y)
            if wild.any() or np.isnan(solution.coefficients[-2 * count :]).any():
                lost = wild if wild.any() else np.isnan(solution.coefficients[-2 * count :]).reshape(2, -1).any(axis=0)
                return np.where(lost, np.nan, 0.0), solution
            # The regression without the constructed variables is the leading part of the same triangle.
            slopes = solution.basis.inverse[-2 * count : -count, :-count] @ solution.effects[:-count]
            return solution.coefficients[-count:] / slopes, solution

    def residual_squares(self, solution: LeastSquares) -> float:
        """Return the residual sum of squares of the latest `step`."""
        return float(np.square(self.y - linear_predictor(self._x, solution.coefficients)).sum())


def _read_model(call: Call, other_x: str | None) -> tuple[_PowerModel, list[str]]:
    candidates = [frozenset(names) for names in call.terms.term_variables]
    if other_x is not None:
        left, right = sides(parse_formula(other_x))
        if left is not None:
            raise FormulaError(f"'other_x' must be one-sided, as in '~ z', not '{other_x}'")
        call = call.updated(f". ~ . + ({right.text})")
    frame = call.frame(terms=replace(call.terms, intercept=True))
    y, design = frame.numeric_response(), frame.design
    terms = [at + 1 for at, names in enumerate(frame.terms.term_variables) if frozenset(names) in candidates]
    chosen = np.isin(design.assign, terms)
    if not chosen.any():
        raise FormulaError("box_tidwell needs a predictor to transform")
    names = np.array(design.names)[chosen]
    columns = design.columns(np.flatnonzero(chosen)).x
    if (unsuited := (columns <= 0).any(axis=0)).any():
        raise DataError(
            f"the variables to be transformed must have only positive values, unlike {listing(names[unsuited])}; "
            "put such terms in other_x="
        )
    y = y if design.offset is None else y - design.offset
    return _PowerModel(y, columns, design.without(terms).matrix), names.tolist()
