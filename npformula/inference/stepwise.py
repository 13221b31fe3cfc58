"""R's ``step`` and MASS's ``stepAIC``: add and drop terms for as long as the criterion falls."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from npformula.conditions import ArgumentError, DataError, FitError, choose, listing, whole_number
from npformula.fits.comparable import SAME_ROWS_ADVICE
from npformula.fits.parametric import Parametric
from npformula.formulas.frame import ModelFrame
from npformula.inference.anova_table import AnovaTable, blanked_text
from npformula.inference.criteria import Criterion
from npformula.inference.deviance import falls
from npformula.inference.scopes import Term, addable, droppable, outside, read_scope, terms_of
from npformula.inference.single_terms import additions, change_columns, changed_call, deletions, widened_frame
from npformula.printing.numbers import format_number, round_decimals
from npformula.rbase.containers import Table

_LEAST_RISE = 1e-7  # of the criterion, for a step to count as uphill
_DECIMALS = 8  # moves that tie to this many are taken in the order of the terms, not as rounding falls


class StepPath(Table):
    """The steps that were taken. It stands in for the fit's ``anova`` method, so calling it gives the usual table."""

    _metadata: ClassVar[list[str]] = [*Table._metadata, "_fit", "heading"]
    heading: tuple[str, ...] = ()

    def __call__(self, *others: Any, **options: Any) -> Any:
        return self._fit.anova(*others, **options)

    def r_text(self, digits: int | None = None) -> str:
        if not self.heading:
            return super().r_text(digits)
        return "\n".join([*self.heading, blanked_text(self, list(self.columns), digits)])


@dataclass(frozen=True, repr=False, eq=False)
class Search:
    """Where a search may go."""

    lower: list[Term]
    upper: list[Term]
    backward: bool
    frame: ModelFrame | None  # holds the variables of `upper`; None if no term may be added

    @classmethod
    def read(cls, fit: Parametric, scope: Any, direction: str | None) -> Search:
        direction = choose(
            "direction", direction or ("backward" if scope is None else "both"), ["both", "backward", "forward"]
        )
        bounds = scope if isinstance(scope, Mapping) else {"upper": scope}
        for name in bounds:
            choose("a key of scope", name, ["lower", "upper"])
        present = terms_of(fit.frame.terms)
        lower = [] if bounds.get("lower") is None else read_scope(fit, bounds["lower"])[0]
        upper = present if bounds.get("upper") is None else read_scope(fit, bounds["upper"])[0]
        if stray := outside(lower, present):
            raise ArgumentError(f"the lower scope has {listing(term.label for term in stray)}, which the model lacks")
        if stray := outside(present, upper):
            raise ArgumentError(
                f"the model has {listing(term.label for term in stray)}, which the upper scope lacks; "
                "write '~ . + ...' to add to the model, or {'lower': ...} for the terms that must stay"
            )
        if direction == "backward" or (scope is not None and bounds.get("upper") is None):
            return cls(lower, upper, direction != "forward", None)
        frame = widened_frame(fit, absent) if (absent := outside(upper, present)) else fit.frame
        _check_rows(fit.frame, frame, "the terms of the upper scope have")
        return cls(lower, upper, direction != "forward", frame)

    def best_move(self, fit: Parametric, criterion: Criterion, *, trace: bool) -> tuple[str, Term] | None:
        """Return the sign and the term of the best change, or None if none helps."""
        present = terms_of(fit.frame.terms)
        moves: list[tuple[str, Term] | None] = [None]
        parts = []
        if self.backward and (terms := droppable(present, self.lower)):
            parts.append(change_columns(fit, deletions(fit, terms, criterion), criterion))
            moves += [("-", term) for term in terms]
            if (aliased := np.flatnonzero(parts[0]["Df"] == 0)).size:
                return moves[aliased[-1]]
        if self.frame is not None and (terms := addable(present, self.upper)):
            parts.append(change_columns(fit, additions(fit, self.frame, terms, criterion), criterion))
            moves += [("+", term) for term in terms]
        if not parts:
            return None
        columns = {name: np.concatenate([parts[0][name][:1], *(part[name][1:] for part in parts)]) for name in parts[0]}
        useful = np.flatnonzero(columns["Df"] != 0)
        order = useful[np.argsort(columns[criterion.name(fit)][useful].round(_DECIMALS), kind="stable")]
        if trace:
            rows = [_label(moves[row]) or "<none>" for row in order]
            print(AnovaTable.of({name: column[order] for name, column in columns.items()}, rows))
        return moves[order[0]]


def step(
    fit: Parametric,
    search: Search,
    criterion: Criterion,
    *,
    steps: int,
    trace: int,
    keep: Callable[[Any, float], Any] | None,
) -> Any:
    """Return the model at which the search ends, with its path as `anova`."""
    if not (keep is None or callable(keep)):
        raise ArgumentError("'keep' must be a function of a fit and its AIC")
    steps, trace = whole_number("steps", steps), whole_number("trace", trace) > 0
    value, initial = criterion.value(fit), fit.frame.terms.tree
    if not math.isfinite(value):
        raise FitError(
            f"AIC is {'not defined' if math.isnan(value) else 'infinite'} for this model, so 'step' cannot proceed"
        )
    if trace:
        _announce("Start", fit, value)
    path = [("", fit.df_residual(), fit.deviance(), value)]
    kept = [] if keep is None else [keep(fit, value)]
    for _ in range(steps):
        if (move := search.best_move(fit, criterion, trace=trace)) is None:
            break
        moved = changed_call(fit, *move).run()
        _check_rows(moved.frame, fit.frame, f"'{move[1].label}' has")
        # The tables hold a dispersion or a shape fixed, so the move that they favour may yet turn out worse.
        if (moved_value := criterion.value(moved)) >= value + _LEAST_RISE:
            break
        fit, value = moved, moved_value
        if trace:
            _announce("\nStep", fit, value)
        path.append((_label(move), fit.df_residual(), fit.deviance(), value))
        kept += [] if keep is None else [keep(fit, value)]

    chosen: Any = copy.copy(fit)
    chosen.call = replace(fit.call, formula=fit.call.terms.tree)
    chosen.anova = _path_table(path, criterion.name(fit), fit)
    if criterion.follows_mass:
        models = f"Initial Model:\n{initial.wrapped()}\n\nFinal Model:\n{fit.frame.terms.tree.wrapped()}\n\n"
        chosen.anova["Df"] = chosen.anova["Df"].abs()
        chosen.anova.heading = ("Stepwise Model Path \nAnalysis of Deviance Table\n", models)
    chosen.keep = None if keep is None else kept
    return chosen


def _check_rows(narrow: ModelFrame, wide: ModelFrame, subject: str) -> None:
    if narrow.rows.count != wide.rows.count:
        raise DataError(
            f"the number of rows in use would change, from {narrow.rows.count} to {wide.rows.count}, because "
            f"{subject} missing values; {SAME_ROWS_ADVICE}"
        )


def _label(move: tuple[str, Term] | None) -> str:
    return "" if move is None else f"{move[0]} {move[1].label}"


def _announce(opening: str, fit: Parametric, value: float) -> None:
    print(f"{opening}:  AIC={format_number(round_decimals(value, 2))}\n{fit.frame.terms.tree.wrapped()}\n")


def _path_table(path: list[tuple[str, float, float, float]], name: str, fit: Parametric) -> StepPath:
    labels, dfs, deviances, values = zip(*path, strict=True)
    df = 0.0 - falls(dfs)
    columns = {"Step": labels, "Df": df, "Deviance": np.abs(falls(deviances)) * (df != 0), "Resid. Df": dfs}
    table = StepPath(columns | {"Resid. Dev": deviances, name: values}, index=[str(at + 1) for at in range(len(path))])
    table._fit = fit
    return table
