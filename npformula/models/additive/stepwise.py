"""Choosing the form of each term of an additive model, one step at a time."""

from __future__ import annotations

import copy
import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, FitError, NotApplicableError, choose, listing, whole_number
from npformula.fits.comparable import check_same_rows
from npformula.formulas.dataset import Dataset
from npformula.formulas.parser import parse, parse_formula, sides
from npformula.formulas.syntax import Chain, Name
from npformula.formulas.terms import Terms
from npformula.inference.stepwise import StepPath
from npformula.models.additive.gam_fit import AdditiveFit
from npformula.models.additive.gam_summary import parametric_table
from npformula.printing.numbers import format_number, round_decimals, zap_small
from npformula.rbase.containers import Table
from npformula.rbase.values import Categories

Choice = tuple[int, ...]  # a position in each term's list of forms
_ABSENT = "1"


class AdditivePath(StepPath):
    """The steps that were taken, under a heading."""

    _metadata: ClassVar[list[str]] = [*StepPath._metadata, "_heading"]
    _heading = ""

    def r_text(self, digits: int | None = None) -> str:
        shown = Table(self, copy=True)
        for name in shown.select_dtypes("number"):
            shown[name] = zap_small(shown[name], digits or 7)
        return self._heading + re.sub(r"(?<= )NA(?= |$)", "  ", shown.r_text(digits), flags=re.MULTILINE)


@dataclass(frozen=True)
class Ladders:
    """The `forms` that each term may take, from the simplest up, and the terms that are `fixed` in every model."""

    forms: list[list[str]]
    fixed: list[str]
    start: Choice

    @classmethod
    def read(cls, scope: Any, terms: Terms) -> Ladders:
        items = list(scope.values()) if isinstance(scope, Mapping) else [scope] if isinstance(scope, str) else scope
        if not isinstance(items, Sequence) or not items:
            raise ArgumentError("'scope' must be a list or a dict of formulas, such as ['~ 1 + x + s(x, 4)']")
        forms, start = [_read_forms(item) for item in items], []
        for ladder in forms:
            present = [form for form in ladder if form in terms.labels] or [form for form in ladder if form == _ABSENT]
            if len(present) != 1:
                raise ArgumentError(f"the starting model must have just one of {listing(ladder)}")
            start.append(ladder.index(present[0]))
        fixed = [label for label in terms.labels if not any(label in ladder for ladder in forms)]
        return cls(forms, fixed, tuple(start))

    def picked(self, choice: Choice) -> list[str]:
        return [ladder[position] for ladder, position in zip(self.forms, choice, strict=True)]

    def neighbours(self, choice: Choice, moves: Sequence[int]) -> Iterator[Choice]:
        for term, position in enumerate(choice):
            for move in moves:
                if 0 <= position + move < len(self.forms[term]):
                    yield (*choice[:term], position + move, *choice[term + 1 :])

    def refit(self, fit: AdditiveFit, choice: Choice) -> AdditiveFit:
        terms = fit.frame.terms
        parts = [*self.fixed, *(form for form in self.picked(choice) if form != _ABSENT), *terms.offsets]
        formula = f". ~ {' + '.join(parts) or '1'}{'' if terms.intercept else ' - 1'}"
        trial: AdditiveFit = fit.update(formula, trace=False, start=None)
        check_same_rows([fit, trial])
        return trial


def step_gam(
    fit: AdditiveFit, scope: Any, *, direction: str = "both", trace: int = 1, steps: int = 1000
) -> AdditiveFit:
    """Move each term of a `gam` along a list of forms for as long as the AIC falls, as R's ``step.Gam`` does.

    Returns the last model, with its path as `anova`.

    Parameters
    ----------
    scope : a list or a dict with an item for each term: its forms from the simplest up, as ``"~ 1 + x + s(x, 4)"`` or
        ``["1", "x", "s(x, 4)"]``, in which 1 leaves the term out. The model's other terms stay. See `gam_scope`.
    direction : ``"both"``, ``"backward"`` or ``"forward"``.
    trace : 0 prints nothing, 1 each step, and 2 each model that is tried.
    steps : the most models on the path, counting the first.

    Examples
    --------
    >>> step_gam(gam("mpg ~ wt", data("mtcars")), ["~ 1 + wt + s(wt, 2)", "~ 1 + hp"], trace=0).formula()
    mpg ~ s(wt, 2) + hp
    """
    if not isinstance(fit, AdditiveFit):
        raise NotApplicableError("step_gam needs a fit from gam; for other models use step")
    if not math.isfinite(fit.aic):
        raise FitError("AIC is not defined for this model, so 'step_gam' cannot proceed")
    moves = {"both": (-1, 1), "backward": (-1,), "forward": (1,)}
    allowed, most = moves[choose("direction", direction, moves)], whole_number("steps", steps, 1)
    detail = int(trace) if isinstance(trace, (bool, np.bool_)) else whole_number("trace", trace, 0, 2)
    ladders = Ladders.read(scope, fit.frame.terms)
    path, seen = [(ladders.start, fit)], {ladders.start}
    if detail:
        _announce(f"Start:  {fit.formula()};", fit)
    while len(path) < most:
        best = path[-1]
        for choice in [choice for choice in ladders.neighbours(best[0], allowed) if choice not in seen]:
            seen.add(choice)
            trial = ladders.refit(fit, choice)
            if detail == 2:
                right = f"{' + '.join(ladders.fixed)}{' +' * bool(ladders.fixed)} {' + '.join(ladders.picked(choice))}"
                _announce(f"Trial:  {fit.frame.response_label} ~ {right} ;", trial)
            best = (choice, trial) if trial.aic < best[1].aic else best
        if best is path[-1]:
            break
        if detail:
            _announce(f"Step:{len(path)} {best[1].formula()} ;", best[1])
        path.append(best)
    chosen: Any = copy.copy(path[-1][1])
    chosen.anova = _path_table([ladders.picked(choice) for choice, _ in path], [model for _, model in path])
    return chosen  # type: ignore[no-any-return]


def gam_scope(frame: Any, response: int | str = 0, smoother: str = "s", arg: Any = None) -> dict[str, str]:
    """Return a scope for `step_gam` in which each column is absent, straight or smooth, as R's ``gam.scope`` does.

    Parameters
    ----------
    frame : the data. Its factors can only be absent or present.
    response : the name or the 0-based position of the column to leave out.
    smoother : ``"s"`` or ``"lo"``.
    arg : the smoother's arguments as text, or a list of them for several forms.

    Examples
    --------
    >>> gam_scope(data("cars"), "dist", arg=["df = 2", "df = 4"])
    {'speed': '~1 + speed + s(speed, df = 2) + s(speed, df = 4)'}
    """
    columns, smoother = Dataset.read(frame, "frame"), choose("smoother", smoother, ["s", "lo"])
    names = list(columns.names)
    if not isinstance(response, str):
        response = names[whole_number("response", response, 0, len(names) - 1)]
    elif response not in names:
        raise ArgumentError(f"'response' names {response!r}, but the columns are {listing(names)}")
    endings = [""] if arg is None else [f", {text}" for text in np.atleast_1d(arg)]

    def formula(name: str) -> str:
        code = Name(name).text
        smooths = [] if isinstance(columns.value(name), Categories) else [f"{smoother}({code}{end})" for end in endings]
        return parse_formula("~" + " + ".join([_ABSENT, code, *smooths])).text

    return {name: formula(name) for name in names if name != response}


def _read_forms(item: Any) -> list[str]:
    if isinstance(item, str):
        right = sides(parse_formula(item))[1]
        is_sum = isinstance(right, Chain) and set(right.operators) == {"+"}
        return [form.text for form in (right.children() if is_sum else [right])]
    if not (isinstance(item, Sequence) and item and all(isinstance(form, str) for form in item)):
        raise ArgumentError(f"each item of 'scope' must be a formula or a list of terms, not {item!r}")
    return [parse(form).text for form in item]


def _announce(opening: str, fit: AdditiveFit) -> None:
    print(f"{opening} AIC= {format_number(round_decimals(fit.aic, 4))} ")


def _path_table(forms: list[list[str]], fits: list[AdditiveFit]) -> AdditivePath:
    changes = [("", "<start>")]
    for before, after in itertools.pairwise(forms):
        old, new = next(pair for pair in zip(before, after, strict=True) if pair[0] != pair[1])
        changes.append(("" if old == _ABSENT else old, "" if new == _ABSENT else new))
    df, deviances, aic = np.array([(fit.df_residual(), fit.deviance(), fit.aic) for fit in fits]).T
    columns = {
        "From": [old for old, _ in changes],
        "To": [new for _, new in changes],
        "Df": np.diff(df, prepend=np.nan),
        "Deviance": np.diff(deviances, prepend=np.nan),
        "Resid. Df": df,
        "Resid. Dev": deviances,
        "AIC": aic,
    }
    table = AdditivePath(columns, index=pd.RangeIndex(1, len(fits) + 1).astype(str))
    scale = format_number(parametric_table(fits[0])["Mean Sq"].iloc[-1])
    models = f"Initial Model:\n{fits[0].formula()}\n\nFinal Model:\n{fits[-1].formula()}"
    table._heading = f"Stepwise Model Path \nAnalysis of Deviance Table\n\n{models}\n\nScale: {scale}\n\n"
    table._fit = fits[-1]
    return table
