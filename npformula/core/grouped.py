"""A design matrix in which a factor of many levels is held as its codes, not as a column for each level."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from npformula.core.arrays import Booleans, Floats, Integers, cross_products, row_blocks, take_rows


@dataclass(frozen=True)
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


@dataclass(frozen=True)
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

    def take(self, rows: Integers | Booleans) -> GroupedMatrix:
        """Keep some rows."""
        groups = (
            replace(group, codes=group.codes[rows], values=None if group.values is None else group.values[rows])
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

    def totals(self, shift: Floats, weights: Floats | None, y: Floats) -> Floats:
        """Return ``(x - shift)' W y`` for the columns of `y`. The shift of a group's columns must be zero."""
        totals, weighted = np.empty((len(shift), y.shape[1])), y if weights is None else y * weights[:, None]
        blocks = row_blocks(*self.dense.shape)
        totals[self.positions] = sum((self.dense[rows] - shift[self.positions]).T @ weighted[rows] for rows in blocks)
        for group in self.groups:
            totals[group.positions] = np.array([group.totals(column) for column in weighted.T]).T
        return totals

    def cross_products(self, shift: Floats, weights: Floats | None, y: Floats) -> Floats:
        """Return Z'WZ for ``Z = [x, y] - shift``. The shift of a group's columns must be zero."""
        outside = np.concatenate([self.positions, self.shape[1] + np.arange(y.shape[1])])
        products, roots = np.empty((len(shift), len(shift))), None if weights is None else np.sqrt(weights)
        products[np.ix_(outside, outside)] = cross_products(self.dense, shift[outside], roots, y)
        for position, column in zip(outside, [*self.dense.T, *y.T], strict=True):
            weighted = column - shift[position]
            if weights is not None:
                weighted *= weights
            for group in self.groups:
                products[position, group.positions] = products[group.positions, position] = group.totals(weighted)
        for count, group in enumerate(self.groups):
            for other in self.groups[count:]:
                block = group.products(other, weights)
                products[np.ix_(group.positions, other.positions)] = block
                products[np.ix_(other.positions, group.positions)] = block.T
        return products

    def quadratic_forms(self, shift: Floats, form: Floats) -> Floats:
        """Return ``z @ form @ z`` for each row z of ``x - shift``. The shift of a group's columns must be zero."""
        forms, inner = np.empty(len(self)), form[np.ix_(self.positions, self.positions)]
        by_cell = [2 * (group.coding @ form[np.ix_(group.positions, self.positions)]) for group in self.groups]
        for rows in row_blocks(*self.dense.shape):
            dense = self.dense[rows] - shift[self.positions]
            partners = dense @ inner
            for group, table in zip(self.groups, by_cell, strict=True):
                partners += table[group.codes[rows]] * (1.0 if group.values is None else group.values[rows, None])
            forms[rows] = np.einsum("ij,ij->i", dense, partners)
        for group in self.groups:
            for other in self.groups:
                table = group.coding @ form[np.ix_(group.positions, other.positions)] @ other.coding.T
                values = group.scaled(other.values)
                forms += table[group.codes, other.codes] * (1.0 if values is None else values)
        return forms


DesignMatrix: TypeAlias = Floats | GroupedMatrix


def column_totals(x: DesignMatrix) -> Floats:
    """Return the sum of each column."""
    if isinstance(x, GroupedMatrix):
        return x.totals(np.zeros(x.shape[1]), None, np.ones((len(x), 1))).ravel()
    return x.sum(axis=0)
