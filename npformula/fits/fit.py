"""The base class of every fitted model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from npformula.conditions import NotApplicableError, suggestion
from npformula.core.arrays import Floats, Integers
from npformula.fits.call import Call
from npformula.formulas.design import Design
from npformula.formulas.frame import ModelFrame
from npformula.formulas.parser import parse_formula
from npformula.formulas.terms import updated_formula
from npformula.rbase.containers import Printable, Table


class FormulaText(str):
    """A formula: an ordinary string that shows without quotes."""

    def update(self, formula: str) -> FormulaText:
        """Return the formula changed by another, in which a dot stands for the old side."""
        return FormulaText(updated_formula(parse_formula(self), parse_formula(formula)).text)

    def r_text(self, digits: int | None = None) -> str:
        return str(self)

    __repr__ = r_text


class Fit(Printable):
    """A fitted model. A subclass supplies `r_text` and `response_at`; resampling needs no more."""

    classes: tuple[str, ...] | None = None  # set by a model whose `response_at` gives a column for each class

    def __init__(self, call: Call, frame: ModelFrame) -> None:
        self.call, self.frame = call, frame

    @cached_property
    def design(self) -> Design:
        return self.frame.design

    @property
    def kind(self) -> str:
        """The name of the function that made the fit."""
        return str(self.call.function.__name__)

    def observed(self) -> Floats:
        """Return the response of the fit's rows, on the scale of `response_at`."""
        return self.design.y

    def response_at(self, frame: ModelFrame) -> Floats:
        """Return the expected response (n,), or the class probabilities (n, classes), on ``self.frame.at(newdata)``."""
        raise NotImplementedError

    def responses_without(self, folds: Iterable[Integers]) -> Iterator[Floats]:
        """For each set of rows, refit without it and yield the expected response of all the rows."""
        return (self.refitted_response(fold, slice(None)) for fold in folds)

    def refitted_response(self, fold: Integers, rows: Integers | slice) -> Floats:
        """Run the call again without the rows `fold`, and return the expected response of `rows`."""
        positions = self.frame.rows.positions
        refit: Fit = self.call.on_rows(np.delete(positions, fold)).run()
        return refit.response_at(refit.frame.at(self.call.environment.take(positions[rows])))

    def leave_one_out(self) -> Floats | None:
        """Return each row's expected response from a refit without it, if a closed form gives just that."""
        return None

    def update(self, formula: str | None = None, data: Any = None, **changes: Any) -> Any:
        """Refit with another formula, in which a dot stands for the old side, or other data or options."""
        return self.call.updated(formula, data, **changes).run()

    def formula(self) -> FormulaText:
        """Return the formula, with any dot written out."""
        return FormulaText(self.frame.terms.tree.text)

    def nobs(self) -> float:
        """Return the number of observations: the rows used, less those of zero weight."""
        return self.frame.rows.count if self.frame.weights is None else int(np.count_nonzero(self.frame.weights))

    def model_frame(self) -> Table:
        """Return the formula's variables on the rows used."""
        return self.frame.to_pandas()

    def model_matrix(self) -> Table:
        """Return the design matrix."""
        return Table(self.design.x, index=self.frame.rows.index, columns=list(self.design.names), copy=True)

    def not_applicable(self, tool: str, advice: str = "") -> NotApplicableError:
        """Return the error for a tool that this kind of model lacks."""
        return NotApplicableError(f"{tool} does not apply to a {self.kind} fit{advice and ': '}{advice}")

    def missing_note(self, indent: str = "") -> list[str]:
        """Return the line that tells of rows dropped for missing values, if any were."""
        count = self.frame.rows.omitted
        return [f"{indent}({count} observation{'s' * (count > 1)} deleted due to missingness)"] if count else []

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if hasattr(type(self), name) or name.startswith("_") or "call" not in vars(self):
                return object.__getattribute__(self, name)
            raise AttributeError(f"a {self.kind} fit has no '{name}'{_hint(type(self), tuple(vars(self)), name)}")


@lru_cache(maxsize=512)
def _hint(kind: type, own: tuple[str, ...], name: str) -> str:
    """Cached, as every ``hasattr`` that fails on a fit pays for it."""
    return suggestion(name, [known for known in (*dir(kind), *own) if not known.startswith("_")])
