"""What the diagnostic plots share: a fit's rows that have weight, and its terms as horizontal axes."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, listing, suggestion
from npformula.core.arrays import Floats, Integers
from npformula.core.grouped import append_columns
from npformula.core.least_squares import linear_predictor
from npformula.diagnostics.influence import Influence
from npformula.diagnostics.plots.groups import Groups, split_condition
from npformula.diagnostics.plots.labels import Identifier, pens_by_row
from npformula.diagnostics.plots.variables import label_axis
from npformula.formulas.design import Design
from npformula.formulas.evaluator import Evaluator
from npformula.formulas.parser import parse, sides
from npformula.formulas.syntax import Node
from npformula.formulas.terms import read_terms, updated_formula
from npformula.graphics import canvas
from npformula.graphics.canvas import Axes
from npformula.graphics.looks import Pens
from npformula.inference.checks import linear_fit
from npformula.rbase.columns import as_numbers
from npformula.rbase.values import Categories, Instants, Value, take


def headed(panels: list[Axes], ax: Any, heading: str) -> list[Axes]:
    """Put a heading over several panels, if their figure is new."""
    if ax is None and len(panels) > 1:
        canvas.set_heading(panels[0].figure, heading)
    return panels


def with_columns(design: Design, extra: Floats) -> Design:
    """Append columns to a design, as one more term."""
    names, term = ("",) * extra.shape[1], np.full(extra.shape[1], design.assign.max(initial=0) + 1)
    x = append_columns(design.matrix, extra)
    return replace(design, matrix=x, names=design.names + names, assign=np.append(design.assign, term))


class Subject:
    """A fit of ``lm`` or ``glm`` to be plotted. Rows of zero weight are left out."""

    def __init__(self, fit: Any, tool: str) -> None:
        self.fit = linear_fit(fit, tool)
        self.frame, self.terms, self.is_glm = fit.frame, fit.frame.terms, fit.family is not None
        weights = fit.design.weights
        self.rows: Integers | None = None if weights is None or weights.all() else np.flatnonzero(weights)

    @property
    def influence(self) -> Influence:
        return self.fit.deletion  # type: ignore[attr-defined]

    @cached_property
    def predictor(self) -> Floats:
        """The linear predictor, which for ``lm`` is the fitted mean."""
        return self.fit.estimate.predictor if self.is_glm else self.fit.fitted_mean  # type: ignore[attr-defined]

    def shown(self, values: Any) -> Any:
        """Narrow a value for each of the fit's rows to the rows that are plotted."""
        return values if self.rows is None else take(values, self.rows)

    def identifier(self, given: Any, method: Any) -> Identifier:
        return Identifier(given, method, self.frame.rows)

    def pens(self, given: Pens, groups: Groups | None = None) -> Pens:
        """Match the points' options to the rows that are plotted, unless they go by `groups`."""
        return given if groups else pens_by_row(given, self.frame.rows, self.rows)

    def chosen_terms(self, terms: Any) -> list[int]:
        """Return the positions of the terms in a formula such as ``"~ . - age"``, or in a list of labels."""
        if isinstance(terms, str) and "~" in terms:
            terms = read_terms(updated_formula(self.terms.tree, parse(f"~ {sides(parse(terms))[1].text}"))).labels
        known = [set(variables) for variables in self.terms.term_variables]
        positions = []
        for label in np.atleast_1d(np.asarray(terms, dtype=object)):
            if isinstance(label, (int, np.integer)) and 0 <= label < len(known):
                positions.append(int(label))
            elif isinstance(label, str) and (wanted := set(read_terms(parse(f"~ {label}")).variables)) in known:
                positions.append(known.index(wanted))
            else:
                raise ArgumentError(
                    f"'{label}' is not a term of the model, which has {listing(self.terms.labels, 30) or 'none'}"
                    f"{suggestion(str(label), self.terms.labels)}"
                )
        return positions

    def main_effects(self, terms: Any) -> list[int]:
        """Return those of `chosen_terms` that are not interactions."""
        return [term for term in self.chosen_terms(terms) if len(self.terms.term_variables[term]) == 1]

    def terms_and_groups(self, terms: Any, groups: Any) -> tuple[list[int], Groups | None]:
        """Read main effects and a grouping, which is an expression, a vector, or follows ``|`` in `terms`."""
        if isinstance(terms, str) and "~" in terms:
            right, condition = split_condition(sides(parse(terms))[1])
            terms, groups = f"~ {right.text}", groups if condition is None else condition.text
        if groups is None:
            return self.main_effects(terms), None
        if isinstance(groups, str):
            return self.main_effects(terms), Groups.read(groups, self.shown(self.evaluate(parse(groups))))
        value = take(self.frame.rows.environment.by_row(groups, "groups"), self.frame.rows.positions)
        return self.main_effects(terms), Groups.read(getattr(groups, "name", None) or "group", self.shown(value))

    def evaluate(self, node: Node) -> Value:
        """Return an expression of the data on the fit's rows."""
        return take(Evaluator(self.frame.rows.environment).column(node), self.frame.rows.positions)

    def variable(self, term: int) -> Categories | Floats:
        """Return a main effect's factor, its one column, or its matrix."""
        value = self.frame.variables[self.terms.term_variables[term][0]]
        if isinstance(value, Categories):
            return value
        numbers = as_numbers(value, "term")
        return numbers.ravel() if numbers.size == len(numbers) else numbers

    def component(self, term: int) -> Floats:
        """Return a term's share of the linear predictor."""
        columns = np.flatnonzero(self.fit.design.assign == term + 1)
        share = linear_predictor(self.fit.design.columns(columns).matrix, self.fit.parameters[columns])
        share -= share.mean() if self.fit.design.intercept else 0.0
        return share

    def horizontal_axes(
        self, terms: list[int], *, fitted: bool, linear_part: bool
    ) -> list[tuple[str, Categories | Floats]]:
        """Name each term's values. A term of several columns gives its share of the fit, or its linear part."""
        axes = []
        for term in terms:
            name, x = self.terms.labels[term], self.variable(term)
            if not isinstance(x, Categories) and x.ndim == 2:
                is_linear = linear_part and name.startswith("poly(")
                name, x = (f"Linear part of {name}", x[:, 0]) if is_linear else (name, self.component(term))
            axes.append((name, self.shown(x)))
        last = ("Linear Predictor" if self.is_glm else "Fitted values", self.shown(self.predictor))
        return [*axes, last] if fitted else axes

    def name_axes(self, ax: Axes, x: str, y: Any) -> None:
        """Name a finished panel's axes; if `x` is a variable of dates, its ticks are dates too."""
        if isinstance(value := self.frame.variables.get(x), Instants):
            label_axis(ax, "x", value, count=3)
        canvas.set_titles(ax, x, y)

    def panels(self, count: int, ax: Any, layout: Any, **options: Any) -> list[Axes]:
        if not count:
            raise ArgumentError(f"there is nothing to plot: no term of {self.terms.tree.text} that was chosen suits")
        return canvas.get_panels(count, ax, columns=canvas.read_layout(layout), **options)[1]
