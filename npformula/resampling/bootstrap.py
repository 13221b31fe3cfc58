"""boot's ``boot``."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, choose, flag, whole_number
from npformula.fits.call import call_text
from npformula.formulas.dataset import Dataset, has_length, snapshot
from npformula.rbase.containers import Array
from npformula.resampling.jobs import run_tasks
from npformula.resampling.replicates import Bootstrap
from npformula.resampling.resamples import Strata
from npformula.resampling.statistic import Statistic, checked_replicates, read_statistics, statistic_names

_LACKING = ("L", "m", "weights", "parallel", "ncpus", "cl")


def boot(
    data: Any,
    statistic: Callable[..., Any],
    R: int,
    *,
    sim: str = "ordinary",
    stype: str = "i",
    strata: Any = None,
    ran_gen: Callable[[Any, Any], Any] | None = None,
    mle: Any = None,
    simple: bool = False,
    n_jobs: int | None = None,
    **arguments: Any,
) -> Bootstrap:
    """Compute a statistic on `R` resamples, which after the same seed are those of boot's ``boot``.

    A replicate that fails is NA, and is counted in `failed` and in a warning.

    Parameters
    ----------
    data : a frame, a matrix or a vector.
    statistic : a function of the data and the sample's 0-based positions, which returns a number or a vector.
    sim : ``"ordinary"``, ``"balanced"``, ``"permutation"``, or ``"parametric"``, for which the statistic is given just
        the data that ``ran_gen(data, mle)`` makes.
    stype : whether the statistic takes positions (``"i"``), each row's frequency (``"f"``), or its weight (``"w"``).
    strata : a vector, or a column's name, within whose values the rows are resampled.
    simple : whether to draw the samples one at a time, which saves memory and gives other samples.
    n_jobs : how many of joblib's workers to use; -1 for all.
    arguments : passed on to the statistic.

    Examples
    --------
    >>> set_seed(1)
    >>> boot(data("cars"), lambda cars, rows: cars["dist"].iloc[rows].median(), R=200).summary()
        R original bootBias bootSE bootMed
    1 200       36     1.47  5.146      36
    """
    R, stype = whole_number("R", R, 1), choose("stype", stype, ["i", "f", "w"])
    sim = choose("sim", sim, ["ordinary", "balanced", "permutation", "parametric"])
    _check_options(statistic, sim, stype, ran_gen, flag("simple", simple), arguments)
    options = {"sim": None if sim == "ordinary" else sim, "stype": None if stype == "i" else stype, "strata": strata}
    call = call_text("boot", data=data, statistic=statistic, R=R, **options, ran_gen=ran_gen, mle=mle, **arguments)
    data = _own_copy(data)
    if isinstance(strata, str):
        strata = Dataset.read(data).value(strata) if strata in Dataset.read(data) else strata
    layers = Strata.read(strata, len(data), data.index if isinstance(data, (pd.Series, pd.DataFrame)) else None)
    samples = None if simple or sim == "parametric" else layers.draw(R, sim)
    if sim == "parametric":
        measure, whole = Statistic(functools.partial(statistic, **arguments), None, layers), data
    else:
        measure, whole = Statistic(functools.partial(statistic, data, **arguments), stype, layers), np.arange(len(data))

    def tasks() -> Iterable[Any]:
        if ran_gen is not None:
            return (ran_gen(snapshot(data), mle) for _ in range(R))
        return layers.one_at_a_time(R) if samples is None else samples

    value = measure.function(measure.argument(whole))
    original = read_statistics(value)
    t, failed = checked_replicates(run_tasks(measure.outcomes, tasks, R, "replicate", n_jobs), original)
    stratified, kept = strata is not None and sim != "parametric", samples if len(data) // 2 < R else None
    return Bootstrap(original, Array(t), failed, statistic_names(value), sim, stratified, call, measure, kept)


def _check_options(statistic: Any, sim: str, stype: str, ran_gen: Any, simple: bool, arguments: dict[str, Any]) -> None:
    if not callable(statistic):
        raise ArgumentError("'statistic' must be a function of the data and the positions of a sample's rows")
    if (sim == "parametric") != callable(ran_gen):
        raise ArgumentError("sim='parametric' and a function 'ran_gen' of the data and 'mle' go together")
    if simple and (sim, stype) != ("ordinary", "i"):
        raise ArgumentError("simple=True is only for sim='ordinary' and stype='i'")
    for name in _LACKING:
        if name in arguments:
            raise ArgumentError(f"boot has no option '{name}'" + "; use n_jobs=" * (name in _LACKING[3:]))


def _own_copy(data: Any) -> Any:
    """Return a copy that the statistic can index by an array of positions, and cannot change the caller's through."""
    if isinstance(data, dict):
        data = Dataset.read(data).to_pandas()
    if not has_length(data):
        raise ArgumentError(f"'data' must be a frame, a matrix or a vector, not a {type(data).__name__}; see also Boot")
    if not len(data):
        raise DataError("there are no rows in 'data' to resample")
    return np.array(data) if isinstance(data, (list, tuple, range)) else snapshot(data)
