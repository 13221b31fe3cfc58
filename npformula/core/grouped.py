"""A design matrix in which a factor of many levels is held as its codes, not as a column for each level.

The functions at the end take such a matrix or a plain array alike.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import scipy

from npformula.core.arrays import (
    Booleans,
    Floats,
    Integers,
    cross_products,
    map_chunks,
    one_blas_thread,
    row_blocks,
    take_rows,
)

_MOST_CANCELLATION = 1e8  # a sum that is smaller than its terms by more than this has too few digits left


@dataclass(frozen=True, repr=False, eq=False)
class Group:
    """The columns ``coding[codes] * values[:, None]``, which stand at `positions` in the matrix."""

    codes: Integers  # each row's cell
    values: Floats | None
    coding: Any  # a sparse (cells, columns) array, by rows
    positions: Integers

    def scaled(self, weights: Floats | None) -> Floats | None:
        """Return the product of `weights` and `values`, None standing for ones."""
        if weights is None or self.values is None:
            return self.values if weights is None else weights
        return weights * self.values

    def totals(self, weights: Floats | None) -> Floats:
        """Return ``weights @ columns``."""
        return self.coding.T @ np.bincount(self.codes, self.scaled(weights), self.coding.shape[0])

    def products(self, other: Group, weights: Floats | None) -> Floats:
        """Return the weighted cross-products of these columns with another group's."""
        cells, other_cells, weights = self.coding.shape[0], other.coding.shape[0], other.scaled(self.scaled(weights))
        if other.codes is self.codes:
            sums = np.bincount(self.codes, weights, cells).astype(float)
            return (self.coding.T @ other.coding.multiply(sums[:, None])).toarray()
        table = np.bincount(self.codes * other_cells + other.codes, weights, cells * other_cells)
        return self.coding.T @ table.reshape(cells, other_cells) @ other.coding


@dataclass(frozen=True, repr=False, eq=False)
class GroupedMatrix:
    """Stands in for an array in ``len(x)``, ``x @ b`` and ``x[slice]``, the last of which is dense."""

    dense: Floats  # the columns outside the groups, column-major; an intercept is the first
    positions: Integers  # where those stand
    groups: tuple[Group, ...]

    def __len__(self) -> int:
        return len(self.dense)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.positions) + sum(len(group.positions) for group in self.groups)

    @property
    def size(self) -> int:
        return len(self) * self.shape[1]

    @cached_property
    def expanded(self) -> Floats:
        """The whole matrix, column-major."""
        return self[:]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "expanded"}

    def __getitem__(self, rows: slice) -> Floats:
        dense = self.dense[rows]
        block = np.zeros((len(dense), self.shape[1]), order="F")
        block[:, self.positions] = dense
        for group in self.groups:
            codes = group.codes[rows]
            for part in row_blocks(len(codes), group.coding.nnz // group.coding.shape[0]):
                entries = group.coding[codes[part]].tocoo()
                values = 1.0 if group.values is None else group.values[rows][part][entries.row]
                block[part][entries.row, group.positions[entries.col]] = entries.data * values
            if group.values is not None:
                block[np.isnan(group.values[rows])] = np.nan
        return block

    def __matmul__(self, coefficients: Floats) -> Floats:
        product = self.dense @ coefficients[self.positions]
        for group in self.groups:
            share = (group.coding @ coefficients[group.positions]).take(group.codes, axis=0)
            product += share if group.values is None else (share.T * group.values).T
        return product

    def take(self, rows: Integers | Booleans | slice) -> GroupedMatrix:
        """Keep some rows. Groups that shared their codes still do."""
        codes = {id(group.codes): group.codes[rows] for group in self.groups}
        groups = (
            replace(group, codes=codes[id(group.codes)], values=None if group.values is None else group.values[rows])
            for group in self.groups
        )
        return GroupedMatrix(take_rows(self.dense, rows), self.positions, tuple(groups))

    def columns(self, positions: Integers) -> DesignMatrix:
        """Keep some columns; the result is a plain array if no group is left."""
        places = np.full(self.shape[1], -1)
        places[positions] = np.arange(len(positions))
        groups = tuple(
            replace(group, coding=group.coding[:, kept], positions=places[group.positions[kept]])
            for group in self.groups
            if len(kept := np.flatnonzero(places[group.positions] >= 0))
        )
        wanted = np.flatnonzero(np.isin(positions, self.positions))
        dense = self.dense.T[np.searchsorted(self.positions, positions[wanted])].T
        return GroupedMatrix(dense, wanted, groups) if groups else dense

    def by_cells(self, shift: Floats) -> tuple[GroupedMatrix, Any]:
        """Return z, and the sparse `back` with ``z @ back`` equal to ``x - shift``.

        z has a column for every cell, and its groups' values are centred. Some of its columns are redundant, but the
        rest are well conditioned even where a baseline has hardly any weight, or a variable lies far from zero.
        """
        dense = len(self.positions)
        groups: list[Group] = []
        entries = [(np.arange(dense), self.positions, np.ones(dense))]

        def add(group: Group, values: Floats | None, multiple: float) -> None:
            cells, coding = group.coding.shape[0], group.coding.tocoo()
            same = (own for own in groups if values is None and own.values is None and own.codes is group.codes)
            if (own := next(same, None)) is None:
                first = groups[-1].positions[-1] + 1 if groups else dense
                own = Group(group.codes, values, scipy.sparse.eye_array(cells, format="csr"), first + np.arange(cells))
                groups.append(own)
            entries.append((own.positions[coding.row], group.positions[coding.col], multiple * coding.data))

        for group in self.groups:
            if group.values is None:
                add(group, None, 1.0)
                continue
            centre = float(np.nan_to_num(group.values[:: 1 + len(self) // 500]).mean())
            add(group, None, centre)
            add(group, group.values - centre, 1.0)
        z = GroupedMatrix(self.dense - shift[self.positions], np.arange(dense), tuple(groups))
        rows, columns, multiples = map(np.concatenate, zip(*entries, strict=True))
        return z, scipy.sparse.csr_array((multiples, (rows, columns)), (z.shape[1], self.shape[1]))

    def quadratic_forms(self, form: Floats) -> Floats:
        """Return ``x @ form @ x`` for each row x."""
        forms, inner = np.empty(len(self)), form[np.ix_(self.positions, self.positions)]
        by_cell = [2 * (group.coding @ form[np.ix_(group.positions, self.positions)]) for group in self.groups]
        for rows in row_blocks(*self.dense.shape):
            partners = self.dense[rows] @ inner
            for group, table in zip(self.groups, by_cell, strict=True):
                partners += table[group.codes[rows]] * (1.0 if group.values is None else group.values[rows, None])
            forms[rows] = np.einsum("ij,ij->i", self.dense[rows], partners)
        for count, group in enumerate(self.groups):
            for other in self.groups[count:]:
                table = group.coding @ form[np.ix_(group.positions, other.positions)] @ other.coding.T
                shares, values = table[group.codes, other.codes], group.scaled(other.values)
                forms += (1 if other is group else 2) * (shares if values is None else shares * values)
        return forms


DesignMatrix: TypeAlias = Floats | GroupedMatrix


def stored_width(x: DesignMatrix) -> int:
    """Return about how many numbers are held for each row."""
    return len(x.positions) + len(x.groups) if isinstance(x, GroupedMatrix) else x.shape[1]


def keep_rows(x: DesignMatrix, rows: Integers | Booleans | slice) -> DesignMatrix:
    """Return some rows, in the same form."""
    return x.take(rows) if isinstance(x, GroupedMatrix) else take_rows(x, rows)


def keep_columns(x: DesignMatrix, positions: Integers) -> DesignMatrix:
    """Return some columns, as an array if no group is left."""
    return x.columns(positions) if isinstance(x, GroupedMatrix) else x.T[positions].T


def append_columns(x: DesignMatrix, extra: Floats) -> DesignMatrix:
    """Return a column-major copy of `x` with the columns of `extra` after its own."""
    if not isinstance(x, GroupedMatrix):
        return np.asfortranarray(np.vstack([x.T, extra.T]).T)
    positions = np.append(x.positions, x.shape[1] + np.arange(extra.shape[1]))
    return GroupedMatrix(np.asarray(append_columns(x.dense, extra)), positions, x.groups)


def shifted(x: DesignMatrix, shift: Floats) -> DesignMatrix:
    """Return ``x - shift``, but for the columns of any group, which stay as they are."""
    return replace(x, dense=x.dense - shift[x.positions]) if isinstance(x, GroupedMatrix) else x - shift


def absolute(x: DesignMatrix) -> DesignMatrix:
    """Return the size of each entry."""
    if not isinstance(x, GroupedMatrix):
        return np.abs(x)
    groups = (
        replace(group, coding=abs(group.coding), values=None if group.values is None else np.abs(group.values))
        for group in x.groups
    )
    return GroupedMatrix(np.abs(x.dense), x.positions, tuple(groups))


def column_totals(x: DesignMatrix) -> Floats:
    """Return the sum of each column."""
    return column_products(x, np.ones(len(x))) if isinstance(x, GroupedMatrix) else x.sum(axis=0)


def column_products(x: DesignMatrix, y: Floats) -> Floats:
    """Return X'y, for `y` (n,) or (n, k)."""
    if not isinstance(x, GroupedMatrix):
        # `dot` lets other threads run, but would copy a block of a larger array.
        return np.asarray(np.dot(y.T, x) if x.flags.forc else y.T @ x).T
    products = np.empty((x.shape[1], *y.shape[1:]))
    products[x.positions] = x.dense.T @ y
    for group in x.groups:
        products[group.positions] = group.totals(y) if y.ndim == 1 else np.transpose(list(map(group.totals, y.T)))
    return products


def weighted_products(x: DesignMatrix, weights: Floats | None) -> Floats:
    """Return X'WX, for weights of either sign."""
    if not isinstance(x, GroupedMatrix):
        if not x.size:
            return np.zeros((x.shape[1], x.shape[1]))
        if weights is not None and weights.min() < 0:
            return weighted_products(x, np.maximum(weights, 0)) - weighted_products(x, np.maximum(-weights, 0))
        return cross_products(x, np.zeros(x.shape[1]), None if weights is None else np.sqrt(weights), x[:, :0])
    products = np.empty((x.shape[1], x.shape[1]))
    products[np.ix_(x.positions, x.positions)] = weighted_products(x.dense, weights)
    for position, column in zip(x.positions, x.dense.T, strict=True):
        weighted = column if weights is None else column * weights
        for group in x.groups:
            products[position, group.positions] = products[group.positions, position] = group.totals(weighted)
    for count, group in enumerate(x.groups):
        for other in x.groups[count:]:
            block = group.products(other, weights)
            products[np.ix_(group.positions, other.positions)] = block
            products[np.ix_(other.positions, group.positions)] = block.T
    return products


def squared_row_lengths(x: DesignMatrix, root: Floats) -> Floats:
    """Return the squared length of each row of ``x @ root``, without forming that."""
    lengths = np.empty(len(x))

    def fill(chunk: slice) -> None:
        for rows in row_blocks(chunk.stop, x.shape[1], chunk.start):
            image = root.T @ x[rows].T
            lengths[rows] = np.einsum("ij,ij->j", image, image)

    with one_blas_thread(x.size):
        if not isinstance(x, GroupedMatrix):
            map_chunks(fill, *x.shape)
            return lengths
        form = root @ root.T
        lengths = x.quadratic_forms(form)
        doubtful = np.flatnonzero(np.square(absolute(x) @ np.sqrt(form.diagonal())) > _MOST_CANCELLATION * lengths)
        for rows in row_blocks(len(doubtful), x.shape[1]):
            lengths[doubtful[rows]] = np.square(x.take(doubtful[rows]) @ root).sum(axis=1)
    return lengths
