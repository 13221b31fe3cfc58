"""The elastic-net path, with glmnet's standardisation, scale of penalty, default sequence and stopping rules.

The objective is the mean loss plus ``lambda * sum(factor * (alpha * |b| + (1 - alpha) * b**2 / 2))``, for the
coefficients b of the standardised columns. A gaussian response is standardised too, and lambda with it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count, islice, repeat

import numpy as np

from npformula.conditions import DataError, FitError
from npformula.core.arrays import Floats, Integers, map_threads, one_blas_thread
from npformula.core.grouped import (
    DesignMatrix,
    GroupedMatrix,
    column_products,
    keep_columns,
    keep_rows,
    stored_width,
)
from npformula.core.moments import Moments, column_means
from npformula.core.shrinkage.losses import LOSSES
from npformula.core.shrinkage.newton import Stalled
from npformula.core.shrinkage.quadratic import Penalty, Stretch
from npformula.core.shrinkage.scaling import Scaling, standardise_columns, standardise_groups
from npformula.core.shrinkage.settings import Settings
from npformula.core.shrinkage.tracing import MANY_CELLS, NARROW, trace_design, trace_gram

_ENDLESS = 9.9e35  # the penalty at which a default path starts
_LEAST_ALPHA = 1e-3  # for the top of a ridge's path, where no penalty gives zeros
_THREADED_CELLS = range(MANY_CELLS, 20_000_000)  # fewer queue for the interpreter; more are too costly to copy for each
_FOLDS_AT_ONCE = 12


@dataclass(frozen=True, repr=False, eq=False)
class Path:
    lambdas: Floats
    coefficients: Floats  # (penalties, 1 + p), the intercept first
    explained: Floats  # the share of the null deviance
    null_deviance: float  # for each unit of weight
    solves: int
    shortfall: str | None  # why the path ends before it should

    def at(self, wanted: Floats) -> Floats:
        """Return the coefficients at other penalties: linear between those of the path, and constant beyond them."""
        places = np.interp(-wanted, -self.lambdas, np.arange(len(self.lambdas)))
        before = places.astype(np.intp)
        after, share = np.minimum(before + 1, len(self.lambdas) - 1), (places - before)[:, None]
        between, rest = self.coefficients[before], self.coefficients[after]
        between *= 1 - share
        rest *= share
        return np.add(between, rest, out=between)


@dataclass(frozen=True, repr=False, eq=False)
class Problem:
    """The data of a path. A binomial `y` is the share of successes."""

    x: DesignMatrix
    y: Floats
    weights: Floats | None
    offset: Floats | None
    settings: Settings

    def path(self, without: Integers | None = None) -> Path:
        """Return the path on all the rows, or on all but some."""
        rows = len(self.x) - (0 if without is None else len(without))
        needs_rows = self.settings.family != "gaussian" or self.x.shape[1] > max(rows, NARROW)
        with one_blas_thread(self.x.size * (self.settings.count if needs_rows else 1)):
            if needs_rows or isinstance(self.x, GroupedMatrix):
                scaled = _from_rows(self if without is None else self._without(without))
            elif without is None:
                scaled = _from_moments(self._moments, self.settings)
            else:
                scaled = _from_moments(
                    self._moments.without(without, self.x, self._shifted, self.weights), self.settings
                )
            return _follow(scaled, self.settings, rows)

    def paths(self, folds: Iterable[Integers]) -> Iterator[Path]:
        """Yield the path without each fold."""
        waiting, mapper = iter(folds), map_threads if len(self.x) * stored_width(self.x) in _THREADED_CELLS else map
        try:
            while batch := list(islice(waiting, _FOLDS_AT_ONCE)):
                yield from mapper(self.path, batch)
        except DataError as error:
            raise DataError(f"with one of the folds held out, {error}") from None

    @cached_property
    def _shifted(self) -> Floats:
        return (self.y if self.offset is None else self.y - self.offset)[:, None]

    @cached_property
    def _moments(self) -> Moments:
        return Moments.of(self.x[:], self._shifted, self.weights)

    def _without(self, fold: Integers) -> Problem:
        kept = np.delete(np.arange(len(self.x)), fold)
        weights, offset = (None if part is None else part[kept] for part in (self.weights, self.offset))
        return Problem(keep_rows(self.x, kept), self.y[kept], weights, offset, self.settings)


@dataclass(frozen=True, repr=False, eq=False)
class _Scaled:
    """A standardised problem, with its solution at an endless penalty."""

    scaling: Scaling
    leading: int  # 1 if the intercept is among the coefficients
    penalty: Penalty
    trace: Callable[..., Iterator[Stretch]]  # of the penalties
    start: Floats
    start_loss: float
    slope: Floats
    null_loss: float
    saturated_loss: float


def _from_moments(moments: Moments, settings: Settings) -> _Scaled:
    means, products = moments.means, moments.products / moments.weight
    scaling = Scaling.of(means[:-1], products.diagonal()[:-1], settings, means[-1], products[-1, -1])
    if not settings.intercept:
        products = products + np.outer(means, means)
    used, scales = np.flatnonzero(scaling.used), scaling.scales
    gram = products.take(used, 0).take(used, 1) / scales / scales[:, None]
    linear = products[-1, used] / scales / scaling.y_scale
    penalty, start, loss = scaling.penalty(settings, 0), np.zeros(len(used)), 0.5
    if len(bare := _unpenalised(penalty)):
        found = trace_gram(gram[np.ix_(bare, bare)], linear[bare], 0.5, penalty.take(bare), np.zeros(1), start[bare])
        (start[bare],), (loss,), _ = next(found)
    trace = partial(trace_gram, gram, linear, 0.5, penalty, start=start)
    slope = linear if settings.top_ignores_unpenalised else linear - gram @ start
    return _Scaled(scaling, 0, penalty, trace, start, loss, slope, 0.5, 0.0)


def _from_rows(problem: Problem) -> _Scaled:
    x, y, settings = problem.x, problem.y, problem.settings
    weights = np.full(len(x), 1 / len(x)) if problem.weights is None else problem.weights / problem.weights.sum()
    offset = 0.0 if problem.offset is None else problem.offset
    kind, scaling_of = LOSSES[settings.family], partial(Scaling.of, settings=settings)
    leading = int(settings.intercept and (isinstance(x, GroupedMatrix) or not kind.is_quadratic))
    if kind.is_quadratic:
        y = y - offset
        y_mean = column_means(y[:, None], weights)[0]
        scaling_of = partial(scaling_of, y_mean=y_mean, y_variance=weights @ (y - y_mean) ** 2)
    elif not weights @ y or (settings.family == "binomial" and not weights @ (1 - y)):
        raise DataError("the response is constant, so there is nothing to fit")
    if isinstance(x, GroupedMatrix):
        z, scaling = standardise_groups(x, weights, leading, scaling_of)
    else:
        z, scaling = standardise_columns(x, weights, leading, scaling_of)
    loss = kind((y - scaling.y_centre) / scaling.y_scale, weights, 0.0 if kind.is_quadratic else offset)

    penalty, start, saturated = scaling.penalty(settings, leading), np.zeros(z.shape[1]), loss.saturated()
    if leading:
        start[0] = loss.starting_intercept()
    predictor = np.full(len(x), start[0])
    null = loss.evaluate(predictor)[0].item()
    rounding = 1e-26 * (1 + abs(null))

    def fit_freely(columns: Integers) -> float:
        own = keep_columns(z, columns)
        found = trace_design(own, loss, penalty.take(columns), np.zeros(1), start[columns], 1e6 * rounding)
        try:
            (start[columns],), (value,), _ = next(found)
        except Stalled:
            raise FitError("the unpenalised columns separate the responses, so their estimates are infinite") from None
        return float(value)

    if leading and problem.offset is not None:
        null, predictor[:] = fit_freely(np.arange(1)), start[0]
    if null - saturated <= 1e-14 * (1 + abs(null)):
        raise DataError("the response is constant, so there is nothing to fit")
    start_loss = null
    if len(bare := _unpenalised(penalty)) > leading:
        start_loss = fit_freely(bare)
        if not settings.top_ignores_unpenalised:
            predictor = keep_columns(z, bare) @ start[bare]
    trace = partial(
        trace_design, z, loss, penalty, start=start, tolerance=settings.thresh * 2 * (null - saturated) + rounding
    )
    slope = column_products(z, loss.residuals(predictor))
    return _Scaled(scaling, leading, penalty, trace, start, start_loss, slope, null, saturated)


def _unpenalised(penalty: Penalty) -> Integers:
    return (penalty.lasso + penalty.ridge == 0).nonzero()[0]


def _default_lambdas(scaled: _Scaled, settings: Settings, rows: int) -> Floats:
    """Return penalties evenly spaced in their logarithm, from the least at which no penalised column is in."""
    factors = scaled.penalty.lasso + scaled.penalty.ridge
    top = (np.abs(scaled.slope[factors > 0]) / factors[factors > 0]).max(initial=0.0)
    if not top:
        raise DataError("no penalised predictor is correlated with the response, so there is no default 'lambda_'")
    ratio = settings.lowest_ratio or (1e-2 if rows < len(settings.factors) else 1e-4)
    return (
        top
        / max(settings.alpha, _LEAST_ALPHA)
        * max(ratio, 1e-6) ** (np.arange(settings.count) / max(settings.count - 1, 1))
    )


def _follow(scaled: _Scaled, settings: Settings, rows: int) -> Path:
    """Trace the path until the penalties or one of R's stopping rules end it."""
    y_scale, leading, span = scaled.scaling.y_scale, scaled.leading, scaled.null_loss - scaled.saturated_loss
    points = [np.empty((0, len(scaled.start)))]
    explained: list[float] = []
    if settings.lambdas is None:
        lambdas = _default_lambdas(scaled, settings, rows)
        stretches, lambdas = scaled.trace(lambdas[1:]), lambdas * y_scale
        points.append((scaled.start if settings.alpha else scaled.start + _vanishing_ridge(scaled))[None])
        explained.append((scaled.null_loss - scaled.start_loss) / span)
    else:
        lambdas, stretches = settings.lambdas, scaled.trace(np.minimum(settings.lambdas / y_scale, _ENDLESS))
    has_levelled = LOSSES[settings.family].has_levelled
    least_gain = 0.0 if settings.limits is not None and not settings.limits.all() else settings.fdev
    solves, shortfall, ever_in = 0.0, None, np.zeros(len(scaled.start) - leading, dtype=bool)
    shortest = settings.mnlam if settings.lambdas is None else np.inf
    has_pmax, has_dfmax = settings.pmax < len(ever_in), settings.dfmax < len(ever_in)
    try:
        for stretch, place, loss, cost in _one_by_one(stretches, points):
            solves += cost
            if has_pmax:
                ever_in |= stretch[place, leading:] != 0
                if ever_in.sum() > settings.pmax:
                    shortfall = "more coefficients than 'pmax' have been nonzero"
            if solves > settings.maxit:
                shortfall = "'maxit' was reached"
            if shortfall:
                break
            explained.append(share := (scaled.null_loss - loss) / span)
            if len(explained) >= shortest and (
                share > settings.devmax
                or (least_gain > 0 and has_levelled(explained, least_gain))
                or (has_dfmax and np.count_nonzero(stretch[place, leading:]) > settings.dfmax)
            ):
                break
    except Stalled:
        shortfall = "the fit did not converge"
    coefficients = scaled.scaling.undo(np.concatenate(points)[: len(explained)], leading)
    if settings.limits is not None:
        coefficients[:, 1:] = coefficients[:, 1:].clip(*settings.limits)
    return Path(
        lambdas[: len(explained)], coefficients, np.array(explained), 2 * span * y_scale**2, round(solves), shortfall
    )


def _vanishing_ridge(scaled: _Scaled) -> Floats:
    """Return what an endless ridge penalty leaves of the coefficients: next to nothing, yet R counts it in Df."""
    penalty, left = scaled.penalty, np.zeros(len(scaled.start))
    np.divide(scaled.slope, _ENDLESS * penalty.ridge, out=left, where=(penalty.lasso == 0) & (penalty.ridge > 0))
    return left if penalty.limits is None else left.clip(*penalty.limits)


def _one_by_one(stretches: Iterator[Stretch], kept: list[Floats]) -> Iterator[tuple[Floats, int, float, float]]:
    """Yield each penalty's stretch, its place there, its loss and its cost, adding the stretches to `kept`."""
    for points, losses, solves in stretches:
        kept.append(points)
        yield from zip(repeat(points), count(), losses.tolist(), repeat(solves / len(points)))
