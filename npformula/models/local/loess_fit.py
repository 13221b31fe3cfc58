"""A loess fit: its statistics, predictions and tests."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, DataError, flag, warn
from npformula.core.arrays import Floats
from npformula.core.loess.robustness import fit_robustly, pseudovalues
from npformula.core.loess.statistics import approximate_deltas, approximate_trace
from npformula.core.loess.surface import InterpolatedSurface, Surface, direct_surface, interpolated_surface
from npformula.core.loess.units import Units, trimmed_deviations
from npformula.core.smoothing.points import extremes
from npformula.fits.call import Call
from npformula.formulas.frame import ModelFrame
from npformula.models.local.control import LoessSettings
from npformula.models.local.loess_reports import LoessAnova, LoessSummary, compare_fits, heading_lines
from npformula.models.smoothers.base import SmootherModel
from npformula.models.smoothers.pairs import is_bare, named_columns
from npformula.printing.numbers import UNDEFINED
from npformula.rbase.containers import Array, RList, Table, Vector

_LARGEST_ROOT = 1500  # up to this rank, simultaneous bands are measured on the vertices, not on the rows
_LARGEST_EXACT = 5000  # exact statistics multiply square matrices as wide as the smoother's rank


@dataclass(frozen=True, repr=False)
class LoessPrediction(RList):
    """What ``predict(se=True)`` returns."""

    fit: Vector | Table | Array
    se_fit: Vector | Array
    residual_scale: float
    df: float


class LoessFit(SmootherModel):
    """What `loess` returns. Its statistics are computed when they are first used.

    Has `span`, `degree`, `n`, `x`, `y`, `enp`, `s`, `trace_hat`, `one_delta`, `two_delta`, `divisor` and `robust`.
    """

    def __init__(self, call: Call, frame: ModelFrame, settings: LoessSettings) -> None:
        super().__init__(call, frame)
        self.settings, self.span, self.degree = settings, settings.span, settings.degree
        x, self._y, model = frame.numeric_predictors().T, frame.numeric_response().copy(), settings.model
        self.n, control = len(self._y), settings.control
        if not model.neighbours(self.n):
            raise ArgumentError(f"span {self.span:g} is too small: it takes in none of the {self.n} rows")
        divisor = trimmed_deviations(x) if settings.normalize and len(x) > 1 else np.ones(len(x))
        for name, (low, high), scale in zip(frame.terms.predictors, map(extremes, x), divisor.tolist(), strict=True):
            if low == high:
                raise DataError(f"the predictor '{name}' is constant")
            if not scale:
                raise DataError(f"the middle 80% of the predictor '{name}' is constant; try normalize=False")
        self.divisor, x = Array(divisor), x[settings.order]
        self._units = Units.of(x, divisor[settings.order])
        arguments = model, self._units.convert(x), self._y, frame.weights
        self._least_squares: Surface = (
            direct_surface(*arguments) if self._is_direct else interpolated_surface(*arguments, control.cell)
        )
        iterations = control.iterations if settings.family == "symmetric" else 1
        self.surface, robust = fit_robustly(self._least_squares, self._y, iterations)
        self.robust = Array(robust)
        if control.statistics == "exact" and self.surface.rank > _LARGEST_EXACT:
            raise ArgumentError(
                f'statistics="exact" is limited to a smoother of rank {_LARGEST_EXACT:,}, and this one\'s is '
                f'{self.surface.rank:,}; use surface="interpolate", a bigger span, or the approximate statistics'
            )

    @cached_property
    def trace_hat(self) -> float:
        """The trace of the smoother matrix of the least-squares fit."""
        control, surface = self.settings.control, self._least_squares
        if control.statistics == "none":
            return math.nan
        if control.trace_hat == control.statistics == "approximate" and not self._is_direct:
            return approximate_trace(self.span, len(self.divisor), self._parameters)
        return float((self.leverages if surface is self.surface else surface.leverages()).sum())

    @property
    def one_delta(self) -> float:
        """The residual degrees of freedom behind `s`."""
        return self._deltas[0]

    @property
    def two_delta(self) -> float:
        return self._deltas[1]

    @property
    def enp(self) -> float:
        """The equivalent number of parameters."""
        return self.one_delta + 2 * self.trace_hat - self.n

    @cached_property
    def s(self) -> float:
        """The residual standard error or, for a robust fit, its counterpart."""
        y, weights, surface = self._y, self.frame.weights, self.surface
        if surface is not self._least_squares:
            y = pseudovalues(y, surface.fitted, np.asarray(self.robust), weights)
            surface = surface.refit(y, weights)
        squares = np.square(y - surface.fitted)
        total = float((squares if weights is None else weights * squares).sum())
        return UNDEFINED if self.one_delta < 1e-10 else math.sqrt(total / self.one_delta)

    @property
    def x(self) -> Table:
        """The predictors."""
        names = list(self.frame.terms.predictors)
        return Table(self.points_of(self.frame), index=self.frame.rows.index, columns=names, copy=True)

    @property
    def y(self) -> Vector:
        """The response."""
        return Vector(self._y, index=self.frame.rows.index, copy=True)

    def sigma(self) -> float:
        """Return the residual standard error, `s`."""
        return self.s

    @property
    def interval_df(self) -> float:
        return self.one_delta**2 / self.two_delta if self.two_delta > 0 else UNDEFINED

    def aicc(self) -> float:
        """Return Hurvich, Simonoff and Tsai's corrected AIC: ``log(RSS / n) + 1 + 2 (edf + 1) / (n - edf - 2)``."""
        rows, edf = self.nobs(), self.edf()
        total = rows if self.frame.weights is None else self.frame.weights.sum()
        mean_square = max(self.residual_sum_of_squares / total, math.ulp(0))
        return math.log(mean_square) + 1 + 2 * (edf + 1) / (rows - edf - 2) if rows > edf + 2 else math.nan

    def observed(self) -> Floats:
        return self._y

    def response_at(self, frame: ModelFrame) -> Floats:
        if frame is self.frame:
            return self.surface.fitted
        points = self.points_of(frame)
        values = self.values_at(points)
        if self._is_direct and (empty := np.count_nonzero(np.isnan(values) & np.isfinite(points).all(axis=1))):
            warn(f"no row has weight around {empty} of the points, which get NA; try a span above {self.span:g}")
        return values

    def values_at(self, points: Floats) -> Floats:
        return self._where_defined(self.surface.at, points)

    def weight_rows(self, points: Floats) -> Floats:
        return self._where_defined(self.surface.weight_rows, points, (self.n,))

    def variance_factors(self, points: Floats) -> Floats:
        # As in R, the robustness weights enter the standard errors of a direct surface only.
        surface = self.surface if self._is_direct else self._least_squares
        return self._where_defined(lambda inside: surface.variance_factors(inside, self._variances), points)

    def tube_blocks(self, points: Floats) -> Iterator[Floats]:
        surface = self._least_squares
        if not isinstance(surface, InterpolatedSurface) or surface.rank >= min(self.n, _LARGEST_ROOT):
            return super().tube_blocks(points)
        return iter(
            [self._where_defined(lambda inside: surface.basis(inside) @ self._vertex_root, points, (surface.rank,))]
        )

    @cached_property
    def leverages(self) -> Floats:
        return self.surface.leverages()

    def predict(
        self,
        newdata: Any = None,
        *,
        se: bool = False,
        se_fit: bool = False,
        interval: str = "none",
        level: float = 0.95,
    ) -> Any:
        """Return the surface at each row of `newdata`; unless it is direct, NA outside the range of the data.

        Parameters
        ----------
        newdata : a frame, or a vector or matrix of the variables that the predictors use.
        se, se_fit : either asks for a list of `fit`, `se_fit`, `residual_scale` and `df`.
        interval, level : as for the other smoothers: ``"confidence"``, ``"prediction"`` or ``"simultaneous"``.
        """
        se_fit = flag("se", se) | flag("se_fit", se_fit)
        if (se_fit or interval != "none") and self.settings.control.statistics == "none":
            raise ArgumentError('standard errors need a fit made without statistics="none"')
        result = super().predict(named_columns(self.frame, newdata), se_fit=se_fit, interval=interval, level=level)
        is_plain = is_bare(self.frame, newdata) and interval == "none"
        unlabel: Callable[[Any], Any] = Array if is_plain else lambda values: values
        if se_fit:
            return LoessPrediction(unlabel(result.fit), unlabel(result.se_fit), result.residual_scale, result.df)
        return unlabel(result)

    def anova(self, *others: LoessFit) -> LoessAnova:
        """Compare loess fits to the same responses by approximate F tests, each against the one before."""
        if not others or not all(isinstance(other, LoessFit) for other in others):
            raise ArgumentError("anova of a loess fit needs other loess fits to compare it with")
        return compare_fits([self, *others])

    def summary(self) -> LoessSummary:
        """Return the fit's statistics and settings."""
        return LoessSummary(self)

    def r_text(self, digits: int | None = None) -> str:
        return "\n".join(heading_lines(self, digits))

    @property
    def _is_direct(self) -> bool:
        return self.settings.control.surface == "direct"

    @property
    def _parameters(self) -> int:
        """The size of the local polynomial, in which R counts a constant as a line."""
        return max(len(self.settings.model.terms), len(self.divisor) + 1)

    @cached_property
    def _deltas(self) -> tuple[float, float]:
        statistics = self.settings.control.statistics
        if statistics == "approximate":
            return approximate_deltas(self.trace_hat, self.n, len(self.divisor), self._parameters)
        return self._least_squares.deltas() if statistics == "exact" else (math.nan, math.nan)

    @cached_property
    def _variances(self) -> Floats:
        weights = self.frame.weights
        return np.ones(self.n) if weights is None else 1 / np.where(weights > 0, weights, np.inf)

    @cached_property
    def _vertex_root(self) -> Floats:
        assert isinstance(self._least_squares, InterpolatedSurface)
        return self._least_squares.covariance_root(self._variances)

    def _where_defined(
        self, compute: Callable[[Floats], Floats], points: Floats, shape: tuple[int, ...] = ()
    ) -> Floats:
        x = points.T[self.settings.order]
        defined = self._units.reachable(x) if self._is_direct else self._units.inside(x)
        if len(points) and defined.all():
            return compute(self._units.convert(x))
        values = np.full((len(points), *shape), np.nan)
        if defined.any():
            values[defined] = compute(self._units.convert(x[:, defined]))
        return values
