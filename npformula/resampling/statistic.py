"""A bootstrapped statistic: its value on samples, and the influence of each row on it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, FitError, warn
from npformula.core.arrays import Floats, Integers
from npformula.core.least_squares import least_squares
from npformula.rbase.columns import read_numbers
from npformula.rbase.show import labels_of
from npformula.resampling.jobs import run_tasks
from npformula.resampling.resamples import Strata, row_counts

Outcome = Floats | str  # a replicate, or why there is none

_NUDGE = 0.001


@dataclass(frozen=True, repr=False, eq=False)
class Statistic:
    """A function that takes a sample as positions ("i"), frequencies ("f"), weights ("w") or, for None, data."""

    function: Callable[[Any], Any]
    stype: str | None
    strata: Strata
    deletion_changes: Callable[[], Floats] | None = None  # what leaving out each row does, by a closed form

    def argument(self, sample: Any) -> Any:
        if self.stype is None:
            return sample
        if self.stype == "i":
            return sample.astype(np.intp)
        counts = np.bincount(sample, minlength=len(self.strata.codes))
        if self.stype == "f":
            return counts
        return counts / np.maximum(np.bincount(self.strata.codes, counts), 1)[self.strata.codes]

    def outcomes(self, samples: Iterable[Any]) -> Iterator[Outcome]:
        return (self.outcome(self.argument(sample)) for sample in samples)

    def outcome(self, argument: Any) -> Outcome:
        try:
            return read_statistics(self.function(argument))
        except Exception as error:
            return f"{type(error).__name__}: {error}"

    def influence(self, original: Floats) -> Floats:
        """Return the (rows, statistics) jackknife influence; for a function of weights, the infinitesimal one."""
        rows, codes = np.arange(len(self.strata.codes)), self.strata.codes
        even, step = 1 / self.strata.sizes, _NUDGE / len(rows)

        def altered(row: Any) -> Any:
            if self.stype != "w":
                return self.argument(np.delete(rows, row))
            return np.where(codes == codes[row], (1 - step) * even + step * (rows == row), even)

        if self.deletion_changes is None:
            found = run_tasks(lambda some: map(self.outcome, map(altered, some)), lambda: rows, len(rows), "row", 1)
            changes = stacked(found, len(original)) - original
        else:
            changes = self.deletion_changes()
        return changes / step if self.stype == "w" else changes * (1 - self.strata.sizes)[:, None]


def read_statistics(value: Any) -> Floats:
    """Return what a statistic gave as one vector; a matrix goes column by column, as in R."""
    if isinstance(value, (float, np.floating)):
        return np.array([value], dtype=float)
    if value is None:
        raise ArgumentError("the statistic must return a number or a vector, but it returned None")
    return read_numbers(list(value.values()) if isinstance(value, dict) else value, "statistic").flatten(order="F")


def statistic_names(value: Any) -> list[str] | None:
    """Return the labels of what a statistic gave, if it has any."""
    if isinstance(value, pd.DataFrame):
        return [f"{row}:{column}" for column in labels_of(value.columns) for row in labels_of(value.index)]
    if isinstance(value, pd.Series) and not isinstance(value.index, pd.RangeIndex):
        return labels_of(value.index)
    return list(map(str, value)) if isinstance(value, dict) else None


def stacked(outcomes: list[Outcome], width: int) -> Floats:
    """Return a row for each outcome, NaN for a failure."""
    failure = np.full(width, np.nan)
    return np.array([failure if isinstance(each, str) or len(each) != width else each for each in outcomes])


def checked_replicates(outcomes: list[Outcome], original: Floats) -> tuple[Floats, int]:
    """Return the replicates, and how many failed, having said so."""
    replicates = stacked(outcomes, len(original))
    failed = np.flatnonzero(~np.isfinite(replicates[:, np.isfinite(original)]).all(axis=1))
    if len(failed):
        first = outcomes[failed[0]]
        if isinstance(first, str):
            reason = first
        elif len(first) != len(original):
            reason = f"it gave {len(first)} values instead of {len(original)}"
        else:
            reason = "it gave a missing or infinite value"
        if all(isinstance(each, str) for each in outcomes):
            raise FitError(f"all {len(outcomes)} bootstrap replicates failed; the first: {reason}")
        warn(f"{len(failed)} of {len(outcomes)} bootstrap replicates failed and are left out; the first: {reason}")
    return replicates, len(failed)


def regression_influence(samples: Integers, replicates: Floats, strata: Strata) -> Floats | None:
    """Estimate the (rows, statistics) influence by regressing replicates on row frequencies; None if they are too few.

    Davison and Hinkley (1997), Bootstrap Methods and Their Application, section 2.7.4.
    """
    free = np.setdiff1d(np.arange(len(strata.codes)), np.unique(strata.codes, return_index=True)[1])
    if len(samples) <= len(free):
        return None
    design = np.ones((len(samples), len(free) + 1), order="F")
    design[:, 1:] = row_counts(samples)[:, free] / strata.sizes[free]
    influence = np.zeros((len(strata.codes), replicates.shape[1]))
    influence[free] = least_squares(design, replicates).coefficients[1:]
    return None if np.isnan(influence).any() else np.column_stack([strata.centred(each) for each in influence.T])
