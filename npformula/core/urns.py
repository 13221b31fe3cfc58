"""The steps of R's ``sample`` that must be taken one draw at a time."""

from __future__ import annotations

import numpy as np

from npformula.core.arrays import Floats, Integers
from npformula.core.loops import Loop, View


@Loop
def pick_places(halves: View, bound: int, picks: View) -> tuple[int, int]:
    """Fill `picks` with candidates below a falling bound; return how many were picked and how many `halves` used."""
    drawn, used, mask = 0, 0, (1 << 62) - 1
    while drawn < len(picks):
        while mask and mask >> 1 >= bound - drawn - 1:
            mask >>= 1
        pieces = 1 + (mask >= 0xFFFF) + (mask >= 0xFFFFFFFF)
        # Until so many have been picked, the candidates keep their number of bits.
        stop, last = min(bound - (mask + 1) // 2, len(picks)), len(halves) - pieces
        while drawn < stop:
            if used > last:
                return drawn, used
            candidate = halves[used] & mask
            used += 1
            if pieces > 1:
                for _ in range(1, pieces):
                    candidate = (candidate << 16 | halves[used]) & mask
                    used += 1
            # Writing every candidate saves a branch that cannot be foreseen.
            picks[drawn] = candidate
            drawn += candidate < bound - drawn
    return drawn, used


@Loop
def draw_from_urn(urn: View, picks: View) -> None:
    """Replace each picked place by the ball there, and move the last ball into the gap."""
    last = len(urn)
    for draw in range(len(picks)):
        place = picks[draw]
        last -= 1
        picks[draw] = urn[place]
        urn[place] = urn[last]


@Loop
def unseen(candidates: Integers, seen: Integers) -> Integers:
    """Keep the candidates that are not yet in `seen`, a hash table whose length is a power of two, and enter them."""
    kept, mask = 0, len(seen) - 1
    for candidate in candidates:
        slot = candidate & mask
        while seen[slot] >= 0 and seen[slot] != candidate:
            slot = (slot + 1) & mask
        if seen[slot] < 0:
            seen[slot] = candidates[kept] = candidate
            kept += 1
    return candidates[:kept]


@Loop
def draw_by_weight(shares: Floats, uniforms: Floats) -> Integers:
    """Draw without replacement, each time the place at which the running total of the shares left reaches a uniform.

    A tree of sums finds it, unless rounding could matter; then the shares are added up in turn, as R adds them.
    """
    leaves = 1
    while leaves < len(shares):
        leaves *= 2
    sums, draws, total = np.zeros(2 * leaves), np.empty(len(uniforms), dtype=np.intp), 1.0
    sums[leaves : leaves + len(shares)] = shares
    for node in range(leaves - 1, 0, -1):
        sums[node] = sums[2 * node] + sums[2 * node + 1]
    for draw in range(len(uniforms)):
        target = rest = total * uniforms[draw]
        node = 1
        while node < leaves:
            beyond = int(rest > sums[2 * node])
            rest, node = rest - beyond * sums[2 * node], 2 * node + beyond
        if min(rest, sums[node] - rest) <= 4e-16 * leaves * sums[1]:
            mass = 0.0
            for place in range(len(shares)):
                if shares[place] >= 0:
                    node, mass = leaves + place, mass + shares[place]
                    if mass >= target:
                        break
        draws[draw], total = node - leaves, total - sums[node]
        shares[node - leaves], sums[node] = -1.0, 0.0
        while node > 1:
            node //= 2
            sums[node] = sums[2 * node] + sums[2 * node + 1]
    return draws


@Loop
def heapsort_descending(keys: Floats, order: Integers) -> None:
    """Sort in place. It has to be a heapsort, since the order in which it leaves equal weights decides the draws."""
    size = len(keys)
    unbuilt = size // 2
    while size > 1:
        if unbuilt:
            unbuilt -= 1
        else:
            size -= 1
            keys[0], keys[size] = keys[size], keys[0]
            order[0], order[size] = order[size], order[0]
        parent = unbuilt
        while 2 * parent + 1 < size:
            child = 2 * parent + 1
            if child + 1 < size and keys[child + 1] < keys[child]:
                child += 1
            if keys[parent] <= keys[child]:
                break
            keys[parent], keys[child] = keys[child], keys[parent]
            order[parent], order[child] = order[child], order[parent]
            parent = child


@Loop
def draw_from_aliases(
    heights: Floats, aliases: Integers, bits: int, uniforms: Floats, count: int
) -> tuple[Integers, int]:
    """Pick a cell by rejection, then it or its alias by one more uniform; return the draws and the uniforms used."""
    draws = np.empty(min(count, len(uniforms)), dtype=np.intp)
    drawn, used, pieces = 0, 0, bits // 16 + 1
    while drawn < count and used + pieces < len(uniforms):
        cell = 0
        for _ in range(pieces):
            cell = (cell << 16 | int(uniforms[used] * 65536)) & ((1 << bits) - 1)
            used += 1
        if cell < len(heights):
            draws[drawn] = cell if uniforms[used] < heights[cell] else aliases[cell]
            drawn, used = drawn + 1, used + 1
    return draws[:drawn], used


@Loop
def fill_aliases(heights: Floats, queue: Integers, short: int) -> Integers:
    """Top up each short cell from a tall one. `queue` lists the `short` cells, then the tall ones."""
    aliases = np.arange(len(heights))
    donor = short
    for place in range(len(heights) - 1 if short else 0):
        if donor == len(heights):
            break
        aliases[queue[place]] = queue[donor]
        heights[queue[donor]] += heights[queue[place]] - 1
        if heights[queue[donor]] < 1:
            donor += 1
    return aliases
