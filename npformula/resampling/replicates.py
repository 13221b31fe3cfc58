"""The result of a bootstrap, with boot's printed form and car's summaries."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, FitError, choose, flag, positive_number, warn
from npformula.core.arrays import Floats, Integers
from npformula.formulas.environment import PickledByValue
from npformula.graphics import canvas, legends, marks
from npformula.graphics.options import plot_function
from npformula.inference.intervals import chosen_coefficients, percent_labels
from npformula.printing.layout import layout_matrix
from npformula.printing.numbers import format_number, format_numbers
from npformula.printing.settings import model_digits
from npformula.rbase.containers import Array, Printable, Table, Vector
from npformula.rbase.datasets import row_names
from npformula.rbase.show import frame_text
from npformula.resampling import limits
from npformula.resampling.statistic import Statistic, regression_influence

_TYPES = {"bca": "bca", "norm": "normal", "basic": "basic", "perc": "percent"}
_MOST_PANELS = 16


class BootstrapSummary(Table):
    """car's summary of a bootstrap."""

    def r_text(self, digits: int | None = None) -> str:
        digits = model_digits(digits, 2)
        if len(self) < 2 or "R" not in self or self["R"].nunique() > 1:
            return frame_text(self, digits)
        return (
            f"\nNumber of bootstrap replications R = {self['R'].iloc[0]} \n{frame_text(self.drop(columns='R'), digits)}"
        )


class BootstrapIntervals(Table):
    """Confidence limits of some `type`."""

    _metadata = [*Table._metadata, "type"]  # noqa: RUF012
    type = ""

    def r_text(self, digits: int | None = None) -> str:
        return f"Bootstrap {self.type} confidence intervals\n\n{frame_text(self, digits)}"


@dataclass(frozen=True, repr=False, eq=False)
class Bootstrap(Printable):
    """Has `t0`, the statistics of the data; `t`, a row for each of the `R` replicates; and how many `failed`."""

    original: Floats
    t: Array
    failed: int
    names: list[str] | None
    sim: str
    is_stratified: bool
    call: str
    statistic: Statistic
    samples: Integers | None  # kept only if there are enough to tell each row's influence

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "statistic": PickledByValue.of(self.statistic)}

    @property
    def t0(self) -> Any:
        if self.names is not None:
            return Vector(self.original, index=self.names, copy=True)
        return float(self.original[0]) if len(self.original) == 1 else Array(self.original.copy())

    @property
    def R(self) -> int:
        return len(self.t)

    @property
    def labels(self) -> list[str]:
        return self.names or list(row_names(len(self.original)))

    def finite(self, position: int) -> Floats:
        """Return the finite replicates of one statistic."""
        column = np.asarray(self.t)[:, position]
        return column[np.isfinite(column)]

    def influence(self, position: int, *, jackknife: bool = True) -> Floats:
        """Return each row's influence on a statistic, as R's ``empinf`` does; if R cannot, by the `jackknife`."""
        if self.sim in ("parametric", "permutation"):
            raise FitError(f"a BCa interval cannot be found for sim='{self.sim}'")
        if self.statistic.stype != "w":
            is_whole = self._joint_influence is not None and np.isfinite(self.t[:, position]).all()
            if is_whole:
                return np.asarray(self._joint_influence)[:, position]
            if (found := self.influence_on(np.asarray(self.t)[:, position])) is not None:
                return found
            if not jackknife:
                raise FitError("there are fewer replicates than rows")
        return self._jackknife_influence[:, position]

    def influence_on(self, replicates: Floats) -> Floats | None:
        """Return each row's influence on any replicates, by regression; None if there are too few."""
        known = np.isfinite(replicates)
        if self.samples is None:
            return None
        found = regression_influence(self.samples[known], replicates[known, None], self.statistic.strata)
        return None if found is None else found[:, 0]

    def summary(self, parm: Any = None, *, high_moments: bool = False, extremes: bool = False) -> BootstrapSummary:
        """Return each statistic's bias, standard error and median, as car does.

        `high_moments` adds the skewness and the excess kurtosis, and `extremes` the range.
        """
        chosen = chosen_coefficients(self.labels, parm)
        columns: dict[str, Any] = {
            "R": [len(self.finite(position)) for position in chosen],
            "original": self.original[chosen],
            "bootBias": self._each(_mean, chosen) - self.original[chosen],
            "bootSE": self._each(_deviation, chosen),
            "bootMed": self._each(np.median, chosen),
        }
        if flag("extremes", extremes):
            measures: dict[str, Any] = {"bootMin": np.min, "bootMax": np.max, "bootRange": np.ptp}
            columns |= {name: self._each(measure, chosen) for name, measure in measures.items()}
        if flag("high_moments", high_moments):
            columns["bootSkew"] = self._each(lambda t: np.mean(((t - t.mean()) / _deviation(t)) ** 3), chosen)
            columns["bootKurtosis"] = self._each(lambda t: np.mean(((t - t.mean()) / _deviation(t)) ** 4) - 3, chosen)
        return BootstrapSummary(columns, index=[self.labels[position] for position in chosen])

    def confint(self, parm: Any = None, level: Any = 0.95, type: str = "bca") -> BootstrapIntervals:
        """Return ``"bca"``, ``"norm"``, ``"basic"`` or ``"perc"`` limits, as car does; `level` may be a list."""
        chosen, type, levels = chosen_coefficients(self.labels, parm), choose("type", type, _TYPES), read_levels(level)
        try:
            found = [self._limits(position, levels, type).ravel() for position in chosen]
        except FitError as error:
            warn(f"BCa method fails for this problem ({error}).  Using 'perc' instead")
            return self.confint(parm, level, "perc")
        order = np.argsort((levels[:, None] * [-1, 1]).ravel())
        headings = np.ravel([percent_labels(each) for each in levels])[order]
        rows = [self.labels[position] for position in chosen]
        table = BootstrapIntervals(np.reshape(found, (len(rows), len(order)))[:, order], index=rows, columns=headings)
        table.type = _TYPES[type]
        return table

    def Confint(self, parm: Any = None, level: Any = 0.95, type: str = "bca") -> BootstrapIntervals:
        """Return `confint` beside the estimates."""
        table = self.confint(parm, level, type)
        table.insert(0, "Estimate", self.original[chosen_coefficients(self.labels, parm)])
        return table

    def vcov(self) -> Table | Array:
        """Return the covariance of the replicates that did not fail."""
        used = np.isfinite(self.original)
        t = np.asarray(self.t)[:, used]
        t, covariance = t[np.isfinite(t).all(axis=1)], np.full((len(used), len(used)), np.nan)
        if len(t) > 1:
            covariance[np.ix_(used, used)] = np.cov(t.T)
        return Array(covariance) if self.names is None else Table(covariance, index=self.names, columns=self.names)

    def as_data_frame(self) -> Table:
        """Return the table of `summary`."""
        return Table(self.summary())

    def tidy_columns(self) -> dict[str, Any]:
        terms, original, bias, error = ({"term": self.names} if self.names else {}), *self._moments()
        return {**terms, "statistic": original, "bias": bias, "std.error": error}

    @plot_function
    def hist(self, parm: Any = None, *, ci: str = "bca", level: float = 0.95, ax: Any = None) -> Any:
        """Draw each statistic's replicates, with its estimate, a normal curve, and an interval of type `ci`."""
        chosen = [place for place in chosen_coefficients(self.labels, parm) if len(self.finite(place))]
        if not 0 < len(chosen) <= _MOST_PANELS:
            raise ArgumentError(f"there are {len(chosen)} statistics to draw; choose 1 to {_MOST_PANELS} with 'parm'")
        ci, level = choose("ci", ci, [*_TYPES, "none"]), positive_number("level", level, below=1)
        intervals = None if ci == "none" else self.confint(chosen, level, ci)
        panels = canvas.get_panels(len(chosen), ax)[1]
        for row, (panel, position) in enumerate(zip(panels, chosen, strict=True)):
            _draw_distribution(panel, self.finite(position))
            marks.reference_line(panel, v=self.original[position], label="Estimate", zorder=4)
            if intervals is not None:
                label = f"{format_number(100 * level)}% {intervals.type} interval"
                look = {"linewidth": 4, "solid_capstyle": "butt", "clip_on": False}
                marks.line(panel, intervals.iloc[row], [0, 0], series=2, label=label, **look)
            panel.locator_params(axis="x", nbins=4)
            canvas.set_titles(panel, self.names[position] if self.names else f"t{position + 1}*", "Density")
        legends.shared_legend(panels)
        return panels

    def plot(self, parm: Any = None, *, ci: str = "perc", **options: Any) -> Any:
        """Draw `hist`, with the percentile interval, which every bootstrap has."""
        return self.hist(parm, ci=ci, **options)

    def r_text(self, digits: int | None = None) -> str:
        title = {
            "ordinary": "BOOTSTRAP" if self.is_stratified else "ORDINARY NONPARAMETRIC BOOTSTRAP",
            "permutation": "DATA PERMUTATION",
        }.get(self.sim, f"{self.sim.upper()} BOOTSTRAP")
        lines = [f"\n{'STRATIFIED ' * self.is_stratified}{title}\n\n\nCall:\n{self.call}\n\n\nBootstrap Statistics :"]
        rows, shown = np.array([f"t{place + 1}*" for place in range(len(self.original))]), ~np.isnan(self.t).all(axis=0)
        if shown.any():
            columns = [format_numbers(values[shown], digits) for values in self._moments()]
            lines.append(layout_matrix(columns, rows[shown].tolist(), ["original", " bias  ", " std. error"]))
        return "\n".join([*lines, *(f"WARNING: All values of {row} are NA" for row in rows[~shown])])

    def _moments(self) -> tuple[Floats, Floats, Floats]:
        every = list(range(len(self.original)))
        return self.original.copy(), self._each(_mean, every) - self.original, self._each(_deviation, every)

    def _each(self, measure: Callable[[Floats], Any], positions: list[int]) -> Floats:
        with np.errstate(all="ignore"):
            return np.array([measure(t) if len(t) else np.nan for t in map(self.finite, positions)])

    def _limits(self, position: int, levels: Floats, type: str) -> Floats:
        t, t0 = self.finite(position), float(self.original[position])
        if len(t) < 2 or math.isnan(t0):
            return np.full((len(levels), 2), np.nan)
        if type == "norm":
            return limits.normal_limits(t, t0, levels).values
        if type == "basic":
            return limits.basic_limits(t, t0, levels).values
        if type == "perc" or not np.ptp(t):
            return limits.percentile_limits(t, levels).values
        return limits.bca_limits(t, t0, levels, self.influence(position, jackknife=False)).values

    @cached_property
    def _joint_influence(self) -> Floats | None:
        """One regression serves all the statistics that never failed."""
        t = np.where(np.isfinite(self.t), self.t, 0.0)
        return None if self.samples is None else regression_influence(self.samples, t, self.statistic.strata)

    @cached_property
    def _jackknife_influence(self) -> Floats:
        return self.statistic.influence(self.original)


def read_levels(levels: Any, name: str = "level") -> Floats:
    """Read one confidence level or several."""
    given = list(levels) if np.iterable(levels) and not isinstance(levels, str) else [levels]
    return np.array([positive_number(name, level, below=1) for level in given or [levels]])


def _mean(t: Floats) -> float:
    """The mean, corrected once so that equal replicates show no bias."""
    return float(t.mean() + (t - t.mean()).mean())


def _deviation(t: Floats) -> float:
    return math.sqrt(np.square(t - _mean(t)).sum() / (len(t) - 1)) if len(t) > 1 else math.nan


def _draw_distribution(ax: Any, t: Floats) -> None:
    spread = _deviation(t)
    varies = spread > 1e-12 * np.abs(t).max()
    half = max(0.5, abs(t[0]) / 100)
    bins = int(np.clip(2 * len(t) ** (1 / 3), 5, 60)) if varies else [t[0] - half, t[0] + half]
    heights, edges = np.histogram(t, bins, density=True)
    marks.bars(ax, edges, heights)
    if varies:
        z = (np.linspace(edges[0], edges[-1], 200) - t.mean()) / spread
        marks.line(ax, t.mean() + spread * z, np.exp(-(z**2) / 2) / (spread * math.tau**0.5), series=1, label="Normal")
