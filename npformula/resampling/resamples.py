"""The rows of each bootstrap sample, drawn in the order in which R's ``boot`` draws them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError
from npformula.core.arrays import Floats, Integers, rows_by_code
from npformula.rbase.columns import read_value
from npformula.rbase.labels import match_labels
from npformula.rbase.random import stream
from npformula.rbase.values import as_categories

_MOST_CELLS = 1_000_000_000
_BLOCK_CELLS = 1_000_000


@dataclass(frozen=True, repr=False, eq=False)
class Strata:
    """Each row's stratum, numbered from 0. Rows are resampled within their own."""

    codes: Integers

    @classmethod
    def read(cls, strata: Any, rows: int, index: pd.Index | None) -> Strata:
        if strata is None:
            return cls(np.zeros(rows, dtype=np.intp))
        factor = as_categories(read_value(strata if index is None else match_labels(strata, index, "strata"), "strata"))
        if len(factor) != rows or (factor.codes < 0).any():
            raise DataError(f"'strata' needs a value, and not a missing one, for each of the {rows} rows")
        return cls(np.unique(factor.codes, return_inverse=True)[1])

    @property
    def sizes(self) -> Integers:
        """The size of each row's stratum."""
        return np.bincount(self.codes)[self.codes]

    def centred(self, values: Floats) -> Floats:
        """Take each stratum's mean from its rows."""
        return values - (np.bincount(self.codes, values) / np.bincount(self.codes))[self.codes]

    def draw(self, count: int, sim: str = "ordinary") -> Integers:
        """Return the (count, rows) positions of all the samples, in the narrowest type that holds them."""
        rows = len(self.codes)
        if count * rows > _MOST_CELLS:
            raise ArgumentError(
                f"{count:,} samples of {rows:,} rows are more than the {_MOST_CELLS:,} positions that can be held at "
                "once; simple=True draws one sample at a time"
            )
        samples = np.empty((rows, count), dtype=np.min_scalar_type(rows))
        for members in rows_by_code(self.codes):
            size = len(members)
            if size == 1:
                samples[members] = members[0]
            elif sim == "balanced":
                samples[members] = members[stream.sample(size * count, size * count) % size].reshape(count, size).T
            elif sim == "permutation":
                samples[members] = members[np.array([stream.sample(size, size) for _ in range(count)]).T]
            else:
                for part in np.array_split(members, 1 + size * count // _BLOCK_CELLS):
                    picks = stream.integers(size, len(part) * count)
                    samples[part] = (picks if size == rows else members[picks]).reshape(len(part), count)
        return samples.T

    def one_at_a_time(self, count: int) -> Iterator[Integers]:
        return (self.draw(1)[0] for _ in range(count))


def row_counts(samples: Integers) -> Floats:
    """Return how often each row occurs in each sample."""
    count, rows = samples.shape
    cells = samples + np.arange(0, count * rows, rows)[:, None]
    return np.bincount(cells.ravel(order="K"), minlength=cells.size).reshape(count, rows).astype(float)
