"""R's ``drop1`` and ``add1``, and MASS's twins: what one term fewer or more would do to a model."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, listing, warn
from npformula.core.arrays import Floats, Integers
from npformula.core.distributions import chisq_tail, f_tail
from npformula.fits.call import Call
from npformula.fits.linear import Linear
from npformula.fits.parametric import Parametric
from npformula.formulas.design import Design
from npformula.formulas.frame import ModelFrame
from npformula.inference.anova_table import AnovaTable
from npformula.inference.checks import is_linear_model
from npformula.inference.criteria import Criterion
from npformula.inference.scopes import Term, addable, droppable, outside, read_scope, terms_of
from npformula.inference.submodels import Submodel, Submodels, level_start, refit_from, score_statistic, score_test
from npformula.printing.numbers import format_number

_MASS_HEADINGS = {"Pr(>F)": "Pr(F)", "Pr(>Chi)": "Pr(Chi)"}


@dataclass(frozen=True, repr=False, eq=False)
class Changes:
    """The models that each differ from a fit by one term."""

    terms: list[Term]
    models: list[Submodel]
    scores: list[float]  # Rao's, if that test is wanted
    adding: bool


def drop1(fit: Parametric, scope: Any, criterion: Criterion, *, by_criterion: bool = False) -> AnovaTable:
    """Tabulate the models without each term of `scope`; by default, each that no other term holds."""
    present = terms_of(fit.frame.terms)
    terms = droppable(present) if scope is None else read_scope(fit, scope)[0]
    if absent := outside(terms, present):
        raise ArgumentError(f"scope is not a subset of the model's terms: it has {listing(t.label for t in absent)}")
    return _change_table(fit, deletions(fit, terms, criterion), criterion, by_criterion)


def add1(fit: Parametric, scope: Any, criterion: Criterion, *, by_criterion: bool = False) -> AnovaTable:
    """Tabulate the models with each term of `scope` that can be added next."""
    present, (terms, listed) = terms_of(fit.frame.terms), read_scope(fit, scope)
    terms = outside(terms, present) if listed else addable(present, terms)
    if not terms:
        raise ArgumentError("no terms in scope for adding to the model")
    frame = widened_frame(fit, terms)
    if frame.rows.count < fit.frame.rows.count:
        warn(f"using the {frame.rows.count}/{fit.frame.rows.count} rows from a combined fit")
        fit = fit.call.updated(subset=frame.rows.positions).run()
    return _change_table(fit, additions(fit, frame, terms, criterion), criterion, by_criterion)


def deletions(fit: Parametric, terms: list[Term], criterion: Criterion) -> Changes:
    """Fit the model without the columns of each of `terms`."""
    if criterion.refits_shape(fit):
        return _fresh_fits(fit, terms, criterion, adding=False)
    numbering = _numbering(fit.frame)
    remainders = [np.flatnonzero(fit.design.assign != numbering[term.key]) for term in terms]
    if criterion.test != "Rao" or not isinstance(fit, Linear):
        return Changes(terms, Submodels(fit).fits(remainders), [], adding=False)
    tests = [score_test(fit, columns, fit.design) for columns in remainders]
    return Changes(terms, [model for model, _ in tests], [score for _, score in tests], adding=False)


def widened_frame(fit: Parametric, terms: Sequence[Term]) -> ModelFrame:
    """Return the frame of the model with all of `terms` added; it lacks any rows in which those are missing."""
    call = fit.call.updated("~ . + " + " + ".join(term.code for term in terms))
    has_matrix_offset = fit.frame.offset is not None and fit.frame.offset.ndim == 2
    return call.frame(terms=replace(call.terms, intercept=fit.frame.terms.intercept), matrix_offset=has_matrix_offset)


def additions(fit: Parametric, frame: ModelFrame, terms: list[Term], criterion: Criterion) -> Changes:
    """Fit the model with each of `terms`, whose variables `frame` holds."""
    if criterion.refits_shape(fit):
        return _fresh_fits(fit, terms, criterion, adding=True)
    present, numbering = terms_of(fit.frame.terms), _numbering(frame)
    own_terms = [numbering[term.key] for term in present]

    def design_with(added: Sequence[Term]) -> tuple[Design, Integers]:
        """Return the design with some terms added, and for each column its term's number in `frame`."""
        chosen = np.array([0, *sorted({*own_terms, *(numbering[term.key] for term in added)})])
        design = fit.design_of(frame.with_terms(frame.terms.select(chosen[1:] - 1)))
        return design, chosen[design.assign]

    if all(_has_margins(term, present, frame) for term in [*present, *terms]):
        design, assign = design_with(terms)
        own = np.flatnonzero(np.isin(assign, [0, *own_terms]))
        groups = [np.flatnonzero(assign == numbering[term.key]) for term in terms]
        found = Submodels(fit).extensions(design, own, groups)
        designs = (design.columns(np.union1d(own, group)) for group in groups)
    else:
        # One term's coding then hangs on which others are in, so each model needs a design of its own.
        found = [Submodel.of(refit_from(fit, design_with([term])[0], None)) for term in terms]
        designs = (design_with([term])[0] for term in terms)
    if criterion.test != "Rao" or not isinstance(fit, Linear):
        return Changes(terms, found, [], adding=True)
    return Changes(terms, found, [score_statistic(fit, fit.estimate, design) for design in designs], adding=True)


def changed_call(fit: Parametric, sign: str, term: Term) -> Call:
    """Return the call that fits the model with a term added ("+") or dropped ("-")."""
    call = fit.call.updated(f"~ . {sign} {term.code}")
    if "start" in call.arguments:  # the given values suit only the model that they were given for
        start = level_start(fit, call.frame().design) if isinstance(fit, Linear) else None
        call = call.updated(start=None if start is None else start.tolist())
    return call


def _fresh_fits(fit: Parametric, terms: list[Term], criterion: Criterion, *, adding: bool) -> Changes:
    calls = (changed_call(fit, "+" if adding else "-", term) for term in terms)
    fits = (call.updated(subset=fit.frame.rows.positions).run() for call in calls)
    return Changes(terms, [Submodel(criterion.deviance(each), each.rank) for each in fits], [], adding)


def _change_table(fit: Parametric, changes: Changes, criterion: Criterion, by_criterion: bool) -> AnovaTable:
    """Lay the changes out under a row for the fit itself, or with the best model first."""
    heading = [
        f"Single term {'additions' if changes.adding else 'deletions'}\n\nModel:",
        fit.frame.terms.tree.wrapped(),
    ]
    if criterion.scale:
        heading.append(f"\nscale:  {format_number(criterion.scale)} \n")
    rows, columns = ["<none>", *(term.label for term in changes.terms)], change_columns(fit, changes, criterion)
    if by_criterion and criterion.name(fit) not in columns:
        raise ArgumentError("this model has no AIC to sort by; leave out sorted=")
    order = np.argsort(columns[criterion.name(fit)], kind="stable") if by_criterion else np.arange(len(rows))
    return AnovaTable.of({name: column[order] for name, column in columns.items()}, [rows[at] for at in order], heading)


def change_columns(fit: Parametric, changes: Changes, criterion: Criterion) -> dict[str, Floats]:
    """Return the columns of a table of changes, whose first row is the fit itself."""
    columns = _columns(fit, changes, criterion)
    if not criterion.follows_mass:
        return columns
    headings = _MASS_HEADINGS | ({"F value": "F Value"} if is_linear_model(fit) else {})
    return {headings.get(name, name): column for name, column in columns.items()}


def _columns(fit: Parametric, changes: Changes, criterion: Criterion) -> dict[str, Floats]:
    deviances, ranks = np.array([(criterion.deviance(fit), fit.rank), *changes.models], dtype=float).T
    deviances[ranks == ranks[0]] = deviances[0]  # the models are the same, but for rounding
    misfits = criterion.misfit(fit, deviances)

    def gain(values: Floats) -> Floats:
        """Return how far the smaller model of each pair lies above the larger."""
        with np.errstate(invalid="ignore"):
            difference = values[0] - values[1:] if changes.adding else values[1:] - values[0]
        return np.concatenate([[np.nan], np.maximum(difference, 0)])

    df = gain(-ranks)
    columns = {"Df": df}
    if is_linear_model(fit):
        columns |= {"Sum of Sq": gain(deviances), "RSS": deviances, criterion.name(fit): misfits + criterion.k * ranks}
    else:
        columns |= {"Deviance": deviances} if isinstance(fit, Linear) and not criterion.refits_shape(fit) else {}
        if not math.isnan(own := criterion.value(fit)):
            with np.errstate(invalid="ignore"):
                columns["AIC"] = own + (misfits - misfits[0]) + criterion.k * (ranks - ranks[0])

    if criterion.test == "F":
        larger = slice(None) if changes.adding else slice(1)
        residual_df = fit.nobs() - ranks[larger]
        with np.errstate(all="ignore"):
            ratios = np.where(df > 0, gain(deviances) / df / (deviances[larger] / residual_df), np.nan)
        return columns | {"F value": ratios, "Pr(>F)": f_tail(ratios, df, residual_df)}
    if criterion.test is None:
        return columns
    dispersion = criterion.scale or (fit.dispersion if isinstance(fit, Linear) else 1)
    if criterion.test == "Rao":
        name = "Rao score" if dispersion == 1 else "scaled Rao sc."
        with np.errstate(all="ignore"):
            statistics = np.array([np.nan, *changes.scores]) / dispersion
    else:
        name, statistics = "LRT" if dispersion == 1 else "scaled dev.", gain(misfits)
    return columns | ({} if is_linear_model(fit) else {name: statistics}) | {"Pr(>Chi)": chisq_tail(statistics, df)}


def _numbering(frame: ModelFrame) -> dict[frozenset[str], int]:
    return {term.key: number for number, term in enumerate(terms_of(frame.terms), 1)}


def _has_margins(term: Term, present: list[Term], frame: ModelFrame) -> bool:
    """Whether the model holds the term without each of its factors, so that contrasts code them all."""
    for name in term.variables:
        if name in frame.codings:
            rest = term.key - {name}
            if not (frame.terms.intercept and (not rest or any(other.key == rest for other in present))):
                return False
    return True
