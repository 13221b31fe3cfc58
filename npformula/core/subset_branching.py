"""The exhaustive search for the best subsets, by branch and bound."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from npformula.conditions import ArgumentError
from npformula.core.arrays import Booleans, Floats, Integers
from npformula.core.subset_doubling import search_by_doubling
from npformula.core.subsets import (
    DEPENDENT,
    Leaders,
    backward,
    dropping_costs,
    dual_basis,
    forward,
    project_out,
    rss_with_each,
)

_BATCH_CELLS = 150_000
_PILOT_NODES = 200
_NEVER_LONG = 26  # columns
_MOST_COLUMNS = 50
_MOST_WORK = 5e9  # cells


def exhaustive(vectors: Floats, leaders: Leaders, independent: list[int], *, really_big: bool) -> None:
    """Find the best subsets of all, or refuse at once a search that would take too long."""
    count = len(vectors) - 1
    advice = "use method='forward', or a smaller 'nvmax'"
    if count > _MOST_COLUMNS and not really_big and math.comb(count, min(leaders.largest, count // 2)) > 1e6:
        raise ArgumentError(f"an exhaustive search of {count} columns is too large; {advice}, or set really_big=True")
    if search_by_doubling(vectors, leaders):
        return
    # Good subsets to begin with let the bounds bite from the start.
    forward(vectors, leaders)
    if leaders.largest == 1:
        return
    may_be_long = count > _NEVER_LONG and leaders.largest > 2
    if may_be_long and (len(independent) < vectors.shape[1] - 1 or len(independent) == count):
        backward(vectors, leaders, independent)
    search = _BranchAndBound(vectors, leaders, singular=len(independent) < count)
    if may_be_long and search.would_exceed(_MOST_WORK * (1000 if really_big else 1)):
        duration, override = ("days", "") if really_big else ("minutes at least", ", or set really_big=True")
        raise ArgumentError(f"an exhaustive search of these {count} columns would take {duration}; {advice}{override}")
    search.run()


@dataclass(frozen=True, repr=False, eq=False)
class _Nodes:
    """Branches of the search, each with some columns taken, some dropped, and equally many still open."""

    taken: Booleans  # (nodes, p)
    size: Integers  # (nodes,): how many are taken
    open: Integers  # (nodes, open)
    rest: Floats  # (nodes, open + 1, length): the open columns and the response, less the taken columns
    duals: Floats  # (nodes, open, p): the dual basis of the model with all but the dropped columns
    floor: Floats  # (nodes,): that model's residual sum of squares

    def __getitem__(self, which: Integers | slice) -> _Nodes:
        return _Nodes(*[part[which] for part in vars(self).values()])


class _BranchAndBound:
    """Branch and bound, on whole arrays of branches at a time.

    To reach a given size a branch must drop some number d of its open columns, which costs at least as much as dropping
    the d-th cheapest alone. A branch is abandoned when that rules it out at every size.
    """

    def __init__(self, vectors: Floats, leaders: Leaders, *, singular: bool) -> None:
        count, self.leaders = len(vectors) - 1, leaders
        self.has_bounds = leaders.largest > 2 and count <= 2 * vectors.shape[1]
        if not self.has_bounds:
            # Bounds would cost more than they save, so these make every one zero.
            duals, self.effects, floor = np.ones((count, 1)), np.zeros(1), 0.0
        else:
            # A trace of ridge gives dependent columns a dual basis; it serves only for bounds, which allow for it.
            padded = np.hstack([vectors, 1e-10 * np.eye(count + 1, count)]) if singular else vectors
            duals, self.effects, floor = dual_basis(padded)
        self.allowance = min(1e-3, 1e-14 * float(np.abs(duals).max()))
        taken, size = np.zeros((1, count), dtype=bool), np.zeros(1, dtype=np.intp)
        self.root = _Nodes(taken, size, np.arange(count)[None], vectors[None], duals[None], np.array([floor]))

    def run(self) -> None:
        """Search the subsets of two columns or more."""
        waiting = [self.root]
        while waiting:
            nodes = self._branch(waiting.pop())
            batch = 1 + _BATCH_CELLS // math.prod(nodes.rest.shape[1:])
            starts = range(0, len(nodes.floor), batch)
            waiting += [nodes] if len(starts) == 1 else [nodes[start : start + batch] for start in reversed(starts)]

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
        width = nodes.open.shape[1]
        if width < 2:
            return nodes[:0]
        costs = dropping_costs(nodes.duals, self.effects)
        pivots = costs.argmax(axis=1)
        costs.sort(axis=1)
        floors = nodes.floor + costs[:, -1]
        # Column k is for k + 2 more columns; with one more, the branch was scored when it was made.
        to_beat = self.leaders.to_beat.take(nodes.size[:, None] + np.arange(2, width + 1), mode="clip") + self.allowance
        room = to_beat - nodes.floor[:, None]
        hopeful = costs[:, :-2][:, ::-1] < room[:, :-1]
        taking = (hopeful.any(axis=1) | (room[:, -1] > 0)).nonzero()[0]
        dropping = (hopeful & (floors[:, None] < to_beat[:, :-1])).any(axis=1).nonzero()[0]
        pivot_rows = nodes.rest[taking, pivots[taking]]
        if np.count_nonzero(dependent := np.einsum("ij,ij->i", pivot_rows, pivot_rows) <= DEPENDENT):
            taking, pivot_rows = taking[~dependent], pivot_rows[~dependent]

        parents, split = np.concatenate([taking, dropping]), len(taking)
        if not len(parents):
            return nodes[:0]
        pivots, places, each = pivots[parents], np.arange(width), parents[:, None]
        others = places + (places >= pivots[:, None])
        others_open = each * width + others[:, :-1]
        children = _Nodes(
            nodes.taken.take(parents, axis=0),
            nodes.size[parents],
            nodes.open.take(others_open),
            nodes.rest[each, others],
            nodes.duals.reshape(-1, nodes.duals.shape[2]).take(others_open, axis=0),
            np.concatenate([nodes.floor[taking], floors[dropping]]),
        )
        if len(dropping) and self.has_bounds:
            children.duals[split:] = project_out(children.duals[split:], nodes.duals[dropping, pivots[split:]])
        if split:
            children.taken[np.arange(split), nodes.open[taking, pivots[:split]]] = True
            children.size[:split] += 1
            children.rest[:split] = project_out(children.rest[:split], pivot_rows)
            self._score(children, split)
        return children

    def _score(self, nodes: _Nodes, count: int) -> None:
        """Offer the taken columns of each of the first branches with each one of its open columns."""
        after, sizes = rss_with_each(nodes.rest[:count]), nodes.size[:count] + 1
        better = after < self.leaders.to_beat.take(sizes)[:, None]
        for node, place in _best_first(after, better) if np.count_nonzero(better) else ():
            if after[node, place] < self.leaders.to_beat[sizes[node]]:
                taken = nodes.taken[node].nonzero()[0].tolist()
                self.leaders.offer([*taken, int(nodes.open[node, place])], after[node, place])


def _best_first(values: Floats, wanted: Booleans) -> Iterator[tuple[int, int]]:
    rows, columns = wanted.nonzero()
    order = np.argsort(values[rows, columns], kind="stable")
    return zip(rows[order].tolist(), columns[order].tolist(), strict=True)
