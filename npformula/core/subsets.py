"""Searching for the subsets of columns with the least residual sum of squares.

The searches work on `vectors`: a row for each candidate column and a last one for the response, each of length 1
before the columns that are forced in were projected out. They are short, being coordinates in an orthonormal basis.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from npformula.conditions import ArgumentError
from npformula.core.arrays import Booleans, Floats, Integers

DEPENDENT = 1e-20  # a column with no more than this left of its squared length adds nothing
_BATCH_CELLS = 150_000
_PILOT_NODES = 200
_NEVER_LONG = 26  # columns
_MOST_COLUMNS = 50
_MOST_WORK = 5e9  # cells

Subset = tuple[int, ...]


class Leaders:
    """The `keep` best subsets seen of each size from 1 to `largest`."""

    def __init__(self, largest: int, keep: int) -> None:
        self.largest, self.keep = largest, keep
        self.by_size: list[dict[Subset, float]] = [{} for _ in range(largest + 1)]
        self.to_beat = np.append(np.full(largest + 1, np.inf), -np.inf)  # nothing larger can win

    def offer(self, columns: Iterable[int], rss: float) -> None:
        subset = tuple(sorted(columns))
        size = len(subset)
        if size <= self.largest and rss < self.to_beat[size]:
            held = self.by_size[size]
            held.setdefault(subset, rss)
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
        after = _rss_with_each(rest)
        after[chosen] = np.inf
        order = np.argsort(after, kind="stable").tolist()
        if np.isinf(after[order[0]]):
            return
        best = int(np.argmax(after <= after[order[0]] + 1e-13 * (rest[-1] @ rest[-1])))
        rest = project_out(rest, rest[best])
        leaders.offer([*chosen, best], rest[-1] @ rest[-1])
        for column in order[: leaders.keep]:
            leaders.offer([*chosen, column], max(after[column], rest[-1] @ rest[-1]))
        chosen.append(best)


def backward(vectors: Floats, leaders: Leaders, columns: list[int], *, prefixes: bool = False) -> None:
    """From the independent `columns`, drop the one that helps least, again and again."""
    duals, effects, rss = dual_basis(vectors[[*columns, -1]])
    columns = list(columns)
    while columns:
        leaders.offer(columns, rss)
        if prefixes:
            leaders.offer_prefixes(vectors, columns)
        costs = _dropping_costs(duals, effects)
        least = int(costs.argmin())
        duals, rss = project_out(np.delete(duals, least, axis=0), duals[least]), rss + costs[least]
        del columns[least]


def exhaustive(vectors: Floats, leaders: Leaders, independent: list[int], *, really_big: bool) -> None:
    """Find the best subsets of all, or refuse at once a search that would take too long."""
    count = len(vectors) - 1
    advice = "use method='forward', or a smaller 'nvmax'"
    if count > _MOST_COLUMNS and not really_big and math.comb(count, min(leaders.largest, count // 2)) > 1e6:
        raise ArgumentError(f"an exhaustive search of {count} columns is too large; {advice}, or set really_big=True")
    # Good subsets to begin with let the bounds bite from the start.
    forward(vectors, leaders)
    if leaders.largest == 1:
        return
    if leaders.largest > 2 and (len(independent) < vectors.shape[1] - 1 or len(independent) == count):
        backward(vectors, leaders, independent)
    search = _BranchAndBound(vectors, leaders, singular=len(independent) < count)
    if count > _NEVER_LONG and leaders.largest > 2 and search.would_exceed(_MOST_WORK * (1000 if really_big else 1)):
        duration, override = ("days", "") if really_big else ("minutes at least", ", or set really_big=True")
        raise ArgumentError(f"an exhaustive search of these {count} columns would take {duration}; {advice}{override}")
    search.run()


@dataclass(frozen=True)
class _Nodes:
    """Branches of the search, each with some columns taken, some dropped, and equally many still open."""

    taken: Booleans  # (nodes, p)
    open: Integers  # (nodes, open)
    rest: Floats  # (nodes, open + 1, length): the open columns and the response, less the taken columns
    duals: Floats  # (nodes, open, p): the dual basis of the model with all but the dropped columns
    floor: Floats  # (nodes,): that model's residual sum of squares

    def __getitem__(self, which: Integers | slice) -> _Nodes:
        return _Nodes(self.taken[which], self.open[which], self.rest[which], self.duals[which], self.floor[which])


class _BranchAndBound:
    """Branch and bound, on whole arrays of branches at a time.

    To reach a given size a branch must drop some number d of its open columns, which costs at least as much as dropping
    the d-th cheapest alone. A branch is abandoned when that rules it out at every size.
    """

    def __init__(self, vectors: Floats, leaders: Leaders, *, singular: bool) -> None:
        count, self.leaders = len(vectors) - 1, leaders
        if leaders.largest <= 2 or count > 2 * vectors.shape[1]:
            # Bounds would cost more than they save, so these make every one zero.
            duals, self.effects, floor = np.ones((count, 1)), np.zeros(1), 0.0
        else:
            # A trace of ridge gives dependent columns a dual basis; it serves only for bounds, which allow for it.
            padded = np.hstack([vectors, 1e-10 * np.eye(count + 1, count)]) if singular else vectors
            duals, self.effects, floor = dual_basis(padded)
        self.allowance = min(1e-3, 1e-14 * float(np.abs(duals).max()))
        self.root = _Nodes(
            np.zeros((1, count), dtype=bool), np.arange(count)[None], vectors[None], duals[None], np.array([floor])
        )

    def run(self) -> None:
        self._score(self.root)
        waiting = [self.root]
        while waiting:
            nodes = self._branch(waiting.pop())
            batch = 1 + _BATCH_CELLS // math.prod(nodes.rest.shape[1:])
            waiting += [nodes[start : start + batch] for start in reversed(range(0, len(nodes.floor), batch))]

    def would_exceed(self, cells: float) -> bool:
        """Whether `run` would visit more than `cells`, to judge by an even sample of the branches at each depth."""
        nodes, weight, work = self.root, 1.0, 0.0
        sample = max(8, min(_PILOT_NODES, 4 * _BATCH_CELLS // self.root.rest.size))
        while (count := len(nodes.floor)) and work <= cells:
            work += weight * nodes.rest.size
            if count > sample:
                nodes, weight = (
                    nodes[((np.arange(sample) + 0.5) * count / sample).astype(np.intp)],
                    weight * count / sample,
                )
            nodes = self._branch(nodes)
        return work > cells

    def _branch(self, nodes: _Nodes) -> _Nodes:
        """Split each branch that may yet win on its costliest column: first those that take it, then the others."""
        width, leaders = nodes.open.shape[1], self.leaders
        if width < 2:
            return nodes[:0]
        costs = _dropping_costs(nodes.duals, self.effects)
        each, pivots, ranked = np.arange(len(costs)), costs.argmax(axis=1), np.sort(costs, axis=1)[:, ::-1]
        # Column k holds the bound for k + 2 more columns; with one more, the branch was scored when it was made.
        bounds = np.zeros((len(costs), width - 1))
        bounds[:, :-1] = ranked[:, 2:]
        bounds += nodes.floor[:, None] - self.allowance
        sizes = nodes.taken.sum(axis=1)[:, None] + np.arange(2, width + 1)
        to_beat = leaders.to_beat.take(sizes, mode="clip")
        hopeful = bounds < to_beat
        floors, pivot_rows = nodes.floor + ranked[:, 0], nodes.rest[each, pivots]
        taking = each[hopeful.any(axis=1) & (np.einsum("ij,ij->i", pivot_rows, pivot_rows) > DEPENDENT)]
        dropping = each[(hopeful & (floors[:, None] - self.allowance < to_beat))[:, :-1].any(axis=1)]

        parents, split = np.concatenate([taking, dropping]), len(taking)
        others = np.arange(width) + (np.arange(width) >= pivots[parents, None])
        children = _Nodes(
            nodes.taken[parents],
            nodes.open[parents[:, None], others[:, :-1]],
            nodes.rest[parents[:, None], others],
            nodes.duals[parents[:, None], others[:, :-1]],
            np.concatenate([nodes.floor[taking], floors[dropping]]),
        )
        children.taken[each[:split], nodes.open[taking, pivots[taking]]] = True
        children.rest[:split] = project_out(children.rest[:split], pivot_rows[taking])
        if self.effects.any():
            children.duals[split:] = project_out(children.duals[split:], nodes.duals[dropping, pivots[dropping]])
        self._score(children[:split])
        return children

    def _score(self, nodes: _Nodes) -> None:
        """Offer each branch's taken columns with each one of its open columns."""
        after = _rss_with_each(nodes.rest)
        sizes = nodes.taken.sum(axis=1) + 1
        better = after < self.leaders.to_beat[sizes, None]
        for node, place in _best_first(after, better) if better.any() else ():
            if after[node, place] < self.leaders.to_beat[sizes[node]]:
                taken = np.flatnonzero(nodes.taken[node]).tolist()
                self.leaders.offer([*taken, int(nodes.open[node, place])], after[node, place])


def _best_first(values: Floats, wanted: Booleans) -> Iterator[tuple[int, int]]:
    rows, columns = wanted.nonzero()
    order = np.argsort(values[rows, columns], kind="stable")
    return zip(rows[order].tolist(), columns[order].tolist(), strict=True)


def triangle_of(vectors: Floats) -> Floats:
    """Return R in ``vectors.T = QR``."""
    return np.asarray(np.linalg.qr(vectors.T, mode="r"))


def project_out(vectors: Floats, pivot: Floats) -> Floats:
    """Return `vectors` (..., count, length) less their parts along `pivot` (..., length)."""
    scaled = pivot / (pivot * pivot).sum(axis=-1, keepdims=True)
    return vectors - (vectors @ pivot[..., None]) * scaled[..., None, :]


def _rss_with_each(rest: Floats) -> Floats:
    """Return the residual sum of squares on adding each column; infinity for a dependent one."""
    lengths = np.einsum("...j,...j->...", rest[..., :-1, :], rest[..., :-1, :])
    products = (rest @ rest[..., -1, :, None])[..., 0]
    after = products[..., -1:] - products[..., :-1] ** 2 / np.maximum(lengths, DEPENDENT)
    return np.where(lengths > DEPENDENT, np.maximum(after, 0.0), np.inf)


def dual_basis(vectors: Floats) -> tuple[Floats, Floats, float]:
    """Return the rows that give each coefficient from the effects, the effects, and the residual sum of squares."""
    count, triangle = len(vectors) - 1, triangle_of(vectors)
    duals = np.ascontiguousarray(scipy.linalg.lapack.dtrtri(triangle[:count, :count])[0])
    return duals, triangle[:count, count], float(np.square(triangle[count:, count]).sum())


def _dropping_costs(duals: Floats, effects: Floats) -> Floats:
    """Return the rise in the residual sum of squares on dropping each column alone."""
    return (duals @ effects) ** 2 / np.einsum("...j,...j->...", duals, duals)
