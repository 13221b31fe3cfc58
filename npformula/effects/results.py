"""Effects: fitted values on a grid, with their standard errors and limits."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import scipy

from npformula.conditions import choose
from npformula.core.arrays import Booleans, Floats
from npformula.effects.grid import Grids, combinations
from npformula.effects.predictors import Focus
from npformula.fits.fit import FormulaText
from npformula.formulas.design import Design
from npformula.printing.numbers import format_number, format_numbers
from npformula.rbase.containers import Array, Printable, Table
from npformula.rbase.datasets import row_names
from npformula.rbase.tables import Counts, Grid

Kind = TypeVar("Kind", bound="GridEffect")
Function = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Transformation:
    """From the scale of the response to that of the model, and back."""

    link: Function
    inverse: Function
    slope: Function | None = None  # of the inverse

    def stretch(self, fit: Floats, se: Floats) -> Floats:
        """Return the standard errors on the scale of the response, by the delta method."""
        if self.slope is not None:
            return np.abs(self.slope(fit)) * se
        return np.abs(self.inverse(fit + 1e-4 * se) - self.inverse(fit - 1e-4 * se)) / 2e-4


@dataclass(frozen=True, repr=False, eq=False)
class Uncertainty:
    """A root of the estimates' covariance, and how many standard errors reach to the limits at `level`."""

    root: Floats
    level: float
    reach: float


class EffectTable(Counts):
    """An effect's values by the levels of its predictors. Unlike counts, each column is formatted by itself."""

    @property
    def _constructor(self) -> Callable[..., EffectTable]:
        return EffectTable

    def grid_text(self, digits: int | None) -> str:
        return Grid.read(self).text(digits, _cells_by_column)


def _cells_by_column(values: Floats, digits: int | None) -> np.ndarray:
    columns = [format_numbers(column, digits) for column in values.reshape(len(values), -1).T]
    return np.array(columns).T.reshape(values.shape)


class EffectSummary(Printable):
    """Has the tables `effect`, `lower` and `upper`; for a categorical response, each is a dict by class."""

    def __init__(self, source: GridEffect, scale: str) -> None:
        self._source, self._scale = source, scale
        tables = [source.tables(values) for values in source.on_scale(scale)]
        self.effect, self.lower, self.upper = (*tables, None, None)[:3]

    def r_text(self, digits: int | None = None) -> str:
        source = self._source
        lines = [source.estimates_text(self._scale, digits)]
        for side, tables in (("Lower", self.lower), ("Upper", self.upper)):
            if tables is not None and source.confidence_level is not None:
                heading = f"\n {side} {format_number(100 * source.confidence_level)} Percent Confidence Limits"
                named = (
                    {f" for {name} ": part for name, part in tables.items()}
                    if isinstance(tables, dict)
                    else {"": tables}
                )
                lines += [f"{heading}{name}\n{table.r_text(digits)}" for name, table in named.items()]
        return "\n".join(lines)


@dataclass(frozen=True, repr=False, eq=False)
class GridEffect(Printable):
    """What all effects have: `term`, `x`, `variables`, `model_matrix`, `offset` and `confidence_level`."""

    grids: Grids
    focal: tuple[Focus, ...]
    uncertainty: Uncertainty | None
    x_var: str | None = None  # the predictor for the horizontal axis, if that is settled
    is_predictor_effect: bool = False

    scales = ("response", "link")

    @cached_property
    def design(self) -> Design:
        return self.grids.design(self.focal)

    @cached_property
    def estimable(self) -> Booleans:
        return self.grids.estimable(self.design)

    @property
    def term(self) -> str:
        return "*".join(focus.name for focus in self.focal)

    @property
    def formula(self) -> FormulaText:
        return self.grids.fit.formula()

    @property
    def response(self) -> str:
        return self.grids.fit.frame.response_label

    @property
    def variables(self) -> dict[str, Focus]:
        """Each focal predictor, with its `name`, `is_factor` and `levels`."""
        return {focus.name: focus for focus in self.focal}

    @property
    def x(self) -> Table:
        """Every combination of the focal predictors' values."""
        return self._frame({})

    @property
    def model_matrix(self) -> Table:
        return Table(self.design.x, index=row_names(len(self.estimable)), columns=list(self.design.names), copy=True)

    @property
    def offset(self) -> float | Array:
        offset = self.grids.offset
        return 0.0 if offset is None else Array(offset.copy()) if offset.ndim else float(offset)

    @property
    def confidence_level(self) -> float | None:
        return None if self.uncertainty is None else self.uncertainty.level

    def at(self: Kind, focal: Sequence[Focus]) -> Kind:
        """Return the same effect on another grid."""
        return replace(self, focal=tuple(focal))

    def on_scale(self, scale: str) -> list[Floats]:
        """Return the estimates and, if there are any, the lower and upper limits."""
        raise NotImplementedError

    def estimates_text(self, scale: str, digits: int | None) -> str:
        raise NotImplementedError

    def as_data_frame(self) -> Table:
        raise NotImplementedError

    def tables(self, values: Floats) -> Any:
        """Arrange a value for each point as a table, with a dimension for each focal predictor."""
        axes = [pd.Index(focus.labels, name=focus.name) for focus in self.focal]
        cells = values.reshape([len(axis) for axis in axes], order="F").ravel()
        return EffectTable(cells, index=axes[0] if len(axes) == 1 else pd.MultiIndex.from_product(axes), copy=True)

    def summary(self, type: str | None = None) -> EffectSummary:
        """Return the effect with its confidence limits, on the scale `type`."""
        return EffectSummary(self, self._scale(type))

    def tidy_columns(self) -> dict[str, Any]:
        return {str(name): column.array for name, column in self.as_data_frame().items()}

    def plot(self, **options: Any) -> Any:
        """Draw the effect; `npformula.effects.plotting.plot_effects` lists the options."""
        from npformula.effects.plotting import plot_effects

        return plot_effects([self], **options)

    def r_text(self, digits: int | None = None) -> str:
        return self.predictor_heading + self.estimates_text(self.scales[0], digits)

    @property
    def predictor_heading(self) -> str:
        return f"\n {self.x_var} predictor effect\n" if self.is_predictor_effect else ""

    def _scale(self, type: str | None) -> str:
        return choose("type", type or self.scales[0], self.scales)

    def _frame(self, columns: dict[str, Floats]) -> Table:
        positions = combinations([np.arange(len(focus.values), dtype=float) for focus in self.focal])
        settings = [
            pd.Categorical.from_codes(codes, focus.labels) if focus.is_factor else focus.values[codes]
            for focus, codes in zip(self.focal, np.array(positions, dtype=np.intp), strict=True)
        ]
        # Built by position, since a predictor may itself be called "fit" or "se".
        frame = Table(
            dict(enumerate([*settings, *map(np.asarray, columns.values())])), index=row_names(len(settings[0]))
        )
        frame.columns = [*self.variables, *columns]
        return frame

    def _masked(self, values: Floats) -> Floats:
        values[~self.estimable] = np.nan
        return values

    def _limits(self, centre: Floats, errors: Floats | None, side: int) -> Array | None:
        if errors is None or self.uncertainty is None:
            return None
        return Array(centre + side * self.uncertainty.reach * errors)


@dataclass(frozen=True, repr=False, eq=False)
class LinearEffect(GridEffect):
    """An effect in ``lm`` or ``glm``. `fit`, `se`, `lower` and `upper` are on the scale of the linear predictor."""

    transformation: Transformation | None = None
    has_residuals: bool = False

    @property
    def _rows(self) -> Floats:
        """The combination of the parameters that gives each point."""
        return self.design.x

    @cached_property
    def fit(self) -> Array:
        return Array(self._masked(self._rows @ np.nan_to_num(self.grids.fit.parameters) + self.offset))

    @cached_property
    def se(self) -> Array | None:
        if self.uncertainty is None:
            return None
        return Array(self._masked(np.linalg.norm(self._rows @ self.uncertainty.root, axis=1)))

    @property
    def lower(self) -> Array | None:
        return self._limits(self.fit, self.se, -1)

    @property
    def upper(self) -> Array | None:
        return self._limits(self.fit, self.se, 1)

    def vcov(self) -> Array:
        """Return the covariance matrix of `fit`."""
        own = self.grids.fit.covariance_root if self.uncertainty is None else self.uncertainty.root
        root = self._masked(self._rows @ own)
        return Array(root @ root.T)

    def on_scale(self, scale: str) -> list[Floats]:
        parts = [np.array(part) for part in (self.fit, self.lower, self.upper) if part is not None]
        if scale == "link" or self.transformation is None:
            return parts
        with np.errstate(all="ignore"):
            centre, *limits = (self._masked(np.array(self.transformation.inverse(part), float)) for part in parts)
        # A falling link, such as the Gamma's inverse, swaps the limits.
        return [centre, np.minimum(*limits), np.maximum(*limits)] if limits else [centre]

    def as_data_frame(self, type: str = "response") -> Table:
        """Return a row for each point: the predictors, fit, se, lower and upper, on the scale `type`."""
        centre, *limits = self.on_scale(scale := self._scale(type))
        if self.se is None:
            return self._frame({"fit": centre})
        errors: Floats = np.asarray(self.se)
        if scale == "response" and self.transformation is not None:
            with np.errstate(all="ignore"):
                errors = self.transformation.stretch(np.array(self.fit), errors)
        return self._frame({"fit": centre, "se": errors, "lower": limits[0], "upper": limits[1]})

    def estimates_text(self, scale: str, digits: int | None) -> str:
        offset = f"\noffset =  {format_number(self.offset)} \n\n" if self.offset else ""
        return f"\n {self.term} effect\n{offset}{self.tables(self.on_scale(scale)[0]).r_text(digits)}"


class MeanEffect(LinearEffect):
    """An effect on the expected response of any other parametric model, with errors by the delta method."""

    @property
    def _rows(self) -> Floats:
        return self.grids.fit.mean_jacobian(self.design)

    @cached_property
    def fit(self) -> Array:
        return Array(self._masked(self.grids.fit.mean(self.grids.fit.estimate, self.design)))


class LatentEffect(LinearEffect):
    """An effect on the latent response of ``polr``, which its `thresholds` cut into classes."""

    @property
    def thresholds(self) -> Any:
        return self.grids.fit.zeta  # type: ignore[attr-defined]

    @property
    def _rows(self) -> Floats:
        return np.pad(self.design.x[:, 1:], [(0, 0), (0, len(self.thresholds))])

    def r_text(self, digits: int | None = None) -> str:
        return f"{super().r_text(digits)}\n\nThresholds:\n{self.thresholds.r_text(digits)}"


def reach(level: float, df: float, dimension: int | None) -> float:
    """Return the multiple of a standard error: pointwise, or Scheffé's for all combinations of so many parameters."""
    dimension = dimension or 1
    if math.isinf(df):
        return math.sqrt(scipy.special.chdtri(dimension, 1 - level))
    return math.sqrt(dimension * scipy.special.fdtri(dimension, df, level)) if df > 0 else math.nan
