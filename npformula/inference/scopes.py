"""Which terms may enter or leave a model: a term stays for as long as an interaction holds it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from npformula.conditions import ArgumentError
from npformula.fits.fit import Fit
from npformula.formulas.terms import Terms


@dataclass(frozen=True)
class Term:
    """A term's variables. Their order shows in its label, but does not tell it from another term."""

    variables: tuple[str, ...]

    @property
    def key(self) -> frozenset[str]:
        return frozenset(self.variables)

    @property
    def label(self) -> str:
        return ":".join(self.variables)

    @property
    def code(self) -> str:
        """The term as text that can be put into a formula, whatever operators its variables hold."""
        return ":".join(f"({variable})" for variable in self.variables)


def terms_of(terms: Terms) -> list[Term]:
    """Return a formula's terms, in order."""
    return [Term(variables) for variables in terms.term_variables]


def read_scope(fit: Fit, scope: Any) -> tuple[list[Term], bool]:
    """Return the terms of a formula, of another fit, or of one or more labels; and whether they were labels."""
    if isinstance(scope, Fit):
        return terms_of(scope.frame.terms), False
    if isinstance(scope, str) and "~" in scope:
        return terms_of(fit.call.updated(scope).terms), False
    labels = [scope] if isinstance(scope, str) else scope
    if not isinstance(labels, Iterable) or not all(isinstance(label, str) for label in labels):
        raise ArgumentError("'scope' must be a formula, such as '~ . + x', a fit, or a list of terms")
    return [term for label in labels for term in terms_of(fit.call.updated(f"~ {label}").terms)], True


def outside(terms: Iterable[Term], others: Iterable[Term]) -> list[Term]:
    """Return those of `terms` that are not among `others`."""
    known = {term.key for term in others}
    return [term for term in terms if term.key not in known]


def droppable(present: list[Term], lower: Iterable[Term] = ()) -> list[Term]:
    """Return the terms that are neither in the lower scope nor within another term."""
    interactions = [term.key for term in present if len(term.variables) > 1]
    return [term for term in outside(present, lower) if not any(map(term.key.__lt__, interactions))]


def addable(present: list[Term], upper: list[Term]) -> list[Term]:
    """Return the absent terms of the upper scope that hold no other absent term."""
    absent = outside(upper, present)
    keys = [term.key for term in absent]
    return [term for term, key in zip(absent, keys, strict=True) if len(key) == 1 or not any(map(key.__gt__, keys))]
