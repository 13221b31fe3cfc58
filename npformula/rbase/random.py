"""Draws from R's random stream."""

from __future__ import annotations

import numbers
import os
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, choose, whole_number
from npformula.core.arrays import Floats
from npformula.core.stream import Stream
from npformula.rbase.columns import read_numbers
from npformula.rbase.containers import Array, Factor

stream = Stream()
_seeded = False


def set_seed(seed: int | None, *, sample_kind: str | None = None) -> None:
    """Restart the random stream where R's ``set.seed`` does. NumPy's own generators are not affected.

    Parameters
    ----------
    seed : a whole number, or None to start afresh from entropy.
    sample_kind : ``"Rounding"`` samples as R did before 3.6, ``"Rejection"`` as it does now. As in R, the choice holds
        until it is changed.

    Examples
    --------
    >>> set_seed(1)
    >>> runif(3)
    [1] 0.2655087 0.3721239 0.5728534
    """
    global _seeded
    kind = choose("sample_kind", sample_kind, ["Rejection", "Rounding", "default", None])
    number = None if seed is None else whole_number("seed", seed, -(2**31 - 1), 2**31 - 1)
    stream.seed(number, rounding=stream.rounding if kind is None else kind == "Rounding")
    _seeded = seed is not None


def sample(x: Any, size: int | None = None, replace: bool = False, prob: Any = None) -> Array | Factor:
    """Draw from `x`, picking the same elements as R's ``sample`` after the same seed.

    Parameters
    ----------
    x : the population. A whole number n stands for ``range(n)``, so the draws are 0-based positions.
    size : how many to draw; by default all, which shuffles.
    prob : a weight for each element.

    Examples
    --------
    >>> set_seed(1)
    >>> sample(range(1, 11))
     [1]  9  4  7  1  2  5  3 10  6  8
    """
    counted = isinstance(x, numbers.Real)
    if not counted and (isinstance(x, (str, set, dict)) or np.ndim(x) != 1):
        raise ArgumentError("'x' must be a number or a vector; for a frame's rows use frame.iloc[sample(len(frame))]")
    population = whole_number("x", x, 0, 2**47) if counted else len(x)
    count = population if size is None else whole_number("size", size)
    weights = None if prob is None else _weights(prob, population)
    available = population if weights is None else int(np.count_nonzero(weights))
    if count > available and not (replace and available):
        what = "elements" if weights is None else "elements with positive 'prob'"
        raise ArgumentError(f"cannot take a sample of size {count} from {available} {what} when replace={replace}")
    if weights is not None:
        positions = stream.weighted_sample(weights, count, replace=replace)
    else:
        positions = stream.integers(population, count) if replace else stream.sample(population, count)
    if isinstance(x, pd.Series):
        # Without its labels, so that assigning a shuffled column back does not undo the shuffle.
        x = x.array if isinstance(x.dtype, pd.CategoricalDtype) else x.to_numpy()
    if isinstance(x, pd.Categorical):
        return Factor(x[positions])
    return Array(positions if counted else np.asarray(x)[positions])


def runif(n: int, min: Any = 0.0, max: Any = 1.0) -> Array:
    """Draw `n` uniform numbers between `min` and `max`, as R's ``runif`` does.

    Examples
    --------
    >>> set_seed(1)
    >>> runif(2, 10, 20)
    [1] 12.65509 13.72124
    """
    low, high = parameter("min", min, n), parameter("max", max, n)
    if (high < low).any():
        raise ArgumentError("'max' must not be below 'min'")
    return shifted_draws(stream.uniforms, n, low, high - low)


def rnorm(n: int, mean: Any = 0.0, sd: Any = 1.0) -> Array:
    """Draw `n` normal numbers, as R's ``rnorm`` does. `mean` and `sd` may be vectors.

    Examples
    --------
    >>> set_seed(1)
    >>> rnorm(3)
    [1] -0.6264538  0.1836433 -0.8356286
    """
    spread = parameter("sd", sd, n)
    if (spread < 0).any():
        raise ArgumentError("'sd' must not be negative")
    return shifted_draws(stream.normals, n, parameter("mean", mean, n), spread)


def parameter(name: str, value: Any, n: int) -> Floats:
    """Return a distribution's parameter as one number or, recycled as in R, one for each of `n` draws."""
    count, values = whole_number("n", n), read_numbers(value, name).ravel()
    if not values.size:
        raise ArgumentError(f"'{name}' is empty")
    return values if len(values) in (1, count) else np.resize(values, count or 1)


def shifted_draws(draw: Any, n: int, centre: Floats, spread: Floats) -> Array:
    """Return centre + spread * draws. As in R, an element with nothing to vary uses none of the stream."""
    varies = (spread > 0) & np.isfinite(centre + spread)
    if varies.all():
        draws = draw(int(n))
        draws *= spread
        draws += centre
        return Array(draws)
    standard = np.zeros(int(n))
    varies = np.broadcast_to(varies, int(n))
    standard[varies] = draw(int(varies.sum()))
    return Array(centre + spread * standard)


def _weights(prob: Any, population: int) -> Floats:
    weights = read_numbers(prob, "prob")
    if weights.shape != (population,):
        raise ArgumentError(f"'prob' has {weights.size} values for {population} elements")
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise ArgumentError("'prob' must be finite, not negative, and not all zero")
    return weights


def _part_from_parent() -> None:
    """Give a forked process draws of its own, unless the user chose the stream."""
    if not _seeded:
        stream.__init__(rounding=stream.rounding)  # type: ignore[misc]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_part_from_parent)
