"""R's ``confint``: intervals from the t distribution, from the normal, or from the profile likelihood."""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, choose, listing, positive_number, suggestion, warn
from npformula.core.arrays import Floats
from npformula.core.distributions import t_quantile
from npformula.fits.linear import Linear
from npformula.fits.parametric import Parametric
from npformula.inference.profiles import profile_limits
from npformula.printing.layout import layout_matrix
from npformula.printing.numbers import as_character, format_numbers, mark_undefined, round_decimals
from npformula.rbase.containers import Table, Vector
from npformula.rbase.labels import index_of
from npformula.rbase.show import column_cells, labels_of


class StackedIntervals(Table):
    """Intervals indexed by class and coefficient, which print as R's array does: a matrix for each class."""

    @property
    def _constructor(self) -> Callable[..., StackedIntervals]:
        return StackedIntervals

    def r_text(self, digits: int | None = None) -> str:
        if self.index.nlevels != 2 or self.empty:
            return super().r_text(digits)
        # The slices of an array share each column's format.
        cells = np.array(column_cells(self, digits))
        classes, names = (self.index.get_level_values(level) for level in range(2))
        slices = []
        for name in classes.unique():
            rows = classes == name
            body = layout_matrix(cells[:, rows].tolist(), labels_of(names[rows]), labels_of(self.columns))
            slices.append(f", , {name}\n\n{body}\n")
        return "\n".join(slices)


def confint(fit: Parametric, parm: Any = None, level: float = 0.95, test: str = "LRT") -> Table | Vector:
    """Return the intervals that R gives for this kind of model."""
    by_score = choose("test", test, ["LRT", "Rao"]) == "Rao"
    is_generalised = isinstance(fit, Linear) and fit.family is not None
    if by_score and not is_generalised:
        raise fit.not_applicable("test='Rao'")
    if not fit.profiles_intervals:
        return standard_intervals(fit, parm, level, fit.wald_df)
    labels, chosen = _rounded_labels(level), chosen_coefficients(_coefficient_names(fit), parm)
    if isinstance(fit, Linear) and fit.is_least_squares:
        # The profile is a straight line, so it needs no fits.
        limits = wald_limits(fit.parameters[chosen], fit.standard_errors[chosen], level, math.inf)
    else:
        limits = profile_limits(fit, chosen, level, by_score=by_score)
    names = [fit.parameter_names[parameter] for parameter in chosen]
    if (open_ended := np.isnan(limits).any(axis=1) & ~np.isnan(fit.parameters[chosen])).any():
        warn(f"the profile of {listing(np.array(names)[open_ended])} could not be followed as far as a limit")
    return Vector(limits[0], index=labels) if len(chosen) == 1 else Table(limits, index=names, columns=labels)


def standard_intervals(fit: Parametric, parm: Any, level: float, df: float) -> Table:
    """Return each estimate plus or minus a multiple of its standard error."""
    names, equations = _coefficient_names(fit), _equations(fit)
    chosen = chosen_coefficients(names, parm)
    rows = [equation * len(names) + position for equation in range(max(len(equations), 1)) for position in chosen]
    labels = [names[position] for position in chosen]
    limits = wald_limits(fit.parameters[rows], fit.standard_errors[rows], level, df)
    if equations:
        return StackedIntervals(limits, index=stacked_index(equations, labels), columns=_rounded_labels(level))
    return Table(limits, index=labels, columns=percent_labels(level))


def intervals_by_response(fits: Mapping[str, Parametric], parm: Any, level: float) -> Table:
    """Return the intervals of linear models that differ only in their response, one below another."""
    first = next(iter(fits.values()))
    chosen = chosen_coefficients(first.design.names, parm)
    estimates, errors = np.hstack([(fit.parameters[chosen], fit.standard_errors[chosen]) for fit in fits.values()])
    names = [f"{response}:{first.design.names[position]}" for response in fits for position in chosen]
    return wald_intervals(estimates, errors, names, level, first.wald_df)


def stacked_index(classes: Sequence[str], names: Sequence[str]) -> pd.MultiIndex:
    """Return the index that has every name under each class."""
    places = {name: place for place, name in enumerate(dict.fromkeys(names))}
    codes = [np.arange(len(classes)).repeat(len(names)), [places[name] for name in names] * len(classes)]
    return pd.MultiIndex([index_of(list(classes)), index_of(list(places))], codes, verify_integrity=False)


def wald_intervals(estimates: Floats, errors: Floats, names: Any, level: float, df: float = math.inf) -> Table:
    """Return `wald_limits` as a table."""
    return Table(wald_limits(estimates, errors, level, df), index=names, columns=percent_labels(level))


def wald_limits(estimates: Floats, errors: Floats, level: float, df: float) -> Floats:
    """Return a row of limits for each estimate; a missing estimate has none."""
    with np.errstate(invalid="ignore"):
        limits = mark_undefined(estimates[:, None] + errors[:, None] * t_quantile(_tails(level), df))
    limits[np.isnan(estimates)] = np.nan
    return limits


def percent_labels(level: float) -> list[str]:
    """Return the headings of an interval's limits, such as "2.5 %" and "97.5 %"."""
    return list(_percents(positive_number("level", level, below=1)))


@functools.lru_cache
def _percents(level: float) -> tuple[str, ...]:
    return tuple(f"{cell.strip()} %" for cell in format_numbers(100 * _tails(level), 3, scipen=100))


def _rounded_labels(level: float) -> list[str]:
    """Return the headings as MASS and nnet write them, to one decimal."""
    return [f"{as_character(percent)} %" for percent in round_decimals(100 * _tails(level), 1)]


def _tails(level: float) -> Floats:
    tail = (1 - positive_number("level", level, below=1)) / 2
    return np.array([tail, 1 - tail])


def _equations(fit: Parametric) -> list[str]:
    """Return the classes that have a row of coefficients each, if there are several."""
    coefficients = None if isinstance(fit, Linear) else fit.coef()
    return list(coefficients.index) if isinstance(coefficients, pd.DataFrame) else []


def _coefficient_names(fit: Parametric) -> list[str]:
    places = fit.parameter_columns(fit.design)
    return [fit.design.names[column] for column in sorted(set(places.tolist()) - {-1})]


def chosen_coefficients(names: Sequence[str], parm: Any) -> list[int]:
    """Return the positions of the coefficients that `parm` picks, by name or by 0-based position."""
    if parm is None:
        return list(range(len(names)))
    positions = []
    for item in parm if np.iterable(parm) and not isinstance(parm, str) else [parm]:
        if isinstance(item, str) and item in names:
            positions.append(names.index(item))
        elif isinstance(item, numbers.Integral) and not isinstance(item, bool) and 0 <= int(item) < len(names):
            positions.append(int(item))
        else:
            hint = suggestion(item, names) if isinstance(item, str) else "; give a confidence level by name, as level="
            raise ArgumentError(f"'parm' must name coefficients, or give their positions from 0, not {item!r}{hint}")
    return positions
