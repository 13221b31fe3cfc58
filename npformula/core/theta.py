"""The negative binomial's shape parameter, by maximum likelihood at given means."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import scipy

from npformula.core.arrays import Floats, row_blocks

_LARGEST_RATIO = 1e6  # of theta to the mean; beyond it the variance is the Poisson's to six digits
_MOST_STEPS = 200


@dataclass(frozen=True)
class Theta:
    value: float
    standard_error: float
    unbounded: bool  # the likelihood still rises at `value`: the counts vary no more than Poisson ones


class ThetaEstimator:
    """Holds the distinct counts with their total weights, since only those need gamma functions."""

    def __init__(self, y: Floats, weights: Floats) -> None:
        self.y, self.weights, self.total = y, weights, float(weights.sum())
        self.counts, positions = np.unique(y, return_inverse=True)
        self.frequencies = np.bincount(positions, weights)
        self.largest = _LARGEST_RATIO * max(1.0, float(self.frequencies @ self.counts) / self.total)

    def at(self, mean: Floats, start: float | None = None) -> Theta:
        """Maximise the likelihood over log(theta) by Newton's method, inside a bracket that shrinks."""
        if start is None:
            start = self.total / max(float((self.weights * np.square(self.y / mean - 1)).sum()), 1e-300)
        theta, low, high = min(start, self.largest), 0.0, math.inf
        if float((self.weights * (np.square(self.y - mean) - self.y)).sum()) <= 0:
            theta = self.largest
        for _ in range(_MOST_STEPS):
            score, information = self._derivatives(theta, mean)
            if theta == self.largest and score > -1e-14 * self.total:
                return Theta(theta, math.inf, True)
            low, high = (theta, high) if score > 0 else (low, theta)
            curvature = theta * information - score
            step = min(max(score / curvature, -2.0), 2.0) if curvature > 0 else math.copysign(2.0, score)
            if abs(step) < 1e-7 or high - low < 1e-9 * theta:
                theta *= math.exp(step if abs(step) < 1e-7 else 0.0)
                break
            theta = min(theta * math.exp(step), self.largest)
            if not low < theta < high:
                theta = math.sqrt(low * high)
        return Theta(theta, 1 / math.sqrt(information) if information > 0 else math.inf, False)

    def _derivatives(self, theta: float, mean: Floats) -> tuple[float, float]:
        """Return the score and the observed information."""
        special, shifted = scipy.special, theta + self.counts
        score = float(self.frequencies @ (special.digamma(shifted) - special.digamma(theta)))
        information = float(self.frequencies @ (special.zeta(2, theta) - special.zeta(2, shifted)))
        for rows in row_blocks(len(mean), 6):
            ratio, spread, weights = mean[rows] / theta, mean[rows] + theta, self.weights[rows]
            excess = (mean[rows] - self.y[rows]) / spread
            score += float((weights * (excess - np.log1p(ratio))).sum())
            information += float((weights * (excess - ratio) / spread).sum())
        return score, information
