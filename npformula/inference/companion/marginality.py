"""Which terms a type II or type III test of a term allows for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from npformula.conditions import DataError, choose, warn
from npformula.core.arrays import Floats
from npformula.formulas.terms import Terms
from npformula.inference.companion.estimates import Estimates, independent_ratios


@dataclass(frozen=True, repr=False, eq=False)
class TermTest:
    """A term, tested in the model that lacks the terms `ignored`. Terms are numbered as in a design's `assign`."""

    label: str
    term: int
    ignored: tuple[int, ...] = ()

    def ratios(self, estimates: Estimates) -> Floats:
        """Return the term's independent Wald ratios, after those of the terms that it ignores."""
        ignored = np.flatnonzero(np.isin(estimates.terms, self.ignored))
        part = estimates[np.concatenate([ignored, np.flatnonzero(estimates.terms == self.term)])]
        return independent_ratios(part.values, part.root, part.names)[len(ignored) :]


def read_type(kind: Any, terms: Terms) -> str:
    """Return "II" or "III"; a model without terms has only its intercept to test."""
    kind = "II" if choose("type", kind, ["II", "III", 2, 3, "2", "3"]) in ("II", 2, "2") else "III"
    if kind == "II" and terms.intercept and not terms.labels:
        warn("the model contains only an intercept: Type III test substituted")
        return "III"
    return kind


def term_tests(terms: Terms, kind: str, *, intercept: bool) -> list[TermTest]:
    """List the tests of a table. With `intercept`, a type III table opens with that."""
    if not (terms.labels or (intercept and terms.intercept)):
        raise DataError("the model has no terms to test")
    if kind == "III":
        tests = [TermTest(label, position + 1) for position, label in enumerate(terms.labels)]
        return [TermTest("(Intercept)", 0), *tests] if intercept and terms.intercept else tests
    variables = [frozenset(names) for names in terms.term_variables]
    return [
        TermTest(label, position + 1, tuple(at + 1 for at, other in enumerate(variables) if other > own))
        for position, (label, own) in enumerate(zip(terms.labels, variables, strict=True))
    ]
