"""How a factor's levels become columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, choose, whole_number
from npformula.core.arrays import Floats, Integers
from npformula.printing.settings import NAMED_CONTRASTS
from npformula.rbase.columns import read_value
from npformula.rbase.values import Categories, Matrix, bare_label

MAX_DENSE_LEVELS = 10_000
_MAX_POLYNOMIAL_LEVELS = 95


@dataclass(frozen=True)
class Contrast:
    """Columns for a factor. Those that each indicate one level are held as that level's code, not as a matrix."""

    levels: int
    names: tuple[str, ...]
    indicated: Integers | None = None
    weights: Floats | None = None

    @classmethod
    def indicators(cls, levels: Sequence[str], omit: int | None = None) -> Contrast:
        codes = [code for code in range(len(levels)) if code != omit]
        return cls(len(levels), tuple(bare_label(levels[code]) for code in codes), np.array(codes, dtype=np.intp))

    @property
    def matrix(self) -> Floats:
        """A row for each level."""
        return self.encode(np.arange(self.levels), np.empty((len(self.names), self.levels))).T

    def encode(self, codes: Integers, out: Floats) -> Floats:
        """Write a row of `out` for each column of the design."""
        if self.indicated is not None:
            return np.equal(self.indicated[:, None], codes, out=out, casting="unsafe")
        assert self.weights is not None
        return np.take(self.weights.T, codes, axis=1, out=out, mode="wrap")


@dataclass(frozen=True)
class ContrastChoice:
    """What the user asked for: a name, a matrix, or None for the default."""

    kind: str | Matrix | None = None
    base: int | None = None  # the baseline of treatment contrasts, from 1
    how_many: int | None = None
    completed: bool = False  # a matrix with too few columns gets orthogonal ones added, as in C()

    @classmethod
    def read(cls, given: Any, factor: Categories, label: str) -> ContrastChoice:
        """Read an entry of ``contrasts=``. A frame whose index holds the levels is matched to them."""
        if isinstance(given, str):
            return cls(given)
        if callable(given):
            given = given(list(factor.levels))
        if isinstance(given, (pd.DataFrame, pd.Series)) and set(given.index) == set(factor.levels):
            given = given.loc[list(factor.levels)]
        value = read_value(given, f"contrasts for {label}")
        if isinstance(value, np.ndarray):
            value = Matrix(value[:, None])
        if not isinstance(value, Matrix):
            raise ArgumentError(f"the contrasts for '{label}' must be a name, such as 'contr.sum', or a matrix")
        numbered = isinstance(given, pd.DataFrame) and isinstance(given.columns, pd.RangeIndex)
        return cls(Matrix(value.values) if numbered else value)

    def or_default(self, default: str) -> ContrastChoice:
        """Return this choice, or the coding named `default` if it leaves that open."""
        return replace(self, kind=default) if self.kind is None and self.base is None else self

    def for_levels(self, levels: Sequence[str], label: str) -> Contrast:
        count = len(levels)
        if count < 2:
            raise DataError(
                f"contrasts can be applied only to factors with 2 or more levels, but '{label}' has "
                f"{f'only {levels[0]!r}' if levels else 'none'} in the rows used; take it out of the formula"
            )
        if isinstance(self.kind, Matrix):
            contrast = self._given(self.kind, count, label)
        else:
            name = self.kind or "treatment"
            contrast = self._named(
                choose("contrasts", "contr." + name.removeprefix("contr."), NAMED_CONTRASTS), levels, label
            )
        if self.how_many is None:
            return contrast
        return Contrast(count, contrast.names[: self.how_many], weights=contrast.matrix[:, : self.how_many])

    def _named(self, name: str, levels: Sequence[str], label: str) -> Contrast:
        count = len(levels)
        if name == "contr.treatment":
            return Contrast.indicators(levels, omit=whole_number("base", self.base or 1, 1, count) - 1)
        if self.base is not None:
            raise ArgumentError(f"'base' applies to treatment contrasts, not to {name}")
        if name == "contr.SAS":
            return Contrast.indicators(levels, omit=count - 1)
        limit = _MAX_POLYNOMIAL_LEVELS if name == "contr.poly" else MAX_DENSE_LEVELS
        if count > limit:
            raise DataError(f"'{label}' has {count} levels, but {name} takes at most {limit}")
        if name == "contr.poly":
            names = (".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, count)))
            return Contrast(count, names[: count - 1], weights=polynomial_scores(np.arange(float(count))))
        level, column = np.ogrid[:count, : count - 1]
        if name == "contr.sum":
            weights = (level == column) * 1.0 - (level == count - 1)
        else:
            weights = (level == column + 1) * (column + 1.0) - (level <= column)
        return Contrast(count, _numbered(count - 1), weights=weights)

    def _given(self, matrix: Matrix, count: int, label: str) -> Contrast:
        weights, names = matrix.values, matrix.names
        if len(weights) != count or not np.isfinite(weights).all():
            raise ArgumentError(
                f"the contrast matrix for '{label}' needs a row of numbers for each of its {count} levels"
            )
        lacking = count - 1 - weights.shape[1]
        if self.completed and lacking > 0:
            directions = np.linalg.qr(np.column_stack([np.ones(count), weights]), mode="complete")[0]
            weights, names = np.hstack([weights, directions[:, -lacking:]]), names and names + ("",) * lacking
        return Contrast(count, names or _numbered(weights.shape[1]), weights=weights)


def _numbered(count: int) -> tuple[str, ...]:
    return tuple(str(column + 1) for column in range(count))


def polynomial_scores(points: Floats) -> Floats:
    """Return orthonormal polynomials of degree 1 and up, at distinct `points`."""
    count, position = len(points), points - points.mean()
    is_symmetric = np.array_equal(position, -position[::-1])
    scores = np.full((count, count), count**-0.5)
    for degree in range(1, count):
        column = position * scores[:, degree - 1]
        for _ in range(2):
            column -= scores[:, :degree] @ (column @ scores[:, :degree])
        if is_symmetric:  # each is then even or odd, which gives exact zeros in the middle
            column += (-1) ** degree * column[::-1]
        scores[:, degree] = column / np.linalg.norm(column)
    return scores[:, 1:]
