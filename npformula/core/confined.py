"""Many generalised linear models at once, each of which is a fitted one with some of its coefficients held.

They are worked in the fit's orthonormal basis, where the information is the identity. A model is given by the
orthonormal directions in which it may not move, and by a point of it, as a change from the fit's coordinates.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from npformula.core.arrays import Floats, map_chunks, one_blas_thread
from npformula.core.families import Family
from npformula.core.grouped import DesignMatrix, GroupedMatrix, column_products, keep_rows
from npformula.core.irls import Control
from npformula.core.least_squares import Basis
from npformula.core.reweighting import irls_changes

_TOLERANCE = 1e-10  # of the deviance, in units of the dispersion
_ROUNDING = 1e-15
_MOST_PASSES = 30
_BLOCK_CELLS = 24_000  # the family's arithmetic makes several arrays of this size, which should stay in cache


class Fits(NamedTuple):
    changes: Floats  # (models, rank)
    deviances: Floats


@dataclass(frozen=True, repr=False, eq=False)
class Confined:
    """A model that either method fails to fit comes back as NaN, and needs a fit of its own."""

    x: DesignMatrix
    y: Floats
    weights: Floats | None
    family: Family
    predictor: Floats  # the fit's, with any offset
    basis: Basis  # of `x`, under the fit's working weights

    @cached_property
    def white(self) -> Floats:
        return self.basis.whiten(self.x)

    def by_scoring(self, barred: Sequence[Floats], points: Floats, start: Floats, control: Control) -> Fits:
        """Take R's steps from the linear predictor `start`, which is one for all the models or a row for each."""
        weights = np.broadcast_to(1.0 if self.weights is None else self.weights, (len(points), len(self.y)))
        projectors = np.array([directions @ directions.T for directions in barred])
        arguments = (self.white, self.y, self.predictor, self.family, weights, start, control)
        changes = irls_changes(*arguments, held=(projectors, points))
        with np.errstate(all="ignore"):
            means = self.family.link.mean(self.predictor + changes @ self.white.T)
            return Fits(changes, np.einsum("ij,ij->i", weights, self.family.unit_deviance(self.y, means)))

    def by_descent(self, barred: Sequence[Floats], points: Floats, dispersion: float) -> Fits:
        """Descend from `points` by the steps of Barzilai and Borwein (1988), which need no cross-products.

        On many rows each model's information is near a multiple of the fit's, so a few passes are enough.
        """
        found = Fits(np.full(points.shape, np.nan), np.full(len(points), np.nan))
        active, lengths = np.arange(len(points)), np.ones(len(points))
        last_scores, last_squares = np.zeros(points.shape), np.zeros(len(points))
        with np.errstate(all="ignore"), one_blas_thread(self.x.size):
            for count in range(_MOST_PASSES):
                deviances, scores = self._evaluate(points)
                for score, model in zip(scores, active.tolist(), strict=True):
                    score -= barred[model] @ (score @ barred[model])
                squares, rates = np.einsum("ij,ij->i", scores, scores), np.ones(len(active))
                if count:
                    lengths = lengths * last_squares / (last_squares - np.einsum("ij,ij->i", scores, last_scores))
                    rates = np.sqrt(squares / last_squares)
                # The next step's fall is known but for a share, which is about that by which the score last shrank.
                falls, points = lengths * squares, points + lengths[:, None] * scores
                is_sound = np.isfinite(deviances + falls) & (lengths > 0)
                tolerance = _TOLERANCE * dispersion + _ROUNDING * deviances
                settled = is_sound & (np.maximum(falls, squares) * np.clip(rates, 0.01, 1) < tolerance)
                found.changes[active[settled]] = points[settled]
                found.deviances[active[settled]] = (deviances - falls)[settled]
                if not (going := is_sound & ~settled).any():
                    break
                active, points, lengths = active[going], points[going], lengths[going]
                last_scores, last_squares = scores[going], squares[going]
        return found

    def _evaluate(self, points: Floats) -> tuple[Floats, Floats]:
        """Return each point's deviance and its score, which is minus half the deviance's gradient."""
        family, link, root = self.family, self.family.link, self.basis.root
        moves, size = points @ root.T, max(_BLOCK_CELLS // len(points), 1)

        def of_block(rows: slice) -> Floats:
            x = keep_rows(self.x, rows)
            predictor = (x @ moves.T).T if isinstance(x, GroupedMatrix) else moves @ x.T
            predictor += self.predictor[rows]
            y, mean = self.y[rows], link.mean(predictor)
            units, pulls = family.unit_deviance(y, mean), (y - mean) * link.slope(predictor) / family.variance(mean)
            if not (link.admits(predictor) and family.admits(mean)):
                units[[not (link.admits(one) and family.admits(link.mean(one))) for one in predictor]] = np.nan
            if self.weights is not None:
                units, pulls = units * self.weights[rows], pulls * self.weights[rows]
            totals = column_products(x, pulls.T).T
            return np.column_stack([units.sum(axis=1), totals])

        def of_chunk(chunk: slice) -> Floats:
            starts = range(chunk.start, chunk.stop, size)
            return np.sum([of_block(slice(start, min(start + size, chunk.stop))) for start in starts], axis=0)

        sums = np.sum(map_chunks(of_chunk, len(self.y), 4 * len(points)), axis=0)
        return sums[:, 0], sums[:, 1:] @ root
