"""Stepwise searches for the subsets of columns with the least residual sum of squares.

The searches work on `vectors`: a row for each candidate column and a last one for the response, each of length 1
before the columns that are forced in were projected out. They are short, being coordinates in an orthonormal basis.
"""

from __future__ import annotations

import numpy as np
import scipy

from npformula.core.arrays import Floats

DEPENDENT = 1e-20  # a column with no more than this left of its squared length adds nothing

Subset = tuple[int, ...]


class Leaders:
    """The `keep` best subsets seen of each size from 1 to `largest`."""

    def __init__(self, largest: int, keep: int) -> None:
        self.largest, self.keep = largest, keep
        self.by_size: list[dict[Subset, float]] = [{} for _ in range(largest + 1)]
        self.to_beat = np.append(np.full(largest + 1, np.inf), -np.inf)  # nothing larger can win

    def offer(self, columns: list[int], rss: float) -> None:
        size = len(columns)
        if size <= self.largest and rss < self.to_beat[size]:
            held = self.by_size[size]
            held.setdefault(tuple(sorted(columns)), rss)
            if len(held) > self.keep:
                del held[max(held, key=held.__getitem__)]
            if len(held) == self.keep:
                # A newcomer must win by more than rounding, so that of equivalent subsets the first stays.
                self.to_beat[size] = max(held.values()) * (1 - 1e-12)

    def offer_prefixes(self, vectors: Floats, order: list[int]) -> None:
        """Offer the first column in `order`, the first two, and so on, passing over dependent ones."""
        chosen: list[int] = []
        rest = vectors[[*order, -1]]
        for column in order:
            if len(chosen) == self.largest:
                break
            pivot, rest = rest[0], rest[1:]
            if pivot @ pivot > DEPENDENT:
                rest = project_out(rest, pivot)
                chosen.append(column)
                self.offer(chosen, rest[-1] @ rest[-1])

    def ranked(self) -> list[tuple[Subset, float]]:
        return [entry for held in self.by_size for entry in sorted(held.items(), key=lambda entry: entry[1])]


def forward(vectors: Floats, leaders: Leaders, *, prefixes: bool = False) -> None:
    """Add the column that helps most, again and again. With `prefixes`, the leading columns compete too."""
    chosen: list[int] = []
    rest = vectors
    if prefixes:
        leaders.offer_prefixes(vectors, list(range(len(vectors) - 1)))
    for _ in range(leaders.largest):
        if (best := _best_addition(rest, chosen, leaders)) is None:
            return
        rest = project_out(rest, rest[best])
        chosen.append(best)


def sequential_replacement(vectors: Floats, leaders: Leaders, *, prefixes: bool = False) -> None:
    """As `forward`, but after each addition swap the columns in turn for better ones, until none can be bettered."""
    chosen: list[int] = []
    if prefixes:
        leaders.offer_prefixes(vectors, list(range(len(vectors) - 1)))
    rest = vectors
    while len(chosen) < leaders.largest and (added := _best_addition(rest, chosen, leaders)) is not None:
        chosen.append(added)
        settled, seen = 1, {frozenset(chosen)}
        while True:
            coordinates, rest = _split(vectors, chosen)
            safe = _count_safe(coordinates, rest, chosen, leaders) if settled < len(chosen) else 0
            safe = min(safe, len(chosen) - settled)
            chosen, settled = chosen[safe:] + chosen[:safe], settled + safe
            if settled == len(chosen):
                break
            holder = chosen.pop(0)
            rival = _best_addition(_split(vectors, chosen)[1], chosen, leaders, holder)
            # Only rounding can lead back to an earlier subset.
            if rival is None or frozenset([*chosen, rival]) in seen:
                rival = holder
            chosen.append(rival)
            seen.add(frozenset(chosen))
            settled = settled + 1 if rival == holder else 1


def _split(vectors: Floats, columns: list[int]) -> tuple[Floats, Floats]:
    """Return the coordinates of `vectors` in an orthonormal basis of some of them, and what is left of each."""
    lapack = scipy.linalg.lapack
    basis = lapack.dorgqr(*lapack.dgeqrf(vectors.take(columns, 0).T)[:2])[0]
    coordinates = vectors.dot(basis)
    return coordinates, vectors - coordinates.dot(basis.T)


def _count_safe(coordinates: Floats, rest: Floats, chosen: list[int], leaders: Leaders) -> int:
    """Count the leading columns of `chosen` that no swap comes near to bettering, nor to making a leader of."""
    duals = scipy.linalg.lapack.dtrtri(coordinates.take(chosen, 0).T)[0]
    # Dropping a column gives back to each vector its part along that column's dual.
    regained = duals.dot(coordinates.T) / np.sqrt(np.einsum("ij,ij->i", duals, duals))[:, None]
    products = rest.dot(rest[-1]) + regained * regained[:, -1:]
    after = _rss_after((np.einsum("ij,ij->i", rest, rest) + regained**2)[:, :-1], products)
    after[:, chosen] = np.inf
    bar = max(leaders.to_beat[len(chosen)], rest[-1].dot(rest[-1]))
    at_risk = (after <= bar + 1e-6 * products[:, -1:]).nonzero()[0]
    return int(at_risk[0]) if len(at_risk) else len(chosen)


def _best_addition(rest: Floats, chosen: list[int], leaders: Leaders, holder: int | None = None) -> int | None:
    """Offer `chosen` with each of the best further columns, and return the best: in a tie `holder`, or the first."""
    after = rss_with_each(rest)
    after[chosen] = np.inf
    order = after.argsort(kind="stable")[: leaders.keep].tolist()
    if after[order[0]] == np.inf:
        return None
    response = rest[-1]
    tied = after <= after[order[0]] + 1e-13 * response.dot(response)
    best = holder if holder is not None and tied[holder] else int(tied.argmax())
    # The residuals themselves keep their digits when the fit is nearly perfect.
    added = rest[best]
    residuals = response - added * (added.dot(response) / added.dot(added))
    least = residuals.dot(residuals)
    leaders.offer([*chosen, best], least)
    for column in order:
        if column != best:
            leaders.offer([*chosen, column], max(after[column], least))
    return best


def backward(vectors: Floats, leaders: Leaders, columns: list[int], *, prefixes: bool = False) -> None:
    """From the independent `columns`, drop the one that helps least, again and again."""
    duals, effects, rss = dual_basis(vectors[[*columns, -1]])
    columns = list(columns)
    while columns:
        leaders.offer(columns, rss)
        if prefixes:
            leaders.offer_prefixes(vectors, columns)
        costs = dropping_costs(duals, effects)
        least = int(costs.argmin())
        duals, rss = project_out(np.delete(duals, least, axis=0), duals[least]), rss + costs[least]
        del columns[least]


def triangle_of(vectors: Floats) -> Floats:
    """Return R in ``vectors.T = QR``."""
    packed = scipy.linalg.lapack.dgeqrf(vectors.T, lwork=32 * len(vectors))[0][: len(vectors)]
    return np.where(np.tri(len(packed), len(vectors), -1, dtype=bool), 0.0, packed)


def project_out(vectors: Floats, pivot: Floats) -> Floats:
    """Return `vectors` (..., count, length) less their parts along `pivot` (..., length)."""
    if pivot.ndim == 1:
        return vectors - (vectors.dot(pivot) / pivot.dot(pivot))[:, None] * pivot
    scaled = pivot / (pivot * pivot).sum(axis=-1, keepdims=True)
    return vectors - (vectors @ pivot[..., None]) * scaled[..., None, :]


def rss_with_each(rest: Floats) -> Floats:
    """Return the residual sum of squares on adding each column; infinity for a dependent one."""
    lengths = np.einsum("...j,...j->...", rest[..., :-1, :], rest[..., :-1, :])
    return _rss_after(lengths, (rest @ rest[..., -1, :, None])[..., 0])


def _rss_after(lengths: Floats, products: Floats) -> Floats:
    """As `rss_with_each`, from the columns' squared lengths, and the products of them and the response with it."""
    after = products[..., -1:] - products[..., :-1] ** 2 / np.maximum(lengths, DEPENDENT)
    np.maximum(after, 0.0, out=after)
    after[lengths <= DEPENDENT] = np.inf
    return after


def dual_basis(vectors: Floats) -> tuple[Floats, Floats, float]:
    """Return the rows that give each coefficient from the effects, the effects, and the residual sum of squares."""
    count, triangle = len(vectors) - 1, triangle_of(vectors)
    duals = np.ascontiguousarray(scipy.linalg.lapack.dtrtri(triangle[:count, :count])[0])
    return duals, triangle[:count, count], float(np.square(triangle[count:, count]).sum())


def dropping_costs(duals: Floats, effects: Floats) -> Floats:
    """Return the rise in the residual sum of squares on dropping each column alone."""
    return (duals @ effects) ** 2 / np.einsum("...j,...j->...", duals, duals)
