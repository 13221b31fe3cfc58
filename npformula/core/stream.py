"""R's random stream: the Mersenne Twister, seeded and turned into draws as R's help page on RNGkind describes."""

from __future__ import annotations

import contextlib
import contextvars
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from npformula.core import urns
from npformula.core.arrays import Floats, Integers, map_threads
from npformula.core.normal_quantile import normal_deviates

_WORD = 2**32
_BATCH = 1 << 14  # this many draws, with their scratch arrays, stay in cache
_THREADS_BATCH = 1 << 16  # with fewer, threads mostly wait for the interpreter
_CELLS = 1024
_forbidden = contextvars.ContextVar("forbidden", default=False)


class ForbiddenDraw(BaseException):
    """Work that runs beside other work asked for a draw. Not an `Exception`, so that users' code lets it through."""


@contextlib.contextmanager
def forbidding_draws() -> Iterator[None]:
    """Make any draw in this thread raise `ForbiddenDraw`."""
    token = _forbidden.set(True)
    try:
        yield
    finally:
        _forbidden.reset(token)


class Stream:
    """A source of uniforms that can be looked at before they are used, so that rejection methods vectorise.

    Hold `lock` from a `peek` to its `advance`.
    """

    def __init__(self, seed: int | None = None, *, rounding: bool = False) -> None:
        self.lock = threading.RLock()
        self.seed(seed, rounding=rounding)

    def seed(self, seed: int | None, *, rounding: bool) -> None:
        """Restart from `seed`, or from entropy. `rounding` picks integers as R did before version 3.6."""
        if _forbidden.get():
            raise ForbiddenDraw
        twister = np.random.MT19937()
        if seed is not None:
            words = [seed % _WORD]
            for _ in range(50 + 625):
                words.append((69069 * words[-1] + 1) % _WORD)
            key = np.array(words[-624:], dtype=np.uint32)
            twister.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": 624}}
        with self.lock:
            self._twister, self.rounding = twister, rounding
            self._ahead: Floats = np.empty(0)

    @property
    def state(self) -> Any:
        """Where the stream has got to; assign it to go back there."""
        with self.lock:
            return self._twister.state, self._ahead.copy()

    @state.setter
    def state(self, saved: Any) -> None:
        with self.lock:
            self._twister.state, self._ahead = saved[0], saved[1].copy()

    def peek(self, count: int) -> Floats:
        """Return the next `count` uniforms without using them."""
        if count and _forbidden.get():
            raise ForbiddenDraw
        if count > len(self._ahead):
            fresh: Any = self._twister.random_raw(max(count - len(self._ahead), 1024)).view(np.int64) * (1 / _WORD)
            if not fresh.min():
                fresh[fresh == 0] = 0.5 / (_WORD - 1)  # R never returns zero
            self._ahead = np.concatenate([self._ahead, fresh]) if len(self._ahead) else fresh
        return self._ahead[:count]

    def advance(self, count: int) -> None:
        """Use up `count` uniforms that were peeked at."""
        self._ahead = self._ahead[count:]

    def uniforms(self, count: int) -> Floats:
        """Draw from (0, 1)."""
        with self.lock:
            draws = self.peek(count)
            self.advance(count)
        return draws

    def normals(self, count: int) -> Floats:
        """Draw standard normal deviates, by inversion."""
        if count <= _THREADS_BATCH:
            pairs = self.uniforms(2 * count)
            return normal_deviates(pairs[::2], pairs[1::2])
        draws, starts, turn = np.empty(count), range(0, count, _THREADS_BATCH), threading.Lock()
        parts = (draws[start : start + _THREADS_BATCH] for start in starts)

        def fill_next(_: int) -> None:
            with turn:  # the parts get their uniforms in order, whichever thread asks
                part = next(parts)
                pairs = self.peek(2 * len(part))
                self.advance(len(pairs))
            part[:] = normal_deviates(pairs[::2], pairs[1::2])

        with self.lock:
            self.peek(1)  # only this thread knows whether draws are forbidden
            map_threads(fill_next, starts)
        return draws

    def by_inversion(self, totals: Floats, values: NDArray[Any], count: int, side: Any = "right") -> NDArray[Any]:
        """Draw ``values[searchsorted(totals, uniform, side)]``. Most cells of a fine grid hold a single value."""
        if count < _CELLS:
            return values.take(np.searchsorted(totals, self.uniforms(count), side))
        at_edges = np.searchsorted(totals, np.arange(_CELLS + 1) / _CELLS)
        by_cell, draws = np.where(np.diff(at_edges) == 0, values[at_edges[:-1]], -1), np.empty(count, values.dtype)
        with self.lock:
            for start in range(0, count, _BATCH):
                u = self.uniforms(min(_BATCH, count - start))
                part = by_cell.take((u * _CELLS).astype(np.intp), out=draws[start : start + _BATCH], mode="clip")
                mixed = np.flatnonzero(part < 0)
                part[mixed] = values.take(np.searchsorted(totals, u[mixed], side))
        return draws

    def integers(self, bound: int, count: int) -> Integers:
        """Draw from ``range(bound)``: each time, the first candidate of as many bits as the bound that is below it."""
        if self.rounding:
            return (bound * (self.uniforms(count) if bound < 2**31 else self._fine_uniforms(count))).astype(np.intp)
        draws, done, bits = np.empty(count, dtype=np.intp), 0, (bound - 1).bit_length()
        pieces = bits // 16 + 1
        with self.lock:
            while done < count:
                tries = min(2 * (count - done) + 16, _BATCH)
                halves = self._halves(tries * pieces)
                candidates: Any = halves[::pieces].astype(np.uint32 if bits < 32 else np.intp)
                for piece in range(1, pieces):
                    candidates <<= 16
                    candidates |= halves[piece::pieces]
                candidates &= (1 << bits) - 1
                chosen = np.flatnonzero(candidates < bound)[: count - done]
                draws[done : done + len(chosen)] = candidates.take(chosen)
                done += len(chosen)
                self.advance(pieces * (int(chosen[-1]) + 1 if done == count else tries))
        return draws

    def sample(self, size: int, count: int) -> Integers:
        """Draw `count` of ``range(size)`` without replacement."""
        if size > 1e7 and count <= size / 2:
            return self._sparse_sample(size, count)
        if self.rounding:
            picks = (self.uniforms(count) * np.arange(size, size - count, -1)).astype(np.intp)
        else:
            picks = self._falling_integers(size, count)
        urns.draw_from_urn(count, np.arange(size, dtype=np.min_scalar_type(max(size, 1 << 16))).data, picks.data)
        return picks

    def weighted_sample(self, weights: Floats, count: int, *, replace: bool) -> Integers:
        """Draw positions with probabilities in proportion to `weights`."""
        shares = weights / np.cumsum(weights)[-1]
        if replace and np.count_nonzero(len(shares) * shares > 0.1) > 200:
            return self._by_aliases(shares, count)
        order = np.argsort(-shares)
        if np.diff(shares[order]).all():
            shares = shares[order]
        else:
            order = np.arange(len(shares))
            urns.heapsort_descending(4 * len(shares) * len(shares).bit_length(), shares, order)
        if replace:
            return self.by_inversion(np.cumsum(shares)[:-1], order, count, "left")
        return order[
            urns.draw_by_weight(len(shares) + 6 * count * len(shares).bit_length(), shares, self.uniforms(count))
        ]

    def _halves(self, count: int) -> NDArray[np.uint16]:
        """Peek at the leading 16 bits of each uniform, from which integers are put together."""
        return (self.peek(count) * 65536).astype(np.uint16)

    def _fine_uniforms(self, count: int) -> Floats:
        """Draw 25 bits from one uniform and the rest from the next, as R did for a very large population."""
        pairs = self.uniforms(2 * count)
        return (np.floor(pairs[::2] * 2**25) + pairs[1::2]) / 2**25

    def _falling_integers(self, bound: int, count: int) -> Integers:
        """Draw as `integers` does, from a bound that falls by one after each draw."""
        picks, done = np.empty(count, dtype=np.intp), 0
        with self.lock:
            while done < count:
                halves = self._halves(min(3 * (count - done) + 16, 4 * _BATCH))
                drawn, used = urns.pick_places(count - done, halves.data, bound - done, picks[done:].data)
                self.advance(used)
                done += drawn
        return picks

    def _sparse_sample(self, size: int, count: int) -> Integers:
        """Draw with replacement and skip the repeats, as R does from a very large population."""
        parts, seen = [np.empty(0, dtype=np.intp)], np.full(2 << count.bit_length(), -1)
        while count:
            parts.append(urns.unseen(2 * count, self.integers(size, count), seen))
            count -= len(parts[-1])
        return np.concatenate(parts)

    def _by_aliases(self, shares: Floats, count: int) -> Integers:
        """Walker's alias method (Ripley, Stochastic Simulation, 1987), which R uses for many outcomes."""
        size = len(shares)
        heights = shares * size
        queue = np.concatenate([np.flatnonzero(heights < 1), np.flatnonzero(heights >= 1)[::-1]])
        aliases = urns.fill_aliases(size, heights, queue, np.count_nonzero(heights < 1))
        if self.rounding:
            spots = self.uniforms(count) * size
            cells = spots.astype(np.intp)
            return np.where(spots < heights[cells] + cells, cells, aliases[cells])
        parts = [np.empty(0, dtype=np.intp)]
        with self.lock:
            while count:
                uniforms = self.peek(3 * min(count, _BATCH) + 16)
                draws, used = urns.draw_from_aliases(
                    3 * count, heights, aliases, (size - 1).bit_length(), uniforms, count
                )
                self.advance(used)
                parts.append(draws)
                count -= len(draws)
        return np.concatenate(parts)
