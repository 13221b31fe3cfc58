"""Three ways to sum the normal equations of local fits: two that are quick, and one that is always accurate."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from npformula.core.arrays import Floats, carved
from npformula.core.loess.polynomial import LocalModel, monomials, tricube, tricube_in_place
from npformula.core.loess.windows import Pyramid

_BLOCK_CELLS = 32_000
_KERNEL_CELLS = 100_000
_ROWS_AT_ONCE = 5000
_CENTRES_AT_ONCE = 128
_WINDOWS_AT_ONCE = 200


@dataclass(frozen=True, repr=False, eq=False)
class Moments:
    """For each centre, the cross-products of the polynomial's columns, taken about an origin, and of the response."""

    origins: Floats  # (d, centres)
    squares: Floats  # (centres, terms, terms)
    responses: Floats  # (centres, terms)
    rounding: Floats | float = 1.0  # how many times the usual rounding error they may carry


def about_centres(
    model: LocalModel, x: Floats, y: Floats, weights: Floats | None, centres: Floats, squared_radii: Floats
) -> Moments:
    """Sum about each centre in turn."""
    count, terms = centres.shape[1], len(model.terms)
    squares, responses = np.empty((count, terms, terms)), np.empty((count, terms))
    batch = max(1, _BLOCK_CELLS // len(y))
    for start in range(0, count, batch):
        part = slice(start, start + batch)
        offsets = x[:, None, :] - centres[:, part, None]
        kernel = tricube(model.squared_distances(offsets), squared_radii[part, None])
        near = np.flatnonzero(kernel.any(axis=0))
        columns = model.columns(offsets.take(near, axis=2)).transpose(1, 0, 2)
        weighted = columns * (kernel.take(near, axis=1) * (1.0 if weights is None else weights[near]))[:, None, :]
        squares[part], responses[part] = weighted @ columns.transpose(0, 2, 1), weighted @ y[near]
    return Moments(centres, squares, responses)


def about_middle(
    model: LocalModel,
    x: Floats,
    y: Floats,
    weights: Floats | None,
    centres: Floats,
    squared_radii: Floats,
    kernel_power: int = 1,
) -> Moments:
    """Sum about the middle of the data, so that one matrix product serves all the centres."""
    origin = x.sum(axis=1, keepdims=True) / len(y)
    products, pairs = model.products
    axes, count, terms = model.distance_axes, centres.shape[1], len(model.terms)
    places = (centres - origin)[:axes]
    lengths, divisors = model.squared_distances(places), np.where(squared_radii > 0, squared_radii, np.inf)
    # Against the rows (|x|^2, 1, x), these give squared distances in radii. One coordinate needs only a scale.
    forms = (
        np.sqrt(1 / divisors)[:, None]
        if axes == 1
        else (np.array([np.ones(count), lengths, *(-2 * places)]) / divisors).T
    )
    sums, batch = np.zeros((len(products) + terms, count)), min(count, _CENTRES_AT_ONCE)
    size = math.ceil(len(y) / math.ceil(len(y) / min(_KERNEL_CELLS // max(batch, 1), _ROWS_AT_ONCE)))
    # Fresh arrays for each block would cost as much in page faults as in arithmetic.
    heights = len(x) + 2, len(sums), batch, batch
    space = np.empty(sum(heights) * size)
    for start in range(0, len(y), size):
        part = slice(start, start + size)
        rows, powers, ratios, scratch = carved(space, heights, min(size, len(y) - start))
        offsets = np.subtract(x[:, part], origin, out=rows[2:])
        if axes > 1:
            rows[0], rows[1] = model.squared_distances(offsets), 1.0
        monomials(products, offsets, powers)
        np.multiply(powers[:terms], y[part], out=powers[len(products) :])
        if weights is not None:
            powers *= weights[part]
        for first in range(0, count, _CENTRES_AT_ONCE):
            some, kernel = slice(first, first + batch), ratios[: count - first]
            if axes > 1:
                np.matmul(forms[some], rows[: axes + 2], out=kernel)
            else:
                np.subtract(offsets[0], places[0, some, None], out=kernel)
                kernel *= forms[some]
            tricube_in_place(kernel, scratch[: len(kernel)], squared=axes > 1)
            sums[:, some] += powers @ (kernel if kernel_power == 1 else np.square(kernel, out=kernel)).T
    sums = sums.T
    # Distances found by expanding the square are poor far from the origin, which matters most near the rim.
    total = len(y) if weights is None else weights.sum()
    with np.errstate(divide="ignore", invalid="ignore"):
        rounding = 1 + lengths / squared_radii / 10 + 1e-6 * total / sums[:, 0]
    return Moments(origin.repeat(count, axis=1), sums[:, pairs], sums[:, len(products) :], rounding)


def along_line(
    model: LocalModel,
    x: Floats,
    y: Floats,
    weights: Floats | None,
    centres: Floats,
    squared_radii: Floats,
    kernel_power: int = 1,
) -> Moments:
    """Sum over one predictor, at a cost for each centre that hardly grows with the rows."""
    order = np.argsort(x[0])
    line, weights = x[0, order], np.ones(len(y)) if weights is None else weights[order]
    radii, terms = np.sqrt(squared_radii), len(model.terms)
    pyramid = Pyramid(line, 9 * kernel_power + 2 * model.degree, len(radii))
    masses, loads = pyramid.extend(np.column_stack([weights, weights * y[order]])).T
    edges = line.searchsorted(centres[0] + radii * np.array([[-1], [0], [1]])).T
    sums = np.zeros((3 * terms, len(radii)))
    occupied = np.flatnonzero(edges[:, 2] > edges[:, 0])
    for start in range(0, len(occupied), _WINDOWS_AT_ONCE):
        part = occupied[start : start + _WINDOWS_AT_ONCE]
        counts, positions, offsets = pyramid.cover(edges[part], centres[0, part])
        kernel = tricube_in_place(np.square(offsets / np.repeat(radii[part], counts))) ** kernel_power
        firsts, mass = np.cumsum(counts) - counts, masses[positions]
        sums[-1, part] = np.add.reduceat(np.abs(mass), firsts)
        for values, rows in ((kernel * mass, range(terms, 3 * terms - 1)), (kernel * loads[positions], range(terms))):
            for row in rows:
                sums[row, part] = np.add.reduceat(values, firsts)
                values *= offsets
    # The nodes' weights have both signs, so a sum that should be nothing is left as rounding error.
    with np.errstate(divide="ignore", invalid="ignore"):
        rounding = 1 + sums[-1] * squared_radii**model.degree / np.abs(sums[-2]) / 1000
    return Moments(centres, sums[terms:].T[:, model.products[1]], sums[:terms].T, rounding)
