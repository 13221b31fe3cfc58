"""A fit's predictions when some rows are held out, by the quickest way that gives what refitting gives."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from npformula.conditions import DataError, FitError, NpformulaError
from npformula.core.arrays import Floats, Integers, one_blas_thread, row_blocks
from npformula.core.grouped import GroupedMatrix
from npformula.core.least_squares import linear_predictor
from npformula.core.reweighting import irls_changes, least_squares_changes
from npformula.fits.fit import Fit
from npformula.fits.linear import Linear
from npformula.formulas.frame import NewLevelError
from npformula.formulas.registry import Reliance
from npformula.resampling.folds import held_out_level_error

_LEAST_SPARE = 1e-6  # of a row's leverage, below which dividing by it loses digits
_BATCH_CELLS = 100_000
_MANY_ROWS = 10_000


@dataclass(frozen=True, repr=False, eq=False)
class Reweigher:
    """Refits an ``lm`` or a ``glm`` under many sets of row counts at once."""

    fit: Any

    @classmethod
    def of(cls, fit: Any) -> Reweigher | None:
        """Return None for a fit that this does not suit."""
        # Whitening would spread out a factor of many levels.
        if not _is_plain_linear(fit) or isinstance(fit.design.matrix, GroupedMatrix):
            return None
        if fit.is_least_squares:
            return cls(fit)
        needs_help = fit.call.arguments.keys() & {"start", "etastart", "mustart"}
        return cls(fit) if getattr(fit, "converged", False) and not needs_help else None

    @cached_property
    def white(self) -> Floats:
        return self.fit.basis.whiten(self.fit.design.x)

    @cached_property
    def predictor(self) -> Floats:
        return linear_predictor(self.fit.design.x, self.fit.parameters, self.fit.design.offset)

    @cached_property
    def start(self) -> Floats:
        """The linear predictor to iterate from: R's own, so as to stop just where R does.

        With many rows and a canonical link, the whole fit saves steps and leads to the same digits.
        """
        design, family = self.fit.design, self.fit.family
        if family.converges_quadratically and len(design.y) >= _MANY_ROWS:
            return self.predictor
        with np.errstate(all="ignore"):
            return family.link.predictor(family.starting_mean(design.y, design.weights))

    @property
    def batch_size(self) -> int:
        rows, rank = self.fit.frame.rows.count, self.fit.rank
        return max(1, min(_BATCH_CELLS // rows, 20 * _BATCH_CELLS // rank**2))

    def changes(self, counts: Floats) -> Floats:
        """Return, for each row of `counts`, how the fit's coordinates change; NaN if it needs a fresh fit."""
        design, family = self.fit.design, self.fit.family
        weights = counts if design.weights is None else counts * design.weights
        if self.fit.is_least_squares:
            return least_squares_changes(self.white, design.y - self.fit.fitted_mean, weights)
        return irls_changes(self.white, design.y, self.predictor, family, weights, self.start, self.fit.control)

    def responses_without(self, folds: Iterable[Integers]) -> Iterator[Floats]:
        for batch in batched(folds, self.batch_size):
            counts = np.ones((len(batch), len(self.white)))
            for kept, fold in zip(counts, batch, strict=True):
                kept[fold] = 0.0
            changes = self.changes(counts)
            with np.errstate(all="ignore"), one_blas_thread(counts.size):
                means = self.fit.family.link.mean(self.predictor + changes @ self.white.T)
            for fold, change, mean in zip(batch, changes, means, strict=True):
                yield next(iter(self.fit.responses_without([fold]))) if np.isnan(change[0]) else mean


def batched(items: Iterable[Any], size: int) -> Iterator[list[Any]]:
    """Cut `items` into lists of at most `size`."""
    source = iter(items)
    return iter(lambda: list(itertools.islice(source, size)), [])


def folds_at_once(fit: Fit) -> int:
    """Return how many folds `refitted_responses` computes together."""
    quick = _fold_reweigher(fit)
    return 1 if quick is None else quick.batch_size


def _fold_reweigher(fit: Fit) -> Reweigher | None:
    """Least squares has a quicker way of its own, and terms that learn from the rows need the call run again."""
    quick = Reweigher.of(fit) if fit.frame.reliance <= Reliance.AFFINE else None
    return None if quick is None or quick.fit.is_least_squares else quick


def refitted_responses(
    fit: Fit, folds: Iterable[tuple[int, Integers]], *, held_out_only: bool
) -> Iterator[tuple[Integers, Floats]]:
    """For each numbered fold, yield its rows and the predictions of a refit without them: for all rows, or for those.

    An error says which fold it came from.
    """
    numbered = list(folds)
    held_out = [rows for _, rows in numbered]
    predictions: Iterator[Floats]
    if held_out_only and type(fit).responses_without is Fit.responses_without:
        predictions = (fit.refitted_response(rows, rows) for rows in held_out)
    else:
        predictions = iter((_fold_reweigher(fit) or fit).responses_without(held_out))
        if held_out_only:
            predictions = (values[rows] for values, rows in zip(predictions, held_out, strict=True))
    for number, rows in numbered:
        try:
            yield rows, next(predictions)
        except NewLevelError as new:
            raise held_out_level_error(new.variable, list(new.new), number) from None
        except NpformulaError as error:
            kind = FitError if isinstance(error, FitError) else DataError
            raise kind(f"with fold {number + 1} held out, {error}") from error


def closed_form_leave_one_out(fit: Fit) -> Floats | None:
    """Return each row's prediction from a refit without it, if that needs no refits."""
    if not _is_fixed_least_squares(fit):
        return fit.leave_one_out()
    assert isinstance(fit, Linear)
    spare = 1 - fit.leverages
    return None if spare.min() < _LEAST_SPARE else fit.design.y - (fit.design.y - fit.fitted_mean) / spare


def mean_square_rise(fit: Fit, left_out: Floats) -> float | None:
    """Return how much leaving out one row raises the mean squared error of all, on average; None if not known."""
    if not _is_fixed_least_squares(fit):
        return None
    assert isinstance(fit, Linear)
    design, residuals = fit.design, fit.design.y - fit.fitted_mean
    # Without row i, the residuals grow by X (X'WX)^-1 x_i times its pull: its weight times its deleted residual.
    pulls = design.row_weights * (design.y - left_out)
    if design.weights is None:
        return float(np.square(pulls) @ fit.leverages) / design.rows**2
    with one_blas_thread(design.matrix.size):
        pulled, plain = (
            _whitened_products(fit, scales, y)
            for scales, y in ((pulls, np.ones(design.rows)), (np.ones(design.rows), residuals))
        )
    return float(2 * pulled[-1, :-1] @ plain[-1, :-1] + (pulled * plain)[:-1, :-1].sum()) / design.rows**2


def _whitened_products(fit: Linear, scales: Floats, y: Floats) -> Floats:
    """Return the cross-products of `y` and the whitened design, each of whose rows is times its scale."""
    x, products = fit.design.matrix, np.zeros((fit.rank + 1, fit.rank + 1))
    for rows in row_blocks(*x.shape):
        block = np.vstack([fit.basis.whiten(x[rows]).T * scales[rows], y[rows]])
        products += block @ block.T
    return products


def _is_plain_linear(fit: Any) -> bool:
    return isinstance(fit, Linear) and fit.kind in ("lm", "glm") and fit.rank > 0


def is_plain_least_squares(fit: Any) -> bool:
    return _is_plain_linear(fit) and fit.is_least_squares


def _is_fixed_least_squares(fit: Fit) -> bool:
    return is_plain_least_squares(fit) and fit.frame.reliance <= Reliance.AFFINE
