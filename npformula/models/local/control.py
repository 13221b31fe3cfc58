"""The settings of a loess fit."""

from __future__ import annotations

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, choose, listing, positive_number, suggestion, whole_number
from npformula.core.loess.polynomial import LocalModel
from npformula.printing.numbers import as_character
from npformula.rbase.containers import RList


@dataclass(frozen=True, repr=False)
class LoessControl(RList):
    """What `loess_control` returns."""

    surface: str = "interpolate"
    statistics: str = "approximate"
    trace_hat: str = "exact"
    cell: float = 0.2
    iterations: int = 4

    def r_code(self) -> str:
        changed = {name: value for name, value in vars(self).items() if value != getattr(LoessControl, name)}
        texts = {
            name: f'"{value}"' if isinstance(value, str) else as_character(value) for name, value in changed.items()
        }
        return f"loess.control({', '.join(f'{name} = {text}'.replace('_', '.') for name, text in texts.items())})"


def loess_control(
    surface: str = "interpolate",
    statistics: str = "approximate",
    trace_hat: str = "exact",
    cell: float = 0.2,
    iterations: int = 4,
) -> LoessControl:
    """Collect the settings of `loess`, as R's ``loess.control`` does.

    Parameters
    ----------
    surface : ``"interpolate"`` fits at the vertices of a tree; ``"direct"`` fits at every point, and extrapolates.
    statistics : whether the residual degrees of freedom are ``"approximate"``, ``"exact"`` or (``"none"``) left out.
    trace_hat : whether the trace of the smoother matrix is ``"exact"`` or ``"approximate"``. It is approximated only on
        an interpolated surface with approximate statistics.
    cell : the tree's cells hold at most a share ``span * cell`` of the rows.
    iterations : the number of fits that ``family="symmetric"`` makes.

    Examples
    --------
    >>> loess("dist ~ speed", data("cars"), control=loess_control(surface="direct")).predict({"speed": [30]})
           1
    168.1903
    """
    return LoessControl(
        choose("surface", surface, ["interpolate", "direct"]),
        choose("statistics", statistics, ["approximate", "exact", "none"]),
        choose("trace_hat", trace_hat, ["exact", "approximate"]),
        positive_number("cell", cell),
        whole_number("iterations", iterations, 1, 1000),
    )


def read_control(control: Any, loose: Mapping[str, Any]) -> LoessControl:
    """Combine `control` with the settings that were given on their own, which win."""
    given = vars(control) if isinstance(control, LoessControl) else {} if control is None else control
    if not isinstance(given, Mapping):
        raise ArgumentError(f"'control' must come from loess_control, or be a dict, not {control!r}")
    if unknown := [name for name in given if name not in loose]:
        raise ArgumentError(f"'control' has no setting {listing(unknown)}{suggestion(str(unknown[0]), loose)}")
    return loess_control(**{**given, **{name: value for name, value in loose.items() if value is not None}})


@dataclass(frozen=True)
class LoessSettings:
    """All that defines a fit, beside its data."""

    span: float
    degree: int
    parametric: tuple[bool, ...]
    drop_square: tuple[bool, ...]
    normalize: bool
    family: str
    control: LoessControl

    def __post_init__(self) -> None:
        if all(self.parametric):
            raise ArgumentError("'parametric' names every predictor; at least one must be local")
        if any(self.drop_square) and (self.degree != 2 or len(self.drop_square) == 1):
            raise ArgumentError("'drop_square' needs degree=2 and more than one predictor")

    @property
    def order(self) -> list[int]:
        """The predictors, the parametric ones last."""
        return sorted(range(len(self.parametric)), key=self.parametric.__getitem__)

    @property
    def model(self) -> LocalModel:
        dropped = tuple(axis for axis, predictor in enumerate(self.order) if self.drop_square[predictor])
        return LocalModel(self.span, self.degree, len(self.parametric), self.parametric.count(False), dropped)


def read_flags(argument: str, value: Any, predictors: Sequence[str]) -> tuple[bool, ...]:
    """Mark the predictors picked by name, by 0-based position, or by a boolean for each or for all."""
    items = [value] if isinstance(value, str) or not np.iterable(value) else list(value)
    if items and all(isinstance(item, (bool, np.bool_)) for item in items):
        if len(items) not in (1, len(predictors)):
            raise ArgumentError(f"'{argument}' needs a boolean for each of {listing(predictors)}")
        return tuple(map(bool, items)) * (len(predictors) // len(items))
    names, picked = [name.strip("`") for name in predictors], set()
    for item in items:
        if isinstance(item, numbers.Real):
            picked.add(whole_number(argument, item, 0, len(names) - 1))
        elif isinstance(item, str) and item.strip("`") in names:
            picked.add(names.index(item.strip("`")))
        else:
            raise ArgumentError(f"'{argument}' names {item!r}, but the predictors are {listing(predictors)}")
    return tuple(position in picked for position in range(len(names)))
