"""The cubic smoothing spline: the function that reads the options and settles the knots and lambda."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, DataError, flag, positive_number, warn, whole_number
from npformula.core.arrays import Floats, one_blas_thread
from npformula.core.splines.basis import SplineBasis, default_knot_count, spaced_knots
from npformula.core.splines.pooling import PooledResponses, PooledSpline, Ties
from npformula.core.splines.search import SparControl, checked_spar, score_spars, spar_for_df
from npformula.core.splines.system import SplineSystem
from npformula.fits.call import Call
from npformula.fits.tuning import Tuning
from npformula.models.additive.spline_fit import Criterion, SplineFit
from npformula.models.smoothers.pairs import pair_function, sole_predictor
from npformula.rbase.columns import read_numbers

_LEAST_SPARE = 1e-4  # beyond its pole the GCV falls to zero, as the spline interpolates


@pair_function("smooth.spline")
def smooth_spline(
    call: Call,
    *,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    df: float | None = None,
    spar: float | None = None,
    lambda_: float | None = None,
    cv: bool | float = False,
    all_knots: Any = False,
    nknots: int | Callable[[int], int] = default_knot_count,
    df_offset: float = 0,
    penalty: float = 1,
    control_spar: Mapping[str, float] | None = None,
    tol: float | None = None,
) -> SplineFit:
    """Fit a cubic smoothing spline, as R's ``smooth.spline`` does.

    Parameters
    ----------
    x, y, w : two vectors, or a frame of two columns, or one series, with any weights; or a formula and its data.
    weights, subset, na_action : as in `lm`.
    df : the trace of the smoother matrix.
    spar, lambda_ : in place of `df`, the weight of the roughness: ``lambda_ = ratio * 256^(3 spar - 1)``, with `x`
        scaled to [0, 1]. With none of the three, cross-validation chooses.
    cv : True for leave-one-out cross-validation, False for generalised, or ``np.nan`` for no score.
    all_knots : whether every distinct `x` is a knot; or the knots themselves, scaled to run from 0 to 1.
    nknots : otherwise their number, or a function that gives it for the number of distinct points.
    df_offset, penalty : generalised cross-validation charges for ``df_offset + penalty * df`` parameters.
    control_spar : a dict of the search's `low` and `high` bounds, its tolerance `tol`, and `maxit`.
    tol : values of `x` that round to the same multiple of this are tied; by default ``1e-6 * IQR(x)``.

    Examples
    --------
    >>> smooth_spline("dist ~ speed", data("cars"), df=5).predict([10, 20]).y
    [1] 21.55951 56.83660
    """
    frame = call.frame()
    x, y = sole_predictor(frame, "smooth_spline"), frame.numeric_response().copy()
    (name,) = frame.terms.predictors
    if sum(option is not None for option in (df, spar, lambda_)) > 1:
        raise ArgumentError("give only one of 'df', 'spar' and 'lambda_'")
    is_unscored = isinstance(cv, float) and math.isnan(cv)
    criterion = Criterion(
        None if is_unscored else flag("cv", cv),
        _finite("df_offset", df_offset),
        _finite("penalty", penalty),
    )
    control = SparControl() if control_spar is None else _read_control(control_spar)
    ties = Ties.of(x, None if tol is None else positive_number("tol", tol))
    given = frame.weights
    row_weights = np.ones(len(x)) if given is None else given * (np.count_nonzero(given) / given.sum())
    totals, distinct = ties.totals(row_weights), len(ties.x)
    if distinct < 4 or np.count_nonzero(totals) < 3:
        raise DataError(f"need at least four unique values of '{name}', with positive weights")
    if criterion.cv and distinct < len(x):
        warn("cross-validation with non-unique 'x' values seems doubtful")
    if df is not None and not 1 < _finite("df", df) <= distinct:
        warn(f"not using invalid df; must have 1 < df <= {distinct}, the number of unique values")
        df = None
    steps, tuning = 0, None
    with one_blas_thread(8 * len(x)):
        places = ties.scaled(ties.x)
        system = SplineSystem(SplineBasis(_knots(places, all_knots, nknots)).at(places), totals)
        pooled = PooledResponses(system, ties, places, y, row_weights)
        if lambda_ is not None:
            spar, spline = math.nan, PooledSpline(pooled, system.factor(positive_number("lambda_", lambda_)))
        elif spar is not None:
            spline = PooledSpline(pooled, system.factor(system.lambda_of(checked_spar(spar))))
        elif is_unscored:
            raise ArgumentError("cv=nan needs 'spar' or 'lambda_'")
        elif df is not None:
            spar, factor, steps = spar_for_df(system, df, control)
            if abs(factor.checked(name).df - max(df, 2)) > 0.01:
                warn(f"df = {df:g} cannot be reached with these knots and bounds; the fit has {factor.df:.4g}")
            spline = PooledSpline(pooled, factor)
        else:
            spar, spline, tuning = _least_scoring(pooled, criterion, control)
            steps = len(tuning.values)
        spline.factor.checked(name)
    fit = SplineFit(call, frame, y, row_weights, spline, criterion, float(spar), steps)
    fit.tuning = tuning
    return fit


def _least_scoring(
    pooled: PooledResponses, criterion: Criterion, control: SparControl
) -> tuple[float, PooledSpline, Tuning]:
    """Return the `spar` that cross-validation chooses, its spline, and the curve that was searched."""
    system = pooled.system
    latest: list[PooledSpline] = []

    def score(lambda_: float) -> float:
        latest[:] = [PooledSpline(pooled, system.factor(lambda_))]
        return criterion.score(latest[0], _LEAST_SPARE) if latest[0].factor.has_accurate_df else math.nan

    scores = score_spars(system, score, control)
    spars = {system.lambda_of(tried): tried for tried in scores}
    curve = {lambda_: scores[tried] for lambda_, tried in spars.items()}
    tuning = Tuning.from_scores("lambda_", curve, criterion="cv" if criterion.cv else "gcv", tie=0.0)
    if latest[0].factor.lambda_ != tuning.best:
        score(tuning.best)
    return spars[tuning.best], latest[0], tuning


def _knots(places: Floats, all_knots: Any, nknots: Any) -> Floats:
    if np.iterable(all_knots):
        knots = np.array(read_numbers(all_knots, "all_knots")).ravel()
        if not (len(knots) > 1 and (np.diff(knots) > 0).all() and knots[0] <= 0 and 1 <= knots[-1] < math.inf):
            raise ArgumentError("numeric 'all_knots' must be strictly increasing, and cover [0, 1]")
        return knots
    if flag("all_knots", all_knots):
        if nknots is not default_knot_count:
            warn("'all_knots' is True, so 'nknots' is disregarded")
        return places
    count = nknots(len(places)) if callable(nknots) else nknots
    return spaced_knots(places, whole_number("nknots", count, 2, len(places)))


def _read_control(given: Any) -> SparControl:
    if not isinstance(given, Mapping) or not set(given) <= {"low", "high", "tol", "maxit"}:
        raise ArgumentError(f"'control_spar' must be a dict of 'low', 'high', 'tol' or 'maxit', not {given!r}")
    control = SparControl(
        checked_spar(given.get("low", SparControl.low), "low"),
        checked_spar(given["high"], "high") if "high" in given else None,
        positive_number("tol", given.get("tol", SparControl.tol)),
        whole_number("maxit", given.get("maxit", SparControl.maxit), 1),
    )
    if control.low >= (1.5 if control.high is None else control.high):
        raise ArgumentError("in 'control_spar', 'low' must be below 'high'")
    return control


def _finite(argument: str, value: Any) -> float:
    if not (isinstance(value, numbers.Real) and math.isfinite(value)):
        raise ArgumentError(f"'{argument}' must be a number, not {value!r}")
    return float(value)
