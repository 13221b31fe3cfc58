"""Quantile-comparison plots."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy

from npformula.conditions import ArgumentError, DataError, choose, positive_number, whole_number
from npformula.core.arrays import Floats, Integers, row_blocks
from npformula.core.distributions import t_quantile
from npformula.diagnostics.plots.groups import Groups, each_group
from npformula.diagnostics.plots.labels import Identifier, pens_by_row
from npformula.diagnostics.plots.smooths import SAMPLE, resistant_line
from npformula.diagnostics.plots.subject import Subject
from npformula.diagnostics.plots.variables import Variables
from npformula.fits.fit import Fit
from npformula.graphics import canvas, marks
from npformula.graphics.canvas import Axes
from npformula.graphics.looks import Pens
from npformula.graphics.options import Drawn, plot_function
from npformula.graphics.settings import read_settings
from npformula.graphics.style import BLUE
from npformula.inference.checks import linear_fit, require_residual_df
from npformula.rbase import distributions
from npformula.rbase.containers import Vector
from npformula.rbase.random import rnorm

Quantile = Callable[[Floats], Floats]
_ENVELOPE = {"level": 0.95, "style": "filled"}


class Ordered:
    """Values in order, `y`, against the quantiles `x`. Of very many, only the ranks that can be told apart are kept."""

    def __init__(self, values: Floats, quantile: Quantile) -> None:
        self._values, self._quantile, self.all = values, quantile, np.sort(marks.finite(values)[0])
        count = len(self.all)
        if count <= marks.MANY:
            self.ranks = np.arange(count)
        else:
            # Even steps of rank, for the middle; even steps of value, for the tails; and the very ends.
            steps = np.searchsorted(self.all, np.linspace(self.all[0], self.all[-1], 1000)).clip(max=count - 1)
            ends = np.geomspace(1, count, 600).astype(np.intp).clip(1, count)
            self.ranks = np.unique(np.concatenate([np.arange(0, count, count // 500), steps, ends - 1, count - ends]))
        self.probabilities = self._probabilities(self.ranks)
        self.x, self.y = self.x_at(self.ranks), self.all[self.ranks]

    def draw(self, ax: Axes, pens: Pens, series: int | None = None) -> None:
        """Draw the points, each in the look that `pens` has for its place among the values as they were given."""
        places: Any = slice(None)
        if pens.vary and series is None:
            known = np.flatnonzero(np.isfinite(self._values))
            places = known[np.argsort(self._values[known], kind="stable")[self.ranks]]
        marks.points(ax, self.x, self.y, **pens.points(series, places))

    def x_of(self, positions: Integers) -> Floats:
        """Return the quantiles of some of the values as they were given; ties are ranked in that order."""
        chosen = self._values[positions]
        earlier = [np.count_nonzero(self._values[:position] == self._values[position]) for position in positions]
        return self.x_at(np.searchsorted(self.all, chosen) + np.array(earlier, dtype=np.intp))

    def x_at(self, ranks: Integers) -> Floats:
        return np.asarray(self._quantile(self._probabilities(ranks))) if len(ranks) else np.empty(0)

    def _probabilities(self, ranks: Integers) -> Floats:
        """R's ``ppoints``."""
        shift = 3 / 8 if len(self.all) <= 10 else 0.5
        return (ranks + 1 - shift) / (len(self.all) + 1 - 2 * shift)


def quartile_line(ordered: Floats, quantile: Quantile, shares: Any = (0.25, 0.75)) -> tuple[float, float]:
    """Return the intercept and slope of the line through the quartiles, or two other quantiles, of sorted values."""
    places = (len(ordered) - 1) * np.array(shares)
    below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    x, y = np.asarray(quantile(np.array(shares))), below + (above - below) * (places % 1)
    slope = (y[1] - y[0]) / (x[1] - x[0])
    return float(y[0] - slope * x[0]), float(slope)


@plot_function
def qq_plot(
    x: Any,
    data: Any = None,
    *,
    distribution: str | None = None,
    line: str | None = None,
    envelope: Any = True,
    simulate: bool = True,
    reps: int = 100,
    groups: Any = None,
    subset: Any = None,
    layout: Any = None,
    id: Any = True,
    pens: Pens,
    ax: Any = None,
    **parameters: Any,
) -> Drawn:
    """Compare a variable, or a fit's studentized residuals, with a distribution, as car's ``qqPlot`` does.

    Parameters
    ----------
    x, data, subset, groups : a fit from `lm`; or a vector; or ``"~ x"`` or ``"x ~ group"`` with its data.
    distribution, parameters : R's name for it, with its parameters: ``distribution="chisq", df=2``. The default is
        ``"norm"``, and for a fit ``"t"``.
    line : ``"quartiles"``, ``"robust"`` (the default for a fit) or ``"none"``.
    envelope : False, a level, or a dict of `level` and `style` (``"filled"``, ``"lines"`` or ``"none"``).
    simulate, reps : for a fit of up to 20,000 rows, the envelope comes from `reps` samples drawn on R's random stream.
    id : False, or a dict of `n`, `method` and `labels`, for the points to name.
    col, pch, cex, col_lines, lty, lwd, layout, ax : as in `av_plots`.

    Returns
    -------
    The axes or figure. Its `result` holds the 0-based positions of the points named.

    Examples
    --------
    >>> qq_plot(lm("prestige ~ income + education", data("Duncan")))
    minister reporter
           5        8
    """
    distribution = parameters.pop("dist", distribution)  # as R's own examples shorten it
    band = read_settings("envelope", {"level": envelope} if isinstance(envelope, float) else envelope, _ENVELOPE)
    style = "none" if envelope is False else choose("style", band["style"], ["filled", "lines", "none"])
    level, grouping, simulated = positive_number("level", band["level"], below=1), None, None
    if isinstance(x, Fit):
        if parameters or not (data is None and groups is None and subset is None):
            raise ArgumentError(f"qq_plot of a fit has no option '{next(iter(parameters), 'data, groups or subset')}'")
        subject = Subject(linear_fit(x, "qq_plot", glm=False), "qq_plot")
        require_residual_df(subject.fit, "qq_plot", 2)
        values, rows, name = subject.shown(subject.influence.studentized), subject.frame.rows, "Studentized Residuals"
        distribution, line = choose("distribution", distribution or "t", ["t", "norm"]), line or "robust"
        parameters = {"df": subject.fit.df_residual() - 1} if distribution == "t" else {}
        if simulate and style != "none" and len(values) <= SAMPLE:
            simulated = _simulated_limits(subject, whole_number("reps", reps, 2, 100_000), level)
        positions = subject.rows
    else:
        variables = Variables.read(x, data=data, subset=subset, groups=groups)
        name, *others = variables.names
        if len(others) > (groups is None):
            raise ArgumentError("qq_plot takes one variable and at most one grouping, as in 'income ~ type'")
        values, rows, positions = variables.numbers(name), variables.rows, None
        grouping = Groups.read(others[0], variables.values[others[0]]) if others else variables.groups
    quantile, density = _distribution(distribution or "norm", parameters)
    kind = choose("line", line or "quartiles", ["quartiles", "robust", "none"])
    identifier, members = Identifier(id, "y", rows), list(each_group(grouping))
    panels = canvas.get_panels(len(members), ax, columns=canvas.read_layout(layout), share_y=True)[1]
    for panel, (series, group, chosen) in zip(panels, members, strict=True):
        ordered = Ordered(values[chosen], quantile)
        ordered.draw(panel, pens if grouping else pens_by_row(pens, rows, positions), series)
        _draw_comparison(panel, ordered, quantile, density, kind, style, level, simulated, pens.line())
        own = positions if grouping is None else chosen
        # Choosing by "x" needs every quantile; for a crowd, the values themselves stand in.
        across = np.interp(values[chosen], ordered.y, ordered.x) if len(ordered.all) <= SAMPLE else values[chosen]
        picked = identifier.pick(across, values[chosen], own)
        named = picked if own is None else own[picked]
        identifier.label(panel, ordered.x_of(picked), values[chosen][picked], named)
        canvas.set_titles(panel, f"{distribution or 'norm'} quantiles", name, grouping and f"{grouping.name} = {group}")
    notable = Vector(named, index=identifier.names(named)) if grouping is None and len(named) else None
    return Drawn(panels, notable)


@plot_function
def qqnorm(y: Any, *, pens: Pens, ax: Any = None) -> Axes:
    """Plot a vector's values against normal quantiles, as R's ``qqnorm`` does; it takes `col`, `pch` and `cex`.

    Examples
    --------
    >>> ax = qqnorm(data("cars")["dist"])
    """
    variables = Variables.read(y)
    ordered, ax = Ordered(variables.numbers(variables.names[0]), scipy.special.ndtri), canvas.get_axes(ax)
    ordered.draw(ax, pens_by_row(pens, variables.rows))
    canvas.set_titles(ax, "Theoretical Quantiles", "Sample Quantiles", "Normal Q-Q Plot")
    return ax


def qqline(
    y: Any, *, distribution: Quantile | None = None, probs: Any = (0.25, 0.75), ax: Any = None, **look: Any
) -> Axes:
    """Add the line through the quartiles to the latest `qqnorm`, as R's ``qqline`` does.

    It takes `col`, `lwd` and `lty`; a quantile function as `distribution`; and two other probabilities as `probs`.

    Examples
    --------
    >>> ax = qqline(data("cars")["dist"], ax=qqnorm(data("cars")["dist"]))
    """
    variables, ax = Variables.read(y), canvas.current_axes(ax)
    shares = [positive_number("probs", share, below=1) for share in np.ravel(probs).tolist()]
    if len(shares) != 2 or shares[0] == shares[1] or not (distribution is None or callable(distribution)):
        raise ArgumentError("qqline needs two different 'probs', and a function as 'distribution'")
    ordered = np.sort(variables.numbers(variables.names[0]))
    marks.straight(ax, *quartile_line(ordered, distribution or scipy.special.ndtri, shares), **look)
    return ax


def _distribution(name: str, parameters: dict[str, Any]) -> tuple[Quantile, Quantile]:
    if name == "t" and parameters.keys() == {"df"}:
        # Every fit's plot needs this one, and the general route takes a second to load.
        df = positive_number("df", parameters["df"])
        height = 1 / (np.sqrt(df) * scipy.special.beta(df / 2, 0.5))
        return partial(t_quantile, df=df), lambda x: height * np.exp(-(df + 1) / 2 * np.log1p(x * x / df))
    known = [own[1:] for own in distributions.__all__ if own[0] == "q" and f"d{own[1:]}" in distributions.__all__]
    name = choose("distribution", name, known)
    quantile, density = (partial(getattr(distributions, prefix + name), **parameters) for prefix in "qd")
    try:
        quantile(0.5)
    except TypeError as error:
        raise ArgumentError(f"qq_plot cannot pass its options to the '{name}' distribution: {error}") from None
    return quantile, density


def _draw_comparison(
    ax: Axes,
    ordered: Ordered,
    quantile: Quantile,
    density: Quantile,
    kind: str,
    style: str,
    level: float,
    limits: Any,
    look: dict[str, Any],
) -> None:
    if len(ordered.y) < 2:
        raise DataError("qq_plot needs two or more finite values in each panel, which a perfect fit does not have")
    if kind == "robust":
        ranks = np.linspace(0, len(ordered.all) - 1, min(len(ordered.all), SAMPLE)).round().astype(np.intp)
        intercept, slope = resistant_line(ordered.x_at(ranks), ordered.all[ranks])
    else:
        intercept, slope = quartile_line(ordered.all, quantile)
    if kind != "none":
        marks.straight(ax, intercept, slope, **look)
    if limits is None:
        share = ordered.probabilities
        errors = slope / np.asarray(density(ordered.x)) * np.sqrt(share * (1 - share) / len(ordered.all))
        limits = intercept + slope * ordered.x + np.outer([-1, 1], scipy.special.ndtri((1 + level) / 2) * errors)
    else:
        limits = limits[:, ordered.ranks]
    if style == "filled":
        marks.band(ax, ordered.x, *limits, color=look.get("color", BLUE))
    for limit in limits if style == "lines" else ():
        marks.line(ax, ordered.x, limit, color=look.get("color", BLUE), linestyle="--", linewidth=1.0)


def _simulated_limits(subject: Subject, reps: int, level: float) -> Floats:
    """Return pointwise limits of the ordered studentized residuals under normal errors (Atkinson, 1985)."""
    fit, df = subject.fit, subject.fit.df_residual()
    basis = (fit.basis.whiten(fit.design.matrix) * np.sqrt(fit.design.row_weights)[:, None])[fit.design.row_weights > 0]
    leverages, defined = (
        subject.shown(subject.influence.leverages),
        np.isfinite(subject.shown(subject.influence.studentized)),
    )
    samples = []
    for block in row_blocks(reps, len(basis)):
        errors = np.asarray(rnorm(len(range(reps)[block]) * len(basis))).reshape(-1, len(basis))
        residuals = errors - (errors @ basis) @ basis.T
        scaled = residuals[:, defined] / np.sqrt(1 - leverages[defined])
        variances = (np.square(residuals).sum(axis=1, keepdims=True) - np.square(scaled)) / (df - 1)
        samples.append(np.sort(scaled / np.sqrt(variances), axis=1))
    return np.quantile(np.vstack(samples), [(1 - level) / 2, (1 + level) / 2], axis=0)
